//! The command line, but for the words that are handed on as they are.

use crate::bug::{Reproduction, quoted};
use crate::cargo::Role;
use crate::message::Usage;
use anyhow::{Result, bail};
use chordal::{Arch, Cpu, DebugInfo, Format, Level, Options, inspect};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, ValueEnum};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// An optimising compiler back end
#[derive(Parser)]
#[command(name = "chordal", version)]
pub enum Command {
    /// Compile a module to an object, assembly or IR
    Build(Build),
    /// Compile a program into memory, call its main, and exit with its status
    Run(Run),
    /// Read and verify a module
    Check(Source),
    /// Write an HTML page that shows one function through every pass
    Explain(crate::explain::Arguments),
    /// Shrink a module while a command still succeeds on it
    Reduce(crate::reduce::Arguments),
    /// Run Cargo, with Chordal making the code; also spelled cargo chordal
    Cargo(Words),
    #[command(skip)]
    ForCargo { role: Role, words: Vec<OsString> },
    /// Stand in for a C compiler, with clang as the front end; also under the name chordal-cc
    Cc(Words),
    /// Stand in for a C++ compiler; also under the name chordal-c++
    #[command(name = "c++")]
    Cxx(Words),
    /// Stand in for QBE; also under the name qbe
    Qbe(crate::qbe::Arguments),
}

impl Command {
    /// Parses this process's arguments. The name that it runs under can stand for the first.
    pub fn from_environment() -> Command {
        let mut words = std::env::args_os();
        let program = PathBuf::from(words.next().unwrap_or_default());
        if let Some(role) = Role::of(&program) {
            return Command::ForCargo { role, words: words.collect() };
        }
        let words = Words { words: words.collect() };
        match program.file_name().and_then(|name| name.to_str()) {
            Some("chordal-cc" | "cc") => Command::Cc(words),
            Some("chordal-c++" | "c++") => Command::Cxx(words),
            Some("qbe") => Command::parse_from(["chordal".into(), "qbe".into()].into_iter().chain(words.words)),
            // `--help` and `--` are Cargo's too.
            _ => match words.words.split_first() {
                Some((first, rest)) if first == "cargo" => Command::Cargo(Words { words: rest.into() }),
                _ => Command::parse(),
            },
        }
    }

    /// How to meet a bug again that this command has met, if it names a module.
    pub fn reproduction(&self) -> Option<Reproduction<'_>> {
        let (source, build_flags) = match self {
            Command::Build(build) => (&build.source, build.flags()),
            Command::Run(Run { source, effort, .. }) => (source, effort.flags()),
            Command::Explain(explain) => (&explain.source, explain.effort.flags()),
            Command::Check(source) => (source, String::new()),
            _ => return None,
        };
        let target = source.target.map_or(String::new(), |target| format!(" --target {target}"));
        let from = source.from.map_or(String::new(), |from| format!(" --from {}", word(from)));
        Some(Reproduction { input: &source.input, source_flags: from + &target, build_flags: build_flags + &target })
    }
}

#[derive(Args)]
pub struct Words {
    /// The flags and files of the tool that Chordal stands in for
    #[arg(value_name = "ARGS", allow_hyphen_values = true, trailing_var_arg = true)]
    pub words: Vec<OsString>,
}

#[derive(Args)]
pub struct Source {
    /// A .cir, .ll, .bc or .ssa file, or - for standard input
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// The input's language [default: by its extension]
    #[arg(long, value_name = "LANGUAGE")]
    pub from: Option<Language>,
    /// x86_64-linux-gnu, aarch64-linux-gnu, riscv64-linux-gnu or i686-linux-gnu [default: the input's, else the host]
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<Arch>,
}

#[derive(Args)]
pub struct Effort {
    /// How hard to work
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    level: LevelName,
    /// native or one of LLVM's names, with any extensions: x86-64-v3, znver4, generic+lse, haswell+nofma [default: each function's own, else the baseline; for run, native]
    #[arg(long, value_name = "PROCESSOR", overrides_with = "cpu")]
    cpu: Option<Cpu>,
    /// Write debug information even if the input has only source positions [default: if it describes its source]
    #[arg(short = 'g', overrides_with_all = ["debug", "no_debug"])]
    debug: bool,
    /// Write no debug information
    #[arg(long, overrides_with_all = ["debug", "no_debug"])]
    no_debug: bool,
    /// The number of threads [default: by the input's size, up to one for each processor]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Check the IR after every pass before instruction selection, and the register allocation
    #[arg(long)]
    verify: bool,
}

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    pub source: Source,
    /// The output file, or - for standard output [default: NAME.o or NAME.s; standard output for the other kinds]
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "obj")]
    pub emit: Product,
    #[command(flatten)]
    pub effort: Effort,
    /// Print what register allocation added
    #[arg(long, value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    pub stats: Option<Style>,
    /// Print the time of each pass
    #[arg(long, value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    pub time_passes: Option<Style>,
    /// Say for each loop how it was vectorised, or why it was not
    #[arg(long)]
    pub remarks: bool,
    /// Print each function after these passes, or after all
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(inspect::pass_names().chain(["all"])))]
    pub print_after: Vec<String>,
    /// Limit --print-after and --emit dot to one function
    #[arg(long, value_name = "NAME")]
    pub function: Option<OsString>,
    /// Fail in this pass as a bug would
    #[arg(long, hide = true, conflicts_with = "print_after", value_parser = PossibleValuesParser::new(inspect::pass_names()))]
    pub fail_in: Option<String>,
    /// Leave out optional passes
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Options::optimiser_passes()))]
    pub disable: Vec<String>,
    /// Stop optimising after N rewrites, to find a wrong one by bisection
    #[arg(long, value_name = "N")]
    pub rewrite_limit: Option<u64>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub effort: Effort,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    /// Chordal's own text
    Cir,
    /// LLVM IR, as text or as bitcode
    #[value(alias = "llvm")]
    Ll,
    /// QBE's intermediate language
    #[value(alias = "qbe")]
    Ssa,
}

