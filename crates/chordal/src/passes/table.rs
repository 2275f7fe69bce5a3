//! The table of passes: first the order in which they run, and then a row for each.
//!
//! The driver times, shows, verifies and bisects whatever stands here. `order.rs` checks the order against the rows.
//! A new row needs a file in `crates/cli/tests/files`, and a line in `docs/optimiser.md`.

use super::Form::{Allocated, Appended, Finished, Loose, Machine, Verified};
use super::Presence::{AfterChange, Following, Optional, Reducible, Required};
use super::Run::{Graph, Job, Module};
use super::Stage::{BottomUp, Each, Provided, Whole};
use super::Step::{If, Passes};
use super::{Context, Pass, Stage, Step, back_end};
use crate::Level;
use chordal_ir::{self as ir, Attributes, Function, Inlining};
use chordal_opt::{Change, Knowledge, Need, Optimizer, Settings, asks_for_sizes};

pub(crate) const OPTIMIZER: &[Stage] = &[
    Provided(optimizes, &[Whole(RESOLVE_ALIASES)]),
    Whole(DEAD_GLOBALS),
    Whole(MODULE_FACTS),
    Provided(
        |knowledge, _, _| knowledge.has_work(),
        &[
            Provided(optimizes, &[Whole(NO_UNWIND)]),
            BottomUp(&[
                If(is_optimized, EARLY, REQUIRED_EARLY),
                If(is_callee, &[Passes(&[ALIAS_SCOPES, FUNCTION_FACTS])], &[]),
            ]),
            Provided(has_late_work, &[Whole(DEAD_FUNCTIONS)]),
            Provided(optimizes, &[Whole(MERGE_FUNCTIONS)]),
            Provided(has_late_work, &[Each(&[If(is_optimized, LATE, REQUIRED_LATE)])]),
            Provided(optimizes, &[Whole(LOOKUP_TABLES)]),
            Whole(DEAD_GLOBALS),
        ],
    ),
];

/// What makes a function small, and so a fair candidate for inlining.
const EARLY: &[Step] = &[
    Passes(&[PRUNE_CLEAN_UPS, PROMOTE, EXACT_SIZES, INLINE, PROMOTE, SIMPLIFY]),
    Passes(&[PRUNE_CLEAN_UPS, MERGE_SLOTS_EARLY, EXACT_SIZES, FORTIFIED_CALLS, INLINE, PROMOTE, SIMPLIFY]),
    Passes(&[MERGE_SLOTS_EARLY, INLINE, PROMOTE.presence(Following), SIMPLIFY]),
    If(has_references, &[Passes(&[ROOTS, SIMPLIFY])], &[]),
    If(is_large_and_called_once, &[], &[Passes(&[FORWARD_JUMPS, THREAD_JUMPS, REFOLD])]),
    If(is_large, &[], &[Passes(&[FORWARD_JUMPS, IF_CONVERT, REFOLD])]),
];

/// For the functions that are left after inlining.
///
/// `forward-jumps` nearly always changes a large function. It comes before `prove`, whose ranges then serve
/// `thread-jumps` too.
const LATE: &[Step] = &[
    If(has_sizes, &[Passes(&[OBJECT_SIZES, FORTIFIED_CALLS, PROMOTE, SIMPLIFY])], &[]),
    Passes(&[FORTIFIED_CALLS, IS_CONSTANT, COMPARE_BYTES, MERGE_SLOTS, FORWARD_COPIES, DEAD_STORES, PROMOTE, SIMPLIFY]),
    Passes(&[FORWARD_JUMPS, PROVE_IN_LOOPS, IF_CONVERT, ROTATE, SIMPLIFY]),
    Passes(&[LOOP_FORM, UNROLL, SIMPLIFY]),
    // For a loop that goes on where another has stopped, or that had others inside it, as the product of small matrices has.
    Passes(&[UNROLL, SIMPLIFY]),
    Passes(&[UNROLL, SIMPLIFY]),
    Passes(&[LOOP_IDIOMS, LOOP_PHIS, SIMPLIFY]),
    Passes(&[HOIST, COMPARE_BYTES, PROMOTE, REFOLD]),
    Passes(&[UNSWITCH, REFOLD]),
    Passes(&[FORWARD_JUMPS, PROVE_LAST, IF_CONVERT, THREAD_JUMPS, REFOLD]),
    Passes(&[FORWARD_JUMPS, LOOP_FORM, VECTORIZE, REFOLD]),
    Passes(&[SLP, REFOLD]),
    Passes(&[REDUCE_STRENGTH, REFOLD]),
    Passes(&[PARTIAL_UNROLL, REFOLD]),
    Passes(&[MERGE_CLEAN_UPS, TAIL_CALLS, SIMPLIFY]),
];

