//! Counts the instructions that a program executes under qemu, where its time means nothing.

use super::report;
use crate::cargo;
use crate::modules::remake;
use crate::platform::Platform;
use anyhow::{Context, Result, ensure};
use chordal_testkit::{Arch, Toolchain, check};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const PLUGIN: &str = include_str!("plugin.c");

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The program's target triple [default: the host]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<Arch>,
    /// How many of the busiest functions to list
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    functions: usize,
    /// A program with one thread
    program: PathBuf,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// What one run executed and printed.
pub struct Executed {
    by_function: BTreeMap<String, u64>,
    pub printed: String,
}

impl Executed {
    pub fn total(&self) -> u64 {
        self.by_function.values().sum()
    }
}

pub fn run(options: &Options) -> Result<()> {
    let executed = count(Platform::new(options.target, None)?.tools, &options.program, &options.arguments)?;
    let mut functions = Vec::from_iter(&executed.by_function);
    functions.sort_by_key(|&(_, &count)| Reverse(count));
    print!("{}\n{}", executed.printed, report::heading("Function", ["Instructions"]));
    for (name, count) in functions.into_iter().take(options.functions) {
        print!("{}", report::line(&format!("`{name}`"), [count]));
    }
    print!("{}", report::line("**All**", [executed.total()]));
    Ok(())
}

/// Runs a program that must succeed.
pub fn count(tools: Toolchain, program: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<Executed> {
    let log = tempfile::NamedTempFile::new()?;
    let mut qemu = tools.emulated(program, Some("max"));
    qemu.env("QEMU_PLUGIN", plugin()?).env("QEMU_LOG", "plugin").env("QEMU_LOG_FILENAME", log.path());
    let printed = check(qemu.args(arguments))?;
    let mut by_function = BTreeMap::new();
    for line in fs::read_to_string(log.path())?.lines() {
        let (count, function) = line.split_once(' ').with_context(|| format!("qemu logged `{line}`"))?;
        *by_function.entry(function.to_owned()).or_default() += count.parse::<u64>()?;
    }
    ensure!(!by_function.is_empty(), "qemu counted nothing");
    Ok(Executed { by_function, printed })
}

/// The plugin's library, which is built first if need be.
fn plugin() -> Result<PathBuf> {
    let library = cargo::target_folder()?.join("count-instructions.so");
    let source = library.with_extension("c");
    remake(&library, &library.with_extension("recipe"), PLUGIN, || {
        fs::write(&source, PLUGIN)?;
        check(Command::new("gcc").args(["-O2", "-shared", "-fPIC"]).arg(&source).arg("-o").arg(&library)).map(drop)
    })?;
    Ok(library)
}
