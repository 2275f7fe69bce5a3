//! The dominator tree, from one sweep in reverse postorder, or from semidominators if the graph is irreducible.
//!
//! Each block also keeps a skew-binary jump pointer to a far ancestor, so that climbing a deep tree is logarithmic.

use crate::{Block, Cfg, Table, semidominators};

/// The sweep is wasted on an irreducible graph. So it looks back after this many blocks, and whenever they have doubled.
const FIRST_LOOK: u32 = 1024;

#[derive(Clone, Copy, Default)]
struct Entry {
    parent: Block,
    jump: Block,
    depth: u32,
    /// The subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
}

/// Answers dominance queries about reachable blocks.
#[derive(Default)]
pub struct Dominators {
    entries: Table<Block, Entry>,
    preorder: Vec<Block>,
    next_child: Table<Block, u32>,
    back_edges: Vec<(Block, Block)>,
}

impl Dominators {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.entries.reset(cfg.block_count(), Entry::default());
        self.entries[Block::ENTRY].jump = Block::ENTRY;
        // Forward edges alone give the tree of a reducible graph.
        if self.find_parents(cfg) {
            self.number(cfg);
            if self.back_edges.iter().all(|&(from, to)| self.dominates(to, from)) {
                return;
            }
        }
        self.follow_semidominators(cfg);
        self.number(cfg);
    }

    /// Returns false if it has stopped at a sign that the graph is irreducible.
    fn find_parents(&mut self, cfg: &Cfg) -> bool {
        self.back_edges.clear();
        let (order, mut done) = (cfg.reverse_postorder(), 1);
        loop {
            let end = (2 * done).max(FIRST_LOOK).min(order.len() as u32);
            self.sweep(cfg, &order[done as usize..end as usize]);
            done = end;
            if done as usize == order.len() {
                return true;
            } else if self.has_side_entry(cfg, done) {
                return false;
            }
        }
    }

    fn sweep(&mut self, cfg: &Cfg, blocks: &[Block]) {
        for &block in blocks {
            // The sources are in reverse postorder, so the first is that of a forward edge.
            let (&first, others) =
                cfg.predecessors(block).split_first().expect("the search reached the block by an edge");
            let mut parent = first;
            for &from in others {
                if cfg.is_back_edge(from, block) {
                    self.back_edges.push((from, block));
                } else {
                    parent = self.meet(parent, from);
                }
            }
            self.attach(block, parent);
        }
    }

    /// Whether a cycle among the first `count` blocks of the order can be entered past its first block.
    #[cold]
    fn has_side_entry(&self, cfg: &Cfg, count: u32) -> bool {
        self.back_edges.iter().any(|&(from, to)| cfg.rank(from) < count && self.meet(to, from) != to)
    }

    /// Until the tree is numbered, `first` is a block's place in the search.
    fn follow_semidominators(&mut self, cfg: &Cfg) {
        let vertices = semidominators::find(cfg);
        for (vertex, place) in vertices.iter().zip(0..).skip(1) {
            let is_too_deep = |block| self.entries[block].first > vertex.semidominator;
            let mut above = vertices[vertex.parent as usize].block;
            while is_too_deep(above) {
                let Entry { parent, jump, .. } = self.entries[above];
                above = if is_too_deep(jump) { jump } else { parent };
            }
            self.attach(vertex.block, above);
            self.entries[vertex.block].first = place;
        }
    }

    #[inline]
    fn attach(&mut self, block: Block, parent: Block) {
        let above = self.entries[parent];
        let far = self.entries[above.jump];
        let even = above.depth - far.depth == far.depth - self.entries[far.jump].depth;
        let jump = if even { far.jump } else { parent };
        self.entries[block] = Entry { parent, jump, depth: above.depth + 1, first: 0, size: 0 };
    }

    fn number(&mut self, cfg: &Cfg) {
        let order = cfg.reverse_postorder();
        self.entries[Block::ENTRY].size = 1;
        for &block in order[1..].iter().rev() {
            self.entries[block].size += 1;
            let Entry { parent, size, .. } = self.entries[block];
            self.entries[parent].size += size;
        }
        self.preorder.clear();
        self.preorder.resize(order.len(), Block::ENTRY);
        self.next_child.reset(cfg.block_count(), 1);
        for &block in &order[1..] {
            let Entry { parent, size, .. } = self.entries[block];
            let first = self.next_child[parent];
            self.next_child[parent] += size;
            self.next_child[block] = first + 1;
            self.entries[block].first = first;
            self.preorder[first as usize] = block;
        }
    }

    /// The immediate dominator; the entry has none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.entries[block].parent.get()
    }

    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.entries[block].depth
    }

    /// Whether every path from the entry to `b` passes `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.entries[b].first.wrapping_sub(self.entries[a].first) < self.entries[a].size
    }

    /// The deepest block that dominates both.
    #[inline]
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            let Entry { parent, jump, .. } = self.entries[a];
            a = std::hint::select_unpredictable(self.dominates(jump, b), parent, jump);
        }
        a
    }

    /// [`Dominators::common`] in a tree that has not been numbered yet.
    fn meet(&self, a: Block, b: Block) -> Block {
        let (mut deep, mut other) = if self.depth(a) >= self.depth(b) { (a, b) } else { (b, a) };
        let depth = self.depth(other);
        while self.depth(deep) > depth {
            let Entry { parent, jump, .. } = self.entries[deep];
            deep = if self.depth(jump) >= depth { jump } else { parent };
        }
        while deep != other {
            let (x, y) = (self.entries[deep], self.entries[other]);
            (deep, other) = if x.jump == y.jump { (x.parent, y.parent) } else { (x.jump, y.jump) };
        }
        deep
    }

    /// The reachable blocks, each followed by its subtree. Siblings are in reverse postorder, so that a block also
    /// comes after the sources of its forward edges.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The position of `block` in [`Dominators::preorder`].
    #[inline]
    pub fn preorder_rank(&self, block: Block) -> u32 {
        self.entries[block].first
    }

    /// The blocks that `block` dominates, itself first.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let Entry { first, size, .. } = self.entries[block];
        &self.preorder[first as usize..(first + size) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A number below `bound` that looks random.
    fn scatter(key: u32, bound: u32) -> u32 {
        (key.wrapping_mul(0x9e37_79b9).wrapping_pow(3) >> 16) % bound
    }

    /// `a` dominates `b` if `b` cannot be reached without it.
    fn assert_definition<I: Iterator<Item = Block>>(seed: u32, count: u32, successors: impl Fn(Block) -> I) {
        let (mut cfg, mut without, mut dominators) = (Cfg::default(), Cfg::default(), Dominators::default());
        cfg.compute(count as usize, &successors);
        dominators.compute(&cfg);
        for &a in &cfg.reverse_postorder()[1..] {
            without.compute(count as usize, |block| successors(block).filter(move |&to| to != a));
            for &b in cfg.reverse_postorder() {
                assert_eq!(dominators.dominates(a, b), !without.is_reachable(b), "seed {seed}: {a} and {b}");
            }
        }
    }

    #[test]
    fn irreducible_graphs_agree_with_the_definition() {
        const BLOCKS: u32 = 12;
        for seed in 0..2000 {
            let pick = |key: u32| Block(1 + scatter(seed * 64 + key, BLOCKS - 1));
            let successors = |block: Block| (0..1 + pick(block.0).0 % 3).map(move |at| pick(BLOCKS + 3 * block.0 + at));
            assert_definition(seed, BLOCKS, successors);
        }
    }

    /// Short extra edges leave the tree deep. They start before the sweep's first look back, or after its last.
    #[test]
    fn long_chains_with_side_entries_agree_with_the_definition() {
        const BLOCKS: u32 = FIRST_LOOK + 200;
        for (seed, plain) in (0..).zip([8, 8, FIRST_LOOK - 30, FIRST_LOOK + 10]) {
            assert_definition(seed, BLOCKS, |Block(at)| {
                let extra = (at >= plain).then(|| at + scatter(seed * BLOCKS + at, 11) - 6);
                extra.into_iter().chain([at + 1]).filter(|&to| to < BLOCKS).map(Block)
            });
        }
    }
}
