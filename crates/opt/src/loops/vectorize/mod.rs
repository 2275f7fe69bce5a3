//! The loop vectoriser.
//!
//! ```text
//!     jump loop(0)                             branch TRIPS >= 4 and no overlap, steps, loop(0)
//! loop(%i: i64):                           steps:
//!     %x: f32 = load A + 4 * %i                16 trips at a time, while that many are left
//!     %y = fmul %x, %k               =>        4 trips at a time, likewise
//!     store B + 4 * %i, %y                     branch DONE == TRIPS, done, loop(DONE)
//!     branch %i + 1 < %n, loop(..), done   loop(%i: i64):
//!                                              as before
//! ```
//!
//! A *step* does several trips: first all their loads, then their arithmetic, and last their stores. Steps do only trips
//! that are sure to pass every test, bounds checks too. The loop itself stays, for the trips that are left and for
//! arrays that overlap, so whatever a step cannot do is still done in order.
//!
//! | Question | File |
//! |---|---|
//! | Is it a loop of the right shape, and how does it end? | `body.rs` |
//! | Where do its accesses go? | `streams.rs`, `wrapping.rs`, `windows.rs` |
//! | May they run in the order of a step? | `dependences.rs` |
//! | What does a trip compute, with selects for its branches? | `flatten.rs` |
//! | What does it carry to the next? | `carried.rs` |
//! | How many trips should a step do, if any? | `plan.rs`, `members.rs` |
//! | The code | `stages.rs`, `step.rs`, `results.rs` |
//! | A loop that leaves when it finds something | `search.rs` |

mod body;
mod carried;
mod dependences;
mod flatten;
mod members;
mod plan;
mod results;
mod search;
mod stages;
mod step;
mod streams;
mod windows;
mod wrapping;

use super::{NaturalLoop, Nest};
use crate::alias::Aliases;
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::remarks::{Obstacle, Outcome};
use crate::vector::Costs;
use body::Body;
use chordal_base::SourcePos;
use chordal_ir::{Attributes, Function, Liveness};
use plan::Plan;
use results::{Results, UsedOutside};
use search::Search;

pub(super) const NEEDS: Need = Need::ESCAPES.union(Need::FREQUENCIES);

/// What the planning of a loop can use.
#[derive(Clone, Copy)]
struct Setting<'a> {
    context: &'a Context<'a>,
    aliases: Aliases<'a>,
    liveness: &'a Liveness,
    costs: Costs,
    /// The loop runs only now and then within another. Such a one is mostly short, and gets little code.
    is_incidental: bool,
}

/// A loop that is entered on a smaller share of the trips of the one around it is incidental.
const USUAL_SHARE: f32 = 0.3;
/// One that is entered on a smaller share of its function's calls is cold.
const LEAST_SHARE: f32 = 1.0 / 256.0;

enum Choice<'a> {
    Steps(Box<Plan<'a>>),
    Search(Box<Search<'a>>),
}

pub(crate) fn run(
    analyses: &mut Analyses,
    duplicator: &mut Duplicator,
    context: &Context,
    function: &mut Function,
) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    let refusal = match Costs::of(context, function) {
        None => Some(Obstacle::NoVectors),
        Some(_) => function.attributes.contains(Attributes::OPTIMIZE_SIZE).then_some(Obstacle::OptimisedForSize),
    };
    let mut has_candidate = false;
    for of in analyses.flow.loops.all().filter(|_| context.wants_remarks() || refusal.is_none()) {
        let region = nest.region(&analyses.flow, of);
        match refusal.map_or_else(|| Body::of(region, function).err(), Some) {
            Some(obstacle) => context.remark(function, || region.place(function), Outcome::Left(obstacle)),
            None => has_candidate = true,
        }
    }
    if !has_candidate {
        return Change::Nothing;
    }
    analyses.require(context, function, NEEDS);
    let mut chosen = Vec::new();
    for region in nest.regions(&analyses.flow) {
        let Ok(body) = Body::of(region, function) else { continue };
        let choice = choose(analyses, context, function, &body);
        let outcome = match &choice {
            Ok(Choice::Steps(plan)) => Outcome::Vectorised { trips: plan.steps[0], has_checks: plan.has_checks() },
            Ok(Choice::Search(search)) => Outcome::Searches { trips: search.lanes },
            Err(obstacle) => Outcome::Left(*obstacle),
        };
        context.remark(function, || region.place(function), outcome);
        chosen.extend(choice.ok().filter(|_| context.may_rewrite()).map(|choice| (body, choice)));
    }
    if chosen.is_empty() {
        return Change::Nothing;
    }
    build(duplicator, function, chosen);
    duplicator.repair(analyses, context, function);
    Change::Graph
}

/// Whether a loop with a constant number of trips would be vectorised, which then beats unrolling it.
pub(super) fn would_take(analyses: &Analyses, context: &Context, function: &Function, region: NaturalLoop) -> bool {
    let body = Body::of(region, function).ok().filter(|_| Costs::of(context, function).is_some());
    let choice = body.and_then(|body| choose(analyses, context, function, &body).ok());
    matches!(choice, Some(Choice::Steps(plan)) if !plan.touches_slots() && context.is_enabled("vectorize"))
}

fn choose<'a>(
    analyses: &'a Analyses,
    context: &'a Context<'a>,
    function: &Function,
    body: &Body,
) -> Result<Choice<'a>, Obstacle> {
    let costs = Costs::of(context, function).ok_or(Obstacle::NoVectors)?;
    let aliases = Aliases { context, escapes: &analyses.escapes };
    let (flow, entry) = (&analyses.flow, body.evolution.entry);
    let entries = flow.frequencies[entry.from] * flow.probabilities(entry.from)[entry.index];
    if entries < LEAST_SHARE {
        return Err(Obstacle::Cold);
    }
    let around = flow.loops.parent(body.region.of).map(|parent| flow.frequencies[flow.loops.header(parent)]);
    let is_incidental = around.is_some_and(|trips| entries < USUAL_SHARE * trips);
    let setting = Setting { context, aliases, liveness: &analyses.liveness, costs, is_incidental };
    if body.early_exits.is_empty() {
        Plan::of(setting, function, body).map(Box::new).map(Choice::Steps)
    } else {
        Search::of(setting, function, body).map(Box::new).map(Choice::Search)
    }
}

fn build(duplicator: &mut Duplicator, function: &mut Function, mut chosen: Vec<(Body, Choice)>) {
    let flow = chosen[0].0.region.flow;
    duplicator.start_with(flow, function);
    let mut outside = UsedOutside::find(duplicator, function, flow);
    // Later loops first: one may start on the edge by which another ends.
    chosen.sort_by_key(|(body, _)| std::cmp::Reverse(flow.cfg.rank(body.region.header)));
    for (mut body, choice) in chosen {
        let position = body.region.place(function);
        if matches!(choice, Choice::Search(_)) {
            search::peel_first_trip(duplicator, function, &mut body);
        }
        let (first, first_block) = (function.nodes.next_key(), function.blocks.next_key());
        match choice {
            Choice::Steps(plan) => {
                let results = Results::of(function, &body, &plan, outside.take(body.region.of));
                stages::build(duplicator, function, &body, &plan, results);
            }
            Choice::Search(search) => search.build(duplicator, function, &body),
        }
        outside.add_new(duplicator, function, first, first_block);
        for value in function.nodes.keys_from(first) {
            duplicator.adopt(value, function.homes[value]);
            if function.position(value) == SourcePos::NONE {
                function.set_position(value, position);
            }
        }
    }
}
