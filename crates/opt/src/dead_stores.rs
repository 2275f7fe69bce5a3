//! Removes stores that nothing reads: those to a slot that is never read, and those that are overwritten, or whose slot
//! ends, before any read.
//!
//! ```text
//! store @g, i32 1    =>    store @g, %x
//! store @g, %x
//! ```
//!
//! Each block is scanned backwards with the places that are dead at the point reached. It starts with those that are
//! dead at the start of all its successors.

use crate::alias::{ANY_SIZE, Aliases, Location, Object, Usage};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::debug::lose_stores;
use crate::edit::remove_dead;
use chordal_base::Table;
use chordal_ir::{Block, Effects, Function, Op, Value};
use smallvec::SmallVec;

/// The number of dead places that are kept in mind.
const MOST_PLACES: usize = 12;

type Places = SmallVec<[Location; 2]>;

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    // After a second return, a path that the graph does not show may read anything.
    if function.calls.iter().any(|site| site.effects.contains(Effects::RETURNS_TWICE)) {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::ESCAPES);
    remove_dead(analyses, function);
    let aliases = Aliases { context, escapes: &analyses.escapes };
    let mut on_entry: Table<Block, Places> = vec![Places::new(); function.blocks.len()].into();
    let mut removed: Vec<(Block, Value)> = Vec::new();
    for &block in analyses.flow.cfg.reverse_postorder().iter().rev() {
        let mut dead = dead_on_exit(function, block, &on_entry);
        for &value in function.blocks[block].body.iter().rev() {
            let node = &function[value];
            let writes =
                matches!(node.op, Op::Store | Op::MemSet | Op::MemCopy | Op::MemMove) && node.access().is_plain();
            let written = (writes || node.op == Op::LifetimeEnd).then(|| aliases.accessed(function, value));
            if let Some(location) = written.filter(|_| writes) {
                let is_unread = matches!(location.object, Object::Slot(slot) if !analyses.escapes.of_slot(slot).contains(Usage::READ));
                if (is_unread || dead.iter().any(|place| covers(function, place, &location))) && context.may_rewrite() {
                    removed.push((block, value));
                    continue;
                }
            }
            if let Some(location) = written.filter(|location| location.size != ANY_SIZE) {
                dead.truncate(MOST_PLACES - 1);
                dead.insert(0, Location { tag: None, ..location });
            }
            // If a call unwinds or ends the program, the later stores do not happen.
            let may_leave = node.op == Op::Call
                && !context.effects(function, value).contains(Effects::NO_UNWIND | Effects::WILL_RETURN);
            dead.retain(|place| {
                !aliases.may_read(function, value, place) && (!may_leave || matches!(place.object, Object::Slot(_)))
            });
        }
        on_entry[block] = dead;
    }
    lose_stores(function, &aliases, &removed);
    for group in removed.chunk_by(|a, b| a.0 == b.0) {
        let mut rest = group.iter().rev().peekable();
        function.blocks[group[0].0].body.retain(|value| rest.next_if(|next| next.1 == *value).is_none());
    }
    Change::tidy_if(!removed.is_empty())
}

/// A back edge brings nothing, as its target has not had its turn. So an address means the same at both stores.
fn dead_on_exit(function: &Function, block: Block, on_entry: &Table<Block, Places>) -> Places {
    let Some((first, others)) = function.blocks[block].edges.split_first() else {
        let returns = function[function.terminator(block)].op == Op::Return;
        let whole = |(slot, info): (_, &chordal_ir::SlotInfo)| Location {
            object: Object::Slot(slot),
            base: Value::NONE,
            offset: 0,
            size: info.size,
            tag: None,
        };
        return function.slots.iter().take(if returns { MOST_PLACES / 2 } else { 0 }).map(whole).collect();
    };
    let is_dead_in = |place: &Location, to: Block| on_entry[to].iter().any(|other| covers(function, other, place));
    on_entry[first.to].iter().copied().filter(|place| others.iter().all(|edge| is_dead_in(place, edge.to))).collect()
}

fn covers(function: &Function, place: &Location, other: &Location) -> bool {
    let is_whole_slot = matches!(place.object, Object::Slot(slot) if place.base == Value::NONE && place.size == function.slots[slot].size);
    (is_whole_slot && place.object == other.object) || place.position_of(other).is_some()
}
