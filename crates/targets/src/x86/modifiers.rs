//! What an instruction keeps in `aux`: its width, its length, its condition, and the shape of its address. With these outside the
//! opcode, one row serves every width and every addressing mode.

/// The width of an operation. For SSE arithmetic, `W32` is single precision and `W64` is double.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    W8,
    W16,
    W32,
    W64,
}

impl Width {
    pub const ALL: [Width; 4] = [Width::W8, Width::W16, Width::W32, Width::W64];

    /// The narrowest width that holds `bytes` bytes, or else the widest.
    #[inline]
    pub const fn of_bytes(bytes: u32) -> Width {
        match bytes {
            0..=1 => Width::W8,
            2 => Width::W16,
            3..=4 => Width::W32,
            _ => Width::W64,
        }
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        8 * self.bytes()
    }

    /// The low bits of `value`, as a signed number.
    #[inline]
    pub const fn sign_extend(self, value: i64) -> i64 {
        value << (64 - self.bits()) >> (64 - self.bits())
    }
}

/// A test of the flags, numbered as the hardware numbers them. Opposites differ in the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cond {
    Overflow,
    NoOverflow,
    Below,
    AboveEqual,
    Equal,
    NotEqual,
    BelowEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterEqual,
    LessEqual,
    Greater,
    /// Floats are equal. It takes two tests, so only `JCC` and `MOVE_IF` have it, and only before expansion.
    EqualOrdered,
    /// The opposite of `EqualOrdered`.
    NotEqualOrUnordered,
}

impl Cond {
    #[rustfmt::skip]
    pub const ALL: [Cond; 18] = {
        use Cond::*;
        [
            Overflow, NoOverflow, Below, AboveEqual, Equal, NotEqual, BelowEqual, Above, Sign, NoSign, Parity, NoParity,
            Less, GreaterEqual, LessEqual, Greater, EqualOrdered, NotEqualOrUnordered,
        ]
    };

    /// How the conditions of one test end a mnemonic.
    pub const SUFFIXES: [&str; 16] =
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

    #[inline]
    pub const fn negated(self) -> Cond {
        Cond::ALL[self as usize ^ 1]
    }
}

/// The segment of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Default,
    Fs,
    Gs,
}

/// What an address, or a call, wants of its anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// Its address. On x86-64 that is relative to the instruction pointer, unless there is a base or an index.
    Direct,
    /// Its entry in the GOT: relative to the instruction pointer on x86-64, and to the GOT on i686.
    Got,
    /// Its distance from the GOT, on i686.
    GotOffset,
    /// Its entry in the PLT.
    Plt,
    /// The argument of `__tls_get_addr` for the variable, addressed like `Got`.
    TlsGeneral,
    /// The argument of `__tls_get_addr` for its module, addressed like `Got`.
    TlsModule,
    /// Its offset in its module's thread-local block.
    TlsModuleOffset,
    /// The GOT entry that holds its offset from the thread pointer, addressed like `Got`.
    TlsGotOffset,
    /// Its offset from the thread pointer.
    TlsOffset,
    /// Its descriptor, addressed like `Got`.
    TlsDescriptor,
    /// Nothing: this marks the call of the descriptor.
    TlsDescriptorCall,
}

impl Reference {
    #[rustfmt::skip]
    pub const ALL: [Reference; 11] = {
        use Reference::*;
        [
            Direct, Got, GotOffset, Plt, TlsGeneral, TlsModule, TlsModuleOffset, TlsGotOffset, TlsOffset, TlsDescriptor,
            TlsDescriptorCall,
        ]
    };
}

/// The typed view of `aux`. An address is `segment: anchor + disp + base + index * scale`; of the base and the index,
/// those that it has are the instruction's last operands. With an anchor in the frame it has no base of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Aux(pub u32);

/// The position and size of a field of [`Aux`].
#[derive(Clone, Copy)]
struct Field(u32, u32);

const WIDTH: Field = Field(0, 2);
const COND: Field = Field(2, 5);
const LOCK: Field = Field(7, 1);
const BASE: Field = Field(8, 1);
const INDEX: Field = Field(9, 1);
const SCALE: Field = Field(10, 2);
const SEGMENT: Field = Field(12, 2);
const REFERENCE: Field = Field(14, 4);
/// All the fields of an address.
const ADDRESS: Field = Field(8, 10);
const SPILL_SLOT: Field = Field(18, 1);
const YMM: Field = Field(19, 1);
const UNTRACKED: Field = Field(20, 1);

