//! Chordal's C API. `include/chordal.h` declares it, and is its documentation.
//!
//! Each exported function trusts its caller only for this: a pointer is null, or leads to what the header says. A null
//! pointer, a number that is no member of its enumeration and a panic all become errors.

#![allow(unsafe_code, reason = "the whole crate is the boundary to C")]

mod builder;
mod convert;
mod error;
#[cfg(target_os = "linux")]
mod gc;
mod header;
#[cfg(target_os = "linux")]
mod jit;
mod module;
#[cfg(target_os = "linux")]
mod version;

/// The text that `include/chordal.h` must have.
pub fn header() -> String {
    header::write(&[
        error::declare,
        module::declare,
        builder::declare,
        #[cfg(target_os = "linux")]
        jit::declare,
        #[cfg(target_os = "linux")]
        version::declare,
        #[cfg(target_os = "linux")]
        gc::declare,
        builder::types::declare,
        builder::globals::declare,
        builder::properties::declare,
        builder::values::declare,
        builder::memory::declare,
        builder::calls::declare,
        builder::control::declare,
        builder::debug::declare,
        builder::ir_globals::declare,
        builder::ir_operations::declare,
        builder::ir_debug::declare,
    ])
}
