//! Which value is live in which register or spill slot, found from the allocated code itself.
//!
//! The walk goes backwards, since only a use says which of the values that were copied into a place is wanted there.
//! Along an edge, a phi turns into its argument.

use super::Allocated;
use chordal_base::{Cfg, Table};
use chordal_mach::journal::Cause;
use chordal_mach::{Anchor, Block, Inst, Opcode, Reg, Slot, VReg};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Register(u8),
    Slot(u32),
}

impl Place {
    pub fn of(reg: Reg) -> Place {
        Place::Register(reg.0)
    }
}

pub type Contents = BTreeMap<Place, VReg>;

/// What an instruction does to places.
#[derive(Default)]
pub struct Accesses {
    pub reads: Vec<(Place, VReg)>,
    pub writes: Vec<(Place, VReg)>,
}

impl Accesses {
    /// Turns the contents after the instruction into those before it.
    pub fn undo(&self, contents: &mut Contents) {
        self.writes.iter().for_each(|(place, _)| _ = contents.remove(place));
        contents.extend(self.reads.iter().copied());
    }
}

impl Allocated<'_> {
    pub fn accesses(&self, inst: &Inst) -> Accesses {
        let mut accesses = Accesses::default();
        // A borrowed register gets back what it had.
        if self.addition(inst).is_some_and(|addition| addition.cause == Cause::Borrow) {
            return accesses;
        }
        let operands = self.after.operands_of(inst);
        for operand in operands.iter().filter(|operand| operand.value != VReg::NONE) {
            let list = if operand.is_def() { &mut accesses.writes } else { &mut accesses.reads };
            list.push((Place::of(operand.reg), operand.value));
        }
        match (inst.opcode, self.spill_slot(inst), &accesses.reads[..]) {
            (Opcode::SWAP, _, &[(a, first), (b, second)]) => accesses.writes = vec![(b, first), (a, second)],
            (Opcode::SPILL, Some(slot), _) => accesses.writes.push((Place::Slot(slot.0), operands[0].value)),
            (Opcode::RELOAD, Some(slot), _) => accesses.reads.push((Place::Slot(slot.0), operands[0].value)),
            (_, Some(slot), _) => accesses.reads.extend(self.folded(inst).map(|value| (Place::Slot(slot.0), value))),
            _ => {}
        }
        accesses
    }

    pub fn spill_slot(&self, inst: &Inst) -> Option<Slot> {
        match inst.anchor {
            Anchor::Slot(slot) if slot.index() >= self.before.slots.len() => Some(slot),
            _ => None,
        }
    }

    /// The contents at the entry of each block.
    pub fn find_entries(&self, cfg: &Cfg) -> Table<Block, Contents> {
        let mut entries: Table<Block, Contents> = vec![Contents::new(); self.after.blocks.len()].into();
        let mut grows = true;
        while std::mem::take(&mut grows) {
            for &block in cfg.reverse_postorder().iter().rev() {
                let mut contents = self.exit(&entries, block);
                self.after.insts_of(block).iter().rev().for_each(|inst| self.accesses(inst).undo(&mut contents));
                grows |= contents.len() > entries[block].len();
                entries[block] = contents;
            }
        }
        entries
    }

    /// The contents at the end of `block`.
    pub fn exit(&self, entries: &Table<Block, Contents>, block: Block) -> Contents {
        let mut contents = Contents::new();
        for index in self.after.blocks[block].edges.range() {
            let to = self.after.edges[index].to;
            let original = self.edge_before(block, index).filter(|edge| edge.to == to);
            for (&place, &value) in &entries[to] {
                let phi = original
                    .and_then(|edge| Some((edge, self.before.phis_of(to).iter().position(|&phi| phi == value)?)));
                let source = phi.map_or(Some(value), |(edge, at)| {
                    self.before.args_of(edge)[at].get().filter(|&arg| !self.is_undefined(arg))
                });
                contents.extend(source.map(|source| (place, source)));
            }
        }
        contents
    }
}
