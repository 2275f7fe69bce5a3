//! Asks Linux to back the heap with huge pages.
//!
//! Faulting in ordinary pages takes up to a sixth of a compilation, and the tables of a very large function outgrow
//! the TLB. A small compilation gets none, since on a virtual machine clearing one can take milliseconds. This is all
//! advice: it changes no contents, and a system that declines it is only slower.

use super::STEP;
use std::cell::Cell;
use std::sync::Once;

const HUGE: usize = 2 << 20;
const ORDINARY: usize = 4 << 10;
/// An input of this size fills a huge page.
const LEAST_TEXT_BYTES: usize = 512 << 10;

thread_local! {
    /// A block from here on shows that this thread's heap has grown. Zero until it has a block.
    static FRONTIER: Cell<usize> = const { Cell::new(0) };
}

/// Advises for a block of the system's allocator, and for the part of the heap that is yet to be used.
#[inline]
pub(super) fn advise(block: *mut u8, size: usize) {
    if size >= HUGE {
        advise_range(block, size + STEP);
    } else if block.addr() >= FRONTIER.get() && FRONTIER.replace(block.addr() + HUGE / 2) != 0 {
        advise_range(block, STEP);
    }
}

/// For a large input, leaves the heap unused up to its first huge page.
#[allow(unsafe_code)]
pub fn prepare_for_text(bytes: usize) {
    static ALIGNED: Once = Once::new();
    if bytes < LEAST_TEXT_BYTES {
        return;
    }
    // SAFETY: neither block is ever used.
    ALIGNED.call_once(|| unsafe {
        // No free block is this large, so it comes from the end of the heap, which then grows by a step.
        let end = libc::malloc(HUGE).cast::<u8>().wrapping_add(HUGE);
        advise_range(end, STEP);
        std::hint::black_box(libc::malloc(end.align_offset(HUGE)));
    });
}

#[cold]
#[allow(unsafe_code)]
fn advise_range(start: *mut u8, size: usize) {
    let before = start.addr() % ORDINARY;
    // SAFETY: this advice is harmless for any range, mapped or not.
    unsafe { libc::madvise(start.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE) };
}
