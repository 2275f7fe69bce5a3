//! Reads types.

use super::cursor::Cursor;
use super::skim::Item;
use crate::llvm::fault::{MAX_DEPTH, Result, too_deep};
use crate::llvm::types::{self, Ty, TypeKind, Types};
use chordal_ir::Type;
use hashbrown::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// A type with a name. It is read when it is first mentioned, which is before any thread starts on a body.
struct Named {
    /// Where its definition starts.
    start: usize,
    is_begun: AtomicBool,
    ty: OnceLock<Ty>,
}

#[derive(Default)]
pub struct TypeNames<'t> {
    named: HashMap<&'t [u8], Named>,
    is_defining: bool,
}

impl<'t> TypeNames<'t> {
    pub fn define(text: &'t [u8], items: &[Item<'t>], types: &mut Types) -> Result<Self> {
        let mut names = TypeNames { named: HashMap::with_capacity(items.len()), is_defining: true };
        for item in items {
            let named = Named { start: item.text.start, is_begun: false.into(), ty: OnceLock::new() };
            if names.named.insert(item.name, named).is_some() {
                let cursor = Cursor::new(text, item.name_at);
                return cursor.fail_at(cursor.at, format!("the type `{}` is defined twice", cursor.token(cursor.at)));
            }
        }
        for item in items {
            names.read_named(&mut Cursor::new(text, item.name_at), types, 0)?;
            let mut cursor = Cursor::new(text, item.text.start);
            cursor.expect_word("type")?;
            if matches!(cursor.peek(), b'{' | b'<') && !ends_in_star(cursor)? {
                cursor.skip_token()?;
                super::expect_end(&cursor, item.text.end)?;
            }
        }
        Ok(TypeNames { is_defining: false, ..names })
    }

    #[inline(always)]
    pub fn read(&self, cursor: &mut Cursor, types: &mut Types) -> Result<Ty> {
        // Nearly all types are one of these few, followed by a blank or a comma.
        let (ty, length) = match cursor.text.get(cursor.at..cursor.at + 4) {
            Some([b'p', b't', b'r', b' ' | b',']) => (Type::PTR, 3),
            Some([b'i', b'3', b'2', b' ' | b',']) => (Type::I32, 3),
            Some([b'i', b'6', b'4', b' ' | b',']) => (Type::I64, 3),
            Some([b'i', b'8', b' ' | b',', _]) => (Type::I8, 2),
            Some([b'i', b'1', b' ' | b',', _]) => (Type::I1, 2),
            Some(b"void") if cursor.byte(cursor.at + 4) == b' ' => (Type::VOID, 4),
            _ => return self.read_nested(cursor, types, 0),
        };
        cursor.advance_to(cursor.at + length);
        match cursor.peek() {
            b'*' | b'(' | b'a' => self.read_suffixes(cursor, types, Ty::Plain(ty), 0),
            _ => Ok(Ty::Plain(ty)),
        }
    }

    /// Reads a type that has a size.
    #[inline(always)]
    pub fn read_sized(&self, cursor: &mut Cursor, types: &mut Types) -> Result<Ty> {
        let (at, ty) = (cursor.at, self.read(cursor, types)?);
        types.check_sized(ty, at)
    }

    /// Reads a type that must be `expected`.
    #[inline]
    pub fn expect(&self, cursor: &mut Cursor, types: &mut Types, expected: Ty) -> Result<()> {
        let (at, found) = (cursor.at, self.read(cursor, types)?);
        types.check_same(expected, found, at)
    }

    /// The type of this name, given without its `%`.
    pub fn find(&self, name: &[u8]) -> Option<Ty> {
        self.named.get(name)?.ty.get().copied()
    }

    fn read_nested(&self, cursor: &mut Cursor, types: &mut Types, depth: u32) -> Result<Ty> {
        let at = cursor.at;
        if depth > MAX_DEPTH {
            return too_deep(at, MAX_DEPTH);
        }
        // A typed pointer may lead back to the type that is being defined, so its pointee must not be laid out.
        if self.is_defining && ends_in_star(*cursor)? {
            *cursor = type_end(*cursor)?.0;
            return Ok(Ty::PTR);
        }
        let ty = match cursor.peek() {
            b'%' => self.read_named(cursor, types, depth)?,
            b'{' => self.read_struct(cursor, types, false, depth)?,
            b'[' => {
                let (count, element) = self.read_sequence(cursor, types, b']', depth)?;
                types.intern(TypeKind::Array { element, count }, at)?
            }
            b'<' if Cursor::new(cursor.text, at + 1).peek() == b'{' => {
                cursor.expect(b'<')?;
                let ty = self.read_struct(cursor, types, true, depth)?;
                cursor.expect(b'>')?;
                ty
            }
            b'<' => {
                let (count, element) = self.read_sequence(cursor, types, b'>', depth)?;
                types.vector(element, count, at)?
            }
            _ => Ty::Plain(read_scalar(cursor)?),
        };
        self.read_suffixes(cursor, types, ty, depth)
    }

    /// Reads the stars and parameter lists that may follow a type.
    fn read_suffixes(&self, cursor: &mut Cursor, types: &mut Types, mut ty: Ty, depth: u32) -> Result<Ty> {
        loop {
            let at = cursor.at;
            if cursor.eat(b'*') {
                ty = Ty::PTR;
            } else if cursor.eat(b'(') {
                let (mut count, mut variadic) = (0, None);
                while cursor.next_element(count == 0, b')')? {
                    if cursor.eat_word("...") {
                        variadic = Some(count);
                    } else {
                        self.read_nested(cursor, types, depth + 1)?;
                    }
                    count += 1;
                }
                ty = types.intern(TypeKind::Function { result: ty, variadic }, at)?;
            } else if let Some(space) = read_address_space(cursor)? {
                cursor.eat(b'*');
                ty = types.pointer(space, at)?;
            } else {
                return Ok(ty);
            }
        }
    }

    fn read_named(&self, cursor: &mut Cursor, types: &mut Types, depth: u32) -> Result<Ty> {
        let at = cursor.at;
        let Some(named) = self.named.get(cursor.name(b'%')?) else {
            return cursor.fail_at(at, format!("the type `{}` is not defined", cursor.token(at)));
        };
        if let Some(&ty) = named.ty.get() {
            return Ok(ty);
        } else if named.is_begun.swap(true, Ordering::Relaxed) {
            return cursor.fail_at(at, format!("the type `{}` contains itself", cursor.token(at)));
        }
        let mut definition = Cursor::new(cursor.text, named.start);
        definition.expect_word("type")?;
        let ty = match definition.eat_word("opaque") {
            true => types.intern(TypeKind::Opaque, at)?,
            false => self.read_nested(&mut definition, types, depth + 1)?,
        };
        Ok(*named.ty.get_or_init(|| ty))
    }

    fn read_struct(&self, cursor: &mut Cursor, types: &mut Types, packed: bool, depth: u32) -> Result<Ty> {
        let at = cursor.at;
        cursor.expect(b'{')?;
        let mut fields = Vec::new();
        while cursor.next_element(fields.is_empty(), b'}')? {
            fields.push(self.read_nested(cursor, types, depth + 1)?);
        }
        types.intern(TypeKind::Struct { fields: fields.into(), packed }, at)
    }

    /// Reads `[count x element]`, or the same in angle brackets.
    fn read_sequence(&self, cursor: &mut Cursor, types: &mut Types, close: u8, depth: u32) -> Result<(u64, Ty)> {
        cursor.advance_to(cursor.at + 1);
        if cursor.peek() == b'v' {
            return cursor.unsupported(cursor.at, "vector length");
        }
        let count = cursor.number()?;
        cursor.expect_word("x")?;
        let element = self.read_nested(cursor, types, depth + 1)?;
        cursor.expect(close)?;
        Ok((count, element))
    }
}

