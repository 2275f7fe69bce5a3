//! Each scalar pass on a small function: what must go, what must stay, and that the results are the same.

use crate::{optimize_with, print};
use chordal_ir::{Arch, Interpreter, Module};

fn parse(text: &str) -> Module {
    chordal_ir::text::parse(text.as_bytes(), Some(Arch::X86_64))
        .unwrap_or_else(|error| panic!("{error}: {}", &text[error.span.clone()]))
}

/// Optimises a module whose function `f` takes a number, and checks how often each piece of text is then in it.
#[track_caller]
fn check(text: &str, counts: &[(&str, usize)]) {
    let (before, mut after) = (parse(text), parse(text));
    optimize_with(&mut after, |_| {});
    let printed = print(&after);
    for &(piece, count) in counts {
        assert_eq!(printed.matches(piece).count(), count, "`{piece}` in\n{printed}");
    }
    for input in [0, 1, 2, 3, 4, 5, 9, 10, 47, 48, 57, 58, 200] {
        let run = |module: &Module| {
            Interpreter::new(module).unwrap().call(module.globals.symbols.find(b"f").unwrap(), &[input])
        };
        assert_eq!(run(&after), Ok(run(&before).unwrap()), "f({input}) in\n{printed}");
    }
}

#[test]
fn slots_are_split_through_copies_and_unions() {
    let text =
        "func @f(%x: i32) -> i32 {\n%a = slot 16\n%b = slot 16\nmemset %a, 0, 16\n%a4 = ptr_add %a, 4\nstore %a4, %x
        memcopy %b, %a, 16\n%b5 = ptr_add %b, 5\nstore %b5, i8 1\n%whole: f64 = load %b\n%bits: i64 = bitcast %whole
        %high = lshr %bits, 32\n%r: i32 = trunc %high\nreturn %r\n}";
    check(text, &[("slot", 0), ("load", 0)]);
}

#[test]
fn volatile_accesses_stay() {
    let text = "func @f(%x: i32) -> i32 {\n%a = slot 4\nstore %a, %x volatile\nstore %a, %x volatile
        %unused: i32 = load %a volatile\n%r: i32 = load %a volatile\nreturn %r\n}";
    check(text, &[("store", 2), ("load", 2)]);
}

#[test]
fn loads_pass_stores_of_other_types_but_not_of_their_own() {
    let text = |tag| {
        format!(
            "alias_type !char\nalias_type !int (0: !char)\nalias_type !float (0: !char)
            alias_tag !c = !char\nalias_tag !i = !int\nalias_tag !f = !float\ndata @a = i32 0, 0
            func @g(%p: ptr, %q: ptr) -> i32 never_inline {{\nstore %p, i32 1 tag !i\nstore %q, i32 2 tag {tag}
            %r: i32 = load %p tag !i\nreturn %r\n}}\nfunc @f(%x: i32) -> i32 {{\n%r = call @g(@a, @a+4)\nreturn %r\n}}"
        )
    };
    check(&text("!f"), &[("load", 0)]);
    check(&text("!i"), &[("load", 1)]);
    check(&text("!c"), &[("load", 1)]);
}

#[test]
fn a_partly_redundant_load_moves_to_the_edge_that_lacks_it() {
    let text = "data @g = i32 7\nfunc @f(%x: i32) -> i32 {\n%c = icmp eq %x, 1\nbranch %c, set, join
        set:\nstore @g, %x\njump join\njoin:\n%r: i32 = load @g\nreturn %r\n}";
    check(text, &[("load", 1), ("i32):", 1)]);
}

#[test]
fn overwritten_stores_go_unless_a_call_may_read_them() {
    let text = |between| {
        format!(
            "declare @putchar(i32) -> i32\ndata @g = i32 0\nfunc @f(%x: i32) {{\nstore @g, i32 1\n{between}\nstore @g, %x\nreturn\n}}"
        )
    };
    check(&text(""), &[("store", 1)]);
    check(&text("call @putchar(65)"), &[("store", 2)]);
}

#[test]
fn a_table_that_never_changes_gives_direct_calls() {
    let text =
        "data @table internal = ptr @twice\nfunc @twice(%x: i32) -> i32 internal {\n%r = add %x, %x\nreturn %r\n}
        func @f(%x: i32) -> i32 {\n%p: ptr = load @table\n%r: i32 = call %p(%x)\nreturn %r\n}";
    check(text, &[("call @twice", 1), ("load", 0)]);
}

#[test]
fn a_function_that_is_passed_to_an_inlined_one_is_inlined_too() {
    let text = "func @twice(%x: i32) -> i32 internal {\n%r = add %x, %x\nreturn %r\n}
        func @apply(%p: ptr, %x: i32) -> i32 internal {\n%r: i32 = call %p(%x)\nreturn %r\n}
        func @f(%x: i32) -> i32 {\n%r = call @apply(@twice, %x)\nreturn %r\n}";
    check(text, &[("call", 0)]);
}

