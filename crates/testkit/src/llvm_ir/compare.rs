//! Builds the cases with `llc` and with Chordal, runs both, and names the cases that differ.

use crate::{Toolchain, check, llvm_tool, write_bitcode};
use anyhow::{Context, Result, ensure};
use chordal_base::Arch;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

const DRIVER: &str = include_str!("driver.cc");
const HELPERS: &str = include_str!("helpers.c");
/// Starts the line of a case on which `llc` crashes.
const NO_REFERENCE: &str = "no reference";
/// `llc` needs a second or two for a module, unless it never ends. At the first limit it crashes, and so names the function.
const LLC_LIMIT: &str = "--cpu=15:30";
/// How much of a compiler's message is shown.
const MESSAGE_LINES: usize = 6;

/// The comparison on one target.
pub struct Comparison {
    tools: Toolchain,
    chordal: PathBuf,
    /// Holds the driver, what `llc`'s builds printed, and the cases that failed.
    folder: PathBuf,
}

#[derive(Default)]
pub struct Outcome {
    /// How many cases agree, and how many functions they have with their helpers.
    pub cases: usize,
    pub functions: usize,
    /// How many cases crash `llc`. Chordal has still compiled them.
    pub without_reference: usize,
    /// What is wrong, for each case that failed.
    pub failures: Vec<String>,
}

impl Outcome {
    pub fn and(self, other: Outcome) -> Outcome {
        Outcome {
            cases: self.cases + other.cases,
            functions: self.functions + other.functions,
            without_reference: self.without_reference + other.without_reference,
            failures: [self.failures, other.failures].concat(),
        }
    }
}

/// A module of cases, in LLVM's spelling.
struct Batch {
    seeds: Range<u32>,
    text: String,
    scratch: tempfile::TempDir,
}

impl Batch {
    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }
}

