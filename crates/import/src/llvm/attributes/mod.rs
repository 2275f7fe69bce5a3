//! The attributes of functions, variables, calls and parameters, and calling conventions.
//!
//! Each is honoured, known to be harmless, or refused by name. One that only promises something is harmless. So is a
//! string that the tables lack, since they list all those that LLVM acts on for these targets.

mod features;
mod function;
mod param;
mod processor;

pub use function::{FunctionAttributes, MemoryEffects, Protection, Text};
pub use param::{Captured, ParamAttributes, Role};
pub use processor::AVX_REFUSAL;

use super::fault::{Result, unsupported};
use chordal_ir::{Convention, Target};

/// The table of calling conventions: each one's keyword, and its number in bitcode.
const CONVENTIONS: [(&str, u64, Convention); 9] = [
    ("ccc", 0, Convention::C),
    ("fastcc", 8, Convention::Fast),
    ("preserve_mostcc", 14, Convention::PreserveMost),
    ("preserve_nonecc", 21, Convention::PreserveNone),
    ("x86_stdcallcc", 64, Convention::Stdcall),
    ("x86_fastcallcc", 65, Convention::Fastcall),
    ("x86_thiscallcc", 70, Convention::Thiscall),
    ("x86_64_sysvcc", 78, Convention::C),
    ("win64cc", 79, Convention::Win64),
];

/// System V's convention is known only as C's, which it is not on Windows.
fn exists(&(name, _, convention): &(&str, u64, Convention), target: Target) -> bool {
    convention.exists_in(target.abi) && !(name == "x86_64_sysvcc" && target.abi.is_windows())
}

pub fn convention_named(word: &[u8], target: Target, at: usize) -> Result<Convention> {
    match CONVENTIONS.iter().find(|row| row.0.as_bytes() == word) {
        Some(row) if exists(row, target) => Ok(row.2),
        _ => unsupported(at, "calling convention", word.escape_ascii()),
    }
}

#[inline]
pub fn convention_numbered(number: u64, target: Target, at: usize) -> Result<Convention> {
    match CONVENTIONS.iter().find(|row| row.1 == number) {
        Some(row) if exists(row, target) => Ok(row.2),
        Some((name, ..)) => unsupported(at, "calling convention", name),
        None => unsupported(at, "calling convention", format_args!("cc {number}")),
    }
}
