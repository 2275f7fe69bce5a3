//! Chordal's set-up, test and benchmark tasks: `cargo xtask --help`.

mod bench;
mod cargo;
mod catalogue;
mod csmith;
mod llvm_ir;
mod modules;
mod platform;
mod programs;
mod setup;
mod suite;
mod workloads;

use anyhow::Result;
use clap::Parser;
use std::process::ExitCode;

#[derive(Parser)]
#[command(name = "cargo xtask", about)]
enum Task {
    /// Install the Debian packages that tests and benchmarks use
    Setup,
    /// Install what is missing, run every test, and check the workloads on every target
    Test,
    /// Compile the workloads in every way, run them, and check what they print
    Workloads(workloads::Options),
    /// Measure compile time, memory, code size and run time beside LLVM
    Bench(bench::Options),
    /// Measure what each pass of the optimiser buys and costs
    Passes(bench::passes::Options),
    /// Count the instructions, reloads and spill stores that run, beside LLVM
    Spills(bench::spills::Options),
    /// Count the instructions that a program executes under qemu
    Count(bench::executed::Options),
    /// Add up the sizes of stack frames, beside LLVM
    Frames(bench::frames::Options),
    /// Measure how much faster two threads compile than one
    Threads(bench::threads::Options),
    /// Measure how time and memory grow with the size of the input
    Scale(bench::scale::Options),
    /// Compile and run a folder of self-checking C programs
    Suite(suite::Options),
    /// Compare Csmith's random programs with gcc
    Csmith(csmith::Options),
    /// Compare random LLVM IR with llc
    LlvmIr(llvm_ir::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Setup => setup::install_missing(),
        Task::Test => test(),
        Task::Workloads(options) => workloads::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Passes(options) => bench::passes::run(&options),
        Task::Spills(options) => bench::spills::run(&options),
        Task::Count(options) => bench::executed::run(&options),
        Task::Frames(options) => bench::frames::run(&options),
        Task::Threads(options) => bench::threads::run(&options),
        Task::Scale(options) => bench::scale::run(&options),
        Task::Suite(options) => suite::run(&options),
        Task::Csmith(options) => csmith::run(&options),
        Task::LlvmIr(options) => llvm_ir::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn test() -> Result<()> {
    setup::install_missing()?;
    cargo::run(&["test", "--workspace"])?;
    // The tests have built the command. Asking Cargo for it alone would build it again, with fewer features.
    workloads::run_on_every_target(&cargo::Profile::Dev.chordal()?)
}

#[test]
fn every_task_has_consistent_options() {
    <Task as clap::CommandFactory>::command().debug_assert();
}
