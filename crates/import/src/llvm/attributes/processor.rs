//! `"target-cpu"` and `"target-features"`, as far as they name extensions of x86 that Chordal uses.
//!
//! A name that is not known here permits nothing. `features` has the table of those that demand something.

use chordal_ir::{Attributes, Param, Signature, Target, Type};

pub const AVX_REFUSAL: &str = "passing vectors in AVX registers is not supported";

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
/// The processors that lack AVX. Any other name is taken to have its registers, so that a new one is safe.
#[rustfmt::skip]
const WITHOUT_AVX: &[&str] = &[
    "", "generic", "i386", "i486", "i586", "i686", "pentium-m", "pentium4", "pentium4m", "yonah", "prescott", "nocona",
    "core2", "penryn", "bonnell", "atom", "silvermont", "slm", "goldmont", "goldmont-plus", "tremont", "nehalem", "corei7",
    "westmere", "k8", "opteron", "athlon64", "athlon-fx", "k8-sse3", "opteron-sse3", "athlon64-sse3", "amdfam10",
    "barcelona", "btver1", "x86-64", "x86-64-v2",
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
        b"f16c" | b"fma4" | b"xop" | b"vaes" | b"vpclmulqdq" | b"sha512" | b"sm3" => (AVX, Attributes::empty()),
        [b'a', b'v', b'x', ..] => (AVX | Attributes::AVX2, Attributes::empty()),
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
    is_named_with_avx: bool,
    /// `-cx16` was given, so that 16 bytes cannot be atomic.
    pub lacks_wide_atomics: bool,
}

impl Processor {
    pub fn read_name(&mut self, target: Target, name: &[u8]) {
        self.is_named_with_avx = target.isa.is_x86() && !WITHOUT_AVX.iter().any(|known| known.as_bytes() == name);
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
        self.is_named_with_avx |= later.is_named_with_avx;
        self.lacks_wide_atomics |= later.lacks_wide_atomics;
        (self.named, self.added) = (self.named | later.named, self.added | later.added);
    }

    fn remove(&mut self, features: Attributes) {
        (self.added, self.removed) = (self.added - features, self.removed | features);
    }

    /// Whether LLVM passes some of the signature in registers of more than 128 bits, which Chordal does not have.
    #[inline]
    pub fn uses_avx_registers(self, signature: &Signature) -> bool {
        let has_avx =
            self.added.contains(Attributes::AVX) || self.is_named_with_avx && !self.removed.contains(Attributes::AVX);
        let is_wide = |param: &Param| param.ty.is_vector() && param.ty.bits(Type::I64) > 128;
        has_avx && signature.params.iter().chain(&signature.results).any(is_wide)
    }

    pub fn features(self) -> Attributes {
        (self.named - self.removed) | self.added
    }
}
