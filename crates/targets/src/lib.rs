//! Chordal's targets: legalisation, instruction selection, calling conventions and encodings.

pub mod aarch64;
pub mod abi;
pub mod asm;
pub mod legalize;
pub mod prepare;
pub mod riscv;
pub mod select;
mod target;
pub mod x86;

pub use select::Selector;
pub use target::{Backend, ModuleFacts, Selected, Unsupported, backend, conventions};
