//! A dense set of handles.

use crate::Handle;
use std::marker::PhantomData;

/// A set of handles below a bound that [`BitSet::reset`] fixes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BitSet<K> {
    words: Vec<u64>,
    key: PhantomData<fn(K)>,
}

impl<K> Default for BitSet<K> {
    fn default() -> Self {
        Self { words: Vec::new(), key: PhantomData }
    }
}

impl<K: Handle> BitSet<K> {
    /// Empties the set and makes room for handles below `bound`.
    pub fn reset(&mut self, bound: usize) {
        self.words.clear();
        self.words.resize(bound.div_ceil(64), 0);
    }

    #[inline]
    pub fn contains(&self, key: K) -> bool {
        self.words[key.index() / 64] >> (key.index() % 64) & 1 != 0
    }

    /// Returns whether `key` is new.
    #[inline]
    pub fn insert(&mut self, key: K) -> bool {
        let new = !self.contains(key);
        self.words[key.index() / 64] |= 1 << (key.index() % 64);
        new
    }

    #[inline]
    pub fn remove(&mut self, key: K) {
        self.words[key.index() / 64] &= !(1 << (key.index() % 64));
    }

    /// The members in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = K> {
        self.words.iter().enumerate().flat_map(|(at, &word)| {
            std::iter::successors((word != 0).then_some(word), |rest| Some(rest & (rest - 1)).filter(|&rest| rest != 0))
                .map(move |rest| K::new(at * 64 + rest.trailing_zeros() as usize))
        })
    }
}
