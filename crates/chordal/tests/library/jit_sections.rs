//! Named sections in memory, which must look as a static linker leaves them.

#![allow(unsafe_code)]

use crate::support::{LEVELS, Workshop, function, jit_with, options, read_text};
use chordal::{Arch, Emit, Format};

/// Checks that `result` gives `expected`, in a JIT and in a linked program.
fn check_result(text: &str, expected: i64) {
    let main = "declare @printf(ptr, ...) -> i32\ndata @format private constant = \"%ld\\0\"\n\
                func @main() -> i32 {\n %x = call @result()\n call @printf(@format, %x)\n return 0\n}\n";
    let (workshop, program) =
        (Workshop::new(Arch::host().unwrap()), read_text(&[text, main].concat(), Format::Chordal));
    for level in LEVELS {
        let jit = jit_with(level, &[text]);
        // SAFETY: the code is below.
        let result = unsafe {
            jit.run_constructors();
            function::<extern "C" fn() -> i64>(&jit, "result")()
        };
        assert_eq!(result, expected, "{level:?}");
        let object = workshop.object("program.o", &program, options(level), Emit::Object);
        assert_eq!(workshop.run(&[object], &[]), expected.to_string(), "{level:?}, linked");
    }
}

#[test]
fn a_section_is_walked_from_its_start_to_its_stop() {
    let text = r#"
        extern @__start_mine weak
        extern @__stop_mine weak
        data @a section "mine" = i32 1
        data @other section "others" = i32 9
        data @b internal used section "mine" = i32 2
        data @c weak_odr section "mine" comdat "c" = i32 3
        data @more weak_odr section "others" comdat "more" = i32 9
        data @d weak_odr constant section "mine" comdat "d" = i32 4
        func @result() -> i64 {
            store @__start_mine, i32 0
            store @a, i32 5
            %first: i32 = load @__start_mine
            %start: i64 = zext %first
            jump next(@__start_mine, %start)
        next(%p: ptr, %digits: i64):
            %digit: i32 = load %p
            %wide: i64 = zext %digit
            %shifted = mul %digits, 10
            %longer = add %shifted, %wide
            %q = ptr_add %p, 4
            %goes_on = icmp ne %q, @__stop_mine
            branch %goes_on, next(%q, %longer), done
        done:
            return %longer
        }
    "#;
    check_result(text, 55234);
}

#[test]
fn constructors_that_are_placed_by_hand_run_in_the_linkers_order() {
    let mut text = r#"
        extern @__init_array_start hidden
        data @log internal = i64 0
        data @p4 internal used section ".init_array" = ptr @append4
        data @p56 internal used section ".ctors" = ptr @append6, @append5
        data @p3 internal used section ".ctors.65235" = ptr @append3
        data @p2 internal used section ".init_array.00200" = ptr @append2
        data @p1 internal used section ".preinit_array" = ptr @append1
        func @result() -> i64 {
            %first: ptr = load @__init_array_start
            call %first()
            %x: i64 = load @log
            return %x
        }
    "#
    .to_owned();
    for digit in 1..=6 {
        text += &format!(
            "func @append{digit}() internal {{\n %x: i64 = load @log\n %y = mul %x, 10\n %z = add %y, {digit}\n store @log, %z\n return\n}}\n"
        );
    }
    check_result(&text, 1234562);
}
