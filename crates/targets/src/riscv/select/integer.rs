//! Integer arithmetic, logic and shifts.
//!
//! An `i32` that is kept extended uses the instructions that end in W. Any other uses the 64-bit ones where those give
//! the same low bits, because they have more compressed forms.

use super::super::encode::is_immediate;
use super::super::table::*;
use super::Selection;
use super::memory::load_of;
use chordal_ir::{Extension, Flags, Op, Type, Value};
use chordal_mach::{Inst, Operand, VReg};

impl Selection<'_, '_> {
    /// Whether `value` is an `i32` that is kept extended.
    fn is_kept_word(&self, value: Value) -> bool {
        self.extensions.kept(value) == Extension::Sign
    }

    pub(super) fn add(&mut self, value: Value) {
        let word = self.is_kept_word(value);
        self.define(value, word, |this, to| this.sum(to, value, word));
    }

    /// An addition or a subtraction, of 32 bits if `word`.
    pub(super) fn sum(&mut self, to: VReg, value: Value, word: bool) {
        let node = self.node(value);
        let [add, add_immediate, subtract] = if word { [ADDW, ADDIW, SUBW] } else { [ADD, ADDI, SUB] };
        let constant = self.ir.signed_constant(node.b());
        let addend = if node.op == Op::Sub { constant.map(i64::wrapping_neg) } else { constant };
        if let Some((anchor, disp)) = addend.and_then(|offset| self.fixed_place(node.a(), offset)) {
            return self.address_into(to, anchor, disp);
        }
        let a = self.operand(node.a());
        match addend {
            Some(addend) if is_immediate(addend) => self.op_imm(add_immediate, to, &[a], addend),
            Some(addend) if is_immediate(addend / 2 + addend % 2) && !self.hoists_constants() => {
                // The first step is the largest, so that the second may be compressed.
                let first = addend.clamp(-2048, 2047);
                let partial = self.step(ADDI, &[a], first);
                self.op_imm(add_immediate, to, &[partial], addend - first);
            }
            _ => {
                let b = self.operand(node.b());
                self.op(if node.op == Op::Sub { subtract } else { add }, to, &[a, b]);
            }
        }
    }

    pub(super) fn multiply(&mut self, value: Value) {
        let (node, word) = (self.node(value), self.is_kept_word(value));
        let [multiply, add, subtract] = if word { [MULW, ADDW, SUBW] } else { [MUL, ADD, SUB] };
        let power = |factor: i64| (factor > 1 && factor.count_ones() == 1).then(|| i64::from(factor.ilog2()));
        let factor = self.ir.signed_constant(node.b()).unwrap_or(0);
        self.define(value, word, |this, to| {
            let a = this.operand(node.a());
            let (opcode, inputs) = if let Some(amount) = power(factor) {
                return this.op_imm(if word { SLLIW } else { SLLI }, to, &[a], amount);
            } else if let Some(amount) = power(factor.wrapping_sub(1)) {
                (add, [this.step(SLLI, &[a], amount), a])
            } else if let Some(amount) = power(factor.wrapping_add(1)) {
                (subtract, [this.step(SLLI, &[a], amount), a])
            } else {
                (multiply, [a, this.operand(node.b())])
            };
            this.op(opcode, to, &inputs);
        });
    }

    pub(super) fn divide_or_multiply_high(&mut self, value: Value) {
        let node = self.node(value);
        let (whole, word, extension) = match node.op {
            Op::SMulHigh => (MULH, MULH, Extension::None),
            Op::UMulHigh => (MULHU, MULHU, Extension::None),
            Op::SDiv => (DIV, DIVW, Extension::Sign),
            Op::SRem => (REM, REMW, Extension::Sign),
            Op::UDiv => (DIVU, DIVUW, Extension::Zero),
            _ => (REMU, REMUW, Extension::Zero),
        };
        let extended = node.ty == Type::I32 || extension == Extension::Zero;
        let extension = if node.ty == Type::I32 { Extension::None } else { extension };
        self.define(value, extended, |this, to| {
            let inputs = [this.extended(node.a(), extension), this.extended(node.b(), extension)];
            this.op(if node.ty == Type::I64 { whole } else { word }, to, &inputs);
        });
    }

    pub(super) fn and(&mut self, value: Value) {
        let node = self.node(value);
        let Some(mask) = self.ir.constant(node.b()).filter(|&mask| mask != 0) else { return self.logic(value) };
        let (low, width) = (mask.trailing_zeros(), mask.count_ones());
        let is_run = (mask >> low).trailing_ones() == width;
        let is_short = self.constant_as(node.b(), self.extensions.kept(value)).is_some_and(is_immediate);
        // In a loop, a mask in a register takes one instruction where shifts take two.
        let is_shifted = matches!(self.node(node.a()).op, Op::LShr | Op::AShr) && self.can_absorb(node.a());
        if !is_run || ((is_short || self.hoists_constants()) && !is_shifted) || width == self.bits(value) {
            self.logic(value);
        } else if low == 0 {
            self.define(value, true, |this, to| this.low_bits(to, node.a(), width, Extension::Zero));
        } else if low + width == 64 && !is_short {
            let (result, a) = (self.result(value), self.operand(node.a()));
            let high = self.step(SRLI, &[a], low.into());
            self.op_imm(SLLI, result, &[high], low.into());
        } else {
            self.logic(value);
        }
    }

