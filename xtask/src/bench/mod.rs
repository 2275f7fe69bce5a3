//! Chordal against LLVM on the workloads. Both sides are measured in one run, turn by turn, and each keeps its best
//! time, so that a noisy machine harms them alike. Compile time is a whole process's CPU time on one thread.

mod contest;
pub mod executed;
pub mod frames;
mod gcc;
mod measure;
pub mod passes;
mod report;
mod rust;
pub mod scale;
pub mod spills;
pub mod threads;

use crate::cargo::{self, Profile};
use crate::catalogue::{self, CHECK_SIZE, Group, Workload};
use crate::modules::{self, Modules};
use crate::platform::{Cpu, Platform};
use anyhow::{Context, Result};
use chordal_testkit::{Arch, check};
use contest::Contest;
use measure::Cost;
use report::{Figures, Row, Speed};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(clap::Args)]
pub struct Options {
    /// The workloads or groups to measure; rust is the Cargo contest
    #[arg(default_values = ["c", "c++", "vector"])]
    names: Vec<String>,
    /// The target triple [default: the host]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<Arch>,
    /// A processor beyond the baseline
    #[arg(long)]
    cpu: Option<Cpu>,
    #[arg(long, default_value = "back-end")]
    contest: Contest,
    /// How often to compile each program; the best time counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// How often to run each program; the best time counts
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u32).range(1..))]
    tries: u32,
    /// The chordal command to measure [default: a release build]
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
    /// Reuse the object that LLVM made last time, and leave out its compile time and memory
    #[arg(long)]
    reuse_llvm: bool,
    /// Also run the programs that gcc -O2 makes; they are kept from run to run
    #[arg(long)]
    rivals: bool,
    #[command(flatten)]
    modules: Modules,
}

pub fn run(options: &Options) -> Result<()> {
    let (in_rust, names): (Vec<_>, Vec<_>) = options.names.iter().cloned().partition(|name| name == rust::NAME);
    let workloads = catalogue::select_for(&names, options.cpu)?;
    let platform = Platform::new(options.target, options.cpu)?;
    let speed = if platform.is_emulated() { Speed::Instructions } else { Speed::Seconds };
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Release)?;
    if !in_rust.is_empty() {
        rust::run(options, &chordal)?;
        if names.is_empty() {
            return Ok(());
        }
    }
    println!("{} for {}", options.contest.title(), platform.name());
    for group in Group::ALL {
        let mut rows = Vec::new();
        for workload in workloads.iter().filter(|workload| workload.group == group) {
            rows.push(Match { options, workload, platform, speed }.play(&chordal).context(workload.name.clone())?);
        }
        if !rows.is_empty() {
            print!("\n{}", report::table(group.title(), speed, &rows));
            if options.rivals {
                print!("\n{}", report::gcc_table(group.title(), speed, &rows));
            }
        }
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
    platform: Platform,
    speed: Speed,
}

impl Match<'_> {
    fn play(&self, chordal: &Path) -> Result<Row> {
        let (contest, name, tools) = (self.options.contest, &self.workload.name, self.platform.tools);
        let module = self.options.modules.bitcode(self.workload, self.platform, contest.stage())?;
        let scratch = tempfile::tempdir()?;
        let side = |commands, object| Side { commands, object, figures: Figures::default() };

        let ours = scratch.path().join("chordal.o");
        let theirs = modules::cache_folder(self.platform)?.join(format!("{name}.{contest:?}.llvm.o"));
        let reuse = self.options.reuse_llvm && is_newer(&theirs, &module);
        let mut llvm = if reuse { Vec::new() } else { contest.llvm(tools, &module, &theirs, scratch.path()) };
        if self.options.reuse_llvm {
            for mut command in llvm.drain(..) {
                eprintln!("{}: making LLVM's object", self.workload.name);
                check(&mut command)?;
            }
        }
        let mut sides = [side(vec![contest.chordal(chordal, &module, &ours)], ours), side(llvm, theirs)];

        self.compile(&mut sides)?;
        let mut programs = Vec::from(["chordal", "llvm"].map(|name| scratch.path().join(name)));
        for (side, program) in sides.iter().zip(&programs) {
            self.workload.link(tools, [&side.object], program)?;
        }
        if self.options.rivals {
            programs.push(gcc::program(self.workload, self.platform)?);
        }
        let mut costs = self.execute(&programs)?.into_iter();
        let [chordal, llvm] = sides.map(|side| Figures { run: costs.next().flatten(), ..side.figures });
        Ok(Row { name: name.clone(), chordal, llvm, gcc: costs.next().flatten() })
    }

    fn compile(&self, sides: &mut [Side; 2]) -> Result<()> {
        for run in 1..=self.options.runs {
            eprintln!("{}: compiling, {run} of {}", self.workload.name, self.options.runs);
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

    /// The least cost of each program. A count of instructions needs one try.
    fn execute(&self, programs: &[PathBuf]) -> Result<Vec<Option<f64>>> {
        eprintln!("{}: running", self.workload.name);
        let tries = match self.speed {
            Speed::Seconds => self.options.tries,
            Speed::Instructions => 1,
        };
        let mut best = vec![None; programs.len()];
        for _ in 0..tries {
            for (best, program) in best.iter_mut().zip(programs) {
                keep_least(best, self.run_once(program).context(program.display().to_string())?);
            }
        }
        Ok(best)
    }

    fn run_once(&self, program: &Path) -> Result<f64> {
        let tools = self.platform.tools;
        let (cost, printed) = match self.speed {
            Speed::Seconds => {
                let (cost, printed) = measure::run(self.platform.command(program).arg(CHECK_SIZE))?;
                (cost.seconds, printed)
            }
            Speed::Instructions => {
                let executed = executed::count(tools, program, &[CHECK_SIZE])?;
                (executed.total() as f64, executed.printed)
            }
        };
        self.workload.check_output(tools, CHECK_SIZE, &printed)?;
        Ok(cost)
    }
}

fn keep_least(best: &mut Option<f64>, figure: f64) {
    *best = Some(best.map_or(figure, |best| best.min(figure)));
}

fn is_newer(file: &Path, other: &Path) -> bool {
    let modified = |path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    modified(file) > modified(other)
}
