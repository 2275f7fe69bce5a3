//! Sums, differences, products and quotients of integers.

use super::address::{MOST_SCALE, Memory};
use super::{Select, Source};
use crate::select::Companion;
use crate::x86::modifiers::Aux;
use crate::x86::regs::{RAX, RDX};
use crate::x86::table::*;
use chordal_ir::{Features, Node, Op, Value};
use chordal_mach::{Operand, VReg};

impl Select<'_, '_> {
    /// An addition, as `lea` where that absorbs another instruction.
    pub(super) fn sum(&mut self, value: Value) {
        let node = self.node(value);
        let (width, result) = (self.register_width(node.ty), self.result(value));
        let (a, b) = (node.a(), node.b());
        if self.add_carry(value, a, b, false) || node.op != Op::PtrAdd && self.add_carry(value, b, a, false) {
            return;
        }
        if let Some(memory) = self.as_address(a, b) {
            return self.load_address(result, width, memory);
        }
        if let negation @ Node { op: Op::Sub, .. } = self.node(b)
            && self.ir.constant(negation.a()) == Some(0)
            && self.can_absorb(b)
        {
            let (a, source) = (self.reg_to_overwrite(a), self.source(negation.b(), width));
            return self.update(SUB, width, result, a, source);
        }
        let from_memory = |select: &Self, operand| select.foldable_load(operand, width).is_some();
        if self.immediate(b).is_none() && (from_memory(self, a) || from_memory(self, b)) {
            let (a, b) = if from_memory(self, b) { (a, b) } else { (b, a) };
            let (a, source) = (self.reg_to_overwrite(a), self.source(b, width));
            return self.update(ADD, width, result, a, source);
        }
        let (a, source) = (self.input(a), self.source(b, width));
        self.emit_form(SUM, Aux::new(width), &[Operand::result(result).prefers(1), a], source);
    }

    /// `a + b` as an address, if that saves an instruction.
    fn as_address(&mut self, a: Value, b: Value) -> Option<Memory> {
        let small = |select: &Self, value| select.immediate(value).filter(|constant| constant.abs() < 1 << 30);
        let in_frame = |value| self.node(value).op == Op::SlotAddr;
        let inner_sum = |value| self.as_sum(value).filter(|_| self.can_absorb(value));
        let (base, offset, mut disp) = match (small(self, b), inner_sum(a), inner_sum(b)) {
            (Some(disp), ..) if in_frame(a) => return Some(self.address_from(a, None, disp)),
            (Some(disp), Some((x, y)), _)
                if !self.is_constant(y) && !self.can_fold_load(x) && !self.can_fold_load(y) =>
            {
                (x, y, disp)
            }
            (Some(mut disp), ..) if self.is_scaled(a) && self.can_absorb(a) => {
                let index = Some(self.index(a, &mut disp, false));
                return Some(Memory { index, disp: disp as i32, ..Memory::default() });
            }
            (Some(_), ..) => return None,
            (None, Some((x, constant)), _) if small(self, constant).is_some() => (x, b, small(self, constant)?),
            (None, _, Some((_, constant))) if small(self, constant).is_some() => (a, b, 0),
            _ if in_frame(a) || self.is_scaled(a) || self.is_scaled(b) => (a, b, 0),
            _ => return None,
        };
        let (base, offset) =
            if self.is_scaled(base) && !self.is_scaled(offset) { (offset, base) } else { (base, offset) };
        let index = self.index(offset, &mut disp, true);
        Some(self.address_from(base, Some(index), disp))
    }

    /// Whether the scale of an index computes `value`, or finishes a multiplication that gives it.
    fn is_scaled(&self, value: Value) -> bool {
        let node = self.node(value);
        let scalable = |factor: u64| {
            (1..=MOST_SCALE).contains(&factor.trailing_zeros())
                && matches!(factor >> factor.trailing_zeros(), 3 | 5 | 9)
        };
        match node.op {
            Op::Mul if self.ir.constant(node.b()).is_some_and(scalable) => self.can_absorb(value),
            Op::Shl | Op::Mul => (1..=MOST_SCALE).contains(&self.split_shift(value).1) && self.is_local(value),
            _ => false,
        }
    }

    pub(super) fn difference(&mut self, value: Value) {
        let node = self.node(value);
        if self.ir.constant(node.a()) == Some(0) {
            let (result, b) = (self.result(value), self.reg(node.b()));
            self.update_alone(NEG.rr, self.register_width(node.ty), result, b);
        } else if !self.highest_bit(value, node.b(), node.a()) && !self.add_carry(value, node.a(), node.b(), true) {
            self.binary(SUB, value);
        }
    }

