//! The processors that LLVM has names for, with the extensions and the tuning of each.
//!
//! Those of x86 that lack SSE2 are left out, since Chordal makes no code for them.

use super::features::set;
use super::{Features, Tuning};
use crate::InstructionSet;

/// A processor, or a level of an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    pub name: &'static str,
    pub features: Features,
    /// A level names no family.
    pub tuning: Option<Tuning>,
}

impl Model {
    /// The baseline of any instruction set.
    const GENERIC: Model = Model { name: "generic", features: Features::empty(), tuning: None };

    pub fn named(isa: InstructionSet, name: &[u8]) -> Option<Model> {
        Model::all(isa).find(|model| model.name.as_bytes() == name)
    }

    pub fn all(isa: InstructionSet) -> impl Iterator<Item = Model> {
        let rows = match isa {
            InstructionSet::X86_64 | InstructionSet::I686 => X86,
            InstructionSet::Aarch64 => AARCH64,
            InstructionSet::Riscv64 => &[],
        };
        let models = rows.iter().flat_map(|&(features, tuning, names)| {
            names.split_ascii_whitespace().map(move |name| Model { name, features, tuning })
        });
        std::iter::once(Model::GENERIC).chain(models)
    }
}

/// The sets that several processors share.
impl Features {
    pub const X86_64_V2: Features = set!(SSE3 SSSE3 SSE4_1 SSE4_2 CRC32 POPCNT);
    pub const X86_64_V3: Features = set!(X86_64_V2 AVX AVX2 FMA F16C BMI BMI2 LZCNT MOVBE XSAVE);
    pub(super) const AVX512_CORE: Features = set!(AVX512F AVX512VL AVX512BW AVX512DQ AVX512CD);
    pub(super) const AVX512_ICE_LAKE: Features =
        set!(AVX512VBMI AVX512VBMI2 AVX512VNNI AVX512BITALG AVX512VPOPCNTDQ AVX512IFMA);
    const SILVERMONT: Features = set!(X86_64_V2 MOVBE PCLMUL RDRND);
    const GOLDMONT: Features = set!(SILVERMONT AES SHA RDSEED XSAVE);
    const SANDY_BRIDGE: Features = set!(X86_64_V2 AVX PCLMUL XSAVE);
    const HASWELL: Features = set!(X86_64_V3 PCLMUL RDRND);
    const SKYLAKE: Features = set!(HASWELL ADX RDSEED AES);
    const ALDER_LAKE: Features = set!(SKYLAKE SHA GFNI VAES VPCLMULQDQ AVXVNNI);
    const ICE_LAKE: Features = set!(SKYLAKE SHA GFNI VAES VPCLMULQDQ AVX512_CORE AVX512_ICE_LAKE);
    const BULLDOZER: Features = set!(SANDY_BRIDGE SSE4A LZCNT AES);
    const ZEN: Features = set!(SKYLAKE SSE4A SHA);

    pub(super) const ARMV8_1: Features = set!(CRC LSE RDM);
    pub(super) const ARMV8_3: Features = set!(ARMV8_1 RCPC COMPLXNUM JSCONV);
    pub(super) const ARMV8_4: Features = set!(ARMV8_3 DOTPROD);
    pub(super) const ARMV8_5: Features = set!(ARMV8_4 FPTOINT);
    pub(super) const ARMV8_6: Features = set!(ARMV8_5 I8MM BF16);
    const CRYPTO: Features = set!(AES SHA2);
    const HALVES: Features = set!(FULLFP16 FP16FML);
}

