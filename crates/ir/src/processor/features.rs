//! The extensions of each instruction set, LLVM's names for them, and which builds on which.

use crate::InstructionSet;

/// One extension of one instruction set.
struct Row {
    flag: Features,
    /// LLVM's name.
    name: &'static str,
    bases: Features,
}

/// Each row has the flag, whose name in lower case is its word in `.cir`; LLVM's name for it; the name under which
/// Rust detects it; and the extensions that it builds on, whose rows come before it. The rows under `both` are of
/// extensions that have one name in both instruction sets.
macro_rules! features {
    (both { $($both:tt)* } x86 { $($x86:tt)* } aarch64 { $($aarch64:tt)* }) => {
        features!(@flags $($both)* $($x86)* $($aarch64)*);
        const X86: &[Row] = features!(@rows $($both)* $($x86)*);
        const AARCH64: &[Row] = features!(@rows $($both)* $($aarch64)*);

        impl Features {
            /// Those of the machine that this program runs on. One counts only if the system supports it too.
            pub fn of_host() -> Features {
                #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
                let detected = features!(@detect is_x86_feature_detected $($both)* $($x86)*);
                #[cfg(target_arch = "aarch64")]
                let detected = features!(@detect is_aarch64_feature_detected $($both)* $($aarch64)*);
                #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
                let detected: [(Features, bool); 0] = [];
                detected.into_iter().filter_map(|(feature, is_there)| is_there.then_some(feature)).collect()
            }
        }
    };
    (@flags $($flag:ident $name:literal $detected:tt $($base:ident)*;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($flag),* }

        bitflags::bitflags! {
            /// The extensions of the instruction set that code may use.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Features: u64 {
                $(const $flag = 1 << Bit::$flag as u32;)*
            }
        }
    };
    (@rows $($flag:ident $name:literal $detected:tt $($base:ident)*;)*) => {
        &[$(Row { flag: Features::$flag, name: $name, bases: set!($($base)*) }),*]
    };
    (@detect $detect:ident $($flag:ident $name:literal $detected:tt $($base:ident)*;)*) => {
        [$((Features::$flag, std::arch::$detect!($detected))),*]
    };
}

/// The union of the constants of [`Features`] with these names.
macro_rules! set {
    ($($flag:ident)*) => { Features::empty()$(.union(Features::$flag))* };
}
pub(super) use set;

features! {
    both {
        AES "aes" "aes";
    }
    x86 {
        SSE3 "sse3" "sse3";
        SSSE3 "ssse3" "ssse3" SSE3;
        SSE4_1 "sse4.1" "sse4.1" SSSE3;
        SSE4_2 "sse4.2" "sse4.2" SSE4_1;
        SSE4A "sse4a" "sse4a" SSE3;
        CRC32 "crc32" "sse4.2";
        POPCNT "popcnt" "popcnt";
        AVX "avx" "avx" SSE4_2;
        AVX2 "avx2" "avx2" AVX;
        FMA "fma" "fma" AVX;
        F16C "f16c" "f16c" AVX;
        BMI "bmi" "bmi1";
        BMI2 "bmi2" "bmi2";
        LZCNT "lzcnt" "lzcnt";
        MOVBE "movbe" "movbe";
        XSAVE "xsave" "xsave";
        ADX "adx" "adx";
        PCLMUL "pclmul" "pclmulqdq";
        SHA "sha" "sha";
        GFNI "gfni" "gfni";
        VAES "vaes" "vaes" AES AVX2;
        VPCLMULQDQ "vpclmulqdq" "vpclmulqdq" PCLMUL AVX;
        AVXVNNI "avxvnni" "avxvnni" AVX2;
        AVXIFMA "avxifma" "avxifma" AVX2;
        RDRND "rdrnd" "rdrand";
        RDSEED "rdseed" "rdseed";
        AVX512F "avx512f" "avx512f" AVX2 FMA F16C;
        AVX512VL "avx512vl" "avx512vl" AVX512F;
        AVX512BW "avx512bw" "avx512bw" AVX512F;
        AVX512DQ "avx512dq" "avx512dq" AVX512F;
        AVX512CD "avx512cd" "avx512cd" AVX512F;
        AVX512VBMI "avx512vbmi" "avx512vbmi" AVX512BW;
        AVX512VBMI2 "avx512vbmi2" "avx512vbmi2" AVX512BW;
        AVX512VNNI "avx512vnni" "avx512vnni" AVX512F;
        AVX512BITALG "avx512bitalg" "avx512bitalg" AVX512BW;
        AVX512VPOPCNTDQ "avx512vpopcntdq" "avx512vpopcntdq" AVX512F;
        AVX512IFMA "avx512ifma" "avx512ifma" AVX512F;
    }
    aarch64 {
        CRC "crc" "crc";
        LSE "lse" "lse";
        RDM "rdm" "rdm";
        SHA2 "sha2" "sha2";
        SHA3 "sha3" "sha3" SHA2;
        SM4 "sm4" "sm4";
        DOTPROD "dotprod" "dotprod";
        FULLFP16 "fullfp16" "fp16";
        FP16FML "fp16fml" "fhm" FULLFP16;
        RCPC "rcpc" "rcpc";
        COMPLXNUM "complxnum" "fcma";
        JSCONV "jsconv" "jsconv";
        FPTOINT "fptoint" "frintts";
        I8MM "i8mm" "i8mm";
        BF16 "bf16" "bf16";
        RAND "rand" "rand";
    }
}

