//! Numbers the names of a function in the order of their first mention: open addressing with double hashing.
//!
//! Front ends count their names up, as in `%call7` and `%call8`. Names that differ only in their last byte get
//! neighbouring slots here, so that a function too large for the cache misses it once for ten of them.

use hashbrown::DefaultHashBuilder;
use std::hash::{BuildHasher, Hasher};

const LEAST_SLOTS: usize = 64;

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    /// The length of [`Words::names`] once it had this one. Zero for an empty slot.
    count: u32,
}

#[derive(Default)]
pub struct Words<'t> {
    /// A power of two of them, at most half of which are taken.
    slots: Vec<Slot>,
    names: Vec<&'t [u8]>,
    hasher: DefaultHashBuilder,
}

impl<'t> Words<'t> {
    /// Forgets all names, and expects about so many.
    pub fn reset(&mut self, expected: usize) {
        self.names.clear();
        self.slots.clear();
        self.slots.resize((2 * expected).next_power_of_two().max(LEAST_SLOTS), Slot::default());
    }

    /// The number of a name, which is the next one if the name is new.
    #[inline]
    pub fn number(&mut self, name: &'t [u8]) -> u32 {
        let (last, stem) = name.split_last().unwrap_or((&0, name));
        let mut hasher = self.hasher.build_hasher();
        hasher.write(stem);
        let hash = (hasher.finish() as u32).wrapping_add(u32::from(*last));
        let at = self.probe(hash, |slot| slot.hash == hash && self.names[slot.count as usize - 1] == name);
        match self.slots[at].count {
            0 => self.add(at, hash, name),
            count => count - 1,
        }
    }

    /// A number that no name has.
    pub fn unnamed(&mut self) -> u32 {
        self.names.push(&[]);
        self.names.len() as u32 - 1
    }

    /// The first slot for `hash` that is empty or fits.
    #[inline]
    fn probe(&self, hash: u32, fits: impl Fn(Slot) -> bool) -> usize {
        let (mask, step) = (self.slots.len() - 1, (hash >> 20) as usize | 1);
        let mut at = hash as usize & mask;
        while self.slots[at].count != 0 && !fits(self.slots[at]) {
            at = (at + step) & mask;
        }
        at
    }

    fn add(&mut self, at: usize, hash: u32, name: &'t [u8]) -> u32 {
        self.names.push(name);
        self.slots[at] = Slot { hash, count: self.names.len() as u32 };
        if 2 * self.names.len() > self.slots.len() {
            let larger = vec![Slot::default(); 4 * self.slots.len()];
            for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.count != 0) {
                let at = self.probe(slot.hash, |_| false);
                self.slots[at] = slot;
            }
        }
        self.names.len() as u32 - 1
    }
}

#[test]
fn names_keep_their_numbers_as_the_table_grows() {
    let names: Vec<_> = (0..5000).map(|number| format!("{}{}", ["", "v", "if.then"][number % 3], number / 3)).collect();
    let mut words = Words::default();
    words.reset(0);
    for _ in 0..2 {
        assert!(names.iter().zip(0..).all(|(name, number)| words.number(name.as_bytes()) == number));
    }
    assert_eq!([b"", b""].map(|name| words.number(name)), [5000; 2]);
}
