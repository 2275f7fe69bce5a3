//! Tests of the IR through its text form. The rules of the builder are checked with the optimiser's.

mod build;
mod copy;
mod debug;
mod edges;
mod eval;
mod gc;
mod interpret;
mod text;
mod variables;
mod verify;

use chordal_ir::{Arch, Module};

fn parse(text: &str) -> Module {
    chordal_ir::text::parse(text.as_bytes(), Some(Arch::X86_64))
        .unwrap_or_else(|error| panic!("{error} at `{}`", &text[error.span.clone()]))
}

fn print(module: &Module) -> String {
    String::from_utf8(chordal_ir::text::print(module)).unwrap()
}
