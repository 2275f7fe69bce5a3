//! How the rows of the back end call their passes, which live in `targets` and `mach`.

use super::{Context, Job, Outcome, Tools};
use crate::Level;
use chordal_ir as ir;
use chordal_mach::{self as mach, Code, Effort, FinishOptions, Stats};
use chordal_opt::Change;
use chordal_targets::legalize::Runtime;
use chordal_targets::{Backend, ModuleFacts, prepare};

/// What a function is compiled to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    Code,
    /// Code that also keeps its instructions, for assembly text.
    Listing,
    /// Code, and the allocated function as text.
    MachineText,
}

/// A function that has been through all passes.
#[derive(Default)]
pub(crate) struct Compiled {
    pub code: Code,
    pub stats: Stats,
    pub machine_text: String,
    pub warnings: Vec<String>,
}

/// What the back end knows of a module.
pub(crate) struct BackEnd<'a> {
    target: &'static dyn Backend,
    runtime: &'a Runtime,
    /// A call of some function is an error, or deserves a warning.
    has_objections: bool,
    product: Product,
}

impl<'a> BackEnd<'a> {
    pub fn new(module: &ir::Module, runtime: &'a Runtime, product: Product) -> BackEnd<'a> {
        let has_objections = module.globals.symbols.iter().any(|(_, info)| info.objection.is_some());
        BackEnd { target: chordal_targets::backend(module.target), runtime, has_objections, product }
    }

    fn of(context: &Context<'a>) -> &'a BackEnd<'a> {
        context.back_end.expect("the optimiser's stages have no row of the back end")
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

pub(super) fn make_stack_maps(tools: &mut Tools, context: &Context, job: &mut Job) -> Outcome {
    Ok(tools.optimizer.make_stack_maps(&context.optimizer, &mut job.ir, context.options.level > Level::O0))
}

pub(super) fn legalize(tools: &mut Tools, context: &Context, job: &mut Job) -> Outcome {
    let BackEnd { target, runtime, has_objections, .. } = BackEnd::of(context);
    if *has_objections {
        job.compiled.warnings = crate::objections::check(&context.module.globals.symbols, &job.ir)?;
    }
    tools.legalizer.is_unoptimized = context.options.level == Level::O0;
    tools.legalizer.legalize(target.legality(), runtime, &mut job.ir).map_err(text)?;
    Ok(Change::Graph)
}

pub(super) fn duplicate_returns(_: &mut Tools, context: &Context, job: &mut Job) -> Outcome {
    Ok(Change::tidy_if(prepare::duplicate_returns(&mut job.ir, &|| context.optimizer.may_rewrite())))
}

pub(super) fn split_conditions(_: &mut Tools, context: &Context, job: &mut Job) -> Outcome {
    Ok(Change::tidy_if(prepare::split_conditions(&mut job.ir, &|| context.optimizer.may_rewrite())))
}

pub(super) fn reuse_compared(_: &mut Tools, context: &Context, job: &mut Job) -> Outcome {
    Ok(Change::tidy_if(prepare::reuse_compared(&mut job.ir, &|| context.optimizer.may_rewrite())))
}

pub(super) fn select(tools: &mut Tools, context: &Context, job: &mut Job) -> Outcome {
    let BackEnd { target, runtime, .. } = BackEnd::of(context);
    let facts = ModuleFacts {
        symbols: &context.module.globals.symbols,
        runtime,
        shared_library: context.module.shared_library,
        no_plt: context.module.no_plt,
        tls_descriptors: context.module.tls_descriptors,
        optimize: context.options.level > Level::O0,
    };
    let analyses = &tools.optimizer.analyses;
    tools
        .selector
        .select(*target, &facts, &mut job.ir, &analyses.flow, &analyses.liveness, &mut job.machine)
        .map_err(text)?;
    if context.observer.is_some() {
        job.phis = tools.selector.phi_registers(&job.ir);
    } else {
        // The later passes can use its memory.
        job.ir = ir::Function::new(job.ir.symbol, job.ir.signature.clone(), job.ir.word);
    }
    Ok(Change::Graph)
}

pub(super) fn schedule(tools: &mut Tools, context: &Context, job: &mut Job) -> Outcome {
    if !context.optimizer.may_rewrite() {
        return Ok(Change::Nothing);
    }
    tools.scheduler.schedule(BackEnd::of(context).target.isa().machine(), &mut job.machine);
    Ok(Change::Graph)
}

pub(super) fn allocate(tools: &mut Tools, context: &Context, job: &mut Job) -> Outcome {
    let BackEnd { target, product, .. } = BackEnd::of(context);
    let (machine, function) = (target.isa().machine(), &mut *job.machine);
    if context.options.verify {
        tools.before_allocation.clone_from(function);
    }
    let effort = if context.options.level == Level::O0 { Effort::Low } else { Effort::Full };
    job.compiled.stats = tools.allocator.allocate(machine, function, effort).map_err(text)?;
    if *product == Product::MachineText {
        job.compiled.machine_text = mach::text::print(machine, function);
    }
    Ok(Change::Graph)
}

pub(super) fn finish(tools: &mut Tools, context: &Context, job: &mut Job) -> Outcome {
    let BackEnd { target, product, .. } = BackEnd::of(context);
    let options = FinishOptions {
        optimize: context.options.level > Level::O0,
        listing: *product == Product::Listing || context.observer.is_some(),
    };
    target.complete_allocated(&mut job.machine);
    job.compiled.code = tools.finisher.finish(target.isa(), &job.machine, options).map_err(text)?;
    let size = tools.finisher.frame().size;
    if let Some(limit) = job.machine.frame.limit.filter(|&limit| size > limit.into()) {
        let name = context.module.globals.symbols[job.machine.symbol].display_name();
        job.compiled.warnings.push(format!("in `{name}`: stack frame size ({size}) exceeds limit ({limit})"));
    }
    Ok(Change::Graph)
}

impl Tools {
    /// Proves the allocation that was made last.
    pub fn check_allocation(&mut self, context: &Context, job: &Job) -> Result<(), String> {
        let machine = BackEnd::of(context).target.isa().machine();
        self.checker.check(machine, &self.before_allocation, &job.machine).map_err(text)
    }
}
