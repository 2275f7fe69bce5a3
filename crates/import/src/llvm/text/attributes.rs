//! Reads attributes and calling conventions. A word that the tables lack ends a list of attributes, and whoever reads
//! on finds it in the place of something else.

use super::cursor::Cursor;
use super::metadata::read_number;
use super::types::TypeNames;
use crate::llvm::attributes::{Captured, FunctionAttributes, MemoryEffects, ParamAttributes, convention_named};
use crate::llvm::fault::Result;
use crate::llvm::types::Types;
use chordal_ir::{Convention, Target};
use hashbrown::HashMap;
use std::borrow::Cow;

/// The `#N` groups of a module.
pub struct Groups {
    pub target: Target,
    by_number: HashMap<u64, FunctionAttributes>,
    none: FunctionAttributes,
}

impl Groups {
    pub fn new(text: &[u8], positions: &[(u64, usize)], target: Target) -> Result<Groups> {
        let mut groups = Groups { target, by_number: HashMap::new(), none: FunctionAttributes::default() };
        for &(number, at) in positions {
            let (mut cursor, mut group) = (Cursor::new(text, at), FunctionAttributes::default());
            cursor.expect(b'{')?;
            while !cursor.eat(b'}') {
                if !eat_function_attribute(&mut group, &mut cursor, target)? {
                    return cursor.unsupported(cursor.at, "attribute");
                }
            }
            groups.by_number.insert(number, group);
        }
        Ok(groups)
    }

    pub fn numbered(&self, number: u64) -> Option<&FunctionAttributes> {
        self.by_number.get(&number)
    }

