//! Why a module could not be read, compiled or written.

use chordal_base::Diagnostic;

/// Why a module could not be read, compiled or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A fault at a place in the text that was read.
    #[error(transparent)]
    Input(#[from] Diagnostic),
    /// A misuse of the builder.
    #[error(transparent)]
    Build(#[from] crate::BuildError),
    /// [`Options::cpu`](crate::Options::cpu) does not suit the module's target.
    #[error(transparent)]
    Cpu(#[from] crate::CpuError),
    /// Modules cannot be made one.
    #[error("cannot merge the modules: {0}")]
    Merge(String),
    /// A function holds something that cannot be compiled for the target.
    #[error("cannot compile `{function}`: {cause}")]
    #[non_exhaustive]
    Unsupported { function: String, cause: String },
    /// The code cannot be written or loaded.
    #[error("{0}")]
    Output(String),
    /// The system refused something, or lacks a tool.
    #[error("{0}")]
    System(String),
    /// A bug in Chordal: a pass panicked, or its result failed a check.
    #[error("internal error in the pass `{pass}`{}: {cause}", function.as_ref().map_or(String::new(), |name| format!(" on `{name}`")))]
    #[non_exhaustive]
    Internal { pass: &'static str, function: Option<String>, cause: String },
}

impl From<chordal_output::OutputError> for Error {
    fn from(error: chordal_output::OutputError) -> Error {
        Error::Output(error.to_string())
    }
}
