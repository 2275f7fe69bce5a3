//! Chordal's optimiser: a few strong passes over the graph IR, function by function, callees first.
//!
//! One pass, `simplify`, rebuilds a function; every other edits it in place and leaves the tidying to that one.
//! `pipeline.rs` has the list, and `docs/optimiser.md` says what each pass buys.

mod alias;
mod analyses;
mod conditions;
mod context;
mod dead_stores;
mod debug;
mod driver;
mod duplicate;
mod edit;
mod fortified;
mod forward;
mod globals;
mod if_convert;
mod inline;
mod lookup;
mod loops;
mod object_size;
mod observer;
mod pipeline;
mod promote;
mod questions;
mod reinterpret;
mod rules;
mod simplify;
mod summary;
mod tail;
mod thread;
mod waves;

pub use driver::{Failure, Report, Settings, Storage, optimize};
pub use loops::fit::fit_loops;
pub use observer::Observer;
pub use pipeline::{REDUCE_STRENGTH, observed_pass_names, pass_names};
#[doc(hidden)]
pub use rules::Rule;
