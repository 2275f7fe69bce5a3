//! What tests and benchmarks share: the outside tools that build, link and run programs for every target, made-up
//! machines for the allocator, random programs in Chordal's IR and in LLVM's, and very large ones. A tool that is
//! missing is an error, never a reason to skip.

mod csmith;
mod darwin;
mod debugger;
pub mod header;
pub mod llvm_ir;
pub mod loops;
pub mod machines;
mod process;
pub mod random;
pub mod references;
pub mod shapes;
mod toolchain;
mod wine;

pub use chordal_base::Arch;
pub use csmith::{CSMITH_FLAGS, csmith};
pub use darwin::Darwin;
pub use process::{capture, check, check_within, spawn};
pub use toolchain::{Toolchain, bitcode_of, llvm_tool, write_bitcode};
pub use wine::wine;

use std::path::Path;

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate lies two folders below the root")
}
