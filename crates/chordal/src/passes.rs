//! The back end's list of passes, and the worker that takes functions through it.
//!
//! The worker gives every entry the same care: it is timed, its panic is caught, and its result is shown and checked
//! on request. A pass runs on a whole batch before the next one starts, which keeps its code in the processor's caches
//! and its branches in the predictor.

use crate::inspect::{Observer, State};
use crate::{Error, Level, Options, Report};
use chordal_base::catch_panic;
use chordal_base::symbol::Globals;
use chordal_ir::{self as ir, Verifier};
use chordal_mach::{self as mach, Allocator, Checker, Code, Effort, FinishOptions, Finisher, Scheduler, Stats};
use chordal_targets::legalize::{Legalizer, Runtime};
use chordal_targets::{ModuleFacts, Selector, Target};
use std::time::Instant;

type Step = fn(&mut Storage, &Context, &mut Job) -> Result<(), String>;

struct Pass {
    name: &'static str,
    /// The lowest level that runs it.
    level: Level,
    /// Fails if the function cannot be compiled for the target.
    run: Step,
    /// Fails if `run` has a bug.
    check: Option<Step>,
    leaves: Form,
}

/// What a function is after a pass.
#[derive(Clone, Copy)]
enum Form {
    Graph,
    Machine,
    Allocated,
    Finished,
}

const PASSES: &[Pass] = &[
    Pass { name: "legalize", level: Level::O0, run: legalize, check: Some(verify_ir), leaves: Form::Graph },
    Pass { name: "select", level: Level::O0, run: select, check: None, leaves: Form::Machine },
    Pass { name: "schedule", level: Level::O1, run: schedule, check: None, leaves: Form::Machine },
    Pass { name: "allocate", level: Level::O0, run: allocate, check: Some(check_allocation), leaves: Form::Allocated },
    Pass { name: "finish", level: Level::O0, run: finish, check: None, leaves: Form::Finished },
];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|pass| pass.name)
}

/// What a function is compiled to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    Code,
    /// Code that also keeps its instructions, for assembly text.
    Listing,
    /// Code, and the allocated function as text.
    MachineText,
}

/// What all the functions of a module share.
pub(crate) struct Context<'a> {
    pub target: &'static dyn Target,
    pub globals: &'a Globals,
    pub runtime: &'a Runtime,
    pub shared_library: bool,
    pub no_plt: bool,
    /// A call of some function is an error, or deserves a warning.
    pub has_objections: bool,
    pub options: &'a Options,
    pub product: Product,
    pub observer: Option<&'a dyn Observer>,
}

impl<'a> Context<'a> {
    pub fn new(
        module: &'a ir::Module,
        runtime: &'a Runtime,
        options: &'a Options,
        product: Product,
        observer: Option<&'a dyn Observer>,
    ) -> Context<'a> {
        Context {
            target: chordal_targets::target(module.arch),
            globals: &module.globals,
            runtime,
            shared_library: module.shared_library,
            no_plt: module.no_plt,
            has_objections: module.globals.symbols.iter().any(|(_, info)| info.objection.is_some()),
            options,
            product,
            observer,
        }
    }
}

/// A function that has been through all passes.
#[derive(Default)]
pub(crate) struct Compiled {
    pub code: Code,
    pub stats: Stats,
    pub machine_text: String,
    pub warnings: Vec<String>,
}

struct Job {
    ir: ir::Function,
    machine: Box<mach::Function>,
    compiled: Compiled,
    /// Why it takes no more passes.
    error: Option<Error>,
}

/// What one thread keeps from function to function.
#[derive(Default)]
pub(crate) struct Worker {
    /// Only its times are kept here.
    pub report: Report,
    /// The storage of earlier jobs, with that of the first job of a batch on top.
    #[allow(clippy::vec_box)]
    spares: Vec<Box<mach::Function>>,
    storage: Storage,
}

/// The tables of all passes.
#[derive(Default)]
struct Storage {
    verifier: Verifier,
    legalizer: Legalizer,
    selector: Selector,
    scheduler: Scheduler,
    allocator: Allocator,
    before_allocation: mach::Function,
    checker: Checker,
    finisher: Finisher,
}

impl Worker {
    /// Compiles verified functions. The result of each is what it would be alone.
    pub fn compile(
        &mut self,
        context: &Context,
        functions: impl IntoIterator<Item = ir::Function>,
    ) -> Vec<Result<Compiled, Error>> {
        let job = |ir: ir::Function| Job {
            ir,
            machine: self.spares.pop().unwrap_or_default(),
            compiled: Compiled::default(),
            error: None,
        };
        let mut jobs: Vec<_> = functions.into_iter().map(job).collect();
        for pass in PASSES.iter().filter(|pass| pass.level <= context.options.level) {
            for job in jobs.iter_mut().filter(|job| job.error.is_none()) {
                job.error = self.apply(pass, context, job).err();
            }
        }
        let result = |job: Job| match job.error {
            Some(error) => Err(error),
            None => {
                self.spares.push(job.machine);
                Ok(job.compiled)
            }
        };
        let mut results: Vec<_> = jobs.into_iter().rev().map(result).collect();
        results.reverse();
        results
    }

