//! Dead-code analysis and use counts.

use crate::{Edge, Function, Node, Op, Value};
use chordal_base::{BitSet, Block, Cfg, Groups, Table};
use std::hint::select_unpredictable;

/// Which nodes an effect depends on, and how many live nodes and edges use each.
#[derive(Default)]
pub struct Liveness {
    /// [`USE`] for each use, plus one for a node that has an effect, so that zero means dead.
    counts: Table<Value, u32>,
    phis: Vec<(Block, Value)>,
    /// The phi's position in its block.
    phi_index: Table<Value, u32>,
    /// The arguments of all edges, close together.
    arguments: Vec<Value>,
    /// For each edge into a block that has phis, where its arguments start.
    incoming: Groups<Block, u32>,
    edges: Vec<(Block, u32)>,
    /// Most blocks have none, and then a walk over edges need not visit their targets.
    with_dead_phis: BitSet<Block>,
    work: Vec<Value>,
    assumptions: Vec<Value>,
}

const USE: u32 = 2;

/// An assumption whose condition has more nodes of its own than this is too involved to learn from.
const LARGEST_ASSUMPTION: usize = 6;

impl Liveness {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.find_roots(function, cfg);
        // Most operands precede their users, so a backward sweep finds them without the list of work.
        let mut unswept = function.nodes.values();
        while let Some(value) = count_plain_uses(self.counts.values_mut(), unswept) {
            self.count_uses(function, value);
            unswept = &unswept[..value.index()];
        }
        let counts = self.counts.values();
        self.with_dead_phis.reset(function.blocks.len());
        for &(block, _) in self.phis.iter().filter(|(_, phi)| counts[phi.index()] == 0) {
            self.with_dead_phis.insert(block);
        }
    }

    /// Counts the uses by the live node `swept`, and by the later nodes that it brings to life.
    #[inline]
    fn count_uses(&mut self, function: &Function, swept: Value) {
        let Self { counts, phi_index, arguments, incoming, work, .. } = self;
        let (counts, mut next) = (&mut counts.values_mut()[..], Some(swept));
        while let Some(value) = next {
            let mut add_use = |used: Value| {
                counts[used.index()] += USE;
                // Either half of the test alone is hard to predict.
                if select_unpredictable(used > swept, counts[used.index()], 0) == USE {
                    work.push(used);
                }
            };
            if function[value].op == Op::Phi {
                let index = phi_index[value];
                incoming[function.homes[value]].iter().for_each(|first| add_use(arguments[(first + index) as usize]));
            } else {
                function.operands(value).iter().copied().for_each(add_use);
            }
            next = work.pop();
        }
    }

    /// Makes live the assumptions that are about values which are needed anyway. None keeps a load or a phi alive.
    pub fn keep_assumptions(&mut self, function: &Function) {
        for &assumption in &self.assumptions {
            self.work.clear();
            self.work.push(assumption);
            let mut done = 0;
            while let Some(&value) = self.work.get(done).filter(|_| done <= LARGEST_ASSUMPTION) {
                if done > 0 && function[value].is_pinned() {
                    break;
                }
                for &operand in function.operands(value) {
                    if self.counts[operand] == 0 && !self.work.contains(&operand) {
                        self.work.push(operand);
                    }
                }
                done += 1;
            }
            if done == self.work.len() {
                self.counts[assumption] = 1;
                self.work.iter().flat_map(|&value| function.operands(value)).for_each(|&used| self.counts[used] += USE);
            }
        }
        self.work.clear();
    }

    /// Marks the nodes that have effects, and notes where each phi has its operands.
    fn find_roots(&mut self, function: &Function, cfg: &Cfg) {
        let Self { counts, phis, phi_index, arguments, incoming, edges, assumptions, .. } = self;
        assumptions.clear();
        counts.reset(function.nodes.len(), 0);
        phi_index.values_mut().resize(function.nodes.len(), 0);
        phis.clear();
        arguments.clear();
        edges.clear();
        let (nodes, counts) = (function.nodes.values(), &mut counts.values_mut()[..function.nodes.len()]);
        for &block in cfg.reverse_postorder() {
            let data = &function.blocks[block];
            for (&phi, index) in data.phis.iter().zip(0..) {
                phi_index[phi] = index;
                phis.push((block, phi));
            }
            for &value in &data.body {
                let node = &nodes[value.index()];
                counts[value.index()] = node.has_effect().into();
                if node.op == Op::Assume {
                    assumptions.push(value);
                }
            }
            for edge in data.edges.iter().filter(|edge| !edge.args.is_empty()) {
                edges.push((edge.to, arguments.len() as u32));
                edge.args.iter().for_each(|&arg| arguments.push(arg));
            }
        }
        // Without arguments there is no phi that would ask.
        if !edges.is_empty() {
            incoming.collect(function.blocks.len(), edges.iter().copied());
        }
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.counts[value] != 0
    }

    #[inline]
    pub fn has_dead_phi(&self, block: Block) -> bool {
        self.with_dead_phis.contains(block)
    }

    /// The live phis with their blocks, in reverse postorder. Parameters are none.
    #[inline]
    pub fn phis(&self) -> impl Iterator<Item = (Block, Value)> {
        self.phis.iter().copied().filter(|&(block, phi)| block != Block::ENTRY && self.is_live(phi))
    }

    /// What the edges into its block gave a phi when this was computed, in the reverse postorder of their sources.
    #[inline]
    pub fn arguments_of(&self, block: Block, phi: Value) -> impl Iterator<Item = Value> {
        let index = self.phi_index[phi];
        self.incoming[block].iter().map(move |first| self.arguments[(first + index) as usize])
    }

    /// The arguments that an edge has for live phis, each after its position.
    #[inline]
    pub fn live_arguments(&self, function: &Function, edge: &Edge) -> impl Iterator<Item = (usize, Value)> {
        let is_live = |at: usize| !self.has_dead_phi(edge.to) || self.is_live(function.blocks[edge.to].phis[at]);
        edge.args.iter().copied().enumerate().filter(move |&(at, _)| is_live(at))
    }

    /// The number of operands of live nodes and phis that name `value`. A tuple's uses are its live results.
    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.counts[value] / USE
    }
}

/// Sweeps backwards over the first nodes of a function and counts their uses, without a loop over their operands. Stops
/// at a live phi, or at a live node with more than two operands or a later one.
#[inline]
fn count_plain_uses(counts: &mut [u32], nodes: &[Node]) -> Option<Value> {
    let counts = &mut counts[..nodes.len()];
    for (at, node) in nodes.iter().enumerate().rev() {
        let value = Value(at as u32);
        if counts[at] == 0 {
            continue;
        }
        let Some([a, b]) = node.padded_operands(value) else { return Some(value) };
        if node.op == Op::Phi || a.max(b) > value {
            return Some(value);
        }
        counts[a.index()] += USE * u32::from(a != value);
        counts[b.index()] += USE * u32::from(b != value);
    }
    None
}
