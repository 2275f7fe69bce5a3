//! How the processor is chosen: by `--cpu`, by the input, and for `run` by the host.

use crate::project::Project;
use chordal_ir::{Features, InstructionSet, Model};

/// Functions that show in their assembly whether they may use POPCNT.
const COUNTS: &str = r#"target triple = "x86_64-linux-gnu"
define internal i32 @chosen(i32 %a) "target-features"="+popcnt" {
  %n = call i32 @llvm.ctpop.i32(i32 %a)
  ret i32 %n
}
define i32 @plain(i32 %a) {
  %n = call i32 @llvm.ctpop.i32(i32 %a)
  %m = call i32 @chosen(i32 %n)
  ret i32 %m
}
declare i32 @llvm.ctpop.i32(i32)
"#;

/// Exits with 11 if the product was fused with the sum, which keeps its last bit, and otherwise with 10.
const FUSES: &str = "define i32 @main(i32 %count) {
  %one = sitofp i32 %count to double
  %a = fadd double %one, 0x3E10000000000000
  %rest = call double @llvm.fmuladd.f64(double %a, double %a, double 0xBFF0000000800000)
  %kept = fcmp one double %rest, 0.0
  %status = select i1 %kept, i32 11, i32 10
  ret i32 %status
}
declare double @llvm.fmuladd.f64(double, double, double)
";

#[test]
fn each_function_has_its_own_features_unless_the_command_names_a_processor() {
    let project = Project::new(&[("counts.ll", COUNTS)]);
    project.run("chordal build counts.ll --emit ir -o counts.cir");
    for (flags, expected) in [("", 1), ("--cpu x86-64", 0), ("--cpu x86-64-v2 -O1", 2), ("--cpu x86-64-v3 -O0", 2)] {
        for input in ["counts.ll", "counts.cir"] {
            let text = project.run(&format!("chordal build {input} {flags} --emit asm -o -"));
            assert_eq!(text.matches("popcntl").count(), expected, "{input} {flags}\n{text}");
        }
    }
}

