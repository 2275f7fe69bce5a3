//! Partial unrolling of the tiny loops whose tests can all be counted before they start.
//!
//! ```text
//!     jump loop                            %rounds = lshr PASSES, 2
//! loop:                                    branch %rounds != 0, fast(%rounds), loop
//!     BODY                       =>    fast(%left: i64):
//!     branch MORE, loop, done              BODY, four times
//!                                          branch %left - 1 != 0, fast(%left - 1), loop
//!                                      loop:
//!                                          BODY
//!                                          branch MORE, loop, done
//! ```
//!
//! A new loop does several trips at a time without their tests, bounds checks included, for as long as all of them are
//! sure to pass. It always leaves at least one trip to the original, which therefore stays the only way out.

use super::{NaturalLoop, Nest, is_worth_repeating, peel};
use crate::analyses::Analyses;
use crate::change::Change;
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::evolution::{Evolution, Exit};
use chordal_ir::{Appender, Block, Build, Edge, EdgeAt, Function, IntCond, Op, Value};

/// The size of the new loop's body. Past it, the test and the steps are too small a part to matter.
const LARGEST_BODY: u32 = 48;
const MOST_COPIES_LOG2: u32 = 2;
/// A loop whose weights give it fewer trips would seldom get far in the new one. The vectoriser's loops are such.
const FEWEST_TRIPS: u32 = 16;
const MOST_EXITS: usize = 4;
/// A comparison and a branch.
const TEST_SIZE: u32 = 2;

pub(crate) fn run(
    analyses: &mut Analyses,
    duplicator: &mut Duplicator,
    context: &Context,
    function: &mut Function,
) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    let is_candidate = |region: &NaturalLoop<'_>| {
        region.blocks.len() <= MOST_EXITS && region.pinned(function).all(|value| is_worth_repeating(function, value))
    };
    let counted = nest.regions(&analyses.flow).filter(is_candidate).filter_map(|region| {
        let evolution =
            region.evolution(function).filter(|it| !it.is_expected_to_end_within(function, FEWEST_TRIPS))?;
        let exits = evolution.counted_exits(function);
        (exits.len() == region.blocks.len()).then_some((region, evolution, exits))
    });
    let loops: Vec<_> = counted.collect();
    if loops.is_empty() {
        return Change::Nothing;
    }
    duplicator.start_with(&analyses.flow, function);
    let mut changed = false;
    for (region, evolution, exits) in loops {
        let size = duplicator.size(function, region.blocks).saturating_sub(TEST_SIZE * (exits.len() as u32 - 1));
        let log2 = (LARGEST_BODY / size.max(1)).checked_ilog2().unwrap_or(0).min(MOST_COPIES_LOG2);
        if log2 > 0 && context.may_rewrite() {
            add_loop(duplicator, function, region, &evolution, &exits, log2);
            changed = true;
        }
    }
    if changed {
        duplicator.repair(analyses, context, function);
    }
    Change::graph_if(changed)
}

/// Puts a loop on the entry that does `1 << log2` trips at a time.
fn add_loop(
    duplicator: &mut Duplicator,
    function: &mut Function,
    region: NaturalLoop<'_>,
    evolution: &Evolution<'_>,
    exits: &[Exit],
    log2: u32,
) {
    let (guard, inward) = function.open_edge(evolution.entry);
    let mut out = Appender { function, block: guard };
    let passes = evolution.build_passes(&mut out, exits);
    let trips = passes.into_iter().reduce(|a, b| out.binary(Op::UMin, a, b)).expect("a block has an exit");
    let rounds = out.binary_imm(Op::LShr, trips, log2);
    out.terminate(Op::Jump, &[], [inward]);
    let entry = EdgeAt { from: guard, index: 0 };
    let back = (0..1 << log2).fold(entry, |entry, _| {
        let (copies, onward) = peel(duplicator, function, region, entry, evolution.latch);
        for passed in exits.iter().map(|exit| exit.test.passed) {
            function.keep_only_edge(EdgeAt { from: copies[region.position(passed.from)], ..passed });
        }
        EdgeAt { index: 0, ..onward }
    });
    let first = function.edge(entry).to;
    let left = function.append_phi(first, function.word);
    let fewer = Appender { function, block: back.from }.binary_imm(Op::Add, left, u64::MAX);
    repeat_or_go_on(function, back.from, [first, region.header], fewer);
    repeat_or_go_on(function, guard, [first, region.header], rounds);
}

/// Makes a block that ends in a jump go to the `fast` loop if any `rounds` are left, and otherwise to the `original`.
fn repeat_or_go_on(function: &mut Function, block: Block, [fast, original]: [Block; 2], rounds: Value) {
    let onward = Edge { to: original, ..function.remove_edges(block).swap_remove(0) };
    function.blocks[block].body.pop();
    let mut again = Edge { to: fast, ..onward.clone() };
    again.args.push(rounds);
    let mut out = Appender { function, block };
    let zero = out.constant(out.ty(rounds), 0);
    let any_left = out.icmp(IntCond::Ne, rounds, zero);
    out.terminate(Op::Branch, &[any_left], [again, onward]);
}
