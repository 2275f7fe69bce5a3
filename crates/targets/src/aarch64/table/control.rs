//! Branches, barriers, hints and system registers.

use super::*;

pub(in crate::aarch64) const INNER_SHAREABLE: u16 = 11;
pub(in crate::aarch64) const INNER_SHAREABLE_LOADS: u16 = 9;
#[rustfmt::skip]
const BARRIERS: Field = Named(&[
    ("oshld", 1), ("oshst", 2), ("osh", 3), ("nshld", 5), ("nshst", 6), ("nsh", 7),
    ("ishld", INNER_SHAREABLE_LOADS), ("ishst", 10), ("ish", INNER_SHAREABLE), ("ld", 13), ("st", 14), ("sy", 15),
], 8);

pub(in crate::aarch64) const THREAD_POINTER: u16 = 0x5e82;
#[rustfmt::skip]
const SYSTEM_REGISTERS: &[(&str, u16)] = &[
    ("tpidr_el0", THREAD_POINTER), ("nzcv", 0x5a10), ("fpcr", 0x5a20), ("fpsr", 0x5a21),
    ("ctr_el0", 0x5801), ("dczid_el0", 0x5807), ("cntfrq_el0", 0x5f00), ("cntvct_el0", 0x5f02),
];
const WRITABLE_REGISTERS: Field = Named(SYSTEM_REGISTERS.split_at(4).0, 5);

families! {
    after memory;

    Unsized, [Target(0, 26)] 1 BARRIER: B "b" 0x1400_0000;
    Unsized, [Target(0, 26)] 1 CALL EFFECT LOADS STORES WRITES_FLAGS: BL "bl" 0x9400_0000;
    Unsized, [CondSuffix, Target(5, 19)] 1 BRANCH READS_FLAGS: B_COND "b." 0x5400_0000;
    Sf, [RD, Target(5, 19)] 1 BRANCH: CBZ "cbz" 0x3400_0000, CBNZ "cbnz" 0x3500_0000;
    Unsized, [RD, TestBit, Target(5, 14)] 1 BRANCH: TBZ "tbz" 0x3600_0000, TBNZ "tbnz" 0x3700_0000;
    Unsized, [XN] 1 BARRIER: BR "br" 0xd61f_0000;
    Unsized, [XN] 1 CALL EFFECT LOADS STORES WRITES_FLAGS: BLR "blr" 0xd63f_0000;
    Unsized, [DescriptorMark, XN] 1 CALL EFFECT WRITES_FLAGS: BLR_DESCRIPTOR "blr" 0xd63f_0000;
    Unsized, [] 1 BARRIER LEAVES: RET "ret" 0xd65f_03c0;

    Unsized, [] 1 EFFECT: NOP "nop" 0xd503_201f, XPACLRI "xpaclri" 0xd503_20ff;
    Unsized, [Imm(5, 16)] 1 EFFECT: BRK "brk" 0xd420_0000;
    Unsized, [BARRIERS] 1 EFFECT LOADS STORES: DMB "dmb" 0xd503_30bf;
    Unsized, [XD, Named(SYSTEM_REGISTERS, 5)] 2: MRS "mrs" 0xd530_0000;
    Unsized, [] 1 EFFECT:
        CLREX "clrex" 0xd503_3f5f, YIELD "yield" 0xd503_203f, WFE "wfe" 0xd503_205f,
        WFI "wfi" 0xd503_207f, SEV "sev" 0xd503_209f, SEVL "sevl" 0xd503_20bf;
    Unsized, [Imm(5, 7)] 1 EFFECT: HINT "hint" 0xd503_201f;
    Unsized, [] 1 EFFECT: ISB "isb" 0xd503_3fdf;
    Unsized, [BARRIERS] 1 EFFECT: DSB "dsb" 0xd503_309f;
    Unsized, [Imm(5, 16)] 1 EFFECT: SVC "svc" 0xd400_0001;
    Unsized, [WRITABLE_REGISTERS, XD] 1 EFFECT: MSR "msr" 0xd510_0000;
}
