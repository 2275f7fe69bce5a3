//! Takes a module through the passes.
//!
//! The early passes run bottom-up, in waves: a function's wave comes after those of the functions that it names, but
//! for the references that close a cycle. A function sees only earlier waves, so threads cannot change the result.

use crate::context::{Context, Finished, ModuleFacts, TargetFacts};
use crate::inline::ForcedCalls;
use crate::pipeline::{Stage, Worker};
use crate::summary::Promises;
use crate::waves::waves;
use crate::{Observer, globals, object_size};
use chordal_base::{Groups, Table, catch_panic};
use chordal_ir::{Function, Module, Symbol};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// How to run the optimiser.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Only inlines what must always be inlined, and drops the definitions that nothing needs.
    pub only_required: bool,
    /// Passes to leave out, from [`pass_names`](crate::pass_names).
    pub disabled: Vec<String>,
    /// Makes only this many rewrites, on one thread, for finding a wrong one by bisection.
    pub rewrite_limit: Option<u64>,
    /// Checks each function after each pass.
    pub verify: bool,
    pub time_passes: bool,
    pub observer: Option<Arc<dyn Observer>>,
}

/// What a run of the optimiser did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// With [`Settings::time_passes`], the time of each pass, summed over threads.
    pub times: Vec<(&'static str, Duration)>,
    /// A bit for each algebraic rule that applied.
    #[doc(hidden)]
    pub rules: u128,
}

impl Report {
    pub(crate) fn add_time(&mut self, pass: &'static str, time: Duration) {
        match self.times.iter_mut().find(|entry| entry.0 == pass) {
            Some(entry) => entry.1 += time,
            None => self.times.push((pass, time)),
        }
    }
}

/// Why a function could not be optimised.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    pub pass: &'static str,
    pub function: Symbol,
    pub cause: String,
    /// The input asks for what cannot be done. Otherwise this is a bug: a pass panicked, or left a function that fails
    /// the verifier.
    pub is_refusal: bool,
}

impl Failure {
    pub(crate) fn bug(pass: &'static str, function: Symbol, cause: String) -> Failure {
        Failure { pass, function, cause, is_refusal: false }
    }
}

/// The passes' storage, kept between modules of one function. A JIT would otherwise spend much of its time growing it.
#[derive(Default)]
pub struct Storage(pub(crate) Option<Box<Worker>>);

/// Optimises a verified module on the threads of this thread's rayon pool, if it is in one.
pub fn optimize(module: &mut Module, settings: &Settings, storage: &mut Storage) -> Result<Report, Failure> {
    let named_by = globals::remove_unused(module);
    let forced = ForcedCalls::find(module);
    let has_work = |function: &Function| {
        !settings.only_required || forced.is_callee[function.symbol] || object_size::is_asked(function)
    };
    if forced.callees.total() == 0 && !module.functions.iter().any(has_work) {
        return Ok(Report::default());
    }
    let is_lone = module.functions.len() <= 1;
    let mut workers = Workers::new(is_lone, storage);
    let order: Vec<_> = module.functions.iter().map(|function| function.symbol).collect();
    let mut progress = Progress::new(module, &named_by, settings);
    let may_inline = if settings.only_required { &forced.callees } else { &named_by };
    let mut others = progress.run_early(module, settings, &workers, may_inline, &forced)?;
    let bodies = &mut progress.bodies;
    let take = |symbol| bodies[symbol].take().map(|body| body.function).or_else(|| Some(*others[symbol].take()?));
    module.functions = order.into_iter().filter_map(take).collect();

    if !settings.only_required || module.functions.iter().any(object_size::is_asked) {
        globals::remove_unused_functions(module);
        let functions = std::mem::take(&mut module.functions);
        let context = progress.context(module, settings);
        module.functions = workers.map(settings, functions, |worker, mut function| {
            worker.run(&context, Stage::Late, &mut function).map(|()| function)
        })?;
    }
    if !settings.only_required && !settings.disabled.iter().any(|name| name == crate::lookup::NAME) {
        make_lookup_tables(module, settings, &progress.facts)?;
    }
    globals::remove_unused(module);
    let report = workers.take_report();
    storage.0 = workers.0.pop().filter(|_| is_lone).and_then(|worker| worker.into_inner().ok());
    Ok(report)
}

fn make_lookup_tables(module: &mut Module, settings: &Settings, facts: &ModuleFacts) -> Result<(), Failure> {
    let pass = crate::lookup::NAME;
    for function in &mut module.functions {
        let symbol = function.symbol;
        let run = || {
            crate::lookup::run(&mut module.globals, function, || facts.may_rewrite());
            settings.observer.iter().filter(|it| it.watches(pass, symbol)).for_each(|it| it.after(pass, function));
        };
        catch_panic(run).map_err(|cause| Failure::bug(pass, symbol, cause))?;
    }
    Ok(())
}

