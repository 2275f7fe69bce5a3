//! Takes out of a loop the branches that go the same way on every trip, or on every trip but the first.
//!
//! ```text
//!     jump loop                               %fixed = freeze %flag
//! loop:                                       branch %fixed, loop_a, loop_b
//!     branch %flag, a, b            =>    loop_a:
//! a:  ..                                      ..          ; a, and the rest
//! b:  ..                                  loop_b:
//!                                             ..          ; b, and the rest
//! ```
//!
//! *Unswitching* makes a version of the loop for each way. Where one way leaves, as with an invariant check, its version
//! is no loop but only the few blocks up to the branch. The loop might never have come to the branch, so the condition
//! is frozen.
//!
//! *Peeling* puts a copy of the first trip before a loop that branches on a phi which only that trip sees differently.

use super::{NaturalLoop, Nest, can_copy, copy_blocks, peel};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::evolution::Evolution;
use chordal_ir::{Appender, Block, Build, Edge, EdgeAt, Function, Op, Type, Value};
use smallvec::SmallVec;

/// The size of what is copied of one loop.
const LARGEST_COPY: u32 = 120;
/// A function may grow by this much, and by a quarter of its size.
const FREE_GROWTH: u32 = 200;
/// A branch must run on at least this share of the trips.
const LEAST_SHARE: f32 = 0.3;
/// A loop that is entered more seldom than this, for each call of its function, is left small.
const LEAST_FREQUENCY: f32 = 0.05;

enum Work {
    /// The blocks that end in branches on one condition.
    Unswitch(Value, SmallVec<[Block; 2]>),
    /// Branches that each have an edge out of the loop, which is the one given.
    MoveChecks(SmallVec<[EdgeAt; 2]>),
    /// With the latch.
    Peel(EdgeAt),
}

pub(crate) fn run(
    analyses: &mut Analyses,
    duplicator: &mut Duplicator,
    context: &Context,
    function: &mut Function,
) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    let has_work = |region: NaturalLoop<'_>| {
        let evolution = region.evolution(function).filter(|_| region.blocks.len() > 1);
        evolution.is_some_and(|it| {
            !invariant_branches(region, function).is_empty() || is_first_trip_special(region, &it, function)
        })
    };
    if !nest.regions(&analyses.flow).any(has_work) {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::FREQUENCIES);
    duplicator.start(analyses, context, function);
    let mut budget = FREE_GROWTH + function.nodes.len() as u32 / 4;
    let mut chosen: Vec<(NaturalLoop<'_>, EdgeAt, Work)> = Vec::new();
    // Outer loops come first, and a branch that is invariant in one is best taken out of that.
    for region in nest.regions(&analyses.flow) {
        let is_free = chosen.iter().all(|(outer, ..)| !outer.contains(region.header));
        if let Some(evolution) = region.evolution(function).filter(|_| is_free)
            && let Some((work, blocks)) = choose(region, &evolution, function)
            && let size = duplicator.size(function, &blocks)
            && size <= LARGEST_COPY.min(budget)
            && blocks.iter().flat_map(|&block| &function.blocks[block].body).all(|&value| can_copy(function, value))
            && context.may_rewrite()
        {
            budget -= size;
            chosen.push((region, evolution.entry, work));
        }
    }
    if chosen.is_empty() {
        return Change::Nothing;
    }
    // Later loops first, so that the copies of an earlier one take its edges as they have been changed.
    chosen.sort_by_key(|each| std::cmp::Reverse(analyses.flow.cfg.rank(each.0.header)));
    for (region, entry, work) in chosen {
        match work {
            Work::Peel(latch) => drop(peel(duplicator, function, region, entry, latch)),
            Work::Unswitch(condition, branches) => unswitch(duplicator, function, region, entry, condition, &branches),
            Work::MoveChecks(exits) => move_checks(duplicator, function, region, entry, &exits),
        }
    }
    duplicator.repair(analyses, context, function);
    Change::Graph
}

fn condition_of(function: &Function, block: Block) -> Option<Value> {
    let branch = &function[function.terminator(block)];
    (branch.op == Op::Branch).then(|| branch.a())
}

fn invariant_branches(region: NaturalLoop<'_>, function: &Function) -> SmallVec<[Block; 4]> {
    let is_invariant =
        |&block: &Block| condition_of(function, block).is_some_and(|it| region.is_invariant(function, it));
    region.blocks.iter().copied().filter(is_invariant).collect()
}

/// Whether a branch tests a phi that is one constant on the first trip, and another ever after.
fn is_first_trip_special(region: NaturalLoop<'_>, evolution: &Evolution<'_>, function: &Function) -> bool {
    let arguments = function.edge(evolution.entry).args.iter().zip(&function.edge(evolution.latch).args);
    function.blocks[region.header].phis.iter().zip(arguments).any(|(&phi, (_, &later))| {
        let tests_phi = |condition: Value| {
            let compare = &function[condition];
            condition == phi
                || (compare.op == Op::ICmp && compare.a() == phi && function.constant(compare.b()).is_some())
        };
        function.constant(later).is_some()
            && region.blocks.iter().filter_map(|&it| condition_of(function, it)).any(tests_phi)
    })
}

