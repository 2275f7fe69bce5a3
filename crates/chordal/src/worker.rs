//! Takes functions through the steps of the table, on one thread.
//!
//! Every row gets the same care: it is given its analyses and timed, its panic is caught, and its result is shown and
//! checked on request.

use crate::inspect::State;
use crate::passes::{Compiled, Context, Form, Job, Pass, Presence, Run, Step, Tools};
use crate::{Error, Report};
use chordal_base::catch_panic;
use chordal_ir::{Function, Module, Symbol, Verifier};
use chordal_mach as mach;
use chordal_opt::Change;
use std::borrow::Cow;
use std::time::Instant;

/// How functions go through a list of steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Course {
    /// Each function takes all steps in one go.
    Alone,
    /// Likewise, and these are its first steps, in which calls are inlined.
    Inlining,
    /// A batch of functions takes each step before any takes the next. That keeps the code of a pass in the
    /// processor's caches, and its branches in the predictor.
    InBatches,
}

/// Why a function takes no more passes.
enum Stop {
    Refusal(String),
    Bug(String),
}

/// What one thread keeps from function to function.
#[derive(Default)]
pub(crate) struct Worker {
    report: Report,
    /// The pass that started last, which is the one to blame.
    pass: &'static str,
    tools: Tools,
    verifier: Verifier,
    /// The storage of earlier jobs, with that of the first job of a batch on top.
    #[allow(clippy::vec_box)]
    spares: Vec<Box<mach::Function>>,
}

/// What the passes have made of a function.
pub(crate) struct Done {
    pub ir: Function,
    pub findings: Option<chordal_opt::Findings>,
    pub compiled: Compiled,
}

impl Worker {
    /// Takes a batch of verified functions through `steps`. The result of each is what it would be alone.
    pub fn run<R>(
        &mut self,
        context: &Context,
        course: Course,
        steps: &[Step],
        batch: impl IntoIterator<Item = Function>,
        keep: impl Fn(Done) -> R,
    ) -> Vec<Result<R, Error>> {
        let mut jobs: Vec<_> = batch.into_iter().map(|function| (self.job(function), None)).collect();
        for leg in steps.chunks(if course == Course::InBatches { 1 } else { steps.len() }) {
            for (job, error) in jobs.iter_mut().filter(|(_, error)| error.is_none()) {
                *error = self.guarded(context.module, job.ir.symbol, |it| it.take_leg(context, course, leg, job)).err();
            }
        }
        let result = |(Job { ir, findings, compiled, machine, .. }, error)| match error {
            Some(error) => Err(error),
            None => {
                self.spares.push(machine);
                Ok(keep(Done { ir, findings, compiled }))
            }
        };
        let mut results: Vec<_> = jobs.into_iter().rev().map(result).collect();
        results.reverse();
        results
    }

    /// Shows and checks a function after a pass over its module.
    pub fn review(&mut self, context: &Context, pass: &Pass, function: &Function) -> Result<(), Error> {
        self.pass = pass.name;
        self.guarded(context.module, function.symbol, |worker| {
            if let Some(observer) = context.observer.filter(|it| it.watches(pass.name, function.symbol)) {
                observer.after(pass.name, function.symbol, State::Graph(function));
            }
            worker.verify(context, |worker| worker.verify_graph(context, function))
        })
    }

    /// What has been timed and counted since the last call.
    pub fn take_report(&mut self) -> Report {
        self.report.rules = std::mem::take(&mut self.tools.optimizer.rules);
        std::mem::take(&mut self.report)
    }

    fn job(&mut self, ir: Function) -> Job {
        Job {
            ir,
            form: Form::Verified,
            is_changed: false,
            findings: None,
            machine: self.spares.pop().unwrap_or_default(),
            phis: Vec::new(),
            compiled: Compiled::default(),
        }
    }

    /// Makes an error that names the pass and the function of whatever stops `work`, a panic included.
    fn guarded(
        &mut self,
        module: &Module,
        function: Symbol,
        work: impl FnOnce(&mut Worker) -> Result<(), Stop>,
    ) -> Result<(), Error> {
        let Err(stop) = catch_panic(|| work(self)).unwrap_or_else(|cause| Err(Stop::Bug(cause))) else { return Ok(()) };
        // A pass that stopped halfway may have left anything in its tables.
        self.tools = Tools::default();
        let function = module.globals.symbols[function].display_name().into_owned();
        Err(match stop {
            Stop::Refusal(cause) => Error::Unsupported { function, cause },
            Stop::Bug(cause) => Error::Internal { pass: self.pass, function: Some(function), cause },
        })
    }

