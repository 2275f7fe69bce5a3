//! Debug information in DWARF's own terms: a tree of entries, the scopes that code is in, and where variables are.

use crate::layer::{Body, Handle, Unit};
use crate::{Builder, DebugEntry, Global, InlinedCall, Value, check_type};
use chordal_ir::debug::{self as dwarf, Binding, Descriptions, Entry, EntryId, Notes, OPERATIONS, Source, dw};
use chordal_ir::{self as ir, Build, SourcePos};

/// The value of an attribute.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Datum<'a> {
    /// The attribute is there, and says no more.
    Flag,
    /// A number, or one of DWARF's constants.
    Unsigned(u64),
    /// A number that may be negative.
    Signed(i64),
    /// A name, or any other text.
    Text(&'a [u8]),
    /// A constant that is wider than 64 bits, least significant byte first.
    Bytes(&'a [u8]),
    /// Another entry.
    Entry(DebugEntry),
    /// A source file, by the name that [`set_position`](Builder::set_position) has for it.
    File(&'a str),
    /// Where a static variable is, or how to compute a member's address or a bound.
    Place(&'a [Part<'a>]),
}

/// Where some bytes of a variable are: a program for the debugger's stack machine, whose cells are words.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// The first of the bytes.
    pub offset: u32,
    /// How many they are; `u32::MAX` is all the rest.
    pub size: u32,
    /// The program gives the address of the bytes, and not the bytes themselves.
    pub in_memory: bool,
    /// None if the bytes are nowhere. A lone value or constant may be wider than a word.
    pub terms: &'a [Term],
}

/// One step of a [`Part`]'s program.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Term {
    /// Pushes a value of the current function.
    Value(Value),
    /// Pushes a number.
    Constant(u64),
    /// Pushes the address of a global, plus so many bytes.
    Address(Global, i64),
    /// One of DWARF's operations on the stack alone, such as `DW_OP_plus`.
    Operation(u8),
    /// Replaces an address by this many bytes from there.
    Load(u8),
}

impl Builder {
    /// The entry of the compilation unit. This makes the output have debug information.
    #[track_caller]
    pub fn debug_unit(&mut self) -> DebugEntry {
        self.attempt("debug_unit", |unit, _| {
            unit.module.descriptions.get_or_insert_default();
            Ok(DebugEntry(Handle::new(unit.tag, Descriptions::UNIT.index())))
        })
    }

    /// Adds an entry with one of DWARF's tags as the last child of another.
    #[track_caller]
    pub fn debug_entry(&mut self, tag: u16, parent: DebugEntry) -> DebugEntry {
        self.attempt("debug_entry", |unit, _| {
            let (tag, parent) = (dw::DwTag(tag), unit.entry(parent)?.0);
            if matches!(tag, dw::DW_TAG_null | dw::DW_TAG_compile_unit) {
                return Err(format!("no entry can be added with the tag {tag}"));
            }
            let entry = unit.module.descriptions.get_or_insert_default().add(tag, parent)?;
            Ok(DebugEntry(Handle::new(unit.tag, entry.index())))
        })
    }

    /// Sets one of DWARF's attributes of an entry.
    #[track_caller]
    pub fn set_debug_attribute(&mut self, entry: DebugEntry, attribute: u16, datum: Datum<'_>) {
        self.attempt("set_debug_attribute", |unit, _| {
            let (entry, name) = (unit.entry(entry)?.0, dw::DwAt(attribute));
            if ir::text::RESERVED_ATTRIBUTES.contains(&name) {
                return Err(format!("the compiler sets {name} itself"));
            }
            let datum = unit.datum(name, datum)?;
            unit.module.descriptions.get_or_insert_default().set(entry, name, datum);
            Ok(())
        });
    }

    /// Says which entry is the current function's own.
    #[track_caller]
    pub fn set_subprogram(&mut self, entry: DebugEntry) {
        self.in_function("set_subprogram", |body, unit| {
            body.set_subprogram(unit.entry_that(entry, Entry::is_function, "a function's definition")?)
        });
    }

    /// Says which function or block of the source the calls that follow stand in, and which inlined call has brought
    /// it here. With no scope, they stand in the current function.
    #[track_caller]
    pub fn set_scope(&mut self, scope: Option<DebugEntry>, inlined_at: Option<InlinedCall>) {
        self.in_function("set_scope", |body, unit| {
            let entry =
                scope.map(|scope| unit.entry_that(scope, Entry::is_scope, "a function's definition or a block"));
            let call = match inlined_at {
                Some(_) if scope.is_none() => return Err("inlined code needs a scope".into()),
                Some(call) => {
                    let index = call.0.index_in(body.tag, body.ir.function().locations.len());
                    SourcePos(index.ok_or("the inlined call belongs to another function")? as u32)
                }
                None => SourcePos::NONE,
            };
            body.set_scope(entry.transpose()?.unwrap_or(EntryId::NONE), call);
            Ok(())
        });
    }

