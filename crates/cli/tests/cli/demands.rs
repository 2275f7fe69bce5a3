//! What a source, a flag or a module demands of the code is honoured, or refused by name.

use crate::project::Project;
use chordal::{Arch, Compiler, Format, Options};
use chordal_testkit::{Toolchain, capture};
use std::time::Duration;

/// The assembly of a C source.
fn assembly(source: &str, arch: Arch, flags: &str) -> String {
    Project::new(&[("a.c", source)]).run(&format!("chordal cc --target={arch} -O2 {flags} -S a.c -o -"))
}

/// How many lines of `assembly` start with one of these mnemonics and name `symbol`.
fn count(assembly: &str, mnemonics: &[&str], symbol: &str) -> usize {
    let starts = |line: &&str| line.split_whitespace().next().is_some_and(|word| mnemonics.contains(&word));
    assembly.lines().filter(starts).filter(|line| line.contains(symbol)).count()
}

const CALLS: &[&str] = &["call", "calll", "callq", "bl"];

#[test]
fn tail_calls_can_be_forbidden() {
    let source = "#pragma GCC visibility push(hidden)
        int callee(int); __attribute__((not_tail_called)) int callee_too(int);
        static int through(int x) { return callee(x); }
        static int through_too(int x) { return callee_too(x); }
        int by_callee(int x) { return callee_too(x); }
        int by_inlined_callee(int x) { return through_too(x); }
        __attribute__((disable_tail_calls)) int by_caller(int x) { return callee(x); }
        __attribute__((disable_tail_calls)) int by_caller_of_inlined(int x) { return through(x); }
        int callee_three(void); int free_to_jump(void) { return callee_three(); }";
    for arch in Arch::ALL {
        assert_eq!(count(&assembly(source, arch, ""), CALLS, "callee"), 4, "{arch}");
        assert_eq!(count(&assembly(source, arch, "-fno-optimize-sibling-calls"), CALLS, "callee"), 5, "{arch}");
    }
}

#[test]
fn calls_can_be_kept_apart() {
    let source = "ATTRIBUTE _Noreturn void fail(int, int, int, int, int, int);
        void f(int *p) { for (;; p++) switch (*p) { case 1: *p = 7; fail(1, 2, 3, 4, 5, 6); case 9: p[1] = 8; fail(1, 2, 3, 4, 5, 6); } }";
    let calls = |flags| count(&assembly(source, Arch::X86_64, flags), CALLS, "fail");
    assert_eq!([calls("-DATTRIBUTE="), calls("'-DATTRIBUTE=__attribute__((nomerge))'")], [1, 2]);
}

