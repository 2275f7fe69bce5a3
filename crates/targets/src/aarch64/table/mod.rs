//! The instruction table. One row gives an instruction's text, bits, operands and facts.
//!
//! The everyday aliases (`cmp`, `lsl`, `cset`) are rows of their own. The first opcodes stand for sequences, which
//! expansion spells out once registers and frame offsets are known. Each file here holds a stretch of rows, in families
//! that differ only in their names and bits:
//!
//! ```text
//! sizing, [fields] latency FACTS: OPCODE "mnemonic" bits, OPCODE "mnemonic" bits;
//! ```

use super::field::Field::{self, *};
use super::field::View::*;
use super::shape::Size;
use super::sizing::Sizing::{self, *};
use super::sizing::*;
use chordal_mach::{Facts, InstFacts, Opcode};

pub(super) use control::{INNER_SHAREABLE, INNER_SHAREABLE_LOADS, THREAD_POINTER};

/// A real instruction.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub mnemonic: &'static str,
    pub bits: u32,
    pub sizing: Sizing,
    pub fields: &'static [Field],
}

impl Row {
    /// How many registers come before the first that belongs to an address.
    pub fn data_registers(&self) -> usize {
        self.fields.iter().map(Field::data_registers).sum()
    }
}

/// The row of a real instruction.
#[inline]
pub(super) fn row(opcode: Opcode) -> Option<&'static Row> {
    TABLE.0.get(opcode.row()?.checked_sub(sequences::END)?)
}

pub(super) fn rows() -> impl Iterator<Item = (Opcode, &'static Row)> {
    (sequences::END..).map(Opcode::of_row).zip(&TABLE.0)
}

pub(super) const FACTS: &[InstFacts] = &TABLE.1;

struct Family {
    /// The opcode's name, the mnemonic and the bits.
    members: &'static [(&'static str, &'static str, u32)],
    sizing: Sizing,
    fields: &'static [Field],
    latency: u8,
    facts: Facts,
}

/// Numbers opcodes from `$first` on.
macro_rules! opcodes {
    ($first:expr; $($(#[$doc:meta])* $name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "the variants only count the rows")]
        enum Position { $($name,)* End }

        pub(super) const END: usize = $first + Position::End as usize;

        #[allow(dead_code, reason = "inline assembly finds a row by its mnemonic")]
        pub(super) mod op {
            use super::*;
            $($(#[$doc])* pub const $name: Opcode = Opcode::of_row($first + Position::$name as usize);)*
        }
    };
}

/// The rows of one file, which follow those of the file `$previous`.
macro_rules! families {
    (
        after $previous:ident;
        $($sizing:expr, $fields:tt $latency:literal $($fact:ident)*: $($name:ident $text:literal $bits:literal),+;)*
    ) => {
        opcodes!($previous::END; $($($name)+)*);

        pub(super) const FAMILIES: &[Family] = &[$(Family {
            members: &[$((stringify!($name), $text, $bits)),+],
            sizing: $sizing,
            fields: &$fields,
            latency: $latency,
            facts: Facts::empty()$(.union(Facts::$fact))*,
        }),*];
    };
}

mod control;
mod crypto;
mod float;
mod float_lanes;
mod integer;
mod lanes;
mod memory;
mod moves;
mod sequences;

/// Lists the files in the order of their opcodes.
macro_rules! files {
    ($($file:ident)*) => {
        pub(super) mod op {
            pub use super::sequences::op::*;
            $(#[allow(unused_imports, reason = "inline assembly finds a row by its mnemonic")]
            pub use super::$file::op::*;)*
        }

        const FILES: &[(&[Family], usize)] = &[$(($file::FAMILIES, $file::END)),*];
    };
}

files!(integer memory control float lanes float_lanes moves crypto);

const OPCODES: usize = FILES[FILES.len() - 1].1;

static TABLE: ([Row; OPCODES - sequences::END], [InstFacts; OPCODES]) = {
    let mut rows = [Row { mnemonic: "", bits: 0, sizing: Unsized, fields: &[] }; OPCODES - sequences::END];
    let mut all = [sequences::FACTS[0]; OPCODES];
    all.split_at_mut(sequences::END).0.copy_from_slice(sequences::FACTS);
    let (mut at, mut files) = (sequences::END, FILES);
    while let [(families, end), other_files @ ..] = files {
        let mut families = *families;
        while let [Family { members, sizing, fields, latency, facts }, other_families @ ..] = families {
            let mut members = *members;
            while let [(name, mnemonic, bits), other_members @ ..] = members {
                rows[at - sequences::END] = Row { mnemonic, bits: *bits, sizing: *sizing, fields };
                all[at] = InstFacts::new(name, *facts, *latency);
                at += 1;
                members = other_members;
            }
            families = other_families;
        }
        assert!(at == *end, "the files are listed in the order in which they follow each other");
        files = other_files;
    }
    (rows, all)
};

const RD: Field = Reg(Int, 0);
const RN: Field = Reg(Int, 5);
const RA: Field = Reg(Int, 10);
const RM: Field = Reg(Int, 16);
const RD_SP: Field = Reg(IntOrSp, 0);
const RN_SP: Field = Reg(IntOrSp, 5);
const WN: Field = Reg(Word, 5);
const WM: Field = Reg(Word, 16);
const XD: Field = Reg(Doubleword, 0);
const XN: Field = Reg(Doubleword, 5);
const XA: Field = Reg(Doubleword, 10);
const XM: Field = Reg(Doubleword, 16);
const FD: Field = Reg(Float, 0);
const FN: Field = Reg(Float, 5);
const FA: Field = Reg(Float, 10);
const FM: Field = Reg(Float, 16);
const VD: Field = Reg(Vector, 0);
const VN: Field = Reg(Vector, 5);
const VM: Field = Reg(Vector, 16);
const VA: Field = Reg(Vector, 10);
const WIDE_D: Field = Reg(Wide, 0);
const WIDE_N: Field = Reg(Wide, 5);
const WIDE_M: Field = Reg(Wide, 16);
