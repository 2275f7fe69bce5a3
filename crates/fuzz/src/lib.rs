//! What the fuzz targets check. Each `check` takes any bytes, and panics if it finds a bug.
//!
//! libFuzzer supplies the bytes in `fuzz/`, and a seeded generator does in this crate's tests.

pub mod allocator;
pub mod mutate;
pub mod program;
pub mod reader;
pub mod samples;

use chordal::{Compiler, Level, Options};
pub use chordal::{Format, is_bitcode};
use std::num::NonZeroUsize;

pub const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

/// A compiler that checks the result of every pass.
pub fn compiler(level: Level) -> Compiler {
    compiler_with(level, |_| {})
}

fn compiler_with(level: Level, change: impl FnOnce(&mut Options)) -> Compiler {
    let mut options = Options::default();
    change(&mut options);
    (options.level, options.verify, options.threads) = (level, true, Some(NonZeroUsize::MIN));
    Compiler::new(options).expect("a thread starts")
}

/// Splits a fuzzer's bytes into settings, which are zero where there are too few, and seeds for a generator.
fn settings_and_seeds<const COUNT: usize>(choices: &[u8]) -> ([u8; COUNT], Vec<u32>) {
    let settings = std::array::from_fn(|at| choices.get(at).copied().unwrap_or(0));
    let (seeds, _) = choices.get(COUNT..).unwrap_or_default().as_chunks();
    (settings, seeds.iter().copied().map(u32::from_le_bytes).collect())
}
