//! What stands in the way of inlining a call, whatever that would gain.

use super::demands;
use crate::context::{Context, Finished, is_final};
use chordal_base::symbol::Linkage;
use chordal_ir::{Attributes, Effects, Function, Op, Param, Tail, Value};

bitflags::bitflags! {
    /// The things in a function's body that inlining has to mind.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Contents: u16 {
        const ALLOCA = 1;
        /// A landing pad that an exception may pass by.
        const SELECTIVE_PAD = 1 << 1;
        const RESUME = 1 << 2;
        const RESUME_WITHOUT_SELECTOR = 1 << 3;
        const VA_START = 1 << 4;
        const INDIRECT_JUMP = 1 << 5;
        const FRAME_WALK = 1 << 6;
        const RETURNS_TWICE = 1 << 7;
        const REQUIRED_TAIL_CALL = 1 << 8;
        const RECURSION = 1 << 9;
    }
}

impl Contents {
    /// What one pinned node adds.
    #[inline]
    pub fn of(function: &Function, value: Value) -> Contents {
        match function[value].op {
            Op::Alloca => Contents::ALLOCA,
            Op::LandingPad => {
                let handler = &function.handlers[function[value].aux() as usize];
                let is_selective = !handler.clauses.is_empty() && !super::unwind::takes_all(handler);
                if is_selective { Contents::SELECTIVE_PAD } else { Contents::empty() }
            }
            Op::Resume if function.operands(value).len() == 1 => Contents::RESUME_WITHOUT_SELECTOR,
            Op::Resume => Contents::RESUME,
            Op::VaStart => Contents::VA_START,
            Op::IndirectJump => Contents::INDIRECT_JUMP,
            Op::FrameAddress | Op::ReturnAddress => Contents::FRAME_WALK,
            Op::Call => {
                let (site, mut contents) = (function.call_site(value), Contents::empty());
                contents.set(Contents::RETURNS_TWICE, site.effects.contains(Effects::RETURNS_TWICE));
                contents.set(Contents::REQUIRED_TAIL_CALL, site.tail == Tail::Required);
                contents.set(Contents::RECURSION, function.callee(value) == Some(function.symbol));
                contents
            }
            _ => Contents::empty(),
        }
    }

    /// Whether the function passes on the exceptions that its landing pads do not know, and says what they are.
    fn passes_exceptions_on(self) -> bool {
        !self.contains(Contents::RESUME_WITHOUT_SELECTOR)
            && (self.contains(Contents::RESUME) || !self.contains(Contents::SELECTIVE_PAD))
    }
}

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

/// A call with another signature than its callee's is one through a pointer that was cast.
fn matches_signature(caller: &Function, call: Value, callee: &Function) -> bool {
    let same = |a: &[Param], b: &[Param]| {
        a.iter().map(|each| (each.ty, &each.passing)).eq(b.iter().map(|each| (each.ty, &each.passing)))
    };
    let (given, wanted) = (&caller.call_site(call).signature, &callee.signature);
    let fixed =
        if wanted.variadic.is_some() { given.params.get(..wanted.params.len()) } else { Some(&given.params[..]) };
    fixed.is_some_and(|fixed| same(fixed, &wanted.params)) && same(&given.results, &wanted.results)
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
            || !is_final(info)
            || !callee.labels.is_empty()
            || callee.attributes.contains(Attributes::NO_OPTIMIZE);
        return must_ask.then_some(Obstacle::UnlessForced);
    };
    Some(Obstacle::Impossible(cause))
}
