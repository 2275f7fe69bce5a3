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
mod shadows;
mod statements;

pub use crate::notes::{Binding, Mark, Notes, Source};
pub use chordal_base::debug::{
    Datum, Descriptions, Entry, EntryId, Fixed, MOST_NESTING, OPERATIONS, Part, Term, constant_named, dw,
};
pub use statements::Carrier;

use crate::{Builder, Function, Op, Type, Value};
use chordal_base::SourcePos;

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
