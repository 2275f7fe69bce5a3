//! Brings a callee's source positions and marks into its caller, as those of one inlined call.
//!
//! Only what the callee's nodes still use is brought, or a nest of calls that fold to nothing would pile it up.

use chordal_base::debug::EntryId;
use chordal_base::{SourcePos, Table};
use chordal_ir::debug::{Binding, Mark, Source};
use chordal_ir::{Block, Function, Location, Offsets, Op, Renaming, Value};

struct Import<'a> {
    callee: &'a Function,
    /// The call, as a location that no other inlined call shares.
    site: SourcePos,
    /// The callee's own scope, for the locations that name none.
    subprogram: EntryId,
    copies: Table<SourcePos, SourcePos>,
    chain: Vec<SourcePos>,
}

/// Runs once the body of `callee` has been appended for `call`. The caller goes on in the block `rest`.
pub(super) fn append(function: &mut Function, callee: &Function, call: Value, start: Offsets, rest: Block) {
    let (at_call, subprogram) = (function.position(call), callee.debug.as_ref().map(|notes| notes.subprogram));
    if let (Some(notes), Some(position)) = (&mut function.debug, at_call.get()) {
        notes.prepend(rest, [Mark { before: Value(0), position, binding: None }]);
    }
    let new_nodes = function.nodes.keys_from(start.value);
    if callee.positions.is_empty() || function.debug.is_some() && subprogram.is_none() {
        // Code that has no frame of its own for the debugger counts as part of the call.
        return new_nodes.for_each(|value| function.set_position(value, at_call));
    }
    let site = subprogram.filter(|_| function.debug.is_some()).map(|_| {
        let location = function.locations.get(at_call).copied();
        function.locations.push(location.unwrap_or(Location::new(callee.locations.values()[0].file, 0, 0)))
    });
    let mut import = Import {
        callee,
        site: site.unwrap_or_default(),
        subprogram: subprogram.unwrap_or_default(),
        copies: vec![SourcePos::NONE; callee.locations.len()].into(),
        chain: Vec::new(),
    };
    for (value, &position) in new_nodes.zip(callee.positions.values()) {
        // A front end gives no place to the stores of the parameters. As part of the call, they are done by the time
        // that a debugger stops in the callee.
        let is_prologue =
            position == SourcePos::NONE && function[value].op == Op::Store && function.homes[value] == start.block;
        let position = if is_prologue { at_call } else { import.position(function, position) };
        function.set_position(value, position);
    }
    if let (Some(notes), Some(_)) = (&callee.debug, site) {
        for (block, marks) in notes.marks.iter() {
            let marks = marks.iter().filter_map(|mark| import.mark(function, mark, start)).collect();
            *function.debug.as_mut().expect("there is a site").of_mut(start.block(block)) = marks;
        }
    }
}

impl Import<'_> {
    fn position(&mut self, function: &mut Function, position: SourcePos) -> SourcePos {
        let callers = std::iter::successors(position.get(), |&at| self.callee.locations[at].inlined_at.get());
        self.chain.extend(callers.take_while(|&at| self.copies[at] == SourcePos::NONE));
        while let Some(at) = self.chain.pop() {
            let mut location = self.callee.locations[at];
            location.scope = location.scope.get().unwrap_or(self.subprogram);
            location.inlined_at = location.inlined_at.get().map_or(self.site, |caller| self.copies[caller]);
            if self.site == SourcePos::NONE {
                location = Location::new(location.file, location.line, location.column);
            }
            self.copies[at] = function.locations.push(location);
        }
        self.copies.get(position).copied().unwrap_or_default()
    }

    /// The copy of a mark, unless no code is left of the inlined call that it belongs to.
    fn mark(&mut self, function: &mut Function, mark: &Mark, start: Offsets) -> Option<Mark> {
        if let Some(caller) = self.callee.locations[mark.position].inlined_at.get() {
            self.copies[caller].get()?;
        }
        let moved = |source| match source {
            Source::Value(value) => Some(Source::Value(start.value(value))),
            Source::Slot(slot, offset) => Some(Source::Slot(start.slot(slot), offset)),
        };
        Some(Mark {
            before: start.value(mark.before),
            position: self.position(function, mark.position),
            binding: mark.binding.as_ref().map(|it| Binding { variable: it.variable, part: it.part.map(moved) }),
        })
    }
}
