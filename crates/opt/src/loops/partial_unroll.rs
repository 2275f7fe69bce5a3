//! Partial unrolling of the tiny loops whose number of trips can be computed before they start.
//!
//! ```text
//!     jump loop                            %rounds = lshr BACKEDGES, 2
//! loop:                                    branch %rounds != 0, fast(%rounds), loop
//!     BODY                       =>    fast(%left: i64):
//!     branch MORE, loop, done              BODY, four times
//!                                          branch %left - 1 != 0, fast(%left - 1), loop
//!                                      loop:
//!                                          BODY
//!                                          branch MORE, loop, done
//! ```
//!
//! A new loop does several trips at a time without their tests. It always leaves at least one trip to the original,
//! which therefore stays the only way out.

use super::induction::Counted;
use super::{NaturalLoop, Nest, can_repeat};
use crate::analyses::Analyses;
use crate::change::Change;
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::size::weight;
use chordal_ir::{Appender, Attributes, Block, Build, Edge, EdgeAt, Function, IntCond, Op, Value};

/// The size of the new loop's body. Past it, the test and the steps are too small a part to matter.
const LARGEST_BODY: u32 = 48;
const MOST_COPIES_LOG2: u32 = 2;

pub(crate) fn run(
    analyses: &mut Analyses,
    duplicator: &mut Duplicator,
    context: &Context,
    function: &mut Function,
) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    let is_candidate = |region: &NaturalLoop<'_>| {
        region.blocks.len() == 1 && region.pinned(function).all(|value| can_repeat(function, value))
    };
    let counted = nest.regions(&analyses.flow).filter(is_candidate).filter_map(|region| Counted::of(region, function));
    let mut loops: Vec<_> = counted
        .filter_map(|counted| Some((counted.region.header, counted.entry, counted.latch, counted.test(function)?)))
        .collect();
    loops.retain(|(.., test)| test.is_countable(function));
    if loops.is_empty() || function.attributes.contains(Attributes::OPTIMIZE_SIZE) {
        return Change::Nothing;
    }
    duplicator.start(analyses, context, function);
    let mut changed = false;
    for (header, entry, latch, test) in loops {
        let size: u32 = duplicator.nodes(header).iter().map(|&value| u32::from(weight(function, value))).sum();
        let log2 = (LARGEST_BODY / size.max(1)).checked_ilog2().unwrap_or(0).min(MOST_COPIES_LOG2);
        if log2 > 0 && context.may_rewrite() {
            let mut out = Appender { function, block: entry.from };
            let backedges = test.build_backedge_count(&mut out);
            let rounds = out.binary_imm(Op::LShr, backedges, log2);
            add_loop(duplicator, function, entry, latch, rounds, 1 << log2);
            changed = true;
        }
    }
    if changed {
        duplicator.repair(analyses, context, function);
    }
    Change::graph_if(changed)
}

/// Puts a loop on `entry` that runs `rounds` times, with that many `copies` of the block that `latch` leaves.
fn add_loop(
    duplicator: &mut Duplicator,
    function: &mut Function,
    entry: EdgeAt,
    latch: EdgeAt,
    rounds: Value,
    copies: u32,
) {
    let blocks: Vec<_> = (0..copies).map(|_| duplicator.copy(function, latch.from)).collect();
    for pair in blocks.windows(2) {
        let onward = EdgeAt { from: pair[0], index: latch.index };
        function.redirect_edge(onward, pair[1]);
        function.keep_only_edge(onward);
    }
    let (first, last) = (blocks[0], blocks[blocks.len() - 1]);
    let left = function.append_phi(first, function.word);
    let fewer = Appender { function, block: last }.binary_imm(Op::Add, left, u64::MAX);
    let back = function.blocks[last].edges[latch.index].clone();
    function.blocks[last].body.pop();
    repeat_or_go_on(function, last, first, fewer, back);

    let (guard, inward) = function.open_edge(entry);
    repeat_or_go_on(function, guard, first, rounds, inward);
}

/// Ends `block` by going to `first` if any `rounds` are left, and otherwise along `edge` to the original loop.
fn repeat_or_go_on(function: &mut Function, block: Block, first: Block, rounds: Value, edge: Edge) {
    // The odds of one trip say little about those of a round.
    let onward = edge.without_weight();
    let mut again = Edge { to: first, ..onward.clone() };
    again.args.push(rounds);
    let mut out = Appender { function, block };
    let zero = out.constant(out.ty(rounds), 0);
    let any_left = out.icmp(IntCond::Ne, rounds, zero);
    out.terminate(Op::Branch, &[any_left], [again, onward]);
}
