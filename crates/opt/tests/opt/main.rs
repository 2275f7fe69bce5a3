//! Tests of the optimiser. The interpreter says what the right result is.

mod fortified;
mod inlining;
mod loops;
mod passes;
mod random;
mod rules;
mod type_tags;

use chordal_ir::Module;
use chordal_opt::{Report, Settings};

fn optimize_with(module: &mut Module, change: impl FnOnce(&mut Settings)) -> Report {
    let mut settings = Settings::default();
    settings.verify = true;
    change(&mut settings);
    chordal_opt::optimize(module, &settings, &mut chordal_opt::Storage::default())
        .unwrap_or_else(|failure| panic!("{failure:?}"))
}

fn print(module: &Module) -> String {
    String::from_utf8(chordal_ir::text::print(module)).unwrap()
}
