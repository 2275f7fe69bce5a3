//! Compares random LLVM IR under Chordal and under `llc`. A case is named by its seed.

use crate::cargo::{self, Profile};
use anyhow::{Result, ensure};
use chordal_testkit::Arch;
use chordal_testkit::llvm_ir::{Comparison, Outcome};
use rayon::prelude::*;
use std::path::PathBuf;

/// Enough that starting and linking cost little, and few enough to find a case that does not build by halving.
const CASES_PER_MODULE: u32 = 200;

#[derive(clap::Args)]
pub struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u32,
    /// How many seeds to try on each target
    #[arg(long, default_value_t = 1000)]
    count: u32,
    /// A target triple; may be repeated [default: all]
    #[arg(long = "target", value_name = "TRIPLE")]
    targets: Vec<Arch>,
    /// The chordal command to check [default: a build with assertions]
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
    /// Where to keep llc's results and the cases that fail [default: in the build folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// How many modules to check at a time [default: one for each core]
    #[arg(short, long)]
    jobs: Option<usize>,
}

pub fn run(options: &Options) -> Result<()> {
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Dev)?;
    let folder = options.cache.clone().map_or_else(|| cargo::target_folder().map(|it| it.join("llvm-ir")), Ok)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.unwrap_or(0)).build()?;
    let end = options.first.saturating_add(options.count);
    let starts: Vec<u32> = (options.first..end).step_by(CASES_PER_MODULE as usize).collect();
    let mut all_failures = 0;
    for &arch in if options.targets.is_empty() { &Arch::ALL[..] } else { &options.targets } {
        let comparison = Comparison::new(arch, &chordal, &folder)?;
        let compare = |&start: &u32| {
            let outcome = comparison.run(start..end.min(start.saturating_add(CASES_PER_MODULE)))?;
            outcome.failures.iter().for_each(|failure| println!("{failure}"));
            Ok(outcome)
        };
        let outcomes: Vec<Outcome> = pool.install(|| starts.par_iter().map(compare).collect::<Result<_>>())?;
        let Outcome { cases, functions, without_reference, failures } =
            outcomes.into_iter().fold(Outcome::default(), Outcome::and);
        let failed = failures.len();
        println!(
            "{arch}: {cases} cases of {functions} functions agree, {failed} failed, {without_reference} without a reference"
        );
        ensure!(cases + failed > 0, "there was no case to check");
        all_failures += failed;
    }
    ensure!(all_failures == 0, "{all_failures} cases failed");
    Ok(())
}
