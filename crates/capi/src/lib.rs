//! Chordal's C API. `include/chordal.h` declares it, and is its documentation.
//!
//! Each exported function trusts its caller only for this: a pointer is null, or leads to what the header says. A null
//! pointer, a number that is no member of its enumeration and a panic all become errors.

#![allow(unsafe_code, reason = "the whole crate is the boundary to C")]

mod builder;
mod convert;
mod debug;
mod error;
#[cfg(target_os = "linux")]
mod jit;
mod module;
mod version;
