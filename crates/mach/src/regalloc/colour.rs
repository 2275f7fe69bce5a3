//! Plans a register for each range.
//!
//! Ranges that an edge, a phi or a two-address instruction connects are coalesced into groups. The groups that span
//! blocks choose first, hottest first, and the others then in program order. A group takes the register that costs the
//! fewest copies, claims it wherever it is free, and sends the rest of its ranges back into the queue. Since no point has
//! more ranges than registers, one word for each point stands in for an interference graph.

use super::coalesce::{Affinity, Coalescer, Interval};
use super::demands::narrow;
use super::fast_path::FastPath;
use super::ranges::{Range, RangeId, Ranges, Start};
use super::spill::can_commute;
use super::survey::{Point, STEP, Shape, Survey};
use crate::{Constraint, Facts, Function, Inst, Machine, Opcode, Reg, RegSet};
use chordal_base::Table;
use std::collections::BinaryHeap;

/// A range that cannot have its group's register is copied into another, and back.
const DETOUR_COST: f32 = 2.0;
/// A range that waits for a later round may not find a register that serves it throughout.
const POSTPONEMENT_COST: f32 = 0.5;
/// A copy takes room even if it hardly ever runs.
const SIZE_COST: f32 = 0.02;
/// A callee-saved register is saved and restored once for each call of the function.
const OPENING_COST: f32 = 2.0;
/// Either input of a commutative instruction will do, so phis get to say which.
const COMMUTATIVE_SHARE: f32 = 0.45;
/// Missing a preference costs only a longer encoding.
const PREFERENCE_SHARE: f32 = 0.2;
/// After so many choices, what is left of a group is up to the assigner.
const MOST_ROUNDS: u8 = 4;

/// What the instructions around a range mean for its register.
#[derive(Clone, Copy)]
struct Preference {
    /// In any of these it would have to move.
    avoided: RegSet,
    /// The registers that its own operands are fixed to.
    fixed: RegSet,
}

/// A constrained instruction, as the ranges that meet it see it.
#[derive(Clone, Copy)]
struct Obstacle {
    point: Point,
    read: RegSet,
    destroyed: RegSet,
}

/// The registers at one point.
#[derive(Clone, Copy, Default)]
struct Occupancy {
    claimed: RegSet,
    /// Some range would save a copy by having them.
    desired: RegSet,
}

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
    preferences: Table<RangeId, Preference>,
    obstacles: Vec<Obstacle>,
    points: Vec<Occupancy>,
    /// The registers that cost nothing more to use.
    opened: RegSet,
    members: Vec<RangeId>,
    /// By a set's least range: first its size, then its end in `members`.
    group_ends: Vec<u32>,
    queue: BinaryHeap<Group>,
    local: Vec<Group>,
    /// For the members of the group at hand: the registers that they cannot have.
    blocked: Table<RangeId, RegSet>,
    fast_path: FastPath,
}

impl Colours {
    pub fn gather_preferences(&mut self, machine: &Machine, function: &Function, survey: &Survey, ranges: &Ranges) {
        self.preferences.reset(ranges.all.len(), Preference { avoided: RegSet::EMPTY, fixed: RegSet::EMPTY });
        self.points.clear();
        self.points.resize(survey.point_count as usize, Occupancy::default());
        self.opened = survey.allocatable - machine.callee_saved;
        let mut next = 0;
        for &block in survey.order() {
            self.obstacles.clear();
            let points = (survey.blocks[block].entry + STEP..).step_by(STEP as usize);
            for (point, index) in points.zip(function.blocks[block].insts.range()) {
                if survey.shapes[index] == Shape::Constrained {
                    self.note_constraints(function, ranges, &function.insts[index], point);
                }
            }
            let own = ranges.all.values()[next..].iter().take_while(|range| range.block == block).count();
            if !self.obstacles.is_empty() {
                (next..next + own).for_each(|id| self.meet_obstacles(RangeId(id as u32), &ranges.all.values()[id]));
            }
            next += own;
        }
    }

    fn note_constraints(&mut self, function: &Function, ranges: &Ranges, inst: &Inst, point: Point) {
        let clobbers = function.set(inst.clobbers);
        let mut obstacle = Obstacle { point, read: RegSet::EMPTY, destroyed: clobbers };
        let operands = function.operands_of(inst);
        for (operand, range) in operands.iter().zip(&ranges.of_operands[inst.operands.range()]) {
            let Some(range) = range.get() else { continue };
            let preference = &mut self.preferences[range];
            let constraint = match operand.constraint {
                Constraint::Tied(at) => operands[usize::from(at)].constraint,
                own => own,
            };
            match constraint {
                Constraint::Fixed(reg) => {
                    preference.fixed.insert(reg);
                    (if operand.is_def() { &mut obstacle.destroyed } else { &mut obstacle.read }).insert(reg);
                }
                Constraint::Limited(set) => preference.avoided |= RegSet(!function.set(set).0),
                _ => {}
            }
        }
        for (operand, range) in operands.iter().zip(&ranges.of_operands[inst.operands.range()]) {
            if operand.is_def() && self.preferences[*range].fixed.is_empty() {
                self.preferences[*range].avoided |= obstacle.destroyed;
            }
        }
        self.obstacles.push(obstacle);
    }

