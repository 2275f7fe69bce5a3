//! The allocation view: the allocated code row by row, with what is live where, and the reason for all that was added.

mod frame;
mod losses;
mod places;
mod reasons;

use crate::listing::Line;
use crate::listing::machine::{Describer, incoming};
use crate::model::{self, BlockFacts, Lane, Row};
use chordal_base::{Cfg, Table};
use chordal_mach::journal::{Addition, Decision, Journal};
use chordal_mach::{Block, Class, Edge, Function, Inst, Opcode, Reg, RegSet, VReg};
use hashbrown::{HashMap, HashSet};
use places::{Contents, Place};
use std::collections::{BTreeMap, BTreeSet};

/// A function before and after allocation, with the tables that connect the two.
pub struct Allocated<'a> {
    pub describer: &'a Describer<'a>,
    pub before: &'a Function,
    pub after: &'a Function,
    journal: &'a Journal,
    /// By the start of an instruction's operands: why it was added, or else its place in `before`.
    additions: HashMap<u32, Addition>,
    originals: HashMap<u32, usize>,
    /// The block and, but for a phi, the instruction of `before` that defines each value.
    definitions: Table<VReg, (Block, Option<usize>)>,
    decisions: Table<VReg, Vec<(Block, Decision)>>,
    /// By the place in `before` of the instruction at which they happen.
    evictions: HashMap<usize, Vec<(VReg, Decision)>>,
    incoming: Vec<Vec<(Block, usize)>>,
    /// For each block that allocation added, the source and the number of the edge that it splits.
    split_edges: HashMap<Block, (Block, usize)>,
    entries: Table<Block, Contents>,
}

/// The allocated code as rows.
pub struct View {
    pub allocation: model::Allocation,
    pub lines: Vec<Line>,
    /// By the instruction's place in the allocated function.
    pub row_of_inst: Vec<u32>,
}

impl<'a> Allocated<'a> {
    pub fn new(describer: &'a Describer<'a>, before: &'a Function, after: &'a Function, journal: &'a Journal) -> Self {
        let with_operands = before.insts.iter().enumerate().filter(|(_, inst)| !inst.operands.is_empty());
        let mut this = Allocated {
            describer,
            before,
            after,
            journal,
            additions: journal.additions.iter().map(|addition| (addition.operands, *addition)).collect(),
            originals: with_operands.map(|(index, inst)| (inst.operands.start, index)).collect(),
            definitions: vec![(Block::NONE, None); before.values.len()].into(),
            decisions: vec![Vec::new(); before.values.len()].into(),
            evictions: HashMap::new(),
            incoming: incoming(before),
            split_edges: HashMap::new(),
            entries: Table::default(),
        };
        for &(value, block, decision) in &journal.decisions {
            this.decisions[value].push((block, decision));
            if let Decision::Evicted { inst, .. } = decision {
                this.evictions.entry(inst as usize).or_default().push((value, decision));
            }
        }
        for (block, data) in before.blocks.iter() {
            before.phis_of(block).iter().for_each(|&phi| this.definitions[phi] = (block, None));
            for index in data.insts.range() {
                let results = before.operands_of(&before.insts[index]).iter().filter(|operand| operand.is_def());
                results.for_each(|result| this.definitions[result.value] = (block, Some(index)));
            }
            let split = data.edges.range().filter(|&edge| after.edges[edge].to != before.edges[edge].to);
            this.split_edges.extend(split.map(|edge| (after.edges[edge].to, (block, edge))));
        }
        let mut cfg = Cfg::default();
        after.compute_cfg(&mut cfg);
        this.entries = this.find_entries(&cfg);
        this
    }

    fn addition(&self, inst: &Inst) -> Option<Addition> {
        self.additions.get(&inst.operands.start).copied().filter(|_| !inst.operands.is_empty())
    }

    /// The place in `before` of an allocated instruction that was there, and had operands.
    fn original(&self, inst: &Inst) -> Option<usize> {
        let index = *self.originals.get(&inst.operands.start)?;
        (!inst.operands.is_empty() || self.before.insts[index].operands.len() == 1 && self.is_memory_form(inst, index))
            .then_some(index)
    }

