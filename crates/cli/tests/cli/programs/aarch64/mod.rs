//! What only AArch64 has: its intrinsics, its inline assembly and its special registers.

mod neon;

use super::{LEVELS, Workshop, all_pass};
use anyhow::Result;
use chordal_testkit::Arch;

/// Runs a self-checking program, beside one that gcc compiles.
fn run(ours: &str, theirs: &str) -> Result<()> {
    let workshop = Workshop::new(Arch::Aarch64)?;
    let (source, other) = (workshop.write("c", ours)?, workshop.gcc(&workshop.write("c", theirs)?, &["-O1"])?);
    all_pass(LEVELS.map(|level| workshop.expect_output(&[&workshop.compile_c(&source, level, &[])?, &other], "ok\n")))
}

#[test]
fn inline_assembly() -> Result<()> {
    run(include_str!("assembly.c"), "")
}

#[test]
fn convention_agrees_with_gcc() -> Result<()> {
    let source = include_str!("convention.c");
    run(source, &format!("#define BY_GCC\n{source}"))
}