    fn meet_obstacles(&mut self, id: RangeId, range: &Range) {
        if range.starts == Start::Void {
            return;
        }
        let preference = &mut self.preferences[id];
        let first = self.obstacles.partition_point(|obstacle| obstacle.point < range.start);
        for obstacle in self.obstacles[first..].iter().take_while(|obstacle| obstacle.point < range.end) {
            let defines = range.starts == Start::Definition && obstacle.point == range.start;
            preference.avoided |= obstacle.read - preference.fixed;
            if obstacle.point + 1 < range.end && !defines {
                preference.avoided |= obstacle.destroyed;
            }
        }
        let desired = preference.fixed - preference.avoided;
        if !desired.is_empty() {
            self.points[range.start as usize..range.end as usize].iter_mut().for_each(|point| point.desired |= desired);
        }
    }

    pub fn plan(
        &mut self,
        machine: &Machine,
        function: &Function,
        survey: &Survey,
        ranges: &mut Ranges,
        coalescer: &mut Coalescer,
    ) {
        self.fast_path.compute(machine, function, survey);
        for (id, _) in ranges.all.iter().filter(|(_, range)| self.fast_path.contains(range.block)) {
            self.preferences[id].avoided |= machine.callee_saved;
        }
        self.blocked.values_mut().resize(ranges.all.len(), RegSet::EMPTY);
        coalescer.reset(ranges.all.len());
        find_affinities(machine, function, survey, ranges, coalescer);
        coalescer.run(ranges.all.iter().filter(|(_, range)| range.starts != Start::Void).map(|(id, range)| Interval {
            node: id.0,
            start: range.start,
            end: range.end,
            weight: DETOUR_COST * function.blocks[range.block].frequency,
        }));
        self.form_groups(function, ranges, coalescer);
        let mut next_local = 0;
        while let Some(group) = self.queue.pop().or_else(|| {
            next_local += 1;
            self.local.get(next_local - 1).copied()
        }) {
            let reg = self.choose(machine, function, survey, ranges, group);
            self.claim(function, ranges, group, reg);
        }
    }