    /// Takes the steps that no other function comes between.
    fn take_leg(&mut self, context: &Context, course: Course, steps: &[Step], job: &mut Job) -> Result<(), Stop> {
        self.tools.optimizer.analyses.forget();
        if course == Course::Inlining {
            self.pass = "inline";
            self.tools.optimizer.start(&context.optimizer, &mut job.ir);
            // The input has not been simplified yet.
            job.is_changed = context.optimizer.optimizes(&job.ir);
        }
        if course == Course::InBatches {
            return self.take_steps(context, steps, job);
        }
        self.tools.optimizer.exchange_storage(&mut job.ir);
        self.take_steps(context, steps, job)?;
        self.tools.optimizer.exchange_storage(&mut job.ir);
        Ok(())
    }

    fn take_steps(&mut self, context: &Context, steps: &[Step], job: &mut Job) -> Result<(), Stop> {
        steps.iter().try_for_each(|step| match *step {
            Step::Passes(passes) => passes.iter().try_for_each(|pass| self.apply(context, pass, job)),
            Step::If(holds, steps, _) if holds(context, &job.ir) => self.take_steps(context, steps, job),
            Step::If(_, _, steps) => self.take_steps(context, steps, job),
        })
    }

    fn apply(&mut self, context: &Context, pass: &Pass, job: &mut Job) -> Result<(), Stop> {
        let is_tidying = pass.presence == Presence::AfterChange;
        let is_declined = pass.unless.is_some_and(|attributes| job.ir.attributes.contains(attributes));
        let is_idle = matches!(pass.presence, Presence::AfterChange | Presence::Following) && !job.is_changed;
        if pass.is_left_out(context.optimizer.settings) || is_declined || is_idle {
            return Ok(());
        }
        self.pass = pass.name;
        let observer = context.observer.filter(|observer| observer.watches(pass.name, job.ir.symbol));
        if observer.is_some() && pass.leaves == Form::Allocated {
            self.tools.allocator.keep_journal();
        }
        if !pass.needs.is_empty() {
            self.timed(context, "analyses", |it| {
                it.tools.optimizer.analyses.require(&context.optimizer, &job.ir, pass.needs)
            });
        }
        let outcome = self.timed(context, pass.name, |worker| match pass.run {
            Run::Graph(run) => Ok(run(&mut worker.tools.optimizer, &context.optimizer, &mut job.ir)),
            Run::Job(run) => run(&mut worker.tools, context, job),
            Run::Module(_) => unreachable!("no step has a pass over a module"),
        });
        let change = outcome.map_err(Stop::Refusal)?;
        if change != Change::Nothing {
            self.tools.optimizer.analyses.keep_only(pass.keeps);
        }
        if change == Change::Graph {
            job.form = pass.leaves;
            job.is_changed = !is_tidying;
        }
        if let Some(observer) = observer {
            let (graph, journal);
            let state = match job.form {
                Form::Loose | Form::Appended | Form::Verified => {
                    graph = verifiable(context, job);
                    State::Graph(&graph)
                }
                Form::Machine => State::Machine(&job.machine, &job.ir, &job.phis),
                Form::Allocated => {
                    journal = self.tools.allocator.take_journal();
                    State::Allocated(&job.machine, &journal)
                }
                Form::Finished => State::Finished(&job.compiled.code),
            };
            observer.after(pass.name, job.ir.symbol, state);
        }
        self.verify(context, |worker| worker.verify_job(context, pass, change, job))
    }

    fn verify(&mut self, context: &Context, check: impl FnOnce(&mut Worker) -> Result<(), String>) -> Result<(), Stop> {
        if context.options.verify { self.timed(context, "verify", check).map_err(Stop::Bug) } else { Ok(()) }
    }

    fn verify_job(&mut self, context: &Context, pass: &Pass, change: Change, job: &Job) -> Result<(), String> {
        if !pass.keeps.is_empty() {
            self.tools.optimizer.analyses.check(&job.ir)?;
        }
        match job.form {
            // Its copy was checked after the last change.
            Form::Loose | Form::Appended if change == Change::Nothing => Ok(()),
            Form::Loose | Form::Appended | Form::Verified => self.verify_graph(context, &verifiable(context, job)),
            Form::Allocated => self.tools.check_allocation(context, job),
            Form::Machine | Form::Finished => Ok(()),
        }
    }

    fn verify_graph(&mut self, context: &Context, function: &Function) -> Result<(), String> {
        self.verifier.check(&context.module.globals, function).map_err(|error| format!("{error}, at {}", error.value))
    }

    fn timed<T>(&mut self, context: &Context, name: &'static str, work: impl FnOnce(&mut Worker) -> T) -> T {
        let start = context.options.time_passes.then(Instant::now);
        let result = work(self);
        self.report.record(name, start);
        result
    }
}

/// The job's graph if it is meant to pass the verifier, and otherwise a rebuilt copy that is.
fn verifiable<'j>(context: &Context, job: &'j Job) -> Cow<'j, Function> {
    match job.form {
        Form::Verified => Cow::Borrowed(&job.ir),
        _ => Cow::Owned(chordal_opt::rebuilt_copy(&context.optimizer, &job.ir)),
    }
}
