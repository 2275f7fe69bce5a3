//! Belady's rule: when registers run out, evict the value whose next use is furthest for what evicting it costs.
//!
//! One walk in reverse postorder keeps a working set of values in registers, and records it as ranges. It places no
//! code. It is generous at joins, since [`reloads`](super::reloads) later gives up the entries that do not pay.
//!
//! With two registers:
//!
//! ```text
//!                         working set
//! a = ..                  a
//! b = ..                  a b
//! c = ..                  b c         a's range ends: it is used after b
//! use b, c                b c
//! use a                   a           a new range, which starts with a reload
//! ```

use super::AllocError;
use super::demands::Demands;
use super::journal::{Decision, Need};
use super::liveness::Liveness;
use super::next_use::{NextUse, NextUses, View};
use super::ranges::{BlockRanges, End, Range, RangeId, Ranges, Start};
use super::survey::{Handling, Origin, Point, STEP, Survey};
use crate::{Anchor, Block, Constraint, Facts, Function, Inst, Machine, MemoryForm, Reg, Role, Span, VReg};
use chordal_base::Table;

/// The costs of bringing a value back, in reloads. Recomputing needs no memory, and often no more than a rename.
const RECOMPUTE_COST: f32 = 0.4;
/// A store also puts the latency of forwarding on the path to the reload.
const STORE_COST: f32 = 1.5;
/// Below this frequency, recomputing a value after a call is cheaper than saving a register for it.
const LEAST_FREQUENCY_TO_KEEP_CONSTANTS: f32 = 4.0;
/// At a loop's header, a value that must be loaded on the way in counts as this much present.
const PRESENCE_BY_PRELOAD: f32 = 0.5;

#[derive(Clone, Copy, Default)]
struct ValueState {
    /// Its range, while it is in the working set.
    range: RangeId,
    next: NextUse,
    /// The summed frequency of the evictions that needed a store.
    stored: f32,
    /// At a join: the summed frequency of the edges that bring it in a register.
    presence: f32,
    held_by: Block,
}

#[derive(Default)]
pub(super) struct Spiller {
    values: Table<VReg, ValueState>,
    working_sets: [Vec<VReg>; 2],
    /// Beside the operand pool: the next use of the operand's value after the instruction.
    after: Vec<NextUse>,
    candidates: Vec<(f32, VReg)>,
    demands: Demands,
}

impl Spiller {
    pub fn run(
        &mut self,
        machine: &Machine,
        function: &mut Function,
        survey: &Survey,
        liveness: &Liveness,
        next_uses: &mut NextUses,
        ranges: &mut Ranges,
    ) -> Result<(), AllocError> {
        ranges.reset(function, liveness.live_in.total());
        self.values.reset(function.values.len(), ValueState::default());
        self.after.resize(function.operands.len(), NextUse::NEVER);
        self.working_sets.iter_mut().for_each(Vec::clear);
        if ranges.journal.is_on {
            for (value, definition) in survey.values.iter().filter(|(_, definition)| definition.homebound) {
                ranges.journal.decide(value, definition.block, Decision::Homebound { kept: definition.kept });
            }
        }
        let capacity = survey.regs.map(|regs| regs.len());
        for &block in survey.order() {
            next_uses.view_exit(function, survey, liveness, block);
            self.look_back(function, block, &mut next_uses.view);
            let (frequency, point) = (function.blocks[block].frequency, survey.blocks[block].entry);
            let mut walk =
                Walk { machine, function, survey, ranges, state: self, capacity, block, frequency, point, now: 0.0 };
            walk.block(liveness, &next_uses.view)?;
        }
        Ok(())
    }

    /// Turns the view of the block's exit into that of its entry, noting the next use after each operand.
    fn look_back(&mut self, function: &Function, block: Block, view: &mut View) {
        for (at, inst) in function.insts_of(block).iter().enumerate().rev() {
            let operands = function.operands_of(inst);
            for (after, operand) in self.after[inst.operands.range()].iter_mut().zip(operands) {
                *after = operand.value.get().map_or(NextUse::NEVER, |value| view.get(value));
            }
            for operand in operands.iter().filter(|operand| operand.constraint != Constraint::Reserved) {
                view.set(operand.value, if operand.is_def() { NextUse::NEVER } else { NextUse::at(at) });
            }
        }
    }
}

