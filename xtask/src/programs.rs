//! Takes many C programs through clang's front end and Chordal, runs them, and counts those that behave.
//!
//! Whatever does not depend on Chordal is kept in a cache folder, and so is the last object that passed: a program
//! whose object has not changed is not linked and run again.

use crate::cargo::{self, Profile};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{Arch, Toolchain, check, check_within};
use rayon::prelude::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// Far more than a program that ends needs, even under an emulator on a busy machine.
pub const RUN_LIMIT: Duration = Duration::from_secs(60);
/// How much of a failure's message is shown.
const MESSAGE_LINES: usize = 4;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// A target triple; may be repeated [default: the host]
    #[arg(long = "target", value_name = "TRIPLE")]
    targets: Vec<Arch>,
    /// An optimisation level; may be repeated. At 1, the input is what LLVM's optimiser makes [default: 0 and 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2))]
    levels: Vec<u8>,
    /// The chordal command to check [default: a build with assertions]
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
    /// Where to keep modules and reference results [default: in the build folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// How many programs to check at a time [default: one for each core]
    #[arg(short, long)]
    jobs: Option<usize>,
}

/// One C program for one target.
pub struct Program {
    pub source: PathBuf,
    pub flags: Vec<String>,
    pub tools: Toolchain,
    /// The path, without an extension, of its files in the cache.
    pub cached: PathBuf,
}

/// A family of programs, and the judge of what they should do.
pub trait Family: Sync {
    /// The names of the programs.
    fn names(&self) -> Vec<String>;

    /// `folder` is the family's part of the cache.
    fn source_and_flags(&self, name: &str, folder: &Path) -> Result<(PathBuf, Vec<String>)>;

    /// Whether the program is worth trying.
    fn admits(&self, program: &Program) -> Result<bool>;

    /// Fails if a run that exited with 0 should not have printed this.
    fn check_output(&self, program: &Program, output: &str) -> Result<()>;

    /// Whether a failure at this level is the program's own fault.
    fn excuses(&self, program: &Program, level: u8) -> Result<bool>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    Failed,
    LeftOut,
}

pub fn run(options: &Options, family_name: &str, family: &dyn Family) -> Result<()> {
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Dev)?;
    let folder = options.cache.clone().map_or_else(|| cargo::target_folder().map(|it| it.join("programs")), Ok)?;
    let folder = folder.join(family_name);
    let targets = match &options.targets[..] {
        [] => vec![Arch::host().context("this host is not one of Chordal's targets; name one with --target")?],
        named => named.to_vec(),
    };
    let levels = if options.levels.is_empty() { &[0, 2] } else { &options.levels[..] };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.unwrap_or(0)).build()?;
    let (names, mut failures) = (family.names(), 0);
    for tools in targets.into_iter().map(Toolchain::new) {
        fs::create_dir_all(folder.join(tools.cpu()))?;
        for &level in levels {
            let judge = |name: &String| -> Result<Outcome> {
                let (source, flags) = family.source_and_flags(name, &folder)?;
                let program = Program { source, flags, tools, cached: folder.join(tools.cpu()).join(name) };
                if !family.admits(&program)? {
                    return Ok(Outcome::LeftOut);
                }
                let Err(error) = program.check(&chordal, family, level) else { return Ok(Outcome::Passed) };
                if family.excuses(&program, level)? {
                    return Ok(Outcome::LeftOut);
                }
                let message = format!("{error:#}").lines().take(MESSAGE_LINES).collect::<Vec<_>>().join("\n    ");
                println!("{} -O{level} {name} FAILED: {message}", tools.cpu());
                Ok(Outcome::Failed)
            };
            let outcomes: Vec<Outcome> = pool.install(|| names.par_iter().map(judge).collect::<Result<_>>())?;
            let [passed, failed, left_out] = [Outcome::Passed, Outcome::Failed, Outcome::LeftOut]
                .map(|kind| outcomes.iter().filter(|&&outcome| outcome == kind).count());
            println!("{} -O{level}: {passed} passed, {failed} failed, {left_out} without a reference", tools.cpu());
            ensure!(passed + failed > 0, "there was no program to check");
            failures += failed;
        }
    }
    ensure!(failures == 0, "{failures} checks failed");
    Ok(())
}

impl Program {
    /// The cache's file with this extension, and whether it is newer than the source.
    fn cache_file(&self, extension: &str) -> (PathBuf, bool) {
        let path = self.cached.with_added_extension(extension);
        let modified = |path: &Path| fs::metadata(path).and_then(|data| data.modified()).ok();
        let is_fresh = modified(&path) >= modified(&self.source);
        (path, is_fresh)
    }

    /// What the program prints when `compiler` builds it, if that works and it exits with 0 within `limit`.
    pub fn reference(&self, extension: &str, mut compiler: Command, limit: Duration) -> Result<Option<String>> {
        let (path, is_fresh) = self.cache_file(extension);
        if !is_fresh {
            let scratch = tempfile::tempdir()?;
            let object = scratch.path().join("reference.o");
            let output =
                check(compiler.args(&self.flags).args(["-fPIE", "-c"]).arg(&self.source).arg("-o").arg(&object))
                    .and_then(|_| self.link_and_run(&object, limit));
            fs::write(
                &path,
                output.map_or_else(|error| format!("failed\n{error:#}"), |output| format!("passed\n{output}")),
            )?;
        }
        Ok(fs::read_to_string(path)?.strip_prefix("passed\n").map(String::from))
    }

    fn module(&self, level: u8) -> Result<PathBuf> {
        let (path, is_fresh) = self.cache_file(&format!("O{level}.ll"));
        if !is_fresh {
            let level: &[&str] =
                [&["-O0"][..], &["-O2"], &["-O2", "-Xclang", "-disable-llvm-passes"]][usize::from(level)];
            let mut clang = self.tools.clang();
            clang.args(&self.flags).args(level).args(["-fPIE", "-S", "-emit-llvm"]);
            check(clang.arg(&self.source).arg("-o").arg(&path))?;
        }
        Ok(path)
    }

    fn check(&self, chordal: &Path, family: &dyn Family, level: u8) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let object = scratch.path().join("program.o");
        let mut build = Command::new(chordal);
        build.arg("build").arg(self.module(level)?).arg(format!("-O{level}")).args(["--verify", "-j1", "-o"]);
        check_within(build.arg(&object), RUN_LIMIT)?;
        let (passed, is_fresh) = self.cache_file(&format!("O{level}.passed.o"));
        if !is_fresh || fs::read(&passed)? != fs::read(&object)? {
            family.check_output(self, &self.link_and_run(&object, RUN_LIMIT)?)?;
            fs::copy(object, passed)?;
        }
        Ok(())
    }

    fn link_and_run(&self, object: &Path, limit: Duration) -> Result<String> {
        let executable = object.with_extension("");
        self.tools.link([object], &executable)?;
        let folder = object.parent().context("an object lies in a folder")?;
        check_within(self.tools.command(&executable).current_dir(folder), limit)
    }
}
