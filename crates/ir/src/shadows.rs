//! Shadows: slots that repeat each assignment to a variable, so that a debugger can read it in unoptimised code.
//!
//! Nothing loads from a shadow. A function has them with and without debug information, so that this changes no code.

use crate::debug::{Binding, EntryId, Mark, Part, Source, Term};
use crate::{Function, Node, Op, Slot, Value};
use chordal_base::{BitSet, Block, SourcePos};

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

impl Function {
    /// For unoptimised code: has the debugger read variables from their shadows, and not follow their values.
    pub fn use_shadows(&mut self) {
        let described = std::mem::take(&mut self.shadows.described);
        let Some(notes) = &mut self.debug else { return };
        let Some(last) = described.iter().map(|each| each.variable.index()).max() else { return };
        let mut shadowed = BitSet::default();
        shadowed.reset(last + 1);
        described.iter().for_each(|each| _ = shadowed.insert(each.variable));
        let is_replaced = |binding: &Binding| binding.variable.index() <= last && shadowed.contains(binding.variable);
        for marks in notes.marks.values_mut() {
            marks.retain(|mark| !mark.binding.as_ref().is_some_and(is_replaced));
        }
        let bind = |&Shadowed { slot, variable, position, size }: &Shadowed| {
            let part = Part { offset: 0, size, in_memory: true, terms: [Term::Leaf(Source::Slot(slot, 0))].into() };
            Mark { before: Value(0), position, binding: Some(Binding { variable, part }) }
        };
        notes.of_mut(Block::ENTRY).splice(..0, described.iter().map(bind));
    }

    /// For optimised code: takes the stores to shadows out of their blocks.
    pub fn drop_shadows(&mut self) {
        let (shadows, nodes) = (std::mem::take(&mut self.shadows), &self.nodes);
        if !shadows.slots.is_empty() {
            for block in self.blocks.values_mut() {
                block.body.retain(|value| nodes[*value].op != Op::Store || !shadows.has(&nodes[nodes[*value].a()]));
            }
        }
    }
}
