//! Dead-code analysis and use counts.

use crate::{Function, Op, Type, Value};
use chordal_base::{Block, Cfg, Groups, Table};

/// Which nodes an effect depends on, and how many live nodes and edges use each.
#[derive(Default)]
pub struct Liveness {
    /// One more than the number of uses for a node that has an effect, so that zero means dead.
    counts: Table<Value, u32>,
    /// The phi's position in its block.
    phi_index: Table<Value, u32>,
    /// The source and the edge number of each edge into a block that has phis.
    incoming: Groups<Block, (Block, u32)>,
    edges: Vec<(Block, (Block, u32))>,
    work: Vec<Value>,
}

impl Liveness {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.find_roots(function, cfg);
        let Self { counts, phi_index, incoming, work, .. } = self;
        let counts = &mut counts.values_mut()[..];
        // Most operands precede their users, so a backward sweep finds them without the list of work.
        for swept in function.nodes.keys().rev() {
            let mut next = (counts[swept.index()] != 0).then_some(swept);
            while let Some(value) = next {
                let mut add_use = |used: Value| {
                    counts[used.index()] += 1;
                    if used > swept && counts[used.index()] == 1 {
                        work.push(used);
                    }
                };
                if function[value].op == Op::Phi {
                    for &(from, edge) in &incoming[function.homes[value]] {
                        add_use(function.blocks[from].edges[edge as usize].args[phi_index[value] as usize]);
                    }
                } else {
                    function.operands(value).iter().copied().for_each(add_use);
                }
                next = work.pop();
            }
        }
    }

    /// Marks the nodes that have effects, and notes where each phi has its operands.
    fn find_roots(&mut self, function: &Function, cfg: &Cfg) {
        let Self { counts, phi_index, incoming, edges, .. } = self;
        counts.reset(function.nodes.len(), 0);
        phi_index.values_mut().resize(function.nodes.len(), 0);
        edges.clear();
        for &block in cfg.reverse_postorder() {
            let data = &function.blocks[block];
            data.phis.iter().zip(0..).for_each(|(&phi, index)| phi_index[phi] = index);
            data.body.iter().for_each(|&value| counts[value] = function[value].has_effect().into());
            for (edge, index) in data.edges.iter().zip(0..).filter(|(edge, _)| !edge.args.is_empty()) {
                edges.push((edge.to, (block, index)));
            }
        }
        incoming.collect(function.blocks.len(), edges.iter().copied());
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.counts[value] != 0
    }

    /// The number of operands of live nodes and phis that name `value`. A tuple's uses are its live results.
    #[inline]
    pub fn use_count(&self, function: &Function, value: Value) -> u32 {
        let node = &function[value];
        if node.ty == Type::VOID { 0 } else { self.counts[value].saturating_sub(node.has_effect().into()) }
    }
}
