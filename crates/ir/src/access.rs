//! How an operation touches memory: alignment, volatility, atomicity and alias facts, packed into its aux word.

chordal_base::handle! {
    /// An entry of [`Module::alias_tags`](crate::Module::alias_tags).
    pub struct AliasTag = "tag"
}

chordal_base::handle! {
    /// An entry of [`Module::alias_types`](crate::Module::alias_types).
    pub struct AliasType = "type"
}

/// A type of the source language, for type-based alias analysis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AliasTypeInfo {
    pub name: String,
    /// A record's fields by ascending offset. A scalar has the more general type that it may alias, at offset 0, and a
    /// root has none. They all precede this type in the table.
    pub members: Vec<(u64, AliasType)>,
}

/// Says that an access is to a scalar of type `access`, at `offset` in an object of type `base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AliasTagInfo {
    pub base: AliasType,
    pub access: AliasType,
    pub offset: u64,
}

/// C11's memory orders, after the plain access that is not atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Ordering {
    NotAtomic,
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    pub const ALL: [Ordering; 6] = {
        use Ordering::*;
        [NotAtomic, Relaxed, Acquire, Release, AcqRel, SeqCst]
    };

    pub fn acquires(self) -> bool {
        matches!(self, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    pub fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

/// What an atomic read-modify-write stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum RmwOp {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    SMax,
    SMin,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
}

impl RmwOp {
    pub const ALL: [RmwOp; 15] = {
        use RmwOp::*;
        [Xchg, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin, FAdd, FSub, FMax, FMin]
    };
}

/// The facts of one memory operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access(u32);

/// A bit field of an access: its position and width.
type Field = (u32, u32);
const ALIGN_LOG2: Field = (0, 4);
const VOLATILE: Field = (4, 1);
const ORDERING: Field = (5, 3);
const RMW_OP: Field = (8, 4);
/// Of a block operation, which has no use for the field above.
const INLINE: Field = (8, 1);
/// Of a load, likewise.
const OVERRUN: Field = (9, 1);
/// The number of a [record](crate::AccessFacts); else one more than the number of a tag, or zero.
const FACTS: Field = (12, 19);
const IS_RECORD: Field = (31, 1);

impl Access {
    /// A plain access to an address that is a multiple of `align`. Alignments past 32 KiB are not recorded.
    #[inline]
    pub fn aligned(align: u64) -> Access {
        Access(0).with_align(align)
    }

    /// Whether an aux word holds an access.
    #[inline]
    pub(crate) fn is_valid(aux: u32) -> bool {
        let access = Access(aux);
        (access.field(ORDERING) as usize) < Ordering::ALL.len() && (access.field(RMW_OP) as usize) < RmwOp::ALL.len()
    }

    #[inline]
    pub fn from_aux(aux: u32) -> Access {
        Access(aux)
    }

    #[inline]
    pub fn aux(self) -> u32 {
        self.0
    }

    #[inline]
    fn field(self, (shift, width): Field) -> u32 {
        self.0 >> shift & ((1 << width) - 1)
    }

    #[inline]
    fn with(self, (shift, width): Field, value: u32) -> Access {
        Access(self.0 & !(((1 << width) - 1) << shift) | value << shift)
    }

    #[inline]
    pub fn align(self) -> u32 {
        1 << self.field(ALIGN_LOG2)
    }

    #[inline]
    pub fn with_align(self, align: u64) -> Access {
        self.with(ALIGN_LOG2, align.max(1).trailing_zeros().min(15))
    }

    /// The access to a part that starts `offset` bytes further on. A record is about the whole, and is left out.
    #[inline]
    pub fn at_offset(self, offset: u64) -> Access {
        self.with_align(u64::from(self.align()) | offset).with_tag(self.lone_tag())
    }

    #[inline]
    pub fn is_volatile(self) -> bool {
        self.field(VOLATILE) != 0
    }

    #[inline]
    pub fn with_volatile(self, volatile: bool) -> Access {
        self.with(VOLATILE, volatile.into())
    }

    #[inline]
    pub fn ordering(self) -> Ordering {
        Ordering::ALL[self.field(ORDERING) as usize]
    }

    #[inline]
    pub fn with_ordering(self, ordering: Ordering) -> Access {
        self.with(ORDERING, ordering as u32)
    }

    /// Neither volatile nor atomic.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.field(VOLATILE) | self.field(ORDERING) == 0
    }

    pub fn rmw_op(self) -> RmwOp {
        RmwOp::ALL[self.field(RMW_OP) as usize]
    }

    pub fn with_rmw_op(self, op: RmwOp) -> Access {
        self.with(RMW_OP, op as u32)
    }

    /// Whether a `MemCopy` or a `MemSet` must do without the C library, whatever its length.
    pub fn is_inline(self) -> bool {
        self.field(INLINE) != 0
    }

    pub fn with_inline(self, inline: bool) -> Access {
        self.with(INLINE, inline.into())
    }

    /// Whether a `Load` may reach past the ends of its object, where it gives unspecified bytes. It is aligned to its
    /// size, so it stays in a page of which the object has a part.
    pub fn may_overrun(self) -> bool {
        self.field(OVERRUN) != 0
    }

    pub fn with_overrun(self) -> Access {
        self.with(OVERRUN, 1)
    }

    /// The index of its record in its function, if it has more facts than a tag.
    #[inline]
    pub fn record(self) -> Option<usize> {
        (self.field(IS_RECORD) != 0).then(|| self.field(FACTS) as usize)
    }

    /// A record whose number does not fit is left out, which only loses promises.
    pub(crate) fn with_record(self, index: usize) -> Access {
        if index >> FACTS.1 == 0 { self.with(IS_RECORD, 1).with(FACTS, index as u32) } else { self.with_tag(None) }
    }

    #[inline]
    pub(crate) fn lone_tag(self) -> Option<AliasTag> {
        self.field(FACTS).checked_sub(1).filter(|_| self.field(IS_RECORD) == 0).map(AliasTag)
    }

    /// The access with this tag and no other facts. A tag whose number does not fit is left out.
    #[inline]
    pub fn with_tag(self, tag: Option<AliasTag>) -> Access {
        let number = tag.filter(|tag| tag.0 < (1 << FACTS.1) - 1).map_or(0, |tag| tag.0 + 1);
        self.with(IS_RECORD, 0).with(FACTS, number)
    }
}
