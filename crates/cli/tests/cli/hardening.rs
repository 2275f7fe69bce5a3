//! The flags that distributions build with, and the others that restrict a function's branches and registers.

use crate::project::Project;
use chordal::Arch;
use chordal_testkit::{Toolchain, capture};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

const FILES: &[(&str, &str)] = &[
    ("branches.cpp", include_str!("inputs/branches.cpp")),
    (
        "main.c",
        "int run(void), (*pick(void))(void); int main(int count, char **_) { return count > 1 ? pick()() : run(); }",
    ),
];
const PRINTED: &str = "call 8\ncase 63\ngoto 3\nleft\nleft\ncaught 5\njumped 4\n";
const SIGILL: i32 = 4;

/// qemu guards the pages of a library that has the note, and checks the signatures of return addresses.
#[test]
fn on_aarch64_every_branch_lands_on_a_mark() {
    let (project, arch) = (Project::new(FILES), Arch::Aarch64);
    let link = format!("chordal c++ --target={arch} -shared -nostartfiles -o libbranches.so");
    for (flags, input) in [
        ("-O0 -mbranch-protection=standard -c", "branches.o"),
        ("-O2 -mbranch-protection=standard -c", "branches.o"),
        ("-O2 -mbranch-protection=bti+pac-ret+leaf -S", "branches.s"),
    ] {
        project.run(&format!("chordal c++ --target={arch} -fPIC {flags} branches.cpp && {link} {input}"));
        assert!(project.run("readelf -n libbranches.so").contains("BTI, PAC"), "{flags}");
        assert!(project.run("readelf -wf libbranches.so").contains("negate_ra_state"), "{flags}");
        assert_eq!(project.build_and_run(arch, "cc main.c -L. -lbranches -Wl,-rpath,."), PRINTED, "{flags}");
        let mut past_the_mark = Toolchain::new(arch).command(&project.path("a.out"));
        let output =
            capture(past_the_mark.arg("past").current_dir(project.path("")), Duration::from_secs(300)).unwrap();
        assert_eq!(output.status.signal(), Some(SIGILL), "{flags}");
    }
}

#[test]
fn on_aarch64_an_overwritten_return_address_is_caught() {
    let source = r#"#include <unistd.h>
        void elsewhere(void) { _exit(0); }
        __attribute__((noinline)) void victim(void) { getpid(); ((void *volatile *)__builtin_frame_address(0))[1] = elsewhere; }
        int main(void) { victim(); return 1; }"#;
    let project = Project::new(&[("a.c", source)]);
    // A signature has seven bits, so one run in 128 guesses it.
    let escapes = |clang: &str, flags: &str| {
        project.run(&format!("CHORDAL_CLANG={clang} chordal cc --target=aarch64-linux-gnu -O2 {flags} a.c"));
        let run =
            |_| capture(&mut Toolchain::new(Arch::Aarch64).command(&project.path("a.out")), Duration::from_secs(300));
        (0..4).map(run).all(|output| output.unwrap().status.success())
    };
    assert!(escapes("clang-22", ""));
    assert!(
        !escapes("clang-22", "-mbranch-protection=standard") && !escapes("clang-14", "-mbranch-protection=standard")
    );
    project.exits("chordal cc --target=aarch64-linux-gnu -mbranch-protection=pac-ret+b-key -c a.c", 1, "bkey");
}

/// No machine of the tests enforces these marks.
#[test]
fn on_x86_every_branch_lands_on_a_mark() {
    let project = Project::new(FILES);
    for (arch, mark) in [(Arch::X86_64, "endbr64"), (Arch::I686, "endbr32")] {
        let cc = format!("chordal c++ --target={arch} -O2 -fcf-protection -fPIC");
        project.run(&format!("{cc} -c branches.cpp && {cc} -S branches.cpp && {cc} -c branches.s -o assembled.o"));
        for object in ["branches.o", "assembled.o"] {
            assert!(project.run(&format!("readelf -n {object}")).contains("IBT, SHSTK"), "{arch}");
            assert_eq!(project.build_and_run(arch, &format!("c++ -xc main.c -xnone {object}")), PRINTED, "{arch}");
            assert_eq!(project.run(&format!("objdump -d {object} | grep -c 'notrack jmp'")), "1\n", "{arch}");
        }
        let text = project.text("branches.s");
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.starts_with(".cfi")).collect();
        let after =
            |label: &str| lines.iter().skip_while(|line| !line.starts_with(label)).find(|line| !line.ends_with(':'));
        assert_eq!([after("run:"), after("_ZL5twicei:")], [Some(&mark); 2], "{arch}");
        assert_ne!(after("_ZL9by_switchi:").unwrap(), &mark, "{arch}");
        assert_eq!(lines[1 + lines.iter().position(|line| line.contains("_setjmp")).unwrap()], mark, "{arch}");
        let labels = lines.iter().filter(|line| line.starts_with(".set")).filter_map(|line| line.rsplit(',').next());
        let pads = lines.iter().filter_map(|line| line.strip_prefix(".long ")?.split(',').nth(2)?.split('-').next());
        let targets: Vec<_> = labels.chain(pads.filter(|pad| !pad.contains("start"))).collect();
        assert!(targets.len() >= 4 && targets.iter().all(|it| after(&format!("{it}:")) == Some(&mark)), "{targets:?}");
    }
}

