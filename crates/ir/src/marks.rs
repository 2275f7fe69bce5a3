//! Source positions that point into the text that a module was read from.
//!
//! A reader that is asked for marks gives each node the byte offset of its statement, in the place of the position that
//! the text gives it. The graph is the same either way. Passes carry a mark as they carry any position.

use crate::{Function, Location, SourcePos, Value};

impl Function {
    /// A position that stands for `mark`.
    pub fn new_mark(&mut self, mark: usize) -> SourcePos {
        self.locations.push(Location::new(0, mark as u32, 0))
    }

    /// Marks the nodes from the number `first` on.
    #[cold]
    pub fn mark_from(&mut self, first: usize, mark: usize) {
        let position = self.new_mark(mark);
        self.positions.values_mut().resize(first, SourcePos::NONE);
        self.positions.values_mut().resize(self.nodes.len(), position);
    }

    pub fn mark_at(&self, position: SourcePos) -> Option<u32> {
        self.locations.get(position).map(|location| location.line)
    }

    pub fn mark_of(&self, value: Value) -> Option<u32> {
        self.mark_at(self.position(value))
    }
}
