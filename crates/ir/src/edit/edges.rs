//! The one editor of edges. Outside this crate a block's [`Edges`](crate::Edges) can only be read, so every change is made here.
//!
//! A weight says how likely an edge is among those of its block. It belongs to the way out and not to the place where
//! that leads, so an edge that is split or redirected keeps it, edges that are merged add theirs, and a jump has none:
//!
//! ```text
//! branch %c, a(%x) weight 9, b weight 1        branch %c, new weight 9, b weight 1
//!                                         new: jump a(%x)
//! ```
//!
//! Code that cannot work out a weight says so with [`Edge::without_weight`], and code that makes one up with
//! [`Function::guess_weights`]. No block may end up with two edges to one block: those must be merged.

use crate::{Appender, Block, BlockData, Edge, EdgeAt, Flags, Function, Node, Op, Type, Value, Values};
use smallvec::SmallVec;

impl Function {
    #[inline]
    pub fn edge(&self, at: EdgeAt) -> &Edge {
        &self.blocks[at.from].edges[at.index]
    }

    #[inline]
    fn edge_mut(&mut self, at: EdgeAt) -> &mut Edge {
        &mut self.blocks[at.from].edges.0[at.index]
    }

    #[inline]
    pub fn arguments_mut(&mut self, at: EdgeAt) -> &mut Values {
        &mut self.edge_mut(at).args
    }

    /// The arguments of all edges.
    #[inline]
    pub fn all_arguments_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let edges = self.blocks.values_mut().iter_mut().flat_map(|block| &mut block.edges.0);
        edges.flat_map(|edge| &mut edge.args)
    }

    /// Whether the edges of a block may be led elsewhere, unlike those to labels and landing pads.
    #[inline]
    pub fn has_direct_edges(&self, block: Block) -> bool {
        matches!(self[self.terminator(block)].op, Op::Jump | Op::Branch | Op::Switch)
    }

    // Adding and removing.

    /// Gives a block these edges, with the weights that they have, in place of its own.
    #[inline]
    pub fn set_edges(&mut self, block: Block, edges: impl IntoIterator<Item = Edge>) {
        let own = &mut self.blocks[block].edges.0;
        own.clear();
        // Pushing fills these short lists several times as fast as collecting does.
        edges.into_iter().for_each(|edge| own.push(edge));
    }

    /// Takes all edges from a block, which then needs new ones or another terminator.
    #[inline]
    pub fn remove_edges(&mut self, block: Block) -> SmallVec<[Edge; 2]> {
        std::mem::take(&mut self.blocks[block].edges.0)
    }

    /// Turns the terminator of `block` into a jump. The node keeps its number, so the function does not become loose.
    pub fn end_with_jump(&mut self, block: Block, edge: Edge) {
        let terminator = self.terminator(block);
        self.nodes[terminator] = Node::new(Op::Jump, Type::VOID, &[], 0).with_flags(Flags::PINNED);
        self.set_edges(block, [edge.without_weight()]);
    }

    /// Makes a block jump along one of its edges, and removes the others.
    pub fn keep_only_edge(&mut self, at: EdgeAt) {
        let edge = self.remove_edges(at.from).swap_remove(at.index);
        self.end_with_jump(at.from, edge);
    }

    // Redirecting.

    /// Leads an edge to a block that takes the same arguments.
    #[inline]
    pub fn redirect_edge(&mut self, at: EdgeAt, to: Block) {
        self.edge_mut(at).to = to;
    }

    /// Exchanges the edges of a branch, for a condition that is being negated.
    pub fn swap_edges(&mut self, block: Block) {
        self.blocks[block].edges.0.swap(0, 1);
    }

    // Splitting.

    /// Leads an edge to a new block that is empty. Gives that block, and the edge by which it can go on.
    pub fn open_edge(&mut self, at: EdgeAt) -> (Block, Edge) {
        let block = self.blocks.push(BlockData::default());
        let edge = self.edge_mut(at);
        let inward = edge.rerouted(block, Values::new());
        (block, std::mem::replace(edge, inward).without_weight())
    }

    /// Puts a block that only jumps on a direct edge, and gives that block's edge.
    pub fn split_edge(&mut self, at: EdgeAt) -> EdgeAt {
        let (block, onward) = self.open_edge(at);
        Appender { function: self, block }.terminate(Op::Jump, &[], [onward]);
        EdgeAt { from: block, index: 0 }
    }

    /// Moves the edges of `block`, and its body from position `at` on, to a new block. The homes of floating nodes stay
    /// as they were.
    pub fn split_block(&mut self, block: Block, at: usize) -> Block {
        let data = &mut self.blocks[block];
        let (body, edges) = (data.body.drain(at..).collect(), std::mem::take(&mut data.edges));
        let last = data.body.last().copied();
        let rest = self.blocks.push(BlockData { phis: Values::new(), body, edges });
        self.blocks[rest].body.iter().for_each(|&value| self.homes[value] = rest);
        self.debug.iter_mut().for_each(|notes| notes.split(block, last, rest));
        rest
    }

    /// Makes two branches of one. The block tests `first`, which can take the edge `early` alone, and else goes to a
    /// new block that tests `second` and has both old edges. Each test is taken to send half of what takes `early`.
    pub fn split_branch(&mut self, early: EdgeAt, first: Value, second: Value) -> Block {
        let late = EdgeAt { index: 1 - early.index, ..early };
        let half = self.edge(early).weight.div_ceil(2);
        self.edge_mut(early).weight = half;
        let edges = self.blocks[early.from].edges.0.clone();
        let next = self.blocks.push(BlockData::default());
        *self.edge_mut(late) = Edge::merged(&edges, next, Values::new());
        Appender { function: self, block: next }.terminate(Op::Branch, &[second], edges);
        let branch = self.terminator(early.from);
        self.nodes[branch].words[0] = first;
        self.set_position(self.terminator(next), self.position(branch));
        next
    }

    // Merging.

    /// Merges the edges of a branch or a switch that have the same number in `groups`, and lead to one place with the
    /// same arguments. The numbers are less than the count of edges. A block that is left with one edge jumps.
    pub fn merge_edges(&mut self, block: Block, groups: &[u32]) {
        let mut edges = SmallVec::<[Edge; 2]>::new();
        let mut positions: Vec<Option<usize>> = vec![None; groups.len()];
        let mut renumbered = Vec::with_capacity(groups.len());
        for (edge, &group) in self.remove_edges(block).into_iter().zip(groups) {
            let position = *positions[group as usize].get_or_insert(edges.len());
            match edges.get_mut(position) {
                Some(merged) => merged.weight = merged.weight.saturating_add(edge.weight),
                None => edges.push(edge),
            }
            renumbered.push(position as u32);
        }
        if edges.len() == 1 {
            return self.end_with_jump(block, edges.swap_remove(0));
        }
        self.set_edges(block, edges);
        let terminator = self[self.terminator(block)];
        if terminator.op == Op::Switch {
            self.switches[terminator.aux() as usize].retain_mut(|case| {
                case.edge = renumbered[case.edge as usize];
                case.edge != 0
            });
        }
    }

    // Weights.

    /// Gives a block's edges these weights, unless they have some.
    pub fn guess_weights(&mut self, block: Block, weights: &[u32]) {
        let edges = &mut self.blocks[block].edges.0;
        if edges.iter().all(|edge| edge.weight == 0) {
            edges.iter_mut().zip(weights).for_each(|(edge, &weight)| edge.weight = weight);
        }
    }
}
