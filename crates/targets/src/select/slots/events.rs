//! Where each slot comes into use and goes out of it.
//!
//! A slot comes into use at a `lifetime_start`, and at any pinned node or edge with an operand that is computed from its
//! address. Whatever else reaches the slot has got its address from one of those.

use super::Candidate;
use chordal_base::{BitSet, Block, Cfg, Table};
use chordal_ir::{Function, Liveness, Op, Slot, Value};
use chordal_mach::Span;

/// A value that is computed from the addresses of more slots than this keeps them all from sharing.
const MOST_ORIGINS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub candidate: Candidate,
    pub block: Block,
    pub is_end: bool,
}

#[derive(Default)]
pub(super) struct Events {
    /// Block by block, in the order in which they happen.
    pub list: Vec<Event>,
    pub of_block: Table<Block, Span>,
    /// The candidates with a `lifetime_start`. Any other has an address of its own all through the function.
    started: BitSet<Candidate>,
    untracked: BitSet<Candidate>,
    numbers: Table<Slot, Candidate>,
    /// For each floating node, the candidates whose addresses it is computed from, in `pool`.
    origins: Table<Value, Span>,
    pool: Vec<Candidate>,
    /// The block in which the latest event of each candidate has put it into use.
    used_in: Table<Candidate, Block>,
}

impl Events {
    pub fn find(&mut self, function: &Function, cfg: &Cfg, liveness: &Liveness, candidates: &Table<Candidate, Slot>) {
        self.numbers.reset(function.slots.len(), Candidate::NONE);
        candidates.iter().for_each(|(candidate, &slot)| self.numbers[slot] = candidate);
        self.started.reset(candidates.len());
        self.untracked.reset(candidates.len());
        self.used_in.reset(candidates.len(), Block::NONE);
        self.find_origins(function, liveness);
        self.list.clear();
        self.of_block.reset(function.blocks.len(), Span::EMPTY);
        for &block in cfg.reverse_postorder() {
            let start = self.list.len() as u32;
            self.scan(function, liveness, block);
            self.of_block[block] = Span { start, end: self.list.len() as u32 };
        }
    }

    /// Whether the events tell the whole life of a candidate.
    pub fn is_scoped(&self, candidate: Candidate) -> bool {
        self.started.contains(candidate) && !self.untracked.contains(candidate)
    }

    fn find_origins(&mut self, function: &Function, liveness: &Liveness) {
        self.origins.reset(function.nodes.len(), Span::EMPTY);
        self.pool.clear();
        for (value, node) in function.nodes.iter() {
            if node.is_pinned() || !liveness.is_live(value) {
                continue;
            }
            if node.op == Op::SlotAddr {
                self.origins[value] = Span::append(&mut self.pool, self.numbers[node.slot()].get());
            }
            for &operand in function.operands(value) {
                if !self.origins[operand].is_empty() {
                    self.origins[value] = self.union(self.origins[value], self.origins[operand]);
                }
            }
        }
    }

    fn union(&mut self, known: Span, more: Span) -> Span {
        if known.is_empty() || known == more {
            return more;
        }
        let start = self.pool.len();
        self.pool.extend_from_within(known.range());
        for at in more.range() {
            if !self.pool[known.range()].contains(&self.pool[at]) {
                self.pool.push(self.pool[at]);
            }
        }
        if self.pool.len() - start > MOST_ORIGINS {
            self.pool.drain(start..).for_each(|candidate| _ = self.untracked.insert(candidate));
        }
        Span { start: start as u32, end: self.pool.len() as u32 }
    }

    fn scan(&mut self, function: &Function, liveness: &Liveness, block: Block) {
        let data = &function.blocks[block];
        for &value in data.body.iter().filter(|&&value| liveness.is_live(value)) {
            let node = &function[value];
            if !matches!(node.op, Op::LifetimeStart | Op::LifetimeEnd) {
                function.operands(value).iter().for_each(|&operand| self.use_value(block, operand));
            } else if let Some(candidate) = self.numbers[node.slot()].get() {
                if node.op == Op::LifetimeStart {
                    self.started.insert(candidate);
                    self.use_slot(block, candidate);
                } else {
                    self.used_in[candidate] = Block::NONE;
                    self.list.push(Event { candidate, block, is_end: true });
                }
            }
        }
        for edge in &data.edges {
            liveness.live_arguments(function, edge).for_each(|(_, arg)| self.use_value(block, arg));
        }
    }

    #[inline]
    fn use_value(&mut self, block: Block, value: Value) {
        self.origins[value].range().for_each(|at| self.use_slot(block, self.pool[at]));
    }

    fn use_slot(&mut self, block: Block, candidate: Candidate) {
        if std::mem::replace(&mut self.used_in[candidate], block) != block {
            self.list.push(Event { candidate, block, is_end: false });
        }
    }
}
