//! One list for each handle, all in a single allocation.

use crate::Handle;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// Items grouped by key. Within a group they keep the order in which they were given.
#[derive(Clone, Debug)]
pub struct Groups<K, V> {
    starts: Vec<u32>,
    items: Vec<V>,
    key: PhantomData<fn(K)>,
}

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new(), key: PhantomData }
    }
}

impl<K: Handle, V: Copy + Default> Groups<K, V> {
    /// Replaces the contents by `pairs`, whose keys are below `bound`, with a counting sort.
    pub fn collect(&mut self, bound: usize, pairs: impl Iterator<Item = (K, V)> + Clone) {
        self.starts.clear();
        self.starts.resize(bound + 2, 0);
        // Slices that the closures own stay in registers, where fields of `self` would be loaded for each pair.
        let counts = &mut self.starts[2..];
        pairs.clone().for_each(move |(key, _)| counts[key.index()] += 1);
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.items.resize(total as usize, V::default());
        let (ends, items) = (&mut self.starts[1..], &mut self.items[..]);
        pairs.for_each(move |(key, item)| {
            let end = &mut ends[key.index()];
            items[*end as usize] = item;
            *end += 1;
        });
    }

    /// Replaces the contents by `group(key)` for each key below `bound`.
    pub fn fill<I: IntoIterator<Item = V>>(&mut self, bound: usize, mut group: impl FnMut(K) -> I) {
        self.starts.clear();
        self.items.clear();
        self.starts.resize(bound + 1, 0);
        for (key, end) in self.starts[1..].iter_mut().enumerate() {
            // Most groups are too short to pay for `extend`.
            group(K::new(key)).into_iter().for_each(|item| self.items.push(item));
            *end = self.items.len() as u32;
        }
    }
}

impl<K: Handle, V> Groups<K, V> {
    /// Where the group of `key` lies among all items, for tables that run beside them.
    #[inline]
    pub fn range(&self, key: K) -> std::ops::Range<usize> {
        // The later one first, so that one check of the bounds serves both.
        let end = self.starts[key.index() + 1];
        self.starts[key.index()] as usize..end as usize
    }

    /// The items of all groups, in the order of their keys.
    #[inline]
    pub fn items(&self) -> &[V] {
        &self.items
    }

    /// The number of items in all groups.
    pub fn total(&self) -> usize {
        self.items.len()
    }
}

impl<K: Handle, V> Index<K> for Groups<K, V> {
    type Output = [V];
    #[inline]
    fn index(&self, key: K) -> &[V] {
        &self.items[self.range(key)]
    }
}

impl<K: Handle, V> IndexMut<K> for Groups<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut [V] {
        let range = self.range(key);
        &mut self.items[range]
    }
}
