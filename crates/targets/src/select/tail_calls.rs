//! Finds the calls that a jump could replace.

use chordal_ir::{Block, Function, Op, Value};

/// The call that ends the work of a block, if nothing but the ends of lifetimes lies between it and the terminator.
pub(crate) fn final_call(function: &Function, block: Block) -> Option<Value> {
    let before_terminator = function.blocks[block].body.iter().rev().skip(1);
    let last = before_terminator.copied().find(|&value| function[value].op != Op::LifetimeEnd)?;
    (function[last].op == Op::Call && function.call_site(last).tail.may_jump()).then_some(last)
}

/// Whether returning `values` passes on what `call` returned.
pub(crate) fn returns_results(function: &Function, call: Value, values: &[Value]) -> bool {
    values.is_empty() || function.results(call).eq(values.iter().copied())
}
