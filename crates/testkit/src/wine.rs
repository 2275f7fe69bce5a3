//! Runs programs for Windows.

use crate::{check, repository};
use std::path::Path;
use std::process::Command;
use std::sync::Once;

/// The command that runs `program` under wine, in an installation that is made in `target/` on first use.
pub fn wine(program: &Path) -> Command {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        std::fs::create_dir_all(repository().join("target")).expect("the repository is writable");
        check(in_prefix().args(["cmd", "/c", "exit"])).expect("wine starts");
    });
    let mut command = in_prefix();
    command.arg(program);
    command
}

fn in_prefix() -> Command {
    let mut command = Command::new("wine");
    command.env("WINEPREFIX", repository().join("target/wine")).env("WINEDEBUG", "-all");
    // Nothing is to be downloaded or put on the desktop, and a crash is to end the program instead of starting a debugger.
    command.env("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d");
    command
}
