//! The instructions, reloads and spill stores that each workload executes, from Chordal and from LLVM's greedy
//! allocator. Both sides go through the same assembler and the same counter, and the counts do not depend on the load.

mod count;

use super::contest::Contest;
use super::{is_newer, measure, report};
use crate::cargo::{self, Profile};
use crate::catalogue::{self, CHECK_SIZE, Workload};
use crate::modules::{self, Modules};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{Arch, Toolchain, check};
use count::Counts;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The workloads or groups to measure [default: c]
    names: Vec<String>,
    #[arg(long, default_value = "back-end")]
    contest: Contest,
    /// Also list this many functions of each workload: those in which the two sides differ most
    #[arg(long, value_name = "COUNT")]
    functions: Option<usize>,
    /// Choose those functions by their instructions, not by their reloads and spill stores
    #[arg(long, requires = "functions")]
    by_instructions: bool,
    /// The chordal command to measure [default: a release build]
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
    #[command(flatten)]
    modules: Modules,
}

type Measure = fn(&Counts) -> u64;

const MEASURES: [(&str, Measure); 6] = [
    ("Instructions", Counts::instructions),
    ("Reloads", Counts::reloads),
    ("Spill stores", Counts::spill_stores),
    ("Both", spill_traffic),
    ("Restores", Counts::restores),
    ("Copies", Counts::copies),
];

fn spill_traffic(counts: &Counts) -> u64 {
    counts.reloads() + counts.spill_stores()
}

/// Chordal's count and LLVM's, for each measure.
struct Row {
    name: String,
    counts: [[u64; 2]; MEASURES.len()],
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(Arch::host() == Some(Arch::X86_64), "spills are counted on an x86-64 host only");
    let workloads = catalogue::select(&options.names)?;
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Release)?;
    println!("{}, in thousands of executed instructions\n", options.contest.title());
    let mut rows = Vec::new();
    for workload in &workloads {
        eprintln!("{}: counting", workload.name);
        let sides = profile_both(options, &chordal, workload).context(workload.name.clone())?;
        if let Some(most) = options.functions {
            let key = if options.by_instructions { Counts::instructions } else { spill_traffic };
            println!("{}", table(&format!("Function of {}", workload.name), &differing(&sides, key, most)));
        }
        let counts = MEASURES.map(|(_, measure)| sides.each_ref().map(|side| side.values().map(measure).sum()));
        rows.push(Row { name: workload.name.clone(), counts });
    }
    let mean = |at: usize| report::geometric_mean(rows.iter().filter_map(|row| ratio(row.counts[at])));
    print!(
        "{}{}",
        table("Workload", &rows),
        report::means_line((0..MEASURES.len()).map(mean).map(report::figure_text))
    );
    Ok(())
}

/// Both sides' assembly stays in the cache folder, where LLVM's is used again with its counts.
fn profile_both(options: &Options, chordal: &Path, workload: &Workload) -> Result<[count::Profile; 2]> {
    let (tools, contest) = (Toolchain::new(Arch::X86_64), options.contest);
    let module = options.modules.bitcode(workload, tools, contest.stage())?;
    let folder = modules::cache_folder(tools.into())?;
    let [ours, theirs] = ["chordal", "llvm"].map(|side| folder.join(format!("{}.{contest:?}.{side}.s", workload.name)));
    check(contest.chordal(chordal, &module, &ours).args(["--emit", "asm"]))?;
    let kept = theirs.with_extension("counts");
    if !is_newer(&kept, &module) {
        let scratch = tempfile::tempdir()?;
        for mut command in contest.llvm(tools, &module, &theirs, scratch.path()) {
            check(&mut command)?;
        }
        fs::write(&kept, execute(&theirs, workload, tools)?)?;
    }
    Ok([count::read_profile(&execute(&ours, workload, tools)?)?, count::read_profile(&fs::read_to_string(kept)?)?])
}

/// Runs the program of an assembly file, checks what it prints, and returns Cachegrind's output.
fn execute(assembly: &Path, workload: &Workload, tools: Toolchain) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let [numbered, program, counts] = ["numbered.s", "program", "counts"].map(|name| scratch.path().join(name));
    fs::write(&numbered, count::number_by_kind(&fs::read_to_string(assembly)?)?)?;
    workload.link(tools, [numbered], &program)?;
    let mut valgrind = measure::cachegrind(&counts);
    valgrind.current_dir(&scratch);
    workload.check_output(tools, CHECK_SIZE, &check(valgrind.arg(program).arg(CHECK_SIZE))?)?;
    Ok(fs::read_to_string(counts)?)
}

/// The `most` functions in which `key` differs most, from Chordal's worst to its best.
fn differing(sides: &[count::Profile; 2], key: Measure, most: usize) -> Vec<Row> {
    let of = |name: &str, measure: Measure| sides.each_ref().map(|side| side.get(name).map_or(0, measure));
    let gain = |name: &str| of(name, key)[1] as i64 - of(name, key)[0] as i64;
    let mut names = Vec::from_iter(BTreeSet::from_iter(sides.iter().flat_map(|side| side.keys())));
    names.sort_by_key(|name| -gain(name).abs());
    names.truncate(most);
    names.sort_by_key(|name| gain(name));
    let row = |name: &String| Row { name: format!("`{name}`"), counts: MEASURES.map(|(_, measure)| of(name, measure)) };
    names.into_iter().map(row).collect()
}

fn ratio([chordal, llvm]: [u64; 2]) -> Option<f64> {
    (chordal != 0 && llvm != 0).then(|| chordal as f64 / llvm as f64)
}

fn table(title: &str, rows: &[Row]) -> String {
    let thousands = |count: u64| format!("{:.0}", count as f64 / 1000.0);
    let cells = |pair: &[u64; 2]| [thousands(pair[0]), thousands(pair[1]), report::figure_text(ratio(*pair))];
    let heading = report::heading(title, MEASURES.iter().flat_map(|&(title, _)| [title, "LLVM", "Ratio"]));
    rows.iter().fold(heading, |text, row| text + &report::line(&row.name, row.counts.iter().flat_map(cells)))
}
