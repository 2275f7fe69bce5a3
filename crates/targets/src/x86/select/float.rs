//! Floats in SSE registers, and the bitwise operations that they share with vectors.

use super::{Select, Source, sized};
use crate::Selected;
use crate::x86::modifiers::Width::W32;
use crate::x86::modifiers::{Aux, Cond};
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_ir::{FloatCond, Op, Type, Value};
use chordal_mach::{Class, Inst, InstFlags, Operand, VReg};

impl Select<'_, '_> {
    /// Selects a node whose result is in an SSE register.
    pub(super) fn float(&mut self, value: Value) -> Selected {
        let node = self.node(value);
        match node.op {
            Op::Const | Op::WideConst | Op::BuildVector => return self.float_constant(value),
            Op::FAdd => self.binary(ADDS, value),
            Op::FSub => self.binary(SUBS, value),
            Op::FMul => self.binary(MULS, value),
            Op::FDiv => self.binary(DIVS, value),
            Op::Sqrt => self.convert(SQRTS, value, node.ty),
            Op::FpExt => self.convert(CVTSS2SD, value, node.ty),
            Op::FpTrunc => self.convert(CVTSD2SS, value, node.ty),
            Op::SiToFp => {
                self.convert(if node.ty == Type::F32 { CVTSI2SS } else { CVTSI2SD }, value, self.ir.ty(node.a()))
            }
            Op::FNeg | Op::FAbs | Op::CopySign => self.change_sign(value),
            Op::And | Op::Or | Op::Xor => {
                let forms = if node.op == Op::And {
                    ANDP
                } else if node.op == Op::Or {
                    ORP
                } else {
                    XORP
                };
                let (result, a, b) = (self.result(value), self.reg_to_overwrite(node.a()), self.reg(node.b()));
                self.update(forms, W32, result, a, Source::Reg(b));
            }
            Op::Select => self.choose_float(value),
            Op::Bitcast if self.ir.ty(node.a()).is_int() => self.transfer(MOV_TO_XMM, value),
            // A mask is already all ones or all zeros in each lane.
            Op::Bitcast | Op::SExt => self.low_bits(value),
            _ => return Err(self.unsupported(value)),
        }
        Ok(())
    }

    pub(super) fn int_from_float(&mut self, value: Value) {
        let node = self.node(value);
        match (node.op, self.ir.ty(node.a())) {
            (Op::Bitcast, _) => self.transfer(MOV_FROM_XMM, value),
            (_, Type::F32) => self.convert(CVTTSS2SI, value, node.ty),
            _ => self.convert(CVTTSD2SI, value, node.ty),
        }
    }

    fn float_constant(&mut self, value: Value) -> Selected {
        let (ty, result) = (self.ir.ty(value), self.result(value));
        let bits = self.constant_bits(value).ok_or_else(|| self.unsupported(value))?;
        if bits == 0 {
            self.emit(Inst::new(FLOAT_ZERO).flagged(InstFlags::RECOMPUTABLE), &[Operand::result(result)]);
        } else {
            let ((forms, width), bytes) = (self.moves(ty), self.info(ty).bytes);
            let literal = self.literal_address(bits, bytes);
            self.emit_invariant(sized(forms.rm, width), result, literal);
        }
        Ok(())
    }

    fn literal_address(&mut self, bits: u128, bytes: u8) -> super::Memory {
        let anchor = self.literal(bits, bytes);
        self.near(anchor, 0)
    }

    /// The best way to give a float as the last input of an instruction.
    pub(super) fn float_source(&mut self, value: Value) -> Source {
        let width = self.width(self.ir.ty(value));
        match self.ir.constant(value) {
            Some(bits) if bits != 0 && !self.hoists_constants() => {
                Source::Memory(self.literal_address(bits.into(), width.bytes() as u8))
            }
            _ => self.reg_or_memory(value, width),
        }
    }

    /// An instruction with one input, whose width is that of the type `sizing`.
    fn convert(&mut self, forms: Forms, value: Value, sizing: Type) {
        let a = self.node(value).a();
        let source = self.reg_or_memory(a, self.width(self.ir.ty(a)));
        let same_class = self.ir.ty(a).is_float() && self.ir.ty(value).is_float() && matches!(source, Source::Reg(_));
        let result = if same_class { self.output(value).prefers(1) } else { self.output(value) };
        self.emit_form(forms, Aux::new(self.width(sizing)), &[result], source);
    }

    /// The same bits in a register of the other class.
    fn transfer(&mut self, opcode: chordal_mach::Opcode, value: Value) {
        let node = self.node(value);
        let (result, (forms, width)) = (self.output(value), self.moves(node.ty));
        match self.reg_or_memory(node.a(), width) {
            Source::Reg(a) => self.emit(sized(opcode, width), &[result, Operand::input(a)]),
            memory => self.emit_form(forms, Aux::new(width), &[result], memory),
        }
    }

