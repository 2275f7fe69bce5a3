//! What only x86 has, in both modes.

use super::{LEVELS, Workshop};
use anyhow::{Context, Result, ensure};
use chordal::Cpu;
use chordal_testkit::{Arch, capture, check, check_within, repository};
use std::path::{Path, PathBuf};
use std::process::Command;

on_later_processors!(extensions: x86_64_v2 x86_64_v3 i686_v3);

/// What a program of `tests/x86` prints if none of its checks fails.
const PASSED: &str = "done\n";

pub(super) fn source(name: &str) -> PathBuf {
    repository().join("tests/x86").join(name)
}

fn in_each_mode(test: impl Fn(&Workshop, u8) -> Result<()>) -> Result<()> {
    for arch in [Arch::X86_64, Arch::I686] {
        let shop = Workshop::new(arch)?;
        LEVELS.into_iter().try_for_each(|level| test(&shop, level).with_context(|| format!("{arch} at -O{level}")))?;
    }
    Ok(())
}

fn run(name: &str, flags: &[&str]) -> Result<()> {
    in_each_mode(|shop, level| shop.expect_output(&[&shop.compile_c(&source(name), level, flags)?], PASSED))
}

/// `chordal build` with no other program within its reach.
fn build_alone(shop: &Workshop, module: &Path, object: &Path) -> Command {
    let mut chordal = Command::new(env!("CARGO_BIN_EXE_chordal"));
    chordal
        .env("PATH", "")
        .arg("build")
        .arg(module)
        .args(["--verify", "--target", shop.arch().triple(), "-o"])
        .arg(object);
    chordal
}

#[test]
fn inline_assembly_needs_no_assembler() -> Result<()> {
    in_each_mode(|shop, level| {
        let (module, object) = (shop.new_path("ll"), shop.new_path("o"));
        check(
            shop.tools
                .clang()
                .args(["-fPIE", "-S", "-emit-llvm", "-O1"])
                .arg(source("assembly.c"))
                .arg("-o")
                .arg(&module),
        )?;
        check(build_alone(shop, &module, &object).arg(format!("-O{level}")))?;
        shop.expect_output(&[&object], PASSED)
    })
}

#[test]
fn other_assembly_goes_to_the_assembler() -> Result<()> {
    run("assembler.c", &[])
}

#[test]
fn rust_assembly_in_intel_syntax() -> Result<()> {
    let shop = Workshop { cpu: Some(Cpu::X86_64V3), ..Workshop::new(Arch::X86_64)? };
    for (level, needs_assembler) in LEVELS.into_iter().flat_map(|level| [(level, false), (level, true)]) {
        let (module, object) = (shop.new_path("ll"), shop.new_path("o"));
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--emit=llvm-ir", "-Cpanic=abort", "-O", "--target=x86_64-unknown-linux-gnu"]);
        check(
            rustc.args(needs_assembler.then_some("--cfg=assembler")).arg(source("assembly.rs")).arg("-o").arg(&module),
        )?;
        let mut build = build_alone(&shop, &module, &object);
        build.envs(std::env::var_os("PATH").filter(|_| needs_assembler).map(|path| ("PATH", path)));
        check(build.arg(format!("-O{level}")))?;
        shop.expect_output(&[&object], PASSED)?;
    }
    Ok(())
}

/// Each compiler makes the callees, and the other the callers.
#[test]
fn avx_registers_pass_between_compilers() -> Result<()> {
    in_each_mode(|shop, level| {
        let shop = Workshop { cpu: Some(Cpu::X86_64V3), ..Workshop::new(shop.arch())? };
        let file = source("avx_conventions.c");
        for [ours, theirs] in [["-DCALLEES", "-DCALLERS"], ["-DCALLERS", "-DCALLEES"]] {
            let ours = shop.compile_c(&file, level, &["-mavx", "-DROOM=size*extent", ours])?;
            shop.expect_output(&[&ours, &shop.clang(&file, &["-O1", "-mavx", "-DROOM=1", theirs])?], PASSED)?;
        }
        Ok(())
    })
}

#[test]
fn operands_of_256_bits() -> Result<()> {
    let shop = Workshop { cpu: Some(Cpu::X86_64V3), ..Workshop::new(Arch::X86_64)? };
    for level in LEVELS {
        shop.expect_output(&[&shop.compile_c(&source("wide_operands.c"), level, &["-mavx2"])?], PASSED)?;
    }
    Ok(())
}

#[test]
fn alternatives_follow_the_syntax() -> Result<()> {
    run("alternatives.c", &["-masm=att"])?;
    run("alternatives.c", &["-masm=intel"])
}

#[test]
fn outputs_of_asm_goto_reach_its_labels() -> Result<()> {
    run("goto_outputs.c", &[])
}

