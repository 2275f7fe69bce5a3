//! What happens to a crate that Chordal cannot compile: LLVM makes its code, and the user is told.
//!
//! What shows only in the bitcode shows too late to run rustc again. Dependants are being compiled against the metadata
//! of the first run, and a second one need not agree with it, since a procedural macro may give other code each time. So
//! the very same module goes to the LLVM in rustc's own linker.

use super::flags::Flags;
use super::{USERS_RUSTC, fingerprint};
use crate::cc::tools::cannot_run;
use crate::message;
use crate::unfinished::run_tool;
use annotate_snippets::{Group, Level, Renderer};
use anyhow::{Context, Result, ensure};
use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

const STRICT: &str = "CHORDAL_STRICT";

pub const NO_BITCODE: &str =
    "rustc wrote unoptimised machine code in place of bitcode, as it does for `#![no_builtins]`";

pub fn is_error() -> bool {
    env::var_os(STRICT).is_some_and(|value| !value.is_empty() && value != "0")
}

/// Tells the user as rustc would, so that Cargo shows it in any format, and again while the crate is fresh. Returns the
/// status to exit with.
pub fn report(flags: &Flags, cause: &str) -> Result<u8> {
    let name = flags.get("--crate-name").unwrap_or_default();
    let subject = match env::var("CARGO_PKG_NAME") {
        Ok(package) if package.replace('-', "_") != name => format!("the crate `{name}` of `{package}`"),
        _ => format!("the crate `{name}`"),
    };
    let (level, level_name, text) = if is_error() {
        (Level::ERROR, "error", format!("Chordal cannot compile {subject}, and {STRICT} is set: {cause}"))
    } else {
        (Level::WARNING, "warning", format!("Chordal hands {subject} back to rustc's LLVM: {cause}"))
    };
    let is_coloured = flags.has_item("--json", "diagnostic-rendered-ansi");
    let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
    let rendered = renderer.render(&[Group::with_title(level.primary_title(&text))]);
    if flags.get("--error-format") == Some("json") {
        let diagnostic = serde_json::json!({
            "$message_type": "diagnostic", "message": text, "code": null, "level": level_name,
            "spans": [], "children": [], "rendered": rendered + "\n",
        });
        message::note(&diagnostic.to_string());
    } else {
        message::note(&rendered);
    }
    // Else a strict build would find the crate fresh.
    fingerprint::depend_on(STRICT, flags)?;
    Ok(u8::from(is_error()))
}

/// After a failure, runs rustc as plain Cargo would and repeats its errors that have a place, if there are any. Only its
/// own code generator can tell where in the source a fault in assembly is.
pub fn report_faults_of_source(rustc: &mut Command, flags: &Flags) -> Result<bool> {
    if flags.get("--error-format") != Some("json") {
        return Ok(false);
    }
    let output = run_tool(rustc.stderr(Stdio::piped())).with_context(|| cannot_run(rustc))?;
    let is_placed_error = |line: &&str| {
        serde_json::from_str::<serde_json::Value>(line)
            .is_ok_and(|it| it["level"] == "error" && it["spans"][0].is_object())
    };
    let said = String::from_utf8_lossy(&output.stderr);
    let faults: Vec<_> = said.lines().filter(is_placed_error).collect();
    faults.iter().for_each(|fault| message::note(fault));
    Ok(!faults.is_empty())
}

pub fn compile_with_llvm(bitcode: &Path, object: &Path, is_optimised: bool) -> Result<()> {
    let rustc = env::var_os(USERS_RUSTC).unwrap_or_else(|| "rustc".into());
    let libraries = printed(Command::new(rustc).arg("--print=target-libdir"))?;
    let mut lld = Command::new(Path::new(libraries.trim_end()).with_file_name("bin").join("rust-lld"));
    let level = if is_optimised { 3 } else { 0 };
    lld.args(["-flavor", "gnu", "--relocatable", "--threads=1"]);
    lld.args([format!("--lto-O{level}"), format!("--lto-CGO{level}")]);
    printed(lld.arg(bitcode).arg("-o").arg(object)).map(drop)
}

/// The standard output of a tool that must succeed.
fn printed(tool: &mut Command) -> Result<String> {
    let output = tool.output().with_context(|| cannot_run(tool))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{}` failed: {}", tool.get_program().display(), complaint.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
