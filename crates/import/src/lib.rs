//! Readers for other compilers' IR, written against Chordal's public builder.

pub mod llvm;
pub mod qbe;