    fn form_groups(&mut self, function: &Function, ranges: &Ranges, coalescer: &mut Coalescer) {
        let live = || ranges.all.iter().filter(|(_, range)| range.starts != Start::Void).map(|(id, _)| id);
        self.group_ends.clear();
        self.group_ends.resize(ranges.all.len(), 0);
        live().for_each(|id| self.group_ends[coalescer.sets.find(id.0) as usize] += 1);
        let mut total = 0;
        for end in &mut self.group_ends {
            total += std::mem::replace(end, total);
        }
        self.members.resize(total as usize, RangeId::NONE);
        for id in live() {
            let end = &mut self.group_ends[coalescer.sets.find(id.0) as usize];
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
                self.enqueue(function, ranges, group);
            }
            start = end;
        }
    }

    fn enqueue(&mut self, function: &Function, ranges: &Ranges, group: Group) {
        let members = self.members[group.start as usize..group.end as usize].iter().map(|&id| &ranges.all[id]);
        let volume: f32 =
            members.map(|range| function.blocks[range.block].frequency * (range.end - range.start) as f32).sum();
        self.queue.push(Group { priority: volume.to_bits(), ..group });
    }

    #[inline]
    fn occupancy(&self, start: Point, end: Point) -> Occupancy {
        self.points[start as usize..end as usize].iter().fold(Occupancy::default(), |all, point| Occupancy {
            claimed: all.claimed | point.claimed,
            desired: all.desired | point.desired,
        })
    }

    fn choose(
        &mut self,
        machine: &Machine,
        function: &Function,
        survey: &Survey,
        ranges: &Ranges,
        group: Group,
    ) -> Option<Reg> {
        let members = &self.members[group.start as usize..group.end as usize];
        let class = usize::from(ranges.all[members[0]].class);
        let regs = survey.regs[class];
        let (mut free, mut somewhere_free, mut desired, mut fixed) =
            (regs, RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        for &id in members {
            let (range, preference) = (&ranges.all[id], self.preferences[id]);
            let occupancy = self.occupancy(range.start, range.end);
            let blocked = occupancy.claimed | preference.avoided;
            self.blocked[id] = blocked;
            free -= blocked;
            somewhere_free |= regs - blocked;
            desired |= occupancy.desired;
            fixed |= preference.fixed - blocked;
        }
        let order = machine.classes[class].order;
        let plainly_best = if (fixed & regs).is_empty() { free & self.opened } else { RegSet::EMPTY };
        if !plainly_best.is_empty() {
            return first_in(order, narrow(plainly_best, regs - desired));
        }
        if members.len() == 1 {
            let wanted = narrow(narrow(free, fixed), self.opened);
            return first_in(order, narrow(wanted, regs - desired));
        }
        let mut costs = [0.0f32; 64];
        let mut charge =
            |regs: RegSet, cost: f32| (regs & somewhere_free).iter().for_each(|reg| costs[reg.index()] += cost);
        for &id in members {
            let (range, blocked) = (&ranges.all[id], self.blocked[id]);
            let frequency = function.blocks[range.block].frequency;
            charge(blocked, POSTPONEMENT_COST * frequency);
            charge(self.preferences[id].fixed - blocked, -frequency - SIZE_COST);
            if range.starts != Start::Entry {
                continue;
            }
            for edge in &survey.incoming[range.block] {
                let Some(source) = ranges.source(edge.edge as usize, range.block, id) else { continue };
                match ranges.all[source].planned {
                    Reg::NONE if members.binary_search(&source).is_err() => {}
                    Reg::NONE => charge(RegSet(self.blocked[source].0 ^ blocked.0), edge.frequency + SIZE_COST),
                    planned => charge(RegSet::from(planned) - blocked, -edge.frequency - SIZE_COST),
                }
            }
        }
        (somewhere_free - self.opened).iter().for_each(|reg| costs[reg.index()] += OPENING_COST);
        let least = somewhere_free.iter().map(|reg| costs[reg.index()]).fold(f32::INFINITY, f32::min);
        let cheapest: RegSet = somewhere_free.iter().filter(|reg| costs[reg.index()] <= least).collect();
        first_in(order, narrow(cheapest, regs - desired))
    }

    fn claim(&mut self, function: &Function, ranges: &mut Ranges, group: Group, reg: Option<Reg>) {
        let Some(reg) = reg else { return };
        self.opened.insert(reg);
        let (mut left, mut claimed_until) = (group.start, 0);
        for at in group.start as usize..group.end as usize {
            let id = self.members[at];
            let blocked = self.blocked[id];
            let range = &mut ranges.all[id];
            let points = &mut self.points[range.start as usize..range.end as usize];
            // The members of a group may overlap where the code is cold.
            if blocked.contains(reg)
                || range.start < claimed_until && points.iter().any(|point| point.claimed.contains(reg))
            {
                self.members[left as usize] = id;
                left += 1;
                continue;
            }
            points.iter_mut().for_each(|point| point.claimed.insert(reg));
            claimed_until = claimed_until.max(range.end);
            range.planned = reg;
        }
        if left > group.start && group.round + 1 < MOST_ROUNDS {
            self.enqueue(function, ranges, Group { end: left, round: group.round + 1, ..group });
        }
    }

    /// The best of `free` for a range from `now` on: its planned register, or else one that upsets few other plans.
    #[inline]
    pub fn pick(&self, machine: &Machine, id: RangeId, range: &Range, now: Point, free: RegSet) -> Reg {
        if range.planned != Reg::NONE && free.contains(range.planned) {
            return range.planned;
        }
        self.improvise(machine, id, range, now, free)
    }

    fn improvise(&self, machine: &Machine, id: RangeId, range: &Range, now: Point, free: RegSet) -> Reg {
        let (preference, occupancy) = (self.preferences[id], self.occupancy(now.min(range.end), range.end));
        let unclaimed = narrow(narrow(free, free - preference.avoided), free - occupancy.claimed);
        let best = narrow(narrow(narrow(unclaimed, preference.fixed), self.opened), free - occupancy.desired);
        let order = machine.classes[usize::from(range.class)].order;
        first_in(order, best).or(best.first()).expect("the spiller left a register free")
    }

    /// Whether a range would have to leave `reg` again, or would push another range out of it.
    pub fn is_unfit(&self, id: RangeId, range: &Range, now: Point, reg: Reg) -> bool {
        (self.preferences[id].avoided | self.occupancy(now.min(range.end), range.end).claimed).contains(reg)
    }
}

#[inline]
fn first_in(order: &[Reg], set: RegSet) -> Option<Reg> {
    order.iter().copied().find(|&reg| set.contains(reg))
}

fn find_affinities(
    machine: &Machine,
    function: &Function,
    survey: &Survey,
    ranges: &Ranges,
    coalescer: &mut Coalescer,
) {
    for &block in survey.order() {
        for edge in &survey.incoming[block] {
            for (source, entry) in ranges.links(edge.edge as usize, block) {
                let Some(source) = ranges.leaves(source).filter(|_| ranges.all[entry].starts == Start::Entry) else {
                    continue;
                };
                if ranges.all[source].value == ranges.all[entry].value {
                    coalescer.sets.join(source.0, entry.0);
                } else {
                    coalescer.affinities.push(Affinity { nodes: [source.0, entry.0], weight: edge.frequency });
                }
            }
        }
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
                    coalescer.affinities.push(Affinity { nodes: [of_operands[at].0, range.0], weight });
                }
            }
        }
    }
}
