//! How much sooner several threads finish a module than one, by the clock. The two take turns and keep their best.

use super::contest::Contest;
use super::{keep_least, measure, report};
use crate::cargo::{self, Profile};
use crate::catalogue;
use crate::modules::Modules;
use anyhow::{Context, Result};
use chordal_testkit::{Arch, Toolchain};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The workloads to compile
    #[arg(default_value = "sqlite")]
    names: Vec<String>,
    /// How many threads to compare with one
    #[arg(short, long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(2..))]
    jobs: u32,
    /// How often to compile each module; the best time counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The chordal command to measure [default: a release build]
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
    #[command(flatten)]
    modules: Modules,
}

pub fn run(options: &Options) -> Result<()> {
    let workloads = catalogue::select(&options.names)?;
    let tools = Toolchain::new(Arch::host().context("this host is not one of Chordal's targets")?);
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Release)?;
    let scratch = tempfile::tempdir()?;
    let several = format!("{} threads, s", options.jobs);
    let mut text = report::heading("Workload", ["Level", "1 thread, s", &several, "Faster by"]);
    for workload in &workloads {
        for contest in [Contest::BackEnd, Contest::Whole] {
            let module = options.modules.bitcode(workload, tools, contest.stage())?;
            let mut best = [None; 2];
            for _ in 0..options.runs {
                for (best, jobs) in best.iter_mut().zip([1, options.jobs]) {
                    let mut build = Command::new(&chordal);
                    build.args(["build", contest.level(), &format!("-j{jobs}")]).arg(&module);
                    let start = Instant::now();
                    measure::run(build.arg("-o").arg(scratch.path().join("module.o")))?;
                    keep_least(best, start.elapsed().as_secs_f64());
                }
            }
            let [alone, together] = best.map(|seconds| seconds.expect("there is at least one run"));
            let figures = [format!("{alone:.3}"), format!("{together:.3}"), format!("{:.2}x", alone / together)];
            text += &report::line(&workload.name, [format!("`{}`", contest.level())].into_iter().chain(figures));
        }
    }
    print!("{text}");
    Ok(())
}
