//! Takes a module through the table of passes, with its functions shared among the threads.
//!
//! A function sees only what was finished before its stage, or its wave, began. So threads cannot change the result, and
//! the error that counts is the first in the order of the module.

use crate::inspect::Observer;
use crate::passes::{self, BackEnd, Compiled, Context, Pass, Run, Stage, Step, table};
use crate::threads::Threads;
use crate::worker::{Course, Done, Worker};
use crate::{Error, Level, Options, Report};
use chordal_base::catch_panic;
use chordal_ir::{Attributes, Function, Module};
use chordal_opt::{Knowledge, Settings};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

/// The size of a batch. Small functions are also handed to the threads in batches.
const BATCH_NODES: usize = 1 << 13;

pub(crate) struct Driver {
    pub options: Options,
    pub observer: Option<Arc<dyn Observer>>,
    pub report: Report,
    /// The options as the passes of the optimiser see them, with the rewrites that are left to the module in hand.
    settings: Settings,
    threads: Threads,
    /// One for each thread, made when it first has work.
    workers: Vec<Mutex<Option<Box<Worker>>>>,
}

impl Driver {
    pub fn new(options: Options) -> Result<Driver, Error> {
        if options.verify {
            passes::check_table().map_err(|cause| Error::Internal { pass: "verify", function: None, cause })?;
        }
        let threads = Threads::start(options.threads)?;
        Ok(Driver {
            settings: Settings {
                only_required: options.level < Level::O2,
                disabled: options.disabled_passes.clone(),
                rewrites_left: None,
                remarks: None,
            },
            workers: (0..threads.count()).map(|_| Mutex::default()).collect(),
            threads,
            options,
            observer: None,
            report: Report::default(),
        })
    }

    /// Runs the stages before the back end on a verified module.
    pub fn optimize(&mut self, module: &mut Module) -> Result<(), Error> {
        self.settings.rewrites_left = self.options.rewrite_limit.map(Into::into);
        self.settings.remarks = self.options.remarks.then(Mutex::default);
        let for_size = match self.options.level {
            Level::O0 | Level::O1 | Level::O2 => Attributes::empty(),
            Level::Os => Attributes::OPTIMIZE_SIZE,
            Level::Oz => Attributes::MINIMIZE_SIZE,
        };
        module.functions.iter_mut().for_each(|function| function.attributes |= for_size);
        let count = module.functions.len();
        let outcome = catch_panic(|| self.run_stages(table::OPTIMIZER, module, &mut Knowledge::default()));
        self.dismiss_workers(count);
        if let Some(remarks) = self.settings.remarks.take() {
            self.report.set_remarks(module, remarks.into_inner().unwrap_or_default());
        }
        // Passes catch their own panics. This one comes from ordering the functions.
        outcome.map_err(|cause| Error::Internal { pass: "optimize", function: None, cause })?
    }

    /// Compiles functions of the module that was optimised last. The IR of each is freed as soon as it can be.
    pub fn generate(
        &mut self,
        module: &Module,
        functions: Vec<Function>,
        back_end: &BackEnd,
    ) -> Result<Vec<Compiled>, Error> {
        self.observer.iter().for_each(|observer| observer.declared(&module.globals.symbols));
        let (count, knowledge) = (functions.len(), Knowledge::default());
        let context = Context { back_end: Some(back_end), ..self.context(module, &knowledge) };
        let outcome = self.run_steps(&context, Course::InBatches, table::BACK_END, functions, |done| done.compiled);
        self.dismiss_workers(count);
        outcome.inspect(|compiled| self.report.add_module(compiled))
    }

    pub fn has_threads(&self) -> bool {
        self.threads.count() > 1
    }

    /// Times the reading or the writing of a module, which may use the threads through rayon, and catches its panic.
    pub fn transfer<T: Send>(
        &mut self,
        name: &'static str,
        run: impl FnOnce() -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        self.guarded(name, |driver| driver.threads.install(run))?
    }

    fn guarded<T>(&mut self, pass: &'static str, run: impl FnOnce(&Driver) -> T) -> Result<T, Error> {
        let start = self.options.time_passes.then(Instant::now);
        let outcome = catch_panic(|| run(self));
        self.report.record(pass, start);
        outcome.map_err(|cause| Error::Internal { pass, function: None, cause })
    }

