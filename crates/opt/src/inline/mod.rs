//! Inlines calls to finished functions: all that are forced, and then the most frequent of those that are worth it,
//! within a budget for the caller's growth.
//!
//! ```text
//! func @twice(%x: i32) -> i32 {    =>    %y = add %a, %a
//!     %r = add %x, %x
//!     return %r
//! }
//! %y = call @twice(%a)
//! ```

mod cost;
mod demands;
mod lifetimes;
mod obstacles;
mod positions;
mod splice;
mod trial;
mod unwind;

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::finished::Finished;
use crate::forced_calls::calls;
use crate::rare::RareBlocks;
use chordal_ir::{Effects, Function, Inlining, Symbol, Value};
use obstacles::Obstacle;

/// A function may grow by this much and by its own size again.
const GROWTH_ALLOWANCE: u32 = 8000;
/// Frequencies, against the caller's entry, below and above which a call is seldom and repeated.
const SELDOM: f32 = 0.02;
const REPEATED: f32 = 2.0;
/// The second round sees constants folded, and inlined calls in their new places. Later ones are for new callees only.
const FULL_ROUNDS: u8 = 2;
/// Forced calls may bring this many nodes into one function, so that a deep nest of them cannot exhaust memory.
const MOST_FORCED_NODES: usize = 1 << 21;
const TOO_LARGE: Obstacle = Obstacle::Impossible("its caller would grow by more than two million operations");

#[derive(Default)]
pub(crate) struct Inliner {
    trial: trial::Trial,
    rare: RareBlocks,
    splicer: splice::Splicer,
    may_choose: bool,
    /// By how much the caller may still grow.
    allowance: u32,
    forced_nodes: usize,
    /// The `always_inline` functions that the caller called directly before any pass had run.
    demanded: Vec<Symbol>,
    /// The caller's [`Summary::moves`](crate::finished::Summary::moves).
    pub moves: u8,
    /// Why the caller cannot be compiled, if it has a call that must be inlined and cannot be.
    pub refusal: Option<String>,
    /// How often the inliner has run on this caller.
    rounds: u8,
    /// The calls through a pointer that the last round left.
    indirect_calls: usize,
}

struct Candidate<'a> {
    call: Value,
    callee: &'a Finished,
    /// The callee is needed for nothing else, so its code is moved and not copied.
    is_only: bool,
    heat: Heat,
    /// The more often the call runs for the size of its callee, the sooner it is charged to the budget.
    priority: f32,
}

/// How often a call runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Heat {
    /// On the way to a panic or the like, or in a clean-up.
    Rare,
    /// Behind many branches.
    Seldom,
    Ordinary,
    /// In a loop.
    Repeated,
}

impl Inliner {
    /// Begins on a new caller. Unless it `may_choose`, the inliner takes only the calls that must always be inlined.
    pub fn start(&mut self, context: &Context, function: &Function, may_choose: bool) {
        self.demanded.clear();
        self.demanded.extend(demanded_callees(context, function));
        self.may_choose = may_choose;
        self.allowance = GROWTH_ALLOWANCE + function.nodes.len() as u32;
        self.forced_nodes = 0;
        self.moves = 0;
        self.rounds = 0;
    }

    pub fn run(&mut self, analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
        self.rounds += 1;
        let has_new_callees = || self.indirect_calls > 0 && count_indirect_calls(function) < self.indirect_calls;
        if self.rounds > FULL_ROUNDS && !has_new_callees() {
            return Change::Nothing;
        }
        let mut chosen = self.candidates(analyses, context, function);
        chosen.retain(|each| {
            let is_taken = self.takes(context, function, each);
            if is_taken {
                demands::carry_over(function, &each.callee.function);
                self.moves = self.moves.max(cost::moves_after(each.callee));
            }
            is_taken
        });
        if chosen.is_empty() || self.refusal.is_some() {
            self.indirect_calls = count_indirect_calls(function);
            return Change::Nothing;
        }
        if chosen.iter().any(|each| each.callee.function.has_call_that(Effects::MAY_RETURN_TWICE)) {
            crate::promote::expose_captured_slots(analyses, context, function);
        }
        self.splicer.run(function, &mut chosen);
        // This still counts the calls through a parameter whose argument is a function.
        self.indirect_calls = count_indirect_calls(function);
        self.splicer.connect_values(function);
        Change::Graph
    }

