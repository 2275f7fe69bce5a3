//! Reconciles the places of values along each edge, phis included, with one parallel move.
//!
//! A block's entry registers are fixed when the first of its predecessors is done. The code goes before the jump if the
//! edge is its source's only one, at the start of its target if it is the only way there, and else in a new block.

use super::assign::Walk;
use super::parallel_move::Place;
use super::ranges::Start;
use crate::{Block, BlockData, Edge, Inst, Opcode, Reg, RegSet, Span, VReg};

impl Walk<'_> {
    pub(super) fn enter(&mut self, block: Block) {
        if let [only] = self.survey.incoming[block]
            && !self.ends_in_jump(only.from)
        {
            let held = self.request_moves(only.edge as usize, block);
            self.out.flush(held);
        }
    }

    /// Finishes `block`, whose code starts at `start`.
    pub(super) fn leave(&mut self, block: Block, start: u32) {
        let data = self.out.function.blocks[block];
        self.out.function.blocks[block].insts = Span { start, end: self.out.function.insts.len() as u32 };
        for index in data.edges.range() {
            let edge = self.out.function.edges[index];
            let incoming = &self.survey.incoming[edge.to];
            if incoming[0].from == block {
                self.fix_entries(index, edge.to);
            }
            if self.ends_in_jump(block) {
                let held = self.request_moves(index, edge.to);
                let jump = self.out.function.insts.pop();
                self.out.flush(held);
                self.out.function.insts.extend(jump);
                self.out.function.blocks[block].insts.end = self.out.function.insts.len() as u32;
            } else if incoming.len() > 1 {
                let held = self.request_moves(index, edge.to);
                if !self.out.parallel.moves.is_empty() {
                    self.split(index, data.frequency * edge.probability, held);
                }
            }
        }
    }

    fn ends_in_jump(&self, block: Block) -> bool {
        self.out.function.insts_of(block).last().is_some_and(|last| last.opcode == Opcode::JUMP)
    }

    /// Ranges get their planned registers, and the others the ones that they arrive in, where those are free.
    fn fix_entries(&mut self, edge: usize, to: Block) {
        let (follows_plan, entry) = (!self.survey.blocks[to].arrives, self.survey.blocks[to].entry);
        let (mut taken, mut unplanned) = (RegSet::EMPTY, false);
        for range in &mut self.ranges.all.values_mut()[self.ranges.blocks[to].entries.range()] {
            if range.starts == Start::Entry {
                if follows_plan && range.planned != Reg::NONE {
                    range.on_entry = range.planned;
                    taken.insert(range.planned);
                } else {
                    unplanned = true;
                }
            }
        }
        for inherits in [true, false].into_iter().filter(|_| unplanned) {
            for id in self.ranges.entries(to) {
                let range = &self.ranges.all[id];
                if range.starts != Start::Entry || range.on_entry != Reg::NONE {
                    continue;
                }
                let free = self.survey.regs[usize::from(range.class)] - taken;
                let reg = match self.ranges.source(edge, to, id).map(|source| self.ranges.all[source].reg) {
                    Some(reg) if free.contains(reg) => reg,
                    _ if inherits => continue,
                    _ => self.colours.pick(self.out.machine, id, range, entry, free),
                };
                self.ranges.all[id].on_entry = reg;
                taken.insert(reg);
            }
        }
    }

    /// Fills the parallel move, and returns the registers that are right as they are.
    fn request_moves(&mut self, edge: usize, to: Block) -> RegSet {
        let mut held = RegSet::EMPTY;
        let args = self.out.function.edges[edge].args;
        for (source, entry) in self.ranges.links(edge, to) {
            let range = &self.ranges.all[entry];
            if range.starts != Start::Entry {
                continue;
            }
            let from = self.ranges.leaves(source).map(|source| self.ranges.all[source].reg);
            if from == Some(range.on_entry) {
                held.insert(range.on_entry);
            } else if let Some(value) =
                self.survey.before_edge(range.value, to, &self.out.function.lists[args.range()]).get()
            {
                self.out.request_for(range.value, value, from, Place::Reg(range.on_entry));
            }
        }
        for transfer in self.stores.on_edge(edge) {
            let from = self.ranges.leaves(transfer.source).map(|source| self.ranges.all[source].reg);
            self.out.request_for(transfer.target, transfer.value, from, self.out.home(transfer.target));
        }
        held
    }

    fn split(&mut self, edge: usize, frequency: f32, held: RegSet) {
        let start = self.out.function.insts.len() as u32;
        self.out.frequency = frequency;
        self.out.stats.split_edges.add(1, frequency);
        self.out.flush(held);
        self.out.push(Inst::new(Opcode::JUMP), []);
        let function = &mut *self.out.function;
        let onward = Edge { to: function.edges[edge].to, probability: 1.0, args: Span::EMPTY };
        let edges = Span::append(&mut function.edges, [onward]);
        let insts = Span { start, end: function.insts.len() as u32 };
        function.edges[edge].to = function.blocks.push(BlockData { insts, phis: Span::EMPTY, edges, frequency });
    }
}

impl super::emit::Emitter<'_> {
    /// Requests that `value`, which is in the register `from` or else at home, become `target` in the place `to`.
    fn request_for(&mut self, target: VReg, value: VReg, from: Option<Reg>, to: Place) {
        let from = from.map_or_else(|| self.home(value), Place::Reg);
        if from == to || from == Place::Anew && target != value && self.definition(value).opcode == Opcode::UNDEF {
            return;
        }
        let mut step = self.movement(value, from, to);
        step.bytes = step.bytes.min(self.function.values[target].bytes);
        self.parallel.moves.push(step);
    }
}
