//! Operands: names and constants, checked against their types.
//!
//! A struct or an array is never a node. It is the list of the scalars and vectors in it.

use super::Reader;
use super::locals::{Local, LocalId};
use crate::llvm::cursor::{Cursor, Result};
use crate::llvm::data::{Members, expect_type};
use crate::llvm::literal;
use crate::llvm::types::{Ty, too_deep};
use chordal_ir::{Block, Build, Flags, Op, Symbol, Type, Value, Values};

/// How deep a constant in a body may nest. Each level goes through the reader of instructions, whose frame is large.
const MAX_CONSTANT_DEPTH: u32 = 100;

#[derive(Clone, Copy)]
pub struct Operand {
    pub ty: Ty,
    /// For an aggregate, where its list starts in `Scratch::parts`.
    pub value: Value,
}

impl Operand {
    pub const VOID: Operand = Operand { ty: Ty::VOID, value: Value::NONE };

    #[inline(always)]
    pub fn plain(ty: Type, value: Value) -> Operand {
        Operand { ty: Ty::Plain(ty), value }
    }
}

/// The types that an operand may have.
#[derive(Clone, Copy)]
pub enum Class {
    /// This and the next two include vectors.
    Integers,
    Floats,
    Pointers,
    IntegersOrPointers,
    ScalarInteger,
    Pointer,
    Vector,
    Any,
}

impl Class {
    #[inline(always)]
    pub fn holds(self, ty: Type) -> bool {
        match self {
            Class::Integers => ty.element().is_int(),
            Class::Floats => ty.element().is_float(),
            Class::Pointers => ty.element() == Type::PTR,
            Class::IntegersOrPointers => ty.element().is_int() || ty.element() == Type::PTR,
            Class::ScalarInteger => ty.is_int(),
            Class::Pointer => ty == Type::PTR,
            Class::Vector => ty.is_vector(),
            Class::Any => ty != Type::VOID,
        }
    }

    fn description(self) -> &'static str {
        match self {
            Class::Integers | Class::ScalarInteger => "an integer type",
            Class::Floats => "a floating-point type",
            Class::Pointers | Class::Pointer => "a pointer type",
            Class::IntegersOrPointers => "an integer or pointer type",
            Class::Vector => "a vector type",
            Class::Any => "a scalar or vector type",
        }
    }
}

