//! The regular patterns of the instruction set: each function makes the rows of one operation from its opcode.

mod general;
mod vector;

pub use self::{general::*, vector::*};
use super::modifiers::Width::{W8, W16, W32};
use super::row::{Sizing, Traits};
use chordal_mach::Facts;

pub const ANY_WIDTH: Sizing = Sizing::Int(W8);
pub const FROM_16: Sizing = Sizing::Int(W16);
pub const FROM_32: Sizing = Sizing::Int(W32);

pub const SETS_FLAGS: Facts = Facts::WRITES_FLAGS;
pub const USES_FLAGS: Facts = Facts::READS_FLAGS;
pub const FENCES: Facts = Facts::EFFECT.union(Facts::LOADS).union(Facts::STORES);
pub const PLAIN: Traits = Traits::empty();
