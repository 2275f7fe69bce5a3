//! Runs a command to its end, within a time limit. Every error names the command.

use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

/// Longer than any tool needs on a loaded machine, so that only a hang reaches it.
const HANG: Duration = Duration::from_secs(600);

/// Starts `command`, and says where to get it if that fails.
pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| {
        format!(
            "cannot start {}; `cargo xtask setup` installs the tools that tests use",
            command.get_program().display()
        )
    })
}

/// The status and output of `command`, whether it succeeds or not. It is killed once `limit` has passed.
pub fn capture(command: &mut Command, limit: Duration) -> Result<Output> {
    // Files, unlike pipes, never fill up while the parent waits.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = spawn(command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?))?;
    let Some(status) = child.wait_timeout(limit)? else {
        child.kill()?;
        child.wait()?;
        bail!("{command:?} did not end within {limit:?}");
    };
    Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
}

/// The standard output of a command that must succeed.
pub fn check(command: &mut Command) -> Result<String> {
    check_within(command, HANG)
}

/// The standard output of a command that must succeed within `limit`.
pub fn check_within(command: &mut Command, limit: Duration) -> Result<String> {
    let output = capture(command, limit)?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        bail!("{command:?} failed ({})\n{stdout}{}", output.status, String::from_utf8_lossy(&output.stderr));
    }
    Ok(stdout.into_owned())
}

fn contents(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
