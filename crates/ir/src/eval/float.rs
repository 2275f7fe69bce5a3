//! Floating-point operations in software, rounding to nearest with ties to even.

use super::{Bits, NoValue};
use crate::{Flags, FloatCond, Node, Op, Type};
use num_bigint::{BigInt, BigUint, Sign};
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};
use std::borrow::Cow;
use std::cmp::Ordering;

/// Calls a function that is generic over the format of a float type.
macro_rules! in_format {
    ($ty:expr, $function:ident($($arg:expr),*)) => {
        match $ty {
            Type::F16 => $function::<Half>($($arg),*),
            Type::F32 => $function::<Single>($($arg),*),
            Type::F64 => $function::<Double>($($arg),*),
            Type::F80 => $function::<X87DoubleExtended>($($arg),*),
            _ => $function::<Quad>($($arg),*),
        }
    };
}

pub(super) fn eval(node: &Node, from: Type, operands: &[Bits]) -> Result<Bits, NoValue> {
    let to = node.ty.element();
    let numbers: Vec<Bits>;
    let operands = if from == Type::F80 && !matches!(node.op, Op::FNeg | Op::FAbs | Op::CopySign) {
        numbers = operands.iter().map(as_the_x87_reads).collect();
        &numbers
    } else {
        operands
    };
    match node.op {
        Op::SiToFp | Op::UiToFp => {
            let negative = operands[0].bit(from.int_bits() - 1);
            if negative && node.op == Op::UiToFp && node.flags.contains(Flags::NON_NEGATIVE) {
                return Err(NoValue::Unspecified);
            }
            let negative = negative && node.op == Op::SiToFp;
            let bits = operands[0].to_big();
            let magnitude = if negative { (BigUint::from(1u8) << from.int_bits()) - bits } else { bits };
            Ok(in_format!(to, from_integer(negative, &magnitude)))
        }
        Op::FpExt | Op::FpTrunc => Ok(in_format!(to, narrow(in_format!(from, widen(&operands[0]))))),
        Op::FpToSi | Op::FpToUi | Op::FpToSiSat | Op::FpToUiSat => {
            to_integer(node.op, in_format!(from, widen(&operands[0])), to.int_bits())
        }
        _ if from.is_float() => in_format!(from, arithmetic(node, operands)),
        _ => Err(NoValue::NotArithmetic),
    }
}

/// The usual encoding of an `f80`, whose leading bit is stored and so may contradict its exponent. Without that bit
/// it is a NaN. With it and no exponent, it is the normal number of that significand and the least exponent.
fn as_the_x87_reads(number: &Bits) -> Bits {
    const LEADING_BIT: u128 = 1 << 63;
    const EXPONENT: u128 = 0x7fff << 64;
    let bits = number.low();
    match (bits & EXPONENT != 0, bits & LEADING_BIT != 0) {
        (true, false) => (-X87DoubleExtended::NAN).to_bits().into(),
        (false, true) => (bits | LEADING_BIT << 1).into(),
        _ => bits.into(),
    }
}

fn arithmetic<F: Float>(node: &Node, operands: &[Bits]) -> Result<Bits, NoValue> {
    let operand = |index: usize| F::from_bits(operands[index].low());
    let breaks_promise = |number: F| {
        (number.is_nan() && node.flags.contains(Flags::NO_NANS))
            || (number.is_infinite() && node.flags.contains(Flags::NO_INFINITIES))
    };
    if (0..operands.len()).map(operand).any(breaks_promise) {
        return Err(NoValue::Unspecified);
    }
    let (a, sign) = (operand(0), 1 << (F::BITS - 1));
    let result = match node.op {
        Op::FNeg => return Ok((operands[0].low() ^ sign).into()),
        Op::FAbs => return Ok((operands[0].low() & !sign).into()),
        Op::CopySign => return Ok((operands[0].low() & !sign | operands[1].low() & sign).into()),
        Op::FCmp => {
            let outcome = match a.partial_cmp(&operand(1)) {
                Some(Ordering::Less) => FloatCond::LESS,
                Some(Ordering::Equal) => FloatCond::EQUAL,
                Some(Ordering::Greater) => FloatCond::GREATER,
                None => FloatCond::UNORDERED,
            };
            return Ok(u128::from(node.float_cond().contains(outcome)).into());
        }
        Op::FAdd => (a + operand(1)).value,
        Op::FSub => (a - operand(1)).value,
        Op::FMul => (a * operand(1)).value,
        Op::FDiv => (a / operand(1)).value,
        Op::FRem => a.c_fmod(operand(1)).value,
        Op::Fma => a.mul_add(operand(1), operand(2)).value,
        Op::Sqrt => square_root(a),
        Op::FMin | Op::FMax if a.is_nan() => operand(1),
        Op::FMin | Op::FMax if operand(1).is_nan() => a,
        Op::FMin | Op::FMinimum => a.minimum(operand(1)),
        Op::FMax | Op::FMaximum => a.maximum(operand(1)),
        Op::Floor => a.round_to_integral(Round::TowardNegative).value,
        Op::Ceil => a.round_to_integral(Round::TowardPositive).value,
        Op::FTrunc => a.round_to_integral(Round::TowardZero).value,
        Op::Round => a.round_to_integral(Round::NearestTiesToAway).value,
        Op::RoundEven => a.round_to_integral(Round::NearestTiesToEven).value,
        _ => return Err(NoValue::NotArithmetic),
    };
    if breaks_promise(result) { Err(NoValue::Unspecified) } else { Ok(result.to_bits().into()) }
}