#[test]
fn a_call_can_be_untracked() {
    let source = "__attribute__((nocf_check)) int bare(void) { return 3; }
        int (__attribute__((nocf_check)) *volatile pointer)(void) = bare;
        int main(void) { return pointer() - 3; }";
    let project = Project::new(&[("a.c", source)]);
    let code = project.run("chordal cc -O2 -fcf-protection -c a.c && chordal cc a.o && ./a.out && objdump -d a.o");
    assert_eq!([code.matches("endbr64").count(), code.matches("notrack call").count()], [1, 1]);
}

#[test]
fn thread_local_variables_are_found_through_descriptors_and_without_the_plt() {
    let library = "__thread long shared = 5; static __thread long own[9] = {7};
        double step(double x, long a) { return x * (shared += a) + (own[0] += a) + x; }";
    let program = r#"#include <dlfcn.h>
        #include <stdio.h>
        double step(double, long);
        int main(void) {
        #ifdef LOADS
            double (*step)(double, long) = dlsym(dlopen("./libstep.so", RTLD_NOW), "step");
        #endif
            step(1, 1);
            printf("%g\n", step(0.5, 2));
        }"#;
    let project = Project::new(&[("step.c", library), ("main.c", program)]);
    for (arch, flag, wanted, unwanted) in [
        (Arch::X86_64, "-mtls-dialect=gnu2", "TLSDESC", "__tls_get_addr"),
        (Arch::I686, "-mtls-dialect=gnu2", "TLS_DESC", "tls_get_addr"),
        (Arch::X86_64, "-fno-plt", "__tls_get_addr", "JUMP_SLOT"),
    ] {
        for (goal, input) in [("-c", "step.o"), ("-S", "step.s")] {
            let cc = format!("chordal cc --target={arch} -O2 -fPIC {flag}");
            let relocations = project
                .run(&format!("{cc} {goal} step.c && {cc} -shared {input} -o libstep.so && readelf -rW libstep.so"));
            assert!(relocations.contains(wanted) && !relocations.contains(unwanted), "{relocations}");
            // In a program the linker replaces the sequences.
            for rest in ["-DLOADS", input, "-L. -lstep -Wl,-rpath,."] {
                assert_eq!(project.build_and_run(arch, &format!("cc main.c {rest}")), "14.5\n", "{arch} {flag} {rest}");
            }
        }
    }
}

#[test]
fn registers_are_cleared_on_the_way_out() {
    let project = Project::new(&[("a.c", include_str!("inputs/cleared.c"))]);
    for arch in [Arch::X86_64, Arch::Aarch64] {
        let left = |choice: &str| project.build_and_run(arch, &format!("cc -O2 -fzero-call-used-regs={choice} a.c"));
        let printed = ["skip", "used-gpr", "used", "all-gpr-arg", "all"].map(left);
        assert_eq!(printed, ["7: 1 1 1\n", "7: 0 1 1\n", "7: 0 0 1\n", "7: 0 1 0\n", "7: 0 0 0\n"], "{arch}");
    }
}

#[test]
fn the_x87_keeps_only_the_result() {
    let source = r#"#include <stdio.h>
        #define CLEARS __attribute__((noinline, zero_call_used_regs("used")))
        volatile long double x = 3, y = 5, z;
        __attribute__((noinline)) static int zero(void) { __asm__ volatile(""); return 0; }
        CLEARS long double result(void) { return x * (y + x * y); }
        CLEARS int tail(void) { z = x * y; __attribute__((musttail)) return zero(); }
        // Of the eight registers, those that hold a number other than zero.
        static int left(void) {
            _Alignas(16) unsigned long long state[64];
            __asm__ volatile("fxsave %0" : "=m"(state));
            int count = 0;
            for (int at = 0; at < 8; at++) count += state[4 + 2 * at] != 0;
            return count;
        }
        int main(void) {
            z = result();
            int after_result = left(), after_tail = (tail(), left());
            printf("%d %d\n", after_result, after_tail);
        }"#;
    let project = Project::new(&[("a.c", source)]);
    for arch in [Arch::X86_64, Arch::I686] {
        assert_eq!(project.build_and_run(arch, "cc -O2 a.c"), "1 0\n", "{arch}");
    }
}

