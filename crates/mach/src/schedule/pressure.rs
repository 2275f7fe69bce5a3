//! List scheduling, from the bottom up, of the stretches that need more registers than there are.
//!
//! While registers are short, the next instruction is one that frees the most; otherwise it is one whose result has had
//! time to arrive. The new order is kept only if it exceeds the registers by less than the old one. A compare and its
//! users move as one unit, and stores keep their order with all that touches memory.
//!
//! Three registers before, and two after:
//!
//! ```text
//! a = load p              a = load p
//! b = load q              b = load q
//! c = load r              d = add a, b
//! d = add a, b            c = load r
//! e = add d, c            e = add d, c
//! ```

use crate::{Block, Class, Facts, Function, Inst, InstFlags, Machine, SetId, VReg};
use chordal_base::{Groups, Table};
use std::ops::Range;

/// A longer stretch is cut, which bounds the search among the units that are ready.
const LONGEST_STRETCH: usize = 512;

chordal_base::handle! {
    /// Instructions that move together.
    struct Unit = "u"
}

#[derive(Clone, Default)]
struct UnitInfo {
    insts: Range<usize>,
    /// The later units that depend on it and have no place yet.
    waiting: u32,
    /// The step, counted from the bottom, from which its results reach their users in time.
    timely_from: u32,
}

#[derive(Clone, Copy, Default)]
struct ValueInfo {
    uses: u32,
    uses_in_stretch: u32,
    is_live: bool,
    /// Its defining unit, if that is in the stretch.
    unit: Unit,
}

#[derive(Default)]
pub(super) struct ListScheduler {
    values: Table<VReg, ValueInfo>,
    units: Table<Unit, UnitInfo>,
    pairs: Vec<(Unit, Unit)>,
    /// The units that each must follow.
    earlier: Groups<Unit, Unit>,
    ready: Vec<Unit>,
    reordered: Vec<Inst>,
    /// Whether the flags are live before each instruction of the block.
    flags_live: Vec<bool>,
    registers: [i32; 2],
    pressure: [i32; 2],
}

fn stays_put(machine: &Machine, inst: &Inst) -> bool {
    machine.facts(inst.opcode).facts.intersects(Facts::EFFECT | Facts::CALL | Facts::BRANCH | Facts::BARRIER)
        || inst.flags.contains(InstFlags::ORDERED)
        || inst.clobbers != SetId::EMPTY
}

fn values_of<'a>(function: &'a Function, insts: &'a [Inst]) -> impl DoubleEndedIterator<Item = (VReg, bool)> + 'a {
    let operands = insts.iter().flat_map(|inst| function.operands_of(inst));
    operands.filter_map(|operand| Some((operand.value.get()?, operand.is_def())))
}

impl ListScheduler {
    pub(super) fn run(&mut self, machine: &Machine, function: &mut Function) {
        let allocatable = machine.allocatable(function);
        self.registers = machine.classes.map(|class| (class.members & allocatable).len() as i32);
        let few = self.registers[Class::Int as usize] as usize;
        self.values.clear();
        for block in function.blocks.keys() {
            let span = function.blocks[block].insts.range();
            // Values that are merely used stay live whatever the order, so a short stretch has too little to gain,
            // unless phis leave it few registers.
            let shortest = 2 * few - function.phis_of(block).len().min(few);
            let mut start = span.start;
            if span.len() > shortest {
                self.find_live_flags(machine, &function.insts[span.clone()]);
                start += self.flags_live.iter().take_while(|&&is_live| is_live).count();
            }
            while span.end - start > shortest {
                let flags_live = &self.flags_live[start - span.start..];
                let (movable, next) = next_stretch(machine, &function.insts[start..span.end], flags_live);
                if movable >= shortest {
                    self.count_uses(function);
                    self.reorder(machine, function, start..start + movable);
                }
                start += next;
            }
        }
    }

