//! The ways in which a row encodes its size, and the sizes that it has.
//!
//! Where a row has lanes of two sizes, the shape gives the narrower. If they fill half a register, that is the plain
//! form, and if they fill a whole one, it is the `2` form, which works on the upper half.

use super::shape::{Order, Shape, Size};

/// Where a row's sizes go. A `u8` has a bit for each [`Size`] of lane that the row allows, and four more for scalars.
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
    /// Atomic operations, whose mnemonic says the order and then the size.
    Update,
    Exchange,
    PairExchange,
    FloatAccess,
    FloatPair,
    /// Half, single or double precision.
    Precision,
    SingleOrDouble,
    /// A precision, and an integer of the other size.
    Conversion,
    /// A precision from another.
    Reformat,
    Lanes(u8),
    /// A full register of these lanes, as the row's bits say already.
    Full(Size),
    /// Lanes of two sizes.
    Halves(u8),
    /// The same for floats.
    FloatHalves(u8),
    /// The same, where a shift's field gives the size.
    ShiftedHalves(u8),
    /// The same with a shift of zero.
    Extension,
    /// Four lanes or more, reduced to one.
    Across,
    /// Float lanes. Each of these classes has its own way to say half precision.
    FloatBinary(u8),
    FloatUnary(u8),
    FloatProduct,
    FloatAcross,
    FloatTwo,
    /// Registers that are loaded or stored as they are.
    Registers,
    /// Registers whose lanes are interleaved in memory.
    Structures,
    /// Registers that are each filled from one element in memory.
    Replicated,
    /// One lane of each register, which its field encodes with the size.
    OneLane,
    /// Lanes whose size another field or the row's bits give.
    Whole(u8),
    /// Lanes that all get one integer.
    Splat,
    /// One lane, whose size its field gives.
    Element,
    /// One lane that goes to an integer register: `x` only for a lane of 64 bits.
    LaneToInt,
    /// One lane that is sign-extended to the other size.
    SignedLaneToInt,
}

pub(super) const BYTES: u8 = 1 << Size::B as u8;
pub(super) const HALVES: u8 = 1 << Size::H as u8;
pub(super) const WORDS: u8 = 1 << Size::S as u8;
pub(super) const DOUBLEWORDS: u8 = 1 << Size::D as u8;
pub(super) const MIDDLE: u8 = HALVES | WORDS;
pub(super) const UP_TO_WORDS: u8 = BYTES | MIDDLE;
pub(super) const FLOATS: u8 = MIDDLE | DOUBLEWORDS;
pub(super) const ANY_LANES: u8 = BYTES | FLOATS;

const AS_SCALAR: u32 = 4;
pub(super) const SCALAR_S: u8 = WORDS << AS_SCALAR;
pub(super) const SCALAR_D: u8 = DOUBLEWORDS << AS_SCALAR;
pub(super) const MIDDLE_SCALARS: u8 = MIDDLE << AS_SCALAR;
pub(super) const NARROW_SCALARS: u8 = UP_TO_WORDS << AS_SCALAR;
pub(super) const FLOAT_SCALARS: u8 = FLOATS << AS_SCALAR;
pub(super) const ANY_SCALAR: u8 = ANY_LANES << AS_SCALAR;

/// What turns the vector form of a row on half a register into its form on a whole one, and into its scalar form.
const FULL: u32 = 1 << 30;
const SCALAR: u32 = FULL | 1 << 28;

