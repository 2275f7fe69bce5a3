//! Chooses where each root is written and read.
//!
//! A root is written either where it is set, or just before the calls that find it out of date. It is read either where
//! it is used, unless a register has it on every path, or just after the calls. Writing late needs reading early. Of the
//! three ways that leaves, each root takes the one whose accesses run least often.

use super::range::Direction::{Backward, Forward};
use super::range::{Point, Range, Step};
use chordal_base::{BitSet, Table};
use chordal_ir::gc::Root;
use chordal_ir::{Block, Flow, Function, Value};

/// What an access costs for its bytes, in runs of the function.
const SIZE_COST: f32 = 0.125;
/// A loop is calm if it has fewer safepoints than this for each trip.
const MOST_CALM_CALLS: f32 = 0.25;
/// An access next to a call hardly adds to the time of the call. In a calm loop it does, and may keep the loop from being
/// vectorised.
const CALM_FACTOR: f32 = 16.0;

/// All memory traffic of the roots. Any other `root_set` or `root_get` only names a value.
#[derive(Default)]
pub(super) struct Plan {
    pub kept: BitSet<Value>,
    /// The roots that may be read before they are set, each with whether its zero must be stored.
    pub zeroed: Vec<(Root, bool)>,
    pub stores_before: Vec<(Value, Root)>,
    pub loads_after: Vec<(Value, Root)>,
    pub loads_on_entry: Vec<(Block, Root)>,
    /// Each safepoint with each root that is live across it.
    pub live: Vec<(Value, Root)>,
    /// The roots that are in memory at some time, each with the first and last point of its range.
    pub extents: Vec<((Point, Point), Root)>,
}

impl Plan {
    /// Without `flow`, the accesses stay where they are.
    pub fn new(function: &Function, roots: impl Iterator<Item = Root>, range: &mut Range, flow: Option<&Flow>) -> Plan {
        let mut plan = Plan::default();
        plan.kept.reset(function.nodes.len());
        let costs = flow.map(|flow| costs(function, range, flow));
        for root in roots {
            range.find(root);
            let has_calls = range.steps.iter().any(|(_, step)| matches!(step, Step::Call(_)));
            if has_calls {
                plan.extents.push((range.extent(root), root));
            }
            let accesses = match &costs {
                Some(costs) if has_calls => cheapest_accesses(range, costs),
                _ => range
                    .steps
                    .iter()
                    .map(|(_, step)| has_calls && matches!(step, Step::Set(_) | Step::Get(_)))
                    .collect(),
            };
            plan.add(root, range, &accesses);
        }
        plan
    }

    /// A second return from `setjmp` is an edge that the graph lacks. With such a call, every root is live everywhere.
    pub fn always_in_memory(function: &Function, range: &Range) -> Plan {
        let mut plan = Plan::default();
        plan.kept.reset(function.nodes.len());
        for root in function.roots.keys() {
            range.accesses(root).iter().for_each(|&access| _ = plan.kept.insert(access));
            plan.zeroed.push((root, true));
            plan.live.extend(range.safepoints.items().iter().map(|&call| (call, root)));
            plan.extents.push((((0, 0), (u32::MAX, u32::MAX)), root));
        }
        plan
    }

    fn add(&mut self, root: Root, range: &Range, accesses: &[bool]) {
        for (&(block, step), &is_access) in range.steps.iter().zip(accesses) {
            if let Step::Call(call) = step {
                self.live.push((call, root));
            }
            match step {
                Step::Set(Value::NONE) => self.zeroed.push((root, is_access)),
                _ if !is_access => {}
                Step::Set(node) | Step::Get(node) => _ = self.kept.insert(node),
                Step::Call(call) => self.stores_before.push((call, root)),
                Step::Return(Value::NONE) => self.loads_on_entry.push((block, root)),
                Step::Return(call) => self.loads_after.push((call, root)),
            }
        }
    }
}

/// What an access costs in a block: next to a call, and elsewhere.
type Costs = Table<Block, (f32, f32)>;

