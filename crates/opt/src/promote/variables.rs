//! Follows the source's variables out of the slots that are promoted: each write of a piece becomes a binding.

use super::pieces::{Piece, Pieces};
use crate::debug::{Resident, Residents};
use chordal_ir::debug::{Binding, Mark, Part, Source, Term};
use chordal_ir::{Block, Function, Slot, Value};

/// Where a piece of a slot is in a variable that lives there. It must start within the variable's bytes.
fn place_in(resident: &Resident, piece: Piece) -> Option<(u32, u32)> {
    let skipped = u32::try_from(piece.start.checked_sub(resident.start)?).ok()?;
    let size = resident.size.checked_sub(skipped).filter(|&left| left > 0)?.min((piece.end - piece.start) as u32);
    Some((resident.offset.checked_add(skipped)?, size))
}

/// Says that the node `writer` of `block` has given `value` to a piece.
pub(super) fn note_write(
    residents: &[Resident],
    function: &mut Function,
    (block, writer): (Block, Value),
    piece: Piece,
    value: Value,
) {
    for resident in residents.iter().filter(|resident| resident.start < piece.end) {
        let part = match place_in(resident, piece) {
            Some((offset, size)) => function.value_part(value, offset, size),
            None if piece.start < resident.start => Part::unknown(resident.offset, resident.size),
            None => continue,
        };
        let binding = Some(Binding { variable: resident.variable, part });
        let notes = function.debug.as_mut().expect("a function with variables has notes");
        notes.of_mut(block).push(Mark { before: writer, position: resident.position, binding });
    }
}

/// Says that the phis from the node `first` on are those of a piece.
pub(super) fn note_phis(residents: &[Resident], function: &mut Function, first: Value, piece: Piece) {
    for resident in residents {
        if let Some((offset, size)) = place_in(resident, piece) {
            function.mark_phis(first, resident.position, resident.variable, offset, size);
        }
    }
}

/// The slot of each piece that a variable lives in.
pub(super) fn slots_of_pieces(pieces: &Pieces, residents: &Residents) -> Vec<Slot> {
    let mut slots = Vec::new();
    for (slot, range) in pieces.of_slot.iter().filter(|each| !residents.of(each.0).is_empty()) {
        slots.resize(pieces.all.len(), Slot::NONE);
        range.clone().into_iter().flatten().for_each(|piece| slots[piece as usize] = slot);
    }
    slots
}

/// Puts the new marks in order, and gives all the new numbers of the slots. Those that put a variable in a promoted
/// slot have done their work.
pub(super) fn renumber_slots(function: &mut Function, numbers: &[Slot]) {
    let Some(notes) = &mut function.debug else { return };
    let is_superseded = |Binding { part, .. }: &Binding| {
        part.in_memory
            && matches!(part.terms[..], [Term::Leaf(Source::Slot(slot, 0..))] if numbers[slot.index()] == Slot::NONE)
    };
    for marks in notes.marks.values_mut() {
        marks.retain(|mark| !mark.binding.as_ref().is_some_and(is_superseded));
    }
    notes.sort();
    for part in notes.parts_mut() {
        *part = part.map(|source| match source {
            Source::Slot(slot, offset) => Some(Source::Slot(numbers[slot.index()].get()?, offset)),
            value => Some(value),
        });
    }
}
