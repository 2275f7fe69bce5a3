//! Floats in SSE registers.

use super::memory::order_of;
use super::{Memory, Select, Source, sized};
use crate::Selected;
use crate::x86::modifiers::Width::{W16, W32, W64};
use crate::x86::modifiers::{Aux, Cond};
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_ir::{FloatCond, Op, Type, Value};
use chordal_mach::{Class, Inst, InstFlags, Operand, VReg};

/// The position of the last 16 bits of an `f16` or an `f80`.
fn last_lane(ty: Type) -> i32 {
    if ty == Type::F80 { 4 } else { 0 }
}

/// The immediate of the instructions that round to an integer.
pub(super) fn rounding_immediate(op: Op) -> u8 {
    /// Beside the direction: raise no exception for an inexact result.
    const QUIET: u8 = 8;
    QUIET
        | match op {
            Op::RoundEven => 0,
            Op::Floor => 1,
            Op::Ceil => 2,
            _ => 3,
        }
}

impl Select<'_, '_> {
    /// Selects a node whose result is in an SSE register.
    pub(super) fn float(&mut self, value: Value) -> Selected {
        let node = self.node(value);
        match node.op {
            Op::Select => self.choose_float(value),
            _ if node.ty.is_vector() => return self.vector(value),
            _ if self.is_constant(value) => return self.float_constant(value),
            Op::Floor | Op::Ceil | Op::FTrunc | Op::RoundEven => self.round(value),
            Op::FpExt | Op::FpTrunc if [node.ty, self.ir.ty(node.a())].contains(&Type::F16) => {
                return self.vector(value);
            }
            _ if node.ty == Type::F80 || self.ir.ty(node.a()) == Type::F80 => self.on_x87(value),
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
            Op::Bitcast => self.transfer(MOV_TO_XMM, value),
            _ => return Err(self.unsupported(value)),
        }
        Ok(())
    }

    pub(super) fn int_from_float(&mut self, value: Value) {
        let node = self.node(value);
        match (node.op, self.ir.ty(node.a())) {
            (Op::Bitcast, _) => self.transfer(MOV_FROM_XMM, value),
            (_, Type::F80) => self.on_x87(value),
            (_, Type::F32) => self.convert(CVTTSS2SI, value, node.ty),
            _ => self.convert(CVTTSD2SI, value, node.ty),
        }
    }

    fn float_constant(&mut self, value: Value) -> Selected {
        let (ty, result) = (self.ir.ty(value), self.result(value));
        let bits = self.ir.wide_constant(value).ok_or_else(|| self.unsupported(value))?;
        if bits == 0 || bits == u128::MAX {
            let opcode = if bits == 0 { FLOAT_ZERO } else { ALL_ONES };
            self.emit(Inst::new(opcode).flagged(InstFlags::RECOMPUTABLE), &[Operand::result(result)]);
        } else {
            let bytes = self.info(ty).bytes;
            let (forms, width) = self.moves(if ty == Type::F16 { Type::F32 } else { ty });
            let literal = self.literal_address(bits, bytes);
            self.emit_invariant(sized(forms.rm, width), result, literal);
        }
        Ok(())
    }

    pub(super) fn literal_address(&mut self, bits: u128, bytes: u8) -> Memory {
        let anchor = self.literal(bits, bytes);
        self.near(anchor, 0)
    }

    /// A load of an `f16` or an `f80`, whose last two bytes no move of a whole lane may go beyond.
    pub(super) fn load_odd_float(&mut self, value: Value) {
        let node = self.node(value);
        let (memory, order, start) = (self.address(node.a()), order_of(node.access()), self.temp_for(node.ty));
        let lane = last_lane(node.ty);
        if lane == 0 {
            self.emit(Inst::new(FLOAT_ZERO), &[Operand::result(start)]);
        } else {
            self.emit_with_memory(sized(MOVS.rm, W64).flagged(order), &[Operand::result(start)], memory);
        }
        let first = [self.output(value).tied(1), Operand::input(start)];
        self.emit_with_memory(Inst::new(PINSRW.rm).imm(lane.into()).flagged(order), &first, memory.moved(2 * lane));
    }

    pub(super) fn store_odd_float(&mut self, memory: Memory, value: Value, order: InstFlags) {
        let lane = last_lane(self.ir.ty(value));
        if lane != 0 && self.is_x87_result(value) {
            self.push_on_x87(value, true);
            return self.emit_with_memory(Inst::new(FSTP80).flagged(order), &[], memory);
        }
        let (whole, last) = (self.input(value), self.int_temp());
        if lane != 0 {
            self.emit_with_memory(sized(MOVS.mr, W64).flagged(order), &[whole], memory);
        }
        self.emit(Inst::new(PEXTRW).imm(lane.into()), &[Operand::result(last), whole]);
        self.emit_with_memory(sized(MOV.mr, W16).flagged(order), &[Operand::input(last)], memory.moved(2 * lane));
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

    /// Rounds a float to an integer, with SSE4.1.
    fn round(&mut self, value: Value) {
        let node = self.node(value);
        let forms = if node.ty == Type::F64 { ROUNDSD } else { ROUNDSS };
        let operands = [self.output(value).prefers(1), self.input(node.a())];
        self.emit(Inst::new(forms.rr).imm(rounding_immediate(node.op).into()), &operands);
    }

    /// The same bits in a register of the other class.
    fn transfer(&mut self, opcode: chordal_mach::Opcode, value: Value) {
        let node = self.node(value);
        let (result, (forms, width)) = (self.output(value), self.moves(node.ty));
        let is_half = self.width(node.ty) < W32;
        match if is_half { Source::Reg(self.reg(node.a())) } else { self.reg_or_memory(node.a(), width) } {
            Source::Reg(a) => self.emit(sized(opcode, width.max(W32)), &[result, Operand::input(a)]),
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
        if self.ir.ty(a) == Type::F80 {
            self.compare_on_x87(a, b, fold);
        } else {
            let b = if fold { self.float_source(b) } else { Source::Reg(self.reg(b)) };
            let (width, a) = (self.width(self.ir.ty(a)), self.input(a));
            self.emit_form(UCOMIS, Aux::new(width), &[a], b);
        }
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
