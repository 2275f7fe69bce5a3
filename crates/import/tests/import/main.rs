//! The readers' tests.

mod llvm;
