//! The report of a misuse of the builder.

use std::fmt;
use std::panic::Location;

/// The first misuse of a builder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildError {
    /// The function that was being built, if any.
    pub function: Option<String>,
    /// The method that was misused.
    pub instruction: &'static str,
    /// The last position that [`Builder::set_position`](super::Builder::set_position) gave before it.
    pub position: Option<Box<Position>>,
    /// Where the front end called that method.
    pub caller: &'static Location<'static>,
    /// What is wrong.
    pub problem: String,
}

/// A place in the program that is being compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// The file's name.
    pub file: String,
    /// Counted from one.
    pub line: u32,
    /// Counted from one.
    pub column: u32,
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.position {
            write!(f, "{}:{}:{}: ", position.file, position.line, position.column)?;
        }
        if let Some(function) = &self.function {
            write!(f, "in function `{function}`: ")?;
        }
        write!(f, "`{}`: {}", self.instruction, self.problem)
    }
}

impl std::error::Error for BuildError {}

/// One call of a builder's method, kept for the errors that show only when the function is complete.
#[derive(Clone, Copy)]
pub struct Site {
    pub instruction: &'static str,
    pub caller: &'static Location<'static>,
    pub position: Option<chordal_ir::Location>,
}
