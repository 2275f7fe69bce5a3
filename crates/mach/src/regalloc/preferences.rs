//! What speaks for and against each register for a range: its constraints, those that it lives through, and the plans of
//! other ranges.
//!
//! ```text
//! a = ..              a avoids the registers that the call destroys
//! b = ..              b would like r0, which saves a copy
//! call f(b in r0)
//! use a
//! ```

use super::demands::narrow;
use super::occupancy::{Occupancies, Occupancy};
use super::ranges::{Range, RangeId, Ranges, Start};
use super::survey::{Handling, Point, STEP, Survey};
use crate::{Constraint, Function, Inst, InstFlags, Machine, Reg, RegSet};
use chordal_base::Table;

/// A short register is held for at most so many instructions for each one that it shortens. Measured on RISC-V, code
/// is smallest anywhere from 24 to 80.
const SHORT_REGISTER_SPAN: u32 = 32;

/// A range off its plan looks this far ahead, so that moving it again and again in a huge block is not quadratic.
const MOST_OUTLOOK: Point = 512;

/// What the instructions around a range mean for its register.
#[derive(Clone, Copy)]
pub(super) struct Preference {
    /// In any of these it would have to move.
    pub avoided: RegSet,
    /// The registers that its own operands are fixed to.
    pub fixed: RegSet,
    /// How many of its instructions a short register may shorten.
    shortened: u32,
}

/// A constrained instruction, as the ranges that meet it see it.
#[derive(Clone, Copy)]
struct Obstacle {
    point: Point,
    read: RegSet,
    destroyed: RegSet,
}

#[derive(Default)]
pub(super) struct Preferences {
    pub of: Table<RangeId, Preference>,
    /// The registers that cost nothing more to use.
    pub opened: RegSet,
    pub occupancy: Occupancies,
    obstacles: Vec<Obstacle>,
}

impl Preferences {
    pub fn gather(&mut self, function: &Function, survey: &Survey, ranges: &Ranges) {
        self.of.reset(ranges.all.len(), Preference { avoided: RegSet::EMPTY, fixed: RegSet::EMPTY, shortened: 0 });
        self.occupancy.reset(survey);
        self.opened = survey.allocatable - function.frame.saved.kept;
        for &block in survey.order() {
            self.obstacles.clear();
            let points = (survey.blocks[block].entry + STEP..).step_by(STEP as usize);
            for (point, index) in points.zip(function.blocks[block].insts.range()) {
                if function.insts[index].flags.contains(InstFlags::SHORTENS) {
                    let own = ranges.of_operands[function.insts[index].operands.range()].iter();
                    own.filter_map(|range| range.get()).for_each(|range| self.of[range].shortened += 1);
                }
                if survey.handlings[index] == Handling::Constrained {
                    self.note_constraints(function, ranges, &function.insts[index], point);
                }
            }
            if !self.obstacles.is_empty() {
                ranges.of_block(block).for_each(|id| self.meet_obstacles(id, &ranges.all[id]));
            }
        }
    }

    fn note_constraints(&mut self, function: &Function, ranges: &Ranges, inst: &Inst, point: Point) {
        let clobbers = function.set(inst.clobbers);
        let mut obstacle = Obstacle { point, read: RegSet::EMPTY, destroyed: clobbers };
        let operands = function.operands_of(inst);
        for (operand, range) in operands.iter().zip(&ranges.of_operands[inst.operands.range()]) {
            let Some(range) = range.get() else { continue };
            let preference = &mut self.of[range];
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
            if operand.is_def() && self.of[*range].fixed.is_empty() {
                self.of[*range].avoided |= obstacle.destroyed;
            }
        }
        self.obstacles.push(obstacle);
    }

    fn meet_obstacles(&mut self, id: RangeId, range: &Range) {
        if range.starts == Start::Void {
            return;
        }
        let preference = &mut self.of[id];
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
            self.occupancy.desire(range, desired);
        }
    }

    /// The short registers for ranges that gain enough from one for the time that they hold it, and else the others.
    #[inline]
    pub fn suited(&self, machine: &Machine, ranges: &Ranges, members: &[RangeId]) -> RegSet {
        if machine.short_registers.is_empty() {
            return RegSet::EMPTY;
        }
        let shortened: u32 = members.iter().map(|&id| self.of[id].shortened).sum();
        let length: u32 = members.iter().map(|&id| ranges.all[id].end - ranges.all[id].start).sum();
        let gains = shortened.saturating_mul(SHORT_REGISTER_SPAN * STEP) >= length;
        RegSet(if gains { machine.short_registers.0 } else { !machine.short_registers.0 })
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
        let (preference, occupancy) = (self.of[id], self.outlook(range, now));
        let unclaimed = narrow(narrow(free, free - preference.avoided), free - occupancy.claimed);
        let best = narrow(narrow(narrow(unclaimed, preference.fixed), self.opened), free - occupancy.desired);
        let order = machine.classes[usize::from(range.class)].order;
        first_in(order, best).or(best.first()).expect("the spiller left a register free")
    }

    fn outlook(&self, range: &Range, now: Point) -> Occupancy {
        self.occupancy.between(range.block, now.min(range.end), range.end.min(now + MOST_OUTLOOK))
    }

    /// Whether a range would have to leave `reg` again, or would push another range out of it.
    pub fn is_unfit(&self, id: RangeId, range: &Range, now: Point, reg: Reg) -> bool {
        (self.of[id].avoided | self.outlook(range, now).claimed).contains(reg)
    }
}

#[inline]
pub(super) fn first_in(order: &[Reg], set: RegSet) -> Option<Reg> {
    order.iter().copied().find(|&reg| set.contains(reg))
}
