//! `chordal reduce`: runs the user's test on the candidates of the search, and reports how that goes.
//!
//! The output file always holds the smallest module so far, so stopping at any moment loses nothing.

use crate::arguments::{Source, refuse_to_overwrite};
use crate::input::Input;
use crate::message::{self, Usage};
use crate::test_command::{Outcome, TestCommand};
use crate::{output, unfinished};
use anyhow::{Context, Result, bail};
use chordal::{Arch, Compiler, Error, Format, Options, inspect};
use chordal_reduce::{Judge, Language, size};
use std::io::{IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long the test may take on the input, unless the user says.
const FIRST_TIMEOUT: Duration = Duration::from_secs(600);
/// A candidate is smaller than the input, so one that takes this many times as long has most likely begun to loop.
const TIMEOUT_FACTOR: u32 = 10;
/// Leaves a quick test room for a busy machine.
const LEAST_TIMEOUT: Duration = Duration::from_secs(2);
/// Where standard error is no terminal, a line is printed at most this often.
const LOG_INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// A shell command that succeeds on a module that is still of interest. The module's path stands for {}, or else
    /// is the last argument
    #[arg(long, value_name = "COMMAND")]
    test: String,
    /// The smallest module found: a .cir file, or one in the input's language
    #[arg(short, value_name = "OUT")]
    output: PathBuf,
    /// A test that runs longer fails [default: ten times what it takes on the input, and at least 2]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above zero")
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let input = Input::open(&arguments.source)?;
    let (format, language, extension) = output_language(&arguments.output, &input)?;
    refuse_to_overwrite(&arguments.source.input, &arguments.output)?;
    let mut options = Options::default();
    options.system_assembler = true;
    options.threads = Some(NonZeroUsize::MIN);
    let mut reader = Compiler::new(options)?;
    let original = (*input.text).as_ref();
    // A bug in a reader can be reduced too, as long as the module stays in that reader's language.
    let (start, input_breaks_reader) = match input.read_with(&mut reader) {
        Ok(_) if format == input.format && (format != Format::Chordal || input.target.is_none()) => {
            (original.to_vec(), false)
        }
        Ok(mut module) => (chordal_ir::text::print(inspect::graphs(&mut module)), false),
        Err(error) if format == input.format && matches!(error.downcast_ref(), Some(Error::Internal { .. })) => {
            (original.to_vec(), true)
        }
        Err(error) => return Err(error),
    };
    unfinished::set_last_words("interrupted".into());
    let mut session = Session {
        test: TestCommand::new(&arguments.test, extension)?,
        timeout: arguments.timeout.unwrap_or(FIRST_TIMEOUT),
        output: &arguments.output,
        reader,
        format,
        target: input.target,
        input_breaks_reader,
        progress: Progress::new(&start),
    };
    let outcome = session.begin(&input, &start, arguments.timeout.is_none());
    let outcome = outcome.and_then(|()| chordal_reduce::reduce(&start, language, &mut session));
    session.progress.clear();
    let best = outcome?;
    message::note(&format!("{}; `{}` holds the result", session.progress.summary(), arguments.output.display()));
    if !best.contains(&b'{') {
        message::note("warning: no function is left; check that the test fails where the fault is absent");
    }
    Ok(0)
}

/// The output's extension tells its language, which is also that of the candidates.
fn output_language(output: &Path, input: &Input) -> Result<(Format, Language, &'static str)> {
    let extension = output.extension().and_then(|extension| extension.to_str()).unwrap_or("").to_ascii_lowercase();
    match (&*extension, input.format) {
        ("cir", _) => Ok((Format::Chordal, Language::Chordal, "cir")),
        _ if input.is_bitcode() => {
            bail!(Usage(format!("the output `{}` for bitcode must be a .cir file", output.display())))
        }
        ("ll", Format::Llvm) => Ok((input.format, Language::Llvm, "ll")),
        ("ssa", Format::Qbe) => Ok((input.format, Language::Qbe, "ssa")),
        _ => bail!(Usage(format!(
            "the output `{}` must be a .cir file, or one in the input's language",
            output.display()
        ))),
    }
}

