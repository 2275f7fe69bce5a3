//! What a row of the instruction table is, and the families of rows that the table is written in.
//!
//! A row lists its arguments in Intel's order, destination first. Each says where it goes in the encoding, and at
//! which position it is among the instruction's operands. The encoder, the printer and the assembler read nothing else.

use super::modifiers::{Aux, Width};
use chordal_mach::{Facts, Opcode};

/// The rows of one operation. A form that it does not have is [`Forms::ABSENT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forms {
    /// Only registers.
    pub rr: Opcode,
    /// Registers and an immediate.
    pub ri: Opcode,
    /// The last source is in memory.
    pub rm: Opcode,
    /// The destination, or the first side of a comparison, is in memory.
    pub mr: Opcode,
    /// Memory and an immediate.
    pub mi: Opcode,
}

impl Forms {
    pub const ABSENT: Opcode = Opcode(u16::MAX);
}

/// The position of a form in a [`Family`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Rr,
    Ri,
    Rm,
    Mr,
    Mi,
}

/// Which registers an argument names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// General ones, at the instruction's width.
    Sized,
    /// General ones, at this width.
    Exactly(Width),
    /// General ones, as wide as a pointer.
    Word,
    /// General ones, at the instruction's width but at least 32 bits.
    Widened,
    Xmm,
    Ymm,
    /// `Xmm` or `Ymm`, by the instruction's length.
    Vector,
}

impl Kind {
    #[inline]
    pub const fn is_vector(self) -> bool {
        matches!(self, Kind::Xmm | Kind::Ymm | Kind::Vector)
    }

    /// Whether it names a register of 256 bits in an instruction with this `aux`.
    pub fn is_ymm(self, aux: Aux) -> bool {
        self == Kind::Ymm || (self == Kind::Vector && aux.is_ymm())
    }
}

/// The range of an immediate, and the shorter encodings that some of its values have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    /// As wide as the instruction, but at most 32 bits.
    Full,
    /// Like `Full`, or one signed byte under the opcode two further on.
    Short,
    /// As wide as the instruction, even at 64 bits.
    Literal,
    Byte,
    /// A byte, or nothing for a count of one.
    Count,
    Half,
    /// Four bytes of zero, as the distance to the next instruction.
    Next,
    /// Four bytes that the linker completes with the distance to the GOT.
    Got,
}

/// An argument. The numbers are positions among the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    None,
    /// A register in the `reg` field of the ModRM byte.
    Reg(u8, Kind),
    /// A register in the `r/m` field.
    Rm(u8, Kind),
    /// A register in the low bits of the opcode.
    Low(u8, Kind),
    /// A register in the `vvvv` field of a VEX prefix.
    Third(u8, Kind),
    /// A register in the high bits of a last byte.
    Fourth(u8, Kind),
    /// An address, whose registers start at this position.
    Mem(u8),
    Imm(Immediate),
    /// A register that only the text names.
    Named(&'static str),
    /// The anchor, as a distance from the next instruction.
    Target,
}

impl Arg {
    /// The position and the kind of the register that it names, unless only the text names it.
    #[inline]
    pub const fn register(self) -> Option<(u8, Kind)> {
        match self {
            Arg::Reg(at, kind) | Arg::Rm(at, kind) | Arg::Low(at, kind) => Some((at, kind)),
            Arg::Third(at, kind) | Arg::Fourth(at, kind) => Some((at, kind)),
            _ => None,
        }
    }
}

/// How the instruction's width shows in its bytes and its mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizing {
    /// It has none.
    Fixed,
    /// In the opcode's lowest bit, a prefix or REX.W; and as `b`, `w`, `l` or `q`. It is at least the width given.
    Int(Width),
    /// In REX.W; and as `d` or `q`.
    Transfer,
    /// In the prefix `F3` or `F2`; and as `s` or `d`.
    Scalar,
    /// In no prefix or `66`; and as `s` or `d`.
    Packed,
    /// In the `W` bit of a VEX prefix; and as `s` or `d`.
    Fused,
    /// It is as wide as a pointer without saying so; `l` or `q`.
    Word,
    /// It stands for other instructions, and has neither bytes nor text.
    Pseudo,
}

