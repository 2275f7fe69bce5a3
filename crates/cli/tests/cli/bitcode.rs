//! LLVM bitcode works wherever text does, and gives the same object.

use crate::project::Project;
use chordal_testkit::{Arch, repository};
use std::path::PathBuf;

const MAIN: &str = "#include <stdio.h>\nint twice(int);\nint main(void) { printf(\"%d\\n\", twice(21)); }\n";
const FILES: &[(&str, &str)] = &[("main.c", MAIN), ("twice.c", "int twice(int x) { return 2 * x; }\n")];

fn input(name: &str) -> PathBuf {
    repository().join("crates/cli/tests/cli").join(name)
}

/// `write` is a command that makes `module.bc`, and `disassemble` one that makes `module.ll`.
#[track_caller]
fn gives_the_object_of_its_text(write: &str, disassemble: &str, level: u8) {
    let project = Project::new(&[]);
    project.run(&format!("{write} && {disassemble}"));
    project.run(&format!("for form in bc ll; do chordal build -O{level} module.$form -o $form.o || exit 1; done"));
    assert!(project.bytes("bc.o") == project.bytes("ll.o"), "{write}");
}

fn from_clang(version: u32, flags: &str, source: PathBuf) {
    let write = format!("clang-{version} {flags} -w -c -emit-llvm '{}' -o module.bc", source.display());
    gives_the_object_of_its_text(&write, &write.replace(" -c ", " -S ").replace("module.bc", "module.ll"), 0);
}

#[test]
fn the_test_programs_in_c() {
    let cases = std::fs::read_dir(repository().join("tests/cases")).unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> = cases.filter(|path| path.extension() == Some("c".as_ref())).collect();
    sources.sort();
    assert!(sources.len() > 30);
    let flags = ["-O2 -g", "-O1 -g -Xclang -disable-llvm-passes", "-O0 -g"].into_iter().cycle();
    for ((source, arch), flags) in sources.into_iter().zip(Arch::ALL.into_iter().cycle()).zip(flags) {
        from_clang(22, &format!("{flags} --target={arch}"), source);
    }
}

/// clang 14 has typed pointers, and calls in the place of debug records.
#[test]
fn debug_information_and_assembly_from_both_clangs() {
    for version in [14, 22] {
        from_clang(version, "-O2 -g", input("debug/tour.c"));
        from_clang(version, "-O2 -g", input("debug/values.c"));
        from_clang(version, "-O1 -gline-tables-only", repository().join("tests/x86/goto_outputs.c"));
        from_clang(version, "-g -std=c++17", input("inputs/containers.cpp"));
        from_clang(version, "-O2 -g", input("inputs/every_record.cpp"));
    }
    from_clang(22, "-O2", repository().join("tests/x86/assembly.c"));
}

#[test]
fn what_rustc_writes_for_a_linker() {
    let flags = "--edition 2024 -O -g -C linker-plugin-lto -C no-prepopulate-passes -C codegen-units=1 --emit=obj";
    let write = format!("rustc {flags} '{}' -o module.bc", input("inputs/threads.rs").display());
    gives_the_object_of_its_text(&write, "llvm-dis-22 module.bc", 0);
}

#[test]
fn the_tests_own_modules() {
    let folders = ["crates/cli/tests/files/targets", "crates/import/tests/import/llvm"];
    let files = folders.into_iter().flat_map(|folder| std::fs::read_dir(repository().join(folder)).unwrap());
    let paths = files.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("ll".as_ref()));
    // LLVM 22 does not take that one.
    let modules: Vec<_> = paths.filter(|path| !path.ends_with("typed_pointers.ll")).collect();
    assert!(modules.len() > 5);
    for module in modules {
        let text = std::fs::read_to_string(&module).unwrap();
        let target = text.lines().find_map(|line| line.strip_prefix(";! targets: ")?.split(' ').next());
        let triple = format!("-mtriple={}", target.unwrap_or("x86_64-linux-gnu"));
        gives_the_object_of_its_text(
            &format!("opt-22 {triple} '{}' -o module.bc", module.display()),
            "llvm-dis-22 module.bc",
            2,
        );
    }
}

