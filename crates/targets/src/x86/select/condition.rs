//! Conditions: setting the flags, and the branches, choices and truth values that read them.
//!
//! A comparison is repeated beside each user. So that nothing comes between the two, a user prepares its other
//! operands first.

use super::{Memory, Select, Source, sized};
use crate::x86::modifiers::Width::{W8, W32, W64};
use crate::x86::modifiers::{Aux, Cond, Width};
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_ir::{IntCond, Op, Type, Value};
use chordal_mach::{Class, Inst, Opcode, Operand, VReg};

/// Whether the flags are the natural result of the operation.
pub(super) fn sets_flags(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        ICmp | FCmp | PairCmp | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow
    )
}

fn flags_for(cond: IntCond) -> Cond {
    use Cond::*;
    [Equal, NotEqual, Less, GreaterEqual, Greater, LessEqual, Below, AboveEqual, Above, BelowEqual][cond as usize]
}

fn conditional(opcode: Opcode, cond: Cond) -> Inst {
    Inst::new(opcode).aux(Aux::new(W32).with_cond(cond).0)
}

impl Select<'_, '_> {
    pub(super) fn branch(&mut self, value: Value) {
        let cond = self.condition(self.node(value).a());
        self.emit(conditional(JCC, cond), &[]);
    }

    /// Sets the flags by an `i1`, and says which test of them is true when it is.
    pub(super) fn condition(&mut self, mut value: Value) -> Cond {
        let (mut negated, mut only_user) = (false, true);
        loop {
            let node = self.node(value);
            only_user &= self.use_count(value) == 1;
            match node.op {
                Op::Xor if self.ir.constant(node.b()) == Some(1) => negated = !negated,
                Op::Freeze if only_user && self.is_pinned_here(value) => {}
                _ => break,
            }
            value = node.a();
        }
        let node = self.node(value);
        let cond = match node.op {
            // Comparing integers again is as quick as testing a truth value, and spares making one.
            op if op == Op::ICmp || sets_flags(op) && (self.is_local(value) || only_user) => {
                self.set_flags(value, only_user)
            }
            Op::Intrinsic if self.is_local(value) => self.test_intrinsic(value, only_user),
            Op::Trunc => self.test_mask(node.a(), 1, only_user),
            _ => self.test_mask(value, 1, false),
        };
        if negated { cond.negated() } else { cond }
    }

    /// Does an operation for which [`sets_flags`] holds. Its loads are folded only for its `only_user`.
    fn set_flags(&mut self, value: Value, only_user: bool) -> Cond {
        let node = self.node(value);
        let (a, b) = (node.a(), node.b());
        match node.op {
            Op::ICmp => self.compare(node.int_cond(), a, b, only_user),
            Op::FCmp => self.compare_floats(node.float_cond(), a, b, only_user),
            Op::PairCmp => self.compare_pairs(value),
            Op::UMulOverflow => {
                let ty = self.ir.ty(a);
                let (low, high) = (self.wrapped_result(value), self.temp_for(ty));
                self.wide_product(value, Op::UMulOverflow, low, high);
                Cond::Overflow
            }
            op => {
                let (forms, cond) = match op {
                    Op::SAddOverflow => (ADD, Cond::Overflow),
                    Op::UAddOverflow => (ADD, Cond::Below),
                    Op::SSubOverflow => (SUB, Cond::Overflow),
                    Op::USubOverflow => (SUB, Cond::Below),
                    _ => (IMUL, Cond::Overflow),
                };
                let ty = self.ir.ty(a);
                let b = if op == Op::SMulOverflow { Source::Reg(self.reg(b)) } else { self.simple_source(b) };
                let (a, result) = (self.reg_to_overwrite(a), self.wrapped_result(value));
                self.update(forms, self.width(ty), result, a, b);
                cond
            }
        }
    }

    /// Where the instruction of an overflow test puts its result.
    fn wrapped_result(&mut self, test: Value) -> VReg {
        let ty = self.ir.ty(self.node(test).a());
        self.take_wrapped_result(test).unwrap_or_else(|| self.temp_for(ty))
    }

