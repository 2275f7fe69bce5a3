//! Induction variables, and the number of trips that they give a loop.

use super::NaturalLoop;
use chordal_ir::{Block, Build, EdgeAt, Flags, Function, IntCond, Node, Op, Type, Value};
use smallvec::SmallVec;

/// A phi of the header that changes by the same amount on every trip.
#[derive(Clone, Copy)]
pub(super) struct Induction {
    pub phi: Value,
    pub start: Value,
    pub step: Value,
    /// The phi plus the step.
    pub next: Value,
}

/// The test at a loop's bottom: it goes round again while `variable + offset` stands in `cond` to `bound`.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub variable: Induction,
    offset: i64,
    step: i64,
    cond: IntCond,
    bound: Value,
}

/// A loop with one way in and one way round, and its induction variables.
pub(super) struct Counted<'a> {
    pub region: NaturalLoop<'a>,
    pub entry: EdgeAt,
    pub latch: EdgeAt,
    pub variables: SmallVec<[Induction; 4]>,
}

impl<'a> Counted<'a> {
    pub fn of(region: NaturalLoop<'a>, function: &Function) -> Option<Counted<'a>> {
        let (entry, latch) = (region.entry(function)?, region.latch(function)?);
        let arguments = function.edge(entry).args.iter().zip(&function.edge(latch).args);
        let induction = |(&phi, (&start, &next)): (&Value, (&Value, &Value))| {
            let node = &function[next];
            let fits = node.ty == Type::PTR || (node.ty.is_int() && node.ty.int_bits() <= function.word.int_bits());
            let step = match node.op {
                Op::Add | Op::PtrAdd if node.a() == phi => node.b(),
                Op::Add if node.b() == phi => node.a(),
                _ => return None,
            };
            (fits && region.is_invariant(function, step)).then_some(Induction { phi, start, step, next })
        };
        let variables = function.blocks[region.header].phis.iter().zip(arguments).filter_map(induction).collect();
        Some(Counted { region, entry, latch, variables })
    }

    pub fn variable(&self, phi: Value) -> Option<Induction> {
        self.variables.iter().copied().find(|variable| variable.phi == phi)
    }

    /// Adds an induction variable, and gives its phi and its next value.
    pub fn add_variable(&self, function: &mut Function, start: Value, step: Value, home: Block) -> (Value, Value) {
        let ty = function.ty(start);
        let phi = function.append_phi(self.region.header, ty);
        let op = if ty.is_int() { Op::Add } else { Op::PtrAdd };
        let next = function.append(Node::new(op, ty, &[phi, step], 0), home);
        function.arguments_mut(self.entry).push(start);
        function.arguments_mut(self.latch).push(next);
        (phi, next)
    }

    /// The test on the latch, if it compares a variable that has a constant step with an invariant.
    pub fn test(&self, function: &Function) -> Option<Test> {
        self.test_of(function, |counter| (counter, 0))
    }

    /// How often the loop's body runs, if that is a constant of at most `most`. The test may add a constant to its variable.
    pub fn constant_trips(&self, function: &Function, most: u32) -> Option<u32> {
        let without_constant = |counter: Value| {
            let node = &function[counter];
            let added = if node.op == Op::Add { function.signed_constant(node.b()) } else { None };
            added.map_or((counter, 0), |added| (node.a(), added))
        };
        self.test_of(function, without_constant)?.constant_trips(function, most)
    }

    /// `split` takes what is compared apart, into a variable's value and a constant that is added to it.
    fn test_of(&self, function: &Function, split: impl Fn(Value) -> (Value, i64)) -> Option<Test> {
        let branch = &function[function.terminator(self.latch.from)];
        let compare = &function[(branch.op == Op::Branch).then(|| branch.a())?];
        let leaves = !self.region.contains(function.blocks[self.latch.from].edges[1 - self.latch.index].to);
        let cond = (compare.op == Op::ICmp && leaves).then(|| compare.int_cond())?;
        let cond = if self.latch.index == 0 { cond } else { cond.negated() };
        let with_sides = |compared: Value, bound, cond| {
            // A variable that has been widened is still compared at its old width.
            let counter = if function[compared].op == Op::Trunc { function[compared].a() } else { compared };
            let (counter, added) = split(counter);
            let variable = *self.variables.iter().find(|variable| [variable.phi, variable.next].contains(&counter))?;
            let step = function.signed_constant(variable.step).filter(|&step| step != 0)?;
            let offset = if counter == variable.next { step.wrapping_add(added) } else { added };
            self.region.is_invariant(function, bound).then_some(Test { variable, offset, step, cond, bound })
        };
        with_sides(compare.a(), compare.b(), cond).or_else(|| with_sides(compare.b(), compare.a(), cond.swapped()))
    }

    /// Whether a narrow variable never wraps, as a signed or as an unsigned number, on the trips that run.
    pub fn never_wraps(&self, function: &Function, variable: Induction, signed: bool) -> bool {
        let promise = if signed { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP };
        // Counting up by one from zero, it goes round only while it is below something.
        let is_bounded = |test: Test| {
            let below = if signed { IntCond::Slt } else { IntCond::Ult };
            test.variable.phi == variable.phi
                && function.ty(test.bound) == function.ty(variable.phi)
                && test.step == 1
                && test.cond == below
                && function.constant(variable.start) == Some(0)
        };
        function[variable.next].flags.contains(promise) || self.test(function).is_some_and(is_bounded)
    }
}

impl Test {
    /// The variable and the bound, if the loop goes round until the two are equal.
    pub fn as_inequality(&self) -> Option<(Induction, Value)> {
        (self.cond == IntCond::Ne).then_some((self.variable, self.bound))
    }

