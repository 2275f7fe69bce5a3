//! The range of a value, from the operation that made it, its promises, and the facts about it.

use super::facts::Claim;
use super::{Conditions, Point, has_range, tested};
use chordal_ir::{Flags, IntCond, Node, Op, ParamFacts, Range, Type, Value};
use std::ops::DerefMut;

/// How many values one question may look at, and how far it may go from the first.
pub(super) const MOST_STEPS: u32 = 40;
const DEEPEST: u32 = 4;
const DEEPEST_AT_A_GLANCE: u32 = 2;

/// Whether a node moves a pointer in such a way that it does not become null.
pub(super) fn keeps_from_null(node: &Node) -> bool {
    node.op == Op::PtrAdd && node.flags.intersects(Flags::IN_BOUNDS | Flags::NO_UNSIGNED_WRAP)
}

/// All pointers but null, if that is not among these.
pub(super) fn as_not_null(range: Range) -> Option<Range> {
    (!range.has(0)).then_some(Range { start: 1, span: range.mask - 1, ..range })
}

fn no_wrap(signed: bool) -> Flags {
    if signed { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP }
}

/// The least and the greatest result of a sum, a difference or a product, as it would be if nothing wrapped.
fn exact_bounds(op: Op, (a_least, a_most): (i128, i128), (b_least, b_most): (i128, i128)) -> (i128, i128) {
    match op {
        Op::Add => (a_least + b_least, a_most + b_most),
        Op::Sub => (a_least - b_most, a_most - b_least),
        _ => {
            let corners = [(a_least, b_least), (a_least, b_most), (a_most, b_least), (a_most, b_most)];
            let products = corners.map(|(a, b)| a.saturating_mul(b));
            (products.into_iter().fold(i128::MAX, i128::min), products.into_iter().fold(i128::MIN, i128::max))
        }
    }
}