#[test]
fn the_registers_of_extensions_are_cleared_or_refused() {
    let project = Project::new(&[("a.c", "int f(int x) { return x; }")]);
    for (flags, vector, end) in [("-mavx512f", "zmm", 32), ("-mavx512vl", "xmm", 32), ("-mavx512f -m32", "", 16)] {
        let code = project.run(&format!("chordal cc -O2 {flags} -fzero-call-used-regs=all -c a.c && objdump -d a.o"));
        let masks = (0..8).map(|number| format!("%k{number}"));
        for name in masks.chain((16..end).map(|number| format!("%{vector}{number}"))) {
            assert!(code.contains(&format!("{name},{name},{name}")), "{flags} {name}");
        }
        assert_eq!([code.matches("kxorw").count(), code.matches("vpxord").count()], [8, end - 16], "{flags}");
    }
    for (flags, feature) in [("-mapxf", "egpr"), ("--target=aarch64-linux-gnu -march=armv9-a", "sve")] {
        let line = format!("chordal cc {flags} -c a.c -fzero-call-used-regs=");
        project.run(&format!("{line}used"));
        project.exits(&format!("{line}all"), 1, &format!("all registers with the target feature `{feature}`"));
    }
}

#[test]
fn code_can_keep_to_general_registers() {
    let project =
        Project::new(&[("a.c", include_str!("inputs/general.c")), ("float.c", "double x; void f(void) { x *= 3; }")]);
    for (arch, pattern) in [(Arch::X86_64, "xmm"), (Arch::I686, "xmm|%st"), (Arch::Aarch64, r"\b[qvds][0-9]+\b")] {
        let uses = |flags: &str| {
            project.run(&format!("chordal cc --target={arch} {flags} -S a.c -o - | grep -cE '{pattern}' || true"))
        };
        assert_ne!(uses("-O2"), "0\n", "{arch}");
        for flags in ["-O0 -mgeneral-regs-only", "-O2 -mgeneral-regs-only"] {
            assert_eq!(uses(flags), "0\n", "{arch}");
            assert_eq!(project.build_and_run(arch, &format!("cc {flags} a.c")), "6 15 4950 9 12\n", "{arch}");
        }
        let line = format!("chordal cc --target={arch} -mgeneral-regs-only -c float.c");
        project.exits(&line, 1, "it may use only general registers");
    }
}

#[test]
fn a_reserved_register_can_hold_a_variable() {
    let source = r#"#include <stdio.h>
        register long counter __asm__(NAME);
        volatile long v[40];
        #define EIGHT(n) v[n] * (v[n + 1] + v[n + 2] * (v[n + 3] + v[n + 4] * (v[n + 5] + v[n + 6] * (v[n + 7] +
        __attribute__((noinline)) void bump(void) { counter += 2; }
        __attribute__((noinline)) long busy(void) { return EIGHT(0) EIGHT(8) EIGHT(16) EIGHT(24) (bump(), 1) )))) )))) )))) )))); }
        int main(void) { long old = counter; counter = 40; long sum = busy() + counter; counter = old; printf("%ld\n", sum); }"#;
    let project = Project::new(&[("a.c", source), ("two.c", "long second(long a, long b) { return b; }")]);
    for (arch, name, number) in [(Arch::Aarch64, "x18", 18), (Arch::Aarch64, "x20", 20), (Arch::Riscv64, "s1", 9)] {
        let cc = format!("cc -O2 '-DNAME=\"{name}\"' a.c");
        assert_eq!(project.build_and_run(arch, &format!("{cc} -ffixed-x{number}")), "42\n", "{name}");
    }
    project.exits("chordal cc --target=riscv64-linux-gnu '-DNAME=\"s1\"' a.c", 1, "needs `-ffixed-x9`");
    project.exits("chordal cc --target=aarch64-linux-gnu -ffixed-x1 -c two.c", 1, "it needs x1, which is reserved");
}

#[test]
fn the_text_of_the_ir_keeps_every_protection() {
    let source =
        "__attribute__((nocf_check)) void g(void); int f(int (*p)(void)) { __builtin_unwind_init(); return p() + 1; }";
    let project = Project::new(&[("a.c", source)]);
    for flags in [
        "-fcf-protection -fzero-call-used-regs=used -fsanitize=function",
        "--target=aarch64-linux-gnu -mbranch-protection=standard -ffixed-x20 -mgeneral-regs-only -fzero-call-used-regs=all",
    ] {
        project.run(&format!("clang-22 -w -O1 {flags} -S -emit-llvm a.c && chordal build -O0 a.ll --emit ir -o a.cir"));
        project.run("chordal build -O0 a.ll -o first.o && chordal build -O0 a.cir -o second.o && cmp first.o second.o");
    }
}
