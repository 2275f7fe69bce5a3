//! The register allocator against its checker.

#![no_main]

libfuzzer_sys::fuzz_target!(|choices: &[u8]| chordal_fuzz::allocator::check(choices));
