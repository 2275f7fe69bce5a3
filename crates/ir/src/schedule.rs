//! A block for every node, such that each definition dominates its uses: the graph as ordinary SSA code.

use crate::{Function, Op, Value};
use chordal_base::{Block, Cfg, Dominators, Groups, Table, sift};
use std::hint::select_unpredictable;

/// The pinned nodes of the reachable blocks, and the floating nodes that they and the edges need.
#[derive(Default)]
pub struct Schedule {
    blocks: Table<Value, Block>,
    /// The depth of the first block in which each value is available.
    depths: Table<Value, u32>,
    lists: Groups<Block, Value>,
    listed: Vec<(Block, Value)>,
}

impl Schedule {
    /// Leaves each floating node at its home if that is a valid place, and otherwise puts it as late as it can go.
    pub fn compute(&mut self, function: &Function, cfg: &Cfg, dominators: &Dominators) {
        self.depths.clear();
        for (value, node) in function.nodes.iter() {
            let inputs = function.operands(value).iter().map(|&operand| self.depths[operand]);
            let depth =
                if node.is_pinned() { dominators.depth(function.homes[value]) } else { inputs.max().unwrap_or(0) };
            self.depths.push(depth);
        }
        self.place(function, cfg, dominators, true);
    }

    /// Puts each floating node in the deepest block that dominates its uses, even if that is in a loop.
    pub fn compute_late(&mut self, function: &Function, cfg: &Cfg, dominators: &Dominators) {
        self.place(function, cfg, dominators, false);
    }

    fn place(&mut self, function: &Function, cfg: &Cfg, dominators: &Dominators, prefers_home: bool) {
        let Self { blocks, depths, lists, listed } = self;
        blocks.reset(function.nodes.len(), Block::NONE);
        let add_use = |blocks: &mut Table<Value, Block>, used: Value, at: Block| {
            let known = select_unpredictable(blocks[used] == Block::NONE, at, blocks[used]);
            let is_pinned = function[used].is_pinned();
            let start = select_unpredictable(is_pinned, at, known);
            blocks[used] = select_unpredictable(is_pinned, blocks[used], dominators.common(start, at));
        };
        for &block in cfg.reverse_postorder() {
            let data = &function.blocks[block];
            data.phis.iter().chain(&data.body).for_each(|&value| blocks[value] = block);
            data.edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| add_use(blocks, arg, block));
        }
        for (value, node) in function.nodes.iter().rev() {
            let (Some(late), home) = (blocks[value].get(), function.homes[value]) else { continue };
            if prefers_home && dominators.depth(home) >= depths[value] && dominators.dominates(home, late) {
                blocks[value] = home;
            }
            let block = blocks[value];
            match node.padded_operands(value) {
                Some(operands) => operands.into_iter().for_each(|operand| add_use(blocks, operand, block)),
                None => function.operands(value).iter().for_each(|&operand| add_use(blocks, operand, block)),
            }
            if node.ty == crate::Type::TUPLE {
                function.results(value).for_each(|result| blocks[result] = block);
            }
        }
        let is_inner = |op: Op| !op.is_terminator() & (op != Op::Phi) & (op != Op::Param) & (op != Op::Result);
        let placed = function.nodes.iter().zip(blocks.values());
        sift(
            listed,
            placed.map(|((value, node), &block)| ((block != Block::NONE) & is_inner(node.op), (block, value))),
        );
        listed.extend(cfg.reverse_postorder().iter().map(|&block| (block, function.terminator(block))));
        lists.collect(function.blocks.len(), listed.iter().copied());
    }

    /// The nodes of `block` in an order in which they can run, without phis and `Result` nodes.
    #[inline]
    pub fn nodes(&self, block: Block) -> &[Value] {
        &self.lists[block]
    }

    /// Where a node runs, or `Block::NONE` if nothing needs it.
    #[inline]
    pub fn block(&self, value: Value) -> Block {
        self.blocks[value]
    }
}
