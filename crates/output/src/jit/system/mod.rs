//! All that the loader asks of the operating system. A port is a folder beside `linux` that has these names.
//!
//! | For | Names |
//! |---|---|
//! | Memory | `page_bytes`, `Access`, `map`, `protect`, `SharedPages`, `sync_instructions`, `at_fork` |
//! | Unwinding | `Region`: addresses whose functions the process's unwinder finds |
//! | Symbols | `host_symbol`, `segment_of` |
//! | The C runtime | `Arguments`, `resolve_indirect`, `finalize`, `at_exit`, `restore_signals`, `thread_slot` |
//! | Tools | `open_perf_map` |

mod linux;

pub use linux::*;
