//! Reads debug information: the `debug` items, and the places, inlined calls and marks in a function.

use super::Result;
use super::items::{Names, define, find_alias, find_symbol};
use super::lexer::{Cursor, Kind, Token};
use crate::debug::{Binding, Datum, Descriptions, EntryId, Fixed, OPERATIONS, Part, Source, Term, constant_named, dw};
use crate::{Function, Location, Module, SourcePos, Value};

/// The attributes that say where code is, which only the compiler can.
pub const RESERVED_ATTRIBUTES: [dw::DwAt; 7] = [
    dw::DW_AT_null,
    dw::DW_AT_sibling,
    dw::DW_AT_low_pc,
    dw::DW_AT_high_pc,
    dw::DW_AT_ranges,
    dw::DW_AT_stmt_list,
    dw::DW_AT_frame_base,
];

/// The `debug` items of a module.
#[derive(Default)]
pub(super) struct Entries<'a> {
    names: Names<'a, EntryId>,
    /// Where each one's attributes start. They may name later entries, so they are read last.
    pending: Vec<(EntryId, usize)>,
}

/// A `bind` or a `statement`, whose values are still names.
pub(super) struct MarkLine {
    pub span: Token,
    pub location: Location,
    /// The variable, its bytes, and the names that the leaves index.
    pub binding: Option<(EntryId, Part<usize>, Vec<Token>)>,
}

/// Takes a constant of DWARF's, without its `prefix`, or else a number.
fn constant(cursor: &mut Cursor, prefix: &str, what: &str) -> Result<u16> {
    if cursor.peek().kind == Kind::Number {
        return cursor.number();
    }
    cursor.eat_with(|word| constant_named([prefix, word].concat().as_bytes())).map_or_else(|| cursor.expected(what), Ok)
}

fn file(cursor: &mut Cursor, module: &Module) -> Result<u32> {
    match cursor.number()? {
        file if (file as usize) < module.files.len() => Ok(file),
        _ => cursor.previous().error("there is no such `file` line; they count from 0"),
    }
}

impl<'a> Entries<'a> {
    /// Reads an item up to its attributes, and passes over those.
    pub fn declare(&mut self, cursor: &mut Cursor<'a>, module: &mut Module) -> Result<()> {
        let (descriptions, name) = (module.descriptions.get_or_insert_default(), cursor.name(b'!')?);
        cursor.expect(b'=')?;
        let entry = match dw::DwTag(constant(cursor, "DW_TAG_", "a tag such as `base_type` or `variable`")?) {
            dw::DW_TAG_compile_unit => Descriptions::UNIT,
            dw::DW_TAG_null => return cursor.previous().error("no entry can have this tag"),
            tag => {
                let parent = if cursor.eat_word("in") { self.find(cursor)? } else { Descriptions::UNIT };
                descriptions.add(tag, parent).or_else(|problem| name.error(problem))?
            }
        };
        define(cursor, &mut self.names, name, entry)?;
        self.pending.push((entry, cursor.at));
        while !cursor.at_line_end() {
            cursor.next();
        }
        Ok(())
    }

    /// Reads the attributes of all items.
    pub fn complete(&self, cursor: &mut Cursor<'a>, module: &mut Module) -> Result<()> {
        for &(entry, start) in &self.pending {
            cursor.at = start;
            if cursor.eat(b'(') {
                cursor.list(b')', |cursor| {
                    let name = dw::DwAt(constant(cursor, "DW_AT_", "an attribute such as `name` or `type`")?);
                    if RESERVED_ATTRIBUTES.contains(&name) {
                        return cursor.previous().error("the compiler sets this attribute itself");
                    }
                    let datum = self.datum(cursor, module, name)?;
                    module.descriptions.get_or_insert_default().set(entry, name, datum);
                    Ok(())
                })?;
            }
            cursor.end_line()?;
        }
        Ok(())
    }

    fn find(&self, cursor: &mut Cursor) -> Result<EntryId> {
        find_alias(cursor, &self.names, "`debug` item")
    }

    /// Reads the name of an entry that `suits`.
    pub fn find_if(
        &self,
        cursor: &mut Cursor,
        module: &Module,
        suits: fn(&crate::debug::Entry) -> bool,
        what: &str,
    ) -> Result<EntryId> {
        match self.find(cursor)? {
            entry if module.descriptions.as_ref().is_some_and(|all| suits(&all[entry])) => Ok(entry),
            _ => cursor.previous().error(format!("`{}` is not {what}", cursor.text(cursor.previous()))),
        }
    }