    fn is_memory_form(&self, inst: &Inst, of: usize) -> bool {
        let memory_forms = &self.describer.machine.facts(self.before.insts[of].opcode).memory_forms;
        memory_forms.iter().flatten().any(|form| form.opcode == inst.opcode)
    }

    /// The value that `inst` reads from memory, where it first read a register.
    fn folded(&self, inst: &Inst) -> Option<VReg> {
        let original = &self.before.insts[self.original(inst)?];
        let is_gone = |value: &VReg| self.after.operands_of(inst).iter().all(|operand| operand.value != *value);
        self.before.operands_of(original).iter().filter_map(|operand| operand.value.get()).find(is_gone)
    }

    fn is_undefined(&self, value: VReg) -> bool {
        self.definitions[value].1.is_some_and(|index| self.before.insts[index].opcode == Opcode::UNDEF)
    }

    /// The edge of `before` that the edge `index` of the allocated `block` is, or ends.
    fn edge_before(&self, block: Block, index: usize) -> Option<&Edge> {
        self.before.edges.get(self.split_edges.get(&block).map_or(index, |split| split.1))
    }

    /// A block that splits an edge follows the edge's source.
    fn order(&self) -> Vec<Block> {
        let with_splits = |block: Block| {
            let successors = self.after.edges_of(block).iter().map(|edge| edge.to);
            [block].into_iter().chain(successors.filter(|to| self.split_edges.contains_key(to)))
        };
        self.before.blocks.keys().flat_map(with_splits).collect()
    }

    fn place_name(&self, place: Place) -> String {
        match place {
            Place::Register(reg) => self.describer.register(Reg(reg)).into(),
            Place::Slot(slot) => format!("slot{slot}"),
        }
    }

    /// The registers of each class that is in use, and then the spill slots.
    fn lanes(&self) -> Vec<(Place, Lane)> {
        let machine = self.describer.machine;
        let named: RegSet = self
            .after
            .operands
            .iter()
            .filter(|it| it.value != VReg::NONE && it.reg != Reg::NONE)
            .map(|it| it.reg)
            .collect();
        let mut lanes = Vec::new();
        for class in Class::ALL.map(|class| machine.classes[class as usize].members) {
            // Of a large class, the registers that nothing uses would only take up room.
            for is_saved in [false, true] {
                let regs = (class & named).iter().filter(|&reg| self.after.frame.saved.kept.contains(reg) == is_saved);
                lanes.extend(regs.map(|reg| (Place::of(reg), if is_saved { "saved" } else { "scratch" })));
            }
        }
        let slots: BTreeSet<_> = self.after.insts.iter().filter_map(|inst| self.spill_slot(inst)).collect();
        lanes.extend(slots.into_iter().map(|slot| (Place::Slot(slot.0), "slot")));
        lanes.into_iter().map(|(place, kind)| (place, Lane { name: self.place_name(place), kind })).collect()
    }

    pub fn view(&self, values: Vec<model::Value>) -> View {
        let (places, lanes): (Vec<_>, _) = self.lanes().into_iter().unzip();
        let machine = self.describer.machine;
        let limits = machine.classes.map(|class| (class.members & machine.allocatable(self.before)).len());
        let mut writer = Writer {
            code: self,
            lanes: places.into_iter().zip(0..).collect(),
            view: View {
                allocation: model::Allocation { lanes, limits, rows: Vec::new(), ranges: Vec::new(), values },
                lines: Vec::new(),
                row_of_inst: vec![0; self.after.insts.len()],
            },
        };
        for block in self.order() {
            let first = writer.view.lines.len();
            writer.describe(block);
            writer.trace(block, first);
        }
        let ranges = &mut writer.view.allocation.ranges;
        ranges.sort_unstable_by_key(|&[lane, _, start, _]| (lane, start));
        ranges.dedup_by(|next, last| {
            let continues = next[..2] == last[..2] && next[2] == last[3] + 1 && next[2] % 2 == 0;
            last[3] = if continues { next[3] } else { last[3] };
            continues
        });
        writer.view
    }
}

struct Writer<'a> {
    code: &'a Allocated<'a>,
    lanes: BTreeMap<Place, u32>,
    view: View,
}

