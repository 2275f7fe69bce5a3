//! Small edits in place, which leave a function loose.

use crate::analyses::Analyses;
use chordal_ir::{Block, EdgeAt, Effects, Function, Op, Value, Values};

/// Whether a node stands for a constant or a fixed address, which costs nothing to have anywhere.
#[inline]
pub(crate) fn is_literal(function: &Function, value: Value) -> bool {
    matches!(function[value].op, Op::Const | Op::WideConst | Op::Undef | Op::GlobalAddr | Op::SlotAddr)
}

/// Removes the dead phis and pinned nodes, so that the live uses of a value are all that it has. The analyses,
/// which must include liveness, stay true.
pub(crate) fn remove_dead(analyses: &Analyses, function: &mut Function) -> bool {
    let (order, is_live) = (analyses.flow.cfg.reverse_postorder(), |value: &Value| analyses.liveness.is_live(*value));
    let mut changed = false;
    for &block in order {
        for at in 0..function.blocks[block].edges.len() {
            let edge = &function.blocks[block].edges[at];
            if analyses.liveness.has_dead_phi(edge.to) {
                let live: Values = analyses.liveness.live_arguments(function, edge).map(|(_, arg)| arg).collect();
                changed |= live.len() != edge.args.len();
                *function.arguments_mut(EdgeAt { from: block, index: at }) = live;
            }
        }
    }
    for &block in order {
        let data = &mut function.blocks[block];
        for list in [&mut data.body, &mut data.phis].into_iter().take(if block == Block::ENTRY { 1 } else { 2 }) {
            if !list.iter().all(is_live) {
                list.retain(|value| is_live(value));
            }
        }
    }
    changed
}

/// Takes pinned nodes that have no uses out of their blocks.
pub(crate) fn remove_pinned(function: &mut Function, nodes: impl IntoIterator<Item = Value>) {
    let mut nodes: Vec<_> = nodes.into_iter().map(|node| (function.homes[node], node)).collect();
    nodes.sort_unstable();
    for group in nodes.chunk_by(|a, b| a.0 == b.0) {
        let block = group[0].0;
        function.blocks[block].body.retain(|node| group.binary_search(&(block, *node)).is_err());
    }
}

/// Whether a node is a call that may return twice. Its block must not be copied for some of its edges: a phi would give
/// way to its argument, which the next trip of a loop computes anew while a second return still expects the phi.
pub(crate) fn may_return_twice(function: &Function, value: Value) -> bool {
    let twice = Effects::RETURNS_TWICE | Effects::MAY_RETURN_TWICE;
    function[value].op == Op::Call && function.call_site(value).effects.intersects(twice)
}

/// Whether a block has nothing pinned before its terminator but assumptions, which may be dropped at any time.
pub(crate) fn only_assumes(function: &Function, block: Block) -> bool {
    let body = &function.blocks[block].body;
    body[..body.len() - 1].iter().all(|&value| function[value].op == Op::Assume)
}