#[test]
fn a_name_and_a_list_of_features_combine() {
    let project = Project::new(&[]);
    for (attributes, expected) in [
        (r#""target-cpu"="nehalem""#, "sse3 ssse3 sse4_1 sse4_2 crc32 popcnt"),
        (
            r#""target-features"="-sse4.2,-bmi" "target-cpu"="x86-64-v3""#,
            "sse3 ssse3 sse4_1 crc32 popcnt bmi2 lzcnt movbe xsave",
        ),
        (r#""target-features"="+fma,-avx,+lzcnt,+sha""#, "sse3 ssse3 sse4_1 sse4_2 lzcnt sha"),
        (r#""target-cpu"="future" "target-features"="-bmi,+bmi""#, "bmi"),
    ] {
        project.write("f.ll", format!("define void @f() #0 {{\nret void\n}}\nattributes #0 = {{ {attributes} }}\n"));
        let text = project.run("chordal build f.ll -O0 --target x86_64-linux-gnu --emit ir");
        assert!(text.contains(&format!("@f() {expected} {{")), "{attributes}\n{text}");
    }
}

/// The extensions that `chordal build ARGUMENTS` gives each function, as words of `.cir`.
fn extensions(project: &Project, arguments: &str) -> Vec<String> {
    let text = project.run(&format!("chordal build {arguments} -O0 --emit ir -o -"));
    let is_extension = |word: &&str| Features::from_name(&word.to_uppercase()).is_some();
    let headers = text.lines().filter(|line| line.ends_with('{'));
    headers.map(|line| line.split(' ').filter(is_extension).collect::<Vec<_>>().join(" ")).collect()
}

/// clang spells out the extensions of a processor, which must be those that its bare name gives.
#[test]
fn each_processor_has_the_extensions_that_clang_gives_it() {
    let project = Project::new(&[]);
    for (isa, triple, key) in
        [(InstructionSet::I686, "i686-linux-gnu", "arch"), (InstructionSet::Aarch64, "aarch64-linux-gnu", "cpu")]
    {
        // clang does not take the aliases that are spelled with underscores, nor `generic` for x86.
        let names: Vec<_> =
            Model::all(isa).skip(1).map(|model| model.name).filter(|name| !name.contains('_')).collect();
        let (mut source, mut bare) = (String::new(), String::new());
        for (index, name) in names.iter().enumerate() {
            let key = if name.starts_with("armv") { "arch" } else { key };
            source += &format!("__attribute__((target(\"{key}={name}\"))) void f{index}(void) {{}}\n");
            bare += &format!("define void @f{index}() \"target-cpu\"=\"{name}\" {{\nret void\n}}\n");
        }
        project.write("all.c", source);
        project.write("bare.ll", bare);
        project.run(&format!(
            "clang-22 --target={triple} -S -emit-llvm all.c -o - | sed 's/\"target-cpu\"/\"was\"/' > all.ll"
        ));
        let [spelled, named] =
            ["all.ll", "bare.ll"].map(|file| extensions(&project, &format!("{file} --target {triple}")));
        assert_eq!((spelled.len(), named.len()), (names.len(), names.len()));
        let differences: Vec<_> = names.iter().zip(spelled.iter().zip(&named)).filter(|(_, (a, b))| a != b).collect();
        assert!(differences.is_empty(), "{differences:#?}");
    }
}

#[test]
fn the_command_takes_a_name_and_single_extensions() {
    let project = Project::new(&[("f.ll", "define void @f() {\nret void\n}\n")]);
    for (isa, cpu, expected) in [
        ("x86_64", "core2+aes+sha", "aes sse3 ssse3 sha"),
        ("i686", "haswell+nossse3+nobmi2", "sse3 crc32 popcnt bmi lzcnt movbe xsave pclmul rdrnd"),
        ("x86_64", "generic+aes", "aes"),
        ("aarch64", "generic+aes", "aes"),
        ("aarch64", "generic+lse+sha3", "lse sha2 sha3"),
        ("aarch64", "generic+v8.2a+nolse", "crc rdm"),
        ("aarch64", "neoverse-n1+nocrypto+bf16", "crc lse rdm dotprod fullfp16 rcpc bf16"),
        ("riscv64", "generic", ""),
    ] {
        project.run(&format!("chordal build f.ll --target {isa}-linux-gnu --cpu {cpu} --emit ir -o f.cir"));
        assert_eq!(extensions(&project, "f.cir"), [expected], "{cpu}");
    }
    let build = "chordal build f.ll --target x86_64-linux-gnu --cpu";
    project.exits(
        &format!("{build} haswell+lse"),
        2,
        "unknown extension `lse` of `haswell`; the known extensions are aes,",
    );
    project.exits(&format!("{build} generic+lse"), 2, "`generic+lse` is for AArch64, but the target is x86_64");
}

/// The helpers are forced inline or pass AVX registers, and `main` calls none of them on a processor that lacks them.
#[test]
#[cfg(target_arch = "x86_64")]
fn code_behind_a_test_keeps_its_own_extensions() {
    let project = Project::new(&[("dispatch.c", include_str!("../../../../../tests/x86/dispatch.c"))]);
    let chordal = env!("CARGO_BIN_EXE_chordal");
    project.run("clang-22 -O1 -Xclang -disable-llvm-passes -S -emit-llvm dispatch.c");
    for flags in ["-O0", "-O2", "-O0 --cpu x86-64", "-O2 --cpu x86-64"] {
        project.run(&format!("chordal build dispatch.ll {flags} --verify -o dispatch.o && gcc dispatch.o -o dispatch"));
        for runner in ["", "qemu-x86_64 -cpu Conroe", "qemu-x86_64 -cpu max"] {
            assert_eq!(project.run(&format!("{runner} ./dispatch")), "done\n", "{runner} {flags}");
        }
    }
    assert_eq!(project.run(&format!("qemu-x86_64 -cpu Conroe {chordal} run dispatch.ll")), "done\n");
    assert_eq!(project.run("chordal run dispatch.ll"), "done\n");
}

#[test]
fn avx_registers_need_avx() {
    let project = Project::new(&[("f.cir", "func @f(%v: f32x8 avx_registers) {\n  return\n}\n")]);
    let build = "chordal build f.cir --target x86_64-linux-gnu";
    project.exits(build, 1, "passing a vector in an AVX register needs the extension `avx`");
    project.run(&format!("{build} --cpu sandybridge"));
}

#[test]
fn a_processor_that_is_unknown_or_of_another_target_is_a_usage_error() {
    let project = Project::new(&[("main.ll", FUSES)]);
    project.exits(
        "chordal build main.ll --cpu pentium",
        2,
        "unknown processor `pentium`; the known processors are x86-64,",
    );
    let foreign = "chordal build main.ll --target riscv64-linux-gnu --cpu";
    project.exits(&format!("{foreign} x86-64-v3"), 2, "`x86-64-v3` is for x86-64 and i686, but the target is riscv64");
    project.exits(&format!("{foreign} native"), 2, "does not run riscv64-linux-gnu");
    project.run("test ! -e main.o");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn run_compiles_for_the_processor_that_it_runs_on() {
    let project = Project::new(&[("main.ll", FUSES)]);
    let chordal = env!("CARGO_BIN_EXE_chordal");
    project.write("asks.ll", FUSES.replace("%count) {", r#"%count) "target-features"="+fma" {"#));
    for (processor, flags, expected) in [
        ("max", "main.ll", 10),
        ("max", "main.ll --cpu native", 11),
        ("max", "asks.ll", 11),
        ("max", "asks.ll --cpu x86-64-v2", 10),
        ("Nehalem", "asks.ll", 10),
    ] {
        let status = project.run(&format!("qemu-x86_64 -cpu {processor} {chordal} run {flags}; echo $?"));
        assert_eq!(status, format!("{expected}\n"), "{processor} {flags}");
    }
    project.exits(&format!("qemu-x86_64 -cpu Nehalem {chordal} run main.ll --cpu x86-64-v3"), 1, "cannot run code");
}

#[test]
fn march_brings_the_new_instructions_and_leaves_no_sse_without_vex() {
    let source = include_str!("../../../../../tests/x86/extensions.c");
    let project =
        Project::new(&[("extensions.c", source), ("check.h", include_str!("../../../../../tests/x86/check.h"))]);
    let assembly = |flags| {
        project.run(&format!("chordal cc --target=x86_64-linux-gnu -O2 -DFUSES=1 {flags} -S extensions.c -o -"))
    };
    let [baseline, some, all] = ["", "-mbmi -msse4.1", "-march=x86-64-v3"].map(assembly);
    let with_some = ["andn", "blsr", "blsi", "roundsd"];
    let others = ["bzhi", "shlx", "shrx", "sarx", "rorx", "mulx", "movbe", "popcnt", "lzcnt", "vfmadd", "vfnmsub"];
    for mnemonic in with_some.into_iter().chain(others) {
        let found = [&baseline, &some, &all].map(|text| text.contains(mnemonic));
        assert_eq!(found, [false, with_some.contains(&mnemonic), true], "{mnemonic}");
    }
    assert_eq!(all.lines().find(|line| line.contains("%xmm") && !line.starts_with("\tv")), None);
}
