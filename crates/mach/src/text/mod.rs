//! The text form of a machine function, before allocation or after it.
//!
//! ```text
//! b0 frequency 1:
//!     v0{=rdi} = arrive
//!     v1:f8 = convert v0
//!     jump -> b1(v0)
//! b1(v2) frequency 10:
//!     v3{tied 1} = add v2 imm 1
//!     branch v3 -> b1(v3) 0.9, b2 0.1
//! ```
//!
//! A definition gives its class and size (`i4`, `f16`) unless it is an integer of a word. A constraint stands in braces,
//! `!` marks an early result, and `@` gives the register that an operand got.

mod print;

pub use print::print;
