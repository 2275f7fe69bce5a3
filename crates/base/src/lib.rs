//! Handles, sets, symbols and control-flow analyses shared by Chordal's crates.
//!
//! Analyses are recomputed in place (`compute(&mut self, ..)`), so that a worker reuses their storage.

mod arch;
mod bit_set;
mod cfg;
pub mod debug;
mod diagnostic;
mod dominators;
mod frequency;
mod groups;
mod handle;
mod loops;
mod panics;
mod semidominators;
mod sift;
mod stack_map;
pub mod symbol;
mod target;

pub use arch::{Arch, UnknownTarget};
pub use bit_set::BitSet;
pub use cfg::{Block, Cfg};
pub use diagnostic::{Diagnostic, SourcePos};
pub use dominators::Dominators;
pub use frequency::Frequencies;
pub use groups::Groups;
pub use handle::{Handle, Table};
pub use loops::{Loop, Loops};
pub use panics::catch_panic;
pub use sift::sift;
pub use stack_map::{DeoptValue, StackMap};
pub use symbol::Symbol;
pub use target::{Abi, AbiFacts, InstructionSet, LongDouble, ObjectFormat, Target};
