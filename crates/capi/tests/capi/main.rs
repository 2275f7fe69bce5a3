//! Installs the C API as a user does, and builds C programs against it with pkg-config's flags.

use chordal_testkit::{Arch, Toolchain, check};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// Cargo leaves the libraries beside the test.
fn built() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().to_owned()
}

fn install() -> TempDir {
    let prefix = TempDir::new().unwrap();
    check(Command::new("sh").arg(source("install.sh")).arg(prefix.path()).arg(built())).unwrap();
    prefix
}

fn pkg_config(prefix: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("pkg-config");
    check(command.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")).args(arguments).arg("chordal")).unwrap()
}

fn build(prefix: &Path, name: &str, options: &[&str]) -> Command {
    let (program, flags) = (prefix.join("program"), pkg_config(prefix, &[options, &["--cflags", "--libs"]].concat()));
    let mut cc = Command::new("cc");
    cc.args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-o"]).arg(&program).arg(source(name));
    check(cc.args(flags.split_whitespace())).unwrap();
    let mut command = Command::new(program);
    command.env("LD_LIBRARY_PATH", prefix.join("lib"));
    command
}

#[test]
fn the_example_runs_with_either_library() {
    let prefix = install();
    let (prefix, object) = (prefix.path(), prefix.path().join("area.o"));
    assert_eq!(pkg_config(prefix, &["--modversion"]).trim(), env!("CARGO_PKG_VERSION"));
    assert_eq!(check(build(prefix, "examples/area.c", &[]).arg(&object)).unwrap(), "1.5 by 4\n6\n");
    assert!(check(Command::new("nm").arg(&object)).unwrap().contains(" T area"));
    let needed = check(Command::new("objdump").arg("-p").arg(prefix.join("program"))).unwrap();
    assert!(needed.lines().any(|line| line.split_whitespace().eq(["NEEDED", "libchordal_c.so.0.1"])), "{needed}");
    std::fs::remove_file(prefix.join("lib/libchordal_c.so")).unwrap();
    assert_eq!(check(&mut build(prefix, "examples/area.c", &["--static"])).unwrap(), "1.5 by 4\n6\n");
}

#[test]
fn misuse_is_an_error_and_each_operation_is_the_one_named() {
    let prefix = install();
    let output = check(&mut build(prefix.path(), "tests/capi/tour.c", &[])).unwrap();
    let expected = [
        "unknown target `pdp11`; the known targets are x86_64-linux-gnu, aarch64-linux-gnu, riscv64-linux-gnu, i686-linux-gnu, \
         x86_64-apple-darwin, aarch64-apple-darwin, x86_64-pc-windows-gnu, x86_64-pc-windows-msvc",
        "a pointer is null",
        "game.x:3:9: in function `f`: `add`: like the first operand, the second must have type i32, but has type f64",
        "`chordal_unary`: 99 is no `chordal_unary_op`",
        "`chordal_stack_slot`: a type belongs to another builder",
        "`chordal_define_global`: the constant nests too deeply",
        "2:3:",
        "-126 70 -72 3 10 4 126 122 0 1 25 -111 30 100 1 0 1 \
         -100 -101 100 2.5 6 7 1 2 3 100 0 1 0 0 1 1 30 -126 70 4 126 122 ",
        "the JIT has nothing called `f`",
        "unknown processor `z80`; the known processors are x86-64, x86-64-v2 to -v4, armv8-a to armv9.6-a, generic, native, and LLVM's names for those of AArch64 and of x86 with SSE2, such as neoverse-n1 and znver4",
        "with popcnt",
    ];
    assert_eq!(output.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_function_is_compiled_on_its_first_call_and_again_on_another_thread() {
    let prefix = install();
    let expected = "compiling twice\n42\n42\ntwice: twice.x:7:3\n63 42\n42\n\
                    the version has nothing called `other`\na pointer is null\ngone\n";
    assert_eq!(check(&mut build(prefix.path(), "tests/capi/tiers.c", &[])).unwrap(), expected);
}

#[test]
fn a_collector_moves_what_generated_code_points_into() {
    let prefix = install();
    let expected = "root moving\nvalue 77\nvalue 3\nby the map 77 3\ning\n\
                    the record at byte 0 of the stack maps is cut short\na pointer is null\n";
    assert_eq!(check(&mut build(prefix.path(), "tests/capi/collector.c", &[])).unwrap(), expected);
}

#[test]
fn debug_information_reaches_the_debugger() {
    let prefix = install();
    let program = build(prefix.path(), "tests/capi/described.c", &[]);
    let library = format!("set environment LD_LIBRARY_PATH {}", prefix.path().join("lib").display());
    let (tools, before) = (Toolchain::new(Arch::host().unwrap()), format!("{library}\nbreak sum.x:3"));
    let asked = "info args\ninfo locals\nwhatis callback\nprint limit";
    let printed = tools.debug(program.get_program().as_ref(), &[], &before, asked).unwrap();
    let shown = "n = 7\ntotal = 7\ncard = {suit = hearts, rank = 3, seen = {0}}\ntype = number (*)(int)\n$1 = 0\n";
    assert!(printed.ends_with(shown), "{printed}");
}

#[test]
fn all_that_the_ir_can_say_is_open_to_c() {
    let prefix = install();
    let expected = std::fs::read_to_string(source("tests/capi/whole_ir.expected")).unwrap();
    assert_eq!(check(&mut build(prefix.path(), "tests/capi/whole_ir.c", &[])).unwrap(), expected);
}

#[test]
fn the_header_is_the_generated_one_and_is_also_cpp() {
    let (path, generated) = (source("include/chordal.h"), chordal_c::header());
    if std::env::var_os("CHORDAL_BLESS").is_some_and(|value| !value.is_empty()) {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(std::fs::read_to_string(&path).unwrap() == generated, "write it anew: run this test with CHORDAL_BLESS=1");
    check(Command::new("c++").args(["-fsyntax-only", "-Wall", "-Werror", "-pedantic", "-xc++"]).arg(path)).unwrap();
}

/// The text of the Rust files in a folder.
fn texts(folder: &str) -> Vec<String> {
    source(folder).read_dir().unwrap().map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect()
}

#[test]
fn each_method_of_the_builder_has_a_function() {
    let (calls, mut methods) = (texts("src/builder").concat(), BTreeSet::new());
    let sources = [texts("../builder/src"), texts("../chordal/src/builder")].concat();
    for block in sources.iter().flat_map(|text| text.split("\nimpl Builder {").skip(1)) {
        let items = block.split("\n}").next().unwrap().split("\n\n").filter(|item| !item.contains("#[doc(hidden)]"));
        methods.extend(items.filter_map(|item| item.split_once("pub fn ")?.1.split(['(', '<']).next()));
    }
    assert!(methods.len() > 120, "{methods:?}");
    methods.retain(|name| !calls.contains(&format!(".{name}(")) && !calls.contains(&format!("Builder::{name}(")));
    assert_eq!(methods, BTreeSet::new());
}

#[test]
fn the_header_declares_exactly_what_is_exported() {
    let header = std::fs::read_to_string(source("include/chordal.h")).unwrap();
    let prototypes = header.lines().filter(|line| !line.starts_with("typedef"));
    let before_parentheses = prototypes.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    let declared: BTreeSet<_> = before_parentheses.filter(|name| name.starts_with("chordal_")).collect();
    let listing =
        check(Command::new("nm").args(["-D", "--defined-only"]).arg(built().join("libchordal_c.so"))).unwrap();
    let exported =
        listing.lines().filter_map(|line| line.rsplit(' ').next()).filter(|name| name.starts_with("chordal_"));
    assert_eq!(declared, exported.collect());
}