#[test]
fn calls_can_avoid_the_plt() {
    let source = "#include <stdio.h>
        #include <string.h>
        struct large { char text[999]; } a = {\"through the GOT\"}, b;
        __attribute__((noinline)) int show(void) { return puts(b.text); }
        int main(void) { b = a; return show() < 0; }";
    let project = Project::new(&[("a.c", source)]);
    for arch in Arch::ALL {
        let relocations =
            |flags: &str| project.run(&format!("chordal cc --target={arch} -O2 {flags} a.c && readelf -rW a.out"));
        let lazy = |listing: String| {
            let is_helper_or_callee = |line: &&str| line.contains(" puts") || line.contains(" memcpy");
            listing.lines().filter(|line| line.contains("JUMP_SLOT")).filter(is_helper_or_callee).count()
        };
        assert_eq!([lazy(relocations("")), lazy(relocations("-fno-plt"))], [2, 0], "{arch}");
        let output = chordal_testkit::check(&mut Toolchain::new(arch).command(&project.path("a.out"))).unwrap();
        assert_eq!(output, "through the GOT\n");
    }
}

#[test]
fn switches_can_do_without_tables() {
    let calls: String = (0..12).map(|case| format!("case {case}: g({}); g(x); break;", case * case)).collect();
    let values: String = (0..12).map(|case| format!("case {case}: return {};", case * case * 37 % 101)).collect();
    let source = format!(
        "void g(int); void f(int x) {{ switch (x) {{ {calls} }} }} int h(int x) {{ switch (x) {{ {values} }} return 5; }}"
    );
    for arch in Arch::ALL {
        assert!(assembly(&source, arch, "").contains(".rodata"), "{arch}");
        assert!(!assembly(&source, arch, "-fno-jump-tables").contains(".rodata"), "{arch}");
    }
}

#[test]
fn a_trap_can_be_a_call() {
    let source = "void a(void) { __builtin_trap(); } void b(int x) { if (x) __builtin_trap(); }";
    for arch in Arch::ALL {
        assert_eq!(count(&assembly(source, arch, "-ftrap-function=my_trap"), CALLS, "my_trap"), 2, "{arch}");
    }
}

#[test]
fn a_forbidden_call_counts_only_if_it_is_left() {
    let source = r#"__attribute__((error("too long"))) void overflow(void);
        __attribute__((warning("unwise"))) void dubious(void);
        static inline void check(int n) { if (n > 8) overflow(); if (n > 4) dubious(); }
        void f(void) { check(N); }"#;
    let project = Project::new(&[("a.c", source)]);
    assert_eq!(project.exits("chordal cc -O2 -DN=4 -c a.c", 0, ""), "");
    let warning = "warning: in `f`: call to 'dubious' declared with 'warning' attribute: unwise\n";
    assert_eq!(project.exits("chordal cc -O2 -DN=5 -c a.c", 0, ""), warning);
    assert_eq!(project.exits("chordal cc -O2 -DN=5 -w -c a.c && rm a.o", 0, ""), "");
    for level in ["-O0", "-O2"] {
        let error = "call to 'overflow' declared with 'error' attribute: too long";
        project.exits(&format!("chordal cc {level} -DN=9 -c a.c"), 1, error);
    }
    assert_eq!(project.listing(), ["a.c"]);
}

#[test]
fn retained_symbols_outlive_the_linkers_collection() {
    let source = r#"#define KEPT __attribute__((used, retain))
        KEPT static const char kept_text[] = "v1.2.3";
        KEPT static int kept_zero;
        KEPT __attribute__((section("mine"))) int kept_in_section = 1;
        KEPT void kept_function(void) {}
        __attribute__((used)) static int dropped = 1;
        int main(void) { return 0; }"#;
    let project = Project::new(&[("a.c", source)]);
    for arch in Arch::ALL {
        for input in ["a.c", "a.s"] {
            let cc = format!("chordal cc --target={arch} -O2");
            let symbols = project.run(&format!("{cc} -S a.c && {cc} -Wl,--gc-sections {input} && llvm-nm-22 a.out"));
            assert_eq!((symbols.matches(" kept_").count(), symbols.contains("dropped")), (4, false), "{arch} {input}");
        }
    }
}

#[test]
fn sections_can_be_chosen_by_kind() {
    let source = r#"int plain_zero = 0;
        #pragma clang section bss = "my_bss" data = "my_data" rodata = "my_rodata" relro = "my_relro" text = "my_text"
        int zero; int data = 1; const int constant = 2; int *const pointer = &data; int code(void) { return 0; }
        __attribute__((section("own"))) int placed;"#;
    let project = Project::new(&[("a.c", source)]);
    let sections = |line: &str| {
        let listing = project.run(&format!("{line} -c a.c && llvm-nm-22 --format=sysv a.o"));
        let row = |line: &str| Some(format!("{}:{}", line.split_once('|')?.0.trim(), line.rsplit('|').next()?.trim()));
        listing.lines().filter_map(row).collect::<Vec<_>>().join(" ")
    };
    let expected =
        "code:my_text constant:my_rodata data:my_data placed:own plain_zero:.bss pointer:my_relro zero:my_bss";
    assert_eq!(sections("CHORDAL_CLANG=clang-14 chordal cc -O2"), expected);
    assert_eq!(sections("chordal cc -O2"), expected);
    assert!(project.run("readelf -SW a.o | grep my_bss").contains("NOBITS"));
    assert_eq!(sections("chordal cc -O2 -fno-zero-initialized-in-bss"), expected.replace(":.bss", ":.data"));
}

#[test]
fn a_variable_that_is_initialised_from_outside_is_read() {
    let module = "@v = internal externally_initialized global i32 1
        define i32 @f() {\n %v = load i32, ptr @v\n ret i32 %v\n}";
    let project = Project::new(&[("a.ll", module)]);
    assert!(project.run("chordal build --emit ir a.ll").contains("load @v"));
}

#[test]
fn code_for_less_than_the_baseline_is_refused() {
    let project = Project::new(&[("a.c", "struct s { long a[4]; }; void copy(struct s *d, struct s *s) { *d = *s; }")]);
    for (flags, message) in [
        ("--target=riscv64-linux-gnu -march=rv64g", "the target feature `-c`"),
        ("-m32 -march=i586", "the processor \"i586\""),
        ("-Wa,--noexecstack,--execstack", "option `--execstack`"),
        ("-fstack-size-section", "`-fstack-size-section`"),
        ("-Xclang -fbasic-block-sections=all", "`-Xclang -fbasic-block-sections=all`"),
    ] {
        project.exits(&format!("chordal cc {flags} -c a.c"), 1, message);
    }
    let older = "CHORDAL_CLANG=clang-14 chordal cc --target=riscv64-linux-gnu -march=rv64g -c a.c";
    project.exits(older, 1, "without `+c`");
    assert_eq!(project.listing(), ["a.c"]);
}

#[test]
fn every_feature_that_llvm_knows_is_in_the_tables() {
    /// How the names of those that demand something start.
    const DEMANDS: &str = "16bit-mode 32bit call-saved- e exact-asm execute-only experimental-zicfilp fix-cortex \
        harden-sls lvi- reserve-lr retpoline seses soft-float strict-align tagged-globals tpidr x32 zdinx zfinx zhinx";
    let mut compiler = Compiler::new(Options::default()).unwrap();
    for arch in Arch::ALL {
        let mut llc = chordal_testkit::llvm_tool("llc");
        let help = capture(llc.args([&format!("-mtriple={arch}"), "-mattr=help"]), Duration::from_secs(300)).unwrap();
        let help = String::from_utf8(help.stderr).unwrap();
        let rows = help.split_once("Available features").unwrap().1.lines().filter(|line| line.contains(" - "));
        let names: Vec<_> = rows.filter_map(|row| row.split_whitespace().next()).collect();
        assert!(names.len() > 150, "{help}");
        for name in names {
            let list = if name == "64bit" { "+64bit,+m,+a,+f,+d,+c" } else { &format!("+{name}") };
            let list = if arch == Arch::Riscv64 { list } else { list.split(',').next().unwrap() };
            let text = format!("define void @f() \"target-features\"=\"{list}\" {{\n ret void\n}}");
            let is_refused = compiler.read(text.as_bytes(), Format::Llvm, Some(arch)).is_err();
            let is_demand = |start: &str| {
                if start.len() == 1 || start == "32bit" { name == start } else { name.starts_with(start) }
            };
            assert_eq!(is_refused, DEMANDS.split(' ').any(is_demand), "{arch} {name}");
        }
    }
}

#[test]
fn a_large_frame_gets_its_warning() {
    let project = Project::new(&[("a.c", "void use(char *); void f(void) { char text[2000]; use(text); }")]);
    assert_eq!(project.exits("chordal cc -O2 -Wframe-larger-than=4096 -c a.c && rm a.o", 0, ""), "");
    let (flag, warning) = ("-Wframe-larger-than=1024", "warning: in `f`: stack frame size (2016) exceeds limit (1024)");
    project.exits(&format!("chordal cc -O2 {flag} -Werror -Wno-error=frame-larger-than -c a.c && rm a.o"), 0, warning);
    project.exits(&format!("chordal cc -O2 {flag} -Werror -c a.c"), 1, warning);
    assert_eq!(project.listing(), ["a.c"]);
}

#[test]
fn with_regparm_a_copy_counts_on_no_convention_of_memcpy() {
    let source = "struct large { char text[999]; }; void copy(struct large *a, struct large *b) { *a = *b; }";
    assert!(assembly(source, Arch::I686, "").contains("memcpy"));
    assert!(!assembly(source, Arch::I686, "-mregparm=3").contains("memcpy"));
}

#[test]
fn a_function_without_tables_keeps_the_canary_of_what_it_inlines() {
    let source = "void use(char *); static void inner(void) { char text[64]; use(text); } void f(void) { inner(); }";
    assert!(assembly(source, Arch::X86_64, "-fstack-protector -fno-jump-tables").contains("__stack_chk_fail"));
}

#[test]
fn fortified_code_knows_the_size_of_a_vectors_storage() {
    let source = "#include <cstring>\n#include <vector>\nvolatile int n = 20; void *volatile seen;
        int main() { std::vector<char> v(8); memset(v.data(), 1, n); seen = v.data(); }";
    let project = Project::new(&[("a.cc", source)]);
    project.exits("chordal c++ -O2 -D_FORTIFY_SOURCE=2 a.cc && ./a.out; exit $?", 134, "buffer overflow detected");
}