#[test]
fn bad_assembly_is_named() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64)?;
    let cases = [
        (r#"call void asm sideeffect "nop $1", "r"(i32 %a)"#, "it has no operand `1`"),
        (r#"call void asm sideeffect "nop ${0:j}", "r"(i32 %a)"#, "operand 0 cannot have the modifier `j`"),
        (r#"call void asm sideeffect "nop", "y"(i32 %a)"#, "the constraint `y` is not supported"),
        (r#"call void asm sideeffect "nop", "I"(i32 99)"#, "cannot meet the constraint `I`"),
        (r#"call void asm sideeffect "nop", "{cr3}"(i32 %a)"#, "the constraint `{cr3}` is not supported"),
        (r#"call void asm sideeffect "nop", "{ah}"(i8 1)"#, "the constraint `{ah}` is not supported"),
        (r#"call void asm sideeffect "nop", "{k1}"(i32 %a)"#, "cannot meet the constraint `{k1}`"),
        (r#"call void asm sideeffect "nop", "x"(<8 x i32> zeroinitializer)"#, "no register here holds i32x8"),
        (r#"call void asm sideeffect inteldialect "call ${0:c}", "s"(ptr @shl)"#, "`shl` cannot name a symbol"),
        (r#"call void asm sideeffect "nop", "~{rbp}"()"#, "uses rbp, which this function's frame needs"),
    ];
    for (statement, message) in cases {
        let module = shop.write(
            "ll",
            format!(
                "define void @f(i32 %a) \"frame-pointer\"=\"all\" {{\n{statement}\nret void\n}}\ndeclare void @shl()\n"
            ),
        )?;
        let output = capture(&mut build_alone(&shop, &module, &shop.new_path("o")), super::RUN_LIMIT)?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.code() == Some(1) && said.contains(message), "{statement} gives {said}");
    }
    Ok(())
}

#[test]
fn assembly_marks_spill_slots_and_no_others() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64)?;
    let module = shop.write(
        "ll",
        "declare void @g()\ndefine double @f(double %a) {\n%variable = alloca i32\nstore volatile i32 1, ptr %variable\n\
         call void @g()\nret double %a\n}\n",
    )?;
    let text = check(build_alone(&shop, &module, Path::new("-")).args(["--emit", "asm"]))?;
    let on_stack = text.lines().filter(|line| line.contains("(%rsp)") && line.starts_with("\tmov"));
    let mut marks: Vec<&str> = on_stack.map(|line| line.split_once("# ").map_or("", |(_, mark)| mark)).collect();
    marks.sort_unstable();
    ensure!(marks == ["", "Reload", "Spill"], "{text}");
    Ok(())
}

#[test]
fn conversions_switch_the_rounding_mode() -> Result<()> {
    run("rounding.c", &[])
}

#[test]
fn intrinsics() -> Result<()> {
    run("intrinsics.c", &["-msse2"])
}

#[test]
fn intrinsics_keep_their_places() -> Result<()> {
    in_each_mode(|shop, level| {
        let program = shop.new_path("out");
        shop.tools.link([shop.compile_c(&source("state.c"), level, &["-msse2", "-g"])?], &program)?;
        let output = check_within(&mut shop.tools.command_at_level_3(&program), super::RUN_LIMIT)?;
        ensure!(output == PASSED, "{output}");
        Ok(())
    })
}

#[cfg(target_arch = "x86_64")]
#[test]
fn intrinsics_run_in_the_jit_without_an_assembler() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64)?;
    let module = shop.clang_module(&source("intrinsics.c"), 2, &[])?;
    let output = check(Command::new(env!("CARGO_BIN_EXE_chordal")).env("PATH", "").arg("run").arg(module))?;
    ensure!(output == PASSED, "{output}");
    Ok(())
}

#[test]
fn carries_and_tests_stay_in_the_flags() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64)?;
    let code = "#include <immintrin.h>\ntypedef unsigned long long word;\n\
        void add(word *restrict to, word *a, word *b) {\n\
          _addcarry_u64(_addcarry_u64(_addcarry_u64(0, a[0], b[0], to), a[1], b[1], to + 1), a[2], b[2], to + 2); }\n\
        word draw(void) { word bits; while (!_rdrand64_step(&bits)) {} return bits; }\n\
        __m128i *find(__m128i *at, __m128i bits) { while (_mm_testz_si128(bits, *at)) at++; return at; }";
    let module = shop.clang_module(&shop.write("c", code)?, 2, &["-msse4.1", "-mrdrnd"])?;
    let text = check(build_alone(&shop, &module, Path::new("-")).args(["-O2", "--emit", "asm"]))?;
    let count = |start: &str| text.lines().filter(|line| line.trim_start().starts_with(start)).count();
    ensure!(count("adcq") == 2 && count("ptest") > 0 && count("set") + count("bt") + count("test") == 0, "{text}");
    Ok(())
}

#[test]
fn shuffles() -> Result<()> {
    run("shuffles.c", &[])
}

fn extensions(shop: &Workshop) -> Result<()> {
    let flags = ["-msse2", if shop.cpu == Some(Cpu::X86_64V3) { "-DFUSES=1" } else { "-DFUSES=0" }];
    for (name, level) in
        ["extensions.c", "shuffles.c", "intrinsics.c"].into_iter().flat_map(|name| LEVELS.map(|level| (name, level)))
    {
        let object = shop.compile_c(&source(name), level, &flags)?;
        shop.expect_output(&[&object], PASSED).with_context(|| format!("{name} at -O{level}"))?;
    }
    Ok(())
}

#[test]
fn atomic_pairs_need_no_library() -> Result<()> {
    in_each_mode(|shop, level| {
        let program = shop.new_path("out");
        shop.tools.link([shop.compile_c(&source("pair_atomics.c"), level, &["-mcx16"])?], &program)?;
        let output = check_within(&mut shop.tools.command(&program), super::RUN_LIMIT)?;
        ensure!(output == PASSED, "{output}");
        Ok(())
    })
}

#[test]
fn conventions_agree_with_gcc() -> Result<()> {
    in_each_mode(|shop, level| {
        let both = source("conventions.c");
        shop.expect_output(&[&shop.compile_c(&both, level, &["-msse2"])?, &shop.gcc(&both, &["-DCALLEE"])?], PASSED)?;
        let caller = shop.gcc(&both, &["-O1", "-fomit-frame-pointer"])?;
        shop.expect_output(&[&caller, &shop.compile_c(&both, level, &["-msse2", "-DCALLEE"])?], PASSED)
    })
}
