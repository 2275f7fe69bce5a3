//! Writes an output file so that it is replaced whole or not at all.

use crate::unfinished::Unfinished;
use anyhow::{Context, Result};
use chordal::Sparse;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

/// Writes `bytes` to `path`, which is `-` for standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_runs(path, &[(0, bytes)], bytes.len() as u64)
}

/// Like [`write`]. The long stretches of zeros become holes in a regular file.
pub fn write_sparse(path: &Path, contents: &Sparse) -> Result<()> {
    write_runs(path, &contents.runs().collect::<Vec<_>>(), contents.size())
}

fn write_runs(path: &Path, runs: &[(u64, &[u8])], size: u64) -> Result<()> {
    if path == "-" {
        return stream(io::stdout().lock(), runs, size).context("cannot write to standard output");
    }
    // Renaming onto a device or a pipe would replace it.
    let outcome = match path.metadata() {
        Ok(file) if !file.is_file() => File::create(path).and_then(|device| stream(device, runs, size)),
        _ => replace(path, runs, size),
    };
    outcome.with_context(|| format!("cannot write `{}`", path.display()))
}

fn stream(mut out: impl Write, runs: &[(u64, &[u8])], size: u64) -> io::Result<()> {
    let mut written = 0;
    let outcome = runs.iter().chain(&[(size, &[][..])]).try_for_each(|&(offset, bytes)| {
        io::copy(&mut io::repeat(0).take(offset - written), &mut out)?;
        written = offset + bytes.len() as u64;
        out.write_all(bytes)
    });
    match outcome.and_then(|()| out.flush()) {
        // The reader has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

fn replace(path: &Path, runs: &[(u64, &[u8])], size: u64) -> io::Result<()> {
    // Renaming onto a link would cut it.
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let directory = path.parent().unwrap_or(Path::new(""));
    let (file, temporary) = Unfinished::create(|| {
        let mut builder = tempfile::Builder::new();
        let made = builder.prefix(".chordal").permissions(Permissions::from_mode(0o666)).tempfile_in(directory);
        // The kind alone, since the rest names the temporary file.
        Ok(made.map_err(|error| error.kind())?.keep()?)
    })?;
    runs.iter().try_for_each(|&(offset, bytes)| file.write_all_at(bytes, offset))?;
    file.set_len(size)?;
    fs::rename(temporary.path(), path).map(|()| temporary.keep())
}
