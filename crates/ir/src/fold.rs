//! Algebraic rules that the builder applies to each floating node before it numbers it.

use crate::{Builder, Node, Op, Value};

/// A simpler value for `node`, if there is one. Otherwise `node` is left in its canonical form.
pub(crate) fn simplify(builder: &mut Builder, node: &mut Node) -> Option<Value> {
    let function = builder.function();
    if function[node.a()].op == Op::Const && node.op.is_commutative() {
        node.words.swap(0, 1);
    }
    None
}
