//! Legalisation: an IR-to-IR rewrite that leaves only what a target's selector handles.

mod legality;
mod runtime;

pub use legality::{Facts, Legality};
pub use runtime::Runtime;
