//! Reductions of a vector of 64 or 128 bits to a scalar.

use super::{Selection, lane_shape};
use crate::aarch64::select::{bits_of, inst};
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use chordal_ir::{Op, Type, Value};
use chordal_mach::{Opcode, Operand};

/// The row across four lanes or more, and the row for two.
fn rows(op: Op, size: Size) -> [Opcode; 2] {
    match op {
        Op::Add if size == Size::D => [op::V_ADDV, op::V_ADDP_SCALAR],
        Op::Add => [op::V_ADDV, op::V_ADDP],
        Op::SMin => [op::V_SMINV, op::V_SMINP],
        Op::SMax => [op::V_SMAXV, op::V_SMAXP],
        Op::UMin => [op::V_UMINV, op::V_UMINP],
        Op::UMax => [op::V_UMAXV, op::V_UMAXP],
        Op::FAdd => [op::V_FADDP, op::V_FADDP_SCALAR],
        Op::FMin => [op::V_FMINNMV, op::V_FMINNMP_SCALAR],
        Op::FMax => [op::V_FMAXNMV, op::V_FMAXNMP_SCALAR],
        Op::FMinimum => [op::V_FMINV, op::V_FMINP_SCALAR],
        Op::FMaximum => [op::V_FMAXV, op::V_FMAXP_SCALAR],
        _ => unreachable!("no other reduction is legal"),
    }
}

impl Selection<'_, '_> {
    pub(in crate::aarch64::select) fn reduce(&mut self, value: Value) {
        let node = self.node(value);
        let reduced = self.reduced(value);
        if node.ty.is_float() {
            self.alias(value, reduced.value);
        } else {
            self.define(value, inst(op::V_UMOV, lane_shape(node.ty).with_half(false)), &[reduced]);
        }
    }

    /// A vector register with the result of the reduction `value` in its first lane.
    pub(super) fn reduced(&mut self, value: Value) -> Operand {
        let node = self.node(value);
        self.long_sum(value).unwrap_or_else(|| self.reduce_to_first_lane(node.reduction(), node.a()))
    }

    fn reduce_to_first_lane(&mut self, op: Op, vector: Value) -> Operand {
        let (shape, mut input) = (lane_shape(self.ir.ty(vector)), self.input(vector));
        let [across, pair] = rows(op, shape.size());
        if op == Op::FAdd {
            for _ in 1..shape.lanes().ilog2() {
                input = self.step(inst(across, shape), &[input, input]);
            }
        } else if shape.lanes() > 2 {
            return self.step(inst(across, shape), &[input]);
        } else if self.ir.ty(vector).element() == Type::I32 {
            return self.step(inst(pair, shape), &[input, input]);
        }
        self.step(inst(pair, shape.with_half(false)), &[input])
    }

    /// The sum of lanes that were extended: from half a register, or from both halves of one and then added.
    fn long_sum(&mut self, value: Value) -> Option<Operand> {
        let node = Some(self.node(value)).filter(|node| node.reduction() == Op::Add)?;
        let form = self.absorbed_form(node.a()).filter(|_| bits_of(self.ir.ty(node.a())) == 128)?;
        let opcode = match form.opcode {
            op::V_UXTL | op::V_UADDL => op::V_UADDLV,
            op::V_SXTL | op::V_SADDL => op::V_SADDLV,
            _ => return None,
        };
        let (source, shape) = match form.sources[..] {
            [half] if form.literal.is_none() && form.shape.size() != Size::S => (half, form.shape),
            [a, b] => (self.whole_of(a, b).or(self.whole_of(b, a))?, form.shape.with_half(false)),
            _ => return None,
        };
        let input = self.input(source);
        Some(self.step(inst(opcode, shape), &[input]))
    }
}