#[test]
fn weak_functions_and_those_that_ask_are_not_inlined() {
    for attribute in ["weak", "never_inline"] {
        let text = format!(
            "func @g(%x: i32) -> i32 {attribute} {{\nreturn %x\n}}\nfunc @f(%x: i32) -> i32 {{\n%r = call @g(%x)\nreturn %r\n}}"
        );
        check(&text, &[("call", 1)]);
    }
}

#[test]
fn unused_arguments_and_calls_without_effect_go() {
    let text = "func @g(%x: i32, %y: i32) -> i32 never_inline {\nreturn %x\n}
        func @f(%x: i32) -> i32 {\n%y = mul %x, %x\ncall @g(1, 2)\n%r = call @g(%x, %y)\nreturn %r\n}";
    check(text, &[("call", 1), ("mul", 0)]);
}

#[test]
fn an_inlined_call_still_unwinds_to_the_callers_pad() {
    let text = "extern @personality func\ndeclare @putchar(i32) -> i32
        func @g(%x: i32) -> i32 internal {\ncall @putchar(%x)\n%r = call @putchar(10)\nreturn %r\n}
        func @f(%x: i32) -> i32 personality @personality {\n%r = call @g(%x)\ninvoke done, pad
        done:\nreturn %r\npad:\n%e, %s = landing_pad cleanup\nreturn %s\n}";
    check(text, &[("call @g", 0), ("invoke", 2), ("landing_pad", 1)]);
}

#[test]
fn forced_calls_are_inlined_at_every_level() {
    let mut module = parse(
        "func @g(%x: i32) -> i32 available_externally always_inline {\nreturn %x\n}\nfunc @h() internal {\nreturn\n}
        func @f(%x: i32) -> i32 no_optimize {\ncall @h()\n%r = call @g(%x)\nreturn %r\n}",
    );
    optimize_with(&mut module, |options| options.level = chordal::Level::O1);
    let printed = print(&module);
    assert!(!printed.contains("call @g") && printed.contains("call @h"), "{printed}");
}

#[test]
fn a_deep_nest_of_calls_does_not_blow_up() {
    let mut text = "declare @putchar(i32) -> i32\nfunc @f0() inline {\ncall @putchar(1)\nreturn\n}\n".to_owned();
    text.extend((0..60).map(|at| format!("func @f{}() inline {{\ncall @f{at}()\ncall @f{at}()\nreturn\n}}\n", at + 1)));
    let mut module = parse(&text);
    optimize_with(&mut module, |_| {});
    assert!(module.functions.iter().all(|function| function.nodes.len() < 1000));
}

#[test]
fn branches_that_earlier_ones_decide_go() {
    let text = "declare @putchar(i32) -> i32\nfunc @f(%x: i32) -> i32 {\n%small = icmp slt %x, 5\nbranch %small, a, join(0)
        a:\n%c = icmp sgt %x, 9\nbranch %c, never, b\nnever:\ntrap\nb:\ncall @putchar(1)\njump join(1)
        join(%flag: i32):\n%set = icmp ne %flag, 0\nbranch %set, yes, no\nyes:\ncall @putchar(2)\nreturn 1\nno:\nreturn 2\n}";
    check(text, &[("branch", 1), ("trap", 0)]);
}

#[test]
fn two_tests_of_a_range_become_one_without_a_branch() {
    let text = "func @f(%x: i32) -> i32 {\n%a = icmp sge %x, 48\nbranch %a, second, join(%x)
        second:\n%b = icmp sle %x, 57\nbranch %b, digit, join(%x)\ndigit:\njump join(7)\njoin(%r: i32):\nreturn %r\n}";
    check(text, &[("icmp", 1), ("branch", 0), ("select", 1)]);
}

#[test]
fn a_switch_that_chooses_constants_becomes_a_table() {
    let text = "func @f(%x: i32) -> i32 {\nswitch %x, join(-1), a [1], b [2, 5], c [3]
        a:\njump join(10)\nb:\njump join(300)\nc:\njump join(7)\njoin(%r: i32):\nreturn %r\n}";
    check(text, &[("switch %", 0), ("load", 1)]);
}

#[test]
fn recursion_with_an_accumulator_becomes_a_loop() {
    let text = "func @f(%n: i64) -> i64 {\n%done = icmp ult %n, 2\nbranch %done, one, more\none:\nreturn 1
        more:\n%m = sub %n, 1\n%rest = call @f(%m)\n%r = mul %rest, %n\nreturn %r\n}";
    check(text, &[("call", 0)]);
}

#[test]
fn a_call_that_can_see_the_frame_is_no_tail_call() {
    let text = |argument| {
        format!(
            "declare @strlen(ptr) -> i64\ndata @empty = i8 0
            func @f(%x: i32) -> i64 {{\n%s = slot 1\nstore %s, i8 0\n%r = call @strlen({argument})\nreturn %r\n}}"
        )
    };
    check(&text("@empty"), &[("tail", 1)]);
    check(&text("%s"), &[("tail", 0)]);
}
