//! Finds the slots that are only accessed at constant offsets, and cuts each into pieces that become variables.
//!
//! A slot is cut wherever an access starts or ends, except inside a float, pointer or vector. Integers and block
//! operations can be put together from several pieces. Bytes that only block operations cover need no piece unless they
//! are both written and read, so the undefined rest of a large enum is not copied.

use super::copied_vectors::{self, SlotCopy};
use crate::address::split_offset;
use crate::reinterpret::is_reinterpretable;
use chordal_base::{Table, sift};
use chordal_ir::{Function, Liveness, Op, Slot, Type, Value};
use std::ops::Range;

/// Block operations on a slot may cover this many bytes that nothing else names; more are better copied as a block.
const MOST_UNNAMED_BYTES: u64 = 64;
/// The widest piece that is ever taken apart or put together.
const WIDEST_MIXED_PIECE: u64 = 64;
/// A copy to or from a slot is not split into more loads and stores than this.
pub(super) const MOST_COPIED_PIECES: usize = 32;

chordal_base::handle! {
    pub(super) struct Variable = "piece"
}

#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub start: u64,
    pub end: u64,
    pub ty: Type,
}

/// An access to a slot. That of a block operation has the type `VOID`.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub slot: Slot,
    pub piece: Piece,
    pub is_copy: bool,
    /// Of a block operation.
    pub is_source: bool,
}

#[derive(Default)]
pub(super) struct Pieces {
    pub all: Table<Variable, Piece>,
    /// For each slot that can be promoted, its pieces by ascending offset.
    pub of_slot: Table<Slot, Option<Range<u32>>>,
    uses: Vec<Use>,
    copies: Vec<SlotCopy>,
    cuts: Vec<u64>,
    may_be_in_slot: Table<Value, bool>,
    users: Vec<Value>,
}

/// The slot and the offset that an address is known to have.
#[inline]
pub(super) fn slot_offset(function: &Function, address: Value) -> Option<(Slot, u64)> {
    let (base, offset) = split_offset(function, address);
    (function[base].op == Op::SlotAddr).then(|| (function[base].slot(), offset as u64))
}

impl Pieces {
    pub fn compute(&mut self, function: &Function, liveness: &Liveness) {
        self.of_slot.clear();
        self.of_slot.values_mut().extend(function.slots.values().iter().map(|slot| (!slot.exposed).then_some(0..0)));
        self.all.clear();
        self.find_uses(function, liveness);
        let mut uses = std::mem::take(&mut self.uses);
        uses.retain(|each| self.of_slot[each.slot].is_some());
        self.copies.retain(|copy| self.of_slot[copy.to.0].is_some() && self.of_slot[copy.from.0].is_some());
        copied_vectors::add_uses(function.slots.len(), &self.copies, &mut uses);
        uses.sort_unstable_by_key(|each| (each.slot, each.piece.start, each.piece.end, rank(each.piece.ty)));
        for group in uses.chunk_by(|a, b| a.slot == b.slot) {
            let first = self.all.len() as u32;
            let succeeded = self.cut(function.word, group).is_some();
            self.of_slot[group[0].slot] = succeeded.then_some(first..self.all.len() as u32);
        }
        self.uses = uses;
    }

    /// Lists the live nodes that may have an address in a slot as an operand. After the first time they are few.
    fn find_users(&mut self, function: &Function, liveness: &Liveness) {
        self.may_be_in_slot.reset(function.nodes.len(), true);
        let marks = &mut self.may_be_in_slot;
        let candidates = function.nodes.iter().map(|(value, node)| {
            let Some([a, b]) = node.padded_operands(value) else {
                marks[value] = false;
                return (liveness.is_live(value), value);
            };
            // The mark of a later operand is still set.
            let (first, second) = (marks[a] & (a != value), marks[b] & (b != value));
            marks[value] = (node.op == Op::SlotAddr) | (node.op == Op::PtrAdd) & first;
            (liveness.is_live(value) & (first | second), value)
        });
        sift(&mut self.users, candidates);
    }

