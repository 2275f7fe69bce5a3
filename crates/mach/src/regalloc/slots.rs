//! Gives a slot to each value that is ever in memory.
//!
//! A slot belongs to its value wherever that value is live. A memory phi shares with its arguments where it can, which
//! removes the move from the edge. Then such webs share whenever one ends before the other starts.

use super::coalesce::{Affinity, Coalescer, Interval};
use super::liveness::Liveness;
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

#[derive(Default)]
pub(super) struct Slots {
    /// `NONE` for a value that is never stored.
    pub of: Table<VReg, Slot>,
    /// Of a value with a slot: its position in [`Stores::slotted`], and its latest interval.
    nodes: Table<VReg, (u32, u32)>,
    intervals: Vec<Interval>,
    webs: Vec<Web>,
    order: Vec<u32>,
    /// For each size, the slots by when they become free.
    pools: [BinaryHeap<Reverse<(Point, Slot)>>; 3],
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
        self.nodes.reset(function.values.len(), (0, 0));
        self.intervals.clear();
        // After a second return from `setjmp`, a slot may be read at any time.
        let shares = |value: VReg| !function.frame.returns_twice && !survey.values[value].homebound;
        for (node, &value) in (0..).zip(&stores.slotted) {
            self.nodes[value].0 = node;
        }
        survey.order().iter().for_each(|&block| self.find_intervals(function, survey, liveness, stores, block));
        coalescer.reset(stores.slotted.len());
        for transfer in stores.transfers.iter().filter(|transfer| transfer.target != VReg::NONE) {
            let values = [transfer.value, transfer.target];
            if values[0] != values[1] && values.iter().all(|&value| stores.has_slot.contains(value) && shares(value)) {
                coalescer
                    .affinities
                    .push(Affinity { nodes: values.map(|value| self.nodes[value].0), weight: transfer.cost });
            }
        }
        coalescer.run(self.intervals.iter().copied());
        self.webs.clear();
        self.webs.resize(stores.slotted.len(), Web { start: Point::MAX, end: 0, bytes: 0, slot: Slot::NONE });
        for interval in &self.intervals {
            let value = stores.slotted[interval.node as usize];
            let (start, end) = if shares(value) { (interval.start, interval.end) } else { (0, Point::MAX) };
            let web = &mut self.webs[coalescer.sets.find(interval.node) as usize];
            (web.start, web.end) = (web.start.min(start), web.end.max(end));
            web.bytes = web.bytes.max(function.values[value].bytes);
        }
        self.pack(machine, function);
        for (node, &value) in (0..).zip(&stores.slotted) {
            self.of[value] = self.webs[coalescer.sets.find(node) as usize].slot;
        }
    }

    fn find_intervals(
        &mut self,
        function: &Function,
        survey: &Survey,
        liveness: &Liveness,
        stores: &Stores,
        block: Block,
    ) {
        let (entry, end) = (survey.blocks[block].entry, survey.blocks[block].end);
        let slotted = |&value: &VReg| value != VReg::NONE && stores.has_slot.contains(value);
        for value in liveness.live_in[block].iter().chain(function.phis_of(block)).copied().filter(slotted) {
            self.start(value, entry);
        }
        for (point, inst) in (entry + STEP..).step_by(STEP as usize).zip(function.insts_of(block)) {
            for operand in function.operands_of(inst).iter().filter(|operand| slotted(&operand.value)) {
                if operand.is_def() {
                    self.start(operand.value, point + 1)
                } else {
                    self.extend(operand.value, point + 1)
                }
            }
        }
        for edge in function.edges_of(block) {
            for value in liveness.live_in[edge.to].iter().chain(function.args_of(edge)).copied().filter(slotted) {
                self.extend(value, end);
            }
        }
    }

    /// A value that is live across the border with the block before keeps its interval.
    fn start(&mut self, value: VReg, start: Point) {
        let (node, latest) = self.nodes[value];
        if let Some(latest) = self.intervals.get_mut(latest as usize).filter(|it| (it.node, it.end) == (node, start)) {
            latest.end = start + 1;
            return;
        }
        self.nodes[value].1 = self.intervals.len() as u32;
        self.intervals.push(Interval { node, start, end: start + 1, weight: f32::INFINITY });
    }

    fn extend(&mut self, value: VReg, end: Point) {
        self.intervals[self.nodes[value].1 as usize].end = end;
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

/// A spill slot never makes the frame need realignment, which would take a register away.
pub(super) fn new_slot(machine: &Machine, function: &mut Function, bytes: u8) -> Slot {
    function.spill_slots += 1;
    function.slots.push(SlotInfo { size: bytes.into(), align: machine.frame.stack_align.min(bytes.into()) })
}
