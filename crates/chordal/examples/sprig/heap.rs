//! Values, and a copying collector.
//!
//! A value is a word: twice an integer, or the address of an object plus one. An object starts with a header, which holds
//! its kind, a closure's arity and its size in words.

use chordal::gc::StackMaps;
use std::cell::{Cell, RefCell};

pub type Word = isize;

/// Two values follow the header.
pub const PAIR: Word = 0;
/// The address of code follows, and then the captured values.
pub const CLOSURE: Word = 2;
/// An `f64` follows.
pub const FLOAT: Word = 4;
pub const KIND_MASK: Word = 0xf;
pub const ARITY_SHIFT: u32 = 4;
pub const SIZE_SHIFT: u32 = 16;

pub const GLOBALS: usize = 256;
const LEAST_WORDS: usize = 1 << 16;

/// What generated code reads and writes.
#[repr(C)]
pub struct Shared {
    pub next: Cell<*mut Word>,
    pub limit: Cell<*mut Word>,
    pub thrown: Cell<Word>,
    pub globals: [Cell<Word>; GLOBALS],
}

pub struct Heap {
    pub shared: Shared,
    pub collections: Cell<u64>,
    /// Every allocation collects, and what is left behind is destroyed.
    pub is_stressed: bool,
    maps: StackMaps,
    space: RefCell<Vec<Word>>,
    spare: RefCell<Vec<Word>>,
}

/// The first word of the object that a value is, if it is one.
pub fn object(value: Word) -> Option<*mut Word> {
    (value & 1 == 1).then(|| std::ptr::with_exposed_provenance_mut(value as usize - 1))
}

fn value_of(object: *mut Word) -> Word {
    object.expose_provenance() as Word + 1
}

impl Heap {
    pub fn new(maps: StackMaps, is_stressed: bool) -> Heap {
        let (next, limit) = Default::default();
        let shared = Shared { next, limit, thrown: Cell::new(0), globals: [const { Cell::new(0) }; GLOBALS] };
        let (collections, space, spare) = Default::default();
        Heap { shared, collections, is_stressed, maps, space, spare }
    }

    pub fn float(&self, number: f64) -> Word {
        let words = 1 + size_of::<f64>() / size_of::<Word>();
        if self.shared.next.get().wrapping_add(words) > self.shared.limit.get() {
            self.collect(words);
        }
        let object = self.shared.next.replace(self.shared.next.get().wrapping_add(words));
        // SAFETY: there is room.
        unsafe {
            object.write(FLOAT | (words as Word) << SIZE_SHIFT);
            object.add(1).cast::<f64>().write_unaligned(number);
        }
        value_of(object)
    }

    /// Moves every live object to the other space, and leaves room for so many words. This is Cheney's algorithm.
    pub fn collect(&self, wanted: usize) {
        let (mut from, mut to) = (self.space.take(), self.spare.take());
        let used = self.shared.next.get().addr().saturating_sub(from.as_ptr().addr()) / size_of::<Word>();
        to.resize(to.len().max(2 * (used + wanted) + LEAST_WORDS), 0);
        let (start, mut scanned) = (to.as_mut_ptr(), 0);
        let copied = Cell::new(0);
        // SAFETY: each place holds a value, and the new space has room for all of the old one. A header is even, until
        // it is replaced by the value that its object has become.
        let forward = |place: *mut Word| unsafe {
            let Some(old) = object(*place) else { return };
            if *old & 1 == 0 {
                let (new, words) = (start.add(copied.get()), (*old >> SIZE_SHIFT) as usize);
                new.copy_from_nonoverlapping(old, words);
                copied.set(copied.get() + words);
                *old = value_of(new);
            }
            *place = *old;
        };

        let walk = self.maps.walk(|frame| frame.roots().for_each(|root| forward(root.cast())));
        walk.expect("all code on the stack has unwind tables");
        self.shared.globals.iter().chain([&self.shared.thrown]).for_each(|global| forward(global.as_ptr()));
        while scanned < copied.get() {
            // SAFETY: an object has been copied there.
            let header = unsafe { *start.add(scanned) };
            let words = (header >> SIZE_SHIFT) as usize;
            let first = match header & KIND_MASK {
                PAIR => 1,
                CLOSURE => 2,
                _ => words,
            };
            (first..words).for_each(|field| forward(start.wrapping_add(scanned + field)));
            scanned += words;
        }

        let room = if self.is_stressed { wanted } else { (to.len() - scanned).min(scanned + wanted + LEAST_WORDS) };
        self.shared.next.set(start.wrapping_add(scanned));
        self.shared.limit.set(start.wrapping_add(scanned + room));
        if self.is_stressed {
            from[..used].fill(-1);
        }
        self.space.replace(to);
        self.spare.replace(from);
        self.collections.set(self.collections.get() + 1);
    }
}
