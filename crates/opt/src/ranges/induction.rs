//! What holds of a loop's counters on every trip: that they never turn back past their start, and that they stay on
//! the near side of a bound which they start on the near side of, and are tested against before each further trip.

use super::{Conditions, Facts, Point, has_range};
use crate::evolution::{Evolution, Recurrence, Test};
use chordal_ir::{EdgeAt, Flow, Function, IntCond, Op, Range, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
struct Counter {
    recurrence: Recurrence,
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
    let of = flow.loops.innermost(function.edge(entry).to);
    let Some(evolution) = of.and_then(|of| Evolution::of(function, flow, of)) else { return before };
    if evolution.recurrences.is_empty() || evolution.header != function.edge(entry).to {
        return before;
    }
    let (tests, mut facts) = (evolution.tests(function), before);
    for &recurrence @ Recurrence { phi, step, next, .. } in &evolution.recurrences {
        let Some(step) = function.signed_constant(step).filter(|&step| step != 0 && has_range(function.ty(phi))) else {
            continue;
        };
        let own = tests.iter().flat_map(|&test| [test, test.swapped()]);
        let own = own.filter(|test| [phi, next].contains(&test.left) && evolution.is_invariant(function, test.right));
        let point = Point::new(function, &mut *conditions, before);
        let found = Counter { recurrence, step }.relations(&point, function, &own.collect::<SmallVec<[Test; 4]>>());
        for (cond, other) in found {
            facts = conditions.add_comparison(function, phi, cond, other, facts);
        }
    }
    facts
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
        let Recurrence { start, next, .. } = self.recurrence;
        let is_pointer = function[next].op == Op::PtrAdd;
        for signed in [false, true].into_iter().filter(|&signed| !(signed && is_pointer)) {
            let [before, not_after] = match signed {
                true => [IntCond::Slt, IntCond::Sle],
                false => [IntCond::Ult, IntCond::Ule],
            }
            .map(|cond| if self.step > 0 { cond } else { cond.swapped() });
            let mut never_wraps = self.recurrence.is_monotonic(function, signed);
            // Whether a step from anything that is `short` of this value stays in the type.
            let has_room = |value: Value, short: i128| {
                let range = entry.range(value);
                let ((least, most), (lowest, highest)) =
                    (range.bounds(signed), Range::full(range.width()).bounds(signed));
                let step = i128::from(self.step);
                if step > 0 { most - short + step <= highest } else { least + short + step >= lowest }
            };
            for test in tests {
                let (tests_next, is_unit) = (test.left == next, self.step.abs() == 1);
                let is_ordered = test.cond == before || test.cond == not_after;
                let kept = match test.cond {
                    _ if tests_next && is_ordered => Some(test.cond),
                    IntCond::Ne if is_unit => Some(if tests_next { before } else { not_after }),
                    cond => (cond == before && is_unit).then_some(not_after),
                };
                let kept = kept.filter(|&kept| entry.holds(start, kept, test.right));
                found.extend(kept.map(|kept| (kept, test.right)));
                never_wraps = never_wraps
                    || match is_ordered {
                        true => {
                            has_room(test.right, (test.cond == before).into())
                                && (!tests_next || kept.is_some() || has_room(start, 0))
                        }
                        false => kept.is_some(),
                    };
            }
            found.extend(never_wraps.then_some((not_after.swapped(), start)));
        }
        found
    }
}
