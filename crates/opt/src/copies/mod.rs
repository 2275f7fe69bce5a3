//! The passes that remove copies of memory, which is how Rust and C++ move a value.

pub(crate) mod forward;
mod interference;
pub(crate) mod merge;
mod uses;

use chordal_ir::{Function, Op, Value};

/// The length of a plain copy, if that is a constant.
#[inline]
fn copied_bytes(function: &Function, value: Value) -> Option<u64> {
    let node = &function[value];
    let is_copy = matches!(node.op, Op::MemCopy | Op::MemMove) && node.access().is_plain();
    is_copy.then(|| function.constant(function.operands(value)[2]))?
}

/// Whether a function has such a copy, and a slot that it could be about.
fn has_copies(function: &Function) -> bool {
    !function.slots.is_empty() && function.nodes.keys().any(|value| copied_bytes(function, value).is_some())
}
