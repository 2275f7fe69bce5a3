//! Replaces a phi that only follows a counter by an expression of that counter.
//!
//! ```text
//! loop(%i: i32, %wide: i64):                   loop(%i: i32):
//!     %at = ptr_add %p, %wide                      %wide: i64 = zext %i
//!     %next = add %i, 1                    =>      %at = ptr_add %p, %wide
//!     %wide_next: i64 = zext %next                 %next = add %i, 1
//!     branch %more, loop(%next, %wide_next)        branch %more, loop(%next)
//! ```
//!
//! Rotation leaves such a phi for each value of a loop's test that its body uses too. No evolution sees through one.
//! Where the test has loaded the value, forwarding may then show that the phi never changes, and it goes too.
//! The pass also gives a phi to [a load that follows one](carried_loads).

use super::{Nest, carried_loads};
use crate::analyses::Analyses;
use crate::change::Change;
use crate::context::Context;
use crate::evolution::{Evolution, Recurrence};
use chordal_base::Table;
use chordal_ir::{Appender, Build, Flags, Function, Node, Op, Range, Value};

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    let mut replacements = Table::<Value, Value>::default();
    for region in nest.regions(&analyses.flow) {
        let Some(mut evolution) = region.evolution(function) else { continue };
        for at in 0..function.blocks[region.header].phis.len() {
            let phi = function.blocks[region.header].phis[at];
            let [start, next] = [evolution.entry, evolution.latch].map(|edge| function.edge(edge).args[at]);
            let mut out = Appender { function, block: region.header };
            let new = if next == start || next == phi {
                Some(start)
            } else if region.is_leaf() && evolution.recurrence(phi).is_none() {
                follower(&mut out, &evolution, start, next).map(|node| out.node(node))
            } else {
                None
            };
            if let Some(new) = new.filter(|_| context.may_rewrite()) {
                replacements.values_mut().resize(function.nodes.len(), Value::NONE);
                replacements[phi] = new;
            }
        }
        if let Some([load, phi]) = carried_loads::carry_one(context, &mut evolution, function) {
            replacements.values_mut().resize(function.nodes.len(), Value::NONE);
            replacements[load] = phi;
        }
    }
    if replacements.is_empty() {
        return Change::Nothing;
    }
    function.replace_uses(&mut replacements);
    Change::Graph
}

/// The node for a phi with these arguments, if it follows a counter.
fn follower(out: &mut Appender, evolution: &Evolution, start: Value, next: Value) -> Option<Node> {
    let (function, node) = (&*out.function, out.function[next]);
    match node.op {
        Op::ZExt | Op::SExt => {
            let counter = evolution.recurrences.iter().find(|counter| counter.next == node.a())?;
            let first = function.signed_constant(counter.start).filter(|&first| first >= 0);
            let flags = match function[start] {
                _ if first.is_some() && first == function.signed_constant(start) => node.flags,
                before if before.op == node.op && before.a() == counter.start => node.flags & before.flags,
                _ => return None,
            };
            Some(Node::new(node.op, node.ty, &[counter.phi], 0).with_flags(flags))
        }
        Op::Add => {
            let counter = evolution.recurrence(node.a())?;
            let ahead = function.signed_constant(node.b())?.checked_sub(function.signed_constant(counter.step)?)?;
            let is_exact = is_ahead(function, counter, start, ahead)?;
            let flags = node.flags
                & function[counter.next].flags
                & if is_exact { Flags::NO_SIGNED_WRAP } else { Flags::empty() };
            Some(Node::new(Op::Add, node.ty, &[counter.phi, out.int(node.ty, ahead)], 0).with_flags(flags))
        }
        _ => None,
    }
}

/// If `start` is the counter's plus `ahead`, whether it is so as a signed number too.
fn is_ahead(function: &Function, counter: Recurrence, start: Value, ahead: i64) -> Option<bool> {
    let (node, (least, most)) = (&function[start], Range::full(function.ty(start).int_bits()).bounds(true));
    (least..=most).contains(&ahead.into()).then_some(())?;
    match function.signed_constant(counter.start).zip(function.signed_constant(start)) {
        Some((first, own)) => (first.checked_add(ahead) == Some(own)).then_some(true),
        None => (node.op == Op::Add && node.a() == counter.start && function.signed_constant(node.b()) == Some(ahead))
            .then(|| node.flags.contains(Flags::NO_SIGNED_WRAP)),
    }
}
