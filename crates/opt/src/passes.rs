//! The passes over one function, as the table in the crate `chordal` calls them.
//!
//! A pass edits its function in place and says what it changed. Its row in the table says in which form it takes the
//! function and leaves it. `simplify` alone builds a new graph, and so tidies up after the others.

use crate::analyses::Analyses;
use crate::change::Change;
use crate::context::{Context, Settings};
use crate::duplicate::Duplicator;
use crate::knowledge::Findings;
use crate::promote::{Forwarding, Promoter};
use crate::rare::RareBlocks;
use crate::simplify::{self, Reach, Simplifier};
use crate::{
    alias, clean_ups, compare_bytes, copies, dead_stores, fortified, forward_jumps, if_convert, inline, is_constant,
    jump_threading, loops, object_size, summary, tail_calls,
};
use chordal_base::Cfg;
use chordal_ir::{Function, Storage};

/// The storage of the passes, which one thread reuses from function to function.
#[derive(Default)]
pub struct Optimizer {
    pub analyses: Analyses,
    /// A bit for each [`Rule`](crate::Rule) that has applied.
    pub rules: u128,
    storage: Storage,
    duplicator: Duplicator,
    simplifier: Simplifier,
    promoter: Promoter,
    inliner: inline::Inliner,
    rare: RareBlocks,
    merger: clean_ups::Merger,
    forwarder: forward_jumps::Forwarder,
    prover: crate::prove::Prover,
    threader: jump_threading::Threader,
}

impl Optimizer {
    /// The names of the parts of `simplify` that can be disabled like passes.
    pub const PARTS_OF_SIMPLIFY: [&str; 3] = simplify::PARTS;

    /// Comes before a function's first pass, and sets its budget for inlining.
    pub fn start(&mut self, context: &Context, function: &mut Function) {
        function.sort_many_blocks(&mut Cfg::default());
        self.inliner.start(context, function, context.optimizes(function) && context.is_enabled("inline"));
    }

    pub fn simplify(&mut self, context: &Context, function: &mut Function) -> Change {
        self.rules |= self.simplifier.run(&mut self.analyses, context, function, Reach::Paths);
        Change::Graph
    }

    /// `simplify` without `branch-facts` and `forward-loads`.
    pub fn refold(&mut self, context: &Context, function: &mut Function) -> Change {
        self.rules |= self.simplifier.run(&mut self.analyses, context, function, Reach::Operands);
        Change::Graph
    }

    /// Moves a function into the optimiser's own [`Storage`] before its passes, and back out of it after them.
    pub fn exchange_storage(&mut self, function: &mut Function) {
        function.move_to(&mut self.storage);
    }

    pub fn promote(&mut self, context: &Context, function: &mut Function) -> Change {
        self.promoter.run(&mut self.analyses, context, function)
    }

    pub fn forward_slots(&mut self, context: &Context, function: &mut Function) -> Change {
        self.promoter.forward_slots(&mut self.analyses, context, function, Forwarding::All)
    }

    pub fn forward_parameters(&mut self, context: &Context, function: &mut Function) -> Change {
        self.promoter.forward_slots(&mut self.analyses, context, function, Forwarding::Parameters)
    }

    /// Fails if a call must be inlined and cannot be.
    pub fn inline(&mut self, context: &Context, function: &mut Function) -> Result<Change, String> {
        let change = self.inliner.run(&mut self.analyses, context, function);
        self.inliner.refusal.take().map_or(Ok(change), Err)
    }

    pub fn find_function_facts(&mut self, context: &Context, function: &mut Function) -> Findings {
        let (summary, promises) =
            summary::summarize(&mut self.analyses, &mut self.rare, context, function, self.inliner.moves);
        Findings { summary, promises }
    }

    pub fn prune_clean_ups(&mut self, context: &Context, function: &mut Function) -> Change {
        clean_ups::prune(context, function)
    }

    pub fn merge_clean_ups(&mut self, context: &Context, function: &mut Function) -> Change {
        self.merger.run(&mut self.analyses, context, function)
    }

    pub fn answer_exact_sizes(&mut self, context: &Context, function: &mut Function) -> Change {
        object_size::run(&mut self.analyses, context, function, false)
    }

    pub fn answer_sizes(&mut self, context: &Context, function: &mut Function) -> Change {
        object_size::run(&mut self.analyses, context, function, true)
    }

    pub fn drop_idle_checks(&mut self, context: &Context, function: &mut Function) -> Change {
        fortified::run(context, function)
    }