    /// Reads the attributes and groups that stand at `cursor`.
    #[inline]
    pub fn read(&self, cursor: &mut Cursor) -> Result<Cow<'_, FunctionAttributes>> {
        let first = self.eat_group(cursor)?.unwrap_or(&self.none);
        if matches!(cursor.peek(), b'%' | b',') {
            return Ok(Cow::Borrowed(first));
        }
        let mut attributes = first.clone();
        self.read_into(cursor, &mut attributes).map(|()| Cow::Owned(attributes))
    }

    pub fn read_into(&self, cursor: &mut Cursor, attributes: &mut FunctionAttributes) -> Result<()> {
        loop {
            if let Some(group) = self.eat_group(cursor)? {
                attributes.add(group);
            } else if !eat_function_attribute(attributes, cursor, self.target)? {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn eat_group(&self, cursor: &mut Cursor) -> Result<Option<&FunctionAttributes>> {
        let Some((number, end)) = (cursor.peek() == b'#').then(|| cursor.digits(cursor.at + 1)).flatten() else {
            return Ok(None);
        };
        let Some(group) = self.numbered(number) else {
            return cursor
                .fail_at(cursor.at, format!("the attributes `#{number}` are not defined; is the file cut short?"));
        };
        cursor.advance_to(end);
        Ok(Some(group))
    }
}

/// Takes an attribute, if one that the tables know is here.
fn eat_function_attribute(attributes: &mut FunctionAttributes, cursor: &mut Cursor, target: Target) -> Result<bool> {
    let (at, word) = (cursor.at, cursor.peek_word());
    match word {
        b"" if cursor.peek() == b'"' => {
            let key = cursor.string()?;
            let (value_at, value) = if cursor.eat(b'=') { (cursor.at, cursor.string()?) } else { (at, Cow::default()) };
            attributes.add_string(&key, &value, target, [at, value_at])?;
        }
        b"memory" => {
            cursor.take(word);
            attributes.add_memory(read_memory_effects(cursor)?);
        }
        b"alignstack" => {
            cursor.take(word);
            // In a group it is `alignstack=N`.
            cursor.eat(b'=');
            attributes.add_stack_alignment(read_alignment(cursor)?, at);
        }
        b"allocsize" => {
            cursor.take(word);
            cursor.expect(b'(')?;
            let size = cursor.number()?;
            attributes.add_allocation_size(size, cursor.eat(b',').then(|| cursor.number()).transpose()?);
            cursor.expect(b')')?;
        }
        b"allockind" => {
            cursor.take(word);
            cursor.expect(b'(')?;
            let kinds = cursor.string()?;
            let has = |kind: &[u8]| kinds.split(|&byte| byte == b',').any(|it| it == kind);
            attributes.add_allocation_kind(has(b"alloc"), has(b"free"));
            cursor.expect(b')')?;
        }
        _ if attributes.add_keyword(word, at) => {
            cursor.take(word);
            cursor.skip_arguments()?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Reads `N` or `(N)`.
fn read_alignment(cursor: &mut Cursor) -> Result<u32> {
    let (enclosed, align) = (cursor.eat(b'('), cursor.alignment()?);
    if enclosed { cursor.expect(b')').map(|()| align) } else { Ok(align) }
}

/// Reads `(read, argmem: readwrite, ..)`.
fn read_memory_effects(cursor: &mut Cursor) -> Result<MemoryEffects> {
    let (mut effects, mut first) = (MemoryEffects::none(), true);
    cursor.expect(b'(')?;
    while cursor.next_element(std::mem::take(&mut first), b')')? {
        let word = cursor.word();
        let (place, access) = if cursor.eat(b':') { (word, cursor.word()) } else { (&b""[..], word) };
        effects.allow(!matches!(access, b"none" | b"write"), !matches!(access, b"none" | b"read"), place == b"argmem");
    }
    Ok(effects)
}

#[inline]
pub fn read_param_attributes(cursor: &mut Cursor, names: &TypeNames, types: &mut Types) -> Result<ParamAttributes> {
    let mut attributes = ParamAttributes::default();
    loop {
        if !cursor.eat_word("noundef")
            && (matches!(cursor.peek(), b'%' | b'@') || !eat_param_attribute(&mut attributes, cursor, names, types)?)
        {
            return Ok(attributes);
        }
    }
}

fn eat_param_attribute(
    attributes: &mut ParamAttributes,
    cursor: &mut Cursor,
    names: &TypeNames,
    types: &mut Types,
) -> Result<bool> {
    let (at, word) = (cursor.at, cursor.peek_word());
    match word {
        b"" if cursor.peek() == b'"' => {
            cursor.raw_string()?;
            cursor.eat(b'=').then(|| cursor.raw_string()).transpose()?;
        }
        b"align" | b"alignstack" => {
            cursor.take(word);
            let align = if word == b"align" { &mut attributes.align } else { &mut attributes.stack_align };
            *align = Some(read_alignment(cursor)?);
        }
        b"byval" | b"sret" | b"elementtype" => {
            cursor.take(word);
            cursor.expect(b'(')?;
            let (at, ty) = (cursor.at, names.read(cursor, types)?);
            attributes.add_role(word, ty, types, at)?;
            cursor.expect(b')')?;
        }
        b"dereferenceable" | b"dereferenceable_or_null" => {
            cursor.take(word);
            cursor.expect(b'(')?;
            attributes.add_readable_bytes(word, cursor.number()?);
            cursor.expect(b')')?;
        }
        b"captures" => {
            cursor.take(word);
            attributes.add_captures(read_captures(cursor)?);
        }
        b"range" => {
            cursor.take(word);
            attributes.range = read_range(&mut cursor.clone());
            cursor.skip_arguments()?;
        }
        _ => {
            if !attributes.add_keyword(word, at)? {
                return Ok(false);
            }
            cursor.take(word);
            cursor.skip_arguments()?;
        }
    }
    Ok(true)
}

/// Reads `(address, ret: provenance, ..)`.
fn read_captures(cursor: &mut Cursor) -> Result<Captured> {
    let (mut most, mut first) = (Captured::Nothing, true);
    cursor.expect(b'(')?;
    while cursor.next_element(std::mem::take(&mut first), b')')? {
        let word = cursor.word();
        most = most.max(match if cursor.eat(b':') { cursor.word() } else { word } {
            b"none" => Captured::Nothing,
            b"address" | b"address_is_null" => Captured::Address,
            b"read_provenance" => Captured::ToRead,
            _ => Captured::All,
        });
    }
    Ok(most)
}

/// Reads `(i32 0, 10`, and gives the low 64 bits of the two numbers.
fn read_range(cursor: &mut Cursor) -> Option<[u64; 2]> {
    cursor.eat(b'(').then(|| cursor.word())?;
    let first = read_number(cursor)?;
    Some([first as u64, cursor.eat(b',').then(|| read_number(cursor))?? as u64])
}

#[inline]
pub fn read_convention(cursor: &mut Cursor, target: Target) -> Result<Convention> {
    let (at, word) = (cursor.at, cursor.peek_word());
    if !word.ends_with(b"cc") && !word.starts_with(b"cc") {
        return Ok(Convention::C);
    }
    cursor.take(word);
    convention_named(word, target, at)
}
