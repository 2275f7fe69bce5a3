//! The list of passes, and the worker that takes a function through it.
//!
//! A pass is given a function that passes the verifier, edits it in place, and says what it changed. After
//! [`Change::Graph`] the function may be *loose*: values may be numbered in any order, only the homes of phis need be
//! true, and nodes need not be folded or unique. It must still be in SSA form. `simplify` rebuilds it when the
//! round ends. `promote`, `inline`, `object-size`, `fortified-calls` and `is-constant` can follow any pass in a round;
//! the others only those that leave a function that passes the verifier, as `if-convert` does.

use crate::analyses::Analyses;
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::promote::Forwarding;
use crate::summary::{self, Promises, Summary};
use crate::{
    Failure, Report, dead_stores, fortified, forward, if_convert, inline, loops, object_size, observer, promote,
    simplify, tail, thread,
};
use chordal_base::Cfg;
use chordal_ir::{Attributes, Function, Inlining, Verifier};
use std::time::Instant;

/// What a pass did to its function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    Nothing,
    /// The function still passes the verifier, and there is nothing new to fold.
    Tidy,
    Graph,
}

impl Change {
    pub fn graph_if(changed: bool) -> Change {
        if changed { Change::Graph } else { Change::Nothing }
    }

    pub fn tidy_if(changed: bool) -> Change {
        if changed { Change::Tidy } else { Change::Nothing }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Early,
    Late,
}

struct Pass {
    name: &'static str,
    run: fn(&mut Worker, &Context, &mut Function) -> Change,
}

const SIMPLIFY: &str = "simplify";
/// Leaving this pass out leaves out [`fit_loops`](crate::fit_loops) too.
pub const REDUCE_STRENGTH: &str = "reduce-strength";

const PROMOTE: Pass = Pass {
    name: "promote",
    run: |worker, context, function| worker.promoter.run(&mut worker.analyses, context, function),
};
const INLINE: Pass = Pass {
    name: "inline",
    run: |worker, context, function| worker.inliner.run(&mut worker.analyses, context, function),
};
const FORWARD: Pass = Pass {
    name: "forward-jumps",
    run: |worker, context, function| worker.forwarder.run(&mut worker.analyses, context, function),
};
const THREAD: Pass = Pass {
    name: "thread-jumps",
    run: |worker, context, function| {
        worker.threader.run(&mut worker.analyses, &mut worker.duplicator, context, function)
    },
};
const IF_CONVERT: Pass = Pass {
    name: "if-convert",
    run: |worker, context, function| if_convert::run(&mut worker.analyses, context, function),
};
const DEAD_STORES: Pass = Pass {
    name: "dead-stores",
    run: |worker, context, function| dead_stores::run(&mut worker.analyses, context, function),
};
const ROTATE: Pass = Pass {
    name: "rotate",
    run: |worker, context, function| {
        loops::rotate::run(&mut worker.analyses, &mut worker.duplicator, context, function)
    },
};
const UNROLL: Pass = Pass {
    name: "unroll",
    run: |worker, context, function| {
        loops::unroll::run(&mut worker.analyses, &mut worker.duplicator, context, function)
    },
};
const IDIOMS: Pass = Pass {
    name: "loop-idioms",
    run: |worker, context, function| loops::idioms::run(&mut worker.analyses, context, function),
};
const HOIST: Pass =
    Pass { name: "hoist", run: |worker, context, function| loops::hoist::run(&mut worker.analyses, context, function) };
const REDUCE: Pass = Pass {
    name: REDUCE_STRENGTH,
    run: |worker, context, function| loops::reduce::run(&mut worker.analyses, context, function),
};
const REPLICATE: Pass = Pass {
    name: "replicate",
    run: |worker, context, function| {
        loops::replicate::run(&mut worker.analyses, &mut worker.duplicator, context, function)
    },
};
const FORWARD_SLOTS: Pass = Pass {
    name: PROMOTE.name,
    run: |worker, context, function| {
        worker.promoter.forward_slots(&mut worker.analyses, context, function, Forwarding::All)
    },
};
const FORWARD_PARAMETERS: Pass = Pass {
    name: PROMOTE.name,
    run: |worker, context, function| {
        worker.promoter.forward_slots(&mut worker.analyses, context, function, Forwarding::Parameters)
    },
};
const OBJECT_SIZES: Pass = Pass {
    name: "object-size",
    run: |worker, context, function| object_size::run(&mut worker.analyses, context, function, true),
};
const EXACT_SIZES: Pass = Pass {
    name: OBJECT_SIZES.name,
    run: |worker, context, function| object_size::run(&mut worker.analyses, context, function, false),
};
const FORTIFIED: Pass = Pass { name: "fortified-calls", run: |_, context, function| fortified::run(context, function) };
const QUESTIONS: Pass = Pass { name: "is-constant", run: |_, _, function| crate::questions::run(function) };
const TAIL_CALLS: Pass =
    Pass { name: "tail-calls", run: |worker, context, function| tail::run(&mut worker.analyses, context, function) };

/// Passes that share one run of `simplify`, after the last of them.
struct Round {
    passes: &'static [Pass],
    is_wanted: fn(&Context, &Function) -> bool,
}

const fn round(passes: &'static [Pass]) -> Round {
    Round { passes, is_wanted: |_, _| true }
}

/// A function of more nodes than this is only ever inlined where it has one call, or where it must be.
const LARGE: usize = 400;

/// What is done to a function that is not to be optimised, before its callers.
///
/// The work on an `always_inline` function is done once and saves some at each call: constant arguments reach the
/// branches that they decide. Its other variables are left alone, or lines would lose the code that a debugger stops at.
const REQUIRED_EARLY: &[Round] = &[
    Round { passes: &[FORWARD_PARAMETERS], is_wanted: |_, function| function.inlining == Inlining::Always },
    round(&[INLINE]),
];
/// And afterwards, if it asks for the size of an object.
const REQUIRED_LATE: &[Round] = &[round(&[FORWARD_SLOTS]), round(&[OBJECT_SIZES, FORTIFIED])];

/// The passes that run even where they are disabled. Disabled, the inliner takes only forced calls.
const INDISPENSABLE: [&str; 2] = [INLINE.name, OBJECT_SIZES.name];

/// Run on each function before its callers: what makes it small, and so a fair candidate for inlining.
const EARLY: &[Round] = &[
    round(&[PROMOTE, EXACT_SIZES, INLINE, PROMOTE]),
    round(&[EXACT_SIZES, FORTIFIED, INLINE, PROMOTE]),
    Round {
        passes: &[FORWARD, THREAD],
        is_wanted: |context, function| function.nodes.len() <= LARGE || !context.has_one_call(function.symbol),
    },
    Round { passes: &[FORWARD, IF_CONVERT], is_wanted: |_, function| function.nodes.len() <= LARGE },
];

/// Run on the functions that are left after inlining.
const LATE: &[Round] = &[
    // The C library asks whether a size is a constant, so that question comes second.
    Round { passes: &[OBJECT_SIZES, FORTIFIED, PROMOTE], is_wanted: |_, function| object_size::is_asked(function) },
    round(&[FORTIFIED, QUESTIONS]),
    round(&[FORWARD, IF_CONVERT, DEAD_STORES, ROTATE]),
    round(&[UNROLL]),
    round(&[IDIOMS]),
    round(&[HOIST, PROMOTE]),
    round(&[FORWARD, IF_CONVERT, THREAD]),
    round(&[FORWARD, REDUCE]),
    round(&[REPLICATE]),
    round(&[TAIL_CALLS]),
];

/// The names that [`Settings::disabled`](crate::Settings::disabled) takes.
pub fn pass_names() -> Vec<&'static str> {
    let mut names = simplify::PARTS.to_vec();
    names.push(summary::NAME);
    for pass in EARLY.iter().chain(LATE).flat_map(|round| round.passes) {
        if !names.contains(&pass.name) {
            names.push(pass.name);
        }
    }
    names.push(crate::lookup::NAME);
    names
}

