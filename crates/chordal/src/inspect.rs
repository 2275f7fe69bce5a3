//! A view of functions between passes, for the project's own tools. It is no part of the stable interface.

use crate::{Compiler, Error, Module, Report};
use chordal_base::Symbol;
use chordal_base::symbol::Symbols;
use chordal_ir as ir;
use chordal_mach::{self as mach, Code, Stats, VReg, journal::Journal};
use std::sync::Arc;

/// A function as a pass left it.
#[derive(Clone, Copy)]
pub enum State<'a> {
    /// It passes the verifier. A function that would not is shown as a rebuilt copy.
    Graph(&'a ir::Function),
    /// With the graph that it was selected from, and the registers of that graph's phis.
    Machine(&'a mach::Function, &'a ir::Function, &'a [(ir::Value, VReg)]),
    Allocated(&'a mach::Function, &'a Journal),
    Finished(&'a Code),
}

/// Is shown the functions that it watches, on the threads that compile them.
pub trait Observer: Send + Sync {
    fn watches(&self, pass: &str, function: Symbol) -> bool;

    fn after(&self, pass: &'static str, function: Symbol, state: State<'_>);

    /// The module's symbols, whenever a pass may have added some.
    fn declared(&self, _: &Symbols) {}
}

/// Shows `observer` all that `compiler` compiles from now on.
pub fn observe(compiler: &mut Compiler, observer: Arc<dyn Observer>) {
    compiler.driver.observer = Some(observer);
}

/// The names of all passes that an observer can be shown.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    crate::passes::table::names().into_iter()
}

/// Runs the passes that come before the back end.
pub fn optimize(compiler: &mut Compiler, module: &mut ir::Module) -> Result<(), Error> {
    compiler.optimize(module)
}

pub fn allocation(report: &Report) -> &Stats {
    &report.allocation
}

/// A bit for each algebraic rule that has applied.
pub fn rules(report: &Report) -> u128 {
    report.rules
}

/// The graphs of a module. Whoever changes them must leave them valid.
pub fn graphs(module: &mut Module) -> &mut ir::Module {
    &mut module.0
}
