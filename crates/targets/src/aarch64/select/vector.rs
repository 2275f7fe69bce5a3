//! Vectors of 128 bits, lane by lane. A mask is a vector whose lanes are all ones or all zeros.

use super::float::float_rows;
use super::{Selection, inst};
use crate::Selected;
use crate::aarch64::shape::{Shape, Size};
use crate::aarch64::table::op;
use chordal_ir::{FloatCond, IntCond, Op, Type, Value};
use chordal_mach::{Class, Inst, Opcode, Operand};

const BYTES: Shape = Size::B.shape();

pub(in crate::aarch64) fn lane_size(ty: Type) -> Size {
    Size::of_bytes(ty.element().bytes(Type::I64))
}

/// The instruction for an operation on integer lanes of this size, if there is just one.
pub(in crate::aarch64) fn lane_instruction(op: Op, size: Size) -> Option<Inst> {
    let (opcode, size) = match (op, size) {
        (Op::Add, _) => (op::V_ADD, size),
        (Op::Sub, _) => (op::V_SUB, size),
        (Op::Abs, _) => (op::V_ABS, size),
        (Op::SAddSat, _) => (op::V_SQADD, size),
        (Op::UAddSat, _) => (op::V_UQADD, size),
        (Op::SSubSat, _) => (op::V_SQSUB, size),
        (Op::USubSat, _) => (op::V_UQSUB, size),
        (Op::And, _) => (op::V_AND, Size::B),
        (Op::Or, _) => (op::V_ORR, Size::B),
        (Op::Xor, _) => (op::V_EOR, Size::B),
        (Op::Bswap, Size::H) => (op::V_REV16, Size::B),
        (Op::Bswap, Size::S) => (op::V_REV32, Size::B),
        (Op::Bswap, Size::D) => (op::V_REV64, Size::B),
        (Op::Popcount, Size::B) => (op::V_CNT, size),
        (Op::BitReverse, Size::B) => (op::V_RBIT, size),
        (_, Size::D) => return None,
        (Op::Mul, _) => (op::V_MUL, size),
        (Op::SMin, _) => (op::V_SMIN, size),
        (Op::SMax, _) => (op::V_SMAX, size),
        (Op::UMin, _) => (op::V_UMIN, size),
        (Op::UMax, _) => (op::V_UMAX, size),
        (Op::Clz, _) => (op::V_CLZ, size),
        _ => return None,
    };
    Some(inst(opcode, size.shape()))
}

/// The row for a relation between float lanes, if it has one with its operands in this order.
pub(in crate::aarch64) fn lane_comparison(cond: FloatCond) -> Option<Opcode> {
    [
        (FloatCond::EQUAL, op::V_FCMEQ),
        (FloatCond::GREATER, op::V_FCMGT),
        (FloatCond::GREATER | FloatCond::EQUAL, op::V_FCMGE),
    ]
    .into_iter()
    .find_map(|(known, opcode)| (known == cond).then_some(opcode))
}

