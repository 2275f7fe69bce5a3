//! Sorts a `cc` command line into what to make, from which files, and which flags go to whom.

use super::flags::{self, Use};
use super::warnings::Warnings;
use crate::message::Usage;
use anyhow::{Context, Result, bail};
use chordal::{Arch, Format, Level, Options};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Where to stop. Of several, the earliest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Version,
    /// Preprocessing, checking, precompiling a header, or a question about the installation.
    FrontEnd,
    Assembly,
    Object,
    Program,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// C or C++.
    C,
    Header,
    Assembly {
        preprocess: bool,
    },
    Ir(Format),
}

pub struct Source {
    pub path: PathBuf,
    pub kind: Kind,
    /// What `-x` said.
    pub language: Option<OsString>,
}

/// One word of the linker's command line, or a source that becomes one.
pub enum Operand {
    Source(Source),
    /// Any other file, such as an object or an archive.
    File(PathBuf),
    /// The value of a `-L`, and that of a `-l`.
    Directory(PathBuf),
    Library(OsString),
    Linker(OsString),
}

/// What `-MD` and its companions have said.
#[derive(Default)]
pub struct Dependencies {
    pub wanted: bool,
    pub has_file: bool,
    pub has_target: bool,
}

pub struct Invocation {
    pub goal: Goal,
    pub arch: Arch,
    pub options: Options,
    pub output: Option<PathBuf>,
    pub operands: Vec<Operand>,
    pub front_end_flags: Vec<OsString>,
    pub driver_flags: Vec<OsString>,
    pub assembler_flags: Vec<OsString>,
    pub dependencies: Dependencies,
    /// How much debug information clang is to give.
    pub debug_flag: Option<&'static str>,
    pub probe_stack: bool,
    pub no_plt: bool,
    /// The flags of the link that only clang knows.
    pub clang_link_flags: Vec<OsString>,
    pub warnings: Warnings,
    language: Option<OsString>,
    /// The last of `-m32` and `-m64`.
    pointer_bytes: Option<u32>,
}

impl Invocation {
    pub fn parse(words: &[OsString]) -> Result<Invocation> {
        let mut options = Options::default();
        options.system_assembler = true;
        options.level = Level::O0;
        options.verify = std::env::var_os("CHORDAL_VERIFY").is_some_and(|value| !value.is_empty());
        let named = words.iter().enumerate().rev().find_map(|(index, word)| match word.to_str()? {
            "-target" => words.get(index + 1)?.to_str(),
            word => word.strip_prefix("--target="),
        });
        let arch = match named {
            Some(triple) => triple.parse().map_err(|unknown: chordal::UnknownTarget| Usage(unknown.to_string()))?,
            None => Arch::host().context("this machine is not one of Chordal's targets; give `--target=`")?,
        };
        let mut invocation = Invocation {
            goal: Goal::Program,
            arch,
            options,
            output: None,
            operands: Vec::new(),
            front_end_flags: Vec::new(),
            driver_flags: Vec::new(),
            assembler_flags: Vec::new(),
            dependencies: Dependencies::default(),
            debug_flag: None,
            probe_stack: false,
            no_plt: false,
            clang_link_flags: Vec::new(),
            warnings: Warnings::default(),
            language: None,
            pointer_bytes: None,
        };
        let mut rest = words;
        while let Some(word) = rest.first() {
            let length = if word.to_str().is_some_and(flags::takes_value) { 2 } else { 1 };
            let Some((taken, after)) = rest.split_at_checked(length) else {
                bail!(Usage(format!("`{}` needs a value", word.display())));
            };
            match word.as_bytes() {
                [b'-', _, ..] => invocation.flag(taken)?,
                _ => invocation.file(word)?,
            }
            rest = after;
        }
        invocation.settle(words)?;
        if super::apple::is_target(arch) {
            let flags = super::apple::system_flags(arch, named, words);
            invocation.front_end_flags.extend_from_slice(&flags);
            invocation.driver_flags.extend(flags);
        }
        Ok(invocation)
    }

    pub fn is_for_windows(&self) -> bool {
        matches!(self.arch, Arch::X86_64WindowsGnu | Arch::X86_64WindowsMsvc)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.operands
            .iter()
            .filter_map(|operand| if let Operand::Source(source) = operand { Some(source) } else { None })
    }

    pub fn libraries(&self) -> impl Iterator<Item = &OsStr> {
        self.operands
            .iter()
            .filter_map(|operand| if let Operand::Library(name) = operand { Some(&**name) } else { None })
    }

