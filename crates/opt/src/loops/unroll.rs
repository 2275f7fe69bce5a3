//! Unrolls the small innermost loops whose number of trips is a constant.
//!
//! ```text
//!     jump loop(0)                             call @g(0)
//! loop(%i: i32):                               call @g(1)
//!     call @g(%i)                        =>    call @g(2)
//!     %next = add %i, 1                        jump done
//!     %more = icmp ne %next, 3
//!     branch %more, loop(%next), done
//! ```
//!
//! That many copies of the body go before the loop. Each keeps its tests, which `simplify` then decides, and so it
//! finds that nothing reaches the loop itself any more.

use super::induction::Counted;
use super::{Nest, can_repeat};
use crate::analyses::Analyses;
use crate::change::Change;
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::size::weight;
use chordal_ir::{Attributes, Block, EdgeAt, Function, Op, Value};

const MOST_TRIPS: u32 = 32;
/// The size of all copies of one loop together.
const LARGEST_RESULT: u32 = 300;
/// What each copy saves: the step, the test and the branch.
const LOOP_OVERHEAD: u32 = 3;
/// A function may grow by this much, and by its own size.
const FREE_GROWTH: u32 = 1000;

pub(crate) fn run(
    analyses: &mut Analyses,
    duplicator: &mut Duplicator,
    context: &Context,
    function: &mut Function,
) -> Change {
    let Some(nest) =
        Nest::of(analyses, context, function).filter(|_| !function.attributes.contains(Attributes::OPTIMIZE_SIZE))
    else {
        return Change::Nothing;
    };
    let trips = |region, function: &Function| {
        let counted = Counted::of(region, function).filter(|_| {
            region.is_leaf()
                && region
                    .pinned(function)
                    .all(|value| can_repeat(function, value) || is_plain_assembly(function, value))
        })?;
        Some((counted.entry, counted.constant_trips(function, MOST_TRIPS)?))
    };
    let candidates: Vec<_> = nest.regions(&analyses.flow).map(|region| trips(region, function)).collect();
    if candidates.iter().all(Option::is_none) {
        return Change::Nothing;
    }
    duplicator.start(analyses, context, function);
    let mut loops: Vec<_> =
        nest.regions(&analyses.flow).zip(candidates).filter_map(|(region, found)| Some((region, found?))).collect();
    // Later loops first, so that the copies of an earlier one take its edges as they have been changed.
    loops.sort_by_key(|each| std::cmp::Reverse(analyses.flow.cfg.rank(each.0.header)));
    let (mut budget, mut changed) = (FREE_GROWTH + function.nodes.len() as u32, false);
    for (region, (entry, trips)) in loops {
        let size: u32 = region
            .blocks
            .iter()
            .flat_map(|&block| duplicator.nodes(block))
            .map(|&value| u32::from(weight(function, value)))
            .sum();
        let growth = size.saturating_sub(LOOP_OVERHEAD).max(1).saturating_mul(trips);
        if growth <= LARGEST_RESULT.min(budget) && context.may_rewrite() {
            (0..trips).fold(entry, |entry, _| peel(duplicator, function, region.blocks, entry));
            (budget, changed) = (budget - growth, true);
        }
    }
    if changed {
        duplicator.repair(analyses, context, function);
    }
    Change::graph_if(changed)
}

/// Whether it is inline assembly that only computes, and has no label or directive that a second copy would repeat.
fn is_plain_assembly(function: &Function, value: Value) -> bool {
    function[value].op == Op::InlineAsm && {
        let asm = &function.asms[function[value].aux() as usize];
        let has_label = asm.template.matches(':').count() > asm.template.matches("${").count();
        let has_directive = asm.template.split(['\n', ';']).any(|statement| statement.trim_start().starts_with('.'));
        !asm.volatile && !has_label && !has_directive
    }
}

/// Puts one copy of a loop with one latch on its entry, and gives the new entry.
fn peel(duplicator: &mut Duplicator, function: &mut Function, blocks: &[Block], entry: EdgeAt) -> EdgeAt {
    let copies: Vec<_> = blocks.iter().map(|&block| duplicator.copy(function, block)).collect();
    let mut onward = entry;
    for &from in &copies {
        for index in 0..function.blocks[from].edges.len() {
            let edge = EdgeAt { from, index };
            match blocks.iter().position(|&block| block == function.edge(edge).to) {
                Some(0) => onward = edge,
                Some(at) => function.redirect_edge(edge, copies[at]),
                None => {}
            }
        }
    }
    function.redirect_edge(entry, copies[0]);
    onward
}
