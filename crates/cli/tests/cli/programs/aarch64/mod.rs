//! What only AArch64 has: its inline assembly, its special registers, and the forms of its instructions.

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Result, ensure};
use chordal_testkit::{Arch, check};
use std::process::Command;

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

/// Each `; has` comment in the file gives mnemonics or operands that the next function's code must contain, in order,
/// and then the most instructions that it may have.
#[test]
fn instruction_forms() -> Result<()> {
    let (workshop, source) = (Workshop::new(Arch::Aarch64)?, include_str!("forms.ll"));
    let mut chordal = Command::new(env!("CARGO_BIN_EXE_chordal"));
    chordal.arg("build").arg(workshop.write("ll", source)?).args(["-O1", "--verify", "--emit", "asm", "-o", "-"]);
    let assembly = check(&mut chordal)?;
    all_pass(source.split("; has ").skip(1).map(|case| {
        let (wanted, rest) = case.split_once(" in ").expect("a count follows");
        let (most, name) =
            (rest.lines().next().expect("a count").parse()?, rest.split(['@', '(']).nth(1).expect("a name"));
        let (_, code) = assembly.split_once(&format!("\n{name}:")).expect("the function is defined");
        let is_instruction = |line: &&str| line.starts_with('\t') && !line.starts_with("\t.");
        let code: Vec<_> = code.lines().take_while(|line| !line.contains(".size")).filter(is_instruction).collect();
        let text = code.join("\n");
        let found = wanted.split(" / ").try_fold(&*text, |left, piece| Some(left.split_once(piece)?.1));
        ensure!(found.is_some() && code.len() <= most, "`{name}` should have {wanted} in {most}, but is\n{text}");
        Ok(())
    }))
}
