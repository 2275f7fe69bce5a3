//! Completes the plan, and then removes its hottest copies within a budget.
//!
//! A range that found no register takes one that is free where it starts, from ranges that start later. To remove a copy,
//! one of its ends takes the other's register. Whatever overlaps it in that register takes its old one, and so on; ranges
//! that are joined by a hot link go along, and cold links are cut. Such a trade keeps the plan valid, and is made only if
//! it lowers the cost.
//!
//! `j` takes the register of `i`, and `t`, which had it, takes that of `j`:
//!
//! ```text
//! loop(i in r0):                      loop(i in r0):
//!     j in r1 = add i, 1                  j in r0 = add i, 1
//!     t in r0 = load j; use t             t in r1 = load j; use t
//!     r0 = copy r1; jump loop             jump loop
//! ```

use super::coalesce::Affinity;
use super::colour::SIZE_COST;
use super::demands::narrow;
use super::preferences::Preferences;
use super::ranges::{End, RangeId, Ranges, Start};
use super::survey::{STEP, Survey};
use crate::{Function, Machine, Reg, RegSet};
use chordal_base::{BitSet, Groups};

/// A link is cut, not followed, if it has less than this share of the weight of the copy at hand.
const FOLLOWED_SHARE: f32 = 0.3;
/// How many ranges one trade may involve, for a copy that runs once for each call. Hotter ones may have more.
const TRADE_SIZE: f32 = 12.0;
const LARGEST_TRADE: f32 = 400.0;
/// The trades of a function may look at one range for every so many that it has, and at `LEAST_BUDGET` more.
const RANGES_PER_VISIT: usize = 4;
const LEAST_BUDGET: usize = 100;
/// The copies come hottest first, and few functions have hot ones enough for this.
const MOST_BUDGET: usize = 1 << 15;
/// A long range, or one in a block with many edges, counts as several.
const POINTS_PER_VISIT: usize = 64;
const EDGES_PER_VISIT: usize = 8;

#[derive(Default)]
pub(super) struct Recolourer {
    ties: Groups<RangeId, (RangeId, f32)>,
    copies: Vec<Affinity>,
    /// The ranges of the trade at hand, or those that are still without a plan.
    work: Vec<RangeId>,
    trading: BitSet<RangeId>,
    found: Vec<RangeId>,
    /// The links that leave the trade so far: from, to and weight.
    border: Vec<(RangeId, RangeId, f32)>,
    budget: usize,
}

impl Recolourer {
    pub fn run(
        &mut self,
        machine: &Machine,
        function: &Function,
        survey: &Survey,
        ranges: &mut Ranges,
        preferences: &mut Preferences,
        ties: &[Affinity],
    ) {
        self.complete(machine, survey, ranges, preferences);
        self.find_copies(ranges, ties);
        if self.copies.is_empty() {
            return;
        }
        let both_ways = |tie: &Affinity| {
            let [a, b] = tie.nodes.map(RangeId);
            [(a, (b, tie.weight)), (b, (a, tie.weight))]
        };
        self.ties.collect(ranges.all.len(), ties.iter().flat_map(both_ways));
        self.trading.reset(ranges.all.len());
        self.budget = (LEAST_BUDGET + ranges.all.len() / RANGES_PER_VISIT).min(MOST_BUDGET);
        self.copies.sort_unstable_by_key(|copy| (!copy.weight.to_bits(), copy.nodes));
        for at in 0..self.copies.len() {
            let Affinity { nodes, weight } = self.copies[at];
            let [a, b] = nodes.map(RangeId);
            for ends in [[a, b], [b, a]] {
                let pair = ends.map(|id| ranges.all[id].planned);
                if pair[0] == pair[1] || self.budget == 0 {
                    break;
                }
                let gain = self.gather_trade(function, survey, ranges, preferences, ends, weight);
                if gain.is_some_and(|gain| gain > weight * 0.01) {
                    self.trade(ranges, preferences, pair);
                }
                self.work.drain(..).for_each(|id| self.trading.remove(id));
            }
        }
    }

    fn complete(&mut self, machine: &Machine, survey: &Survey, ranges: &mut Ranges, preferences: &mut Preferences) {
        for first in ranges.all.keys() {
            if ranges.all[first].planned == Reg::NONE && ranges.all[first].starts != Start::Void {
                self.work.push(first);
            }
            while let Some(id) = self.work.pop() {
                let range = &ranges.all[id];
                let taken = preferences.occupancy.claimed_at(range.block, range.start);
                let candidates = survey.regs[usize::from(range.class)] - taken - preferences.of[id].avoided;
                if candidates.is_empty() {
                    continue;
                }
                // The register that stays free the longest.
                let free = (range.start..range.end).fold(candidates, |free, point| {
                    narrow(free, free - preferences.occupancy.claimed_at(range.block, point))
                });
                let reg = preferences.pick(machine, id, range, range.start, free);
                self.find_overlaps(ranges, preferences, id, reg);
                for other in self.found.drain(..) {
                    preferences.occupancy.withdraw(&mut ranges.all[other]);
                    // The others are still to come.
                    self.work.extend((other < first).then_some(other));
                }
                preferences.occupancy.claim(&mut ranges.all[id], reg);
            }
        }
    }

