//! Bitwise operations, masks, and rotations.

use super::permutation::{self, Bytes};
use super::{Form, Selection, covering, lane_shape, lane_size};
use crate::aarch64::immediates::{ones, shifted_byte};
use crate::aarch64::select::inst;
use crate::aarch64::shape::{Shape, Size};
use crate::aarch64::table::op;
use chordal_ir::{Features, IntCond, Op, Value};

impl Selection<'_, '_> {
    pub(super) fn logic_form(&self, value: Value) -> Form {
        let node = self.node(value);
        let (a, b, shape) = (node.a(), node.b(), covering(node.ty, Size::B));
        let either_way = |form: &dyn Fn(Value, Value) -> Option<Form>| form(a, b).or_else(|| form(b, a));
        let with_complement = |opcode| either_way(&|a, b| Some(Form::new(opcode, shape, &[a, self.as_not(b)?])));
        let (special, plain) = match node.op {
            Op::And => (with_complement(op::V_BIC).or_else(|| self.with_immediate(value)), op::V_AND),
            Op::Or => {
                let merged = either_way(&|a, b| self.choice_by_or(a, b, shape).or_else(|| self.shifted_in(a, b)));
                (merged.or_else(|| with_complement(op::V_ORN)).or_else(|| self.with_immediate(value)), op::V_ORR)
            }
            _ if let Some(inner) = self.as_not(value) => return Form::new(op::V_MVN, shape, &[inner]),
            _ => {
                (either_way(&|a, b| self.choice_by_xor(a, b, shape)).or_else(|| self.three_way_logic(value)), op::V_EOR)
            }
        };
        special.unwrap_or_else(|| Form::new(plain, shape, &[a, b]))
    }

    /// The vector that `value` is the complement of.
    fn as_not(&self, value: Value) -> Option<Value> {
        let node = self.node(self.uncast(value));
        (node.op == Op::Xor && self.vector_bits(node.b()) == Some(u128::MAX)).then(|| node.a())
    }

    /// Clears or sets the bits of one byte in each lane. In a loop the constant is in a register anyway.
    fn with_immediate(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        let bits = self.vector_bits(node.b()).filter(|_| !self.hoists_constants() && self.use_count(node.a()) == 1)?;
        let (opcode, changed) = if node.op == Op::And { (op::V_BIC_IMM, !bits) } else { (op::V_ORR_IMM, bits) };
        let (size, byte, amount) = shifted_byte(changed)?;
        let form = Form::new(opcode, covering(node.ty, size).with_amount(amount), &[]);
        Some(Form { tied: Some(node.a()), immediate: byte, ..form })
    }

    /// `(x & mask) | (y & !mask)`.
    fn choice_by_or(&self, a: Value, b: Value, shape: Shape) -> Option<Form> {
        let orders = |value| match *self.absorbed_operands(value, Op::And)? {
            [first, second] => Some([[first, second], [second, first]]),
            _ => None,
        };
        let are_opposite = |mask: Value, other: Value| match (self.vector_bits(mask), self.vector_bits(other)) {
            (Some(mask), Some(other)) => mask == !other,
            _ => self.as_not(other).is_some_and(|inner| self.uncast(inner) == self.uncast(mask)),
        };
        let (first, second) = (orders(a)?, orders(b)?);
        first.into_iter().find_map(|[if_set, mask]| {
            let [if_clear, _] = second.into_iter().find(|&[_, other]| are_opposite(mask, other))?;
            Some(self.choice_form(mask, if_set, if_clear, shape))
        })
    }

    /// `((x ^ y) & mask) ^ y`.
    fn choice_by_xor(&self, masked: Value, if_clear: Value, shape: Shape) -> Option<Form> {
        let &[first, second] = self.absorbed_operands(masked, Op::And)? else { return None };
        [[first, second], [second, first]].into_iter().find_map(|[changes, mask]| {
            let pair = self.absorbed_operands(changes, Op::Xor)?;
            let at = pair.iter().position(|&side| self.uncast(side) == self.uncast(if_clear))?;
            Some(self.choice_form(mask, pair[1 - at], if_clear, shape))
        })
    }

    /// Each of the three rows overwrites another operand. The best is one that a loop carries, and then one that dies.
    pub(super) fn choice_form(&self, mask: Value, if_set: Value, if_clear: Value, shape: Shape) -> Form {
        if let Some(inner) = self.as_not(mask) {
            return self.choice_form(inner, if_clear, if_set, shape);
        }
        let rows = [
            (op::V_BIF, [if_clear, mask], if_set),
            (op::V_BIT, [if_set, mask], if_clear),
            (op::V_BSL, [if_set, if_clear], mask),
        ];
        let merit = |value: Value| {
            let (value, is_used_once) = (self.uncast(value), self.use_count(value) == 1);
            match self.node(value) {
                node if node.op == Op::Phi && self.is_pinned_here(value) => 2 * u8::from(self.use_count(value) <= 2),
                _ if self.is_constant(value) || !is_used_once || self.use_count(value) != 1 => 0,
                node if node.is_pinned() => u8::from(self.is_pinned_here(value)),
                _ => u8::from(self.is_local(value)),
            }
        };
        let (opcode, sources, tied) = rows.into_iter().max_by_key(|row| merit(row.2)).expect("there are three");
        Form { tied: Some(tied), ..Form::new(opcode, shape, &sources) }
    }

