//! The vectoriser of straight-line code, by *superword-level parallelism*: like operations on adjacent elements.
//!
//! ```text
//! %x = load %p          %y = load %p + 8              %xy: f64x2 = load %p
//! %u = fmul %x, %k      %v = fmul %y, %k       =>     %uv = fmul %xy, (splat %k)
//! store %q, %u          store %q + 8, %v              store %q, %uv
//! ```
//!
//! *Seeds* are adjacent stores, the terms of a long sum, and the phis of a loop. From each a tree of packs grows towards
//! the operands. The trees of a run of accesses often share their nodes, so they are weighed together, as a forest.
//!
//! Arithmetic floats, so only accesses have an order to keep: a pack of loads goes to the place of its first, and one of
//! stores to that of its last.

mod balance;
mod emit;
mod forest;
mod run;
mod seeds;
mod spot;

use crate::alias::Aliases;
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::evolution::Evolution;
use crate::vector::Costs;
use chordal_base::Table;
use chordal_ir::{Attributes, Block, Function, Op, Value, Values};
use forest::Forest;
use run::Run;
use seeds::{Seed, Sum};

/// The most seeds that are weighed together.
const LARGEST_FOREST: usize = 16;
const MOST_LANES: u32 = 32;

/// What the work on all runs of a function shares.
struct Shared<'a> {
    context: &'a Context<'a>,
    analyses: &'a Analyses,
    costs: Costs,
    /// How often each scalar is used, now that some of its users are gone.
    uses: Table<Value, u32>,
    replacements: Table<Value, Value>,
    has_changed: bool,
}

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    let is_wanted = !function.attributes.contains(Attributes::OPTIMIZE_SIZE);
    let Some(costs) = Costs::of(context, function).filter(|_| is_wanted) else { return Change::Nothing };
    analyses.require(context, function, Need::CFG);
    let mut sums = seeds::sums(function);
    let is_promising = |&block: &Block| {
        let is_doomed = matches!(function[function.terminator(block)].op, Op::Unreachable | Op::Resume | Op::Trap);
        !is_doomed && (sums.iter().any(|sum| sum.block == block) || seeds::may_be_in(function, block))
    };
    let blocks: Vec<Block> = analyses.flow.cfg.reverse_postorder().iter().copied().filter(is_promising).collect();
    if blocks.is_empty() {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::ESCAPES | Need::LOOPS);
    sums.retain(|sum| analyses.liveness.is_live(sum.root));
    let uses = function.nodes.keys().map(|value| analyses.liveness.use_count(value)).collect::<Vec<_>>().into();
    let replacements = vec![Value::NONE; function.nodes.len()].into();
    let mut shared = Shared { context, analyses, costs, uses, replacements, has_changed: false };
    for block in blocks {
        shared.vectorize_block(function, block, &sums);
    }
    if shared.has_changed {
        function.replace_uses(&mut shared.replacements);
    }
    Change::graph_if(shared.has_changed)
}

impl Shared<'_> {
    fn vectorize_block(&mut self, function: &mut Function, block: Block, sums: &[Sum]) {
        let flow = &self.analyses.flow;
        let around = flow.loops.innermost(block).and_then(|of| Evolution::of(function, flow, of));
        let (old, mut new) = (std::mem::take(&mut function.blocks[block].body), Values::new());
        let aliases = Aliases { context: self.context, escapes: &self.analyses.escapes };
        let pieces: Vec<&[Value]> = run::split(function, &old).collect();
        for nodes in pieces {
            let mut run = Run { block, nodes: nodes.to_vec(), around: around.as_ref(), aliases };
            for lanes in
                (1..=MOST_LANES.ilog2()).rev().map(|log2| 1 << log2).filter(|&lanes| lanes < nodes.len() as u32)
            {
                let seeds = self.seeds(function, &run, sums, lanes);
                seeds.chunks(LARGEST_FOREST).for_each(|seeds| self.try_forest(function, &mut run, seeds, lanes));
            }
            new.extend(run.nodes);
        }
        function.blocks[block].body = new;
    }

    fn try_forest(&mut self, function: &mut Function, run: &mut Run, seeds: &[Seed], lanes: u32) {
        let mut forest = Forest::new(self, function, run, lanes);
        seeds.iter().for_each(|seed| forest.grow(seed));
        if let Some(chosen) = balance::choose(forest).filter(|_| self.context.may_rewrite()) {
            emit::build(self, function, run, chosen);
            self.has_changed = true;
        }
    }

    /// Whether a scalar has been made a lane already, or is made of lanes, as a word that stands for several bytes is.
    fn is_taken(&self, value: Value) -> bool {
        self.replacements.get(value).is_none_or(|&new| new != Value::NONE)
    }
}
