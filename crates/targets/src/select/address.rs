//! Takes addresses apart, as far as that pays. A target puts the parts together into the modes that it has.

use super::Context;
use chordal_ir::{Flags, Op, Value};

/// A pointer plus a variable shifted left.
#[derive(Clone, Copy, Debug)]
pub struct Indexed {
    pub base: Value,
    /// The whole offset, in bytes.
    pub offset: Value,
    /// `offset` is this shifted left by `shift`.
    pub index: Value,
    pub shift: u32,
}

impl Context<'_> {
    /// A pointer and a constant that add up to `address`. A target that cannot use the constant asks for the register
    /// of `address` after all.
    pub fn split_offset(&self, address: Value) -> (Value, i64) {
        let Some((base, offset)) = self.ir.as_offset(address) else { return (address, 0) };
        // Where the sum lives on and the base does not, folding would keep both in registers.
        let sum_replaces_base = self.is_requested(address)
            && !self.is_requested(base)
            && !self.is_constant(base)
            && self.use_count(base) == 1
            && self.is_available(address);
        if sum_replaces_base { (address, 0) } else { (base, offset) }
    }

    /// The parts of an address that is a pointer plus a variable, unless it is better kept in a register of its own.
    pub fn split_index(&self, address: Value) -> Option<Indexed> {
        let node = self.node(address);
        if node.op != Op::PtrAdd || self.node(node.b()).op == Op::Const {
            return None;
        }
        let site = self.placement.site_above(self.flow, address, self.block)?;
        let same_loop = self.flow.loops.innermost(site) == self.flow.loops.innermost(self.block);
        let needed_anyway = self.placement.escapes(address) || self.is_requested(address);
        let folds = if site == self.block {
            !needed_anyway || self.use_count(address) <= 2
        } else {
            same_loop && !needed_anyway && (self.use_count(address) <= 2 || self.is_constant(node.a()))
        };
        let (index, shift) = self.split_shift(node.b());
        folds.then_some(Indexed { base: node.a(), offset: node.b(), index, shift })
    }

    /// `value` as another shifted left by a constant, which may be zero.
    pub fn split_shift(&self, value: Value) -> (Value, u32) {
        let node = self.node(value);
        let amount = match node.op {
            Op::Shl => self.ir.constant(node.b()).filter(|&amount| amount < 64),
            Op::Mul => {
                self.ir.constant(node.b()).filter(|factor| factor.is_power_of_two()).map(|factor| factor.ilog2().into())
            }
            _ => None,
        };
        amount.map_or((value, 0), |amount| (node.a(), amount as u32))
    }

    /// The operands of `value` if it is a sum: an addition, or an `or` of values that share no bit.
    pub fn as_sum(&self, value: Value) -> Option<(Value, Value)> {
        let node = self.node(value);
        let adds =
            matches!(node.op, Op::Add | Op::PtrAdd) || (node.op == Op::Or && node.flags.contains(Flags::DISJOINT));
        adds.then(|| (node.a(), node.b()))
    }
}
