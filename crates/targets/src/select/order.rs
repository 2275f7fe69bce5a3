//! Puts the nodes of each block in order.
//!
//! Pinned nodes, and floating nodes that are at home, keep the order of the input. Nodes from elsewhere and steps by a
//! constant wait for their first user, or for the end of the block, which lets a loop's counter change in place.

use super::placement::{Placement, offset_base, takes_address};
use chordal_base::Table;
use chordal_ir::{Block, Flow, Function, Liveness, Op, Value};
use chordal_mach::Span;

/// The nodes of each block, but for phis, results and constants.
#[derive(Default)]
pub(super) struct Order {
    nodes: Vec<Value>,
    spans: Table<Block, Span>,
    /// For a pinned node, how many effects precede it in its block.
    epochs: Table<Value, u32>,
    /// Each block's nodes by ascending number, as the head of a list in `links`, and the last of them.
    members: Table<Block, (u32, Value)>,
    links: Vec<(Value, u32)>,
    /// The nodes of the block being ordered that have been left for their first user.
    late: Vec<Value>,
    /// The block being ordered, for those of its nodes that have no position yet.
    waiting_in: Table<Value, Block>,
    stack: Vec<Value>,
}

const END: u32 = u32::MAX;

/// Whether a load cannot be moved past the node.
#[inline]
fn ends_epoch(function: &Function, value: Value) -> bool {
    let node = &function[value];
    node.has_effect() && !matches!(node.op, Op::LifetimeStart | Op::LifetimeEnd | Op::ScopeStart | Op::Prefetch)
}

impl Order {
    pub(super) fn compute(&mut self, function: &Function, flow: &Flow, liveness: &Liveness, placement: &Placement) {
        self.members.reset(function.blocks.len(), (END, Value(0)));
        self.links.clear();
        self.links.reserve(function.nodes.len());
        for (value, node) in function.nodes.iter().rev() {
            let mut add = |block: Block| {
                let (next, last) = self.members[block];
                self.members[block] = (self.links.len() as u32, last.max(value));
                self.links.push((value, next));
            };
            if !node.is_pinned() {
                placement.sites(value).iter().copied().for_each(add);
            } else if liveness.is_live(value) && !matches!(node.op, Op::Phi | Op::Param) {
                add(function.homes[value]);
            }
        }
        self.nodes.clear();
        self.nodes.reserve(self.links.len());
        self.spans.reset(function.blocks.len(), Span::EMPTY);
        self.epochs.reset(function.nodes.len(), 0);
        self.waiting_in.reset(function.nodes.len(), Block::NONE);
        flow.cfg.reverse_postorder().iter().for_each(|&block| self.order_block(function, block));
    }

    #[inline]
    pub(super) fn span(&self, block: Block) -> Span {
        self.spans[block]
    }

    #[inline]
    pub(super) fn node(&self, position: usize) -> Value {
        self.nodes[position]
    }

    #[inline]
    pub(super) fn epoch(&self, pinned: Value) -> u32 {
        self.epochs[pinned]
    }

    fn order_block(&mut self, function: &Function, block: Block) {
        let start = self.nodes.len() as u32;
        let body = &function.blocks[block].body[..];
        let terminator = function.terminator(block);
        let ending = if function[terminator].op == Op::Invoke { body[body.len() - 2] } else { terminator };
        let (mut next, last) = self.members[block];
        // Operands precede their users, but for nodes that were appended to a finished function.
        let is_in_order = last == terminator;
        let mut link = if is_in_order { END } else { next };
        while let Some(&(value, rest)) = self.links.get(link as usize) {
            (self.waiting_in[value], link) = (block, rest);
        }
        while let Some(&(value, rest)) = self.links.get(next as usize) {
            next = rest;
            if value == ending || value == terminator {
                continue;
            }
            let is_eager = function[value].is_pinned() || (function.homes[value] == block && !is_step(function, value));
            if is_in_order {
                if is_eager && self.late.is_empty() {
                    self.nodes.push(value);
                    continue;
                }
                self.waiting_in[value] = block;
            }
            if is_eager { self.emit(function, block, value) } else { self.late.push(value) }
        }
        if !self.late.is_empty() {
            self.emit_late(function, block, ending);
        }
        self.nodes.extend((ending != terminator).then_some(ending));
        self.nodes.push(terminator);
        let mut epoch = 0;
        for &value in body {
            self.epochs[value] = epoch;
            epoch += u32::from(ends_epoch(function, value));
        }
        self.spans[block] = Span { start, end: self.nodes.len() as u32 };
    }

    /// What the branch tests comes last, so that the flags of a counter's step can serve.
    fn emit_late(&mut self, function: &Function, block: Block, ending: Value) {
        let mut late = std::mem::take(&mut self.late);
        let tested = function.operands(ending).first().copied().filter(|&test| function[test].op == Op::ICmp);
        let is_tested = |value: Value| tested.is_some_and(|test| value == test || value == function[test].a());
        late.iter().filter(|&&value| !is_tested(value)).for_each(|&value| self.emit(function, block, value));
        late.drain(..).for_each(|value| self.emit(function, block, value));
        self.late = late;
    }

    /// Gives `root` the next position, after the operands that still wait.
    fn emit(&mut self, function: &Function, block: Block, root: Value) {
        if self.waiting_in[root] != block {
            return;
        }
        self.stack.push(root);
        while let Some(&value) = self.stack.last() {
            let depth = self.stack.len();
            if self.waiting_in[value] == block {
                for (at, &operand) in function.operands(value).iter().enumerate().rev() {
                    let needed = match function[operand].op {
                        Op::Result => function[operand].a(),
                        Op::PtrAdd if at == 0 && takes_address(function[value].op) => {
                            offset_base(function, operand).unwrap_or(operand)
                        }
                        _ => operand,
                    };
                    if self.waiting_in[needed] == block {
                        self.stack.push(needed);
                    }
                }
            }
            if self.stack.len() == depth {
                self.stack.pop();
                if std::mem::replace(&mut self.waiting_in[value], Block::NONE) == block {
                    self.nodes.push(value);
                }
            }
        }
    }
}

/// Whether the node adds a constant to a value that is in a register anyway, or compares a sum.
fn is_step(function: &Function, value: Value) -> bool {
    let node = &function[value];
    match node.op {
        Op::PtrAdd => function[node.b()].op == Op::Const,
        Op::Add => function[node.b()].op == Op::Const && function[node.a()].op == Op::Phi,
        Op::ICmp => function[node.a()].op == Op::Add,
        _ => false,
    }
}
