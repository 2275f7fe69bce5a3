//! What source languages spell in wide arithmetic, and vectors have in narrow lanes: distances, saturation, averages
//! and the upper halves of products.

use super::narrow::{Narrow, Narrower};
use chordal_ir::{Build, IntCond, Op, Range, Value};

/// Targets have saturation and averages for lanes up to this width.
const WIDEST: u32 = 16;

impl<L> Narrower<'_, '_, L> {
    pub(super) fn idiom(&mut self, value: Value) -> Option<Narrow> {
        let node = self.at(value);
        match node.op {
            Op::Abs => self.distance(node.a()),
            Op::SMin | Op::SMax | Op::UMin => self.saturation(value),
            Op::LShr | Op::AShr if self.imm(node.b()) == Some(1) => self.average(node.a()),
            Op::LShr | Op::AShr if self.imm(node.b()) == Some(WIDEST.into()) => self.upper_half(value),
            Op::Select if node.ty.is_int() => self.guarded_difference(value),
            _ => None,
        }
    }

    fn imm(&self, value: Value) -> Option<i64> {
        self.kernel.graph().signed_constant(value)
    }

    pub(super) fn operands_of(&self, value: Value, op: Op) -> Option<[Value; 2]> {
        let node = self.at(value);
        (node.op == op).then(|| [node.a(), node.b()])
    }

    /// The lanes that hold both values and are narrower than their type, and whether those are signed.
    pub(super) fn narrower_fit(&self, pair: [Value; 2]) -> Option<(u32, bool)> {
        let (unsigned, signed) = (self.fit(&pair, false), self.fit(&pair, true));
        Some((unsigned.min(signed), signed < unsigned)).filter(|fit| fit.0 < self.bits(pair[0]))
    }

    fn distance(&mut self, difference: Value) -> Option<Narrow> {
        let pair = self.operands_of(difference, Op::Sub)?;
        let (width, signed) = self.narrower_fit(pair)?;
        Some(Narrow { value: self.span(pair, width, signed), is_signed: false })
    }

    /// The greater less the lesser.
    fn span(&mut self, pair: [Value; 2], width: u32, signed: bool) -> Value {
        let [most, least] =
            if signed { [Op::SMax, Op::SMin] } else { [Op::UMax, Op::UMin] }.map(|op| self.apply(op, &pair, width));
        self.out().binary(Op::Sub, most, least)
    }

    /// A sum or a difference that is clamped to just what its operands' lanes hold.
    fn saturation(&mut self, value: Value) -> Option<Narrow> {
        let (mut exact, mut least, mut most) = (value, i128::MIN, i128::MAX);
        for _ in 0..2 {
            let node = self.at(exact);
            let bound = || self.imm(node.b()).map(i128::from);
            match node.op {
                Op::SMax => least = least.max(bound()?),
                Op::SMin => most = most.min(bound()?),
                Op::UMin if self.bounds(node.a(), true).0 >= 0 => most = most.min(bound().filter(|&it| it >= 0)?),
                _ => break,
            }
            exact = node.a();
        }
        let node = Some(self.at(exact)).filter(|node| matches!(node.op, Op::Add | Op::Sub) && least <= most)?;
        let (pair, unclamped) = ([node.a(), node.b()], self.bounds(exact, true));
        let clamped = |(least, most): (i128, i128)| (unclamped.0.clamp(least, most), unclamped.1.clamp(least, most));
        let (width, is_signed) = [false, true].into_iter().find_map(|signed| {
            let width = Some(self.fit(&pair, signed)).filter(|&it| it <= WIDEST && it < self.bits(value))?;
            (clamped(Range::full(width).bounds(signed)) == clamped((least, most))).then_some((width, signed))
        })?;
        let op = match (node.op, is_signed) {
            (Op::Add, true) => Op::SAddSat,
            (Op::Add, false) => Op::UAddSat,
            (_, true) => Op::SSubSat,
            (_, false) => Op::USubSat,
        };
        Some(Narrow { value: self.apply(op, &pair, width), is_signed })
    }

    /// Half of `a + b` or of `a + b + 1`.
    fn average(&mut self, sum: Value) -> Option<Narrow> {
        let outer = self.operands_of(sum, Op::Add)?;
        let inner = self.operands_of(outer[0], Op::Add).filter(|_| self.imm(outer[1]) == Some(1));
        let pair = inner.unwrap_or(outer);
        let width = Some(self.fit(&pair, false)).filter(|&it| it <= WIDEST && it < self.bits(sum))?;
        let mut value = self.apply(Op::UAverage, &pair, width);
        if inner.is_none() {
            let differing = self.apply(Op::Xor, &pair, width);
            let rounding = self.out().binary_imm(Op::And, differing, 1);
            value = self.out().binary(Op::Sub, value, rounding);
        }
        Some(Narrow { value, is_signed: false })
    }

    fn upper_half(&mut self, shift: Value) -> Option<Narrow> {
        let pair = self.operands_of(self.at(shift).a(), Op::Mul)?;
        let (width, is_signed) = self.narrower_fit(pair)?;
        let fills_alike = (self.at(shift).op == Op::AShr) == is_signed;
        let op = if is_signed { Op::SMulHigh } else { Op::UMulHigh };
        (width == WIDEST && (fills_alike || self.demanded(shift) <= WIDEST))
            .then(|| Narrow { value: self.apply(op, &pair, width), is_signed })
    }

    /// `a > b ? a - b : b - a`, or the same with zero for its second arm.
    fn guarded_difference(&mut self, choice: Value) -> Option<Narrow> {
        let (node, test) = (self.at(choice), self.at(self.at(choice).a()));
        let cond = (test.op == Op::ICmp).then(|| test.int_cond()).filter(|cond| !cond.is_equality())?;
        let compared = [test.a(), test.b()];
        let is_greater = matches!(cond.unsigned(), IntCond::Ugt | IntCond::Uge);
        let [if_greater, if_less] = if is_greater { [node.b(), node.c()] } else { [node.c(), node.b()] };
        let is_compared = |operand: Value, at: usize| {
            let extension = if cond.is_signed() { Op::SExt } else { Op::ZExt };
            operand == compared[at] || self.operands_of(operand, extension).is_some_and(|it| it[0] == compared[at])
        };
        let is_difference = |arm: Value, first: usize| {
            self.operands_of(arm, Op::Sub).is_some_and(|[a, b]| is_compared(a, first) && is_compared(b, 1 - first))
        };
        let width = Some(self.bits(test.a())).filter(|&bits| bits >= u8::BITS)?;
        let value = match [is_difference(if_greater, 0), is_difference(if_less, 1)] {
            [true, true] => self.span(compared, width, cond.is_signed()),
            _ if cond.is_signed() || width > WIDEST => return None,
            [true, false] if self.imm(if_less) == Some(0) => self.apply(Op::USubSat, &compared, width),
            [false, true] if self.imm(if_greater) == Some(0) => self.apply(Op::USubSat, &[test.b(), test.a()], width),
            _ => return None,
        };
        Some(Narrow { value, is_signed: false })
    }
}
