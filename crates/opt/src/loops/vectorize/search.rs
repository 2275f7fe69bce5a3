//! Loops that go through one array until they find something.
//!
//! ```text
//! loop(%p: ptr):                             the first trip, as it was
//!     %c: i8 = load %p                       the aligned 16 bytes around %p, less the lanes before it
//!     %is = icmp eq %c, 10          =>       the next 16 bytes, and so on, until a lane is 10
//!     branch %is, found, loop(%p + 1)        the loop itself, from that lane's trip on
//! ```
//!
//! The array may end right after the element that is found. An aligned load that has one byte of it cannot fault,
//! since memory is protected in aligned pieces that are no smaller: pages, and the granules of memory tagging.

use super::Setting;
use super::body::Body;
use super::flatten::{Input, Trip};
use super::stages::{add_block, add_resumption, require, weighted};
use super::step::counter_lanes;
use super::streams::Memory;
use super::windows::Windows;
use crate::duplicate::Duplicator;
use crate::loops::peel;
use crate::remarks::Obstacle;
use crate::vector::{Kind, Leaves, Narrower, Widener, scalar_cost, vector_of};
use chordal_ir::{Access, Appender, Build, Edge, Flags, Function, IntCond, Node, Op, Type, Value};

/// What a step costs beyond its test: gathering a bit for each lane, and going round.
const OVERHEAD: u32 = 4;
/// Searches are often short, so a step must be this many times cheaper than its trips.
const LEAST_SPEED_UP: u32 = 2;
/// The steps that a search is taken to do.
const STEPS: u32 = 3;

pub(super) struct Search<'a> {
    memory: Memory,
    trip: Trip<'a>,
    pub lanes: u32,
}

/// One aligned load, and the number of its first lane's trip.
struct Block<'s> {
    body: &'s Body<'s>,
    loaded: Value,
    first: Value,
}

/// Most searches that end on their first trip skip what is usually not there. They should not pay for a step.
pub(super) fn peel_first_trip(duplicator: &mut Duplicator, function: &mut Function, body: &mut Body) {
    let evolution = &mut body.evolution;
    (_, evolution.entry) = peel(duplicator, function, body.region, evolution.entry, evolution.latch);
    let (phis, arguments) = (&function.blocks[evolution.header].phis, &function.edge(evolution.entry).args);
    for counter in &mut evolution.recurrences {
        counter.start = arguments[phis.iter().position(|&phi| phi == counter.phi).expect("it is the header's")];
    }
}

