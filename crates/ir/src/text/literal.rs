//! Literals: read without a type, turned into bits once the type is known, and printed back.

use super::Result;
use super::lexer::{Cursor, Kind, Token};
use crate::Type;
use crate::eval::{Bits, format_float, parse_float};
use num_bigint::BigUint;

/// A number, or a word that stands for one.
#[derive(Clone, Copy)]
pub(super) struct Literal {
    token: Token,
    negative: bool,
    /// After `bits`: the number gives the representation, whatever the type.
    raw: bool,
}

/// The value of decimal digits, or of hexadecimal or binary ones after their prefix.
pub(super) fn magnitude(text: &str) -> Option<BigUint> {
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (text, 10),
    };
    // A number that fits no type is not converted, which would take a time that grows as the square of its length.
    let significant = digits.bytes().skip_while(|byte| matches!(byte, b'0' | b'_')).filter(|&byte| byte != b'_');
    (significant.count() <= Type::MAX_INT_BITS as usize).then(|| BigUint::parse_bytes(digits.as_bytes(), radix))?
}

impl Cursor<'_> {
    /// Reads a literal, or says that `what` was expected.
    pub fn literal(&mut self, what: &str) -> Result<Literal> {
        let raw = self.eat_word("bits");
        let negative = self.eat(b'-');
        if self.peek().kind != Kind::Number && !matches!(self.peek_word(), "true" | "false" | "null" | "inf" | "nan") {
            return self.expected(what);
        }
        Ok(Literal { token: self.next(), negative, raw })
    }

    /// The type that a literal has by its spelling alone.
    pub fn literal_type(&self, literal: Literal) -> Option<Type> {
        match &*self.text(literal.token) {
            "true" | "false" => Some(Type::I1),
            "null" => Some(Type::PTR),
            _ => None,
        }
    }

    /// The bits of a literal as a scalar of type `ty`. An integer may be written signed or unsigned.
    pub fn literal_bits(&self, literal: Literal, ty: Type) -> Result<Bits> {
        let text = self.text(literal.token);
        let sign = if literal.negative { "-" } else { "" };
        let width = ty.bits(self.word);
        let bits = match self.literal_type(literal) {
            Some(own) => (own == ty && !literal.negative).then(|| u128::from(text == "true").into()),
            None if ty.is_float() && !literal.raw => parse_float(ty, &format!("{sign}{text}")),
            None => magnitude(&text).and_then(|magnitude| {
                let modulus = BigUint::from(1u8) << width;
                match literal.negative {
                    false => (magnitude < modulus).then(|| Bits::from(&magnitude)),
                    true => (magnitude <= &modulus >> 1u8).then(|| Bits::from(&((&modulus - magnitude) % modulus))),
                }
            }),
        };
        bits.map_or_else(|| literal.token.error(format!("`{sign}{text:.100}` is not a value of type {ty}")), Ok)
    }
}

pub(super) fn format(ty: Type, bits: &Bits) -> String {
    match ty {
        Type::I1 => (!bits.is_zero()).to_string(),
        Type::PTR if bits.is_zero() => "null".to_owned(),
        Type::PTR => format!("{:#x}", bits.low()),
        _ if ty.is_float() => format_float(ty, bits).unwrap_or_else(|| format!("bits {:#x}", bits.low())),
        _ if bits.bit(ty.int_bits() - 1) => format!("-{}", (BigUint::from(1u8) << ty.int_bits()) - bits.to_big()),
        _ => bits.to_big().to_string(),
    }
}