/// The walk through one block.
struct Walk<'a> {
    machine: &'a Machine,
    function: &'a mut Function,
    survey: &'a Survey,
    ranges: &'a mut Ranges,
    state: &'a mut Spiller,
    capacity: [usize; 2],
    block: Block,
    frequency: f32,
    /// Where the current instruction reads.
    point: Point,
    /// Its position in the block.
    now: f32,
}

impl Walk<'_> {
    fn block(&mut self, liveness: &Liveness, view: &View) -> Result<(), AllocError> {
        let first = self.ranges.all.len() as u32;
        match self.survey.incoming[self.block] {
            [only] if self.function.blocks[self.block].phis.is_empty() => self.inherit(only.from, view),
            _ => self.join(liveness, view),
        }
        let entries = Span { start: first, end: self.ranges.all.len() as u32 };
        for (at, index) in self.function.blocks[self.block].insts.range().enumerate() {
            (self.point, self.now) = (self.point + STEP, at as f32);
            let inst = self.function.insts[index];
            let done = match self.survey.handlings[index] {
                Handling::Dropped => Some(()),
                Handling::Plain => self.plain(&inst),
                Handling::Constrained => self.constrained(&inst),
            };
            done.ok_or_else(|| AllocError::unsatisfiable(self.machine, &inst))?;
        }
        let first_exit = self.ranges.exits.len() as u32;
        for value in self.state.working_sets.iter_mut().flat_map(|set| set.drain(..)) {
            let range = std::mem::take(&mut self.state.values[value].range);
            if !self.survey.values[value].homebound {
                (self.ranges.all[range].ends, self.ranges.all[range].end) = (End::Exit, self.point + STEP);
                self.ranges.exits.push((value, range));
            }
        }
        let exits = Span { start: first_exit, end: self.ranges.exits.len() as u32 };
        let inner = Span { start: entries.end, end: self.ranges.all.len() as u32 };
        self.ranges.blocks[self.block] = BlockRanges { entries, inner, exits, gave_up: false };
        Ok(())
    }

    fn inherit(&mut self, from: Block, view: &View) {
        for exit in self.ranges.blocks[from].exits.range() {
            let (value, _) = self.ranges.exits[exit];
            let next = view.get(value);
            if !next.is_never() {
                self.open(value, Start::Entry, self.point, next);
            }
        }
    }

    /// Admits the values that are used soonest and that most of the flow so far brings in registers.
    fn join(&mut self, liveness: &Liveness, view: &View) {
        let mut candidates = std::mem::take(&mut self.state.candidates);
        let (survey, phis) = (self.survey, self.function.phis_of(self.block));
        let is_header = survey.blocks[self.block].is_header;
        let values = &mut self.state.values;
        let mut credit = |values: &mut Table<VReg, ValueState>, value: VReg, frequency: f32| {
            if values[value].presence == 0.0 {
                candidates.push((0.0, value));
            }
            values[value].presence += frequency.max(f32::MIN_POSITIVE);
        };
        let mut flow = f32::MIN_POSITIVE;
        for edge in survey.incoming[self.block].iter().filter(|edge| !survey.cfg.is_back_edge(edge.from, self.block)) {
            flow += edge.frequency;
            for &(value, _) in self.ranges.exits(edge.from) {
                values[value].held_by = edge.from;
                credit(values, value, edge.frequency);
            }
            for (&phi, &arg) in phis.iter().zip(self.function.args_of(&self.function.edges[edge.edge as usize])) {
                if survey.carried(arg).is_none_or(|arg| values[arg].held_by == edge.from) {
                    credit(values, phi, edge.frequency);
                }
            }
        }
        if is_header {
            for &value in liveness.live_in[self.block].iter().chain(phis) {
                credit(values, value, flow * PRESENCE_BY_PRELOAD);
            }
        }
        let mut counts = [0, 0];
        candidates.retain_mut(|(key, value)| {
            *key = std::mem::take(&mut self.state.values[*value].presence) / flow;
            let admissible = !view.get(*value).is_never() && !survey.values[*value].homebound;
            counts[usize::from(survey.values[*value].class)] += usize::from(admissible);
            admissible
        });
        if counts[0] > self.capacity[0] || counts[1] > self.capacity[1] {
            for (key, value) in &mut candidates {
                *key = view.get(*value).distance(0.0) / (key.min(1.0) * self.eviction_cost(*value, false));
            }
            candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        }
        for (_, value) in candidates.drain(..) {
            if self.has_room(self.class(value)) {
                self.open(value, Start::Entry, self.point, view.get(value));
            } else {
                self.ranges.any_unsaved = true;
                self.ranges.journal.decide(value, self.block, Decision::CrowdedOut);
            }
        }
        let is_in_memory = |&phi: &VReg| !self.is_present(phi) && liveness.is_used(phi);
        self.ranges.any_unsaved |= self.function.phis_of(self.block).iter().any(is_in_memory);
        self.state.candidates = candidates;
    }

    /// `None` if the instruction cannot be satisfied.
    fn plain(&mut self, inst: &Inst) -> Option<()> {
        let result = self.function.operands_of(inst).first().copied().filter(|operand| operand.is_def());
        let folded = self.choose_form(inst);
        for index in inst.operands.range() {
            let operand = self.function.operands[index];
            if operand.is_use() && Some(index) != folded {
                if !self.is_present(operand.value) && !self.has_room(self.class(operand.value)) {
                    let need = Need::Input(operand.value);
                    self.evict_one(self.class(operand.value), need, |walk, value| !walk.reads(inst, value, folded))?;
                }
                self.read(index);
            }
        }
        let Some(result) = result else {
            self.release_dead_inputs(inst);
            return Some(());
        };
        let (class, mut start) = (self.class(result.value), self.point + 1);
        if let Constraint::Tied(at) = result.constraint {
            let input = self.function.operands_of(inst)[usize::from(at)].value;
            if !self.state.values[input].next.is_never() {
                // The input is copied first, while the other inputs still hold their registers.
                if !self.has_room(class) {
                    self.evict_one(class, Need::Copy(input), |walk, value| {
                        value == input || !walk.reads(inst, value, folded)
                    })?;
                }
                start -= Point::from(self.is_present(input));
            }
        }
        self.release_dead_inputs(inst);
        if !self.has_room(class) {
            self.evict_one(class, Need::Result(result.value), |_, _| true)?;
        }
        self.define(inst.operands.start as usize, start);
        Some(())
    }

    fn constrained(&mut self, inst: &Inst) -> Option<()> {
        let folded = self.choose_form(inst);
        for index in inst.operands.range() {
            if self.function.operands[index].is_use() && Some(index) != folded {
                self.read(index);
            }
        }
        self.release_dead_inputs(inst);
        if self.machine.facts(inst.opcode).facts.contains(Facts::CALL) {
            self.evict_unsaved()?;
        }
        let Spiller { demands, values, .. } = &mut *self.state;
        let stays = |index: usize| values[self.function.operands[index].value].range != RangeId::NONE;
        let input = |index| (Some(index) != folded).then(|| stays(index));
        demands.gather(self.machine, self.function, &self.survey.regs, inst, input);
        demands.solve_tightly().then_some(())?;
        demands.write(self.function);
        for (class, regs) in self.survey.regs.into_iter().enumerate() {
            if self.state.working_sets[class].is_empty() {
                continue;
            }
            let needs_spare = |walk: &Self, value| walk.state.demands.harbours(value, regs).is_empty();
            let needy = self.state.working_sets[class].iter().filter(|&&value| needs_spare(self, value)).count();
            let spare = self.state.demands.spare(regs).len();
            for _ in spare..needy {
                self.evict_one(class, Need::Spare(spare as u32), needs_spare)?;
            }
        }
        for index in inst.operands.range() {
            let operand = self.function.operands[index];
            if operand.is_def() {
                (self.survey.allocatable.contains(operand.reg) || self.state.after[index].is_never()).then_some(())?;
                let early = operand.role == Role::EarlyDef && !matches!(operand.constraint, Constraint::Tied(_));
                self.define(index, self.point + Point::from(!early));
            }
        }
        Some(())
    }

    /// Evicts what a call destroys in any register, and what is not worth a saved one.
    fn evict_unsaved(&mut self) -> Option<()> {
        for class in 0..2 {
            for at in (0..self.state.working_sets[class].len()).rev() {
                let value = self.state.working_sets[class][at];
                let origin = self.survey.values[value].origin;
                let wide = self.function.values[value].bytes > self.machine.classes[class].saved_bytes;
                if wide || origin == Origin::Recomputable && self.frequency < LEAST_FREQUENCY_TO_KEEP_CONSTANTS {
                    (origin != Origin::Unspillable).then_some(())?;
                    self.evict(value, if wide { Need::TooWide } else { Need::NotWorthSaving });
                }
            }
        }
        Some(())
    }

    /// Commutes the inputs if that saves a copy or a load, and picks an input to be read from memory.
    #[inline]
    fn choose_form(&mut self, inst: &Inst) -> Option<usize> {
        let (row, first) = (self.machine.facts(inst.opcode), inst.operands.start as usize);
        if row.facts.contains(Facts::COMMUTES) && can_commute(self.function, inst) {
            let tied = self.function.operands[first].constraint == Constraint::Tied(1);
            // The second place is for a value that is in memory, or else for one that lives on.
            let wants_second = |index: usize| {
                let value = self.function.operands[index].value;
                let present = self.is_present(value);
                let in_memory = !present && self.survey.values[value].origin != Origin::Recomputable;
                (tied && present && !self.state.after[index].is_never(), in_memory)
            };
            if wants_second(first + 1) > wants_second(first + 2) {
                self.function.operands.swap(first + 1, first + 2);
                self.state.after.swap(first + 1, first + 2);
            }
        }
        row.memory_forms.iter().flatten().find_map(|form| {
            let index = first + usize::from(form.operand);
            let value = self.function.operands_of(inst).get(usize::from(form.operand))?.value.get()?;
            let folds = !self.is_present(value)
                && can_fold(self.machine, self.function, self.survey, inst, form)
                && !self.is_worth_loading(value, self.state.after[index]);
            folds.then_some(index)
        })
    }

    /// Whether a value that could be read from memory would stay in a register until its next use.
    fn is_worth_loading(&self, value: VReg, next: NextUse) -> bool {
        let class = self.class(value);
        let further = |&other: &VReg| self.dispensability(other) > next.distance(self.now);
        !next.is_never() && (self.has_room(class) || self.state.working_sets[class].iter().any(further))
    }

    #[inline]
    fn class(&self, value: VReg) -> usize {
        usize::from(self.survey.values[value].class)
    }

    #[inline]
    fn has_room(&self, class: usize) -> bool {
        self.state.working_sets[class].len() < self.capacity[class]
    }

    #[inline]
    fn is_present(&self, value: VReg) -> bool {
        self.state.values[value].range != RangeId::NONE
    }

    fn reads(&self, inst: &Inst, value: VReg, folded: Option<usize>) -> bool {
        inst.operands.range().any(|index| self.function.operands[index].value == value && Some(index) != folded)
    }

    #[inline]
    fn open(&mut self, value: VReg, starts: Start, start: Point, next: NextUse) -> RangeId {
        let definition = &self.survey.values[value];
        let last = if starts == Start::Entry { start + STEP } else { self.point + STEP };
        let range = self.ranges.all.push(Range {
            value,
            block: self.block,
            start,
            last,
            end: last,
            first_use: Range::UNUSED,
            starts,
            ends: End::Release,
            class: definition.class,
            phi: if starts == Start::Entry && definition.block == self.block {
                definition.index
            } else {
                Range::NO_PHI
            },
            stores: definition.homebound && starts == Start::Definition,
            clean: starts == Start::Reload || definition.origin.floats() || definition.homebound,
            planned: Reg::NONE,
            on_entry: Reg::NONE,
            reg: Reg::NONE,
        });
        (self.state.values[value].range, self.state.values[value].next) = (range, next);
        self.state.working_sets[usize::from(definition.class)].push(value);
        range
    }

    #[inline]
    fn read(&mut self, index: usize) {
        let (value, next) = (self.function.operands[index].value, self.state.after[index]);
        let id =
            self.state.values[value].range.get().unwrap_or_else(|| self.open(value, Start::Reload, self.point, next));
        self.state.values[value].next = next;
        self.ranges.of_operands[index] = id;
        let range = &mut self.ranges.all[id];
        range.first_use = range.first_use.min(self.point);
        (range.last, range.end) = (self.point + 1, self.point + 1);
    }

    #[inline]
    fn define(&mut self, index: usize, start: Point) {
        let (value, next) = (self.function.operands[index].value, self.state.after[index]);
        self.ranges.of_operands[index] = self.open(value, Start::Definition, start, next);
        if next.is_never() {
            self.remove(value);
        }
    }

    #[inline]
    fn release_dead_inputs(&mut self, inst: &Inst) {
        for index in inst.operands.range() {
            let operand = self.function.operands[index];
            if self.state.after[index].is_never() && operand.is_use() && self.is_present(operand.value) {
                self.remove(operand.value);
            }
        }
    }

    #[inline]
    fn remove(&mut self, value: VReg) -> RangeId {
        let class = self.class(value);
        let set = &mut self.state.working_sets[class];
        let at = set.iter().rposition(|&member| member == value).expect("the value is in the working set");
        set.swap_remove(at);
        std::mem::take(&mut self.state.values[value].range)
    }

    /// Evicts the most dispensable of the values that `eligible` accepts.
    fn evict_one(&mut self, class: usize, need: Need, eligible: impl Fn(&Self, VReg) -> bool) -> Option<()> {
        let (mut victim, mut furthest) = (None, f32::NEG_INFINITY);
        for &value in &self.state.working_sets[class] {
            let distance = self.dispensability(value);
            if distance > furthest && self.survey.values[value].origin != Origin::Unspillable && eligible(self, value) {
                (victim, furthest) = (Some(value), distance);
            }
        }
        self.evict(victim?, need);
        Some(())
    }

    fn evict(&mut self, value: VReg, need: Need) {
        if self.ranges.journal.is_on {
            let state = &self.state.values[value];
            let (distance, clean) = (state.next.distance(self.now), self.ranges.all[state.range].clean);
            let inst = self.function.blocks[self.block].insts.start + self.now as u32;
            let decision = Decision::Evicted { inst, need, distance, cost: self.eviction_cost(value, clean) };
            self.ranges.journal.decide(value, self.block, decision);
        }
        let range = self.remove(value);
        self.ranges.all[range].ends = End::Eviction;
        self.ranges.any_evicted = true;
        if !self.ranges.all[range].clean {
            self.ranges.any_unsaved = true;
            self.state.values[value].stored += self.frequency;
        }
    }

    #[inline]
    fn dispensability(&self, value: VReg) -> f32 {
        let state = &self.state.values[value];
        state.next.distance(self.now) / self.eviction_cost(value, self.ranges.all[state.range].clean)
    }

    #[inline]
    fn eviction_cost(&self, value: VReg, clean: bool) -> f32 {
        let definition = &self.survey.values[value];
        match definition.origin {
            Origin::Recomputable => RECOMPUTE_COST,
            Origin::Parameter => 1.0,
            _ if clean => 1.0,
            _ => {
                // All the stores of a value never cost more than one at its definition.
                let unpaid = self.function.blocks[definition.block].frequency - self.state.values[value].stored;
                1.0 + STORE_COST * (unpaid / self.frequency.max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
            }
        }
    }
}

