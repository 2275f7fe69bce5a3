//! Rules for comparisons of integers and pointers.

use super::{Outcome, Rewriter, Rule, low_bits, sign_extend};
use crate::address::split_offset;
use chordal_base::symbol::SymbolKind;
use chordal_ir::{Build, Flags, IntCond, Node, Op, Range, Type, Value};
use std::cmp::Ordering::{Equal, Greater, Less};

impl Rewriter<'_> {
    pub(super) fn compare_rules(&mut self, node: Node) -> Outcome {
        let (a, b, cond) = (node.a(), node.b(), node.int_cond());
        if self.ty(a) == Type::PTR {
            return match cond.is_equality().then(|| self.pointers_are_equal(a, b))? {
                Some(are_equal) => Some((Rule::DecidedComparison, self.truth(a, are_equal == (cond == IntCond::Eq)))),
                None => self.compare_offsets(a, cond, b),
            };
        } else if let Some(constant) = self.imm(b) {
            return self.compare_constant(a, cond, constant);
        }
        let (left, right) = (self.at(a), self.at(b));
        let keeps_order = |sum: Node| cond.is_equality() || sum.flags.contains(no_wrap(cond));
        match left.op {
            Op::ZExt | Op::SExt | Op::PtrToInt
                if left.op == right.op
                    && self.ty(left.a()) == self.ty(right.a())
                    && self.is_worth_narrowing(a)
                    && self.is_worth_narrowing(b) =>
            {
                let cond = if left.op == Op::ZExt { cond.unsigned() } else { cond };
                Some((Rule::CompareNarrow, self.icmp(cond, left.a(), right.a())))
            }
            Op::Add if left.a() == b && keeps_order(left) => {
                Some((Rule::CompareInverse, self.icmp_imm(cond, left.b(), 0)))
            }
            Op::Add
                if right.op == Op::Add
                    && left.b() == right.b()
                    && keeps_order(left)
                    && keeps_order(right)
                    && self.has_one_use(a)
                    && self.has_one_use(b) =>
            {
                Some((Rule::CompareInverse, self.icmp(cond, left.a(), right.a())))
            }
            _ => None,
        }
    }

    /// Two pointers with one base are equal if their offsets are.
    fn compare_offsets(&mut self, a: Value, cond: IntCond, b: Value) -> Outcome {
        let value = match (self.pair(a, Op::PtrAdd), self.pair(b, Op::PtrAdd)) {
            (Some((base, offset)), _) if base == b => self.icmp_imm(cond, offset, 0),
            (_, Some((base, offset))) if base == a => self.icmp_imm(cond, offset, 0),
            (Some((base, x)), Some((same, y))) if base == same && self.has_one_use(a) && self.has_one_use(b) => {
                self.icmp(cond, x, y)
            }
            _ => return None,
        };
        Some((Rule::CompareOffsets, value))
    }

    /// With a constant operand, a test for overflow is a comparison, which ranges can decide and learn from. A step of
    /// a sum stays as it is, since the flags of that sum answer it for nothing.
    pub(super) fn overflow_rules(&mut self, node: Node) -> Outcome {
        let (a, mask) = (node.a(), self.mask(node.a()));
        let value = match (node.op, self.imm(node.b())) {
            (_, Some(0)) => self.truth(a, false),
            (Op::UMulOverflow, Some(factor)) => self.icmp_imm(IntCond::Ugt, a, mask / factor),
            (Op::USubOverflow, _) => self.icmp(IntCond::Ult, a, node.b()),
            _ => return None,
        };
        Some((Rule::OverflowByConstant, value))
    }

    /// Whether to compare the operand of a cast instead of its result.
    fn is_worth_narrowing(&self, cast: Value) -> bool {
        matches!(self.width(self.at(cast).a()), 1 | 8 | 16 | 32 | 64)
    }

    fn pointers_are_equal(&self, a: Value, b: Value) -> Option<bool> {
        let function = self.function();
        // The object that a pointer is strictly inside, and where.
        let inside = |pointer: Value| {
            let (base, offset) = split_offset(function, pointer);
            let node = &function[base];
            match node.op {
                Op::SlotAddr => {
                    ((offset as u64) < function.slots[node.slot()].size).then_some((node.op, node.aux(), offset))
                }
                Op::GlobalAddr if !self.context.symbol(node.symbol()).is_weak_reference() => {
                    Some((node.op, node.aux(), offset.wrapping_add(node.bits() as i64)))
                }
                _ => None,
            }
        };
        let ((a_base, a_offset), (b_base, b_offset)) = (split_offset(function, a), split_offset(function, b));
        if a_base == b_base {
            return Some(a_offset.wrapping_sub(b_offset) as u64 & self.mask(a) == 0);
        }
        let (op, number, offset) = inside(a)?;
        if self.imm(b) == Some(0) {
            return (0..1 << 16).contains(&offset).then_some(false);
        }
        let is_distinct_function = |number| {
            let info = self.context.symbol(chordal_ir::Symbol(number));
            info.kind == SymbolKind::Function && info.is_local() && !info.unnamed_address
        };
        match inside(b)? {
            (other_op, ..) if other_op != op => Some(false),
            (_, other, other_offset) if other == number => Some(offset == other_offset),
            (Op::GlobalAddr, other, 0)
                if offset == 0 && is_distinct_function(number) && is_distinct_function(other) =>
            {
                Some(false)
            }
            _ => None,
        }
    }

    fn compare_constant(&mut self, a: Value, cond: IntCond, constant: u64) -> Outcome {
        let (inner, width) = (self.at(a), self.width(a));
        let (holding, known) = (Range::of(cond, constant, width)?, self.known(a));
        let possible = match inner.op {
            Op::SExt => Range {
                start: !low_bits(self.width(inner.a()) - 1) & holding.mask,
                span: self.mask(inner.a()),
                ..holding
            },
            _ => Range { start: known.ones, span: self.maybe_ones(a) - known.ones, ..holding },
        };
        let conflicts = cond.is_equality() && (constant & known.zeros != 0 || !constant & known.ones != 0);
        if let Some(holds) = possible.decides(holding).or(conflicts.then_some(cond == IntCond::Ne)) {
            return Some((Rule::DecidedComparison, self.truth(a, holds)));
        } else if width == 1 {
            return Some((Rule::CompareTruths, self.oriented(a, holding.start == 1)));
        }
        let strict = match cond {
            _ if cond.is_equality() => None,
            _ if holding.span == 0 => Some((IntCond::Eq, holding.start)),
            _ if holding.complement().span == 0 => Some((IntCond::Ne, holding.complement().start)),
            IntCond::Sle => Some((IntCond::Slt, constant.wrapping_add(1))),
            IntCond::Ule => Some((IntCond::Ult, constant.wrapping_add(1))),
            IntCond::Sge => Some((IntCond::Sgt, constant.wrapping_sub(1))),
            IntCond::Uge => Some((IntCond::Ugt, constant.wrapping_sub(1))),
            _ => None,
        };
        if let Some((cond, constant)) = strict {
            return Some((Rule::StrictComparison, self.icmp_imm(cond, a, constant)));
        }
        self.compare_narrow(a, cond, constant)
            .or_else(|| self.compare_three_way(a, holding))
            .or_else(|| Some((Rule::CompareInverse, self.compare_inverse(a, cond, constant)?)))
    }

    /// Whether the -1, 0 or 1 that says how two numbers are ordered is in a range follows from one comparison of them.
    fn compare_three_way(&mut self, a: Value, holding: Range) -> Outcome {
        let (up, down) = self.pair(a, Op::Sub)?;
        let [up, down] = [self.inner(up, Op::ZExt)?, self.inner(down, Op::ZExt)?];
        let (x, y) = self.pair(up, Op::ICmp).filter(|&pair| self.pair(down, Op::ICmp) == Some(pair))?;
        let [up, down] = [up, down].map(|it| self.at(it).int_cond());
        let holds = |order| {
            let difference = i64::from(up.holds(order)) - i64::from(down.holds(order));
            (difference as u64).wrapping_sub(holding.start) & holding.mask <= holding.span
        };
        let agree = |a: IntCond, b: IntCond| a.is_equality() || b.is_equality() || a.is_signed() == b.is_signed();
        let is_same = |cond: &IntCond| {
            [Less, Equal, Greater].into_iter().all(|order| cond.holds(order) == holds(order))
                && agree(*cond, up)
                && agree(*cond, down)
        };
        let cond = IntCond::ALL.into_iter().find(is_same).filter(|_| agree(up, down))?;
        Some((Rule::CompareThreeWay, self.icmp(cond, x, y)))
    }

    fn compare_narrow(&mut self, a: Value, cond: IntCond, constant: u64) -> Outcome {
        let inner = self.at(a);
        let fits = |narrow: Value| sign_extend(constant, self.width(narrow)) == sign_extend(constant, self.width(a));
        let (narrow, cond) = match inner.op {
            Op::ZExt if constant <= self.mask(inner.a()) && self.is_worth_narrowing(a) => (inner.a(), cond.unsigned()),
            Op::SExt if fits(inner.a()) && self.is_worth_narrowing(a) => (inner.a(), cond),
            Op::PtrToInt if constant == 0 && cond.is_equality() => (inner.a(), cond),
            Op::And if cond.is_equality() && self.has_one_use(a) => {
                let (extended, bits) =
                    self.with_imm(a, Op::And).filter(|mask| matches!(self.at(mask.0).op, Op::ZExt | Op::SExt))?;
                let narrow = Some(self.at(extended).a())
                    .filter(|&narrow| bits | constant <= self.mask(narrow) && self.has_one_use(extended))?;
                (self.binary_imm(Op::And, narrow, bits), cond)
            }
            _ => return None,
        };
        Some((Rule::CompareNarrow, self.icmp_imm(cond, narrow, constant)))
    }

    /// Moves the outermost operation of `a` to the other side.
    fn compare_inverse(&mut self, a: Value, cond: IntCond, constant: u64) -> Option<Value> {
        let (inner, width) = (self.at(a), self.width(a));
        let operand = (inner.op.arity() == Some(2)).then(|| self.imm(inner.b()))?;
        let (x, is_equality, is_alone) = (inner.a(), cond.is_equality(), self.has_one_use(a));
        let is_signed_and_exact = cond.is_signed() && inner.flags.contains(Flags::NO_SIGNED_WRAP);
        Some(match (inner.op, operand) {
            (Op::And, Some(bit)) if is_equality && bit == constant && bit.is_power_of_two() => {
                self.icmp_imm(cond.negated(), a, 0)
            }
            _ if !is_alone => return None,
            (Op::Add, Some(added)) if is_equality => self.icmp_imm(cond, x, constant.wrapping_sub(added)),
            (Op::Add, Some(added)) if is_signed_and_exact => {
                let bound = sign_extend(constant, width).checked_sub(sign_extend(added, width))?;
                (sign_extend(bound as u64, width) == bound).then(|| self.icmp_imm(cond, x, bound as u64))?
            }
            (Op::Xor, Some(flipped)) if is_equality => self.icmp_imm(cond, x, constant ^ flipped),
            (Op::Sub | Op::Xor, None) if constant == 0 && is_equality => self.icmp(cond, x, inner.b()),
            (Op::Sub, None) if constant == 0 && is_signed_and_exact => self.icmp(cond, x, inner.b()),
            (Op::LShr | Op::AShr, Some(_)) if constant == 0 && is_equality && inner.flags.contains(Flags::EXACT) => {
                self.icmp_imm(cond, x, 0)
            }
            (Op::LShr, Some(amount)) if constant == 0 && is_equality && amount < 31.min(width.into()) => {
                self.icmp_imm(if cond == IntCond::Eq { IntCond::Ult } else { IntCond::Uge }, x, 1_u64 << amount)
            }
            _ => return None,
        })
    }
}

/// The promise under which a sum compares as the mathematical one does.
fn no_wrap(cond: IntCond) -> Flags {
    if cond.is_signed() { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP }
}
