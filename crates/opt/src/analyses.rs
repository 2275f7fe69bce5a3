//! The analyses of the function in hand, each computed when a pass first needs it and kept until the function changes.
//!
//! Those that depend on the edges alone also outlive a change that leaves the edges as they were.

use crate::alias::Escapes;
use crate::context::Context;
use chordal_ir::{Flow, Function, Liveness};

bitflags::bitflags! {
    /// Which analyses a pass wants. The control-flow graph always comes with them.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Need: u8 {
        const CFG = 1;
        const DOMINATORS = 1 << 1;
        const LOOPS = 1 << 2 | Self::DOMINATORS.bits();
        const FREQUENCIES = 1 << 3 | Self::LOOPS.bits();
        const LIVENESS = 1 << 4;
        const ESCAPES = 1 << 5 | Self::LIVENESS.bits();
    }
}

/// A field is stale unless [`Analyses::require`] has been asked for it since the last change. Nothing else may
/// write one, since the dominators and loops must stay those of the snapshot.
#[derive(Default)]
pub(crate) struct Analyses {
    pub flow: Flow,
    pub liveness: Liveness,
    pub escapes: Escapes,
    current: Need,
    /// What is true again if the snapshot of the edges turns out to be.
    dormant: Need,
}

impl Analyses {
    pub fn forget(&mut self) {
        self.dormant |= std::mem::take(&mut self.current) & (Need::CFG | Need::LOOPS);
    }

    pub fn require(&mut self, context: &Context, function: &Function, need: Need) {
        let Self { flow, liveness, escapes, current, dormant } = self;
        let dormant = std::mem::take(dormant);
        if !dormant.is_empty() && function.has_cfg(&flow.cfg) {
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
        }
        if lacks(Need::ESCAPES) {
            escapes.compute(context, function, &flow.cfg, liveness);
        }
    }

    /// Whether an edge leads back to `block`, as in any kind of loop.
    pub fn is_cycle_entry(&self, block: chordal_ir::Block) -> bool {
        self.flow.cfg.predecessors(block).last().is_some_and(|&from| self.flow.cfg.is_back_edge(from, block))
    }
}
