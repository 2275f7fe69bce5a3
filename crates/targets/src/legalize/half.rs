//! Conversions to and from `f16`, on the bits: libgcc has functions for them only on some targets and releases.

use super::emit::Emitter;
use chordal_ir::{Build, FloatCond, IntCond, Op, Type, Value};

const HALF_SIGN: i64 = 0x8000;
const HALF_INFINITY: i64 = 0x7c00;
const HALF_NAN: i64 = 0x7e00;
const SINGLE_INFINITY: i64 = 0xff << 23;
/// How many more bits an `f32` has in its significand, and how much larger the bias of its exponent is.
const EXTRA_BITS: u32 = 13;
const EXTRA_BIAS: i64 = 127 - 15;

/// The bits of the `f32` that is `2^power`.
const fn single(power: i64) -> i64 {
    (127 + power) << 23
}

impl Emitter<'_> {
    /// Moves the bits to their place in an `f32` and multiplies away the difference in bias, which also normalises.
    pub fn half_to_single(&mut self, value: Value) -> Value {
        let bits = self.bitcast(Type::I16, value);
        let bits = self.zero_extend(Type::I32, bits);
        let magnitude = self.binary_imm(Op::And, bits, HALF_SIGN - 1);
        let placed = self.binary_imm(Op::Shl, magnitude, EXTRA_BITS);
        let is_finite = self.icmp_imm(IntCond::Ult, magnitude, HALF_INFINITY);
        let special = self.binary_imm(Op::Or, placed, SINGLE_INFINITY);
        let placed = self.select(is_finite, placed, special);
        let sign = self.binary(Op::Xor, bits, magnitude);
        let sign = self.binary_imm(Op::Shl, sign, 16);
        let signed = self.binary(Op::Or, placed, sign);
        let (small, scale) = (self.bitcast(Type::F32, signed), self.int(Type::F32, single(EXTRA_BIAS)));
        self.binary(Op::FMul, small, scale)
    }

    pub fn float_to_half(&mut self, value: Value) -> Value {
        let bits = if self.ty(value) == Type::F32 { self.bitcast(Type::I32, value) } else { self.round_to_odd(value) };
        let magnitude = self.binary_imm(Op::And, bits, i32::MAX);

        // Adding just under half of the last place, and one more if that place is odd, rounds to even.
        let last_place = self.binary_imm(Op::LShr, magnitude, EXTRA_BITS);
        let odd = self.binary_imm(Op::And, last_place, 1);
        let rebiased = self.binary_imm(Op::Add, magnitude, (1 << (EXTRA_BITS - 1)) - 1 - (EXTRA_BIAS << 23));
        let rounded = self.binary(Op::Add, rebiased, odd);
        let normal = self.binary_imm(Op::LShr, rounded, EXTRA_BITS);
        let normal = self.binary_imm(Op::UMin, normal, HALF_INFINITY);

        // The last place of one half is that of a subnormal `f16`, so adding it rounds there.
        let (float, one_half) = (self.bitcast(Type::F32, magnitude), self.int(Type::F32, single(-1)));
        let sum = self.binary(Op::FAdd, float, one_half);
        let sum = self.bitcast(Type::I32, sum);
        let subnormal = self.binary_imm(Op::Sub, sum, single(-1));

        let is_subnormal = self.icmp_imm(IntCond::Ult, magnitude, single(-14));
        let number = self.select(is_subnormal, subnormal, normal);
        let (is_nan, nan) = (self.icmp_imm(IntCond::Ugt, magnitude, SINGLE_INFINITY), self.int(Type::I32, HALF_NAN));
        let unsigned = self.select(is_nan, nan, number);
        let sign = self.binary_imm(Op::LShr, bits, 16);
        let sign = self.binary_imm(Op::And, sign, HALF_SIGN);
        let signed = self.binary(Op::Or, unsigned, sign);
        let signed = self.truncate(Type::I16, signed);
        self.bitcast(Type::F16, signed)
    }

    /// The bits of the `f32` that equals `value`, or else of its neighbour with an odd significand.
    /// Rounding that again gives what rounding once would have.
    fn round_to_odd(&mut self, value: Value) -> Value {
        let nearest = self.convert(Op::FpTrunc, Type::F32, value);
        let back = self.convert(Op::FpExt, self.ty(value), nearest);
        let [exact, rounded] = [value, back].map(|value| self.unary(Op::FAbs, value));
        let [went_up, went_down] = [FloatCond::GREATER, FloatCond::LESS].map(|cond| {
            let holds = self.fcmp(cond, rounded, exact);
            self.zero_extend(Type::I32, holds)
        });
        let bits = self.bitcast(Type::I32, nearest);
        let towards_zero = self.binary(Op::Sub, bits, went_up);
        let inexact = self.binary(Op::Or, went_up, went_down);
        self.binary(Op::Or, towards_zero, inexact)
    }
}
