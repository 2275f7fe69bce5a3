//! Shadows: slots that repeat each assignment to a variable, so that a debugger can read it in unoptimised code.
//!
//! Nothing loads from a shadow. A function has them with and without debug information, so that this changes no code.

use crate::{Node, Op, Slot};
use chordal_base::SourcePos;
use chordal_base::debug::EntryId;

/// The shadows of one function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shadows {
    /// Ascending.
    pub slots: Vec<Slot>,
    pub described: Vec<Shadowed>,
}

/// A variable of the source that has a shadow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shadowed {
    pub slot: Slot,
    pub variable: EntryId,
    pub position: SourcePos,
    pub size: u32,
}

impl Shadows {
    /// Whether `address` is that of a shadow.
    pub fn has(&self, address: &Node) -> bool {
        address.op == Op::SlotAddr && self.slots.binary_search(&address.slot()).is_ok()
    }
}