    /// The calls that can run and whose callees are finished, the most profitable first if there is a choice.
    fn candidates<'a>(
        &mut self,
        analyses: &mut Analyses,
        context: &Context<'a>,
        function: &Function,
    ) -> Vec<Candidate<'a>> {
        let mut needs_heat = false;
        let candidate = |call: Value| {
            let callee = context.bodies.get(function.callee(call)?)?.as_deref()?;
            // Later rounds see calls that inlining has copied.
            let is_only = self.rounds == 1 && context.has_one_call(callee.function.symbol);
            let candidate = Candidate { call, callee, is_only, heat: Heat::Repeated, priority: f32::MAX };
            match wish(function, call, &callee.function) {
                Inlining::Always => Some(candidate),
                Inlining::Auto | Inlining::Hint if self.may_choose && cost::fits_frame(context, function, callee) => {
                    // Most functions call only what is worth inlining anywhere or nowhere.
                    if !cost::is_free(function, call, callee) {
                        cost::growth(&mut self.trial, function, &candidate)?;
                        needs_heat = true;
                    }
                    Some(candidate)
                }
                _ => None,
            }
        };
        let mut candidates: Vec<_> = calls(function).filter_map(candidate).collect();
        if candidates.is_empty() {
            return candidates;
        }
        analyses.require(context, function, if needs_heat { Need::FREQUENCIES } else { Need::CFG });
        candidates.retain(|each| analyses.flow.cfg.is_reachable(function.homes[each.call]));
        if needs_heat {
            self.rare.compute(analyses, context, function);
            for each in &mut candidates {
                let frequency = analyses.flow.frequencies[function.homes[each.call]];
                each.heat = self.heat(context, function, each.call, frequency);
                each.priority = frequency / (1 + each.callee.summary.size.total()) as f32;
            }
            candidates.sort_by(|a, b| b.priority.total_cmp(&a.priority));
        }
        candidates
    }

    fn heat(&self, context: &Context, function: &Function, call: Value, frequency: f32) -> Heat {
        let is_cold = function.effects.contains(Effects::COLD) || self.rare.contains(function.homes[call]);
        match frequency {
            _ if context.effects(function, call).intersects(Effects::COLD | Effects::NO_RETURN) => Heat::Rare,
            REPEATED.. => Heat::Repeated,
            _ if is_cold => Heat::Rare,
            ..SELDOM => Heat::Seldom,
            _ => Heat::Ordinary,
        }
    }

    /// Decides on one call, and charges it to the caller's budget.
    fn takes(&mut self, context: &Context, function: &Function, candidate: &Candidate) -> bool {
        let &Candidate { call, callee, .. } = candidate;
        let obstacle = obstacles::find(context, function, call, callee);
        if wish(function, call, &callee.function) == Inlining::Always {
            return self.takes_forced(context, callee, obstacle);
        }
        if obstacle.is_some() {
            return false;
        }
        match cost::growth(&mut self.trial, function, candidate) {
            Some(growth) if growth <= self.allowance && context.may_rewrite() => {
                self.allowance -= growth;
                true
            }
            _ => false,
        }
    }

    fn takes_forced(&mut self, context: &Context, callee: &Finished, obstacle: Option<Obstacle>) -> bool {
        let nodes = self.forced_nodes + callee.function.nodes.len();
        match obstacle.max((nodes > MOST_FORCED_NODES).then_some(TOO_LARGE)) {
            None | Some(Obstacle::UnlessForced) => {
                self.forced_nodes = nodes;
                self.allowance = self.allowance.saturating_sub(callee.summary.size.total());
                true
            }
            Some(Obstacle::StaysACall) => false,
            Some(Obstacle::Impossible(cause)) => {
                // A call that asks by itself asks for what is possible. One that the optimiser has made direct must
                // not fail a program that compiles at other levels.
                let symbol = callee.function.symbol;
                if self.demanded.contains(&symbol) {
                    let name = context.symbol(symbol).display_name();
                    self.refusal.get_or_insert_with(|| format!("`{name}` is `always_inline`, but {cause}"));
                }
                false
            }
        }
    }
}

/// What the call says about inlining, or else its callee.
fn wish(caller: &Function, call: Value, callee: &Function) -> Inlining {
    match caller.call_site(call).inlining {
        Inlining::Auto => callee.inlining,
        Inlining::Hint if callee.inlining == Inlining::Always => Inlining::Always,
        wish => wish,
    }
}

fn count_indirect_calls(function: &Function) -> usize {
    calls(function).filter(|&call| function.callee(call).is_none()).count()
}

/// The finished `always_inline` functions that a function has forced calls of.
fn demanded_callees(context: &Context, function: &Function) -> impl Iterator<Item = Symbol> {
    let asks =
        |&symbol: &Symbol| context.bodies[symbol].as_ref().is_some_and(|it| it.function.inlining == Inlining::Always);
    context.forced.callees[function.symbol].iter().copied().filter(asks)
}