impl<'a> Search<'a> {
    pub fn of(setting: Setting<'a>, function: &Function, body: &Body) -> Result<Search<'a>, Obstacle> {
        let is_carried = |&phi: &Value| setting.liveness.is_live(phi) && body.evolution.recurrence(phi).is_none();
        let stores = body.region.pinned(function).any(|value| function[value].op == Op::Store);
        if stores || function.blocks[body.region.header].phis.iter().any(is_carried) {
            return Err(if body.counted_exits.is_empty() { Obstacle::Uncounted } else { Obstacle::LeavesAndDoesMore });
        }
        let memory = Memory::of(setting, function, body)?;
        let [cell] = &memory.cells[..] else {
            return Err(if memory.cells.is_empty() { Obstacle::Uncounted } else { Obstacle::LeavesWithSeveralArrays });
        };
        // A trip that is begun has to come to the load, unless a counted test ends it.
        let first = body.region.blocks[cell.loads.blocks.trailing_zeros() as usize];
        let is_after_load = |exit: &chordal_ir::EdgeAt| body.region.flow.dominators.dominates(first, exit.from);
        let is_sure = body.always_passes(body.bit(first)) && body.early_exits.iter().all(is_after_load);
        let is_aligned = i64::from(cell.access.align()) == cell.bytes;
        if memory.streams[0].wrapping.is_some() {
            return Err(Obstacle::Address);
        } else if !is_sure || !is_aligned || memory.stride(cell) != cell.bytes || !memory.indexed.is_empty() {
            return Err(Obstacle::LeavesWithSeveralArrays);
        }
        let mut trip = Trip::of(setting, function, body, &memory, &Windows::of(setting, body, &memory)?)?;
        let graph = trip.kernel.graph();
        let scalar: u32 = trip.kernel.order([trip.leaves]).iter().map(|&value| scalar_cost(graph, value)).sum();
        trip.leaves = Narrower::new(&mut trip.kernel, &[trip.leaves]).whole(trip.leaves);
        let (costs, lanes) = (setting.costs, setting.costs.register_lanes(cell.ty));
        let step = costs.kernel(&trip.kernel, &trip.kernel.order([trip.leaves]), lanes, |_| 1) + OVERHEAD;
        if LEAST_SPEED_UP * step > lanes * (scalar + OVERHEAD / 2) {
            return Err(Obstacle::Costly);
        }
        Ok(Search { memory, trip, lanes })
    }

    pub fn build(mut self, duplicator: &mut Duplicator, function: &mut Function, body: &Body) {
        let (guard, inward) = function.open_edge(body.evolution.entry);
        // The first trip has its own copy of an invariant, and may not have come to it.
        for leaf in self.trip.kernel.order([self.trip.leaves]) {
            if self.trip.kernel.leaf(leaf).is_some()
                && let Kind::Scalar { value, .. } = &mut self.trip.kernel.leaf_mut(leaf).kind
            {
                *value = duplicator.recompute(function, *value, guard);
            }
        }
        let (resumption, word) = (add_resumption(function, body, inward, &[]), function.word);
        let (found, steps) = (add_block(function), add_block(function));
        let out = &mut Appender { function, block: guard };
        let passes = body.evolution.build_passes(out, &body.counted_exits);
        let (limit, zero) = (passes.into_iter().reduce(|a, b| out.binary(Op::UMin, a, b)), out.int(word, 0));
        if let Some(limit) = limit {
            let is_long = out.icmp_imm(IntCond::Uge, limit, self.lanes / 2);
            require(out, is_long, &Edge::new(resumption, &[zero]));
        }

        let size = self.memory.cells[0].bytes;
        let start = self.memory.streams[0].build_start(out, &body.evolution);
        let address = out.convert(Op::PtrToInt, word, start);
        let beyond_aligned = out.binary_imm(Op::And, address, i64::from(self.lanes) * size - 1);
        let skipped = out.binary_imm(Op::LShr, beyond_aligned, size.ilog2());
        let first = out.negate(skipped);
        let (hits, skipped) = (self.hits(out, body, start, first), out.resize(Type::I32, skipped, false));
        let hits = out.binary(Op::LShr, hits, skipped);
        let has_hit = out.icmp_imm(IntCond::Ne, hits, 0);
        out.terminate(Op::Branch, &[has_hit], [weighted(found, &[zero, hits], 1), weighted(steps, &[first], 1)]);

        out.block = steps;
        let last = out.function.append_phi(steps, word);
        let trip = out.binary_imm(Op::Add, last, self.lanes);
        if let Some(limit) = limit {
            let is_within = out.icmp(IntCond::Ult, trip, limit);
            require(out, is_within, &Edge::new(resumption, &[limit]));
        }
        let hits = self.hits(out, body, start, trip);
        let has_hit = out.icmp_imm(IntCond::Ne, hits, 0);
        out.terminate(Op::Branch, &[has_hit], [weighted(found, &[trip, hits], 1), weighted(steps, &[trip], STEPS - 1)]);

        out.block = found;
        let [trip, hits] = [word, Type::I32].map(|ty| out.function.append_phi(found, ty));
        let lane = out.node(Node::new(Op::Ctz, Type::I32, &[hits], 0).with_flags(Flags::NON_ZERO));
        let lane = out.resize(word, lane, false);
        let trip = out.binary(Op::Add, trip, lane);
        let trip = limit.map_or(trip, |limit| out.binary(Op::UMin, trip, limit));
        out.terminate(Op::Jump, &[], [Edge::new(resumption, &[trip])]);
    }

    /// A bit for each of the trips from `first` on that would leave. That one's address is aligned.
    fn hits(&self, out: &mut Appender, body: &Body, start: Value, first: Value) -> Value {
        let cell = &self.memory.cells[0];
        let offset = out.binary_imm(Op::Mul, first, cell.bytes);
        let (address, ty) = (out.binary(Op::PtrAdd, start, offset), vector_of(cell.ty, self.lanes));
        let loaded = out.load(ty, address, Access::aligned(out.bytes(ty).into()).with_overrun());
        let mask = Widener::new(&self.trip.kernel, self.lanes).vector(
            &mut Block { body, loaded, first },
            out,
            self.trip.leaves,
        );
        // The lanes before the start and after the hit may have any value.
        let mask = out.unary(Op::Freeze, mask);
        let bits = out.convert(Op::Bitcast, Type::int(self.lanes), mask);
        out.resize(Type::I32, bits, false)
    }
}

impl Leaves<Input> for Block<'_> {
    fn build(&mut self, widener: &mut Widener<Input>, out: &mut Appender, leaf: Value, element: Type) -> Value {
        let Some(&Input::Counter(at)) = widener.kernel.own(leaf) else { return self.loaded };
        let (counter, ty) = (self.body.evolution.recurrences[at], vector_of(element, widener.lanes));
        counter_lanes(out, counter, (ty, false), self.first, |lane| lane)[0]
    }
}
