//! A list that grows by several elements at a time, with one check of its room.

use std::ops::{Deref, DerefMut};

/// What the operands of a record can be read into.
pub trait Element: Copy + Default + Into<u64> {
    fn cut(number: u64) -> Self;
}

impl Element for u64 {
    #[inline(always)]
    fn cut(number: u64) -> u64 {
        number
    }
}

impl Element for u8 {
    #[inline(always)]
    fn cut(number: u64) -> u8 {
        number as u8
    }
}

#[derive(Default)]
pub struct Pool<T> {
    room: Vec<T>,
    length: usize,
}

impl<T: Element> Pool<T> {
    /// Adds elements, which the caller must fill.
    #[inline(always)]
    pub fn grow(&mut self, count: usize) -> &mut [T] {
        let (start, end) = (self.length, self.length + count);
        self.length = end;
        if end > self.room.len() {
            self.make_room();
        }
        &mut self.room[start..end]
    }

    #[inline(always)]
    pub fn grow_by<const N: usize>(&mut self) -> &mut [T; N] {
        self.grow(N).try_into().expect("it has grown by so many")
    }

    #[cold]
    fn make_room(&mut self) {
        /// Elements beyond those that are needed, so that most records find room.
        const SPARE: usize = 1024;
        self.room.resize(self.length + SPARE, T::default());
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// Elements that it has.
    #[inline(always)]
    pub fn part(&self, start: u32, end: u32) -> &[T] {
        &self.room[start as usize..end as usize]
    }
}

impl<T> Deref for Pool<T> {
    type Target = [T];
    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.room[..self.length]
    }
}

impl<T> DerefMut for Pool<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.room[..self.length]
    }
}