/// The names that an [`Observer`](crate::Observer) is given.
pub fn observed_pass_names() -> Vec<&'static str> {
    let mut names = pass_names();
    names.retain(|name| !simplify::PARTS.contains(name) && *name != summary::NAME);
    names.push(SIMPLIFY);
    names
}

/// The storage of all passes, which one thread reuses from function to function.
#[derive(Default)]
pub(crate) struct Worker {
    pub report: Report,
    /// The pass that started last, which is the one to blame for a panic.
    pub pass: &'static str,
    analyses: Analyses,
    verifier: Verifier,
    duplicator: Duplicator,
    simplifier: simplify::Simplifier,
    promoter: promote::Promoter,
    inliner: inline::Inliner,
    forwarder: forward::Forwarder,
    threader: thread::Threader,
}

impl Worker {
    pub fn run(&mut self, context: &Context, stage: Stage, function: &mut Function) -> Result<(), Failure> {
        self.analyses.forget();
        let is_left_alone = context.settings.only_required
            || function.attributes.intersects(Attributes::NO_OPTIMIZE | Attributes::NAKED);
        let rounds = match stage {
            Stage::Early if is_left_alone => REQUIRED_EARLY,
            Stage::Early => EARLY,
            Stage::Late if is_left_alone && object_size::is_asked(function) => REQUIRED_LATE,
            Stage::Late if is_left_alone => &[],
            Stage::Late => LATE,
        };
        let mut is_loose = stage == Stage::Early && !is_left_alone;
        if stage == Stage::Early {
            function.sort_many_blocks(&mut Cfg::default());
            self.inliner.start(context, function, !is_left_alone && context.is_enabled(INLINE.name));
        }
        let runs = |pass: &&Pass| is_left_alone || context.is_enabled(pass.name) || INDISPENSABLE.contains(&pass.name);
        for round in rounds {
            if !(round.is_wanted)(context, function) {
                continue;
            }
            let mut last_change = SIMPLIFY;
            for pass in round.passes.iter().filter(runs) {
                let change = self.timed(context, pass.name, |worker| (pass.run)(worker, context, function));
                if change != Change::Nothing {
                    self.analyses.forget();
                    (last_change, is_loose) = (pass.name, is_loose || change == Change::Graph);
                }
                observer::show(context, pass.name, function, is_loose);
            }
            if let Some(cause) = self.inliner.refusal.take() {
                return Err(Failure { pass: INLINE.name, function: function.symbol, cause, is_refusal: true });
            }
            if std::mem::take(&mut is_loose) {
                self.report.rules |= self
                    .timed(context, SIMPLIFY, |worker| worker.simplifier.run(&mut worker.analyses, context, function));
                self.analyses.forget();
                observer::show(context, SIMPLIFY, function, false);
            }
            if context.settings.verify {
                let outcome =
                    self.timed(context, "verify", |worker| worker.verifier.check(&context.module.globals, function));
                let bug = |cause| Failure::bug(last_change, function.symbol, cause);
                outcome.map_err(|error| bug(format!("{error}, at {}", error.value)))?;
            }
        }
        Ok(())
    }

    /// Describes the function that has just been through [`Worker::run`].
    pub fn summarize(&mut self, context: &Context, function: &mut Function) -> (Summary, Promises) {
        self.timed(context, summary::NAME, |worker| {
            summary::summarize(&mut worker.analyses, context, function, worker.inliner.moves)
        })
    }

    fn timed<T>(&mut self, context: &Context, name: &'static str, step: impl FnOnce(&mut Worker) -> T) -> T {
        self.pass = name;
        let start = context.settings.time_passes.then(Instant::now);
        let result = step(self);
        start.inspect(|start| self.report.add_time(name, start.elapsed()));
        result
    }
}
