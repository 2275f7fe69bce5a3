//! Puts the nodes of each block in order.
//!
//! Pinned nodes, and floating nodes that are at home, keep the order of the input. Nodes from elsewhere and steps by a
//! constant wait for their first user, or for the end of the block, which lets a loop's counter change in place.

use super::placement::{Placement, offset_base, takes_address};
use chordal_base::{Groups, Table};
use chordal_ir::{Block, Flow, Function, Liveness, Op, Value};
use chordal_mach::Span;

/// The nodes of each block, but for phis, results and constants.
#[derive(Default)]
pub(super) struct Order {
    nodes: Vec<Value>,
    spans: Table<Block, Span>,
    /// For a pinned node, how many effects precede it in its block.
    epochs: Table<Value, u32>,
    pairs: Vec<(Block, Value)>,
    members: Groups<Block, Value>,
    /// The block being ordered, for those of its nodes that have no position yet.
    waiting_in: Table<Value, Block>,
    stack: Vec<Value>,
}

/// Whether a load cannot be moved past the node.
#[inline]
fn ends_epoch(function: &Function, value: Value) -> bool {
    let node = &function[value];
    node.has_effect() && !matches!(node.op, Op::LifetimeStart | Op::LifetimeEnd | Op::Prefetch)
}

impl Order {
    pub(super) fn compute(&mut self, function: &Function, flow: &Flow, liveness: &Liveness, placement: &Placement) {
        self.pairs.clear();
        for (value, node) in function.nodes.iter() {
            if !node.is_pinned() {
                self.pairs.extend(placement.sites(value).iter().map(|&block| (block, value)));
            } else if liveness.is_live(value) && !matches!(node.op, Op::Phi | Op::Param) {
                self.pairs.push((function.homes[value], value));
            }
        }
        self.members.collect(function.blocks.len(), self.pairs.iter().copied());
        self.nodes.clear();
        self.spans.reset(function.blocks.len(), Span::EMPTY);
        self.epochs.reset(function.nodes.len(), 0);
        self.waiting_in.reset(function.nodes.len(), Block::NONE);
        let members = std::mem::take(&mut self.members);
        for &block in flow.cfg.reverse_postorder() {
            self.order_block(function, block, &members[block]);
        }
        self.members = members;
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

    fn order_block(&mut self, function: &Function, block: Block, members: &[Value]) {
        let start = self.nodes.len() as u32;
        let body = &function.blocks[block].body;
        let invokes = function[function.terminator(block)].op == Op::Invoke;
        let ending = &body[body.len() - 1 - usize::from(invokes)..];
        members.iter().for_each(|&value| self.waiting_in[value] = block);
        let others = members.iter().copied().filter(|value| !ending.contains(value));
        for value in others.clone() {
            if function[value].is_pinned() || (function.homes[value] == block && !is_step(function, value)) {
                self.emit(function, block, value);
            }
        }
        // What the branch tests comes last, so that the flags of a counter's step can serve.
        let tested = function.operands(ending[0]).first().copied().filter(|&test| function[test].op == Op::ICmp);
        let is_tested = |value: &Value| tested.is_some_and(|test| *value == test || *value == function[test].a());
        others.clone().filter(|value| !is_tested(value)).for_each(|value| self.emit(function, block, value));
        others.chain(ending.iter().copied()).for_each(|value| self.emit(function, block, value));
        let mut epoch = 0;
        for &value in body {
            self.epochs[value] = epoch;
            epoch += u32::from(ends_epoch(function, value));
        }
        self.spans[block] = Span { start, end: self.nodes.len() as u32 };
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
