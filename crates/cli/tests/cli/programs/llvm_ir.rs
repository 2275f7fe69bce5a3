//! Random LLVM IR against `llc`. `cargo xtask llvm-ir` tries more of it.

use super::Workshop;
use anyhow::{Result, ensure};
use chordal_testkit::llvm_ir::{Comparison, Outcome};
use std::path::Path;

on_every_target!(agrees_with_llc);

const CASES: u32 = 100;

fn agrees_with_llc(workshop: &Workshop) -> Result<()> {
    let comparison =
        Comparison::new(workshop.arch(), Path::new(env!("CARGO_BIN_EXE_chordal")), workshop.folder.path())?;
    // Each target has seeds of its own.
    let first = workshop.arch() as u32 * CASES;
    let Outcome { failures, without_reference, .. } = comparison.run(first..first + CASES)?;
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    ensure!(without_reference < CASES as usize / 10, "llc crashes on {without_reference} cases");
    Ok(())
}