impl<C: DerefMut<Target = Conditions>> Point<'_, C> {
    /// The value's type must [have ranges](has_range).
    pub fn range(&self, value: Value) -> Range {
        self.steps_left.set(MOST_STEPS);
        self.range_within(value, if self.is_thorough { DEEPEST } else { DEEPEST_AT_A_GLANCE })
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self.range(value).bounds(true).0 >= 0
    }

    /// Takes a step from the budget, if one is left.
    #[inline]
    pub(super) fn step(&self) -> bool {
        let left = self.steps_left.get();
        self.steps_left.set(left.saturating_sub(1));
        left > 0
    }

    pub(super) fn range_within(&self, value: Value, depth: u32) -> Range {
        let node = &self.function[value];
        let width = node.ty.bits(self.function.word);
        if node.op == Op::Const {
            return Range::between(node.bits(), node.bits(), width);
        }
        let goes_on = depth > 0 && self.step();
        let own = if node.is_pinned() && !node.op.is_division() {
            self.promised(value)
        } else {
            goes_on.then(|| self.computed(node, depth - 1)).flatten()
        };
        let (mut range, mut has_holes) = (own.unwrap_or(Range::full(width)), false);
        for claim in self.conditions.about(value) {
            let allowed = match claim {
                Claim::Within(allowed) => allowed,
                Claim::Order { left, cond, right } if goes_on && cond != IntCond::Ne => {
                    let other = self.range_within(right, depth.min(2) - 1);
                    let added = super::facts::split_constant(self.function, left).1;
                    allowed_by(cond, other).moved(added.wrapping_neg() as u64)
                }
                Claim::Order { .. } => continue,
            };
            if !allowed.contains(range) {
                has_holes |= range.intersection(allowed).is_none();
                range = range.narrowed(allowed);
            }
        }
        // A number that is ruled out in the middle may since have come to lie at an end.
        for claim in self.conditions.about(value).filter(|_| has_holes) {
            if let Claim::Within(allowed) = claim {
                range = range.narrowed(allowed);
            }
        }
        range
    }

    /// What is said of a parameter, a call's result or a load.
    fn promised(&self, value: Value) -> Option<Range> {
        let (function, node) = (self.function, &self.function[value]);
        let param = match node.op {
            Op::Param => &function.signature.params[node.aux() as usize],
            Op::Load => return function.promised_range(value),
            Op::Call => function.call_site(value).signature.results.first()?,
            _ => return None,
        };
        let full = Range::full(node.ty.bits(function.word));
        match param.facts.contains(ParamFacts::NON_NULL) && node.ty == Type::PTR {
            true => Range::of(IntCond::Ne, 0, full.width()),
            false => param.range.filter(|range| range.mask == full.mask),
        }
    }

    fn computed(&self, node: &Node, depth: u32) -> Option<Range> {
        use Op::*;
        let (function, width) = (self.function, node.ty.bits(self.function.word));
        let range = |value: Value| has_range(function.ty(value)).then(|| self.range_within(value, depth));
        let bounds = |value: Value, signed| range(value).map(|range| range.bounds(signed));
        let numbers = |(least, most): (i128, i128)| Some(Range::of_numbers(least, most, width));
        let amount = || function.constant(node.b()).filter(|&amount| amount < width.into());
        match node.op {
            SlotAddr => Range::of(IntCond::Ne, 0, width),
            PtrAdd if keeps_from_null(node) => as_not_null(range(node.a())?),
            PtrToInt | IntToPtr => range(node.a()),
            Result if function[node.a()].op == Call => function.call_site(node.a()).signature.results
                [node.aux() as usize]
                .range
                .filter(|it| it.width() == width),
            ZExt | SExt => numbers(bounds(node.a(), node.op == SExt)?),
            Trunc => {
                range(node.a()).and_then(|it| numbers((it.start.into(), i128::from(it.start) + i128::from(it.span))))
            }
            Add | Sub | Mul => {
                // Without a promise, nothing bounds the result if nothing bounds an operand.
                let is_promised = node.flags.intersects(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP);
                let left = range(node.a()).filter(|left| is_promised || !left.is_full())?;
                self.arithmetic(node.op, node.flags, left, range(node.b())?)
            }
            Shl => self.arithmetic(Mul, node.flags & Flags::NO_UNSIGNED_WRAP, range(node.a())?, {
                let factor = 1 << amount()?;
                Range::between(factor, factor, width)
            }),
            LShr | AShr => {
                let (least, most) = bounds(node.a(), node.op == AShr)?;
                numbers(amount().map_or((least.min(0), most.max(0)), |by| (least >> by, most >> by)))
            }
            And => numbers((0, bounds(node.a(), false)?.1.min(bounds(node.b(), false)?.1))),
            Or | Xor => {
                let a = range(node.a()).filter(|left| node.op == Or || !left.is_full())?.bounds(false);
                let b = bounds(node.b(), false)?;
                let ones = (1 << (i128::BITS - (a.1 | b.1).leading_zeros())) - 1;
                numbers((if node.op == Or { a.0.max(b.0) } else { 0 }, ones))
            }
            UDiv => {
                let (a, b) = (bounds(node.a(), false)?, bounds(node.b(), false)?);
                numbers((a.0 / b.1.max(1), a.1 / b.0.max(1)))
            }
            URem => numbers((0, bounds(node.a(), false)?.1.min(bounds(node.b(), false)?.1.max(1) - 1))),
            SRem => {
                let (a, b) = (bounds(node.a(), true)?, bounds(node.b(), true)?);
                let most = b.0.abs().max(b.1.abs()).max(1) - 1;
                numbers((if a.0 < 0 { -most } else { 0 }, if a.1 > 0 { most } else { 0 }))
            }
            SMin | SMax | UMin | UMax => {
                let signed = matches!(node.op, SMin | SMax);
                let pick = if matches!(node.op, SMin | UMin) { i128::min } else { i128::max };
                let (a, b) = (bounds(node.a(), signed)?, bounds(node.b(), signed)?);
                numbers((pick(a.0, b.0), pick(a.1, b.1)))
            }
            USubSat => {
                let (least, most) = exact_bounds(Sub, bounds(node.a(), false)?, bounds(node.b(), false)?);
                numbers((least.max(0), most.max(0)))
            }
            Abs => bounds(node.a(), true).and_then(|(least, most)| numbers((0, least.abs().max(most.abs())))),
            Clz | Ctz | Popcount => numbers((0, i128::from(width) - i128::from(node.flags.contains(Flags::NON_ZERO)))),
            Select => {
                let arm = |arm: Value, holds| Some(self.chosen_within(node.a(), holds, arm, range(arm)?));
                Some(arm(node.b(), true)?.union(arm(node.c(), false)?))
            }
            _ => None,
        }
    }

    /// The range of an arm of a choice, less what the condition rules out.
    fn chosen_within(&self, condition: Value, holds: bool, arm: Value, range: Range) -> Range {
        let (function, compare) = (self.function, &self.function[condition]);
        if compare.op != Op::ICmp || !has_range(function.ty(compare.a())) {
            return range;
        }
        let cond = if holds { compare.int_cond() } else { compare.int_cond().negated() };
        let (base, added) = super::facts::split_constant(function, arm);
        match function.constant(compare.b()).and_then(|constant| tested(function, compare.a(), cond, constant)) {
            Some((subject, allowed)) if subject == base => range.narrowed(allowed.moved(added as u64)),
            _ => range,
        }
    }

    fn arithmetic(&self, op: Op, flags: Flags, a: Range, b: Range) -> Option<Range> {
        let full = Range::full(a.width());
        let mut result = match (op, a.span.checked_add(b.span).filter(|&span| span < a.mask)) {
            (Op::Add, Some(span)) => Range { span, ..a.moved(b.start) },
            (Op::Sub, Some(span)) => Range { span, ..a.moved(b.last().wrapping_neg()) },
            _ => full,
        };
        for signed in [false, true] {
            let is_promised = flags.contains(no_wrap(signed));
            if op != Op::Mul && !is_promised {
                continue;
            }
            let (mut least, mut most) = exact_bounds(op, a.bounds(signed), b.bounds(signed));
            if is_promised {
                let (lowest, highest) = full.bounds(signed);
                (least, most) = (least.clamp(lowest, highest), most.clamp(lowest, highest));
            }
            result = result.narrowed(Range::of_numbers(least, most, a.width()));
        }
        Some(result)
    }

    /// Whether a sum, a difference or a product of two values is sure to fit their type.
    pub fn fits(&self, op: Op, a: Value, b: Value, signed: bool) -> bool {
        if !has_range(self.function.ty(a)) {
            return false;
        }
        let (left, right) = (self.range(a), self.range(b));
        let (least, most) = exact_bounds(op, left.bounds(signed), right.bounds(signed));
        let (lowest, highest) = Range::full(left.width()).bounds(signed);
        (lowest <= least && most <= highest) || (op == Op::Sub && !signed && self.holds(b, IntCond::Ule, a))
    }

    /// Whether the node is a test for an overflow that cannot happen.
    pub(super) fn never_overflows(&self, node: &Node) -> bool {
        let (op, signed) = match node.op {
            Op::SAddOverflow | Op::UAddOverflow => (Op::Add, node.op == Op::SAddOverflow),
            Op::SSubOverflow | Op::USubOverflow => (Op::Sub, node.op == Op::SSubOverflow),
            Op::SMulOverflow | Op::UMulOverflow => (Op::Mul, node.op == Op::SMulOverflow),
            _ => return false,
        };
        self.fits(op, node.a(), node.b(), signed)
    }
}

/// The numbers that stand in relation `cond` to some number of `other`.
fn allowed_by(cond: IntCond, other: Range) -> Range {
    let (least, most) = other.bounds(cond.is_signed());
    let limit = match cond.unsigned() {
        IntCond::Eq => return other,
        IntCond::Ult | IntCond::Ule => most,
        _ => least,
    };
    Range::of(cond, limit as u64 & other.mask, other.width()).unwrap_or(Range::full(other.width()))
}
