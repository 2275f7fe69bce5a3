//! Source positions that point into the text that a module was read from.
//!
//! A reader that is asked for offsets gives each node the byte offset of its statement, in the place of the position
//! that the text gives it. The graph is the same either way. Passes carry an offset as they carry any position.

use crate::{Function, Location, SourcePos};

impl Function {
    /// A position that stands for `offset`.
    pub fn add_text_offset(&mut self, offset: usize) -> SourcePos {
        self.locations.push(Location::new(0, offset as u32, 0))
    }

    /// Gives `offset` to the nodes from the number `first` on.
    #[cold]
    pub fn set_text_offset_from(&mut self, first: usize, offset: usize) {
        let position = self.add_text_offset(offset);
        self.positions.values_mut().resize(first, SourcePos::NONE);
        self.positions.values_mut().resize(self.nodes.len(), position);
    }

    /// The offset that a position stands for.
    pub fn text_offset(&self, position: SourcePos) -> Option<u32> {
        self.locations.get(position).map(|location| location.line)
    }
}
