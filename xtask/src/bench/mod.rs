//! Chordal against LLVM on the workloads. Both sides are measured in one run, turn by turn, and each keeps its best
//! time, so that a noisy machine harms them alike. Compile time is a whole process's CPU time on one thread.

mod contest;
pub mod frames;
mod measure;
pub mod passes;
mod report;
mod rivals;
pub mod scale;
pub mod spills;
pub mod threads;

use crate::cargo::{self, Profile};
use crate::catalogue::{self, CHECK_SIZE, TIMING_SIZE, Workload};
use crate::modules::{self, Modules};
use anyhow::{Context, Result};
use chordal_testkit::{Arch, Toolchain, check};
use contest::Contest;
use measure::Cost;
use report::{Figures, Row};
use rivals::Rival;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(clap::Args)]
pub struct Options {
    /// The workloads or groups to measure [default: c]
    names: Vec<String>,
    /// The target triple [default: the host]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<Arch>,
    #[arg(long, default_value = "back-end")]
    contest: Contest,
    /// How often to compile and to run each program; the best time counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The chordal command to measure [default: a release build]
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
    /// Reuse the object that LLVM made last time, and leave out its compile time and memory
    #[arg(long)]
    reuse_llvm: bool,
    /// Also time the programs that gcc -O2 makes, and LLVM with its vectorisers; they are kept from run to run
    #[arg(long)]
    rivals: bool,
    #[command(flatten)]
    modules: Modules,
}

pub fn run(options: &Options) -> Result<()> {
    let workloads = catalogue::select(&options.names)?;
    let arch = options.target.or_else(Arch::host);
    let tools = Toolchain::new(arch.context("this host is not one of Chordal's targets; name one with --target")?);
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Release)?;
    let mut rows = Vec::new();
    for (index, workload) in workloads.iter().enumerate() {
        let progress = format!("[{}/{}] {}", index + 1, workloads.len(), workload.name);
        rows.push(Match { options, workload, tools, progress }.play(&chordal).context(workload.name.clone())?);
    }
    println!("{} for {}, best of {}\n", options.contest.title(), tools.arch(), options.runs);
    print!("{}", report::table(&rows));
    if options.rivals {
        print!("\n{}", report::rivals_table(&rows));
    }
    if tools.is_emulated() {
        println!("The programs ran under an emulator: their output is checked, their time is not measured.");
    }
    Ok(())
}

/// One side of a match: the commands that make its object, and what has been measured so far.
struct Side {
    commands: Vec<Command>,
    object: PathBuf,
    figures: Figures,
}

/// The contest on one workload.
struct Match<'a> {
    options: &'a Options,
    workload: &'a Workload,
    tools: Toolchain,
    progress: String,
}

impl Match<'_> {
    fn play(&self, chordal: &Path) -> Result<Row> {
        let (contest, name) = (self.options.contest, &self.workload.name);
        let module = self.options.modules.get(self.workload, self.tools, contest.stage())?;
        let scratch = tempfile::tempdir()?;
        let side = |commands, object| Side { commands, object, figures: Figures::default() };

        let ours = scratch.path().join("chordal.o");
        let theirs = modules::cache_folder(self.tools)?.join(format!("{name}.{contest:?}.llvm.o"));
        let reuse = self.options.reuse_llvm && is_newer(&theirs, &module);
        let mut llvm = if reuse { Vec::new() } else { contest.llvm(self.tools, &module, &theirs, scratch.path())? };
        if self.options.reuse_llvm {
            for mut command in llvm.drain(..) {
                eprintln!("{}: making LLVM's object", self.progress);
                check(&mut command)?;
            }
        }
        let mut sides = [side(vec![contest.chordal(chordal, &module, &ours)], ours), side(llvm, theirs)];

        self.compile(&mut sides)?;
        let mut programs = Vec::from(["chordal", "llvm"].map(|name| scratch.path().join(name)));
        for (side, program) in sides.iter().zip(&programs) {
            self.workload.link(self.tools, [&side.object], program)?;
        }
        for rival in Rival::ALL.into_iter().filter(|_| self.options.rivals) {
            programs.push(rival.program(self.workload, self.tools, &self.options.modules)?);
        }
        let mut run_seconds = self.execute(&programs)?.into_iter();
        let [chordal, llvm] = sides.map(|side| Figures { run_seconds: run_seconds.next().flatten(), ..side.figures });
        let rivals = Rival::ALL.map(|_| run_seconds.next().flatten());
        Ok(Row { name: name.clone(), small: self.workload.small, chordal, llvm, rivals })
    }

    fn compile(&self, sides: &mut [Side; 2]) -> Result<()> {
        for run in 1..=self.options.runs {
            eprintln!("{}: compiling, {run} of {}", self.progress, self.options.runs);
            for side in sides.iter_mut().filter(|side| !side.commands.is_empty()) {
                let mut total = Cost::default();
                for command in &mut side.commands {
                    total = total.then(measure::run(command)?.0);
                }
                keep_least(&mut side.figures.compile_seconds, total.seconds);
                keep_least(&mut side.figures.peak_bytes, total.peak_bytes as f64);
            }
        }
        for side in sides {
            side.figures.code_bytes = Some(measure::code_bytes(&side.object)? as f64);
        }
        Ok(())
    }

    /// The best time of each program, unless they are emulated.
    fn execute(&self, programs: &[PathBuf]) -> Result<Vec<Option<f64>>> {
        let mut best = vec![None; programs.len()];
        let timed = !self.tools.is_emulated();
        let (runs, size) = if timed { (self.options.runs, TIMING_SIZE) } else { (1, CHECK_SIZE) };
        for run in 1..=runs {
            eprintln!("{}: running, {run} of {runs}", self.progress);
            for (best, program) in best.iter_mut().zip(programs) {
                let (cost, printed) = measure::run(self.tools.command(program).arg(size))?;
                self.workload.check_output(self.tools, size, &printed).context(program.display().to_string())?;
                if timed {
                    keep_least(best, cost.seconds);
                }
            }
        }
        Ok(best)
    }
}

fn keep_least(best: &mut Option<f64>, figure: f64) {
    *best = Some(best.map_or(figure, |best| best.min(figure)));
}

fn is_newer(file: &Path, other: &Path) -> bool {
    let modified = |path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    modified(file) > modified(other)
}
