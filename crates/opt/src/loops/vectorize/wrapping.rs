//! Narrow indices that might wrap round, such as an `unsigned` one on a 64-bit target.
//!
//! Extended, such an index steps evenly only until it wraps. Steps take it that it does not, after a test.

use crate::evolution::{Affine, Evolution, Term};
use chordal_ir::{Appender, Build, Function, IntCond, Op, Value};

/// An integer that is narrower than a word, and steps by a constant.
#[derive(Clone)]
pub(super) struct Wrapping {
    index: Affine,
    is_signed: bool,
    pub step: i64,
    /// The least and the greatest constant that is added to it before it is extended.
    added: (i64, i64),
}

impl Wrapping {
    pub fn of(evolution: &Evolution, function: &Function, index: Value, extension: Op) -> Option<Wrapping> {
        let index = Affine::of(evolution, function, index).filter(|_| matches!(extension, Op::SExt | Op::ZExt))?;
        // The test multiplies the step by a number of the index's width, and adds a few such.
        let room = function.word.int_bits().checked_sub(index.ty.int_bits() + 2)?.min(u16::BITS);
        let step = index.step(evolution, function).filter(|step| step.unsigned_abs() < 1 << room)?;
        Some(Wrapping { index, is_signed: extension == Op::SExt, step, added: (0, 0) })
    }

    /// Takes such an index out of an address, and gives it with its scale.
    pub fn take(address: &mut Affine, evolution: &Evolution, function: &Function) -> Option<(Wrapping, i64)> {
        let is_irregular = |term: &Term| term.factor.is_none() && term.recurrence(evolution, function).is_none();
        let at = address.varying.iter().position(is_irregular)?;
        let Term { atom, scale, .. } = address.varying[at];
        let wrapping = Wrapping::of(evolution, function, atom.value, atom.conversion?)?;
        i32::try_from(scale).ok()?;
        address.varying.remove(at);
        Some((wrapping, scale))
    }

    /// By how much another index exceeds this, if it is only a little. The test then covers both.
    pub fn include(&mut self, other: &Wrapping, evolution: &Evolution, function: &Function) -> Option<i64> {
        ((self.index.ty, self.is_signed, self.step) == (other.index.ty, other.is_signed, other.step)).then_some(())?;
        let distance = self.index.distance_to(&other.index, evolution, function)?;
        i16::try_from(distance).ok()?;
        self.added = (self.added.0.min(distance), self.added.1.max(distance));
        Some(distance)
    }

    /// Its first value, extended.
    pub fn build_start(&self, out: &mut Appender, evolution: &Evolution) -> Value {
        let start = self.index.build_start(out, evolution);
        out.resize(out.function.word, start, self.is_signed)
    }

    /// Whether it stays in its range for this many steps.
    pub fn build_test(&self, out: &mut Appender, evolution: &Evolution, steps: Value) -> Value {
        let (start, bits) = (self.build_start(out, evolution), self.index.ty.int_bits());
        let moved = out.binary_imm(Op::Mul, steps, self.step);
        let end = out.binary(Op::Add, start, moved);
        let (lowest, highest) = if self.step < 0 { (end, start) } else { (start, end) };
        let bias = i64::from(self.is_signed) << (bits - 1);
        let [lowest, highest] = [(lowest, self.added.0), (highest, self.added.1)]
            .map(|(end, added)| out.binary_imm(Op::Add, end, bias + added));
        let both = out.binary(Op::Or, lowest, highest);
        let all = out.binary(Op::Or, both, steps);
        out.icmp_imm(IntCond::Ult, all, 1u64 << bits)
    }
}
