//! The order of marks: finds where statements start, carries marks through a rebuild, and drops those that say nothing.
//!
//! Statements are marked once, while the nodes are still in the order of the source. A node that later stands under
//! the mark of another line has been moved, and is no place for a debugger to stop.

use super::{Binding, Mark};
use crate::notes::MOST_COMPARED;
use crate::{Builder, Function, Op, Value};
use chordal_base::{Block, SourcePos, Table};

impl Function {
    /// Marks the start of each run of nodes from one line, unless the function has such marks already.
    pub(super) fn mark_statements(&mut self) {
        let Some(notes) = self.debug.as_deref_mut() else { return };
        if notes.marks.values().iter().flatten().any(|mark| mark.binding.is_none()) {
            return;
        }
        let mut lines = Table::<Block, SourcePos>::from(vec![SourcePos::NONE; self.blocks.len()]);
        for (before, &position) in self.positions.iter() {
            let (block, op) = (self.homes[before], self.nodes[before].op);
            let makes_no_code =
                matches!(op, Op::Phi | Op::Param | Op::LifetimeStart | Op::LifetimeEnd | Op::ScopeStart);
            if let Some(location) = self.locations.get(position).filter(|location| location.line != 0 && !makes_no_code)
                && self.locations.get(lines[block]).is_none_or(|last| !last.is_on_line_of(location))
            {
                lines[block] = position;
                notes.of_mut(block).push(Mark { before, position, binding: None });
            }
        }
        notes.sort();
    }

    /// Drops each mark that a later one replaces before any node has run.
    pub(super) fn prune_marks(&mut self) {
        let locations = &self.locations;
        let covers = |later: &Binding, earlier: &Binding| {
            later.variable == earlier.variable
                && later.part.offset <= earlier.part.offset
                && later.part.end() >= earlier.part.end()
        };
        let replaces = |later: &Mark, earlier: &Mark| match (&later.binding, &earlier.binding) {
            (Some(new), Some(old)) => {
                covers(new, old) && locations[later.position].inlined_at == locations[earlier.position].inlined_at
            }
            (new, old) => new == old,
        };
        for marks in self.debug.iter_mut().flat_map(|notes| notes.marks.values_mut()) {
            let mut kept = 0;
            for at in 0..marks.len() {
                let later = marks[at + 1..].iter().take(MOST_COMPARED);
                if !later.take_while(|later| later.before == marks[at].before).any(|later| replaces(later, &marks[at]))
                {
                    marks.swap(kept, at);
                    kept += 1;
                }
            }
            marks.truncate(kept);
        }
    }
}

/// Copies the marks of a block to a builder, each at its place among the nodes that are being rebuilt. They go on
/// naming the old values until [`Function::translate_marks`].
pub struct Carrier<'a> {
    marks: &'a [Mark],
    /// The pinned nodes that a pass has put in out of order, ascending. Each stays with the node before it.
    strays: Vec<Value>,
}

impl<'a> Carrier<'a> {
    #[inline]
    pub fn new(old: &'a Function, block: Block) -> Carrier<'a> {
        let mut carrier = Carrier { marks: &[], strays: Vec::new() };
        if let Some(notes) = &old.debug {
            let mut least = Value::NONE;
            let is_stray = |&value: &Value| {
                least = least.min(value);
                value > least
            };
            carrier.strays.extend(old.blocks[block].body.iter().rev().copied().filter(is_stray));
            carrier.strays.sort_unstable();
            carrier.marks = notes.of(block);
        }
        carrier
    }

    /// Copies the marks that stand before the node `value`. `next_pinned` is that node, or the pinned one after it.
    #[inline]
    pub fn reach(&mut self, value: Value, next_pinned: Value, builder: &mut Builder) {
        if !self.marks.is_empty() {
            self.copy(value, next_pinned, builder);
        }
    }

    fn copy(&mut self, value: Value, next_pinned: Value, builder: &mut Builder) {
        if self.strays.binary_search(&next_pinned).is_ok() {
            return;
        }
        let last = value.min(next_pinned);
        while let Some((mark, rest)) = self.marks.split_first().filter(|(mark, _)| mark.before <= last) {
            builder.mark(mark.position, mark.binding.clone());
            self.marks = rest;
        }
    }

    /// Copies the marks that are left, which belong before the terminator.
    #[inline]
    pub fn finish(&mut self, builder: &mut Builder) {
        self.reach(Value::NONE, Value::NONE, builder);
    }
}
