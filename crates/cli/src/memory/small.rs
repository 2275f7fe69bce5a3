//! Keeps small blocks on a list for each size and thread, in front of the system's allocator.
//!
//! A module is many small blocks that are made in one order and freed in another. glibc sorts and merges each one as
//! it is freed, which misses the cache. Here a freed block only waits for the next request of its size, and is never
//! given back: the command does not live long.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

/// Blocks are multiples of this size, and aligned to it.
const GRAIN: usize = 16;
const CLASSES: usize = 32;
/// Blocks are cut from pieces of this layout.
const PIECE: Layout = match Layout::from_size_align(64 << 10, GRAIN) {
    Ok(layout) => layout,
    Err(_) => panic!("the grain is a power of two"),
};

struct Lists {
    /// A free block starts with the address of the next.
    free: [Cell<*mut u8>; CLASSES],
    /// What is left of the latest piece, and how many bytes that is.
    rest: Cell<(*mut u8, usize)>,
}

thread_local! {
    static LISTS: Lists = const { Lists { free: [const { Cell::new(null_mut()) }; CLASSES], rest: Cell::new((null_mut(), 0)) } };
}

/// The sizes that share a list.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Class(usize);

#[allow(unsafe_code)]
impl Class {
    /// `None` for a block that the system's allocator should hold.
    #[inline]
    pub fn of(size: usize, align: usize) -> Option<Class> {
        Some(Class(size.wrapping_sub(1) / GRAIN)).filter(|class| class.0 < CLASSES && align <= GRAIN)
    }

    #[inline]
    pub fn take(self) -> *mut u8 {
        LISTS.with(|lists| {
            let block = lists.free[self.0].get();
            if block.is_null() {
                return cut(lists, (self.0 + 1) * GRAIN);
            }
            // SAFETY: `give` wrote this, and nothing else has the block.
            lists.free[self.0].set(unsafe { block.cast::<*mut u8>().read() });
            block
        })
    }

    /// # Safety
    /// The block is from [`Class::take`] of this class, on any thread, and is not used again.
    #[inline]
    pub unsafe fn give(self, block: *mut u8) {
        // SAFETY: every block has the size and alignment for an address.
        LISTS.with(|lists| unsafe { block.cast::<*mut u8>().write(lists.free[self.0].replace(block)) });
    }
}

#[inline]
#[allow(unsafe_code)]
fn cut(lists: &Lists, bytes: usize) -> *mut u8 {
    let (mut block, mut left) = lists.rest.get();
    if left < bytes {
        // SAFETY: a piece is not empty.
        (block, left) = (super::granted(unsafe { System.alloc(PIECE) }, PIECE.size()), PIECE.size());
    }
    lists.rest.set((block.wrapping_add(bytes), left - bytes));
    block
}
