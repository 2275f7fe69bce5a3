//! Random IR, optimised and compiled, against the interpreter.

#![no_main]

libfuzzer_sys::fuzz_target!(|choices: &[u8]| chordal_fuzz::program::check(choices));