impl Writer<'_> {
    /// Adds the rows of a block: its header, its phis and its instructions.
    fn describe(&mut self, block: Block) {
        let (code, View { allocation, lines, row_of_inst }) = (self.code, &mut self.view);
        let Allocated { describer, before, after, .. } = *code;
        let facts = BlockFacts { number: block.0, frequency: after.blocks[block].frequency };
        lines.push(describer.header(after, block));
        allocation.rows.push(Row { block: Some(facts), reasons: code.block_reasons(block), ..Row::default() });
        for (at, phi) in code.phis(block).iter().enumerate() {
            let place = code.entries[block].iter().find(|entry| entry.1 == phi).map(|entry| code.place_name(*entry.0));
            lines.push(describer.phi(
                before,
                block,
                at,
                &code.incoming[block.index()],
                &allocation.values,
                place.as_deref(),
            ));
            allocation.rows.push(Row::default());
        }
        for index in after.blocks[block].insts.range() {
            let inst = &after.insts[index];
            let moved =
                code.addition(inst).and_then(|_| allocation.values.get(after.operands_of(inst)[0].value.index()));
            let origin = moved.map_or(describer.origin(inst), |value| value.origins.first().copied().unwrap_or(0));
            let clobbered = after.set(inst.clobbers).iter().filter_map(|reg| self.lanes.get(&Place::of(reg)).copied());
            row_of_inst[index] = lines.len() as u32;
            lines.push(describer.inst(after, block, inst, origin));
            allocation.rows.push(Row {
                reads: code.accesses(inst).reads.iter().map(|read| self.lanes[&read.0]).collect(),
                clobbers: clobbered.collect(),
                reasons: code.inst_reasons(block, index),
                perm: code.addition(inst).and_then(|addition| addition.parallel_move),
                ..Row::default()
            });
        }
    }

    /// Finds the ranges and the pressure of the rows from `first` on, which are those of `block`.
    fn trace(&mut self, block: Block, first: usize) {
        let (code, model::Allocation { rows, ranges, .. }) = (self.code, &mut self.view.allocation);
        let mut contents = code.exit(&code.entries, block);
        let mut ends: BTreeMap<Place, u32> = contents.keys().map(|&place| (place, 2 * rows.len() as u32 - 1)).collect();
        let mut close =
            |place: Place, value: VReg, start: u32, end: u32| ranges.push([self.lanes[&place], value.0, start, end]);
        for (inst, row) in code.after.insts_of(block).iter().rev().zip((first..rows.len()).rev()) {
            let (accesses, read) = (code.accesses(inst), 2 * row as u32);
            let after = code.pressure(&contents);
            for &(place, value) in &accesses.writes {
                let end = ends.remove(&place).unwrap_or(read + 1);
                close(place, contents.get(&place).copied().unwrap_or(value), read + 1, end);
            }
            for &(place, value) in &accesses.reads {
                // A copy that was not needed has given the value another name.
                if let Some(&later) = contents.get(&place).filter(|&&later| later != value)
                    && let Some(end) = ends.remove(&place).filter(|&end| end > read)
                {
                    close(place, later, read + 1, end);
                }
                ends.entry(place).or_insert(read);
            }
            accesses.undo(&mut contents);
            let before = code.pressure(&contents);
            rows[row].pressure = std::array::from_fn(|at| before[at].max(after[at]));
        }
        let phis = code.phis(block);
        rows[first..=first + phis.len()].iter_mut().for_each(|row| row.pressure = code.pressure(&contents));
        for (place, end) in ends {
            let phi = phis.iter().position(|&phi| phi == contents[&place]);
            close(place, contents[&place], phi.map_or(2 * first, |at| 2 * (first + 1 + at) + 1) as u32, end);
        }
    }
}

impl Allocated<'_> {
    fn phis(&self, block: Block) -> &[VReg] {
        if self.split_edges.contains_key(&block) { &[] } else { self.before.phis_of(block) }
    }

    /// For each class: the registers that are taken, and those plus the values that are only in slots.
    fn pressure(&self, contents: &Contents) -> [u32; 4] {
        let (mut pressure, mut seen) = ([0; 4], HashSet::new());
        for (place, &value) in contents {
            let (class, is_register) = (self.after.values[value].class as usize, matches!(place, Place::Register(_)));
            pressure[2 * class] += u32::from(is_register);
            pressure[2 * class + 1] += u32::from(seen.insert(value) || is_register);
        }
        pressure
    }
}
