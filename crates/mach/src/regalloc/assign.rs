//! The walk that gives each operand its register and writes the allocated code.
//!
//! Blocks go in reverse postorder. A range takes its planned register if that is free, and otherwise any that is; the
//! spiller made sure that there is one. [`constrained`](super::constrained) handles the instructions that may need
//! values moved, and [`edges`](super::edges) the ways from one block to the next.
//!
//! With a plan of r0 for `a` and `c`, and r1 for `b`, which is in its slot:
//!
//! ```text
//! a = load p              r0 = load p
//!                         r1 = reload slot0
//! c = sub a, b            r0 = sub r0, r1
//! ```

use super::demands::Demands;
use super::emit::Emitter;
use super::journal::Cause;
use super::parallel_move::{ParallelMove, Place, Room};
use super::preferences::Preferences;
use super::ranges::{End, RangeId, Ranges, Start};
use super::slots::Slots;
use super::spill::{can_commute, can_fold};
use super::stats::Stats;
use super::stores::Stores;
use super::survey::{Handling, Point, STEP, Survey};
use crate::{Block, Constraint, Facts, Function, Inst, Machine, MemoryForm, Reg, RegSet, Slot, SourcePos, Span};
use chordal_base::BitSet;

/// What the earlier steps decided.
pub(super) struct Plan<'a> {
    pub survey: &'a Survey,
    pub stores: &'a Stores,
    pub slots: &'a Slots,
    pub preferences: &'a Preferences,
}

#[derive(Default)]
pub(super) struct Assigner {
    parallel: ParallelMove,
    demands: Demands,
    entered: BitSet<Block>,
}

impl Assigner {
    pub fn run(&mut self, machine: &Machine, function: &mut Function, plan: Plan<'_>, ranges: &mut Ranges) -> Stats {
        let Plan { survey, stores, slots, preferences } = plan;
        let mut original = std::mem::replace(&mut function.insts, std::mem::take(&mut function.spare_insts));
        function.insts.reserve(original.len() + original.len() / 4);
        self.entered.reset(function.blocks.len());
        let mut widest = [0, 0];
        function
            .values
            .values()
            .iter()
            .for_each(|info| widest[info.class as usize] = info.bytes.max(widest[info.class as usize]));
        // Writing a callee-saved register could make the function save it, or build its frame sooner.
        let scratch = survey.regs.map(|regs| super::demands::narrow(regs, regs - function.frame.saved.kept));
        let mut out = Emitter {
            machine,
            function,
            original: &original,
            survey,
            slots,
            parallel: &mut self.parallel,
            room: Room { scratch, widest },
            temporaries: [Slot::NONE; 2],
            stats: Stats::default(),
            journal: std::mem::take(&mut ranges.journal),
            frequency: 1.0,
            position: SourcePos::NONE,
        };
        stores.memory_phis.iter().for_each(|&frequency| out.stats.spilled_phis.add(1, frequency));
        let mut walk = Walk {
            out,
            survey,
            stores,
            preferences,
            ranges,
            demands: &mut self.demands,
            entered: &mut self.entered,
            occupants: [RangeId::NONE; 64],
            occupied: RegSet::EMPTY,
            point: 0,
        };
        survey.order().iter().for_each(|&block| walk.block(block));
        let stats = walk.out.stats;
        ranges.journal = walk.out.journal;
        function.blocks.values_mut().iter_mut().for_each(|block| block.phis = Span::EMPTY);
        function.edges.iter_mut().for_each(|edge| edge.args = Span::EMPTY);
        function.lists.clear();
        original.clear();
        function.spare_insts = original;
        stats
    }
}

pub(super) struct Walk<'a> {
    pub out: Emitter<'a>,
    pub survey: &'a Survey,
    pub stores: &'a Stores,
    pub preferences: &'a Preferences,
    pub ranges: &'a mut Ranges,
    pub demands: &'a mut Demands,
    /// The blocks whose entries have their registers.
    pub entered: &'a mut BitSet<Block>,
    /// By register, for those of `occupied`.
    pub occupants: [RangeId; 64],
    pub occupied: RegSet,
    /// Where the current instruction reads.
    pub point: Point,
}

