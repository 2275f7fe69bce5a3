//! Constants outside functions: initialisers become bytes and relocations as they are read.
//!
//! A constant expression must come to `symbol + addend - symbol`, which is all that a linker can work out.

use super::cursor::{Cursor, MAX_DEPTH, Result};
use super::literal;
use super::scope::Scope;
use super::types::{Ty, TypeKind, Types, too_deep};
use chordal_ir::symbol::{Data, DataAddress};
use chordal_ir::{Symbol, Type};

/// A gap of zeros this short is cheaper to store than a new run is.
const SHORT_GAP: u64 = 32;

/// The value `plus + addend - minus`.
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<Symbol>,
    minus: Option<Symbol>,
    addend: i64,
}

pub struct Constants<'r, 't, 'm> {
    pub cursor: &'r mut Cursor<'t>,
    pub types: &'r mut Types<'t, 'm>,
    pub scope: &'r Scope<'t>,
}

impl Constants<'_, '_, '_> {
    /// Reads a constant of type `ty` into the data of `variable`, past all that is already there.
    pub fn write(&mut self, data: &mut Data, variable: Symbol, ty: Ty, offset: u64, depth: u32) -> Result<()> {
        let at = self.cursor.at;
        // Large tables are nearly all of these.
        if let Ty::Plain(int @ (Type::I8 | Type::I16 | Type::I32 | Type::I64)) = ty
            && let Some(value) = literal::eat_small_integer(self.cursor)
        {
            put(data, offset, &value.to_le_bytes()[..int.int_bits() as usize / 8]);
            return Ok(());
        }
        if matches!(self.cursor.peek_word(), b"zeroinitializer" | b"undef" | b"poison") {
            self.cursor.word();
            return Ok(());
        }
        match ty {
            Ty::Plain(vector) if vector.is_vector() => self.write_vector(data, variable, vector, offset, depth),
            Ty::Plain(scalar) => self.write_scalar(data, variable, scalar, offset, depth),
            Ty::Compound(_) if self.cursor.eat_word("c") => {
                let bytes = self.cursor.string()?;
                if self.types.element(ty) != Some(Ty::Plain(Type::I8)) || self.types.size(ty) != bytes.len() as u64 {
                    let message = format!("a string of {} bytes is not a `{}`", bytes.len(), self.types.display(ty));
                    return self.cursor.fail_at(at, message);
                }
                put(data, offset, &bytes);
                Ok(())
            }
            Ty::Compound(_) => {
                let mut members = Members::open(self.cursor, self.types, ty)?;
                while let Some((member, within)) = members.next(self.cursor, self.types)? {
                    self.write(data, variable, member, offset + within, depth + 1)?;
                }
                Ok(())
            }
        }
    }

    fn write_vector(&mut self, data: &mut Data, variable: Symbol, ty: Type, offset: u64, depth: u32) -> Result<()> {
        let (element, word) = (ty.element(), self.types.layout.word);
        let splat = self.cursor.eat_word("splat");
        self.cursor.expect(if splat { b'(' } else { b'<' })?;
        let (start, mut bits) = (*self.cursor, vec![0; ty.lanes().div_ceil(8) as usize]);
        for lane in 0..ty.lanes() {
            if splat {
                *self.cursor = start;
            } else if lane > 0 {
                self.cursor.expect(b',')?;
            }
            expect_type(self.cursor, self.types, Ty::Plain(element))?;
            if element == Type::I1 {
                bits[lane as usize / 8] |= (self.sum(element, depth)?.addend as u8 & 1) << (lane % 8);
            } else {
                self.write(data, variable, Ty::Plain(element), offset + u64::from(lane * element.bytes(word)), depth)?;
            }
        }
        put(data, offset, &bits);
        self.cursor.expect(if splat { b')' } else { b'>' })
    }

    fn write_scalar(&mut self, data: &mut Data, variable: Symbol, ty: Type, offset: u64, depth: u32) -> Result<()> {
        let (at, bits) = (self.cursor.at, ty.bits(self.types.layout.word));
        let limbs = if ty.is_float() || (bits > 64 && matches!(self.cursor.peek(), b'0'..=b'9' | b'-' | b'u')) {
            literal::read(self.cursor, ty)?
        } else {
            match self.sum(ty, depth)? {
                Sum { plus: None, minus: None, addend } if bits <= 64 => smallvec::smallvec![addend as u64],
                Sum { plus: Some(target), minus, addend }
                    if matches!(bits, 8 | 16 | 32 | 64)
                        && minus.is_none_or(|minus| self.is_anchor(minus, variable)) =>
                {
                    data.addresses.push(DataAddress { offset, bytes: (bits / 8) as u8, target, addend, minus });
                    return Ok(());
                }
                _ => return self.not_linkable(at),
            }
        };
        let mut bytes: smallvec::SmallVec<[u8; 16]> = limbs.iter().flat_map(|limb| limb.to_le_bytes()).collect();
        bytes.truncate(bits.div_ceil(8) as usize);
        if bits % 8 != 0 {
            bytes[bits as usize / 8] &= (1 << (bits % 8)) - 1;
        }
        put(data, offset, &bytes);
        Ok(())
    }

    /// Whether an address in `variable` can be given as a distance from `symbol`.
    fn is_anchor(&self, symbol: Symbol, variable: Symbol) -> bool {
        symbol == variable || self.scope.is_label(symbol)
    }

    /// Reads a typed pointer that is a symbol's address or null.
    pub fn optional_symbol(&mut self) -> Result<Option<Symbol>> {
        let at = self.cursor.at;
        match self.typed_sum(0)?.1 {
            Sum { plus, minus: None, addend: 0 } => Ok(plus),
            _ => self.cursor.fail_at(at, "expected the address of a symbol"),
        }
    }

    /// Reads the address that an alias stands for. An expression comes without its type.
    pub fn aliasee(&mut self) -> Result<(Symbol, i64)> {
        let at = self.cursor.at;
        if !matches!(self.cursor.peek_word(), b"bitcast" | b"getelementptr" | b"inttoptr") {
            self.types.read(self.cursor)?;
        }
        match self.sum(Type::PTR, 0)? {
            Sum { plus: Some(target), minus: None, addend } => Ok((target, addend)),
            _ => self.not_linkable(at),
        }
    }

    fn typed_sum(&mut self, depth: u32) -> Result<(Type, Sum)> {
        let at = self.cursor.at;
        match self.types.read(self.cursor)? {
            Ty::Plain(ty) if ty.is_int() || ty == Type::PTR => Ok((ty, self.sum(ty, depth + 1)?)),
            _ => self.not_linkable(at),
        }
    }

    /// Reads an integer or a pointer.
    fn sum(&mut self, ty: Type, depth: u32) -> Result<Sum> {
        let at = self.cursor.at;
        if depth > MAX_DEPTH {
            return too_deep(self.cursor, at, MAX_DEPTH);
        }
        let address = |symbol| Sum { plus: Some(symbol), ..Sum::default() };
        if ty == Type::PTR {
            let _ = self.cursor.eat_word("dso_local_equivalent") || self.cursor.eat_word("no_cfi");
            if self.cursor.peek() == b'@' {
                return self.scope.symbol(self.cursor).map(address);
            } else if self.cursor.eat_word("blockaddress") {
                return self.scope.label(self.cursor).map(address);
            }
        }
        let keyword = self.cursor.peek_word();
        match keyword {
            b"undef" | b"poison" | b"zeroinitializer" => {
                self.cursor.take(keyword);
                return Ok(Sum::default());
            }
            b"getelementptr" | b"bitcast" | b"ptrtoint" | b"inttoptr" | b"trunc" | b"add" | b"sub" => {}
            [b'a'..=b'z', ..] if !matches!(keyword, b"true" | b"false" | b"null" | [b'u', b'0', ..]) => {
                return self.cursor.unsupported(at, "initialiser");
            }
            _ => {
                let unused = 64u32.saturating_sub(ty.bits(self.types.layout.word));
                let bits = literal::read(self.cursor, ty)?[0];
                return Ok(Sum { addend: (bits << unused) as i64 >> unused, ..Sum::default() });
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
                let mut right = self.typed_sum(depth)?.1;
                if keyword == b"sub" {
                    right = Sum { plus: right.minus, minus: right.plus, addend: right.addend.wrapping_neg() };
                }
                if left.plus.and(right.plus).or(left.minus.and(right.minus)).is_some() {
                    return self.not_linkable(at);
                }
                let (plus, minus) = (left.plus.or(right.plus), left.minus.or(right.minus));
                let addend = left.addend.wrapping_add(right.addend);
                if plus == minus { Sum { addend, ..Sum::default() } } else { Sum { plus, minus, addend } }
            }
            _ => {
                let (from, mut sum) = self.typed_sum(depth)?;
                self.cursor.expect_word("to")?;
                expect_type(self.cursor, self.types, Ty::Plain(ty))?;
                let word = self.types.layout.word;
                if sum.plus.is_none() && from.bits(word) < ty.bits(word).min(64) {
                    sum.addend &= (1 << from.bits(word)) - 1;
                }
                sum
            }
        };
        self.cursor.expect(b')').map(|()| sum)
    }

    fn element_address(&mut self, depth: u32) -> Result<Sum> {
        let mut ty = self.types.read_sized(self.cursor)?;
        self.cursor.expect(b',')?;
        let (mut sum, mut first) = (self.typed_sum(depth)?.1, true);
        while self.cursor.eat(b',') {
            self.cursor.eat_word("inrange");
            let at = self.cursor.at;
            let Sum { plus: None, minus: None, addend: index } = self.typed_sum(depth)?.1 else {
                return self.not_linkable(at);
            };
            let element = if std::mem::take(&mut first) { Some(ty) } else { self.types.element(ty) };
            let step = element.map(|element| (element, self.types.size(element).wrapping_mul(index as u64)));
            let Some((inner, offset)) = step.or_else(|| self.types.member(ty, index as u64)) else {
                return no_such_member(self.cursor, at, self.types, ty);
            };
            (ty, sum.addend) = (inner, sum.addend.wrapping_add(offset as i64));
        }
        Ok(sum)
    }

    fn not_linkable<T>(&self, at: usize) -> Result<T> {
        self.cursor.fail_at(at, "the linker cannot work out this constant")
    }
}

