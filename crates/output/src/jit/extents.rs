//! The free parts of a range of addresses: best fit, and neighbours are joined.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub(super) struct Extents {
    /// The end of each free part, by its start.
    ends: BTreeMap<usize, usize>,
    /// The size and the start of each.
    by_size: BTreeSet<(usize, usize)>,
}

impl Extents {
    pub fn new(all: Range<usize>) -> Extents {
        let mut extents = Extents::default();
        extents.insert(all);
        extents
    }

    /// Takes `size` bytes, not zero, at a multiple of `align`.
    pub fn take(&mut self, size: usize, align: usize) -> Option<usize> {
        let fits = |&&(room, start): &&(usize, usize)| start.wrapping_neg() % align <= room - size;
        // The part that was freed last is often the best. To try all that may be misaligned would take too long.
        let best = self.by_size.range((size, 0)..).next().filter(fits);
        let &(room, start) = best.or_else(|| self.by_size.range((size.checked_add(align - 1)?, 0)..).next())?;
        let taken = start.next_multiple_of(align);
        self.remove(start..start + room);
        self.insert(start..taken);
        self.insert(taken + size..start + room);
        Some(taken)
    }

    /// Takes a part back, and gives the free part that it now lies in.
    pub fn give(&mut self, mut part: Range<usize>) -> Range<usize> {
        if let Some((&start, &end)) = self.ends.range(..part.start).next_back()
            && end == part.start
        {
            self.remove(start..end);
            part.start = start;
        }
        if let Some(&end) = self.ends.get(&part.end) {
            self.remove(part.end..end);
            part.end = end;
        }
        self.insert(part.clone());
        part
    }

    fn insert(&mut self, part: Range<usize>) {
        if !part.is_empty() {
            self.ends.insert(part.start, part.end);
            self.by_size.insert((part.len(), part.start));
        }
    }

    fn remove(&mut self, part: Range<usize>) {
        self.ends.remove(&part.start);
        self.by_size.remove(&(part.len(), part.start));
    }
}

#[test]
fn parts_never_overlap_and_all_come_back() {
    const ALL: Range<usize> = 96..1 << 14;
    let (mut extents, mut random) = (Extents::new(ALL), fastrand::Rng::with_seed(20));
    let (mut is_taken, mut parts) = (vec![false; ALL.end], Vec::<Range<usize>>::new());
    for _ in 0..20_000 {
        let (size, align) = (random.usize(1..200), 1 << random.usize(..8));
        if let Some(start) = extents.take(size, align) {
            assert!(start % align == 0 && start >= ALL.start && !is_taken[start..start + size].contains(&true));
            is_taken[start..start + size].fill(true);
            parts.push(start..start + size);
            continue;
        }
        assert!(is_taken[ALL].split(|&taken| taken).all(|free| free.len() < size + align - 1));
        let part = parts.swap_remove(random.usize(..parts.len()));
        is_taken[part.clone()].fill(false);
        extents.give(part);
    }
    assert_eq!(parts.into_iter().map(|part| extents.give(part)).last(), Some(ALL));
}
