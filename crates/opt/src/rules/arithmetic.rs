//! Rules for sums, products, quotients and addresses.

use super::{Outcome, Rewriter, Rule, both_ways, low_bits};
use chordal_ir::{Build, Flags, Node, Op, Value};

impl Rewriter<'_> {
    pub(super) fn arithmetic_rules(&mut self, node: Node) -> Outcome {
        match node.op {
            Op::Add => self.sum_rules(node).or_else(|| self.factor(node)).or_else(|| self.rotation(node)),
            Op::Sub => self.difference_rules(node).or_else(|| self.factor(node)),
            Op::Mul | Op::Shl => self.product_rules(node),
            Op::SDiv | Op::UDiv | Op::URem => self.quotient_rules(node),
            _ => None,
        }
    }

    /// The parts of `x + constant`, if nothing else needs that sum.
    fn lone_increment(&self, value: Value) -> Option<(Value, u64)> {
        self.with_imm(value, Op::Add).filter(|_| self.has_one_use(value))
    }

    /// The parts of `constant - x`, which a complement is too.
    fn subtraction_from(&self, value: Value) -> Option<(u64, Value)> {
        match self.with_imm(value, Op::Xor) {
            Some((inner, ones)) => (ones == self.mask(value)).then_some((ones, inner)),
            None => self.pair(value, Op::Sub).and_then(|(minuend, inner)| Some((self.imm(minuend)?, inner))),
        }
    }

    fn sum_rules(&mut self, node: Node) -> Outcome {
        if let Some(constant) = self.imm(node.b()) {
            let (minuend, inner) = self.subtraction_from(node.a())?;
            return Some((Rule::ConstantOutwards, self.subtract_from(minuend.wrapping_add(constant), inner)));
        }
        for (a, b) in both_ways(node.a(), node.b()) {
            match self.pair(a, Op::Sub) {
                Some((minuend, subtrahend)) if subtrahend == b => return Some((Rule::Cancel, minuend)),
                Some((zero, negated)) if self.imm(zero) == Some(0) => {
                    return Some((Rule::Negate, self.binary(Op::Sub, b, negated)));
                }
                _ => {}
            }
            // A large constant is left where it is: in a hash round it is added off the critical path.
            if let Some((inner, constant)) = self.lone_increment(a).filter(|sum| self.is_displacement(sum.1, a))
                && !self.may_be_widened(node)
            {
                let sum = self.binary(Op::Add, inner, b);
                return Some((Rule::ConstantOutwards, self.binary_imm(Op::Add, sum, constant)));
            }
        }
        None
    }

    /// Whether a narrow sum promises not to wrap. That lets it into an address, and reordering it would break the promise.
    fn may_be_widened(&self, node: Node) -> bool {
        node.flags.contains(Flags::NO_SIGNED_WRAP) && self.width(node.a()) < self.function().word.int_bits()
    }

    fn is_displacement(&self, constant: u64, like: Value) -> bool {
        i16::try_from(super::sign_extend(constant, self.width(like))).is_ok()
    }

    fn difference_rules(&mut self, node: Node) -> Outcome {
        let (a, b) = (node.a(), node.b());
        let terms = |value| self.pair(value, Op::Add).into_iter().flat_map(|(x, y)| both_ways(x, y));
        if let Some((_, rest)) = terms(a).find(|term| term.0 == b) {
            return Some((Rule::Cancel, rest));
        } else if let Some((x, y)) =
            terms(a).find_map(|left| Some((left.1, terms(b).find(|right| right.0 == left.0)?.1)))
        {
            return Some((Rule::Cancel, self.binary(Op::Sub, x, y)));
        } else if let Some((_, rest)) =
            terms(b).find(|term| term.0 == a).or(self.pair(a, Op::Sub).filter(|pair| pair.0 == b))
        {
            return Some((Rule::Negate, self.subtract_from(0, rest)));
        }
        match self.pair(b, Op::Sub) {
            Some((minuend, rest)) if minuend == a => return Some((Rule::Cancel, rest)),
            Some((zero, negated)) if self.imm(zero) == Some(0) => {
                return Some((Rule::Negate, self.binary(Op::Add, a, negated)));
            }
            Some((x, y)) if self.imm(a) == Some(0) && self.has_one_use(b) => {
                return Some((Rule::Negate, self.binary(Op::Sub, y, x)));
            }
            _ => {}
        }
        if let Some(minuend) = self.imm(a) {
            let value = match (self.with_imm(b, Op::Add), self.subtraction_from(b)) {
                (Some((inner, added)), _) => self.subtract_from(minuend.wrapping_sub(added), inner),
                (_, subtraction) => self.binary_imm(Op::Add, subtraction?.1, minuend.wrapping_sub(subtraction?.0)),
            };
            return Some((Rule::ConstantOutwards, value));
        }
        let ((x, left), (y, right)) =
            (self.lone_increment(a).unwrap_or((a, 0)), self.lone_increment(b).unwrap_or((b, 0)));
        if (x, y) == (a, b) {
            return self.pointer_difference(a, b);
        }
        let difference = self.binary(Op::Sub, x, y);
        Some((Rule::ConstantOutwards, self.binary_imm(Op::Add, difference, left.wrapping_sub(right))))
    }

    fn pointer_difference(&mut self, a: Value, b: Value) -> Outcome {
        let pointer = self.inner(a, Op::PtrToInt)?;
        let ((base, offset), other) = (self.pair(pointer, Op::PtrAdd)?, self.inner(b, Op::PtrToInt));
        let value = match other.and_then(|other| self.pair(other, Op::PtrAdd)) {
            _ if other == Some(base) => offset,
            Some((same, other_offset)) if same == base => self.binary(Op::Sub, offset, other_offset),
            _ if self.imm(offset).is_some() && self.has_one_use(pointer) && self.has_one_use(a) => {
                let start = self.cast(Op::PtrToInt, self.ty(a), base);
                let difference = self.binary(Op::Sub, start, b);
                self.binary(Op::Add, difference, offset)
            }
            _ => return None,
        };
        Some((Rule::PointerDifference, value))
    }

    /// A value as a multiple of another, if it is a product with a constant.
    fn multiple(&self, value: Value) -> Option<(Value, u64)> {
        let shifted = self.with_imm(value, Op::Shl).filter(|shift| shift.1 < self.width(value).into());
        self.with_imm(value, Op::Mul).or(shifted.map(|(inner, amount)| (inner, 1 << amount)))
    }

    fn factor(&mut self, node: Node) -> Outcome {
        let [(x, left), (y, right)] = [node.a(), node.b()]
            .map(|term| self.multiple(term).filter(|_| self.has_one_use(term)).unwrap_or((term, 1)));
        let factor = if node.op == Op::Add { left.wrapping_add(right) } else { left.wrapping_sub(right) };
        // A shift and an addition are no slower than the multiplication that they would become.
        let multiplies = self.at(node.a()).op == Op::Mul || self.at(node.b()).op == Op::Mul;
        (x == y && (multiplies || factor.is_power_of_two()))
            .then(|| (Rule::Factor, self.binary_imm(Op::Mul, x, factor)))
    }

    fn product_rules(&mut self, node: Node) -> Outcome {
        let (a, width) = (node.a(), node.ty.element().int_bits());
        let Some(constant) = self.imm(node.b()) else {
            let is_power =
                |value| self.pair(value, Op::Shl).filter(|shift| self.imm(shift.0) == Some(1) && node.op == Op::Mul);
            let (other, amount) = both_ways(a, node.b()).into_iter().find_map(|(x, y)| Some((x, is_power(y)?.1)))?;
            return Some((Rule::DivideByShift, self.binary(Op::Shl, other, amount)));
        };
        let factor = if node.op == Op::Mul {
            constant
        } else {
            Some(constant).filter(|&amount| amount < width.into()).map(|amount| 1 << amount)?
        };
        let inner = self.at(a);
        if factor == low_bits(width) && node.op == Op::Mul {
            Some((Rule::Negate, self.subtract_from(0, a)))
        } else if let Some((x, earlier)) = self.multiple(a).filter(|_| self.has_one_use(a)) {
            Some((Rule::Factor, self.binary_imm(Op::Mul, x, earlier.wrapping_mul(factor))))
        } else if matches!(inner.op, Op::SDiv | Op::UDiv)
            && inner.flags.contains(Flags::EXACT)
            && self.imm(inner.b()) == Some(factor)
        {
            Some((Rule::ExactDivision, inner.a()))
        } else {
            let (x, added) = self.lone_increment(a).filter(|sum| self.is_displacement(sum.1, a))?;
            let product = self.binary(node.op, x, node.b());
            Some((Rule::ConstantOutwards, self.binary_imm(Op::Add, product, added.wrapping_mul(factor))))
        }
    }

    fn quotient_rules(&mut self, node: Node) -> Outcome {
        let (a, b) = (node.a(), node.b());
        let no_wrap = if node.op == Op::SDiv { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP };
        if node.op != Op::URem
            && self.pair(a, Op::Mul).is_some_and(|product| product.1 == b)
            && self.at(a).flags.contains(no_wrap)
        {
            return Some((Rule::ExactDivision, self.at(a).a()));
        } else if node.op == Op::SDiv {
            let divisor = self.imm(b).filter(|divisor| {
                divisor.is_power_of_two() && self.is_non_negative(b) && node.flags.contains(Flags::EXACT)
            })?;
            return Some((Rule::ExactDivision, self.promising_imm(Op::AShr, Flags::EXACT, a, divisor.ilog2().into())));
        } else if let Some((_, amount)) = self.pair(b, Op::Shl).filter(|shift| self.imm(shift.0) == Some(1)) {
            let (op, operand) =
                if node.op == Op::UDiv { (Op::LShr, amount) } else { (Op::And, self.binary_imm(Op::Add, b, u64::MAX)) };
            return Some((Rule::DivideByShift, self.binary(op, a, operand)));
        }
        // A narrower division is faster, down to the width that every target divides in.
        let narrow = self
            .inner(a, Op::ZExt)
            .filter(|&narrow| self.width(narrow) >= 32 && self.maybe_ones(b) <= self.mask(narrow))?;
        let divisor = self.cast(Op::Trunc, self.ty(narrow), b);
        let result = self.binary(node.op, narrow, divisor);
        Some((Rule::Narrow, self.cast(Op::ZExt, node.ty, result)))
    }

    pub(super) fn offset_rules(&mut self, node: Node) -> Outcome {
        let (base, index, constant) = match (self.with_imm(node.a(), Op::PtrAdd), self.with_imm(node.b(), Op::Add)) {
            _ if self.imm(node.b()).is_some() => return None,
            (_, Some((index, constant))) if self.has_one_use(node.b()) => (node.a(), index, constant),
            (Some((base, constant)), _) => (base, node.b(), constant),
            _ => return None,
        };
        let indexed = self.binary(Op::PtrAdd, base, index);
        Some((Rule::OffsetOutwards, self.binary_imm(Op::PtrAdd, indexed, constant)))
    }
}
