//! What a process costs, as the kernel counts it, and how much code an object holds.

use anyhow::{Context, Result, ensure};
use chordal_testkit::spawn;
use object::read::ReadCache;
use object::{Object, ObjectSection, SectionKind};
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use wait4::Wait4;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// User and system CPU time.
    pub seconds: f64,
    /// Peak resident memory.
    pub peak_bytes: u64,
}

impl Cost {
    /// The cost of this process and then another.
    pub fn then(self, next: Cost) -> Cost {
        Cost { seconds: self.seconds + next.seconds, peak_bytes: self.peak_bytes.max(next.peak_bytes) }
    }
}

/// The cost and standard output of a command that must succeed.
pub fn run(command: &mut Command) -> Result<(Cost, String)> {
    let mut child = spawn(command.stdout(Stdio::piped()))?;
    let printed = io::read_to_string(child.stdout.take().expect("the output is piped"));
    let ended = child.wait4()?;
    ensure!(ended.status.success(), "{command:?} failed ({})", ended.status);
    let seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Ok((Cost { seconds, peak_bytes: ended.rusage.maxrss }, printed?))
}

/// A command that runs the program which is added to it, and writes what that executes to the file `counts`.
pub fn cachegrind(counts: &Path) -> Command {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=cachegrind", "--cache-sim=no"]).arg(format!("--cachegrind-out-file={}", counts.display()));
    valgrind
}

/// The instructions in all, from a file that [`cachegrind`] has written.
pub fn instructions(counts: &Path) -> Result<u64> {
    let text = std::fs::read_to_string(counts)?;
    let summary = text.lines().find_map(|line| line.strip_prefix("summary:"));
    Ok(summary.context("Cachegrind wrote no summary")?.trim().parse()?)
}

/// The size of an object's executable sections.
pub fn code_bytes(path: &Path) -> Result<u64> {
    // A child's peak memory starts at this process's, so only the headers are read.
    let cache = ReadCache::new(File::open(path)?);
    let object = object::File::parse(&cache).with_context(|| path.display().to_string())?;
    Ok(object.sections().filter(|section| section.kind() == SectionKind::Text).map(|section| section.size()).sum())
}
