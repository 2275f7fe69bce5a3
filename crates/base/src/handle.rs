//! Typed `u32` indices, and the arrays that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A typed index into a [`Table`].
pub trait Handle: Copy + Eq {
    /// The handle of the element at `index`.
    fn new(index: usize) -> Self;
    /// The position of this handle's element.
    fn index(self) -> usize;
}

/// Declares a [`Handle`] type that prints as a prefix followed by its number.
#[macro_export]
macro_rules! handle {
    ($(#[$doc:meta])* $vis:vis struct $name:ident = $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        $vis struct $name(pub u32);

        impl $name {
            /// Stands for "no element" where an `Option` would double the size.
            pub const NONE: Self = Self(u32::MAX);

            /// `None` for [`Self::NONE`].
            #[inline]
            pub fn get(self) -> Option<Self> {
                (self != Self::NONE).then_some(self)
            }

            /// The position of this handle's element.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::NONE
            }
        }

        impl $crate::Handle for $name {
            #[inline]
            fn new(index: usize) -> Self {
                debug_assert!(index < u32::MAX as usize);
                Self(index as u32)
            }
            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                match self.get() {
                    Some(handle) => write!(f, "{}{}", $prefix, handle.0),
                    None => write!(f, "{}?", $prefix),
                }
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// A vector indexed by one kind of handle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table<K, V> {
    items: Vec<V>,
    key: PhantomData<fn(K)>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<K, V> From<Vec<V>> for Table<K, V> {
    fn from(items: Vec<V>) -> Self {
        Self { items, key: PhantomData }
    }
}

impl<K: Handle, V> Table<K, V> {
    /// Appends `item` and returns its handle.
    #[inline]
    pub fn push(&mut self, item: V) -> K {
        let key = self.next_key();
        self.items.push(item);
        key
    }

    /// The handle that the next `push` will return.
    #[inline]
    pub fn next_key(&self) -> K {
        K::new(self.items.len())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.items.get(key.index())
    }

    pub fn capacity(&self) -> usize {
        self.items.capacity()
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    /// Makes the table `len` copies of `value`, keeping its storage.
    pub fn reset(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.items.clear();
        self.items.resize(len, value);
    }

    /// Every handle, in order. The iterator does not borrow the table.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        self.keys_from(K::new(0))
    }

    /// Unlike `keys().skip(..)`, this does not step through the keys before `first`.
    pub fn keys_from(&self, first: K) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (first.index()..self.items.len()).map(K::new)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> + ExactSizeIterator {
        self.items.iter().enumerate().map(|(index, item)| (K::new(index), item))
    }

    #[inline]
    pub fn values(&self) -> &[V] {
        &self.items
    }

    /// The underlying vector.
    #[inline]
    pub fn values_mut(&mut self) -> &mut Vec<V> {
        &mut self.items
    }
}

impl<K: Handle, V> Index<K> for Table<K, V> {
    type Output = V;
    #[inline]
    fn index(&self, key: K) -> &V {
        &self.items[key.index()]
    }
}

impl<K: Handle, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.items[key.index()]
    }
}
