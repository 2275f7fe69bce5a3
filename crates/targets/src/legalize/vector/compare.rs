//! Comparisons of vectors in terms of those that the target has.

use super::shuffle::Indices;
use crate::legalize::emit::Emitter;
use chordal_ir::{Build, FloatCond, IntCond, Node, Op, Value};

impl Emitter<'_> {
    /// The mask of the lanes in which a relation holds.
    pub(super) fn compare(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        self.node(Node::new(Op::ICmpMask, self.ty(a), &[a, b], cond as u32))
    }

    /// All ones in the negative lanes.
    pub(super) fn negative_lanes(&mut self, a: Value) -> Value {
        let zero = self.int(self.ty(a), 0);
        self.compare(IntCond::Sgt, zero, a)
    }

    pub(super) fn expand_comparison(&mut self, cond: IntCond, a: Value, b: Value) -> Option<Value> {
        let (ty, width) = (self.ty(a), self.width(a));
        for (cond, is_negated) in [(cond, false), (cond.negated(), true)] {
            for (cond, [a, b]) in [(cond, [a, b]), (cond.swapped(), [b, a])] {
                let result = self.attempt_padded(Node::new(Op::ICmpMask, ty, &[a, b], cond as u32)).or_else(|| {
                    let least =
                        (cond == IntCond::Ule).then(|| self.attempt_padded(Node::new(Op::UMin, ty, &[a, b], 0)));
                    least.flatten().map(|least| self.compare(IntCond::Eq, least, a))
                });
                if let Some(result) = result {
                    return Some(if is_negated { self.not(result) } else { result });
                }
            }
        }
        if let Some(signed) = IntCond::ALL.into_iter().find(|signed| signed.is_signed() && signed.unsigned() == cond) {
            let sign = self.one_bit(ty, width - 1);
            let [a, b] = [a, b].map(|value| self.binary(Op::Xor, value, sign));
            return Some(self.compare(signed, a, b));
        }
        let result = match cond {
            _ if width != 64 || ty.bits(self.word) > super::BASE_BITS => return None,
            IntCond::Eq | IntCond::Ne => self.equal_by_halves(a, b)?,
            IntCond::Sgt | IntCond::Sle => self.greater_by_halves(a, b)?,
            _ => self.greater_by_halves(b, a)?,
        };
        let result = self.recast(ty, result);
        Some(if matches!(cond, IntCond::Ne | IntCond::Sle | IntCond::Sge) { self.not(result) } else { result })
    }

    /// The 32-bit lanes, each replaced by the one of its pair that `pick` gives for its position.
    fn within_pairs(&mut self, halves: Value, pick: fn(u32) -> u32) -> Value {
        let ty = self.ty(halves);
        self.permute(ty, [halves; 2], &(0..ty.lanes()).map(pick).map(Some).collect::<Indices>())
    }

    fn equal_by_halves(&mut self, a: Value, b: Value) -> Option<Value> {
        let (a, b) = (self.with_lane_width(a, 32)?, self.with_lane_width(b, 32)?);
        let equal = self.compare(IntCond::Eq, a, b);
        let other = self.within_pairs(equal, |at| at ^ 1);
        Some(self.binary(Op::And, equal, other))
    }

    /// The upper halves decide, or if they are equal the borrow of `b - a`, which then fills its upper half.
    fn greater_by_halves(&mut self, a: Value, b: Value) -> Option<Value> {
        let difference = self.binary(Op::Sub, b, a);
        let is_sign_test = self.uniform(a) == Some(0);
        let [a, b, difference] = [a, b, difference].map(|value| self.with_lane_width(value, 32));
        let mut greater = self.compare(IntCond::Sgt, a?, b?);
        if !is_sign_test {
            let equal = self.compare(IntCond::Eq, a?, b?);
            let borrows = self.binary(Op::And, equal, difference?);
            greater = self.binary(Op::Or, greater, borrows);
        }
        Some(self.within_pairs(greater, |at| at | 1))
    }

    pub(super) fn expand_float_comparison(&mut self, node: Node) -> Option<Value> {
        let (cond, a, b) = (node.float_cond(), node.a(), node.b());
        if cond.is_empty() || cond.is_all() {
            return Some(self.int(node.ty, -i8::from(cond.is_all())));
        }
        if let Some(result) = self.attempt_float_comparison(cond, a, b) {
            return Some(result);
        }
        let is_negated = cond.contains(FloatCond::UNORDERED);
        let ordered = if is_negated { cond.negated() } else { cond };
        let less = self.attempt_float_comparison(ordered & FloatCond::LESS, a, b)?;
        let rest = self.attempt_float_comparison(ordered - FloatCond::LESS, a, b)?;
        let either = self.binary(Op::Or, less, rest);
        Some(if is_negated { self.not(either) } else { either })
    }

    /// The comparison, its mirror image or the negation of either.
    fn attempt_float_comparison(&mut self, cond: FloatCond, a: Value, b: Value) -> Option<Value> {
        let ty = self.integers_of(a);
        [(cond, false), (cond.negated(), true)].into_iter().find_map(|(cond, is_negated)| {
            let result = [(cond, [a, b]), (cond.swapped(), [b, a])].into_iter().find_map(|(cond, operands)| {
                self.attempt_padded(Node::new(Op::FCmpMask, ty, &operands, cond.bits().into()))
            })?;
            Some(if is_negated { self.not(result) } else { result })
        })
    }
}
