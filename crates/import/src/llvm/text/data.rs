//! Reads the constants outside functions.

use super::cursor::Cursor;
use super::literal;
use super::names::ModuleNames;
use super::types::TypeNames;
use crate::llvm::data::{Contents, Limbs, Sum};
use crate::llvm::fault::{MAX_DEPTH, Result, too_deep};
use crate::llvm::types::{Ty, TypeKind, Types};
use chordal_ir::{Symbol, Type};

pub struct Constants<'r, 't, 'm> {
    pub cursor: &'r mut Cursor<'t>,
    pub types: &'r mut Types<'m>,
    pub names: &'r ModuleNames<'t>,
}

impl Constants<'_, '_, '_> {
    pub fn read_type(&mut self) -> Result<Ty> {
        self.names.types.read(self.cursor, self.types)
    }

    pub fn read_sized_type(&mut self) -> Result<Ty> {
        self.names.types.read_sized(self.cursor, self.types)
    }

    fn expect_type(&mut self, ty: Type) -> Result<()> {
        self.names.types.expect(self.cursor, self.types, Ty::Plain(ty))
    }

    /// Reads a constant of type `ty` into the contents of a variable.
    pub fn write(&mut self, contents: &mut Contents, ty: Ty, offset: u64, depth: u32) -> Result<()> {
        let at = self.cursor.at;
        // Large tables are nearly all of these.
        if let Ty::Plain(int @ (Type::I8 | Type::I16 | Type::I32 | Type::I64)) = ty
            && let Some(value) = literal::eat_small_integer(self.cursor)
        {
            contents.put(offset, &value.to_le_bytes()[..int.int_bits() as usize / 8]);
            return Ok(());
        }
        if matches!(self.cursor.peek_word(), b"zeroinitializer" | b"undef" | b"poison") {
            self.cursor.word();
            return Ok(());
        }
        match ty {
            Ty::Plain(vector) if vector.is_vector() => self.write_vector(contents, vector, offset, depth),
            Ty::Plain(scalar) => self.write_scalar(contents, scalar, offset, depth),
            Ty::Compound(_) if self.cursor.eat_word("c") => {
                contents.put_string(offset, ty, &self.cursor.string()?, self.types, at)
            }
            Ty::Compound(_) => {
                let mut members = Members::open(self.cursor, self.types, ty)?;
                while let Some((member, within)) = members.next(self.cursor, &self.names.types, self.types)? {
                    self.write(contents, member, offset + within, depth + 1)?;
                }
                Ok(())
            }
        }
    }

    fn write_vector(&mut self, contents: &mut Contents, ty: Type, offset: u64, depth: u32) -> Result<()> {
        let (element, splat) = (ty.element(), self.cursor.eat_word("splat"));
        self.cursor.expect(if splat { b'(' } else { b'<' })?;
        let (start, mut packed) = (*self.cursor, Vec::new());
        for lane in 0..u64::from(ty.lanes()) {
            if splat {
                *self.cursor = start;
            } else if lane > 0 {
                self.cursor.expect(b',')?;
            }
            self.expect_type(element)?;
            match contents.lane_bytes(ty) {
                Some(bytes) => self.write(contents, Ty::Plain(element), offset + lane * bytes, depth)?,
                None => packed.push(self.number(element, depth)?),
            }
        }
        contents.put_packed(offset, ty, &packed);
        self.cursor.expect(if splat { b')' } else { b'>' })
    }

    /// Whether what is here is a literal that no [`Sum`] can hold.
    fn is_wide_literal(&self, ty: Type) -> bool {
        ty.is_float()
            || (ty.bits(self.types.layout.word) > 64 && matches!(self.cursor.peek(), b'0'..=b'9' | b'-' | b'u'))
    }

    fn number(&mut self, ty: Type, depth: u32) -> Result<Limbs> {
        let at = self.cursor.at;
        if self.is_wide_literal(ty) && self.cursor.peek_word() != b"undef" {
            return literal::read(self.cursor, ty);
        }
        Ok(smallvec::smallvec![self.sum(ty, depth)?.as_number(at)? as u64])
    }

    fn write_scalar(&mut self, contents: &mut Contents, ty: Type, offset: u64, depth: u32) -> Result<()> {
        let at = self.cursor.at;
        if self.is_wide_literal(ty) {
            return literal::read(self.cursor, ty).map(|limbs| contents.put_scalar(offset, ty, &limbs));
        }
        contents.put_sum(offset, ty, self.sum(ty, depth)?, &self.names.scope, at)
    }

    /// Reads a typed pointer that is a symbol's address or null.
    pub fn optional_symbol(&mut self) -> Result<Option<Symbol>> {
        let at = self.cursor.at;
        self.typed_sum(0)?.1.as_symbol(at)
    }

    /// Reads the address that an alias stands for. An expression comes without its type.
    pub fn aliasee(&mut self) -> Result<(Symbol, i64)> {
        let at = self.cursor.at;
        if !matches!(self.cursor.peek_word(), b"bitcast" | b"getelementptr" | b"inttoptr") {
            self.read_type()?;
        }
        self.sum(Type::PTR, 0)?.as_address(at)
    }

    fn typed_sum(&mut self, depth: u32) -> Result<(Type, Sum)> {
        let at = self.cursor.at;
        let ty = Sum::check_type(self.read_type()?, at)?;
        Ok((ty, self.sum(ty, depth + 1)?))
    }

    /// Reads an integer or a pointer.
    fn sum(&mut self, ty: Type, depth: u32) -> Result<Sum> {
        let at = self.cursor.at;
        if depth > MAX_DEPTH {
            return too_deep(at, MAX_DEPTH);
        }
        if ty == Type::PTR {
            let _ = self.cursor.eat_word("dso_local_equivalent") || self.cursor.eat_word("no_cfi");
            if self.cursor.peek() == b'@' {
                return self.names.symbol(self.cursor).map(Sum::address);
            } else if self.cursor.eat_word("blockaddress") {
                return self.names.label(self.cursor).map(Sum::address);
            }
        }
        let keyword = self.cursor.peek_word();
        match keyword {
            b"undef" | b"poison" | b"zeroinitializer" => {
                self.cursor.take(keyword);
                return Ok(Sum::default());
            }
            b"getelementptr" | b"add" | b"sub" => {}
            _ if Sum::CASTS.contains(&keyword) => {}
            [b'a'..=b'z', ..] if !matches!(keyword, b"true" | b"false" | b"null" | [b'u', b'0', ..]) => {
                return self.cursor.unsupported(at, "initialiser");
            }
            _ => {
                return Ok(Sum::number(literal::read(self.cursor, ty)?[0], ty.bits(self.types.layout.word)));
            }
        }
        while !self.cursor.peek_word().is_empty() {
            if self.cursor.word() == b"inrange" {
                self.cursor.skip_token()?;
            }
        }
        self.cursor.expect(b'(')?;
        let sum = match keyword {
            b"getelementptr" => self.element_address(depth)?,
            b"add" | b"sub" => {
                let left = self.typed_sum(depth)?.1;
                self.cursor.expect(b',')?;
                let right = self.typed_sum(depth)?.1;
                left.add(if keyword == b"sub" { right.negated() } else { right }, at)?
            }
            _ => {
                let (from, sum) = self.typed_sum(depth)?;
                self.cursor.expect_word("to")?;
                self.expect_type(ty)?;
                sum.cast(from, ty, self.types.layout.word)
            }
        };
        self.cursor.expect(b')').map(|()| sum)
    }

    fn element_address(&mut self, depth: u32) -> Result<Sum> {
        let mut ty = self.read_sized_type()?;
        self.cursor.expect(b',')?;
        let (mut sum, mut first) = (self.typed_sum(depth)?.1, true);
        while self.cursor.eat(b',') {
            self.cursor.eat_word("inrange");
            let (at, index) = (self.cursor.at, self.typed_sum(depth)?.1);
            ty = sum.follow(ty, index, std::mem::take(&mut first), self.types, at)?;
        }
        Ok(sum)
    }
}

