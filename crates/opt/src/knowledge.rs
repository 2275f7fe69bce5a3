//! The passes over a whole module, as the table in the crate `chordal` calls them, and what they find out.

use crate::context::{Context, ModuleFacts, Settings, TargetFacts};
use crate::finished::{Finished, Promises, Summary};
use crate::forced_calls::ForcedCalls;
use crate::{globals, lookup_tables, object_size, waves};
use chordal_base::{Groups, Table};
use chordal_ir::{Function, Module, Symbol};

/// What is known of a module so far, and the functions that are ready to be inlined. The default knows nothing.
#[derive(Default)]
pub struct Knowledge {
    /// The symbols that each definition names.
    named_by: Groups<Symbol, Symbol>,
    forced: ForcedCalls,
    has_work: bool,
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
    pub fn waves(&self, settings: &Settings, module: &Module) -> Vec<Vec<usize>> {
        let (context, forced) = (self.context(module, settings), &self.forced.callees);
        let may_inline = if settings.only_required { forced } else { &self.named_by };
        let wave_of = waves::waves(&module.functions, self.bodies.len(), may_inline, forced);
        let mut waves = vec![Vec::new(); wave_of.iter().max().map_or(0, |last| last + 1)];
        for (place, function) in module.functions.iter().enumerate() {
            if context.may_be_inlined(function.symbol) || !forced[function.symbol].is_empty() {
                waves[wave_of[place]].push(place);
            }
        }
        waves
    }

    /// Keeps a function for later waves to inline.
    pub fn add_callee(&mut self, function: Function, Findings { summary, promises }: Findings) {
        let symbol = function.symbol;
        self.bodies[symbol] = Some(Box::new(Finished { function, summary }));
        self.promises[symbol] = promises;
    }

    /// Gives such a function back. What it promises stays known.
    pub fn take_callee(&mut self, symbol: Symbol) -> Option<Function> {
        self.bodies[symbol].take().map(|body| body.function)
    }
}
