//! A view of functions between passes, for the project's own tools. It is no part of the stable interface.

use crate::{Compiler, Error, Module, Report};
use chordal_base::Symbol;
use chordal_base::symbol::Symbols;
use chordal_ir as ir;
use chordal_mach::{self as mach, Code, Stats, journal::Journal};
use chordal_targets::Selector;
use std::sync::Arc;

pub use chordal_opt::Observer as GraphObserver;

/// A function as a pass of the back end left it.
#[derive(Clone, Copy)]
pub enum State<'a> {
    Graph(&'a ir::Function),
    /// With the graph that it was selected from, and what selected it.
    Machine(&'a mach::Function, &'a ir::Function, &'a Selector),
    Allocated(&'a mach::Function, &'a Journal),
    Finished(&'a Code),
}

/// Is shown the functions that it watches, on the threads that compile them.
pub trait Observer: GraphObserver {
    /// Passes have added all the symbols that they will.
    fn before_back_end(&self, _: &Symbols) {}

    fn after_back_end(&self, pass: &'static str, function: Symbol, state: State<'_>);
}

/// Shows `observer` all that `compiler` compiles from now on.
pub fn observe(compiler: &mut Compiler, observer: Arc<dyn Observer>) {
    compiler.observer = Some(observer);
}

/// The names of all passes that an observer can be shown.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    chordal_opt::observed_pass_names().into_iter().chain(crate::passes::names())
}

/// Runs the passes that come before the back end.
pub fn optimize(compiler: &mut Compiler, module: &mut Module) -> Result<(), Error> {
    compiler.optimize(&mut module.0)
}

pub fn allocation(report: &Report) -> &Stats {
    &report.allocation
}

/// The graphs of a module. Whoever changes them must leave them valid.
pub fn graphs(module: &mut Module) -> &mut ir::Module {
    &mut module.0
}
