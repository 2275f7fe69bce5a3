//! Dominance frontiers: where the paths through a block first meet others.
//!
//! The frontiers are listed while they are small. In a deep nest or a long ladder they grow as the square of the
//! graph, and are then searched for instead: the frontier of a block is made of the targets, no deeper than the block,
//! of the edges that leave its subtree of the dominator tree.

use chordal_base::{Block, Cfg, Dominators, Groups, Table};
use std::ops::Range;

/// The lists may have this many members for each edge. Ordinary code needs one or two.
const MEMBERS_PER_EDGE: usize = 8;

/// A node of the search tree: what the edges below it have in common.
#[derive(Clone, Copy)]
struct Span {
    least_depth: u32,
    most_depth: u32,
    /// The last round that took all the edges that it wanted from here.
    round: u32,
}

const EMPTY: Span = Span { least_depth: u32::MAX, most_depth: 0, round: 0 };

#[derive(Default)]
pub(crate) struct Frontiers {
    lists: Groups<Block, Block>,
    pairs: Vec<(Block, Block)>,
    latest: Table<Block, Block>,
    /// The targets of all edges, by the preorder of their sources, and where each source's edges start.
    targets: Vec<Block>,
    starts: Vec<u32>,
    /// A complete binary tree over `targets`, with its root at 1. Empty if the frontiers are listed.
    tree: Vec<Span>,
    round: u32,
    stack: Vec<usize>,
}

impl Frontiers {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.tree.clear();
        self.round = 0;
        if self.list(cfg, dominators).is_none() {
            self.build_tree(cfg, dominators);
        }
    }

    fn list(&mut self, cfg: &Cfg, dominators: &Dominators) -> Option<()> {
        self.pairs.clear();
        self.latest.reset(cfg.block_count(), Block::NONE);
        for &block in &cfg.reverse_postorder()[1..] {
            let parent = dominators.parent(block)?;
            for mut runner in cfg.predecessors(block).iter().copied() {
                while runner != parent && std::mem::replace(&mut self.latest[runner], block) != block {
                    self.pairs.push((runner, block));
                    runner = dominators.parent(runner)?;
                }
            }
            if self.pairs.len() > MEMBERS_PER_EDGE * cfg.edge_count() {
                return None;
            }
        }
        self.lists.collect(cfg.block_count(), self.pairs.iter().copied());
        Some(())
    }

    fn build_tree(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.targets.clear();
        self.starts.clear();
        for &from in dominators.preorder() {
            self.starts.push(self.targets.len() as u32);
            self.targets.extend(cfg.successors(from).iter().filter(|&&to| dominators.parent(to) != Some(from)));
        }
        self.starts.push(self.targets.len() as u32);
        let leaves = self.targets.len().next_power_of_two();
        self.tree.resize(2 * leaves, EMPTY);
        for (leaf, &to) in self.tree[leaves..].iter_mut().zip(&self.targets) {
            (leaf.least_depth, leaf.most_depth) = (dominators.depth(to), dominators.depth(to));
        }
        for node in (1..leaves).rev() {
            let (left, right) = (self.tree[2 * node], self.tree[2 * node + 1]);
            self.tree[node].least_depth = left.least_depth.min(right.least_depth);
            self.tree[node].most_depth = left.most_depth.max(right.most_depth);
        }
    }

    /// Whether [`Frontiers::visit`] must be given the deepest blocks first.
    pub fn needs_order(&self) -> bool {
        !self.tree.is_empty()
    }

    /// Forgets what has been visited.
    pub fn start_round(&mut self) {
        self.round += 1;
    }

    /// Visits the members of the frontier of `block` that are deeper than `floor`, which is the same throughout a
    /// round. It may leave out those that the round has visited already.
    #[inline]
    pub fn visit(&mut self, dominators: &Dominators, block: Block, floor: u32, visit: impl FnMut(Block)) {
        if self.tree.is_empty() {
            return self.lists[block].iter().copied().filter(|&join| dominators.depth(join) > floor).for_each(visit);
        }
        let first = dominators.preorder_rank(block) as usize;
        let edges = self.starts[first] as usize..self.starts[first + dominators.subtree(block).len()] as usize;
        self.search(edges, floor + 1..dominators.depth(block) + 1, visit);
    }

    fn search(&mut self, edges: Range<usize>, depths: Range<u32>, mut visit: impl FnMut(Block)) {
        let leaves = self.tree.len() / 2;
        let (mut left, mut right) = (leaves + edges.start, leaves + edges.end);
        while left < right {
            self.stack.extend((left % 2 == 1).then_some(left).into_iter().chain((right % 2 == 1).then(|| right - 1)));
            (left, right) = (left.div_ceil(2), right / 2);
        }
        while let Some(node) = self.stack.pop() {
            let span = &mut self.tree[node];
            let is_new = std::mem::replace(&mut span.round, self.round) != self.round;
            if is_new && span.least_depth < depths.end && span.most_depth >= depths.start {
                match node.checked_sub(leaves) {
                    Some(edge) => visit(self.targets[edge]),
                    None => self.stack.extend([2 * node, 2 * node + 1]),
                }
            }
        }
    }
}