fn costs(function: &Function, range: &Range, flow: &Flow) -> Costs {
    let Flow { cfg, loops, frequencies, .. } = flow;
    let mut calls = vec![0.0; loops.all().len()];
    for &block in cfg.reverse_postorder().iter().filter(|&&block| !range.safepoints[block].is_empty()) {
        for around in std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner)) {
            calls[around.index()] += frequencies[block] * range.safepoints[block].len() as f32;
        }
    }
    let mut costs = Costs::from(vec![(0.0, 0.0); function.blocks.len()]);
    for &block in cfg.reverse_postorder() {
        let is_calm = loops
            .innermost(block)
            .is_some_and(|it| calls[it.index()] < MOST_CALM_CALLS * frequencies[loops.header(it)]);
        let factor = if is_calm { CALM_FACTOR } else { 1.0 };
        costs[block] = (frequencies[block] + SIZE_COST, factor * frequencies[block] + SIZE_COST);
    }
    costs
}

/// Which steps touch memory. Of equal ways this takes the first, from which a later run can still get to the others.
fn cheapest_accesses(range: &Range, costs: &Costs) -> Vec<bool> {
    let cost = |accesses: &[bool]| {
        let made = range.steps.iter().zip(accesses).filter(|&(_, &is_access)| is_access);
        let cost_of = |(&(block, step), _): (&(Block, Step), _)| match step {
            Step::Call(_) | Step::Return(_) => costs[block].0,
            Step::Set(_) | Step::Get(_) => costs[block].1,
        };
        made.map(cost_of).sum::<f32>()
    };
    let none = vec![false; range.steps.len()];
    let lazy = with_early_stores(range, late_loads(range));
    let mixed = with_early_stores(range, with_early_loads(range, none));
    let around_calls = with_early_loads(range, late_stores(range));
    [lazy, mixed, around_calls].into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("there are three")
}

/// The uses that a safepoint reaches with no other access between.
fn late_loads(range: &Range) -> Vec<bool> {
    let is_stale = range.spread(Forward, |_, step| match step {
        Step::Return(_) => Some(true),
        Step::Set(_) | Step::Get(_) => Some(false),
        Step::Call(_) => None,
    });
    range.steps.iter().zip(is_stale).map(|((_, step), is_stale)| is_stale && matches!(step, Step::Get(_))).collect()
}

/// The safepoints that a new value reaches first.
fn late_stores(range: &Range) -> Vec<bool> {
    let is_dirty = range.spread(Forward, |_, step| match step {
        Step::Set(_) => Some(true),
        Step::Call(_) => Some(false),
        Step::Get(_) | Step::Return(_) => None,
    });
    range.steps.iter().zip(is_dirty).map(|((_, step), is_dirty)| is_dirty && matches!(step, Step::Call(_))).collect()
}

/// Adds a load after each safepoint from which a use or a late store comes before the next.
fn with_early_loads(range: &Range, mut accesses: Vec<bool>) -> Vec<bool> {
    let is_wanted = range.spread(Backward, |at, step| match step {
        Step::Get(_) => Some(true),
        Step::Call(_) => Some(accesses[at]),
        Step::Set(_) | Step::Return(_) => Some(false),
    });
    for (at, (_, step)) in range.steps.iter().enumerate() {
        accesses[at] |= is_wanted[at] && matches!(step, Step::Return(_));
    }
    accesses
}

/// Adds a store of each new value that reaches a safepoint or a load.
fn with_early_stores(range: &Range, mut accesses: Vec<bool>) -> Vec<bool> {
    let is_wanted = range.spread(Backward, |at, step| match step {
        Step::Call(_) => Some(true),
        Step::Get(_) if accesses[at] => Some(true),
        Step::Set(_) => Some(false),
        Step::Get(_) | Step::Return(_) => None,
    });
    for (at, (_, step)) in range.steps.iter().enumerate() {
        accesses[at] |= is_wanted[at] && matches!(step, Step::Set(_));
    }
    accesses
}
