//! The tests that a loop passes on every way round, and how many times it passes one before that fails.

use super::{Affine, Evolution};
use crate::ranges::has_range;
use chordal_ir::{Build, EdgeAt, Function, IntCond, Op, Range, Type, Value, Values};
use smallvec::SmallVec;

/// How many blocks back from the latch tests are looked for.
const MOST_BLOCKS: usize = 16;

/// A comparison that holds whenever the loop goes round.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    /// The way on.
    pub passed: EdgeAt,
    pub left: Value,
    pub cond: IntCond,
    pub right: Value,
}

/// A test that leaves the loop unless a counter with a constant step stands in `cond` to an invariant bound.
pub(crate) struct Exit {
    /// With the counter on its left.
    pub test: Test,
    counter: Affine,
    step: i64,
}

impl Test {
    /// The comparison that holds on an edge, if it is a branch's.
    fn on(function: &Function, passed: EdgeAt) -> Option<Test> {
        let branch = &function[function.terminator(passed.from)];
        let compare = (branch.op == Op::Branch).then(|| &function[branch.a()]).filter(|it| it.op == Op::ICmp)?;
        let cond = if passed.index == 0 { compare.int_cond() } else { compare.int_cond().negated() };
        Some(Test { passed, left: compare.a(), cond, right: compare.b() })
    }

    pub fn swapped(self) -> Test {
        Test { left: self.right, cond: self.cond.swapped(), right: self.left, ..self }
    }

    /// The other edge of its branch.
    pub fn failed(self) -> EdgeAt {
        EdgeAt { index: 1 - self.passed.index, ..self.passed }
    }
}

impl Evolution<'_> {
    /// The last comes first.
    pub fn tests(&self, function: &Function) -> SmallVec<[Test; 4]> {
        let (flow, mut tests) = (self.flow, SmallVec::new());
        let (mut way_on, mut block) = (Some(self.latch), self.latch.from);
        for _ in 0..MOST_BLOCKS {
            tests.extend(way_on.and_then(|passed| Test::on(function, passed)));
            let Some(parent) = flow.dominators.parent(block).filter(|_| block != self.header) else { break };
            // Any edge but one is from a block that this one dominates, so that one is from its parent.
            let entries = flow.cfg.predecessors(block).iter().filter(|&&from| !flow.dominators.dominates(block, from));
            let index = flow.cfg.successors(parent).iter().position(|&to| to == block).filter(|_| entries.count() == 1);
            (way_on, block) = (index.map(|index| EdgeAt { from: parent, index }), parent);
        }
        tests
    }

    /// The test of the latch, with what is invariant on its right.
    pub fn latch_test(&self, function: &Function) -> Option<Test> {
        self.against_invariant(function, Test::on(function, self.latch)?)
    }

    pub fn against_invariant(&self, function: &Function, test: Test) -> Option<Test> {
        [test, test.swapped()].into_iter().find(|test| self.is_invariant(function, test.right))
    }

    /// The exit of the latch, if its passes can be counted.
    pub fn latch_exit(&self, function: &Function) -> Option<Exit> {
        self.exit(function, Test::on(function, self.latch)?)
    }

    /// The exits whose passes can be counted, the last first. Each is reached once on every trip that gets so far.
    pub fn counted_exits(&self, function: &Function) -> SmallVec<[Exit; 2]> {
        self.tests(function).into_iter().filter_map(|test| self.exit(function, test)).collect()
    }

    /// Builds [the passes](Exit::build_passes) of each of these exits, of which the last comes first. One that the loop
    /// never comes to may have a poisoned bound.
    pub fn build_passes(&self, out: &mut impl Build, exits: &[Exit]) -> Values {
        let build = |(at, exit): (usize, &Exit)| {
            let passes = exit.build_passes(out, self);
            if at + 1 == exits.len() { passes } else { out.unary(Op::Freeze, passes) }
        };
        exits.iter().enumerate().map(build).collect()
    }

    /// Whether the weights of the latch say that the loop has fewer trips than this.
    pub fn is_expected_to_end_within(&self, function: &Function, trips: u32) -> bool {
        let [first, second] = &function.blocks[self.latch.from].edges[..] else { return false };
        let (again, out) = if self.latch.index == 0 { (first, second) } else { (second, first) };
        u64::from(again.weight) < u64::from(out.weight) * u64::from(trips - 1)
    }

    fn exit(&self, function: &Function, test: Test) -> Option<Exit> {
        let is_own = self.flow.loops.innermost(test.passed.from) == Some(self.of);
        let ty = function.ty(test.left);
        let fits = has_range(ty) && ty.bits(function.word) <= function.word.int_bits();
        (is_own && fits && test.cond != IntCond::Eq && !self.contains(function.edge(test.failed()).to)).then_some(())?;
        let test = self.against_invariant(function, test)?;
        let counter = Affine::of(self, function, test.left)?;
        let step = counter.step(self, function).filter(|&step| step != 0 && step != i64::MIN)?;
        Some(Exit { test, counter, step })
    }
}

