//! Lets a slot that is only copied learn where its vectors are from the slots that it is copied from and to.
//!
//! ```text
//! store %a, %vector
//! memcopy %b, %a, 32          ; `b` has no access of its own, and would be cut into words
//! memcopy %out, %b, 32
//! ```

use super::pieces::{MOST_COPIED_PIECES, Piece, Use};
use chordal_base::Table;
use chordal_ir::{Slot, Type};

/// A copy between two slots, each with its offset.
pub(super) struct SlotCopy {
    pub to: (Slot, u64),
    pub from: (Slot, u64),
    pub length: u64,
}

/// Adds a use for each vector that `copies`, which are in the order of the code, carry into a slot or out of it.
pub(super) fn add_uses(slots: usize, copies: &[SlotCopy], uses: &mut Vec<Use>) {
    if copies.is_empty() || !uses.iter().any(|each| each.piece.ty.is_vector()) {
        return;
    }
    let mut named: Table<Slot, Vec<Piece>> = vec![Vec::new(); slots].into();
    for each in uses.iter().filter(|each| each.piece.ty != Type::VOID) {
        named[each.slot].push(each.piece);
    }
    let forwards = copies.iter().map(|copy| (copy.from, copy.to, copy.length));
    let backwards = copies.iter().rev().map(|copy| (copy.to, copy.from, copy.length));
    for ((known, known_start), (slot, start), length) in forwards.chain(backwards) {
        if named[known].len().max(named[slot].len()) > MOST_COPIED_PIECES {
            continue;
        }
        for at in 0..named[known].len() {
            let vector = named[known][at];
            if !vector.ty.is_vector() || vector.start < known_start || vector.end > known_start + length {
                continue;
            }
            let moved = |offset: u64| offset - known_start + start;
            let piece = Piece { start: moved(vector.start), end: moved(vector.end), ty: vector.ty };
            if named[slot].iter().all(|other| other.end <= piece.start || piece.end <= other.start) {
                named[slot].push(piece);
                uses.push(Use { slot, piece, is_copy: true, is_source: false });
            }
        }
    }
}
