//! Faults, as the translator reports them.
//!
//! The translator knows a place only as a number that a decoder gave it: an offset into text, or an instruction's number
//! in bitcode. It makes an empty span of that, which the decoder turns into something that a user can find.

use chordal_ir::Diagnostic;
use std::fmt::Display;

/// The fault is boxed so that results fit in registers.
pub type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// How deep types and constants may nest. Reading them recurses, and must fit a worker's stack.
pub const MAX_DEPTH: u32 = 400;

/// The same for a constant in a body. Each level goes through a decoder of instructions, whose frame is large.
pub const MAX_BODY_DEPTH: u32 = 100;

#[cold]
pub fn fault(at: usize, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::new(at..at, message))
}

#[cold]
pub fn fail<T>(at: usize, message: impl Into<String>) -> Result<T> {
    Err(fault(at, message))
}

/// Refuses a `kind` of thing that LLVM may well know.
#[cold]
pub fn unsupported<T>(at: usize, kind: &str, name: impl Display) -> Result<T> {
    fail(at, format!("the {kind} `{name}` is not supported"))
}

#[cold]
pub fn too_deep<T>(at: usize, limit: u32) -> Result<T> {
    fail(at, format!("this is nested more than {limit} levels deep"))
}
