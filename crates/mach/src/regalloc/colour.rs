//! Plans a register for each range.
//!
//! Ranges that an edge, a phi or a two-address instruction connects are coalesced into groups. The groups that span
//! blocks choose first, hottest first, and the others then in program order. A group takes the register that costs the
//! fewest copies, claims it wherever it is free, and sends the rest of its ranges back into the queue.
//!
//! The call makes the group of `i` and `j` take a callee-saved register:
//!
//! ```text
//! loop(i):                            loop(r3):
//!     call f                              call f
//!     j = add i, 1                        r3 = add r3, 1
//!     branch loop(j), exit                branch loop(r3), exit
//! ```

use super::coalesce::{Affinity, Coalescer, Interval};
use super::demands::narrow;
use super::fast_path::FastPath;
use super::preferences::{Preferences, first_in};
use super::ranges::{End, RangeId, Ranges, Start};
use super::spill::can_commute;
use super::survey::Survey;
use crate::{Constraint, Facts, Function, Machine, Opcode, Reg, RegSet};
use chordal_base::Table;
use std::collections::BinaryHeap;

/// A range that cannot have its group's register is copied into another, and back.
const DETOUR_COST: f32 = 2.0;
/// A range that waits for a later round may not find a register that serves it throughout.
const POSTPONEMENT_COST: f32 = 0.5;
/// A copy takes room even if it hardly ever runs.
pub(super) const SIZE_COST: f32 = 0.25;
/// A callee-saved register is saved and restored once for each call of the function.
const OPENING_COST: f32 = 2.0;
/// Either input of a commutative instruction will do, so phis get to say which.
const COMMUTATIVE_SHARE: f32 = 0.45;
/// Missing a preference costs only a longer encoding.
const PREFERENCE_SHARE: f32 = 0.2;
/// After so many choices, what is left of a group is planned range by range.
const MOST_ROUNDS: u8 = 4;

/// Some of [`Colours::members`], waiting for a register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    priority: u32,
    start: u32,
    end: u32,
    round: u8,
}

#[derive(Default)]
pub(super) struct Colours {
    /// Those between an instruction's result and its inputs.
    pub ties: Vec<Affinity>,
    members: Vec<RangeId>,
    /// By a set's least range: first its size, then its end in `members`.
    group_ends: Vec<u32>,
    /// The groups that span blocks, the hottest last.
    spanning: Vec<Group>,
    /// What is left of those that have chosen.
    remainders: BinaryHeap<Group>,
    local: Vec<Group>,
    /// For the members of the group at hand: the registers that they cannot have.
    blocked: Table<RangeId, RegSet>,
    fast_path: FastPath,
}

impl Colours {
    /// Coalesces the ranges, and queues the groups for [`Colours::plan`].
    pub fn form_groups(
        &mut self,
        machine: &Machine,
        function: &Function,
        survey: &Survey,
        ranges: &Ranges,
        coalescer: &mut Coalescer,
    ) {
        coalescer.reset(ranges.all.len());
        self.ties.clear();
        find_affinities(machine, function, survey, ranges, coalescer, &mut self.ties);
        coalescer.run(ranges.all.iter().filter(|(_, range)| range.starts != Start::Void).map(|(id, range)| Interval {
            node: id.0,
            start: range.start,
            end: range.end,
            weight: DETOUR_COST * function.blocks[range.block].frequency,
        }));
        self.list_groups(function, ranges, coalescer);
    }

    /// Lets each of the groups that were formed last choose its register.
    pub fn plan(
        &mut self,
        machine: &Machine,
        function: &Function,
        survey: &Survey,
        ranges: &mut Ranges,
        preferences: &mut Preferences,
    ) {
        self.fast_path.compute(machine, function, survey);
        for (id, _) in ranges.all.iter().filter(|(_, range)| self.fast_path.contains(range.block)) {
            preferences.of[id].avoided |= function.frame.saved.kept;
        }
        self.blocked.values_mut().resize(ranges.all.len(), RegSet::EMPTY);
        let mut next_local = 0;
        while let Some(group) = self.hottest().or_else(|| {
            next_local += 1;
            self.local.get(next_local - 1).copied()
        }) {
            let reg = self.choose(machine, function, survey, ranges, preferences, group);
            self.claim(function, ranges, preferences, group, reg);
        }
    }

