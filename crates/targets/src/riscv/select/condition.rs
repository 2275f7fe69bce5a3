//! Comparisons, and what uses them: branches, selects and jump tables. There are no flags, so a branch compares two
//! whole registers itself, and a truth value is made by `slt`.

use super::super::constant;
use super::super::encode::{fits_signed, is_immediate};
use super::super::table::*;
use super::{NOUGHT, Selection};
use crate::select::usual_extension;
use chordal_ir::{Extension, IntCond, Op, Type, Value};
use chordal_mach::{Inst, Opcode, Operand, VReg};

/// A branch instruction and its two registers.
#[derive(Clone, Copy)]
struct Test {
    branch: Opcode,
    inputs: [Operand; 2],
}

impl Test {
    fn new(cond: IntCond, a: Operand, b: Operand) -> Test {
        let branch = match cond {
            IntCond::Eq => BEQ,
            IntCond::Ne => BNE,
            IntCond::Slt => BLT,
            IntCond::Sge => BGE,
            IntCond::Ult => BLTU,
            IntCond::Uge => BGEU,
            _ => return Test::new(cond.swapped(), b, a),
        };
        Test { branch, inputs: [a, b] }
    }

    fn negated_if(self, negate: bool) -> Test {
        Test { branch: if negate { negated(self.branch) } else { self.branch }, ..self }
    }
}

/// An integer comparison, with its constant on the right, and the extension in which its operands are compared.
struct Comparison {
    cond: IntCond,
    a: Value,
    b: Value,
    constant: Option<i64>,
    extension: Extension,
}

/// The size of the code that builds a constant, roughly: its instructions, and whether the first is a long one.
fn cost(constant: i64) -> (usize, bool) {
    (constant::steps(constant).len(), !fits_signed(constant, 6))
}

impl Selection<'_, '_> {
    fn comparison(&self, value: Value) -> Comparison {
        let node = self.node(value);
        let (mut cond, mut a, mut b) = (node.int_cond(), node.a(), node.b());
        if self.node(a).op == Op::Const {
            (cond, a, b) = (cond.swapped(), b, a);
        }
        // Extending the sign keeps the order without signs too.
        let free = |extension| self.extends_freely(a, extension) && self.extends_freely(b, extension);
        let extension = match usual_extension(self.ir.ty(a)) {
            _ if cond.is_signed() => Extension::Sign,
            Extension::Zero if free(Extension::Sign) && !free(Extension::Zero) => Extension::Sign,
            Extension::Sign if free(Extension::Zero) && !free(Extension::Sign) => Extension::Zero,
            usual => usual,
        };
        Comparison { cond, a, b, constant: self.constant_as(b, extension), extension }
    }

    /// The branch that is taken if `condition` holds.
    fn test(&mut self, mut condition: Value) -> Test {
        let mut negate = false;
        while self.node(condition).op == Op::Xor && self.ir.constant(self.node(condition).b()) == Some(1) {
            (condition, negate) = (self.node(condition).a(), !negate);
        }
        let folds = |this: &Self| this.is_local(condition) && !this.is_requested(condition);
        let test = match self.node(condition).op {
            // Testing one variable again keeps no more registers than its truth value would.
            Op::ICmp if folds(self) || self.ir.constant(self.node(condition).b()) == Some(0) => {
                self.integer_test(&self.comparison(condition))
            }
            Op::FCmp if folds(self) => {
                let truth = self.int_temp();
                let inverted = self.float_compare(truth, condition);
                Test::new(IntCond::Ne, Operand::input(truth), NOUGHT).negated_if(inverted)
            }
            _ => Test::new(IntCond::Ne, self.extended(condition, Extension::Zero), NOUGHT),
        };
        test.negated_if(negate)
    }

