//! Debug information within a function: where statements start, and which values its variables have from where on.
//!
//! All of it is in *marks*, a list for each block beside the graph. A mark uses no value, is no node and is counted
//! by nothing, so it cannot change the code. When a value that it names goes, the mark keeps a program that computes
//! the value again, or else says that the variable is nowhere. It never goes on naming something stale.
//!
//! A mark stands before a node number, so it keeps its place among the nodes of its block as a floating node does.
//! The pinned nodes that its values depend on come before it on every path.

mod prepare;
mod salvage;
mod statements;

pub use chordal_base::debug::{
    Datum, Descriptions, Entry, EntryId, Fixed, MOST_NESTING, OPERATIONS, Part, Term, constant_named, dw,
};
pub use statements::Carrier;

use crate::{Builder, Function, Op, Slot, Type, Value};
use chordal_base::{Block, SourcePos, Table};

/// A mark is compared with this many of its neighbours, to see whether it says anything new.
const MOST_COMPARED: usize = 32;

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

impl Function {
    /// The bytes of a variable from `offset` on, which `value` is. An integer that is too narrow is zero-extended.
    pub fn value_part(&self, value: Value, offset: u32, size: u32) -> Part<Source> {
        let (ty, word_bits) = (self.ty(value), self.word.int_bits());
        let (bits, mut part) = (ty.bits(self.word), Part::unknown(offset, size));
        if u64::from(bits) >= 8 * u64::from(size) || ty == Type::F80 {
            part.terms.push(Term::Leaf(Source::Value(value)));
        } else if ty.is_int() && size <= word_bits / 8 {
            part.terms.push(Term::Leaf(Source::Value(value)));
            part.terms.extend(Term::extension(bits, false, word_bits));
        }
        part
    }

    /// Binds the bytes of a variable to each phi among the nodes from `first` on, where that phi's block starts.
    /// The marks must then be [sorted](Notes::sort).
    pub fn mark_phis(&mut self, first: Value, position: SourcePos, variable: EntryId, offset: u32, size: u32) {
        for phi in self.nodes.keys_from(first) {
            if self[phi].op == Op::Phi {
                let binding = Some(Binding { variable, part: self.value_part(phi, offset, size) });
                let mark = Mark { before: Value(0), position, binding };
                self.debug.as_mut().expect("a function with variables has notes").of_mut(self.homes[phi]).push(mark);
            }
        }
    }

    /// Gives a node a place in the source.
    pub fn set_position(&mut self, value: Value, position: SourcePos) {
        if position != self.position(value) {
            let length = self.positions.len().max(value.index() + 1);
            self.positions.values_mut().resize(length, SourcePos::NONE);
            self.positions[value] = position;
        }
    }

    /// Drops all but the files, lines and columns of its nodes.
    pub fn strip_debug(&mut self) {
        self.debug = None;
        for location in self.locations.values_mut() {
            (location.scope, location.inlined_at) = (EntryId::NONE, SourcePos::NONE);
        }
    }
}

impl Builder {
    /// Adds a mark after the nodes so far, if the function has debug information.
    pub fn mark(&mut self, position: SourcePos, binding: Option<Binding>) {
        let (block, function) = (self.current_block(), self.function_mut());
        if let Some(notes) = &mut function.debug {
            notes.of_mut(block).push(Mark { before: function.nodes.next_key(), position, binding });
        }
    }
}
