//! What Cargo runs for `cargo chordal`. It becomes the `chordal` beside it, so that the compiler is installed once.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1).peekable();
    // Cargo repeats the name of the subcommand.
    words.next_if(|word| word == "chordal");
    let chordal = std::env::current_exe().unwrap_or_default().with_file_name("chordal");
    let cause = Command::new(&chordal).arg("cargo").args(words).exec();
    eprintln!("error: cannot run `{}`, which must be beside cargo-chordal: {cause}", chordal.display());
    ExitCode::FAILURE
}