impl Reader<'_, '_, '_> {
    /// Reads a type that a value can have.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Result<Ty> {
        let at = self.cursor.at;
        let ty = self.scratch.types.read_sized(&mut self.cursor)?;
        self.scratch.types.check_splittable(&self.cursor, at, ty).map(|()| ty)
    }

    #[inline(always)]
    pub(super) fn type_of(&mut self, class: Class) -> Result<Type> {
        let at = self.cursor.at;
        match self.scratch.types.read(&mut self.cursor)? {
            Ty::Plain(ty) if class.holds(ty) => Ok(ty),
            other => self.wrong_class(at, class, other),
        }
    }

    #[cold]
    fn wrong_class(&self, at: usize, class: Class, found: Ty) -> Result<Type> {
        self.cursor
            .fail_at(at, format!("expected {}, found `{}`", class.description(), self.scratch.types.display(found)))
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
        expect_type(&mut self.cursor, &mut self.scratch.types, ty)?;
        self.value(ty)
    }

    pub(super) fn value(&mut self, ty: Ty) -> Result<Value> {
        if self.cursor.peek() != b'%' {
            return self.constant(ty);
        }
        let at = self.cursor.at;
        let id = self.scratch.locals.read(&mut self.cursor)?;
        self.use_local(id, ty, self.builder.current_block(), at)
    }

    /// The value of a name that is used in `user`.
    #[inline(always)]
    pub(super) fn use_local(&mut self, id: LocalId, expected: Ty, user: Block, at: usize) -> Result<Value> {
        match self.scratch.locals[id] {
            Local::Value { ty, value, block } if ty == expected => {
                self.scratch.edges.require_dominance(block, user, at);
                Ok(value)
            }
            other => self.bad_use(other, expected, at),
        }
    }

    #[cold]
    fn bad_use(&self, local: Local, expected: Ty, at: usize) -> Result<Value> {
        let (name, types) = (self.cursor.token(at), &self.scratch.types);
        let body = &self.definition.body;
        let is_definition =
            |found: usize| Cursor::new(self.cursor.text, body.start + found + name.len()).peek() == b'=';
        let message = match local {
            Local::Value { ty, .. } => {
                format!("`{name}` has type `{}`, but `{}` is expected", types.display(ty), types.display(expected))
            }
            Local::Block { .. } => format!("`{name}` is a block, but a value is expected"),
            _ if memchr::memmem::find_iter(&self.cursor.text[body.clone()], name.as_bytes()).any(is_definition) => {
                return self.not_dominated(at);
            }
            Local::Unknown => format!("the value `{name}` is not defined"),
        };
        self.cursor.fail_at(at, message)
    }

    pub(super) fn not_dominated<T>(&self, at: usize) -> Result<T> {
        self.cursor.fail_at(at, format!("the definition of `{}` does not dominate this use", self.cursor.token(at)))
    }

    // Constants.

    fn constant(&mut self, ty: Ty) -> Result<Value> {
        match ty {
            Ty::Plain(int) if int.is_int() => match literal::eat_small_integer(&mut self.cursor) {
                Some(value) if int.int_bits() <= 64 => return Ok(self.builder.constant(int, value as u64)),
                Some(value) => return Ok(self.builder.int(int, value)),
                None => {}
            },
            Ty::PTR if self.cursor.peek() == b'@' => {
                let symbol = self.scope.symbol(&mut self.cursor)?;
                return Ok(self.address_of(symbol));
            }
            Ty::PTR if self.cursor.eat_word("null") => return Ok(self.builder.constant(Type::PTR, 0)),
            _ => {}
        }
        if self.depth > MAX_CONSTANT_DEPTH {
            return too_deep(&self.cursor, self.cursor.at, MAX_CONSTANT_DEPTH);
        }
        self.depth += 1;
        let value = self.other_constant(ty);
        self.depth -= 1;
        value
    }

    #[inline]
    pub(super) fn address_of(&mut self, symbol: Symbol) -> Value {
        match self.symbols[symbol].tls {
            Some(_) => self.builder.op(Op::TlsAddr, Type::PTR, Flags::empty(), &[], symbol.0),
            None => self.builder.global_addr(symbol, 0),
        }
    }

    fn other_constant(&mut self, ty: Ty) -> Result<Value> {
        let at = self.cursor.at;
        let keyword = self.cursor.word();
        match (keyword, ty) {
            (b"undef" | b"poison", _) => return Ok(self.filled(ty, false)),
            (b"zeroinitializer", _) => return Ok(self.filled(ty, true)),
            (b"dso_local_equivalent" | b"no_cfi", Ty::PTR) => return self.constant(ty),
            (b"blockaddress", Ty::PTR) => {
                let label = self.scope.label(&mut self.cursor)?;
                return Ok(self.builder.global_addr(label, 0));
            }
            (b"splat", Ty::Plain(vector)) if vector.is_vector() => {
                self.cursor.expect(b'(')?;
                let lane = self.operand_with_type(Ty::Plain(vector.element()))?;
                self.cursor.expect(b')')?;
                return Ok(self.builder.splat(vector, lane));
            }
            (b"c", _) if self.scratch.types.element(ty) == Some(Ty::Plain(Type::I8)) => {
                let bytes = self.cursor.string()?;
                if self.scratch.types.leaf_count(ty) == bytes.len() as u64 && matches!(ty, Ty::Compound(_)) {
                    let parts: Values =
                        bytes.iter().map(|&byte| self.builder.constant(Type::I8, byte.into())).collect();
                    return Ok(self.gather(ty, &parts).value);
                }
            }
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
                Ok(self.builder.op(Op::BuildVector, vector, Flags::empty(), &lanes, 0))
            }
            Ty::Plain(scalar) => {
                let limbs = literal::read(&mut self.cursor, scalar)?;
                Ok(self.builder.constant_from_limbs(scalar, |index| limbs[index as usize]))
            }
            Ty::Compound(_) => {
                let (mut members, mut parts) =
                    (Members::open(&mut self.cursor, &self.scratch.types, ty)?, Values::new());
                while let Some((ty, _)) = members.next(&mut self.cursor, &mut self.scratch.types)? {
                    let value = self.value(ty)?;
                    parts.extend(self.parts(Operand { ty, value }));
                }
                Ok(self.gather(ty, &parts).value)
            }
        }
    }

    /// A value that is all zero, or else all undefined.
    pub(super) fn filled(&mut self, ty: Ty, zero: bool) -> Value {
        let fill = |&(leaf, _): &(Type, u64)| if zero { self.builder.int(leaf, 0) } else { self.builder.undef(leaf) };
        let parts: Values = self.scratch.types.leaves(ty).iter().map(fill).collect();
        self.gather(ty, &parts).value
    }

    // Aggregates.

    /// The scalars and vectors in an operand.
    #[inline]
    pub(super) fn parts(&self, operand: Operand) -> Values {
        match operand.ty {
            Ty::VOID => Values::new(),
            Ty::Plain(_) => smallvec::smallvec![operand.value],
            ty => self.scratch.parts[operand.value.index()..][..self.scratch.types.leaf_count(ty) as usize].into(),
        }
    }

    /// The operand that is made of these scalars and vectors.
    #[inline]
    pub(super) fn gather(&mut self, ty: Ty, parts: &[Value]) -> Operand {
        match ty {
            Ty::VOID => Operand::VOID,
            Ty::Plain(_) => Operand { ty, value: parts[0] },
            Ty::Compound(_) => {
                let start = Value(self.scratch.parts.len() as u32);
                self.scratch.parts.extend_from_slice(parts);
                Operand { ty, value: start }
            }
        }
    }

    /// The struct of two values.
    pub(super) fn pair(&mut self, first: Value, second: Value) -> Result<Operand> {
        let ty = self.scratch.types.tuple(&[self.builder.ty(first), self.builder.ty(second)], &self.cursor)?;
        Ok(self.gather(ty, &[first, second]))
    }

    #[inline(always)]
    pub(super) fn result(&self, value: Value) -> Operand {
        Operand::plain(self.builder.ty(value), value)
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
