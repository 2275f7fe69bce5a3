//! Every function of `arm_neon.h` and `arm_fp16.h`, run beside LLVM's code for it.

use crate::programs::{LEVELS, Workshop, all_pass};
use anyhow::{Result, ensure};
use chordal_ir::intrinsic::aarch64::ROWS;
use chordal_testkit::header::{DRIVER, Header, neon};
use chordal_testkit::{Arch, check};
use std::process::Command;

/// Armv8.2 with its optional extensions, and the complex numbers and roundings of later versions.
const FLAGS: &[&str] =
    &["-march=armv8.5-a+crypto+sha3+sm4+fp16+fp16fml+i8mm", "-ffp-contract=off", "-fno-strict-aliasing"];

/// clang 22's headers have more than this, so fewer would mean that their text was misread.
const FEWEST_FUNCTIONS: usize = 4200;

#[test]
fn every_function_agrees_with_llvm() -> Result<()> {
    let workshop = Workshop::new(Arch::Aarch64)?;
    let header = Header { tools: workshop.tools, includes: include_str!("neon.h"), flags: FLAGS };
    let functions = neon::functions(&header.text()?);
    ensure!(functions.len() >= FEWEST_FUNCTIONS, "only {} functions were found", functions.len());
    let calls = header.calls(functions)?;
    let module = workshop.clang_module(&workshop.write("c", header.program(&calls))?, 2, FLAGS)?;

    let text = workshop.new_path("cir");
    let mut chordal = Command::new(env!("CARGO_BIN_EXE_chordal"));
    check(chordal.arg("build").arg(&module).args(["-O0", "--emit", "ir", "-o"]).arg(&text))?;
    let text = std::fs::read_to_string(text)?;
    let names = ROWS.iter().map(|row| row.name);
    let missed: Vec<_> = names.filter(|name| !text.contains(&format!("\"aarch64.{name}\""))).collect();
    ensure!(missed.is_empty(), "no function reaches the rows {missed:?}");

    let theirs = workshop.new_path("o");
    check(workshop.tools.llc().args(["-O0", "-global-isel=0", "-filetype=obj"]).arg(&module).arg("-o").arg(&theirs))?;
    let driver = workshop.gcc(&workshop.write("c", DRIVER)?, &["-O2"])?;
    let expected = workshop.output(&[&theirs, &driver])?;
    ensure!(expected.lines().count() == calls.len(), "the driver left out calls");
    all_pass(LEVELS.map(|level| {
        let output = workshop.output(&[&workshop.compile(&module, level)?, &driver])?;
        let differing = output.lines().zip(expected.lines()).filter(|(ours, theirs)| ours != theirs);
        let names: Vec<_> = differing.filter_map(|(line, _)| line.split(' ').next()).collect();
        ensure!(output == expected, "at -O{level} these differ: {}", names.join(" "));
        Ok(())
    }))
}
