//! What a user does in gdb: break on a line, step, print, and ask for a backtrace.

use super::{Bench, backtraces, chordal, for_each_target, printed_values, source};
use anyhow::{Context, Result};
use chordal_testkit::{Arch, check, llvm_tool};
use std::fs;

for_each_target!(
    unoptimised_code_keeps_what_it_has_no_more_use_for,
    an_inlined_function_is_entered_with_its_arguments,
    every_type_and_place_is_shown,
    a_backtrace_is_right_at_every_instruction
);

/// The number of the line of `tour.c` that has this name.
fn line(name: &str) -> Result<usize> {
    let text = fs::read_to_string(source("tour.c"))?;
    Ok(1 + text.lines().position(|line| line.contains(&format!("/* {name} */"))).context("no such line")?)
}

/// Steps from `main` into `inspect` and on to `measure`, and checks what is printed on the way.
fn take_tour(run: impl FnOnce(&str, &str) -> Result<String>) -> Result<()> {
    let [start, inner, outer, measure] = ["START", "INNER", "OUTER", "MEASURE"].map(line);
    let (start, inner, outer, measure) = (start?, inner?, outer?, measure?);
    let printed = run(
        "set print address off\nbreak main",
        &format!(
            "bt 1\nnext\nnext\nnext\nbt 1\nprint second\nprint second.next == &first\nprint *second.next->name@5\nstep\nbt 2\n\
             break tour.c:{inner}\ncontinue\nprint count\nprint squares\nprint aligned\nprint weight\nprint visits\n\
             print copy.grid[1]\nstep\nbt 3\nup\nprint copy.lean\nprint first.colour\n\
             break tour.c:{outer}\ncontinue\nprint count\nprint visits\nwhatis first.measure\nfinish"
        ),
    )?;
    // The JIT has no symbol for a variable.
    let printed = printed.replace("<first>", "");
    let second = "{name = \"first\", colour = BLUE, sides = 3, lean = -1, grid = {{1, 2, 3}, {4, 5, 6}}, \
                  {area = 1.5, bits = 1069547520}, next = , measure = <measure>}";
    let values = [
        second,
        "1",
        "\"first\"",
        "1099511627776",
        "{0, 1, 4}",
        "\"abc\"",
        "2.25",
        "8",
        "{4, 5, 6}",
        "-1",
        "GREEN",
        "3",
        "11",
    ];
    assert_eq!(printed_values(&printed), values, "{printed}");
    let call = format!("main:{}", start + 3);
    let traces = [
        format!("main:{start}"),
        call.clone(),
        format!("inspect:{} {call}", inner - 6),
        format!("measure:{measure} inspect:{inner} {call}"),
        format!("inspect:{inner}"),
    ];
    // `up` prints one frame, which reads like the end of the backtrace before it.
    assert_eq!(backtraces(&printed), [&traces[..3], &[traces[3..].join(" ")]].concat(), "{printed}");
    assert!(printed.contains("type = int (*)(const struct shape *, ...)"), "{printed}");
    assert!(printed.contains("Value returned is $14 = 112"), "{printed}");
    Ok(())
}

fn every_type_and_place_is_shown(arch: Arch) -> Result<()> {
    let bench = Bench::new(arch)?;
    for (goal, name) in [("-c", "tour.o"), ("-S", "tour.s")] {
        let program = bench.link(&bench.cc(&source("tour.c"), &["-g", "-O0", goal], name)?)?;
        check(llvm_tool("llvm-dwarfdump").arg("--verify").arg(&program))?;
        take_tour(|before, after| bench.tools.debug(&program, &[], before, after))?;
        if Arch::host() == Some(arch) {
            let printed = bench.tools.debug(&program, &[], "break measure", "print calls")?;
            assert_eq!(printed_values(&printed), ["40"], "{printed}");
        }
    }
    Ok(())
}

fn unoptimised_code_keeps_what_it_has_no_more_use_for(arch: Arch) -> Result<()> {
    let bench = Bench::new(arch)?;
    let program = bench.link(&bench.cc(&source("kept.c"), &["-g", "-O0", "-c"], "kept.o")?)?;
    let asked = "up\nprint squares\nprint given.rest[1]\nprint made.first\nprint count";
    let printed = bench.tools.debug(&program, &[], "break stop", asked)?;
    assert_eq!(printed_values(&printed), ["{0, 1, 4}", "7", "5", "3"], "{printed}");
    Ok(())
}

fn an_inlined_function_is_entered_with_its_arguments(arch: Arch) -> Result<()> {
    let bench = Bench::new(arch)?;
    let program = bench.link(&bench.cc(&source("forced.c"), &["-g", "-O0", "-c"], "forced.o")?)?;
    let asked = "print given\nprint mode\nbreak forced.c:4\ncontinue\nprint twice";
    let printed = bench.tools.debug(&program, &[], "break forced", asked)?;
    assert_eq!(printed_values(&printed), ["21", "5", "47"], "{printed}");
    Ok(())
}

#[test]
fn a_program_in_memory_is_shown_like_any_other() -> Result<()> {
    let bench = Bench::new(Arch::host().context("the JIT needs a host that is a target")?)?;
    let module = bench.make(bench.tools.clang().args(["-g", "-S", "-emit-llvm"]).arg(source("tour.c")), "tour.ll")?;
    let (command, arguments) = (chordal(), ["run", "-O0", module.to_str().context("the path is not UTF-8")?]);
    take_tour(|before, after| {
        // The command has a `main` of its own.
        let before = before.replace("break main", &format!("break tour.c:{}", line("START")?));
        bench.tools.debug(command.get_program().as_ref(), &arguments, &before, after)
    })
}

fn a_backtrace_is_right_at_every_instruction(arch: Arch) -> Result<()> {
    let bench = Bench::new(arch)?;
    let mut clang = bench.tools.clang();
    let optimised = bench.make(clang.args(["-g", "-O2", "-S", "-emit-llvm"]).arg(source("wrapped.c")), "wrapped.ll")?;
    let by_llvm = bench.make(chordal().args(["build", "-O1", "--emit", "asm"]).arg(optimised), "llvm.s")?;
    for assembly in [bench.cc(&source("wrapped.c"), &["-g", "-O2", "-S"], "own.s")?, by_llvm] {
        let text = fs::read_to_string(&assembly)?;
        let body =
            text.split("wrapped:").nth(1).and_then(|rest| rest.split(".cfi_endproc").next()).context("no function")?;
        let (before_frame, _) = body.split_once(".cfi_def_cfa").context("no frame")?;
        // i686 needs a saved register for its calls' table before anything else.
        assert!(before_frame.contains("\tret") || arch == Arch::I686, "the prologue is not shrink-wrapped:\n{body}");
        let walk = "while $_any_caller_is(\"wrapped\", 1)\nbt\nstepi\nend";
        let printed = bench.tools.debug(&bench.link(&assembly)?, &[], "break *wrapped", walk)?;
        let traces = backtraces(&printed);
        assert!(traces.len() > 12 && traces.iter().any(|trace| trace.starts_with("slow:5 wrapped:12 ")), "{printed}");
        for trace in traces {
            assert!(trace.contains("wrapped:") && trace.ends_with(" inner:16 outer:20 main:24"), "{trace}\n{printed}");
        }
        // The test and the prologue are at least this long, and leave the arguments readable.
        let mut first_stops = printed.lines().filter(|line| line.starts_with("#0")).take(4);
        assert!(first_stops.all(|line| line.contains("wrapped (x=3, y=4)")), "{printed}");
    }
    Ok(())
}
