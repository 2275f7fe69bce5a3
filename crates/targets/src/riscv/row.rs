//! The vocabulary of the instruction table: what a row holds, and what an instruction's `aux` means.

use super::compress::Short;
use chordal_mach::{Class, Facts, RelocKind};

/// A register field, by the position of its lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Rd = 7,
    Rs1 = 15,
    Rs2 = 20,
    Rs3 = 27,
}

/// One operand as assembly writes it, which also says where its bits go. Registers are taken from the instruction
/// in this order, and a number from its `imm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Reg(Class, Field),
    /// One register in both source fields.
    FloatTwice,
    /// Twelve bits with a sign, or the low part of an address.
    Immediate,
    /// A shift amount of this many bits.
    Shift(u8),
    /// Twenty bits without a sign, or the high part of an address.
    Upper,
    /// `offset(base)`, with the offset where `Immediate` has it.
    LoadAddress,
    /// `offset(base)`, with the offset split around the register fields.
    StoreAddress,
    /// `(base)`. The mnemonic gets the suffix of the [`Order`] in `aux`.
    AtomicAddress,
    /// The [`Rounding`] in `aux`.
    Rounding,
    /// The accesses before and after a fence: two sets of `iorw` in the eight bits of `imm`.
    FenceSets,
    /// The label in the anchor.
    Label,
    /// The symbol in the anchor. The row is an `auipc` and a `jalr` through this register.
    Callee(u8),
}

/// One form of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Empty for a row that expansion replaces.
    pub mnemonic: &'static str,
    /// The instruction with zero in every operand.
    pub bits: u32,
    pub args: &'static [Arg],
    pub short: Short,
    pub facts: Facts,
    pub latency: u8,
}

pub const fn row(mnemonic: &'static str, bits: u32, args: &'static [Arg]) -> Row {
    Row { mnemonic, bits, args, short: Short::None, facts: Facts::empty(), latency: 1 }
}

/// A row that stands for a sequence.
pub const PSEUDO: Row = row("", 0, &[]);

impl Row {
    pub const fn short(self, short: Short) -> Row {
        Row { short, ..self }
    }

    pub const fn facts(self, facts: Facts) -> Row {
        Row { facts: self.facts.union(facts), ..self }
    }

    pub const fn commutes(self) -> Row {
        self.facts(Facts::COMMUTES)
    }

    pub const fn latency(self, latency: u8) -> Row {
        Row { latency, ..self }
    }

    /// Whether its last operand is `offset(base)`.
    pub fn has_offset(&self) -> bool {
        matches!(self.args, [.., Arg::LoadAddress | Arg::StoreAddress])
    }
}

/// How an instruction with an anchor refers to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// Relative to the program counter. The low part's anchor is the label of the `auipc` with the high part,
    /// whichever of the first four kinds that has.
    Relative,
    /// To its entry in the GOT.
    Got,
    /// To the GOT entry with its offset from the thread pointer.
    InitialExec,
    /// To the GOT entries that `__tls_get_addr` takes.
    GeneralDynamic,
    /// Relative to the thread pointer.
    LocalExec,
}

impl Reference {
    pub const ALL: [Reference; 5] = {
        use Reference::*;
        [Relative, Got, InitialExec, GeneralDynamic, LocalExec]
    };

    /// The assembler's operator and the relocation for the part of the address that `arg` holds.
    pub(super) fn part(self, arg: Arg) -> (&'static str, RelocKind) {
        match (self, arg) {
            (Reference::Relative, Arg::Upper) => ("%pcrel_hi", RelocKind::RiscvHigh),
            (Reference::Got, Arg::Upper) => ("%got_pcrel_hi", RelocKind::RiscvSlotHigh),
            (Reference::InitialExec, Arg::Upper) => ("%tls_ie_pcrel_hi", RelocKind::RiscvThreadOffsetSlotHigh),
            (Reference::GeneralDynamic, Arg::Upper) => ("%tls_gd_pcrel_hi", RelocKind::RiscvThreadIndexHigh),
            (Reference::LocalExec, Arg::Upper) => ("%tprel_hi", RelocKind::RiscvThreadOffsetHigh),
            (Reference::LocalExec, Arg::StoreAddress) => ("%tprel_lo", RelocKind::RiscvThreadOffsetLowStore),
            (Reference::LocalExec, _) => ("%tprel_lo", RelocKind::RiscvThreadOffsetLow),
            (_, Arg::StoreAddress) => ("%pcrel_lo", RelocKind::RiscvLowStore),
            (_, _) => ("%pcrel_lo", RelocKind::RiscvLow),
        }
    }
}

/// The acquire and release bits of an atomic instruction.
pub struct Order;

impl Order {
    pub const RELEASE: u32 = 1;
    pub const ACQUIRE: u32 = 2;
    pub(super) const SUFFIXES: [&str; 4] = ["", ".rl", ".aq", ".aqrl"];
}

/// How a float operation rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// As the control register says. Assembly leaves it out.
    Dynamic,
    TowardsZero,
}

impl Rounding {
    pub const ALL: [Rounding; 2] = [Rounding::Dynamic, Rounding::TowardsZero];

    pub(super) fn name(self) -> &'static str {
        ["dyn", "rtz"][self as usize]
    }

    pub(super) fn bits(self) -> u32 {
        match self {
            Rounding::Dynamic => 7,
            Rounding::TowardsZero => 1,
        }
    }
}
