//! Conditional selects, which can also increment, complement or negate their second choice.

use super::condition::int_cond;
use super::{Selection, ZERO_OPERAND, in_float_register, inst, size_of};
use crate::aarch64::shape::{Cond, Size};
use crate::aarch64::table::op;
use chordal_ir::{IntCond, Op, Type, Value};
use chordal_mach::Opcode;

impl Selection<'_, '_> {
    pub(super) fn choose(&mut self, value: Value) {
        let node = self.node(value);
        let (condition, if_true, if_false) = (node.a(), node.b(), node.c());
        if in_float_register(node.ty) {
            return self.choose_float(value);
        }
        if node.ty == Type::I1 && self.is_test(value) {
            return self.truth_value(value);
        }
        let (opcode, kept, changed, negated) = match self.as_changed(if_false, if_true) {
            Some((opcode, changed)) => (opcode, if_true, changed, false),
            None => match self.as_changed(if_true, if_false) {
                Some((opcode, changed)) => (opcode, if_false, changed, true),
                None => (op::CSEL, if_true, Some(if_false), false),
            },
        };
        let inputs = [self.input_or_zero(kept), changed.map_or(ZERO_OPERAND, |changed| self.input_or_zero(changed))];
        let cond = self.test(condition);
        let cond = if negated { cond.negated() } else { cond };
        let shape = self.shape_for(value);
        match (opcode, inputs == [ZERO_OPERAND; 2]) {
            (op::CSINC, true) => self.define(value, inst(op::CSET, shape.with_cond(cond.negated())), &[]),
            (op::CSINV, true) => self.define(value, inst(op::CSETM, shape.with_cond(cond.negated())), &[]),
            _ => self.define(value, inst(opcode, shape.with_cond(cond)), &inputs),
        }
    }

    /// The row that makes `choice` from something simpler, and that something: zero for `None`, or `other`.
    fn as_changed(&self, choice: Value, other: Value) -> Option<(Opcode, Option<Value>)> {
        let node = self.node(choice);
        let constants = (self.ir.signed_constant(choice), self.ir.signed_constant(other));
        match constants {
            _ if self.ir.constant(choice) == Some(1) => Some((op::CSINC, None)),
            _ if node.ty == Type::I1 => None,
            (Some(-1), _) => Some((op::CSINV, None)),
            (Some(0), _) => None,
            (Some(own), Some(base)) if own == base.wrapping_add(1) => Some((op::CSINC, Some(other))),
            (Some(own), Some(base)) if own == !base => Some((op::CSINV, Some(other))),
            (Some(own), Some(base)) if own == base.wrapping_neg() => Some((op::CSNEG, Some(other))),
            _ => match node.op {
                Op::Add | Op::PtrAdd => {
                    self.with_constant(choice, node.op).filter(|sum| sum.1 == 1).map(|sum| (op::CSINC, Some(sum.0)))
                }
                Op::Sub => self.as_negated_scalar(choice).map(|inner| (op::CSNEG, Some(inner))),
                _ => self.as_complement(choice).map(|inner| (op::CSINV, Some(inner))),
            },
        }
    }

    fn choose_float(&mut self, value: Value) {
        let node = self.node(value);
        let inputs = [self.input(node.b()), self.input(node.c())];
        let cond = self.test(node.a());
        match size_of(node.ty) {
            Size::Q => self.define_in_place(value, inst(op::SELECT_VECTOR, Size::Q.shape().with_cond(cond)), &inputs),
            _ => self.define(value, inst(op::FCSEL, size_of(node.ty).max(Size::S).shape().with_cond(cond)), &inputs),
        }
    }

    /// A minimum, a maximum or an absolute value.
    pub(super) fn extremum(&mut self, value: Value) {
        let node = self.node(value);
        let (shape, a) = (self.shape_for(value), self.input(node.a()));
        let keeps_first = match node.op {
            Op::SMin => IntCond::Slt,
            Op::SMax => IntCond::Sgt,
            Op::UMin => IntCond::Ult,
            Op::UMax => IntCond::Ugt,
            _ => {
                self.emit(inst(op::CMP_IMM, shape), &[a]);
                return self.define(value, inst(op::CSNEG, shape.with_cond(Cond::Pl)), &[a, a]);
            }
        };
        let (opcode, b) = match self.ir.signed_constant(node.b()) {
            Some(1) => (op::CSINC, ZERO_OPERAND),
            Some(-1) => (op::CSINV, ZERO_OPERAND),
            _ => (op::CSEL, self.input_or_zero(node.b())),
        };
        let cond = if self.is_constant(node.b()) {
            self.compare_integers(keeps_first, node.a(), node.b())
        } else {
            self.emit(inst(op::CMP, shape), &[a, b]);
            int_cond(keeps_first)
        };
        self.define(value, inst(opcode, shape.with_cond(cond)), &[a, b]);
    }
}
