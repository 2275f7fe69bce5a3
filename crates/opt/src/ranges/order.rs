//! Decides comparisons: by ranges, or by a chain of values each of which is known to be no greater than the next.
//!
//! The search works on the numbers that values stand for, signed or unsigned, in which `x + 1` is one more than `x`
//! only if it does not wrap. Wrapping can only make a sum with a positive constant smaller, and one with a negative
//! constant greater, so half of the steps need no proof.

use super::facts::{Claim, split_constant};
use super::interval::MOST_STEPS;
use super::{Conditions, Point, Side, tested};
use chordal_ir::{Flags, IntCond, Op, Range, Value};
use std::ops::DerefMut;

/// The longest chain.
const LONGEST: u32 = 5;
/// How deep the range of a link is looked for.
const RANGE_DEPTH: u32 = 2;

/// The outcomes for which a condition holds: less, equal and greater, from the lowest bit up.
fn outcomes(cond: IntCond) -> u8 {
    [-1, 0, 1].iter().rfold(0, |set, order: &i32| set << 1 | u8::from(cond.holds(order.cmp(&0))))
}

/// Whether `query` holds or fails for the same two operands for which `fact` holds.
pub(crate) fn implication(fact: IntCond, query: IntCond) -> Option<bool> {
    let comparable = fact.is_equality() || query.is_equality() || fact.is_signed() == query.is_signed();
    match outcomes(fact) & outcomes(query) {
        _ if !comparable => None,
        0 => Some(false),
        common => (common == outcomes(fact)).then_some(true),
    }
}