    fn find_copies(&mut self, ranges: &Ranges, ties: &[Affinity]) {
        self.copies.clear();
        let plans = |nodes: [u32; 2]| nodes.map(|node| ranges.all[RangeId(node)].planned);
        let differ = |nodes| matches!(plans(nodes), [a, b] if a != b && a != Reg::NONE && b != Reg::NONE);
        // Of the two ties of a commutative instruction, one is enough.
        for of_result in ties.chunk_by(|a, b| a.nodes[1] == b.nodes[1]) {
            if of_result.iter().all(|tie| differ(tie.nodes)) {
                self.copies.extend(of_result);
            }
        }
        ranges.for_each_link(|source, entry, frequency| {
            let nodes = [source.0, entry.0];
            if differ(nodes) && ranges.all[entry].starts == Start::Entry {
                self.copies.push(Affinity { nodes, weight: frequency + SIZE_COST });
            }
        });
    }

    /// Fills `work` with the ranges that must or should trade if the first end takes the second's register, and returns
    /// what that gains.
    fn gather_trade(
        &mut self,
        function: &Function,
        survey: &Survey,
        ranges: &Ranges,
        preferences: &Preferences,
        [mover, anchor]: [RangeId; 2],
        weight: f32,
    ) -> Option<f32> {
        let pair = RegSet::of(&[ranges.all[mover].planned, ranges.all[anchor].planned]);
        let traded = |id: RangeId| (pair - ranges.all[id].planned.into()).first().expect("the two registers differ");
        let most = (TRADE_SIZE * weight.max(1.0).sqrt()).min(LARGEST_TRADE) as usize;
        let (mut next, mut gain) = (0, 0.0);
        self.border.clear();
        self.enlist(mover);
        while let Some(&id) = self.work.get(next) {
            let (range, preference, new) = (&ranges.all[id], preferences.of[id], traded(id));
            if self.trading.contains(anchor) || preference.avoided.contains(new) || next > most {
                return None;
            }
            next += 1;
            let edges = survey.incoming[range.block].len() + function.blocks[range.block].edges.len();
            self.budget = self
                .budget
                .saturating_sub(1 + edges / EDGES_PER_VISIT + (range.end - range.start) as usize / POINTS_PER_VISIT);
            let fixed = |reg| f32::from(preference.fixed.contains(reg));
            gain += (fixed(new) - fixed(range.planned)) * (function.blocks[range.block].frequency + SIZE_COST);
            self.find_overlaps(ranges, preferences, id, new);
            while let Some(other) = self.found.pop() {
                self.enlist(other);
            }
            let first = self.border.len();
            self.border.extend(self.ties[id].iter().map(|&(other, weight)| (id, other, weight)));
            if range.starts == Start::Entry {
                for edge in &survey.incoming[range.block] {
                    let source = ranges.source(edge.edge as usize, range.block, id);
                    self.border.extend(source.map(|source| (id, source, edge.frequency + SIZE_COST)));
                }
            }
            if range.ends == End::Exit {
                ranges.for_each_successor(id, |entry, frequency| self.border.push((id, entry, frequency + SIZE_COST)));
            }
            for at in first..self.border.len() {
                let (_, other, link) = self.border[at];
                if ranges.all[other].planned == range.planned && link >= weight * FOLLOWED_SHARE {
                    self.enlist(other);
                }
            }
        }
        for &(id, other, link) in self.border.iter().filter(|&&(_, other, _)| !self.trading.contains(other)) {
            let matches = |reg| f32::from(ranges.all[other].planned == reg);
            gain += link * (matches(traded(id)) - matches(ranges.all[id].planned));
        }
        Some(gain)
    }

    fn enlist(&mut self, id: RangeId) {
        if self.trading.insert(id) {
            self.work.push(id);
        }
    }

    fn trade(&mut self, ranges: &mut Ranges, preferences: &mut Preferences, [a, b]: [Reg; 2]) {
        self.work.sort_unstable_by_key(|&id| ranges.all[id].planned == b);
        let had_a = self.work.partition_point(|&id| ranges.all[id].planned == a);
        self.work.iter().for_each(|&id| preferences.occupancy.withdraw(&mut ranges.all[id]));
        for (at, &id) in self.work.iter().enumerate() {
            preferences.occupancy.claim(&mut ranges.all[id], if at < had_a { b } else { a });
        }
    }

    /// Appends to `found` the ranges that overlap `id` and plan on `reg`.
    fn find_overlaps(&mut self, ranges: &Ranges, preferences: &Preferences, id: RangeId, reg: Reg) {
        let range = &ranges.all[id];
        if !preferences.occupancy.along(range).claimed.contains(reg) {
            return;
        }
        let overlaps = |&other: &RangeId| {
            let other = &ranges.all[other];
            other.planned == reg && other.start < range.end && range.start < other.end
        };
        let before = self.found.len();
        self.found.extend(ranges.entries(range.block).filter(overlaps));
        let inner = ranges.blocks[range.block].inner;
        let earlier =
            ranges.all.values()[inner.range()].partition_point(|other| other.start / STEP < range.start / STEP);
        let split = inner.start + earlier as u32;
        let later = (split..inner.end).map(RangeId).take_while(|&other| ranges.all[other].start <= range.end);
        self.found.extend(later.filter(overlaps));
        let covers_start = self.found[before..].iter().any(|&other| ranges.all[other].start <= range.start);
        if !covers_start && preferences.occupancy.claimed_at(range.block, range.start).contains(reg) {
            self.found.extend((inner.start..split).rev().map(RangeId).find(overlaps));
        }
    }
}
