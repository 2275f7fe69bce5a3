//! Compiles LLVM IR in small batches of functions, each as soon as it has been read.
//!
//! Below `-O2` a function's code depends only on the `always_inline` functions, which are read first. Its IR is then
//! still in the cache, and the next batch reuses its memory. A module that needs more is read whole, and both ways give
//! the same bytes.

use crate::compiler::{check_text, write};
use crate::passes::{Compiled, Context, Product, Worker};
use crate::{Arch, Compiler, Emit, Error, Format, Level, Module, Sparse};
use chordal_base::catch_panic;
use chordal_base::symbol::Linkage;
use chordal_import::llvm::{self, Bodies, BodyReader};
use chordal_ir::{self as ir, Attributes, Function, Inlining, Symbol};
use chordal_mach::Code;
use chordal_opt::{Required, Storage};
use chordal_targets::legalize::Runtime;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// The size of a batch, as text.
const BATCH_BYTES: usize = 1 << 19;

/// The name under which the work of [`Required`] is timed.
const INLINE: &str = "inline";

/// What all threads share.
struct Stream<'a> {
    module: &'a ir::Module,
    bodies: &'a Bodies<'a>,
    required: &'a Required,
    runtime: &'a Runtime,
    /// Those of [`Options::cpu`](crate::Options::cpu).
    features: Option<Attributes>,
}

/// What one thread keeps from batch to batch.
struct Tools<'b, 't> {
    reader: BodyReader<'b, 't>,
    storage: Storage,
    worker: Worker,
}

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
        if self.is_worth_streaming(&module, &bodies)
            && let Some(functions) = self.stream(&mut module, &bodies, emit)
        {
            drop(bodies);
            let (functions, options) = (functions?, self.options.clone());
            return self.module_pass("write", || write(&module, &functions, &options, emit));
        }
        let all = Vec::from_iter(0..bodies.count());
        module.functions = self.module_pass("read", || Ok(bodies.read(&all, &module.globals)?))?;
        drop(bodies);
        self.compile_sparse(Module(module), emit)
    }

    fn is_worth_streaming(&self, module: &ir::Module, bodies: &Bodies) -> bool {
        let sizes = (0..bodies.count()).map(|body| bodies.bytes(body));
        let is_mostly_one = sizes.clone().max().unwrap_or(0) * 2 >= sizes.sum();
        // Debug information is completed for the whole module, and a limit on rewrites needs them in one order.
        !is_mostly_one && module.files.is_empty() && self.options.rewrite_limit.is_none()
    }

    /// Compiles the functions that the module needs. `None` if it has to be read whole after all, as it also has for
    /// the first of its faults to be found.
    fn stream(&mut self, module: &mut ir::Module, bodies: &Bodies, emit: Emit) -> Option<Result<Vec<Code>, Error>> {
        let features = self.options.cpu.map(|cpu| cpu.features(module.arch)).transpose().ok()?;
        let required = self.prepare_callees(module, bodies, features)?;
        let runtime = Runtime::declare(module);
        // Whether such a definition can serve as the helper depends on its signature.
        if crate::captured::exported_helpers(&module.globals.symbols).next().is_some() {
            return None;
        }
        let stream = Stream { module, bodies, required: &required, runtime: &runtime, features };
        let is_text = emit == Emit::Assembly || !module.globals.assembly.is_empty();
        let mut outcomes = self.compile_needed(&stream, if is_text { Product::Listing } else { Product::Code })?;
        let has_text = |outcome: &Outcome| matches!(&outcome.compiled, Some(Ok(it)) if it.code.needs_assembler());
        if !is_text && outcomes.iter().any(has_text) {
            outcomes = self.compile_needed(&stream, Product::Listing)?;
        }

        chordal_opt::remove_unnamed(module, names(bodies, &outcomes));
        let needed = outcomes.into_iter().enumerate().filter(|it| module.globals.symbols[bodies.symbol(it.0)].defined);
        let compiled = crate::driver::total(needed.filter_map(|(_, outcome)| outcome.compiled), &mut self.report);
        Some(compiled.map(crate::compiler::into_code))
    }

    /// Reads the `always_inline` functions, and makes them ready to be inlined.
    fn prepare_callees(
        &mut self,
        module: &mut ir::Module,
        bodies: &Bodies,
        features: Option<Attributes>,
    ) -> Option<Required> {
        let wished: Vec<_> = (0..bodies.count()).filter(|&body| bodies.inlining(body) == Inlining::Always).collect();
        let mut callees = self.module_pass("read", || Ok(bodies.read(&wished, &module.globals)?)).ok()?;
        callees.iter_mut().try_for_each(|callee| admit(callee, features))?;
        module.functions = callees;
        let mut settings = self.optimizer_settings();
        settings.time_passes = false;
        self.module_pass(INLINE, || Ok(Required::prepare(module, settings).ok())).ok()?
    }

    /// The outcome of each body. Most `always_inline` functions are needed only inlined, which shows once the others
    /// have been compiled.
    fn compile_needed(&mut self, stream: &Stream, product: Product) -> Option<Vec<Outcome>> {
        let bodies = stream.bodies;
        let callee = |body: usize| stream.required.callee(bodies.symbol(body));
        let uncompiled = |body| Outcome {
            named: callee(body).into_iter().flat_map(chordal_opt::named_symbols).collect(),
            compiled: None,
        };
        let mut outcomes: Vec<_> = (0..bodies.count()).map(uncompiled).collect();
        let (mut callees, others): (Vec<_>, Vec<_>) = (0..bodies.count()).partition(|&body| callee(body).is_some());
        self.compile_bodies(stream, product, others, &mut outcomes)?;
        if !callees.is_empty() {
            let is_needed = chordal_opt::needed_symbols(stream.module, names(bodies, &outcomes));
            callees.retain(|&body| is_needed[bodies.symbol(body)]);
            self.compile_bodies(stream, product, callees, &mut outcomes)?;
        }
        Some(outcomes)
    }

    fn compile_bodies(
        &mut self,
        stream: &Stream,
        product: Product,
        bodies: Vec<usize>,
        outcomes: &mut [Outcome],
    ) -> Option<()> {
        let context = Context::new(stream.module, stream.runtime, &self.options, product, None);
        let has_failed = AtomicBool::new(false);
        let size = |&body: &usize| stream.bodies.bytes(body);
        let (results, reports) = self.threads.share(bodies.clone(), size, |share| {
            let mut tools =
                Tools { reader: stream.bodies.reader(), storage: Storage::default(), worker: Worker::default() };
            share.for_each_batch(BATCH_BYTES, |batch| {
                let is_wanted = !has_failed.load(Ordering::Relaxed);
                let outcomes = is_wanted.then(|| tools.compile_batch(stream, &context, batch));
                outcomes.flatten().unwrap_or_else(|| {
                    has_failed.store(true, Ordering::Relaxed);
                    Vec::new()
                })
            });
            tools.worker.report
        });
        reports.iter().for_each(|times| self.report.add_times(times));
        for (body, result) in bodies.into_iter().zip(results) {
            outcomes[body] = result?;
        }
        Some(())
    }
}

