//! Finds the definition of a variable that reaches a block, adding phis to the function as they are needed.
//!
//! A phi can stand only on the iterated dominance frontier of the definitions, and is made only when a read reaches it,
//! so the result is pruned SSA. A read climbs the dominator tree, and leaves its answer on the blocks that it passed.
//!
//! A variable's cost does not grow with the parts of the function that it has nothing to do with. The frontier is at
//! first found only below the block that dominates all definitions, and a long climb leaps to the next block that matters.

use crate::frontiers::Frontiers;
use crate::{EdgeAt, Function, Node, Op, Type, Value};
use chordal_base::{Block, Cfg, Dominators, Groups, Table};
use std::collections::BinaryHeap;

/// A climb that has passed this many blocks pays for an index of the variable's blocks.
const LONG_CLIMB: usize = 64;
/// The budget for all variables of a function, in joins and in arguments of phis: a start that costs the later passes
/// some milliseconds, and shares for each node and for each block in which a variable is read or set.
const LEAST_WORK: usize = 1 << 15;
const WORK_PER_NODE: usize = 2;
const WORK_PER_ACCESS: usize = 8;

/// What is known of a block for the variable in hand; anything with an older stamp is about another variable.
#[derive(Clone, Copy, Default)]
struct BlockFacts {
    stamp: u32,
    is_join: bool,
    on_entry: Value,
    on_exit: Value,
}

impl BlockFacts {
    /// This, made blank first if it is about another variable.
    #[inline]
    fn of(&mut self, stamp: u32) -> &mut BlockFacts {
        if self.stamp != stamp {
            *self = BlockFacts { stamp, ..BlockFacts::default() };
        }
        self
    }
}

/// Puts one variable after another into SSA form, in a function whose edges are final.
#[derive(Default)]
pub struct SsaSolver {
    frontiers: Frontiers,
    incoming: Groups<Block, (Block, u32)>,
    states: Table<Block, BlockFacts>,
    stamp: u32,
    /// The joins are known among the blocks that this one strictly dominates.
    top: Block,
    /// The blocks that set the variable, and its known joins.
    marked: Vec<Block>,
    /// From each of these places in preorder up to the next, the nearest dominator that is marked or is `top`.
    index: Vec<(u32, Block)>,
    /// Blocks with their depths.
    queue: Vec<(u32, Block)>,
    /// The joins whose phis have no arguments yet.
    open: Vec<Block>,
    path: Vec<Block>,
    /// The joins that have been found and the arguments that have been passed, for all variables so far.
    work: usize,
    /// The accesses of the variables that have been afforded.
    accesses: usize,
}

impl SsaSolver {
    /// The other methods must be given the same `dominators`.
    pub fn prepare(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.states.reset(cfg.block_count(), BlockFacts::default());
        self.stamp = 0;
        self.work = 0;
        self.accesses = 0;
        self.frontiers.compute(cfg, dominators);
        let edges = cfg
            .reverse_postorder()
            .iter()
            .flat_map(|&from| cfg.successors(from).iter().zip(0..).map(move |(&to, index)| (to, (from, index))));
        self.incoming.collect(cfg.block_count(), edges);
    }

    /// Whether a variable with these definitions and so many reads may have phis, in a function that came with so many
    /// `nodes`. Once the budget is spent, only one whose own accesses pay for every phi that it could need may.
    pub fn affords(&mut self, dominators: &Dominators, nodes: usize, writes: &[(Block, Value)], reads: usize) -> bool {
        let accesses = writes.len() + reads;
        let budget = LEAST_WORK + WORK_PER_NODE * nodes + WORK_PER_ACCESS * self.accesses;
        let mut is_affordable = self.work <= budget;
        if !is_affordable {
            self.mark_definitions(dominators, writes.iter().copied());
            is_affordable = self.find_joins_within(dominators, Block::ENTRY, WORK_PER_ACCESS * accesses);
        }
        if is_affordable {
            self.accesses += accesses;
        }
        is_affordable
    }

    /// Starts on a variable, given its value at the end of each block that sets it. A later entry for a block wins.
    pub fn define(&mut self, dominators: &Dominators, definitions: impl IntoIterator<Item = (Block, Value)>) {
        let top = self.mark_definitions(dominators, definitions);
        self.find_joins(dominators, top);
    }

    /// Returns the deepest block that dominates them all.
    fn mark_definitions(
        &mut self,
        dominators: &Dominators,
        definitions: impl IntoIterator<Item = (Block, Value)>,
    ) -> Block {
        self.stamp += 1;
        self.marked.clear();
        for (block, value) in definitions {
            if std::mem::replace(&mut self.state(block).on_exit, value) == Value::NONE && self.is_reachable(block) {
                self.marked.push(block);
            }
        }
        let ranks = self.marked.iter().map(|&block| dominators.preorder_rank(block));
        let [first, last] =
            [ranks.clone().min(), ranks.max()].map(|rank| dominators.preorder()[rank.unwrap_or(0) as usize]);
        dominators.common(first, last)
    }

    fn is_reachable(&self, block: Block) -> bool {
        block == Block::ENTRY || !self.incoming[block].is_empty()
    }

