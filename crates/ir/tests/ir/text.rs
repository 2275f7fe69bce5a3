//! The text form: what it accepts, what it prints, and what it says about bad input.

use crate::{parse, print};
use chordal_ir::{Arch, Interpreter, text};
use chordal_testkit::random::{self, Features};

/// Uses every construct of version 1, as the printer writes it. Every later release must read it.
const VERSION_1: &str = include_str!("version_1.cir");

#[test]
fn every_construct_round_trips() {
    assert_eq!(print(&parse(VERSION_1)), VERSION_1);
}

#[test]
fn the_promises_of_accesses_round_trip() {
    let lines = [
        "func @f(%0: ptr dereferenceable 16) -> ptr dereferenceable 8 {",
        "scope_start(0, 31)",
        "%1: ptr = load %0 inside(0) apart(1, 31) range(1, 4095) dereferenceable 8 invariant",
        "memset %1, 0, 24 apart(0)",
        "return %1",
        "}",
    ];
    let printed = print(&parse(&lines.join("\n")));
    for line in lines {
        assert!(printed.contains(line), "{line} is not in\n{printed}");
    }
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let mut saved = b"\xef\xbb\xbf; caf\xe9\r\n".to_vec();
    saved.extend(VERSION_1.trim_end().replace("    ", "\t").replace('\n', " ; note\r\n").bytes());
    assert_eq!(print(&text::parse(&saved, None).unwrap()), VERSION_1);
}

#[test]
fn random_programs_keep_their_meaning_and_reach_a_fixed_text() {
    for seed in 0..120 {
        let arch = Arch::ALL[seed as usize % 4];
        let run = |module| {
            let mut interpreter = Interpreter::new(module).unwrap();
            assert_eq!(interpreter.run_main(), Ok(0), "seed {seed}");
            interpreter.output().to_vec()
        };
        let module = random::module(seed, arch, Features::all(), 40);
        let reread =
            |module| text::parse(&text::print(module), None).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let second = reread(&module);
        assert_eq!(run(&module), run(&second), "seed {seed}");
        assert_eq!(print(&second), print(&reread(&second)), "seed {seed}");
    }
}

#[test]
fn blocks_may_come_in_any_order() {
    let module = parse("func @f(%x: i32) -> i32 {\njump first\nlast:\nreturn %y\nfirst:\n%y = add %x, 1\njump last\n}");
    assert_eq!(Interpreter::new(&module).unwrap().call(module.functions[0].symbol, &[4]), Ok(vec![Some(5)]));
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let bodies = [
        ("return %y", "%y", "is not defined"),
        ("%y = add %y, i32 1\nreturn %y", "%y", "before its definition"),
        ("%x = add %x, 1\nreturn %x", "%x", "defined twice"),
        ("%y = add %x, i64 1\nreturn %y", "add %x, i64 1", "two integers of one type"),
        ("%y = add %x\nreturn %y", "add %x", "takes 2 operands"),
        ("%y = zext %x\nreturn %x", "%y", "gives the type"),
        ("%y: i8 = add %x, 1\nreturn %x", "%y", "expected i8"),
        ("return 4294967296", "4294967296", "not a value of type i32"),
        ("return 1.5", "1.5", "not a value of type i32"),
        ("return", "return", "takes 1 value"),
        ("%y = frob %x", "frob", "expected an operation"),
        ("%y = add %x, 1", "add %x, 1", "does not end in a terminator"),
        ("return %x\nreturn 0", "return 0", "has ended the block"),
        ("jump nowhere", "nowhere", "no block"),
        ("call @g()\nreturn 0", "@g", "not declared"),
        ("%y = call @f(true)\nreturn 0", "true", "expected i32"),
        ("branch true, a, b\na:\n%y = add %x, 1\njump b\nb:\nreturn %y", "%y", "does not dominate"),
        ("jump a(1, 2)\na(%y: i32):\nreturn %y", "a", "takes 1 value"),
        ("switch %x, a, b [1, 1]\na:\ntrap\nb:\ntrap", "1", "appears twice"),
        ("branch true, a\na:\ntrap", "branch true, a", "needs 2 edges"),
        ("invoke a\na:\ntrap", "invoke a", "must directly follow"),
        ("store null, %x inside(32)\ntrap", "32", "from 0 to 31"),
        ("%y: i32 = load null dereferenceable 4\ntrap", "dereferenceable", "only a pointer"),
        ("store null, %x align 3\ntrap", "3", "power of two"),
    ];
    let items = [
        ("chordal 2", "2", "up to version 1"),
        ("target vax-linux-gnu", "vax-linux-gnu", "unknown target"),
        ("data @a = \"x\\q\"", "\\q", "unknown escape"),
        ("data @a = \"x", "\"", "not closed"),
        ("extern @a\nextern @a", "@a", "declared twice"),
        ("alias @a = @b\nalias @b = @a", "@b", "must lead to a definition"),
        ("declare @f(i32 by_value(4 align 4))", "(i32 by_value(4 align 4))", "only a ptr"),
        ("func @f() {\nreturn\nfunc @g() {\nreturn\n}", "func", "to close `@f`"),
    ];
    let bodies = bodies.map(|(body, place, cause)| (format!("func @f(%x: i32) -> i32 {{\n{body}\n}}"), place, cause));
    for (source, place, cause) in bodies.into_iter().chain(items.map(|item| (item.0.to_owned(), item.1, item.2))) {
        let error = text::parse(source.as_bytes(), Some(Arch::X86_64)).expect_err(&source);
        assert!(&source[error.span.clone()] == place && error.message.contains(cause), "{source}\n{error:?}");
    }
}

#[test]
fn a_damaged_file_gives_an_error_inside_it_or_a_module_that_prints() {
    let words: Vec<_> = VERSION_1.split_inclusive([' ', '\n', '(', ',']).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let cut = (0..VERSION_1.len()).map(|length| VERSION_1[..length].to_owned());
    let mixed = (0..20_000).map(|_| {
        let mut words = words.clone();
        let at = rng.usize(..words.len());
        words[at] = if rng.bool() { words[rng.usize(..words.len())] } else { "" };
        words.concat()
    });
    for source in cut.chain(mixed) {
        match text::parse(source.as_bytes(), None) {
            Ok(module) => assert!(text::parse(&text::print(&module), None).is_ok(), "{source}"),
            Err(error) => assert!(error.span.start <= error.span.end && error.span.end <= source.len(), "{source}"),
        }
    }
}

/// Two words with one bit would mean each other.
#[test]
fn each_flag_has_a_bit_of_its_own() {
    fn assert_distinct<F: bitflags::Flags>(bits: impl Fn(&F) -> u32) {
        let mut seen = 0;
        for flag in F::FLAGS {
            assert_ne!(!seen & bits(flag.value()), 0, "{}", flag.name());
            seen |= bits(flag.value());
        }
    }
    assert_distinct::<chordal_ir::Attributes>(|flag| flag.bits());
    assert_distinct::<chordal_ir::Effects>(|flag| flag.bits().into());
}
