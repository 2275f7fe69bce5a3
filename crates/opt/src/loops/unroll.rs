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

use super::vectorize::{NEEDS, would_take};
use super::{NaturalLoop, Nest, is_worth_repeating, peel};
use crate::analyses::Analyses;
use crate::change::Change;
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::remarks::Outcome;
use chordal_ir::Function;

const MOST_TRIPS: u32 = 32;
/// A loop with this many trips is left to the vectoriser if that takes it, since it can test for overlap.
const VECTOR_TRIPS: u32 = 8;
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
    let Some(nest) = Nest::of(analyses, context, function) else {
        return Change::Nothing;
    };
    let trips = |region: NaturalLoop<'_>| {
        let evolution = region.is_leaf().then(|| region.evolution(function))??;
        region.pinned(function).all(|value| is_worth_repeating(function, value)).then_some(())?;
        // A bounds check gives a limit too, but one that few loops come near.
        let passes = evolution.latch_exit(function)?.constant_passes(&evolution, function, MOST_TRIPS)?;
        Some((evolution.entry, evolution.latch, passes + 1))
    };
    let has_many = |region| trips(region).map(|(.., trips)| trips >= VECTOR_TRIPS);
    match nest.regions(&analyses.flow).filter_map(has_many).max() {
        None => return Change::Nothing,
        Some(true) => analyses.require(context, function, NEEDS),
        Some(false) => {}
    }
    let mut loops: Vec<_> = nest.regions(&analyses.flow).filter_map(|region| Some((region, trips(region)?))).collect();
    loops.retain(|&(region, (.., trips))| trips < VECTOR_TRIPS || !would_take(analyses, context, function, region));
    if loops.is_empty() {
        return Change::Nothing;
    }
    duplicator.start_with(&analyses.flow, function);
    // Later loops first, so that the copies of an earlier one take its edges as they have been changed.
    loops.sort_by_key(|each| std::cmp::Reverse(analyses.flow.cfg.rank(each.0.header)));
    let (mut budget, mut changed) = (FREE_GROWTH + function.nodes.len() as u32, false);
    for (region, (entry, latch, trips)) in loops {
        let growth =
            duplicator.size(function, region.blocks).saturating_sub(LOOP_OVERHEAD).max(1).saturating_mul(trips);
        if growth <= LARGEST_RESULT.min(budget) && context.may_rewrite() {
            context.remark(function, || region.place(function), Outcome::Unrolled { trips });
            (0..trips).fold(entry, |entry, _| peel(duplicator, function, region, entry, latch).1);
            (budget, changed) = (budget - growth, true);
        }
    }
    if changed {
        duplicator.repair(analyses, context, function);
    }
    Change::graph_if(changed)
}