    pub(super) fn product(&mut self, value: Value) {
        let node = self.node(value);
        let waiting = self.waiting_companion(value).map(|high| self.node(high).op);
        for op in [Op::UMulHigh, Op::SMulHigh].into_iter().filter(|&op| waiting.is_none_or(|waiting| waiting == op)) {
            match self.companion(value, op) {
                Companion::Deferred => return,
                Companion::Defines(high) => {
                    let low = self.result(value);
                    return self.wide_product(value, op, low, high);
                }
                Companion::None => {}
            }
        }
        let Some(factor) = self.immediate(node.b()) else { return self.binary(IMUL, value) };
        let (width, result) = (self.register_width(node.ty), self.result(value));
        let shift = factor.trailing_zeros();
        match factor.checked_shr(shift) {
            Some(odd @ (1 | 3 | 5 | 9)) if factor != 1 => {
                let mut multiple = self.reg(node.a());
                if odd != 1 {
                    let a = std::mem::replace(&mut multiple, if shift == 0 { result } else { self.temp_for(node.ty) });
                    self.load_multiple(multiple, width, a, odd as u64);
                }
                if shift != 0 {
                    self.update(SHL, width, result, multiple, Source::Imm(shift.into()));
                }
            }
            _ => {
                let inst = |opcode| super::sized(opcode, width).imm(factor);
                match self.reg_or_memory(node.a(), width) {
                    Source::Memory(memory) => self.emit_with_memory(inst(IMUL.mi), &[Operand::result(result)], memory),
                    _ => {
                        let a = self.input(node.a());
                        self.emit(inst(IMUL.ri), &[Operand::result(result), a]);
                    }
                }
            }
        }
    }

    pub(super) fn high_product(&mut self, value: Value) {
        let node = self.node(value);
        let low = match self.companion(value, Op::Mul) {
            Companion::Deferred => return,
            Companion::Defines(low) => low,
            Companion::None => self.temp_for(node.ty),
        };
        let high = self.result(value);
        self.wide_product(value, node.op, low, high);
    }

    /// Defines both halves of the product of the operands of `value`. `op` gives the upper one, or tests it for overflow.
    pub(super) fn wide_product(&mut self, value: Value, op: Op, low: VReg, high: VReg) {
        let node = self.node(value);
        let width = self.width(self.ir.ty(node.a()));
        let forms = if op == Op::SMulHigh { IMUL_WIDE } else { MUL_WIDE };
        let (a, b) = if self.is_constant(node.b()) && !self.hoists_constants() {
            (node.b(), node.a())
        } else {
            (node.a(), node.b())
        };
        let (a, b) = (Operand::input(self.reg_to_overwrite(a)), Source::Reg(self.reg(b)));
        if self.has(Features::BMI2) && op == Op::UMulHigh {
            let first = [Operand::result(low), Operand::result(high), a.fixed(RDX)];
            return self.emit_form(MULX, Aux::new(width), &first, b);
        }
        let first = [Operand::result(low).fixed(RAX), Operand::result(high).fixed(RDX), a.fixed(RAX)];
        self.emit_form(forms, Aux::new(width), &first, b);
    }

    pub(super) fn divide(&mut self, value: Value) {
        let node = self.node(value);
        let (forms, companion) = match node.op {
            Op::SDiv => (DIVIDE_SIGNED, Op::SRem),
            Op::SRem => (DIVIDE_SIGNED, Op::SDiv),
            Op::UDiv => (DIVIDE_UNSIGNED, Op::URem),
            _ => (DIVIDE_UNSIGNED, Op::UDiv),
        };
        let other = match self.companion(value, companion) {
            Companion::Deferred => return,
            Companion::Defines(other) => other,
            Companion::None => self.temp_for(node.ty),
        };
        let (own, width) = (self.result(value), self.width(node.ty));
        let (quotient, remainder) = if matches!(node.op, Op::SDiv | Op::UDiv) { (own, other) } else { (other, own) };
        let (dividend, divisor) = (self.reg_to_overwrite(node.a()), self.reg_or_memory(node.b(), width));
        let first = [
            Operand::result(quotient).fixed(RAX),
            Operand::early(remainder).fixed(RDX),
            Operand::input(dividend).fixed(RAX),
        ];
        self.emit_form(forms, Aux::new(width), &first, divisor);
    }

    pub(super) fn pair_arithmetic(&mut self, value: Value) {
        let steps = if self.node(value).op == Op::PairAdd { [ADD, ADC] } else { [SUB, SBB] };
        let (operands, word) = (self.ir.operands(value), self.isa.word());
        for (half, result) in self.ir.results(value).enumerate() {
            let (a, b) = (self.reg_to_overwrite(operands[half]), self.simple_source(operands[half + 2]));
            let result = self.result(result);
            self.update(steps[half], word, result, a, b);
        }
    }

    /// A source that takes no instruction to prepare, and so leaves live flags alone.
    pub(super) fn simple_source(&mut self, value: Value) -> Source {
        self.immediate(value).map_or_else(|| Source::Reg(self.reg(value)), Source::Imm)
    }
}
