//! What each pass of the optimiser buys and costs: the workloads at `-O2` without it, against `-O2` with it.

use super::contest::Contest;
use super::{measure, report};
use crate::cargo::{self, Profile};
use crate::catalogue::{self, TIMING_SIZE, Workload};
use crate::modules::{Modules, Stage};
use anyhow::{Context, Result};
use chordal_testkit::{Arch, Toolchain};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The workloads or groups to measure [default: c]
    names: Vec<String>,
    /// How often to compile and to run each program; the best time counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The chordal command to measure [default: a release build]
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
    #[command(flatten)]
    modules: Modules,
}

/// Run time, compile time and code size.
type Figures = [f64; 3];

pub fn run(options: &Options) -> Result<()> {
    let workloads = catalogue::select(&options.names)?;
    let tools = Toolchain::new(Arch::host().context("this host is not one of Chordal's targets")?);
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Release)?;
    let passes = chordal::Options::optimiser_passes();
    let mut ratios: Vec<Vec<Figures>> = vec![Vec::new(); passes.len()];
    for workload in workloads.iter() {
        let module = options.modules.bitcode(workload, tools, Stage::Raw)?;
        let mut best = vec![[f64::INFINITY; 3]; passes.len() + 1];
        for run in 1..=options.runs {
            eprintln!("{}: {run} of {}", workload.name, options.runs);
            for (pass, best) in passes.iter().copied().map(Some).chain([None]).zip(&mut best) {
                let figures = measure_without(pass, &chordal, &module, workload, tools)
                    .with_context(|| format!("{} without {pass:?}", workload.name))?;
                *best = std::array::from_fn(|at| best[at].min(figures[at]));
            }
        }
        let with_all = best[passes.len()];
        ratios
            .iter_mut()
            .zip(best)
            .for_each(|(ratios, without)| ratios.push(std::array::from_fn(|at| without[at] / with_all[at])));
    }
    println!("| Without | Run time | Worst | Compile time | Code size |\n|---|---|---|---|---|");
    for (pass, ratios) in passes.iter().zip(ratios) {
        let mean = |at: usize| report::geometric_mean(ratios.iter().map(|figures| figures[at])).unwrap_or(1.0);
        let worst = ratios.iter().map(|figures| figures[0]).fold(0.0, f64::max);
        println!("| `{pass}` | {:.2} | {worst:.2} | {:.2} | {:.2} |", mean(0), mean(1), mean(2));
    }
    Ok(())
}

fn measure_without(
    pass: Option<&str>,
    chordal: &Path,
    module: &Path,
    workload: &Workload,
    tools: Toolchain,
) -> Result<Figures> {
    let scratch = tempfile::tempdir()?;
    let [object, program] = ["module.o", "program"].map(|name| scratch.path().join(name));
    let mut build = Contest::Whole.chordal(chordal, module, &object);
    let (compiling, _) = measure::run(build.args(pass.map(|pass| format!("--disable={pass}"))))?;
    workload.link(tools, [&object], &program)?;
    let (running, printed) = measure::run(tools.command(&program).arg(TIMING_SIZE))?;
    workload.check_output(tools, TIMING_SIZE, &printed)?;
    Ok([running.seconds, compiling.seconds, measure::code_bytes(&object)? as f64])
}
