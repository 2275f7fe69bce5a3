//! Programs for Windows, which run under wine.

use super::{LEVELS, RUN_LIMIT, Workshop, all_pass};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{Arch, capture, check, llvm_tool, repository, wine};
use std::path::{Path, PathBuf};
use std::process::Command;

const CHORDAL: &str = env!("CARGO_BIN_EXE_chordal");

fn source(name: &str) -> PathBuf {
    repository().join("tests/windows").join(name)
}

/// What `chordal cc` makes of a source, by way of assembly text if `as_text`.
fn object(shop: &Workshop, source: &Path, flags: &[&str], as_text: bool) -> Result<PathBuf> {
    let (made, target) = (shop.new_path(if as_text { "s" } else { "o" }), format!("--target={}", shop.arch()));
    let mut cc = Command::new(CHORDAL);
    cc.env("CHORDAL_VERIFY", "1").args(["cc", &target, if as_text { "-S" } else { "-c" }]);
    check(cc.args(flags).arg(source).arg("-o").arg(&made))?;
    if !as_text {
        return Ok(made);
    }
    let assembled = shop.new_path("o");
    let mut assembler = if shop.arch() == Arch::X86_64WindowsGnu { shop.tools.gcc() } else { shop.tools.clang() };
    check(assembler.arg("-c").arg(made).arg("-o").arg(&assembled))?;
    Ok(assembled)
}

/// Each level as an object, and one as text.
const WAYS: [(&str, bool); 3] = [("-O0", false), ("-O2", false), ("-O2", true)];

#[test]
fn cases() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64WindowsGnu)?;
    all_pass(CASES.split_whitespace().flat_map(|name| {
        LEVELS.map(|level| {
            let source = repository().join("tests/cases").join(name).with_extension("c");
            let expected = std::fs::read_to_string(source.with_extension("expected"))?;
            let object = shop.compile_c(&source, level, &[])?;
            shop.expect_output(&[&object], &expected).with_context(|| format!("{name} at -O{level}"))
        })
    }))
}

/// Those about calls and frames that count neither on a `long` of 64 bits nor on POSIX.
const CASES: &str = "computed_goto float_conversion large_frame long_double_stack narrow_args setjmp_live_values \
    short_vector_results struct_return switch_edges tail_call_structs tail_calls unwind_frames varargs_spill wide_int_args";

#[test]
fn unwinds_at_every_instruction() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64WindowsGnu)?;
    let stepper = shop.gcc(&source("stepper.c"), &["-O1"])?;
    all_pass(WAYS.map(|(level, as_text)| {
        // Wine 8 does not take a jump for the end of an epilogue, as Windows does.
        let frames = object(&shop, &source("frames.c"), &[level, "-fno-optimize-sibling-calls"], as_text)?;
        shop.expect_output(&[&stepper, &frames], "11 shapes\n").with_context(|| format!("{level}, as text: {as_text}"))
    }))
}

#[test]
fn exceptions_threads_groups_and_a_dll() -> Result<()> {
    const EXPECTED: &str =
        "first second third fourth\n17 6 6\n2 3 0\n7 200\n~count ~count 2\n~count ~main thrown 2.5\n5 1\n";
    all_pass(WAYS.map(|(level, as_text)| {
        let shop = Workshop::new(Arch::X86_64WindowsGnu)?;
        let part = |part| object(&shop, &source("program.cpp"), &[level, "-g", "-DWIN32_LEAN_AND_MEAN", part], as_text);
        let (library, program) = (shop.new_path("dll"), shop.new_path("exe"));
        check(shop.tools.gnu_tool("g++").args(["-shared", "-static"]).arg(part("-DPART=0")?).arg("-o").arg(&library))?;
        let inputs = [part("-DPART=1")?, part("-DPART=2")?, library];
        check(llvm_tool("llvm-dwarfdump").arg("--verify").arg(&inputs[1]))?;
        check(shop.tools.gnu_tool("g++").arg("-static").args(inputs).arg("-o").arg(&program))?;
        let output = check(&mut wine(&program))?.replace("\r\n", "\n");
        ensure!(output == EXPECTED, "at {level}, as text: {as_text}, the program prints\n{output}");
        Ok(())
    }))
}

#[test]
fn links_in_the_manner_of_msvc() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64WindowsMsvc)?;
    all_pass(WAYS.map(|(level, as_text)| {
        let part = |part| object(&shop, &source("freestanding.cpp"), &[level, "-g", part], as_text);
        let program = shop.new_path("exe");
        let mut linker = llvm_tool("lld-link");
        linker.args(["-entry:start", "-subsystem:console", "-nodefaultlib"]).arg(format!("-out:{}", program.display()));
        check(linker.args([part("-DPART=1")?, part("-DPART=2")?]).arg("/usr/x86_64-w64-mingw32/lib/libkernel32.a"))?;
        let status = capture(&mut wine(&program), RUN_LIMIT)?.status;
        ensure!(status.code() == Some(10 + 2 + 3 + 8 + 4), "at {level}, as text: {as_text}, it ends with {status}");
        Ok(())
    }))
}

