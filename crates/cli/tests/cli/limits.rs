//! What `docs/limits.md` promises: large input needs no large stack, zeros need no memory, and a refusal needs neither.

use crate::project::Project;
use chordal_testkit::shapes::{SHAPES, Shape};
use std::os::unix::fs::MetadataExt;

/// A stack of 2 MB for every thread, and 400 MB of address space, of which glibc reserves a third.
const CAPPED: &str = "ulimit -s 2048; ulimit -v 400000; RUST_MIN_STACK=2097152";
const GIGABYTE: u64 = 1 << 30;
/// Far deeper than any stack would hold.
const DEPTH: usize = 100_000;

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|this| line(this, this + 1) + "\n").collect()
}

/// A function whose debug information has a variable inside so many scopes.
fn in_scopes(depth: usize) -> String {
    let scopes = lines(depth, |this, next| format!("!{} = distinct !DILexicalBlock(scope: !{})", 10 + next, 10 + this));
    format!(
        "declare void @g()
define void @f(i32 %x) !dbg !10 {{
  #dbg_value(i32 %x, !2, !DIExpression(), !3)
  call void @g(), !dbg !3
  ret void
}}
!llvm.dbg.cu = !{{!0}}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: \"f.c\", directory: \"/\")
!2 = !DILocalVariable(name: \"x\", scope: !{innermost})
!3 = !DILocation(line: 1, scope: !{innermost})
!10 = distinct !DISubprogram(name: \"f\", file: !1, spFlags: DISPFlagDefinition, unit: !0)
{scopes}",
        innermost = 10 + depth
    )
}

/// `cargo xtask scale` gives the shapes 2 MB. A hundredth of each full size gets an eighth of that.
#[test]
fn every_shape_runs_as_clang_has_it_on_a_small_stack() {
    SHAPES.iter().for_each(|shape| assert_runs_as_clang_has_it(shape, shape.full_size / 100));
}

/// With so many blocks, they are renumbered.
#[test]
fn a_web_too_large_for_the_cache_runs_as_clang_has_it() {
    let web = SHAPES.iter().find(|shape| shape.name == "irreducible").unwrap();
    assert_runs_as_clang_has_it(web, chordal_ir::Function::MANY_BLOCKS + 1000);
}

/// Without their budgets, phis and live values grow as the square of these, and take a gigabyte.
#[test]
fn many_values_with_many_ways_out_need_little_memory() {
    let project = Project::new(&[]);
    for (name, size) in [("goto-out", 2000), ("try", 6000), ("destructors", 4000)] {
        let mut text = Vec::new();
        SHAPES.iter().find(|shape| shape.name == name).unwrap().write(&mut text, size).unwrap();
        project.write("shape.ll", text);
        let expected = project.run("clang-22 -w shape.ll && ./a.out");
        project.run(&format!("{CAPPED} chordal build shape.ll -O2 -j1"));
        assert_eq!(project.run("gcc shape.o && ./a.out"), expected, "{name}");
    }
}

fn assert_runs_as_clang_has_it(shape: &Shape, size: usize) {
    let (project, mut text) = (Project::new(&[]), Vec::new());
    shape.write(&mut text, size).unwrap();
    project.write("shape.ll", text);
    let expected = project.run("clang-22 -w shape.ll && ./a.out");
    for level in 0..=2 {
        project.run(&format!("ulimit -s 256; RUST_MIN_STACK=262144 chordal build shape.ll -O{level} --verify"));
        assert_eq!(project.run("gcc shape.o && ./a.out"), expected, "{} at -O{level}", shape.name);
    }
}

#[test]
fn past_a_limit_the_refusal_is_clear_and_needs_little_memory() {
    let function = |body: &str| format!("declare void @g(ptr)\ndefine void @f(ptr %p) {{\n{body}\nret void\n}}");
    let nest = |open: &str, middle: &str, close: &str| format!("{}{middle}{}", open.repeat(DEPTH), close.repeat(DEPTH));
    let inserts = lines(2000, |this, next| format!("%v{next} = insertvalue [20000 x i8] %v{this}, i8 1, {this}"));
    let cases = [
        ("ll", format!("@a = external global {}", nest("{", "i8", "}")), "more than 400 levels deep"),
        ("ll", format!("declare void @f({})", nest("void (", "", ")*")), "more than 400 levels deep"),
        ("ll", format!("@a = global ptr {}", nest("getelementptr (i8, ptr ", "@a", ", i64 1)")), "400 levels deep"),
        ("ll", function(&format!("store ptr {}, ptr %p", nest("bitcast (ptr ", "null", " to ptr)"))), "100 levels"),
        ("ll", function("load i16385, ptr %p"), "`i16385` is not supported"),
        ("ll", function("load <2048 x i8>, ptr %p"), "`<2048 x i8>` is not supported"),
        (
            "ll",
            function("%v = load [1000000000 x i8], ptr %p\nextractvalue [1000000000 x i8] %v, 0"),
            "more than 32768 members",
        ),
        ("ll", function(&format!("%v0 = load [20000 x i8], ptr %p\n{inserts}")), "33554432 members in all"),
        ("ll", function("%a = alloca [2147483648 x i8]\ncall void @g(ptr %a)"), "the limit is 2 GiB"),
        ("ll", "@a = constant [2147483648 x i8] zeroinitializer".into(), "its section has no room"),
        ("ll", "@a = global [4611686018427387904 x i64] zeroinitializer".into(), "larger than any address space"),
        ("cir", format!("declare @f{}", nest("(", "", ")")), "expected a type"),
        ("cir", format!("data @a = i128 {}", "9".repeat(3_000_000)), "is not a value of type i128"),
        ("cir", "data @a = i16385 1".into(), "i16385"),
        ("cir", lines(DEPTH, |this, next| format!("alias @a{next} = @a{this}")) + "data @a0 = i8 1", "1000 aliases"),
        ("ssa", format!("type :t = {}", nest("{", "b", "}")), "expected a type"),
        ("ssa", "type :t = { l 18446744073709551615 }\nfunction $f(:t %a) {\n@s\nret\n}".into(), "too large to pass"),
        ("ssa", "data $a = { z 140737488355328 }".into(), "too large"),
    ];
    let project = Project::new(&[]);
    for (language, text, cause) in cases {
        project.write("input", text);
        let message = project.exits(&format!("{CAPPED} chordal build input --from {language} -j1 -o out"), 1, cause);
        assert!(message.len() < 4000, "{cause}: the message has {} bytes", message.len());
    }
    project.exits(&format!("truncate -s 4G input; {CAPPED} chordal check input --from ll"), 1, "longer than 4 GiB");
    project.exits(&format!("{CAPPED} chordal check /dev/zero --from ll"), 1, "out of memory");
    assert_eq!(project.listing(), ["input"]);
}

/// Each of these is as deep as its limit allows, or has no limit.
#[test]
fn deep_nesting_fits_the_stack() {
    let load = |tag: &str| format!("define i32 @f(ptr %p) {{\n%a = load i32, ptr %p, !tbaa {tag}\nret i32 %a\n}}\n");
    let braces = |depth: usize| format!("{}i8{}", "{".repeat(depth), "}".repeat(depth));
    let constant: String = (1..=399).rev().map(|depth| braces(depth) + "{").collect();
    let alias_types = lines(DEPTH, |this, next| format!("!{next} = !{{!\"t{this}\", !{}, i64 0}}", next + 1));
    let cases = [
        ("ll", format!("@a = global {constant}i8 1{}", "}".repeat(399))),
        ("ll", format!("define void @f(ptr %p, {0} %v) {{\nstore {0} %v, ptr %p\nret void\n}}", braces(399))),
        ("ll", format!("@a = global ptr {}@a{}", "getelementptr (i8, ptr ".repeat(399), ", i64 1)".repeat(399))),
        ("ll", in_scopes(DEPTH)),
        ("ll", format!("declare void @f(i8{})", "*".repeat(DEPTH))),
        ("ll", load(&format!("{}{}", "!{".repeat(DEPTH), "}".repeat(DEPTH)))),
        ("ll", format!("{}!0 = !{{!1, !1, i64 0}}\n{alias_types}!{} = !{{!\"root\"}}", load("!0"), DEPTH + 1)),
        (
            "cir",
            format!(
                "alias_type !t0 \"root\"\n{}",
                lines(DEPTH, |this, next| format!("alias_type !t{next} \"{this}\" (0: !t{this})"))
            ),
        ),
        (
            "ssa",
            format!(
                "type :t0 = {{ b }}\n{}export function :t{DEPTH} $f(:t{DEPTH} %p) {{\n@start\nret %p\n}}",
                lines(DEPTH, |this, next| format!("type :t{next} = {{ :t{this} }}"))
            ),
        ),
    ];
    let project = Project::new(&[]);
    for (language, text) in cases {
        project.write("input", text);
        project.run(&format!("{CAPPED} chordal build input --from {language} -j1 -o out && readelf -h out"));
    }
}

#[test]
fn a_gigabyte_of_zeros_takes_no_memory_and_no_disk() {
    let main = format!(
        "define i32 @main() {{
  %first = load volatile i32, ptr @a
  %middle = load volatile i32, ptr getelementptr (i8, ptr @a, i64 {})
  %last = load volatile i32, ptr getelementptr (i8, ptr @a, i64 {GIGABYTE})
  %most = add i32 %first, %middle
  %sum = add i32 %most, %last
  ret i32 %sum\n}}",
        GIGABYTE / 2
    );
    let zeros = format!("[{} x i8]", GIGABYTE - 4);
    let whole = format!("{{ i32, {zeros}, i32 }}");
    let cases = [
        (format!("@a = global {whole} zeroinitializer"), 0),
        (format!("@a = constant {whole} zeroinitializer"), 0),
        (format!("@a = global {whole} {{ i32 40, {zeros} zeroinitializer, i32 2 }}"), 42),
    ];
    let project = Project::new(&[
        ("zeros.cir", &format!("data @a = i32 1, zero {GIGABYTE}, ptr @a\nfunc @f() align 536870912 {{\nreturn\n}}")),
        ("zeros.ssa", &format!("export data $a = {{ w 1, z {GIGABYTE}, w 2 }}")),
    ]);
    let is_small = |arguments: &str| {
        project.run(&format!("{CAPPED} chordal {arguments} -o out"));
        let blocks = project.path("out").metadata().unwrap().blocks();
        assert!(blocks < 2048, "{arguments} takes {blocks} blocks");
    };
    for (global, sum) in cases {
        project.write("zeros.ll", format!("{global}\n{main}"));
        ["build zeros.ll --emit asm", "build zeros.ll --emit ir", "cc -c zeros.ll", "build zeros.ll"]
            .into_iter()
            .for_each(is_small);
        // The program needs the addresses, but must not be given the memory.
        project.exits("env time -f %M -o peak -q chordal run zeros.ll", sum, "");
        assert!(project.text("peak").trim().parse::<u32>().unwrap() < 100_000, "{global}");
    }
    let ends = "readelf -SW out | sed -n 's/.* .data  *PROGBITS  *0*  *\\([0-9a-f]*\\).*/\\1/p'";
    let word = |at: u64| project.run(&format!("od -An -td4 -N4 -j $((0x$({ends}) + {at})) out")).trim().to_owned();
    assert_eq!([0, GIGABYTE / 2, GIGABYTE].map(word), ["40", "0", "2"]);
    ["build zeros.cir", "build zeros.cir --target i686-linux-gnu", "build zeros.ssa", "qbe zeros.ssa"]
        .into_iter()
        .for_each(is_small);
}

#[test]
fn holes_are_zeros_in_a_pipe() {
    let project = Project::new(&[("holes.cir", "data @a = i32 1, zero 200000, i32 2, zero 200000")]);
    project.run("chordal build holes.cir && chordal build holes.cir -o - | cmp - holes.o");
}
