//! The system's allocator, tuned for a short life, and with an error like any other when memory runs out. Rust would
//! abort.

mod pages;
mod small;

pub use pages::prepare_for_text;
use small::Class;
use std::alloc::{GlobalAlloc, Layout, System};

/// How far a heap grows at a time. Pages cost nothing until they are touched.
const STEP: usize = 64 << 20;

struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

#[allow(unsafe_code)]
// SAFETY: a block's layout says whether it is a small one or the system's, and it goes back to where it came from.
unsafe impl GlobalAlloc for Reporting {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match Class::of(layout.size(), layout.align()) {
            Some(class) => class.take(),
            None => granted(unsafe { System.alloc(layout) }, layout.size()),
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let Some(class) = Class::of(layout.size(), layout.align()) else {
            return granted(unsafe { System.alloc_zeroed(layout) }, layout.size());
        };
        let block = class.take();
        unsafe { block.write_bytes(0, layout.size()) };
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match [layout.size(), size].map(|size| Class::of(size, layout.align())) {
            [None, None] => granted(unsafe { System.realloc(block, layout, size) }, size),
            [old, new] if old == new => block,
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
                moved
            },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match Class::of(layout.size(), layout.align()) {
            Some(class) => unsafe { class.give(block) },
            None => unsafe { System.dealloc(block, layout) },
        }
    }
}

/// By default glibc grows a thread's heap a few pages at a time, maps each table of some size apart, and gives memory
/// back early. The system calls and repeated page faults take some 3% of a compilation.
pub fn tune() {
    #[cfg(target_env = "gnu")]
    {
        #[allow(unsafe_code)]
        // SAFETY: these only set parameters, and no other thread runs yet.
        unsafe {
            libc::mallopt(libc::M_MMAP_MAX, 0);
            libc::mallopt(libc::M_TOP_PAD, STEP as libc::c_int);
            libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
        }
    }
}

/// Sees each block that comes from the system.
#[inline]
fn granted(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        give_up();
    }
    pages::advise(block, size);
    block
}

#[cold]
#[allow(unsafe_code)]
fn give_up() -> ! {
    const MESSAGE: &str = "error: out of memory\n";
    // SAFETY: the message has this length. Neither call allocates or takes a lock.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(1)
    }
}