    /// A shift, or-ed with something that has bits only where the shift leaves zeros.
    fn shifted_in(&self, kept: Value, shift: Value) -> Option<Form> {
        let (shape, kind) = (lane_shape(self.ir.ty(kept)), self.node(shift).op);
        let (opcode, opposite) = match kind {
            Op::Shl => (op::V_SLI, Op::LShr),
            Op::LShr => (op::V_SRI, Op::Shl),
            _ => return None,
        };
        let (source, by) = self.as_shift(shift, kind).filter(|_| self.can_absorb(shift))?;
        let rest = shape.size().bits() - by;
        let room = if kind == Op::Shl { ones(by) } else { ones(by) << rest };
        let tied = match self.as_shift(kept, opposite) {
            Some((_, other)) if other >= rest => kept,
            _ => self.by_constant(kept, Op::And).filter(|&(_, mask)| mask == room)?.0,
        };
        Some(Form { tied: Some(tied), ..Form::new(opcode, shape.with_amount(by), &[source]) })
    }

    pub(super) fn comparison_form(&self, value: Value) -> Form {
        use IntCond::*;
        let node = self.node(value);
        let (mut cond, mut a, mut b, shape) = (node.int_cond(), node.a(), node.b(), lane_shape(node.ty));
        if self.vector_bits(a) == Some(0) || self.is_constant(a) && !self.is_constant(b) {
            (cond, a, b) = (cond.swapped(), b, a);
        }
        let alone = |opcode| Form::new(opcode, shape, &[a]);
        match (cond, self.vector_bits(b)) {
            (Ne | Ugt, Some(0)) => match self.absorbed_operands(a, Op::And) {
                Some(pair) => Form::new(op::V_CMTST, shape, pair),
                None => Form::new(op::V_CMTST, shape, &[a, a]),
            },
            (Eq, Some(0)) => alone(op::V_CMEQ_ZERO),
            (Sgt, Some(0)) => alone(op::V_CMGT_ZERO),
            (Sge, Some(0)) | (Sgt, Some(u128::MAX)) => alone(op::V_CMGE_ZERO),
            (Slt, Some(0)) => alone(op::V_CMLT_ZERO),
            (Sle, Some(0)) => alone(op::V_CMLE_ZERO),
            (Slt, _) if self.lane_constant(b) == Some(1) => alone(op::V_CMLE_ZERO),
            (Ne, _) => unreachable!("only an inequality with zero is legal"),
            (Eq, _) => Form::new(op::V_CMEQ, shape, &[a, b]),
            (Sgt, _) => Form::new(op::V_CMGT, shape, &[a, b]),
            (Sge, _) => Form::new(op::V_CMGE, shape, &[a, b]),
            (Ugt, _) => Form::new(op::V_CMHI, shape, &[a, b]),
            (Uge, _) => Form::new(op::V_CMHS, shape, &[a, b]),
            (Slt, _) => Form::new(op::V_CMGT, shape, &[b, a]),
            (Sle, _) => Form::new(op::V_CMGE, shape, &[b, a]),
            (Ult, _) => Form::new(op::V_CMHI, shape, &[b, a]),
            (Ule, _) => Form::new(op::V_CMHS, shape, &[b, a]),
        }
    }

    /// A rotation or a funnel shift by a constant.
    pub(super) fn rotate_lanes(&mut self, value: Value) {
        let (node, operands) = (self.node(value), self.ir.operands(value));
        let (high, low, amounts) = (operands[0], operands[operands.len() - 2], operands[operands.len() - 1]);
        let (shape, size) = (lane_shape(node.ty), lane_size(node.ty));
        let amount = self.lane_constant(amounts).expect("only a constant amount is legal") % u64::from(size.bits());
        let right =
            if matches!(node.op, Op::Rotr | Op::FunnelShr) { amount as u32 } else { size.bits() - amount as u32 };
        if high == low && size == Size::D && self.has(Features::SHA3) {
            let inputs = match self.absorbed_operands(high, Op::Xor) {
                Some(&[a, b]) => [self.input(a), self.input(b)],
                _ => [self.input(high), self.vector_constant(0)],
            };
            return self.define(value, inst(op::V_XAR, shape.with_amount(right)), &inputs);
        }
        if high == low && right % 8 == 0 {
            let last = size.bytes() as u8 - 1;
            let bytes: Bytes = permutation::from_fn(|at| Some(at & !last | (at + right as u8 / 8) & last));
            if self.hoists_constants() || permutation::in_one_step(&bytes).is_some() {
                return self.permute(value, &[high], &bytes);
            }
        }
        let (high, low) = (self.input(high), self.input(low));
        let raised = self.step(inst(op::V_SHL, shape.with_amount(size.bits() - right)), &[high]);
        self.define_in_place(value, inst(op::V_SRI, shape.with_amount(right)), &[low, raised]);
    }
}