    fn find_uses(&mut self, function: &Function, liveness: &Liveness) {
        self.uses.clear();
        self.copies.clear();
        // The last load or store of each slot, so that the many like it are not listed.
        let mut last = Table::from(vec![(u64::MAX, Type::VOID); function.slots.len()]);
        self.find_users(function, liveness);
        for &user in &self.users {
            let (node, operands) = (&function[user], function.operands(user));
            for (index, &operand) in operands.iter().enumerate() {
                let Some((slot, start)) = slot_offset(function, operand) else { continue };
                let (ty, size) = match (node.op, index) {
                    (Op::PtrAdd, _) if function.constant(node.b()).is_some() => continue,
                    (Op::Load | Op::Store, 0) => {
                        let ty = if node.op == Op::Load { node.ty } else { function.ty(node.b()) };
                        (ty, Some(ty.bytes(function.word).into()))
                    }
                    (Op::MemCopy | Op::MemMove | Op::MemSet, _) => (Type::VOID, function.constant(operands[2])),
                    _ => (Type::VOID, None),
                };
                match size.and_then(|size| start.checked_add(size)) {
                    Some(end) if end <= function.slots[slot].size && node.access().is_plain() => {
                        if ty == Type::VOID || std::mem::replace(&mut last[slot], (start, ty)) != (start, ty) {
                            let is_copy = matches!(node.op, Op::MemCopy | Op::MemMove);
                            self.uses.push(Use {
                                slot,
                                piece: Piece { start, end, ty },
                                is_copy,
                                is_source: index == 1,
                            });
                            if is_copy
                                && index == 1
                                && let Some(to) = slot_offset(function, operands[0])
                            {
                                self.copies.push(SlotCopy { to, from: (slot, start), length: end - start });
                            }
                        }
                    }
                    _ => self.of_slot[slot] = None,
                }
            }
        }
        for (block, phi) in liveness.phis().filter(|&(_, phi)| function.ty(phi) == Type::PTR) {
            let places = liveness.arguments_of(block, phi).filter_map(|arg| slot_offset(function, arg));
            places.for_each(|(slot, _)| self.of_slot[slot] = None);
        }
    }

    /// Adds the pieces of one slot, whose uses ascend. Fails if the slot is better left in memory.
    fn cut(&mut self, word: Type, uses: &[Use]) -> Option<()> {
        let first = uses[0].piece;
        if first.ty != Type::VOID
            && uses.iter().all(|each| (each.piece.start, each.piece.ty) == (first.start, first.ty))
        {
            self.all.push(first);
            return Some(());
        }
        uses.iter()
            .all(|each| {
                is_reinterpretable(each.piece.ty)
                    && (each.piece.ty == Type::VOID || each.piece.end - each.piece.start <= WIDEST_MIXED_PIECE)
            })
            .then_some(())?;
        self.cuts.clear();
        self.cuts.extend(uses.iter().flat_map(|each| [each.piece.start, each.piece.end]));
        self.cuts.sort_unstable();
        self.cuts.dedup();
        let mut solids =
            uses.iter().map(|each| each.piece).filter(|piece| piece.ty != Type::VOID && !piece.ty.is_int()).peekable();
        let mut solid_end = 0;
        self.cuts.retain(|&cut| {
            while let Some(solid) = solids.next_if(|solid| solid.start < cut) {
                solid_end = solid_end.max(solid.end);
            }
            solid_end <= cut
        });

        let (first_piece, mut rest) = (self.all.len(), uses.iter().peekable());
        let (mut named_end, mut read_end, mut written_end, mut unnamed) = (0, 0, 0, 0);
        for (start, end) in self.cuts.iter().copied().zip(self.cuts.iter().copied().skip(1)) {
            let mut exact = None;
            while let Some(&Use { piece, is_source, .. }) = rest.next_if(|each| each.piece.start < end) {
                let covered_end = if is_source { &mut read_end } else { &mut written_end };
                *covered_end = piece.end.max(*covered_end);
                if piece.ty != Type::VOID {
                    named_end = named_end.max(piece.end);
                    exact = if (piece.start, piece.end) == (start, end) { Some(piece.ty) } else { exact };
                }
            }
            if named_end > start {
                (end - start <= WIDEST_MIXED_PIECE).then_some(())?;
                let is_whole = |ty: &Type| u64::from(ty.bits(word)) == 8 * (end - start);
                self.all.push(Piece {
                    start,
                    end,
                    ty: exact.filter(is_whole).unwrap_or(Type::int(8 * (end - start) as u32)),
                });
            } else if read_end.min(written_end) > start {
                unnamed += end - start;
                (unnamed <= MOST_UNNAMED_BYTES).then_some(())?;
                let mut at = start;
                while at < end {
                    let size = 1 << (end - at).ilog2().min((at | u64::from(word.bytes(word))).trailing_zeros());
                    self.all.push(Piece { start: at, end: at + size, ty: Type::int(8 * size as u32) });
                    at += size;
                }
            }
        }
        (self.all.len() - first_piece <= MOST_COPIED_PIECES || !uses.iter().any(|each| each.is_copy)).then_some(())
    }

    /// The variables of a promoted slot that overlap the bytes from `start` to `end`.
    pub fn overlapping(&self, slot: Slot, start: u64, end: u64) -> impl Iterator<Item = Variable> + use<> {
        let all = self.of_slot[slot].clone().unwrap_or_default();
        let pieces = &self.all.values()[all.start as usize..all.end as usize];
        let (first, last) =
            (pieces.partition_point(|piece| piece.end <= start), pieces.partition_point(|piece| piece.start < end));
        (all.start + first as u32..all.start + if start < end { last } else { first } as u32).map(Variable)
    }
}

/// Of the types that fit a piece, the one of highest rank becomes the variable's.
fn rank(ty: Type) -> (bool, bool, bool, u32, u32) {
    (
        ty.is_vector(),
        ty == Type::PTR,
        ty.is_int(),
        ty.bits(Type::I64),
        ty.lanes() << 1 | u32::from(ty.element().is_float()),
    )
}
