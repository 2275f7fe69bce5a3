//! Runs the test of `chordal reduce` on one module after another.

use crate::unfinished::{Unfinished, run_contained};
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

/// How many of the last lines that a failed test printed are shown.
const SHOWN_LINES: usize = 20;

#[derive(PartialEq)]
pub enum Outcome {
    Holds,
    Fails(ExitStatus),
    TimedOut,
}

pub struct TestCommand {
    /// For the shell, which gets the module's path as `$1`.
    script: String,
    module: PathBuf,
    directory: Unfinished,
}

impl TestCommand {
    pub fn new(command: &str, extension: &str) -> Result<TestCommand> {
        let script = if command.contains("{}") {
            // Within quotes of the user's own, a second pair would end them.
            command.replace("\"{}\"", "{}").replace("'{}'", "{}").replace("{}", "\"$1\"")
        } else if ["$1", "${1", "$@"].iter().any(|parameter| command.contains(parameter)) {
            command.into()
        } else {
            format!("{} \"$1\"", command.trim_end())
        };
        let directory = Unfinished::scratch_folder().context("cannot make a temporary directory")?;
        Ok(TestCommand { script, module: directory.path().join("module").with_extension(extension), directory })
    }

    /// The command as it runs.
    pub fn line(&self) -> String {
        self.script.replace("\"$1\"", &self.module.display().to_string())
    }

    pub fn run(&self, module: &[u8], timeout: Duration) -> Result<Outcome> {
        fs::write(&self.module, module).with_context(|| format!("cannot write `{}`", self.module.display()))?;
        let log = File::create(self.log()).context("cannot make a file for the test's output")?;
        let mut shell = Command::new("sh");
        shell.args(["-c", &self.script, "sh"]).arg(&self.module);
        shell.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        Ok(match run_contained(&mut shell, timeout).context("cannot run `sh`")? {
            Some(status) if status.success() => Outcome::Holds,
            Some(status) => Outcome::Fails(status),
            None => Outcome::TimedOut,
        })
    }

    /// The end of what the last run printed.
    pub fn printed(&self) -> std::io::Result<String> {
        let log = fs::read(self.log())?;
        let text = String::from_utf8_lossy(&log);
        let lines: Vec<_> = text.lines().collect();
        Ok(lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n"))
    }

    fn log(&self) -> PathBuf {
        self.directory.path().join("log")
    }
}