/// Exact, since every format is a subset of `Quad`.
fn widen<F: FloatConvert<Quad>>(bits: &Bits) -> Quad {
    F::from_bits(bits.low()).convert(&mut false).value
}

fn narrow<F: Float>(number: Quad) -> Bits
where
    Quad: FloatConvert<F>,
{
    FloatConvert::<F>::convert(number, &mut false).value.to_bits().into()
}

/// The magnitude of a finite number other than zero, as `significand * 2^exponent`.
fn decompose<F: Float>(number: F) -> (BigUint, i32) {
    let exponent = number.ilogb() - (F::PRECISION as i32 - 1);
    (number.abs().scalbn(-exponent).to_u128(128).value.into(), exponent)
}

/// Rounds `magnitude * 2^exponent` once. The bits that do not fit the significand's container stick to its last bit.
fn compose<F: Float>(magnitude: &BigUint, exponent: i32) -> F {
    let dropped = magnitude.bits().saturating_sub(128);
    let sticky = magnitude.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    F::from_u128(Bits::from(&(magnitude >> dropped)).low() | u128::from(sticky)).value.scalbn(exponent + dropped as i32)
}

fn from_integer<F: Float>(negative: bool, magnitude: &BigUint) -> Bits {
    let number: F = compose(magnitude, 0);
    (if negative { -number } else { number }).to_bits().into()
}

fn to_integer(op: Op, number: Quad, width: u32) -> Result<Bits, NoValue> {
    let power = |exponent: u32| BigInt::from(1) << exponent;
    let magnitude = if number.is_finite_non_zero() {
        let (significand, exponent) = decompose(number);
        if exponent < 0 { significand >> -exponent } else { significand << exponent }
    } else {
        BigUint::from(number.is_infinite()) << width
    };
    let exact = BigInt::from_biguint(if number.is_negative() { Sign::Minus } else { Sign::Plus }, magnitude);
    let clamped = match op {
        Op::FpToSi | Op::FpToSiSat => exact.clone().clamp(-power(width - 1), power(width - 1) - 1),
        _ => exact.clone().clamp(0.into(), power(width) - 1),
    };
    if matches!(op, Op::FpToSi | Op::FpToUi) && (number.is_nan() || clamped != exact) {
        return Err(NoValue::Unspecified);
    }
    let wrapped: BigInt = clamped & (power(width) - 1);
    Ok(wrapped.magnitude().into())
}

fn square_root<F: Float>(number: F) -> F {
    if number.is_nan() || number.is_zero() || number.is_pos_infinity() {
        return number;
    } else if number.is_negative() {
        return F::NAN;
    }
    // Three more bits than the format has, and below them one that says whether the root is inexact.
    let (significand, exponent) = decompose(number);
    let shift = F::PRECISION as i32 + 6;
    let shift = shift + ((exponent - shift) & 1);
    let square = significand << shift;
    let root = square.sqrt();
    let inexact = &root * &root != square;
    compose(&(root << 1u8 | BigUint::from(inexact)), (exponent - shift) / 2 - 1)
}

/// The bits of a decimal or C hexadecimal literal, correctly rounded.
pub fn parse_float(ty: Type, text: &str) -> Option<Bits> {
    fn parse<F: Float>(text: &str) -> Option<Bits> {
        Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits().into())
    }
    in_format!(ty, parse(&without_idle_digits(text)))
}

/// No value of any format, nor a point halfway between two, has this many significant decimal digits.
const MOST_DIGITS: usize = 12_000;

/// A decimal literal that rounds alike, with zeros for nearly all digits past [`MOST_DIGITS`]. The time that a
/// conversion takes grows as the square of the digits before the last that is not zero.
fn without_idle_digits(text: &str) -> Cow<'_, str> {
    if text.len() <= MOST_DIGITS || text.contains(['x', 'X']) {
        return text.into();
    }
    let mut letters: Vec<char> = text.chars().collect();
    let digits = letters.iter_mut().take_while(|letter| !matches!(letter, 'e' | 'E')).filter(|c| c.is_ascii_digit());
    let mut idle: Vec<_> = digits.skip_while(|digit| **digit == '0').skip(MOST_DIGITS).collect();
    if idle.iter().any(|digit| **digit != '0') {
        idle.iter_mut().for_each(|digit| **digit = '0');
        *idle[0] = '1';
    }
    String::from_iter(letters).into()
}

/// A literal that [`parse_float`] turns into the same bits, if there is one.
pub fn format_float(ty: Type, bits: &Bits) -> Option<String> {
    fn format<F: Float>(bits: &Bits) -> String {
        F::from_bits(bits.low()).to_string().to_lowercase().trim_start_matches('+').to_owned()
    }
    let text = match ty {
        Type::F32 => format!("{:?}", f32::from_bits(bits.low() as u32)).to_lowercase(),
        Type::F64 => format!("{:?}", f64::from_bits(bits.low() as u64)).to_lowercase(),
        _ => in_format!(ty, format(bits)),
    };
    (parse_float(ty, &text).as_ref() == Some(bits)).then_some(text)
}
