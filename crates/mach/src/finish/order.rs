//! The order of the nodes in memory.
//!
//! A trace follows the likeliest edge, but waits at a join until the other ways to it are placed, unless one way
//! dominates. That keeps branches short and forward, and does little harm where probabilities are guesses. A loop is
//! finished before the trace leaves it, and is then rotated so that the fewest branches are taken. Cold nodes go last.
//!
//! The loop is rotated so that a trip takes one branch, and the rare block moves out of it:
//!
//! ```text
//! head:  branch body, exit                   jump head
//! body:  branch rare 0.001, latch     body:  branch rare, latch
//! rare:  ..; jump latch               latch: ..
//! latch: ..; jump head                head:  branch body, exit
//! exit:  return                       exit:  return
//!                                     rare:  ..; jump latch
//! ```

use super::graph::{Exit, Graph};
use chordal_base::{Block, Cfg, Dominators, Loop, Loops, Table};

/// An edge is unlikely if a sibling is this many times likelier.
const UNLIKELY_RATIO: f32 = 50.0;
/// What an unlikely edge leads to is cold only below this share of its loop's runs: a rare exit still runs once.
const COLD_SHARE: f32 = 0.1;
/// A branch goes to a join early if it brings this share of the join's runs. The other ways then pay two taken
/// branches each to save this one its single one, so anything below two thirds loses.
const DOMINANT_SHARE: f32 = 0.75;
/// A jump only takes the fall into a join from another way there, so it need only run this many times as often.
const DOMINANT_RATIO: f32 = 1.3;
/// The cost of running a jump, beyond that of any taken branch, which is 1.
const JUMP_COST: f32 = 0.5;
/// What the bytes of a jump cost, in taken branches for each entry into the function.
const JUMP_SIZE_COST: f32 = 0.5;
/// Rotation visits a loop's nodes again for each loop around it, so it leaves larger loops alone.
const MOST_ROTATED: usize = 512;
/// An innermost loop is aligned if it runs this often for each entry into the function.
const ALIGNED_FREQUENCY: f32 = 8.0;

#[derive(Clone, Copy, Default)]
struct NodeState {
    /// The forward edges to it whose sources should be placed first and are not.
    waiting: u32,
    /// The runs that come along forward edges.
    inflow: f32,
    /// The runs of the two heaviest of those edges.
    heaviest: [f32; 2],
    /// The next node down its stack of ready nodes.
    below: Block,
    cold: bool,
    placed: bool,
    aligned: bool,
}

/// A loop whose header is placed and which is not finished, or the whole function.
struct Region {
    of: Option<Loop>,
    start: usize,
    /// The top of a stack of the nodes that wait for nothing.
    ready: Block,
}

#[derive(Default)]
pub(super) struct Order {
    pub nodes: Vec<Block>,
    states: Table<Block, NodeState>,
    dominators: Dominators,
    loops: Loops,
    regions: Vec<Region>,
    deferred: Vec<Block>,
}

impl Order {
    /// Keeps the order of the function's blocks, as far as the edges allow.
    pub fn as_given(&mut self, graph: &Graph, cfg: &Cfg) {
        self.states.reset(graph.nodes.len(), NodeState::default());
        self.nodes.clear();
        self.nodes.extend(cfg.reverse_postorder());
    }

    pub fn by_frequency(&mut self, graph: &Graph, cfg: &Cfg, for_size: bool) {
        self.dominators.compute(cfg);
        self.loops.compute(cfg, &self.dominators);
        self.classify(graph, cfg);
        self.nodes.clear();
        self.deferred.clear();
        self.regions.clear();
        self.regions.push(Region { of: None, start: 0, ready: Block::NONE });
        self.make_ready(Block::ENTRY);
        self.trace(graph, cfg, false, for_size);
        while let Some(block) = self.deferred.pop() {
            self.make_ready(block);
        }
        self.trace(graph, cfg, true, true);
        debug_assert_eq!(self.nodes.len(), cfg.reverse_postorder().len());
    }

    /// If the node at this position is the first of a loop that should be aligned, the position after that loop.
    pub fn end_of_aligned(&self, at: usize) -> Option<usize> {
        let of = self.states[self.nodes[at]].aligned.then(|| self.loops.innermost(self.nodes[at]))??;
        Some(at + self.nodes[at..].iter().take_while(|&&block| self.loops.contains(of, block)).count())
    }

    /// Only cold nodes follow it.
    pub fn first_cold(&self) -> Option<Block> {
        self.nodes.iter().rev().take_while(|&&block| self.is_cold(block)).last().copied()
    }

    pub fn is_cold(&self, block: Block) -> bool {
        self.states[block].cold
    }

    /// A node is cold if every forward edge to it is unlikely or comes from a cold node.
    fn classify(&mut self, graph: &Graph, cfg: &Cfg) {
        self.states.reset(graph.nodes.len(), NodeState { cold: true, ..NodeState::default() });
        self.states[Block::ENTRY].cold = false;
        let forward = |from| graph.edges_of(from).iter().filter(move |edge| !cfg.is_back_edge(from, edge.to));
        for &from in cfg.reverse_postorder() {
            let likeliest = graph.edges_of(from).iter().fold(0.0, |most, edge| edge.probability.max(most));
            for edge in forward(from) {
                let runs = graph.nodes[from].frequency * edge.probability;
                let around = self.home(edge.to).map_or(1.0, |of| graph.nodes[self.loops.header(of)].frequency);
                let unlikely = edge.probability * UNLIKELY_RATIO < likeliest && runs < around * COLD_SHARE;
                self.states[edge.to].cold &= self.states[from].cold || unlikely;
                let NodeState { inflow, heaviest: [first, second], .. } = &mut self.states[edge.to];
                (*inflow, *first, *second) = (*inflow + runs, first.max(runs), second.max(first.min(runs)));
            }
        }
        for &from in cfg.reverse_postorder() {
            for edge in forward(from) {
                self.states[edge.to].waiting += u32::from(self.waits_for(edge.to, from));
            }
        }
    }

