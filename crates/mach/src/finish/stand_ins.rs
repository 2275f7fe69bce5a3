//! Tells debug information which instructions tail merging has made do the work of others.

use super::graph::{Exit, Graph, makes_code};
use crate::Function;
use chordal_base::Block;

/// Each instruction of a shared tail, with each that it replaces. The tails are the nodes from `first_tail` on, and
/// no edge has been led past a node since they were made.
pub(super) fn find(function: &Function, graph: &Graph, first_tail: Block) -> Vec<(u32, u32)> {
    let next_tail = |&block: &Block| {
        (graph.nodes[block].exit == Exit::Jump).then(|| graph.edges_of(block)[0].to).filter(|&to| to >= first_tail)
    };
    let has_code = |&inst: &u32| makes_code(function, &function.insts[inst as usize]);
    let mut stand_ins = Vec::new();
    for (block, data) in function.blocks.iter() {
        let tails = std::iter::successors(next_tail(&block), next_tail).map(|tail| &graph.nodes[tail]);
        let kept = tails.flat_map(|tail| {
            (tail.body.start..tail.body.end).chain((tail.exit != Exit::Jump).then_some(tail.terminator))
        });
        stand_ins.extend(kept.filter(has_code).zip((graph.nodes[block].body.end..data.insts.end).filter(has_code)));
    }
    stand_ins
}
