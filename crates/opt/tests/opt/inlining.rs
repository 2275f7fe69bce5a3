//! What inlining does with the demands of a callee, and with the forced calls that it cannot take.

use crate::{optimize_with, print, try_to_optimize};
use chordal::{Error, Level};
use chordal_ir::{Arch, Module};

const DECLARATIONS: &str = "declare @work()\ndeclare @setjmp(ptr) -> i32 returns_twice
    extern @ours func\nextern @theirs func\nextern @First\nextern @Second\n";
const WORKS: &str = "call @work()\nreturn";
const CLEANS: &str = "call @work()\ninvoke done, pad\ndone:\nreturn\npad:\n%e, %s = landing_pad cleanup\ncall @work()";

/// `@outer` calls `@inner`. Each header is what follows the name.
fn module([inner, body]: [&str; 2], outer: &str) -> Module {
    let call = match outer.contains("personality") {
        true => "call @inner()\ninvoke done, pad\npad:\n%e, %s = landing_pad catch @First\nreturn %s\ndone:",
        false => "call @inner()",
    };
    let text = format!(
        "{DECLARATIONS}func @inner{inner} {{\n{body}\n}}\nfunc @outer() -> i32 {outer} {{\n{call}\nreturn 0\n}}"
    );
    chordal_ir::text::parse(text.as_bytes(), Some(Arch::X86_64)).unwrap_or_else(|error| panic!("{error}:\n{text}"))
}

/// The text of `@outer`, once optimised.
fn outer(inner: [&str; 2], header: &str) -> String {
    let mut module = module(inner, header);
    optimize_with(&mut module, |_| {});
    let printed = print(&module);
    chordal_ir::text::parse(printed.as_bytes(), None).unwrap();
    printed[printed.find("func @outer").unwrap()..].to_owned()
}

#[test]
fn a_caller_takes_on_the_demands_of_its_callee() {
    for demand in ["frame_pointer", "no_red_zone", "probe_stack", "protect_stack", "realign_stack", "no_builtin"] {
        let outer = outer([&format!("() {demand}"), WORKS], "");
        assert!(outer.lines().next().unwrap().contains(demand) && !outer.contains("@inner"), "{outer}");
    }
}

#[test]
fn a_callee_stays_apart_from_a_caller_that_cannot_meet_its_demands() {
    assert!(outer(["() avx", WORKS], "").contains("@inner"));
    assert!(!outer(["() avx", WORKS], "avx avx2").contains("@inner"));
    assert!(outer(["() protect_stack", WORKS], "no_protect_stack").contains("@inner"));
    let forced = outer(["() protect_stack always_inline", WORKS], "no_protect_stack");
    assert!(!forced.contains("@inner") && !forced.contains(" protect_stack"), "{forced}");
}

#[test]
fn an_ordinary_cleanup_is_inlined_and_catches_what_its_caller_does() {
    let outer = outer(["() personality @ours", &format!("{CLEANS}\nresume %e, %s")], "personality @ours");
    assert!(outer.contains("landing_pad cleanup catch @First"), "{outer}");
    assert!(!outer.contains("@inner") && !outer.contains("resume"), "{outer}");
}

/// Each would run its handler for the caller's exceptions, or lose their selector.
#[test]
fn a_callee_that_does_not_pass_selectors_on_stays_a_call() {
    for body in [format!("{CLEANS}\nresume %e"), format!("{}\nreturn", CLEANS.replace("cleanup", "catch @Second"))] {
        assert!(outer(["() always_inline personality @ours", &body], "personality @ours").contains("@inner"));
    }
}

#[test]
fn a_deep_nest_of_calls_does_not_blow_up() {
    let mut text = "declare @putchar(i32) -> i32\nfunc @f0() inline {\ncall @putchar(1)\nreturn\n}\n".to_owned();
    text.extend((0..60).map(|at| format!("func @f{}() inline {{\ncall @f{at}()\ncall @f{at}()\nreturn\n}}\n", at + 1)));
    let mut module = chordal_ir::text::parse(text.as_bytes(), Some(Arch::X86_64)).unwrap();
    optimize_with(&mut module, |_| {});
    assert!(module.functions.iter().all(|function| function.nodes.len() < 1000));
}

fn refusal(mut module: Module, level: Level) -> String {
    match try_to_optimize(&mut module, |options| options.level = level) {
        Err(Error::Unsupported { function, cause, .. }) => format!("{function}: {cause}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_forced_call_that_cannot_be_inlined_is_an_error() {
    let goto = "label @here = next\n%to: ptr = load @First\nindirect_jump %to, next\nnext:\nreturn";
    for (header, body, cause) in [
        ("(...)", "%list = slot 32\nva_start %list\nreturn", "reads variable arguments"),
        ("()", goto, "computed goto"),
        ("()", "call @setjmp(@First)\nreturn", "returns twice"),
        ("() avx", WORKS, "processor features"),
        ("() naked", "asm volatile \"ret\" ()\nunreachable", "naked"),
        ("() personality @theirs", &format!("{CLEANS}\nresume %e, %s"), "personality"),
    ] {
        for level in [Level::O1, Level::O2] {
            let message = refusal(module([&format!("{header} always_inline"), body], "personality @ours"), level);
            assert!(
                message.starts_with("outer: `inner` is `always_inline`, but") && message.contains(cause),
                "{message}"
            );
        }
    }
}

#[test]
fn a_forced_nest_that_would_exhaust_memory_is_an_error() {
    let mut text =
        format!("{DECLARATIONS}func @inner() always_inline {{\n{}return\n}}\n", "call @work()\n".repeat(3000));
    text += &format!("func @outer() {{\n{}return\n}}", "call @inner()\n".repeat(3000));
    let message = refusal(chordal_ir::text::parse(text.as_bytes(), Some(Arch::X86_64)).unwrap(), Level::O1);
    assert!(message.contains("would grow"), "{message}");
}