    fn find_live_flags(&mut self, machine: &Machine, insts: &[Inst]) {
        self.flags_live.resize(insts.len(), false);
        let mut is_live = false;
        for (inst, before) in insts.iter().zip(&mut self.flags_live).rev() {
            let facts = machine.facts(inst.opcode).facts;
            is_live &= !facts.intersects(Facts::WRITES_FLAGS | Facts::CALL);
            is_live |= facts.contains(Facts::READS_FLAGS);
            *before = is_live;
        }
    }

    fn count_uses(&mut self, function: &Function) {
        if self.values.is_empty() {
            self.values.reset(function.values.len(), ValueInfo::default());
            let arguments = function.edges.iter().flat_map(|edge| function.args_of(edge)).filter_map(|arg| arg.get());
            let inputs = values_of(function, &function.insts).filter(|each| !each.1).map(|each| each.0);
            inputs.chain(arguments).for_each(|value| self.values[value].uses += 1);
            self.count_invariants(function);
        }
    }

    /// A value from before a loop of one block is used again on the next trip, so no order ends its life.
    fn count_invariants(&mut self, function: &Function) {
        let mut homes: Table<VReg, Block> = Table::default();
        for block in
            function.blocks.keys().filter(|&block| function.edges_of(block).iter().any(|edge| edge.to == block))
        {
            if homes.is_empty() {
                homes.reset(function.values.len(), Block::NONE);
            }
            function.phis_of(block).iter().for_each(|&phi| homes[phi] = block);
            for (value, is_def) in values_of(function, function.insts_of(block)) {
                if std::mem::replace(&mut homes[value], block) != block && !is_def {
                    self.values[value].uses += 1;
                }
            }
        }
    }

    fn reorder(&mut self, machine: &Machine, function: &mut Function, stretch: Range<usize>) {
        let insts = &function.insts[stretch.clone()];
        values_of(function, insts)
            .filter(|each| !each.1)
            .for_each(|(value, _)| self.values[value].uses_in_stretch += 1);
        let before = self.excess(function, insts);
        let mut is_better = false;
        if before > 0 {
            self.find_units(machine, function, insts);
            self.list(machine, function, insts);
            let reordered = std::mem::take(&mut self.reordered);
            is_better = self.excess(function, &reordered) < before;
            self.reordered = reordered;
        }
        for (value, _) in values_of(function, insts) {
            self.values[value] = ValueInfo { uses: self.values[value].uses, ..ValueInfo::default() };
        }
        if is_better {
            function.insts[stretch].copy_from_slice(&self.reordered);
        }
    }

    /// Starts a backward walk with the values live that something outside the stretch uses.
    fn start_at_bottom(&mut self, function: &Function, insts: &[Inst]) {
        self.pressure = [0; 2];
        values_of(function, insts).for_each(|(value, _)| self.values[value].is_live = false);
        for (value, _) in values_of(function, insts) {
            if self.values[value].uses > self.values[value].uses_in_stretch {
                self.set_live(function, value, true);
            }
        }
    }

    fn set_live(&mut self, function: &Function, value: VReg, is_live: bool) {
        let was_live = std::mem::replace(&mut self.values[value].is_live, is_live);
        self.pressure[function.values[value].class as usize] += i32::from(is_live) - i32::from(was_live);
    }

    fn pass(&mut self, function: &Function, insts: &[Inst]) {
        values_of(function, insts).rev().for_each(|(value, is_def)| self.set_live(function, value, !is_def));
    }

    /// The sum, over the instructions, of how many more values are live than there are registers.
    fn excess(&mut self, function: &Function, insts: &[Inst]) -> i32 {
        self.start_at_bottom(function, insts);
        let over = |inst| {
            self.pass(function, std::slice::from_ref(inst));
            self.pressure
                .iter()
                .zip(self.registers)
                .map(|(pressure, registers)| (pressure - registers).max(0))
                .sum::<i32>()
        };
        insts.iter().rev().map(over).sum()
    }

