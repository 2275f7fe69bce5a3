//! Turns a branch on `a and b` or `a or b` into two, since a test and a jump are cheaper than a truth value. A branch
//! on a negation swaps its edges instead.
//!
//! ```text
//!     %c = and %a, %b                 branch %a, second, no
//!     branch %c, yes, no    =>    second:
//!                                     branch %b, yes, no
//! ```

use chordal_ir::{Block, EdgeAt, Function, Op, Value};

/// A branch on a tree of `and` and `or` is split into at most this many branches.
const MOST_BRANCHES: usize = 8;

pub fn split_conditions(function: &mut Function, may_rewrite: &dyn Fn() -> bool) -> bool {
    super::rewrite_ends(function, Op::Branch, |function, block| split_condition(function, block, may_rewrite))
}

fn split_condition(function: &mut Function, root: Block, may_rewrite: &dyn Fn() -> bool) -> bool {
    let (mut branches, mut has_swapped) = (1, false);
    let mut blocks = smallvec::SmallVec::<[Block; 4]>::from_slice(&[root]);
    while let Some(block) = blocks.pop() {
        let branch = function.terminator(block);
        let mut condition = function[branch].a();
        while let Some(inner) = negation_of(function, condition)
            && may_rewrite()
        {
            has_swapped = true;
            function.swap_edges(block);
            condition = inner;
        }
        function.nodes[branch].words[0] = condition;
        let Some((first, second, decides_on)) = as_logic(function, condition) else { continue };
        if branches == MOST_BRANCHES || !may_rewrite() {
            continue;
        }
        branches += 1;
        let next = function.split_branch(EdgeAt { from: block, index: usize::from(!decides_on) }, first, second);
        blocks.extend([block, next]);
    }
    has_swapped || branches > 1
}

fn negation_of(function: &Function, condition: Value) -> Option<Value> {
    let node = &function[condition];
    (node.op == Op::Xor && function.constant(node.b()) == Some(1)).then(|| node.a())
}

/// The operands of a logical operation, and the value of the first that decides it.
fn as_logic(function: &Function, condition: Value) -> Option<(Value, Value, bool)> {
    let node = &function[condition];
    match node.op {
        Op::And => Some((node.a(), node.b(), false)),
        Op::Or => Some((node.a(), node.b(), true)),
        Op::Select if function.constant(node.c()) == Some(0) => Some((node.a(), node.b(), false)),
        Op::Select if function.constant(node.b()) == Some(1) => Some((node.a(), node.c(), true)),
        _ => None,
    }
}