    fn integer_test(&mut self, comparison: &Comparison) -> Test {
        let &Comparison { cond, a, b, constant, extension } = comparison;
        if constant == Some(0)
            && let Some(test) = self.bit_test(cond, a)
        {
            return test;
        }
        let left = self.extended(a, extension);
        let beside = constant.and_then(|constant| cond.with_neighbour(constant));
        if let Some((cond, 0)) = beside {
            return Test::new(cond, left, NOUGHT);
        }
        if let Some(test) = self.high_bits_test(left, beside.into_iter().chain(constant.map(|bound| (cond, bound)))) {
            return test;
        }
        match constant.zip(beside).filter(|_| !self.hoists_constants()) {
            Some((constant, (cond, beside))) if cost(beside) < cost(constant) => {
                Test::new(cond, left, self.number(beside))
            }
            _ => Test::new(cond, left, self.extended(b, extension)),
        }
    }

    /// Tests the bits under a mask that is no immediate, by shifting the others out.
    fn bit_test(&mut self, cond: IntCond, masked: Value) -> Option<Test> {
        let node = self.node(masked);
        if node.op != Op::And || !cond.is_equality() || !self.can_absorb(masked) {
            return None;
        }
        let mask = self.ir.constant(node.b()).filter(|&mask| !is_immediate(mask as i64))?;
        let (above, below) = (mask.leading_zeros(), mask.trailing_zeros());
        let (cond, opcode, amount) = match mask.count_ones() {
            1 => (if cond == IntCond::Eq { IntCond::Sge } else { IntCond::Slt }, SLLI, above),
            ones if ones + above == 64 => (cond, SLLI, above),
            ones if ones + below == 64 => (cond, SRLI, below),
            ones if ones + below == 32 && above == 32 => (cond, SRLIW, below),
            _ => return None,
        };
        let whole = self.operand(node.a());
        Some(Test::new(cond, if amount == 0 { whole } else { self.step(opcode, &[whole], amount.into()) }, NOUGHT))
    }

    /// Compares with a large power of two without building it, if one of the equivalent `bounds` is one.
    fn high_bits_test(&mut self, left: Operand, mut bounds: impl Iterator<Item = (IntCond, i64)>) -> Option<Test> {
        let is_power = |bound: i64| !is_immediate(bound) && bound.count_ones() == 1;
        let (cond, bound) =
            bounds.find(|&(cond, bound)| matches!(cond, IntCond::Ult | IntCond::Uge) && is_power(bound))?;
        if self.hoists_constants() {
            return None;
        }
        let high = self.step(SRLI, &[left], bound.trailing_zeros().into());
        Some(Test::new(IntCond::Eq, high, NOUGHT).negated_if(cond == IntCond::Uge))
    }

    pub(super) fn branch(&mut self, condition: Value) {
        let test = self.test(condition);
        self.emit(Inst::new(test.branch), &test.inputs);
    }

    pub(super) fn compare_to_value(&mut self, value: Value) {
        let (result, comparison) = (self.result(value), self.comparison(value));
        if comparison.cond.is_equality() {
            let difference = self.difference(&comparison);
            return self.op(if comparison.cond == IntCond::Eq { SEQZ } else { SNEZ }, result, &[difference]);
        }
        let Comparison { mut cond, a, b, mut constant, extension } = comparison;
        let is_direct = |cond| matches!(cond, IntCond::Slt | IntCond::Sge | IntCond::Ult | IntCond::Uge);
        // `x > 0` is one instruction as it stands.
        let beside =
            constant.filter(|&constant| constant != 0 && !is_direct(cond)).and_then(|at| cond.with_neighbour(at));
        if let Some(beside) = beside.filter(|&(_, beside)| is_immediate(beside)) {
            (cond, constant) = (beside.0, Some(beside.1));
        }
        let [less, less_immediate] = if cond.is_signed() { [SLT, SLTI] } else { [SLTU, SLTIU] };
        let inverted = matches!(cond, IntCond::Sge | IntCond::Uge | IntCond::Sle | IntCond::Ule);
        let to = if inverted { self.int_temp() } else { result };
        let left = self.extended(a, extension);
        match constant {
            Some(constant) if is_direct(cond) && is_immediate(constant) => {
                self.op_imm(less_immediate, to, &[left], constant);
            }
            _ => {
                let right = self.extended(b, extension);
                self.op(less, to, &if is_direct(cond) { [left, right] } else { [right, left] });
            }
        }
        if inverted {
            self.op_imm(XORI, result, &[Operand::input(to)], 1);
        }
    }