/// Walks the brackets, commas and member types of a struct or array constant. The caller reads the members' values.
pub struct Members {
    ty: Ty,
    index: u64,
    close: &'static [u8],
}

impl Members {
    pub fn open(cursor: &mut Cursor, types: &Types, ty: Ty) -> Result<Members> {
        let (open, close): (&[u8], &[u8]) = match types.kind(ty) {
            Some(TypeKind::Struct { packed: true, .. }) => (b"<{", b"}>"),
            Some(TypeKind::Struct { .. }) => (b"{", b"}"),
            _ => (b"[", b"]"),
        };
        if !open.iter().all(|&bracket| cursor.eat(bracket)) {
            return cursor.expected(&format!("a value of type `{}`", types.display(ty)));
        }
        Ok(Members { ty, index: 0, close })
    }

    /// The type and the offset of the member whose value comes next.
    pub fn next(&mut self, cursor: &mut Cursor, names: &TypeNames, types: &mut Types) -> Result<Option<(Ty, u64)>> {
        let Some((member, offset)) = types.member(self.ty, self.index) else {
            return self.close.iter().try_for_each(|&bracket| cursor.expect(bracket)).map(|()| None);
        };
        if self.index > 0 {
            cursor.expect(b',')?;
        }
        self.index += 1;
        names.expect(cursor, types, member).map(|()| Some((member, offset)))
    }
}
