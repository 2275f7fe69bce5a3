//! Debug information in DWARF's own terms.

use super::{G, Handle, V, methods};
use crate::convert::{Array, Choice, Text, enumerations, required};
use crate::error::Failure;
use crate::header::structs;
use chordal::Builder;
use chordal::ir::{Datum, DebugEntry, InlinedCall, Part, Term};

type E = Handle<DebugEntry>;

enumerations! {
    enum TermKind "chordal_term_kind" "CHORDAL_TERM_": Value Constant Address Operation Load;
    enum DatumKind "chordal_datum_kind" "CHORDAL_DATUM_": Flag Unsigned Signed Text Bytes Entry File Place;
}

structs! {
    /// One step of a program for the debugger. Each kind reads only its own fields.
    struct RawTerm = "chordal_term" {
        kind: Choice<TermKind>,
        /// The constant, the bytes to add to an address, DWARF's code of the operation, or the bytes to load.
        number: i64,
        value: V,
        global: G,
    }

    /// Where some bytes of a variable are. A size of UINT32_MAX is all the rest.
    struct RawPart<'a> = "chordal_part" {
        offset: u32,
        size: u32,
        in_memory: bool,
        terms: Array<'a, RawTerm>,
        count: usize,
    }

    /// The value of an attribute. Each kind reads only its own fields.
    struct RawDatum<'a> = "chordal_datum" {
        kind: Choice<DatumKind>,
        number: i64,
        /// A text, or the name of a file.
        text: Text<'a>,
        entry: E,
        /// So many bytes, or parts of a place.
        count: usize,
        bytes: Array<'a, u8>,
        parts: Array<'a, RawPart<'a>>,
    }
}

fn terms(raw: &RawPart) -> Result<Vec<Term>, Failure> {
    let term = |raw: &RawTerm| {
        Ok(match raw.kind.get()? {
            TermKind::Value => Term::Value(raw.value.get()),
            TermKind::Constant => Term::Constant(raw.number as u64),
            TermKind::Address => Term::Address(raw.global.get(), raw.number),
            TermKind::Operation => Term::Operation(raw.number.try_into()?),
            TermKind::Load => Term::Load(raw.number.try_into()?),
        })
    };
    raw.terms.get(raw.count)?.iter().map(term).collect()
}

fn part<'a>(raw: &RawPart, terms: &'a [Term]) -> Part<'a> {
    Part { offset: raw.offset, size: raw.size, in_memory: raw.in_memory, terms }
}

fn set_attribute(b: &mut Builder, entry: DebugEntry, attribute: u16, raw: &RawDatum) -> Result<(), Failure> {
    let (programs, parts): (Vec<_>, Vec<_>);
    let datum = match raw.kind.get()? {
        DatumKind::Flag => Datum::Flag,
        DatumKind::Unsigned => Datum::Unsigned(raw.number as u64),
        DatumKind::Signed => Datum::Signed(raw.number),
        DatumKind::Text => Datum::Text(raw.text.bytes()?),
        DatumKind::Bytes => Datum::Bytes(raw.bytes.get(raw.count)?),
        DatumKind::Entry => Datum::Entry(raw.entry.get()),
        DatumKind::File => Datum::File(raw.text.get()?),
        DatumKind::Place => {
            let places = raw.parts.get(raw.count)?;
            programs = places.iter().map(terms).collect::<Result<_, _>>()?;
            parts = places.iter().zip(&programs).map(|(raw, terms)| part(raw, terms)).collect();
            Datum::Place(&parts)
        }
    };
    b.set_debug_attribute(entry, attribute, datum);
    Ok(())
}

methods! {
    //! Debug information in DWARF's own terms. A scope or an inlined call of all zeros is none.
    |b, types|
    chordal_debug_unit() -> E = b.debug_unit();
    chordal_debug_entry(tag: u16, parent: E) -> E = b.debug_entry(tag, parent.get());
    chordal_set_debug_attribute(entry: E, attribute: u16, datum: Option<&RawDatum>) =
        set_attribute(b, entry.get(), attribute, required(datum)?)?;
    chordal_set_subprogram(entry: E) = b.set_subprogram(entry.get());
    chordal_set_scope(scope: E, inlined_at: Handle<InlinedCall>) = b.set_scope(scope.optional(), inlined_at.optional());
    chordal_inlined_call() -> Handle<InlinedCall> = b.inlined_call();
    chordal_mark_statement() = b.mark_statement();
    chordal_bind(variable: E, place: Option<&RawPart>) = b.bind(variable.get(), part(required(place)?, &terms(required(place)?)?));
}
