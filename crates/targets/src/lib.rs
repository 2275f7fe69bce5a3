//! Chordal's targets: legalisation, instruction selection, calling conventions and encodings.

pub mod legalize;
pub mod riscv;
pub mod x86;