    fn file(&mut self, word: &OsStr) -> Result<()> {
        let path = Path::new(word);
        let kind = match self.language.as_ref().map(|language| language.to_str().unwrap_or("")) {
            Some("c" | "c++" | "cpp-output" | "c++-cpp-output") => Kind::C,
            Some("c-header" | "c++-header") => Kind::Header,
            Some("assembler") => Kind::Assembly { preprocess: false },
            Some("assembler-with-cpp") => Kind::Assembly { preprocess: true },
            Some("ir") => Kind::Ir(Format::Llvm),
            Some(other) => bail!(Usage(format!("the language `{other}` is not supported"))),
            None => match path.extension().and_then(OsStr::to_str).unwrap_or("") {
                "c" | "i" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "ii" => Kind::C,
                "h" | "hh" | "hpp" | "hxx" => Kind::Header,
                "s" => Kind::Assembly { preprocess: false },
                "S" | "sx" => Kind::Assembly { preprocess: true },
                "ll" | "bc" => Kind::Ir(Format::Llvm),
                "cir" => Kind::Ir(Format::Chordal),
                "ssa" => Kind::Ir(Format::Qbe),
                // The system's driver would compile these itself.
                "m" | "mm" | "M" | "mi" | "f" | "F" | "f90" | "F90" | "for" | "d" | "go" | "adb" | "cu" => {
                    bail!(Usage(format!("the language of `{}` is not supported", path.display())))
                }
                _ if word == "-" => Kind::C,
                _ => {
                    self.operands.push(Operand::File(path.into()));
                    return Ok(());
                }
            },
        };
        self.operands.push(Operand::Source(Source { path: path.into(), kind, language: self.language.clone() }));
        Ok(())
    }

    /// Takes a flag, with its value if that is a word of its own.
    fn flag(&mut self, words: &[OsString]) -> Result<()> {
        let flag = &*words[0].to_string_lossy();
        let value = || words.get(1).cloned().unwrap_or_else(|| OsStr::from_bytes(&words[0].as_bytes()[2..]).into());
        match (flag, flags::use_of(flag)) {
            (_, Use::Refused) => bail!("`{flag}` is not supported by chordal cc"),
            _ if let Some(name) = flag.strip_prefix("-fsanitize=").and_then(flags::instrumenting_sanitizer) => {
                bail!("`-fsanitize={name}` is not supported by chordal cc");
            }
            // These are the flags of clang's own front end, which has the driver's names for those about code.
            ("-Xclang", _)
                if let Some(inner) = words[1].to_str().filter(|it| it.starts_with("-f") || it.starts_with("-m")) =>
            {
                let sanitizer = inner.strip_prefix("-fsanitize=").and_then(flags::instrumenting_sanitizer);
                if flags::use_of(inner) == Use::Refused || sanitizer.is_some() {
                    bail!("`-Xclang {inner}` is not supported by chordal cc");
                }
                self.note(inner);
                self.front_end_flags.extend_from_slice(words);
            }
            ("-c", _) => self.goal = self.goal.min(Goal::Object),
            ("-S", _) => self.goal = self.goal.min(Goal::Assembly),
            // Asked for remarks, clang gives its IR source positions, without describing the source.
            ("--remarks", _) => {
                self.note("-Rpass=loop-vectorize");
                self.front_end_flags.push("-Rpass=loop-vectorize".into());
            }
            ("--version", _) => self.goal = Goal::Version,
            ("-m32", _) => self.pointer_bytes = Some(4),
            ("-m64", _) => self.pointer_bytes = Some(8),
            _ if flag == "-target" || flag.starts_with("--target=") => {}
            _ if flag.starts_with("-o") => self.output = Some(value().into()),
            _ if flag.starts_with("-x") => self.language = Some(value()).filter(|language| language != "none"),
            _ if flag.starts_with("-g") && !flag.starts_with("-gcc") => {
                self.debug_flag = match flag.trim_start_matches("-ggdb").trim_start_matches("-g") {
                    "0" => None,
                    "1" | "mlt" | "line-tables-only" => Some("-gline-tables-only"),
                    "" | "2" | "3" => Some("-g"),
                    detail if detail.starts_with("dwarf") => self.debug_flag.or(Some("-g")),
                    _ => self.debug_flag,
                };
            }
            // Older releases of clang do not know these, and the IR does not record them.
            _ if flag.starts_with("-mtls-dialect=") => self.note(flag),
            // Distributions put LLD beside clang, where GCC does not look.
            ("-fuse-ld=lld", _) if super::tools::find("ld.lld").is_none() => self.clang_link_flags.push(flag.into()),
            (_, Use::Nobody) => {}
            (_, Use::FrontEndOnly) => self.goal = self.goal.min(Goal::FrontEnd),
            (_, Use::Linker) if flag.starts_with("-L") => self.operands.push(Operand::Directory(value().into())),
            (_, Use::Linker) if flag.starts_with("-l") => self.operands.push(Operand::Library(value())),
            (_, Use::Linker) => self.operands.extend(words.iter().cloned().map(Operand::Linker)),
            (_, Use::Assembler) => self.assembler_flags.extend_from_slice(words),
            (_, Use::BothInClang) => {
                self.front_end_flags.extend_from_slice(words);
                self.clang_link_flags.extend_from_slice(words);
            }
            (_, usage @ (Use::FrontEnd | Use::Both)) => {
                self.note(flag);
                self.front_end_flags.extend_from_slice(words);
                // Fast mathematics also links code that flushes subnormal numbers.
                if usage == Use::Both || matches!(flag, "-ffast-math" | "-fno-fast-math" | "-Ofast") {
                    self.driver_flags.extend_from_slice(words);
                } else if flag.starts_with("-I") {
                    self.assembler_flags.extend_from_slice(words);
                }
            }
        }
        Ok(())
    }

