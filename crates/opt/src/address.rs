//! Follows an address back to the pointer that it is computed from.

use chordal_ir::{Function, Op, Value};

/// A longer chain of `ptr_add` is not followed to its start.
const LONGEST_CHAIN: usize = 12;

/// The pointer that `address` is derived from, or `None` if the chain is too long.
#[inline]
pub(crate) fn root(function: &Function, mut address: Value) -> Option<Value> {
    for _ in 0..LONGEST_CHAIN {
        if function[address].op != Op::PtrAdd {
            return Some(address);
        }
        address = function[address].a();
    }
    None
}

/// An address as a base and a constant offset.
#[inline]
pub(crate) fn split_offset(function: &Function, mut base: Value) -> (Value, i64) {
    let mut offset = 0i64;
    while let Some((inner, step)) = function.as_offset(base) {
        base = inner;
        offset = offset.wrapping_add(step);
    }
    (base, offset)
}
