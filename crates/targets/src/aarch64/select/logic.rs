//! Operations on bits: logic, shifts, rotations and counts.

use super::extension::Modified;
use super::{Selection, bits_of, inst, register_size, size_of};
use crate::aarch64::immediates::{mask_immediate, ones};
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use chordal_ir::{Op, Type, Value};
use chordal_mach::{Class, Inst};

/// The mask that an instruction uses for a constant of a type, with ones above a narrow one if only then it fits.
pub(super) fn mask_for(constant: u64, ty: Type) -> u64 {
    let fits = |mask| mask_immediate(mask, Size::S).is_some();
    let filled = constant | ones(32) & !ones(bits_of(ty));
    if filled != constant && !fits(constant) && fits(filled) { filled } else { constant }
}

/// Reverses the low bytes of a register. Zeros above them stay.
pub(super) fn byte_swap(size: Size) -> Inst {
    match size {
        Size::H => inst(op::REV16, Size::S.shape()),
        Size::S => inst(op::REV_WORD, size.shape()),
        _ => inst(op::REV, size.shape()),
    }
}

impl Selection<'_, '_> {
    pub(super) fn logic(&mut self, value: Value) {
        let node = self.node(value);
        let (a, b, size) = (node.a(), node.b(), register_size(node.ty));
        let [by_mask, by_register, by_complement] = match node.op {
            Op::And => [op::AND_IMM, op::AND, op::BIC],
            Op::Or => [op::ORR_IMM, op::ORR, op::ORN],
            _ => [op::EOR_IMM, op::EOR, op::EON],
        };
        if node.ty == Type::I1 && self.is_test(value) {
            return self.truth_value(value);
        }
        if let Some(constant) = self.ir.constant(b) {
            if node.op == Op::And && self.select_field(value) {
                return;
            }
            if node.op == Op::Xor && node.ty != Type::I1 && constant == ones(bits_of(node.ty)) {
                let operand = self.as_shifted(a, true).unwrap_or(Modified::plain(a));
                let input = self.input(operand.value);
                return self.define(value, inst(op::MVN, operand.apply(size.shape())), &[input]);
            }
            let mask = mask_for(constant, node.ty);
            if mask_immediate(mask, size).is_some() {
                let input = self.input(a);
                return self.define(value, inst(by_mask, size.shape()).imm(mask as i64), &[input]);
            }
        }
        if node.op == Op::Or && (self.select_insertion(value, a, b) || self.select_insertion(value, b, a)) {
            return;
        }
        // A narrow mask in a register is what `has_zeros_above` takes it for only if it is not complemented.
        let complemented = |first, second| {
            let inner = self.as_complement(second).filter(|_| !self.is_constant(first) || bits_of(node.ty) >= 32)?;
            Some((by_complement, first, self.as_shifted(inner, true).unwrap_or(Modified::plain(inner))))
        };
        let shifted = |first, second| Some((by_register, first, self.as_shifted(second, true)?));
        let (opcode, first, second) = complemented(a, b)
            .or_else(|| complemented(b, a))
            .or_else(|| shifted(a, b))
            .or_else(|| shifted(b, a))
            .unwrap_or((by_register, a, Modified::plain(b)));
        let inputs = [self.input(first), self.input(second.value)];
        self.define(value, inst(opcode, second.apply(size.shape())), &inputs);
    }

    /// What `value` is the complement of.
    pub(super) fn as_complement(&self, value: Value) -> Option<Value> {
        let (inner, constant) = self.with_constant(value, Op::Xor)?;
        (constant == -1 && self.ir.ty(value) != Type::I1).then_some(inner)
    }

    pub(super) fn shift(&mut self, value: Value) {
        let node = self.node(value);
        let size = register_size(node.ty);
        if self.select_field(value) {
            return;
        }
        let input = match node.op {
            Op::LShr | Op::AShr => self.extended(node.a(), node.op == Op::AShr, size),
            _ => self.input(node.a()),
        };
        if let (Op::Rotl | Op::Rotr, Some(by)) = (node.op, self.ir.constant(node.b())) {
            let right = if node.op == Op::Rotl { by.wrapping_neg() } else { by } as u32 % size.bits();
            return self.define(value, inst(op::ROR_IMM, size.shape().with_amount(right)), &[input]);
        }
        let amount = self.shift_amount(node.b(), size);
        let mut amount = self.input(amount);
        if node.op == Op::Rotl {
            amount = self.integer(inst(op::NEG, Size::S.shape()), &[amount]);
        }
        let opcode = match node.op {
            Op::Shl => op::LSL,
            Op::LShr => op::LSR,
            Op::AShr => op::ASR,
            _ => op::ROR,
        };
        self.define(value, inst(opcode, size.shape()), &[input, amount]);
    }

    /// The simplest value with the same low bits as `amount`, which are all that a shift reads.
    fn shift_amount(&self, mut amount: Value, size: Size) -> Value {
        let read = u64::from(size.bits() - 1);
        loop {
            let node = self.node(amount);
            let keeps_low_bits = match node.op {
                Op::ZExt | Op::SExt | Op::Trunc => self.ir.ty(node.a()) != Type::I1,
                Op::And => self.ir.constant(node.b()).is_some_and(|mask| mask & read == read),
                _ => false,
            };
            if !keeps_low_bits || self.is_requested(amount) {
                return amount;
            }
            amount = node.a();
        }
    }

    /// One by a constant that is no multiple of the width.
    pub(super) fn funnel_shift(&mut self, value: Value) {
        let node = self.node(value);
        let size = register_size(node.ty);
        let by = self.node(node.c()).bits() as u32 % size.bits();
        let right = if node.op == Op::FunnelShl { size.bits() - by } else { by };
        let inputs = [self.input_or_zero(node.a()), self.input_or_zero(node.b())];
        self.define(value, inst(op::EXTR, size.shape().with_amount(right)), &inputs);
    }

    pub(super) fn count_or_swap(&mut self, value: Value) {
        let node = self.node(value);
        let (shape, input) = (self.shape_for(value), self.input(node.a()));
        let (last, input) = match node.op {
            Op::Bswap => (byte_swap(size_of(node.ty)), input),
            Op::Ctz => (inst(op::CLZ, shape), self.integer(inst(op::RBIT, shape), &[input])),
            _ => {
                let bytes = Size::B.shape().with_half(true);
                let steps = [inst(op::FMOV_FROM_INT, shape), inst(op::V_CNT, bytes), inst(op::V_UADDLV, bytes)];
                let sum = steps.into_iter().fold(input, |input, step| self.temporary(Class::Float, step, &[input]));
                (inst(op::FMOV_TO_INT, Size::S.shape()), sum)
            }
        };
        self.define(value, last, &[input]);
    }
}
