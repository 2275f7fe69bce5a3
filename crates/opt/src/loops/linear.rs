//! Takes an address apart into what a loop leaves alone and one multiple of something that it changes.
//!
//! An extension is passed only where the arithmetic inside it promises not to wrap.

use super::induction::{Counted, Induction};
use chordal_ir::{Build, Flags, Function, Op, Value};
use smallvec::SmallVec;

/// An address of more nodes than this is left whole.
const MOST_NODES: u32 = 24;

/// A value as a word: as it is, or extended by `SExt` or `ZExt`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Atom {
    pub value: Value,
    pub extension: Option<Op>,
}

/// `atom * scale`, and times an invariant `factor` if there is one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Term {
    pub atom: Atom,
    pub scale: i64,
    pub factor: Option<Atom>,
}

/// `base + invariants + varying + offset`. Only the base and the varying term may change in the loop.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Linear {
    pub base: Value,
    pub invariants: SmallVec<[Term; 2]>,
    pub varying: Option<Term>,
    pub offset: i64,
}

impl Atom {
    pub fn build(self, out: &mut impl Build) -> Value {
        let word = out.function().word;
        self.extension.map_or(self.value, |extension| out.cast(extension, word, self.value))
    }
}

impl Term {
    /// The term with `word` in the place of its atom.
    pub fn build_on(self, out: &mut impl Build, word: Value) -> Value {
        let scaled = out.binary_imm(Op::Mul, word, self.scale);
        self.factor.map_or(scaled, |factor| {
            let factor = factor.build(out);
            out.binary(Op::Mul, scaled, factor)
        })
    }

    /// The term with `value`, which has its atom's type, in that atom's place.
    pub fn build_at(self, out: &mut impl Build, value: Value) -> Value {
        let word = Atom { value, ..self.atom }.build(out);
        self.build_on(out, word)
    }
}

impl Linear {
    pub fn of(counted: &Counted<'_>, function: &Function, address: Value) -> Option<Linear> {
        let mut linear = Linear { base: address, invariants: SmallVec::new(), varying: None, offset: 0 };
        let mut pending = SmallVec::<[Term; 4]>::new();
        while function[linear.base].op == Op::PtrAdd && !counted.region.is_invariant(function, linear.base) {
            pending.push(Term {
                atom: Atom { value: function[linear.base].b(), extension: None },
                scale: 1,
                factor: None,
            });
            linear.base = function[linear.base].a();
            if pending.len() > MOST_NODES as usize {
                return None;
            }
        }
        for _ in 0..MOST_NODES {
            let Some(term) = pending.pop() else { return Some(linear) };
            let is_invariant = |value| counted.region.is_invariant(function, value);
            let (Atom { value, extension }, node) = (term.atom, &function[term.atom.value]);
            let constant = |value| {
                if extension == Some(Op::ZExt) {
                    function.constant(value).map(|bits| bits as i64)
                } else {
                    function.signed_constant(value)
                }
            };
            let with = |value, scale: i64| Term {
                atom: Atom { value, extension },
                scale: term.scale.wrapping_mul(scale),
                ..term
            };
            let distributes = match extension {
                None => true,
                Some(Op::SExt) => node.flags.contains(Flags::NO_SIGNED_WRAP),
                Some(_) => node.flags.contains(Flags::NO_UNSIGNED_WRAP),
            };
            match node.op {
                Op::Const if term.factor.is_none() => {
                    linear.offset = linear.offset.wrapping_add(constant(value)?.wrapping_mul(term.scale))
                }
                _ if is_invariant(value) => linear.invariants.push(term),
                Op::Add if distributes => pending.extend([with(node.a(), 1), with(node.b(), 1)]),
                Op::Or if node.flags.contains(Flags::DISJOINT) && constant(node.b()).is_some_and(|bits| bits >= 0) => {
                    pending.extend([with(node.a(), 1), with(node.b(), 1)]);
                }
                Op::Sub if distributes => pending.extend([with(node.a(), 1), with(node.b(), -1)]),
                Op::Mul if distributes && let Some(scale) = constant(node.b()) => pending.push(with(node.a(), scale)),
                Op::Shl if distributes && let Some(amount @ 0..31) = constant(node.b()) => {
                    pending.push(with(node.a(), 1 << amount))
                }
                Op::Mul
                    if distributes && term.factor.is_none() && (is_invariant(node.a()) || is_invariant(node.b())) =>
                {
                    let (varies, factor) =
                        if is_invariant(node.b()) { (node.a(), node.b()) } else { (node.b(), node.a()) };
                    pending.push(Term { factor: Some(Atom { value: factor, extension }), ..with(varies, 1) });
                }
                Op::SExt | Op::ZExt if extension.is_none() => {
                    let extension = Some(extension_of(counted, function, value));
                    pending.push(Term { atom: Atom { value: node.a(), extension }, ..term });
                }
                _ if linear.varying.replace(term).is_some() => return None,
                _ => {}
            }
        }
        None
    }

    /// The variable that the varying term is a multiple of, if the term changes by the same amount on each trip.
    pub fn induction(&self, counted: &Counted<'_>, function: &Function) -> Option<(Term, Induction)> {
        let term = self.varying.filter(|_| counted.region.is_invariant(function, self.base))?;
        let variable = counted.variable(term.atom.value)?;
        let is_steady =
            term.atom.extension.is_none_or(|extension| counted.never_wraps(function, variable, extension == Op::SExt));
        is_steady.then_some((term, variable))
    }

    /// Builds the base plus the invariant terms.
    pub fn build_fixed_part(&self, out: &mut impl Build) -> Value {
        self.invariants.iter().fold(self.base, |pointer, term| {
            let offset = term.build_at(out, term.atom.value);
            out.binary(Op::PtrAdd, pointer, offset)
        })
    }
}

/// The extension that a `SExt` or `ZExt` node does. Of a value that is not negative either will do, and the sign is
/// the one that C's arithmetic on `int` lets through.
pub(super) fn extension_of(counted: &Counted<'_>, function: &Function, value: Value) -> Op {
    let node = &function[value];
    let only_unsigned = |variable| !counted.never_wraps(function, variable, true);
    let either = node.op == Op::ZExt && node.flags.contains(Flags::NON_NEGATIVE);
    if either && !counted.variable(node.a()).is_some_and(only_unsigned) { Op::SExt } else { node.op }
}
