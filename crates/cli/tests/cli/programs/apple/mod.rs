//! Apple's targets. A program is linked by `ld64.lld`, and `loader.c` runs the Mach-O file on Linux.

use super::{LEVELS, Workshop, all_pass};
use crate::project::{CHORDAL, Project};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{Darwin, check, llvm_tool, repository};
use std::path::{Path, PathBuf};
use std::process::Command;

on_apple_targets!(programs_run, assembly_agrees_with_object, tables_verify, through_cc, through_qbe);

/// Each with the extension of its source, the source, and what it prints.
const PROGRAMS: [(&str, &str, &str); 2] = [
    ("c", include_str!("features.c"), include_str!("features.expected")),
    ("cpp", include_str!("exceptions.cpp"), include_str!("exceptions.expected")),
];

/// Links objects, and gives the command that runs the result.
pub(super) fn link(workshop: &Workshop, darwin: Darwin, objects: &[&Path]) -> Result<Command> {
    let (program, loader) = (workshop.new_path("out"), workshop.folder.path().join("loader"));
    darwin.link(objects, &program)?;
    if !loader.exists() {
        let source = workshop.write("c", include_str!("loader.c"))?;
        let libraries = ["-Wl,--no-as-needed", "-shared-libgcc", "-lstdc++", "-latomic"];
        darwin.linux.link([&*source].into_iter().chain(libraries.map(Path::new)), &loader)?;
    }
    let mut command = darwin.linux.command(&loader);
    command.arg(program);
    Ok(command)
}

fn darwin(workshop: &Workshop) -> Darwin {
    Darwin::of(workshop.arch()).expect("these tests are for Apple's targets")
}

fn module(
    workshop: &Workshop,
    (extension, source, _): (&str, &str, &str),
    level: u8,
    flags: &[&str],
) -> Result<PathBuf> {
    workshop.clang_module(&workshop.write(extension, source)?, level, &[&["-w"], flags].concat())
}

fn assemble(workshop: &Workshop, text: &Path) -> Result<PathBuf> {
    let (object, mut assembler) = (workshop.new_path("o"), llvm_tool("llvm-mc"));
    assembler.arg(format!("-triple={}", darwin(workshop).triple())).args(["-filetype=obj", "--fatal-warnings"]);
    check(assembler.arg(text).arg("-o").arg(&object))?;
    Ok(object)
}

/// The object that `llvm-mc` makes of Chordal's assembly.
fn by_assembly(workshop: &Workshop, module: &Path, level: u8) -> Result<PathBuf> {
    let (text, mut chordal) = (workshop.new_path("s"), Command::new(CHORDAL));
    check(chordal.arg("build").arg(module).arg(format!("-O{level}")).args(["--emit", "asm", "-o"]).arg(&text))?;
    assemble(workshop, &text)
}

fn programs_run(workshop: &Workshop) -> Result<()> {
    all_pass(PROGRAMS.iter().flat_map(|&program| {
        LEVELS.map(|level| {
            let module = module(workshop, program, level, &[])?;
            workshop.expect_output(&[&workshop.compile(&module, level)?], program.2).context("as an object")?;
            workshop.expect_output(&[&by_assembly(workshop, &module, level)?], program.2).context("as assembly")
        })
    }))
}

/// Both link to the same code, the same data and the same symbols. A program with many floats is no fit input, since
/// the two list those in different orders.
fn assembly_agrees_with_object(workshop: &Workshop) -> Result<()> {
    let linked = |object: PathBuf| {
        let program = workshop.folder.path().join("linked");
        darwin(workshop).link([object], &program)?;
        let sections = ["__const", "__cstring", "__data", "__thread_data", "__thread_vars", "__got"];
        let sections = sections.map(|name| format!("--section={name}"));
        let contents = check(llvm_tool("llvm-objdump").arg("-s").args(sections).arg(&program))?;
        // Each has its own no-ops for padding.
        let code = check(llvm_tool("llvm-objdump").arg("-d").arg(&program))?;
        let code: String = code.split_inclusive('\n').filter(|line| !line.contains("\tnop")).collect();
        anyhow::Ok((code + &contents, check(llvm_tool("llvm-nm").arg("-m").arg(&program))?))
    };
    let cases = ["computed_goto", "switch_edges", "hidden_calls", "tail_calls"];
    let sources = cases.map(|name| repository().join("tests/cases").join(name).with_extension("c"));
    all_pass(sources.into_iter().chain([workshop.write("c", PROGRAMS[0].1)?]).map(|source| {
        let module = workshop.clang_module(&source, 2, &["-w"])?;
        let (ours, theirs) = (linked(workshop.compile(&module, 2)?)?, linked(by_assembly(workshop, &module, 2)?)?);
        ensure!(ours.0.contains("__text") && ours.1.contains("_main"), "nothing was compared");
        ensure!(ours == theirs, "{} links to other programs from an object and from assembly", source.display());
        Ok(())
    }))
}

