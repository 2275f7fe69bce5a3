//! The reader of LLVM bitcode, and the rest of the compiler on what it accepts.

#![no_main]

use chordal_fuzz::{Format, mutate, reader};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|module: &[u8]| {
    if chordal_fuzz::is_bitcode(module) {
        reader::check(module, Format::Llvm);
    }
});

fuzz_mutator!(|buffer: &mut [u8], length: usize, room: usize, seed: u32| {
    mutate::in_place(buffer, length, room, seed, Format::Llvm).unwrap_or_else(|| fuzzer_mutate(buffer, length, room))
});
