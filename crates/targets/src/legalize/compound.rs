//! Values whose type lives in no register.
//!
//! Such a value is a *compound*: a handle with its top bit set, which names a list of parts. It is no node, and only
//! the emitter can use it.

use super::emit::Emitter;
use super::rules::{Representation, is_mask};
use chordal_ir::{Build, Extension, Type, Value, Values};
use std::ops::Range;

const COMPOUND: u32 = 1 << 31;

struct Compound {
    ty: Type,
    /// For an integer inside a wider one, what the bits above it are known to hold.
    upper: Extension,
    parts: Range<u32>,
}

/// The compounds of one function.
#[derive(Default)]
pub(super) struct Compounds {
    all: Vec<Compound>,
    parts: Vec<Value>,
}

impl Compounds {
    pub fn clear(&mut self) {
        self.all.clear();
        self.parts.clear();
    }

    pub fn ty(&self, value: Value) -> Type {
        self.get(value).ty
    }

    fn get(&self, value: Value) -> &Compound {
        &self.all[(value.0 & !COMPOUND) as usize]
    }
}

#[inline]
pub(super) fn is_compound(value: Value) -> bool {
    value.0 & COMPOUND != 0
}

impl Emitter<'_> {
    pub fn compound(&mut self, ty: Type, parts: &[Value], upper: Extension) -> Value {
        let Compounds { all, parts: pool } = &mut self.storage.compounds;
        let start = pool.len() as u32;
        pool.extend_from_slice(parts);
        all.push(Compound { ty, upper, parts: start..pool.len() as u32 });
        Value(COMPOUND | (all.len() as u32 - 1))
    }

    pub fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        self.compound(ty, parts, Extension::None)
    }

    /// A compound's parts, or else the value itself.
    pub fn parts(&self, value: Value) -> Values {
        if !is_compound(value) {
            return Values::from_slice(&[value]);
        }
        let parts = &self.storage.compounds.get(value).parts;
        self.storage.compounds.parts[parts.start as usize..parts.end as usize].into()
    }

    /// A compound's first part.
    pub fn inner(&self, value: Value) -> Value {
        self.storage.compounds.parts[self.storage.compounds.get(value).parts.start as usize]
    }

    pub fn upper_bits(&self, value: Value) -> Extension {
        if is_compound(value) { self.storage.compounds.get(value).upper } else { Extension::None }
    }

    /// Makes a value of type `ty` from one new value for each of its registers.
    pub fn assemble(&mut self, ty: Type, register: &mut impl FnMut(&mut Self, Type) -> Value) -> Value {
        let (part, count) = match self.rules.representation(ty) {
            Representation::Register => return register(self, ty),
            Representation::Inside(inner) => (inner, 1),
            Representation::Parts(part, count) => (part, count),
        };
        let parts: Values = (0..count).map(|_| self.assemble(part, register)).collect();
        self.join(ty, &parts)
    }

    /// Appends the registers of `value`, as [`Rules::registers`] lists them.
    #[inline]
    pub fn flatten(&mut self, value: Value, registers: &mut Values) {
        if !is_compound(value) {
            return registers.push(value);
        }
        if is_mask(self.ty(value)) {
            return self.flatten_mask(value, Value::NONE, registers);
        }
        self.parts(value).into_iter().for_each(|part| self.flatten(part, registers));
    }
}
