//! Rules for logic, shifts and rotations.

use super::{Outcome, Rewriter, Rule, both_ways, low_bits};
use crate::ranges::implication;
use chordal_ir::{Build, Flags, IntCond, Node, Op, Range, Type, Value};

impl Rewriter<'_> {
    pub(super) fn logic_rules(&mut self, node: Node) -> Outcome {
        let (op, mask) = (node.op, low_bits(node.ty.element().int_bits()));
        for (a, b) in both_ways(node.a(), node.b()) {
            let inner = self.at(a);
            let other = both_ways(inner.a(), inner.b()).into_iter().find(|pair| pair.0 == b).map(|pair| pair.1);
            match (op, inner.op, other) {
                (Op::Xor, Op::Xor, Some(other)) => return Some((Rule::Cancel, other)),
                (Op::And, Op::And, Some(_)) | (Op::Or, Op::Or, Some(_)) => {
                    return Some((Rule::Absorption, self.binary(op, inner.a(), inner.b())));
                }
                (Op::And, Op::Or, Some(_)) | (Op::Or, Op::And, Some(_)) => return Some((Rule::Absorption, b)),
                (_, Op::Xor, Some(ones)) if self.imm(ones) == Some(mask) => {
                    return Some((Rule::Absorption, self.constant(node.ty, if op == Op::And { 0 } else { mask })));
                }
                _ => {}
            }
        }
        let (a, b) = (node.a(), node.b());
        if let (Some((x, left)), Some((y, right))) = (self.with_imm(a, Op::And), self.with_imm(b, Op::And))
            && (x == y && op != Op::And)
        {
            return Some((
                Rule::MergeMasks,
                self.binary_imm(Op::And, x, if op == Op::Or { left | right } else { left ^ right }),
            ));
        } else if node.ty.element() == Type::I1 {
            return self.truth_rules(node);
        } else if let Some(narrow) = self.inner(a, Op::ZExt) {
            let is_truth = self.width(narrow) == 1;
            let is_alike = self.inner(b, Op::ZExt).is_some_and(|other| self.ty(other) == self.ty(narrow));
            if (is_alike && self.has_one_use(a) && self.has_one_use(b)) || (is_truth && self.imm(b) == Some(1)) {
                let other = self.cast(Op::Trunc, self.ty(narrow), b);
                let combined = self.binary(op, narrow, other);
                return Some((Rule::HoistExtension, self.cast(Op::ZExt, node.ty, combined)));
            }
        }
        if op == Op::And { None } else { self.rotation(node) }
    }

    fn truth_rules(&mut self, node: Node) -> Outcome {
        let (a, b) = (self.at(node.a()), self.at(node.b()));
        if node.op == Op::Xor {
            let is_negation = a.op == Op::FCmp && self.imm(node.b()) == Some(1);
            return is_negation
                .then(|| (Rule::FloatNegation, self.builder.fcmp(a.float_cond().negated(), a.a(), a.b())));
        } else if a.op != Op::ICmp || b.op != Op::ICmp {
            return None;
        }
        // An `or` is the negation of the `and` of the negations.
        let is_and = node.op == Op::And;
        let cond = |compare: Node| if is_and { compare.int_cond() } else { compare.int_cond().negated() };
        if let Some((first, second)) = self.imm(a.b()).zip(self.imm(b.b())) {
            let function = self.function();
            let ((x, left), (y, right)) = (
                crate::ranges::tested(function, a.a(), cond(a), first)?,
                crate::ranges::tested(function, b.a(), cond(b), second)?,
            );
            if x != y || self.ty(x).element() == Type::PTR {
                return None;
            } else if left.decides(right) == Some(false) {
                return Some((Rule::MergeRanges, self.truth(node.a(), !is_and)));
            }
            let both = left.intersection(right)?;
            return Some((Rule::MergeRanges, self.test_range(x, if is_and { both } else { both.complement() })));
        }
        let second = both_ways(b.a(), b.b())
            .iter()
            .position(|&pair| pair == (a.a(), a.b()))
            .map(|swaps| if swaps == 0 { cond(b) } else { cond(b).swapped() })?;
        let value = match (implication(cond(a), second), implication(second, cond(a))) {
            (Some(false), _) => self.truth(node.a(), !is_and),
            (Some(true), _) => node.a(),
            (_, Some(true)) => node.b(),
            _ => return None,
        };
        Some((Rule::MergeComparisons, value))
    }

    fn test_range(&mut self, value: Value, range: Range) -> Value {
        let (sign, outside) = (range.mask / 2 + 1, range.complement());
        match () {
            () if range.span == 0 => self.icmp_imm(IntCond::Eq, value, range.start),
            () if outside.span == 0 => self.icmp_imm(IntCond::Ne, value, outside.start),
            () if range.start == sign => self.icmp_imm(IntCond::Slt, value, outside.start),
            () if outside.start == sign => self.icmp_imm(IntCond::Sge, value, range.start),
            () => {
                let (cond, short) =
                    if range.span <= outside.span { (IntCond::Ule, range) } else { (IntCond::Ugt, outside) };
                let distance = self.binary_imm(Op::Add, value, short.start.wrapping_neg());
                self.icmp_imm(cond, distance, short.span)
            }
        }
    }

    pub(super) fn shift_rules(&mut self, node: Node) -> Outcome {
        let (inner, width) = (self.at(node.a()), u64::from(node.ty.element().int_bits()));
        let is_shift = matches!(inner.op, Op::Shl | Op::LShr | Op::AShr);
        let amount = |shift: Node| self.imm(shift.b()).filter(|&amount| is_shift && amount < width);
        let (second, mask) = (amount(node)?, low_bits(width as u32));
        let first = is_shift.then(|| amount(inner))??;
        let loses_nothing = inner.flags.contains(match (inner.op, node.op) {
            (Op::Shl, Op::AShr) => Flags::NO_SIGNED_WRAP,
            (Op::Shl, _) => Flags::NO_UNSIGNED_WRAP,
            _ => Flags::EXACT,
        });
        let value = match (inner.op, node.op) {
            (Op::AShr, Op::AShr) => self.binary_imm(Op::AShr, inner.a(), (first + second).min(width - 1)),
            (same, op) if same == op && first + second < width => self.binary_imm(op, inner.a(), first + second),
            (Op::AShr, Op::LShr) if second == width - 1 => self.binary_imm(Op::LShr, inner.a(), second),
            (same, op) if same == op || (same != Op::Shl && op != Op::Shl) => return None,
            _ if loses_nothing && first >= second => {
                self.promising_imm(inner.op, inner.flags, inner.a(), first - second)
            }
            _ if loses_nothing => self.binary_imm(node.op, inner.a(), second - first),
            (_, Op::Shl) if first == second => self.binary_imm(Op::And, inner.a(), mask << first),
            (_, Op::LShr) if first == second => self.binary_imm(Op::And, inner.a(), mask >> first),
            _ => return None,
        };
        Some((Rule::MergeShifts, value))
    }

    /// For `or`, `xor` and `add`.
    pub(super) fn rotation(&mut self, node: Node) -> Outcome {
        let width = u64::from(node.ty.element().int_bits());
        let shifts = |(a, b)| self.pair(a, Op::Shl).zip(self.pair(b, Op::LShr));
        let ((x, left), (y, right)) = both_ways(node.a(), node.b()).into_iter().find_map(shifts)?;
        if x != y || width < 8 || !width.is_power_of_two() {
            return None;
        }
        let is_rest = |rest: Value, amount: Value, whole: u64| {
            self.pair(rest, Op::Sub).is_some_and(|(from, same)| self.imm(from) == Some(whole) && same == amount)
        };
        let unmasked =
            |amount: Value| self.with_imm(amount, Op::And).filter(|mask| mask.1 == width - 1).map(|mask| mask.0);
        // The count of a wide rotation is often computed as an `int`.
        let narrow =
            |amount: Value| self.inner(amount, Op::ZExt).filter(|&inner| self.width(inner) >= 8).unwrap_or(amount);
        let complements = |rest: Value, amount: Value| {
            let (rest, amount) = (narrow(rest), narrow(amount));
            let wraps = unmasked(rest).is_some_and(|rest| {
                [0, width].iter().any(|&whole| {
                    is_rest(rest, unmasked(amount).unwrap_or(amount), whole) || is_rest(rest, amount, whole)
                })
            });
            is_rest(rest, amount, width) || (wraps && node.op == Op::Or)
        };
        let (op, amount) = match self.imm(left).zip(self.imm(right)) {
            Some((left, right)) if left.checked_add(right) != Some(width) => return None,
            Some(_) => (Op::Rotl, left),
            None if complements(right, left) => (Op::Rotl, left),
            None if complements(left, right) => (Op::Rotr, right),
            None => return None,
        };
        Some((Rule::Rotate, self.binary(op, x, unmasked(amount).unwrap_or(amount))))
    }
}