    fn datum(&self, cursor: &mut Cursor, module: &Module, name: dw::DwAt) -> Result<Datum> {
        Ok(match cursor.peek().kind {
            Kind::Mark(b',' | b')') => Datum::Flag,
            Kind::Number => Datum::Unsigned(cursor.number()?),
            Kind::Mark(b'-' | b'+') => Datum::Signed(cursor.offset()?),
            Kind::String => Datum::Text(cursor.string()?.into()),
            Kind::Name(b'!') => Datum::Entry(self.find(cursor)?),
            _ if cursor.eat_word("file") => Datum::File(file(cursor, module)?),
            _ if cursor.eat_word("bytes") => Datum::Bytes(cursor.string()?.into()),
            _ if cursor.eat(b'[') => {
                // The debugger starts the program of a member with the address of its object.
                let (mut parts, depth) = (Vec::new(), u8::from(name == dw::DW_AT_data_member_location));
                let no_leaf = |token: Token| token.error("only a `bind` can name a value");
                cursor.list(b']', |cursor| {
                    part(cursor, module, Part::<Fixed>::REST, depth, no_leaf).map(|it| parts.push(it))
                })?;
                Datum::Place(parts)
            }
            _ if name == dw::DW_AT_encoding => {
                Datum::Unsigned(constant(cursor, "DW_ATE_", "an encoding such as `signed`")?.into())
            }
            _ if name == dw::DW_AT_language => {
                Datum::Unsigned(constant(cursor, "DW_LANG_", "a language such as `C11`")?.into())
            }
            _ => return cursor.expected("the attribute's value"),
        })
    }

    /// Reads what follows `at`. The function has had `calls` lines of `inlined` so far.
    pub fn location(&self, cursor: &mut Cursor, module: &Module, calls: u32) -> Result<Location> {
        let file = file(cursor, module)?;
        cursor.expect(b':')?;
        let line = cursor.number()?;
        let mut location = Location::new(file, line, if cursor.eat(b':') { cursor.number()? } else { 0 });
        if cursor.eat_word("in") {
            location.scope =
                self.find_if(cursor, module, |entry| entry.is_scope(), "a function's definition or a block")?;
            if cursor.eat_word("from") {
                location.inlined_at = SourcePos(cursor.number()?);
                if location.inlined_at.0 >= calls {
                    return cursor.previous().error("there is no such `inlined` line before this; they count from 0");
                }
            }
        }
        Ok(location)
    }

    /// Reads a line that starts with `bind` or `statement`.
    pub fn mark(&self, cursor: &mut Cursor, module: &Module, calls: u32) -> Result<MarkLine> {
        let (is_binding, span, mut binding) = (cursor.peek_word() == "bind", cursor.next(), None);
        if is_binding {
            let variable = self.find_if(cursor, module, |entry| entry.is_variable(), "a variable or a parameter")?;
            cursor.expect(b'=')?;
            let size =
                module.descriptions.as_ref().map_or(0, |all| all.size_of(variable, module.target.pointer_bytes()));
            let mut names = Vec::new();
            let leaf = |name| {
                names.push(name);
                Ok(names.len() - 1)
            };
            binding = Some((variable, part(cursor, module, size, 0, leaf)?, names));
        }
        if !cursor.eat_word("at") {
            return cursor.expected("`at` and a place");
        }
        Ok(MarkLine { span, location: self.location(cursor, module, calls)?, binding })
    }
}

/// Reads `memory 0:4 (..)`. Without the numbers it is the first `size` bytes.
fn part<Leaf: Copy>(
    cursor: &mut Cursor,
    module: &Module,
    size: u32,
    depth: u8,
    mut leaf: impl FnMut(Token) -> Result<Leaf>,
) -> Result<Part<Leaf>> {
    let mut part = Part { in_memory: cursor.eat_word("memory"), ..Part::unknown(0, size) };
    if cursor.peek().kind == Kind::Number {
        part.offset = cursor.number()?;
        cursor.expect(b':')?;
        part.size = cursor.number()?;
    }
    let start = cursor.peek();
    cursor.expect(b'(')?;
    cursor.list(b')', |cursor| {
        part.terms.push(match cursor.peek().kind {
            Kind::Name(b'%') => Term::Leaf(leaf(cursor.next())?),
            Kind::Name(b'@') => Term::Address(find_symbol(cursor, &module.globals.symbols)?, cursor.offset()?),
            Kind::Number => Term::Constant(cursor.number()?),
            _ if cursor.eat_word("load") => Term::Load(cursor.number()?),
            _ => {
                let code = constant(cursor, "DW_OP_", "a value, a number or an operation such as `plus`")?;
                let known = OPERATIONS.iter().find(|row| u16::from(row.0.0) == code);
                Term::Operation(known.map_or_else(|| cursor.previous().error("this operation is not supported"), Ok)?.0)
            }
        });
        Ok(())
    })?;
    match part.is_balanced(depth) {
        true => Ok(part),
        false => start
            .through(cursor.previous())
            .error("an operation here lacks an operand, or nothing is left as the result"),
    }
}

/// The binding of a `bind` line, given the values that its names stand for.
pub(super) fn binding(function: &Function, variable: EntryId, part: &Part<usize>, values: &[Value]) -> Binding {
    let part = match part.terms[..] {
        [Term::Leaf(only)] if !part.in_memory => function.value_part(values[only], part.offset, part.size),
        _ => part.map(|leaf| Some(Source::Value(values[leaf]))),
    };
    Binding { variable, part }
}
