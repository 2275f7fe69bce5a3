//! The table of each target's `"target-features"`, and of the processors that are too small for its baseline.
//!
//! Most features *permit*: code that does not use them, or is not tuned for them, is still right. A few *demand*, such
//! as `+retpoline`, and of those Chordal honours only `+reserve-x9` and its like. So `+name` is refused unless it is listed
//! here. `-name` is a demand only if the target's baseline has the feature, and is honoured for the floating-point units.

use chordal_ir::{Attributes, InstructionSet, Target};

/// The lists hold names with a space after each.
struct Table {
    /// What Chordal uses in any function.
    baseline: &'static str,
    /// The rest of the baseline. Code that lacks any of it has only general registers.
    float_units: &'static str,
    permissions: &'static str,
    /// How the names of whole families of permissions start, but for the `demands` among them.
    families: &'static [&'static str],
    demands: &'static str,
    /// The processors that lack some of the baseline.
    small_processors: &'static str,
}

fn table(target: Target) -> &'static Table {
    match target.isa {
        InstructionSet::X86_64 | InstructionSet::I686 => &X86,
        InstructionSet::Aarch64 => &AARCH64,
        InstructionSet::Riscv64 => &RISCV,
    }
}

fn lists(names: &str, name: &[u8]) -> bool {
    let names = names.as_bytes();
    let is_whole = |at: usize| (at == 0 || names[at - 1] == b' ') && names.get(at + name.len()) == Some(&b' ');
    !name.is_empty() && memchr::memmem::find_iter(names, name).any(is_whole)
}

/// The first entry of a list of features that cannot be honoured, with its offset. A later entry overrides an earlier one.
pub fn first_demand(target: Target, list: &[u8]) -> Option<(usize, &[u8])> {
    let table = table(target);
    let entries = || list.split(|&byte| byte == b',');
    let is_demand = |entry: &[u8]| match entry {
        [] => false,
        [b'-', name @ ..] => lists(table.baseline, name),
        [b'+', name @ ..] if reserved_register(target, name).is_some() => false,
        [b'+', name @ ..] if table.families.iter().any(|start| name.starts_with(start.as_bytes())) => {
            lists(table.demands, name)
        }
        [b'+', name @ ..] => !lists(table.permissions, name),
        _ => true,
    };
    let mut start = 0;
    for (index, entry) in entries().enumerate() {
        if is_demand(entry) && !entries().skip(index + 1).any(|later| later.get(1..) == entry.get(1..)) {
            return Some((start, entry));
        }
        start += entry.len() + 1;
    }
    None
}

/// The number of the register that a feature reserves.
fn reserved_register(target: Target, name: &[u8]) -> Option<u32> {
    let number = str::from_utf8(name.strip_prefix(b"reserve-x")?).ok()?.parse().ok()?;
    (!target.isa.is_x86() && number < u32::BITS).then_some(number)
}

/// A bit for each register that a list of features reserves.
pub fn reserved_registers(target: Target, list: &[u8]) -> u32 {
    let mut reserved = 0;
    for (&sign, name) in list.split(|&byte| byte == b',').filter_map(|entry| entry.split_first()) {
        if let Some(number) = reserved_register(target, name) {
            reserved = reserved & !(1 << number) | u32::from(sign == b'+') << number;
        }
    }
    reserved
}

/// Whether the last entry of a list for this feature turns it on, if there is one.
fn is_on(list: &[u8], name: &str) -> Option<bool> {
    list.rsplit(|&byte| byte == b',')
        .find(|entry| entry.get(1..) == Some(name.as_bytes()))
        .map(|entry| entry[0] != b'-')
}

pub fn lacks_float_unit(target: Target, list: &[u8]) -> bool {
    table(target).float_units.split_whitespace().any(|name| is_on(list, name) == Some(false))
}

/// A feature of the list with registers that Chordal cannot clear, and the demand that would cover them.
pub fn unclearable_registers(target: Target, list: &[u8]) -> Option<(&'static str, Attributes)> {
    let (name, demand) = match target.isa {
        InstructionSet::X86_64 => ("egpr", Attributes::CLEAR_ALL_REGISTERS),
        InstructionSet::Aarch64 => ("sve", Attributes::CLEAR_ALL_REGISTERS | Attributes::CLEAR_FLOAT_REGISTERS),
        InstructionSet::I686 | InstructionSet::Riscv64 => return None,
    };
    (is_on(list, name) == Some(true)).then_some((name, demand))
}

/// A part of the baseline that a list for RISC-V leaves out. Only a list that starts from nothing says so by silence,
/// and such a one names the width too.
pub fn first_omission(target: Target, list: &[u8]) -> Option<&'static str> {
    let has =
        |name: &str| list.split(|&byte| byte == b',').any(|entry| entry.strip_prefix(b"+") == Some(name.as_bytes()));
    if target.isa != InstructionSet::Riscv64 || !has("64bit") {
        return None;
    }
    RISCV.baseline.split_whitespace().find(|name| !has(name))
}

pub fn is_small_processor(target: Target, name: &[u8]) -> bool {
    lists(table(target).small_processors, name)
}

