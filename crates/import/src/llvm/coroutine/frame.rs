//! Lays out a coroutine's frame: the two entries, the promise, and then all else by descending alignment.

use super::survey::{Item, Survey};
use super::{Marks, promise_offset};
use chordal_ir::Function;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Offsets must fit a word with a sign on every target.
const MOST_BYTES: u64 = i32::MAX as u64;

pub struct Frame {
    pub size: u64,
    /// What its memory is aligned to by default, and what the promise makes of that.
    pub given_align: u64,
    pub align: u64,
    /// The offset of an `i32`: twice the number of the suspension, and one more once the coroutine is being destroyed.
    pub state: u64,
    /// A slot that needs more alignment than the frame has starts at the next suitable address after its offset.
    pub offsets: BTreeMap<Item, u64>,
}

impl Frame {
    /// `None` if it would be too large.
    pub fn of(function: &Function, marks: &Marks, survey: &Survey) -> Option<Frame> {
        let word = u64::from(function.word.bytes(function.word));
        let measure = |item| match item {
            Item::Slot(slot) => (function.slots[slot].size.max(1), u64::from(function.slots[slot].align)),
            Item::Value(value) => {
                let bytes = u64::from(function.ty(value).bytes(function.word));
                (bytes, bytes.next_power_of_two().min(word))
            }
        };
        let align = if marks.memory_align.is_power_of_two() { marks.memory_align.max(word) } else { 2 * word };
        let mut frame = Frame { size: 2 * word, given_align: align, align, state: 0, offsets: BTreeMap::new() };
        if let Some(promise) = marks.promise.map(Item::Slot) {
            let (size, align) = measure(promise);
            frame.offsets.insert(promise, promise_offset(function.word, align));
            frame.size = promise_offset(function.word, align).checked_add(size)?;
            frame.align = frame.align.max(align);
        }
        let kept = survey.suspensions.iter().flat_map(|suspension| &suspension.kept).map(|it| it.0);
        let items: BTreeSet<_> = kept.chain(survey.residents.keys().map(|&slot| Item::Slot(slot))).collect();
        let mut items = Vec::from_iter(items.into_iter().filter(|item| !frame.offsets.contains_key(item)));
        items.sort_by_key(|&item| Reverse(measure(item).1));
        for item in items {
            let (size, wanted) = measure(item);
            let offset = frame.place(size.checked_add(wanted.saturating_sub(align))?, wanted.min(align))?;
            frame.offsets.insert(item, offset);
        }
        frame.state = frame.place(4, 4)?;
        frame.size = frame.size.next_multiple_of(word);
        Some(frame)
    }

    fn place(&mut self, size: u64, align: u64) -> Option<u64> {
        let offset = self.size.checked_next_multiple_of(align)?;
        self.size = offset.checked_add(size).filter(|&end| end <= MOST_BYTES)?;
        Some(offset)
    }
}