/// Whether the two inputs of a commutative instruction are alike in what they ask for.
#[inline]
pub(super) fn can_commute(function: &Function, inst: &Inst) -> bool {
    matches!(function.operands_of(inst), [_, a, b, ..] if a.is_use() && b.is_use() && a.constraint == b.constraint)
}

/// Whether `form` can read its operand of `inst` from where that value is kept in memory.
pub(super) fn can_fold(
    machine: &Machine,
    function: &Function,
    survey: &Survey,
    inst: &Inst,
    form: &MemoryForm,
) -> bool {
    let operands = function.operands_of(inst);
    let Some(input) = operands.get(usize::from(form.operand)).filter(|operand| operand.is_use()) else { return false };
    let (bytes, definition) = (function.values[input.value].bytes, &survey.values[input.value]);
    // A memory form may need a vector of 16 bytes to be aligned, which only a slot is.
    let aligned = match definition.origin {
        Origin::Recomputable => return false,
        Origin::Parameter => bytes != 16,
        _ => bytes != 16 || machine.frame.stack_align >= 16,
    };
    aligned
        && bytes >= form.least_bytes
        && inst.anchor == Anchor::None
        && operands.iter().filter(|operand| operand.value == input.value).count() == 1
        && operands.iter().all(|operand| operand.constraint != Constraint::Tied(form.operand))
}