fn read_scalar(cursor: &mut Cursor) -> Result<Type> {
    eat_scalar(cursor).unwrap_or_else(|| cursor.expected("a type"))
}

/// Takes a type that is one word, if one is here.
pub fn eat_scalar(cursor: &mut Cursor) -> Option<Result<Type>> {
    let at = cursor.at;
    if cursor.peek() == b'i'
        && let Some((bits, end)) = cursor.digits(at + 1)
    {
        cursor.advance_to(end);
        return Some(Types::integer(bits, at));
    }
    let word = cursor.peek_word();
    types::named(word, at).inspect(|_| cursor.take(word))
}

/// Takes `addrspace(0)`, and refuses the other address spaces.
pub fn eat_address_space(cursor: &mut Cursor) -> Result<bool> {
    let at = cursor.at;
    read_address_space(cursor)?.map_or(Ok(false), |space| types::check_address_space(space, at).map(|()| true))
}

fn read_address_space(cursor: &mut Cursor) -> Result<Option<u64>> {
    if !cursor.eat_word("addrspace") {
        return Ok(None);
    }
    cursor.expect(b'(')?;
    let space = cursor.number()?;
    cursor.expect(b')').map(|()| Some(space))
}

/// The end of the type at `cursor`, and whether it is a typed pointer.
fn type_end(mut cursor: Cursor) -> Result<(Cursor, bool)> {
    if cursor.peek() == b'%' {
        cursor.at += 1;
    }
    cursor.skip_token()?;
    let mut star = false;
    while matches!(cursor.peek(), b'*' | b'(') {
        star = cursor.peek() == b'*';
        cursor.skip_token()?;
    }
    Ok((cursor, star))
}

fn ends_in_star(cursor: Cursor) -> Result<bool> {
    Ok(type_end(cursor)?.1)
}
