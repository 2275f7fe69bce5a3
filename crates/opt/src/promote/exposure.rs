//! Keeps memory as memory where a call may return twice.
//!
//! ```text
//!     store %x, i32 1
//!     %again = call @save(@state) may_return_twice
//!     branch %again, later, first
//! first:
//!     call @set_to_two(%x)
//!     call @restore(@state)
//! later:
//!     %v: i32 = load %x
//! ```
//!
//! The load gives 2, by an edge that the graph lacks. Once `@set_to_two` is inlined nothing shows that `%x` ever left the
//! function, and promotion would give 1. So the slot is marked while its address still escapes.

use crate::alias::{Object, Usage};
use crate::analyses::{Analyses, Need};
use crate::context::Context;
use chordal_ir::{Function, Op, Passing};

pub(crate) fn expose_captured_slots(analyses: &mut Analyses, context: &Context, function: &mut Function) {
    analyses.require(context, function, Need::ESCAPES);
    for slot in function.slots.keys() {
        function.slots[slot].exposed |= analyses.escapes.of_slot(slot).contains(Usage::CAPTURED);
    }
    // A callee that keeps no address may still write through it.
    for call in function.nodes.keys().filter(|&value| analyses.liveness.is_live(value)) {
        if function[call].op != Op::Call {
            continue;
        }
        for index in 0..function.operands(call).len() - 1 {
            let passing = &function.call_site(call).signature.params[index].passing;
            let is_copied = matches!(passing, Passing::ByValue { .. } | Passing::Aggregate(_));
            if let Object::Slot(slot) =
                analyses.escapes.object_of(context, function, function.operands(call)[index + 1])
                && !is_copied
            {
                function.slots[slot].exposed = true;
            }
        }
    }
}
