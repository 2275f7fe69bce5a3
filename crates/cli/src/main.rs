//! The `chordal` command. `docs/command.md` is its manual.
//!
//! Bad input exits with 1 and a usage error with 2. An output file is replaced whole or not at all.

mod arguments;
mod cc;
mod input;
mod message;
mod output;
mod qbe;

use anyhow::Result;
use arguments::{Build, Command, Run};
use chordal::{Compiler, Options, Report};
use input::Input;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;
use std::time::Duration;

fn main() -> ExitCode {
    message::report_panics_briefly();
    let outcome = match Command::from_environment() {
        Command::Build(arguments) => build(&arguments),
        Command::Run(arguments) => run(&arguments),
        Command::Check(source) => Input::open(&source).and_then(|input| input.read(Options::default())).map(|_| 0),
        Command::Qbe(arguments) => qbe::run(&arguments),
        Command::Cc(words) => cc::run(cc::Driver::C, words.words),
        Command::Cxx(words) => cc::run(cc::Driver::Cxx, words.words),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| message::report(&error)))
}

fn build(arguments: &Build) -> Result<u8> {
    let input = Input::open(&arguments.source)?;
    let path = arguments.output_path()?;
    let mut options = arguments.effort.options();
    options.time_passes = arguments.time_passes;
    (options.disabled_passes, options.rewrite_limit) = (arguments.disable.clone(), arguments.rewrite_limit);
    let (mut compiler, module) = input.read(options)?;
    output::write(&path, &compiler.compile(module, arguments.emit.into())?)?;
    if arguments.stats {
        message::note(compiler.report().allocation().to_string().trim_end());
    }
    if arguments.time_passes {
        print_times(compiler.report());
    }
    Ok(0)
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

fn print_times(report: &Report) {
    let total: Duration = report.times().map(|(_, time)| time).sum();
    for (pass, time) in report.times().chain([("total", total)]) {
        let (milliseconds, percent) = (time.as_secs_f64() * 1e3, time.div_duration_f64(total) * 100.0);
        message::note(&format!("{pass:<16}{milliseconds:>10.1} ms{percent:>7.1}%"));
    }
}
