//! What a JIT keeps of replaced modules, and what it can do in a child of `fork`.

#![allow(unsafe_code)]

use crate::support::{LEVELS, alone, function, jit_with, read_text, resident_pages};
use chordal::{Compiler, Emit, Format, Jit, Level, Options};
use chordal_testkit::check;
use std::ffi::{CStr, c_char};

/// Replaces `make` by the same text, frees what can be freed, and gives what `make` returned before that.
fn made_before_replacement<T>(level: Level, text: &str) -> (Jit, T) {
    let jit = jit_with(level, &[text]);
    // SAFETY: each text below has a `make` that gives a pointer of this type.
    let made = unsafe { function::<extern "C" fn() -> T>(&jit, "make") }();
    for text in [text, "func @make() -> ptr {\n return null\n}\n"] {
        jit.add(read_text(text, Format::Chordal)).unwrap();
        jit.free_replaced();
    }
    (jit, made)
}

#[test]
fn a_lambda_stays_until_its_maker_is_freed() {
    let lambda = "func @lambda() -> i64 internal {\n return 7\n}\n";
    let direct = "func @make() -> ptr {\n return @lambda\n}\n";
    let from_table =
        "data @table internal = ptr @lambda\nfunc @make() -> ptr {\n %p: ptr = load @table\n return %p\n}\n";
    for (level, make) in LEVELS.into_iter().flat_map(|level| [(level, direct), (level, from_table)]) {
        let (jit, closure) = made_before_replacement::<extern "C" fn() -> i64>(level, &[lambda, make].concat());
        assert_eq!(closure(), 7);
        assert_eq!(jit.locate(closure as usize).unwrap().function(), "lambda");
        jit.free("make");
        assert!(jit.locate(closure as usize).is_none());
    }
}

#[test]
fn data_stays_if_its_address_has_escaped() {
    for (level, kind) in LEVELS.into_iter().flat_map(|level| ["", "constant", "thread_local"].map(|it| (level, it))) {
        let start = if kind == "thread_local" { "tls_addr @text" } else { "ptr_add @text, 0" };
        let text = format!(
            "data @text private {kind} = \"unkept\\0\"\nfunc @make() -> ptr {{\n %s = {start}\n %p = ptr_add %s, 2\n return %p\n}}\n"
        );
        let (_jit, text) = made_before_replacement::<*const c_char>(level, &text);
        // SAFETY: the JIT keeps the string.
        assert_eq!(unsafe { CStr::from_ptr(text) }, c"kept");
    }
}

#[test]
fn ordinary_redefinition_takes_no_memory() {
    if let Some(mut child) = alone("jit_lifetimes::ordinary_redefinition_takes_no_memory", &[]) {
        return assert!(check(&mut child).unwrap().contains("1 passed"));
    }
    let jit = jit_with(Level::O0, &[]);
    let resident_pages_after = |numbers: std::ops::Range<i64>| {
        for number in numbers {
            let text = format!(
                "declare @atol(ptr) -> i64\ndata @digits private constant = \"{}\\0\"\ndata @last internal = i64 0\n\
                 func @helper() -> i64 internal {{\n %n = call @atol(@digits)\n store @last, %n\n return %n\n}}\n\
                 func @f() -> i64 {{\n %n = call @helper()\n %sum = add %n, {number}\n return %sum\n}}\n",
                number % 3
            );
            jit.add(read_text(&text, Format::Chordal)).unwrap();
            jit.free_replaced();
            // SAFETY: the function has this signature.
            assert_eq!(unsafe { function::<extern "C" fn() -> i64>(&jit, "f") }(), number % 3 + number);
        }
        resident_pages()
    };
    let (warm, later) = (resident_pages_after(0..200), resident_pages_after(200..1200));
    // The modules would take some 150 pages if they stayed.
    assert!(later - warm < 40, "{warm} pages grew to {later}");
}

#[test]
fn a_child_of_fork_can_compile() {
    if let Some(mut child) = alone("jit_lifetimes::a_child_of_fork_can_compile", &[]) {
        return assert!(check(&mut child).unwrap().contains("1 passed"));
    }
    unsafe extern "C" {
        fn fork() -> i32;
        fn alarm(seconds: u32) -> u32;
        fn wait(status: *mut i32) -> i32;
        fn _exit(status: i32) -> !;
    }
    let threaded = || {
        let mut options = Options::default();
        options.threads = Some(2.try_into().unwrap());
        Compiler::new(options).unwrap()
    };
    let (jit, mut compiler) = (Jit::new(threaded()).unwrap(), threaded());
    let text = b"func @f() -> i32 {\n return 1\n}\nfunc @g() -> i32 {\n return 2\n}\n";
    let mut status = 0;
    // SAFETY: this test is alone in its process, and `g` has this signature.
    unsafe {
        if fork() == 0 {
            alarm(60);
            let module = compiler.read(text, Format::Chordal, None).unwrap();
            compiler.compile(module.clone(), Emit::Object).unwrap();
            jit.add(module).unwrap();
            let result = function::<extern "C" fn() -> i32>(&jit, "g")();
            drop((jit, compiler));
            _exit(result);
        }
        wait(&mut status);
    }
    assert_eq!(status, 2 << 8);
}
