//! `build`, `run` and `check`: their outputs, their messages and their exit statuses.

use crate::project::Project;
use chordal_ir::{Arch, text};
use chordal_testkit::random::{self, Features};

/// Prints its first argument, and exits with their number.
const ECHO: &str = "declare i32 @puts(ptr)
define i32 @main(i32 %count, ptr %words) {
  %at = getelementptr ptr, ptr %words, i32 1
  %word = load ptr, ptr %at
  call i32 @puts(ptr %word)
  ret i32 %count
}
";

#[test]
fn a_program_runs_from_memory_an_object_assembly_and_printed_ir() {
    let project = Project::new(&[("source/echo.ll", ECHO)]);
    for line in [
        "chordal run source/echo.ll -O0 --",
        "cat source/echo.ll | chordal run - --from ll --",
        "chordal build source/echo.ll && gcc echo.o && ./a.out",
        "chordal build source/echo.ll --emit asm && gcc echo.s && ./a.out",
        "chordal build source/echo.ll --emit ir > echo.cir && chordal check echo.cir && chordal run echo.cir --",
    ] {
        assert_eq!(project.run(&format!("{line} --first second; echo $?")), "--first\n3\n", "{line}");
    }
    assert!(project.run("chordal build source/echo.ll --emit mir").starts_with("; main\n"));
}

#[test]
fn statistics_and_times_go_to_standard_error() {
    let project = Project::new(&[("echo.ll", ECHO)]);
    let report = project.exits("chordal build echo.ll --stats --time-passes", 0, "spilled phis");
    for pass in ["read", "select", "allocate", "write", "total"] {
        assert!(report.lines().any(|line| line.starts_with(pass) && line.contains(" ms")), "{report}");
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let project = Project::new(&[("containers.cpp", include_str!("inputs/containers.cpp"))]);
    project.run("clang-22 -O1 -g -S -emit-llvm -Xclang -disable-llvm-passes containers.cpp");
    project.write("random.cir", text::print(&random::module(7, Arch::X86_64, Features::all(), 40)));
    for arguments in ["containers.ll -O0", "containers.ll -O2", "random.cir -O1", "random.cir --emit asm"] {
        let [one, two, eight] = [1, 2, 8].map(|threads| {
            project.run(&format!("chordal build {arguments} -j {threads} -o out"));
            project.bytes("out")
        });
        assert!(one == two && one == eight, "{arguments}");
    }
}

#[test]
fn bad_input_is_shown_in_its_line_and_leaves_the_output_alone() {
    let project = Project::new(&[("out.o", "earlier")]);
    let cases = [
        ("type.ll", ECHO.replace("ret i32 %count", "ret i32 %word"), "6:11", "ret i32 %word"),
        ("undefined.ll", ECHO.replace("ptr %at\n", "ptr %where\n"), "4:25", "load ptr, ptr %where"),
        ("short.ll", ECHO[..ECHO.find("i32 1").unwrap()].into(), "3:38", "getelementptr ptr, ptr %words,"),
        (
            "marked.ll",
            format!("\u{feff}{}", ECHO.replace("(ptr)", "(pointer)").replace('\n', "\r\n")),
            "1:19",
            "(pointer)",
        ),
        ("undefined.cir", "func @main() -> i32 {\n\treturn %x\n}\n".into(), "2:9", "return %x"),
    ];
    for (name, text, place, line) in &cases {
        project.write(name, text);
        for command in ["build -o out.o", "run", "check"] {
            let message = project.exits(&format!("chordal {command} {name}"), 1, &format!("{name}:{place}\n"));
            assert!(message.contains(line), "{message}");
        }
    }
    assert_eq!(project.text("out.o"), "earlier");
    assert_eq!(project.listing().len(), cases.len() + 1);
}

#[test]
fn of_several_faults_the_first_is_reported() {
    let function =
        |index| format!("define x86_fp80 @f{index}(x86_fp80 %x) {{\n%y = fneg x86_fp80 %x\nret x86_fp80 %y\n}}\n");
    let text: String = (0..200).map(function).collect();
    let project = Project::new(&[("wide.ll", &text), ("wrong.ll", &text.replace("80 %y", "80 %z"))]);
    project.exits("chordal build wide.ll -j 8 --target aarch64-linux-gnu", 1, "cannot compile `f0`");
    project.exits("chordal build wrong.ll -j 8", 1, "wrong.ll:3:");
}

#[test]
fn the_wrong_kind_of_file_gets_advice() {
    let project = Project::new(&[("main.c", "int main(void) { return 0; }\n"), ("echo.ll", ECHO), ("notes.txt", "")]);
    project.run("chordal build echo.ll && iconv -t UTF-16 echo.ll > wide.ll");
    project.exits("chordal build main.c", 1, "chordal cc -c main.c");
    project.exits("chordal run echo.o", 1, "already machine code");
    project.exits("chordal check wide.ll", 1, "save it as UTF-8");
    project.exits("tr '\\n' '\\r' < echo.ll > OLD.LL && chordal check OLD.LL", 1, "bare CR");
    project.exits("chordal build missing.ll", 1, "cannot read `missing.ll`");
    project.exits("chordal build echo.ll -o nowhere/echo.o", 1, "cannot write `nowhere/echo.o`");
    project.exits("chordal build notes.txt", 2, "--from");
}

#[test]
fn usage_errors_exit_with_two() {
    let project = Project::new(&[("echo.ll", ECHO)]);
    project.exits("chordal build echo.ll -O7", 2, "7");
    project.exits("chordal build echo.ll --target mips-linux-gnu", 2, "riscv64-linux-gnu");
    project.exits("chordal build - --from ll < echo.ll", 2, "`-o`");
    project.exits("chordal build echo.ll -o ./echo.ll", 2, "also the input");
    assert_eq!(project.text("echo.ll"), ECHO);
}

#[test]
fn an_output_that_is_a_link_or_a_pipe_stays_one() {
    let project = Project::new(&[("echo.ll", ECHO), ("real.s", "")]);
    project.run("ln -s real.s link.s && chordal build echo.ll --emit asm -o link.s && test -L link.s");
    let piped = project.run("mkfifo pipe && (chordal build echo.ll --emit asm -o pipe & cat pipe) && test -p pipe");
    assert!(piped.contains("main:") && piped == project.text("real.s"));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn run_takes_dispatch_by_processor_and_intel_expressions() {
    let project = Project::new(&[]);
    project.write("dispatch.c", "int main(void) { return __builtin_cpu_supports(\"sse2\") ? 7 : 1; }\n");
    project.exits("clang-22 -c -emit-llvm dispatch.c && chordal run dispatch.bc", 7, "");
    let call = r#"%r = call i32 asm inteldialect "mov eax, 1 + 2 << 3", "={ax}"()"#;
    project.write("intel.ll", format!("define i32 @main() {{\n{call}\nret i32 %r\n}}\n"));
    project.exits("chordal run intel.ll", 24, "");
    project.exits("chordal build --cpu x86-64+avx3 intel.ll", 2, "unknown extension `avx3`");
}
