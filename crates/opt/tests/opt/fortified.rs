//! A checking call of the C library becomes the plain operation just where its check cannot fail.

use crate::{optimize_with, print};
use chordal::Level;
use chordal_ir::{Arch, text};

const DECLARATIONS: &str = "data @five constant = \"four\\0\"\ndeclare @malloc(i64 allocation_size) -> ptr
    declare @__memcpy_chk(ptr, ptr, i64, i64) -> ptr\ndeclare @__stpcpy_chk(ptr, ptr, i64) -> ptr
    declare @__snprintf_chk(ptr, i64, i32, i64, ptr, ...) -> i32\n";

/// What is left of a call at each level, which must be the same. `%size` is that of `%to`, which `target` defines.
fn left(target: &str, call: &str) -> String {
    let source = format!(
        "{DECLARATIONS}func @f(%p: ptr, %n: i64) {{\n{target}\n%size = object_size %to dynamic null_unknown
        %r = call {call}\nstore %p, %r\nreturn\n}}"
    );
    let [required, optimized] = [Level::O1, Level::O2].map(|level| {
        let module = text::parse(source.as_bytes(), Some(Arch::X86_64)).unwrap();
        let mut module = text::parse(print(&module).as_bytes(), None).unwrap();
        optimize_with(&mut module, |options| options.level = level);
        let printed = print(&module);
        text::parse(printed.as_bytes(), None).unwrap();
        let body = &printed[printed.find("func @f").unwrap()..];
        let names = ["_chk", "memcopy", "runtime.stpcpy", "runtime.snprintf"];
        names.into_iter().filter(|name| body.contains(name)).collect::<String>()
    });
    assert_eq!(required, optimized, "{source}");
    required
}

const UNKNOWN: &str = "%to: ptr = load %p";
const TWENTY: &str = "%to = call @malloc(20)";

#[test]
fn an_unknown_size_is_not_checked() {
    assert_eq!(left(UNKNOWN, "@__memcpy_chk(%to, %p, %n, %size)"), "memcopy");
    assert_eq!(left(UNKNOWN, "@__stpcpy_chk(%to, %p, %size)"), "runtime.stpcpy");
    assert_eq!(left(UNKNOWN, "@__snprintf_chk(%to, %n, 0, %size, %p, %n)"), "runtime.snprintf");
}

#[test]
fn a_size_that_is_enough_is_not_checked() {
    assert_eq!(left(TWENTY, "@__memcpy_chk(%to, %p, 20, %size)"), "memcopy");
    assert_eq!(left("%to = call @malloc(%n)", "@__memcpy_chk(%to, %p, %n, %size)"), "memcopy");
    assert_eq!(left("%to = call @malloc(5)", "@__stpcpy_chk(%to, @five, %size)"), "memcopy");
}

#[test]
fn a_check_that_may_fail_stays() {
    assert_eq!(left(TWENTY, "@__memcpy_chk(%to, %p, 21, %size)"), "_chk");
    assert_eq!(left(TWENTY, "@__memcpy_chk(%to, %p, %n, %size)"), "_chk");
    assert_eq!(left("%to = call @malloc(4)", "@__stpcpy_chk(%to, @five, %size)"), "_chk");
    assert_eq!(left(UNKNOWN, "@__snprintf_chk(%to, %n, 1, %size, %p, %n)"), "_chk");
    assert_eq!(left(UNKNOWN, "@__memcpy_chk(%to, %p, %n, %size) no_builtin"), "_chk");
}