/// `i686` and `pentiumpro` lack SSE2 too, but front ends name them by default, for the target as a whole.
/// `-cx16` matters only to an atomic operation on 16 bytes, which is refused where it stands.
static X86: Table = Table {
    baseline: "cmov cx8 ",
    float_units: "sse sse2 x87 ",
    permissions: "\
    32bit-mode 3dnow 3dnowa 64bit 64bit-mode adx aes allow-light-256-bit amx-avx512 amx-bf16 amx-complex amx-fp16 \
    amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile amx-transpose avx avx10.1 avx10.1-256 avx10.1-512 avx10.2 \
    avx10.2-256 avx10.2-512 avx2 avx512bf16 avx512bitalg avx512bw avx512cd avx512dq avx512er avx512f avx512fp16 \
    avx512ifma avx512pf avx512vbmi avx512vbmi2 avx512vl avx512vnni avx512vp2intersect avx512vpopcntdq avxifma \
    avxneconvert avxvnni avxvnniint16 avxvnniint8 bmi bmi2 branch-hint branchfusion ccmp cf cldemote clflushopt clwb \
    clzero cmov cmpccxadd crc32 cx16 cx8 egpr enqcmd ermsb evex512 f16c false-deps-getmant false-deps-lzcnt-tzcnt \
    false-deps-mulc false-deps-mullq false-deps-perm false-deps-popcnt false-deps-range fast-11bytenop \
    fast-15bytenop fast-7bytenop fast-bextr fast-dpwssd fast-gather fast-hops fast-imm16 fast-lzcnt fast-movbe \
    fast-scalar-fsqrt fast-scalar-shift-masks fast-shld-rotate fast-variable-crosslane-shuffle \
    fast-variable-perlane-shuffle fast-vector-fsqrt fast-vector-shift-masks faster-shift-than-shuffle fma fma4 \
    fsgsbase fsrm fxsr gfni hreset idivl-to-divb idivq-to-divl inline-asm-use-gpr32 invpcid kl lea-sp lea-uses-ag \
    lwp lzcnt macrofusion mmx movbe movdir64b movdiri movrs mpx mwaitx ndd nf no-bypass-delay no-bypass-delay-blend \
    no-bypass-delay-mov no-bypass-delay-shuffle nopl pad-short-functions pclmul pconfig pku popcnt ppx \
    prefer-128-bit prefer-256-bit prefer-legacy-setcc prefer-mask-registers prefer-movmsk-over-vtest \
    prefer-no-gather prefer-no-scatter prefetchi prefetchwt1 prfchw ptwrite push2pop2 raoint rdpid rdpru rdrnd \
    rdseed rtm sahf sbb-dep-breaking serialize sgx sha sha512 shstk slow-3ops-lea slow-incdec slow-lea slow-pmaddwd \
    slow-pmulld slow-pmullq slow-shld slow-two-mem-ops slow-unaligned-mem-16 slow-unaligned-mem-32 sm3 sm4 sse \
    sse-unaligned-mem sse2 sse3 sse4 sse4.1 sse4.2 sse4a ssse3 tbm tsxldtrk tuning-fast-imm-vector-shift uintr \
    use-aa use-glm-div-sqrt-costs use-slm-arith-costs usermsr vaes vpclmulqdq vzeroupper waitpkg wbnoinvd widekl x87 \
    xop xsave xsavec xsaveopt xsaves zu \
",
    families: &[],
    demands: "",
    small_processors: "\
    athlon athlon-4 athlon-mp athlon-tbird athlon-xp c3 c3-2 geode i386 i486 i586 k6 k6-2 k6-3 lakemont pentium \
    pentium-mmx pentium2 pentium3 pentium3m pentium_ii pentium_iii pentium_iii_no_xmm_regs pentium_mmx winchip-c6 \
    winchip2 ",
};

