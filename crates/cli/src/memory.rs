//! The allocator: mimalloc, with an error like any other when memory runs out. Rust would abort.

use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout};

struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

#[allow(unsafe_code)]
// SAFETY: each call is handed on as it came.
unsafe impl GlobalAlloc for Reporting {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        give_up();
    }
    block
}

/// Neither call allocates or takes a lock.
#[cold]
fn give_up() -> ! {
    let _ = rustix::io::write(std::io::stderr(), b"error: out of memory\n");
    signal_hook::low_level::exit(1)
}
