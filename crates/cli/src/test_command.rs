//! Runs the test of `chordal reduce` on one module after another.
//!
//! The test has a process group of its own, so that whatever it starts ends with it: when it is done, when its time is
//! up, and when the user interrupts the search.

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// How long an interrupt may go unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);
/// How many of the last lines that a failed test printed are shown.
const SHOWN_LINES: usize = 20;

#[derive(PartialEq)]
pub enum Outcome {
    Holds,
    Fails(ExitStatus),
    TimedOut,
    Interrupted,
}

pub struct TestCommand {
    /// For the shell, which gets the module's path as `$1`.
    script: String,
    module: PathBuf,
    directory: TempDir,
    interrupted: Arc<AtomicBool>,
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
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, interrupted.clone()).context("cannot watch for interrupts")?;
        }
        let directory = TempDir::with_prefix("chordal-reduce").context("cannot make a temporary directory")?;
        Ok(TestCommand {
            script,
            module: directory.path().join("module").with_extension(extension),
            directory,
            interrupted,
        })
    }

    /// The command as it runs.
    pub fn line(&self) -> String {
        self.script.replace("\"$1\"", &self.module.display().to_string())
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn run(&self, module: &[u8], timeout: Duration) -> Result<Outcome> {
        fs::write(&self.module, module).with_context(|| format!("cannot write `{}`", self.module.display()))?;
        let log = File::create(self.log()).context("cannot make a file for the test's output")?;
        let mut shell = Command::new("sh");
        shell.args(["-c", &self.script, "sh"]).arg(&self.module).process_group(0);
        shell.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let mut child = shell.spawn().context("cannot run `sh`")?;
        let (group, began, (sender, ended)) = (child.id() as i32, Instant::now(), mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait()));
        let outcome = loop {
            match ended.recv_timeout(PATIENCE) {
                _ if self.is_interrupted() => break Ok(Outcome::Interrupted),
                Ok(status) => {
                    break status.map(|status| if status.success() { Outcome::Holds } else { Outcome::Fails(status) });
                }
                Err(_) if began.elapsed() >= timeout => break Ok(Outcome::TimedOut),
                Err(_) => {}
            }
        };
        #[allow(unsafe_code)]
        // SAFETY: the call touches no memory, and the group is the one that was made for this run.
        unsafe {
            libc::killpg(group, libc::SIGKILL)
        };
        outcome.context("cannot wait for the test")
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
