//! The interpreter: the examples' output, and each kind of undefined behaviour.

use crate::parse;
use chordal_ir::{Interpreter, Stop};

fn run(body: &str) -> Result<i32, Stop> {
    let module = parse(&format!("data @fixed constant = i32 1\nfunc @main() -> i32 {{\n%s = slot 8\n{body}\n}}"));
    let mut interpreter = Interpreter::new(&module)?;
    interpreter.limit_steps(1000);
    interpreter.run_main()
}

#[test]
fn the_examples_print_what_they_should() {
    for (source, expected) in [
        (include_str!("../../../../examples/hello.cir"), "Hello, world!\n"),
        (include_str!("../../../../examples/loop.cir"), "871 takes 178 steps\n"),
        (include_str!("../../../../examples/structs.cir"), "(13, 17)\n"),
    ] {
        let module = parse(source);
        let mut interpreter = Interpreter::new(&module).unwrap();
        assert_eq!(interpreter.run_main(), Ok(0));
        assert_eq!(interpreter.output(), expected.as_bytes());
    }
}

#[test]
fn undefined_behaviour_is_reported() {
    for (body, cause) in [
        ("%x = udiv i32 1, 0\nreturn 0", "division by zero"),
        ("%x = sdiv i8 -128, -1\nreturn 0", "overflows"),
        ("%p = ptr_add %s, 8\nstore %p, i8 0\nreturn 0", "outside any object"),
        ("%p = ptr_add %s, 1\nstore %p, i32 0\nreturn 0", "not aligned"),
        ("store @fixed, i32 0\nreturn 0", "to a constant"),
        ("lifetime_end %s\nstore %s, i32 0\nreturn 0", "lifetime"),
        ("%p = ptr_add %s, 2\nmemcopy %p, %s, 4\nreturn 0", "overlap"),
        ("%c: i1 = load %s\nbranch %c, a, b\na:\nreturn 0\nb:\nreturn 1", "condition is unspecified"),
        ("store %s, i32 0x7fffffff\n%x: i32 = load %s\n%y = add nsw %x, 1\nreturn %y", "unspecified"),
        ("store %s, i32 32\n%x: i32 = load %s\n%y = shl 1, %x\nreturn %y", "unspecified"),
        ("%x: i32 = load @fixed range(2, 0)\nreturn 0", "outside its range"),
        ("%x: i8 = load %s range(0, 1)\nreturn 0", "with a range is unspecified"),
        ("store %s, ptr null\n%x: ptr = load %s range(1, -1)\nreturn 0", "outside its range"),
        ("store %s, @fixed\n%x: ptr = load %s dereferenceable 5\nreturn 0", "not dereferenceable for 5"),
        ("store %s, i8 1\n%x: i8 = load %s invariant\nreturn 0", "invariant load reads"),
        ("%x: i8 = load %s invariant\nmemset %s, 0, 4\nreturn 0", "to invariant memory"),
        ("store %s, i32 1 inside(3)\n%x: i8 = load %s apart(0, 3)\nreturn 0", "alias scope"),
        ("%x: i8 = load %s inside(0, 1)\nscope_start(0)\nstore %s, i32 1 apart(1)\nreturn 0", "alias scope"),
        ("call %s()\nreturn 0", "not a function"),
        ("unreachable", "is reached"),
    ] {
        assert!(matches!(run(body), Err(Stop::Undefined(what)) if what.contains(cause)), "{body}: {:?}", run(body));
    }
    assert_eq!(run("jump a\na:\njump a"), Err(Stop::Exhausted));
}

#[test]
fn true_promises_are_accepted() {
    let body = "store %s, @fixed inside(1)\nscope_start(1)\n%p: ptr = load %s apart(1) range(1, -1) dereferenceable 4
        %a: i32 = load %p inside(2) invariant\n%b: i32 = load %p apart(2) range(-1, 1)\n%c = add %a, %b\nreturn %c";
    assert_eq!(run(body), Ok(2));
}

#[test]
fn a_bit_field_of_a_fresh_variable_can_be_set_and_read() {
    let body = "%x: i32 = load %s\n%a = and %x, -241\n%b = or %a, 80\n%c = lshr %b, 4\n%d = and %c, 15\nreturn %d";
    assert_eq!(run(body), Ok(5));
}

#[test]
fn variadic_functions_see_their_arguments() {
    let module = parse(
        "func @second(...) -> i32 {\n%list = slot 32\nva_start %list\n%a: i64 = va_arg %list\n%b: i32 = va_arg %list
        return %b\n}\nfunc @main() -> i32 {\n%r = call @second(i64 1, i32 2)\nreturn %r\n}",
    );
    assert_eq!(Interpreter::new(&module).unwrap().run_main(), Ok(2));
}
