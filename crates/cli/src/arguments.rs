//! The command line, but for the words that are handed on as they are.

use crate::message::Usage;
use anyhow::{Result, bail};
use chordal::{Arch, Emit, Format, Level, Options};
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
        let words = Words { words: words.collect() };
        match program.file_name().and_then(|name| name.to_str()) {
            Some("chordal-cc" | "cc") => Command::Cc(words),
            Some("chordal-c++" | "c++") => Command::Cxx(words),
            Some("qbe") => Command::parse_from(["chordal".into(), "qbe".into()].into_iter().chain(words.words)),
            _ => Command::parse(),
        }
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
    /// A .cir, .ll or .ssa file, or - for standard input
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
    /// The number of threads [default: by the input's size, up to one for each processor]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Check the IR after every pass, and the register allocation
    #[arg(long)]
    verify: bool,
}

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    pub source: Source,
    /// The output file, or - for standard output [default: NAME.o or NAME.s; standard output for ir and mir]
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "obj")]
    pub emit: Product,
    #[command(flatten)]
    pub effort: Effort,
    /// Print what register allocation added
    #[arg(long)]
    pub stats: bool,
    /// Print the time of each pass
    #[arg(long)]
    pub time_passes: bool,
    /// Leave out passes of the optimiser
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(Options::optimiser_passes()))]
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
    /// LLVM IR text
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

impl From<Product> for Emit {
    fn from(product: Product) -> Emit {
        match product {
            Product::Obj => Emit::Object,
            Product::Asm => Emit::Assembly,
            Product::Ir => Emit::Ir,
            Product::Mir => Emit::MachineIr,
        }
    }
}

impl Effort {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.level = match self.level {
            LevelName::Zero => Level::O0,
            LevelName::One => Level::O1,
            LevelName::Two => Level::O2,
        };
        options.threads = self.threads;
        options.verify = self.verify;
        options
    }
}

impl Build {
    pub fn output_path(&self) -> Result<PathBuf> {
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
