//! Linux, with the GNU C library.

mod memory;
mod process;
mod symbols;
mod unwind;

pub use memory::{Access, SharedPages, at_fork, map, page_bytes, protect, sync_instructions};
pub use process::{Arguments, at_exit, finalize, open_perf_map, resolve_indirect, restore_signals, thread_slot};
pub use symbols::{Segment, host_symbol, segment_of};
pub use unwind::Region;

use std::ffi::c_int;
use std::io;

/// The result of a call that fails with a negative number.
fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
