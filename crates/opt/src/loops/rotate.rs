//! Rotation: a loop that tests at its top gets a copy of the test as a guard, and then tests at its bottom.
//!
//! ```text
//!     jump head(0)                          %any = icmp slt 0, %n
//! head(%i: i32):                            branch %any, body(0), done
//!     %more = icmp slt %i, %n           body(%i: i32):
//!     branch %more, body, done    =>        %next = add %i, 1
//! body:                                     %more = icmp slt %next, %n
//!     %next = add %i, 1                     branch %more, body(%next), done
//!     jump head(%next)
//! ```
//!
//! Each trip saves a jump, and the body is known to run once the loop is entered, which hoisting needs.

use super::{NaturalLoop, Nest};
use crate::analyses::Analyses;
use crate::change::Change;
use crate::context::Context;
use crate::duplicate::Duplicator;
use chordal_ir::{EdgeAt, Function, Op};

/// The size of the largest test that is copied.
const LARGEST_TEST: u32 = 16;
/// How many times a guard lets control into its loop for each time that it does not, where the input does not say.
const GUARD_ODDS: u32 = 4;

pub(crate) fn run(
    analyses: &mut Analyses,
    duplicator: &mut Duplicator,
    context: &Context,
    function: &mut Function,
) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    if !nest.regions(&analyses.flow).any(|region| edge_to_body(region, function).is_some()) {
        return Change::Nothing;
    }
    duplicator.start(analyses, context, function);
    let mut rotations = Vec::new();
    for region in nest.regions(&analyses.flow) {
        if let Some(stays) = edge_to_body(region, function)
            && duplicator.size(function, &[region.header]) <= LARGEST_TEST
            && !function.blocks[region.header].body.iter().any(|&value| crate::edit::may_return_twice(function, value))
            && let Some(entries) = region.edges_to_header(function, false)
            && context.may_rewrite()
        {
            rotations.push((region, stays, entries));
        }
    }
    if rotations.is_empty() {
        return Change::Nothing;
    }
    // Later loops first: the test of one may lead straight into the next, and its copy must go to that one's guard.
    rotations.sort_by_key(|rotation| std::cmp::Reverse(analyses.flow.cfg.rank(rotation.0.header)));
    for (region, stays, entries) in rotations {
        // The body's first block becomes the header, and must not be another loop's as well.
        if analyses.flow.cfg.predecessors(analyses.flow.cfg.successors(region.header)[stays.index]).len() > 1 {
            function.split_edge(stays);
        }
        let guard = duplicator.copy(function, region.header);
        entries.iter().for_each(|&entry| function.redirect_edge(entry, guard));
        function.guess_weights(guard, &if stays.index == 0 { [GUARD_ODDS, 1] } else { [1, GUARD_ODDS] });
    }
    duplicator.repair(analyses, context, function);
    Change::Graph
}

/// The header's edge into the loop, if the header is a test that can leave and the loop does not end in one.
fn edge_to_body(region: NaturalLoop<'_>, function: &Function) -> Option<EdgeAt> {
    let cfg = &region.flow.cfg;
    let leaves = |block| cfg.successors(block).iter().any(|&to| !region.contains(to));
    let is_test = function[function.terminator(region.header)].op == Op::Branch && leaves(region.header);
    let ends_in_test =
        cfg.predecessors(region.header).iter().filter(|&&from| region.contains(from)).all(|&latch| leaves(latch));
    let index = cfg.successors(region.header).iter().position(|&to| region.contains(to))?;
    (is_test && !ends_in_test).then_some(EdgeAt { from: region.header, index })
}
