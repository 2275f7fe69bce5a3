//! Measures Chordal's JIT beside cranelift-jit, and at scale. `docs/performance.md` has the figures.

mod clock;
mod columns;
mod compiling;
mod dynamic;
mod front;
mod kernels;
mod scale;
mod with_chordal;
mod with_cranelift;

use chordal::Level;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => [compiling::run, kernels::run, scale::run].into_iter().for_each(|part| part()),
        ["compile"] => compiling::run(),
        ["kernels"] => kernels::run(),
        ["scale"] => scale::run(),
        ["repeat", level, shape, size] if let (Some(level), Ok(size @ 50..)) = (level_named(level), size.parse()) => {
            compiling::repeat(level, shape, size);
        }
        _ => {
            eprintln!("usage: jit-bench [compile | kernels | scale | repeat O0|O1|O2 arithmetic|tagged INSTRUCTIONS]");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn level_named(name: &str) -> Option<Level> {
    [Level::O0, Level::O1, Level::O2].into_iter().find(|level| format!("{level:?}") == name)
}
