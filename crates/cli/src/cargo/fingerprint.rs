//! What Cargo must know to tell whether a crate that Chordal has built is still fresh.

use super::flags::Flags;
use crate::input;
use anyhow::{Context, Result};
use std::env;
use std::fs::File;
use std::io::Write;
use xxhash_rust::xxh3::xxh3_64;

/// Holds the [`identity`], and every crate depends on it. The compiler's version, which has it too, is not enough: Cargo
/// remembers that while the wrapper's size and date stay the same, and an old Cargo asks past the wrapper.
pub const IDENTITY: &str = "CHORDAL_IDENTITY";

/// Tells this build of Chordal from all others, also of the same version.
pub fn identity() -> Result<u64> {
    let program = env::current_exe().and_then(|path| input::load(&path)).context("cannot read the chordal command")?;
    Ok(xxh3_64((*program).as_ref()))
}

/// Makes Cargo build the crate again when a variable changes, as if its source had read it.
pub fn depend_on(variable: &str, flags: &Flags) -> Result<()> {
    let Some(path) = flags.output("", "d").filter(|path| path.exists()) else { return Ok(()) };
    let value = env::var(variable).map_or(String::new(), |value| format!("={value}"));
    let file = File::options().append(true).open(&path);
    file.and_then(|mut file| writeln!(file, "# env-dep:{variable}{value}"))
        .with_context(|| format!("cannot write `{}`", path.display()))
}
