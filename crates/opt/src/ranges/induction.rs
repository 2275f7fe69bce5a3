//! What holds of a loop's counters on every trip: that they never turn back past their start, and that they stay on
//! the near side of a bound which they start on the near side of, and are tested against before each further trip.

use super::{Conditions, Facts, Point, has_range};
use crate::loops::is_invariant;
use chordal_ir::{Block, EdgeAt, Flags, Flow, Function, IntCond, Op, Range, Value};
use smallvec::SmallVec;

/// How many of the tests on the way round are looked at.
const MOST_TESTS: usize = 6;

/// A comparison that holds whenever the loop goes round.
#[derive(Clone, Copy)]
struct Test {
    left: Value,
    cond: IntCond,
    right: Value,
}

#[derive(Clone, Copy)]
struct Counter {
    start: Value,
    next: Value,
    step: i64,
}

/// Adds to the facts at the header of a loop that has one entry.
pub(super) fn add_facts(
    conditions: &mut Conditions,
    function: &Function,
    flow: &Flow,
    entry: EdgeAt,
    before: Facts,
) -> Facts {
    let header = function.edge(entry).to;
    let &[_, latch] = flow.cfg.predecessors(header) else { return before };
    let (Some(of), Some(back)) =
        (flow.loops.innermost(header), function.blocks[latch].edges.iter().find(|it| it.to == header))
    else {
        return before;
    };
    let (tests, mut facts) = (tests_on_the_way(function, flow, header, latch), before);
    for ((&phi, &start), &next) in function.blocks[header].phis.iter().zip(&function.edge(entry).args).zip(&back.args) {
        let (base, step) = super::facts::split_constant(function, next);
        if base != phi || step == 0 || !has_range(function.ty(phi)) {
            continue;
        }
        let own = tests
            .iter()
            .flat_map(|&test| [test, Test { left: test.right, cond: test.cond.swapped(), right: test.left }]);
        let own = own.filter(|test| [phi, next].contains(&test.left) && is_invariant(function, flow, of, test.right));
        let point = Point::new(function, &mut *conditions, before);
        let found = Counter { start, next, step }.relations(&point, function, &own.collect::<SmallVec<[Test; 4]>>());
        for (cond, other) in found {
            facts = conditions.add_comparison(function, phi, cond, other, facts);
        }
    }
    facts
}

fn tests_on_the_way(function: &Function, flow: &Flow, header: Block, latch: Block) -> SmallVec<[Test; MOST_TESTS]> {
    let mut tests = SmallVec::new();
    let mut edge = Some((latch, header));
    let mut block = latch;
    for _ in 0..2 * MOST_TESTS {
        if let Some((from, to)) = edge
            && let branch = &function[function.terminator(from)]
            && branch.op == Op::Branch
            && let compare = &function[branch.a()]
            && compare.op == Op::ICmp
            && tests.len() < MOST_TESTS
        {
            let holds = function.blocks[from].edges[0].to == to;
            let cond = if holds { compare.int_cond() } else { compare.int_cond().negated() };
            tests.push(Test { left: compare.a(), cond, right: compare.b() });
        }
        let Some(parent) = flow.dominators.parent(block).filter(|_| block != header) else { break };
        let mut entries = flow.cfg.predecessors(block).iter().filter(|&&from| !flow.dominators.dominates(block, from));
        edge = entries.next().filter(|_| entries.next().is_none()).map(|&from| (from, block));
        block = parent;
    }
    tests
}

impl Counter {
    /// The relations in which the counter always stands to other values.
    fn relations(
        self,
        entry: &Point<'_, &mut Conditions>,
        function: &Function,
        tests: &[Test],
    ) -> SmallVec<[(IntCond, Value); 4]> {
        let mut found = SmallVec::new();
        let (flags, is_pointer) = (function[self.next].flags, function[self.next].op == Op::PtrAdd);
        for signed in [false, true].into_iter().filter(|&signed| !(signed && is_pointer)) {
            let [before, not_after] = match signed {
                true => [IntCond::Slt, IntCond::Sle],
                false => [IntCond::Ult, IntCond::Ule],
            }
            .map(|cond| if self.step > 0 { cond } else { cond.swapped() });
            let mut never_wraps = match (is_pointer, signed) {
                (true, _) => flags.contains(Flags::IN_BOUNDS),
                (false, true) => flags.contains(Flags::NO_SIGNED_WRAP),
                (false, false) => flags.contains(Flags::NO_UNSIGNED_WRAP) && self.step > 0,
            };
            // Whether a step from anything that is `short` of this value stays in the type.
            let has_room = |value: Value, short: i128| {
                let range = entry.range(value);
                let ((least, most), (lowest, highest)) =
                    (range.bounds(signed), Range::full(range.width()).bounds(signed));
                let step = i128::from(self.step);
                if step > 0 { most - short + step <= highest } else { least + short + step >= lowest }
            };
            for test in tests {
                let (tests_next, is_unit) = (test.left == self.next, self.step.abs() == 1);
                let is_ordered = test.cond == before || test.cond == not_after;
                let kept = match test.cond {
                    _ if tests_next && is_ordered => Some(test.cond),
                    IntCond::Ne if is_unit => Some(if tests_next { before } else { not_after }),
                    cond => (cond == before && is_unit).then_some(not_after),
                };
                let kept = kept.filter(|&kept| entry.holds(self.start, kept, test.right));
                found.extend(kept.map(|kept| (kept, test.right)));
                never_wraps = never_wraps
                    || match is_ordered {
                        true => {
                            has_room(test.right, (test.cond == before).into())
                                && (!tests_next || kept.is_some() || has_room(self.start, 0))
                        }
                        false => kept.is_some(),
                    };
            }
            found.extend(never_wraps.then_some((not_after.swapped(), self.start)));
        }
        found
    }
}
