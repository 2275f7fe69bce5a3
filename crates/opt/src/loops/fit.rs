//! Fits the innermost loops of a legalised function to the target, whichever optimiser it has been through.
//!
//! ```text
//!     jump loop(0)                                 jump loop(%p, %n)
//! loop(%i: i64):                               loop(%at: ptr, %left: i64):
//!     %offset = mul %i, %stride                    store %at, %x
//!     %at = ptr_add %p, %offset          =>        %further = ptr_add %at, %stride
//!     store %at, %x                                %fewer = add %left, -1
//!     %next = add %i, 1                            %more = icmp ne %fewer, 0
//!     %more = icmp ne %next, %n                    branch %more, loop(%further, %fewer), done
//!     branch %more, loop(%next), done
//! ```
//!
//! This runs just before selection and shares its analyses, so it changes no edge's target and rebuilds nothing. New
//! nodes are appended, and only pinned nodes and edges are made to use them: floating nodes still follow their operands.

use super::strength_reduction::Reducer;
use super::{Nest, rebase};
use crate::analyses::Analyses;
use crate::change::Change;
use crate::context::Context;
use crate::evolution::Evolution;
use chordal_ir::{Appender, Build, Flags, Function, IntCond, Liveness, Op};

/// A loop that runs less often than its function is entered is not worth the code before it.
const LEAST_FREQUENCY: f32 = 1.0;

/// Reduces the strength of addresses, turns the counters that this leaves idle into countdowns, and
/// [moves offsets out](rebase) of the addresses that remain.
pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    let Analyses { flow, liveness, .. } = analyses;
    if flow.loops.all().len() == 0 {
        return Change::Nothing;
    }
    let nest = Nest::of_leaves(flow);
    let hot = nest.regions(flow).filter(|region| flow.frequencies[region.header] >= LEAST_FREQUENCY);
    let hot: Vec<_> = hot.collect();
    let loops: Vec<_> = hot.iter().filter_map(|&region| Some((region, region.evolution(function)?))).collect();
    let (mut has_reduced, mut has_new_tests) = (false, false);
    for (region, evolution) in &loops {
        has_reduced |= Reducer::new(evolution, context, None).reduce_addresses(function, *region);
    }
    if has_reduced {
        liveness.compute(function, &flow.cfg);
    }
    for (_, evolution) in &loops {
        has_new_tests |=
            count_down(context, evolution, liveness, function) || test_next_value(context, evolution, function);
    }
    if has_new_tests {
        liveness.compute(function, &flow.cfg);
    }
    let mut has_rebased = false;
    for &region in &hot {
        has_rebased |= rebase::run(context, region, liveness, function);
    }
    if has_rebased {
        liveness.compute(function, &flow.cfg);
    }
    Change::graph_if(has_reduced || has_new_tests || has_rebased)
}

/// Makes a latch that compares a counter's old value with a constant compare the new one, so that the two need not
/// both be in registers.
fn test_next_value(context: &Context, evolution: &Evolution<'_>, function: &mut Function) -> bool {
    let branch = function.terminator(evolution.latch.from);
    let Some(variable) = evolution.latch_test(function).and_then(|test| evolution.recurrence(test.left)) else {
        return false;
    };
    let compare = function[function[branch].a()];
    let (Some(bound), Some(step)) = (function.signed_constant(compare.b()), function.signed_constant(variable.step))
    else {
        return false;
    };
    // An order holds between the new values only if neither wraps, and the promise on the step does not cover a last
    // one whose result goes unused.
    if compare.a() != variable.phi || !function.ty(variable.phi).is_int() || !compare.int_cond().is_equality() {
        return false;
    }
    if !context.may_rewrite() {
        return false;
    }
    let mut inside = Appender { function, block: evolution.latch.from };
    let bound = inside.constant(inside.ty(variable.phi), bound.wrapping_add(step) as u64);
    function.nodes[branch].words[0] = inside.icmp(compare.int_cond(), variable.next, bound);
    function.nodes[variable.next].flags = Flags::empty();
    true
}

/// Replaces a counter that only decides when the loop ends by one that ends at zero. That needs no comparison, and no
/// register for the bound.
fn count_down(context: &Context, evolution: &Evolution<'_>, liveness: &Liveness, function: &mut Function) -> bool {
    let Some(test) = evolution.latch_test(function).filter(|test| test.cond == IntCond::Ne) else { return false };
    let Some(&variable) = evolution.recurrences.iter().find(|it| it.next == test.left) else { return false };
    let (bound, leaves) = (test.right, !evolution.contains(function.edge(test.failed()).to));
    let branch = function.terminator(evolution.latch.from);
    let (compare, ty) = (function[branch].a(), function.ty(variable.phi));
    let uses = [variable.phi, variable.next, compare].map(|value| liveness.use_count(value));
    if uses != [1, 2, 1] || !leaves || !ty.is_int() || function.constant(bound) == Some(0) {
        return false;
    }
    if !context.may_rewrite() {
        return false;
    }
    let mut before = Appender { function, block: evolution.entry.from };
    let (start, step) = if before.function.constant(variable.step) == Some(1) {
        (before.binary(Op::Sub, bound, variable.start), before.constant(ty, u64::MAX))
    } else {
        (before.binary(Op::Sub, variable.start, bound), variable.step)
    };
    let (_, next) = evolution.add_recurrence(function, start, step, evolution.latch.from);
    let cond = if evolution.latch.index == 0 { IntCond::Ne } else { IntCond::Eq };
    let mut inside = Appender { function, block: evolution.latch.from };
    let zero = inside.constant(ty, 0);
    function.nodes[branch].words[0] = inside.icmp(cond, next, zero);
    true
}
