//! Replaces a jump to a bare return by a copy of that return, where this makes a tail call.
//!
//! ```text
//!     %r = call @g() tail             %r = call @g() tail
//!     jump exit(%r)           =>      return %r
//! exit(%value: i32):
//!     return %value
//! ```

use crate::select::{final_call, returns_results};
use chordal_ir::{Block, Flags, Function, Op, Type, Value, Values};

pub fn duplicate_returns(function: &mut Function, may_rewrite: &dyn Fn() -> bool) -> bool {
    super::rewrite_ends(function, Op::Jump, |function, block| return_after_call(function, block, may_rewrite))
}

fn return_after_call(function: &mut Function, block: Block, may_rewrite: &dyn Fn() -> bool) -> bool {
    let Some(call) = final_call(function, block) else { return false };
    let edge = &function.blocks[block].edges[0];
    let exit = &function.blocks[edge.to];
    let Some((&ret, rest)) = exit.body.split_last() else { return false };
    if function[ret].op != Op::Return || rest.iter().any(|&value| function[value].op != Op::LifetimeEnd) {
        return false;
    }
    let on_edge = |&value: &Value| exit.phis.iter().position(|&phi| phi == value).map_or(value, |at| edge.args[at]);
    let values: Values = function.operands(ret).iter().map(on_edge).collect();
    if !returns_results(function, call, &values) || !may_rewrite() {
        return false;
    }
    let own = function.make_node(Op::Return, Type::VOID, &values, 0);
    let jump = function.terminator(block);
    function.nodes[jump] = own.with_flags(Flags::PINNED);
    function.remove_edges(block);
    true
}
