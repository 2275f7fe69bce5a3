//! Assigns the operands of an instruction with fixed registers, limited sets, clobbers or several results.
//!
//! Values stay where they are unless a constraint is really violated. Whatever must move, or be loaded, does so in one
//! parallel move before the instruction. If moving little leaves no room, the spiller's solution is taken, which does.
//!
//! The count must be in r1, which holds `x`:
//!
//! ```text
//! x in r1, n in r2                    swap r1, r2
//! y = shl x, n{=r1}                   r2 = shl r2, r1
//! ```

use super::assign::Walk;
use super::demands::{Choice, narrow};
use super::journal::Cause;
use super::parallel_move::Place;
use super::ranges::{End, RangeId};
use super::survey::STEP;
use crate::{Block, Inst, Reg, RegSet};
use smallvec::SmallVec;

/// The ranges that live through an instruction, each with its register across it.
type Survivors = SmallVec<[(RangeId, Reg); 32]>;

impl Walk<'_> {
    pub(super) fn constrained(&mut self, inst: &Inst, is_terminator: bool) {
        let memory_form = self.memory_form(inst);
        let (ranges, after) = (&*self.ranges, self.point + 1);
        let input = |index: usize| ranges.all.get(ranges.of_operands[index]).map(|range| range.end > after);
        self.demands.gather(self.out.machine, self.out.function, &self.survey.regs, inst, input);
        let mut survivors = Survivors::new();
        let held = self.occupied.iter().map(|reg| self.occupants[reg.index()]);
        survivors.extend(held.filter(|&id| ranges.all[id].end > after).map(|id| (id, ranges.all[id].reg)));
        let surviving: RegSet = survivors.iter().map(|&(_, reg)| reg).collect();
        for demand in self.demands.list.iter().filter(|demand| demand.stays) {
            let loaded = (ranges.of_operands[demand.input as usize], Reg::NONE);
            if ranges.all[loaded.0].reg == Reg::NONE && !survivors.contains(&loaded) {
                survivors.push(loaded);
            }
        }
        if !(self.solve_gently(surviving) && self.place_survivors(&mut survivors)) {
            let operands = &self.out.function.operands;
            for demand in &mut self.demands.list {
                demand.allowed =
                    operands[if demand.reads() { demand.input } else { demand.result } as usize].reg.into();
            }
            let fits = self.demands.solve_tightly() && self.place_survivors(&mut survivors);
            assert!(fits, "the spiller's solution leaves room for what it kept");
        }
        self.demands.write(self.out.function);
        self.permute(&survivors);
        self.out.finish(inst, memory_form);
        self.occupied = RegSet::EMPTY;
        survivors.iter().for_each(|&(id, reg)| self.occupy(id, reg));
        self.take_results(inst, is_terminator);
    }

    /// Nothing may come before `ARRIVE`, and its registers are ones that the call before it destroys.
    pub(super) fn arrive(&mut self, block: Block, inst: &Inst) {
        self.out.finish(inst, None);
        self.point -= STEP;
        self.take_entries(block);
        self.point += STEP;
        self.take_results(inst, false);
    }

    /// Looks for a solution that leaves the inputs, and the values in `surviving`, where they are.
    fn solve_gently(&mut self, surviving: RegSet) -> bool {
        let Walk { out, preferences, ranges, demands, occupied, point, .. } = self;
        demands.solve(|&Choice { demand, candidates, shared, destroyed, .. }| {
            let id = ranges.of_operands[if demand.writes() { demand.result } else { demand.input } as usize];
            let mut best = narrow(candidates, candidates - surviving);
            if demand.reads() {
                let now = ranges.all[ranges.of_operands[demand.input as usize]].reg;
                if now != Reg::NONE && candidates.contains(now) && !(demand.writes() && demand.stays) {
                    return now;
                }
                best = narrow(narrow(best, shared), best - *occupied);
                best = if demand.stays { narrow(best, best - destroyed) } else { best };
            }
            preferences.pick(out.machine, id, &ranges.all[id], *point, best)
        })
    }

    /// Finds each survivor a register that the instruction leaves alone, or one in which it only reads that value.
    fn place_survivors(&self, survivors: &mut Survivors) -> bool {
        let regs = self.survey.regs;
        let harbours = |id: RangeId| self.demands.harbours(self.ranges.all[id].value, self.survey.allocatable);
        let mut spare = self.demands.spare(self.survey.allocatable);
        if survivors.iter().all(|&(id, reg)| reg != Reg::NONE && (spare | harbours(id)).contains(reg)) {
            return true;
        }
        let mut slack = regs.map(|regs| (spare & regs).len());
        for &(id, _) in survivors.iter().filter(|&&(id, _)| harbours(id).is_empty()) {
            let slack = &mut slack[usize::from(self.ranges.all[id].class)];
            let Some(less) = slack.checked_sub(1) else { return false };
            *slack = less;
        }
        for (id, reg) in survivors.iter_mut() {
            let (harbours, slack) = (harbours(*id), &mut slack[usize::from(self.ranges.all[*id].class)]);
            if *reg != Reg::NONE && spare.contains(*reg) && (harbours.is_empty() || *slack > 0) {
                *slack -= usize::from(!harbours.is_empty());
                spare.remove(*reg);
            } else if *reg == Reg::NONE || !harbours.contains(*reg) {
                *reg = harbours.first().unwrap_or(Reg::NONE);
            }
        }
        for (id, reg) in survivors.iter_mut().filter(|(_, reg)| *reg == Reg::NONE) {
            *reg = self.pick(*id, spare & regs[usize::from(self.ranges.all[*id].class)]);
            spare.remove(*reg);
        }
        true
    }

    fn permute(&mut self, survivors: &Survivors) {
        let (mut filled, mut held) = (RegSet::EMPTY, RegSet::EMPTY);
        let inputs = self.demands.list.iter().filter(|demand| demand.reads());
        let inputs = inputs.map(|demand| (self.ranges.of_operands[demand.input as usize], demand.reg, Cause::Input));
        for (id, to, cause) in inputs.chain(survivors.iter().map(|&(id, reg)| (id, reg, Cause::Displaced))) {
            let range = &self.ranges.all[id];
            if range.reg == to {
                held.insert(to);
            } else if !filled.contains(to) {
                let from = if range.reg == Reg::NONE { self.out.home(range.value) } else { Place::Reg(range.reg) };
                self.out.request(range.value, from, Place::Reg(to), cause);
            }
            filled.insert(to);
        }
        self.out.flush(held);
    }

    /// Starts the results' ranges, and moves those that are in the wrong registers for their plans.
    fn take_results(&mut self, inst: &Inst, is_terminator: bool) {
        let mut misplaced = RegSet::EMPTY;
        for index in inst.operands.range() {
            let (operand, id) = (self.out.function.operands[index], self.ranges.of_operands[index]);
            if operand.is_def() {
                self.begin(id, operand.reg);
                let range = &self.ranges.all[id];
                if range.reg != Reg::NONE && ![Reg::NONE, range.reg].contains(&range.planned) && !is_terminator {
                    let must_move =
                        range.ends == End::Exit || self.preferences.is_unfit(id, range, self.point + 1, range.reg);
                    misplaced |= if must_move { range.reg.into() } else { RegSet::EMPTY };
                }
            }
        }
        let planned = |reg: Reg| self.ranges.all[self.occupants[reg.index()]].planned;
        while let Some(stuck) = misplaced.iter().find(|&reg| (self.occupied - misplaced).contains(planned(reg))) {
            misplaced.remove(stuck);
        }
        if misplaced.is_empty() {
            return;
        }
        let moving: Survivors = misplaced.iter().map(|reg| (self.occupants[reg.index()], planned(reg))).collect();
        self.occupied -= misplaced;
        let held = self.occupied;
        for (id, reg) in moving {
            let range = &self.ranges.all[id];
            self.out.request(range.value, Place::Reg(range.reg), Place::Reg(reg), Cause::Result);
            self.occupy(id, reg);
        }
        self.out.flush(held);
    }
}
