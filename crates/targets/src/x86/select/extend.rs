//! Changes of an integer's width, and what is known of the bits above a value in its register.

use super::{Select, Source, condition, sized};
use crate::x86::modifiers::Width::{W8, W16, W32, W64};
use crate::x86::modifiers::{Aux, Width};
use crate::x86::table::*;
use chordal_ir::{Extension, Op, Type, Value};
use chordal_mach::{Class, Operand, VReg};

/// How far [`Select::is_zero_extended`] looks through logic.
const SEARCH_DEPTH: u32 = 3;

impl Select<'_, '_> {
    pub(super) fn extension(&mut self, value: Value) {
        let node = self.node(value);
        let signed = node.op == Op::SExt;
        let extended = self.extended(node.a(), self.register_width(node.ty), signed);
        self.alias(value, extended);
    }

    /// A truncation or a cast, which needs no code.
    pub(super) fn low_bits(&mut self, value: Value) {
        let whole = self.node(value).a();
        let low = self.reg(whole);
        self.alias(value, low);
    }

    /// A register that holds `value` extended to `to`. With zeros, that goes to the top of the register.
    pub(super) fn extended(&mut self, value: Value, to: Width, signed: bool) -> VReg {
        let ty = self.ir.ty(value);
        let from = self.width(ty);
        if from >= to {
            return self.reg(value);
        }
        let is_extended = match self.node(value).op {
            // A load that nothing else uses becomes the extension, which may be to less than a word.
            Op::Load if signed => !self.can_fold_load(value) && self.claim_extension(value, Extension::Sign),
            // Only 32 bits of an argument are sure to arrive.
            Op::Phi if !signed && to == W32 => {
                self.arguments(value).is_some_and(|mut all| all.all(|argument| self.has_zeros_above(argument, 1)))
            }
            _ => !signed && self.is_zero_extended(value),
        };
        if is_extended {
            let reg = self.reg(value);
            // Copies and spills must now keep the upper bits too.
            let info = &mut self.out.values[reg];
            info.bytes = info.bytes.max(to.bytes() as u8);
            return reg;
        }
        let result = self.temp(Class::Int, to.bytes() as u8);
        if signed && from == W32 && self.compute_wide(result, value) {
            return result;
        }
        if let Some(constant) = self.ir.signed_constant(value) {
            self.load_constant(result, to, constant);
        } else if ty != Type::I1 {
            self.extend(result, value, from, to, signed);
        } else if signed {
            let bit = self.extended(value, to, false);
            self.update_alone(NEG.rr, to, result, bit);
        } else {
            let a = self.reg(value);
            self.update(AND, W32, result, a, Source::Imm(1));
        }
        result
    }

    /// Defines `result` as a 32-bit sum or difference of bytes or halves, done at 64 bits so that it needs no extension.
    fn compute_wide(&mut self, result: VReg, value: Value) -> bool {
        let node = self.node(value);
        let is_small = |operand| self.node(operand).op == Op::ZExt;
        let constant = || self.immediate(node.b()).filter(|constant| constant.abs() < 1 << 30);
        let applies = matches!(node.op, Op::Add | Op::Sub) && self.can_absorb(value) && is_small(node.a());
        if !(applies && (is_small(node.b()) || constant().is_some())) {
            return false;
        }
        let b = constant().map_or_else(|| Source::Reg(self.extended(node.b(), W64, false)), Source::Imm);
        let a = self.extended(node.a(), W64, false);
        if node.op == Op::Sub {
            self.update(SUB, W64, result, a, b);
        } else {
            self.emit_form(SUM, Aux::new(W64), &[Operand::result(result).prefers(1), Operand::input(a)], b);
        }
        true
    }

    /// [`Select::extended`] to 32 bits, for an instruction that overwrites the register.
    pub(super) fn extended_to_overwrite(&mut self, value: Value, signed: bool) -> VReg {
        let sharing = self.share_constants(false);
        let extended = self.extended(value, W32, signed);
        self.share_constants(sharing);
        extended
    }

    /// Defines `result` as the low `from` bits of `value`, extended.
    pub(super) fn extend(&mut self, result: VReg, value: Value, from: Width, to: Width, signed: bool) {
        let (forms, to) = match (from, signed) {
            (W8, false) => (MOVZX8, W32),
            (W16, false) => (MOVZX16, W32),
            (_, false) => (MOV, W32),
            (W8, true) => (MOVSX8, to),
            (W16, true) => (MOVSX16, to),
            (_, true) => (MOVSX32, to),
        };
        match self.foldable_load(value, from) {
            Some(address) => {
                let memory = Source::Memory(self.address(address));
                self.emit_form(forms, Aux::new(to), &[Operand::result(result)], memory);
            }
            None => {
                let a = self.input(value);
                let a = self.named(a, from);
                self.emit(sized(forms.rr, to), &[Operand::result(result), a]);
            }
        }
    }

    /// Whether the instruction that defines `value` leaves zeros in all of the register above its width.
    pub(super) fn is_zero_extended(&mut self, value: Value) -> bool {
        self.has_zeros_above(value, SEARCH_DEPTH)
    }

    fn has_zeros_above(&mut self, value: Value, depth: u32) -> bool {
        use Op::*;
        let node = self.node(value);
        if self.is_flag_of_intrinsic(value) {
            return true;
        }
        let extends_load = node.op == SExt && self.node(node.a()).op == Load;
        if node.op == Trunc && self.node(node.a()).op == SignBits {
            return self.ir.ty(self.node(node.a()).a()).lanes() <= node.ty.int_bits();
        }
        let mut operand = |operand| depth > 0 && self.has_zeros_above(operand, depth - 1);
        match node.op {
            Const | ZExt | LShr | SignBits => true,
            Load => self.claim_extension(value, Extension::Zero),
            op if condition::sets_flags(op) => true,
            // It may be another name for a load that extends to the whole word.
            SExt if extends_load => false,
            // Every instruction that writes 32 bits clears the rest.
            Add | Sub | Mul | SMulHigh | UMulHigh | SDiv | UDiv | SRem | URem | And | Or | Xor | Shl | AShr | SExt
            | Select | SMin | SMax | UMin | UMax | Abs | Clz | Ctz | Popcount | Bswap | FpToSi | Rotl | Rotr
                if node.ty == Type::I32 =>
            {
                true
            }
            _ if node.ty == Type::I32 => false,
            And => operand(node.a()) || operand(node.b()),
            Or => operand(node.a()) && operand(node.b()),
            Xor if node.ty == Type::I1 => operand(node.a()) && operand(node.b()),
            _ => false,
        }
    }
}