    pub(super) fn logic(&mut self, value: Value) {
        let (node, kept) = (self.node(value), self.extensions.kept(value));
        // An addition has more compressed forms than `or`.
        let adds = node.op == Op::Or && node.flags.contains(Flags::DISJOINT);
        let (register, immediate) = match node.op {
            Op::And => (AND, ANDI),
            Op::Or => (OR, ORI),
            _ => (XOR, XORI),
        };
        let constant = self.constant_as(node.b(), kept).filter(|&constant| is_immediate(constant));
        let a_extended = self.is_extended(node.a(), kept);
        let b_extended = constant.is_some() || self.is_extended(node.b(), kept);
        // A mask whose upper bits are zero clears those of the other operand.
        let clears = |operand: Value, extended: bool| {
            node.op == Op::And
                && extended
                && (kept == Extension::Zero || self.extensions.is_non_negative(self.ir, operand))
        };
        let extended = (a_extended && b_extended) || clears(node.a(), a_extended) || clears(node.b(), b_extended);
        self.define(value, extended, |this, to| {
            let a = this.operand(node.a());
            match constant {
                Some(constant) => this.op_imm(if adds { ADDI } else { immediate }, to, &[a], constant),
                None => {
                    let b = this.operand(node.b());
                    this.op(if adds { ADD } else { register }, to, &[a, b]);
                }
            }
        });
    }

    pub(super) fn shift(&mut self, value: Value) {
        let (node, bits) = (self.node(value), self.bits(value));
        let extension = if node.op == Op::AShr { Extension::Sign } else { Extension::Zero };
        let extended = node.ty == Type::I32 || node.op == Op::LShr;
        let amount = self.ir.constant(node.b()).filter(|amount| (1..bits.into()).contains(amount));
        self.define(value, extended, |this, to| match (node.op, amount) {
            (Op::Shl, Some(amount)) => this.shift_left(to, value, amount as u32),
            (_, Some(amount)) => this.shift_right(to, node.a(), amount as u32, extension),
            (op, None) => {
                let (whole, word, extension) = match op {
                    Op::Shl => (SLL, SLLW, Extension::None),
                    Op::LShr => (SRL, SRLW, extension),
                    _ => (SRA, SRAW, extension),
                };
                let (opcode, extension) = if bits == 32 { (word, Extension::None) } else { (whole, extension) };
                let inputs = [this.extended(node.a(), extension), this.shift_amount(node.b(), bits)];
                this.op(opcode, to, &inputs);
            }
        });
    }

    /// The amount of a shift of `bits` bits, without the extensions and masks that the instruction does not need.
    fn shift_amount(&mut self, mut amount: Value, bits: u32) -> Operand {
        let read = if bits == 32 { 31 } else { 63 };
        loop {
            let node = self.node(amount);
            let is_idle = match node.op {
                Op::ZExt | Op::SExt => self.ir.ty(node.a()) != Type::I1,
                Op::And => self.ir.constant(node.b()).is_some_and(|mask| mask & read == read),
                _ => false,
            };
            if !is_idle || (self.is_requested(amount) && !self.can_absorb(amount)) {
                return self.operand(amount);
            }
            amount = node.a();
        }
    }

    fn shift_left(&mut self, to: VReg, value: Value, amount: u32) {
        let shifted = self.node(value).a();
        let source = self.node(shifted);
        let from_word = source.op == Op::ZExt && self.ir.ty(source.a()) == Type::I32 && amount <= 32;
        if from_word && !self.widens_freely(shifted) && self.can_absorb(shifted) {
            let narrow = self.operand(source.a());
            if amount == 32 {
                return self.op_imm(SLLI, to, &[narrow], 32);
            }
            let at_top = self.step(SLLI, &[narrow], 32);
            return self.op_imm(SRLI, to, &[at_top], (32 - amount).into());
        }
        let fills_word = source.op == Op::ZExt && self.bits(source.a()) + amount == 32 && self.is_kept_word(value);
        if fills_word && self.can_absorb(shifted) && self.can_fold_load(source.a()) {
            // The top piece of a misaligned word brings the sign with it, so the shift can be a compressed one.
            let (load, piece) = (self.node(source.a()), self.int_temp());
            self.access(Inst::new(load_of(load.ty, Extension::Sign)), Operand::result(piece), load.a());
            return self.op_imm(SLLI, to, &[Operand::input(piece)], amount.into());
        }
        let stays_positive = self.extensions.is_non_negative(self.ir, value);
        let word = self.is_kept_word(value) && !(stays_positive && self.is_extended(shifted, Extension::Zero));
        let a = self.operand(shifted);
        self.op_imm(if word { SLLIW } else { SLLI }, to, &[a], amount.into());
    }

    fn shift_right(&mut self, to: VReg, shifted: Value, amount: u32, extension: Extension) {
        let (source, bits) = (self.node(shifted), self.bits(shifted));
        let up = (source.op == Op::Shl && self.can_absorb(shifted)).then(|| self.ir.constant(source.b())).flatten();
        match up {
            Some(up) if up == amount.into() => self.low_bits(to, source.a(), bits - amount, extension),
            Some(up) if up < amount.into() => {
                let from = self.operand(source.a());
                self.extract(to, from, amount - up as u32, bits - amount, extension);
            }
            _ => {
                let from = self.operand(shifted);
                let end = if self.is_extended(shifted, extension) { 64 } else { bits };
                self.extract(to, from, amount, end - amount, extension);
            }
        }
    }
}