fn names<'a>(bodies: &Bodies, outcomes: &'a [Outcome]) -> impl Iterator<Item = (Symbol, &'a [Symbol])> {
    outcomes.iter().enumerate().map(|(body, outcome)| (bodies.symbol(body), &outcome.named[..]))
}

/// Gives a function that has been read its processor. `None` if a call asks to be inlined, since any body may be wanted.
fn admit(function: &mut Function, features: Option<Attributes>) -> Option<()> {
    features.into_iter().for_each(|features| crate::cpu::impose(features, function));
    function.calls.iter().all(|site| site.inlining != Inlining::Always).then_some(())
}

impl Tools<'_, '_> {
    /// `None` if a body has a fault, or needs more than the `always_inline` functions.
    fn compile_batch(
        &mut self,
        stream: &Stream,
        context: &Context,
        batch: Vec<(usize, usize)>,
    ) -> Option<Vec<(usize, Outcome)>> {
        let start = context.options.time_passes.then(Instant::now);
        let read = batch.iter().map(|&(_, body)| self.read(stream, body));
        let mut read = read.collect::<Option<Vec<_>>>()?;
        self.worker.report.record("read", start);

        let start = context.options.time_passes.then(Instant::now);
        let apply = |function| stream.required.apply(stream.module, function, &mut self.storage);
        catch_panic(|| read.iter_mut().try_for_each(apply)).ok()?.ok()?;
        self.worker.report.record(INLINE, start);

        let (mut outcomes, mut emitted, mut functions) = (Vec::with_capacity(batch.len()), Vec::new(), Vec::new());
        for ((place, _), function) in batch.into_iter().zip(read) {
            let named = chordal_opt::named_symbols(&function).collect();
            if context.globals.symbols[function.symbol].linkage != Linkage::AvailableExternally {
                emitted.push(outcomes.len());
                functions.push(function);
            }
            outcomes.push((place, Outcome { named, compiled: None }));
        }
        for (at, compiled) in emitted.into_iter().zip(self.worker.compile(context, functions)) {
            outcomes[at].1.compiled = Some(compiled);
        }
        Some(outcomes)
    }

    fn read(&mut self, stream: &Stream, body: usize) -> Option<Function> {
        if let Some(callee) = stream.required.callee(stream.bodies.symbol(body)) {
            return Some(callee.clone());
        }
        let mut function = catch_panic(|| self.reader.read(body, &stream.module.globals)).ok()?.ok()?;
        admit(&mut function, stream.features).map(|()| function)
    }
}
