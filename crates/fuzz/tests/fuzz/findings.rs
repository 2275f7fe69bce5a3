//! The smallest input of each kind of fault that the fuzzers have found.

use chordal::{Arch, Emit, Error, Level};
use chordal_fuzz::{Format, compiler};

/// The module as IR, after the passes of `level`.
fn ir(format: Format, text: &str, level: Level) -> Result<String, Error> {
    let mut compiler = compiler(level);
    let module = compiler.read(text.as_bytes(), format, Some(Arch::X86_64))?;
    Ok(String::from_utf8(compiler.compile(module, Emit::Ir)?).unwrap())
}

#[track_caller]
fn is_refused(format: Format, text: &str, place: &str, cause: &str) {
    let Err(Error::Input(fault)) = ir(format, text, Level::O0) else { panic!("{text} is not refused") };
    assert!(text[fault.span.start..].starts_with(place) && fault.message.contains(cause), "{text}\n{fault:?}");
}

#[test]
fn a_name_that_no_object_can_hold_is_refused() {
    is_refused(Format::Qbe, r#"section "" data $a = { w 1 }"#, "\"\"", "not empty");
    is_refused(Format::Qbe, r#"section "a\0" data $a = { w 1 }"#, "\"a", "no zero byte");
    is_refused(Format::Llvm, r#"@a = global i8 1, section "a\00""#, "\"a", "NUL");
    is_refused(Format::Llvm, r#"@a = global i8 1, comdat($"a\00")"#, "$", "NUL");
    let without = ir(Format::Llvm, "@a = global i8 1", Level::O0);
    assert_eq!(ir(Format::Llvm, r#"@a = global i8 1, section """#, Level::O0), without);
}

/// 2^53 + 1 lies halfway between two doubles, so the last digit decides.
#[test]
fn a_very_long_float_is_rounded_by_all_its_digits() {
    for (last, rounded) in [(0, "9007199254740992.0"), (1, "9007199254740994.0")] {
        let long = format!("9007199254740993.{}{last}", "0".repeat(1_000_000));
        let [found, expected] = [&long, rounded].map(|number| format!("data @a = f64 {number}"));
        assert_eq!(ir(Format::Chordal, &found, Level::O0).unwrap(), ir(Format::Chordal, &expected, Level::O0).unwrap());
    }
}
