//! All that is decided about a loop before its code is made, last of all how many trips its steps do.

use super::Setting;
use super::body::Body;
use super::carried::{Finish, Reduction, classify};
use super::dependences::Dependences;
use super::flatten::{Input, Trip};
use super::members::side_by_side;
use super::streams::Memory;
use super::windows::{Form, Window, Windows};
use crate::alias::Object;
use crate::remarks::Obstacle;
use crate::vector::{Costs, Narrower, Partial, scalar_cost};
use chordal_ir::{Build, Function, Op, Type, Value, Values};
use smallvec::SmallVec;

/// Counting and going round.
const OVERHEAD: u32 = 2;
/// A branch on data, some of which are mispredicted.
const BRANCH: u32 = 2;
/// A float sum that waits for the one before it takes as long as this many other instructions.
const FLOAT_LATENCY: u32 = 12;
/// A step must save this share of its trips' cost, since the costs are rough and there is a set-up.
const LEAST_GAIN: f32 = 0.15;
/// An incidental loop gets one stage, with steps of this many bits, and only if that saves this share.
const INCIDENTAL_BITS: u32 = 128;
const INCIDENTAL_GAIN: f32 = 0.5;
/// A longer step must be this much cheaper for each trip to be worth its code, and the trips that it leaves over.
const WORTH_DOUBLING: f32 = 0.04;
/// The most registers that one value of a step may take.
const WIDEST_SPAN: u32 = 4;
const MOST_TRIPS: u32 = 128;
/// Of one window in a step.
const MOST_LANES: u32 = 256;
/// Each stage after the first does this many times fewer trips in a step, until its steps are no longer than this.
const STAGE_RATIO: u32 = 4;

/// What a step stores in a window.
#[derive(Clone)]
pub(super) struct Store {
    /// One for each member, or one that has them side by side.
    pub values: Values,
    pub mask: Option<Value>,
}

/// What a step computes, in narrowed values of the kernel.
#[derive(Clone, Default)]
pub(super) struct Work {
    /// The lanes that each trip takes.
    pub period: u32,
    pub stores: Vec<Store>,
    /// For each carried value: its next, if it is no reduction, or the terms that are added in order.
    pub sequences: Vec<Values>,
    pub partials: Vec<Vec<Partial>>,
}

pub(super) struct Plan<'a> {
    pub memory: Memory,
    pub windows: Windows,
    pub dependences: Dependences,
    pub trip: Trip<'a>,
    pub reductions: Vec<Option<Reduction>>,
    pub work: Work,
    pub costs: Costs,
    /// The first lane has the last trip of a step, since most addresses fall.
    pub is_reversed: bool,
    /// The trips in a step of each stage. They are powers of two, and descend.
    pub steps: SmallVec<[u32; 4]>,
}

