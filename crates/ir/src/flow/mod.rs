//! All that is known of a function's control flow: dominators, loops, and how often each edge and block runs.
//!
//! Edges without weights get them from the first heuristic that applies: cold paths, loop exits, and then [`odds`].

mod odds;

use crate::{Effects, Function, Op};
use chordal_base::{BitSet, Block, Cfg, Dominators, Frequencies, Loops, Table};

/// The weight of an ordinary edge, against which the others are set.
const NORMAL: f32 = 1.0;
/// Into a path that ends the program or throws.
const DOOMED: f32 = 1.0 / 4096.0;
/// Into a block that calls a function marked cold.
const COLD: f32 = 1.0 / 32.0;
/// Out of a loop, or of a cycle with several entries, which assumes some thirty trips.
const LOOP_EXIT: f32 = 1.0 / 31.0;
/// Keeps an edge whose given weight is zero from making its blocks look unreachable.
const LEAST_PROBABILITY: f32 = 1e-6;

/// The control-flow analyses of one function.
#[derive(Default)]
pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub frequencies: Frequencies,
    probabilities: Vec<f32>,
    doomed: BitSet<Block>,
    cold: BitSet<Block>,
    /// Only for a graph with a cycle that has several entries: the first block of each block's strong component.
    components: Table<Block, Block>,
    work: Vec<Block>,
}

impl Flow {
    pub fn compute(&mut self, function: &Function) {
        function.compute_cfg(&mut self.cfg);
        self.dominators.compute(&self.cfg);
        self.loops.compute(&self.cfg, &self.dominators);
        self.estimate(function);
    }

    /// Finds the probabilities and frequencies, given the graph, its dominators and its loops.
    pub fn estimate(&mut self, function: &Function) {
        self.find_cold_blocks(function);
        self.find_components();
        self.probabilities.clear();
        self.probabilities.resize(self.cfg.edge_count(), 1.0);
        for at in 0..self.cfg.reverse_postorder().len() {
            let block = self.cfg.reverse_postorder()[at];
            if self.cfg.successors(block).len() > 1 {
                self.weigh_edges(function, block);
            }
        }
        self.frequencies.compute(&self.cfg, &self.loops, &self.probabilities);
    }

    /// For code that is not optimised: finds the dominators, but no loops, and takes all ways to be equally likely.
    pub fn compute_roughly(&mut self, function: &Function) {
        function.compute_cfg(&mut self.cfg);
        self.dominators.compute(&self.cfg);
        self.loops.ignore(&self.cfg);
        self.frequencies.ignore(&self.cfg);
        self.probabilities.clear();
        for block in function.blocks.values() {
            self.probabilities.extend(std::iter::repeat_n(1.0 / block.edges.len() as f32, block.edges.len()));
        }
    }

    /// The probability of each edge of a reachable block.
    #[inline]
    pub fn probabilities(&self, block: Block) -> &[f32] {
        &self.probabilities[self.cfg.edges(block)]
    }

    fn find_cold_blocks(&mut self, function: &Function) {
        self.doomed.reset(function.blocks.len());
        self.cold.reset(function.blocks.len());
        let has_cold_calls = function.calls.iter().any(|site| site.effects.contains(Effects::COLD));
        for &block in self.cfg.reverse_postorder().iter().rev() {
            let body = &function.blocks[block].body;
            let successors = self.cfg.successors(block);
            let all_in = |set: &BitSet<Block>| !successors.is_empty() && successors.iter().all(|&to| set.contains(to));
            if matches!(function[function.terminator(block)].op, Op::Unreachable | Op::Trap | Op::Resume)
                || all_in(&self.doomed)
            {
                self.doomed.insert(block);
            }
            let is_cold_call =
                |&value| function[value].op == Op::Call && function.call_site(value).effects.contains(Effects::COLD);
            if has_cold_calls && (all_in(&self.cold) || body.iter().any(is_cold_call)) {
                self.cold.insert(block);
            }
        }
    }

    fn find_components(&mut self) {
        let Self { cfg, dominators, components, work, .. } = self;
        let is_entered_midway = |&to: &Block| {
            let returning = cfg.predecessors(to).iter().rev().take_while(|&&from| cfg.is_back_edge(from, to));
            returning.into_iter().any(|&from| !dominators.dominates(to, from))
        };
        components.clear();
        if !cfg.cycle_entries().iter().any(is_entered_midway) {
            return;
        }
        components.reset(cfg.block_count(), Block::NONE);
        for &first in cfg.reverse_postorder() {
            work.push(first);
            while let Some(block) = work.pop() {
                if components[block] == Block::NONE {
                    components[block] = first;
                    work.extend(cfg.predecessors(block));
                }
            }
        }
    }

    fn weigh_edges(&mut self, function: &Function, block: Block) {
        let data = &function.blocks[block];
        let weights = &mut self.probabilities[self.cfg.edges(block)];
        let unwinds = function[function.terminator(block)].op == Op::Invoke
            && function[data.body[data.body.len() - 2]].op == Op::Call;
        let given = data.edges.iter().any(|edge| edge.weight != 0);
        let around = self.loops.innermost(block);
        let shares_cycle = |to: Block| self.components.get(to).is_some_and(|&first| first == self.components[block]);
        let is_in_cycle = around.is_none() && data.edges.iter().any(|edge| shares_cycle(edge.to));
        let leaves = |to| around.map_or(is_in_cycle && !shares_cycle(to), |around| !self.loops.contains(around, to));
        for (at, (weight, edge)) in weights.iter_mut().zip(&data.edges).enumerate() {
            let base = if given { edge.weight as f32 } else { NORMAL };
            *weight = if self.doomed.contains(edge.to) || (unwinds && at == 1) {
                base * DOOMED
            } else if self.cold.contains(edge.to) && !given {
                COLD
            } else if leaves(edge.to) && !given {
                LOOP_EXIT
            } else {
                base
            };
        }
        if !given && weights[0] == weights[1] && function[function.terminator(block)].op == Op::Branch {
            weights[0] *= odds::of_branch(function, &self.cfg, &self.loops, block);
        }
        let total: f32 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight = (*weight / total).max(LEAST_PROBABILITY));
    }
}