bitflags::bitflags! {
    /// Oddities of a row.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// The condition is added to the opcode and to the mnemonic.
        const CONDITIONAL = 1;
        /// Its text has a star before the argument.
        const INDIRECT = 1 << 1;
        /// It keeps the rest of its result's register, and so waits for whatever wrote that last.
        const MERGES = 1 << 2;
        const ONLY_64 = 1 << 3;
        const REX_W = 1 << 4;
        /// It sets the zero and sign flags from its result.
        const TESTS_RESULT = 1 << 5;
        /// It clears the carry and overflow flags.
        const CLEARS_CARRY = 1 << 6;
        const ONLY_32 = 1 << 7;
        /// It has a VEX prefix.
        const VEX = 1 << 8;
        /// Its text has a `v` before the mnemonic.
        const LEADING_V = 1 << 9;
        /// The `W` bit of its VEX prefix is set, in either mode.
        const VEX_W = 1 << 10;
        /// It always works on 256 bits.
        const VEX_L = 1 << 11;
        /// With a VEX prefix it works on 256 bits if [`Aux::is_ymm`], and otherwise on 128.
        const EITHER_LENGTH = 1 << 12;
        /// With a VEX prefix its mnemonic ends in `x` or `y`.
        const SPELLS_LENGTH = 1 << 13;
        /// It is an SSE instruction without a VEX form.
        const NO_VEX = 1 << 14;
    }
}

/// One form of one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub mnemonic: &'static str,
    pub args: [Arg; 4],
    /// What the index of its address is.
    pub index: Kind,
    pub sizing: Sizing,
    /// A prefix that is part of the opcode, or zero.
    pub prefix: u8,
    /// Up to three bytes, the first of them highest.
    pub opcode: u32,
    /// What fills the `reg` field if no argument does.
    pub digit: u8,
    /// The opcode of a shorter form without a ModRM byte, for the accumulator; or zero.
    pub accumulator: u8,
    pub traits: Traits,
    pub facts: Facts,
    pub latency: u8,
    /// For an input, the form that reads it from memory.
    pub memory_forms: [Option<(u8, Form)>; 2],
    /// How much such a form reads, if that may be more than its input has.
    pub memory_bytes: u8,
}

/// The cycles that a load from the first-level cache takes.
const LOAD_LATENCY: u8 = 4;

pub const fn row(mnemonic: &'static str, sizing: Sizing, opcode: u32, list: &[Arg]) -> Row {
    let (mut args, mut at) = ([Arg::None; 4], 0);
    let mut traits = Traits::empty();
    while at < list.len() {
        args[at] = list[at];
        match list[at].register() {
            Some((_, Kind::Ymm)) => traits = Traits::VEX_L,
            Some((_, Kind::Vector)) => traits = Traits::EITHER_LENGTH,
            _ => {}
        }
        at += 1;
    }
    Row {
        mnemonic,
        args,
        index: Kind::Word,
        sizing,
        prefix: 0,
        opcode,
        digit: 0,
        accumulator: 0,
        traits,
        facts: Facts::empty(),
        latency: 1,
        memory_forms: [None; 2],
        memory_bytes: 0,
    }
}

/// An instruction without arguments.
pub const fn bare(mnemonic: &'static str, opcode: u32) -> Row {
    row(mnemonic, Sizing::Fixed, opcode, &[])
}

/// A row that expansion replaces.
pub const fn pseudo(args: &[Arg]) -> Row {
    row("", Sizing::Pseudo, 0, args)
}

impl Row {
    pub const fn prefix(self, prefix: u8) -> Row {
        Row { prefix, ..self }
    }

    pub const fn digit(self, digit: u8) -> Row {
        Row { digit, ..self }
    }

    pub const fn accumulator(self, accumulator: u8) -> Row {
        Row { accumulator, ..self }
    }

    pub const fn traits(self, traits: Traits) -> Row {
        Row { traits: self.traits.union(traits), ..self }
    }

    pub const fn facts(self, facts: Facts) -> Row {
        Row { facts: self.facts.union(facts), ..self }
    }

    pub const fn latency(self, latency: u8) -> Row {
        Row { latency, ..self }
    }

    pub const fn loads(self) -> Row {
        self.facts(Facts::LOADS).latency(self.latency + LOAD_LATENCY)
    }

    pub const fn stores(self) -> Row {
        self.facts(Facts::STORES)
    }

    /// It reads its memory argument and writes it back.
    pub const fn updates(self) -> Row {
        self.loads().stores()
    }