    fn apply(&mut self, pass: &Pass, context: &Context, job: &mut Job) -> Result<(), Error> {
        let symbol = job.ir.symbol;
        let name = || context.globals.symbols[symbol].display_name().into_owned();
        let bug = |cause| Error::Internal { pass: pass.name, function: Some(name()), cause };
        let observer = context.observer.filter(|observer| observer.watches(pass.name, symbol));
        if let (Some(_), Form::Allocated) = (observer, pass.leaves) {
            self.storage.allocator.keep_journal();
        }
        let outcome = self.step(pass.name, pass.run, context, job).map_err(bug)?;
        outcome.map_err(|cause| Error::Unsupported { function: name(), cause })?;
        if let Some(observer) = observer {
            catch_panic(|| self.show(observer, pass, job)).map_err(bug)?;
        }
        if let Some(check) = pass.check.filter(|_| context.options.verify) {
            self.step("verify", check, context, job).flatten().map_err(bug)?;
        }
        Ok(())
    }

    fn show(&mut self, observer: &dyn Observer, pass: &Pass, job: &Job) {
        let journal = self.storage.allocator.take_journal();
        let state = match pass.leaves {
            Form::Graph => State::Graph(&job.ir),
            Form::Machine => State::Machine(&job.machine, &job.ir, &self.storage.selector),
            Form::Allocated => State::Allocated(&job.machine, &journal),
            Form::Finished => State::Finished(&job.compiled.code),
        };
        observer.after_back_end(pass.name, job.ir.symbol, state);
    }

    /// The outer error is the message of a panic.
    fn step(
        &mut self,
        name: &'static str,
        step: Step,
        context: &Context,
        job: &mut Job,
    ) -> Result<Result<(), String>, String> {
        let start = context.options.time_passes.then(Instant::now);
        let outcome = catch_panic(|| step(&mut self.storage, context, job));
        self.report.record(name, start);
        if !matches!(outcome, Ok(Ok(()))) {
            // A pass that stopped halfway may have left anything in its tables.
            self.storage = Storage::default();
        }
        outcome
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

fn legalize(storage: &mut Storage, context: &Context, job: &mut Job) -> Result<(), String> {
    if context.has_objections {
        job.compiled.warnings = crate::objections::check(&context.globals.symbols, &job.ir)?;
    }
    storage.legalizer.is_unoptimized = context.options.level == Level::O0;
    storage.legalizer.legalize(context.target.legality(), context.runtime, &mut job.ir).map_err(text)
}

fn verify_ir(storage: &mut Storage, context: &Context, job: &mut Job) -> Result<(), String> {
    storage.verifier.check(context.globals, &job.ir).map_err(text)
}

fn select(storage: &mut Storage, context: &Context, job: &mut Job) -> Result<(), String> {
    let facts = ModuleFacts {
        symbols: &context.globals.symbols,
        runtime: context.runtime,
        shared_library: context.shared_library,
        no_plt: context.no_plt,
        optimize: context.options.level > Level::O0,
    };
    let fits_loops =
        facts.optimize && !context.options.disabled_passes.iter().any(|name| name == chordal_opt::REDUCE_STRENGTH);
    let improve = |flow: &ir::Flow, liveness: &mut ir::Liveness, function: &mut ir::Function| {
        if fits_loops && !function.attributes.intersects(ir::Attributes::NO_OPTIMIZE | ir::Attributes::OPTIMIZE_SIZE) {
            chordal_opt::fit_loops(context.runtime.arch, flow, liveness, function);
        }
    };
    storage.selector.select(context.target, &facts, &mut job.ir, &improve, &mut job.machine).map_err(text)?;
    if context.observer.is_none() {
        // The later passes can use its memory.
        job.ir = ir::Function::new(job.ir.symbol, job.ir.signature.clone(), job.ir.word);
    }
    Ok(())
}

fn schedule(storage: &mut Storage, context: &Context, job: &mut Job) -> Result<(), String> {
    storage.scheduler.schedule(context.target.isa().machine(), &mut job.machine);
    Ok(())
}

fn allocate(storage: &mut Storage, context: &Context, job: &mut Job) -> Result<(), String> {
    let (machine, function) = (context.target.isa().machine(), &mut *job.machine);
    if context.options.verify {
        storage.before_allocation.clone_from(function);
    }
    let effort = if context.options.level == Level::O0 { Effort::Low } else { Effort::Full };
    job.compiled.stats = storage.allocator.allocate(machine, function, effort).map_err(text)?;
    if context.product == Product::MachineText {
        job.compiled.machine_text = mach::text::print(machine, function);
    }
    Ok(())
}

fn check_allocation(storage: &mut Storage, context: &Context, job: &mut Job) -> Result<(), String> {
    let machine = context.target.isa().machine();
    storage.checker.check(machine, &storage.before_allocation, &job.machine).map_err(text)
}

fn finish(storage: &mut Storage, context: &Context, job: &mut Job) -> Result<(), String> {
    let options = FinishOptions {
        optimize: context.options.level > Level::O0,
        listing: context.product == Product::Listing || context.observer.is_some(),
    };
    job.compiled.code = storage.finisher.finish(context.target.isa(), &job.machine, options).map_err(text)?;
    Ok(())
}