    fn hottest(&mut self) -> Option<Group> {
        if self.remainders.peek() > self.spanning.last() { self.remainders.pop() } else { self.spanning.pop() }
    }

    fn list_groups(&mut self, function: &Function, ranges: &Ranges, coalescer: &mut Coalescer) {
        let live = || ranges.all.iter().filter(|(_, range)| range.starts != Start::Void).map(|(id, _)| id);
        self.group_ends.clear();
        self.group_ends.resize(ranges.all.len(), 0);
        let sets = coalescer.sets.flatten();
        live().for_each(|id| self.group_ends[sets[id.index()] as usize] += 1);
        let mut total = 0;
        for end in &mut self.group_ends {
            total += std::mem::replace(end, total);
        }
        self.members.resize(total as usize, RangeId::NONE);
        for id in live() {
            let end = &mut self.group_ends[sets[id.index()] as usize];
            self.members[*end as usize] = id;
            *end += 1;
        }
        self.local.clear();
        let mut start = 0;
        for at in 0..self.group_ends.len() {
            let end = self.group_ends[at];
            if end == start {
                continue;
            }
            let group = Group { priority: 0, start, end, round: 0 };
            let [first, last] = [start, end - 1].map(|at| &ranges.all[self.members[at as usize]]);
            if first.block == last.block && first.starts != Start::Entry {
                self.local.push(group);
            } else {
                self.spanning.push(self.weighed(function, ranges, group));
            }
            start = end;
        }
        self.spanning.sort_unstable_by_key(|group| u64::from(group.priority) << 32 | u64::from(group.start));
    }

    fn weighed(&self, function: &Function, ranges: &Ranges, group: Group) -> Group {
        let members = self.members[group.start as usize..group.end as usize].iter().map(|&id| &ranges.all[id]);
        let volume: f32 =
            members.map(|range| function.blocks[range.block].frequency * (range.end - range.start) as f32).sum();
        Group { priority: volume.to_bits(), ..group }
    }

