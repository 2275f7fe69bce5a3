//! Uses value ranges on the nodes that float: decides comparisons and tests for overflow, and picks the cheaper of two
//! operations that agree.
//!
//! ```text
//!     %small = icmp ult %i, 100               %small = icmp ult %i, 100
//!     branch %small, body, done               branch %small, body, done
//! body:                               =>  body:
//!     %wraps = sadd_overflow %i, 1            %wraps = const false
//!     %wide: i64 = sext %i                    %wide: i64 = zext non_negative %i
//! ```
//!
//! A floating node is judged by the facts of the latest block that dominates all its uses. `simplify` decides branches
//! too, but knows nothing of a phi, since it has not yet seen a loop's way back when it builds the header.

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::ranges::{Conditions, Point, Side, has_range};
use chordal_ir::{Block, Flags, Function, IntCond, Node, Op, Range, Schedule, Type, Value};
use std::ops::DerefMut;

/// The work on one node.
enum Finding {
    Becomes(Node),
    /// Its edge is the only one that a terminator can take.
    Takes(usize),
    /// The selector of a switch is in this range.
    Selects(Range),
}

#[derive(Default)]
pub(crate) struct Prover {
    schedule: Schedule,
    findings: Vec<(Block, Value, Finding)>,
}

impl Prover {
    /// The first run prepares for the loop passes, and looks only into loops. The last looks everywhere, and no later
    /// pass will see an assumption.
    pub fn run(
        &mut self,
        analyses: &mut Analyses,
        context: &Context,
        function: &mut Function,
        is_last: bool,
    ) -> Change {
        let has_assumptions = || function.nodes.values().iter().any(|node| node.op == Op::Assume);
        if function.blocks.len() < 2 && !has_assumptions() {
            return Change::Nothing;
        }
        analyses.require(context, function, Need::CFG);
        if !is_last && analyses.flow.cfg.cycle_entries().is_empty() {
            return Change::Nothing;
        }
        analyses.require(context, function, Need::RANGES);
        let Analyses { flow, ranges, .. } = &*analyses;
        self.schedule.compute_late(function, &flow.cfg, &flow.dominators);
        for &block in flow.dominators.preorder() {
            if !is_last && flow.loops.depth(block) == 0 {
                continue;
            }
            let mut facts = ranges.on_entry(block);
            // The last condition that has stayed open with these facts, which the branch on it need not ask again.
            let mut open = Value::NONE;
            for &value in self.schedule.nodes(block) {
                if function[value].op == Op::Assume {
                    facts = ranges.assume(function, function[value].a(), facts);
                    open = Value::NONE;
                } else if is_of_interest(function, value)
                    && (function[value].op, function[value].a()) != (Op::Branch, open)
                {
                    let finding = examine(&ranges.at(function, facts), function, value);
                    if finding.is_none() && function[value].op == Op::ICmp {
                        open = value;
                    }
                    self.findings.extend(finding.map(|finding| (block, value, finding)));
                }
            }
        }
        let mut change = Change::Nothing;
        for (block, value, finding) in self.findings.drain(..).filter(|_| context.may_rewrite()) {
            change = change.max(apply(function, block, value, finding));
        }
        if is_last && context.may_rewrite() && function.drop_assumptions() {
            change = Change::Graph;
        }
        change
    }
}

#[inline]
fn is_of_interest(function: &Function, value: Value) -> bool {
    use Op::*;
    let node = &function[value];
    let suits = match node.op {
        Branch | Switch | ICmp | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow
        | UMulOverflow | SExt | SDiv | SRem | URem | AShr | SMin | SMax | UMin | UMax | USubSat | UAddSat | Abs => true,
        And => function.constant(node.b()).is_some_and(|mask| mask.wrapping_add(1).is_power_of_two()),
        // Only a counter's step gains by a promise.
        Add => function[node.a()].op == Phi && !node.flags.contains(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP),
        _ => false,
    };
    suits && has_range(function.ty(node.a()))
}

fn examine(
    point: &Point<'_, impl DerefMut<Target = Conditions>>,
    function: &Function,
    value: Value,
) -> Option<Finding> {
    use Op::*;
    let node = function[value];
    let (a, b) = (node.a(), node.b());
    let with = |op, flags| Node { op, flags: flags | node.flags & Flags::PINNED, ..node };
    // The folder makes this the value itself.
    let same_as = |value| Node::new(Or, node.ty, &[value, value], 0);
    Some(Finding::Becomes(match node.op {
        Branch => return point.decide(a).map(|holds| Finding::Takes(usize::from(!holds))),
        Switch => return Some(point.range(a)).filter(|range| !range.is_full()).map(Finding::Selects),
        Add => {
            let promises = [(true, Flags::NO_SIGNED_WRAP), (false, Flags::NO_UNSIGNED_WRAP)];
            let is_new =
                |&(signed, promise): &(bool, Flags)| !node.flags.contains(promise) && point.fits(Add, a, b, signed);
            let new: Flags = promises.into_iter().filter(is_new).map(|each| each.1).collect();
            (!new.is_empty()).then(|| with(Add, node.flags | new))?
        }
        SExt => point.is_non_negative(a).then(|| with(ZExt, Flags::NON_NEGATIVE))?,
        AShr => point.is_non_negative(a).then(|| with(LShr, node.flags))?,
        Abs => point.is_non_negative(a).then(|| same_as(a))?,
        SDiv | SRem => {
            let unsigned = if node.op == SDiv { UDiv } else { URem };
            (point.is_non_negative(a) && point.is_non_negative(b)).then(|| with(unsigned, node.flags))?
        }
        URem => (!node.is_pinned() && point.holds(a, IntCond::Ult, b)).then(|| same_as(a))?,
        And => (point.range(a).bounds(false).1 <= function.constant(b)?.into()).then(|| same_as(a))?,
        USubSat => point.fits(Sub, a, b, false).then(|| with(Sub, Flags::NO_UNSIGNED_WRAP))?,
        UAddSat => point.fits(Add, a, b, false).then(|| with(Add, Flags::NO_UNSIGNED_WRAP))?,
        SMin | SMax | UMin | UMax => {
            let cond = if matches!(node.op, SMin | SMax) { IntCond::Sle } else { IntCond::Ule };
            let is_less =
                point.compare(a, cond, Side::of(function, b)).or_else(|| point.holds(b, cond, a).then_some(false))?;
            same_as(if is_less == matches!(node.op, SMin | UMin) { a } else { b })
        }
        _ => Node::with_bits(Const, Type::I1, point.decide(value)?.into(), 0),
    }))
}

fn apply(function: &mut Function, block: Block, value: Value, finding: Finding) -> Change {
    match finding {
        Finding::Becomes(node) => {
            let old = std::mem::replace(&mut function.nodes[value], node);
            if old.op == Op::Add { Change::Tidy } else { Change::Graph }
        }
        Finding::Takes(index) => {
            function.keep_only_edge(chordal_ir::EdgeAt { from: block, index });
            Change::Graph
        }
        Finding::Selects(range) => Change::graph_if(crate::switches::narrow(function, block, range)),
    }
}