    pub fn answer_is_constant(&mut self, context: &Context, function: &mut Function) -> Change {
        is_constant::run(context, function)
    }

    pub fn forward_jumps(&mut self, context: &Context, function: &mut Function) -> Change {
        self.forwarder.run(&mut self.analyses, context, function)
    }

    pub fn thread_jumps(&mut self, context: &Context, function: &mut Function) -> Change {
        self.threader.run(&mut self.analyses, &mut self.duplicator, context, function)
    }

    pub fn prove_in_loops(&mut self, context: &Context, function: &mut Function) -> Change {
        self.prover.run(&mut self.analyses, context, function, false)
    }

    pub fn prove_and_drop_assumptions(&mut self, context: &Context, function: &mut Function) -> Change {
        self.prover.run(&mut self.analyses, context, function, true)
    }

    pub fn if_convert(&mut self, context: &Context, function: &mut Function) -> Change {
        if_convert::run(&mut self.analyses, context, function)
    }

    pub fn mark_scopes(&mut self, context: &Context, function: &mut Function) -> Change {
        alias::scopes::mark(&mut self.analyses, context, function)
    }

    pub fn merge_slots_early(&mut self, context: &Context, function: &mut Function) -> Change {
        copies::merge::run(&mut self.analyses, context, function, false)
    }

    pub fn merge_slots(&mut self, context: &Context, function: &mut Function) -> Change {
        copies::merge::run(&mut self.analyses, context, function, true)
    }

    pub fn forward_copies(&mut self, context: &Context, function: &mut Function) -> Change {
        copies::forward::run(&mut self.analyses, context, function)
    }

    pub fn compare_bytes(&mut self, context: &Context, function: &mut Function) -> Change {
        compare_bytes::run(&mut self.analyses, context, function)
    }

    pub fn remove_dead_stores(&mut self, context: &Context, function: &mut Function) -> Change {
        dead_stores::run(&mut self.analyses, context, function)
    }

    pub fn find_tail_calls(&mut self, context: &Context, function: &mut Function) -> Change {
        tail_calls::run(&mut self.analyses, context, function)
    }

    pub fn promote_roots(&mut self, context: &Context, function: &mut Function) -> Change {
        crate::roots::promote(&mut self.analyses, context, function)
    }

    /// Unless it is to `optimize`, references are stored where they are defined and loaded where they are used.
    pub fn make_stack_maps(&mut self, context: &Context, function: &mut Function, optimize: bool) -> Change {
        crate::roots::make_stack_maps(&mut self.analyses, context, function, optimize)
    }

    pub fn rotate(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::rotate::run(&mut self.analyses, &mut self.duplicator, context, function)
    }

    pub fn form_loops(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::form::run(&mut self.analyses, context, function)
    }

    pub fn unswitch(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::unswitch::run(&mut self.analyses, &mut self.duplicator, context, function)
    }

    pub fn unroll(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::unroll::run(&mut self.analyses, &mut self.duplicator, context, function)
    }

    pub fn unroll_partially(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::partial_unroll::run(&mut self.analyses, &mut self.duplicator, context, function)
    }

    pub fn vectorize_loops(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::vectorize::run(&mut self.analyses, &mut self.duplicator, context, function)
    }

    pub fn vectorize_blocks(&mut self, context: &Context, function: &mut Function) -> Change {
        crate::slp::run(&mut self.analyses, context, function)
    }

    pub fn tidy_loop_phis(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::followers::run(&mut self.analyses, context, function)
    }

    pub fn replace_loop_idioms(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::idioms::run(&mut self.analyses, context, function)
    }

    pub fn hoist(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::hoist::run(&mut self.analyses, context, function)
    }

    pub fn reduce_strength(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::strength_reduction::run(&mut self.analyses, context, function)
    }

    pub fn fit_loops(&mut self, context: &Context, function: &mut Function) -> Change {
        loops::fit::run(&mut self.analyses, context, function)
    }
}

/// A copy of a loose function that can be printed and verified. It is rebuilt without any optional rewrite.
pub fn rebuilt_copy(context: &Context, function: &Function) -> Function {
    let settings =
        &Settings { only_required: true, disabled: Vec::new(), rewrites_left: Some(0.into()), remarks: None };
    let mut copy = function.clone();
    Simplifier::default().run(&mut Analyses::default(), &Context { settings, ..*context }, &mut copy, Reach::Paths);
    copy
}
