//! The passes over a whole module, as the table in the crate `chordal` calls them, and what they find out.

use crate::context::{Context, ModuleFacts, Settings, TargetFacts};
use crate::finished::{Finished, Promises, Summary};
use crate::forced_calls::ForcedCalls;
use crate::waves::{self, Strength, Waves};
use crate::{globals, lookup_tables, merge_functions, no_unwind, object_size, resolve_aliases};
use chordal_base::{Groups, Table};
use chordal_ir::{Effects, Function, Module, Symbol};

/// What is known of a module so far, and the functions that are ready to be inlined. The default knows nothing.
#[derive(Default)]
pub struct Knowledge {
    /// The symbols that each definition names.
    named_by: Groups<Symbol, Symbol>,
    forced: ForcedCalls,
    has_work: bool,
    /// Callees come before their callers.
    order: Vec<Symbol>,
    facts: ModuleFacts,
    bodies: Table<Symbol, Option<Box<Finished>>>,
    promises: Table<Symbol, Promises>,
}

/// What the callers of a function may know of it.
pub struct Findings {
    pub(crate) summary: Summary,
    pub(crate) promises: Promises,
}

impl Knowledge {
    pub fn remove_dead_globals(&mut self, _: &Settings, module: &mut Module) {
        self.named_by = globals::remove_unused(module);
    }

    pub fn remove_dead_functions(&mut self, _: &Settings, module: &mut Module) {
        globals::remove_unused_functions(module);
    }

    /// Finds the forced calls and, unless the optimiser then [has nothing to do](Knowledge::has_work), the other facts.
    pub fn find_module_facts(&mut self, settings: &Settings, module: &mut Module) {
        self.forced = ForcedCalls::find(module);
        let has_work = |function: &Function| {
            !settings.only_required || self.forced.is_callee[function.symbol] || object_size::is_asked(function)
        };
        self.has_work = self.forced.callees.total() > 0 || module.functions.iter().any(has_work);
        if self.has_work {
            let count = module.globals.symbols.len();
            self.facts = ModuleFacts::new(module, &self.named_by, settings);
            self.bodies = (0..count).map(|_| None).collect::<Vec<_>>().into();
            self.promises = vec![Promises::default(); count].into();
        }
    }

    pub fn find_no_unwind(&mut self, settings: &Settings, module: &mut Module) {
        for (symbol, &unwinds) in no_unwind::find_unwinding(module).iter() {
            if !unwinds && settings.may_rewrite() {
                self.promises[symbol].effects |= Effects::NO_UNWIND;
            }
        }
    }

    pub fn resolve_aliases(&mut self, settings: &Settings, module: &mut Module) {
        resolve_aliases::run(settings, module);
    }

    pub fn merge_functions(&mut self, settings: &Settings, module: &mut Module) {
        merge_functions::run(settings, module, &self.order);
    }

    pub fn make_lookup_tables(&mut self, settings: &Settings, module: &mut Module) {
        for function in &mut module.functions {
            lookup_tables::run(&mut module.globals, function, || settings.may_rewrite());
        }
    }

    pub fn has_work(&self) -> bool {
        self.has_work
    }

    pub fn context<'a>(&'a self, module: &'a Module, settings: &'a Settings) -> Context<'a> {
        let Knowledge { forced, facts, bodies, promises, .. } = self;
        Context { module, settings, target: TargetFacts::of(module.target), forced, facts, bodies, promises }
    }

    /// The places in the module of the functions of each wave. One that neither inlines nor is inlined is in none.
    pub fn waves(&mut self, settings: &Settings, module: &Module) -> Vec<Vec<usize>> {
        let (count, mut references) = (self.bodies.len(), Vec::new());
        let mut add = |edges: &Groups<Symbol, Symbol>, strength| {
            for from in (0..count as u32).map(Symbol) {
                references.extend(edges[from].iter().map(|&to| (from, (to, strength))));
            }
        };
        add(&self.forced.callees, Strength::Forced);
        if !settings.only_required {
            add(&self.named_by, Strength::Named);
            let context = self.context(module, settings);
            waves::add_calls(&module.functions, count, |symbol| context.has_one_call(symbol), &mut references);
        }
        let Waves { of: wave_of, order, is_recursive } = waves::waves(&module.functions, count, &references);
        self.facts.is_recursive = is_recursive;
        self.order = order;
        let (context, forced) = (self.context(module, settings), &self.forced.callees);
        let last = module.functions.iter().map(|function| wave_of[function.symbol]).max();
        let mut waves = vec![Vec::new(); last.map_or(0, |last| last + 1)];
        for (place, function) in module.functions.iter().enumerate() {
            if context.may_be_inlined(function.symbol) || !forced[function.symbol].is_empty() {
                waves[wave_of[function.symbol]].push(place);
            }
        }
        waves
    }

    /// Keeps a function for later waves to inline.
    pub fn add_callee(&mut self, function: Function, Findings { summary, promises }: Findings) {
        let symbol = function.symbol;
        self.bodies[symbol] = Some(Box::new(Finished { function, summary }));
        self.promises[symbol] = Promises { effects: promises.effects | self.promises[symbol].effects, ..promises };
    }

    /// Gives such a function back. What it promises stays known.
    pub fn take_callee(&mut self, symbol: Symbol) -> Option<Function> {
        self.bodies[symbol].take().map(|body| body.function)
    }
}