    /// No join outside the subtree of `top` has one inside it in its frontier, so those inside can be found alone.
    fn find_joins(&mut self, dominators: &Dominators, top: Block) {
        let known = self.marked.len();
        self.find_joins_within(dominators, top, usize::MAX);
        self.work += self.marked.len() - known;
    }

    /// Gives up, and returns false, once the joins have more than `most_edges` edges.
    fn find_joins_within(&mut self, dominators: &Dominators, top: Block, most_edges: usize) -> bool {
        let Self { frontiers, incoming, states, stamp, marked, queue, .. } = self;
        let mut edges = 0;
        frontiers.start_round();
        queue.extend(marked.iter().map(|&block| (dominators.depth(block), block)));
        let mut heap = if frontiers.needs_order() { std::mem::take(queue).into() } else { BinaryHeap::new() };
        while let Some((_, block)) = queue.pop().or_else(|| heap.pop()) {
            let known = marked.len();
            frontiers.visit(dominators, block, dominators.depth(top), |join| {
                let state = states[join].of(*stamp);
                if !std::mem::replace(&mut state.is_join, true) {
                    edges += incoming[join].len();
                    if state.on_exit == Value::NONE {
                        marked.push(join);
                    }
                }
            });
            if edges > most_edges {
                queue.clear();
                return false;
            }
            let found = marked[known..].iter().map(|&join| (dominators.depth(join), join));
            if frontiers.needs_order() { heap.extend(found) } else { queue.extend(found) }
        }
        self.top = top;
        self.index.clear();
        true
    }

    /// The variable's value where `block` starts. Where it has not been set, that is `Undef`.
    pub fn on_entry(&mut self, dominators: &Dominators, function: &mut Function, ty: Type, block: Block) -> Value {
        if !self.is_reachable(block) {
            return function.append(Node::new(Op::Undef, ty, &[], 0), Block::ENTRY);
        }
        let value = self.climb(dominators, function, ty, block);
        while let Some(join) = self.open.pop() {
            self.work += self.incoming[join].len();
            for at in 0..self.incoming[join].len() {
                let (from, edge) = self.incoming[join][at];
                let arg = self.state(from).on_exit.get().unwrap_or_else(|| self.climb(dominators, function, ty, from));
                function.arguments_mut(EdgeAt::new(from, edge)).push(arg);
            }
        }
        value
    }

    /// The variable's value where `block` starts, if that is known without a further phi.
    pub fn known_on_entry(&mut self, dominators: &Dominators, block: Block) -> Option<Value> {
        let found = self.is_reachable(block).then(|| self.search(dominators, block).ok()).flatten();
        self.path.clear();
        found
    }

    fn climb(&mut self, dominators: &Dominators, function: &mut Function, ty: Type, block: Block) -> Value {
        let value = self.search(dominators, block).unwrap_or_else(|stop| match stop {
            Block::ENTRY => function.append(Node::new(Op::Undef, ty, &[], 0), Block::ENTRY),
            join => {
                self.open.push(join);
                function.append_phi(join, ty)
            }
        });
        self.path.drain(..).for_each(|passed| self.states[passed].on_entry = value);
        value
    }

    /// Climbs to a known value, or else to the entry or a join without a phi. Lists the blocks that it passes in `path`.
    #[inline]
    fn search(&mut self, dominators: &Dominators, mut block: Block) -> Result<Value, Block> {
        loop {
            if self.top != Block::ENTRY && (block == self.top || !dominators.dominates(self.top, block)) {
                self.find_joins(dominators, Block::ENTRY);
            }
            let state = *self.state(block);
            if let Some(known) = state.on_entry.get() {
                return Ok(known);
            }
            self.path.push(block);
            let parent = dominators.parent(block).filter(|_| !state.is_join).ok_or(block)?;
            let is_long = self.path.len() >= LONG_CLIMB || !self.index.is_empty();
            block = if is_long { self.nearest_marked(dominators, parent) } else { parent };
            if let Some(defined) = self.state(block).on_exit.get() {
                return Ok(defined);
            }
        }
    }

    /// The deepest block that dominates `block`, which is in the subtree of `top`, and is marked or is `top`.
    fn nearest_marked(&mut self, dominators: &Dominators, block: Block) -> Block {
        if self.index.is_empty() {
            self.build_index(dominators);
        }
        let rank = dominators.preorder_rank(block);
        self.index[self.index.partition_point(|&(start, _)| start <= rank) - 1].1
    }

    #[cold]
    fn build_index(&mut self, dominators: &Dominators) {
        let start = |block| dominators.preorder_rank(block);
        let end = |block| start(block) + dominators.subtree(block).len() as u32;
        self.marked.sort_unstable_by_key(|&block| start(block));
        self.index.push((start(self.top), self.top));
        let mut around = Vec::new();
        for next in self.marked.iter().copied().map(Some).chain([None]) {
            while let Some(left) = around.pop_if(|&mut last| next.is_none_or(|next| end(last) <= start(next))) {
                self.index.push((end(left), around.last().copied().unwrap_or(self.top)));
            }
            self.index.extend(next.map(|next| (start(next), next)));
            around.extend(next);
        }
    }

    #[inline]
    fn state(&mut self, block: Block) -> &mut BlockFacts {
        self.states[block].of(self.stamp)
    }
}
