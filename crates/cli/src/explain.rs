//! `chordal explain`: writes the page that shows one function through every pass.

use crate::arguments::{Effort, Source, refuse_to_overwrite};
use crate::input::Input;
use crate::output;
use anyhow::Result;
use chordal::Compiler;
use chordal_explain::Subject;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub source: Source,
    /// The function's name in the input
    #[arg(long, value_name = "NAME")]
    function: OsString,
    /// The page, or - for standard output
    #[arg(short, value_name = "OUT.html")]
    output: PathBuf,
    #[command(flatten)]
    pub effort: Effort,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let input = Input::open(&arguments.source)?;
    refuse_to_overwrite(&arguments.source.input, &arguments.output)?;
    let mut options = arguments.effort.options();
    options.threads = options.threads.or_else(|| std::thread::available_parallelism().ok());
    options.remarks = true;
    let (text, level) = ((*input.text).as_ref(), options.level);
    let mut compiler = Compiler::new(options)?;
    let module = input.read_with(&mut compiler)?;
    let subject = Subject { name: &input.name, text, format: input.format, function: &arguments.function, level };
    let page = chordal_explain::page(&mut compiler, module, &subject).map_err(plain)?;
    output::write(&arguments.output, page.as_bytes()).map(|()| 0)
}

/// The compiler's own errors are told apart from the others later on.
pub fn plain(error: chordal_explain::Error) -> anyhow::Error {
    match error {
        chordal_explain::Error::Compile(error) => error.into(),
        other => other.into(),
    }
}
