//! The `chordal` command. `docs/command.md` is its manual.
//!
//! Bad input exits with 1 and a usage error with 2. An output file is replaced whole or not at all.

mod archive;
mod arguments;
mod bug;
mod build;
mod cargo;
mod cc;
mod explain;
mod input;
mod memory;
mod message;
mod output;
mod qbe;
mod reduce;
mod reports;
mod test_command;
mod unfinished;

use anyhow::{Context, Result};
use arguments::{Command, Run};
use chordal::{Compiler, Options};
use input::Input;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

fn main() -> ExitCode {
    bug::silence_panics();
    let command = Command::from_environment();
    let outcome =
        chordal_base::catch_panic(|| perform(&command)).unwrap_or_else(|cause| Err(bug::InCommand(cause).into()));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        let status = message::report(&error);
        bug::advise(&error, command.reproduction());
        status
    }))
}

/// Returns the status to exit with.
fn perform(command: &Command) -> Result<u8> {
    // These become another program, which must find the signals as they were.
    if !matches!(command, Command::Run(_) | Command::Cargo(_) | Command::ForCargo { .. }) {
        unfinished::prepare().context("cannot start a thread that watches for interrupts; is memory short?")?;
    }
    match command {
        Command::Build(arguments) => build::run(arguments),
        Command::Run(arguments) => run(arguments),
        Command::Explain(arguments) => explain::run(arguments),
        Command::Reduce(arguments) => reduce::run(arguments),
        Command::Check(source) => Input::open(source).and_then(|input| input.read(Options::default())).map(|_| 0),
        Command::Qbe(arguments) => qbe::run(arguments),
        Command::Cargo(words) => cargo::run(words.words.clone()),
        Command::ForCargo { role, words } => role.play(words),
        Command::Cc(words) => cc::run(cc::Driver::C, words.words.clone()),
        Command::Cxx(words) => cc::run(cc::Driver::Cxx, words.words.clone()),
    }
}

fn run(arguments: &Run) -> Result<u8> {
    let (compiler, module): (Compiler, _) = Input::open(&arguments.source)?.read(arguments.effort.options())?;
    let name = arguments.source.input.as_os_str();
    let words: Vec<_> =
        [name].into_iter().chain(arguments.arguments.iter().map(AsRef::as_ref)).map(OsStrExt::as_bytes).collect();
    #[allow(unsafe_code)]
    // SAFETY: the user has asked to run this program. Rust's start-up ignores SIGPIPE, which C's does not.
    let status = unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        compiler.run(module, &words)?
    };
    Ok(status as u8)
}
