//! Conversions among floats and integers, for every pair of format, width and sign. Each rounds once.

use super::emit::Emitter;
use super::promote::extension_for;
use super::runtime::mode;
use chordal_ir::{Build, Extension, Flags, FloatCond, IntCond, Node, Op, Type, Value};

/// The layout of a float type.
#[derive(Clone, Copy)]
struct Format {
    /// The bits of the significand, its leading one included.
    precision: u32,
    /// The position of the exponent, which is above the leading one if that is stored.
    exponent_at: u32,
    bias: u32,
}

impl Format {
    fn of(ty: Type) -> Format {
        let (precision, exponent_at, bias) = match ty {
            Type::F16 => (11, 10, 15),
            Type::F32 => (24, 23, 127),
            Type::F64 => (53, 52, 1023),
            Type::F80 => (64, 64, 16383),
            _ => (113, 112, 16383),
        };
        Format { precision, exponent_at, bias }
    }

    /// The bits of `2^power`, or of infinity if that is too large.
    fn power_of_two(self, power: u32) -> u128 {
        let stored_one = u128::from(self.exponent_at == self.precision) << (self.precision - 1);
        u128::from(self.bias + power.min(self.bias + 1)) << self.exponent_at | stored_one
    }
}

impl Emitter<'_> {
    pub fn expand_conversion(&mut self, node: Node) -> Value {
        use Op::*;
        let (value, from, to) = (node.a(), self.ty(node.a()), node.ty);
        match node.op {
            FpExt | FpToSi | FpToUi | FpToSiSat | FpToUiSat if from == Type::F16 && to != Type::F32 => {
                let single = self.convert(FpExt, Type::F32, value);
                self.convert(node.op, to, single)
            }
            // An integer that `f32` has to round is infinite as an `f16` anyway.
            SiToFp | UiToFp if to == Type::F16 => {
                let single = self.convert(node.op, Type::F32, value);
                self.convert(FpTrunc, to, single)
            }
            FpExt if from == Type::F16 => self.half_to_single(value),
            FpTrunc if to == Type::F16 => self.float_to_half(value),
            FpExt => self.call_pure_helper(&format!("__extend{}{}2", mode(from), mode(to)), &[value], to),
            FpTrunc => self.call_pure_helper(&format!("__trunc{}{}2", mode(from), mode(to)), &[value], to),
            FpToSi | FpToUi => self.float_to_int(to, value, node.op == FpToSi),
            FpToSiSat | FpToUiSat if to.int_bits() < 32 && self.would_accept(node.op, Type::I32, from) => {
                self.saturate_by_way_of(Type::I32, node)
            }
            FpToSiSat | FpToUiSat => self.float_to_int_saturating(to, value, node.op == FpToSiSat),
            UiToFp if node.flags.contains(Flags::NON_NEGATIVE) => self.convert(SiToFp, to, value),
            _ => self.int_to_float(to, value, node.op == SiToFp),
        }
    }

    /// A saturating conversion to narrow integers, as one to `wider` ones that is then clamped.
    pub fn saturate_by_way_of(&mut self, wider: Type, node: Node) -> Value {
        let (wide, bits) = (self.convert(node.op, wider, node.a()), node.ty.element().int_bits());
        let clamped = if node.op == Op::FpToUiSat {
            self.binary_imm(Op::UMin, wide, (1i64 << bits) - 1)
        } else {
            let at_most = self.binary_imm(Op::SMin, wide, (1i64 << (bits - 1)) - 1);
            self.binary_imm(Op::SMax, at_most, -1i64 << (bits - 1))
        };
        self.convert(Op::Trunc, node.ty, clamped)
    }

    pub fn float_power_of_two(&mut self, ty: Type, power: u32) -> Value {
        self.wide_constant(ty, Format::of(ty.element()).power_of_two(power))
    }

    /// The wider type, if there is one of at most two words, whose signed conversions serve for this one.
    fn stand_in(&self, int: Type, float: Type) -> Option<Type> {
        let (bits, word_bits) = (int.int_bits(), self.word.int_bits());
        let by_library = (float == Type::F128 && bits == 32) || bits == word_bits;
        let wider = [32, word_bits, 2 * word_bits].into_iter().find(|&wider| wider > bits)?;
        (!by_library).then(|| Type::int(wider))
    }

    fn float_to_int(&mut self, to: Type, value: Value, signed: bool) -> Value {
        let (from, bits, word_bits) = (self.ty(value), to.int_bits(), self.word.int_bits());
        if let Some(wider) = self.stand_in(to, from) {
            let result = self.convert(Op::FpToSi, wider, value);
            return self.truncate(to, result);
        }
        if bits > 2 * word_bits {
            return self.float_to_int_on_bits(to, value);
        }
        if signed || bits > word_bits || from == Type::F128 {
            let name = format!("__fix{}{}{}", if signed { "" } else { "uns" }, mode(from), mode(to));
            return self.call_pure_helper(&name, &[value], to);
        }
        self.unsigned_by_signed(to, value)
    }

    /// The upper half of the range is moved down into the signed one, and its top bit put back afterwards.
    pub fn unsigned_by_signed(&mut self, to: Type, value: Value) -> Value {
        let (from, bits) = (self.ty(value), to.element().int_bits());
        let half = self.float_power_of_two(from, bits - 1);
        let small = self.fcmp(FloatCond::LESS, value, half);
        let lowered = self.binary(Op::FSub, value, half);
        let [direct, lowered] = [value, lowered].map(|value| self.convert(Op::FpToSi, to, value));
        let top = self.one_bit(to, bits - 1);
        let raised = self.binary(Op::Xor, lowered, top);
        self.select(small, direct, raised)
    }

    pub fn float_to_int_saturating(&mut self, to: Type, value: Value, signed: bool) -> Value {
        let from = self.ty(value);
        let magnitude_bits = to.element().int_bits() - u32::from(signed);
        let plain = self.convert(if signed { Op::FpToSi } else { Op::FpToUi }, to, value);
        let (limit, most) = (self.float_power_of_two(from, magnitude_bits), self.low_bits(to, magnitude_bits));
        let too_large = self.fcmp(FloatCond::GREATER | FloatCond::EQUAL, value, limit);
        let mut result = self.select(too_large, most, plain);
        let counts = if signed {
            let sign = 1 << (self.width(value) - 1);
            let floor = self.wide_constant(from, Format::of(from.element()).power_of_two(magnitude_bits) | sign);
            let too_small = self.fcmp(FloatCond::LESS | FloatCond::EQUAL, value, floor);
            let least = self.one_bit(to, magnitude_bits);
            result = self.select(too_small, least, result);
            self.fcmp(FloatCond::EQUAL, value, value)
        } else {
            let zero = self.constant(from, 0);
            self.fcmp(FloatCond::GREATER, value, zero)
        };
        let zero = self.int(to, 0);
        self.select(counts, result, zero)
    }

    fn int_to_float(&mut self, to: Type, value: Value, signed: bool) -> Value {
        let (from, word_bits) = (self.ty(value), self.word.int_bits());
        let (bits, precision) = (from.int_bits(), Format::of(to).precision);
        if let Some(wider) = self.stand_in(from, to) {
            let extended = self.resize_with(wider, value, extension_for(signed));
            return self.convert(Op::SiToFp, to, extended);
        }
        if bits > 2 * word_bits {
            return self.int_to_float_on_bits(to, value, signed);
        }
        let op = if signed { Op::SiToFp } else { Op::UiToFp };
        if bits > word_bits && precision >= word_bits && to != Type::F128 {
            if let Some(word) = self.as_one_word(value, extension_for(signed)) {
                return self.convert(op, to, word);
            }
            // Both words convert exactly, so only their sum is rounded.
            let words = self.parts(value);
            let (low, high) = (self.convert(Op::UiToFp, to, words[0]), self.convert(op, to, words[1]));
            let scale = self.float_power_of_two(to, word_bits);
            let scaled = self.binary(Op::FMul, high, scale);
            return self.binary(Op::FAdd, scaled, low);
        }
        if signed || bits > word_bits || to == Type::F128 {
            let name = format!("__float{}{}{}", if signed { "" } else { "un" }, mode(from), mode(to));
            return self.call_pure_helper(&name, &[value], to);
        }
        if precision >= bits {
            let top = self.one_bit(from, bits - 1);
            let lowered = self.binary(Op::Xor, value, top);
            let (lowered, half) = (self.convert(Op::SiToFp, to, lowered), self.float_power_of_two(to, bits - 1));
            return self.binary(Op::FAdd, lowered, half);
        }
        // A large value is halved, keeping the lost bit for rounding to see, and doubled again as a float.
        let large = self.icmp_imm(IntCond::Slt, value, 0);
        let (half, lost) = (self.binary_imm(Op::LShr, value, 1), self.binary_imm(Op::And, value, 1));
        let halved = self.binary(Op::Or, half, lost);
        let fitting = self.select(large, halved, value);
        let converted = self.convert(Op::SiToFp, to, fitting);
        let doubled = self.binary(Op::FAdd, converted, converted);
        self.select(large, doubled, converted)
    }

    /// Shifts the significand into place.
    fn float_to_int_on_bits(&mut self, to: Type, value: Value) -> Value {
        let (format, width) = (Format::of(self.ty(value)), self.width(value));
        let point = format.precision - 1;
        let bits = self.bitcast(Type::int(width), value);
        let upper = self.binary_imm(Op::LShr, bits, format.exponent_at);
        let upper = self.resize_with(Type::I32, upper, Extension::Zero);
        let biased = self.binary_imm(Op::And, upper, 2 * format.bias + 1);
        let exponent = self.binary_imm(Op::Sub, biased, format.bias);

        let work = Type::int(to.int_bits().max(128));
        let extended = self.zero_extend(work, bits);
        let (mask, one) = (self.low_bits(work, point), self.one_bit(work, point));
        let fraction = self.binary(Op::And, extended, mask);
        let significand = self.binary(Op::Or, fraction, one);
        let up = self.binary_imm(Op::Sub, exponent, point);
        let down = self.negate(up);
        let [raised, lowered] = [(Op::Shl, up), (Op::LShr, down)].map(|(op, amount)| {
            let amount = self.zero_extend(work, amount);
            self.binary(op, significand, amount)
        });
        let (has_fraction, below_one) = (self.icmp_imm(IntCond::Slt, up, 0), self.icmp_imm(IntCond::Slt, exponent, 0));
        let shifted = self.select(has_fraction, lowered, raised);
        let zero = self.int(work, 0);
        let magnitude = self.select(below_one, zero, shifted);
        let negative = self.icmp_imm(IntCond::Slt, bits, 0);
        let sign = self.resize_with(work, negative, Extension::Sign);
        let result = self.negate_if(sign, magnitude);
        self.truncate(to, result)
    }

    /// Normalises the magnitude, rounds it to even, and adds the exponent so that a carry runs into that.
    fn int_to_float_on_bits(&mut self, to: Type, value: Value, signed: bool) -> Value {
        let (format, float_bits) = (Format::of(to), to.bits(self.word));
        let point = format.precision - 1;
        let width = self.width(value).max(128).next_multiple_of(64);
        let magnitude = if signed { self.unary(Op::Abs, value) } else { value };
        let magnitude = self.zero_extend(Type::int(width), magnitude);
        let zeros = self.unary(Op::Clz, magnitude);
        let normal = self.binary(Op::Shl, magnitude, zeros);
        let kept = self.binary_imm(Op::LShr, normal, width - format.precision);
        let dropped = self.binary_imm(Op::Shl, normal, format.precision);
        let odd = self.binary_imm(Op::And, kept, 1);
        let (dropped, half) = (self.binary(Op::Or, dropped, odd), self.one_bit(Type::int(width), width - 1));
        let rounds_up = self.icmp(IntCond::Ugt, dropped, half);

        let [kept, rounds_up, zeros] = [kept, rounds_up, zeros].map(|value| self.zero_extend(Type::I128, value));
        // One less than the biased exponent of the top bit, since the significand's leading one is added to it.
        let highest = self.int(Type::I128, i64::from(format.bias + width - 2));
        let exponent = self.binary(Op::Sub, highest, zeros);
        let placed = self.binary_imm(Op::Shl, exponent, point);
        let sum = [kept, rounds_up].into_iter().fold(placed, |sum, term| self.binary(Op::Add, sum, term));
        let infinity = self.wide_constant(Type::I128, u128::from(2 * format.bias + 1) << point);
        let mut bits = self.binary(Op::UMin, sum, infinity);
        if format.exponent_at != point {
            let (mask, one) = (self.low_bits(Type::I128, point), self.one_bit(Type::I128, point));
            let raised = self.binary_imm(Op::Shl, bits, 1);
            let raised = self.binary(Op::Or, raised, one);
            bits = self.blend(mask, bits, raised);
        }
        if signed {
            let negative = self.icmp_imm(IntCond::Slt, value, 0);
            let negative = self.zero_extend(Type::I128, negative);
            let sign = self.binary_imm(Op::Shl, negative, float_bits - 1);
            bits = self.binary(Op::Or, bits, sign);
        }
        let (is_zero, zero) = (self.icmp_imm(IntCond::Eq, value, 0), self.int(Type::I128, 0));
        let bits = self.select(is_zero, zero, bits);
        let bits = self.truncate(Type::int(float_bits), bits);
        self.bitcast(to, bits)
    }
}
