//! Sums, differences and products.

use super::extension::Modified;
use super::{Selection, bits_of, inst};
use crate::aarch64::immediates::{add_immediate, constant_steps};
use crate::aarch64::shape::{Modifier, Shape, Size};
use crate::aarch64::table::op;
use crate::select::Companion;
use chordal_ir::{Op, Type, Value};
use chordal_mach::{Inst, Opcode, Operand};

/// The instruction that adds `constant`, if one can.
pub(super) fn addition(constant: i64, shape: Shape) -> Option<Inst> {
    let (opcode, magnitude) =
        if constant < 0 { (op::SUB_IMM, constant.checked_neg()?) } else { (op::ADD_IMM, constant) };
    add_immediate(magnitude).map(|_| inst(opcode, shape).imm(magnitude))
}

/// What is done with a product. Each has a row for whole registers, for signed words and for unsigned words.
type Products = [Opcode; 3];
const PRODUCT: Products = [op::MUL, op::SMULL, op::UMULL];
const ADDED: Products = [op::MADD, op::SMADDL, op::UMADDL];
const SUBTRACTED: Products = [op::MSUB, op::SMSUBL, op::UMSUBL];

impl Selection<'_, '_> {
    pub(super) fn add(&mut self, value: Value) {
        let node = self.node(value);
        let (a, b) = (node.a(), node.b());
        if let Some(constant) = self.ir.signed_constant(b)
            && self.add_constant(value, a, constant)
        {
            return;
        }
        for (first, second) in [(a, b), (b, a)] {
            if self.accumulate(value, ADDED, first, second) {
                return;
            }
            if let Some(subtracted) = self.as_negated_scalar(second) {
                let subtracted = self.as_modified(subtracted).unwrap_or(Modified::plain(subtracted));
                return self.combine(value, [op::SUB, op::SUB_EXT], first, subtracted);
            }
            if let Some(test) = self.as_counted_test(second) {
                let input = self.input(first);
                let unchanged = self.test(test).negated();
                return self.define(
                    value,
                    inst(op::CSINC, self.shape_for(value).with_cond(unchanged)),
                    &[input, input],
                );
            }
        }
        let (first, second) = match self.as_modified(b) {
            Some(second) => (a, second),
            None => self.as_modified(a).map_or((a, Modified::plain(b)), |second| (b, second)),
        };
        self.combine(value, [op::ADD, op::ADD_EXT], first, second);
    }

    /// What `value` is the negation of. A pointer can only be added to, so the optimiser leaves these.
    pub(super) fn as_negated_scalar(&self, value: Value) -> Option<Value> {
        let node = self.node(value);
        (node.op == Op::Sub && self.is_zero(node.a()) && self.is_foldable(value)).then(|| node.b())
    }

    /// The comparison that `value` is the number 0 or 1 of.
    fn as_counted_test(&self, value: Value) -> Option<Value> {
        let node = self.node(value);
        let counts = node.op == Op::ZExt && self.ir.ty(node.a()) == Type::I1 && self.is_foldable(value);
        (counts && self.is_test(node.a())).then(|| node.a())
    }

    fn add_constant(&mut self, value: Value, a: Value, constant: i64) -> bool {
        let shape = self.shape_for(value);
        if let (Op::SlotAddr, Ok(disp)) = (self.node(a).op, i32::try_from(constant)) {
            self.slot_address(value, self.node(a).slot(), disp);
            return true;
        }
        if let Some(add) = addition(constant, shape) {
            let input = self.input(a);
            self.define(value, add, &[input]);
            return true;
        }
        let low = constant % 0x1000;
        let (Some(first), Some(second)) = (addition(constant - low, shape), addition(low, shape)) else { return false };
        if self.hoists_constants() || constant_steps(constant.unsigned_abs()).1.len() == 1 {
            return false;
        }
        let input = self.input(a);
        let partial = self.integer(first, &[input]);
        self.define(value, second, &[partial]);
        true
    }

    fn combine(&mut self, value: Value, [shifting, extending]: [Opcode; 2], first: Value, second: Modified) {
        let inputs = [self.input(first), self.input(second.value)];
        let opcode = if second.extends() { extending } else { shifting };
        self.define(value, inst(opcode, second.apply(self.shape_for(value))), &inputs);
    }

    pub(super) fn subtract(&mut self, value: Value) {
        let node = self.node(value);
        let (a, b) = (node.a(), node.b());
        if let Some(constant) = self.ir.signed_constant(b)
            && self.add_constant(value, a, constant.wrapping_neg())
        {
            return;
        }
        if self.accumulate(value, SUBTRACTED, a, b) {
            return;
        }
        if self.is_zero(a) {
            let operand = self.as_shifted(b, false).unwrap_or(Modified::plain(b));
            let input = self.input(operand.value);
            return self.define(value, inst(op::NEG, operand.apply(self.shape_for(value))), &[input]);
        }
        let second = self.as_modified(b).unwrap_or(Modified::plain(b));
        self.combine(value, [op::SUB, op::SUB_EXT], a, second);
    }

