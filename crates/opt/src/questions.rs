//! Answers the `is_constant` questions that inlining and folding have left open, so that what they guard can go.

use crate::pipeline::Change;
use chordal_ir::{Function, Node, Op, Type};

pub(crate) fn run(function: &mut Function) -> Change {
    let mut changed = false;
    for node in function.nodes.values_mut().iter_mut().filter(|node| node.op == Op::IsConstant) {
        (*node, changed) = (Node::with_bits(Op::Const, Type::I1, 0, 0), true);
    }
    Change::graph_if(changed)
}
