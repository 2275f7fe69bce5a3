//! Stack maps in objects, under a collector that moves everything at every safepoint.

use super::{Workshop, all_pass};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{check, random, references};
use std::path::{Path, PathBuf};
use std::process::Command;

on_every_target!(random_programs_survive_moves, maps_survive_assemblers_and_linkers, roots_survive_in_unusual_frames);

/// The programs of this many seeds make one module.
const BATCH: u64 = 20;

fn runtime(workshop: &Workshop) -> Result<PathBuf> {
    workshop.gcc(&workshop.write("c", include_str!("runtime.c"))?, &["-O1", "-fasynchronous-unwind-tables"])
}

/// The module of these seeds with references, and what its plain form prints.
fn program(workshop: &Workshop, runtime: &Path, seeds: std::ops::Range<u64>) -> Result<(PathBuf, String)> {
    let [plain, moving] = [false, true].map(|moves| references::module(seeds.clone(), workshop.arch(), moves));
    let expected = workshop.output(&[&workshop.compile(&workshop.write("cir", plain)?, 0)?, runtime])?;
    Ok((workshop.write("cir", moving)?, expected))
}

/// `CHORDAL_SEEDS=FIRST..END` searches further.
fn random_programs_survive_moves(workshop: &Workshop) -> Result<()> {
    let (runtime, seeds) = (runtime(workshop)?, random::seeds(0..2 * BATCH));
    all_pass(seeds.clone().step_by(BATCH as usize).map(|first| {
        let seeds = first..seeds.end.min(first + BATCH);
        let (module, expected) = program(workshop, &runtime, seeds.clone())?;
        for level in ["-O0", "-O1", "-O2", "-Os"] {
            let output = build(workshop, &module, "o", &[level]).and_then(|it| workshop.output(&[&it, &runtime]));
            let context = || format!("seeds {seeds:?} at {level}, {}", module.display());
            ensure!(output.with_context(context)? == expected, "{}: the output differs", context());
        }
        Ok(())
    }))
}

fn build(workshop: &Workshop, module: &Path, extension: &str, options: &[&str]) -> Result<PathBuf> {
    let output = workshop.new_path(extension);
    let mut chordal = Command::new(env!("CARGO_BIN_EXE_chordal"));
    chordal.arg("build").arg(module).args(["--target", workshop.arch().triple(), "--verify", "-j1"]);
    check(chordal.args(options).arg("-o").arg(&output))?;
    Ok(output)
}

/// Through optimised text and assembly, with functions that the linker drops or has a second copy of.
fn maps_survive_assemblers_and_linkers(workshop: &Workshop) -> Result<()> {
    let runtime = runtime(workshop)?;
    let (module, expected) = program(workshop, &runtime, 0..3)?;
    let optimized = build(workshop, &module, "cir", &["-O2", "--emit", "ir"])?;
    let assembly = build(workshop, &optimized, "s", &["-O2", "--emit", "asm"])?;
    workshop.expect_output(&[&assembly, &runtime], &expected).context("through text")?;

    let in_group = |line: &str| match line.strip_prefix("func @").and_then(|rest| rest.split_once('(')) {
        Some((name, _)) => line.replace(" internal ", " ").replace(" {", &format!(" weak_odr comdat \"{name}\" {{")),
        None => line.into(),
    };
    let grouped: Vec<_> = std::fs::read_to_string(module)?.lines().map(in_group).collect();
    let grouped = workshop.write("cir", grouped.join("\n"))?;
    let (first, second) = (build(workshop, &grouped, "o", &["-O1"])?, build(workshop, &grouped, "o", &["-O0"])?);
    let collecting = Path::new("-Wl,--gc-sections,-z,start-stop-gc");
    workshop.expect_output(&[&first, &second, &runtime, collecting], &expected).context("in groups")
}

fn roots_survive_in_unusual_frames(workshop: &Workshop) -> Result<()> {
    let (runtime, first_number) = (runtime(workshop)?, (3 * 1_103_515_245_u32 + 12_345) >> 7);
    let expected = format!("1\n{first_number:x}\n5\n9\n");
    all_pass([include_str!("second_return.cir"), include_str!("base_pointer.cir")].map(|text| {
        let module = workshop.write("cir", text)?;
        (0..=2).try_for_each(|level| workshop.expect_output(&[&workshop.compile(&module, level)?, &runtime], &expected))
    }))
}