    /// Selects `value` as `first` plus or minus the product `second`, if that is one that nothing else needs.
    fn accumulate(&mut self, value: Value, rows: Products, first: Value, second: Value) -> bool {
        let node = self.node(second);
        if node.op != Op::Mul || !self.can_absorb(second) {
            return false;
        }
        let is_shift = |factor: u64| factor.is_power_of_two() || factor.wrapping_sub(1).is_power_of_two();
        if self.ir.constant(node.b()).is_some_and(is_shift) {
            return false;
        }
        let (opcode, [a, b]) = self.factors(second, rows);
        let inputs = [a, b, self.input_or_zero(first)];
        self.define(value, inst(opcode, self.shape_for(value)), &inputs);
        true
    }

    /// The row for a product, and its factors: the words that they were extended from, where both were.
    fn factors(&mut self, product: Value, [whole, signed, unsigned]: Products) -> (Opcode, [Operand; 2]) {
        let node = self.node(product);
        let factors = [node.a(), node.b()];
        for (opcode, signed) in [(signed, true), (unsigned, false)].into_iter().filter(|_| node.ty == Type::I64) {
            if let [Some(a), Some(b)] = factors.map(|factor| self.as_word(factor, signed)) {
                return (opcode, [self.input(a), self.input(b)]);
            }
        }
        (whole, factors.map(|factor| self.input(factor)))
    }

    /// A value whose low 32 bits extend to `value`.
    fn as_word(&self, value: Value, signed: bool) -> Option<Value> {
        let node = self.node(value);
        match node.op {
            Op::Const if signed => i32::try_from(node.bits() as i64).is_ok().then_some(value),
            Op::Const => u32::try_from(node.bits()).is_ok().then_some(value),
            Op::And if !signed && self.ir.constant(node.b()) == Some(u32::MAX.into()) => Some(node.a()),
            Op::ZExt | Op::SExt if signed == (node.op == Op::SExt) => {
                Some(if self.ir.ty(node.a()) == Type::I32 && !self.is_requested(value) { node.a() } else { value })
            }
            _ => None,
        }
    }

    pub(super) fn multiply(&mut self, value: Value) {
        let node = self.node(value);
        let shape = self.shape_for(value);
        let power = |factor: i64| (factor > 0 && factor.count_ones() == 1).then(|| factor.ilog2());
        let shifted = |factor: i64| {
            let forms =
                [(op::LSL_IMM, factor), (op::ADD, factor.wrapping_sub(1)), (op::SUB, 1i64.wrapping_sub(factor))];
            let (opcode, amount) = forms.into_iter().find_map(|(opcode, rest)| Some((opcode, power(rest)?)))?;
            (amount < bits_of(node.ty)).then(|| inst(opcode, shape.shifted(Modifier::Lsl, amount)))
        };
        if let Some(inst) = self.ir.signed_constant(node.b()).and_then(shifted) {
            let inputs = [self.input(node.a()); 2];
            return self.define(value, inst, &inputs[usize::from(inst.opcode == op::LSL_IMM)..]);
        }
        let (opcode, inputs) = self.factors(value, PRODUCT);
        self.define(value, inst(opcode, shape), &inputs);
    }

    /// A quotient, a remainder, or both from one division.
    pub(super) fn divide(&mut self, value: Value) {
        let (opcode, other, is_remainder) = match self.node(value).op {
            Op::SDiv => (op::SDIV, Op::SRem, false),
            Op::UDiv => (op::UDIV, Op::URem, false),
            Op::SRem => (op::SDIV, Op::SDiv, true),
            _ => (op::UDIV, Op::UDiv, true),
        };
        let companion = match self.companion(value, other) {
            Companion::Deferred => return,
            Companion::Defines(reg) => Some(reg),
            Companion::None => None,
        };
        let (own, shape, inputs) = (Some(self.result(value)), self.shape_for(value), self.inputs(value));
        let (quotient, remainder) = if is_remainder { (companion, own) } else { (own, companion) };
        let quotient = quotient.unwrap_or_else(|| self.int_temp());
        self.emit_to(Operand::result(quotient), inst(opcode, shape), &inputs);
        if let Some(remainder) = remainder {
            let inputs = [Operand::input(quotient), inputs[1], inputs[0]];
            self.emit_to(Operand::result(remainder), inst(op::MSUB, shape), &inputs);
        }
    }

    pub(super) fn pair_arithmetic(&mut self, value: Value) {
        let ir = self.ir;
        let [a_low, a_high, b_low, b_high] = [0, 1, 2, 3].map(|at| self.input_or_zero(ir.operands(value)[at]));
        let rows = if ir[value].op == Op::PairAdd { [op::ADDS, op::ADC] } else { [op::SUBS, op::SBC] };
        for ((result, opcode), inputs) in ir.results(value).zip(rows).zip([[a_low, b_low], [a_high, b_high]]) {
            self.define(result, inst(opcode, Size::D.shape()), &inputs);
        }
    }
}
