//! Every function of `arm_neon.h` and `arm_fp16.h`, run beside LLVM's code for it.

use crate::programs::intrinsics::{all_are_reached, calls_agree, is_refused};
use crate::programs::{LEVELS, Workshop, all_pass};
use anyhow::{Result, ensure};
use chordal_ir::intrinsic::aarch64::ROWS;
use chordal_testkit::header::{DRIVER, Header, neon};
use chordal_testkit::{Arch, check};

/// Armv8.2 with its optional extensions, and the complex numbers and roundings of later versions.
const FLAGS: &[&str] =
    &["-march=armv8.5-a+crypto+sha3+sm4+fp16+fp16fml+i8mm", "-ffp-contract=off", "-fno-strict-aliasing"];

/// clang 22's headers have more than this, so fewer would mean that their text was misread.
const FEWEST_FUNCTIONS: usize = 4400;

/// LLVM fills these results with zeros above their 16 bits, so that a negative number comes out positive.
const WRONG_IN_LLVM: [&str; 2] = ["vcvth_n_s32_f16", "vcvth_n_s64_f16"];

#[test]
fn a_negative_half_converts_to_a_negative_word() -> Result<()> {
    let workshop = Workshop::new(Arch::Aarch64)?;
    let source = "#include <arm_fp16.h>\n#include <stdio.h>\nvolatile float16_t x = -1.5;\n\
        int main(void) { printf(\"%d %ld\", vcvth_n_s32_f16(x, 1), vcvth_n_s64_f16(x, 4)); }";
    let source = workshop.write("c", source)?;
    all_pass(LEVELS.map(|level| workshop.expect_output(&[&workshop.compile_c(&source, level, FLAGS)?], "-3 -24")))
}

#[test]
fn every_function_agrees_with_llvm() -> Result<()> {
    let workshop = Workshop::new(Arch::Aarch64)?;
    let header = Header { tools: workshop.tools, includes: include_str!("neon.h"), flags: FLAGS };
    let mut functions = neon::functions(&header.text()?);
    ensure!(functions.len() >= FEWEST_FUNCTIONS, "only {} functions were found", functions.len());
    functions.retain(|function| !WRONG_IN_LLVM.contains(&&*function.name));
    let calls = header.calls(functions)?;
    let module = workshop.clang_module(&workshop.write("c", header.program(&calls))?, 2, FLAGS)?;

    all_are_reached(ROWS.iter().map(|row| format!("aarch64.{}", row.name)), std::slice::from_ref(&module))?;

    let theirs = workshop.new_path("o");
    check(workshop.tools.llc().args(["-O0", "-global-isel=0", "-filetype=obj"]).arg(&module).arg("-o").arg(&theirs))?;
    let driver = workshop.gcc(&workshop.write("c", DRIVER)?, &["-O2"])?;
    let expected = workshop.output(&[&theirs, &driver])?;
    ensure!(expected.lines().count() == calls.len(), "the driver left out calls");
    all_pass(LEVELS.map(|level| {
        let output = workshop.output(&[&workshop.compile(&module, level)?, &driver])?;
        calls_agree(&output, &expected, level)
    }))
}

#[test]
fn a_call_that_no_instruction_has_is_refused() -> Result<()> {
    let workshop = Workshop::new(Arch::Aarch64)?;
    let wrong_types = "does not take or give these types";
    let (long, word) = (("<2 x i64>", "%v"), ("i32", "%n"));
    let calls = [
        (long.0, "neon.uabd.v2i64", &[long, long][..], wrong_types),
        (long.0, "neon.fmax.v2i64", &[long, long], wrong_types),
        (long.0, "neon.vsli.v2i64", &[long, long, (word.0, "64")], wrong_types),
        (long.0, "neon.vsri.v2i64", &[long, long, word], wrong_types),
        (long.0, "neon.sqshlu.v2i64", &[long, (long.0, "<i64 1, i64 2>")], wrong_types),
        (word.0, "neon.uaddlv.i32.i32", &[word], wrong_types),
        ("{ i32, i32 }", "neon.ld2.i32.p0", &[("ptr", "null")], wrong_types),
        (long.0, "crypto.rax1", &[long, long], "sha3"),
        (long.0, "crypto.addp.v2i64", &[long, long], "crypto.addp"),
        (long.0, "neon.addp.more.v2i64", &[long, long], "addp.more"),
    ];
    all_pass(calls.map(|(ty, name, arguments, message)| {
        is_refused(&workshop, ty, &format!("aarch64.{name}"), arguments, message)
    }))
}
