//! `"target-cpu"` and `"target-features"`, as far as they name extensions of x86 that Chordal uses.
//!
//! A name that is not known here permits nothing. `features` has the table of those that demand something.

use chordal_ir::Attributes;

/// The processors that have all of x86-64-v3. clang lists a processor's features too, but rustc gives only its name.
#[rustfmt::skip]
const LEVEL_3: &[&str] = &[
    "x86-64-v3", "x86-64-v4", "haswell", "core-avx2", "broadwell", "skylake", "skylake-avx512", "cascadelake",
    "cooperlake", "cannonlake", "icelake-client", "icelake-server", "tigerlake", "rocketlake", "sapphirerapids",
    "emeraldrapids", "graniterapids", "alderlake", "raptorlake", "meteorlake", "arrowlake", "lunarlake", "gracemont",
    "sierraforest", "bdver4", "znver1", "znver2", "znver3", "znver4", "znver5",
];
#[rustfmt::skip]
const LEVEL_2: &[&str] = &[
    "x86-64-v2", "nehalem", "corei7", "westmere", "sandybridge", "ivybridge", "silvermont", "goldmont", "goldmont-plus",
    "tremont", "btver2", "bdver1", "bdver2", "bdver3",
];

const SSE4_1: Attributes = Attributes::SSSE3.union(Attributes::SSE4_1);
const SSE4_2: Attributes = SSE4_1.union(Attributes::SSE4_2);
const AVX: Attributes = SSE4_2.union(Attributes::AVX);
/// All that builds on SSE3.
const ON_VECTORS: Attributes = AVX.union(Attributes::AVX2).union(Attributes::FMA);

/// What `+name` turns on, and what `-name` turns off.
fn feature(name: &[u8]) -> (Attributes, Attributes) {
    match name {
        b"sse" | b"sse2" | b"sse3" => (Attributes::empty(), ON_VECTORS),
        b"ssse3" => (Attributes::SSSE3, ON_VECTORS),
        b"sse4.1" => (SSE4_1, ON_VECTORS - Attributes::SSSE3),
        b"sse4.2" => (SSE4_2, ON_VECTORS - SSE4_1),
        b"avx" => (AVX, ON_VECTORS - SSE4_2),
        b"avx2" => (AVX | Attributes::AVX2, Attributes::AVX2),
        b"fma" => (AVX | Attributes::FMA, Attributes::FMA),
        b"popcnt" => (Attributes::POPCNT, Attributes::POPCNT),
        b"bmi" => (Attributes::BMI, Attributes::BMI),
        b"bmi2" => (Attributes::BMI2, Attributes::BMI2),
        b"lzcnt" => (Attributes::LZCNT, Attributes::LZCNT),
        b"movbe" => (Attributes::MOVBE, Attributes::MOVBE),
        _ => (Attributes::empty(), Attributes::empty()),
    }
}

/// The two attributes, in whichever order they come.
#[derive(Clone, Copy, Default)]
pub struct Processor {
    named: Attributes,
    added: Attributes,
    removed: Attributes,
    /// `-cx16` was given, so that 16 bytes cannot be atomic.
    pub lacks_wide_atomics: bool,
}

impl Processor {
    pub fn read_name(&mut self, name: &[u8]) {
        let levels = [(LEVEL_3, Attributes::X86_64_V3), (LEVEL_2, Attributes::X86_64_V2)];
        let level = levels.into_iter().find(|(names, _)| names.iter().any(|known| known.as_bytes() == name));
        self.named = level.map_or(Attributes::empty(), |(_, features)| features);
    }

    /// A later entry of the list overrides an earlier one.
    pub fn read_features(&mut self, list: &[u8]) {
        for entry in list.split(|&byte| byte == b',') {
            match entry {
                [sign, b'c', b'x', b'1', b'6'] => self.lacks_wide_atomics = *sign == b'-',
                [b'+', name @ ..] => self.added |= feature(name).0,
                [b'-', name @ ..] => self.remove(feature(name).1),
                _ => {}
            }
        }
    }

    /// Takes in the attributes that follow these.
    pub fn add(&mut self, later: Processor) {
        self.remove(later.removed);
        self.lacks_wide_atomics |= later.lacks_wide_atomics;
        (self.named, self.added) = (self.named | later.named, self.added | later.added);
    }

    fn remove(&mut self, features: Attributes) {
        (self.added, self.removed) = (self.added - features, self.removed | features);
    }

    pub fn features(self) -> Attributes {
        (self.named - self.removed) | self.added
    }
}
