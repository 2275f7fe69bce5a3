//! The reader of Chordal's own text, and the rest of the compiler on what it accepts.

#![no_main]

use chordal_fuzz::{Format, mutate, reader};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|text: &[u8]| {
    reader::check(text, Format::Chordal);
});

fuzz_mutator!(|buffer: &mut [u8], length: usize, room: usize, seed: u32| {
    mutate::in_place(buffer, length, room, seed, Format::Chordal).unwrap_or_else(|| fuzzer_mutate(buffer, length, room))
});
