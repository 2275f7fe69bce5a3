//! The first look at a loop, which most fail: what it has in it, and how it ends.

use super::carried::is_tangled;
use super::wrapping::Wrapping;
use crate::evolution::{Evolution, Exit};
use crate::loops::NaturalLoop;
use crate::remarks::Obstacle;
use crate::vector::lane_type;
use chordal_ir::{Block, EdgeAt, Function, Op, Type, Value};
use smallvec::SmallVec;

/// Sets of blocks are the bits of a word.
pub(super) type Blocks = u32;

const MOST_PINNED: usize = 160;
const MOST_CASES: usize = 8;
/// No step is worth its set-up for fewer trips.
const FEWEST_TRIPS: u32 = 4;

pub(super) struct Body<'a> {
    pub region: NaturalLoop<'a>,
    pub evolution: Evolution<'a>,
    /// The last comes first.
    pub counted_exits: SmallVec<[Exit; 2]>,
    /// The ways out that depend on what a trip finds.
    pub early_exits: SmallVec<[EdgeAt; 2]>,
    /// The counter that is taken not to wrap, so that the trips can be counted.
    pub counter: Option<Wrapping>,
    /// The number of trips, if it is a constant.
    pub trips: Option<u64>,
}

impl<'a> Body<'a> {
    pub fn of(region: NaturalLoop<'a>, function: &Function) -> Result<Body<'a>, Obstacle> {
        if !region.is_leaf() {
            return Err(Obstacle::InnerLoop);
        }
        for (count, value) in region.pinned(function).enumerate() {
            check(function, value)?;
            if count > MOST_PINNED || region.blocks.len() > Blocks::BITS as usize {
                return Err(Obstacle::TooLarge);
            }
        }
        let mut evolution = region.evolution(function).ok_or(Obstacle::SeveralWays)?;
        // A cycle with several entries is no loop of its own.
        let goes_back = |&block: &Block| {
            let cfg = &region.flow.cfg;
            cfg.successors(block)
                .iter()
                .any(|&to| region.contains(to) && to != region.header && cfg.is_back_edge(block, to))
        };
        if region.blocks.iter().any(goes_back) {
            return Err(Obstacle::InnerLoop);
        } else if evolution.recurrences.is_empty() {
            return Err(Obstacle::Uncounted);
        }
        let mut carried = function.blocks[region.header].phis.iter().zip(&function.edge(evolution.latch).args);
        if carried.any(|(&phi, &next)| evolution.recurrence(phi).is_none() && is_tangled(function, phi, next)) {
            return Err(Obstacle::Carried);
        }
        let (mut counted_exits, mut counter) = (evolution.counted_exits(function), None);
        if counted_exits.is_empty() && region.exits().count() == 1 {
            counter = take_as_unwrapped(&mut evolution, function);
            counted_exits = evolution.counted_exits(function);
            if counted_exits.is_empty() {
                (counter, evolution.unwrapped) = (None, None);
            }
        }
        let is_early = |&exit: &EdgeAt| counted_exits.iter().all(|counted| counted.test.failed() != exit);
        let early_exits = region.exits().filter(is_early).collect();
        let mut body = Body { region, evolution, counted_exits, early_exits, counter, trips: None };
        if body.counted_exits.is_empty() && body.early_exits.is_empty() {
            return Err(Obstacle::Uncounted);
        }
        if let (Some(exit), 1) = (body.last_exit(function), body.counted_exits.len()) {
            body.trips = exit.known_passes(&body.evolution, function).and_then(|passes| passes.checked_add(1));
        }
        let is_short = body.trips.is_some_and(|trips| trips < FEWEST_TRIPS.into());
        if is_short || body.evolution.is_expected_to_end_within(function, FEWEST_TRIPS) {
            return Err(Obstacle::FewTrips);
        }
        Ok(body)
    }

    /// The test at the end of a trip, if it is known on which trip that fails.
    pub fn last_exit(&self, function: &Function) -> Option<&Exit> {
        let is_last =
            |exit: &&Exit| exit.test.passed == self.evolution.latch && exit.is_exact(&self.evolution, function);
        self.counted_exits.first().filter(is_last)
    }

    pub fn bit(&self, block: Block) -> Blocks {
        1 << self.region.position(block)
    }

    /// Whether every whole trip passes one of these blocks.
    pub fn always_passes(&self, blocks: Blocks) -> bool {
        let mut avoiding: Blocks = 0;
        for (at, &block) in self.region.blocks.iter().enumerate().filter(|(at, _)| blocks >> at & 1 == 0) {
            let is_avoiding = |&from: &Block| avoiding & self.bit(from) != 0;
            if at == 0 || self.region.flow.cfg.predecessors(block).iter().any(is_avoiding) {
                avoiding |= 1 << at;
            }
        }
        avoiding & self.bit(self.evolution.latch.from) == 0
    }
}

/// If the latch tests a narrow counter that is extended, takes it that this does not wrap.
fn take_as_unwrapped(evolution: &mut Evolution, function: &Function) -> Option<Wrapping> {
    let tested = function[evolution.latch_test(function)?.left];
    let counter = *evolution.recurrences.iter().find(|it| [it.phi, it.next].contains(&tested.a()))?;
    let wrapping = Wrapping::of(evolution, function, counter.phi, tested.op).filter(|it| it.step > 0)?;
    evolution.unwrapped = Some((counter, tested.op));
    Some(wrapping)
}

/// Fails for a pinned node that no step can do.
fn check(function: &Function, value: Value) -> Result<(), Obstacle> {
    let node = &function[value];
    let moved = match node.op {
        Op::Load | Op::Store if !node.access().is_plain() => return Err(Obstacle::Volatile),
        Op::Load | Op::Freeze => node.ty,
        Op::Store => function.ty(node.b()),
        Op::Switch if function.switches[node.aux() as usize].len() > MOST_CASES => return Err(Obstacle::TooLarge),
        Op::Switch => function.ty(node.a()),
        Op::Jump | Op::Branch | Op::Assume | Op::ScopeStart => return Ok(()),
        // A loop keeps a root only for the sake of a call.
        Op::Call | Op::Invoke | Op::RootSet | Op::RootGet => return Err(Obstacle::Call),
        Op::AtomicRmw | Op::CmpXchg | Op::Fence => return Err(Obstacle::Volatile),
        Op::MaskedLoad | Op::MaskedStore | Op::EffectIntrinsic => return Err(Obstacle::AlreadyVectors),
        Op::Opaque if node.ty.is_float() => return Err(Obstacle::StrictFloats),
        op if op.is_division() => return Err(Obstacle::Division),
        op => return Err(Obstacle::Operation(op.name())),
    };
    match lane_type(moved, function.word) {
        _ if moved.is_vector() => Err(Obstacle::AlreadyVectors),
        Some(lane) if lane != Type::I1 || node.op == Op::Freeze => Ok(()),
        _ => Err(Obstacle::Type),
    }
}