    /// A call at the current position, in the current scope, that the front end has inlined.
    #[track_caller]
    pub fn inlined_call(&mut self) -> InlinedCall {
        self.in_function("inlined_call", |body, _| {
            Ok(InlinedCall(Handle::new(body.tag, body.mark_position()?.index())))
        })
    }

    /// Says that a statement of the source starts here.
    #[track_caller]
    pub fn mark_statement(&mut self) {
        self.instruction("mark_statement", |body, _| body.mark_position().map(|at| body.ir.mark(at, None)));
    }

    /// Says where some bytes of a variable or a parameter are from here on.
    #[track_caller]
    pub fn bind(&mut self, variable: DebugEntry, part: Part<'_>) {
        self.instruction("bind", |body, unit| {
            let position = body.mark_position()?;
            let variable = unit.entry_that(variable, Entry::is_variable, "a variable or a parameter")?;
            let mut lowered = unit.part(&part, 0, |value| {
                let node = body.operand(value)?;
                check_type(body.ir.ty(node)).map(|_| Source::Value(node))
            })?;
            if part.size == dwarf::Part::<Source>::REST && part.offset == 0 {
                let all = unit.module.descriptions.get_or_insert_default();
                lowered.size = all.size_of(variable, unit.module.target.pointer_bytes());
            }
            if let [dwarf::Term::Leaf(Source::Value(only))] = lowered.terms[..]
                && !lowered.in_memory
            {
                lowered = body.ir.function().value_part(only, lowered.offset, lowered.size);
            }
            body.ir.mark(position, Some(Binding { variable, part: lowered }));
            Ok(())
        });
    }
}

impl Body {
    pub fn set_subprogram(&mut self, entry: EntryId) -> Result<(), String> {
        match self.ir.function_mut().debug.replace(Notes::new(entry)) {
            Some(_) => Err("the function is already described".into()),
            None => Ok(()),
        }
    }

    fn mark_position(&self) -> Result<SourcePos, String> {
        if self.ir.function().debug.is_none() {
            return Err("the function has no entry; call `set_subprogram` first".into());
        }
        self.position()
    }
}

impl Unit {
    fn entry(&self, entry: DebugEntry) -> Result<(EntryId, &Entry), String> {
        let entries = self.module.descriptions.as_ref().map_or(&[][..], |all| all.entries().values());
        let index = entry.0.index_in(self.tag, entries.len()).ok_or("the entry belongs to another module")?;
        Ok((EntryId(index as u32), &entries[index]))
    }

    fn entry_that(&self, entry: DebugEntry, suits: fn(&Entry) -> bool, what: &str) -> Result<EntryId, String> {
        match self.entry(entry)? {
            (id, entry) if suits(entry) => Ok(id),
            _ => Err(format!("the entry is not {what}")),
        }
    }

    fn datum(&mut self, name: dw::DwAt, datum: Datum<'_>) -> Result<dwarf::Datum, String> {
        Ok(match datum {
            Datum::Flag => dwarf::Datum::Flag,
            Datum::Unsigned(number) => dwarf::Datum::Unsigned(number),
            Datum::Signed(number) => dwarf::Datum::Signed(number),
            Datum::Text(text) if text.contains(&0) => return Err("the text holds a zero byte".into()),
            Datum::Text(text) => dwarf::Datum::Text(text.into()),
            Datum::Bytes(bytes) => dwarf::Datum::Bytes(bytes.into()),
            Datum::Entry(entry) => dwarf::Datum::Entry(self.entry(entry)?.0),
            Datum::File(name) => dwarf::Datum::File(self.file(name)),
            Datum::Place(parts) => {
                // The debugger starts the program of a member with the address of its object.
                let depth = u8::from(name == dw::DW_AT_data_member_location);
                let parts =
                    parts.iter().map(|part| self.part(part, depth, |_| Err("only `bind` takes a value".into())));
                dwarf::Datum::Place(parts.collect::<Result<_, _>>()?)
            }
        })
    }

    /// A program that starts on `depth` cells.
    fn part<Leaf: Copy>(
        &self,
        part: &Part<'_>,
        depth: u8,
        mut leaf: impl FnMut(Value) -> Result<Leaf, String>,
    ) -> Result<dwarf::Part<Leaf>, String> {
        let mut lowered = dwarf::Part { in_memory: part.in_memory, ..dwarf::Part::unknown(part.offset, part.size) };
        for &term in part.terms {
            lowered.terms.push(match term {
                Term::Value(value) => dwarf::Term::Leaf(leaf(value)?),
                Term::Constant(number) => dwarf::Term::Constant(number),
                Term::Address(global, offset) => dwarf::Term::Address(self.symbol(global)?, offset),
                Term::Operation(code) if OPERATIONS.iter().any(|row| row.0.0 == code) => {
                    dwarf::Term::Operation(dw::DwOp(code))
                }
                Term::Operation(code) => return Err(format!("the operation {} is not supported", dw::DwOp(code))),
                Term::Load(bytes) => dwarf::Term::Load(bytes),
            });
        }
        if !lowered.is_balanced(depth) {
            return Err("an operation lacks an operand, or nothing is left as the result".into());
        }
        Ok(lowered)
    }
}
