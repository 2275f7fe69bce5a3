//! What stands in the way of inlining a call, whatever that would gain.

use super::demands;
use crate::context::Context;
use crate::finished::{Contents, Finished};
use chordal_base::symbol::Linkage;
use chordal_ir::{Attributes, Effects, Function, Param, Tail, Value};

/// In ascending order of strength.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    /// A program could tell, or would lose by it, so it has to ask.
    UnlessForced,
    /// `always_inline` does not extend to this call.
    StaysACall,
    /// With the cause, as a user is told it.
    Impossible(&'static str),
}

/// The strongest obstacle to inlining a call.
pub(super) fn find(context: &Context, caller: &Function, call: Value, callee: &Finished) -> Option<Obstacle> {
    let contents = callee.summary.contents;
    if !matches_signature(caller, call, &callee.function) {
        return Some(Obstacle::StaysACall);
    }
    if super::unwind::has_pad(caller, call) && !contents.passes_exceptions_on() {
        return Some(Obstacle::StaysACall);
    }
    in_body(context, caller, call, callee).max(demands::conflict(caller, &callee.function))
}

/// A call with another signature than its callee's is one through a pointer that was cast. And values for
/// deoptimisation need a call to hold them.
fn matches_signature(caller: &Function, call: Value, callee: &Function) -> bool {
    let same = |a: &[Param], b: &[Param]| {
        a.iter().map(|each| (each.ty, &each.passing)).eq(b.iter().map(|each| (each.ty, &each.passing)))
    };
    let (given, wanted) = (&caller.call_site(call).signature, &callee.signature);
    let fixed =
        if wanted.variadic.is_some() { given.params.get(..wanted.params.len()) } else { Some(&given.params[..]) };
    given.deopt_count() == 0
        && fixed.is_some_and(|fixed| same(fixed, &wanted.params))
        && same(&given.results, &wanted.results)
}

fn in_body(context: &Context, caller: &Function, call: Value, callee: &Finished) -> Option<Obstacle> {
    let (site, contents, callee) = (caller.call_site(call), callee.summary.contents, &callee.function);
    let info = context.symbol(callee.symbol);
    let cause = if callee.attributes.contains(Attributes::NAKED) {
        "it is naked"
    } else if contents.contains(Contents::VA_START) {
        "it reads variable arguments"
    } else if contents.contains(Contents::INDIRECT_JUMP) {
        "it has a computed goto"
    } else if contents.contains(Contents::RETURNS_TWICE) && !site.effects.contains(Effects::RETURNS_TWICE) {
        // The caller's variables would become as unreliable as those of a function that calls `setjmp` itself.
        "it calls a function that returns twice, such as `setjmp`"
    } else if !callee.labels.is_empty() && info.linkage == Linkage::AvailableExternally {
        // An inlined copy gives the addresses of the labels in the function itself.
        "it takes the address of a label, and is not emitted here"
    } else {
        let shows = Contents::FRAME_WALK | Contents::RETURNS_TWICE | Contents::REQUIRED_TAIL_CALL | Contents::RECURSION;
        let must_ask = contents.intersects(shows)
            || site.tail == Tail::Required
            || !info.is_final()
            || !callee.labels.is_empty()
            || callee.attributes.contains(Attributes::NO_OPTIMIZE);
        return must_ask.then_some(Obstacle::UnlessForced);
    };
    Some(Obstacle::Impossible(cause))
}
