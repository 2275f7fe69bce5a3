//! Fits the innermost loops of a legalised function to the target, whichever optimiser it has been through.
//!
//! This runs inside selection and shares its analyses, so it changes no edge's target and rebuilds nothing. New nodes
//! are appended, and only pinned nodes and edges are made to use them: floating nodes still follow their operands.

use super::Nest;
use super::induction::Counted;
use super::reduce::{Reducer, Terms};
use crate::context::TargetFacts;
use chordal_ir::{Appender, Arch, Build, Flags, Flow, Function, IntCond, Liveness, Op};

/// A loop that runs less often than its function is entered is not worth the code before it.
const LEAST_FREQUENCY: f32 = 1.0;

/// Reduces the strength of addresses, and turns the counters that this leaves idle into countdowns. Keeps `liveness` true.
pub fn fit_loops(arch: Arch, flow: &Flow, liveness: &mut Liveness, function: &mut Function) {
    if flow.loops.all().len() == 0 {
        return;
    }
    let nest = Nest::of_leaves(flow);
    let hot = nest.shapes(flow).filter(|shape| flow.frequencies[shape.header] >= LEAST_FREQUENCY);
    let loops: Vec<_> = hot.filter_map(|shape| Counted::of(shape, function)).collect();
    let terms = Terms { target: TargetFacts::of(arch), may_rewrite: &|| true };
    let mut changed = false;
    for counted in &loops {
        changed |= Reducer::new(counted, terms, None).reduce_addresses(function);
    }
    if std::mem::take(&mut changed) {
        liveness.compute(function, &flow.cfg);
    }
    for counted in &loops {
        changed |= count_down(counted, liveness, function) || test_next_value(counted, function);
    }
    if changed {
        liveness.compute(function, &flow.cfg);
    }
}

/// Makes a latch that compares a counter's old value with a constant compare the new one, so that the two need not
/// both be in registers.
fn test_next_value(counted: &Counted<'_>, function: &mut Function) -> bool {
    let branch = function.terminator(counted.latch.from);
    let Some(test) = counted.test(function) else { return false };
    let (compare, variable) = (function[function[branch].a()], test.variable);
    let (Some(bound), Some(step)) = (function.signed_constant(compare.b()), function.signed_constant(variable.step))
    else {
        return false;
    };
    // An order holds between the new values only if neither wraps, and the promise on the step does not cover a last
    // one whose result goes unused.
    if compare.a() != variable.phi || !function.ty(variable.phi).is_int() || !compare.int_cond().is_equality() {
        return false;
    }
    let mut inside = Appender { function, block: counted.latch.from };
    let bound = inside.constant(inside.ty(variable.phi), bound.wrapping_add(step) as u64);
    function.nodes[branch].words[0] = inside.icmp(compare.int_cond(), variable.next, bound);
    function.nodes[variable.next].flags = Flags::empty();
    true
}

/// Replaces a counter that only decides when the loop ends by one that ends at zero. That needs no comparison, and no
/// register for the bound.
fn count_down(counted: &Counted<'_>, liveness: &Liveness, function: &mut Function) -> bool {
    let Some((variable, bound)) = counted.test(function).and_then(|test| test.as_inequality()) else { return false };
    let branch = function.terminator(counted.latch.from);
    let (compare, ty) = (function[branch].a(), function.ty(variable.phi));
    let uses = [variable.phi, variable.next, compare].map(|value| liveness.use_count(function, value));
    let compares_next = [function[compare].a(), function[compare].b()].contains(&variable.next);
    if uses != [1, 2, 1] || !compares_next || !ty.is_int() || function.constant(bound) == Some(0) {
        return false;
    }
    let mut before = Appender { function, block: counted.entry.from };
    let (start, step) = if before.function.constant(variable.step) == Some(1) {
        (before.binary(Op::Sub, bound, variable.start), before.constant(ty, u64::MAX))
    } else {
        (before.binary(Op::Sub, variable.start, bound), variable.step)
    };
    let (_, next) = counted.add_variable(function, start, step, counted.latch.from);
    let cond = if counted.latch.index == 0 { IntCond::Ne } else { IntCond::Eq };
    let mut inside = Appender { function, block: counted.latch.from };
    let zero = inside.constant(ty, 0);
    function.nodes[branch].words[0] = inside.icmp(cond, next, zero);
    true
}
