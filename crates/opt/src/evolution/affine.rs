//! Takes an integer or an address apart into a sum: of what a loop leaves alone, and of multiples of what it changes.

use super::{Evolution, Recurrence};
use chordal_ir::{Build, Flags, Function, Op, Type, Value};
use smallvec::SmallVec;

/// An expression of more nodes than this is left whole.
const MOST_NODES: u32 = 32;

/// A value in the type of its sum: as it is, or after `SExt`, `ZExt`, `Trunc` or `PtrToInt`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Atom {
    pub value: Value,
    pub conversion: Option<Op>,
}

/// `atom * scale`, and times an invariant `factor` if there is one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Term {
    pub atom: Atom,
    pub scale: i64,
    pub factor: Option<Atom>,
}

/// `base + invariants + varying + offset`, modulo the width of `ty`. The base may change in the loop too.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Affine {
    /// A word, for an address.
    pub ty: Type,
    /// The pointer that an address starts from; `NONE` for an integer.
    pub base: Value,
    pub invariants: SmallVec<[Term; 2]>,
    pub varying: SmallVec<[Term; 1]>,
    pub offset: i64,
}

impl Atom {
    pub fn build(self, out: &mut impl Build, ty: Type) -> Value {
        self.conversion.map_or(self.value, |conversion| out.cast(conversion, ty, self.value))
    }
}

impl Term {
    fn of(value: Value, conversion: Option<Op>, scale: i64) -> Term {
        Term { atom: Atom { value, conversion }, scale, factor: None }
    }

    /// The term with `converted` in the place of its atom.
    pub fn build_on(self, out: &mut impl Build, converted: Value) -> Value {
        let scaled = out.binary_imm(Op::Mul, converted, self.scale);
        self.factor.map_or(scaled, |factor| {
            let factor = factor.build(out, out.ty(converted));
            out.binary(Op::Mul, scaled, factor)
        })
    }

    /// The term, of type `ty`, with `value` in the place of its atom's.
    pub fn build_at(self, out: &mut impl Build, ty: Type, value: Value) -> Value {
        let converted = Atom { value, ..self.atom }.build(out, ty);
        self.build_on(out, converted)
    }

    /// The recurrence that it is a multiple of, if it changes by the same amount on each trip.
    pub fn recurrence(self, evolution: &Evolution<'_>, function: &Function) -> Option<Recurrence> {
        let recurrence = evolution.recurrence(self.atom.value)?;
        match self.atom.conversion {
            _ if evolution.is_unwrapped(self.atom.value, self.atom.conversion) => Some(recurrence),
            Some(op @ (Op::SExt | Op::ZExt)) => recurrence.never_wraps(function, op == Op::SExt).then_some(recurrence),
            _ => Some(recurrence),
        }
    }
}

/// A constant's value after a conversion.
fn constant(function: &Function, value: Value, conversion: Option<Op>) -> Option<i64> {
    match conversion {
        Some(Op::ZExt) => function.constant(value).map(|bits| bits as i64),
        _ => function.signed_constant(value),
    }
}

impl Affine {
    fn empty(ty: Type) -> Affine {
        Affine { ty, base: Value::NONE, invariants: SmallVec::new(), varying: SmallVec::new(), offset: 0 }
    }

    /// The value is a pointer, or an integer no wider than one.
    pub fn of(evolution: &Evolution<'_>, function: &Function, value: Value) -> Option<Affine> {
        let (mut sum, mut pending) = (Affine::empty(function.ty(value)), SmallVec::<[Term; 4]>::new());
        if sum.ty == Type::PTR {
            (sum.ty, sum.base) = (function.word, value);
            while function[sum.base].op == Op::PtrAdd && !evolution.is_invariant(function, sum.base) {
                pending.push(Term::of(function[sum.base].b(), None, 1));
                sum.base = function[sum.base].a();
                (pending.len() <= MOST_NODES as usize).then_some(())?;
            }
        } else {
            pending.push(Term::of(value, None, 1));
        }
        sum.add(evolution, function, pending, true).map(|()| sum)
    }

