//! Finds narrow loads and stores that together make one wide access, for targets that allow it to be misaligned.
//!
//! Portable C reads and writes integers a byte at a time, in either order, and fills records field by field.

use super::Context;
use chordal_ir::{Op, Value};
use smallvec::SmallVec;

/// A value that is the bytes at an address, zero-extended.
#[derive(Clone, Copy, Debug)]
pub struct MergedLoad {
    pub address: Value,
    pub bytes: u32,
    /// The first byte is the most significant.
    pub swapped: bool,
}

/// What neighbouring stores write together.
#[derive(Clone, Copy, Debug)]
pub enum Stored {
    Constant(u64),
    /// The low bytes of a value.
    Whole(Value),
    /// The low bytes of a value, the most significant of them first.
    Swapped(Value),
}

/// One store that does the work of the store being selected and of those just before it.
#[derive(Clone, Copy, Debug)]
pub struct MergedStore {
    pub address: Value,
    pub bytes: u32,
    pub stored: Stored,
    /// How many stores it replaces.
    count: usize,
}

/// A narrow access, and where its bits are in the wide value.
#[derive(Clone, Copy)]
struct Piece {
    address: Value,
    offset: i64,
    bytes: u32,
    /// For a store: the value whose bits these are, or a constant.
    source: Value,
    shift: u32,
}

const MOST_PIECES: usize = 8;
type Pieces = SmallVec<[Piece; MOST_PIECES]>;

/// Sorts the pieces, and gives their size if they lie side by side and make up an access of a register's width.
fn contiguous(pieces: &mut [Piece], most_bytes: u32) -> Option<u32> {
    pieces.sort_unstable_by_key(|piece| piece.offset);
    let adjacent = pieces.windows(2).all(|pair| pair[0].offset.wrapping_add(pair[0].bytes.into()) == pair[1].offset);
    let bytes: u32 = pieces.iter().map(|piece| piece.bytes).sum();
    (adjacent && bytes.is_power_of_two() && bytes <= most_bytes).then_some(bytes)
}

/// Whether sorted pieces hold a value with its most significant byte first, if they hold it in either order.
fn byte_order(pieces: &[Piece], bytes: u32) -> Option<bool> {
    let place = |piece: &Piece| (piece.offset - pieces[0].offset) as u32;
    if pieces.iter().all(|piece| piece.shift == 8 * place(piece)) {
        return Some(false);
    }
    pieces.iter().all(|piece| piece.bytes == 1 && piece.shift == 8 * (bytes - 1 - place(piece))).then_some(true)
}

impl Context<'_> {
    fn base_and_offset(&self, address: Value) -> (Value, i64) {
        self.ir.as_offset(address).unwrap_or((address, 0))
    }

    /// The load that can stand for `value`, which is an `or` of shifted loads.
    pub fn merged_load(&self, value: Value) -> Option<MergedLoad> {
        let (mut pieces, mut base) = (Pieces::new(), None);
        let mut terms = SmallVec::<[(Value, u32); MOST_PIECES]>::from_slice(&[(value, 0)]);
        while let Some((term, shift)) = terms.pop() {
            let node = self.node(term);
            if (term != value && self.use_count(term) != 1) || pieces.len() + terms.len() >= MOST_PIECES {
                return None;
            }
            match node.op {
                // A shift in a narrower type could lose bits.
                Op::Or | Op::Shl if node.ty != self.ir.ty(value) => return None,
                Op::Or => terms.extend([(node.a(), shift), (node.b(), shift)]),
                Op::Shl => {
                    terms.push((node.a(), shift + self.ir.constant(node.b()).filter(|&amount| amount < 64)? as u32))
                }
                Op::ZExt if self.can_fold_load(node.a()) => {
                    let (address, bytes) = (self.node(node.a()).a(), self.ir.ty(node.a()).bytes(self.ir.word));
                    let (own_base, offset) = self.base_and_offset(address);
                    if *base.get_or_insert(own_base) != own_base {
                        return None;
                    }
                    pieces.push(Piece { address, offset, bytes, source: term, shift });
                }
                _ => return None,
            }
        }
        let bytes = contiguous(&mut pieces, self.ir.ty(value).bytes(self.ir.word))?;
        Some(MergedLoad { address: pieces[0].address, bytes, swapped: byte_order(&pieces, bytes)? })
    }

    /// The widest store that can stand for `store` and the stores just before it. A selector that emits it says so with
    /// [`Context::absorb_stores`]. Unoptimised code keeps its stores apart, so that a debugger can stop between them.
    pub fn merged_store(&self, store: Value) -> Option<MergedStore> {
        self.module.optimize.then_some(())?;
        let base = self.base_and_offset(self.node(store).a()).0;
        let mut pieces = Pieces::new();
        for earlier in self.pinned_from_cursor().take(MOST_PIECES) {
            match self.stored_piece(earlier) {
                Some(piece) if self.base_and_offset(piece.address).0 == base => pieces.push(piece),
                _ => break,
            }
        }
        (2..=pieces.len()).rev().find_map(|count| self.merge(Pieces::from_slice(&pieces[..count])))
    }

    /// Keeps the earlier stores that `merged` replaces from being selected.
    pub fn absorb_stores(&mut self, merged: &MergedStore) {
        self.work.absorbed_stores = merged.count - 1;
    }

    /// The pinned nodes of the block, backward from the node being selected.
    fn pinned_from_cursor(&self) -> impl Iterator<Item = Value> {
        let positions = (self.order.span(self.block).start as usize..=self.cursor).rev();
        positions.map(|position| self.order.node(position)).filter(|&value| self.node(value).is_pinned())
    }

    fn stored_piece(&self, store: Value) -> Option<Piece> {
        let node = self.node(store);
        if node.op != Op::Store || !node.access().is_plain() || !self.ir.ty(node.b()).is_int() {
            return None;
        }
        let (mut source, mut shift, bytes) = (node.b(), 0, self.ir.ty(node.b()).bytes(self.ir.word));
        if self.node(source).op == Op::Trunc {
            source = self.node(source).a();
            let shifted = self.node(source);
            if shifted.op == Op::LShr
                && let Some(amount @ ..64) = self.ir.constant(shifted.b())
            {
                (source, shift) = (shifted.a(), amount as u32);
            }
        }
        let fits = shift + 8 * bytes <= self.ir.ty(source).int_bits();
        fits.then(|| Piece { address: node.a(), offset: self.base_and_offset(node.a()).1, bytes, source, shift })
    }

    fn merge(&self, mut pieces: Pieces) -> Option<MergedStore> {
        let bytes = contiguous(&mut pieces, self.machine.word_bytes.into())?;
        let first = pieces[0];
        let stored = if pieces.iter().all(|piece| piece.source == first.source) && !self.is_constant(first.source) {
            if byte_order(&pieces, bytes)? { Stored::Swapped(first.source) } else { Stored::Whole(first.source) }
        } else {
            let placed = |piece: &Piece| Some(self.ir.constant(piece.source)? << (8 * (piece.offset - first.offset)));
            Stored::Constant(pieces.iter().map(placed).try_fold(0, |bits, piece| Some(bits | piece?))?)
        };
        Some(MergedStore { address: first.address, bytes, stored, count: pieces.len() })
    }
}
