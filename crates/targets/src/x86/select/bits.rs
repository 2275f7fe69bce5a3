//! Logic, shifts, rotations and the counting of bits.

use super::{Select, Source, sized};
use crate::x86::modifiers::Width::{W8, W16, W32, W64};
use crate::x86::modifiers::{Aux, Cond, Width};
use crate::x86::regs::RCX;
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_ir::{Flags, Op, Type, Value};
use chordal_mach::{Operand, VReg};

impl Select<'_, '_> {
    pub(super) fn logic(&mut self, value: Value) {
        let node = self.node(value);
        let forms = match node.op {
            Op::And => AND,
            Op::Or => OR,
            _ => XOR,
        };
        if node.op == Op::Or
            && let Some(merged) = self.merged_load(value)
        {
            return self.load_merged(value, merged);
        }
        if self.as_sum(value).is_some() && self.width(node.ty) >= W32 && self.adds_better(value) {
            return self.sum(value);
        }
        let Some(bits) = self.ir.constant(node.b()) else { return self.binary(forms, value) };
        let (width, result) = (self.register_width(node.ty), self.result(value));
        let one_high_bit = |bits: u64| width == W64 && bits.is_power_of_two() && bits >> 31 != 0;
        let (forms, width, imm) = match (node.op, bits) {
            (Op::And, 0xff) => return self.extend(result, node.a(), W8, W32, false),
            (Op::And, 0xffff) => return self.extend(result, node.a(), W16, W32, false),
            (Op::And, 0xffff_ffff) => return self.extend(result, node.a(), W32, W32, false),
            (Op::Xor, _) if self.highest_bit(value, node.a(), node.b()) => return,
            (Op::Xor, _) if self.ir.signed_constant(node.b()) == Some(-1) && node.ty != Type::I1 => {
                let a = self.reg(node.a());
                return self.update_alone(NOT.rr, width, result, a);
            }
            // The constant is zero-extended, so that `and` clears all that lies above a narrow value.
            _ if width == W32 || (node.op == Op::And && bits >> 32 == 0) => (forms, W32, W32.sign_extend(bits as i64)),
            (Op::And, _) if one_high_bit(!bits) => (BTR, width, (!bits).ilog2().into()),
            (Op::Or, _) if one_high_bit(bits) => (BTS, width, bits.ilog2().into()),
            (Op::Xor, _) if one_high_bit(bits) => (BTC, width, bits.ilog2().into()),
            _ => return self.binary(forms, value),
        };
        let a = self.reg(node.a());
        self.update(forms, width, result, a, Source::Imm(imm));
    }

    /// Whether an `or` of disjoint values is better done as a sum, which can keep its inputs and absorb a shift.
    fn adds_better(&self, value: Value) -> bool {
        let node = self.node(value);
        let shifted = |operand| (1..=3).contains(&self.split_shift(operand).1);
        shifted(node.a()) || shifted(node.b()) || (self.immediate(node.b()).is_some() && self.use_count(node.a()) > 1)
    }

    pub(super) fn shift(&mut self, value: Value) {
        let node = self.node(value);
        if node.op == Op::Shl && self.move_field(value).is_some() || node.op == Op::AShr && self.extend_in_place(value)
        {
            return;
        }
        let (exact, result) = (self.width(node.ty), self.result(value));
        let (forms, width, a) = match node.op {
            Op::Shl => (SHL, exact.max(W32), self.reg_to_overwrite(node.a())),
            Op::Rotl => (ROL, exact, self.reg_to_overwrite(node.a())),
            Op::Rotr => (ROR, exact, self.reg_to_overwrite(node.a())),
            Op::LShr => (SHR, exact.max(W32), self.extended_to_overwrite(node.a(), false)),
            _ => (SAR, exact.max(W32), self.extended_to_overwrite(node.a(), true)),
        };
        let a = self.named(Operand::input(a), width);
        self.emit_shift(forms, width, &[Operand::result(result).tied(1), a], node.b());
    }

    /// Selects a shift left and back by the same amount as a sign extension, if `value` is that and one exists.
    fn extend_in_place(&mut self, value: Value) -> bool {
        let (node, width) = (self.node(value), self.width(self.ir.ty(value)));
        let up = self.node(node.a());
        let amount = self.ir.constant(node.b()).filter(|_| up.op == Op::Shl && up.b() == node.b() && width >= W32);
        let is_kept = |from: &Width| *from < width && amount == Some((width.bits() - from.bits()).into());
        let Some(from) = [W8, W16, W32].into_iter().find(is_kept).filter(|_| self.can_absorb(node.a())) else {
            return false;
        };
        let result = self.result(value);
        self.extend(result, up.a(), from, width, true);
        true
    }