/// The extensions, the tuning, and the names of the processors that have them.
type Row = (Features, Option<Tuning>, &'static str);

const LEVEL: Option<Tuning> = None;
const ANY: Option<Tuning> = Some(Tuning::Generic);
const SKYLAKE: Option<Tuning> = Some(Tuning::Skylake);

/// Front ends name `i686` and `pentiumpro` by default, for the target as a whole, so they stand for its baseline.
#[rustfmt::skip]
const X86: &[Row] = &[
    (set!(), LEVEL, "x86-64 i686 pentiumpro pentium_pro"),
    (set!(X86_64_V2), LEVEL, "x86-64-v2"),
    (set!(X86_64_V3), LEVEL, "x86-64-v3"),
    (set!(X86_64_V3 AVX512_CORE), LEVEL, "x86-64-v4"),
    (set!(), ANY, "pentium-m pentium_m pentium4 pentium_4 pentium4m k8 opteron athlon64 athlon-fx"),
    (set!(SSE3), ANY, "yonah prescott nocona pentium_4_sse3 k8-sse3 opteron-sse3 athlon64-sse3"),
    (set!(SSE3 SSSE3), ANY, "core2 core_2_duo_ssse3"),
    (set!(SSE3 SSSE3 SSE4_1), ANY, "penryn core_2_duo_sse4_1"),
    (set!(X86_64_V2), ANY, "nehalem corei7 core_i7_sse4_2"),
    (set!(X86_64_V2 PCLMUL), ANY, "westmere core_aes_pclmulqdq"),
    (set!(SANDY_BRIDGE), ANY, "sandybridge corei7-avx core_2nd_gen_avx"),
    (set!(SANDY_BRIDGE F16C RDRND), ANY, "ivybridge core-avx-i core_3rd_gen_avx"),
    (set!(HASWELL), ANY, "haswell core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx"),
    (set!(HASWELL ADX RDSEED), ANY, "broadwell core_5th_gen_avx core_5th_gen_avx_tsx"),
    (set!(SKYLAKE), SKYLAKE, "skylake"),
    (set!(SKYLAKE AVX512_CORE), SKYLAKE, "skylake-avx512 skylake_avx512 skx"),
    (set!(SKYLAKE AVX512_CORE AVX512VNNI), SKYLAKE, "cascadelake cooperlake"),
    (set!(SKYLAKE SHA AVX512_CORE AVX512VBMI AVX512IFMA), ANY, "cannonlake"),
    (set!(ICE_LAKE), ANY, "icelake-client icelake_client icelake-server icelake_server tigerlake rocketlake"),
    (set!(ICE_LAKE AVXVNNI), ANY, "sapphirerapids emeraldrapids graniterapids graniterapids-d graniterapids_d"),
    (set!(ICE_LAKE AVXVNNI AVXIFMA), ANY, "diamondrapids novalake"),
    (set!(ALDER_LAKE), ANY, "alderlake raptorlake meteorlake gracemont"),
    (set!(ALDER_LAKE AVXIFMA), ANY,
        "arrowlake arrowlake-s arrowlake_s lunarlake pantherlake wildcatlake sierraforest grandridge clearwaterforest"),
    (set!(SSE3 SSSE3 MOVBE), ANY, "bonnell atom"),
    (set!(SILVERMONT), ANY, "silvermont slm atom_sse4_2"),
    (set!(GOLDMONT), ANY, "goldmont goldmont-plus goldmont_plus atom_sse4_2_movbe"),
    (set!(GOLDMONT GFNI), ANY, "tremont"),
    (set!(SKYLAKE AVX512F AVX512CD), ANY, "knl mic_avx512"),
    (set!(SKYLAKE AVX512F AVX512CD AVX512VPOPCNTDQ), ANY, "knm"),
    (set!(SSE3 SSE4A POPCNT LZCNT), ANY, "amdfam10 barcelona"),
    (set!(SSE3 SSSE3 SSE4A POPCNT LZCNT), ANY, "btver1"),
    (set!(BULLDOZER F16C BMI MOVBE), ANY, "btver2"),
    (set!(BULLDOZER), ANY, "bdver1"),
    (set!(BULLDOZER FMA F16C BMI), ANY, "bdver2 bdver3"),
    (set!(BULLDOZER HASWELL), ANY, "bdver4"),
    (set!(ZEN), ANY, "znver1 znver2"),
    (set!(ZEN VAES VPCLMULQDQ), ANY, "znver3"),
    (set!(ZEN ICE_LAKE), ANY, "znver4"),
    (set!(ZEN ICE_LAKE AVXVNNI), ANY, "znver5"),
];

/// The levels have the names that `-march` gives them.
#[rustfmt::skip]
const AARCH64: &[Row] = &[
    (set!(), LEVEL, "armv8-a"),
    (set!(ARMV8_1), LEVEL, "armv8.1-a armv8.2-a"),
    (set!(ARMV8_3), LEVEL, "armv8.3-a"),
    (set!(ARMV8_4), LEVEL, "armv8.4-a"),
    (set!(ARMV8_5), LEVEL, "armv8.5-a"),
    (set!(ARMV8_6), LEVEL, "armv8.6-a armv8.7-a armv8.8-a armv8.9-a"),
    (set!(ARMV8_5 FULLFP16), LEVEL, "armv9-a"),
    (set!(ARMV8_6 FULLFP16), LEVEL, "armv9.1-a armv9.2-a armv9.3-a armv9.4-a armv9.5-a armv9.6-a"),
    (set!(CRYPTO), ANY, "cyclone apple-a7 apple-a8 apple-a9"),
    (set!(CRYPTO CRC), ANY,
        "cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 kryo \
         thunderx thunderxt81 thunderxt83 thunderxt88"),
    (set!(CRYPTO CRC RDM), ANY, "apple-a10 falkor"),
    (set!(ARMV8_1 CRYPTO), ANY, "thunderx2t99"),
    (set!(ARMV8_1 CRYPTO FULLFP16), ANY, "apple-a11 carmel"),
    (set!(ARMV8_1 CRYPTO FULLFP16 COMPLXNUM), ANY, "a64fx"),
    (set!(ARMV8_1 CRYPTO FULLFP16 DOTPROD), ANY, "exynos-m4 exynos-m5"),
    (set!(ARMV8_1 CRYPTO FULLFP16 DOTPROD RCPC), ANY,
        "cortex-a55 cortex-a65 cortex-a65ae cortex-a75 cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae \
         cortex-a78c cortex-x1 cortex-x1c neoverse-e1 neoverse-n1"),
    (set!(ARMV8_1 CRYPTO HALVES DOTPROD COMPLXNUM JSCONV), ANY, "tsv110"),
    (set!(ARMV8_3 CRYPTO), ANY, "thunderx3t110"),
    (set!(ARMV8_3 CRYPTO FULLFP16), ANY, "apple-a12 apple-s4 apple-s5"),
    (set!(ARMV8_4 CRYPTO), ANY, "saphira"),
    (set!(ARMV8_4 HALVES), ANY, "cortex-r82 cortex-r82ae"),
    (set!(ARMV8_4 CRYPTO HALVES SHA3), ANY, "apple-a13 apple-s6 apple-s7 apple-s8"),
    (set!(ARMV8_4 CRYPTO HALVES SHA3 SM4 I8MM BF16 RAND), ANY, "neoverse-v1 neoverse-512tvb"),
    (set!(ARMV8_5 CRYPTO HALVES SHA3), ANY, "apple-a14 apple-m1"),
    (set!(ARMV8_6 CRYPTO HALVES SHA3), ANY,
        "apple-a15 apple-a16 apple-a17 apple-a18 apple-a19 apple-m2 apple-m3 apple-m4 apple-m5 apple-s9 apple-s10"),
    (set!(ARMV8_6 CRYPTO HALVES SHA3 RAND), ANY, "ampere1"),
    (set!(ARMV8_6 CRYPTO HALVES SHA3 SM4), ANY, "grace gb10"),
    (set!(ARMV8_6 CRYPTO HALVES SHA3 SM4 RAND), ANY, "ampere1a ampere1b ampere1c fujitsu-monaka olympus"),
    (set!(ARMV8_6 CRYPTO SHA3 SM4 RAND), ANY, "oryon-1"),
    (set!(ARMV8_6 HALVES), ANY,
        "cortex-a320 cortex-a510 cortex-a520 cortex-a520ae cortex-a710 cortex-a715 cortex-a720 cortex-a720ae cortex-a725 \
         cortex-x2 cortex-x3 cortex-x4 cortex-x925 neoverse-n2 cobalt-100 c1-nano c1-premium c1-pro c1-ultra"),
    (set!(ARMV8_6 HALVES RAND), ANY, "neoverse-n3 neoverse-v2 neoverse-v3 neoverse-v3ae"),
];
