//! Compiles LLVM IR in small batches of functions, each as soon as it has been read.
//!
//! Below `-O2` a function's code seldom depends on another's body. Its IR is then still in the cache, and the next
//! batch reuses its memory. A module that needs more is read whole, and both ways give the same bytes.

use crate::compiler::{check_text, write};
use crate::passes::{Compiled, Context, Product, Worker};
use crate::{Arch, Compiler, Emit, Error, Format, Level, Module, Sparse};
use chordal_base::catch_panic;
use chordal_base::symbol::Linkage;
use chordal_import::llvm::{self, Bodies, BodyReader};
use chordal_ir::{self as ir, Attributes, Function, Inlining, Symbol};
use chordal_mach::Code;
use chordal_targets::legalize::Runtime;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// The size of a batch, as text.
const BATCH_BYTES: usize = 1 << 19;

/// A body by its number, with its IR if that has been read already.
type Job = (usize, Option<Box<Function>>);

/// What is left of a function once its IR has gone.
struct Outcome {
    /// The symbols that it names.
    named: Vec<Symbol>,
    /// `None` if it is not to be emitted. An error counts only if the function is needed.
    compiled: Option<Result<Compiled, Error>>,
}

impl Compiler {
    /// Gives what [`read`](Compiler::read) and then [`compile_sparse`](Compiler::compile_sparse) give. For LLVM IR
    /// below `O2` it takes less time and memory, since it seldom has to hold the whole module.
    pub fn translate(
        &mut self,
        text: &[u8],
        format: Format,
        target: Option<Arch>,
        emit: Emit,
    ) -> Result<Sparse, Error> {
        let is_simple = self.options.level < Level::O2 && self.observer.is_none();
        if !(is_simple && format == Format::Llvm && matches!(emit, Emit::Object | Emit::Assembly)) {
            let module = self.read(text, format, target)?;
            return self.compile_sparse(module, emit);
        }
        check_text(text)?;
        let (mut module, bodies) = self.module_pass("read", || Ok(llvm::outline(text, target)?))?;
        let mut jobs: Vec<Job> = (0..bodies.count()).map(|body| (body, None)).collect();
        if self.can_stream(&mut module, &bodies, &mut jobs)
            && let Some(functions) = self.stream(&mut module, &bodies, std::mem::take(&mut jobs), emit)
        {
            drop(bodies);
            let (functions, options) = (functions?, self.options.clone());
            return self.module_pass("write", || write(&module, &functions, &options, emit));
        }
        jobs.extend((jobs.len()..bodies.count()).map(|body| (body, None)));
        let unread: Vec<_> = jobs.iter().filter(|job| job.1.is_none()).map(|job| job.0).collect();
        let mut read = self.module_pass("read", || Ok(bodies.read(&unread, &module.globals)?))?.into_iter();
        module.functions =
            jobs.into_iter().filter_map(|job| job.1.map(|early| *early).or_else(|| read.next())).collect();
        drop((bodies, read));
        self.compile_sparse(Module(module), emit)
    }

    /// Whether the functions can be compiled apart, and whether that is worth while. It reads those that may have to
    /// be inlined.
    fn can_stream(&mut self, module: &mut ir::Module, bodies: &Bodies, jobs: &mut [Job]) -> bool {
        let sizes = (0..bodies.count()).map(|body| bodies.bytes(body));
        let is_mostly_one = sizes.clone().max().unwrap_or(0) * 2 >= sizes.sum();
        // Debug information is completed for the whole module.
        if is_mostly_one || !module.files.is_empty() {
            return false;
        }
        let wished: Vec<_> = (0..bodies.count()).filter(|&body| bodies.inlining(body) == Inlining::Always).collect();
        let Ok(functions) = self.module_pass("read", || Ok(bodies.read(&wished, &module.globals)?)) else {
            return false;
        };
        module.functions = functions;
        let is_forced = chordal_opt::forces_inlining(module);
        for (body, function) in wished.into_iter().zip(module.functions.drain(..)) {
            jobs[body].1 = Some(Box::new(function));
        }
        !is_forced
    }

