//! Random programs: in Chordal's IR against its interpreter, and Csmith's against gcc.

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Context, Result};
use chordal_ir::Interpreter;
use chordal_testkit::random::{self, Features};
use chordal_testkit::{Arch, CSMITH_FLAGS, csmith};

on_every_target!(agrees_with_the_interpreter, csmith_agrees_with_gcc);
on_later_processors!(agrees_with_the_interpreter: x86_64_v2 sandybridge x86_64_v3 i686_v3);

/// Statements in each function: enough to run out of registers.
const SIZE: u32 = 60;
/// Seeds whose programs are of middling size and end at once. Each target takes every fourth.
const CSMITH_SEEDS: [u32; 28] =
    [1, 2, 3, 6, 7, 8, 9, 10, 11, 12, 15, 16, 19, 20, 22, 23, 24, 26, 28, 29, 30, 31, 32, 35, 36, 37, 38, 39];

/// `CHORDAL_SEEDS=FIRST..END` searches further.
pub(super) fn seeds() -> std::ops::Range<u64> {
    random::seeds(0..24)
}

fn agrees_with_the_interpreter(workshop: &Workshop) -> Result<()> {
    all_pass(seeds().map(|seed| {
        let module = random::module(seed, workshop.arch(), Features::all(), SIZE);
        let mut interpreter = Interpreter::new(&module)?;
        interpreter.run_main().with_context(|| format!("interpreting seed {seed}"))?;
        let (path, expected) = (workshop.write_module(&module)?, String::from_utf8_lossy(interpreter.output()));
        LEVELS.into_iter().try_for_each(|level| {
            let outcome =
                workshop.compile(&path, level).and_then(|object| workshop.expect_output(&[&object], &expected));
            outcome.with_context(|| format!("seed {seed} at -O{level}, {}", path.display()))
        })
    }))
}

fn csmith_agrees_with_gcc(workshop: &Workshop) -> Result<()> {
    let dealt = CSMITH_SEEDS.into_iter().zip(Arch::ALL.into_iter().cycle());
    all_pass(dealt.filter(|&(_, arch)| arch == workshop.arch()).map(|(seed, _)| {
        let source = workshop.write("c", csmith(seed)?)?;
        let expected = workshop.output(&[&workshop.gcc(&source, &CSMITH_FLAGS)?])?;
        LEVELS.into_iter().try_for_each(|level| {
            let object = workshop.compile_c(&source, level, &CSMITH_FLAGS);
            let outcome = object.and_then(|object| workshop.expect_output(&[&object], &expected));
            outcome.with_context(|| format!("seed {seed} at -O{level}"))
        })
    }))
}
