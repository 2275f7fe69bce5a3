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
mod notes;
mod ranges;
mod state;
mod trace;

pub(crate) use describe::describe;
pub use notes::{BindingId, Notes, Point, Source, Variable};
pub(crate) use trace::{Role, Trace};

use crate::{Label, SourcePos};
use chordal_base::Table;
use chordal_base::debug::{EntryId, Location, Part};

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