impl Exit {
    /// Whether the counter moves towards the bound. If not, the test holds from the start until the counter wraps.
    fn approaches(&self) -> bool {
        match self.test.cond.unsigned() {
            IntCond::Ult | IntCond::Ule => self.step > 0,
            IntCond::Ugt | IntCond::Uge => self.step < 0,
            _ => true,
        }
    }

    fn is_strict(&self) -> bool {
        !self.test.cond.holds(std::cmp::Ordering::Equal)
    }

    /// Whether the test fails just after [its passes](Exit::build_passes), given that the loop has no other exit.
    /// Otherwise the counter may step over the bound, or wrap round, and pass again.
    pub fn is_exact(&self, evolution: &Evolution<'_>, function: &Function) -> bool {
        let is_unit = self.step.abs() == 1;
        let never_wraps = || {
            let tested = evolution.recurrences.iter().find(|it| [it.phi, it.next].contains(&self.test.left));
            tested.is_some_and(|it| it.is_monotonic(function, self.test.cond.is_signed()))
        };
        // The numbers that fail the test may be too many for one step to pass over them.
        let cannot_skip = || {
            let passing = Range::of(self.test.cond, function.constant(self.test.right)?, self.counter.ty.int_bits())?;
            Some(passing.mask - passing.span >= self.step.unsigned_abs())
        };
        self.approaches() && ((is_unit && self.is_strict()) || never_wraps() || cannot_skip() == Some(true))
    }

    /// How many times the test passes before it first fails, if that is a constant below `limit`.
    pub fn constant_passes(&self, evolution: &Evolution<'_>, function: &Function, limit: u32) -> Option<u32> {
        let (cond, unused) = (self.test.cond, i64::BITS - self.counter.ty.int_bits());
        let bound = Affine::of(evolution, function, self.test.right)?;
        let distance = self.counter.distance_to(&bound, evolution, function)?;
        // Only equality does not depend on where the two lie.
        let end = match function.signed_constant(self.test.right) {
            Some(end) => end,
            None if cond == IntCond::Ne => 0,
            None => return None,
        };
        (0..limit).find(|&passes| {
            let counter = end.wrapping_sub(distance).wrapping_add(self.step.wrapping_mul(passes.into())) << unused;
            let end = end << unused;
            !cond.holds(if cond.is_signed() { counter.cmp(&end) } else { (counter as u64).cmp(&(end as u64)) })
        })
    }

