//! What the command says about a bug in Chordal: where it struck, and how to reduce and report it.

use crate::message::note;
use chordal::Error;
use chordal::inspect::{Observer, State};
use chordal_ir::Symbol;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// The message and the place of each panic so far. The library's error has only the message.
static PANICS: Mutex<Vec<(String, String)>> = Mutex::new(Vec::new());

/// Keeps Rust from printing panics, unless the user has asked for a backtrace.
pub fn silence_panics() {
    let usual = std::panic::take_hook();
    let wants_backtrace = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let message = panic.payload_as_str().unwrap_or_default().into();
        PANICS.lock().unwrap_or_else(PoisonError::into_inner).push((message, place));
        if wants_backtrace {
            usual(panic);
        }
    }));
}

/// A panic outside the library.
#[derive(Debug, thiserror::Error)]
#[error("internal error: {0}")]
pub struct InCommand(pub String);

/// How `chordal build` would do what the command was doing.
pub struct Reproduction<'a> {
    pub input: &'a Path,
    /// Those that say how to read the input.
    pub source_flags: String,
    pub build_flags: String,
}

/// If `error`, which has been printed, is a bug, says what to do about it.
pub fn advise(error: &anyhow::Error, reproduction: Option<Reproduction<'_>>) {
    let (pass, cause) = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Error::Internal { pass, cause, .. }), _) => (Some(*pass), cause),
        (_, Some(InCommand(cause))) => (None, cause),
        _ => return,
    };
    let panics = PANICS.lock().unwrap_or_else(PoisonError::into_inner);
    let place =
        panics.iter().find(|panic| panic.0 == *cause).map_or(String::new(), |panic| format!(", at {}", panic.1));
    note(&format!("note: this is a bug in Chordal {}{place}", env!("CARGO_PKG_VERSION")));
    match (pass, reproduction) {
        (Some(pass), Some(reproduction)) => {
            note(&format!("help: shrink the input with\n    {}", reduce_command(pass, &reproduction)));
            note(
                "help: then report the bug in Chordal's issue tracker, with that command, its result and this message",
            );
        }
        (Some(_), None) => {
            note("help: for C or C++, clang writes the module with `-S -emit-llvm -Xclang -disable-llvm-passes`");
            note("help: run `chordal build` on the module to learn how to shrink it with `chordal reduce`");
            note("help: then report the bug in Chordal's issue tracker, with the result and this message");
        }
        (None, _) => note("help: report it in Chordal's issue tracker, with the command, its input and this message"),
    }
}

fn reduce_command(pass: &str, Reproduction { input, source_flags, build_flags }: &Reproduction<'_>) -> String {
    // A reader's bug shows only in its own language.
    let extension = input.extension().filter(|_| pass == "read").map_or("cir".into(), |it| it.to_string_lossy());
    let test =
        format!("chordal build {{}}{build_flags} -o /dev/null 2>&1 | grep -q \"internal error in the pass .{pass}.\"");
    let (input, output) = (quoted(&input.to_string_lossy()), quoted(&format!("reduced.{extension}")));
    format!("chordal reduce {input}{source_flags} -o {output} --test {}", quoted(&test))
}

/// One word for the shell.
pub fn quoted(word: &str) -> String {
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// Panics within a pass, as a bug in that pass would.
#[derive(Debug)]
pub struct Saboteur {
    pub pass: String,
    /// `None` is every function.
    pub function: Option<Symbol>,
}

const SABOTAGE: &str = "`--fail-in` asked for this failure";

impl Observer for Saboteur {
    fn watches(&self, pass: &str, function: Symbol) -> bool {
        pass == self.pass && self.function.is_none_or(|chosen| chosen == function)
    }

    fn after(&self, _: &'static str, _: Symbol, _: State<'_>) {
        panic!("{SABOTAGE}");
    }
}
