//! Errors as C holds them, and the guard that keeps a panic from reaching C.

use crate::header::{exports, opaque};
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The message of an error.
pub(crate) struct Failure(CString);

/// Null for success.
pub(crate) type Status = Option<Box<Failure>>;

impl<E: ToString> From<E> for Failure {
    fn from(error: E) -> Failure {
        Failure(CString::new(error.to_string().replace('\0', "\\0")).unwrap_or_default())
    }
}

impl Failure {
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        self.0.to_string_lossy()
    }
}

pub(crate) fn guard<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("internal error in Chordal".into()))
}

pub(crate) fn status(work: impl FnOnce() -> Result<(), Failure>) -> Status {
    guard(work).err().map(Box::new)
}

opaque! {
    Failure = "chordal_error";
}

exports! {
    //! Errors.

    /// The message lasts until the error is freed.
    fn chordal_error_message(error: Option<&Failure>) -> *const c_char {
        error.map_or(c"no error", |error| &error.0).as_ptr()
    }

    fn chordal_error_free(_error: Status) {}
}