    fn compare(&mut self, cond: IntCond, a: Value, b: Value, only_user: bool) -> Cond {
        if self.immediate(a).is_some() && self.immediate(b).is_none() {
            return self.compare(cond.swapped(), b, a, only_user);
        }
        let (masked, constant) = (self.node(a), self.immediate(b));
        if matches!(masked.op, Op::SignBits | Op::Trunc)
            && cond.is_equality()
            && let Some(equal) = self.ir.constant(b).and_then(|constant| self.test_lanes(a, constant))
        {
            return if cond == IntCond::Eq { equal } else { equal.negated() };
        }
        if cond.is_equality() && constant == Some(0) && masked.op == Op::And && self.is_only_tested(a) {
            let any_set = self.test_bits(masked.a(), masked.b(), only_user);
            return if cond == IntCond::Ne { any_set } else { any_set.negated() };
        }
        // Against zero the comparison becomes `test`, and often nothing at all.
        let (cond, constant) = match (cond, constant) {
            (IntCond::Slt, Some(0)) => (Cond::Sign, Some(0)),
            (IntCond::Sgt, Some(-1)) | (IntCond::Sge, Some(0)) => (Cond::NoSign, Some(0)),
            (IntCond::Slt, Some(1)) => (Cond::LessEqual, Some(0)),
            _ => (flags_for(cond), constant),
        };
        self.emit_comparison(CMP, self.width(self.ir.ty(a)), a, constant.ok_or(b), only_user);
        cond
    }

    /// Whether the comparison at hand should do the `and` that is its operand, in whichever block that was placed.
    fn is_only_tested(&self, masked: Value) -> bool {
        self.can_absorb(masked) || self.use_count(masked) == 1 && self.immediate(self.node(masked).b()).is_some()
    }

    /// Emits `cmp` or `test` of `a` with an immediate or another value.
    fn emit_comparison(&mut self, forms: Forms, width: Width, a: Value, b: Result<i64, Value>, fold: bool) {
        if let Some(address) = self.foldable_load(a, width).filter(|_| fold) {
            let memory = self.address(address);
            return match b {
                Ok(imm) => self.emit_with_memory(sized(forms.mi, width).imm(imm), &[], memory),
                Err(b) => {
                    let b = self.input(b);
                    let b = self.named(b, width);
                    self.emit_with_memory(sized(forms.mr, width), &[b], memory);
                }
            };
        }
        let b = match b {
            Ok(imm) => Source::Imm(imm),
            Err(b) if fold => self.reg_or_memory(b, width),
            Err(b) => Source::Reg(self.reg(b)),
        };
        let a = self.input(a);
        let a = self.named(a, width);
        self.emit_form(forms, Aux::new(width), &[a], b);
    }

    /// Sets the flags by `a & b`. The condition holds if that is not zero.
    fn test_bits(&mut self, a: Value, b: Value, fold: bool) -> Cond {
        let width = self.width(self.ir.ty(a));
        let is = |value, op| self.node(value).op == op && self.can_absorb(value) && width >= W32;
        let is_one = |value| self.ir.constant(value) == Some(1);
        let one_shifted = |value| is(value, Op::Shl) && is_one(self.node(value).a());
        let (tested, bit) = match self.ir.constant(b) {
            Some(1) if is(a, Op::LShr) && !self.is_constant(self.node(a).b()) => (self.node(a).a(), self.node(a).b()),
            Some(mask) if mask >> 32 == 0 || mask.is_power_of_two() => return self.test_mask(a, mask, fold),
            None if one_shifted(b) => (a, self.node(b).b()),
            None if one_shifted(a) => (b, self.node(a).b()),
            _ => {
                self.emit_comparison(TEST, width, a, self.immediate(b).ok_or(b), fold);
                return Cond::NotEqual;
            }
        };
        let operands = [self.input(tested), Operand::input(self.bit_number(bit, width))];
        self.emit(sized(BT.rr, width), &operands);
        Cond::Below
    }

    /// [`Select::test_bits`] with a mask that is one bit, or has none in the upper half.
    fn test_mask(&mut self, a: Value, mask: u64, fold: bool) -> Cond {
        let byte = mask.trailing_zeros().min(63) / 8;
        if let Some(address) = self.foldable_load(a, W8).filter(|_| fold && mask >> (8 * byte) <= 0xff) {
            let (memory, imm) = (self.address(address).moved(byte as i32), W8.sign_extend((mask >> (8 * byte)) as i64));
            self.emit_with_memory(sized(TEST.mi, W8).imm(imm), &[], memory);
        } else if mask >> 32 != 0 {
            let a = self.input(a);
            self.emit(sized(BT.ri, W64).imm(mask.ilog2().into()), &[a]);
            return Cond::Below;
        } else {
            self.emit_comparison(TEST, W32, a, Ok(W32.sign_extend(mask as i64)), fold);
        }
        Cond::NotEqual
    }

