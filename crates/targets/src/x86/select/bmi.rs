//! What POPCNT, LZCNT, BMI, BMI2 and MOVBE do better than the baseline, on integers of 32 and 64 bits.

use super::{Select, Source, sized};
use crate::x86::modifiers::Width::W32;
use crate::x86::modifiers::{Aux, Width};
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_ir::{Features, Op, Value};
use chordal_mach::Operand;

impl Select<'_, '_> {
    /// Selects `value` with an instruction from beyond the baseline, if the function may use one that suits it.
    pub(super) fn with_bit_instruction(&mut self, value: Value) -> bool {
        let node = self.node(value);
        let ty = if node.op == Op::Store { self.ir.ty(node.b()) } else { node.ty };
        if !ty.is_int() || ty.int_bits() < W32.bits() {
            return false;
        }
        let width = self.width(ty);
        match node.op {
            Op::Popcount => self.count(POPCNT, value, width),
            Op::Clz if self.has(Features::LZCNT) => self.count(LZCNT, value, width),
            Op::Ctz if self.has(Features::BMI) => self.count(TZCNT, value, width),
            // `bsr` would do this in one instruction, but is several times slower on AMD's processors.
            Op::Xor if self.has(Features::LZCNT) && self.node(node.a()).op == Op::Clz => self.binary(XOR, value),
            Op::And => return self.mask_bits(value, width),
            Op::Shl | Op::LShr | Op::AShr if self.has(Features::BMI2) && self.ir.constant(node.b()).is_none() => {
                let forms = match node.op {
                    Op::Shl => SHLX,
                    Op::LShr => SHRX,
                    _ => SARX,
                };
                let count = Operand::input(self.bit_number(node.b(), width));
                self.emit_with_count(forms, value, node.a(), count);
            }
            Op::Rotl | Op::Rotr
                if let Some(count) = self.ir.constant(node.b()).filter(|_| self.has(Features::BMI2)) =>
            {
                let count = if node.op == Op::Rotl { count.wrapping_neg() } else { count } % u64::from(width.bits());
                let (result, source) = (self.output(value), self.reg_or_memory(node.a(), width));
                self.emit_with_source(RORX, sized(RORX.rr, width).imm(count as i64), &[result], source);
            }
            Op::Bswap | Op::Store if self.has(Features::MOVBE) => return self.move_swapped(value, width),
            _ => return false,
        }
        true
    }

    /// On some processors these wait for their result's old value, so it had best be the input.
    fn count(&mut self, forms: Forms, value: Value, width: Width) {
        let a = self.node(value).a();
        let operands = [self.output(value).prefers(1), self.input(a)];
        self.emit(sized(forms.rr, width), &operands);
    }

    /// An instruction whose first input may be in memory, and whose second is a count.
    fn emit_with_count(&mut self, forms: Forms, value: Value, a: Value, count: Operand) {
        let (width, result) = (self.width(self.ir.ty(value)), self.output(value));
        if let Some(address) = self.foldable_load(a, width) {
            let memory = self.address(address);
            self.emit_with_memory(sized(forms.rm, width), &[result, count], memory);
        } else {
            let a = self.input(a);
            self.emit(sized(forms.rr, width), &[result, a, count]);
        }
    }

    /// Selects an `and` together with the making of its mask.
    fn mask_bits(&mut self, value: Value, width: Width) -> bool {
        let node = self.node(value);
        let pairs = [(node.a(), node.b()), (node.b(), node.a())];
        for (kept, mask) in pairs {
            if let Some(count) = self.low_bit_count(mask).filter(|_| self.has(Features::BMI2)) {
                // The processor reads the low byte of the count, and a count beyond the width may give any mask.
                let extends = self.node(count).op == Op::ZExt && self.ir.ty(self.node(count).a()).int_bits() >= 8;
                let count = if extends && !self.is_requested(count) { self.node(count).a() } else { count };
                let count = self.input(count);
                self.emit_with_count(BZHI, value, kept, count);
                return true;
            }
        }
        for (kept, mask) in pairs {
            if !self.has(Features::BMI)
                || !matches!(self.node(mask).op, Op::Add | Op::Sub | Op::Xor)
                || !self.can_absorb(mask)
            {
                continue;
            }
            let made = self.node(mask);
            let (a, b) = (made.a(), made.b());
            let (forms, inverted) = match (made.op, self.ir.signed_constant(a), self.ir.signed_constant(b)) {
                (Op::Add, _, Some(-1)) if a == kept => (BLSR, None),
                (Op::Sub, Some(0), _) if b == kept => (BLSI, None),
                (Op::Xor, _, Some(-1)) if self.immediate(kept).is_none() => (ANDN, Some(self.input(a))),
                _ => continue,
            };
            let (result, source) = (self.output(value), self.reg_or_memory(kept, width));
            match inverted {
                Some(inverted) => self.emit_form(forms, Aux::new(width), &[result, inverted], source),
                None => self.emit_form(forms, Aux::new(width), &[result], source),
            }
            return true;
        }
        false
    }

    /// `n`, if `mask` is `(1 << n) - 1` or `!(-1 << n)`, made for one user in this block.
    fn low_bit_count(&self, mask: Value) -> Option<Value> {
        let node = self.node(mask);
        let shifted = match node.op {
            Op::Add => 1,
            Op::Xor => -1,
            _ => return None,
        };
        let shift = self.node(node.a());
        let is_mask = self.ir.signed_constant(node.b()) == Some(-1)
            && shift.op == Op::Shl
            && self.ir.signed_constant(shift.a()) == Some(shifted);
        (is_mask && self.can_absorb(mask)).then(|| shift.b())
    }

    /// `movbe`, for a swap of what is loaded or a store of what is swapped.
    fn move_swapped(&mut self, value: Value, width: Width) -> bool {
        let node = self.node(value);
        if node.op == Op::Bswap {
            let Some(address) = self.foldable_load(node.a(), width) else { return false };
            let (result, memory) = (self.output(value), self.address(address));
            self.emit_form(MOVBE, Aux::new(width), &[result], Source::Memory(memory));
            return true;
        }
        let swap = self.node(node.b());
        let applies = node.access().is_plain() && swap.op == Op::Bswap && self.can_absorb(node.b());
        if applies {
            let (unswapped, memory) = (self.input(swap.a()), self.address(node.a()));
            self.emit_with_memory(sized(MOVBE.mr, width), &[unswapped], memory);
        }
        applies
    }
}