/// The work on an `always_inline` function is done once and saves some at each call: constant arguments reach the
/// branches that they decide. Its other variables are left alone, or lines would lose the code that a debugger stops at.
const REQUIRED_EARLY: &[Step] =
    &[If(is_always_inlined, &[Passes(&[FORWARD_PARAMETERS, SIMPLIFY])], &[]), Passes(&[INLINE, SIMPLIFY])];

const REQUIRED_LATE: &[Step] =
    &[If(has_sizes, &[Passes(&[FORWARD_SLOTS, SIMPLIFY, OBJECT_SIZES, FORTIFIED_CALLS, SIMPLIFY])], &[])];

/// Each of these steps is taken by a whole batch of functions before the next. Passes share analyses within a step.
pub(crate) const BACK_END: &[Step] = &[
    If(has_references, &[Passes(&[STACK_MAPS])], &[]),
    Passes(&[LEGALIZE]),
    If(is_above_o0, SELECTION, &[Passes(&[SELECT_QUICKLY])]),
    If(is_above_o0, &[Passes(&[SCHEDULE])], &[]),
    Passes(&[ALLOCATE]),
    Passes(&[FINISH]),
];

const SELECTION: &[Step] = &[
    Passes(&[DUPLICATE_RETURNS, SPLIT_CONDITIONS, REUSE_COMPARED]),
    If(is_for_speed, &[Passes(&[FIT_LOOPS])], &[]),
    Passes(&[SELECT]),
];

const DEAD_GLOBALS: Pass = Pass::new("dead-globals", Module(Knowledge::remove_dead_globals)).presence(Required);
const DEAD_FUNCTIONS: Pass = Pass { run: Module(Knowledge::remove_dead_functions), ..DEAD_GLOBALS };
const MODULE_FACTS: Pass =
    Pass::new("module-facts", Module(Knowledge::find_module_facts)).presence(Required).follows(&["dead-globals"]);
/// Inlining a function would copy its switch more cheaply than its tables, and fold it where the selector is known.
const LOOKUP_TABLES: Pass = Pass::new("lookup-tables", Module(Knowledge::make_lookup_tables)).follows(&["inline"]);
const RESOLVE_ALIASES: Pass = Pass::new("resolve-aliases", Module(Knowledge::resolve_aliases));
const MERGE_FUNCTIONS: Pass = Pass::new("merge-functions", Module(Knowledge::merge_functions)).follows(&["inline"]);
const NO_UNWIND: Pass = Pass::new("no-unwind", Module(Knowledge::find_no_unwind)).follows(&["module-facts"]);

const SIMPLIFY: Pass = Pass::new("simplify", Graph(Optimizer::simplify)).presence(AfterChange).forms(Loose, Verified);
/// After a pass that only copies blocks or computes values anew, the dearer parts of `simplify` find next to nothing.
const REFOLD: Pass = Pass { run: Graph(Optimizer::refold), ..SIMPLIFY };
const PROMOTE: Pass = Pass::new("promote", Graph(Optimizer::promote)).forms(Loose, Loose);
const FORWARD_SLOTS: Pass = Pass { run: Graph(Optimizer::forward_slots), ..PROMOTE }.presence(Required);
const FORWARD_PARAMETERS: Pass = Pass { run: Graph(Optimizer::forward_parameters), ..PROMOTE }.presence(Required);
const INLINE: Pass =
    Pass::new("inline", Job(|tools, context, job| tools.optimizer.inline(&context.optimizer, &mut job.ir)))
        .presence(Reducible)
        .forms(Loose, Loose)
        .follows(&["module-facts"]);
const EXACT_SIZES: Pass =
    Pass::new("object-size", Graph(Optimizer::answer_exact_sizes)).presence(Required).forms(Loose, Loose);
const OBJECT_SIZES: Pass = Pass { run: Graph(Optimizer::answer_sizes), ..EXACT_SIZES }.follows(&["inline"]);
const FORTIFIED_CALLS: Pass =
    Pass::new("fortified-calls", Graph(Optimizer::drop_idle_checks)).forms(Loose, Loose).follows(&["object-size"]);
