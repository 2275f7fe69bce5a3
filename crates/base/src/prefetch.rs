//! Lets a walk over a very large function ask for memory before it needs it.
//!
//! A walk reads its own blocks in order, but an edge may lead anywhere, and then each table that it consults misses the
//! cache. So it looks at two later items of its list: it asks for the table entries of the far one, and for what those
//! entries point to for the near one. All of this is a hint, and changes no result.

/// The tables of fewer blocks, or other items, stay in the cache in any order.
pub const MANY_ITEMS: usize = 8192;
/// Even the quickest walk takes as long for so many items as memory does to answer.
const DISTANCE: usize = 16;
const LINE_BYTES: usize = 64;

/// Two items that a walk will come to.
#[derive(Clone, Copy)]
pub struct Ahead<T> {
    pub near: T,
    pub far: T,
}

impl<'a, T> Ahead<&'a T> {
    /// For a walk that is `at` this place in a list. `None` if the list is short or nearly done.
    #[inline(always)]
    pub fn forwards(list: &'a [T], at: usize) -> Option<Self> {
        if list.len() < MANY_ITEMS {
            return None;
        }
        Some(Ahead { far: list.get(at + 2 * DISTANCE)?, near: &list[at + DISTANCE] })
    }

    /// Likewise for a walk towards the list's start.
    #[inline(always)]
    pub fn backwards(list: &'a [T], at: usize) -> Option<Self> {
        if list.len() < MANY_ITEMS {
            return None;
        }
        Some(Ahead { far: list.get(at.checked_sub(2 * DISTANCE)?)?, near: list.get(at - DISTANCE)? })
    }
}

/// Starts to load the item `at` this place, which need not exist. It does nothing unless the host is x86-64.
#[inline(always)]
pub fn prefetch<T>(list: &[T], at: usize) {
    let start = list.as_ptr().wrapping_add(at).cast::<i8>();
    (0..size_of::<T>()).step_by(LINE_BYTES).for_each(|offset| prefetch_line(start.wrapping_add(offset)));
    if size_of::<T>() > size_of::<u64>() {
        prefetch_line(start.wrapping_add(size_of::<T>() - 1));
    }
}

#[inline(always)]
#[allow(unsafe_code, unused_variables)]
fn prefetch_line(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has this instruction, which faults at no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
}
