//! Places: in the text being read, and in the user's source program.

use std::ops::Range;

/// A fault in an input text. Whoever holds the text turns the span into a line and a column.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    /// Byte offsets into the text as it was given, a byte order mark included.
    pub span: Range<usize>,
    pub message: String,
}

impl Diagnostic {
    #[cold]
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}

crate::handle! {
    /// A place in the user's source program: an index into the locations of the function that holds it.
    pub struct SourcePos = "pos"
}
