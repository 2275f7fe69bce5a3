//! Debug information from each kind of input.

use super::{Bench, backtraces, chordal, printed_values, source};
use anyhow::{Context, Result};
use chordal_testkit::{Arch, check, llvm_tool};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn host() -> Result<Bench> {
    Bench::new(Arch::host().context("the host is not a target")?)
}

fn write(bench: &Bench, name: &str, text: &str) -> Result<PathBuf> {
    Ok(fs::write(bench.path(name), text).map(|()| bench.path(name))?)
}

fn build(bench: &Bench, input: &Path, flags: &[&str], name: &str) -> Result<PathBuf> {
    bench.make(chordal().args(["build", "--verify"]).arg(input).args(flags), name)
}

const CLASSES: &str = "namespace zoo {
struct Animal { virtual int legs() const { return 0; } static const int kingdom = -4; int age = 3; };
template <class T, int N> struct Pack : virtual Animal {
    T members[N];
    int legs() const override {
        return N * age;
    }
};
enum class Diet : unsigned char { Plants, Meat = 200 };
}
int main() {
    zoo::Pack<zoo::Diet, 2> pack;
    pack.members[0] = zoo::Diet::Meat, pack.members[1] = zoo::Diet::Plants;
    const zoo::Animal &animal = pack;
    return animal.legs() - 6;
}
";

#[test]
fn classes_have_their_bases_methods_and_namespaces() -> Result<()> {
    let bench = host()?;
    let object = bench.cc(&write(&bench, "zoo.cpp", CLASSES)?, &["-g", "-c"], "zoo.o")?;
    check(llvm_tool("llvm-dwarfdump").arg("--verify").arg(&object))?;
    let program = bench.make(bench.tools.gnu_tool("g++").arg(object), "program")?;
    let asked = "print members\nprint age\nprint zoo::Animal::kingdom\nprint sizeof(*this) == sizeof(main::pack)";
    let printed = bench.tools.debug(&program, &[], "break zoo::Pack<zoo::Diet, 2>::legs", asked)?;
    assert_eq!(printed_values(&printed), ["{zoo::Diet::Meat, zoo::Diet::Plants}", "3", "-4", "true"], "{printed}");
    Ok(())
}

#[test]
fn the_standard_library_of_cpp_changes_nothing_else() -> Result<()> {
    let (bench, source) = (host()?, source("../inputs/containers.cpp"));
    let described = bench.cc(&source, &["-c", "-O2", "-g"], "g.o")?;
    bench.tools.check_only_debug_differs(&described, &bench.cc(&source, &["-c", "-O2"], "plain.o")?)
}

const VARIANTS: &str = "#![no_main]
enum Shape { Dot, Line(u8), Box { width: i64, corner: (bool, char) } }
#[unsafe(no_mangle)]
extern \"C\" fn main() -> i32 {
    let shapes = [Shape::Dot, Shape::Line(7), Shape::Box { width: -3, corner: (true, 'x') }];
    let maybe: Option<u8> = Some(9);
    (&shapes, &maybe).1.is_none() as i32
}
";

#[test]
fn rust_has_its_variants() -> Result<()> {
    let bench = host()?;
    let mut rustc = Command::new("rustc");
    rustc.args(["-g", "-Awarnings", "-Cpanic=abort", "--emit=llvm-ir"]).arg(write(&bench, "shapes.rs", VARIANTS)?);
    let object = build(&bench, &bench.make(&mut rustc, "shapes.ll")?, &["-O0"], "shapes.o")?;
    check(llvm_tool("llvm-dwarfdump").arg("--verify").arg(&object))?;
    let asked = "print shapes[0]\nprint shapes[1]\nprint shapes[2]\nprint maybe";
    let printed = bench.tools.debug(&bench.link(&object)?, &[], "break shapes.rs:7", asked)?;
    let shapes = ["Dot", "Line(7)", "Box{width: -3, corner: (true, 120 'x')}"].map(|it| format!("shapes::Shape::{it}"));
    assert_eq!(
        printed_values(&printed),
        [&shapes[0], &shapes[1], &shapes[2], "core::option::Option<u8>::Some(9)"],
        "{printed}"
    );
    Ok(())
}

/// clang 14 writes records as calls, and clang 22 tracks assignments. The text form must lose nothing of either.
#[test]
fn optimised_llvm_keeps_its_variables_through_the_text_form() -> Result<()> {
    let bench = host()?;
    for clang in ["clang-14", "clang-22"] {
        let module = bench
            .make(Command::new(clang).args(["-g", "-O2", "-S", "-emit-llvm"]).arg(source("values.c")), "values.ll")?;
        let text = build(&bench, &module, &["-O1", "--emit", "ir"], "values.cir")?;
        for input in [module, text] {
            let program = bench.link(&build(&bench, &input, &["-O1"], "values.o")?)?;
            let asked = "up\nprint escaped\nprint scale\nprint p8\nbreak square\ndelete 1\ncontinue\nbt";
            let printed = bench.tools.debug(&program, &[], "break touch\nignore 1 1", asked)?;
            assert_eq!(printed_values(&printed), ["9", "3.5", "7"], "{clang}\n{printed}");
            assert!(
                backtraces(&printed).last().is_some_and(|trace| trace.contains(" sum_of_squares:28 main:")),
                "{printed}"
            );
        }
    }
    Ok(())
}

const LINES: &str = "dbgfile \"game.x\"
function w $twice(w %x) {
@start
    dbgloc 3
    %y =w call $abs(w %x)
    dbgloc 4, 9
    %z =w add %y, %y
    ret %z
}
export function w $main(w %count) {
@start
    dbgloc 10
    %z =w call $twice(w %count)
    dbgloc 11
    %status =w sub %z, 2
    ret %status
}
";

#[test]
fn positions_alone_give_lines_and_inlined_frames() -> Result<()> {
    let bench = host()?;
    let input = write(&bench, "game.ssa", LINES)?;
    let plain = build(&bench, &input, &["-O0", "--no-debug", "--emit", "ir"], "game.cir")?;
    assert!(
        !check(llvm_tool("llvm-readelf").arg("-S").arg(build(&bench, &plain, &[], "plain.o")?))?.contains(".debug")
    );
    let by_qbe = bench.make(chordal().arg("qbe").arg(&input), "game.s")?;
    for code in [by_qbe, build(&bench, &plain, &["-O2", "-g"], "game.o")?] {
        let printed = bench.tools.debug(&bench.link(&code)?, &[], "break game.x:3", "bt")?;
        assert_eq!(backtraces(&printed), ["twice:3 main:10"], "{printed}");
    }
    Ok(())
}

#[test]
fn data_alone_and_odd_names_can_be_assembled() -> Result<()> {
    let bench = host()?;
    let input = write(&bench, "odd \"name\" é.c", "struct { short größe; } limit = {12};\n")?;
    let mut gcc = bench.tools.gcc();
    gcc.arg(bench.cc(&input, &["-g", "-S"], "data.s")?).arg(write(&bench, "main.c", "int main(void) { return 0; }")?);
    let printed = bench.tools.debug(
        &bench.make(&mut gcc, "program")?,
        &[],
        "break main",
        "print limit\ninfo variables ^limit$",
    )?;
    assert_eq!(printed_values(&printed), ["{größe = 12}"], "{printed}");
    assert!(printed.contains("odd \"name\" é.c:"), "{printed}");
    Ok(())
}
