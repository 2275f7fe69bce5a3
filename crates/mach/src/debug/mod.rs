//! Debug information in machine code: from the marks that selection leaves to lines and the places of variables.
//!
//! No pass between selection and layout knows of it. An instruction's position names the node that it came from, and
//! so its place among the marks of its block ([`clock`]). Operands keep the names of their values through allocation,
//! so a walk over the allocated code finds where each value is ([`state`], [`flow`]). [`describe`] then follows the
//! final stream, and [`ranges`] writes down what changes along it.

mod clock;
mod describe;
mod flow;
mod names;
mod ranges;
mod state;
mod trace;

pub(crate) use describe::describe;
pub(crate) use trace::{Role, Trace};

use crate::{Block, Label, Slot, SourcePos, VReg};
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
    names: names::Names,
}

impl Notes {
    fn point(&self, position: SourcePos) -> Point {
        let index = position.index().checked_sub(self.locations.len());
        index.and_then(|index| self.points.get(index)).copied().unwrap_or_default()
    }

    fn marks_of(&self, block: Block) -> &[BindingId] {
        self.marks.get(block).map_or(&[], Vec::as_slice)
    }
}

/// The debug information of finished code.
#[derive(Clone, Debug)]
pub struct Description {
    pub subprogram: EntryId,
    pub locations: Table<SourcePos, Location>,
    /// In the order of the code. The first is at its start.
    pub rows: Vec<Row>,
    pub end: Label,
    /// By ascending variable.
    pub variables: Vec<(Variable, Places)>,
}

/// The code from a label up to the next row's.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub label: Label,
    pub line: Line,
    /// A debugger may stop here: the variables are as the source has them on this line.
    pub starts_statement: bool,
    pub ends_prologue: bool,
}

/// Where code comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// The line that opens the function.
    Opening,
    At(SourcePos),
    /// No one line: several share it, or none asked for it.
    Nowhere,
}

/// A place in the code. Later ones are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub label: Label,
    /// One byte into the call at the label, which is where a debugger looks while the callee runs.
    pub inside: bool,
}

/// Where a variable is.
#[derive(Clone, Debug)]
pub enum Places {
    Everywhere(Vec<Part<Leaf>>),
    /// Each part is there from one spot up to another. Parts that overlap do not hold at the same time.
    Ranges(Vec<(Spot, Spot, Part<Leaf>)>),
}

/// A leaf of the program that a debugger runs. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaf {
    Register(u16),
    Address(FrameAddress),
    /// So many bytes at this address.
    Stored(FrameAddress, u8),
}

/// An offset from a register, or else from the CFA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameAddress {
    pub base: Option<u16>,
    pub offset: i64,
}
