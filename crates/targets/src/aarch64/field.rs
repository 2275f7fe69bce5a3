//! The vocabulary of the instruction table: the kinds of operand.
//!
//! Each field that names registers takes the next ones of the instruction. An input that is tied to the result has no
//! field, and comes after all that have one.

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
    Quadword,
    /// Lanes of the size, or one scalar if the shape says so.
    Vector,
    /// A full register of lanes of twice the size, or one such scalar.
    Wide,
    /// Half as many lanes, of twice the size.
    Summed,
    /// Half as many lanes, of the size.
    Halved,
    /// Lanes of 32 bits, whatever the size.
    Words,
    /// Two lanes of the size.
    Two,
    /// Sixteen bytes.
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
    /// This many consecutive registers, in braces. The first follows the last of the bank.
    List(View, u8, u8),
    /// This many consecutive registers, and the amount as one lane of each.
    LaneList(u8),
    /// An even register and the next.
    EvenPair(u8),
    /// The result of an atomic update and its operand, which the text has the other way round.
    OldAndOperand,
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
    /// The same, shifted left by the amount, which is a whole number of bytes.
    ShiftedLaneImm,
    /// The same, with 8 or 16 ones shifted in.
    FilledLaneImm,
    /// `imm` as eight bytes that are each all ones or all zeros.
    ByteMask,
    /// `imm` as the bits of a float lane that has an eight-bit form.
    LaneFloatImm,
    /// The amount as the number of fraction bits in an integer of the other size.
    FractionBits,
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
    /// Encodes nothing: the bits of a lane, as a shift.
    LaneWidth,
    /// A register and its lane number, the amount.
    Lane(u8),
    /// A register and its lane number, `imm`.
    SourceLane,
    /// A register and the lane of it that multiplies, the amount. Only v0 to v15 can give a lane of 16 bits.
    Factor,
    /// The same for four bytes of a dot product.
    FourBytes,
    /// The same for a word of SM3's message.
    RoundWord,
    Cond(u8),
    NegatedCond,
    /// The condition as part of the mnemonic.
    CondSuffix,
    /// A base, and an index if the mode has one.
    Address,
    PairAddress,
    /// A base alone.
    Base,
    /// The base of a list. Post-indexing adds `disp`, which must be the bytes moved; or a register if `disp` is zero.
    ListAddress,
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

impl Field {
    /// How many registers it takes, apart from those of an address.
    pub fn data_registers(&self) -> usize {
        use Field::*;
        match *self {
            List(_, _, count) | LaneList(count) => count.into(),
            OldAndOperand | EvenPair(_) => 2,
            Reg(..) | Both(_) | Shifted | Rotated | Extended => 1,
            Lane(_) | SourceLane | Factor | FourBytes | RoundWord => 1,
            _ => 0,
        }
    }
}
