//! What the walk needs to know of SSA form, taken down before allocation removes the phis and the idle copies.

use super::notes::{Names, Notes, Source, Transfer};
use crate::{Anchor, Block, Function, Opcode, VReg};
use chordal_base::{BitSet, Table};

/// Each round follows the phis that a variable names over one more back edge.
const MOST_ROUNDS: usize = 8;

impl Names {
    fn compute(function: &Function, notes: &Notes) -> Names {
        let mut names = Names { blocks: function.blocks.len(), slots: function.slots.len(), ..Names::default() };
        let mut roots = Table::from(function.values.keys().collect::<Vec<_>>());
        let mut entries = Table::<Block, u32>::from(vec![0; function.blocks.len()]);
        function.edges.iter().for_each(|edge| entries[edge.to] += 1);
        for (block, data) in function.blocks.iter() {
            for inst in function.insts_of(block) {
                match (inst.opcode, function.operands_of(inst), inst.anchor) {
                    (Opcode::COPY, [to, from], _) if to.is_def() && from.is_use() => {
                        roots[to.value] = roots[from.value]
                    }
                    (Opcode::RELOAD, [to], Anchor::Incoming) if block == Block::ENTRY => {
                        names.incoming.push((to.value, inst.disp, inst.imm as u8));
                    }
                    _ => {}
                }
            }
            for (edge, data) in (data.edges.start..).zip(function.edges_of(block)) {
                for (&phi, &argument) in function.phis_of(data.to).iter().zip(function.args_of(data)) {
                    let known = notes.constants.binary_search_by_key(&argument, |each| each.0).ok();
                    let constant = known.map(|at| (notes.constants[at].1, notes.constants[at].2));
                    match roots.get(argument).copied() {
                        Some(root) if entries[data.to] == 1 => roots[phi] = root,
                        root => {
                            names.transfers.push(Transfer { edge, phi, argument: root.unwrap_or_default(), constant })
                        }
                    }
                }
            }
        }
        names.transfers.sort_by_key(|each| each.edge);
        let wanted = names.find_wanted(notes, &roots);
        names.roots = roots
            .values()
            .iter()
            .map(|&it| if wanted.contains(it) { it } else { VReg::NONE })
            .collect::<Vec<_>>()
            .into();
        names
    }

    /// The values that variables name, those that become them through phis, and the constants that a phi may take.
    fn find_wanted(&self, notes: &Notes, roots: &Table<VReg, VReg>) -> BitSet<VReg> {
        let mut wanted = BitSet::default();
        wanted.reset(roots.len());
        for source in notes.bindings.values().iter().flat_map(|binding| binding.1.leaves()) {
            if let Source::Value(value, _) = source {
                wanted.insert(roots[value]);
            }
        }
        for _ in 0..MOST_ROUNDS {
            let mut grew = false;
            for each in self.transfers.iter().rev().filter(|each| each.argument != VReg::NONE) {
                grew |= (wanted.contains(each.phi) || each.constant.is_some()) && wanted.insert(each.argument);
            }
            if !grew {
                break;
            }
        }
        wanted
    }
}

impl Function {
    /// Takes down what debug information needs of a function that is about to be allocated.
    #[inline]
    pub(crate) fn note_names(&mut self) {
        if let Some(mut notes) = self.debug.take() {
            notes.constants.sort_unstable();
            notes.names = Names::compute(self, &notes);
            self.debug = Some(notes);
        }
    }
}
