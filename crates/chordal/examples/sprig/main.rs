//! Sprig, the language of `docs/gc.md`: a small Lisp with tagged values, closures, exceptions and a moving collector.
//!
//! A function is compiled at `O0` when it is first called, and again at `O2` once it is hot.

#![allow(unsafe_code, reason = "a runtime calls generated code, and moves its objects")]

mod compile;
mod heap;
mod runtime;
mod syntax;

use chordal::{Arch, Builder, Compiler, Emit, Options};
use compile::Tier;
use std::error::Error;
use std::io::Write;
use std::process::ExitCode;

const USAGE: &str = "usage: sprig [--stress] [--trace] FILE, or sprig --assembly TARGET FILE";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let outcome = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    let (file, flags) = arguments.split_last().ok_or(USAGE)?;
    let text = std::fs::read_to_string(file).map_err(|cause| format!("{file}: {cause}"))?;
    let program = syntax::parse(&text).map_err(|problem| format!("{file}:{problem}"))?;
    match flags {
        ["--assembly", target] => print_assembly(&program, target.parse()?),
        _ if flags.iter().any(|flag| !["--stress", "--trace"].contains(flag)) => Err(USAGE.into()),
        _ => runtime::run(program, flags.contains(&"--stress"), flags.contains(&"--trace")),
    }
}

/// Shows what the second tier makes of each function.
fn print_assembly(program: &syntax::Program, arch: Arch) -> Result<(), Box<dyn Error>> {
    let mut builder = Builder::new(arch);
    for number in 0..program.len() {
        compile::function(&mut builder, program, number, Tier::Optimized, false);
    }
    let assembly = Compiler::new(Options::default())?.compile(builder.finish()?, Emit::Assembly)?;
    Ok(std::io::stdout().write_all(&assembly)?)
}
