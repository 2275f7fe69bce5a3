//! The debug information that a function carries from selection to its last step.

use crate::{Block, Slot, SourcePos, VReg};
use chordal_base::Table;
use chordal_base::debug::{EntryId, Location, Part};

chordal_base::handle! {
    /// An entry of [`Notes::bindings`].
    pub struct BindingId = "binding"
}

/// A leaf of a binding's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// With the number of its bytes that matter.
    Value(VReg, u8),
    /// An address in a slot.
    Slot(Slot, i64),
    /// An address among the arguments on the stack.
    Incoming(i64),
}

/// A variable of the function, or of one call that has been inlined into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable {
    pub entry: EntryId,
    pub inlined_at: SourcePos,
}

/// What is known of the instructions that were selected for one node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    pub position: SourcePos,
    /// The block in which the node runs in the order of the source. `NONE` if it has left that order.
    pub block: Block,
    /// How many of that block's marks come before it.
    pub clock: u32,
    /// Which of those marks starts its statement, if that is the last to have started.
    pub statement: Option<u32>,
}

/// The debug information of a function that has been selected.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub subprogram: EntryId,
    pub locations: Table<SourcePos, Location>,
    /// An instruction's position counts through `locations`, and then through these.
    pub points: Vec<Point>,
    /// No two are equal.
    pub bindings: Table<BindingId, (Variable, Part<Source>)>,
    /// `NONE` is the start of a statement.
    pub marks: Table<Block, Vec<BindingId>>,
    /// The arguments of phis that are constants, with their bits and their size.
    pub constants: Vec<(VReg, u64, u8)>,
    pub(super) names: Names,
}

impl Notes {
    pub(super) fn point(&self, position: SourcePos) -> Point {
        let index = position.index().checked_sub(self.locations.len());
        index.and_then(|index| self.points.get(index)).copied().unwrap_or_default()
    }

    pub(super) fn marks_of(&self, block: Block) -> &[BindingId] {
        self.marks.get(block).map_or(&[], Vec::as_slice)
    }
}

/// What an edge gives a phi.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub edge: u32,
    pub phi: VReg,
    pub argument: VReg,
    /// The argument's bits and size, if it is a constant.
    pub constant: Option<(u64, u8)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    /// The value that each is a copy of in the end, or `NONE` if no variable can ever be found through it.
    pub roots: Table<VReg, VReg>,
    /// By ascending edge.
    pub transfers: Vec<Transfer>,
    /// The parameters on the stack, with their offsets and sizes.
    pub incoming: Vec<(VReg, i32, u8)>,
    /// The blocks and slots from these numbers on are the allocator's.
    pub blocks: usize,
    pub slots: usize,
}

impl Names {
    pub fn on_edge(&self, edge: usize) -> &[Transfer] {
        let rest = &self.transfers[self.transfers.partition_point(|each| (each.edge as usize) < edge)..];
        &rest[..rest.partition_point(|each| each.edge as usize == edge)]
    }

    pub fn root(&self, value: VReg) -> Option<VReg> {
        self.roots.get(value)?.get()
    }
}
