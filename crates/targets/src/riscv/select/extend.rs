//! The bits of a register above a narrow integer: what they hold, how to set them, and the conversions between widths.
//!
//! Every rule that makes a narrow integer goes through [`Selection::define`], which keeps the promise of
//! [`Extensions::kept`](crate::select::Extensions::kept).

use super::super::table::*;
use super::{NOUGHT, Selection};
use crate::select::usual_extension;
use chordal_ir::{Extension, Flags, Op, Type, Value};
use chordal_mach::{Operand, VReg};

/// `andi` takes a mask of at most this many bits.
const MASK_BITS: u32 = 11;

impl Selection<'_, '_> {
    pub(super) fn bits(&self, value: Value) -> u32 {
        self.ir.ty(value).bits(Type::I64)
    }

    /// A constant as a word. Where no extension is asked for, it has its sign.
    pub(super) fn constant_as(&self, value: Value, extension: Extension) -> Option<i64> {
        match extension {
            Extension::Zero => self.ir.constant(value).map(|bits| bits as i64),
            _ => self.ir.signed_constant(value),
        }
    }

    /// Whether the register of `value` holds it with this extension.
    pub(super) fn is_extended(&self, value: Value, extension: Extension) -> bool {
        let kept = self.extensions.kept(value);
        extension == kept
            || extension == Extension::None
            || usual_extension(self.ir.ty(value)) == Extension::None
            || (kept != Extension::None && self.extensions.is_non_negative(self.ir, value))
    }

    /// Whether `value` costs no more with this extension than without.
    pub(super) fn extends_freely(&self, value: Value, extension: Extension) -> bool {
        self.is_extended(value, extension) || matches!(self.node(value).op, Op::Const | Op::Undef)
    }

    /// A register that holds `value` with this extension.
    pub fn extended_reg(&mut self, value: Value, extension: Extension) -> VReg {
        if self.is_extended(value, extension) {
            return self.reg(value);
        }
        let to = self.int_temp();
        self.extend_value(to, value, extension);
        to
    }

    /// [`Selection::extended_reg`] as an operand, which may be the zero register.
    pub(super) fn extended(&mut self, value: Value, extension: Extension) -> Operand {
        if self.is_extended(value, extension) {
            self.operand(value)
        } else {
            Operand::input(self.extended_reg(value, extension))
        }
    }

    fn extend_value(&mut self, to: VReg, value: Value, extension: Extension) {
        if self.extends_freely(value, extension) {
            return self.constant_into(to, self.constant_as(value, extension).unwrap_or(0));
        }
        let from = self.input(value);
        if self.ir.ty(value) == Type::I1 && self.is_extended(value, Extension::Zero) {
            self.op(SUB, to, &[NOUGHT, from]);
        } else {
            self.extract(to, from, 0, self.bits(value), extension);
        }
    }

    /// Puts the `width` bits of `from` that start at bit `low` into `to`, and extends them.
    pub(super) fn extract(&mut self, to: VReg, from: Operand, low: u32, width: u32, extension: Extension) {
        let signed = extension == Extension::Sign;
        let [right, right_word] = if signed { [SRAI, SRAIW] } else { [SRLI, SRLIW] };
        match (low, low + width) {
            (_, 64) => self.op_imm(right, to, &[from], low.into()),
            (0, 32) if signed => self.op(SEXT_W, to, &[from]),
            (0, ..=MASK_BITS) if !signed => self.op_imm(ANDI, to, &[from], (1 << width) - 1),
            (1.., 32) => self.op_imm(right_word, to, &[from], low.into()),
            (_, end) => {
                let at_top = self.step(SLLI, &[from], (64 - end).into());
                self.op_imm(right, to, &[at_top], (64 - width).into());
            }
        }
    }

    /// Defines the integer `value` by `compute`, which is given the register to write. `extended` says whether that
    /// leaves the extension that is kept for the value; if not, one is added.
    pub(super) fn define(&mut self, value: Value, extended: bool, compute: impl FnOnce(&mut Self, VReg)) {
        let (result, kept) = (self.result(value), self.extensions.kept(value));
        if extended || kept == Extension::None {
            return compute(self, result);
        }
        let raw = self.int_temp();
        compute(self, raw);
        self.extract(result, Operand::input(raw), 0, self.bits(value), kept);
    }

    pub(super) fn truncate(&mut self, value: Value) {
        let (node, kept, bits) = (self.node(value), self.extensions.kept(value), self.bits(value));
        let source = self.node(node.a());
        let fits = match kept {
            Extension::None => true,
            Extension::Zero => node.flags.contains(Flags::NO_UNSIGNED_WRAP) || self.extensions.width(node.a()) <= bits,
            Extension::Sign => {
                let shifted_down = source.op == Op::AShr && self.ir.constant(source.b()) >= Some((64 - bits).into());
                node.flags.contains(Flags::NO_SIGNED_WRAP) || self.extensions.width(node.a()) < bits || shifted_down
            }
        };
        // A value that fits is not negative in its wider type, or has the same sign, so any extension of that serves.
        let source_extended = source.ty == Type::I64 || self.extensions.kept(node.a()) != Extension::None;
        if kept == Extension::None || (fits && source_extended) {
            let same = self.reg(node.a());
            return self.alias(value, same);
        }
        let result = self.result(value);
        self.low_bits(result, node.a(), bits, kept);
    }

    /// Extends the low `width` bits of `value` into `to`, together with the operation that makes it where that can be.
    pub(super) fn low_bits(&mut self, to: VReg, value: Value, width: u32, extension: Extension) {
        let node = self.node(value);
        let as_word = width == 32 && extension == Extension::Sign;
        if matches!(node.op, Op::Add | Op::Sub) && as_word && self.can_absorb(value) {
            return self.sum(to, value, true);
        }
        let shift = matches!(node.op, Op::LShr | Op::AShr).then(|| self.ir.constant(node.b())).flatten();
        let (source, low) = match shift {
            Some(low) if low <= (self.bits(value) - width).into() && self.can_absorb(value) => (node.a(), low as u32),
            _ => (value, 0),
        };
        let from = self.operand(source);
        self.extract(to, from, low, width, extension);
    }

    /// Whether a `zext` or `sext` needs no instruction to fill the whole register.
    pub(super) fn widens_freely(&self, value: Value) -> bool {
        let node = self.node(value);
        let either = node.op == Op::ZExt && node.flags.contains(Flags::NON_NEGATIVE);
        self.is_extended(node.a(), if node.op == Op::ZExt { Extension::Zero } else { Extension::Sign })
            || (either && self.is_extended(node.a(), Extension::Sign))
    }

    pub(super) fn widen(&mut self, value: Value) {
        let node = self.node(value);
        let extension = if node.op == Op::ZExt { Extension::Zero } else { Extension::Sign };
        let as_kept = extension == Extension::Zero || self.extensions.kept(value) != Extension::Zero;
        if !self.widens_freely(value) {
            return self.define(value, as_kept, |this, to| this.extend_value(to, node.a(), extension));
        }
        let same = self.reg(node.a());
        if as_kept {
            return self.alias(value, same);
        }
        let result = self.result(value);
        self.extract(result, Operand::input(same), 0, self.bits(value), Extension::Zero);
    }
}