    fn choose(
        &mut self,
        machine: &Machine,
        function: &Function,
        survey: &Survey,
        ranges: &Ranges,
        preferences: &Preferences,
        group: Group,
    ) -> Option<Reg> {
        let members = &self.members[group.start as usize..group.end as usize];
        let class = usize::from(ranges.all[members[0]].class);
        let regs = survey.regs[class];
        let (mut free, mut somewhere_free, mut desired, mut fixed) =
            (regs, RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        for &id in members {
            let (range, preference) = (&ranges.all[id], preferences.of[id]);
            let occupancy = preferences.occupancy.along(range);
            let blocked = occupancy.claimed | preference.avoided;
            self.blocked[id] = blocked;
            free -= blocked;
            somewhere_free |= regs - blocked;
            desired |= occupancy.desired;
            fixed |= preference.fixed - blocked;
        }
        let (order, suited) = (machine.classes[class].order, preferences.suited(machine, ranges, members));
        let best_of = |set| first_in(order, narrow(narrow(set, regs - desired), suited));
        // Only a register that an operand is fixed to can beat one that is free throughout.
        if members.len() == 1 || !free.is_empty() && (fixed & regs).is_empty() {
            return best_of(narrow(narrow(free, fixed), preferences.opened));
        }
        let candidates = if free.is_empty() { somewhere_free } else { free | (fixed & regs) };
        let mut costs = [0.0f32; 64];
        let mut charge =
            |regs: RegSet, cost: f32| (regs & candidates).iter().for_each(|reg| costs[reg.index()] += cost);
        for &id in members {
            let (range, blocked) = (&ranges.all[id], self.blocked[id]);
            let frequency = function.blocks[range.block].frequency;
            charge(blocked, POSTPONEMENT_COST * frequency);
            charge(preferences.of[id].fixed - blocked, -frequency - SIZE_COST);
            if range.starts != Start::Entry || candidates == free && group.round == 0 {
                continue;
            }
            for edge in &survey.incoming[range.block] {
                let Some(source) = ranges.source(edge.edge as usize, range.block, id) else { continue };
                let parting = RegSet(self.blocked[source].0 ^ blocked.0) & candidates;
                match ranges.all[source].planned {
                    Reg::NONE if parting.is_empty() || members.binary_search(&source).is_err() => {}
                    Reg::NONE => charge(parting, edge.frequency + SIZE_COST),
                    planned => charge(RegSet::from(planned) - blocked, -edge.frequency - SIZE_COST),
                }
            }
        }
        // A group that has to leave every open register somewhere opens another in any case.
        if !(free & preferences.opened).is_empty() {
            charge(regs - preferences.opened, OPENING_COST);
        }
        let least = candidates.iter().map(|reg| costs[reg.index()]).fold(f32::INFINITY, f32::min);
        let cheapest: RegSet = candidates.iter().filter(|reg| costs[reg.index()] <= least).collect();
        best_of(cheapest)
    }

    fn claim(
        &mut self,
        function: &Function,
        ranges: &mut Ranges,
        preferences: &mut Preferences,
        group: Group,
        reg: Option<Reg>,
    ) {
        let Some(reg) = reg else { return };
        preferences.opened.insert(reg);
        let (mut left, mut claimed_until) = (group.start, 0);
        for at in group.start as usize..group.end as usize {
            let id = self.members[at];
            let blocked = self.blocked[id];
            let range = &mut ranges.all[id];
            // The members of a group may overlap where the code is cold.
            let overlaps = range.start < claimed_until && preferences.occupancy.along(range).claimed.contains(reg);
            if blocked.contains(reg) || overlaps {
                self.members[left as usize] = id;
                left += 1;
                continue;
            }
            preferences.occupancy.claim(range, reg);
            claimed_until = claimed_until.max(range.end);
        }
        if left > group.start && group.round + 1 < MOST_ROUNDS {
            self.remainders.push(self.weighed(function, ranges, Group { end: left, round: group.round + 1, ..group }));
        }
    }
}

fn find_affinities(
    machine: &Machine,
    function: &Function,
    survey: &Survey,
    ranges: &Ranges,
    coalescer: &mut Coalescer,
    ties: &mut Vec<Affinity>,
) {
    ranges.for_each_link(|source, entry, weight| {
        let (from, to) = (&ranges.all[source], &ranges.all[entry]);
        if (from.ends == End::Exit) & (to.starts == Start::Entry) {
            if from.value == to.value {
                coalescer.sets.join(source.0, entry.0);
            } else {
                coalescer.affinities.push(Affinity { nodes: [source.0, entry.0], weight });
            }
        }
    });
    for &block in survey.order() {
        let frequency = function.blocks[block].frequency;
        for inst in function.insts_of(block) {
            let (operands, of_operands) = (function.operands_of(inst), &ranges.of_operands[inst.operands.range()]);
            for (result, &range) in operands.iter().zip(of_operands).take_while(|(operand, _)| operand.is_def()) {
                let (at, share) = match result.constraint {
                    Constraint::Tied(at) => (usize::from(at), 1.0),
                    _ if inst.opcode == Opcode::COPY => (1, 1.0),
                    Constraint::Prefers(at) => (usize::from(at), PREFERENCE_SHARE),
                    _ => continue,
                };
                let Some(made) = ranges.all.get(range) else { continue };
                let hands_over = |at: usize| {
                    ranges
                        .all
                        .get(of_operands[at])
                        .is_some_and(|input| input.end <= made.start && input.class == made.class)
                };
                let commutes = at == 1 && machine.facts(inst.opcode).facts.contains(Facts::COMMUTES);
                let either = commutes && can_commute(function, inst) && hands_over(2);
                let weight = frequency * if either && hands_over(1) { share * COMMUTATIVE_SHARE } else { share };
                for at in hands_over(at).then_some(at).into_iter().chain(either.then_some(2)) {
                    let nodes = [of_operands[at].0, range.0];
                    coalescer.affinities.push(Affinity { nodes, weight });
                    ties.push(Affinity { nodes, weight: (frequency + SIZE_COST) * share });
                }
            }
        }
    }
}