    /// Subtracts with a borrow, which tells below from not below, or else tests that no bit differs.
    fn compare_pairs(&mut self, value: Value) -> Cond {
        let (cond, operands, word) = (self.node(value).int_cond(), self.ir.operands(value), self.isa.word());
        let (mut a, mut b, mut cond) = (&operands[..2], &operands[2..], cond);
        if cond.is_equality() {
            let [low, high] = [0, 1].map(|half| {
                let a = self.reg(a[half]);
                if self.ir.constant(b[half]) == Some(0) {
                    return a;
                }
                let (difference, b) = (self.int_temp(), self.simple_source(b[half]));
                self.update(XOR, word, difference, a, b);
                difference
            });
            let either = self.int_temp();
            self.update(OR, word, either, low, Source::Reg(high));
            return flags_for(cond);
        }
        if matches!(cond.unsigned(), IntCond::Ugt | IntCond::Ule) {
            (a, b, cond) = (b, a, cond.swapped());
        }
        self.emit_comparison(CMP, word, a[0], self.immediate(b[0]).ok_or(b[0]), false);
        let (unused, a_high, b_high) = (self.int_temp(), self.reg_to_overwrite(a[1]), self.simple_source(b[1]));
        self.update(SBB, word, unused, a_high, b_high);
        flags_for(cond)
    }

    pub(super) fn truth_value(&mut self, value: Value) {
        let only_user = self.use_count(value) == 1;
        let (cond, result) = (self.set_flags(value, only_user), self.result(value));
        self.materialize(result, cond);
    }

    /// Defines `result` as zero or one.
    fn materialize(&mut self, result: VReg, cond: Cond) {
        let (forms, parts) = match cond {
            Cond::EqualOrdered => (AND, [Cond::Equal, Cond::NoParity]),
            Cond::NotEqualOrUnordered => (OR, [Cond::NotEqual, Cond::Parity]),
            _ => {
                let result = self.named(Operand::result(result), W8);
                return self.emit(conditional(CONDITION, cond), &[result]);
            }
        };
        let [first, second] = parts.map(|cond| {
            let part = self.temp_for(Type::I32);
            self.materialize(part, cond);
            part
        });
        self.update(forms, W32, result, first, Source::Reg(second));
    }

    /// A choice between two integers.
    pub(super) fn choose(&mut self, value: Value) {
        let node = self.node(value);
        let (width, result) = (self.register_width(node.ty), self.result(value));
        if let (Some(if_true), Some(if_false)) = (self.immediate(node.b()), self.immediate(node.c()))
            && let step @ (1 | 2 | 4 | 8) = if_true.abs_diff(if_false)
        {
            let cond = self.condition(node.a());
            return self.step_by_condition(
                result,
                width,
                if if_true > if_false { cond } else { cond.negated() },
                if_true.min(if_false),
                step,
            );
        }
        if !self.choose_difference(value) {
            self.move_if(value, node.b(), node.c(), |select| select.condition(node.a()));
        }
    }

    /// Selects a choice of `a - b` by a comparison of `a` with `b`, for which the subtraction sets the flags.
    fn choose_difference(&mut self, value: Value) -> bool {
        let node = self.node(value);
        let (compare, width) = (self.node(node.a()), self.width(node.ty));
        let is_difference = |arm: Value| {
            let own = self.node(arm);
            own.op == Op::Sub && self.can_absorb(arm) && (own.a(), own.b()) == (compare.a(), compare.b())
        };
        let (cond, other) = match compare.op {
            Op::ICmp if width >= W32 && is_difference(node.b()) => (compare.int_cond().negated(), node.c()),
            Op::ICmp if width >= W32 && is_difference(node.c()) => (compare.int_cond(), node.b()),
            _ => return false,
        };
        let (difference, a, b) =
            (self.temp_for(node.ty), self.reg_to_overwrite(compare.a()), self.simple_source(compare.b()));
        self.update(SUB, width, difference, a, b);
        let (first, other) = ([self.output(value).tied(1), Operand::input(difference)], Source::Reg(self.reg(other)));
        self.emit_form(CMOV, Aux::new(width).with_cond(flags_for(cond)), &first, other);
        true
    }