    pub const fn folds(mut self, operand: u8, form: Form) -> Row {
        self.memory_forms[self.memory_forms[0].is_some() as usize] = Some((operand, form));
        self
    }

    /// The same row with an address in the place of its `r/m` register. The address's registers start at `first`.
    pub const fn in_memory(mut self, first: u8) -> Row {
        let mut at = 0;
        while at < self.args.len() {
            if let Arg::Rm(..) = self.args[at] {
                self.args[at] = Arg::Mem(first);
            }
            at += 1;
        }
        Row { facts: self.facts.difference(Facts::COMMUTES), memory_forms: [None; 2], accumulator: 0, ..self }
    }

    /// The position of the address's first register, if the row has an address.
    #[inline]
    pub fn address_at(&self) -> Option<usize> {
        self.args.iter().find_map(|arg| if let Arg::Mem(at) = arg { Some(usize::from(*at)) } else { None })
    }

    /// The family with this row as its register form, and one that reads the `r/m` operand, the last, from memory.
    pub const fn or_memory(self) -> Family {
        let mut at = 0;
        loop {
            if let Arg::Rm(last, _) = self.args[at] {
                return Family::EMPTY.rr(self.folds(last, Form::Rm)).rm(self.in_memory(last).loads());
            }
            at += 1;
        }
    }

    /// As [`Row::or_memory`], for a memory form that reads a whole vector, which without VEX is aligned.
    pub const fn or_vector(self) -> Family {
        Row { memory_bytes: 16, ..self }.or_memory()
    }

    /// The family with this row, whose result is its `r/m` operand, and one that stores the result: (input, address).
    pub const fn or_store(self) -> Family {
        let [_, Arg::Reg(1, kind), last, _] = self.args else { panic!("the row has another shape") };
        self.family().mr(Row { args: [Arg::Mem(1), Arg::Reg(0, kind), last, Arg::None], ..self }.stores())
    }

    /// The family of just this row.
    pub const fn family(self) -> Family {
        Family::EMPTY.rr(self)
    }
}

/// The rows of one operation, by [`Form`].
#[derive(Clone, Copy)]
pub struct Family(pub [Option<Row>; 5]);

impl Family {
    pub const EMPTY: Family = Family([None; 5]);

    const fn with(mut self, form: Form, row: Row) -> Family {
        self.0[form as usize] = Some(row);
        self
    }

    pub const fn rr(self, row: Row) -> Family {
        self.with(Form::Rr, row)
    }

    pub const fn ri(self, row: Row) -> Family {
        self.with(Form::Ri, row)
    }

    pub const fn rm(self, row: Row) -> Family {
        self.with(Form::Rm, row)
    }

    pub const fn mr(self, row: Row) -> Family {
        self.with(Form::Mr, row)
    }

    pub const fn mi(self, row: Row) -> Family {
        self.with(Form::Mi, row)
    }

    /// With `facts` and `traits` added to every row.
    pub const fn all(mut self, facts: Facts, traits: Traits) -> Family {
        let mut at = 0;
        while at < self.0.len() {
            if let Some(row) = self.0[at] {
                self.0[at] = Some(row.facts(facts).traits(traits));
            }
            at += 1;
        }
        self
    }

    pub const fn commutes(self) -> Family {
        self.rr(self.0[Form::Rr as usize].unwrap().facts(Facts::COMMUTES))
    }

    pub const fn family(self) -> Family {
        self
    }

    /// The number of rows among the first `forms` forms.
    pub const fn count(&self, forms: usize) -> usize {
        if forms == 0 { 0 } else { self.count(forms - 1) + self.0[forms - 1].is_some() as usize }
    }

    /// The opcode of a form, if the family's rows start at `first`.
    pub const fn opcode(&self, first: usize, form: Form) -> Opcode {
        if self.0[form as usize].is_some() { Opcode::of_row(first + self.count(form as usize)) } else { Forms::ABSENT }
    }

    /// The opcodes of all its forms, if its rows start at `first`.
    pub const fn forms(&self, first: usize) -> Forms {
        Forms {
            rr: self.opcode(first, Form::Rr),
            ri: self.opcode(first, Form::Ri),
            rm: self.opcode(first, Form::Rm),
            mr: self.opcode(first, Form::Mr),
            mi: self.opcode(first, Form::Mi),
        }
    }
}
