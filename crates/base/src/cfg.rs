//! A snapshot of a control-flow graph, which the other analyses read whatever IR it came from.

use crate::{Groups, Table};
use std::ops::Range;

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
    /// The blocks that the search is in, each with the numbers of the edges that it has still to follow.
    stack: Vec<(Block, Range<usize>)>,
    /// The target and the source of each edge, in the order of the sources.
    arrivals: Vec<(Block, Block)>,
    cycle_entries: Vec<Block>,
}

const UNREACHED: u32 = u32::MAX;

impl Cfg {
    /// Takes the snapshot of a graph of `block_count` blocks.
    pub fn compute<I: IntoIterator<Item = Block>>(&mut self, block_count: usize, successors: impl FnMut(Block) -> I) {
        self.successors.fill(block_count, successors);
        self.order_blocks(block_count);
        self.find_predecessors(block_count);
    }

    /// Whether [`Cfg::compute`] would take the snapshot that this is.
    pub fn describes<I: IntoIterator<Item = Block>>(
        &self,
        block_count: usize,
        mut successors: impl FnMut(Block) -> I,
    ) -> bool {
        block_count == self.block_count()
            && self.rank.keys().all(|block| self.successors[block].iter().copied().eq(successors(block)))
    }

    /// Visits the last successor first, so that the first successor comes first in the order.
    fn order_blocks(&mut self, block_count: usize) {
        let Self { successors, order, stack, .. } = self;
        self.rank.reset(block_count, UNREACHED);
        let (rank, targets) = (&mut self.rank.values_mut()[..], successors.items());
        order.clear();
        rank[Block::ENTRY.index()] = 0;
        let (mut block, mut edges) = (Block::ENTRY, successors.range(Block::ENTRY));
        loop {
            if let Some(edge) = edges.next_back() {
                let next = targets[edge];
                if rank[next.index()] == UNREACHED {
                    rank[next.index()] = 0;
                    stack.push((block, edges));
                    (block, edges) = (next, successors.range(next));
                }
            } else {
                order.push(block);
                let Some(outer) = stack.pop() else { break };
                (block, edges) = outer;
            }
        }
        order.reverse();
        order.iter().zip(0..).for_each(|(block, position)| rank[block.index()] = position);
    }

    fn find_predecessors(&mut self, block_count: usize) {
        self.arrivals.clear();
        for &from in &self.order {
            self.successors[from].iter().for_each(|&to| self.arrivals.push((to, from)));
        }
        self.predecessors.collect(block_count, self.arrivals.iter().copied());
        let Self { arrivals, rank, cycle_entries, .. } = self;
        cycle_entries.clear();
        cycle_entries.extend(arrivals.iter().filter(|&&(to, from)| rank[to] <= rank[from]).map(|&(to, _)| to));
        cycle_entries.sort_unstable_by_key(|&block| rank[block]);
        cycle_entries.dedup();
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
    pub fn edges(&self, block: Block) -> Range<usize> {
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

    /// The blocks that a back edge leads to, in reverse postorder.
    #[inline]
    pub fn cycle_entries(&self) -> &[Block] {
        &self.cycle_entries
    }
}

#[test]
fn a_snapshot_describes_only_its_own_edges() {
    let successors = |graph: &'static [&'static [u32]]| |block: Block| graph[block.index()].iter().copied().map(Block);
    let (mut cfg, graph): (_, &[&[u32]]) = (Cfg::default(), &[&[1, 2], &[2], &[]]);
    cfg.compute(graph.len(), successors(graph));
    assert!(cfg.describes(graph.len(), successors(graph)));
    let others: [&[&[u32]]; 4] =
        [&[&[2, 1], &[2], &[]], &[&[1], &[2, 2], &[]], &[&[1, 2], &[2], &[1]], &[&[1, 2], &[2], &[], &[]]];
    for other in others {
        assert!(!cfg.describes(other.len(), successors(other)), "{other:?}");
    }
}
