//! Carries the marks of debug information through the rebuild.

use super::Rebuild;
use crate::legalize::compound::is_compound;
use chordal_ir::debug::{Binding, Mark, Part, Source, Term};
use chordal_ir::{Block, Build, Function, Value, Values};

/// The marks of a function with their blocks, the last first.
pub(super) fn in_order(old: &Function) -> Vec<(Block, &Mark)> {
    let blocks = old.debug.iter().flat_map(|notes| notes.marks.iter());
    let mut marks: Vec<_> = blocks.flat_map(|(block, marks)| marks.iter().map(move |mark| (block, mark))).collect();
    marks.sort_by_key(|each| each.1.before);
    marks.reverse();
    marks
}

impl Rebuild<'_> {
    /// Copies the marks that stand before `value`, each to where the code of its block goes on.
    #[inline]
    pub(super) fn carry_marks(&mut self, marks: &mut Vec<(Block, &Mark)>, value: Value) {
        while let Some((block, mark)) = marks.pop_if(|each| each.1.before <= value) {
            self.enter(block);
            self.emitter.builder.mark(mark.position, mark.binding.clone());
        }
    }

    /// Makes the marks name the new values. An integer in several registers gives a binding for each.
    pub(super) fn translate_marks(&mut self) {
        let Some(mut notes) = self.emitter.builder.function_mut().debug.take() else { return };
        for marks in notes.marks.values_mut() {
            for mark in std::mem::take(marks) {
                let Some(Binding { variable, part }) = mark.binding else {
                    marks.push(mark);
                    continue;
                };
                let bind = |part| Mark { binding: Some(Binding { variable, part }), ..mark };
                marks.extend(self.translate_part(part).into_iter().map(bind));
            }
        }
        self.emitter.builder.function_mut().debug = Some(notes);
    }

    fn translate_part(&mut self, mut part: Part<Source>) -> Vec<Part<Source>> {
        let old = self.old;
        old.salvage(&mut part, |value| self.tables.values[value].get().map(|_| value));
        if let (false, &[Term::Leaf(Source::Value(value))]) = (part.in_memory, &part.terms[..])
            && let registers @ [_, _, ..] = &self.registers(value)[..]
        {
            let word = old.word.bytes(old.word);
            let piece = |(skipped, &register): (u32, &Value)| Part {
                terms: [Term::Leaf(Source::Value(register))].into(),
                ..Part::unknown(part.offset.saturating_add(skipped), word.min(part.size - skipped))
            };
            return (0..part.size).step_by(word as usize).zip(registers).map(piece).collect();
        }
        // A program needs only the lowest word of a wide value.
        vec![part.map(|source| match source {
            Source::Value(value) => self.registers(value).first().copied().map(Source::Value),
            slot => Some(slot),
        })]
    }

    /// The new values that have the bits of an old one, lowest first; none if it has changed its form.
    fn registers(&mut self, value: Value) -> Values {
        let (ty, new, mut registers) = (self.old.ty(value), self.tables.values[value], Values::new());
        if ty.is_int() || !is_compound(new) && self.emitter.ty(new) == ty {
            self.emitter.flatten(new, &mut registers);
        }
        registers
    }
}
