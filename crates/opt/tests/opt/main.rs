//! Tests of the optimiser. The interpreter says what the right result is.

mod inlining;
mod loops;
mod random;
mod ranges;
mod rules;
mod type_tags;

use chordal::{Compiler, Error, Options, Report, inspect};
use chordal_ir::Module;
use std::num::NonZeroUsize;

fn try_to_optimize(module: &mut Module, change: impl FnOnce(&mut Options)) -> Result<Report, Error> {
    let mut options = Options::default();
    options.verify = true;
    options.threads = Some(NonZeroUsize::MIN);
    change(&mut options);
    let mut compiler = Compiler::new(options)?;
    inspect::optimize(&mut compiler, module)?;
    Ok(compiler.report().clone())
}

fn optimize_with(module: &mut Module, change: impl FnOnce(&mut Options)) -> Report {
    try_to_optimize(module, change).unwrap_or_else(|error| panic!("{error}"))
}

fn print(module: &Module) -> String {
    String::from_utf8(chordal_ir::text::print(module)).unwrap()
}