/// What to do with a loop, and the blocks that would be copied.
fn choose(region: NaturalLoop<'_>, evolution: &Evolution<'_>, function: &Function) -> Option<(Work, Vec<Block>)> {
    let frequencies = &region.flow.frequencies;
    (region.blocks.len() > 1 && frequencies[evolution.entry.from] >= LEAST_FREQUENCY).then_some(())?;
    let mut branches = invariant_branches(region, function);
    branches.retain(|block| frequencies[*block] >= LEAST_SHARE * frequencies[region.header]);
    let way_out = |&from: &Block| {
        let index = function.blocks[from].edges.iter().position(|edge| !region.contains(edge.to))?;
        region.flow.dominators.dominates(from, evolution.latch.from).then_some(EdgeAt { from, index })
    };
    let exits: SmallVec<[EdgeAt; 2]> = branches.iter().filter_map(way_out).collect();
    if let Some(last) = exits.last() {
        let blocks = blocks_up_to(region, last.from);
        return Some((Work::MoveChecks(exits), blocks));
    }
    if let Some(condition) = branches.first().and_then(|&block| condition_of(function, block)) {
        let alike = region.blocks.iter().copied().filter(|&block| condition_of(function, block) == Some(condition));
        return Some((Work::Unswitch(condition, alike.collect()), region.blocks.to_vec()));
    }
    is_first_trip_special(region, evolution, function).then(|| (Work::Peel(evolution.latch), region.blocks.to_vec()))
}

/// The blocks of a loop that a trip can come to without going past `last`, which dominates the latch.
fn blocks_up_to(region: NaturalLoop<'_>, last: Block) -> Vec<Block> {
    region
        .blocks
        .iter()
        .copied()
        .filter(|&block| block == last || !region.flow.dominators.dominates(last, block))
        .collect()
}

/// Ends the way into a loop with a branch to a copy of its header if `condition` holds, and else to the loop.
fn choose_version(
    function: &mut Function,
    entry: EdgeAt,
    copy: Block,
    condition: impl FnOnce(&mut Appender<'_>) -> Value,
    weights: [u32; 2],
) {
    let (block, inward) = function.open_edge(entry);
    let mut out = Appender { function, block };
    let condition = condition(&mut out);
    out.terminate(Op::Branch, &[condition], [Edge { to: copy, ..inward.clone() }, inward]);
    function.guess_weights(block, &weights);
}

fn frozen(duplicator: &mut Duplicator, out: &mut Appender<'_>, condition: Value) -> Value {
    let condition = duplicator.recompute(out.function, condition, out.block);
    let frozen = out.pin(Op::Freeze, Type::I1, &[condition], 0);
    duplicator.adopt(frozen, out.block);
    frozen
}

fn unswitch(
    duplicator: &mut Duplicator,
    function: &mut Function,
    region: NaturalLoop<'_>,
    entry: EdgeAt,
    condition: Value,
    branches: &[Block],
) {
    let copies = copy_blocks(duplicator, function, region.blocks);
    let weights = [0, 1].map(|index| function.blocks[branches[0]].edges[index].weight);
    for (&original, &copy) in region.blocks.iter().zip(&copies).filter(|(block, _)| branches.contains(block)) {
        function.keep_only_edge(EdgeAt { from: copy, index: 0 });
        function.keep_only_edge(EdgeAt { from: original, index: 1 });
    }
    choose_version(function, entry, copies[0], |out| frozen(duplicator, out, condition), weights);
}

/// If any of the checks fails, the first trip is the last. So a copy of its start keeps them, and the loop needs none.
fn move_checks(
    duplicator: &mut Duplicator,
    function: &mut Function,
    region: NaturalLoop<'_>,
    entry: EdgeAt,
    exits: &[EdgeAt],
) {
    /// How many times checks pass for each time that one fails.
    const ODDS: u32 = 100;
    let last = exits[exits.len() - 1];
    let blocks = blocks_up_to(region, last.from);
    let copies = copy_blocks(duplicator, function, &blocks);
    let at = blocks.iter().position(|&block| block == last.from).expect("it is among them");
    function.keep_only_edge(EdgeAt { from: copies[at], ..last });
    let conditions: SmallVec<[(Value, usize); 2]> =
        exits.iter().filter_map(|it| Some((condition_of(function, it.from)?, it.index))).collect();
    exits.iter().for_each(|&exit| function.keep_only_edge(EdgeAt { index: 1 - exit.index, ..exit }));
    let any_fails = |out: &mut Appender<'_>| {
        let mut any = Value::NONE;
        for (condition, index) in conditions {
            let holds = frozen(duplicator, out, condition);
            let fails = if index == 0 { holds } else { out.not(holds) };
            any = any.get().map_or(fails, |earlier| out.binary(Op::Or, earlier, fails));
        }
        any
    };
    choose_version(function, entry, copies[0], any_fails, [1, ODDS]);
}