impl<C: DerefMut<Target = Conditions>> Point<'_, C> {
    /// Whether a comparison of two values is known to hold.
    pub fn holds(&self, left: Value, cond: IntCond, right: Value) -> bool {
        self.compare(left, cond, Side::of(self.function, right)) == Some(true)
    }

    /// Whether a comparison is known to hold or to fail. The operands' type must have ranges.
    pub fn compare(&self, left: Value, cond: IntCond, right: Side) -> Option<bool> {
        match right {
            Side::Constant(constant) => self.compare_constant(left, cond, constant),
            Side::Value(right) if let Some(constant) = self.function.constant(left) => {
                self.compare_constant(right, cond.swapped(), constant)
            }
            Side::Value(right) => self.compare_values(left, cond, right),
        }
    }

    fn compare_constant(&self, left: Value, cond: IntCond, constant: u64) -> Option<bool> {
        let Some((subject, query)) = tested(self.function, left, cond, constant) else {
            // The constant is an end of the type.
            return Some(cond.holds(std::cmp::Ordering::Equal));
        };
        // One range cannot leave out two numbers that are apart, and the facts can.
        let by_fact = |claim| if let Claim::Within(allowed) = claim { allowed.decides(query) } else { None };
        let whole = || self.range(left).decides(Range::of(cond, constant, query.width())?);
        self.conditions.about(subject).find_map(by_fact).or_else(whole)
    }

    fn stated(&self, a: Value, query: IntCond, b: Value) -> Option<bool> {
        self.conditions.about(split_constant(self.function, a).0).find_map(|claim| match claim {
            Claim::Order { left, cond, right } if (left, right) == (a, b) => implication(cond, query),
            _ => None,
        })
    }

    fn compare_values(&self, a: Value, cond: IntCond, b: Value) -> Option<bool> {
        if let Some(answer) = self.stated(a, cond, b) {
            return Some(answer);
        }
        if !self.is_thorough {
            return None;
        }
        let (left, right) = (self.range(a), self.range(b));
        // Where neither is negative, the two orders are one.
        let is_either = cond.is_equality() || (left.bounds(true).0 >= 0 && right.bounds(true).0 >= 0);
        let is_below = |a, b, gap, [left, right]: [Range; 2]| {
            [false, true].into_iter().filter(|&signed| is_either || signed == cond.is_signed()).any(|signed| {
                self.steps_left.set(MOST_STEPS);
                left.bounds(signed).1 + gap <= right.bounds(signed).0 || self.is_at_most(a, gap, b, signed, LONGEST)
            })
        };
        let (a_below, b_below) = (|gap| is_below(a, b, gap, [left, right]), |gap| is_below(b, a, gap, [right, left]));
        let (holds, fails) = match cond.unsigned() {
            IntCond::Eq | IntCond::Ne => return (a_below(1) || b_below(1)).then_some(cond == IntCond::Ne),
            IntCond::Ult => (a_below(1), (false, 0)),
            IntCond::Ule => (a_below(0), (false, 1)),
            IntCond::Ugt => (b_below(1), (true, 0)),
            _ => (b_below(0), (true, 1)),
        };
        match fails {
            _ if holds => Some(true),
            (true, gap) => a_below(gap).then_some(false),
            (false, gap) => b_below(gap).then_some(false),
        }
    }

    /// Whether `a + gap <= b` as numbers.
    fn is_at_most(&self, a: Value, gap: i128, b: Value, signed: bool, length: u32) -> bool {
        if a == b {
            return gap <= 0;
        }
        if length == 0 || !self.step() {
            return false;
        }
        let function = self.function;
        let chain = |a, gap, b| self.is_at_most(a, gap, b, signed, length - 1);
        let ((a_base, a_added), (b_base, b_added)) = (split_constant(function, a), split_constant(function, b));
        // The facts about a sum are filed under its base, and may name that or any other sum of it.
        let through_fact = |claim| {
            let Claim::Order { left, cond, right } = claim else { return false };
            let step = match cond.unsigned() {
                IntCond::Eq => 0,
                IntCond::Ne => return gap == 1 && (left, right) == (a, b) && chain(a, 0, b),
                _ if cond.is_signed() != signed => return false,
                IntCond::Ult => 1,
                IntCond::Ule => 0,
                _ => return false,
            };
            let added = split_constant(function, left).1;
            let is_known = left == a || (a == a_base && (added < 0 || self.is_exact(left, signed)));
            is_known && chain(right, gap - step - if left == a { 0 } else { i128::from(added) }, b)
        };
        if self.conditions.about(a_base).any(through_fact) {
            return true;
        }
        if a_base != a && (a_added > 0 || self.is_exact(a, signed)) && chain(a_base, gap + i128::from(a_added), b) {
            return true;
        }
        if b_base != b && (b_added < 0 || self.is_exact(b, signed)) && chain(a, gap - i128::from(b_added), b_base) {
            return true;
        }
        self.by_operation(a, gap, b, signed, length - 1)
    }

    /// Whether a sum with a constant does not wrap.
    fn is_exact(&self, sum: Value, signed: bool) -> bool {
        let (node, (base, added)) = (&self.function[sum], split_constant(self.function, sum));
        let promise = match node.op {
            _ if base == sum => return true,
            Op::PtrAdd if signed => Flags::empty(),
            Op::PtrAdd => Flags::IN_BOUNDS,
            _ if signed => Flags::NO_SIGNED_WRAP,
            _ if added > 0 => Flags::NO_UNSIGNED_WRAP,
            _ => Flags::empty(),
        };
        node.flags.intersects(promise) || {
            let range = self.range_within(base, RANGE_DEPTH);
            let ((least, most), (lowest, highest)) = (range.bounds(signed), Range::full(range.width()).bounds(signed));
            lowest <= least + i128::from(added) && most + i128::from(added) <= highest
        }
    }

    /// Goes on from an operand that bounds `a` from above, or `b` from below.
    fn by_operation(&self, a: Value, gap: i128, b: Value, signed: bool, length: u32) -> bool {
        use Op::*;
        let (function, chain) = (self.function, |a, gap, b| self.is_at_most(a, gap, b, signed, length));
        let (low, high) = (&function[a], &function[b]);
        let least = |value| self.range_within(value, RANGE_DEPTH).bounds(signed).0;
        let from_above = match (low.op, signed) {
            (UMin | And, false) | (SMin, true) => chain(low.a(), gap, b) || chain(low.b(), gap, b),
            (UMax, false) | (SMax, true) => chain(low.a(), gap, b) && chain(low.b(), gap, b),
            (LShr | UDiv | USubSat, false) => chain(low.a(), gap, b),
            (URem, false) => chain(low.b(), gap - 1, b) || chain(low.a(), gap, b),
            (Sub, false) if low.flags.contains(Flags::NO_UNSIGNED_WRAP) || chain(low.b(), 0, low.a()) => {
                chain(low.a(), gap - least(low.b()), b)
            }
            (Select, _) => chain(low.b(), gap, b) && chain(low.c(), gap, b),
            (ZExt | SExt, _) if high.op == low.op && function.ty(low.a()) == function.ty(high.a()) => {
                (signed || low.op == ZExt) && self.is_at_most(low.a(), gap, high.a(), low.op == SExt, length)
            }
            // `x + y <= n` follows from `y <= n - x`, if that difference does not wrap.
            (Add, false) => [(low.a(), low.b()), (low.b(), low.a())].into_iter().any(|(x, y)| {
                let is_rest = |rest: Value| matches!(function[rest], node if node.op == Sub && node.b() == x && chain(x, 0, node.a()) && chain(node.a(), 0, b));
                self.conditions.about(y).any(|claim| match claim {
                    Claim::Order { left, cond: cond @ (IntCond::Ult | IntCond::Ule), right } if left == y => {
                        gap <= i128::from(cond == IntCond::Ult) && is_rest(right)
                    }
                    _ => false,
                })
            }),
            _ => false,
        };
        from_above
            || match (high.op, signed) {
                (UMax | Or, false) | (SMax, true) => chain(a, gap, high.a()) || chain(a, gap, high.b()),
                (UMin, false) | (SMin, true) => chain(a, gap, high.a()) && chain(a, gap, high.b()),
                (Add, false) if high.flags.contains(Flags::NO_UNSIGNED_WRAP) => {
                    chain(a, gap - least(high.b()), high.a()) || chain(a, gap - least(high.a()), high.b())
                }
                _ => false,
            }
            || (length + 1 < LONGEST && self.range_within(a, 1).bounds(signed).1 + gap <= least(b))
    }
}