    /// The passes of an [exact](Exit::is_exact) exit, if they are a constant.
    pub fn known_passes(&self, evolution: &Evolution<'_>, function: &Function) -> Option<u64> {
        let (cond, width) = (self.test.cond, self.counter.ty.int_bits());
        let distance =
            self.counter.distance_to(&Affine::of(evolution, function, self.test.right)?, evolution, function)?;
        let ahead = u64::try_from(distance.checked_mul(self.step.signum())?).ok()?;
        if cond != IntCond::Ne {
            // The counter must start on the near side of the bound, and not far beyond it.
            let end = function.constant(self.test.right)?;
            Range::of(cond, end, width)?.has(end.wrapping_sub(distance as u64)).then_some(())?;
        }
        let stride = self.step.unsigned_abs();
        Some(if self.is_strict() { ahead.div_ceil(stride) } else { ahead / stride + 1 })
    }

    /// For a counter that goes one by one up to its bound or down to it: whether it starts on the near side, and as a
    /// word how many trips there then are, or zero if they are too many. The loop's guard has usually decided the first.
    pub fn build_trips(&self, out: &mut impl Build, evolution: &Evolution<'_>) -> Option<[Value; 2]> {
        let cond = self.test.cond;
        (self.step.abs() == 1 && self.approaches() && cond != IntCond::Ne).then_some(())?;
        let [first, bound] = self.build_ends(out, evolution);
        let distance =
            if self.step > 0 { out.binary(Op::Sub, bound, first) } else { out.binary(Op::Sub, first, bound) };
        let is_near = out.icmp(if self.is_strict() { cond.swapped().negated() } else { cond }, first, bound);
        let passes = if self.is_strict() { distance } else { out.binary_imm(Op::Add, distance, 1) };
        let trips = out.binary_imm(Op::Add, passes, 1);
        Some([is_near, out.resize(out.function().word, trips, false)])
    }

    /// The counter's first value and the bound, as integers.
    fn build_ends(&self, out: &mut impl Build, evolution: &Evolution<'_>) -> [Value; 2] {
        let (start, word) = (self.counter.build_start(out, evolution), out.function().word);
        [start, self.test.right]
            .map(|it| if out.ty(it) == Type::PTR { out.convert(Op::PtrToInt, word, it) } else { it })
    }

    /// Builds, as a word, a number of times that the test is sure to pass. For an [exact](Exit::is_exact) exit that
    /// is the backedge-taken count, one less than the trips.
    pub fn build_passes(&self, out: &mut impl Build, evolution: &Evolution<'_>) -> Value {
        let (word, cond) = (out.function().word, self.test.cond);
        let [first, bound] = self.build_ends(out, evolution);
        let (ty, stride) = (out.ty(first), self.step.unsigned_abs());
        let end = match (self.approaches(), cond.is_signed(), self.step > 0) {
            (true, ..) => bound,
            (false, signed, rises) => {
                let (least, most) = Range::full(ty.int_bits()).bounds(signed);
                out.int(ty, if rises { most } else { least })
            }
        };
        let is_one_by_one = stride == 1 && self.is_strict() && self.approaches();
        let end = match cond {
            IntCond::Slt if is_one_by_one => out.binary(Op::SMax, end, first),
            IntCond::Ult if is_one_by_one => out.binary(Op::UMax, end, first),
            IntCond::Sgt if is_one_by_one => out.binary(Op::SMin, end, first),
            IntCond::Ugt if is_one_by_one => out.binary(Op::UMin, end, first),
            _ => end,
        };
        let distance = if self.step > 0 { out.binary(Op::Sub, end, first) } else { out.binary(Op::Sub, first, end) };
        let passes = if is_one_by_one {
            distance
        } else if cond == IntCond::Ne {
            out.binary_imm(Op::UDiv, distance, stride)
        } else {
            let within = out.binary_imm(Op::Add, distance, -i8::from(self.is_strict() && self.approaches()));
            let steps = out.binary_imm(Op::UDiv, within, stride);
            let (passes_once, further) = (out.icmp(cond, first, bound), out.binary_imm(Op::Add, steps, 1));
            let none = out.int(ty, 0);
            out.select(passes_once, further, none)
        };
        out.resize(word, passes, false)
    }
}
