//! Reconciles the places of values along each edge, phis included, with one parallel move.
//!
//! A block's entry registers are fixed when the first of its predecessors is done. The code goes before the jump if the
//! edge is its source's only one, at the start of its target if it is the only way there, and else in a new block.
//!
//! ```text
//! b1: a in r0, b in r1                b1: branch b4, b3
//!     branch b2(a), b3                b4: r2 = copy r0; jump b2       b2 has other edges too
//! b2(p in r2): b in r1                b2:
//! ```

use super::assign::Walk;
use super::journal::Cause;
use super::parallel_move::{Move, Place};
use super::ranges::Start;
use crate::{Block, BlockData, Edge, Facts, Inst, Opcode, Operand, Reg, RegSet, SetId, Span, VReg};

/// What the jump out of an edge's own block costs, in moves.
const JUMP_COST: f32 = 2.0;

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
            let to = self.out.function.edges[index].to;
            if self.entered.insert(to) {
                self.fix_entries(index, to);
            }
        }
        let is_critical = |walk: &Self, index: usize| walk.survey.incoming[walk.out.function.edges[index].to].len() > 1;
        let mut done = None;
        if self.ends_in_jump(block) {
            let held = self.request_moves(data.edges.start as usize, self.out.function.edges_of(block)[0].to);
            return self.insert(block, 1, held);
        } else if data.edges.len() == 2 {
            let probability = |&index: &usize| self.out.function.edges[index].probability;
            let critical = data.edges.range().filter(|&index| is_critical(self, index));
            let likeliest = critical.max_by(|a, b| probability(a).total_cmp(&probability(b)));
            done = likeliest.inspect(|&index| self.hoist_or_split(block, index));
        }
        for index in data.edges.range() {
            if Some(index) != done && is_critical(self, index) {
                let held = self.request_moves(index, self.out.function.edges[index].to);
                self.split(block, index, held);
            }
        }
    }

    /// Puts the code of one of a branch's two edges before the branch, if the other edge does not mind and that is
    /// cheaper than the jump out of a new block.
    fn hoist_or_split(&mut self, block: Block, index: usize) {
        let edge = self.out.function.edges[index];
        let held = self.request_moves(index, edge.to);
        let (function, moves) = (&*self.out.function, &self.out.parallel.moves);
        if moves.is_empty() {
            return;
        }
        let facts = |inst: &Inst| self.out.machine.facts(inst.opcode).facts;
        let named = |inst: &Inst, role: fn(&Operand) -> bool| -> RegSet {
            function.operands_of(inst).iter().filter(|operand| role(operand)).map(|operand| operand.reg).collect()
        };
        let [earlier @ .., branch] = function.insts_of(block) else { unreachable!("a block ends in a terminator") };
        let other = function.blocks[block].edges.range().find(|&other| other != index).expect("there are two edges");
        let kept = self.sources(other) | named(branch, Operand::is_use);
        let registers = |place: fn(&Move) -> Place| -> RegSet {
            moves.iter().filter_map(|step| if let Place::Reg(reg) = place(step) { Some(reg) } else { None }).collect()
        };
        let (read, written) = (registers(|step| step.from), registers(|step| step.to));
        // A value's own slot is its own on both edges, but a memory phi's is not.
        let fills_phi = self.stores.on_edge(index).any(|transfer| transfer.target != transfer.value);
        let is_harmless = (written & kept).is_empty() && !fills_phi && facts(branch).contains(Facts::BRANCH);
        let pays = moves.len() as f32 * (1.0 - edge.probability) < JUMP_COST * edge.probability;
        if !(is_harmless && pays && branch.clobbers == SetId::EMPTY && named(branch, Operand::is_def).is_empty()) {
            return self.split(block, index, held);
        }
        // A compare and its branch are one operation to the processor if they stay together.
        let compare = earlier.last().filter(|&compare| {
            facts(branch).contains(Facts::READS_FLAGS)
                && facts(compare).contains(Facts::WRITES_FLAGS)
                && !facts(compare).intersects(Facts::EFFECT | Facts::STORES)
                && compare.clobbers == SetId::EMPTY
                && (named(compare, Operand::is_use) & written).is_empty()
                && (named(compare, Operand::is_def) & (read | written)).is_empty()
        });
        let compared = compare.map_or(RegSet::EMPTY, |compare| named(compare, Operand::is_use));
        self.insert(block, 1 + usize::from(compare.is_some()), held | kept | compared);
    }

    /// The registers that hold something of use at the start of an edge.
    fn sources(&self, edge: usize) -> RegSet {
        let entries = self.ranges.links(edge, self.out.function.edges[edge].to);
        let linked =
            entries.filter(|&(_, entry)| self.ranges.all[entry].starts == Start::Entry).map(|(source, _)| source);
        let stored = self.stores.on_edge(edge).map(|transfer| transfer.source);
        linked
            .chain(stored)
            .filter_map(|source| self.ranges.leaves(source))
            .map(|source| self.ranges.all[source].reg)
            .collect()
    }

    /// Emits the parallel move before the last `count` instructions of `block`, which are the last so far.
    fn insert(&mut self, block: Block, count: usize, held: RegSet) {
        let first = self.out.function.insts.len() - count;
        self.out.flush(held);
        self.out.function.insts[first..].rotate_left(count);
        self.out.function.blocks[block].insts.end = self.out.function.insts.len() as u32;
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
                    _ => self.preferences.pick(self.out.machine, id, range, entry, free),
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
            } else if let Some(value) = range.before_edge(&self.out.function.lists[args.range()]).get() {
                self.out.request_for(to, range.value, value, from, Place::Reg(range.on_entry));
            }
        }
        for transfer in self.stores.on_edge(edge) {
            let from = self.ranges.leaves(transfer.source).map(|source| self.ranges.all[source].reg);
            self.out.request_for(to, transfer.target, transfer.value, from, self.out.home(transfer.target));
        }
        held
    }

    /// Emits the parallel move, unless it is empty, in a new block.
    fn split(&mut self, from: Block, edge: usize, held: RegSet) {
        if self.out.parallel.moves.is_empty() {
            return;
        }
        let frequency = self.out.function.blocks[from].frequency * self.out.function.edges[edge].probability;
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
    /// Requests that `value`, which is in the register `from` or else at home, become `target` of `block` in `to`.
    fn request_for(&mut self, block: Block, target: VReg, value: VReg, from: Option<Reg>, to: Place) {
        let from = from.map_or_else(|| self.home(value), Place::Reg);
        if from == to || from == Place::Anew && target != value && self.definition(value).opcode == Opcode::UNDEF {
            return;
        }
        let mut step = self.movement(value, from, to);
        step.bytes = step.bytes.min(self.function.values[target].bytes);
        self.journal.request(to, Cause::Edge { to: block, target });
        self.parallel.moves.push(step);
    }
}