struct Session<'a> {
    test: TestCommand,
    timeout: Duration,
    output: &'a Path,
    reader: Compiler,
    format: Format,
    target: Option<Arch>,
    input_breaks_reader: bool,
    progress: Progress,
}

impl Session<'_> {
    fn prepare_for_interrupt(&self) {
        let (start, summary, name) = (self.progress.line_start(), self.progress.summary(), self.output.display());
        unfinished::set_last_words(format!("{start}interrupted; {summary}; `{name}` holds the smallest module so far"));
    }

    /// Checks that the test holds on `start`, which is the input in the output's language.
    fn begin(&mut self, input: &Input, start: &[u8], adapts_timeout: bool) -> Result<()> {
        let began = Instant::now();
        let failure = match self.test.run(start, self.timeout)? {
            Outcome::Holds => {
                if adapts_timeout {
                    self.timeout = LEAST_TIMEOUT.max(began.elapsed() * TIMEOUT_FACTOR);
                }
                self.progress.tests += 1;
                return self.keep(start);
            }
            Outcome::TimedOut => format!("it runs for more than {:?}; raise `--timeout`", self.timeout),
            Outcome::Fails(status) => format!("it ends with {status}, and must succeed on a module of interest"),
        };
        let mut text = format!("the test does not hold on `{}`: {failure}", input.name);
        text += &format!("\nnote: the test ran as: {}", self.test.line());
        if self.format != input.format {
            text += "\nnote: it was given the module as .cir; to keep the input's language, give `-o` the input's extension";
        }
        match self.test.printed().context("cannot read what the test printed")? {
            printed if printed.is_empty() => bail!(text),
            printed => bail!("{text}\nnote: it printed:\n{printed}"),
        }
    }
}

impl Judge for Session<'_> {
    type Error = anyhow::Error;

    fn is_valid(&mut self, text: &[u8]) -> Result<bool> {
        Ok(match self.reader.read(text, self.format, self.target) {
            Err(Error::Internal { .. }) => self.input_breaks_reader,
            outcome => outcome.is_ok(),
        })
    }

    fn holds(&mut self, step: &'static str, text: &[u8]) -> Result<bool> {
        self.progress.show(step);
        let outcome = self.test.run(text, self.timeout)?;
        self.progress.tests += 1;
        self.progress.timeouts += usize::from(outcome == Outcome::TimedOut);
        self.prepare_for_interrupt();
        Ok(outcome == Outcome::Holds)
    }

    fn keep(&mut self, text: &[u8]) -> Result<()> {
        output::write(self.output, text)?;
        self.progress.now = size(text);
        self.prepare_for_interrupt();
        Ok(())
    }
}

/// One line that is rewritten on a terminal, and elsewhere a log.
struct Progress {
    /// In lines and bytes.
    start: (usize, usize),
    now: (usize, usize),
    tests: usize,
    timeouts: usize,
    is_terminal: bool,
    last_logged: Option<Instant>,
}

impl Progress {
    fn new(text: &[u8]) -> Progress {
        let (start, is_terminal) = (size(text), std::io::stderr().is_terminal());
        Progress { start, now: start, tests: 0, timeouts: 0, is_terminal, last_logged: None }
    }

    fn show(&mut self, step: &str) {
        let line = format!("{:>7} lines {:>9} bytes {:>6} tests   {step}", self.now.0, self.now.1, self.tests);
        if self.is_terminal {
            self.rewrite(&line);
        } else if self.last_logged.is_none_or(|last| last.elapsed() >= LOG_INTERVAL) {
            self.last_logged = Some(Instant::now());
            message::note(&line);
        }
    }

    fn clear(&self) {
        if self.is_terminal {
            self.rewrite("");
        }
    }

    /// What a message starts with, to take the place of the line.
    fn line_start(&self) -> &'static str {
        if self.is_terminal { "\r\x1b[K" } else { "" }
    }

    fn rewrite(&self, line: &str) {
        let _ = write!(std::io::stderr(), "\r{line}\x1b[K");
    }

    fn summary(&self) -> String {
        let timeouts =
            if self.timeouts > 0 { format!(", of which {} timed out", self.timeouts) } else { String::new() };
        format!("reduced {} lines to {} in {} tests{timeouts}", self.start.0, self.now.0, self.tests)
    }
}