impl<'a> Plan<'a> {
    pub fn of(setting: Setting<'a>, function: &Function, body: &Body) -> Result<Plan<'a>, Obstacle> {
        let memory = Memory::of(setting, function, body)?;
        let dependences = Dependences::of(setting, &memory)?;
        let windows = Windows::of(setting, body, &memory)?;
        let mut trip = Trip::of(setting, function, body, &memory, &windows)?;
        let stores: Vec<Store> = windows.stored.iter().map(|window| store_of(&mut trip, window)).collect();
        let stored: Vec<Value> = stores.iter().flat_map(Store::roots).collect();
        let reductions = classify(function, body, &mut trip, &stored)?;
        let falling = |window: &Window| -memory.streams[window.stream].stride.signum();
        let is_reversed = windows.loaded.iter().chain(&windows.stored).map(falling).sum::<i64>() > 0;
        let (work, steps, costs) = (Work::default(), SmallVec::new(), setting.costs);
        let mut plan = Plan { memory, windows, dependences, trip, reductions, work, costs, is_reversed, steps };
        let scalar = plan.scalar_cost(body, &stored);
        let ways = plan.ways(stores).into_iter().filter_map(|(period, stores)| {
            let work = plan.narrowed(period, stores);
            Some((plan.choose_steps(body, &work, scalar, setting.is_incidental)?, work))
        });
        let best = ways.min_by(|a, b| a.0.0.total_cmp(&b.0.0));
        ((_, plan.steps), plan.work) = best.ok_or_else(|| plan.likeliest_obstacle())?;
        Ok(plan)
    }

    pub fn has_checks(&self) -> bool {
        !self.dependences.checks.is_empty()
    }

    /// Whether unrolling the loop might let a slot become variables.
    pub fn touches_slots(&self) -> bool {
        let mut accesses = self.memory.cells.iter().flat_map(|cell| cell.loads.all.iter().chain(&cell.stores.all));
        accesses.any(|(_, location)| matches!(location.object, Object::Slot(_)))
    }

    /// What to tell the author of a loop that would be no faster.
    fn likeliest_obstacle(&self) -> Obstacle {
        let lacks_mask = |window: &Window| window.form == Form::Masked && !self.costs.has_masks(window.element);
        if self.windows.stored.iter().any(lacks_mask) {
            Obstacle::ConditionalStore
        } else if self.windows.loaded.iter().any(lacks_mask) {
            Obstacle::ConditionalLoad
        } else if self.terms_in_order() > 0 {
            Obstacle::FloatOrder
        } else if self.dependences.most_trips < STAGE_RATIO {
            Obstacle::Dependence(self.dependences.most_trips)
        } else {
            Obstacle::Costly
        }
    }

    /// The most floats that one trip adds to one sum in order.
    fn terms_in_order(&self) -> u32 {
        let in_order = self.reductions.iter().flatten().filter(|reduction| reduction.finish == Finish::InOrder);
        in_order.map(|reduction| reduction.terms.len() as u32).max().unwrap_or(0)
    }

    fn scalar_cost(&self, body: &Body, stored: &[Value]) -> u32 {
        let kernel = &self.trip.kernel;
        let order = kernel.order(stored.iter().copied().chain(self.trip.carried.iter().map(|carried| carried.next)));
        let cost = |&value: &Value| match kernel.own(value) {
            Some(Input::Members { .. } | Input::Indexed(_) | Input::Fixed(_)) => 1,
            _ => scalar_cost(kernel.graph(), value),
        };
        let stores = self.memory.cells.iter().filter(|cell| cell.stores.exist()).count() as u32;
        let forks = body.region.blocks.iter().filter(|&&block| body.region.flow.cfg.successors(block).len() > 1);
        let branches = (forks.count() - body.counted_exits.len()) as u32;
        // A tiny loop would be unrolled, and have little overhead left.
        (order.iter().map(cost).sum::<u32>() + stores + BRANCH * branches + 1)
            .max(FLOAT_LATENCY * self.terms_in_order())
    }

    /// The stores with a lane for each trip, and if that can be done with their members side by side.
    fn ways(&mut self, stores: Vec<Store>) -> Vec<(u32, Vec<Store>)> {
        let period = stores.first().map_or(1, |store| store.values.len());
        let is_alike = |store: &Store| store.values.len() == period;
        let members: Vec<Values> = stores.iter().map(|store| store.values.clone()).collect();
        let may_pack = period > 1 && self.trip.carried.is_empty() && stores.iter().all(is_alike);
        let packed = may_pack.then(|| side_by_side(&mut self.trip.kernel, &members)).flatten();
        let as_store = |value: Value| Store { values: [value][..].into(), mask: None };
        let packed = packed.map(|values| (period as u32, values.into_iter().map(as_store).collect()));
        packed.into_iter().chain([(1, stores)]).collect()
    }

    fn narrowed(&mut self, period: u32, mut stores: Vec<Store>) -> Work {
        let wanted = |(reduction, carried): (&Option<Reduction>, &super::flatten::Carried)| match reduction {
            Some(reduction) => reduction.terms.clone(),
            None => [carried.next][..].into(),
        };
        let mut sequences: Vec<Values> = self.reductions.iter().zip(&self.trip.carried).map(wanted).collect();
        let roots: Vec<Value> =
            stores.iter().flat_map(Store::roots).chain(sequences.iter().flatten().copied()).collect();
        let mut narrower = Narrower::new(&mut self.trip.kernel, &roots);
        let mut partials = Vec::new();
        for (reduction, values) in self.reductions.iter().zip(&mut sequences) {
            partials.push(match reduction.as_ref().filter(|reduction| reduction.finish != Finish::InOrder) {
                Some(it) => values
                    .drain(..)
                    .flat_map(|term| Partial::of(&mut narrower, self.costs, it.op, it.flags, term))
                    .collect(),
                None => Vec::new(),
            });
        }
        let stored = stores.iter_mut().flat_map(|store| store.values.iter_mut().chain(&mut store.mask));
        stored.chain(sequences.iter_mut().flatten()).for_each(|value| *value = narrower.whole(*value));
        self.trip.kernel.update();
        Work { period, stores, sequences, partials }
    }

    /// The cost of each trip in the first stage, and the stages, if any step is worth it.
    fn choose_steps(
        &self,
        body: &Body,
        work: &Work,
        scalar: u32,
        is_incidental: bool,
    ) -> Option<(f32, SmallVec<[u32; 4]>)> {
        let (kernel, costs) = (&self.trip.kernel, self.costs);
        let order = kernel.order(work.roots());
        let varying = order.iter().filter(|&&value| !kernel.is_uniform(value) && kernel.own(value).is_none());
        let windows = || self.windows.loaded.iter().chain(&self.windows.stored);
        let moved = windows().map(|window| window.element);
        let widest = varying.map(|&value| kernel.ty(value)).chain(moved).max_by_key(|ty| ty.bits(Type::I64))?;
        let known_trips = body.trips.map(|trips| trips - u64::from(self.windows.needs_next_trip));
        let is_possible = |&trips: &u32| {
            let lanes = trips * work.period;
            trips <= self.dependences.most_trips
                && known_trips.is_none_or(|all| u64::from(trips) <= all)
                && lanes.is_multiple_of(2)
                && windows().all(|window| trips * window.count() <= MOST_LANES)
                && (widest == Type::I1 || costs.span(widest, lanes) <= WIDEST_SPAN.max(work.period))
        };
        let each = |trips: u32| (self.cost(work, &order, trips) + OVERHEAD) as f32 / trips as f32;
        let pays = |&(_, cost): &(u32, f32)| cost <= (1.0 - LEAST_GAIN) * scalar as f32;
        let candidates = (0..=MOST_TRIPS.ilog2()).map(|log2| 1 << log2).filter(is_possible);
        let paying: SmallVec<[(u32, f32); 8]> = candidates.map(|trips| (trips, each(trips))).filter(pays).collect();
        if is_incidental && known_trips.is_none() {
            let narrowest = windows().map(|window| window.element.bits(Type::I64) * window.count()).min()?;
            let (trips, cost) = *paying.iter().find(|(trips, _)| trips * narrowest >= INCIDENTAL_BITS)?;
            return (cost <= (1.0 - INCIDENTAL_GAIN) * scalar as f32).then(|| (cost, SmallVec::from_elem(trips, 1)));
        }
        let better =
            |best: (u32, f32), next: (u32, f32)| if next.1 < (1.0 - WORTH_DOUBLING) * best.1 { next } else { best };
        let (first, cost) = paying.iter().copied().reduce(better)?;
        let mut steps = SmallVec::from_elem(first, 1);
        let shorter = paying.iter().rev().map(|&(trips, _)| trips).filter(|&trips| trips < first);
        match known_trips {
            Some(all) => steps.extend(shorter.filter(|&trips| all & u64::from(trips) != 0)),
            None => {
                let shortest = paying[0].0.max(first.min(STAGE_RATIO * STAGE_RATIO) / STAGE_RATIO);
                for trips in shorter {
                    let last = steps[steps.len() - 1];
                    let is_due = trips * STAGE_RATIO == last
                        || trips == shortest.max(costs.register_lanes(widest).min(STAGE_RATIO));
                    steps
                        .extend((is_due && trips >= shortest && last * work.period > STAGE_RATIO / 2).then_some(trips));
                }
            }
        }
        Some((cost, steps))
    }

    fn cost(&self, work: &Work, order: &[Value], trips: u32) -> u32 {
        let (kernel, costs, lanes) = (&self.trip.kernel, self.costs, trips * work.period);
        let own = |value: Value| {
            let ty = if kernel.ty(value) == Type::I1 { Type::I32 } else { kernel.ty(value) };
            match kernel.own(value).expect("the leaf is the loop's") {
                Input::Fixed(_) => 0,
                Input::Counter(_) => 1,
                Input::Carried(_) => 2 * costs.span(ty, lanes),
                Input::Indexed(_) => 2 * lanes + costs.lane_moves(ty, lanes),
                Input::Members { window, order } => self.shuffling(&self.windows.loaded[*window], order, trips, false),
            }
        };
        let mut total = costs.kernel(kernel, order, lanes, own);
        for (at, window) in self.windows.loaded.iter().enumerate() {
            let is_used =
                |&value: &Value| matches!(kernel.own(value), Some(Input::Members { window, .. }) if *window == at);
            total += if order.iter().any(is_used) { access_cost(costs, window, trips, false) } else { 0 };
        }
        for (window, store) in self.windows.stored.iter().zip(&work.stores) {
            let members: SmallVec<[u8; 8]> = (0..work.period as u8).collect();
            total += access_cost(costs, window, trips, true)
                + store.values.len() as u32 * self.shuffling(window, &members, trips, true);
        }
        total += work.partials.iter().flatten().map(|partial| costs.accumulation(kernel, partial, lanes)).sum::<u32>();
        let in_order = self.reductions.iter().flatten().filter(|reduction| reduction.finish == Finish::InOrder);
        total += in_order.map(|reduction| 2 * lanes * reduction.terms.len() as u32).sum::<u32>();
        // Sums of floats wait for each other, unless there are enough registers of them.
        let is_of_floats = work.partials.iter().flatten().any(|partial| partial.lane.is_float());
        total.max(FLOAT_LATENCY * (lanes * self.terms_in_order()).max(is_of_floats.into()))
    }

    /// Whether a window's trips lie in memory in another order than in the lanes.
    pub fn is_backwards(&self, window: &Window) -> bool {
        window.form != Form::Scattered && (self.memory.streams[window.stream].stride < 0) != self.is_reversed
    }

    /// The cost of getting these members of each trip from a window's order into that of the lanes, or back.
    fn shuffling(&self, window: &Window, order: &[u8], trips: u32, stores: bool) -> u32 {
        let (element, count, period) = (window.element, window.count(), order.len() as u32);
        let parting = match period {
            _ if order.iter().copied().eq(0..count as u8) => 0,
            1 => self.costs.interleaving(element, trips, count, stores),
            _ if count <= period => self.costs.permutation(element, trips * period, period),
            _ => self.costs.interleaving(element, trips * period, count, stores),
        };
        let lanes = trips * period;
        parting + if self.is_backwards(window) { self.costs.permutation(element, lanes, lanes) } else { 0 }
    }
}

fn access_cost(costs: Costs, window: &Window, trips: u32, stores: bool) -> u32 {
    match window.form {
        Form::Whole => costs.span(window.element, trips * window.count()),
        Form::Masked => costs.masked_access(window.element, trips, stores),
        Form::Scattered => trips + costs.lane_moves(window.element, trips),
    }
}

fn store_of(trip: &mut Trip, window: &Window) -> Store {
    let written: Vec<_> = window.members.iter().flatten().filter_map(|&cell| trip.written[cell]).collect();
    let values = written.iter().map(|it| trip.kernel.rules.cast(Op::Bitcast, window.element, it.value)).collect();
    Store { values, mask: (window.form == Form::Masked).then(|| written[0].condition) }
}

impl Store {
    fn roots(&self) -> impl Iterator<Item = Value> {
        self.values.iter().copied().chain(self.mask)
    }
}

impl Work {
    fn roots(&self) -> impl Iterator<Item = Value> {
        let terms = self.partials.iter().flatten().flat_map(|partial| &partial.operands);
        self.stores.iter().flat_map(Store::roots).chain(terms.chain(self.sequences.iter().flatten()).copied())
    }
}