static AARCH64: Table = Table {
    baseline: "",
    float_units: "fp-armv8 neon ",
    permissions: "\
    CONTEXTIDREL2 a320 a35 a510 a520 a520ae a53 a55 a57 a64fx a65 a710 a715 a72 a720 a720ae a73 a75 a76 a77 a78 \
    a78ae a78c addr-lsl-fast addr-lsl-slow-14 address-lsl-fast aes aggressive-fma aggressive-interleaving all \
    alternate-sextload-cvt-f32-pattern altnzcv alu-lsl-fast am ampere1 ampere1a ampere1b ampere1c amvs apple-a10 \
    apple-a11 apple-a12 apple-a13 apple-a14 apple-a15 apple-a16 apple-a17 apple-a18 apple-a7 apple-a7-sysreg \
    apple-m4 apple-m5 arith-bcc-fusion arith-cbz-fusion ascend-store-address avoid-ldapur b16b16 balance-fp-ops bf16 \
    brbe bti btie c1-nano c1-premium c1-pro c1-ultra carmel ccdp ccidx ccpp chk clrbhb cmh cmp-bcc-fusion cmpbr \
    complxnum cortex-a725 cortex-r82 cortex-r82ae cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 cpa crc crypto \
    cssc custom-cheap-as-move d128 disable-fast-inc-vl disable-latency-sched-heuristic disable-ldp \
    disable-maximize-scalable-bandwidth disable-stp disable-unpredicated-ld-st-lower dit dotprod ecv el2vmsa el3 \
    enable-select-opt ete exynos-cheap-as-move exynosm3 exynosm4 f16f32dot f16f32mm f16mm f32mm f64mm f8f16mm \
    f8f32mm falkor faminmax fgt flagm fmv force-32bit-jump-tables fp-armv8 fp16fml fp8 fp8dot2 fp8dot4 fp8fma fpac \
    fprcvt fptoint fujitsu-monaka fullfp16 fuse-address fuse-addsub-2reg-const1 fuse-adrp-add fuse-aes \
    fuse-arith-logic fuse-crypto-eor fuse-csel fuse-cset fuse-literals gcie gcs hbc hcx i8mm ite jsconv kryo \
    ldp-aligned-only lor ls64 lscp lse lse128 lse2 lsfe lsl-fast lsui lut max-interleave-factor-4 mec mops mops-go \
    mpam mpamv2 mte mtetc neon neoverse512tvb neoversee1 neoversen1 neoversen2 neoversen3 neoversev1 neoversev2 \
    neoversev3 neoversev3AE nmi no-bti-at-return-twice no-neg-immediates no-sve-fp-ld1r no-zcz-fp no-zcz-fpr64 nv \
    occmo olympus oryon-1 outline-atomics pan pan-rwv pauth pauth-lr pcdphint perfmon poe2 pops \
    predictable-select-expensive predres prfm-slc-target rand ras rasv2 rcpc rcpc-immo rcpc3 rdm rme \
    saphira sb sel2 sha2 sha3 slow-misaligned-128store slow-paired-128 slow-strqro-store sm4 sme sme-b16b16 \
    sme-f16f16 sme-f64 sme-f64f64 sme-f8f16 sme-f8f32 sme-fa64 sme-i16i64 sme-i64 sme-lutv2 sme-mop4 sme-tmop sme2 \
    sme2p1 sme2p2 sme2p3 spe spe-eef specres2 specrestrict ssbs ssve-aes ssve-bitperm ssve-fexpa ssve-fp8dot2 \
    ssve-fp8dot4 ssve-fp8fma store-pair-suppress stp-aligned-only streaming-sve sve sve-aes sve-aes2 sve-b16b16 \
    sve-b16mm sve-bfscale sve-bitperm sve-f16f32mm sve-sha3 sve-sm4 sve2 sve2-aes sve2-bitperm sve2-sha3 sve2-sm4 \
    sve2p1 sve2p2 sve2p3 tev the thunderx thunderx2t99 thunderx3t110 thunderxt81 thunderxt83 thunderxt88 tlb-rmi \
    tlbid tlbiw tme tracev8.4 trbe tsv110 uaops use-experimental-zeroing-pseudos \
    use-fixed-over-scalable-if-equal-cost use-postra-scheduler use-reciprocal-square-root use-scalar-inc-vl \
    use-wzr-to-vec-move v8.1a v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v8a v8r v9.1a v9.2a v9.3a v9.4a v9.5a \
    v9.6a v9.7a v9a vh wfxt xs zcm zcm-fpr128 zcm-fpr32 zcm-fpr64 zcm-gpr32 zcm-gpr64 zcz zcz-fp zcz-fp-workaround \
    zcz-fpr128 zcz-gp zcz-gpr32 zcz-gpr64 \
",
    families: &[],
    demands: "",
    small_processors: "",
};

/// The families are the ISA's own prefixes for extensions and
/// profiles. The demands among them move floats into the integer registers, or ask for landing pads.
static RISCV: Table = Table {
    baseline: "m a f d c ",
    float_units: "",
    permissions: "\
    64bit a add-load-fusion addi-load-fusion andes45 auipc-addi-fusion auipc-load-fusion b bfext-fusion c \
    conditional-cmv-fusion d disable-latency-sched-heuristic disable-misched-load-clustering \
    disable-misched-store-clustering disable-postmisched-load-clustering disable-postmisched-store-clustering \
    dlen-factor-2 enable-vsetvli-sched-heuristic experimental f fast-unaligned-access forced-atomics h i \
    ld-add-fusion log-vrgather lui-addi-fusion lui-load-fusion m mips-p8700 no-default-unroll \
    no-optimized-zero-stride-load no-rvc-hints no-sink-splat-operands no-trailing-seq-cst-fence permissive-zalrsc \
    predictable-select-expensive prefer-vsetvli-over-read-vlenb prefer-w-inst q relax \
    save-restore seq-cst-trailing-fence sifive7 single-element-vec-fp64 supm unaligned-scalar-mem \
    unaligned-vector-mem use-postra-scheduler v ventana-veyron vl-dependent-latency vxrm-pipeline-flush \
",
    families: &["z", "x", "sd", "sh", "sm", "ss", "sv", "rva2", "rvb2", "rvi2", "experimental-", "optimized-"],
    demands: "experimental-zicfilp zdinx zfinx zhinx zhinxmin zicfilp ",
    small_processors: "",
};
