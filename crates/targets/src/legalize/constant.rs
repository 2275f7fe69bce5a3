//! Makes and recognises constants of any type.

use super::compound::is_compound;
use super::emit::Emitter;
use super::rules::{Representation, is_mask};
use chordal_ir::{Build, Extension, Op, Type, Value, Values};

impl Emitter<'_> {
    /// A constant of any type, split or widened as that type is.
    pub fn constant_in_registers(&mut self, ty: Type, limb: &dyn Fn(u32) -> u64) -> Value {
        if ty.is_vector() {
            let lane = self.constant_in_registers(ty.element(), limb);
            return self.splat(ty, lane);
        }
        let bits = ty.bits(self.word);
        match self.rules.representation(ty) {
            Representation::Register => self.builder.constant_from_limbs(ty, limb),
            Representation::Inside(inner) => {
                let cut = |index| if 64 * index < bits { limb(index) & ones_in_limb(bits, index) } else { 0 };
                let inner = self.constant_in_registers(inner, &cut);
                self.compound(ty, &[inner], Extension::Zero)
            }
            Representation::Parts(word, count) => {
                let starts = (0..count).map(|index| index * word.int_bits());
                let words: Values = starts.map(|at| self.builder.constant(word, limb(at / 64) >> (at % 64))).collect();
                self.join(ty, &words)
            }
        }
    }

    /// The constant in which only bit number `bit` is set.
    pub fn one_bit(&mut self, ty: Type, bit: u32) -> Value {
        self.constant_from_limbs(ty, |index| u64::from(index == bit / 64) << (bit % 64))
    }

    /// The constant in which the `count` lowest bits are set.
    pub fn low_bits(&mut self, ty: Type, count: u32) -> Value {
        self.constant_from_limbs(ty, |index| ones_in_limb(count, index))
    }

    /// The bits of a scalar constant, if they fit.
    pub fn known(&self, value: Value) -> Option<u128> {
        if !is_compound(value) {
            return self.builder.function().wide_constant(value);
        }
        let ty = self.ty(value);
        match self.rules.representation(ty) {
            _ if ty.is_vector() => None,
            Representation::Parts(word, _) => self
                .parts(value)
                .iter()
                .rev()
                .try_fold(0u128, |bits, &part| Some(bits.checked_mul(1 << word.int_bits())? | self.known(part)?)),
            _ => Some(self.known(self.inner(value))? & u128::MAX >> 128u32.saturating_sub(ty.bits(self.word))),
        }
    }

    /// The bits of a scalar constant, or of every lane of a constant vector.
    pub fn uniform(&self, value: Value) -> Option<u128> {
        let (ty, function) = (self.ty(value), self.builder.function());
        if !ty.is_vector() {
            return self.known(value);
        }
        if is_compound(value) {
            let parts = self.parts(value);
            let first = self.uniform(parts[0]).filter(|_| !is_mask(ty))?;
            return parts.iter().all(|&part| self.uniform(part) == Some(first)).then_some(first);
        }
        // The lanes may be spelled as words, or in a full register.
        let (mut source, width) = (value, ty.element().bits(self.word));
        while matches!(function[source].op, Op::Bitcast) && function.ty(function[source].a()).is_vector() {
            source = function[source].a();
        }
        let own = function.ty(source).element().bits(self.word);
        let piece = |lane: u32| function.constant(function.scalar_in_lane(source, lane)?);
        let pieces = width.checked_div(own).filter(|&pieces| pieces > 0)?;
        let lane = |at: u32| {
            (0..pieces).try_fold(0, |bits, it| Some(bits | u128::from(piece(at * pieces + it)?) << (it * own)))
        };
        let first = lane(0)?;
        (1..ty.lanes()).all(|at| lane(at) == Some(first)).then_some(first)
    }

    pub fn is_zero(&self, value: Value) -> bool {
        self.known(value) == Some(0)
    }
}

/// Limb number `index` of the number whose `count` lowest bits are set.
fn ones_in_limb(count: u32, index: u32) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(count.saturating_sub(64 * index))).unwrap_or(0)
}
