//! `chordal cc`, used as build systems use a compiler.

use crate::project::{CHORDAL, Project};

const MAIN: &str =
    "#include <stdio.h>\n#include \"parts.h\"\nint main(void) { printf(\"%s %d\\n\", GREETING, twice(21)); }\n";
const FILES: &[(&str, &str)] = &[
    ("main.c", MAIN),
    ("include/parts.h", "int twice(int);\n#ifndef GREETING\n#define GREETING \"plain\"\n#endif\n"),
    ("twice.c", "int twice(int x) { return 2 * x; }\n"),
];

#[test]
fn sources_mix_with_objects_archives_and_assembly() {
    let project = Project::new(FILES);
    project.write("marker.S", ".data\n.globl marker\nmarker: .byte VALUE\n.section .note.GNU-stack,\"\",@progbits\n");
    for line in [
        "chordal cc -O2 -g -Wall -std=c11 -I include main.c twice.c marker.S -DVALUE=1 -pthread -lm",
        "chordal cc -Iinclude -c main.c twice.c && chordal cc main.o twice.o -oa.out",
        "chordal cc -S twice.c && chordal cc -Iinclude main.c twice.s -static",
        "ar rc libtwice.a twice.o && chordal cc main.o -L. -l twice -Wl,--gc-sections",
        "chordal cc -Iinclude -xc - -x none twice.o < main.c",
        "chordal cc -Iinclude -fno-pie -no-pie -Os -flto main.c twice.c",
        "chordal cc -fPIC -shared twice.c -o libshared.so && chordal cc main.o -L. -lshared -Wl,-rpath,.",
        "CHORDAL_CLANG=clang-14 chordal cc -O2 -g -Iinclude main.c twice.c",
        "chordal cc --target=i686-linux-gnu -Iinclude main.c twice.c",
    ] {
        assert_eq!(project.run(&format!("rm -f a.out && {line} && ./a.out")), "plain 42\n", "{line}");
    }
}