    /// Selects `value` as `a` plus or minus the carry flag, if `truth` is a comparison as a number and can set that.
    pub(super) fn add_carry(&mut self, value: Value, a: Value, truth: Value, subtracts: bool) -> bool {
        let (extension, width) = (self.node(truth), self.register_width(self.ir.ty(value)));
        if !matches!(extension.op, Op::ZExt | Op::SExt) || !self.can_absorb(truth) || self.is_constant(a) {
            return false;
        }
        let compare = self.node(extension.a());
        if compare.op != Op::ICmp || !self.can_absorb(extension.a()) {
            return false;
        }
        let (left, right, constant) = (compare.a(), compare.b(), self.immediate(compare.b()));
        let (left, right, is_carry) = match (compare.int_cond(), constant) {
            (cond @ (IntCond::Eq | IntCond::Ne), Some(0)) => (left, Ok(1), cond == IntCond::Eq),
            (cond @ (IntCond::Ult | IntCond::Uge), _) => (left, constant.ok_or(right), cond == IntCond::Ult),
            (cond @ (IntCond::Ugt | IntCond::Ule), None) => (right, Err(left), cond == IntCond::Ugt),
            (cond @ (IntCond::Ugt | IntCond::Ule), Some(bound @ 0..0x7f)) => {
                (left, Ok(bound + 1), cond == IntCond::Ule)
            }
            _ => return false,
        };
        let (result, a) = (self.result(value), self.reg(a));
        self.emit_comparison(CMP, self.width(self.ir.ty(left)), left, right, true);
        let subtracts = subtracts != (extension.op == Op::SExt);
        let forms = if subtracts == is_carry { SBB } else { ADC };
        self.update(forms, width, result, a, Source::Imm(if is_carry { 0 } else { -1 }));
        true
    }

    /// `result = low + step` if the condition holds, and else `low`.
    fn step_by_condition(&mut self, result: VReg, width: Width, cond: Cond, low: i64, step: u64) {
        let bit = self.temp(Class::Int, width.bytes() as u8);
        self.materialize(bit, cond);
        let memory = match step {
            1 => Memory::based(bit),
            2 => Memory { index: Some((bit, 0)), ..Memory::based(bit) },
            _ => Memory { index: Some((bit, step.ilog2())), ..Memory::default() },
        };
        self.load_address(result, width, memory.moved(low as i32));
    }

    /// Defines `value` as one of two, by the flags that `test` sets. The one that is overwritten had best die here.
    pub(super) fn move_if(
        &mut self,
        value: Value,
        if_true: Value,
        if_false: Value,
        test: impl FnOnce(&mut Self) -> Cond,
    ) {
        let cost_of_overwriting = |value| match self.is_constant(value) {
            true if self.hoists_constants() => 4,
            // Another choice in the block may share it.
            true => 2,
            false if self.is_requested(value) => 5,
            false if self.node(value).op == Op::Phi => 0,
            false if self.is_local(value) => 1,
            false => 3,
        };
        let (cond, taken, kept) = match cost_of_overwriting(if_true) < cost_of_overwriting(if_false) {
            true => (test(self).negated(), if_false, if_true),
            false => (test(self), if_true, if_false),
        };
        let ty = self.ir.ty(value);
        let operands = [self.output(value).tied(1), Operand::input(self.reg_to_overwrite(kept)), self.input(taken)];
        let aux = Aux::new(self.register_width(ty)).with_cond(cond).with_ymm(self.is_ymm(ty));
        let two_tests = matches!(cond, Cond::EqualOrdered | Cond::NotEqualOrUnordered);
        if ty.is_float() || ty.is_vector() {
            return self.emit(Inst::new(MOVE_IF).aux(aux.0), &operands);
        }
        if !two_tests {
            return self.emit(Inst::new(CMOV.rr).aux(aux.0), &operands);
        }
        // Two moves take the value for unequal floats, one for each way of being unequal.
        let [result, mut equal, mut unequal] = operands;
        if cond == Cond::EqualOrdered {
            (equal, unequal) = (unequal, equal);
        }
        let first = self.temp_for(ty);
        self.emit(
            Inst::new(CMOV.rr).aux(aux.with_cond(Cond::NotEqual).0),
            &[Operand::result(first).tied(1), equal, unequal],
        );
        self.emit(Inst::new(CMOV.rr).aux(aux.with_cond(Cond::Parity).0), &[result, Operand::input(first), unequal]);
    }

    pub(super) fn extremum(&mut self, value: Value) {
        let node = self.node(value);
        let cond = match node.op {
            Op::SMin => Cond::Less,
            Op::SMax => Cond::GreaterEqual,
            Op::UMin => Cond::Below,
            _ => Cond::AboveEqual,
        };
        let (width, b) = (self.width(node.ty), self.immediate(node.b()).ok_or(node.b()));
        self.move_if(value, node.a(), node.b(), |select| {
            select.emit_comparison(CMP, width, node.a(), b, false);
            cond
        });
    }

    pub(super) fn absolute(&mut self, value: Value) {
        let node = self.node(value);
        let (width, a, negated) = (self.width(node.ty), self.reg(node.a()), self.temp_for(node.ty));
        self.update_alone(NEG.rr, width, negated, a);
        let first = [self.output(value).tied(1), Operand::input(negated)];
        self.emit_form(CMOV, Aux::new(width).with_cond(Cond::Sign), &first, Source::Reg(a));
    }
}
