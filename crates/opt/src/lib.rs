//! Chordal's optimiser: a few strong passes over the graph IR, function by function, callees first.
//!
//! One pass, `simplify`, rebuilds a function; every other edits it in place and leaves the tidying to that one.
//! The crate `chordal` has their table and runs them, and `docs/optimiser.md` says what each pass buys.

mod address;
mod alias;
mod alias_types;
mod analyses;
mod change;
mod checkers;
mod clean_ups;
mod compare_bytes;
mod context;
mod copies;
mod dead_stores;
mod debug;
mod duplicate;
mod edit;
mod evolution;
mod finished;
mod forced_calls;
mod fortified;
mod forward_jumps;
mod globals;
mod if_convert;
mod inline;
mod is_constant;
mod jump_threading;
mod knowledge;
mod library;
mod lookup_tables;
mod loops;
mod memory_ssa;
mod merge_functions;
mod no_unwind;
mod object_size;
mod passes;
mod promote;
mod prove;
mod ranges;
mod rare;
mod reinterpret;
mod remarks;
mod resolve_aliases;
mod roots;
mod rules;
mod simplify;
mod size;
mod slp;
mod speculation;
mod summary;
mod switches;
mod tail_calls;
mod vector;
mod waves;

pub use analyses::Need;
pub use change::Change;
pub use context::{Context, Settings};
pub use knowledge::{Findings, Knowledge};
pub use object_size::is_asked as asks_for_sizes;
pub use passes::{Optimizer, rebuilt_copy};
pub use remarks::{Outcome, Remark};
#[doc(hidden)]
pub use rules::Rule;