    /// A register that is zero exactly if the two sides are equal.
    fn difference(&mut self, comparison: &Comparison) -> Operand {
        let &Comparison { a, b, constant, extension, .. } = comparison;
        let left = self.extended(a, extension);
        match constant.map(i64::wrapping_neg) {
            Some(0) => left,
            Some(negated) if is_immediate(negated) => self.step(ADDI, &[left], negated),
            _ => {
                let right = self.extended(b, extension);
                self.step(XOR, &[left, right], 0)
            }
        }
    }

    pub(super) fn choose(&mut self, value: Value) {
        let (node, kept) = (self.node(value), self.extensions.kept(value));
        let (condition, arms) = (node.a(), [node.b(), node.c()]);
        if node.ty.is_float() {
            let (result, test, arms) = (self.result(value), self.test(condition), arms.map(|arm| self.input(arm)));
            return self.select_registers(result, test, arms);
        }
        let kept_or_zero = if node.ty == Type::I1 { Extension::Zero } else { kept };
        let constants = arms.map(|arm| self.constant_as(arm, kept_or_zero));
        let extended = arms.iter().all(|&arm| self.extends_freely(arm, kept));
        let fixed = |constant: Option<i64>| constant.filter(|&constant| is_immediate(constant));
        self.define(value, extended, |this, to| match constants.map(fixed) {
            [Some(yes), Some(no)] if (yes - no).abs() == 1 => {
                let truth = this.extended(condition, Extension::Zero);
                let step = if yes > no { truth } else { this.step(SUB, &[NOUGHT, truth], 0) };
                this.op_imm(ADDI, to, &[step], no);
            }
            [Some(1), None] | [None, Some(0)] if node.ty == Type::I1 => {
                let (opcode, other) = if constants[0].is_some() { (OR, arms[1]) } else { (AND, arms[0]) };
                let inputs = [this.extended(condition, Extension::Zero), this.operand(other)];
                this.op(opcode, to, &inputs);
            }
            [_, Some(no)] => this.select_constant(to, condition, false, (arms[0], kept), no),
            [Some(yes), _] => this.select_constant(to, condition, true, (arms[1], kept), yes),
            [None, None] => {
                let (test, arms) = (this.test(condition), arms.map(|arm| this.choice(arm, kept)));
                this.select_registers(to, test, arms);
            }
        });
    }

    /// One choice of a select, with the extension that is kept for the result if that costs nothing.
    fn choice(&mut self, arm: Value, kept: Extension) -> Operand {
        self.extended(arm, if self.extends_freely(arm, kept) { kept } else { Extension::None })
    }

    fn select_registers(&mut self, to: VReg, test: Test, [yes, no]: [Operand; 2]) {
        let result = Operand::result(to);
        let result = if yes.is_use() { result.prefers(3) } else { result };
        self.emit(Inst::new(SELECT).aux(test.branch.0.into()), &[result, test.inputs[0], test.inputs[1], yes, no]);
    }

    /// Chooses `arm` if the condition, negated or not, holds, and otherwise `constant`.
    fn select_constant(&mut self, to: VReg, condition: Value, negate: bool, arm: (Value, Extension), constant: i64) {
        let test = self.test(condition).negated_if(negate);
        let shared = self.share_constants(false);
        let arm = self.choice(arm.0, arm.1);
        self.share_constants(shared);
        let result = if arm.is_use() { Operand::result(to).prefers(3) } else { Operand::result(to) };
        let inst = Inst::new(SELECT_CONSTANT).aux(test.branch.0.into()).imm(constant);
        self.emit(inst, &[result, test.inputs[0], test.inputs[1], arm]);
    }

    /// A jump through a table of 32-bit distances from the table's start.
    pub(super) fn dispatch(&mut self, value: Value) {
        let (index, anchor, table) = (self.operand(self.node(value).a()), self.jump_table(value), self.int_temp());
        let offset = self.step(SLLI, &[index], 2);
        self.address_into(table, anchor, 0);
        let entry = self.step(ADD, &[offset, Operand::input(table)], 0);
        let distance = self.step(LW, &[entry], 0);
        let to = self.step(ADD, &[distance, Operand::input(table)], 0);
        self.emit(Inst::new(JR), &[to]);
    }
}
