//! The analyses of the function in hand, each computed when a pass first needs it and kept until the function changes.
//!
//! Those that depend on the edges alone also outlive a change that leaves the edges as they were.

use crate::alias::Escapes;
use crate::context::Context;
use crate::memory_ssa::MemorySsa;
use crate::ranges::Ranges;
use chordal_ir::{Flow, Function, Liveness};

bitflags::bitflags! {
    /// Which analyses a pass wants. The control-flow graph always comes with them.
    #[derive(Clone, Copy, Default)]
    pub struct Need: u16 {
        const CFG = 1;
        const DOMINATORS = 1 << 1;
        const LOOPS = 1 << 2 | Self::DOMINATORS.bits();
        const FREQUENCIES = 1 << 3 | Self::LOOPS.bits();
        const LIVENESS = 1 << 4;
        const ESCAPES = 1 << 5 | Self::LIVENESS.bits();
        const RANGES = 1 << 7 | Self::LOOPS.bits();
        const MEMORY = 1 << 9 | Self::ESCAPES.bits() | Self::DOMINATORS.bits();
        /// For code that is not optimised, in the place of loops and frequencies: no loops, and all ways equally likely.
        const EVEN_ODDS = 1 << 6 | Self::DOMINATORS.bits();
    }
}

/// A field is stale unless [`Analyses::require`] has been asked for it since the last change. Nothing else may
/// write one, since the dominators and loops must stay those of the snapshot.
#[derive(Default)]
pub struct Analyses {
    pub flow: Flow,
    pub liveness: Liveness,
    pub(crate) escapes: Escapes,
    pub(crate) ranges: Ranges,
    pub(crate) memory: MemorySsa,
    /// Whether `liveness` counts assumptions as live.
    keeps_assumptions: bool,
    current: Need,
    /// What is true again if the snapshot of the edges turns out to be.
    dormant: Need,
}

impl Analyses {
    #[inline]
    pub fn forget(&mut self) {
        self.keep_only(Need::empty());
    }

    /// Forgets the other analyses, after a change.
    #[inline]
    pub fn keep_only(&mut self, kept: Need) {
        if kept.is_empty() {
            self.dormant |= std::mem::take(&mut self.current) & (Need::CFG | Need::LOOPS);
        } else {
            self.current &= kept | Need::CFG;
        }
    }

    /// Fails if the edges or the counts of uses are held to be current, and are not those of `function`.
    pub fn check(&self, function: &Function) -> Result<(), String> {
        if self.current.contains(Need::CFG) && !function.has_cfg(&self.flow.cfg) {
            return Err("the pass has changed the edges, but keeps their analyses".into());
        }
        if self.current.contains(Need::LIVENESS) {
            let mut fresh = Liveness::default();
            fresh.compute(function, &self.flow.cfg);
            if self.keeps_assumptions {
                fresh.keep_assumptions(function);
            }
            let uses = |liveness: &Liveness, value| liveness.is_live(value).then(|| liveness.use_count(value));
            if let Some(value) = function.nodes.keys().find(|&value| uses(&fresh, value) != uses(&self.liveness, value))
            {
                return Err(format!("the pass has changed the uses of {value}, but keeps their count"));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn require(&mut self, context: &Context, function: &Function, need: Need) {
        if !self.current.contains(need | Need::CFG) {
            self.compute(context, function, need);
        }
    }

    fn compute(&mut self, context: &Context, function: &Function, need: Need) {
        let Self { flow, liveness, escapes, memory, ranges, keeps_assumptions, current, dormant } = self;
        let dormant = std::mem::take(dormant);
        if need.contains(Need::EVEN_ODDS) {
            flow.compute_roughly(function);
            *current = Need::CFG | Need::EVEN_ODDS;
        } else if !dormant.is_empty() && function.has_cfg(&flow.cfg) {
            *current |= dormant;
        }
        let mut lacks = |part: Need| {
            let lacks = (need | Need::CFG).contains(part) && !current.contains(part);
            *current |= if lacks { part | Need::CFG } else { Need::empty() };
            lacks
        };
        if lacks(Need::CFG) {
            function.compute_cfg(&mut flow.cfg);
        }
        if lacks(Need::DOMINATORS) {
            flow.dominators.compute(&flow.cfg);
        }
        if lacks(Need::LOOPS) {
            flow.loops.compute(&flow.cfg, &flow.dominators);
        }
        if lacks(Need::FREQUENCIES) {
            flow.estimate(function);
        }
        if lacks(Need::LIVENESS) {
            liveness.compute(function, &flow.cfg);
            *keeps_assumptions = context.optimizes(function);
            if *keeps_assumptions {
                liveness.keep_assumptions(function);
            }
        }
        if lacks(Need::RANGES) {
            ranges.compute(function, flow);
        }
        if lacks(Need::ESCAPES) {
            escapes.compute(context, function, liveness);
        }
        if lacks(Need::MEMORY) {
            memory.compute(function, &flow.cfg, liveness);
        }
    }

    /// Whether an edge leads back to `block`, as in any kind of loop.
    pub(crate) fn is_cycle_entry(&self, block: chordal_ir::Block) -> bool {
        self.flow.cfg.predecessors(block).last().is_some_and(|&from| self.flow.cfg.is_back_edge(from, block))
    }
}