    /// Adds terms, taken apart as far as they can be. Invariant ones may be kept whole, since they cost nothing.
    fn add(
        &mut self,
        evolution: &Evolution<'_>,
        function: &Function,
        mut pending: SmallVec<[Term; 4]>,
        keeps_invariants: bool,
    ) -> Option<()> {
        let is_invariant = |value| evolution.is_invariant(function, value);
        for _ in 0..MOST_NODES {
            let Some(term) = pending.pop() else { return Some(()) };
            let (Atom { value, conversion }, node) = (term.atom, &function[term.atom.value]);
            let constant = |value| constant(function, value, conversion);
            let with = |value, scale: i64| Term {
                atom: Atom { value, conversion },
                scale: term.scale.wrapping_mul(scale),
                ..term
            };
            let distributes = match conversion {
                _ if evolution.is_unwrapped(value, conversion) => true,
                Some(Op::SExt) => node.flags.contains(Flags::NO_SIGNED_WRAP),
                Some(Op::ZExt) => node.flags.contains(Flags::NO_UNSIGNED_WRAP),
                _ => true,
            };
            match node.op {
                Op::Const if term.factor.is_none() => {
                    self.offset = self.offset.wrapping_add(constant(value)?.wrapping_mul(term.scale));
                }
                _ if keeps_invariants && is_invariant(value) => self.include(term, true),
                Op::Add if distributes => pending.extend([with(node.a(), 1), with(node.b(), 1)]),
                Op::Or if node.flags.contains(Flags::DISJOINT) && constant(node.b()).is_some_and(|bits| bits >= 0) => {
                    pending.extend([with(node.a(), 1), with(node.b(), 1)]);
                }
                Op::Sub if distributes => pending.extend([with(node.a(), 1), with(node.b(), -1)]),
                Op::Mul if distributes && let Some(scale) = constant(node.b()) => pending.push(with(node.a(), scale)),
                Op::Shl if distributes && let Some(amount @ 0..31) = constant(node.b()) => {
                    pending.push(with(node.a(), 1 << amount));
                }
                Op::Mul if distributes && term.factor.is_none() && is_invariant(node.a()) != is_invariant(node.b()) => {
                    let (varies, factor) =
                        if is_invariant(node.b()) { (node.a(), node.b()) } else { (node.b(), node.a()) };
                    pending.push(Term { factor: Some(Atom { value: factor, conversion }), ..with(varies, 1) });
                }
                Op::PtrAdd if conversion == Some(Op::PtrToInt) => {
                    pending
                        .extend([with(node.a(), 1), Term { atom: Atom { value: node.b(), conversion: None }, ..term }]);
                }
                Op::SExt | Op::ZExt | Op::Trunc | Op::PtrToInt
                    if conversion.is_none()
                        && function.ty(node.a()).bits(function.word) <= function.word.int_bits() =>
                {
                    let conversion = Some(evolution.conversion_of(function, value));
                    pending.push(Term { atom: Atom { value: node.a(), conversion }, ..term });
                }
                _ => self.include(term, !keeps_invariants && is_invariant(value)),
            }
        }
        None
    }

    /// Adds a term as it is, or to the one that has its atom.
    fn include(&mut self, term: Term, is_invariant: bool) {
        fn merge<const N: usize>(terms: &mut SmallVec<[Term; N]>, term: Term) {
            match terms.iter_mut().find(|other| (other.atom, other.factor) == (term.atom, term.factor)) {
                Some(other) => other.scale = other.scale.wrapping_add(term.scale),
                None => terms.push(term),
            }
            terms.retain(|term| term.scale != 0);
        }
        if is_invariant { merge(&mut self.invariants, term) } else { merge(&mut self.varying, term) }
    }