impl Walk<'_> {
    fn block(&mut self, block: Block) {
        let (data, original) = (self.out.function.blocks[block], self.out.original);
        let start = self.out.function.insts.len() as u32;
        (self.out.frequency, self.out.position) = (data.frequency, original[data.insts.start as usize].position);
        self.point = self.survey.blocks[block].entry;
        self.occupied = RegSet::EMPTY;
        self.enter(block);
        let arrives = self.survey.blocks[block].arrives;
        if !arrives {
            self.take_entries(block);
        }
        for index in data.insts.range() {
            let inst = &original[index];
            (self.point, self.out.position) = (self.point + STEP, inst.position);
            match self.survey.handlings[index] {
                _ if arrives && index == data.insts.start as usize => self.arrive(block, inst),
                Handling::Dropped => {}
                Handling::Plain => self.plain(inst),
                Handling::Constrained => self.constrained(inst, index + 1 == data.insts.end as usize),
            }
        }
        self.leave(block, start);
    }

    /// Occupies the registers of the ranges that start at the block's entry.
    pub fn take_entries(&mut self, block: Block) {
        for id in self.ranges.entries(block) {
            let range = &self.ranges.all[id];
            if range.starts == Start::Entry {
                self.begin(id, range.on_entry);
            }
        }
    }

    fn plain(&mut self, inst: &Inst) {
        let form = self.memory_form(inst);
        for index in inst.operands.range() {
            let id = self.ranges.of_operands[index];
            if id != RangeId::NONE && self.out.function.operands[index].is_use() {
                if self.ranges.all[id].reg == Reg::NONE {
                    let (value, reg) = (self.ranges.all[id].value, self.pick(id, self.free_for(id)));
                    self.out.put(value, self.out.home(value), Place::Reg(reg), Cause::Use);
                    self.occupy(id, reg);
                }
                self.out.function.operands[index].reg = self.ranges.all[id].reg;
            }
        }
        let first = inst.operands.start as usize;
        let Some(&result) = self.out.function.operands_of(inst).first().filter(|operand| operand.is_def()) else {
            self.release_inputs(inst);
            return self.out.finish(inst, form);
        };
        let id = self.ranges.of_operands[first];
        let reg = if let Constraint::Tied(at) = result.constraint {
            let reg = self.tie(inst, id, first + usize::from(at));
            self.release_inputs(inst);
            reg
        } else {
            self.release_inputs(inst);
            self.pick(id, self.free_for(id))
        };
        self.out.function.operands[first].reg = reg;
        if matches!(result.constraint, Constraint::Prefers(1)) && self.commutes(inst) {
            let operands = &mut self.out.function.operands[inst.operands.range()];
            if form.is_none() && operands[2].reg == reg {
                operands.swap(1, 2);
            }
        }
        self.out.finish(inst, form);
        self.begin(id, reg);
    }

    /// Finds the register that a result shares with the input at `index`, and copies the input there if need be.
    fn tie(&mut self, inst: &Inst, result: RangeId, index: usize) -> Reg {
        let planned = self.ranges.all[result].planned;
        if index == inst.operands.start as usize + 1 && self.commutes(inst) {
            let merit = |index: usize| {
                let input = self.ranges.all.get(self.ranges.of_operands[index]);
                input.filter(|input| input.end <= self.point + 1).map(|input| input.reg == planned)
            };
            if merit(index + 1) > merit(index) {
                self.out.function.operands.swap(index, index + 1);
                self.ranges.of_operands.swap(index, index + 1);
            }
        }
        let (input, made) = (&self.ranges.all[self.ranges.of_operands[index]], &self.ranges.all[result]);
        let (value, from, free) = (input.value, input.reg, self.free_for(result));
        let lives_on = input.end > self.point + 1;
        if !lives_on {
            let can_follow_plan = planned != Reg::NONE && free.contains(planned);
            if !can_follow_plan
                || made.ends != End::Exit && !self.preferences.is_unfit(result, made, self.point + 1, from)
            {
                return from;
            }
        }
        let reg = self.pick(result, free);
        self.out.put(value, Place::Reg(from), Place::Reg(reg), Cause::Tie { lives_on });
        self.out.function.operands[index].reg = reg;
        reg
    }

    #[inline]
    fn commutes(&self, inst: &Inst) -> bool {
        self.out.machine.facts(inst.opcode).facts.contains(Facts::COMMUTES) && can_commute(self.out.function, inst)
    }

    /// The memory form that the spiller chose, or else one for a value that would be loaded for this use alone.
    #[inline]
    pub fn memory_form(&mut self, inst: &Inst) -> Option<MemoryForm> {
        let memory_forms = &self.out.machine.facts(inst.opcode).memory_forms;
        let of_operands = &mut self.ranges.of_operands[inst.operands.range()];
        let operands = self.out.function.operands_of(inst);
        let mut found = None;
        for form in memory_forms.iter().flatten() {
            let at = usize::from(form.operand);
            if !operands.get(at).is_some_and(|operand| operand.is_use()) {
                continue;
            }
            let Some(range) = self.ranges.all.get(of_operands[at]) else { return Some(*form) };
            let is_single = range.reg == Reg::NONE && range.end <= self.point + 1;
            if is_single && can_fold(self.out.machine, self.out.function, self.survey, inst, form) {
                found = found.or(Some(*form));
            }
        }
        found.inspect(|form| of_operands[usize::from(form.operand)] = RangeId::NONE)
    }

    #[inline]
    pub fn free_for(&self, id: RangeId) -> RegSet {
        self.survey.regs[usize::from(self.ranges.all[id].class)] - self.occupied
    }

    #[inline]
    pub fn pick(&self, id: RangeId, free: RegSet) -> Reg {
        self.preferences.pick(self.out.machine, id, &self.ranges.all[id], self.point, free)
    }

    #[inline]
    pub fn occupy(&mut self, id: RangeId, reg: Reg) {
        self.ranges.all[id].reg = reg;
        self.occupants[reg.index()] = id;
        self.occupied.insert(reg);
    }

    /// Starts a range whose value is now in `reg`, with its store if it has one.
    #[inline]
    pub fn begin(&mut self, id: RangeId, reg: Reg) {
        let range = &self.ranges.all[id];
        if range.stores && !self.survey.values[range.value].origin.floats() {
            self.out.put(range.value, Place::Reg(reg), self.out.home(range.value), Cause::Store);
        }
        if range.ends == End::Exit || range.end > self.point + STEP {
            self.occupy(id, reg);
        }
    }

    #[inline]
    fn release_inputs(&mut self, inst: &Inst) {
        for &id in &self.ranges.of_operands[inst.operands.range()] {
            if let Some(range) = self.ranges.all.get(id).filter(|range| range.end <= self.point + 1) {
                self.occupied.remove(range.reg);
            }
        }
    }
}