impl Sizing {
    /// The bits of the row to flip in order to say the sizes, or `None` if the row does not have them.
    #[inline]
    pub fn bits(self, shape: Shape) -> Option<u32> {
        use Size::{D, H, Q, S};
        let size = shape.size();
        let log = size as u32;
        let wide = |size| matches!(size, S | D).then_some(u32::from(size == D));
        let format = |size| if size == H { Some(3) } else { wide(size) };
        let order = |acquire: u32, release: u32| {
            let order = shape.order() as u32;
            (order & 1) << acquire | order >> 1 << release
        };
        let any_count = |sizes: u8| {
            let (position, bits) = match shape.scalar() {
                true => (log + AS_SCALAR, SCALAR),
                false => (log, FULL * u32::from(!shape.half())),
            };
            (size != Q && sizes >> position & 1 != 0).then_some(bits)
        };
        let lanes = |sizes: u8| any_count(sizes).filter(|&bits| size != D || bits != 0);
        let precision = |half: u32| if size == H { Some(half) } else { Some(wide(size)? << 22) };
        match self {
            Sizing::Unsized => Some(0),
            Sizing::Sf => Some(wide(size)? << 31),
            Sizing::Twice => Some(wide(size)? * (1 << 31 | 1 << 22)),
            Sizing::Only(only) => (size == only).then_some(0),
            Sizing::Access => (size != Q).then_some(log << 30),
            Sizing::SignedAccess => (size < shape.other()).then_some(log << 30 | (1 - wide(shape.other())?) << 22),
            Sizing::Update => (size != Q).then_some(log << 30 | order(23, 22)),
            Sizing::Exchange => (size != Q).then_some(log << 30 | order(22, 15)),
            Sizing::PairExchange => Some(wide(size)? << 30 | order(22, 15)),
            Sizing::FloatAccess => Some(if size == Q { 1 << 23 } else { log << 30 }),
            Sizing::FloatPair => Some(log.checked_sub(S as u32)? << 30),
            Sizing::Precision => Some(format(size)? << 22),
            Sizing::SingleOrDouble => Some(wide(size)? << 22),
            Sizing::Conversion => Some(format(size)? << 22 | wide(shape.other())? << 31),
            Sizing::Reformat => (size != shape.other()).then_some(format(size)? << 15 | format(shape.other())? << 22),
            Sizing::Lanes(sizes) => Some(lanes(sizes)? | log << 22),
            Sizing::Full(only) => (size == only && any_count(ANY_LANES)? == FULL).then_some(0),
            Sizing::Halves(sizes) => Some(any_count(sizes)? | log << 22),
            Sizing::FloatHalves(sizes) => Some(lanes(sizes)? | (log - 1) << 22),
            Sizing::Whole(sizes) | Sizing::ShiftedHalves(sizes) => lanes(sizes),
            Sizing::Extension => Some(lanes(UP_TO_WORDS)? | 1 << (19 + log)),
            Sizing::Across | Sizing::FloatAcross if size == S && shape.half() => None,
            Sizing::Across => Some(lanes(UP_TO_WORDS)? | log << 22),
            Sizing::FloatBinary(sizes) => Some(lanes(sizes)? | precision(0x0060_c000)?),
            Sizing::FloatUnary(sizes) => Some(lanes(sizes)? | precision(0x0058_0000)?),
            Sizing::FloatProduct => Some(lanes(FLOATS | FLOAT_SCALARS)? | precision(1 << 23)?),
            Sizing::FloatAcross => Some(lanes(MIDDLE)? | precision(1 << 29)?),
            Sizing::FloatTwo => precision(1 << 29),
            Sizing::Registers | Sizing::Replicated => Some(any_count(ANY_LANES)? | log << 10),
            Sizing::Structures => Some(lanes(ANY_LANES)? | log << 10),
            Sizing::Splat => Some(lanes(ANY_LANES)? | 1 << (16 + log)),
            Sizing::Element | Sizing::OneLane => (size != Q).then_some(0),
            Sizing::LaneToInt => (size != Q).then_some(u32::from(size == D) << 30),
            Sizing::SignedLaneToInt => (size < shape.other()).then_some(wide(shape.other())? << 30),
        }
    }

    /// How many bytes a load or store of a list moves for each register.
    pub fn bytes_moved(self, shape: Shape) -> u32 {
        let lanes = if matches!(self, Sizing::Replicated | Sizing::OneLane) { 1 } else { shape.lanes() };
        lanes * shape.size().bytes()
    }

    /// Whether the row has lanes of two sizes, and so a `2` form.
    pub fn has_upper_form(self) -> bool {
        matches!(self, Sizing::Halves(_) | Sizing::FloatHalves(_) | Sizing::ShiftedHalves(_) | Sizing::Extension)
    }

    /// What the shape adds to the mnemonic, in two parts.
    pub fn suffix(self, shape: Shape) -> [&'static str; 2] {
        use Sizing::*;
        let order = if matches!(self, Update | Exchange | PairExchange) { shape.order() } else { Order::Relaxed };
        let size = match (self, shape.size()) {
            (Access | SignedAccess | Update | Exchange, size @ (Size::B | Size::H)) => size.text(),
            (SignedAccess, _) => "w",
            _ if self.has_upper_form() && !shape.half() && !shape.scalar() => "2",
            _ => "",
        };
        [order.text(), size]
    }
}