    /// The base as a term, if there is one.
    fn base_term(&self) -> Option<Term> {
        self.base.get().map(|base| Term::of(base, Some(Op::PtrToInt), 1))
    }

    /// The constant by which it changes on each trip, if there is one.
    pub fn step(&self, evolution: &Evolution<'_>, function: &Function) -> Option<i64> {
        let base = self.base_term().filter(|base| !evolution.is_invariant(function, base.atom.value));
        let step = self.varying.iter().copied().chain(base).try_fold(0i64, |sum, term| {
            let recurrence = term.recurrence(evolution, function).filter(|_| term.factor.is_none())?;
            Some(sum.wrapping_add(constant(function, recurrence.step, term.atom.conversion)?.wrapping_mul(term.scale)))
        })?;
        Some(self.wrapped(step))
    }

    /// A number as a signed one of this width.
    fn wrapped(&self, number: i64) -> i64 {
        let unused = i64::BITS - self.ty.int_bits();
        number << unused >> unused
    }

    /// By how much `other` exceeds this on the first trip, if that is a constant. Both must have [steps](Affine::step).
    pub fn distance_to(&self, other: &Affine, evolution: &Evolution<'_>, function: &Function) -> Option<i64> {
        let mut difference = Affine { offset: other.offset.wrapping_sub(self.offset), ..Affine::empty(self.ty) };
        for (sum, sign) in [(other, 1), (self, -1)] {
            let at_start = |term: Term| {
                let value = evolution.recurrence(term.atom.value).map_or(term.atom.value, |it| it.start);
                Term { atom: Atom { value, ..term.atom }, scale: term.scale.wrapping_mul(sign), ..term }
            };
            let terms = sum.invariants.iter().chain(&sum.varying).copied().chain(sum.base_term());
            difference.add(evolution, function, terms.map(at_start).collect(), false)?;
        }
        (difference.invariants.is_empty() && difference.varying.is_empty()).then(|| self.wrapped(difference.offset))
    }

    /// Builds the base of an address plus its invariant terms.
    pub fn build_fixed_part(&self, out: &mut impl Build) -> Value {
        self.build_sum(out, self.base, &self.invariants, |term| term.atom.value)
    }

    /// Builds its value on the first trip. It must have a [step](Affine::step).
    pub fn build_start(&self, out: &mut impl Build, evolution: &Evolution<'_>) -> Value {
        let start = |value| evolution.recurrence(value).map_or(value, |recurrence| recurrence.start);
        let first = if self.base == Value::NONE { out.int(self.ty, 0) } else { start(self.base) };
        let fixed = self.build_sum(out, first, &self.invariants, |term| term.atom.value);
        let sum = self.build_sum(out, fixed, &self.varying, |term| start(term.atom.value));
        out.binary_imm(if self.base == Value::NONE { Op::Add } else { Op::PtrAdd }, sum, self.offset)
    }

    fn build_sum(&self, out: &mut impl Build, first: Value, terms: &[Term], value: impl Fn(&Term) -> Value) -> Value {
        terms.iter().fold(first, |sum, term| {
            let next = term.build_at(out, self.ty, value(term));
            out.binary(if self.base == Value::NONE { Op::Add } else { Op::PtrAdd }, sum, next)
        })
    }
}

impl Evolution<'_> {
    /// The conversion that a node does. Of a value that is not negative either extension will do, and the sign is the
    /// one that C's arithmetic on `int` lets through.
    pub fn conversion_of(&self, function: &Function, value: Value) -> Op {
        let node = &function[value];
        let inner = &function[node.a()];
        let only_unsigned = match self.recurrence(node.a()) {
            Some(recurrence) => !recurrence.never_wraps(function, true),
            None => inner.flags & (Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP) == Flags::NO_UNSIGNED_WRAP,
        };
        let is_either = node.op == Op::ZExt && node.flags.contains(Flags::NON_NEGATIVE);
        if is_either && !only_unsigned { Op::SExt } else { node.op }
    }
}
