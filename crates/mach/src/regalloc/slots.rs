//! Gives a slot to each value that is ever in memory.
//!
//! A slot belongs to its value wherever that value is live. A memory phi shares with its arguments where it can, which
//! removes the move from the edge. Then such webs share whenever one ends before the other starts.
//!
//! ```text
//! b1: spill a; jump b3(a)             b1: spill a, slot0; jump b3
//! b2: spill b; jump b3(b)             b2: spill b, slot0; jump b3
//! b3(p): reload p                     b3: reload p, slot0
//!     spill c                             spill c, slot0          p has ended
//! ```

use super::coalesce::{Affinity, Coalescer, Interval};
use super::liveness::Liveness;
use super::second_return::SecondReturns;
use super::stores::Stores;
use super::survey::{Point, STEP, Survey};
use crate::{Block, Function, Machine, Slot, SlotInfo, VReg};
use chordal_base::Table;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The values that share a slot for the sake of phis.
#[derive(Clone, Copy)]
struct Web {
    start: Point,
    end: Point,
    bytes: u8,
    slot: Slot,
}

/// With which others a value may share its slot.
#[derive(Clone, Copy, PartialEq)]
enum Sharing {
    Any,
    /// Only those of its web, since a call that it is live across may return twice.
    Web,
    None,
}

/// The latest interval of a value.
#[derive(Clone, Copy, Default)]
struct Life {
    start: Point,
    /// Zero until the walk meets the value.
    end: Point,
    /// Its position in [`Stores::slotted`], if it has one.
    node: u32,
}

#[derive(Default)]
pub(super) struct Slots {
    /// `NONE` for a value that is never stored.
    pub of: Table<VReg, Slot>,
    lives: Table<VReg, Life>,
    intervals: Vec<Interval>,
    second_returns: SecondReturns,
    /// By position in [`Stores::slotted`].
    sharing: Vec<Sharing>,
    webs: Vec<Web>,
    order: Vec<u32>,
    /// For each size, the slots by when they become free.
    pools: [BinaryHeap<Reverse<(Point, Slot)>>; 4],
}

impl Slots {
    pub fn assign(
        &mut self,
        machine: &Machine,
        function: &mut Function,
        survey: &Survey,
        liveness: &Liveness,
        stores: &Stores,
        coalescer: &mut Coalescer,
    ) {
        self.of.reset(function.values.len(), Slot::NONE);
        if stores.slotted.is_empty() {
            return;
        }
        self.lives.reset(function.values.len(), Life::default());
        self.intervals.clear();
        // After a second return from `setjmp`, a slot may be read at any time.
        let shares = |value: VReg| !function.frame.returns_twice && !survey.values[value].homebound;
        for (node, &value) in (0..).zip(&stores.slotted) {
            self.lives[value].node = node;
        }
        if !stores.slotted.iter().any(|&value| shares(value)) {
            for &value in &stores.slotted {
                self.of[value] = new_slot(machine, function, function.values[value].bytes.next_power_of_two().max(4));
            }
            return;
        }
        survey.order().iter().for_each(|&block| self.find_intervals(function, survey, liveness, stores, block));
        stores.slotted.iter().for_each(|&value| self.restart(stores, value, 0));
        self.sharing.clear();
        self.sharing
            .extend(stores.slotted.iter().map(|&value| if shares(value) { Sharing::Any } else { Sharing::None }));
        if function.frame.may_return_twice {
            self.await_second_returns(machine, function, survey, stores);
        }
        let shares = |value: VReg| self.sharing[self.lives[value].node as usize] != Sharing::None;
        coalescer.reset(stores.slotted.len());
        for transfer in stores.transfers.iter().filter(|transfer| transfer.target != VReg::NONE) {
            let values = [transfer.value, transfer.target];
            if values[0] != values[1] && values.iter().all(|&value| stores.has_slot.contains(value) && shares(value)) {
                coalescer
                    .affinities
                    .push(Affinity { nodes: values.map(|value| self.lives[value].node), weight: transfer.cost });
            }
        }
        if !coalescer.affinities.is_empty() {
            self.intervals.sort_unstable_by_key(|interval| (interval.start, interval.node));
        }
        coalescer.run(self.intervals.iter().copied());
        self.webs.clear();
        self.webs.resize(stores.slotted.len(), Web { start: Point::MAX, end: 0, bytes: 0, slot: Slot::NONE });
        for interval in &self.intervals {
            let value = stores.slotted[interval.node as usize];
            let (start, end) = if self.sharing[interval.node as usize] == Sharing::Any {
                (interval.start, interval.end)
            } else {
                (0, Point::MAX)
            };
            let web = &mut self.webs[coalescer.sets.find(interval.node) as usize];
            (web.start, web.end) = (web.start.min(start), web.end.max(end));
            web.bytes = web.bytes.max(function.values[value].bytes);
        }
        self.pack(machine, function);
        for (node, &value) in (0..).zip(&stores.slotted) {
            self.of[value] = self.webs[coalescer.sets.find(node) as usize].slot;
        }
    }