    fn context<'a>(&'a self, module: &'a Module, knowledge: &'a Knowledge) -> Context<'a> {
        let optimizer = knowledge.context(module, &self.settings);
        Context { module, options: &self.options, observer: self.observer.as_deref(), optimizer, back_end: None }
    }

    fn run_stages(&mut self, stages: &[Stage], module: &mut Module, knowledge: &mut Knowledge) -> Result<(), Error> {
        for stage in stages {
            match *stage {
                Stage::Whole(ref pass) => self.run_on_module(pass, module, knowledge)?,
                Stage::BottomUp(steps) => self.run_bottom_up(steps, module, knowledge)?,
                Stage::Each(steps) => {
                    let functions = std::mem::take(&mut module.functions);
                    let context = self.context(module, knowledge);
                    module.functions = self.run_steps(&context, Course::Alone, steps, functions, |done| done.ir)?;
                }
                Stage::Provided(holds, stages) if holds(knowledge, &self.settings, module) => {
                    self.run_stages(stages, module, knowledge)?;
                }
                Stage::Provided(..) => {}
            }
            self.collect_reports();
        }
        Ok(())
    }

    fn run_on_module(&mut self, pass: &Pass, module: &mut Module, knowledge: &mut Knowledge) -> Result<(), Error> {
        let Run::Module(run) = pass.run else { unreachable!("`{}` is no pass over a module", pass.name) };
        if pass.is_left_out(&self.settings) {
            return Ok(());
        }
        self.guarded(pass.name, |driver| run(knowledge, &driver.settings, module))?;
        if self.observer.is_none() && !self.options.verify {
            return Ok(());
        }
        self.observer.iter().for_each(|observer| observer.declared(&module.globals.symbols));
        let context = self.context(module, knowledge);
        self.with_worker(0, |worker| {
            module.functions.iter().try_for_each(|function| worker.review(&context, pass, function))
        })
    }

    /// Runs wave after wave, and lets later waves inline the functions of earlier ones.
    fn run_bottom_up(&self, steps: &[Step], module: &mut Module, knowledge: &mut Knowledge) -> Result<(), Error> {
        let waves = knowledge.waves(&self.settings, module);
        let symbols: Vec<_> = module.functions.iter().map(|function| function.symbol).collect();
        let mut functions: Vec<_> = std::mem::take(&mut module.functions).into_iter().map(Some).collect();
        for wave in waves {
            let members = wave.iter().filter_map(|&place| functions[place].take()).collect();
            let context = self.context(module, knowledge);
            let done = self.run_steps(&context, Course::Inlining, steps, members, |done| (done.ir, done.findings))?;
            for (place, (function, findings)) in wave.into_iter().zip(done) {
                match findings {
                    Some(findings) => knowledge.add_callee(function, findings),
                    None => functions[place] = Some(function),
                }
            }
        }
        let functions = functions.into_iter().zip(symbols);
        module.functions =
            functions.filter_map(|(function, symbol)| function.or_else(|| knowledge.take_callee(symbol))).collect();
        Ok(())
    }

    /// Takes each function through `steps`, and gives what `keep` picks of it.
    fn run_steps<R: Send>(
        &self,
        context: &Context,
        course: Course,
        steps: &[Step],
        functions: Vec<Function>,
        keep: impl Fn(Done) -> R + Sync,
    ) -> Result<Vec<R>, Error> {
        // A lone function does not wait for another thread, and a limit on rewrites needs them in one order.
        if functions.len() <= 1 || self.options.rewrite_limit.is_some() {
            let run = |function| self.with_worker(0, |worker| worker.run(context, course, steps, [function], &keep));
            return functions.into_iter().flat_map(run).collect();
        }
        let first_failure = AtomicUsize::new(usize::MAX);
        let run = |thread, batch: Vec<(usize, Function)>| {
            let is_wanted = |job: &(usize, Function)| job.0 < first_failure.load(Ordering::Relaxed);
            let (places, functions): (Vec<_>, Vec<_>) = batch.into_iter().filter(is_wanted).unzip();
            let results = self.with_worker(thread, |worker| worker.run(context, course, steps, functions, &keep));
            let results: Vec<_> = places.into_iter().zip(results).collect();
            for (place, _) in results.iter().filter(|(_, result)| result.is_err()) {
                first_failure.fetch_min(*place, Ordering::Relaxed);
            }
            results
        };
        let results = self.threads.share(functions, |function| function.nodes.len(), BATCH_NODES, run);
        results.into_iter().map_while(|result| result).collect()
    }

    fn with_worker<T>(&self, thread: usize, work: impl FnOnce(&mut Worker) -> T) -> T {
        work(self.workers[thread].lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default())
    }

    fn collect_reports(&mut self) {
        for worker in
            self.workers.iter_mut().filter_map(|it| it.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut())
        {
            self.report.add_share(&worker.take_report());
        }
    }

    /// Frees the workers' tables, unless they served a lone function: a JIT would spend much of its time growing them.
    fn dismiss_workers(&mut self, functions: usize) {
        self.collect_reports();
        if functions > 1 {
            self.workers.fill_with(Mutex::default);
        }
    }
}
