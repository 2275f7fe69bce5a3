//! The sum of each workload's stack frames, from Chordal and from LLVM. Both are read from x86-64 assembly in one way.

use super::contest::Contest;
use super::report;
use crate::cargo::{self, Profile};
use crate::catalogue::{self, Workload};
use crate::modules::Modules;
use anyhow::{Context, Result};
use chordal_testkit::{Arch, Toolchain, check};
use std::fs;
use std::path::{Path, PathBuf};

const WORD_BYTES: u64 = 8;

#[derive(clap::Args)]
pub struct Options {
    /// The workloads or groups to measure
    #[arg(default_values = ["c", "c++"])]
    names: Vec<String>,
    #[arg(long, default_value = "whole")]
    contest: Contest,
    /// The chordal command to measure [default: a build with assertions]
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
    #[command(flatten)]
    modules: Modules,
}

pub fn run(options: &Options) -> Result<()> {
    let workloads = catalogue::select(&options.names)?;
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Dev)?;
    println!("{}, in bytes of stack frames\n", options.contest.title());
    print!("{}", report::heading("Workload", ["Chordal", "LLVM", "Ratio"]));
    let line = |name: &str, [ours, theirs]: [u64; 2]| {
        report::line(name, [ours.to_string(), theirs.to_string(), format!("{:.3}", ours as f64 / theirs as f64)])
    };
    let mut sums = [0, 0];
    for workload in &workloads {
        let [ours, theirs] = measure_both(options, &chordal, workload).context(workload.name.clone())?;
        print!("{}", line(&workload.name, [ours, theirs]));
        sums = [sums[0] + ours, sums[1] + theirs];
    }
    print!("{}", line("**Sum**", sums));
    Ok(())
}

fn measure_both(options: &Options, chordal: &Path, workload: &Workload) -> Result<[u64; 2]> {
    let (tools, contest) = (Toolchain::new(Arch::X86_64), options.contest);
    let module = options.modules.bitcode(workload, tools, contest.stage())?;
    let scratch = tempfile::tempdir()?;
    let [ours, theirs] = ["chordal.s", "llvm.s"].map(|name| scratch.path().join(name));
    check(contest.chordal(chordal, &module, &ours).args(["--emit", "asm"]))?;
    for mut command in contest.llvm(tools, &module, &theirs, scratch.path()) {
        check(&mut command)?;
    }
    Ok([sum_of_frames(&fs::read_to_string(ours)?)?, sum_of_frames(&fs::read_to_string(theirs)?)?])
}

fn sum_of_frames(assembly: &str) -> Result<u64> {
    assembly.split(".cfi_startproc").skip(1).map(frame_bytes).sum()
}

/// The greatest depth that a function's unwind rules give. Once they follow the frame pointer they say no more, so the
/// rest of the prologue is added to that.
fn frame_bytes(function: &str) -> Result<u64> {
    let (mut bytes, mut has_frame_pointer) = (WORD_BYTES, false);
    for line in function.lines() {
        let code = line.split('#').next().unwrap_or_default();
        let words: Vec<&str> = code.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [".cfi_def_cfa_register", _] | [".cfi_def_cfa", "%rbp" | "6", _] => has_frame_pointer = true,
            [".cfi_def_cfa_offset", depth] | [".cfi_def_cfa", _, depth] => bytes = bytes.max(depth.parse()?),
            ["pushq", _] if has_frame_pointer => bytes += WORD_BYTES,
            ["subq", size, "%rsp"] if has_frame_pointer && size.starts_with('$') => {
                return Ok(bytes + size[1..].parse::<u64>()?);
            }
            ["call" | "callq", ..] if has_frame_pointer => break,
            _ => {}
        }
    }
    Ok(bytes)
}

#[test]
fn frames_are_read_with_and_without_a_frame_pointer() {
    let plain = ".cfi_startproc\npushq %rbx\n.cfi_def_cfa_offset 16\nsubq $32, %rsp\n.cfi_def_cfa_offset 48\n\
        addq $32, %rsp\n.cfi_def_cfa_offset 16\n";
    let framed = ".cfi_startproc\npushq %rbp\n.cfi_def_cfa_offset 16\nmovq %rsp, %rbp\n.cfi_def_cfa_register %rbp\n\
        pushq %rbx\nsubq $1000, %rsp # imm = 0x3E8\npushq %rax\ncallq f\n";
    assert_eq!(sum_of_frames(plain).unwrap(), 48);
    assert_eq!(sum_of_frames(&[plain, framed, ".cfi_startproc\nretq\n"].concat()).unwrap(), 48 + 1024 + 8);
}