impl Aux {
    #[inline]
    const fn get(self, Field(shift, bits): Field) -> u32 {
        self.0 >> shift & ((1 << bits) - 1)
    }

    #[inline]
    const fn set(self, Field(shift, bits): Field, value: u32) -> Aux {
        Aux(self.0 & !(((1 << bits) - 1) << shift) | value << shift)
    }

    #[inline]
    pub const fn new(width: Width) -> Aux {
        Aux(0).with_width(width)
    }

    #[inline]
    pub const fn with_width(self, width: Width) -> Aux {
        self.set(WIDTH, width as u32)
    }

    #[inline]
    pub const fn with_cond(self, cond: Cond) -> Aux {
        self.set(COND, cond as u32)
    }

    /// Working on 256 bits if `is_ymm`, and otherwise on 128.
    #[inline]
    pub const fn with_ymm(self, is_ymm: bool) -> Aux {
        self.set(YMM, is_ymm as u32)
    }

    #[inline]
    pub const fn with_lock(self) -> Aux {
        self.set(LOCK, 1)
    }

    /// Of an indirect branch: whether it may land where there is no mark.
    #[inline]
    pub const fn with_untracked(self, is_untracked: bool) -> Aux {
        self.set(UNTRACKED, is_untracked as u32)
    }

    #[inline]
    pub const fn with_base(self) -> Aux {
        self.set(BASE, 1)
    }

    /// With an index that is shifted left by `shift`, from 0 to 3.
    #[inline]
    pub const fn with_index(self, shift: u32) -> Aux {
        debug_assert!(shift < 4);
        self.set(INDEX, 1).set(SCALE, shift)
    }

    #[inline]
    pub const fn with_segment(self, segment: Segment) -> Aux {
        self.set(SEGMENT, segment as u32)
    }

    #[inline]
    pub const fn with_reference(self, reference: Reference) -> Aux {
        self.set(REFERENCE, reference as u32)
    }

    /// Notes, for assembly text, whether the address is that of a spill slot.
    #[inline]
    pub const fn with_spill_slot(self, is_spill_slot: bool) -> Aux {
        self.set(SPILL_SLOT, is_spill_slot as u32)
    }

    /// With the whole shape of `other`'s address.
    #[inline]
    pub const fn with_address_of(self, other: Aux) -> Aux {
        self.set(ADDRESS, other.get(ADDRESS))
    }

    #[inline]
    pub const fn width(self) -> Width {
        Width::ALL[self.get(WIDTH) as usize]
    }

    #[inline]
    pub const fn cond(self) -> Cond {
        Cond::ALL[self.get(COND) as usize]
    }

    #[inline]
    pub const fn is_ymm(self) -> bool {
        self.get(YMM) != 0
    }

    #[inline]
    pub const fn is_untracked(self) -> bool {
        self.get(UNTRACKED) != 0
    }

    #[inline]
    pub const fn is_locked(self) -> bool {
        self.get(LOCK) != 0
    }

    #[inline]
    pub const fn is_spill_slot(self) -> bool {
        self.get(SPILL_SLOT) != 0
    }

    #[inline]
    pub const fn has_base(self) -> bool {
        self.get(BASE) != 0
    }

    #[inline]
    pub const fn has_index(self) -> bool {
        self.get(INDEX) != 0
    }

    /// The number of registers in the address.
    #[inline]
    pub const fn address_regs(self) -> usize {
        (self.get(BASE) + self.get(INDEX)) as usize
    }

    /// How far the index is shifted left.
    #[inline]
    pub const fn shift(self) -> u32 {
        self.get(SCALE)
    }

    #[inline]
    pub const fn segment(self) -> Segment {
        match self.get(SEGMENT) {
            0 => Segment::Default,
            1 => Segment::Fs,
            _ => Segment::Gs,
        }
    }

    #[inline]
    pub const fn reference(self) -> Reference {
        Reference::ALL[self.get(REFERENCE) as usize]
    }
}