    fn waits_for(&self, block: Block, source: Block) -> bool {
        self.states[block].cold || !self.states[source].cold
    }

    /// The loop among whose nodes `block` is placed. A header stands for its whole loop in the one around it.
    fn home(&self, block: Block) -> Option<Loop> {
        let of = self.loops.innermost(block)?;
        if self.loops.header(of) == block { self.loops.parent(of) } else { Some(of) }
    }

    fn make_ready(&mut self, block: Block) {
        let inside = |region: &&mut Region| region.of.is_none_or(|of| self.loops.contains(of, block));
        let region = self.regions.iter_mut().rev().find(inside).expect("the function holds every node");
        self.states[block].below = std::mem::replace(&mut region.ready, block);
    }

    /// Places all the nodes of one temperature.
    fn trace(&mut self, graph: &Graph, cfg: &Cfg, cold: bool, for_size: bool) {
        loop {
            let region = self.regions.last_mut().expect("the function's region stays");
            while region.ready != Block::NONE && self.states[region.ready].placed {
                region.ready = self.states[region.ready].below;
            }
            match (region.ready.get(), region.of, region.start) {
                (Some(ready), of, _) => {
                    let next = self.best_successor(graph, of, cold).unwrap_or(ready);
                    self.place(graph, cfg, next, cold);
                }
                (None, Some(of), start) => {
                    self.regions.pop();
                    self.rotate(graph, of, start);
                    let hot = graph.nodes[self.loops.header(of)].frequency >= ALIGNED_FREQUENCY;
                    self.states[self.nodes[start]].aligned |= hot && !for_size && self.loops.is_leaf(of);
                }
                (None, None, _) => return,
            }
        }
    }

    /// The node that the last one should fall into, if any may come next.
    fn best_successor(&self, graph: &Graph, region: Option<Loop>, cold: bool) -> Option<Block> {
        let &last = self.nodes.last()?;
        let node = &graph.nodes[last];
        let mut best = None;
        for edge in graph.edges_of(last).iter().take(if node.exit == Exit::Branch { 2 } else { 1 }) {
            let state = &self.states[edge.to];
            let least = match node.exit {
                Exit::Branch => state.inflow * DOMINANT_SHARE,
                _ => state.heaviest[1] * DOMINANT_RATIO,
            };
            let dominant = node.frequency * edge.probability >= least;
            let may_follow = !state.placed && state.cold == cold && (state.waiting == 0 || dominant);
            if node.exit != Exit::Dispatch
                && may_follow
                && region.is_none_or(|of| self.loops.contains(of, edge.to))
                && best
                    .is_none_or(|(other, most)| edge.probability > most || edge.probability == most && edge.to < other)
            {
                best = Some((edge.to, edge.probability));
            }
        }
        best.map(|(block, _)| block)
    }

    fn place(&mut self, graph: &Graph, cfg: &Cfg, block: Block, cold: bool) {
        if self.loops.is_header(block) {
            self.regions.push(Region { of: self.loops.innermost(block), start: self.nodes.len(), ready: Block::NONE });
        }
        self.nodes.push(block);
        self.states[block].placed = true;
        for edge in graph.edges_of(block).iter().rev() {
            if cfg.is_back_edge(block, edge.to) || !self.waits_for(edge.to, block) {
                continue;
            }
            let state = &mut self.states[edge.to];
            state.waiting -= 1;
            match (state.waiting, state.cold == cold) {
                (0, true) => self.make_ready(edge.to),
                (0, false) => self.deferred.push(edge.to),
                _ => {}
            }
        }
    }

    /// The loop's nodes, from `start` on, form a ring. Cuts it where that is cheapest.
    fn rotate(&mut self, graph: &Graph, of: Loop, start: usize) {
        let (before, ring) = (self.nodes[start - 1], &self.nodes[start..]);
        if ring.len() > MOST_ROTATED {
            return;
        }
        let cost_of_cut = |top: usize| {
            let bottom = ring[(top + ring.len() - 1) % ring.len()];
            let leaves = |&to: &Block| !self.loops.contains(of, to) && !self.states[to].cold && !self.states[to].placed;
            let exit = graph.edges_of(bottom).iter().take(2).map(|edge| edge.to).find(leaves).unwrap_or(Block::NONE);
            branch_cost(graph, before, ring[top]) + branch_cost(graph, bottom, exit)
                - branch_cost(graph, bottom, ring[top])
        };
        let cheapest = (0..ring.len()).map(|top| (top, cost_of_cut(top))).min_by(|a, b| a.1.total_cmp(&b.1));
        self.nodes[start..].rotate_left(cheapest.map_or(0, |(top, _)| top));
    }
}

/// The cost of leaving `block` if `next` lies after it.
fn branch_cost(graph: &Graph, block: Block, next: Block) -> f32 {
    let runs = graph.nodes[block].frequency;
    match (graph.nodes[block].exit, graph.edges_of(block)) {
        (Exit::Jump | Exit::Continue, [edge, ..]) if edge.to != next => runs * (1.0 + JUMP_COST) + JUMP_SIZE_COST,
        (Exit::Branch, [falls, taken] | [taken, falls]) if falls.to == next => runs * taken.probability,
        (Exit::Branch, [a, b]) => runs * (1.0 + a.probability.min(b.probability) * JUMP_COST) + JUMP_SIZE_COST,
        _ => 0.0,
    }
}