    /// Selects `((x >> down) & mask) << up` as one shift and one mask, if `value` is that.
    fn move_field(&mut self, value: Value) -> Option<()> {
        let node = self.node(value);
        let up = self.ir.constant(node.b()).filter(|&up| up < 32)?;
        let (mut field, mut mask) = (node.a(), u64::MAX);
        loop {
            let inner = self.node(field);
            (self.can_absorb(field) && inner.ty.is_int()).then_some(())?;
            mask &= u64::MAX >> (64 - inner.ty.int_bits());
            match inner.op {
                Op::And => mask &= self.ir.constant(inner.b())?,
                Op::ZExt | Op::Trunc => {}
                Op::LShr => break,
                _ => return None,
            }
            field = inner.a();
        }
        let (whole, width) = (self.node(field).a(), self.width(self.ir.ty(field)));
        let down = self.ir.constant(self.node(field).b()).filter(|&down| up <= down && down < width.bits().into())?;
        let unmasked = u64::MAX >> (64 - u64::from(width.bits()) + down);
        let kept = u32::try_from(u128::from(mask & unmasked) << up).ok()?;
        (width >= W32 && self.width(node.ty) >= W32 && unmasked & !mask != 0).then_some(())?;
        let mut moved = self.reg_to_overwrite(whole);
        if down > up {
            let ty = self.ir.ty(field);
            let whole = std::mem::replace(&mut moved, self.temp_for(ty));
            self.update(SHR, width, moved, whole, Source::Imm((down - up) as i64));
        }
        let result = self.result(value);
        self.update(AND, W32, result, moved, Source::Imm(W32.sign_extend(kept.into())));
        Some(())
    }

    pub(super) fn funnel_shift(&mut self, value: Value) {
        let node = self.node(value);
        let (forms, kept, filling) =
            if node.op == Op::FunnelShl { (SHLD, node.a(), node.b()) } else { (SHRD, node.b(), node.a()) };
        let first = [self.output(value).tied(1), Operand::input(self.reg_to_overwrite(kept)), self.input(filling)];
        self.emit_shift(forms, self.width(node.ty), &first, node.c());
    }

    fn emit_shift(&mut self, forms: Forms, width: Width, first: &[Operand], count: Value) {
        if let Some(count) = self.ir.constant(count) {
            return self.emit(sized(forms.ri, width).imm((count % u64::from(width.bits())) as i64), first);
        }
        let count = self.bit_number(count, width);
        let operands: smallvec::SmallVec<[Operand; 4]> =
            first.iter().copied().chain([Operand::input(count).fixed(RCX)]).collect();
        self.emit(sized(forms.rr, width), &operands);
    }

    /// A register for a count, of which the processor reads only the low five or six bits.
    pub(super) fn bit_number(&mut self, mut count: Value, width: Width) -> VReg {
        let read = u64::from(width.max(W32).bits() - 1);
        loop {
            let node = self.node(count);
            let transparent = match node.op {
                Op::ZExt | Op::SExt => self.ir.ty(node.a()) != Type::I1,
                Op::And => self.ir.constant(node.b()).is_some_and(|mask| mask & read == read),
                _ => false,
            };
            if !transparent || (self.is_requested(count) && !self.is_requested(node.a())) {
                return self.reg(count);
            }
            count = node.a();
        }
    }

    /// Selects `value` as `bsr` if it is `constant` less the leading zeros `count`, and those of a non-zero value.
    pub(super) fn highest_bit(&mut self, value: Value, count: Value, constant: Value) -> bool {
        let (node, width) = (self.node(count), self.width(self.ir.ty(value)));
        let applies = node.op == Op::Clz
            && node.flags.contains(Flags::NON_ZERO)
            && self.ir.constant(constant) == Some(u64::from(width.bits() - 1));
        if applies {
            let (result, a) = (self.output(value).prefers(1), self.input(node.a()));
            self.emit(sized(BSR.rr, width), &[result, a]);
        }
        applies
    }

    pub(super) fn count_zeros(&mut self, value: Value) {
        let node = self.node(value);
        let (width, result, a) = (self.width(node.ty), self.result(value), self.input(node.a()));
        let (leading, non_zero) = (node.op == Op::Clz, node.flags.contains(Flags::NON_ZERO));
        let last_bit = i64::from(width.bits() - 1);
        let position = if leading { self.temp_for(node.ty) } else { result };
        // These instructions wait for their result's old value, so it had best be the input.
        if non_zero {
            self.emit(
                sized(if leading { BSR.rr } else { TZCNT.rr }, width),
                &[Operand::result(position).prefers(1), a],
            );
        } else {
            let (found, if_zero) = (self.temp_for(node.ty), self.temp_for(node.ty));
            self.load_constant(if_zero, W32, if leading { 2 * last_bit + 1 } else { last_bit + 1 });
            self.emit(sized(if leading { BSR.rr } else { BSF.rr }, width), &[Operand::result(found).prefers(1), a]);
            let first = [Operand::result(position).tied(1), Operand::input(found)];
            self.emit_form(CMOV, Aux::new(W32).with_cond(Cond::Equal), &first, Source::Reg(if_zero));
        }
        if leading {
            self.update(XOR, W32, result, position, Source::Imm(last_bit));
        }
    }

    pub(super) fn swap_bytes(&mut self, value: Value) {
        let node = self.node(value);
        let (result, a) = (self.result(value), self.reg(node.a()));
        let width = self.width(node.ty);
        self.swap_low_bytes(result, width, a);
    }

    /// Reverses the bytes of this width. At 16 bits, those above stay as they are.
    pub(super) fn swap_low_bytes(&mut self, result: VReg, width: Width, a: VReg) {
        match width {
            W16 => self.update(ROL, W16, result, a, Source::Imm(8)),
            width => self.update_alone(BSWAP, width, result, a),
        }
    }
}
