//! Gets an input's text, tells which language it is in, and reads it.

use crate::arguments::Source;
use crate::message::{self, Usage};
use anyhow::{Context, Result, bail};
use chordal::{Arch, Compiler, Error, Format, Module, Options};
use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::Path;

/// A thread pays for its start once it has about this much text to compile.
const BYTES_PER_THREAD: usize = 64 << 10;

/// Bitcode says as much as about this many times its size in text.
const BITCODE_DENSITY: usize = 6;

pub struct Input {
    /// What messages call it.
    pub name: String,
    pub text: Box<dyn AsRef<[u8]>>,
    pub format: Format,
    pub target: Option<Arch>,
}

impl Input {
    pub fn open(source: &Source) -> Result<Input> {
        Input::from_file(&source.input, source.from.map(Into::into), source.target)
    }

    /// Without a `format`, the file's extension tells it, unless it is bitcode.
    pub fn from_file(path: &Path, format: Option<Format>, target: Option<Arch>) -> Result<Input> {
        let name = name(path);
        let text = load(path).with_context(|| format!("cannot read `{name}`"))?;
        let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or("").to_ascii_lowercase();
        match (*text).as_ref() {
            [0x7f, b'E', b'L', b'F', ..] => bail!("`{name}` is already machine code; `chordal cc` links objects"),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => bail!("`{name}` is in UTF-16; save it as UTF-8"),
            bytes if extension == "bc" && !chordal::is_bitcode(bytes) && (bytes.is_empty() || bytes.contains(&0)) => {
                bail!("`{name}` does not start as LLVM bitcode does; it is empty or damaged")
            }
            _ => {}
        }
        let format = match (format, &*extension) {
            (Some(format), _) => format,
            _ if chordal::is_bitcode((*text).as_ref()) => Format::Llvm,
            (None, "cir") => Format::Chordal,
            (None, "ll" | "bc") => Format::Llvm,
            (None, "ssa") => Format::Qbe,
            (None, "c" | "h" | "i" | "cc" | "cpp" | "cxx") => {
                bail!("`{name}` is C or C++ source; compile it with `chordal cc -c {name}`")
            }
            _ => bail!(Usage(format!("cannot tell the language of `{name}`; give `--from` with cir, ll or ssa"))),
        };
        Ok(Input { name, text, format, target })
    }

    /// Reads the module with a new compiler, and lets go of the text.
    pub fn read(self, options: Options) -> Result<(Compiler, Module)> {
        let mut compiler = self.compiler(options)?;
        self.read_with(&mut compiler).map(|module| (compiler, module))
    }

    pub fn read_with(&self, compiler: &mut Compiler) -> Result<Module> {
        match compiler.read((*self.text).as_ref(), self.format, self.target) {
            Err(Error::Input(fault)) if self.is_bitcode() => bail!("{}: {fault}", self.name),
            Err(Error::Input(fault)) => Err(message::Located::new(&self.name, (*self.text).as_ref(), &fault).into()),
            Err(Error::Cpu(fault)) => bail!(Usage(fault.to_string())),
            other => Ok(other?),
        }
    }

    pub fn is_bitcode(&self) -> bool {
        chordal::is_bitcode((*self.text).as_ref())
    }

    pub fn compiler(&self, mut options: Options) -> Result<Compiler> {
        let bytes = (*self.text).as_ref().len() * if self.is_bitcode() { BITCODE_DENSITY } else { 1 };
        options.threads = options.threads.or_else(|| threads_for(bytes));
        Ok(Compiler::new(options)?)
    }
}

/// What messages call an input.
pub fn name(path: &Path) -> String {
    if path == "-" { "<stdin>".into() } else { path.display().to_string() }
}

/// As many threads as pay for a text of this size.
pub fn threads_for(bytes: usize) -> Option<NonZeroUsize> {
    match NonZeroUsize::new(bytes / BYTES_PER_THREAD) {
        Some(wanted) => std::thread::available_parallelism().ok().map(|processors| processors.min(wanted)),
        None => Some(NonZeroUsize::MIN),
    }
}

/// Maps a regular file, and reads anything else.
pub fn load(path: &Path) -> std::io::Result<Box<dyn AsRef<[u8]>>> {
    if path == "-" {
        return read_all(std::io::stdin());
    }
    let file = File::open(path)?;
    let length = check_length(file.metadata()?.len())?;
    #[allow(unsafe_code)]
    // SAFETY: like other compilers, this one counts on its input not being rewritten while it is read.
    if length > 0
        && let Ok(map) = unsafe { memmap2::Mmap::map(&file) }
    {
        return Ok(Box::new(map));
    }
    read_all(file)
}

fn read_all(stream: impl Read) -> std::io::Result<Box<dyn AsRef<[u8]>>> {
    let mut text = Vec::new();
    check_length(stream.take(Compiler::MOST_TEXT_BYTES + 1).read_to_end(&mut text)? as u64)?;
    Ok(Box::new(text))
}

fn check_length(bytes: u64) -> std::io::Result<u64> {
    match bytes {
        ..=Compiler::MOST_TEXT_BYTES => Ok(bytes),
        _ => Err(std::io::Error::other("it is longer than 4 GiB; split it into several modules")),
    }
}
