//! Stack colouring: variables that are never in use together get the same bytes of the frame.
//!
//! ```text
//!     lifetime_start %a            %a and %b conflict, since %b starts while %a is in use.
//!     lifetime_start %b            %c conflicts with neither, so it lies over both:
//!     lifetime_end %a
//!     lifetime_end %b                  | a       | b   |
//!     lifetime_start %c                | c           |
//! ```
//!
//! This runs on the final graph, after every pass that could copy, move or drop a marker, or that takes two slots to be
//! apart. Nothing later reorders a store with another access.
//!
//! The trap is to trust the markers, or the uses, alone. A slot's address can outlive a `lifetime_end` in memory and be
//! used after the next `lifetime_start` with no trace in the graph. And a slot may be used where no `lifetime_start` has
//! run. So a slot is in use from either, until a `lifetime_end`.

mod conflicts;
mod events;
mod packing;

use chordal_base::Table;
use chordal_ir::{self as ir, Flow, Liveness};
use chordal_mach as mach;
use std::cmp::Reverse;

/// Unoptimised code has a slot for every scalar, and those are not worth the time.
const LEAST_UNOPTIMIZED_BYTES: u64 = 64;
/// A larger slot fits no frame, and offsets stay far from overflow without it.
const MOST_BYTES: u64 = 1 << 31;

chordal_base::handle! {
    /// A slot that may share its bytes. The larger ones come first.
    struct Candidate = "candidate"
}

/// Gives the slots of a protected function their tiers, which must precede sharing. The legaliser has added the canary
/// as the last slot.
pub(super) fn rank_for_protector(
    function: &ir::Function,
    liveness: &Liveness,
    selected: &Table<ir::Slot, mach::Slot>,
    out: &mut mach::Function,
) {
    for (slot, &risk) in function.overrun_risks(|value| liveness.is_live(value)).iter() {
        if let Some(slot) = selected[slot].get() {
            out.slots[slot].tier = risk as u8;
        }
    }
    out.frame.canary = selected.values().last().and_then(|slot| slot.get());
    if let Some(canary) = out.frame.canary {
        out.slots[canary].tier = u8::MAX;
    }
}

#[derive(Default)]
pub(super) struct SlotSharer {
    candidates: Table<Candidate, ir::Slot>,
    events: events::Events,
    conflicts: conflicts::Conflicts,
    packer: packing::Packer,
}

impl SlotSharer {
    /// `selected` gives the slot of `out` for each slot that the code refers to.
    pub fn share(
        &mut self,
        function: &ir::Function,
        (flow, liveness): (&Flow, &Liveness),
        selected: &Table<ir::Slot, mach::Slot>,
        optimize: bool,
        out: &mut mach::Function,
    ) {
        // A second return from `setjmp` is an edge that the graph lacks, and C lets it reach variables that are
        // declared further on.
        if function.has_call_that(ir::Effects::RETURNS_TWICE | ir::Effects::MAY_RETURN_TWICE) {
            return;
        }
        let sizes = if optimize { 1 } else { LEAST_UNOPTIMIZED_BYTES }..MOST_BYTES;
        let qualifies =
            |&slot: &ir::Slot| selected[slot] != mach::Slot::NONE && sizes.contains(&function.slots[slot].size);
        let candidates = self.candidates.values_mut();
        candidates.clear();
        candidates.extend(function.slots.keys().filter(qualifies));
        if candidates.len() < 2 {
            return;
        }
        candidates.sort_unstable_by_key(|&slot| (Reverse(function.slots[slot].size), slot));
        self.events.find(function, &flow.cfg, liveness, &self.candidates);
        self.conflicts.find(&flow.cfg, &self.events, self.candidates.len(), function.nodes.len());
        let sharers = self.conflicts.sharers().map(|candidate| (candidate, selected[self.candidates[candidate]]));
        self.packer.pack(&self.conflicts, sharers, out);
    }
}