fn put(data: &mut Data, offset: u64, bytes: &[u8]) {
    if bytes.iter().all(|&byte| byte == 0) {
        return;
    }
    match data.runs.last_mut() {
        Some((start, run)) if offset - *start <= run.len() as u64 + SHORT_GAP => {
            run.resize((offset - *start) as usize, 0);
            run.extend_from_slice(bytes);
        }
        _ => data.runs.push((offset, bytes.to_vec())),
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
    pub fn next<'t>(&mut self, cursor: &mut Cursor<'t>, types: &mut Types<'t, '_>) -> Result<Option<(Ty, u64)>> {
        let Some((member, offset)) = types.member(self.ty, self.index) else {
            return self.close.iter().try_for_each(|&bracket| cursor.expect(bracket)).map(|()| None);
        };
        if self.index > 0 {
            cursor.expect(b',')?;
        }
        self.index += 1;
        expect_type(cursor, types, member).map(|()| Some((member, offset)))
    }
}

#[inline]
pub fn expect_type<'t>(cursor: &mut Cursor<'t>, types: &mut Types<'t, '_>, expected: Ty) -> Result<()> {
    let at = cursor.at;
    match types.read(cursor)? {
        found if found == expected => Ok(()),
        found => {
            cursor.fail_at(at, format!("expected `{}`, found `{}`", types.display(expected), types.display(found)))
        }
    }
}

pub fn no_such_member<T>(cursor: &Cursor, at: usize, types: &Types, ty: Ty) -> Result<T> {
    cursor.fail_at(at, format!("this index names no member of `{}`", types.display(ty)))
}
