//! Builds the frame only on the paths that need it.
//!
//! The core is every node on a path from one user of the frame to another, so nothing in a slot or a callee-saved
//! register is live outside it. A node has no frame if the entry reaches it without passing the core. The edges into
//! the core get a prologue, and those from a framed node to a frameless one an epilogue, so no path builds the frame
//! twice. Starting the core at the users' common dominator gives fewer prologues that run more often; the cheapest of
//! the two, and of a frame round everything, wins.
//!
//! Once an address in the frame has been taken, any later access through a register may be to the frame, and is a user.
//! Otherwise it could run after the epilogue, where a signal handler overwrites what it reads.
//!
//! ```text
//! b0: prologue                        b0: branch b1, b2
//!     branch b1, b2                   b1: prologue
//! b1: call f; jump b2                     call f
//! b2: epilogue                            epilogue; jump b2
//!     return                          b2: return
//! ```

use super::frame_layout::FrameLayout;
use super::graph::{Graph, Transition};
use chordal_base::{BitSet, Block, Cfg, Dominators, Table};

/// What one more copy of the prologue or the epilogue costs, in runs of both for each entry into the function.
const COPY_COST: f32 = 0.08;

#[derive(Default)]
pub(super) struct ShrinkWrap {
    dominators: Dominators,
    users: Vec<Block>,
    /// The blocks in which a register may hold an address in the frame.
    exposed: BitSet<Block>,
    reaches_user: BitSet<Block>,
    core: BitSet<Block>,
    frameless: BitSet<Block>,
    crossed: BitSet<Block>,
    transitions: Table<Block, Block>,
    work: Vec<Block>,
}

/// Adds to `set` whatever `next` leads to from the nodes in `work`, and those nodes.
fn flood<'a>(
    set: &mut BitSet<Block>,
    work: &mut Vec<Block>,
    next: impl Fn(Block) -> &'a [Block],
    allowed: impl Fn(Block) -> bool,
) {
    while let Some(block) = work.pop() {
        if allowed(block) && set.insert(block) {
            work.extend(next(block));
        }
    }
}

impl ShrinkWrap {
    pub fn place_frame(&mut self, graph: &mut Graph, cfg: &mut Cfg, layout: &FrameLayout) {
        if layout.users.contains(Block::ENTRY) || layout.frame.dynamic {
            return graph.frame_everything();
        }
        graph.compute_cfg(cfg);
        self.users.clear();
        self.users.extend(layout.users.iter().filter(|&block| cfg.is_reachable(block)));
        self.exposed.reset(cfg.block_count());
        self.work.extend(layout.takers.iter().filter(|&block| cfg.is_reachable(block)));
        flood(&mut self.exposed, &mut self.work, |block| cfg.successors(block), |_| true);
        self.users
            .extend(self.exposed.iter().filter(|&it| layout.followers.contains(it) && !layout.users.contains(it)));
        self.dominators.compute(cfg);
        // A frame that nothing uses was asked for.
        let Some(dominator) = self.users.iter().copied().reduce(|a, b| self.dominators.common(a, b)) else {
            return graph.frame_everything();
        };
        self.reaches_user.reset(cfg.block_count());
        self.work.extend(&self.users);
        flood(&mut self.reaches_user, &mut self.work, |block| cfg.predecessors(block), |_| true);

        let single = self.divide(graph, cfg, Some(dominator));
        let several = self.divide(graph, cfg, None);
        if single.min(several) >= 1.0 + COPY_COST {
            return graph.frame_everything();
        }
        if single < several {
            self.divide(graph, cfg, Some(dominator));
        }
        self.add_transitions(graph, cfg);
    }

    /// Finds the frameless nodes for a core that starts at `start`, or at the users, and returns the cost.
    fn divide(&mut self, graph: &Graph, cfg: &Cfg, start: Option<Block>) -> f32 {
        let Self { users, reaches_user, core, frameless, crossed, work, .. } = self;
        core.reset(cfg.block_count());
        work.extend(if start.is_some() { start.as_slice() } else { users });
        flood(core, work, |block| cfg.successors(block), |block| reaches_user.contains(block));
        // Where every way on needs the frame, building it early is free and saves copies.
        for &block in cfg.reverse_postorder().iter().rev() {
            if reaches_user.contains(block) && cfg.successors(block).iter().all(|&to| core.contains(to)) {
                core.insert(block);
            }
        }
        if core.contains(Block::ENTRY) {
            return f32::INFINITY;
        }
        frameless.reset(cfg.block_count());
        work.push(Block::ENTRY);
        flood(frameless, work, |block| cfg.successors(block), |block| !core.contains(block));

        crossed.reset(cfg.block_count());
        let mut cost = 0.0;
        for &from in cfg.reverse_postorder() {
            for edge in
                graph.edges_of(from).iter().filter(|edge| frameless.contains(edge.to) != frameless.contains(from))
            {
                if frameless.contains(from) {
                    cost += graph.nodes[from].frequency * edge.probability;
                }
                if crossed.insert(edge.to) {
                    cost += COPY_COST;
                }
            }
        }
        cost
    }

    fn add_transitions(&mut self, graph: &mut Graph, cfg: &Cfg) {
        for &block in cfg.reverse_postorder() {
            let node = &mut graph.nodes[block];
            node.framed = !self.frameless.contains(block);
            // This covers the edges that cannot be split, as their targets have no other predecessor.
            if node.framed && cfg.predecessors(block).iter().all(|&from| self.frameless.contains(from)) {
                node.transition = Transition::Prologue;
            }
        }
        self.transitions.reset(cfg.block_count(), Block::NONE);
        for &from in cfg.reverse_postorder() {
            let source = graph.nodes[from];
            for edge in source.edges.range() {
                let to = graph.edges[edge].to;
                if graph.nodes[to].arrives_framed() != source.framed {
                    let between = self.transitions[to].get().unwrap_or_else(|| graph.add_transition(to));
                    self.transitions[to] = between;
                    graph.edges[edge].to = between;
                    graph.nodes[between].frequency += source.frequency * graph.edges[edge].probability;
                }
            }
        }
    }
}