impl Selection<'_, '_> {
    pub(super) fn vector(&mut self, value: Value) -> Selected {
        let node = self.node(value);
        let size = lane_size(node.ty);
        let shape = size.shape();
        match node.op {
            Op::BuildVector if self.is_constant(value) => self.constant(value),
            Op::BuildVector => self.build_vector(value),
            Op::InsertLane => self.insert_lane(value),
            Op::Shuffle if crate::select::is_resize(self.ir, value) => self.same_as(value, self.ir.operands(value)[0]),
            Op::Shuffle => self.shuffle(value),
            Op::Shl | Op::LShr | Op::AShr => self.shift_lanes(value),
            Op::ICmpMask => self.compare_lanes(value),
            Op::FCmpMask => {
                let cond = node.float_cond();
                let (opcode, operands) = match (lane_comparison(cond), lane_comparison(cond.swapped())) {
                    (Some(opcode), _) => (opcode, [node.a(), node.b()]),
                    (_, Some(opcode)) => (opcode, [node.b(), node.a()]),
                    _ => return Err(self.unsupported(value)),
                };
                self.lanes(value, inst(opcode, shape), &operands);
            }
            Op::Fma => {
                let inputs =
                    [self.input(node.a()), self.input(node.b()), Operand::input(self.reg_to_overwrite(node.c()))];
                self.define_in_place(value, inst(op::V_FMLA, shape), &inputs);
            }
            Op::Sub if self.constant_bits(node.a()) == Some(0) => {
                self.lanes(value, inst(op::V_NEG, shape), &[node.b()])
            }
            Op::Xor if self.constant_bits(node.b()) == Some(u128::MAX) => {
                self.lanes(value, inst(op::V_MVN, BYTES), &[node.a()]);
            }
            Op::And if let Some(cleared) = self.as_vector_complement(node.b()) => {
                self.lanes(value, inst(op::V_BIC, BYTES), &[node.a(), cleared]);
            }
            Op::And if let Some(cleared) = self.as_vector_complement(node.a()) => {
                self.lanes(value, inst(op::V_BIC, BYTES), &[node.b(), cleared]);
            }
            op => {
                let single = lane_instruction(op, size).or_else(|| float_rows(op).map(|[_, row]| inst(row, shape)));
                let single = single.ok_or_else(|| self.unsupported(value))?;
                self.lanes(value, single, self.ir.operands(value));
            }
        }
        Ok(())
    }

    pub(super) fn lanes(&mut self, value: Value, inst: Inst, operands: &[Value]) {
        let inputs: smallvec::SmallVec<[Operand; 2]> = operands.iter().map(|&operand| self.input(operand)).collect();
        self.define(value, inst, &inputs);
    }

    fn as_vector_complement(&self, value: Value) -> Option<Value> {
        let node = self.node(value);
        (node.op == Op::Xor && self.constant_bits(node.b()) == Some(u128::MAX) && self.is_foldable(value))
            .then(|| node.a())
    }

    /// The value that all lanes of a vector are built from.
    pub(super) fn as_splat(&self, value: Value) -> Option<Value> {
        let lanes = if self.node(value).op == Op::BuildVector { self.ir.operands(value) } else { return None };
        lanes.iter().all(|&lane| lane == lanes[0]).then_some(lanes[0])
    }

    fn shift_lanes(&mut self, value: Value) {
        let node = self.node(value);
        let size = lane_size(node.ty);
        let [by_constant, by_lane] = match node.op {
            Op::Shl => [op::V_SHL, op::V_USHL],
            Op::LShr => [op::V_USHR, op::V_USHL],
            _ => [op::V_SSHR, op::V_SSHL],
        };
        let constant = self.as_splat(node.b()).and_then(|amount| self.ir.constant(amount));
        if let Some(by) = constant.filter(|by| (1..size.bits().into()).contains(by)) {
            return self.lanes(value, inst(by_constant, size.shape().with_amount(by as u32)), &[node.a()]);
        }
        // A negative amount shifts to the right.
        let mut inputs = [self.input(node.a()), self.input(node.b())];
        if node.op != Op::Shl {
            inputs[1] = self.temporary(Class::Float, inst(op::V_NEG, size.shape()), &inputs[1..]);
        }
        self.define(value, inst(by_lane, size.shape()), &inputs);
    }

    fn compare_lanes(&mut self, value: Value) {
        use IntCond::*;
        let node = self.node(value);
        let (cond, operands) = match node.int_cond() {
            cond @ (Slt | Sle | Ult | Ule) => (cond.swapped(), [node.b(), node.a()]),
            cond => (cond, [node.a(), node.b()]),
        };
        let opcode = match cond {
            Sgt => op::V_CMGT,
            Sge => op::V_CMGE,
            Ugt => op::V_CMHI,
            Uge => op::V_CMHS,
            _ => op::V_CMEQ,
        };
        let compare = inst(opcode, lane_size(node.ty).shape());
        if cond != Ne {
            return self.lanes(value, compare, &operands);
        }
        let inputs = self.inputs(value);
        let equal = self.temporary(Class::Float, compare, &inputs);
        self.define(value, inst(op::V_MVN, BYTES), &[equal]);
    }
}