/// The C library asks whether a size is a constant, so that question comes second.
const IS_CONSTANT: Pass = Pass::new("is-constant", Graph(Optimizer::answer_is_constant))
    .forms(Loose, Loose)
    .follows(&["inline", "object-size"]);
const FUNCTION_FACTS: Pass = Pass::new(
    "function-facts",
    Job(|tools, context, job| {
        job.findings = Some(tools.optimizer.find_function_facts(&context.optimizer, &mut job.ir));
        Ok(Change::Tidy)
    }),
)
.presence(Reducible)
.follows(&["inline"]);

const FORWARD_JUMPS: Pass = Pass::new("forward-jumps", Graph(Optimizer::forward_jumps));
const ROOTS: Pass = Pass::new("roots", Graph(Optimizer::promote_roots)).follows(&["inline"]);
const PROVE_IN_LOOPS: Pass = Pass::new("prove", Graph(Optimizer::prove_in_loops));
const PROVE_LAST: Pass = Pass { run: Graph(Optimizer::prove_and_drop_assumptions), ..PROVE_IN_LOOPS };
const THREAD_JUMPS: Pass = Pass::new("thread-jumps", Graph(Optimizer::thread_jumps)).forms(Verified, Loose);
const IF_CONVERT: Pass = Pass::new("if-convert", Graph(Optimizer::if_convert)).follows(&["forward-jumps"]);
const PRUNE_CLEAN_UPS: Pass = Pass::new("clean-ups", Graph(Optimizer::prune_clean_ups));
const MERGE_CLEAN_UPS: Pass = Pass { run: Graph(Optimizer::merge_clean_ups), ..PRUNE_CLEAN_UPS };
const DEAD_STORES: Pass = Pass::new("dead-stores", Graph(Optimizer::remove_dead_stores)).forms(Loose, Loose);
const MERGE_SLOTS: Pass = Pass::new("merge-slots", Graph(Optimizer::merge_slots)).forms(Loose, Loose);
const MERGE_SLOTS_EARLY: Pass = Pass { run: Graph(Optimizer::merge_slots_early), ..MERGE_SLOTS };
const FORWARD_COPIES: Pass = Pass::new("forward-copies", Graph(Optimizer::forward_copies)).forms(Loose, Loose);
const COMPARE_BYTES: Pass = Pass::new("compare-bytes", Graph(Optimizer::compare_bytes)).forms(Loose, Loose);
const ALIAS_SCOPES: Pass =
    Pass::new("alias-scopes", Graph(Optimizer::mark_scopes)).keeps(Need::ESCAPES.union(Need::LOOPS));
const TAIL_CALLS: Pass = Pass::new("tail-calls", Graph(Optimizer::find_tail_calls)).forms(Verified, Loose);

const ROTATE: Pass =
    Pass::new("rotate", Graph(Optimizer::rotate)).forms(Verified, Loose).unless(Attributes::MINIMIZE_SIZE);
const LOOP_FORM: Pass = Pass::new("loop-form", Graph(Optimizer::form_loops)).follows(&["rotate"]);
const UNSWITCH: Pass = on_rotated_loops("unswitch", Graph(Optimizer::unswitch))
    .follows(&["rotate", "hoist"])
    .unless(Attributes::OPTIMIZE_SIZE);
const UNROLL: Pass = on_rotated_loops("unroll", Graph(Optimizer::unroll)).unless(Attributes::OPTIMIZE_SIZE);
const LOOP_IDIOMS: Pass = on_rotated_loops("loop-idioms", Graph(Optimizer::replace_loop_idioms));
const LOOP_PHIS: Pass = on_rotated_loops("loop-phis", Graph(Optimizer::tidy_loop_phis)).forms(Loose, Loose);
const HOIST: Pass = on_rotated_loops("hoist", Graph(Optimizer::hoist));
const VECTORIZE: Pass =
    on_rotated_loops("vectorize", Graph(Optimizer::vectorize_loops)).follows(&["rotate", "unswitch"]);
const SLP: Pass = Pass::new("slp", Graph(Optimizer::vectorize_blocks)).forms(Verified, Loose).follows(&["vectorize"]);
const REDUCE_STRENGTH: Pass = on_rotated_loops("reduce-strength", Graph(Optimizer::reduce_strength));
const PARTIAL_UNROLL: Pass = on_rotated_loops("partial-unroll", Graph(Optimizer::unroll_partially))
    .follows(&["rotate", "reduce-strength"])
    .unless(Attributes::OPTIMIZE_SIZE);