/// `dsymutil` finds the debug information in the object, and the linker's index of unwind rules covers the functions.
fn tables_verify(workshop: &Workshop) -> Result<()> {
    let module = module(workshop, PROGRAMS[1], 2, &["-g"])?;
    for object in [workshop.compile(&module, 2)?, by_assembly(workshop, &module, 2)?] {
        let (program, symbols) = (workshop.new_path("out"), workshop.new_path("dwarf"));
        darwin(workshop).link([&object], &program)?;
        check(llvm_tool("dsymutil").arg("--flat").arg(&program).arg("-o").arg(&symbols))?;
        for file in [&object, &symbols] {
            check(llvm_tool("llvm-dwarfdump").arg("--verify").arg(file))?;
        }
        let names = check(llvm_tool("llvm-nm").arg(&program))?;
        let main = names.lines().find_map(|line| line.strip_suffix(" T _main")).context("there is no `main`")?;
        let found = check(llvm_tool("llvm-dwarfdump").arg(format!("--lookup=0x{main}")).arg(&symbols))?;
        ensure!(found.contains("(\"main\")") && found.contains("line 23,"), "`main` is described as\n{found}");
        let rules = check(llvm_tool("llvm-dwarfdump").arg("--eh-frame").arg(&program))?;
        let address = main.trim_start_matches('0');
        ensure!(rules.contains(&format!("pc={address}...")), "`main` is not among\n{rules}");
        let index = check(llvm_tool("llvm-objdump").args(["--macho", "--unwind-info"]).arg(&program))?;
        let entry = format!("function offset=0x{}, encoding", &main[8..]);
        ensure!(index.contains(&entry), "`main` is not in\n{index}");
    }
    Ok(())
}

/// `cc` compiles, also with the system's assembler, and links.
fn through_cc(workshop: &Workshop) -> Result<()> {
    let project = Project::new(&[("a.c", PROGRAMS[0].1), ("b.c", "__asm__(\".globl _other\\n_other: ret\");")]);
    project.write("b.c", project.text("b.c") + PROGRAMS[0].1);
    let cc = format!("chordal cc -w {}", darwin(workshop).clang_flags().join(" "));
    project.run(&format!("{cc} -O2 -c a.c b.c"));
    for object in ["a.o", "b.o"] {
        workshop.expect_output(&[&project.path(object)], PROGRAMS[0].2)?;
    }
    project.run(&format!("{cc} -nostdlib -dynamiclib -Wl,-undefined,dynamic_lookup a.c -o a.dylib"));
    ensure!(
        check(llvm_tool("llvm-nm").arg(project.path("a.dylib")))?.contains(" T _choose"),
        "the library lacks `choose`"
    );
    Ok(())
}

fn through_qbe(workshop: &Workshop) -> Result<()> {
    let source = r#"
data $format = { b "%d %d %.1f\n", b 0 }
thread data $count = { w 5 }
function w $last(w %a, w %b, w %c, w %d, w %e, w %f, w %g, w %h, sb %i, sh %j, ...) {
@start
    %list =l alloc8 32
    vastart %list
    %k =w vaarg %list
    %i1 =w extsb %i
    %j1 =w extsh %j
    %sum =w add %i1, %j1
    %sum =w add %sum, %k
    ret %sum
}
export function w $main() {
@start
    %n =w loadw thread $count
    %r =w call $last(w 0, w 0, w 0, w 0, w 0, w 0, w 0, w 0, sb -1, sh -300, ..., w 1000)
    call $"_printf"(l $format, ..., w %n, w %r, d d_2.5)
    ret 0
}
"#;
    let project = Project::new(&[("a.ssa", source)]);
    let name = if workshop.arch() == chordal::Arch::Aarch64Darwin { "arm64_apple" } else { "amd64_apple" };
    project.run(&format!("chordal qbe -t {name} -o a.s a.ssa"));
    workshop.expect_output(&[&assemble(workshop, &project.path("a.s"))?], "5 699 2.5\n")
}

#[test]
fn x18_is_left_alone_and_frames_have_records() {
    let project = Project::new(&[]);
    let (flags, source) =
        (Darwin::of(chordal::Arch::Aarch64Darwin).unwrap().clang_flags().join(" "), "div_shift_pressure.c");
    let source = repository().join("tests/cases").join(source);
    let text = project.run(&format!("chordal cc {flags} -O2 -fomit-frame-pointer -S -o - {}", source.display()));
    let uses = |number| text.contains(&format!("x{number}")) || text.contains(&format!("w{number}"));
    assert!(uses(17) && uses(19) && !uses(18), "{text}");
    let mut callers = text.split(".cfi_endproc").filter(|function| function.contains("\tbl\t")).peekable();
    assert!(callers.peek().is_some() && callers.all(|function| function.contains("x29, sp")), "{text}");
}

#[test]
fn what_mach_o_lacks_is_refused_by_name() {
    let refused = [
        (
            "@v = global i32 1, section \".data.v\"",
            "`v` is in the section `.data.v`, but Mach-O needs `SEGMENT,SECTION`",
        ),
        ("@v = global i32 1, section \"__DATA,__v,odd\"", "whose type `odd` is not supported"),
        ("@v = thread_local global i32 1, section \"__DATA,__v\"", "`v` is thread-local and names its section"),
        ("@f = ifunc void (), ptr @r\ndefine ptr @r() { ret ptr null }", "`f` is an indirect function"),
        ("@v = global i32 1\n@a = alias i8, getelementptr (i8, ptr @v, i64 4)", "`a` lies outside"),
        (
            "define ptr @f() { %p = call ptr @llvm.thread.pointer()\nret ptr %p }\ndeclare ptr @llvm.thread.pointer()",
            "no thread pointer",
        ),
    ];
    for (text, message) in refused {
        let project = Project::new(&[("a.ll", text)]);
        for form in ["obj", "asm"] {
            project.exits(&format!("chordal build --target aarch64-apple-darwin --emit {form} a.ll"), 1, message);
        }
        assert_eq!(project.listing(), ["a.ll"]);
    }
}