    fn find_units(&mut self, machine: &Machine, function: &Function, insts: &[Inst]) {
        self.units.clear();
        for (at, inst) in insts.iter().enumerate() {
            let mut start = at;
            if machine.facts(inst.opcode).facts.contains(Facts::READS_FLAGS) {
                let writer = last_flag_writer(machine, &insts[..at]).expect("a stretch starts with dead flags");
                while start > writer {
                    start = self.units.values_mut().pop().expect("the writer has a unit").insts.start;
                }
            }
            self.units.push(UnitInfo { insts: start..at + 1, ..UnitInfo::default() });
        }
        self.pairs.clear();
        let (mut last_store, mut loads) = (None, Vec::new());
        for unit in self.units.keys() {
            let own = &insts[self.units[unit].insts.clone()];
            for (value, is_def) in values_of(function, own) {
                if is_def {
                    self.values[value].unit = unit;
                }
                self.pairs
                    .extend(self.values[value].unit.get().filter(|&other| other != unit).map(|other| (unit, other)));
            }
            let facts = own.iter().fold(Facts::empty(), |facts, inst| facts | machine.facts(inst.opcode).facts);
            if facts.contains(Facts::STORES) {
                self.pairs.extend(loads.drain(..).chain(last_store.replace(unit)).map(|other| (unit, other)));
            } else if facts.contains(Facts::LOADS) {
                self.pairs.extend(last_store.map(|store| (unit, store)));
                loads.push(unit);
            }
        }
        self.earlier.collect(self.units.len(), self.pairs.iter().copied());
        self.pairs.iter().for_each(|&(_, other)| self.units[other].waiting += 1);
    }

    fn list(&mut self, machine: &Machine, function: &Function, insts: &[Inst]) {
        self.start_at_bottom(function, insts);
        self.reordered.clear();
        self.ready.extend(self.units.iter().filter(|(_, info)| info.waiting == 0).map(|(unit, _)| unit));
        for step in 0.. {
            let merit = |unit: Unit| {
                let info = &self.units[unit];
                (self.relief(function, &insts[info.insts.clone()]), info.timely_from <= step, unit)
            };
            let Some(best) = (0..self.ready.len()).max_by_key(|&at| merit(self.ready[at])) else { break };
            let unit = self.ready.swap_remove(best);
            let own = &insts[self.units[unit].insts.clone()];
            self.pass(function, own);
            self.reordered.extend(own.iter().rev());
            for &other in &self.earlier[unit] {
                let info = &mut self.units[other];
                let latency = machine.facts(insts[info.insts.end - 1].opcode).latency;
                (info.waiting, info.timely_from) = (info.waiting - 1, step + u32::from(latency));
                self.ready.extend((info.waiting == 0).then_some(other));
            }
        }
        self.reordered.reverse();
    }

    /// How many registers placing a unit frees, in the classes that are short of them.
    fn relief(&self, function: &Function, insts: &[Inst]) -> i32 {
        let is_short = |value: VReg| {
            let class = function.values[value].class as usize;
            self.pressure[class] + 1 >= self.registers[class]
        };
        let change = |(value, is_def): (VReg, bool)| i32::from(self.values[value].is_live) - i32::from(!is_def);
        values_of(function, insts).filter(|each| is_short(each.0)).map(change).sum()
    }
}

fn last_flag_writer(machine: &Machine, insts: &[Inst]) -> Option<usize> {
    insts.iter().rposition(|inst| machine.facts(inst.opcode).facts.contains(Facts::WRITES_FLAGS))
}

/// How many of the first instructions may be reordered, and where the next such stretch may start. The flags are dead
/// at both places.
fn next_stretch(machine: &Machine, insts: &[Inst], flags_live: &[bool]) -> (usize, usize) {
    let last = (insts.len() - 1).min(LONGEST_STRETCH);
    let stop = insts[..last].iter().position(|inst| stays_put(machine, inst)).unwrap_or(last);
    let (mut end, mut next) = (stop, stop + 1);
    while end > 0 && flags_live[end] {
        end = last_flag_writer(machine, &insts[..end]).unwrap_or(0);
    }
    while next < insts.len() && flags_live[next] {
        next += 1;
    }
    (end, next)
}
