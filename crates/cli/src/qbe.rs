//! `chordal qbe`: QBE's command line. `docs/qbe.md` is its manual.

use crate::message::{Located, Usage};
use crate::{input, output};
use anyhow::{Context, Result, bail};
use chordal::{Arch, Compiler, Emit, Error, Format, Options};
use clap::Args;
use std::path::PathBuf;

const TARGETS: [(&str, Arch); 6] = [
    ("amd64_sysv", Arch::X86_64),
    ("amd64_apple", Arch::X86_64Darwin),
    ("amd64_win", Arch::X86_64WindowsGnu),
    ("arm64", Arch::Aarch64),
    ("arm64_apple", Arch::Aarch64Darwin),
    ("rv64", Arch::Riscv64),
];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Args)]
pub struct Arguments {
    /// Files of QBE's intermediate language, or - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// Where the assembly goes
    #[arg(short, value_name = "FILE", default_value = "-", overrides_with = "output")]
    output: PathBuf,
    /// amd64_sysv, amd64_apple, amd64_win, arm64, arm64_apple or rv64; -t? prints the default
    #[arg(short, value_name = "TARGET", overrides_with = "target")]
    target: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let (default_name, default_arch) =
        TARGETS.into_iter().find(|&(_, arch)| Some(arch) == Arch::host()).unwrap_or(TARGETS[0]);
    let known = || TARGETS.map(|(name, _)| name).join(", ");
    let arch = match arguments.target.as_deref() {
        None => default_arch,
        Some("?") => return output::write("-".as_ref(), format!("{default_name}\n").as_bytes()).map(|()| 0),
        Some(name) => match TARGETS.iter().find(|&&(known, _)| known == name) {
            Some(&(_, arch)) => arch,
            None => bail!(Usage(format!("unknown target `{name}`; the known targets are {}", known()))),
        },
    };

    // The files share their names, so they are read as one text.
    let (mut text, mut starts) = (Vec::new(), Vec::new());
    for path in &arguments.files {
        crate::arguments::refuse_to_overwrite(path, &arguments.output)?;
        let contents = input::load(path).with_context(|| format!("cannot read `{}`", input::name(path)))?;
        let contents = (*contents).as_ref();
        if !text.is_empty() {
            text.push(b'\n');
        }
        starts.push(text.len());
        text.extend_from_slice(contents.strip_prefix(BYTE_ORDER_MARK).unwrap_or(contents));
    }
    let mut options = Options::default();
    options.threads = input::threads_for(text.len());
    let mut compiler = Compiler::new(options)?;
    let module = match compiler.read(&text, Format::Qbe, Some(arch)) {
        Err(Error::Input(mut fault)) => {
            let file = starts.partition_point(|&start| start <= fault.span.start) - 1;
            fault.span = fault.span.start - starts[file]..fault.span.end - starts[file];
            bail!(Located::new(&input::name(&arguments.files[file]), &text[starts[file]..], &fault))
        }
        outcome => outcome?,
    };
    output::write(&arguments.output, &compiler.compile(module, Emit::Assembly)?).map(|()| 0)
}
