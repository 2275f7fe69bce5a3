//! The types of values, packed into 16 bits.

use std::fmt;

/// The type of a value: an integer of any width, a pointer, a float, or a vector of those.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u16);

// An integer is its width. Named types follow, and a vector has the top bit, an element code and a lane count.
const NAMED: u16 = 0x7f00;
const VECTOR: u16 = 0x8000;
const LANE_BITS: u16 = 11;
const ELEMENTS: [Type; 12] = {
    use Type as T;
    [T::I1, T::I8, T::I16, T::I32, T::I64, T::I128, T::PTR, T::F16, T::F32, T::F64, T::F80, T::F128]
};
// A vector of any other integers has the three top bits, a code for their width, and its lane count less one.
const UNUSUAL: u16 = 0xe000;
const UNUSUAL_LANE_BITS: u16 = 6;
/// A width below 128 is its own code. Those that are free, as `ELEMENTS` has their types, stand for wider integers.
const WIDE_CODES: [(u16, u16); 6] = [(0, 192), (1, 256), (8, 320), (16, 384), (32, 448), (64, 512)];

impl Type {
    /// The type of a node that has no result.
    pub const VOID: Type = Type(0);
    pub const I1: Type = Type(1);
    pub const I8: Type = Type(8);
    pub const I16: Type = Type(16);
    pub const I32: Type = Type(32);
    pub const I64: Type = Type(64);
    pub const I128: Type = Type(128);
    pub const PTR: Type = Type(NAMED);
    pub const F16: Type = Type(NAMED + 1);
    pub const F32: Type = Type(NAMED + 2);
    pub const F64: Type = Type(NAMED + 3);
    /// The x87 extended format.
    pub const F80: Type = Type(NAMED + 4);
    pub const F128: Type = Type(NAMED + 5);
    /// The type of a node with several results, which are the [`Op::Result`](crate::Op::Result) nodes after it.
    pub const TUPLE: Type = Type(NAMED + 6);

    pub const MAX_INT_BITS: u32 = 16384;
    pub const MAX_LANES: u32 = (1 << LANE_BITS) - 1;

    /// The integer type of this width, which is from 1 to [`Type::MAX_INT_BITS`].
    #[inline]
    pub const fn int(bits: u32) -> Type {
        assert!(bits >= 1 && bits <= Self::MAX_INT_BITS);
        Type(bits as u16)
    }

    /// A vector, if there is such a type. One of `i1` or of a type that C has may have [`Type::MAX_LANES`]. One of any
    /// other integer of under 128 bits, or of up to eight 64-bit words, may have 64.
    pub fn vector(element: Type, lanes: u32) -> Option<Type> {
        if let Some(code) = ELEMENTS.iter().position(|&known| known == element) {
            let ty = Type(VECTOR | (code as u16) << LANE_BITS | lanes as u16);
            return (1..=Self::MAX_LANES).contains(&lanes).then_some(ty);
        }
        let code = match element.0 {
            1..128 => element.0,
            width => WIDE_CODES.iter().find(|wide| wide.1 == width)?.0,
        };
        (1..=1 << UNUSUAL_LANE_BITS)
            .contains(&lanes)
            .then(|| Type(UNUSUAL | code << UNUSUAL_LANE_BITS | (lanes - 1) as u16))
    }

    #[cold]
    const fn unusual_element(self) -> Type {
        let (code, mut at) = ((self.0 & !UNUSUAL) >> UNUSUAL_LANE_BITS, 0);
        while at < WIDE_CODES.len() {
            if WIDE_CODES[at].0 == code {
                return Type(WIDE_CODES[at].1);
            }
            at += 1;
        }
        Type(code)
    }

    /// The 16 bits that stand for this type.
    #[inline]
    pub(crate) const fn code(self) -> u16 {
        self.0
    }

    /// Whether this is a scalar integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.0 != 0 && self.0 < NAMED
    }

    /// Whether this is a scalar float.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.0 >= Self::F16.0 && self.0 <= Self::F128.0
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & VECTOR != 0
    }

    /// A vector's lane count, and 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        match self.0 {
            ..VECTOR => 1,
            VECTOR..UNUSUAL => self.0 as u32 & Self::MAX_LANES,
            _ => self.0 as u32 % (1 << UNUSUAL_LANE_BITS) + 1,
        }
    }

    /// A vector's element type, and a scalar itself.
    #[inline]
    pub const fn element(self) -> Type {
        match self.0 {
            ..VECTOR => self,
            VECTOR..UNUSUAL => ELEMENTS[((self.0 & !VECTOR) >> LANE_BITS) as usize],
            _ => self.unusual_element(),
        }
    }

    /// The type of this shape, scalar or vector, with another element.
    pub fn with_element(self, element: Type) -> Option<Type> {
        if self.is_vector() { Type::vector(element, self.lanes()) } else { Some(element) }
    }

    /// The type of this shape whose lanes are integers as wide as its own, or `void` if there is none.
    pub fn integers(self, word: Type) -> Type {
        match self.element().bits(word) {
            0 => Type::VOID,
            bits => self.with_element(Type::int(bits)).unwrap_or(Type::VOID),
        }
    }

    /// The width of a scalar integer.
    #[inline]
    pub const fn int_bits(self) -> u32 {
        debug_assert!(self.is_int());
        self.0 as u32
    }

    /// The width of a value, where `word` is the integer type as wide as a pointer.
    #[inline]
    pub const fn bits(self, word: Type) -> u32 {
        if self.0 <= Type::PTR.0 {
            return if self.0 == Type::PTR.0 { word.0 } else { self.0 } as u32;
        }
        let element = match self.element() {
            Type::PTR => word.0 as u32,
            Type::F16 => 16,
            Type::F32 => 32,
            Type::F64 => 64,
            Type::F80 => 80,
            Type::F128 => 128,
            Type::TUPLE => 0,
            int => int.0 as u32,
        };
        element * self.lanes()
    }

    /// The number of bytes that a load or store touches.
    #[inline]
    pub const fn bytes(self, word: Type) -> u32 {
        self.bits(word).div_ceil(8)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Type::VOID => f.write_str("void"),
            Type::TUPLE => f.write_str("tuple"),
            Type::PTR => f.write_str("ptr"),
            vector if vector.is_vector() => write!(f, "{}x{}", vector.element(), vector.lanes()),
            float if float.is_float() => write!(f, "f{}", float.bits(Type::I64)),
            int => write!(f, "i{}", int.0),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
