//! What an instruction's `aux` word says: operand sizes, a condition, a shift, the form of an address.

use chordal_mach::{Inst, RealInst};

/// Declares a small enumeration whose discriminants are its encodings, with the spelling of each.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn text(self) -> &'static str {
                [$($text),*][self as usize]
            }
        }
    };
}

spelled! {
    /// The size of a value or a lane. An integer register is a `w` for all sizes below `D`.
    Size { B "b", H "h", S "s", D "d", Q "q" }
}

impl Size {
    /// The size of 1, 2, 4, 8 or 16 bytes.
    #[inline]
    pub fn of_bytes(bytes: u32) -> Size {
        Size::ALL[bytes.trailing_zeros() as usize]
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        1 << self as u32
    }

    #[inline]
    pub fn bits(self) -> u32 {
        8 << self as u32
    }

    pub fn doubled(self) -> Size {
        Size::ALL[self as usize + 1]
    }
}

spelled! {
    /// A test of the flags. Each stands beside its negation.
    Cond {
        Eq "eq", Ne "ne", Hs "hs", Lo "lo", Mi "mi", Pl "pl", Vs "vs", Vc "vc",
        Hi "hi", Ls "ls", Ge "ge", Lt "lt", Gt "gt", Le "le",
    }
}

impl Cond {
    #[inline]
    pub fn negated(self) -> Cond {
        Cond::ALL[self as usize ^ 1]
    }
}

spelled! {
    /// What happens to the last register operand before it is used: a shift, or an extension and then a left shift.
    Modifier {
        Lsl "lsl", Lsr "lsr", Asr "asr", Ror "ror",
        Uxtb "uxtb", Uxth "uxth", Uxtw "uxtw", Uxtx "uxtx", Sxtb "sxtb", Sxth "sxth", Sxtw "sxtw", Sxtx "sxtx",
    }
}

impl Modifier {
    /// The extension of a value of this size.
    #[inline]
    pub fn extension(size: Size, signed: bool) -> Modifier {
        Modifier::ALL[if signed { Modifier::Sxtb } else { Modifier::Uxtb } as usize + size as usize]
    }

    /// The encoding of an extension, or `None` for a shift.
    #[inline]
    pub fn option(self) -> Option<u32> {
        (self as u32).checked_sub(Modifier::Uxtb as u32)
    }

    /// Whether it reads all 64 bits of an index.
    pub fn reads_doubleword(self) -> bool {
        matches!(self, Modifier::Lsl | Modifier::Uxtx | Modifier::Sxtx)
    }
}

/// How a load or store finds its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The base plus `disp`, or plus the low bits of the anchor's address.
    Offset,
    /// The base plus a modified index register.
    Indexed,
    /// Adds `disp` to the base register before the access.
    PreIndex,
    PostIndex,
}

impl Mode {
    pub const ALL: &[Mode] = &[Mode::Offset, Mode::Indexed, Mode::PreIndex, Mode::PostIndex];
}

spelled! {
    /// Which address of an anchor an instruction takes its page or its low bits from.
    Reference {
        Direct "",
        Got "got",
        /// The GOT entry that holds a thread-local variable's offset.
        GotThreadOffset "gottprel",
        Descriptor "tlsdesc",
        /// Bits 12 to 23 of the offset from the thread pointer.
        ThreadOffsetHigh "tprel_hi12",
        ThreadOffsetLow "tprel_lo12_nc",
    }
}

spelled! {
    /// Whether an atomic operation acquires, releases, or does both.
    Order { Relaxed "", Acquire "a", Release "l", Both "al" }
}

/// The packed word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape(pub u32);

/// Declares each part of a shape, with its position and width.
macro_rules! parts {
    ($($(#[$doc:meta])* $get:ident $with:ident: $ty:ty = $shift:tt $width:tt |$bits:ident| $decode:expr;)*) => {
        impl Shape {$(
            $(#[$doc])*
            #[inline]
            pub fn $get(self) -> $ty {
                let $bits = self.0 >> $shift & ((1 << $width) - 1);
                $decode
            }

            #[inline]
            pub const fn $with(self, value: $ty) -> Shape {
                debug_assert!((value as u32) < 1 << $width);
                Shape(self.0 & !(((1 << $width) - 1) << $shift) | (value as u32) << $shift)
            }
        )*}
    };
}

parts! {
    /// Of the operation, the memory access, the lanes, or the float side of a conversion.
    size with_size: Size = 0 3 |bits| Size::ALL[bits as usize];
    /// Of the other side of a conversion, or of the register that a signed load fills.
    other with_other: Size = 3 3 |bits| Size::ALL[bits as usize];
    /// A vector has 64 bits rather than 128.
    half with_half: bool = 6 1 |bits| bits != 0;
    cond with_cond: Cond = 7 4 |bits| Cond::ALL[bits as usize];
    modifier with_modifier: Modifier = 11 4 |bits| Modifier::ALL[bits as usize];
    /// A shift, a bit position, a lane, or the flags that a conditional compare sets.
    amount with_amount: u32 = 15 7 |bits| bits;
    mode with_mode: Mode = 22 2 |bits| Mode::ALL[bits as usize];
    reference with_reference: Reference = 24 3 |bits| Reference::ALL[bits as usize];
    /// Peepholes must leave the instruction as it is and move nothing across it.
    exact with_exact: bool = 27 1 |bits| bits != 0;
    /// A row on lanes works on the lowest alone.
    scalar with_scalar: bool = 28 1 |bits| bits != 0;
    order with_order: Order = 29 2 |bits| Order::ALL[bits as usize];
}

impl Shape {
    /// A shape for each way in which a row's mnemonic and registers can be spelled.
    pub fn spellings() -> impl Iterator<Item = Shape> {
        Size::ALL.iter().flat_map(|size| {
            let plain = size.shape().with_other(Size::S);
            let others = [plain.with_other(Size::H), plain.with_other(Size::D)];
            let orders = Order::ALL.iter().map(move |&order| plain.with_order(order));
            orders.chain([plain.with_half(true), plain.with_scalar(true)]).chain(others)
        })
    }

    /// How many lanes a vector has.
    #[inline]
    pub fn lanes(self) -> u32 {
        Size::Q.bytes() >> self.size() as u32 >> u32::from(self.half())
    }

    #[inline]
    pub const fn shifted(self, modifier: Modifier, amount: u32) -> Shape {
        self.with_modifier(modifier).with_amount(amount)
    }
}

impl Size {
    #[inline]
    pub const fn shape(self) -> Shape {
        Shape(self as u32)
    }
}

/// An instruction that has a shape.
pub(super) trait Shaped {
    fn shape(&self) -> Shape;
    fn shaped(self, shape: Shape) -> Self;
}

macro_rules! shaped {
    ($($inst:ty),*) => {$(
        impl Shaped for $inst {
            #[inline]
            fn shape(&self) -> Shape {
                Shape(self.aux)
            }

            #[inline]
            fn shaped(self, shape: Shape) -> Self {
                self.aux(shape.0)
            }
        }
    )*};
}

shaped!(Inst, RealInst);
