//! Puts loops in canonical form: with one edge in and, where that gives them a recurrence, one edge back.
//!
//! ```text
//!     branch %c, loop(0), loop2           branch %c, before(0), other
//! other:                              other:
//!     jump loop(1)              =>        jump before(1)
//! loop(%i: i32):                      before(%start: i32):
//!                                         jump loop(%start)
//! ```
//!
//! A pass that needs a block on the way in, or on a way out, splits that edge. Empty ones are not kept in between.

use super::{NaturalLoop, Nest};
use crate::analyses::Analyses;
use crate::change::Change;
use crate::context::Context;
use chordal_ir::{Appender, Edge, EdgeAt, Function, Op, Values};

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    let mut changed = false;
    for region in nest.regions(&analyses.flow).filter(|region| region.flow.cfg.predecessors(region.header).len() > 2) {
        for inside in [false, true] {
            let edges = region.edges_to_header(function, inside).filter(|edges| edges.len() > 1);
            if let Some(edges) = edges.filter(|edges| !inside || share_a_step(region, function, edges))
                && context.may_rewrite()
            {
                join(function, &edges);
                changed = true;
            }
        }
    }
    Change::tidy_if(changed)
}

/// Whether some phi of the header is stepped alike on all these edges.
fn share_a_step(region: NaturalLoop<'_>, function: &Function, edges: &[EdgeAt]) -> bool {
    let first = &function.edge(edges[0]).args;
    function.blocks[region.header].phis.iter().zip(first).enumerate().any(|(at, (&phi, &next))| {
        let is_step = matches!(function[next].op, Op::Add | Op::PtrAdd) && function[next].a() == phi;
        is_step && edges.iter().all(|&edge| function.edge(edge).args[at] == next)
    })
}

/// Leads edges that have one target through a new block, which has a phi wherever their arguments differ.
fn join(function: &mut Function, edges: &[EdgeAt]) {
    let (block, first) = (function.blocks.push(Default::default()), function.edge(edges[0]).clone());
    let differs = |at: usize| edges.iter().any(|&edge| function.edge(edge).args[at] != first.args[at]);
    let differing: Vec<usize> = (0..first.args.len()).filter(|&at| differs(at)).collect();
    let mut onward = Edge::new(first.to, &first.args);
    differing.iter().for_each(|&at| onward.args[at] = function.append_phi(block, function.ty(first.args[at])));
    for &edge in edges {
        let own: Values = differing.iter().map(|&at| function.edge(edge).args[at]).collect();
        *function.arguments_mut(edge) = own;
        function.redirect_edge(edge, block);
    }
    Appender { function, block }.terminate(Op::Jump, &[], [onward]);
}