    fn constant_trips(&self, function: &Function, most: u32) -> Option<u32> {
        let unused = 64 - function.ty(self.bound).bits(function.word);
        let (start, bound) =
            (function.signed_constant(self.variable.start)?, function.signed_constant(self.bound)? << unused);
        (1..=most).find(|&trips| {
            let counter =
                start.wrapping_add(self.offset).wrapping_add(self.step.wrapping_mul(i64::from(trips) - 1)) << unused;
            let order = if self.cond.is_signed() { counter.cmp(&bound) } else { (counter as u64).cmp(&(bound as u64)) };
            !match self.cond.unsigned() {
                IntCond::Eq => order.is_eq(),
                IntCond::Ne => order.is_ne(),
                IntCond::Ult => order.is_lt(),
                IntCond::Ule => order.is_le(),
                IntCond::Ugt => order.is_gt(),
                _ => order.is_ge(),
            }
        })
    }

    /// Whether [`Test::build_backedge_count`] can say how often the loop goes round.
    pub fn is_countable(&self, function: &Function) -> bool {
        match (self.cond, self.step) {
            (IntCond::Ne | IntCond::Slt | IntCond::Ult, 1) | (IntCond::Ne | IntCond::Sgt | IntCond::Ugt, -1) => true,
            // A pointer that stays in its object cannot step over its bound and wrap round to it.
            (IntCond::Ne, 2..) => {
                function[self.variable.next].op == Op::PtrAdd
                    && function[self.variable.next].flags.contains(Flags::IN_BOUNDS)
            }
            _ => false,
        }
    }

    /// Builds the backedge-taken count of a countable loop, which is one less than its trips, as a word, if nothing else makes it leave.
    pub fn build_backedge_count(&self, out: &mut impl Build) -> Value {
        let word = out.function().word;
        let [start, bound] = [self.variable.start, self.bound]
            .map(|value| if out.ty(value) == Type::PTR { out.cast(Op::PtrToInt, word, value) } else { value });
        let start = out.cast(Op::Trunc, out.ty(bound), start);
        let first = out.binary_imm(Op::Add, start, self.offset);
        let last = match self.cond {
            IntCond::Slt => out.binary(Op::SMax, bound, first),
            IntCond::Ult => out.binary(Op::UMax, bound, first),
            IntCond::Sgt => out.binary(Op::SMin, bound, first),
            IntCond::Ugt => out.binary(Op::UMin, bound, first),
            _ => bound,
        };
        let distance = if self.step > 0 { out.binary(Op::Sub, last, first) } else { out.binary(Op::Sub, first, last) };
        let backedges = if self.step > 1 { out.binary_imm(Op::UDiv, distance, self.step) } else { distance };
        out.resize(word, backedges, false)
    }
}
