//! A snapshot of a control-flow graph, which the other analyses read whatever IR it came from.

use crate::{Groups, Table};

crate::handle! {
    /// A basic block, in the graph IR or in machine code.
    pub struct Block = "b"
}

impl Block {
    /// Where a function starts. No edge leads here.
    pub const ENTRY: Block = Block(0);
}

/// Successors, predecessors and reverse postorder. Unreachable blocks are nobody's predecessor.
#[derive(Default)]
pub struct Cfg {
    successors: Groups<Block, Block>,
    predecessors: Groups<Block, Block>,
    order: Vec<Block>,
    rank: Table<Block, u32>,
    stack: Vec<(Block, u32)>,
}

const UNREACHED: u32 = u32::MAX;

impl Cfg {
    /// Takes the snapshot of a graph of `block_count` blocks.
    pub fn compute<I: IntoIterator<Item = Block>>(&mut self, block_count: usize, successors: impl FnMut(Block) -> I) {
        self.successors.fill(block_count, successors);
        self.order_blocks(block_count);
        let successors = &self.successors;
        let edges = self.order.iter().flat_map(|&from| successors[from].iter().map(move |&to| (to, from)));
        self.predecessors.collect(block_count, edges);
    }

    /// Visits the last successor first, so that the first successor comes first in the order.
    fn order_blocks(&mut self, block_count: usize) {
        self.rank.reset(block_count, UNREACHED);
        self.order.clear();
        self.rank[Block::ENTRY] = 0;
        self.stack.push((Block::ENTRY, self.successors[Block::ENTRY].len() as u32));
        while let Some((block, left)) = self.stack.last_mut() {
            if *left == 0 {
                self.order.push(*block);
                self.stack.pop();
                continue;
            }
            *left -= 1;
            let next = self.successors[*block][*left as usize];
            if self.rank[next] == UNREACHED {
                self.rank[next] = 0;
                self.stack.push((next, self.successors[next].len() as u32));
            }
        }
        self.order.reverse();
        for (rank, &block) in self.order.iter().enumerate() {
            self.rank[block] = rank as u32;
        }
    }

    /// The number of blocks, reachable or not.
    pub fn block_count(&self) -> usize {
        self.rank.len()
    }

    /// One entry for each edge, in the terminator's order.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[block]
    }

    /// The numbers of the edges that leave `block`. Edges are numbered densely from zero.
    #[inline]
    pub fn edges(&self, block: Block) -> std::ops::Range<usize> {
        self.successors.range(block)
    }

    pub fn edge_count(&self) -> usize {
        self.successors.total()
    }

    /// One entry for each edge, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The reachable blocks, each after its dominators.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The position of a reachable block in [`Cfg::reverse_postorder`].
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.rank[block]
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block] != UNREACHED
    }

    /// Whether the edge runs against the order. Every cycle, reducible or not, has such an edge.
    #[inline]
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.rank[to] <= self.rank[from]
    }
}
