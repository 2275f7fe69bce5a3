//! Answers the `is_constant` questions that inlining and folding have left open, so that what they guard can go.

use crate::context::Context;
use crate::pipeline::Change;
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
