//! Operands: names and constants, checked against their types.

use super::Reader;
use super::locals::{Local, LocalId};
use crate::llvm::body::{Class, Operand};
use crate::llvm::fault::{MAX_BODY_DEPTH, Result, too_deep};
use crate::llvm::text::data::Members;
use crate::llvm::text::literal;
use crate::llvm::types::{TOKEN, Ty};
use chordal_ir::{Build, Type, Value, Values};

impl Reader<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn any_type(&mut self) -> Result<Ty> {
        self.module.types.read(&mut self.cursor, &mut self.out.scratch.types)
    }

    #[inline(always)]
    pub(super) fn sized_type(&mut self) -> Result<Ty> {
        self.module.types.read_sized(&mut self.cursor, &mut self.out.scratch.types)
    }

    #[inline(always)]
    pub(super) fn expect_type(&mut self, ty: Ty) -> Result<()> {
        self.module.types.expect(&mut self.cursor, &mut self.out.scratch.types, ty)
    }

    /// Reads a type that a value can have.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Result<Ty> {
        let (at, ty) = (self.cursor.at, self.any_type()?);
        self.out.scratch.types.check_value(ty, at)
    }

    #[inline(always)]
    pub(super) fn type_of(&mut self, class: Class) -> Result<Type> {
        let (at, ty) = (self.cursor.at, self.any_type()?);
        self.out.check_class(class, ty, at)
    }

    /// Reads a type and a value.
    #[inline(always)]
    pub(super) fn operand(&mut self) -> Result<Operand> {
        let ty = self.value_type()?;
        Ok(Operand { ty, value: self.value(ty)? })
    }

    #[inline(always)]
    pub(super) fn operand_of(&mut self, class: Class) -> Result<(Type, Value)> {
        let ty = self.type_of(class)?;
        Ok((ty, self.value(Ty::Plain(ty))?))
    }

    /// Reads a type, which must be `ty`, and a value.
    pub(super) fn operand_with_type(&mut self, ty: Ty) -> Result<Value> {
        self.expect_type(ty)?;
        self.value(ty)
    }

    pub(super) fn value(&mut self, ty: Ty) -> Result<Value> {
        if self.cursor.peek() != b'%' {
            return self.constant(ty);
        }
        let at = self.cursor.at;
        let id = self.scratch.locals.read(&mut self.cursor)?;
        match self.use_local(id, ty, at) {
            Some(value) => Ok(value),
            None => self.names().bad_use(id, ty, &self.out.scratch.types, at),
        }
    }

    /// The value of a name, if it has one of this type.
    #[inline(always)]
    pub(super) fn use_local(&mut self, id: LocalId, expected: Ty, at: usize) -> Option<Value> {
        match self.scratch.locals[id] {
            Local::Value { ty, value, block } if ty == expected => {
                self.out.note_use(block, at);
                Some(value)
            }
            _ => None,
        }
    }

    // Constants.

    fn constant(&mut self, ty: Ty) -> Result<Value> {
        match ty {
            Ty::Plain(int) if int.is_int() => match literal::eat_small_integer(&mut self.cursor) {
                Some(value) if int.int_bits() <= 64 => return Ok(self.out.builder.constant(int, value as u64)),
                Some(value) => return Ok(self.out.builder.int(int, value)),
                None => {}
            },
            Ty::PTR if self.cursor.peek() == b'@' => {
                let symbol = self.module.symbol(&mut self.cursor)?;
                return Ok(self.out.address_of(symbol));
            }
            Ty::PTR if self.cursor.eat_word("null") => return Ok(self.out.builder.constant(Type::PTR, 0)),
            _ => {}
        }
        if self.depth > MAX_BODY_DEPTH {
            return too_deep(self.cursor.at, MAX_BODY_DEPTH);
        }
        self.depth += 1;
        let value = self.other_constant(ty);
        self.depth -= 1;
        value
    }

    fn other_constant(&mut self, ty: Ty) -> Result<Value> {
        let at = self.cursor.at;
        let keyword = self.cursor.word();
        match (keyword, ty) {
            (b"undef" | b"poison", _) => return Ok(self.out.filled(ty, false)),
            (b"zeroinitializer", _) | (b"none", Ty::Plain(TOKEN)) => return Ok(self.out.filled(ty, true)),
            (b"null", _) if self.out.scratch.types.segment(ty).is_some() => return Ok(self.out.filled(ty, true)),
            (b"dso_local_equivalent" | b"no_cfi", Ty::PTR) => return self.constant(ty),
            (b"blockaddress", Ty::PTR) => {
                let label = self.module.label(&mut self.cursor)?;
                return Ok(self.out.builder.global_addr(label, 0));
            }
            (b"splat", Ty::Plain(vector)) if vector.is_vector() => {
                self.cursor.expect(b'(')?;
                let lane = self.operand_with_type(Ty::Plain(vector.element()))?;
                self.cursor.expect(b')')?;
                return Ok(self.out.builder.splat(vector, lane));
            }
            (b"c", _) => return self.cursor.string().and_then(|bytes| self.out.string(ty, &bytes, at)),
            _ => match self.expression(keyword, true)? {
                Some(result) if result.ty == ty => return Ok(result.value),
                _ => {}
            },
        }
        self.cursor.at = at;
        match ty {
            Ty::Plain(vector) if vector.is_vector() && self.cursor.eat(b'<') => {
                let mut lanes = Values::new();
                for lane in 0..vector.lanes() {
                    lanes.push(self.operand_with_type(Ty::Plain(vector.element()))?);
                    self.cursor.expect(if lane + 1 < vector.lanes() { b',' } else { b'>' })?;
                }
                Ok(self.out.vector(vector, &lanes))
            }
            Ty::Plain(scalar) => {
                let limbs = literal::read(&mut self.cursor, scalar)?;
                Ok(self.out.builder.constant_from_limbs(scalar, |index| limbs[index as usize]))
            }
            Ty::Compound(_) => {
                let (mut members, mut parts) =
                    (Members::open(&mut self.cursor, &self.out.scratch.types, ty)?, Values::new());
                while let Some((ty, _)) =
                    members.next(&mut self.cursor, &self.module.types, &mut self.out.scratch.types)?
                {
                    let value = self.value(ty)?;
                    parts.extend(self.out.parts(Operand { ty, value }));
                }
                Ok(self.out.gather(ty, &parts).value)
            }
        }
    }

    /// Takes a comma that another operand follows, and not an alignment or metadata.
    #[inline(always)]
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        let mut after = self.cursor;
        let found = after.eat(b',') && !matches!(after.peek(), b'!' | b'a');
        if found {
            self.cursor = after;
        }
        found
    }
}
