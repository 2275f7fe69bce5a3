//! Settles a function's [`Shadows`](crate::Shadows), once it is known whether its code is optimised.

use super::{Binding, Mark, Part, Source, Term};
use crate::{Function, Op, Shadowed, Value};
use chordal_base::{BitSet, Block};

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
