//! Hands a function's debug information on to its machine code.
//!
//! Before the walk, each node gets a position of its own, so that its instructions can be traced to it wherever they
//! are moved. After the walk, the marks are given the registers and slots that their values got.

use super::Context;
use crate::abi::Place;
use chordal_base::Table;
use chordal_ir::debug::{Mark, Notes, Part, Source};
use chordal_ir::{Block, Function, Location, Op, Passing, SourcePos, Value};
use chordal_mach::VReg;
use chordal_mach::debug::{self as mach, BindingId, Point, Variable};
use hashbrown::HashMap;

/// Gives each node a copy of its location, in the order of the nodes. Returns the positions that they had.
pub(super) fn number_positions(function: &mut Function) -> Table<Value, SourcePos> {
    let old: Vec<_> = function.nodes.keys().map(|value| function.position(value)).collect();
    let copy = |&position: &SourcePos| {
        let location = function.locations.get(position).copied();
        function.locations.push(location.unwrap_or(Location::new(0, 0, 0)))
    };
    function.positions = old.iter().map(copy).collect::<Vec<_>>().into();
    old.into()
}

impl Context<'_> {
    /// Remembers the registers of a node that has just been selected.
    #[cold]
    pub(super) fn note_registers(&mut self, value: Value) {
        for result in self.ir.results(value).filter(|&result| self.work.regs[result] != VReg::NONE) {
            self.work.selected.push((result, self.block, self.work.regs[result]));
        }
    }

    /// `positions` is what [`number_positions`] returned.
    pub(super) fn describe_source(&mut self, notes: &Notes, positions: &Table<Value, SourcePos>) {
        let ir = self.ir;
        self.work.selected.sort_by_key(|each| each.0);
        let mut out = Box::<mach::Notes>::default();
        out.subprogram = notes.subprogram;
        out.locations = ir.locations.values()[..ir.locations.len() - ir.nodes.len()].to_vec().into();
        out.points = self.points(notes, positions);
        let mut known = HashMap::new();
        for &block in self.flow.dominators.preorder() {
            let mut convert = |mark: &Mark| {
                let Some(binding) = &mark.binding else { return BindingId::NONE };
                let variable = Variable { entry: binding.variable, inlined_at: ir.locations[mark.position].inlined_at };
                let binding = (variable, self.machine_part(binding.part.clone(), block));
                *known.entry(binding).or_insert_with_key(|binding| out.bindings.push(binding.clone()))
            };
            let marks = notes.of(block).iter().map(&mut convert).collect();
            out.marks.push(marks);
            for (edge, selected) in ir.blocks[block].edges.iter().zip(self.out.edges_of(self.machine_block(block))) {
                for ((_, arg), &reg) in self.liveness.live_arguments(ir, edge).zip(self.out.args_of(selected)) {
                    out.constants.extend(ir.constant(arg).map(|bits| (reg, bits, ir.ty(arg).bytes(ir.word) as u8)));
                }
            }
        }
        self.out.debug = Some(out);
    }

    fn points(&self, notes: &Notes, positions: &Table<Value, SourcePos>) -> Vec<Point> {
        let ir = self.ir;
        // For each block, how many marks the nodes so far have passed, and the last that starts a statement.
        let mut clocks = Table::<Block, (u32, Option<u32>)>::from(vec![(0, None); ir.blocks.len()]);
        let point = |(value, &position): (Value, &SourcePos)| {
            let (home, node) = (ir.homes[value], &ir[value]);
            let ((clock, statement), marks) = (&mut clocks[home], notes.of(home));
            let has_passed = |mark: &&Mark| mark.before <= value;
            while let Some(mark) = marks.get(*clock as usize).filter(has_passed) {
                *statement = if mark.binding.is_none() { Some(*clock) } else { *statement };
                *clock += 1;
            }
            let is_own = |&mark: &u32| {
                let line = &ir.locations[marks[mark as usize].position];
                ir.locations.get(position).is_some_and(|own| own.is_on_line_of(line))
            };
            let statement = statement.filter(is_own);
            let is_in_order = self.flow.cfg.is_reachable(home) && (node.is_pinned() || statement.is_some());
            let block = if is_in_order { self.machine_block(home) } else { Block::NONE };
            Point { position, block, clock: *clock, statement }
        };
        let mut points: Vec<_> = positions.iter().map(point).collect();
        self.time_merged_stores(&mut points);
        points
    }

    /// A store that does the work of earlier ones has the time and the line of the first of them.
    fn time_merged_stores(&self, points: &mut [Point]) {
        let (ir, mut has_code) = (self.ir, vec![false; points.len()]);
        let first = ir.locations.len() - ir.nodes.len();
        self.out.insts.iter().filter_map(|inst| inst.position.get()).for_each(|at| has_code[at.index() - first] = true);
        for &block in self.flow.cfg.reverse_postorder() {
            let mut absorbed = None;
            for store in ir.blocks[block].body.iter().filter(|&&value| ir[value].op == Op::Store).map(|it| it.index()) {
                points[store] = *absorbed.get_or_insert(points[store]);
                absorbed.take_if(|_| has_code[store]);
            }
        }
    }

    /// The same bytes in terms of registers and slots. A value that got no register is computed from its operands.
    fn machine_part(&self, mut part: Part<Source>, block: Block) -> Part<mach::Source> {
        let ir = self.ir;
        ir.salvage(&mut part, |value| self.source_of(value, block).map(|_| value));
        part.map(|source| match source {
            Source::Value(value) => self.source_of(value, block),
            Source::Slot(slot, offset) => Some(mach::Source::Slot(self.work.slots[slot].get()?, offset)),
        })
    }

    /// Where a mark in `block` finds a value. A node with several sites has a register for each.
    fn source_of(&self, value: Value, block: Block) -> Option<mach::Source> {
        let (ir, node) = (self.ir, self.node(value));
        if node.op == Op::Param
            && let Passing::ByValue { .. } = ir.signature.params[node.aux() as usize].passing
            && let Place::Stack(offset) = self.incoming.params[node.aux() as usize]
        {
            return Some(mach::Source::Incoming(offset.into()));
        }
        let rest = &self.work.selected[self.work.selected.partition_point(|each| each.0 < value)..];
        let sites = &rest[..rest.partition_point(|each| each.0 == value)];
        let above = sites.iter().find(|site| self.flow.dominators.dominates(site.1, block));
        // What is computed only later is better computed by the debugger, if it can.
        let later = || sites.last().filter(|_| !ir.can_salvage(value));
        let reg =
            above.or_else(later).map(|site| site.2).or(self.work.regs[value].get().filter(|_| sites.is_empty()))?;
        let reg = if self.work.aliases.is_empty() { reg } else { self.work.names.get(reg).copied().unwrap_or(reg) };
        Some(mach::Source::Value(reg, node.ty.bytes(ir.word).min(self.out.values[reg].bytes.into()) as u8))
    }
}
