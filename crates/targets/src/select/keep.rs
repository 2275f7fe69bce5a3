//! Keeps, in unoptimised code, the values that a debugger may want and that have no place in memory: parameters, and the
//! addresses of dynamic allocations. This does not look at debug information, so that `-g` changes no code.

use super::Context;
use chordal_ir::{Attributes, Block, Op, Passing, Value};
use chordal_mach::{Inst, InstFlags, Opcode};

impl Context<'_> {
    /// Asks for a slot that holds `value` from its definition on.
    pub(super) fn keep(&mut self, value: Value) {
        let input = self.input(value);
        self.emit(Inst::new(Opcode::KEEP).flagged(InstFlags::GIVES_HOME), &[input]);
    }

    /// Keeps each parameter, unless the function only stores it in a slot, as C's front ends do.
    pub(super) fn keep_params(&mut self) {
        let ir = self.ir;
        if ir.attributes.contains(Attributes::NAKED) {
            return;
        }
        let mut has_home = smallvec::SmallVec::<[bool; 16]>::from_elem(false, ir.params().len());
        for store in ir.blocks[Block::ENTRY].body.iter().map(|&value| &ir[value]).filter(|node| node.op == Op::Store) {
            let (address, stored) = (&ir[store.a()], &ir[store.b()]);
            if stored.op == Op::Param && address.op == Op::SlotAddr && !ir.shadows.has(address) {
                has_home[stored.aux() as usize] = self.use_count(store.b()) == 1;
            }
        }
        for ((&value, param), has_home) in ir.params().iter().zip(&ir.signature.params).zip(has_home) {
            if !has_home && !matches!(param.passing, Passing::ByValue { .. }) {
                self.keep(value);
            }
        }
    }
}