    /// Follows the lives of all values, since telling those with slots from the others would take longer.
    fn find_intervals(
        &mut self,
        function: &Function,
        survey: &Survey,
        liveness: &Liveness,
        stores: &Stores,
        block: Block,
    ) {
        let (entry, end) = (survey.blocks[block].entry, survey.blocks[block].end);
        for &value in liveness.live_in[block].iter().chain(function.phis_of(block)) {
            // A value that is live across the border with the block before keeps its interval.
            if self.lives[value].end != entry {
                self.restart(stores, value, entry);
            }
            self.lives[value].end = entry + 1;
        }
        for (point, inst) in (entry + STEP..).step_by(STEP as usize).zip(function.insts_of(block)) {
            for operand in function.operands_of(inst).iter().filter(|operand| operand.value != VReg::NONE) {
                let life = &mut self.lives[operand.value];
                life.start = if operand.is_def() { point + 1 } else { life.start };
                life.end = point + 1 + Point::from(operand.is_def());
            }
        }
        for edge in function.edges_of(block) {
            let args = function.args_of(edge).iter().filter(|&&arg| arg != VReg::NONE);
            liveness.live_in[edge.to].iter().for_each(|&value| self.lives[value].end = end);
            args.for_each(|&value| self.lives[value].end = end);
        }
    }

    /// Keeps the slots of the values that a second return would read.
    fn await_second_returns(&mut self, machine: &Machine, function: &Function, survey: &Survey, stores: &Stores) {
        self.second_returns.find(machine, function, survey);
        let mut in_web = vec![false; function.values.len()];
        for transfer in stores.transfers.iter().filter(|each| each.target != VReg::NONE && each.target != each.value) {
            in_web[transfer.target.index()] = true;
            in_web[transfer.value.index()] = true;
        }
        let mut crossing = self.intervals.clone();
        crossing.retain(|interval| !self.second_returns.within(interval).is_empty());
        crossing.sort_by_key(|interval| interval.node);
        for live in crossing.chunk_by(|a, b| a.node == b.node) {
            let (value, sharing) = (stores.slotted[live[0].node as usize], &mut self.sharing[live[0].node as usize]);
            let is_followed = *sharing == Sharing::Any
                && in_web[value.index()]
                && self.second_returns.extend(function, survey, value, live, &mut self.intervals).is_some();
            *sharing = if is_followed { Sharing::Web } else { Sharing::None };
        }
        // The coalescer would take two intervals of one value that overlap for a conflict, and count them all.
        self.intervals.sort_unstable_by_key(|interval| (interval.node, interval.start));
        self.intervals.dedup_by(|next, last| {
            let touches = next.node == last.node && next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
    }

    /// Records a value's interval so far, if it has a slot, and starts another.
    fn restart(&mut self, stores: &Stores, value: VReg, start: Point) {
        let life = &mut self.lives[value];
        if life.end != 0 && stores.has_slot.contains(value) {
            self.intervals.push(Interval { node: life.node, start: life.start, end: life.end, weight: f32::INFINITY });
        }
        life.start = start;
    }

    fn pack(&mut self, machine: &Machine, function: &mut Function) {
        self.order.clear();
        self.order.extend((0..self.webs.len() as u32).filter(|&web| self.webs[web as usize].bytes != 0));
        self.order.sort_unstable_by_key(|&web| (self.webs[web as usize].start, web));
        self.pools.iter_mut().for_each(BinaryHeap::clear);
        for &web in &self.order {
            let web = &mut self.webs[web as usize];
            let bytes = web.bytes.next_power_of_two().max(4);
            let pool = &mut self.pools[bytes.ilog2() as usize - 2];
            web.slot = match pool.peek() {
                Some(&Reverse((free_from, slot))) if free_from <= web.start => {
                    pool.pop();
                    slot
                }
                _ => new_slot(machine, function, bytes),
            };
            pool.push(Reverse((web.end, web.slot)));
        }
    }
}

/// A spill slot makes the frame need realignment only where that takes no register away.
pub(super) fn new_slot(machine: &Machine, function: &mut Function, bytes: u8) -> Slot {
    let (size, frame) = (u32::from(bytes), &function.frame);
    let may_realign = (frame.frame_pointer || frame.reserves_frame_pointer) && !frame.dynamic;
    let align = if may_realign { size } else { size.min(machine.frame.stack_align) };
    function.spill_slots += 1;
    function.slots.push(SlotInfo::new(bytes.into(), align))
}
