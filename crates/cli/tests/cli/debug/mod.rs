//! Debug information, as gdb shows it.

mod languages;
mod sessions;
mod values;

use anyhow::Result;
use chordal_testkit::{Arch, Toolchain, check, repository};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// One target's tools, and a folder for what they make.
struct Bench {
    tools: Toolchain,
    folder: TempDir,
}

fn source(name: &str) -> PathBuf {
    repository().join("crates/cli/tests/cli/debug").join(name)
}

fn chordal() -> Command {
    Command::new(env!("CARGO_BIN_EXE_chordal"))
}

impl Bench {
    fn new(arch: Arch) -> Result<Bench> {
        Ok(Bench { tools: Toolchain::new(arch), folder: TempDir::new()? })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// What `command` writes to the file `name`.
    fn make(&self, command: &mut Command, name: &str) -> Result<PathBuf> {
        check(command.arg("-o").arg(self.path(name))).map(|_| self.path(name))
    }

    fn cc(&self, source: &Path, flags: &[&str], name: &str) -> Result<PathBuf> {
        self.make(
            chordal().args(["cc", "-w", &format!("--target={}", self.tools.arch())]).args(flags).arg(source),
            name,
        )
    }

    /// A program at the addresses that its file has.
    fn link(&self, input: &Path) -> Result<PathBuf> {
        self.make(self.tools.gcc().args(["-no-pie", "-Wa,--fatal-warnings"]).arg(input), "program")
    }
}

/// The frames of each backtrace that gdb has printed, as `function:line`.
fn backtraces(printed: &str) -> Vec<String> {
    let mut traces = Vec::<String>::new();
    for (line, frame) in printed.lines().filter_map(|line| Some((line, frame(line)?))) {
        match traces.last_mut().filter(|_| !line.starts_with("#0 ")) {
            Some(trace) => *trace += &format!(" {frame}"),
            None => traces.push(frame),
        }
    }
    traces
}

/// `function:line`, from a line of a backtrace.
fn frame(line: &str) -> Option<String> {
    let function = line.strip_prefix('#')?.split(" (").next()?.rsplit(' ').next()?;
    Some(format!("{function}:{}", line.rsplit(':').next()?))
}

/// What each `print` has printed.
fn printed_values(printed: &str) -> Vec<&str> {
    printed.lines().filter_map(|line| Some(line.strip_prefix('$')?.split_once(" = ")?.1)).collect()
}

fn changes_nothing_else(arch: Arch) -> Result<()> {
    let bench = Bench::new(arch)?;
    let cases = ["computed_goto.c", "wide_int_args.c"];
    let cases = cases.map(|name| repository().join("tests/cases").join(name));
    for source in cases.iter().chain(&[source("values.c"), source("tour.c")]) {
        for level in ["-O0", "-O1", "-O2"] {
            let (described, plain) =
                (bench.cc(source, &["-c", level, "-g"], "g.o")?, bench.cc(source, &["-c", level], "plain.o")?);
            bench.tools.check_only_debug_differs(&described, &plain)?;
        }
    }
    Ok(())
}

for_each_target!(changes_nothing_else);

/// Makes a test for each target of functions that take one.
macro_rules! for_each_target {
    ($($check:ident),+) => {$(
        mod $check {
            crate::debug::for_each_target!(@tests $check: x86_64 X86_64, aarch64 Aarch64, riscv64 Riscv64, i686 I686);
        }
    )+};
    (@tests $check:ident: $($name:ident $arch:ident),+) => {$(
        #[test]
        fn $name() -> anyhow::Result<()> {
            super::$check(chordal_testkit::Arch::$arch)
        }
    )+};
}

use for_each_target;
