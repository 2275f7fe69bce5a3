//! Integer and floating-point literals, as the bits of their type.

use super::cursor::Cursor;
use crate::llvm::data::Limbs;
use crate::llvm::fault::Result;
use crate::llvm::types::display_plain;
use chordal_ir::Type;
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use smallvec::smallvec;

/// Takes a decimal integer that fits 64 bits with its sign, if one is here.
#[inline(always)]
pub fn eat_small_integer(cursor: &mut Cursor) -> Option<i64> {
    let negative = cursor.peek() == b'-';
    let (magnitude, end) = cursor.digits(cursor.at + usize::from(negative))?;
    let number = if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }?;
    cursor.advance_to(end);
    Some(number)
}

/// Reads a number, `true`, `false` or `null` of the scalar type `ty`.
pub fn read(cursor: &mut Cursor, ty: Type) -> Result<Limbs> {
    let mut end = cursor.at + cursor.peek_word().len();
    if cursor.byte(end) == b'+' {
        end += 1 + Cursor { at: end + 1, ..*cursor }.peek_word().len();
    }
    let word = std::str::from_utf8(&cursor.text[cursor.at..end]).unwrap_or("");
    let limbs = match word {
        "true" | "false" if ty == Type::I1 => Some(smallvec![u64::from(word == "true")]),
        "null" if ty == Type::PTR => Some(smallvec![0]),
        _ if ty.is_int() => integer(word, ty.int_bits()),
        _ if ty.is_float() => float(word, ty).map(|bits| smallvec![bits as u64, (bits >> 64) as u64]),
        _ => None,
    };
    let Some(limbs) = limbs else { return cursor.expected(&format!("a value of type `{}`", display_plain(ty))) };
    cursor.advance_to(end);
    Ok(limbs)
}

fn integer(word: &str, bits: u32) -> Option<Limbs> {
    let (digits, radix) =
        word.strip_prefix("u0x").map_or((word.strip_prefix('-').unwrap_or(word), 10), |hex| (hex, 16));
    let mut limbs: Limbs = smallvec![0; bits.div_ceil(64) as usize];
    for digit in digits.chars() {
        let mut carry = u128::from(digit.to_digit(radix)?);
        for limb in &mut limbs {
            carry += u128::from(*limb) * u128::from(radix);
            *limb = carry as u64;
            carry >>= 64;
        }
    }
    if word.starts_with('-') {
        let mut carry = true;
        limbs.iter_mut().for_each(|limb| (*limb, carry) = (!*limb).overflowing_add(carry.into()));
    }
    (!digits.is_empty()).then_some(limbs)
}

fn float(word: &str, ty: Type) -> Option<u128> {
    let hex = |digits: &str| u128::from_str_radix(digits, 16).ok();
    let double = match (word.strip_prefix("0x").and_then(|rest| rest.split_at_checked(1)), ty) {
        (Some(("H", digits)), Type::F16) | (Some(("K", digits)), Type::F80) => return hex(digits),
        // The low half is written first.
        (Some(("L", digits)), Type::F128) => return hex(digits).map(|bits| bits.rotate_left(64)),
        (Some(_), _) => u64::from_str_radix(&word[2..], 16).ok()?,
        (None, _) if word.contains('.') => word.parse::<f64>().ok()?.to_bits(),
        (None, _) => return None,
    };
    match ty {
        Type::F16 => convert::<Half>(double),
        Type::F32 => convert::<Single>(double),
        Type::F80 => convert::<X87DoubleExtended>(double),
        Type::F128 => convert::<Quad>(double),
        _ => Some(double.into()),
    }
}

/// The same number in another format, if it is exact there. A signalling NaN stays one.
fn convert<To: Float>(bits: u64) -> Option<u128>
where
    Double: FloatConvert<To>,
{
    let (double, mut inexact) = (Double::from_bits(bits.into()), false);
    let converted: To = double.convert(&mut inexact).value;
    let quiet_bit = if double.is_signaling() { 1 << (To::PRECISION - 2) } else { 0 };
    (!inexact).then_some(converted.to_bits() & !quiet_bit)
}