#[test]
fn response_files_nest_and_quote() {
    let project = Project::new(FILES);
    project.write("outer", "\u{feff}-I include\r\n@inner\r\n-o 'my program'\r\n");
    project.write("inner", r#"main.c twice.c "-DGREETING=\"two words\"""#);
    assert_eq!(project.run("chordal cc @outer && './my program'"), "two words 42\n");
    project.write("loop", "@loop");
    project.exits("chordal cc @loop", 1, "`loop` includes itself");
}

#[test]
fn dependency_files_name_the_object() {
    let project = Project::new(FILES);
    project.run("mkdir out && chordal cc -Iinclude -MMD -c main.c -o out/first.o");
    assert_eq!(project.text("out/first.d"), "out/first.o: main.c include/parts.h\n");
    project.run("chordal cc -MMD -c twice.c && chordal cc -MMD -MF named -MT goal -c twice.c");
    assert_eq!([project.text("twice.d"), project.text("named")], ["twice.o: twice.c\n", "goal: twice.c\n"]);
    assert_eq!(project.run("chordal cc -MM twice.c"), "twice.o: twice.c\n");
    assert!(project.run("chordal cc -E -P -Iinclude -DGREETING=7 main.c").contains(", 7, twice(21)"));
}

#[test]
fn flags_for_safety_and_the_abi_are_honoured_or_refused() {
    let project = Project::new(&[("f.c", "void use(char *);\nvoid f(void) { char text[64]; use(text); }\n")]);
    let object =
        |flags: &str| project.run(&format!("chordal cc -O2 {flags} -c f.c && readelf -sSW f.o && objdump -dr f.o"));
    let plain = object("-fno-stack-protector");
    for (flag, sign) in [
        ("-fstack-protector", "__stack_chk_fail"),
        ("-fvisibility=hidden", "HIDDEN"),
        ("-ffunction-sections", ".text.f"),
        ("-fno-omit-frame-pointer", "%rsp,%rbp"),
    ] {
        assert!(object(flag).contains(sign) && !plain.contains(sign), "{flag}");
    }
    let large = "sed s/64/640000/ f.c | CHORDAL_CLANG=clang-14 chordal cc --target=aarch64-linux-gnu -xc - -S -o -";
    assert_ne!(project.run(large), project.run(&format!("{large} -fstack-clash-protection")));
    project.run("rm f.o");
    for flag in ["-fsanitize=address", "-mretpoline", "-mcmodel=large", "-msoft-float", "-pg"] {
        project.exits(&format!("chordal cc {flag} -c f.c"), 1, &format!("`{flag}` is not supported"));
    }
    assert_eq!(project.listing(), ["f.c"]);
}

#[test]
fn failures_say_what_to_do_and_keep_the_output() {
    let project = Project::new(&[("bad.c", "int f(void) { return missing; }\n"), ("bad.o", "earlier"), FILES[2]]);
    project.exits("chordal cc -c bad.c", 1, "bad.c:1:22");
    project.exits("chordal cc twice.c bad.c", 1, "bad.c:1:22");
    project.exits("chordal cc twice.c", 1, "main");
    project.exits(&format!("PATH=/nowhere '{CHORDAL}' cc -c twice.c"), 1, "apt install clang");
    project.exits("CHORDAL_CLANG=no-such-clang chordal cc -c twice.c", 1, "cannot run `no-such-clang`");
    project.exits("chordal cc -c twice.c bad.c -o both.o", 2, "several sources");
    project.exits("chordal cc -c twice.c -o twice.c", 2, "also the input");
    project.exits("chordal cc -c", 2, "no input files");
    assert_eq!(project.listing(), ["bad.c", "bad.o", "twice.c"]);
    assert_eq!(project.text("bad.o"), "earlier");
}

#[test]
fn assembly_beyond_the_table_goes_to_the_system_assembler() {
    let source = r#"__asm__(".pushsection .data\n.globl seven\nseven: .rept 1\n.long 7\n.endr\n.popsection");
        extern int seven;
        int main(void) { return seven; }"#;
    let project = Project::new(&[("good.c", source), ("bad.c", &source.replace(".long", ".nonsense"))]);
    assert_eq!(project.run("chordal cc good.c && ./a.out; echo $?"), "7\n");
    project.exits("chordal cc -c bad.c", 1, ".nonsense");
}

#[test]
fn ccache_hits_on_the_second_build() {
    let project = Project::new(FILES);
    project.run(&format!("ln -s '{CHORDAL}' chordal-cc"));
    assert!(project.run("./chordal-cc --version").contains("clang version"));
    let build = "CCACHE_DIR=cache ccache ./chordal-cc -O2 -MD -c twice.c";
    let counters =
        project.run(&format!("{build} && mv twice.o first.o && {build} && CCACHE_DIR=cache ccache --print-stats"));
    assert!(
        ["direct_cache_hit\t1", "preprocessed_cache_hit\t1"].iter().any(|hit| counters.contains(hit)),
        "{counters}"
    );
    assert!(project.bytes("first.o") == project.bytes("twice.o"));
}

#[test]
fn cxx_containers_and_exceptions() {
    let project = Project::new(&[("containers.cpp", include_str!("inputs/containers.cpp"))]);
    project.run(&format!("ln -s '{CHORDAL}' chordal-c++"));
    for (clang, level) in [("clang-22", "-O0"), ("clang-22", "-O2"), ("clang-14", "-O2")] {
        let printed = project.run(&format!("CHORDAL_CLANG={clang} ./chordal-c++ {level} -g containers.cpp && ./a.out"));
        assert_eq!(printed, include_str!("inputs/containers.expected"), "{clang} {level}");
    }
}

#[test]
fn rust_threads_and_panics() {
    let project = Project::new(&[("threads.rs", include_str!("inputs/threads.rs"))]);
    let libraries = project.run("rustc --print target-libdir");
    let libraries = libraries.trim_end();
    for level in [0, 2] {
        project.run(&format!("rustc --edition 2021 -C opt-level={level} -C debuginfo=1 --emit=llvm-ir threads.rs"));
        project.run(&format!("chordal cc -O{level} threads.ll '{libraries}'/libstd-*.so -Wl,-rpath,'{libraries}'"));
        assert_eq!(project.run("./a.out"), include_str!("inputs/threads.expected"), "level {level}");
    }
}

/// clang has these built-ins only for x86.
#[test]
fn builtin_jumps() {
    let project = Project::new(&[("jump.c", include_str!("inputs/builtin_jump.c"))]);
    for flags in ["-O0", "-O2", "-O2 -m32"] {
        assert_eq!(project.run(&format!("chordal cc {flags} jump.c && ./a.out")), "1 2\n2 5\n3 9\n", "{flags}");
    }
}
