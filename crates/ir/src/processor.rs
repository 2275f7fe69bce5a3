//! What a function may use of its processor, and what its code is tuned for. Neither changes what it means.

/// Each row has the flag, whose name in lower case is its word in `.cir`; LLVM's name for it; the name under which
/// Rust detects it; and the extension that it builds on.
macro_rules! features {
    ($($flag:ident = $bit:literal, $name:literal, $detected:tt $(, $base:ident)?;)*) => {
        bitflags::bitflags! {
            /// The extensions of the instruction set that code may use.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Features: u64 {
                $(const $flag = 1 << $bit;)*
            }
        }

        /// A row follows the one that it builds on.
        const ROWS: &[(Features, &str, Features)] =
            &[$((Features::$flag, $name, Features::empty()$(.union(Features::$base))?)),*];

        impl Features {
            /// Those of the machine that this program runs on. One counts only if the system supports it too.
            pub fn of_host() -> Features {
                #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
                let detected = [$((Features::$flag, std::arch::is_x86_feature_detected!($detected))),*];
                #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
                let detected: [(Features, bool); 0] = [];
                detected.into_iter().filter_map(|(feature, is_there)| is_there.then_some(feature)).collect()
            }
        }
    };
}

features! {
    SSSE3 = 0, "ssse3", "ssse3";
    SSE4_1 = 1, "sse4.1", "sse4.1", SSSE3;
    SSE4_2 = 2, "sse4.2", "sse4.2", SSE4_1;
    POPCNT = 3, "popcnt", "popcnt";
    AVX = 4, "avx", "avx", SSE4_2;
    AVX2 = 5, "avx2", "avx2", AVX;
    FMA = 6, "fma", "fma", AVX;
    BMI = 7, "bmi", "bmi1";
    BMI2 = 8, "bmi2", "bmi2";
    LZCNT = 9, "lzcnt", "lzcnt";
    MOVBE = 10, "movbe", "movbe";
}

impl Features {
    pub const X86_64_V2: Features = Self::SSSE3.union(Self::SSE4_1).union(Self::SSE4_2).union(Self::POPCNT);
    pub const X86_64_V3: Features = (Self::X86_64_V2.union(Self::AVX).union(Self::AVX2).union(Self::FMA))
        .union(Self::BMI.union(Self::BMI2).union(Self::LZCNT).union(Self::MOVBE));

    /// The extension that LLVM knows by this name, or none.
    pub fn named(name: &[u8]) -> Features {
        ROWS.iter().find(|row| row.1.as_bytes() == name).map_or(Features::empty(), |row| row.0)
    }

    /// These and all that they build on.
    pub fn with_bases(self) -> Features {
        ROWS.iter().rev().fold(self, |all, &(flag, _, base)| if all.contains(flag) { all | base } else { all })
    }

    /// These and all that build on them.
    pub fn with_dependents(self) -> Features {
        ROWS.iter().fold(self, |all, &(flag, _, base)| if all.intersects(base) { all | flag } else { all })
    }
}

/// The family of processors that code should be fastest on. It runs on any that has its [`Features`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tuning {
    #[default]
    Generic,
    /// Intel's cores from Skylake to Comet Lake and Cooper Lake.
    Skylake,
}

impl Tuning {
    /// Whether a branch is slow if it crosses or touches the end of an aligned window of code.
    pub fn pads_branches(self) -> bool {
        self == Tuning::Skylake
    }

    /// The family of the machine that this program runs on.
    pub fn of_host() -> Tuning {
        // A virtual machine takes long to answer.
        static FAMILY: std::sync::OnceLock<Tuning> = std::sync::OnceLock::new();
        *FAMILY.get_or_init(|| if host_is_skylake() { Tuning::Skylake } else { Tuning::Generic })
    }

    /// The family of the processor that LLVM knows by this name.
    pub fn of_processor(name: &[u8]) -> Tuning {
        match name {
            b"skylake" | b"skylake-avx512" | b"skylake_avx512" | b"skx" | b"cascadelake" | b"cooperlake" => {
                Tuning::Skylake
            }
            _ => Tuning::Generic,
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn host_is_skylake() -> bool {
    use std::arch::x86_64::__cpuid;
    /// Of family 6: Skylake, its server models, Kaby, Coffee and Whiskey Lake, and Comet Lake.
    const MODELS: [u32; 7] = [0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6];
    let (vendor, version) = (__cpuid(0), __cpuid(1).eax);
    let is_intel = [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes).as_flattened() == b"GenuineIntel";
    let (family, model) = (version >> 8 & 0xf, version >> 12 & 0xf0 | version >> 4 & 0xf);
    is_intel && family == 6 && MODELS.contains(&model)
}

#[cfg(not(target_arch = "x86_64"))]
fn host_is_skylake() -> bool {
    false
}
