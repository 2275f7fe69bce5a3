//! What the command prints when something is wrong, and the status that it then exits with.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use chordal::Diagnostic;
use std::io::{IsTerminal, Write};

/// A fault in the command line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// A fault in an input, with its file, line, column and source line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Located(String);

/// No more than this is shown of what follows the start of a fault, in a line that may be any length.
const LONGEST_EXCERPT: usize = 1000;

impl Located {
    pub fn new(name: &str, text: &[u8], fault: &Diagnostic) -> Located {
        let start = fault.span.start.min(text.len());
        let (before, after) = text.split_at(start);
        let line_number = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let before = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let after = &after[..after.len().min(LONGEST_EXCERPT)];
        let after = after.split(|&byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let (marked, after) = after.split_at(fault.span.len().min(after.len()));
        let [before, marked, after] = [before, marked, after].map(String::from_utf8_lossy);
        let before = before.trim_start_matches('\u{feff}');

        let line = [before, &marked, &after].concat();
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
        let snippet = Snippet::source(&line).line_start(line_number).path(name).annotation(mark);
        let renderer = if is_coloured() { Renderer::styled() } else { Renderer::plain() };
        Located(renderer.render(&[Level::ERROR.primary_title(&fault.message).element(snippet)]))
    }
}

pub fn is_coloured() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}

/// Prints a line to standard error, if that can be written to.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Prints an error, and returns the status to exit with.
pub fn report(error: &anyhow::Error) -> u8 {
    match error.downcast_ref::<Located>() {
        Some(located) => note(&located.0),
        None => note(&format!("error: {error:#}")),
    }
    if error.is::<Usage>() { 2 } else { 1 }
}
