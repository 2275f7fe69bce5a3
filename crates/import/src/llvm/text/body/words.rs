//! Numbers the names of a function in the order of their first mention: open addressing with double hashing.
//!
//! Front ends count their names up, as in `%call7` and `%call8`. Names that differ only in their last byte get
//! neighbouring slots here, and a short name is held in its slot, so that a function too large for the cache seldom
//! misses it.

use hashbrown::DefaultHashBuilder;
use std::hash::BuildHasher;

const LEAST_SLOTS: usize = 64;
/// From this size on, spare slots cost more in cache misses than they save in growing.
const MANY_SLOTS: usize = 1 << 16;
/// Stands for the length of a name that a [`Key`] cannot hold.
const LONG: u8 = u8::MAX;

/// All the bytes of a short name, or a hash of a long one.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C, packed(4))]
struct Key {
    /// Between them, the bytes before the last.
    head: u64,
    tail: u16,
    length: u8,
    last: u8,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    key: Key,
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
        let key = self.key(name);
        let is_named = |slot: Slot| key.length != LONG || self.names[slot.count as usize - 1] == name;
        let at = self.probe(key, |slot| slot.key == key && is_named(slot));
        match self.slots[at].count {
            0 => self.add(at, key, name),
            count => count - 1,
        }
    }

    /// A number that no name has.
    pub fn unnamed(&mut self) -> u32 {
        self.names.push(&[]);
        self.names.len() as u32 - 1
    }

    /// The pieces of a name may overlap. With its length, they tell it from every other.
    #[inline]
    fn key(&self, name: &[u8]) -> Key {
        let (&last, stem) = name.split_last().unwrap_or((&0, name));
        let short = |head: u64, tail: u16| Key { head, tail, length: name.len() as u8, last };
        if stem.len() > size_of::<u64>() + size_of::<u16>() {
            Key { head: self.hasher.hash_one(stem), tail: 0, length: LONG, last }
        } else if let (Some(&head), Some(&tail)) = (stem.first_chunk(), stem.last_chunk()) {
            short(u64::from_le_bytes(head), u16::from_le_bytes(tail))
        } else if let (Some(&low), Some(&high)) = (stem.first_chunk(), stem.last_chunk()) {
            short(u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << 32, 0)
        } else {
            short(stem.iter().fold(0, |head, &byte| head << 8 | u64::from(byte)), 0)
        }
    }

    /// Where the search for `key` starts, and its step.
    #[inline]
    fn route(&self, key: Key) -> (usize, usize) {
        let hash = self.hasher.hash_one((key.head, key.tail, key.length));
        ((hash as usize).wrapping_add(key.last.into()) & (self.slots.len() - 1), (hash >> 44) as usize | 1)
    }

    /// The first slot for `key` that is empty or fits.
    #[inline]
    fn probe(&self, key: Key, fits: impl Fn(Slot) -> bool) -> usize {
        let (mut at, step) = self.route(key);
        while self.slots[at].count != 0 && !fits(self.slots[at]) {
            at = (at + step) & (self.slots.len() - 1);
        }
        at
    }

    fn add(&mut self, at: usize, key: Key, name: &'t [u8]) -> u32 {
        self.names.push(name);
        self.slots[at] = Slot { key, count: self.names.len() as u32 };
        if 2 * self.names.len() > self.slots.len() {
            let growth = if self.slots.len() < MANY_SLOTS { 4 } else { 2 };
            let larger = vec![Slot::default(); growth * self.slots.len()];
            let mut taken = std::mem::replace(&mut self.slots, larger);
            taken.retain(|slot| slot.count != 0);
            for slot in taken {
                let at = self.probe(slot.key, |_| false);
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

#[test]
fn every_byte_of_a_name_counts() {
    let with_one_changed =
        |length: usize| (0..=length).map(move |at| (0..length).map(|byte| u8::from(byte == at)).collect());
    let names: Vec<Vec<u8>> = (0..20).flat_map(with_one_changed).collect();
    let mut words = Words::default();
    words.reset(0);
    assert!(names.iter().zip(0..).all(|(name, number)| words.number(name) == number));
}
