//! Never wrong: at each place where gdb can stop in Chordal's code, all that it shows in all frames is what it shows
//! of clang's unoptimised code at the same moment of the run.

use super::{Bench, for_each_target, frame, source};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{Arch, check, llvm_tool};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

for_each_target!(what_is_shown_is_true);

/// What gdb shows at one stop.
#[derive(Debug, Default)]
struct Stop {
    /// Each as `function:line`.
    frames: Vec<String>,
    /// By frame, variable and scalar within that.
    values: BTreeMap<(usize, String, usize), String>,
}

static REFERENCE: LazyLock<Result<Vec<Stop>>> = LazyLock::new(|| {
    let bench = Bench::new(Arch::host().context("the host is not a target")?)?;
    let object = bench.make(bench.tools.clang().args(["-g", "-O0", "-c"]).arg(source("values.c")), "values.o")?;
    trace(&bench, &bench.link(&object)?, false)
});

/// Stops at each row of the line table after a prologue, or at those that start statements.
fn trace(bench: &Bench, program: &Path, only_statements: bool) -> Result<Vec<Stop>> {
    let (symbols, table) = (
        check(llvm_tool("llvm-nm").arg(program))?,
        check(llvm_tool("llvm-dwarfdump").arg("--debug-line").arg(program))?,
    );
    let address = |line: &str| u64::from_str_radix(line.split(' ').next()?.trim_start_matches("0x"), 16).ok();
    let starts: BTreeSet<_> = symbols
        .lines()
        .filter(|line| line.to_lowercase().contains(" t ") && !line.contains(" .L"))
        .filter_map(address)
        .collect();
    let (mut places, mut in_prologue) = (BTreeSet::new(), false);
    for (row, address) in table.lines().filter(|row| row.starts_with("0x")).filter_map(|row| Some((row, address(row)?)))
    {
        in_prologue = (in_prologue || starts.contains(&address)) && !row.contains("prologue_end");
        if !in_prologue && !row.contains("end_sequence") && (row.contains("is_stmt") || !only_statements) {
            places.insert(address);
        }
    }
    let breaks: String = places.iter().map(|address| format!("break *{address}\n")).collect();
    let printed = bench.tools.debug(program, &[], &breaks, "while $_isvoid($_exitcode)\nbt full\ncontinue\nend")?;
    let text = std::fs::read_to_string(source("values.c"))?;
    let mut stops = Vec::<Stop>::new();
    for line in printed.lines() {
        stops.extend(line.starts_with("#0 ").then(Stop::default));
        let Some(stop) = stops.last_mut() else { continue };
        if let Some(frame) = frame(line) {
            stop.frames.push(frame);
            let params = line.split(['(', ')']).nth(1).unwrap_or_default().split(", ");
            params.filter_map(|param| param.split_once('=')).for_each(|(name, value)| stop.note(&text, name, value));
        } else if let Some((name, value)) = line.strip_prefix("        ").and_then(|line| line.split_once(" = ")) {
            stop.note(&text, name, value);
        }
    }
    Ok(stops)
}

impl Stop {
    /// Takes a variable of the last frame, unless it holds an address or has yet to be given a value.
    fn note(&mut self, text: &str, name: &str, value: &str) {
        let Some((function, line)) = self.frames.last().and_then(|frame| frame.split_once(':')) else { return };
        let so_far = text.lines().take(line.parse().unwrap_or(1) - 1);
        let own = so_far.skip_while(|line| !line.contains(&format!(" {function}(")));
        if own.flat_map(|line| line.split(|it: char| !it.is_alphanumeric())).any(|word| word == name) && name != "at" {
            for (index, scalar) in value.split(", ").enumerate() {
                self.values
                    .insert((self.frames.len(), name.to_owned(), index), scalar.trim_matches(['{', '}']).to_owned());
            }
        }
    }

    fn known(&self) -> impl Iterator<Item = (&(usize, String, usize), &String)> {
        self.values.iter().filter(|each| !each.1.contains("<optimized out>"))
    }
}

/// Matches the stops with the reference's, in order. Returns how many there are, and the share of values that is known.
fn compare(stops: &[Stop]) -> Result<(usize, f64)> {
    let mut rest = &REFERENCE.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))?[..];
    // A closing brace may have code in one compiler's output and none in the other's.
    let lines: BTreeSet<_> = rest.iter().map(|stop| &stop.frames[0]).collect();
    for stop in stops.iter().filter(|stop| lines.contains(&stop.frames[0])) {
        let agrees = |other: &Stop| stop.known().all(|(name, value)| other.values.get(name) == Some(value));
        let found = rest.iter().position(|other| other.frames == stop.frames && agrees(other));
        let expected = || rest.iter().find(|other| other.frames == stop.frames);
        rest = &rest[found.with_context(|| format!("gdb shows {stop:?}\nbut the truth is {:?}", expected()))?..];
    }
    let count = |count: fn(&Stop) -> usize| stops.iter().map(count).sum::<usize>() as f64;
    Ok((stops.len(), count(|stop| stop.known().count()) / count(|stop| stop.values.len())))
}

fn what_is_shown_is_true(arch: Arch) -> Result<()> {
    let bench = Bench::new(arch)?;
    // Each with the least share of values that must be known. The others differ little between targets.
    let builds = [("-O2", "-c", 0.7), ("-O0", "-c", 1.0), ("-O2", "-S", 0.7)];
    for &(level, goal, least) in &builds[..if Arch::host() == Some(arch) { builds.len() } else { 1 }] {
        let code =
            bench.cc(&source("values.c"), &["-g", level, goal], if goal == "-S" { "values.s" } else { "values.o" })?;
        let (stops, known) =
            compare(&trace(&bench, &bench.link(&code)?, true)?).with_context(|| format!("{level} {goal}"))?;
        ensure!(
            stops > 120 && known >= least,
            "{level} {goal}: {stops} stops, at which {known} of the values are known"
        );
    }
    Ok(())
}