    fn change_sign(&mut self, value: Value) {
        let node = self.node(value);
        let (result, sign) = (self.result(value), 1u128 << (self.width(node.ty).bits() - 1));
        match node.op {
            Op::FNeg => self.mask(XORP, result, node.a(), sign),
            Op::FAbs => self.mask(ANDP, result, node.a(), sign - 1),
            _ => {
                let (magnitude, new_sign) = (self.temp_for(node.ty), self.temp_for(node.ty));
                self.mask(ANDP, magnitude, node.a(), sign - 1);
                self.mask(ANDP, new_sign, node.b(), sign);
                self.update(ORP, W32, result, magnitude, Source::Reg(new_sign));
            }
        }
    }

    fn mask(&mut self, forms: Forms, result: VReg, a: Value, bits: u128) {
        let (a, mask) = (self.reg_to_overwrite(a), self.literal_address(bits, 16));
        self.update(forms, W32, result, a, Source::Memory(mask));
    }

    /// `ucomis` reports unordered as less and equal at once, so each condition is turned to make that come out right.
    pub(super) fn compare_floats(&mut self, cond: FloatCond, a: Value, b: Value, fold: bool) -> Cond {
        let ordered_part = cond - FloatCond::UNORDERED;
        let has_unordered = cond != ordered_part;
        let one_sided = cond.contains(FloatCond::LESS) != cond.contains(FloatCond::GREATER);
        let (a, b, cond) = if one_sided && cond.contains(FloatCond::LESS) != has_unordered {
            (b, a, cond.swapped())
        } else {
            (a, b, cond)
        };
        let b = if fold { self.float_source(b) } else { Source::Reg(self.reg(b)) };
        let (width, a) = (self.width(self.ir.ty(a)), self.input(a));
        self.emit_form(UCOMIS, Aux::new(width), &[a], b);
        let positive = if has_unordered { cond.negated() } else { cond };
        let flags = match (
            positive.contains(FloatCond::LESS),
            positive.contains(FloatCond::GREATER),
            positive.contains(FloatCond::EQUAL),
        ) {
            (true, true, true) => Cond::NoParity,
            (true, true, false) => Cond::NotEqual,
            (_, true, true) => Cond::AboveEqual,
            (_, true, false) => Cond::Above,
            (_, false, _) => Cond::EqualOrdered,
        };
        if has_unordered { flags.negated() } else { flags }
    }

    /// A choice by a comparison of floats of the same type needs no branch.
    fn choose_float(&mut self, value: Value) {
        let node = self.node(value);
        let (compare, mut if_true, mut if_false) = (self.node(node.a()), node.b(), node.c());
        let by_like_floats =
            compare.op == Op::FCmp && self.ir.ty(compare.a()) == node.ty && matches!(node.ty, Type::F32 | Type::F64);
        if !by_like_floats || !self.is_local(node.a()) {
            return self.move_if(value, if_true, if_false, |select| select.condition(node.a()));
        }
        let (mut cond, mut a, mut b) = (compare.float_cond(), compare.a(), compare.b());
        if cond.contains(FloatCond::UNORDERED) {
            (cond, if_true, if_false) = (cond.negated(), if_false, if_true);
        }
        if cond.contains(FloatCond::GREATER) {
            (cond, a, b) = (cond.swapped(), b, a);
        }
        let (result, width) = (self.result(value), self.width(node.ty));
        if cond == FloatCond::LESS && [(a, b), (b, a)].contains(&(if_true, if_false)) {
            let (first, second) = (self.reg_to_overwrite(if_true), Source::Reg(self.reg(if_false)));
            return self.update(if if_true == a { MINS } else { MAXS }, width, result, first, second);
        }
        let predicates = [FloatCond::EQUAL, FloatCond::LESS, FloatCond::LESS | FloatCond::EQUAL];
        let Some(predicate) = predicates.iter().position(|&known| known == cond) else {
            return self.move_if(value, node.b(), node.c(), |select| select.condition(node.a()));
        };
        let [mask, chosen, other] = [(); 3].map(|()| self.temp(Class::Float, width.bytes() as u8));
        let operands = [Operand::result(mask).tied(1), Operand::input(self.reg_to_overwrite(a)), self.input(b)];
        self.emit(sized(CMPS.rr, width).imm(predicate as i64), &operands);
        let (if_true, if_false) = (self.reg_to_overwrite(if_true), self.reg(if_false));
        self.update(ANDP, W32, chosen, if_true, Source::Reg(mask));
        self.update(ANDNP, W32, other, mask, Source::Reg(if_false));
        self.update(ORP, W32, result, chosen, Source::Reg(other));
    }
}
