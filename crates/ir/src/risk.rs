//! How likely each slot is to be overrun. The stack protector puts the likeliest next to its canary, so that an overrun
//! reaches the canary and not the other variables.

use crate::{Function, Op, Risk, Slot, Value};
use chordal_base::Table;

impl Function {
    /// For each slot, what it says of itself or what its uses show, whichever is more.
    pub fn overrun_risks(&self, is_live: impl Fn(Value) -> bool) -> Table<Slot, Risk> {
        let mut risks = Table::from(Vec::from_iter(self.slots.values().iter().map(|slot| slot.risk)));
        // The slot that each address is a constant distance into.
        let mut slots = Table::<Value, Slot>::from(vec![Slot::NONE; self.nodes.len()]);
        let nodes = || self.nodes.iter().filter(|&(value, _)| is_live(value));
        for (value, node) in nodes() {
            match node.op {
                Op::SlotAddr => slots[value] = node.slot(),
                Op::PtrAdd if self.constant(node.b()).is_some() => slots[value] = slots[node.a()],
                _ => {}
            }
        }
        let mut raise = |address: Value, risk: Risk| {
            if let Some(slot) = slots[address].get() {
                risks[slot] = risk.max(risks[slot]);
            }
        };
        for (value, node) in nodes() {
            match node.op {
                Op::PtrAdd if self.constant(node.b()).is_none() => raise(node.a(), Risk::MaybeArray),
                Op::PtrAdd | Op::Load => {}
                Op::Store => raise(node.b(), Risk::AddressTaken),
                _ => self.operands(value).iter().for_each(|&operand| raise(operand, Risk::AddressTaken)),
            }
        }
        for edge in self.blocks.values().iter().flat_map(|block| &block.edges) {
            for (&arg, _) in edge.args.iter().zip(&self.blocks[edge.to].phis).filter(|&(_, &phi)| is_live(phi)) {
                raise(arg, Risk::AddressTaken);
            }
        }
        risks
    }
}
