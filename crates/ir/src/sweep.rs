//! The live nodes of a function, in an order in which a pass can rebuild them in one forward sweep.

use crate::{Function, Liveness, Op, Value};
use chordal_base::{BitSet, Block, Cfg, Groups, Table};
use std::ops::Range;

/// Which nodes are live, and a list of them for each block.
///
/// Taking the blocks in reverse postorder, each node comes after its operands, and a block's terminator comes last,
/// after the arguments of its edges. Floating nodes keep the order and the block of the input where that is possible.
/// Phis and `Result` nodes are not listed: they come into being with their block or their tuple.
#[derive(Default)]
pub struct Sweep {
    liveness: Liveness,
    live: Vec<(Block, Value)>,
    by_home: Groups<Block, Value>,
    listed: BitSet<Value>,
    order: Vec<Value>,
    ranges: Table<Block, Range<u32>>,
    stack: Vec<Value>,
}

impl Sweep {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.liveness.compute(function, cfg);
        self.liveness.keep_assumptions(function);
        let live = function.nodes.keys().filter(|&value| self.liveness.is_live(value));
        self.live.clear();
        self.live.extend(live.map(|value| (function.homes[value], value)));
        self.by_home.collect(function.blocks.len(), self.live.iter().copied());
        self.listed.reset(function.nodes.len());
        self.order.clear();
        self.ranges.reset(function.blocks.len(), 0..0);
        for &block in cfg.reverse_postorder() {
            let start = self.order.len() as u32;
            let terminator = function.terminator(block);
            for at in 0..self.by_home[block].len() {
                let value = self.by_home[block][at];
                if value != terminator {
                    self.list(function, value);
                }
            }
            for edge in &function.blocks[block].edges {
                for (&arg, &phi) in edge.args.iter().zip(&function.blocks[edge.to].phis) {
                    if self.liveness.is_live(phi) {
                        self.list(function, arg);
                    }
                }
            }
            self.list(function, terminator);
            self.ranges[block] = start..self.order.len() as u32;
        }
    }

    /// Lists `root` after those of its operands whose home has not had its turn.
    fn list(&mut self, function: &Function, root: Value) {
        // Nearly every node comes after its operands already.
        if function.operands(root).iter().all(|&operand| self.listed.contains(operand)) {
            return self.append(function, root);
        }
        self.stack.push(root);
        while let Some(&value) = self.stack.last() {
            let depth = self.stack.len();
            if !self.listed.contains(value) {
                self.stack
                    .extend(function.operands(value).iter().rev().filter(|&&operand| !self.listed.contains(operand)));
            }
            if self.stack.len() == depth {
                self.stack.pop();
                self.append(function, value);
            }
        }
    }

    #[inline]
    fn append(&mut self, function: &Function, value: Value) {
        if self.listed.insert(value) && !matches!(function[value].op, Op::Phi | Op::Param | Op::Result) {
            self.order.push(value);
        }
    }

    /// The nodes to rebuild in `block`.
    #[inline]
    pub fn nodes(&self, block: Block) -> &[Value] {
        let range = &self.ranges[block];
        &self.order[range.start as usize..range.end as usize]
    }

    /// The edges' arguments for a dead phi are not listed.
    #[inline]
    pub fn liveness(&self) -> &Liveness {
        &self.liveness
    }
}
