//! The vocabulary of the instruction table: the kinds of operand, and the ways in which a row encodes its size.
//!
//! Each field that names registers takes the next ones of the instruction. An input that is tied to the result has no
//! field, and comes after all that have one.

use super::shape::{Shape, Size};

/// How a register is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    /// `w` or `x` by the size, or the zero register.
    Int,
    /// `w` or `x` by the size, or the stack pointer.
    IntOrSp,
    /// `w` or `x` by the other size.
    OtherInt,
    Word,
    Doubleword,
    /// A scalar of the size.
    Float,
    OtherFloat,
    /// A scalar of twice the size.
    WideFloat,
    /// Lanes of the size.
    Vector,
    /// Sixteen bytes, in braces.
    Table,
}

impl View {
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self, View::Int | View::IntOrSp | View::OtherInt | View::Word | View::Doubleword)
    }
}

/// One operand in the text, and its bits. A `u8` is the position of the lowest bit, and a second one the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Reg(View, u8),
    /// A register that is encoded as both sources.
    Both(View),
    /// A register with a shift that is no rotation.
    Shifted,
    /// A register with any shift.
    Rotated,
    /// A register with an extension.
    Extended,
    /// `imm` in twelve bits, perhaps shifted by twelve; or the low bits of the anchor.
    AddImm,
    /// `imm` as a repeating run of ones.
    MaskImm,
    /// `imm` in sixteen bits, shifted by the amount.
    WideImm,
    /// `imm` as an unsigned number.
    Imm(u8, u8),
    /// `imm` as the bits of a float that has an eight-bit form.
    FloatImm,
    /// `imm` as the byte of a vector immediate.
    LaneImm,
    /// The amount as the flags that a conditional compare sets if its condition fails.
    Nzcv,
    /// The amount as a position among the bytes of a vector.
    BytePosition,
    /// The amount, below the size, as a shift or rotation.
    LeftShift,
    RightShift,
    Rotation,
    /// The bit field that starts at the amount and is `imm` wide, in the source or in the result.
    SourceBits,
    ResultBits,
    /// The amount as the number of a bit to test.
    TestBit,
    /// The amount as a shift of each lane.
    LaneLeftShift,
    LaneRightShift,
    /// A register and its lane number, the amount.
    Lane(u8),
    /// A register and its lane number, `imm`.
    SourceLane,
    Cond(u8),
    NegatedCond,
    /// The condition as part of the mnemonic.
    CondSuffix,
    /// A base, and an index if the mode has one.
    Address,
    PairAddress,
    /// A base alone.
    Base,
    /// The anchor, as a distance in instructions.
    Target(u8, u8),
    /// The 4 KiB page of the anchor.
    Page,
    /// Encodes nothing: marks a call through the descriptor of the anchor, so that the linker may replace it.
    DescriptorMark,
    /// `imm`, by one of these names.
    Named(&'static [(&'static str, u16)], u8),
    /// Encodes nothing.
    Text(&'static str),
}

/// Where a row's sizes go. A `u8` has a bit for each [`Size`] that the row allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sizing {
    Unsized,
    /// 32 or 64 bits.
    Sf,
    /// 32 or 64 bits, said in two places.
    Twice,
    /// The row has this size only, and its bits say so already.
    Only(Size),
    /// An integer access. The mnemonic ends in `b` or `h` for a narrow one.
    Access,
    /// An access that sign-extends to the other size. The mnemonic ends in `b`, `h` or `w`.
    SignedAccess,
    FloatAccess,
    FloatPair,
    /// Single or double precision.
    Precision,
    /// A precision, and an integer of the other size.
    Conversion,
    /// A precision from another, half precision included.
    Reformat,
    Lanes(u8),
    FloatLanes,
    /// Lanes whose size another field or the row's bits give.
    Whole(u8),
    /// Lanes that all get one integer.
    Splat,
    /// One lane, whose size its field gives.
    Element,
    /// One lane that goes to an integer register: `x` only for a lane of 64 bits.
    LaneToInt,
}

pub(super) const BYTES: u8 = 0b0001;
pub(super) const UP_TO_HALVES: u8 = 0b0011;
pub(super) const UP_TO_WORDS: u8 = 0b0111;
pub(super) const WORDS: u8 = 0b0100;
pub(super) const ANY_LANES: u8 = 0b1111;

impl Sizing {
    /// The bits that say the sizes, or `None` if the row does not have them.
    #[inline]
    pub fn bits(self, shape: Shape) -> Option<u32> {
        use Size::{D, H, Q, S};
        let size = shape.size();
        let log = size as u32;
        let wide = |size| matches!(size, S | D).then_some(u32::from(size == D));
        let format = |size| if size == H { Some(3) } else { wide(size) };
        let among = |sizes: u8| sizes >> log & 1 != 0;
        let full = u32::from(!shape.half()) << 30;
        let several = size != D || !shape.half();
        match self {
            Sizing::Unsized => Some(0),
            Sizing::Sf => Some(wide(size)? << 31),
            Sizing::Twice => Some(wide(size)? * (1 << 31 | 1 << 22)),
            Sizing::Only(only) => (size == only).then_some(0),
            Sizing::Access => (size != Q).then_some(log << 30),
            Sizing::SignedAccess => (size < shape.other()).then_some(log << 30 | (1 - wide(shape.other())?) << 22),
            Sizing::FloatAccess => Some(if size == Q { 1 << 23 } else { log << 30 }),
            Sizing::FloatPair => Some(log.checked_sub(S as u32)? << 30),
            Sizing::Precision => Some(wide(size)? << 22),
            Sizing::Conversion => Some(wide(size)? << 22 | wide(shape.other())? << 31),
            Sizing::Reformat => (size != shape.other()).then_some(format(size)? << 15 | format(shape.other())? << 22),
            Sizing::Lanes(sizes) => (among(sizes) && several).then_some(full | log << 22),
            Sizing::FloatLanes => several.then_some(full | wide(size)? << 22),
            Sizing::Whole(sizes) => (among(sizes) && several).then_some(full),
            Sizing::Splat => (size != Q && several).then_some(full | 1 << (16 + log)),
            Sizing::Element => (size != Q).then_some(0),
            Sizing::LaneToInt => (size != Q).then_some(u32::from(size == D) << 30),
        }
    }

    /// What the size adds to the mnemonic.
    pub fn suffix(self, size: Size) -> &'static str {
        match (self, size) {
            (Sizing::Access | Sizing::SignedAccess, Size::B | Size::H) => size.text(),
            (Sizing::SignedAccess, _) => "w",
            _ => "",
        }
    }
}