/// What has been found out about a module so far, and the functions that are ready to be inlined.
pub(crate) struct Progress {
    facts: ModuleFacts,
    pub bodies: Table<Symbol, Option<Box<Finished>>>,
    promises: Table<Symbol, Promises>,
}

impl Progress {
    pub fn new(module: &mut Module, named_by: &Groups<Symbol, Symbol>, settings: &Settings) -> Progress {
        let count = module.globals.symbols.len();
        Progress {
            facts: ModuleFacts::new(module, named_by, settings),
            bodies: (0..count).map(|_| None).collect::<Vec<_>>().into(),
            promises: vec![Promises::default(); count].into(),
        }
    }

    pub fn context<'a>(&'a self, module: &'a Module, settings: &'a Settings) -> Context<'a> {
        let Progress { facts, bodies, promises } = self;
        Context { module, settings, target: TargetFacts::of(module.arch), facts, bodies, promises }
    }

    /// Takes the functions out of `module` and through the early passes. Returns those that nothing may inline.
    pub fn run_early(
        &mut self,
        module: &mut Module,
        settings: &Settings,
        workers: &Workers,
        may_inline: &Groups<Symbol, Symbol>,
        forced: &ForcedCalls,
    ) -> Result<Table<Symbol, Option<Box<Function>>>, Failure> {
        let is_callee = |symbol: Symbol| !settings.only_required || forced.is_callee[symbol];
        let waves = waves(&module.functions, self.bodies.len(), may_inline, &forced.callees);
        let mut batches: Vec<Vec<Function>> = vec![Vec::new(); waves.iter().max().map_or(0, |last| last + 1)];
        let mut others: Table<Symbol, Option<Box<Function>>> = vec![None; self.bodies.len()].into();
        for (function, wave) in module.functions.drain(..).zip(waves) {
            let symbol = function.symbol;
            if is_callee(symbol) || !forced.callees[symbol].is_empty() {
                batches[wave].push(function);
            } else {
                others[symbol] = Some(Box::new(function));
            }
        }
        for batch in batches {
            let context = self.context(module, settings);
            let finished = workers.map(settings, batch, |worker, mut function| {
                worker.run(&context, Stage::Early, &mut function)?;
                let summary = is_callee(function.symbol).then(|| worker.summarize(&context, &mut function));
                Ok((function, summary))
            })?;
            for (function, summary) in finished {
                let symbol = function.symbol;
                match summary {
                    Some((summary, inferred)) => {
                        self.bodies[symbol] = Some(Box::new(Finished { function, summary }));
                        self.promises[symbol] = inferred;
                    }
                    None => others[symbol] = Some(Box::new(function)),
                }
            }
        }
        Ok(others)
    }
}

/// One worker for each thread of the pool, and one for the caller's.
pub(crate) struct Workers(Vec<Mutex<Box<Worker>>>);

impl Workers {
    /// A lone function is optimised on the caller's thread.
    pub fn new(is_lone: bool, storage: &mut Storage) -> Workers {
        let has_pool = !is_lone && rayon::current_thread_index().is_some();
        let threads = if has_pool { rayon::current_num_threads() } else { 0 };
        Workers((0..=threads).map(|_| Mutex::new(storage.0.take().unwrap_or_default())).collect())
    }

    fn map<T: Send>(
        &self,
        settings: &Settings,
        functions: Vec<Function>,
        job: impl Fn(&mut Worker, Function) -> Result<T, Failure> + Sync,
    ) -> Result<Vec<T>, Failure> {
        let run = |function: Function| {
            let worker = &self.0[rayon::current_thread_index().unwrap_or(usize::MAX).min(self.0.len() - 1)];
            let (mut worker, symbol) = (worker.lock().unwrap_or_else(PoisonError::into_inner), function.symbol);
            catch_panic(|| job(&mut worker, function)).unwrap_or_else(|cause| {
                // A pass that stopped halfway may have left anything in its tables.
                Err(Failure::bug(std::mem::take(&mut *worker).pass, symbol, cause))
            })
        };
        if settings.rewrite_limit.is_some() || functions.len() <= 1 || self.0.len() == 1 {
            return functions.into_iter().map(run).collect();
        }
        // The largest first, so that no thread is left waiting for one that was started late.
        let mut queue: Vec<_> = functions.into_iter().enumerate().collect();
        queue.sort_by_cached_key(|(_, function)| Reverse(function.nodes.len()));
        let mut results: Vec<_> =
            queue.into_iter().par_bridge().map(|(place, function)| (place, run(function))).collect();
        results.sort_by_cached_key(|&(place, _)| place);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn take_report(&mut self) -> Report {
        let mut report = Report::default();
        for worker in &mut self.0 {
            let share = std::mem::take(&mut worker.get_mut().unwrap_or_else(PoisonError::into_inner).report);
            share.times.into_iter().for_each(|(pass, time)| report.add_time(pass, time));
            report.rules |= share.rules;
        }
        report
    }
}