impl Comparison {
    /// `folder` may be that of an earlier run, whose answers from `llc` are then used again.
    pub fn new(arch: Arch, chordal: &Path, folder: &Path) -> Result<Comparison> {
        let tools = Toolchain::new(arch);
        let folder = folder.join(tools.cpu());
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("driver.cc"), DRIVER)?;
        fs::write(folder.join("helpers.c"), HELPERS)?;
        let flags = ["-O1", "-fPIE", "-c"];
        check(tools.gcc().args(flags).arg("driver.cc").current_dir(&folder))?;
        let mut clang = tools.clang();
        clang.args(if arch == Arch::I686 { &["-msse2", "-fforce-enable-int128"][..] } else { &[] });
        check(clang.args(flags).arg("helpers.c").current_dir(&folder))?;
        Ok(Comparison { tools, chordal: chordal.into(), folder })
    }

    /// Compares the cases of these seeds, which share a module, at every level.
    pub fn run(&self, seeds: Range<u32>) -> Result<Outcome> {
        let batch = self.batch(seeds.clone())?;
        let error = match self.compare(&batch) {
            Ok(outcome) => return Ok(outcome),
            Err(error) => error,
        };
        // A module that does not build names no case, so it is halved.
        let (mut outcome, middle) = (Outcome::default(), seeds.start.midpoint(seeds.end));
        if seeds.len() > 1 {
            outcome = self.run(seeds.start..middle)?.and(self.run(middle..seeds.end)?);
        }
        if outcome.failures.is_empty() {
            let message = format!("{error:#}").lines().take(MESSAGE_LINES).collect::<Vec<_>>().join("\n    ");
            outcome.failures.push(self.report(&batch, &message)?);
        }
        Ok(outcome)
    }

    fn compare(&self, batch: &Batch) -> Result<Outcome> {
        let (expected, mut outputs) = (self.expected(batch)?, Vec::new());
        for &options in self.option_sets() {
            let output = self.output(batch, Some(options), &[]).context(options)?;
            ensure!(output.lines().count() == batch.seeds.len(), "{options}: not every case has printed a line");
            outputs.push((options, output));
        }
        self.check_bitcode(batch)?;
        let mut outcome = Outcome::default();
        for (index, (seed, expected)) in batch.seeds.clone().zip(expected.lines()).enumerate() {
            let differs = |output: &str| output.lines().nth(index) != Some(expected) || expected.contains("signal");
            if expected.starts_with(NO_REFERENCE) {
                outcome.without_reference += 1;
            } else if let Some((options, _)) = outputs.iter().find(|(_, output)| differs(output)) {
                let alone = self.batch(seed..seed + 1)?;
                outcome.failures.push(match self.first_difference(&alone, options)? {
                    Some(difference) => self.report(&alone, &format!("{options}: {difference}"))?,
                    None => self.report(batch, &format!("{options}: case {seed} differs, but not alone"))?,
                });
            } else {
                outcome.cases += 1;
                outcome.functions += super::Writer::case(self.tools.arch(), seed).0.matches("define ").count();
            }
        }
        Ok(outcome)
    }

    fn check_bitcode(&self, batch: &Batch) -> Result<()> {
        write_bitcode(&batch.path("cases.ll"), &batch.path("cases.bc"))?;
        let object = |module: &str| -> Result<Vec<u8>> {
            check(self.chordal("-O0").arg(batch.path(module)).arg("-o").arg(batch.path("cases.o")))?;
            Ok(fs::read(batch.path("cases.o"))?)
        };
        ensure!(object("cases.bc")? == object("cases.ll")?, "text and bitcode give different objects");
        Ok(())
    }

    fn batch(&self, seeds: Range<u32>) -> Result<Batch> {
        let scratch = tempfile::tempdir()?;
        fs::write(scratch.path().join("lax.ll"), super::module(self.tools.arch(), seeds.clone()))?;
        let text = check(llvm_tool("opt").args(["-S", "lax.ll"]).current_dir(scratch.path()))?;
        fs::write(scratch.path().join("cases.ll"), &text)?;
        // As a release build of clang writes it, with numbers for names.
        check(
            llvm_tool("opt").args(["-S", "-passes=strip", "lax.ll", "-o", "numbered.ll"]).current_dir(scratch.path()),
        )?;
        Ok(Batch { seeds, text, scratch })
    }

    fn option_sets(&self) -> &'static [&'static str] {
        match self.tools.arch() {
            Arch::X86_64 | Arch::I686 => &[
                "-O0",
                "-O1",
                "-O2",
                "-O1 --cpu=x86-64-v2",
                "-O1 --cpu=sandybridge",
                "-O0 --cpu=x86-64-v3",
                "-O2 --cpu=x86-64-v3",
            ],
            _ => &["-O0", "-O1", "-O2"],
        }
    }

    /// What `llc`'s build prints, from the folder if it has been asked before.
    fn expected(&self, batch: &Batch) -> Result<String> {
        let mut hasher = DefaultHasher::new();
        (&batch.text, DRIVER, HELPERS, format!("{:?}", self.llc())).hash(&mut hasher);
        let path = self.folder.join(format!("{:016x}.expected", hasher.finish()));
        let expected = fs::read_to_string(&path).or_else(|_| self.ask_llc(batch))?;
        ensure!(expected.lines().count() == batch.seeds.len(), "llc: not every case has printed a line");
        fs::write(path, &expected)?;
        Ok(expected)
    }

    /// Where `llc` crashes it mostly names the function, and the cases before and after that one are built apart.
    fn ask_llc(&self, batch: &Batch) -> Result<String> {
        let error = match self.output(batch, None, &[]) {
            Ok(output) => return Ok(output),
            Err(error) => error,
        };
        let message = format!("{error:#}");
        let Some((_, dump)) = message.split_once("Stack dump:") else { return Err(error) };
        let part =
            |seeds: Range<u32>| if seeds.is_empty() { Ok(String::new()) } else { self.ask_llc(&self.batch(seeds)?) };
        let function = dump.split_once("on function '@").and_then(|(_, rest)| rest.split_once('\''));
        let named = function.and_then(|(name, _)| name.split('.').nth(1)?.parse::<u32>().ok());
        let Range { start, end } = batch.seeds;
        let Some(seed) = named.or((batch.seeds.len() == 1).then_some(start)) else {
            return Ok(part(start..start.midpoint(end))? + &part(start.midpoint(end)..end)?);
        };
        let cause = message.lines().nth(1).unwrap_or_default();
        Ok(format!("{}{NO_REFERENCE} for {seed}: {cause}\n{}", part(start..seed)?, part(seed + 1..end)?))
    }

    fn first_difference(&self, batch: &Batch, options: &str) -> Result<Option<String>> {
        let expected = self.output(batch, None, &["bytes"])?;
        let found = self.output(batch, Some(options), &["bytes"])?;
        let differs = |&(expected, found): &(&str, &str)| expected != found || expected.contains("signal");
        let difference = expected.lines().zip(found.lines()).find(differs);
        Ok(difference.map(|(expected, found)| format!("llc has `{expected}`, Chordal `{found}`")))
    }

    /// Keeps a module that failed, and says where.
    fn report(&self, batch: &Batch, cause: &str) -> Result<String> {
        let Range { start, end } = batch.seeds;
        let name = if batch.seeds.len() == 1 { format!("case.{start}") } else { format!("cases.{start}-{}", end - 1) };
        let path = self.folder.join(format!("{name}.ll"));
        fs::write(&path, &batch.text)?;
        Ok(format!("{} {name} {cause}\n    {}", self.tools.cpu(), path.display()))
    }

    /// The plainest route through `llc` is the fastest that takes every type.
    fn llc(&self) -> Command {
        let (mut llc, plain) = (Command::new("prlimit"), self.tools.llc());
        llc.arg(LLC_LIMIT).arg(plain.get_program()).args(plain.get_args());
        llc.args(["-O0", "-global-isel=false", "-fast-isel=false", "-expand-fp-convert-bits=128", "-filetype=obj"]);
        llc.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        llc
    }

    fn chordal(&self, options: &str) -> Command {
        let mut chordal = Command::new(&self.chordal);
        chordal.args(["build", "--verify", "-j1"]).args(options.split(' '));
        chordal
    }

    /// What the driver prints, with these `arguments`, when Chordal builds the cases with `options`, or else `llc`.
    fn output(&self, batch: &Batch, options: Option<&str>, arguments: &[&str]) -> Result<String> {
        let (object, program) = (batch.path("cases.o"), batch.path("cases"));
        let mut compiler = options.map_or_else(|| self.llc(), |options| self.chordal(options));
        check(
            compiler
                .arg(batch.path(if options == Some("-O1") { "numbered.ll" } else { "cases.ll" }))
                .arg("-o")
                .arg(&object),
        )?;
        let mut inputs = vec![object, self.folder.join("driver.o")];
        inputs.extend(options.is_none().then(|| self.folder.join("helpers.o")));
        inputs.extend(["-lstdc++", "-latomic"].map(PathBuf::from));
        self.tools.link(inputs, &program)?;
        let mut command = match self.tools.arch() {
            Arch::X86_64 | Arch::I686 => self.tools.command_at_level_3(&program),
            _ => self.tools.command(&program),
        };
        check(command.args(arguments))
    }
}
