//! Operands, and the classes of their types.
//!
//! A struct or an array is never a node. It is the list of the scalars and vectors in it.

use super::Translator;
use crate::llvm::fault::{Result, fail};
use crate::llvm::types::{MAX_PARTS, Ty};
use chordal_ir::{Build, Flags, Op, Symbol, Type, Value, Values};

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
    /// That of the operands of a binary operation.
    #[inline(always)]
    pub fn of(op: Op) -> Class {
        if matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem) { Class::Floats } else { Class::Integers }
    }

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

impl Translator<'_, '_> {
    #[inline(always)]
    pub fn check_class(&self, class: Class, ty: Ty, at: usize) -> Result<Type> {
        match ty {
            Ty::Plain(ty) if class.holds(ty) => Ok(ty),
            other => self.outside_class(class, other, at),
        }
    }

    #[cold]
    fn outside_class(&self, class: Class, ty: Ty, at: usize) -> Result<Type> {
        let types = &self.scratch.types;
        if class.holds(Type::PTR) && types.segment(ty).is_some() {
            let cause = "a segment has no atomic operations or operands of assembly";
            return fail(at, format!("this use of a `{}` is not supported: {cause}", types.display(ty)));
        }
        types.mismatch(class.description(), ty, at)
    }

    /// Stops a function whose aggregates would fill the memory. It is for the start of each instruction.
    #[inline(always)]
    pub fn check_room(&self, at: usize) -> Result<()> {
        if self.scratch.parts.len() > MAX_PARTS {
            return fail(
                at,
                format!("the struct and array values of a function have at most {MAX_PARTS} members in all"),
            );
        }
        Ok(())
    }

    // Constants.

    #[inline]
    pub fn address_of(&mut self, symbol: Symbol) -> Value {
        match self.symbols[symbol].tls {
            Some(_) => self.builder.op(Op::TlsAddr, Type::PTR, Flags::empty(), &[], symbol.0),
            None => self.builder.global_addr(symbol, 0),
        }
    }

    pub fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        self.builder.op(Op::BuildVector, ty, Flags::empty(), lanes, 0)
    }

    /// An array of bytes.
    pub fn string(&mut self, ty: Ty, bytes: &[u8], at: usize) -> Result<Value> {
        self.scratch.types.check_string(ty, bytes, at)?;
        let parts: Values = bytes.iter().map(|&byte| self.builder.constant(Type::I8, byte.into())).collect();
        Ok(self.gather(ty, &parts).value)
    }

    /// A value that is all zero, or else all undefined.
    pub fn filled(&mut self, ty: Ty, zero: bool) -> Value {
        let fill = |&(leaf, _): &(Type, u64)| if zero { self.builder.int(leaf, 0) } else { self.builder.undef(leaf) };
        let parts: Values = self.scratch.types.leaves(ty).iter().map(fill).collect();
        self.gather(ty, &parts).value
    }

    // Aggregates.

    /// The scalars and vectors in an operand.
    #[inline]
    pub fn parts(&self, operand: Operand) -> Values {
        match operand.ty {
            Ty::VOID => Values::new(),
            Ty::Plain(_) => smallvec::smallvec![operand.value],
            ty => self.scratch.parts[operand.value.index()..][..self.scratch.types.leaf_count(ty) as usize].into(),
        }
    }

    /// The operand that is made of these scalars and vectors.
    #[inline]
    pub fn gather(&mut self, ty: Ty, parts: &[Value]) -> Operand {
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
        let ty = self.scratch.types.tuple(&[self.builder.ty(first), self.builder.ty(second)])?;
        Ok(self.gather(ty, &[first, second]))
    }

    #[inline(always)]
    pub fn result(&self, value: Value) -> Operand {
        Operand::plain(self.builder.ty(value), value)
    }
}
