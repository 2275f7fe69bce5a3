//! File tests: each `.cir` and `.ll` file in the folders here says what to run on it, and ends with what that gives.
//!
//! `docs/testing.md` describes the files. `CHORDAL_BLESS=1` writes their expectations anew.

mod case;

use anyhow::{Context, Result, ensure};
use case::{Case, Subject};
use chordal::{Arch, Options, inspect};
use std::fs;
use std::path::{Path, PathBuf};

fn paths_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn cases() -> Vec<Case> {
    let folders = paths_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files"));
    let files = folders.iter().filter(|path| path.is_dir()).flat_map(|folder| paths_in(folder));
    files.map(|path| Case::read(&path).unwrap_or_else(|error| panic!("{}: {error:#}", path.display()))).collect()
}

fn compare_or_bless(case: &Case) -> Result<()> {
    let (old, new) = (&case.text, case.with_expectation(&case.run()?));
    if *old != new && std::env::var_os("CHORDAL_BLESS").is_some_and(|value| !value.is_empty()) {
        return fs::write(&case.path, new).context("cannot write the file");
    }
    let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    let rest = |text: &str| text.lines().skip(same).take(8).collect::<Vec<_>>().join("\n");
    ensure!(*old == new, "line {} expects\n{}\nbut Chordal gives\n{}", same + 1, rest(old), rest(&new));
    Ok(())
}

#[test]
fn each_file_holds_what_its_input_gives() {
    let fault = |case: &Case| Some(format!("{}: {:#}", case.path.display(), compare_or_bless(case).err()?));
    let faults: Vec<_> = cases().iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}\n\nIf new output is right, run again with CHORDAL_BLESS=1.", faults.join("\n\n"));
}

#[test]
fn each_pass_and_each_target_has_a_file() {
    let cases = cases();
    for pass in inspect::pass_names().chain(Options::optimiser_passes()) {
        assert!(cases.iter().any(|case| case.subject == Subject::Pass(pass)), "no file tests the pass `{pass}`");
    }
    for arch in Arch::ALL {
        let covers = |case: &Case| case.subject == Subject::Assembly && case.targets.contains(&arch);
        assert!(cases.iter().any(covers), "no file shows assembly for {arch}");
    }
}
