//! `"target-cpu"`, `"target-features"` and `"tune-cpu"`, as far as they name what Chordal uses of x86.
//!
//! A name that is not known here permits nothing. `features` has the table of those that demand something.

use chordal_ir::{Features, Param, Signature, Target, Tuning, Type};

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

/// What `+name` turns on, and what `-name` turns off.
fn feature(name: &[u8]) -> (Features, Features) {
    let none = Features::empty();
    let (on, off) = match (name, Features::named(name)) {
        (_, known) if known != none => (known, known),
        // Of the others, only what they build on matters, and what builds on them.
        (b"sse" | b"sse2" | b"sse3", _) => (none, Features::SSSE3),
        (b"f16c" | b"fma4" | b"xop" | b"vaes" | b"vpclmulqdq" | b"sha512" | b"sm3", _) => (Features::AVX, none),
        ([b'a', b'v', b'x', ..], _) => (Features::AVX2, none),
        _ => (none, none),
    };
    (on.with_bases(), off.with_dependents())
}

/// The three attributes, in whichever order they come.
#[derive(Clone, Copy, Default)]
pub struct Processor {
    named: Features,
    added: Features,
    removed: Features,
    is_named_with_avx: bool,
    /// The family of `"target-cpu"`, and that of `"tune-cpu"`, which overrides it.
    family: Option<Tuning>,
    tuned_for: Option<Tuning>,
    /// `-cx16` was given, so that 16 bytes cannot be atomic.
    pub lacks_wide_atomics: bool,
}

impl Processor {
    pub fn read_name(&mut self, target: Target, name: &[u8]) {
        self.is_named_with_avx = target.isa.is_x86() && !WITHOUT_AVX.iter().any(|known| known.as_bytes() == name);
        self.family = Some(Tuning::of_processor(name));
        let levels = [(LEVEL_3, Features::X86_64_V3), (LEVEL_2, Features::X86_64_V2)];
        let level = levels.into_iter().find(|(names, _)| names.iter().any(|known| known.as_bytes() == name));
        self.named = level.map_or(Features::empty(), |(_, features)| features);
    }

    pub fn read_tuning(&mut self, name: &[u8]) {
        self.tuned_for = Some(Tuning::of_processor(name));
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
        self.family = later.family.or(self.family);
        self.tuned_for = later.tuned_for.or(self.tuned_for);
        self.is_named_with_avx |= later.is_named_with_avx;
        self.lacks_wide_atomics |= later.lacks_wide_atomics;
        (self.named, self.added) = (self.named | later.named, self.added | later.added);
    }

    fn remove(&mut self, features: Features) {
        (self.added, self.removed) = (self.added - features, self.removed | features);
    }

    /// Whether LLVM passes some of the signature in registers of more than 128 bits, which Chordal does not have.
    #[inline]
    pub fn uses_avx_registers(self, signature: &Signature) -> bool {
        let has_avx =
            self.added.contains(Features::AVX) || self.is_named_with_avx && !self.removed.contains(Features::AVX);
        let is_wide = |param: &Param| param.ty.is_vector() && param.ty.bits(Type::I64) > 128;
        has_avx && signature.params.iter().chain(&signature.results).any(is_wide)
    }

    pub fn tuning(self) -> Tuning {
        self.tuned_for.or(self.family).unwrap_or_default()
    }

    pub fn features(self) -> Features {
        (self.named - self.removed) | self.added
    }
}
