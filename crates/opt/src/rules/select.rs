//! Rules for choices.

use super::{Outcome, Rewriter, Rule, both_ways, is_small, low_bits};
use chordal_ir::{Build, IntCond, Node, Op, Range, Type, Value};

impl Rewriter<'_> {
    /// Applies a cast, or an operation with a constant, to both arms of a choice between constants.
    pub(super) fn through_choice(&mut self, node: Node) -> Outcome {
        let choice = Some(self.at(node.a())).filter(|choice| choice.op == Op::Select)?;
        let is_constant = |value| self.imm(value).is_some();
        let folds =
            is_constant(choice.b()) && is_constant(choice.c()) && (node.op.arity() == Some(1) || is_constant(node.b()));
        if !folds || node.is_pinned() || !(node.op == Op::ICmp || self.has_one_use(node.a())) {
            return None;
        }
        let [if_true, if_false] =
            [choice.b(), choice.c()].map(|arm| self.node(Node { words: [arm, node.b(), node.c()], ..node }));
        Some((Rule::ThroughChoice, self.select(choice.a(), if_true, if_false)))
    }

    pub(super) fn select_rules(&mut self, node: Node) -> Outcome {
        let (condition, ty) = (node.a(), node.ty);
        let is_lane_wise = is_small(ty) && self.ty(condition) == self.truth_type(node.b());
        if let Some((pointer, null)) =
            self.pair(condition, Op::ICmp).filter(|pair| ty == Type::PTR && self.imm(pair.1) == Some(0))
        {
            let arms = match self.at(condition).int_cond() {
                IntCond::Eq => [null, pointer],
                IntCond::Ne => [pointer, null],
                _ => [Value::NONE; 2],
            };
            if arms == [node.b(), node.c()] {
                return Some((Rule::ChooseOperand, pointer));
            }
        }
        // `arm` is the value when the condition is `holds`.
        for ((arm, other), holds) in both_ways(node.b(), node.c()).into_iter().zip([true, false]) {
            let inner = self.at(arm);
            if inner.op == Op::Undef && self.is_never_unspecified(other) {
                return Some((Rule::NestedChoice, other));
            } else if inner.op == Op::Select && inner.a() == condition {
                let (if_true, if_false) = if holds { (inner.b(), other) } else { (other, inner.c()) };
                return Some((Rule::NestedChoice, self.select(condition, if_true, if_false)));
            } else if inner.op == Op::Select
                && [inner.b(), inner.c()].contains(&other)
                && self.ty(inner.a()) == self.ty(condition)
                && self.has_one_use(arm)
            {
                let (outer, second) = (self.oriented(condition, holds), self.oriented(inner.a(), inner.c() == other));
                let both = self.binary(Op::And, outer, second);
                return Some((
                    Rule::NestedChoice,
                    self.select(both, if inner.c() == other { inner.b() } else { inner.c() }, other),
                ));
            } else if let Some(outcome) =
                is_lane_wise.then(|| self.integer_choice(condition, holds, arm, other)).flatten()
            {
                return Some(outcome);
            }
        }
        None
    }

    /// A choice between a constant and a value that has been bounded on its other side.
    fn clamp(&mut self, condition: Value, holds: bool, bounded: Value, constant: Value) -> Outcome {
        let (inner, value) = (self.at(bounded), self.at(condition).a());
        let is_bounding = matches!(inner.op, Op::SMin | Op::SMax | Op::UMin | Op::UMax) && inner.a() == value;
        if !is_bounding || self.imm(inner.b()).and(self.imm(constant)).is_none() || !self.has_one_use(bounded) {
            return None;
        }
        if self.binary(inner.op, constant, inner.b()) != constant {
            return None;
        }
        let (_, first) = self.integer_choice(condition, holds, value, constant)?;
        Some((Rule::Clamp, self.binary(inner.op, first, inner.b())))
    }

    fn is_never_unspecified(&self, value: Value) -> bool {
        matches!(self.at(value).op, Op::Const | Op::GlobalAddr | Op::SlotAddr | Op::Load | Op::Param)
    }

    fn integer_choice(&mut self, condition: Value, holds: bool, arm: Value, other: Value) -> Outcome {
        let (ty, mask) = (self.ty(arm), self.mask(arm));
        if let (Type::I1, Some(bit)) = (ty.element(), self.imm(arm)) {
            let condition = self.oriented(condition, holds == (bit == 1));
            return Some((Rule::ChooseTruth, self.binary(if bit == 1 { Op::Or } else { Op::And }, condition, other)));
        }
        let step = match (self.imm(arm), self.imm(other), self.with_imm(arm, Op::Add)) {
            (Some(bits), Some(0), _) => Some((Rule::ChooseTruth, bits)),
            (.., Some((same, step))) if same == other && self.has_one_use(arm) => Some((Rule::ChooseStep, step)),
            _ => None,
        };
        if let Some((rule, step)) = step.filter(|step| step.1 == 1 || step.1 == mask) {
            let condition = self.oriented(condition, holds);
            let step = self.cast(if step == 1 { Op::ZExt } else { Op::SExt }, ty, condition);
            return Some((rule, self.binary(Op::Add, other, step)));
        }

        let compare = Some(self.at(condition)).filter(|compare| compare.op == Op::ICmp)?;
        if compare.a() != arm {
            return self.clamp(condition, holds, arm, other);
        }
        let cond = if holds { compare.int_cond() } else { compare.int_cond().negated() };
        let range = self.imm(compare.b()).and_then(|bound| Range::of(cond, bound, ty.element().int_bits()));
        if self.pair(other, Op::Sub).is_some_and(|(zero, same)| same == arm && self.imm(zero) == Some(0)) {
            let is_positive =
                |range: Range| range.start <= 1 && range.start + range.span == low_bits(ty.element().int_bits() - 1);
            return range.is_some_and(is_positive).then(|| (Rule::Absolute, self.convert(Op::Abs, ty, arm)));
        }
        // Making a comparison strict has moved its constant one step past the arm's.
        let is_last_in_range = |range: Range, bits: u64| match cond.unsigned() {
            IntCond::Ult | IntCond::Ule => {
                [0, 1].contains(&(bits.wrapping_sub(range.start.wrapping_add(range.span)) & mask))
            }
            _ => !cond.is_equality() && [0, 1].contains(&(range.start.wrapping_sub(bits) & mask)),
        };
        if compare.b() != other
            && !range.zip(self.imm(other)).is_some_and(|(range, bits)| is_last_in_range(range, bits))
        {
            return None;
        }
        let op = match cond {
            IntCond::Eq => return Some((Rule::ChooseOperand, other)),
            IntCond::Ne => return Some((Rule::ChooseOperand, arm)),
            IntCond::Slt | IntCond::Sle => Op::SMin,
            IntCond::Sgt | IntCond::Sge => Op::SMax,
            IntCond::Ult | IntCond::Ule => Op::UMin,
            IntCond::Ugt | IntCond::Uge => Op::UMax,
        };
        Some((Rule::ChooseOperand, self.binary(op, arm, other)))
    }
}
