//! Frees each register whose value is neither read nor stored from it again.
//!
//! The spiller keeps a value in its register until it needs the room. Once the stores are placed, the stretch after the
//! last use is idle.
//!
//! ```text
//!                     a's range before    and after
//! a = ..              |                   |
//! spill a             |                   |
//! use a               |                   |
//! b = ..              |                               b may have a's register
//! call f              evicted
//! ```

use super::ranges::{End, RangeId, Ranges, Start};
use super::stores::Stores;
use super::survey::Survey;
use crate::VReg;
use chordal_base::Table;

bitflags::bitflags! {
    /// What decides about a range, in a table small enough for the cache.
    #[derive(Clone, Copy, Default)]
    struct Marks: u8 {
        const ENTERS = 1;
        const LEAVES = 1 << 1;
        /// Its own block reads or stores it.
        const USED = 1 << 2;
        /// It must reach its exit.
        const NEEDED = 1 << 3;
    }
}

impl Marks {
    #[inline]
    fn when(self, condition: bool) -> Marks {
        Marks::from_bits_retain(self.bits() * u8::from(condition))
    }

    /// Whether the ranges that lead to this one must reach their exits.
    #[inline]
    fn draws(self) -> bool {
        self.contains(Marks::ENTERS) & self.intersects(Marks::USED | Marks::NEEDED)
    }
}

#[derive(Default)]
pub(super) struct Releaser {
    marks: Table<RangeId, Marks>,
    work: Vec<RangeId>,
}

impl Releaser {
    pub fn run(&mut self, survey: &Survey, stores: &Stores, ranges: &mut Ranges) {
        if stores.slotted.is_empty() && !ranges.any_evicted {
            return;
        }
        self.marks.clear();
        self.marks.values_mut().extend(ranges.all.values().iter().map(|range| {
            Marks::ENTERS.when(range.starts == Start::Entry)
                | Marks::LEAVES.when(range.ends == End::Exit)
                | Marks::USED.when(range.is_used() | range.stores)
        }));
        let transfers = stores.transfers.iter().filter(|transfer| transfer.target != VReg::NONE);
        transfers.filter_map(|transfer| transfer.source.get()).for_each(|source| self.marks[source] |= Marks::NEEDED);
        self.follow_links(survey, ranges);
        for (range, marks) in ranges.all.values_mut().iter_mut().zip(self.marks.values()) {
            let is_needed = marks.contains(Marks::NEEDED);
            range.ends = std::hint::select_unpredictable(is_needed, range.ends, End::Release);
            range.end = std::hint::select_unpredictable(is_needed, range.end, range.last);
            let is_idle = marks.contains(Marks::ENTERS) & !marks.draws();
            range.starts = std::hint::select_unpredictable(is_idle, Start::Void, range.starts);
        }
    }

    /// One backward sweep settles all but what goes round a loop.
    fn follow_links(&mut self, survey: &Survey, ranges: &Ranges) {
        let Self { marks, work } = self;
        for (source, entry, _) in ranges.all_links().rev() {
            let is_needed = marks[entry].draws() & marks[source].contains(Marks::LEAVES);
            marks[source] |= Marks::NEEDED.when(is_needed);
        }
        let headers = survey.order().iter().filter(|&&block| survey.blocks[block].is_header);
        work.extend(headers.flat_map(|&block| ranges.entries(block)).filter(|&entry| marks[entry].draws()));
        while let Some(entry) = work.pop() {
            let block = ranges.all[entry].block;
            for source in
                survey.incoming[block].iter().filter_map(|edge| ranges.source(edge.edge as usize, block, entry))
            {
                let drew = marks[source].draws();
                marks[source] |= Marks::NEEDED;
                if marks[source].draws() && !drew {
                    work.push(source);
                }
            }
        }
    }
}
