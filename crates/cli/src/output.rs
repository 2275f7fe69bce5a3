//! Writes an output file so that it is replaced whole or not at all.

use anyhow::{Context, Result};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Writes `bytes` to `path`, which is `-` for standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if path == "-" {
        let mut stdout = io::stdout().lock();
        return match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            // The reader has seen enough.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.context("cannot write to standard output"),
        };
    }
    replace(path, bytes).with_context(|| format!("cannot write `{}`", path.display()))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Renaming onto a device or a pipe would replace it, and renaming onto a link would cut it.
    if path.metadata().is_ok_and(|file| !file.is_file()) {
        return fs::write(path, bytes);
    }
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let directory = path.parent().unwrap_or(Path::new(""));
    let temporary =
        tempfile::Builder::new().prefix(".chordal").permissions(Permissions::from_mode(0o666)).tempfile_in(directory);
    // The kind alone, since the rest names the temporary file.
    let mut temporary = temporary.map_err(|error| error.kind())?;
    temporary.as_file_mut().write_all(bytes)?;
    temporary.persist(&path).map(drop).map_err(|failure| failure.error)
}
