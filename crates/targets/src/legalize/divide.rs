//! Division: by a constant as a multiplication by its reciprocal, and otherwise by a call or a loop.
//!
//! The reciprocal of `d` is `2^k / d` rounded up. It gives exact quotients for all dividends below `2^n` when the
//! rounding adds less than `2^(k - n) / d` (Granlund and Montgomery, 1994).

use super::control::{LIKELY, UNLIKELY};
use super::emit::Emitter;
use super::promote::extension_for;
use super::runtime::mode;
use chordal_ir::{Build, Extension, Flags, IntCond, Node, Op, Type, Value};

/// `2^power / divisor` rounded up, modulo `2^128`, and by how much `divisor` times that exceeds `2^power`.
/// The divisor is not a power of two, and is below `2^127`.
fn reciprocal(power: u32, divisor: u128) -> (u128, u128) {
    let direct = power.min(127);
    let (mut quotient, mut remainder) = ((1 << direct) / divisor, (1 << direct) % divisor);
    for _ in direct..power {
        let fits = 2 * remainder >= divisor;
        (quotient, remainder) = (quotient << 1 | u128::from(fits), 2 * remainder - if fits { divisor } else { 0 });
    }
    (quotient.wrapping_add(1), divisor - remainder)
}

/// The inverse of an odd number modulo `2^128`. Each of Newton's steps doubles the three bits that it starts with.
fn modular_inverse(odd: u128) -> u128 {
    (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Emitter<'_> {
    /// A division or remainder of integers that live in a register or in whole words.
    pub fn expand_division(&mut self, node: Node) -> Value {
        let (a, b, ty) = (node.a(), node.b(), node.ty);
        let (bits, word_bits) = (ty.int_bits(), self.word.int_bits());
        let signed = matches!(node.op, Op::SDiv | Op::SRem);
        let is_remainder = matches!(node.op, Op::SRem | Op::URem);
        if bits > word_bits
            && let (Some(a), Some(b)) = (self.as_one_word(a, Extension::Zero), self.as_one_word(b, Extension::Zero))
        {
            let result = self.binary(if is_remainder { Op::URem } else { Op::UDiv }, a, b);
            return self.zero_extend(ty, result);
        }
        let quotient = match self.known(b).filter(|&divisor| divisor != 0 && bits <= 128) {
            Some(divisor) if node.op == Op::URem && divisor.is_power_of_two() => {
                let mask = self.wide_constant(ty, divisor - 1);
                return self.binary(Op::And, a, mask);
            }
            Some(divisor) => self.divide_by_constant(a, divisor, signed, node.flags.contains(Flags::EXACT)),
            None if bits > 2 * word_bits => return self.divide_in_loop(a, b, signed, is_remainder),
            None if bits < 32 || (bits < word_bits && !is_remainder) => {
                let wider = if bits < 32 { Type::I32 } else { self.word };
                return self.in_wider_type(node, wider).expect("a division can be widened");
            }
            None if is_remainder && bits <= word_bits => self.divide(if signed { Op::SDiv } else { Op::UDiv }, a, b),
            None => {
                let (sign, name) = (if signed { "" } else { "u" }, if is_remainder { "mod" } else { "div" });
                return self.call_pure_helper(&format!("__{sign}{name}{}3", mode(ty)), &[a, b], ty);
            }
        };
        if !is_remainder {
            return quotient;
        }
        let multiple = self.binary(Op::Mul, quotient, b);
        self.binary(Op::Sub, a, multiple)
    }

    /// A quotient, which is shared with the division just before it if that is the same.
    pub fn divide(&mut self, op: Op, a: Value, b: Value) -> Value {
        let node = Node::new(op, self.ty(a), &[a, b], 0);
        if let Some((last, block, quotient)) = self.last_division
            && (last, block) == (node, self.builder.current_block())
        {
            return quotient;
        }
        let quotient = self.node(node);
        self.last_division = Some((node, self.builder.current_block(), quotient));
        quotient
    }

    pub fn divide_by_constant(&mut self, value: Value, divisor: u128, signed: bool, exact: bool) -> Value {
        let (ty, bits) = (self.ty(value), self.width(value));
        let negative = signed && divisor >> (bits - 1) != 0;
        let magnitude = if negative { divisor.wrapping_neg() & u128::MAX >> (128 - bits) } else { divisor };
        let zeros = magnitude.trailing_zeros();
        let quotient = if exact || (magnitude.is_power_of_two() && !signed) || magnitude == 1 {
            let shifted = self.binary_imm(if signed { Op::AShr } else { Op::LShr }, value, zeros);
            let inverse = self.wide_constant(ty, modular_inverse(magnitude >> zeros));
            if magnitude.is_power_of_two() { shifted } else { self.binary(Op::Mul, shifted, inverse) }
        } else if magnitude.is_power_of_two() {
            // A negative dividend is first moved up by all but one of the divisor, so that it rounds towards zero.
            let sign = if zeros == 1 { value } else { self.sign_fill(value) };
            let bias = self.binary_imm(Op::LShr, sign, bits - zeros);
            let biased = self.binary(Op::Add, value, bias);
            self.binary_imm(Op::AShr, biased, zeros)
        } else if signed {
            self.signed_by_reciprocal(value, magnitude)
        } else if magnitude >> (bits - 1) != 0 {
            let divisor = self.wide_constant(ty, magnitude);
            let fits = self.icmp(IntCond::Uge, value, divisor);
            self.convert(Op::ZExt, ty, fits)
        } else {
            self.unsigned_by_reciprocal(value, magnitude)
        };
        if negative { self.negate(quotient) } else { quotient }
    }

    fn unsigned_by_reciprocal(&mut self, value: Value, divisor: u128) -> Value {
        let (ty, bits, log) = (self.ty(value), self.width(value), divisor.ilog2());
        let (multiplier, excess) = reciprocal(bits + log, divisor);
        if excess <= 1 << log {
            return self.scale(value, multiplier, log, false);
        }
        // Dividing by the even part first leaves a shorter dividend, for which any rounding is small enough.
        let zeros = divisor.trailing_zeros();
        if zeros > 0 {
            let shifted = self.binary_imm(Op::LShr, value, zeros);
            return self.scale(shifted, reciprocal(bits + log - zeros, divisor >> zeros).0, log - zeros, false);
        }
        // The multiplier needs one bit more than the type has.
        let multiplier = reciprocal(bits + log + 1, divisor).0;
        let word_bits = self.word.int_bits();
        if ty.is_int() && 2 * bits <= word_bits {
            let extended = self.zero_extend(self.word, value);
            let multiplier = self.wide_constant(self.word, multiplier << (word_bits - bits - log - 1));
            let quotient = self.binary(Op::UMulHigh, extended, multiplier);
            return self.truncate(ty, quotient);
        }
        let partial = self.scale(value, multiplier, 0, false);
        let difference = self.binary(Op::Sub, value, partial);
        let half = self.binary_imm(Op::LShr, difference, 1);
        let mean = self.binary(Op::Add, half, partial);
        self.binary_imm(Op::LShr, mean, log)
    }

    fn signed_by_reciprocal(&mut self, value: Value, divisor: u128) -> Value {
        let (bits, log) = (self.width(value), divisor.ilog2());
        let (multiplier, excess) = reciprocal(bits + log - 1, divisor);
        let floor = if excess < 1 << log {
            self.scale(value, multiplier, log - 1, true)
        } else {
            self.scale(value, reciprocal(bits + log, divisor).0, log, true)
        };
        let negative = self.binary_imm(Op::LShr, value, bits - 1);
        self.binary(Op::Add, floor, negative)
    }

    /// `value * multiplier / 2^(width + shift)`, rounded down. The multiplier is unsigned and as wide as the value.
    fn scale(&mut self, value: Value, multiplier: u128, shift: u32, signed: bool) -> Value {
        let (ty, bits) = (self.ty(value), self.width(value));
        let down = if signed { Op::AShr } else { Op::LShr };
        if ty.is_int() && 2 * bits <= self.word.int_bits() {
            let wider = Type::int((2 * bits).max(32));
            let extended = self.resize_with(wider, value, extension_for(signed));
            let multiplier = self.wide_constant(wider, multiplier);
            let product = self.binary(Op::Mul, extended, multiplier);
            let scaled = self.binary_imm(down, product, bits + shift);
            return self.truncate(ty, scaled);
        }
        let constant = self.wide_constant(ty, multiplier);
        let mut high = self.binary(if signed { Op::SMulHigh } else { Op::UMulHigh }, value, constant);
        if signed && multiplier >> (bits - 1) != 0 {
            high = self.binary(Op::Add, high, value);
        }
        self.binary_imm(down, high, shift)
    }

    /// Long division, one bit a turn: the dividend is shifted out into the remainder as the quotient is shifted in.
    fn divide_in_loop(&mut self, mut a: Value, mut b: Value, signed: bool, is_remainder: bool) -> Value {
        let (ty, bits) = (self.ty(a), self.width(a));
        let mut sign = self.int(ty, 0);
        if signed {
            let decides = if is_remainder { a } else { self.binary(Op::Xor, a, b) };
            sign = self.sign_fill(decides);
            [a, b] = [a, b].map(|value| self.unary(Op::Abs, value));
        }
        let start = [a, self.int(ty, 0), self.int(Type::I32, bits)];
        let (header, [dividend, remainder, turns]) = self.begin_loop(start);
        let one = self.int(ty, 1);
        let doubled = self.node(Node::new(Op::FunnelShl, ty, &[remainder, dividend, one], 0));
        let fits = self.icmp(IntCond::Uge, doubled, b);
        let reduced = self.binary(Op::Sub, doubled, b);
        let remainder = self.select(fits, reduced, doubled);
        let (shifted, digit) = (self.binary(Op::Shl, dividend, one), self.zero_extend(ty, fits));
        let quotient = self.binary(Op::Or, shifted, digit);
        let turns = self.binary_imm(Op::Add, turns, -1);
        let goes_on = self.icmp_imm(IntCond::Ne, turns, 0);
        let again = self.edge(header, &[quotient, remainder, turns], LIKELY);
        self.leave_if(goes_on, again, UNLIKELY);
        self.negate_if(sign, if is_remainder { remainder } else { quotient })
    }
}
