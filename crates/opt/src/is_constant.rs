//! Answers the `is_constant` questions that inlining and folding have left open, so that what they guard can go.
//!
//! ```text
//! %known = is_constant %x            =>    jump general
//! branch %known, special, general
//! ```

use crate::change::Change;
use crate::context::Context;
use chordal_ir::{Function, Node, Op, Type};

pub(crate) fn run(context: &Context, function: &mut Function) -> Change {
    let mut changed = false;
    for node in function.nodes.values_mut() {
        if node.op == Op::IsConstant && context.may_rewrite() {
            *node = Node::with_bits(Op::Const, Type::I1, 0, 0);
            changed = true;
        }
    }
    Change::graph_if(changed)
}
