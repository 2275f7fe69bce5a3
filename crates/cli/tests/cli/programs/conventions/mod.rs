//! `ms_abi`, `preserve_most` and `preserve_none`, with either side of each call compiled by clang.

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{Arch, repository};
use std::path::{Path, PathBuf};

const ARCHES: [Arch; 2] = [Arch::X86_64, Arch::Aarch64];

fn source(name: &str) -> PathBuf {
    repository().join("crates/cli/tests/cli/programs/conventions").join(name)
}

/// clang's object of one side, and Chordal's at each level.
fn objects(shop: &Workshop, side: &str, convention: &str) -> Result<(PathBuf, Vec<PathBuf>)> {
    let source = source(side);
    let (value, flag) = (format!("-DCONVENTION={convention}"), format!("-DIS_{convention}"));
    let theirs = shop.clang(&source, &["-O2", &value, &flag])?;
    let ours = LEVELS.map(|level| shop.compile_c(&source, level, &[&value, &flag, "-DBY_CHORDAL"]));
    Ok((theirs, ours.into_iter().collect::<Result<_>>()?))
}

fn agrees_with_clang(arch: Arch, convention: &str) -> Result<()> {
    let shop = Workshop::new(arch)?;
    let (their_callers, our_callers) = objects(&shop, "callers.cc", convention)?;
    let (their_callees, our_callees) = objects(&shop, "callees.cc", convention)?;
    let mut outcomes = Vec::new();
    for (level, (callers, callees)) in LEVELS.into_iter().zip(our_callers.iter().zip(&our_callees)) {
        let pairs =
            [("callers", callers, &their_callees), ("callees", &their_callers, callees), ("both", callers, callees)];
        for (ours, callers, callees) in pairs {
            let outcome = shop.expect_output(&[callers, callees, Path::new("-lstdc++")], "done\n");
            outcomes.push(outcome.with_context(|| format!("{ours} by Chordal for {arch} at -O{level}")));
        }
    }
    all_pass(outcomes)
}

#[test]
fn ms_abi() -> Result<()> {
    all_pass(ARCHES.map(|arch| agrees_with_clang(arch, "ms_abi")))
}

#[test]
fn preserve_most() -> Result<()> {
    all_pass(ARCHES.map(|arch| agrees_with_clang(arch, "preserve_most")))
}

#[test]
fn preserve_none() -> Result<()> {
    all_pass(ARCHES.map(|arch| agrees_with_clang(arch, "preserve_none")))
}

/// Aggregates that Chordal classifies itself, against gcc.
#[test]
fn aggregates_of_windows() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64)?;
    let theirs = shop.gcc(&source("aggregates.c"), &["-O2"])?;
    all_pass(
        LEVELS.map(|level| {
            shop.expect_output(&[&shop.compile(&source("aggregates.cir"), level)?, &theirs], "8 7 21 5 1\n")
        }),
    )
}

fn is_refused(arch: Arch, extension: &str, text: &str, words: &str) -> Result<()> {
    let shop = Workshop::new(arch)?;
    let error = shop.compile(&shop.write(extension, text)?, 0).err().with_context(|| format!("{text} compiles"))?;
    ensure!(format!("{error:#}").contains(words), "{error:#}");
    Ok(())
}

#[test]
fn other_targets_refuse_them_by_name() -> Result<()> {
    for arch in [Arch::I686, Arch::Riscv64] {
        for name in ["win64", "preserve_most", "preserve_none"] {
            is_refused(arch, "ll", &format!("declare {name}cc void @f()"), &format!("`{name}cc`"))?;
            let text = format!("chordal 1\nfunc @f() {name} {{\n  return\n}}\n");
            is_refused(arch, "cir", &text, &format!("`{name}` does not exist"))?;
        }
    }
    Ok(())
}

#[test]
fn what_cannot_be_honoured_is_refused() -> Result<()> {
    let cases = [
        ("define preserve_nonecc void @f(i32 %n, ...) { ret void }", "cannot be variadic"),
        ("define preserve_nonecc void @f(ptr byval([9 x i64]) %p) { ret void }", "a struct in memory"),
        (
            "define preserve_mostcc void @f(ptr %p) { musttail call preserve_mostcc void %p(ptr null) ret void }",
            "registers which its caller must keep",
        ),
        (
            "define void @f(ptr %g, i64 %n) { %a = alloca i8, align 64  %b = alloca i8, i64 %n
             call preserve_nonecc void %g(ptr %a, ptr %b) ret void }",
            "takes r15",
        ),
    ];
    all_pass(cases.map(|(text, words)| is_refused(Arch::X86_64, "ll", text, words)))
}