    /// Compiles the functions that the module needs. `None` if it has to be read whole after all, as it also has for
    /// the first of its faults to be found.
    fn stream(
        &mut self,
        module: &mut ir::Module,
        bodies: &Bodies,
        jobs: Vec<Job>,
        emit: Emit,
    ) -> Option<Result<Vec<Code>, Error>> {
        let runtime = Runtime::declare(module);
        // Whether such a definition can serve as the helper depends on its signature.
        if crate::captured::exported_helpers(&module.globals.symbols).next().is_some() {
            return None;
        }
        let is_text = emit == Emit::Assembly || !module.globals.assembly.is_empty();
        let product = if is_text { Product::Listing } else { Product::Code };
        let mut outcomes = self.compile_bodies(module, &runtime, bodies, jobs, product)?;
        let has_text = |outcome: &Outcome| matches!(&outcome.compiled, Some(Ok(it)) if it.code.needs_assembler());
        if !is_text && outcomes.iter().any(has_text) {
            let jobs = (0..bodies.count()).map(|body| (body, None)).collect();
            outcomes = self.compile_bodies(module, &runtime, bodies, jobs, Product::Listing)?;
        }

        let names = outcomes.iter().enumerate().map(|(body, outcome)| (bodies.symbol(body), &outcome.named[..]));
        chordal_opt::remove_unnamed(module, names);
        let needed = outcomes.into_iter().enumerate().filter(|it| module.globals.symbols[bodies.symbol(it.0)].defined);
        let compiled = crate::driver::total(needed.filter_map(|(_, outcome)| outcome.compiled), &mut self.report);
        Some(compiled.map(crate::compiler::into_code))
    }

    fn compile_bodies(
        &mut self,
        module: &ir::Module,
        runtime: &Runtime,
        bodies: &Bodies,
        jobs: Vec<Job>,
        product: Product,
    ) -> Option<Vec<Outcome>> {
        let features = self.options.cpu.map(|cpu| cpu.features(module.arch)).transpose().ok()?;
        let context = Context::new(module, runtime, &self.options, product, None);
        let has_failed = AtomicBool::new(false);
        let size = |job: &Job| bodies.bytes(job.0);
        let (outcomes, reports) = self.threads.share(jobs, size, |share| {
            let (mut worker, mut reader) = (Worker::default(), bodies.reader());
            share.for_each_batch(BATCH_BYTES, |batch| {
                let is_wanted = !has_failed.load(Ordering::Relaxed);
                let outcomes = is_wanted.then(|| compile_batch(&mut worker, &mut reader, &context, features, batch));
                outcomes.flatten().unwrap_or_else(|| {
                    has_failed.store(true, Ordering::Relaxed);
                    Vec::new()
                })
            });
            worker.report
        });
        reports.iter().for_each(|times| self.report.add_times(times));
        outcomes.into_iter().collect()
    }
}

/// `None` if a body has a fault, or a call that must be inlined.
fn compile_batch(
    worker: &mut Worker,
    reader: &mut BodyReader,
    context: &Context,
    features: Option<Attributes>,
    batch: Vec<(usize, Job)>,
) -> Option<Vec<(usize, Outcome)>> {
    let start = context.options.time_passes.then(Instant::now);
    let (mut outcomes, mut emitted, mut functions) = (Vec::with_capacity(batch.len()), Vec::new(), Vec::new());
    for (place, (body, early)) in batch {
        let mut function = match early {
            Some(function) => *function,
            None => catch_panic(|| reader.read(body, context.globals)).ok()?.ok()?,
        };
        if function.calls.iter().any(|site| site.inlining == Inlining::Always) {
            return None;
        }
        features.into_iter().for_each(|features| crate::cpu::impose(features, &mut function));
        let named = chordal_opt::named_symbols(&function).collect();
        if context.globals.symbols[function.symbol].linkage != Linkage::AvailableExternally {
            emitted.push(outcomes.len());
            functions.push(function);
        }
        outcomes.push((place, Outcome { named, compiled: None }));
    }
    worker.report.record("read", start);
    for (at, compiled) in emitted.into_iter().zip(worker.compile(context, functions)) {
        outcomes[at].1.compiled = Some(compiled);
    }
    Some(outcomes)
}
