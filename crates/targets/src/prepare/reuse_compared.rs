//! On an edge that is taken only if a value equals a constant, gives phis the value, which is in a register already.
//!
//! ```text
//! %x = call @g()                      %x = call @g()
//! %c = icmp eq %x, 0            =>    %c = icmp eq %x, 0
//! branch %c, join(0), other           branch %c, join(%x), other
//! ```

use chordal_ir::{Block, EdgeAt, Function, IntCond, Op};

pub fn reuse_compared(function: &mut Function, may_rewrite: &dyn Fn() -> bool) -> bool {
    super::rewrite_ends(function, Op::Branch, |function, block| reuse_on_edge(function, block, may_rewrite))
}

fn reuse_on_edge(function: &mut Function, block: Block, may_rewrite: &dyn Fn() -> bool) -> bool {
    let compare = function[function[function.terminator(block)].a()];
    let is_with_constant = compare.op == Op::ICmp && function[compare.b()].op == Op::Const;
    if !is_with_constant || !compare.int_cond().is_equality() {
        return false;
    }
    // Other values may need no register at all, as when a test takes in a mask or a load.
    if !matches!(function[compare.a()].op, Op::Phi | Op::Result | Op::Call) {
        return false;
    }
    let args = function.arguments_mut(EdgeAt::new(block, (compare.int_cond() == IntCond::Ne).into()));
    if !args.contains(&compare.b()) || !may_rewrite() {
        return false;
    }
    args.iter_mut().filter(|arg| **arg == compare.b()).for_each(|arg| *arg = compare.a());
    true
}
