//! The text form, `.cir`, which `docs/ir.md` describes.
//!
//! Reading splits the text into tokens, reads the headers of all items so that they may come in any order, and then
//! takes each body through a list of statements to a graph. Whatever reads without an error passes the verifier.

mod body;
mod data;
mod debug;
mod inference;
mod items;
mod lexer;
mod listing;
mod literal;
mod print;
mod print_body;
mod print_debug;
mod signature;
mod statement;
mod words;

// What the text allows, and takes where nothing is said. The checked builder does the same.
pub use data::largest_variable;
pub use debug::RESERVED_ATTRIBUTES;
pub use inference::{accessed, alignment};
pub use statement::{PREFETCH_WRITE, STACK_ALIGNMENT};
pub use words::promises;

pub use items::{parse, parse_with_offsets};
pub use listing::{Lister, Listing, Numbering};
pub use print::{print, print_function, print_signature};

/// The newest version of the format. A file without a version line has version 1.
const VERSION: u32 = 1;

type Result<T> = std::result::Result<T, crate::Diagnostic>;

/// The word for a calling convention.
pub fn convention_name(convention: crate::Convention) -> &'static str {
    words::CONVENTIONS.word(&convention).unwrap_or("C")
}
