//! `reduce`, and the internal errors that call for it.

use crate::project::Project;

/// One signed remainder among calls, loops, a switch and data.
const PROGRAM: &str = r#"
int printf(const char *, ...);
static int table[16] = {3, 1, 4, 1, 5, 9, 2, 6};
static int mix(int a, int b) {
    for (int i = 0; i < b; i++)
        switch (table[i & 15]) {
        case 1: a += i * b; break;
        case 4: a = a > 100 ? (a ^ b) % (b + table[2]) : a << 2; break;
        default: a -= printf("%d\n", a);
        }
    return a;
}
static double scale(double x) { return x < 0 ? -x : x * 1.5; }
int main(int count, char **words) { return mix(count, words[0][0]) + (int)scale(count); }
"#;

const QBE: &str = "data $text = { b \"%d\\n\", b 0 }
export
function w $main(w %n) {
@start
\t%i =w copy 0 # the counter
@loop
\t%sum =w phi @start 1, @next %more
\t%done =w csgew %i, %n
\tjnz %done, @end, @body
@body
\t%square =w mul %i, %i
\t%rest =w rem %square, %sum
\tcall $printf(l $text, ..., w %rest)
@next
\t%more =w add %sum, %i
\t%i =w add %i, 1
\tjmp @loop
@end
\tret %sum
}
";

fn project() -> Project {
    let project = Project::new(&[("program.c", PROGRAM), ("program.ssa", QBE)]);
    project.run("clang-22 -O1 -g -S -emit-llvm -Xclang -disable-llvm-passes program.c");
    project
}

fn statements(text: &str) -> usize {
    text.lines().filter(|line| line.starts_with([' ', '\t'])).count()
}

#[test]
fn each_language_shrinks_to_a_few_instructions_and_the_test_sees_only_valid_modules() {
    let project = project();
    project.run("chordal build program.ll -O0 --emit ir -o program.cir");
    project.write("test.sh", "chordal build \"$1\" --emit asm -o out.s || touch invalid\ngrep -q idiv out.s\n");
    for (input, output, most) in [
        ("program.cir", "a.cir", 2),
        ("program.ll", "b.cir", 2),
        ("program.ssa", "c.cir", 2),
        ("program.ll", "d.ll", 6),
        ("program.ssa", "e.ssa", 4),
    ] {
        let log =
            project.exits(&format!("chordal reduce {input} --test 'sh test.sh' -o {output}"), 0, "holds the result");
        assert!(log.lines().next().unwrap().contains(" lines "), "{log}");
        let reduced = project.text(output);
        assert!(statements(&reduced) <= most && reduced.lines().count() <= most + 7, "{reduced}");
        project.run(&format!("sh test.sh {output} && test ! -e invalid"));
    }
    project.run("llvm-as-22 d.ll");
}

#[test]
fn a_call_that_unwinds_loses_its_landing_pad() {
    let source = "struct Guard { ~Guard(); };\nint risky();\nint f(int a) { Guard guard; return a % risky(); }\n";
    let project = Project::new(&[("f.cpp", source)]);
    project.run("clang-22 -O1 -S -emit-llvm f.cpp && grep -q landingpad f.ll");
    for output in ["out.cir", "out.ll"] {
        project.exits(
            &format!("chordal reduce f.ll -o {output} --test 'grep -q srem {{}} && grep -q \"= .*risky\" {{}}'"),
            0,
            "",
        );
        assert!(!project.text(output).contains("landing"), "{}", project.text(output));
    }
}

#[test]
fn a_test_that_does_not_hold_on_the_input_is_explained() {
    let project = project();
    let errors =
        project.exits("chordal reduce program.ll -o out.cir --test 'echo nothing in {}; exit 3'", 1, "does not hold");
    assert!(errors.contains("exit status: 3") && errors.contains("it printed:\nnothing in /"), "{errors}");
    project.exits("chordal reduce program.ll -o out.cir --test 'grep -q alloca'", 1, "give `-o` the input's extension");
    project.exits("chordal reduce program.ll -o out.cir --test 'sleep 100 #' --timeout 0.1", 1, "raise `--timeout`");
    project.exits("chordal reduce program.ll -o out.ssa --test true", 2, "must be a .cir file");
    project.exits("chordal reduce program.ll -o program.ll --test true", 2, "is also the input");
    project.exits("chordal reduce program.c --from ll -o out.cir --test true", 1, "program.c:2:1");
    assert_eq!(project.listing(), ["program.c", "program.ll", "program.ssa"]);
}

#[test]
fn a_test_that_hangs_fails_and_is_ended_with_its_children() {
    let project = project();
    let test = "grep -q srem {} && exit; test -e child && exit 1; sleep 1000 & echo $! > child; wait";
    project.exits(&format!("chordal reduce program.ssa -o out.cir --test '{test}'"), 0, "of which 1 timed out");
    assert!(project.text("out.cir").contains("srem"));
    project.run("! grep -qs '^State:.*sleeping' /proc/$(cat child)/status");
}

#[test]
fn an_interrupt_keeps_the_smallest_module_so_far() {
    let project = project();
    let test =
        "grep -q srem {} || exit; if test $(wc -l < {}) -lt 40; then kill -INT $PPID; sleep 1000; fi; cp {} best";
    let line = format!("mkdir scratch; TMPDIR=scratch chordal reduce program.ll -o out.cir --test '{test}'");
    project.exits(&line, 130, "`out.cir` holds the smallest module so far");
    assert_eq!(project.text("out.cir"), project.text("best"));
    project.run("chordal check out.cir && rmdir scratch");
}

#[test]
fn a_panic_in_any_kind_of_pass_names_the_pass_and_the_function_and_writes_nothing() {
    let project = project();
    project.write("out.o", "earlier");
    for pass in ["promote", "simplify", "lookup-tables", "legalize", "allocate", "finish"] {
        let line = format!("RUST_BACKTRACE=0 chordal build program.ll -j2 --fail-in {pass} --function main -o out.o");
        let errors = project.exits(&line, 1, &format!("error: internal error in the pass `{pass}` on `main`: "));
        assert!(errors.contains("this is a bug in Chordal") && errors.contains("report the bug"), "{errors}");
        assert!(!errors.contains("panicked") && !errors.contains("RUST_BACKTRACE"), "{errors}");
    }
    assert_eq!(project.text("out.o"), "earlier");
    assert_eq!(project.listing(), ["out.o", "program.c", "program.ll", "program.ssa"]);
}

#[test]
fn the_command_that_an_internal_error_suggests_reduces_it() {
    let project = project();
    project.run("mv program.ll \"it's here.ll\"");
    let errors = project.exits("chordal build \"it's here.ll\" -O1 --fail-in select --function mix", 1, "on `mix`");
    let suggested = errors.lines().find(|line| line.trim_start().starts_with("chordal reduce")).unwrap();
    project.exits(suggested, 0, "holds the result");
    assert_eq!(statements(&project.text("reduced.cir")), 1);
    project.exits("chordal build reduced.cir --fail-in select", 1, "internal error in the pass `select` on `mix`");
}
