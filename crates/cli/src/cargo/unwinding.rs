//! Stands in for what link-time optimisation removes from a `#![no_std]` crate with `panic = "abort"`.
//!
//! `core` and `alloc` come compiled for unwinding. Their landing pads are dead in such a crate, but they name routines that
//! only `std` brings, so that it links only with `lto`. Here those routines trap. They are at the end of an archive, and
//! so are taken only if nothing else defines them.

use crate::archive;
use anyhow::Result;
use chordal::{Arch, Compiler, Emit, Format, Options};
use std::num::NonZeroUsize;

pub const PERSONALITY: &str = "rust_eh_personality";

/// Other languages unwind through this too, so it may stand in only where the whole program is known.
pub const RESUME: &str = "_Unwind_Resume";

/// An archive of `members`, and then of an object for each routine.
pub fn with_traps(members: Vec<archive::Member<'_>>, routines: &[&str], target: Option<Arch>) -> Result<Vec<u8>> {
    let mut options = Options::default();
    options.threads = Some(NonZeroUsize::MIN);
    let mut compiler = Compiler::new(options)?;
    let mut objects = Vec::new();
    for name in routines {
        let text = format!(
            "declare void @llvm.trap()\ndefine weak hidden void @{name}() {{\ncall void @llvm.trap()\nunreachable\n}}\n"
        );
        objects.push(compiler.translate(text.as_bytes(), Format::Llvm, target, Emit::Object)?.into_bytes());
    }
    let traps = routines.iter().zip(&objects).map(|(name, object)| (format!("{name}.o"), &object[..]));
    archive::write(&[members, traps.collect()].concat())
}