/// What `fit-loops` hands on to `select`.
const FLOW: Need = Need::FREQUENCIES.union(Need::LIVENESS);

const STACK_MAPS: Pass = Pass::new("stack-maps", Job(back_end::make_stack_maps)).presence(Required);
const LEGALIZE: Pass = Pass::new("legalize", Job(back_end::legalize)).presence(Required);
const DUPLICATE_RETURNS: Pass = Pass::new("duplicate-returns", Job(back_end::duplicate_returns));
const SPLIT_CONDITIONS: Pass = Pass::new("split-conditions", Job(back_end::split_conditions)).follows(&["legalize"]);
const REUSE_COMPARED: Pass = Pass::new("reuse-compared", Job(back_end::reuse_compared)).follows(&["split-conditions"]);
const FIT_LOOPS: Pass = Pass::new("fit-loops", Graph(Optimizer::fit_loops))
    .forms(Verified, Appended)
    .needs(FLOW)
    .keeps(FLOW)
    .follows(&["legalize"]);
const SELECT: Pass = Pass::new("select", Job(back_end::select))
    .presence(Required)
    .forms(Appended, Machine)
    .needs(FLOW)
    .follows(&["legalize"]);
const SELECT_QUICKLY: Pass = SELECT.needs(Need::EVEN_ODDS.union(Need::LIVENESS));
const SCHEDULE: Pass = Pass::new("schedule", Job(back_end::schedule)).forms(Machine, Machine);
const ALLOCATE: Pass = Pass::new("allocate", Job(back_end::allocate)).presence(Required).forms(Machine, Allocated);
const FINISH: Pass = Pass::new("finish", Job(back_end::finish)).presence(Required).forms(Allocated, Finished);

const fn on_rotated_loops(name: &'static str, run: super::Run) -> Pass {
    Pass::new(name, run).forms(Verified, Loose).follows(&["rotate"])
}

/// A function of more nodes than this is only ever inlined where it has one call, or where it must be.
const LARGE: usize = 400;

fn is_large(_: &Context, function: &Function) -> bool {
    function.nodes.len() > LARGE
}

fn is_large_and_called_once(context: &Context, function: &Function) -> bool {
    is_large(context, function) && context.optimizer.has_one_call(function.symbol)
}

fn is_optimized(context: &Context, function: &Function) -> bool {
    context.optimizer.optimizes(function)
}

fn is_callee(context: &Context, function: &Function) -> bool {
    context.optimizer.may_be_inlined(function.symbol)
}

fn is_always_inlined(_: &Context, function: &Function) -> bool {
    function.inlining == Inlining::Always
}

fn has_references(_: &Context, function: &Function) -> bool {
    function.attributes.contains(Attributes::GC)
}

fn has_sizes(_: &Context, function: &Function) -> bool {
    asks_for_sizes(function)
}

fn optimizes(_: &Knowledge, settings: &Settings, _: &ir::Module) -> bool {
    !settings.only_required
}

fn has_late_work(_: &Knowledge, settings: &Settings, module: &ir::Module) -> bool {
    !settings.only_required || module.functions.iter().any(asks_for_sizes)
}

fn is_above_o0(context: &Context, _: &Function) -> bool {
    context.options.level > Level::O0
}

fn is_for_speed(_: &Context, function: &Function) -> bool {
    !function.attributes.intersects(Attributes::NO_OPTIMIZE | Attributes::OPTIMIZE_SIZE)
}

/// The name of each pass, in the order of its first run.
pub(crate) fn names() -> Vec<&'static str> {
    names_where(|_| true)
}

/// The names that can be disabled, which include the parts of `simplify`.
pub(crate) fn optional_names() -> Vec<&'static str> {
    let mut names = Optimizer::PARTS_OF_SIMPLIFY.to_vec();
    names.extend(names_where(|pass| matches!(pass.presence, Optional | Reducible)));
    names
}

fn names_where(is_wanted: fn(&Pass) -> bool) -> Vec<&'static str> {
    let mut names = Vec::new();
    for pass in super::order::rows(OPTIMIZER, BACK_END) {
        if is_wanted(pass) && !names.contains(&pass.name) {
            names.push(pass.name);
        }
    }
    names
}