fn rows(isa: InstructionSet) -> &'static [Row] {
    match isa {
        InstructionSet::X86_64 | InstructionSet::I686 => X86,
        InstructionSet::Aarch64 => AARCH64,
        InstructionSet::Riscv64 => &[],
    }
}

impl Features {
    /// The extension of `isa` that LLVM knows by this name, or none.
    pub fn named(isa: InstructionSet, name: &[u8]) -> Features {
        rows(isa).iter().find(|row| row.name.as_bytes() == name).map_or(Features::empty(), |row| row.flag)
    }

    /// All extensions of `isa`.
    pub fn of_isa(isa: InstructionSet) -> Features {
        rows(isa).iter().map(|row| row.flag).collect()
    }

    /// LLVM's names for these.
    pub fn llvm_names(self) -> impl Iterator<Item = &'static str> {
        self.iter().filter_map(|flag| X86.iter().chain(AARCH64).find(|row| row.flag == flag)).map(|row| row.name)
    }

    /// These and all that they build on.
    pub fn with_bases(self) -> Features {
        let rows = X86.iter().chain(AARCH64).rev();
        rows.fold(self, |all, row| if all.contains(row.flag) { all | row.bases } else { all })
    }

    /// These and all that build on them.
    pub fn with_dependents(self) -> Features {
        X86.iter().chain(AARCH64).fold(self, |all, row| if all.intersects(row.bases) { all | row.flag } else { all })
    }
}

/// What a list such as `+avx2,-fma` does to a processor's extensions. A later entry overrides an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FeatureChanges {
    /// These go first.
    pub removed: Features,
    pub added: Features,
}

impl FeatureChanges {
    /// Takes in `+name`, and says whether that turns on anything that Chordal uses.
    pub fn enable(&mut self, isa: InstructionSet, name: &[u8]) -> bool {
        let mut features = Features::named(isa, name);
        if features.is_empty() {
            features = implied_by(isa, name);
        }
        self.added |= features.with_bases();
        !features.is_empty()
    }

    /// Takes in `-name`, and says whether that turns off anything that Chordal uses.
    pub fn disable(&mut self, isa: InstructionSet, name: &[u8]) -> bool {
        let features = match (isa, name) {
            (InstructionSet::Aarch64, b"crypto") => set!(AES SHA2 SM4),
            _ => Features::named(isa, name),
        };
        self.then(FeatureChanges { removed: features.with_dependents(), added: Features::empty() });
        !features.is_empty()
    }

    /// Takes in the changes that follow these.
    pub fn then(&mut self, later: FeatureChanges) {
        self.removed |= later.removed;
        self.added = later.apply(self.added);
    }

    pub fn apply(self, features: Features) -> Features {
        (features - self.removed) | self.added
    }
}

/// Of a name without a flag, only what it builds on matters.
fn implied_by(isa: InstructionSet, name: &[u8]) -> Features {
    match isa {
        InstructionSet::X86_64 | InstructionSet::I686 => match name {
            b"sse4" => set!(SSE4_2),
            b"xsavec" | b"xsaveopt" | b"xsaves" => set!(XSAVE),
            b"fma4" | b"xop" => set!(AVX SSE4A),
            b"sm3" => set!(AVX),
            b"avx512bf16" | b"avx512fp16" => set!(AVX512BW),
            b"avx10.1" | b"avx10.1-256" | b"avx10.1-512" | b"avx10.2" | b"avx10.2-256" | b"avx10.2-512" => {
                set!(AVX512_CORE AVX512_ICE_LAKE)
            }
            b"avx512er" | b"avx512pf" | b"avx512vp2intersect" => set!(AVX512F),
            b"sha512" | b"sm4" | b"avxneconvert" | b"avxvnniint8" | b"avxvnniint16" => set!(AVX2),
            _ => Features::empty(),
        },
        InstructionSet::Aarch64 => match name {
            b"all" => Features::of_isa(isa),
            b"crypto" => set!(AES SHA2),
            b"lse128" => set!(LSE),
            b"rcpc-immo" | b"rcpc3" => set!(RCPC),
            b"sve2-aes" => set!(FULLFP16 AES),
            b"sve2-sha3" => set!(FULLFP16 SHA3),
            b"sve2-sm4" => set!(FULLFP16 SM4),
            b"sve" | b"sve2" | b"sve2-bitperm" | b"sve2p1" | b"sve2p2" | b"sve2p3" => set!(FULLFP16),
            b"v8.1a" | b"v8.2a" => set!(ARMV8_1),
            b"v8.3a" => set!(ARMV8_3),
            b"v8.4a" => set!(ARMV8_4),
            b"v8.5a" | b"v9a" => set!(ARMV8_5),
            [b'v', b'8', b'.', b'6'..=b'9', b'a'] | [b'v', b'9', b'.', b'1'..=b'9', b'a'] => set!(ARMV8_6),
            _ => Features::empty(),
        },
        InstructionSet::Riscv64 => Features::empty(),
    }
}
