//! The instruction table. An entry is one row, named by its opcode, or the [`Forms`] of one operation.
//!
//! The comments give the operands of the register form, results first. `d=a` is a result tied to `a`, and `d~a` one
//! that prefers it; a register's name is an operand fixed there, and `!` marks an early result. A form with an
//! immediate lacks the last input. A form with memory lacks the operands that memory stands for, and ends with the
//! registers of the address: `ADD.rm` is (d=a, a, address), `ADD.mr` is (b, address), and `ADD.mi` is (address).
//!
//! A row whose registers are of the kind `Vector` serves both lengths: with `Aux::is_ymm` it works on 256 bits.
//! Without VEX, a whole vector in memory must be aligned.

use super::families::*;
use super::modifiers::Width::{W8, W16, W32};
use super::row::Arg::{Imm, Low, Mem, Named, Reg, Rm, Target, Third};
use super::row::Immediate::{self, Byte, Full, Half, Short};
use super::row::Kind::{Exactly, Sized, Vector, Widened, Word, Xmm, Ymm};
use super::row::Sizing::{self, Fixed, Packed, Scalar, Transfer};
use super::row::{Family, Forms, Row, Traits, bare, pseudo, row};
use chordal_mach::{Facts, InstFacts, MemoryForm, Opcode};

/// The names of an operation's forms, and its rows.
type Entry = ([&'static str; 5], Family);

/// One part of the table. It starts with the number of its first row, which is the `END` of the part before it.
macro_rules! table {
    (@name Opcode $name:ident) => { table!(@name Forms $name).rr };
    (@name Forms $name:ident) => { ENTRIES[Name::$name as usize].1.forms(STARTS[Name::$name as usize]) };
    ($first:expr; $($(#[$doc:meta])* $name:ident: $type:ident = $rows:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Name { $($name),* }
        pub(super) const ENTRIES: &[Entry] = &[$((
            [
                stringify!($name),
                concat!(stringify!($name), ".ri"),
                concat!(stringify!($name), ".rm"),
                concat!(stringify!($name), ".mr"),
                concat!(stringify!($name), ".mi"),
            ],
            $rows.family(),
        )),*];
        const STARTS: &[usize] = &starts::<{ ENTRIES.len() + 1 }>($first, ENTRIES);
        pub(super) const END: usize = STARTS[ENTRIES.len()];
        $($(#[$doc])* pub const $name: $type = table!(@name $type $name);)*
    };
}

mod float;
mod general;
mod integer;
mod moves;
mod pseudo;
mod system;

pub use self::{float::*, general::*, integer::*, moves::*, pseudo::*, system::*};

/// In the order of their rows.
const PARTS: [&[Entry]; 6] =
    [general::ENTRIES, system::ENTRIES, float::ENTRIES, integer::ENTRIES, moves::ENTRIES, pseudo::ENTRIES];
/// The number of rows that the parts spell out.
const COUNT: usize = pseudo::END;

const LEAVES: Facts = Facts::BARRIER.union(Facts::LEAVES);
const CALLS: Facts = FENCES.union(Facts::CALL).union(SETS_FLAGS);
const WIDE_64: Traits = Traits::REX_W.union(Traits::ONLY_64);

/// The first row of each entry, and then the row after the last.
const fn starts<const N: usize>(first: usize, entries: &[Entry]) -> [usize; N] {
    let mut starts = [first; N];
    let mut entry = 0;
    while entry < entries.len() {
        starts[entry + 1] = starts[entry] + entries[entry].1.count(5);
        entry += 1;
    }
    starts
}

const FLATTENED: &([Row; COUNT], [InstFacts; COUNT]) = &{
    let mut rows = [pseudo(&[]); COUNT];
    let mut facts = [InstFacts::new("", Facts::empty(), 0); COUNT];
    let (mut part, mut first) = (0, 0);
    while part < PARTS.len() {
        let mut entries = PARTS[part];
        while let [entry, rest @ ..] = entries {
            first = flatten(entry, first, &mut rows, &mut facts);
            entries = rest;
        }
        part += 1;
    }
    (rows, facts)
};

/// Writes the rows of an entry from `first` on, and returns the row after them.
const fn flatten((names, family): &Entry, first: usize, rows: &mut [Row], facts: &mut [InstFacts]) -> usize {
    let (mut form, mut next) = (0, first);
    while form < names.len() {
        if let Some(row) = family.0[form] {
            rows[next] = row;
            facts[next] = InstFacts::new(names[form], row.facts, row.latency);
            let mut nth = 0;
            while nth < row.memory_forms.len() {
                if let Some((operand, form)) = row.memory_forms[nth] {
                    let opcode = family.opcode(first, form);
                    facts[next].memory_forms[nth] = Some(MemoryForm { operand, opcode, least_bytes: row.memory_bytes });
                }
                nth += 1;
            }
            next += 1;
        }
        form += 1;
    }
    next
}

/// For each row, the opcode of its VEX form; and the number of all rows. The VEX forms come last.
const VEX_FORMS: &([Opcode; COUNT], usize) = &{
    let (mut vex_forms, mut count, mut at) = ([Forms::ABSENT; COUNT], COUNT, 0);
    while at < vex_forms.len() {
        if FLATTENED.0[at].with_vex().is_some() {
            vex_forms[at] = Opcode::of_row(count);
            count += 1;
        }
        at += 1;
    }
    (vex_forms, count)
};

const WITH_VEX: ([Row; VEX_FORMS.1], [InstFacts; VEX_FORMS.1]) = {
    let (mut rows, mut facts) = ([FLATTENED.0[0]; VEX_FORMS.1], [FLATTENED.1[0]; VEX_FORMS.1]);
    let (mut at, mut next) = (0, COUNT);
    while at < COUNT {
        (rows[at], facts[at]) = (FLATTENED.0[at], FLATTENED.1[at]);
        if let Some(vex) = rows[at].with_vex() {
            (rows[next], facts[next]) = (vex, facts[at]);
            next += 1;
        }
        at += 1;
    }
    (rows, facts)
};

pub static ROWS: [Row; VEX_FORMS.1] = WITH_VEX.0;
pub static FACTS: [InstFacts; VEX_FORMS.1] = WITH_VEX.1;

/// The opcode that does the same with a VEX prefix, or [`Forms::ABSENT`].
#[inline]
pub fn vex_form(opcode: Opcode) -> Opcode {
    opcode.row().and_then(|row| VEX_FORMS.0.get(row).copied()).unwrap_or(Forms::ABSENT)
}

/// The row of an opcode that is not generic.
#[inline]
pub fn row_of(opcode: Opcode) -> &'static Row {
    &ROWS[usize::from(opcode.0 - Opcode::FIRST_ROW)]
}