#[test]
fn every_command_knows_it_by_its_first_bytes() {
    let project = Project::new(FILES);
    project.run("cat main.c twice.c | clang-22 -O1 -g -fPIE -xc - -c -emit-llvm -o module");
    assert_eq!(project.run("chordal run module"), "42\n");
    assert_eq!(project.run("chordal build - -o module.o < module && gcc module.o && ./a.out"), "42\n");
    project.run("chordal explain module --function twice -o page.html");
    assert!(project.text("page.html").contains("module (as Chordal IR)"));
    project.run("chordal reduce module -o small.cir --test 'grep -q @twice {}'");
    assert!(!project.text("small.cir").contains("printf"));
    project.exits("chordal reduce module -o small.ll --test true", 2, "for bitcode must be a .cir file");
    project.exits("chordal build --from cir module -o wrong.o", 1, "module: this is LLVM bitcode");
    project.exits("head -c 500 module > cut.bc && chordal build cut.bc", 1, "cut.bc: the file ends inside a block");
    for damage in [": > cut.bc", "tail -c +2 module > cut.bc"] {
        project.exits(&format!("{damage} && chordal build cut.bc"), 1, "`cut.bc` does not start as LLVM bitcode does");
    }
    assert!(!project.path("cut.o").exists());
}

#[test]
fn cc_takes_assembly_that_clang_cannot_write_as_bitcode() {
    let assembly = r#"__asm__(".data\n.tfloat 1.0\n.text");"#;
    let project = Project::new(&[("gnu.c", assembly), ("warns.c", "#warning careful\n"), ("wrong.c", "int x = y;\n")]);
    for clang in ["clang-14", "clang-22"] {
        let cc = format!("CHORDAL_CLANG={clang} chordal cc --target=x86_64-linux-gnu -c");
        assert_eq!(project.exits(&format!("{cc} gnu.c"), 0, ""), "");
        assert_eq!(project.exits(&format!("{cc} warns.c"), 0, "careful").matches("1 warning generated").count(), 1);
        assert_eq!(project.exits(&format!("{cc} wrong.c"), 1, "undeclared").matches("1 error generated").count(), 1);
    }
}

#[test]
fn cc_compiles_it_in_objects_and_archives() {
    let project = Project::new(FILES);
    project.write("other.c", "int twice(int x) { return x + x + 1; }\n");
    project.run("clang-22 -O2 -fPIE -flto=thin -c main.c && clang-22 -O2 -fPIE -flto -c twice.c");
    project.run("gcc -c -xc /dev/null -o native.o && mkdir lib && ar rcS lib/libtwice.a native.o twice.o");
    project.run("ar rcST lib/libthin.a native.o twice.o");
    for line in [
        "main.o twice.o",
        "main.o lib/libthin.a",
        "main.o lib/libtwice.a",
        "main.o -Llib -ltwice",
        "main.c -l :libtwice.a -L lib",
    ] {
        assert_eq!(project.run(&format!("rm -f a.out && chordal cc -O2 {line} && ./a.out")), "42\n", "{line}");
    }
    // The linker still prefers a shared library, unless it is told otherwise.
    project.run("gcc -shared -fPIC other.c -o lib/libtwice.so");
    assert_eq!(project.run("chordal cc main.o -Llib -ltwice -Wl,-rpath,lib && ./a.out"), "43\n");
    assert_eq!(project.run("chordal cc main.o -Llib -ltwice -static && ./a.out"), "42\n");
    project.run("head -c 500 twice.o > cut.o && ar rcS libcut.a cut.o");
    project.exits("chordal cc main.o libcut.a -o never", 1, "libcut.a(cut.o): the file ends inside a block");
    assert!(!project.path("never").exists());
}
