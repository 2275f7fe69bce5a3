//! The LLVM reader: what its modules compute, what they keep of the text, and how faults are reported.

mod avx;
mod bitcode;
mod closed;
mod faults;
mod kept;

use chordal_ir::{Arch, Interpreter, Module, text};

/// Each function in these whose name starts with `check` returns true.
const MEANING: &str = include_str!("meaning.ll");
const TYPED_POINTERS: &str = include_str!("typed_pointers.ll");

fn try_read(text: &[u8]) -> Result<Module, chordal_ir::Diagnostic> {
    chordal_import::llvm::read(text, Some(Arch::X86_64))
}

#[track_caller]
fn read(text: &str) -> Module {
    try_read(text.as_bytes()).unwrap_or_else(|fault| panic!("{fault}, at: {:.60}", &text[fault.span.start..]))
}

/// Runs each `check` in a module, of which `text` is the source.
fn check_all(module: &Module, text: &str) {
    let checks: Vec<_> = module
        .functions
        .iter()
        .map(|function| (function.symbol, &module.globals.symbols[function.symbol]))
        .filter(|(_, info)| info.name().starts_with(b"check"))
        .collect();
    assert_eq!(checks.len(), text.matches("define i1 @check").count());
    for (symbol, info) in checks {
        let result = Interpreter::new(module).unwrap().call(symbol, &[]);
        assert_eq!(result, Ok(vec![Some(1)]), "{}", info.display_name());
    }
}

#[test]
fn functions_compute_what_llvm_says() {
    [MEANING, TYPED_POINTERS].into_iter().for_each(|text| check_all(&read(text), text));
}

#[test]
fn files_as_editors_save_them_read_like_clean_ones() {
    let clean = text::print(&read(MEANING));
    let variants: [(&str, Vec<u8>); 7] = [
        ("CRLF", MEANING.replace('\n', "\r\n").into()),
        ("a byte order mark", format!("\u{feff}{MEANING}").into()),
        ("tabs", MEANING.replace("  ", "\t").replace(", ", ",\t").replace("i32 ", "i32\t").into()),
        ("no last newline", MEANING.trim_end().into()),
        ("indented", MEANING.replace('\n', "\n    ").into()),
        ("a comment on each line", MEANING.replace('\n', " ; } \" { blockaddress(@no, %no)\n").into()),
        ("Latin-1 in a comment", [b"; caf\xe9\n", MEANING.as_bytes()].concat()),
    ];
    for (name, variant) in variants {
        let module = try_read(&variant).unwrap_or_else(|fault| panic!("{name}: {fault}"));
        assert!(text::print(&module) == clean, "{name}");
    }
}

#[test]
fn a_file_cut_inside_a_definition_is_an_error() {
    let mut random = fastrand::Rng::with_seed(1);
    for text in [MEANING, TYPED_POINTERS] {
        let starts: Vec<_> = text.match_indices("\ndefine").map(|(at, _)| at + 1).collect();
        for _ in 0..300 {
            let start = starts[random.usize(..starts.len())];
            let cut = start + random.usize(1..=text[start..].find("\n}").unwrap());
            let fault = try_read(&text.as_bytes()[..cut]).expect_err(&text[start..cut]);
            assert!(fault.span.end <= cut, "{fault}");
        }
    }
}

/// What a slip of the hand does: a word lost, or another in its place.
#[test]
fn a_wrong_word_never_panics() {
    let (mut random, mut errors) = (fastrand::Rng::with_seed(2), 0);
    let pieces: Vec<&str> = MEANING.split("\n\n").collect();
    let (checks, shared): (Vec<&str>, Vec<&str>) = pieces.iter().partition(|piece| piece.contains("define i1 @check"));
    let words: Vec<&str> = MEANING.split_inclusive([' ', '\n']).collect();
    const ROUNDS: usize = 1500;
    for _ in 0..ROUNDS {
        let mut check: Vec<&str> = checks[random.usize(..checks.len())].split_inclusive([' ', '\n']).collect();
        let place = random.usize(..check.len());
        check[place] = if random.u8(..4) == 0 { "" } else { words[random.usize(..words.len())] };
        let text = format!("{}\n{}", shared.join("\n"), check.concat());
        match std::panic::catch_unwind(|| try_read(text.as_bytes())) {
            Ok(result) => errors += usize::from(result.is_err_and(|fault| fault.span.end <= text.len())),
            Err(_) => panic!("this makes the reader panic:\n{}", check.concat()),
        }
    }
    assert!(errors > ROUNDS / 2, "only {errors} were errors");
}

/// Lines in LLVM's own spelling take a short cut through the reader. With tabs for blanks, none does.
#[test]
fn the_usual_spelling_reads_like_any_other() {
    let (header, function) = include_str!("usual.ll").split_once("\ndefine").unwrap();
    let outcome = |function: &str| {
        let module = try_read(format!("{header}\ndefine{function}").as_bytes());
        module
            .map(|module| text::print(&module))
            .map_err(|fault| (fault.span.clone(), fault.to_string().replace('\t', " ")))
    };
    assert_eq!(outcome(function).err(), None);
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(3), 0);
    let words: Vec<&str> = function.split_inclusive([' ', ',', '\n', '%', '(', '-']).collect();
    for round in 0..3000 {
        let mut changed = words.clone();
        if round > 0 {
            changed[random.usize(..words.len())] = if round % 4 == 0 { "" } else { words[random.usize(..words.len())] };
        }
        let (changed, usual) = (changed.concat(), outcome(&changed.concat()));
        assert!(usual == outcome(&changed.replace(' ', "\t")), "{changed}");
        accepted += usize::from(usual.is_ok());
    }
    assert!((100..2900).contains(&accepted), "{accepted} were accepted");
}