#[derive(Clone, Copy, ValueEnum)]
enum LevelName {
    /// Compile as fast as possible
    #[value(name = "0")]
    Zero,
    /// The full back end, for input that is already optimised
    #[value(name = "1")]
    One,
    /// Add the optimiser
    #[value(name = "2")]
    Two,
    /// Optimise, and keep the code small
    #[value(name = "s")]
    Small,
    /// Make the code as small as possible
    #[value(name = "z")]
    Smallest,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Product {
    /// An ELF object
    Obj,
    /// GNU assembly
    Asm,
    /// Chordal's own text, after the optimiser
    Ir,
    /// Machine code after register allocation
    Mir,
    /// Control-flow graphs for Graphviz, after the optimiser
    Dot,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Style {
    /// A table
    Text,
    /// One line of JSON
    Json,
}

/// A choice as the command line spells it.
fn word(choice: impl ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

impl From<Language> for Format {
    fn from(language: Language) -> Format {
        match language {
            Language::Cir => Format::Chordal,
            Language::Ll => Format::Llvm,
            Language::Ssa => Format::Qbe,
        }
    }
}

impl Effort {
    /// The flags that decide what is compiled, each after a space.
    fn flags(&self) -> String {
        let cpu = self.cpu.map(|cpu| format!(" --cpu {cpu}")).unwrap_or_default();
        let switches = [(self.debug, " -g"), (self.no_debug, " --no-debug"), (self.verify, " --verify")];
        let switches: String = switches.into_iter().filter_map(|(is_on, flag)| is_on.then_some(flag)).collect();
        format!(" -O{}{cpu}{switches}", word(self.level))
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.system_assembler = true;
        options.level = match self.level {
            LevelName::Zero => Level::O0,
            LevelName::One => Level::O1,
            LevelName::Two => Level::O2,
            LevelName::Small => Level::Os,
            LevelName::Smallest => Level::Oz,
        };
        options.cpu = self.cpu;
        options.debug_info = match (self.debug, self.no_debug) {
            (true, _) => DebugInfo::Always,
            (_, true) => DebugInfo::Never,
            _ => DebugInfo::Auto,
        };
        options.threads = self.threads;
        options.verify = self.verify;
        options
    }
}

impl Build {
    /// Like [`Effort::flags`].
    fn flags(&self) -> String {
        let valued = [
            ("emit", (self.emit != Product::Obj).then(|| word(self.emit))),
            ("disable", (!self.disable.is_empty()).then(|| self.disable.join(","))),
            ("rewrite-limit", self.rewrite_limit.map(|limit| limit.to_string())),
            ("fail-in", self.fail_in.clone()),
            ("function", self.fail_in.as_ref().and(self.function.as_ref()).map(|name| name.display().to_string())),
        ];
        let given = valued.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", quoted(&value?))));
        self.effort.flags() + &given.collect::<String>()
    }

    pub fn output_path(&self) -> Result<PathBuf> {
        if self.function.is_some() && self.print_after.is_empty() && self.emit != Product::Dot && self.fail_in.is_none()
        {
            bail!(Usage("`--function` needs `--print-after` or `--emit dot`".into()));
        }
        let input = &self.source.input;
        let path = match (&self.output, self.emit) {
            (Some(path), _) => path.clone(),
            (None, Product::Obj) if input == "-" => {
                bail!(Usage("name the object with `-o` when the input is `-`".into()))
            }
            (None, Product::Obj) => default_output(input, "o"),
            (None, Product::Asm) if input != "-" => default_output(input, "s"),
            (None, _) => "-".into(),
        };
        refuse_to_overwrite(input, &path).map(|()| path)
    }
}

/// The input's name with another extension, in the current directory.
pub fn default_output(input: &Path, extension: &str) -> PathBuf {
    Path::new(input.file_name().unwrap_or_default()).with_extension(extension)
}

pub fn refuse_to_overwrite(input: &Path, output: &Path) -> Result<()> {
    let identity =
        |path: &Path| path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
    if identity(input).is_some() && identity(input) == identity(output) {
        bail!(Usage(format!("the output `{}` is also the input", output.display())));
    }
    Ok(())
}
