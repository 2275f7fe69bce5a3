//! Csmith's random C programs, each of which prints a checksum of its variables.

use crate::check;
use anyhow::Result;
use std::process::Command;

/// What a C compiler needs to take them.
pub const CSMITH_FLAGS: [&str; 3] = ["-w", "-Wno-incompatible-pointer-types", "-I/usr/include/csmith"];

/// The source of the program with this seed. It has half of the usual functions, so that more programs fit in a run.
pub fn csmith(seed: u32) -> Result<String> {
    // Csmith leaves a file in its working folder.
    let scratch = tempfile::tempdir()?;
    check(Command::new("csmith").args(["--max-funcs", "5", "--seed", &seed.to_string()]).current_dir(scratch.path()))
}
