//! A function's debug information, as data. [`debug`](crate::debug) says what it means, and works on it.

use crate::{Slot, Value};
use chordal_base::debug::{EntryId, Part, Term};
use chordal_base::{Block, SourcePos, Table};

/// A mark is compared with this many of its neighbours, to see whether it says anything new.
pub(crate) const MOST_COMPARED: usize = 32;

/// A leaf of a mark's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Value(Value),
    /// An address in a slot.
    Slot(Slot, i64),
}

/// From here on, these bytes of a variable are there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub variable: EntryId,
    pub part: Part<Source>,
}

/// A binding, or else the start of a statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// It follows the nodes of its block that have smaller numbers.
    pub before: Value,
    /// For a binding, this tells the variables of one inlined call from those of another.
    pub position: SourcePos,
    pub binding: Option<Binding>,
}

/// The debug information of one function.
#[derive(Clone, Debug, PartialEq)]
pub struct Notes {
    /// The function's own entry.
    pub subprogram: EntryId,
    /// By ascending `before`. The table may be shorter than the blocks.
    pub marks: Table<Block, Vec<Mark>>,
}

impl Notes {
    pub fn new(subprogram: EntryId) -> Box<Notes> {
        Box::new(Notes { subprogram, marks: Table::default() })
    }

    pub fn of(&self, block: Block) -> &[Mark] {
        self.marks.get(block).map_or(&[], Vec::as_slice)
    }

    pub fn of_mut(&mut self, block: Block) -> &mut Vec<Mark> {
        let length = self.marks.len().max(block.index() + 1);
        self.marks.values_mut().resize_with(length, Vec::new);
        &mut self.marks[block]
    }

    /// Moves the marks that have been appended to their places, after the others there.
    pub fn sort(&mut self) {
        self.marks.values_mut().iter_mut().for_each(|marks| marks.sort_by_key(|mark| mark.before));
    }

    /// Adds marks at the very start of a block, but for those that are there already, as after each arm of a switch.
    pub fn prepend(&mut self, block: Block, marks: impl IntoIterator<Item = Mark>) {
        let (old, marks) = (self.of_mut(block), marks.into_iter().map(|mark| Mark { before: Value(0), ..mark }));
        let new: Vec<_> = marks.filter(|mark| !old.iter().take(MOST_COMPARED).any(|other| other == mark)).collect();
        old.splice(..0, new);
    }

    /// Moves the marks of `block` that follow the node `last` to the block `rest`, which has none.
    pub fn split(&mut self, block: Block, last: Option<Value>, rest: Block) {
        let marks = self.of_mut(block);
        *self.of_mut(rest) = marks.split_off(marks.partition_point(|mark| Some(mark.before) <= last));
    }

    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut Part<Source>> {
        let marks = self.marks.values_mut().iter_mut().flatten();
        marks.filter_map(|mark| Some(&mut mark.binding.as_mut()?.part))
    }

    /// Every value that a mark names.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let terms = self.parts_mut().flat_map(|part| &mut part.terms);
        terms.filter_map(|term| if let Term::Leaf(Source::Value(value)) = term { Some(value) } else { None })
    }
}
