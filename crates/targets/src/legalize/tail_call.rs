//! The arguments in memory of a required tail call, which takes over its caller's frame and incoming arguments.
//!
//! In `f(a, b) { return g(b, a); }` the place of each struct is the source of the other. So all are first copied to
//! slots, and only from there to where the callee finds them: the area of stack arguments, or, where the convention
//! passes the address of a copy, the copies that `f` was given. A copy in `f`'s own frame would not outlive the jump.

use super::call::{PendingCall, Plan, Route};
use super::emit::Emitter;
use chordal_ir::{Build, CallSite, Function, Op, Param, Passing, Tail, Value, Values};

/// The size and alignment of what a parameter passes in memory.
fn bytes_of(param: &Param) -> Option<(u64, u32)> {
    match &param.passing {
        &Passing::ByValue { size, align } => Some((size.into(), align)),
        Passing::Aggregate(aggregate) => Some((aggregate.size, aggregate.align)),
        _ => None,
    }
}

/// Whether a call's arguments may lie where the call itself writes.
pub(super) fn needs_staging(function: &Function, call: Value) -> bool {
    let site = function.call_site(call);
    let mut arguments = site.signature.params.iter().zip(&function.operands(call)[1..]);
    site.tail == Tail::Required
        && arguments.any(|(param, &argument)| bytes_of(param).is_some() && function[argument].op != Op::SlotAddr)
}

impl Emitter<'_> {
    /// Emits a required tail call. `own` is the caller's plan, with its parameters and the address for its results.
    pub fn begin_tail_call(
        &mut self,
        site: &CallSite,
        operands: &[Value],
        (own, own_params, own_result_address): (&Plan, &[Value], Value),
    ) -> PendingCall {
        let (mut plan, mut operands) = (Plan::new(&self.rules, &site.signature), Values::from_slice(operands));
        for (param, argument) in site.signature.params.iter().zip(&mut operands[1..]) {
            if let Some((size, align)) = bytes_of(param)
                && self.builder.function()[*argument].op != Op::SlotAddr
            {
                let staged = self.temporary(size, align).0;
                self.copy_bytes(staged, *argument, size, align);
                *argument = staged;
            }
        }
        let mut homes: Vec<(&Route, &Value)> = own.routes.iter().zip(own_params).collect();
        for (route, argument) in plan.routes.iter_mut().zip(&mut operands[1..]) {
            let Route::Copy { size, align } = *route else { continue };
            let fits =
                |home: &Route| matches!(*home, Route::Copy { size: room, align: its } if room >= size && its >= align);
            // Without a home the copy is made in the frame, and the selector refuses the call.
            if let Some(index) = homes.iter().position(|(home, _)| fits(home)) {
                let home = *homes.remove(index).1;
                self.copy_bytes(home, *argument, size, align);
                (*route, *argument) = (Route::Value, home);
            }
        }
        self.call_by_plan(plan, site, &operands, own_result_address)
    }
}