#[test]
fn from_the_builder() -> Result<()> {
    use chordal::{Builder, Compiler, Emit, Options, Signature, Type};
    let shop = Workshop::new(Arch::X86_64WindowsGnu)?;
    let mut b = Builder::new(shop.arch());
    let triple = Type::structure([Type::I8, Type::I8, Type::I8]);
    for (name, ty) in [("wide", Type::I128), ("extended", Type::LongDouble), ("odd", triple), ("truth", Type::Bool)] {
        let signature = Signature::new([Type::F64, ty.clone()], ty);
        let theirs = b.declare_function(&format!("their_{name}"), signature.clone());
        let ours = b.declare_function(name, signature);
        b.begin_function(ours);
        let arguments = [b.param(0), b.param(1)];
        let result = b.call(theirs, &arguments);
        b.ret(result);
        b.end_function();
    }
    let object = shop.write("o", Compiler::new(Options::default())?.compile(b.finish()?, Emit::Object)?)?;
    let peer = "#include <stdio.h>\n typedef struct { char a, b, c; } Odd;\n\
        #define PAIR(T, name, change) T name(double, T); T their_##name(double d, T x) { change; return x; }\n\
        PAIR(__int128, wide, x += (int)d) PAIR(long double, extended, x *= d) PAIR(Odd, odd, x.c += d)\n\
        PAIR(_Bool, truth, x = !x)\n\
        int main() { __int128 w = wide(2, (__int128)5 << 64);\n\
        printf(\"%d %d %g %d %d\\n\", (int)(w >> 64), (int)w, (double)extended(2, 1.25), odd(2, (Odd){1, 2, 3}).c, truth(0, 0)); }";
    shop.expect_output(&[&object, &shop.gcc(&shop.write("c", peer)?, &[])?], "5 2 2.5 5 1\n")
}

#[test]
fn with_flags_and_the_system_assembler() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64WindowsGnu)?;
    let text = "#include <stdio.h>\n _Alignas(64) int common[3]; char small;\n\
        #ifdef TEXT\n __asm__(\".text; .p2align 2\");\n #endif\n\
        int main() { char a[32]; sprintf(a, \"%d\", (int)((size_t)common % 64) + common[2] + small); return puts(a) < 0; }";
    let source = shop.write("c", text)?;
    all_pass(["-DOBJECT", "-DTEXT"].map(|way| {
        let flags = ["-O1", "-fcommon", "-ffunction-sections", "-fdata-sections", "-fstack-protector-all", way];
        shop.expect_output(&[&object(&shop, &source, &flags, false)?, Path::new("-lssp")], "0\n")
    }))
}

#[test]
fn from_qbe() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64WindowsGnu)?;
    let text = "type :pair = { l, d }\n\
        data $format = { b \"%d %g %g\\n\", b 0 }\n\
        function d $second(:pair %p) {\n@start\n%a =l add %p, 8\n%d =d loadd %a\nret %d\n}\n\
        export function w $main() {\n@start\n%p =l alloc8 16\n%q =l add %p, 8\nstored d_2.5, %q\n\
        %d =d call $second(:pair %p)\ncall $printf(l $format, ..., w 7, d %d, d d_0.5)\nret 0\n}\n";
    let assembly = shop.new_path("s");
    check(Command::new(CHORDAL).args(["qbe", "-t", "amd64_win", "-o"]).arg(&assembly).arg(shop.write("ssa", text)?))?;
    shop.expect_output(&[&assembly], "7 2.5 0.5\n")
}

#[test]
fn what_windows_lacks_is_refused_by_name() -> Result<()> {
    let (gnu, msvc) = (Arch::X86_64WindowsGnu, Arch::X86_64WindowsMsvc);
    let refusals = [
        (gnu, "-O0", "__attribute__((sysv_abi)) void f() {}", "x86_64_sysvcc"),
        (gnu, "-O0", "void *f() { return __builtin_return_address(1); }", "return address of a caller"),
        (gnu, "-O0", "void f(void **b) { __builtin_longjmp(b, 1); }", "__builtin_longjmp"),
        (gnu, "-fzero-call-used-regs=used", "int f(int a) { return a; }", "clearing registers"),
        (msvc, "-fstack-protector-all", "void f() {}", "stack protector"),
        (msvc, "-gcodeview", "void f() {}", "CodeView"),
        (msvc, "-fexceptions", "void g(); void f() { try { g(); } catch (...) {} }", "catchswitch"),
    ];
    all_pass(refusals.map(|(arch, flag, text, named)| {
        let shop = Workshop::new(arch)?;
        let module = shop.new_path("ll");
        let mut clang = shop.tools.clang();
        check(clang.args(["-w", "-S", "-emit-llvm", flag]).arg(shop.write("cpp", text)?).arg("-o").arg(&module))?;
        let error = shop.compile(&module, 0).err().with_context(|| format!("`{text}` is accepted"))?;
        ensure!(format!("{error:#}").contains(named), "`{text}`: {error:#}");
        Ok(())
    }))
}
