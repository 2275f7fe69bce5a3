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
        pairs.clone().for_each(|(key, _)| self.starts[key.index() + 2] += 1);
        for at in 2..bound + 2 {
            self.starts[at] += self.starts[at - 1];
        }
        self.items.clear();
        self.items.resize(self.starts[bound + 1] as usize, V::default());
        pairs.for_each(|(key, item)| {
            let next = &mut self.starts[key.index() + 1];
            self.items[*next as usize] = item;
            *next += 1;
        });
    }

    /// Replaces the contents by `group(key)` for each key below `bound`.
    pub fn fill<I: IntoIterator<Item = V>>(&mut self, bound: usize, mut group: impl FnMut(K) -> I) {
        self.starts.clear();
        self.items.clear();
        self.starts.push(0);
        for key in 0..bound {
            self.items.extend(group(K::new(key)));
            self.starts.push(self.items.len() as u32);
        }
    }
}

impl<K: Handle, V> Groups<K, V> {
    /// Where the group of `key` lies among all items, for tables that run beside them.
    #[inline]
    pub fn range(&self, key: K) -> std::ops::Range<usize> {
        self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize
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
