//! Leads edges past the blocks that only jump, and joins the edges of a block that then lead to the same place.
//!
//! ```text
//!     switch %x, other, one [1], two [2]    =>    switch %x, other, join [1, 2]
//! one:
//!     jump join
//! two:
//!     jump join
//! ```

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::debug::Bypasses;
use crate::edit::{is_literal, only_assumes, remove_dead};
use crate::switches;
use chordal_base::{BitSet, Table};
use chordal_ir::{Block, Function, Op, Value};
use smallvec::SmallVec;

/// Forwarding copies a block's arguments to each of its edges, which is quadratic in a big switch with many phis.
const MOST_COPIED_ARGUMENTS: usize = 512;

#[derive(Default)]
pub(crate) struct Forwarder {
    empty: BitSet<Block>,
    /// For each target, the last block seen to have an edge to it, and that edge's number.
    edge_to: Table<Block, (Block, u32)>,
    bypasses: Bypasses,
}

impl Forwarder {
    pub fn run(&mut self, analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
        if function.blocks.len() < 3 {
            return Change::Nothing;
        }
        analyses.require(context, function, Need::DOMINATORS | Need::LIVENESS);
        let mut changed = remove_dead(analyses, function);
        let order = analyses.flow.cfg.reverse_postorder();
        self.empty.reset(function.blocks.len());
        order[1..]
            .iter()
            .filter(|&&block| is_empty(analyses, function, block))
            .for_each(|&block| _ = self.empty.insert(block));
        self.edge_to.reset(function.blocks.len(), (Block::NONE, 0));
        self.bypasses.start(function, &analyses.flow.dominators);
        // Successors first, so that one step passes a whole chain.
        for &block in order.iter().rev() {
            let is_direct = function.has_direct_edges(block);
            if is_direct && function.blocks[block].edges.iter().any(|edge| self.empty.contains(edge.to)) {
                changed |= self.forward_edges(analyses, context, function, block);
            }
        }
        let mut is_reshaped = false;
        for &block in order {
            is_reshaped |= function[function.terminator(block)].op == Op::Switch
                && switches::is_impossible(function, &function.blocks[block].edges[0])
                && context.may_rewrite()
                && switches::replace_impossible_default(function, block);
        }
        Change::graph_if(is_reshaped).max(Change::tidy_if(changed))
    }

    fn forward_edges(&mut self, analyses: &Analyses, context: &Context, function: &mut Function, block: Block) -> bool {
        let mut edges = function.remove_edges(block);
        edges.iter().zip(0..).for_each(|(edge, index)| self.edge_to[edge.to] = (block, index));
        // The edge that takes the place of each.
        let mut survivors: SmallVec<[u32; 8]> = (0..edges.len() as u32).collect();
        let mut changed = false;
        for index in 0..edges.len() {
            let (edge, passed) = (&edges[index], &function.blocks[edges[index].to]);
            if !self.empty.contains(edge.to) || passed.edges.len() != 1 {
                continue;
            }
            let translate =
                |arg: &Value| passed.phis.iter().position(|phi| phi == arg).map_or(*arg, |at| edge.args[at]);
            let onward = edge.rerouted(passed.edges[0].to, passed.edges[0].args.iter().map(translate).collect());
            let rival =
                Some(self.edge_to[onward.to]).filter(|seen| seen.0 == block && edges[seen.1 as usize].to == onward.to);
            if rival.is_some_and(|rival| edges[rival.1 as usize].args != onward.args) || !context.may_rewrite() {
                continue;
            }
            match rival {
                Some((_, rival)) => survivors[index] = rival,
                None => self.edge_to[onward.to] = (block, index as u32),
            }
            self.bypasses.note(function, &analyses.flow.dominators, edges[index].to, onward.to);
            (edges[index], changed) = (onward, true);
        }
        function.set_edges(block, edges);
        if survivors.iter().zip(0..).any(|(&survivor, index)| survivor != index) {
            function.merge_edges(block, &survivors);
        }
        changed
    }
}

/// Whether a block does nothing but jump, with arguments that are computed before it.
fn is_empty(analyses: &Analyses, function: &Function, block: Block) -> bool {
    let (data, liveness) = (&function.blocks[block], &analyses.liveness);
    let [edge] = &data.edges[..] else { return false };
    let is_ready = |&arg: &Value| {
        let home = function.homes[arg];
        function[arg].is_pinned()
            || is_literal(function, arg)
            || (home != block && analyses.flow.dominators.dominates(home, block))
    };
    let is_only_passed =
        |phi: &Value| liveness.use_count(*phi) as usize == edge.args.iter().filter(|&arg| arg == phi).count();
    // What is assumed here would be forgotten at the join anyway, but not in a loop.
    let is_bare = data.body.len() == 1 || only_assumes(function, block) && !analyses.is_cycle_entry(edge.to);
    is_bare
        && function[function.terminator(block)].op == Op::Jump
        && !analyses.is_cycle_entry(block)
        && edge.args.len() * (analyses.flow.cfg.predecessors(block).len() - 1 + data.phis.len())
            <= MOST_COPIED_ARGUMENTS
        && edge.args.iter().all(is_ready)
        && data.phis.iter().all(is_only_passed)
}