    /// Notes what one of clang's flags means for Chordal.
    fn note(&mut self, flag: &str) {
        self.warnings.note(flag);
        let dependencies = &mut self.dependencies;
        match flag {
            "-Os" => self.options.level = Level::Os,
            "-Oz" => self.options.level = Level::Oz,
            // Unoptimised IR needs the optimiser, at whichever level it was asked for.
            _ if flag.starts_with("-O") => self.options.level = if flag == "-O0" { Level::O0 } else { Level::O2 },
            "-ffunction-sections" | "-fno-function-sections" => self.options.function_sections = !flag.contains("no-"),
            "-fdata-sections" | "-fno-data-sections" => self.options.data_sections = !flag.contains("no-"),
            "-fstack-clash-protection" | "-fno-stack-clash-protection" => self.probe_stack = !flag.contains("no-"),
            "-fzero-initialized-in-bss" | "-fno-zero-initialized-in-bss" => {
                self.options.zeros_as_data = flag.contains("no-")
            }
            "-fvectorize" | "-fno-vectorize" | "-ftree-vectorize" | "-fno-tree-vectorize" => {
                allow_pass(&mut self.options, "vectorize", !flag.contains("no-"));
            }
            "-fslp-vectorize" | "-fno-slp-vectorize" | "-ftree-slp-vectorize" | "-fno-tree-slp-vectorize" => {
                allow_pass(&mut self.options, "slp", !flag.contains("no-"));
            }
            _ if flag.starts_with("-Rpass") && flag.contains("vectorize") => self.options.remarks = true,
            "-fplt" | "-fno-plt" => self.no_plt = flag.contains("no-"),
            "-mtls-dialect=gnu" | "-mtls-dialect=gnu2" => self.options.tls_descriptors = flag.ends_with('2'),
            "-MD" | "-MMD" => dependencies.wanted = true,
            _ if flag.starts_with("-MF") => dependencies.has_file = true,
            _ if flag.starts_with("-MT") || flag.starts_with("-MQ") => dependencies.has_target = true,
            _ if flag.starts_with("-Wp,-MD,") || flag.starts_with("-Wp,-MMD,") => {
                (dependencies.wanted, dependencies.has_file) = (true, true);
            }
            _ => {}
        }
    }

    /// Decides what depends on the whole command line.
    fn settle(&mut self, words: &[OsString]) -> Result<()> {
        self.arch = match (self.arch, self.pointer_bytes) {
            (Arch::X86_64, Some(4)) => Arch::I686,
            (Arch::I686, Some(8)) => Arch::X86_64,
            (arch, Some(4)) if arch != Arch::I686 => bail!("`-m32` is not supported on {arch}"),
            (arch, _) => arch,
        };
        if self.is_for_windows() && words.iter().any(|word| word == "-gcodeview") {
            bail!("`-gcodeview` is not supported by chordal cc; `-g` gives DWARF");
        }
        // Without this, clang refuses to give up the SSE unit that it has been told to compute in.
        if self.arch == Arch::I686 && words.iter().any(|word| word == "-mgeneral-regs-only" || word == "-mno-sse") {
            self.front_end_flags.push("-mfpmath=387".into());
        }
        if self.sources().any(|source| matches!(source.kind, Kind::C | Kind::Ir(_))) {
            let words = self.assembler_flags.iter().filter_map(|flag| flag.to_str());
            let mut options = words.flat_map(|flag| flag.strip_prefix("-Wa,").unwrap_or(flag).split(','));
            if let Some(option) = options.find(|option| !flags::is_harmless_without_assembler(option)) {
                bail!(
                    "the assembler's option `{option}` is not supported by chordal cc, except for sources in assembly"
                );
            }
        }
        // After link-time optimisation a linker searches its libraries again, and builds come to rely on that. A group
        // has the same effect, but not every linker lets groups nest.
        let flags = || words.iter().filter_map(|word| word.to_str());
        let is_lto = |flag: &str| flag == "-flto" || flag.starts_with("-flto=");
        let has_lto = flags().rfind(|&flag| is_lto(flag) || flag == "-fno-lto").is_some_and(is_lto);
        let has_group = flags().any(|flag| flag.contains("-start-group") || flag.contains("-("));
        if has_lto && !has_group && self.libraries().next().is_some() {
            self.operands.insert(0, Operand::Linker("-Wl,--start-group".into()));
            self.operands.push(Operand::Linker("-Wl,--end-group".into()));
        }
        let only_headers = self.sources().next().is_some() && self.sources().all(|source| source.kind == Kind::Header);
        if only_headers || (self.operands.is_empty() && words.iter().any(|word| word == "-v")) {
            self.goal = self.goal.min(Goal::FrontEnd);
        }
        Ok(())
    }
}

fn allow_pass(options: &mut Options, pass: &str, is_allowed: bool) {
    options.disabled_passes.retain(|name| name != pass);
    options.disabled_passes.extend((!is_allowed).then(|| pass.into()));
}
