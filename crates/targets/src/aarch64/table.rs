//! The instruction table. One row gives an instruction's text, bits, operands and facts.
//!
//! The everyday aliases (`cmp`, `lsl`, `cset`) are rows of their own. The first rows stand for sequences, which
//! expansion spells out once registers and frame offsets are known.

use super::field::Field::{self, *};
use super::field::Sizing::{self, *};
use super::field::View::*;
use super::field::{ANY_LANES, BYTES, UP_TO_HALVES, UP_TO_WORDS, WORDS};
use super::shape::Size;
use chordal_mach::{Facts, InstFacts, Opcode};

/// A real instruction.
pub(super) struct Row {
    pub mnemonic: &'static str,
    pub bits: u32,
    pub sizing: Sizing,
    pub fields: &'static [Field],
}

/// The row of a real instruction.
#[inline]
pub(super) fn row(opcode: Opcode) -> Option<&'static Row> {
    ROWS.get(opcode.row()?.checked_sub(SEQUENCES)?)
}

pub(super) fn rows() -> impl Iterator<Item = (Opcode, &'static Row)> {
    (SEQUENCES..).map(Opcode::of_row).zip(ROWS)
}

/// A row is a name, a mnemonic, bits, a sizing, fields, a latency and facts. Rows that code selects get an opcode.
macro_rules! table {
    (
        sequences { $($(#[$doc:meta])* $sequence:ident $cycles:literal $($trait:ident)*;)* }
        selected { $($name:ident $text:literal $bits:literal $sizing:expr, $fields:tt $latency:tt $($fact:ident)*;)* }
        for_inline_assembly { $($extra:ident $extra_text:literal $extra_bits:literal $size:expr, $operands:tt;)* }
    ) => {
        pub(super) mod op {
            use super::Opcode;
            table!(@opcodes $($(#[$doc])* $sequence)* $($name)*);
        }

        const SEQUENCES: usize = [$($cycles),*].len();

        static ROWS: &[Row] = &[
            $(Row { mnemonic: $text, bits: $bits, sizing: $sizing, fields: &$fields },)*
            $(Row { mnemonic: $extra_text, bits: $extra_bits, sizing: $size, fields: &$operands },)*
        ];

        pub(super) const FACTS: &[InstFacts] = &[
            $(InstFacts::new(stringify!($sequence), Facts::empty()$(.union(Facts::$trait))*, $cycles),)*
            $(InstFacts::new(stringify!($name), Facts::empty()$(.union(Facts::$fact))*, $latency),)*
            $(InstFacts::new(stringify!($extra), Facts::EFFECT, 1),)*
        ];
    };
    (@opcodes $($(#[$doc:meta])* $name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "the variants only count the rows")]
        enum Position { $($name),* }

        $($(#[$doc])* pub const $name: Opcode = Opcode::of_row(Position::$name as usize);)*
    };
}

const RD: Field = Reg(Int, 0);
const RN: Field = Reg(Int, 5);
const RA: Field = Reg(Int, 10);
const RM: Field = Reg(Int, 16);
const RD_SP: Field = Reg(IntOrSp, 0);
const RN_SP: Field = Reg(IntOrSp, 5);
const WN: Field = Reg(Word, 5);
const WM: Field = Reg(Word, 16);
const XD: Field = Reg(Doubleword, 0);
const XN: Field = Reg(Doubleword, 5);
const XA: Field = Reg(Doubleword, 10);
const XM: Field = Reg(Doubleword, 16);
const FD: Field = Reg(Float, 0);
const FN: Field = Reg(Float, 5);
const FA: Field = Reg(Float, 10);
const FM: Field = Reg(Float, 16);
const VD: Field = Reg(Vector, 0);
const VN: Field = Reg(Vector, 5);
const VM: Field = Reg(Vector, 16);

pub(super) const INNER_SHAREABLE: u16 = 11;
pub(super) const INNER_SHAREABLE_LOADS: u16 = 9;
const BARRIERS: Field = Named(
    &[("ishld", INNER_SHAREABLE_LOADS), ("ishst", 10), ("ish", INNER_SHAREABLE), ("ld", 13), ("st", 14), ("sy", 15)],
    8,
);

pub(super) const THREAD_POINTER: u16 = 0x5e82;
#[rustfmt::skip]
const SYSTEM_REGISTERS: &[(&str, u16)] = &[
    ("tpidr_el0", THREAD_POINTER), ("nzcv", 0x5a10), ("fpcr", 0x5a20), ("fpsr", 0x5a21),
    ("ctr_el0", 0x5801), ("dczid_el0", 0x5807), ("cntfrq_el0", 0x5f00), ("cntvct_el0", 0x5f02),
];
const WRITABLE_REGISTERS: Field = Named(SYSTEM_REGISTERS.split_at(4).0, 5);

#[rustfmt::skip]
const PREFETCHES: Field = Named(&[
    ("pldl1keep", 0), ("pldl1strm", 1), ("pldl2keep", 2), ("pldl3keep", 4),
    ("pstl1keep", 16), ("pstl1strm", 17), ("pstl2keep", 18), ("pstl3keep", 20),
], 0);

table! {
    sequences {
        /// (result): the integer `imm`.
        CONSTANT 1;
        /// (result): the float whose bits are `imm`, through the scratch register.
        FLOAT_CONSTANT 3;
        /// (result): the address of the anchor, which is in the frame or near, plus `imm`.
        ADDRESS 2;
        /// (result): the anchor's entry in the global offset table, plus `imm`.
        GOT_ENTRY 4;
        /// (x0): the anchor's offset from the thread pointer, from its descriptor.
        THREAD_OFFSET 8 CALL EFFECT WRITES_FLAGS;
        /// (result, input): the return address in the input, without its authentication code.
        STRIP_ADDRESS 2 CALL;
        /// (results.., arguments.., callee).
        CALL_INDIRECT 1 CALL EFFECT LOADS STORES WRITES_FLAGS;
        /// (arguments..).
        TAIL_CALL 1 BARRIER LEAVES;
        /// (arguments.., callee).
        TAIL_CALL_INDIRECT 1 BARRIER LEAVES;
        TRAP 1 BARRIER;
        /// (table, index).
        TABLE_JUMP 1 BARRIER;
        /// (result, size): moves the stack pointer down, and gives the new space, aligned to `imm`.
        ALLOCATE 2 EFFECT LOADS STORES WRITES_FLAGS;
        /// (result, if true, if false): a choice between 128-bit values.
        SELECT_VECTOR 3 READS_FLAGS;
        /// (old, temporary, address, operand): `imm` is the access.
        ATOMIC_RMW 8 EFFECT LOADS STORES WRITES_FLAGS;
        /// (old, address, expected, new): `imm` is the access.
        COMPARE_EXCHANGE 8 EFFECT LOADS STORES WRITES_FLAGS;
        /// The same with two registers for each value.
        COMPARE_EXCHANGE_PAIR 8 EFFECT LOADS STORES WRITES_FLAGS;
    }
    selected {
        ADD "add" 0x0b00_0000 Sf, [RD, RN, Shifted] 1;
        ADDS "adds" 0x2b00_0000 Sf, [RD, RN, Shifted] 1 WRITES_FLAGS;
        SUB "sub" 0x4b00_0000 Sf, [RD, RN, Shifted] 1;
        SUBS "subs" 0x6b00_0000 Sf, [RD, RN, Shifted] 1 WRITES_FLAGS;
        NEG "neg" 0x4b00_03e0 Sf, [RD, Shifted] 1;
        CMP "cmp" 0x6b00_001f Sf, [RN, Shifted] 1 WRITES_FLAGS;
        CMN "cmn" 0x2b00_001f Sf, [RN, Shifted] 1 WRITES_FLAGS;
        ADD_IMM "add" 0x1100_0000 Sf, [RD_SP, RN_SP, AddImm] 1;
        ADDS_IMM "adds" 0x3100_0000 Sf, [RD, RN_SP, AddImm] 1 WRITES_FLAGS;
        SUB_IMM "sub" 0x5100_0000 Sf, [RD_SP, RN_SP, AddImm] 1;
        SUBS_IMM "subs" 0x7100_0000 Sf, [RD, RN_SP, AddImm] 1 WRITES_FLAGS;
        CMP_IMM "cmp" 0x7100_001f Sf, [RN_SP, AddImm] 1 WRITES_FLAGS;
        CMN_IMM "cmn" 0x3100_001f Sf, [RN_SP, AddImm] 1 WRITES_FLAGS;
        ADD_EXT "add" 0x0b20_0000 Sf, [RD_SP, RN_SP, Extended] 2;
        SUB_EXT "sub" 0x4b20_0000 Sf, [RD_SP, RN_SP, Extended] 2;
        CMP_EXT "cmp" 0x6b20_001f Sf, [RN_SP, Extended] 2 WRITES_FLAGS;
        ADC "adc" 0x1a00_0000 Sf, [RD, RN, RM] 1 READS_FLAGS;
        SBC "sbc" 0x5a00_0000 Sf, [RD, RN, RM] 1 READS_FLAGS;
        SBCS "sbcs" 0x7a00_0000 Sf, [RD, RN, RM] 1 READS_FLAGS WRITES_FLAGS;

        AND "and" 0x0a00_0000 Sf, [RD, RN, Rotated] 1;
        BIC "bic" 0x0a20_0000 Sf, [RD, RN, Rotated] 1;
        ORR "orr" 0x2a00_0000 Sf, [RD, RN, Rotated] 1;
        ORN "orn" 0x2a20_0000 Sf, [RD, RN, Rotated] 1;
        EOR "eor" 0x4a00_0000 Sf, [RD, RN, Rotated] 1;
        EON "eon" 0x4a20_0000 Sf, [RD, RN, Rotated] 1;
        TST "tst" 0x6a00_001f Sf, [RN, Rotated] 1 WRITES_FLAGS;
        MVN "mvn" 0x2a20_03e0 Sf, [RD, Rotated] 1;
        MOV "mov" 0x2a00_03e0 Sf, [RD, RM] 1;
        AND_IMM "and" 0x1200_0000 Sf, [RD_SP, RN, MaskImm] 1;
        ORR_IMM "orr" 0x3200_0000 Sf, [RD_SP, RN, MaskImm] 1;
        EOR_IMM "eor" 0x5200_0000 Sf, [RD_SP, RN, MaskImm] 1;
        TST_IMM "tst" 0x7200_001f Sf, [RN, MaskImm] 1 WRITES_FLAGS;
        MOVN "movn" 0x1280_0000 Sf, [RD, WideImm] 1;
        MOVZ "movz" 0x5280_0000 Sf, [RD, WideImm] 1;
        MOVK "movk" 0x7280_0000 Sf, [RD, WideImm] 1;
        ADRP "adrp" 0x9000_0000 Unsized, [XD, Page] 1;

        LSL "lsl" 0x1ac0_2000 Sf, [RD, RN, RM] 1;
        LSR "lsr" 0x1ac0_2400 Sf, [RD, RN, RM] 1;
        ASR "asr" 0x1ac0_2800 Sf, [RD, RN, RM] 1;
        ROR "ror" 0x1ac0_2c00 Sf, [RD, RN, RM] 1;
        LSL_IMM "lsl" 0x5300_0000 Twice, [RD, RN, LeftShift] 1;
        LSR_IMM "lsr" 0x5300_0000 Twice, [RD, RN, RightShift] 1;
        ASR_IMM "asr" 0x1300_0000 Twice, [RD, RN, RightShift] 1;
        ROR_IMM "ror" 0x1380_0000 Twice, [RD, Both(Int), Rotation] 1;
        EXTR "extr" 0x1380_0000 Twice, [RD, RN, RM, Rotation] 1;
        UBFX "ubfx" 0x5300_0000 Twice, [RD, RN, SourceBits] 1;
        SBFX "sbfx" 0x1300_0000 Twice, [RD, RN, SourceBits] 1;
        BFXIL "bfxil" 0x3300_0000 Twice, [RD, RN, SourceBits] 2;
        UBFIZ "ubfiz" 0x5300_0000 Twice, [RD, RN, ResultBits] 1;
        SBFIZ "sbfiz" 0x1300_0000 Twice, [RD, RN, ResultBits] 1;
        BFI "bfi" 0x3300_0000 Twice, [RD, RN, ResultBits] 2;
        SXTB "sxtb" 0x1300_1c00 Twice, [RD, WN] 1;
        SXTH "sxth" 0x1300_3c00 Twice, [RD, WN] 1;
        SXTW "sxtw" 0x9340_7c00 Only(Size::D), [RD, WN] 1;
        RBIT "rbit" 0x5ac0_0000 Sf, [RD, RN] 1;
        REV16 "rev16" 0x5ac0_0400 Sf, [RD, RN] 1;
        REV_WORD "rev" 0x5ac0_0800 Only(Size::S), [RD, RN] 1;
        REV "rev" 0xdac0_0c00 Only(Size::D), [RD, RN] 1;
        CLZ "clz" 0x5ac0_1000 Sf, [RD, RN] 1;

        MUL "mul" 0x1b00_7c00 Sf, [RD, RN, RM] 3;
        MADD "madd" 0x1b00_0000 Sf, [RD, RN, RM, RA] 3;
        MSUB "msub" 0x1b00_8000 Sf, [RD, RN, RM, RA] 3;
        SMULL "smull" 0x9b20_7c00 Unsized, [XD, WN, WM] 3;
        UMULL "umull" 0x9ba0_7c00 Unsized, [XD, WN, WM] 3;
        SMADDL "smaddl" 0x9b20_0000 Unsized, [XD, WN, WM, XA] 3;
        UMADDL "umaddl" 0x9ba0_0000 Unsized, [XD, WN, WM, XA] 3;
        SMSUBL "smsubl" 0x9b20_8000 Unsized, [XD, WN, WM, XA] 3;
        UMSUBL "umsubl" 0x9ba0_8000 Unsized, [XD, WN, WM, XA] 3;
        SMULH "smulh" 0x9b40_7c00 Unsized, [XD, XN, XM] 4;
        UMULH "umulh" 0x9bc0_7c00 Unsized, [XD, XN, XM] 4;
        UDIV "udiv" 0x1ac0_0800 Sf, [RD, RN, RM] 12;
        SDIV "sdiv" 0x1ac0_0c00 Sf, [RD, RN, RM] 12;

        CSEL "csel" 0x1a80_0000 Sf, [RD, RN, RM, Cond(12)] 1 READS_FLAGS;
        CSINC "csinc" 0x1a80_0400 Sf, [RD, RN, RM, Cond(12)] 1 READS_FLAGS;
        CSINV "csinv" 0x5a80_0000 Sf, [RD, RN, RM, Cond(12)] 1 READS_FLAGS;
        CSNEG "csneg" 0x5a80_0400 Sf, [RD, RN, RM, Cond(12)] 1 READS_FLAGS;
        CSET "cset" 0x1a9f_07e0 Sf, [RD, NegatedCond] 1 READS_FLAGS;
        CSETM "csetm" 0x5a9f_03e0 Sf, [RD, NegatedCond] 1 READS_FLAGS;
        CCMP "ccmp" 0x7a40_0000 Sf, [RN, RM, Nzcv, Cond(12)] 1 READS_FLAGS WRITES_FLAGS;
        CCMP_IMM "ccmp" 0x7a40_0800 Sf, [RN, Imm(16, 5), Nzcv, Cond(12)] 1 READS_FLAGS WRITES_FLAGS;
        CCMN_IMM "ccmn" 0x3a40_0800 Sf, [RN, Imm(16, 5), Nzcv, Cond(12)] 1 READS_FLAGS WRITES_FLAGS;

        LDR "ldr" 0x3840_0000 Access, [RD, Address] 4 LOADS;
        LDRS "ldrs" 0x3880_0000 SignedAccess, [Reg(OtherInt, 0), Address] 4 LOADS;
        STR "str" 0x3800_0000 Access, [RD, Address] 1 STORES;
        LDR_FLOAT "ldr" 0x3c40_0000 FloatAccess, [FD, Address] 5 LOADS;
        STR_FLOAT "str" 0x3c00_0000 FloatAccess, [FD, Address] 1 STORES;
        PRFM "prfm" 0xf880_0000 Only(Size::D), [PREFETCHES, Address] 1 EFFECT;
        LDP "ldp" 0x2840_0000 Sf, [RD, RA, PairAddress] 4 LOADS;
        LDPSW "ldpsw" 0x6840_0000 Only(Size::S), [XD, XA, PairAddress] 5 LOADS;
        STP "stp" 0x2800_0000 Sf, [RD, RA, PairAddress] 1 STORES;
        LDP_FLOAT "ldp" 0x2c40_0000 FloatPair, [FD, FA, PairAddress] 5 LOADS;
        STP_FLOAT "stp" 0x2c00_0000 FloatPair, [FD, FA, PairAddress] 1 STORES;
        LDAR "ldar" 0x08df_fc00 Access, [RD, Base] 4 LOADS EFFECT;
        STLR "stlr" 0x089f_fc00 Access, [RD, Base] 1 STORES EFFECT;
        LDXR "ldxr" 0x085f_7c00 Access, [RD, Base] 4 LOADS EFFECT;
        LDAXR "ldaxr" 0x085f_fc00 Access, [RD, Base] 4 LOADS EFFECT;
        STXR "stxr" 0x0800_7c00 Access, [WM, RD, Base] 4 STORES EFFECT;
        STLXR "stlxr" 0x0800_fc00 Access, [WM, RD, Base] 4 STORES EFFECT;
        LDAXP "ldaxp" 0xc87f_8000 Unsized, [XD, XA, Base] 4 LOADS EFFECT;
        STLXP "stlxp" 0xc820_8000 Unsized, [WM, XD, XA, Base] 4 STORES EFFECT;

        B "b" 0x1400_0000 Unsized, [Target(0, 26)] 1 BARRIER;
        BL "bl" 0x9400_0000 Unsized, [Target(0, 26)] 1 CALL EFFECT LOADS STORES WRITES_FLAGS;
        B_COND "b." 0x5400_0000 Unsized, [CondSuffix, Target(5, 19)] 1 BRANCH READS_FLAGS;
        CBZ "cbz" 0x3400_0000 Sf, [RD, Target(5, 19)] 1 BRANCH;
        CBNZ "cbnz" 0x3500_0000 Sf, [RD, Target(5, 19)] 1 BRANCH;
        TBZ "tbz" 0x3600_0000 Unsized, [RD, TestBit, Target(5, 14)] 1 BRANCH;
        TBNZ "tbnz" 0x3700_0000 Unsized, [RD, TestBit, Target(5, 14)] 1 BRANCH;
        BR "br" 0xd61f_0000 Unsized, [XN] 1 BARRIER;
        BLR "blr" 0xd63f_0000 Unsized, [XN] 1 CALL EFFECT LOADS STORES WRITES_FLAGS;
        BLR_DESCRIPTOR "blr" 0xd63f_0000 Unsized, [DescriptorMark, XN] 1 CALL EFFECT WRITES_FLAGS;
        RET "ret" 0xd65f_03c0 Unsized, [] 1 BARRIER LEAVES;

        NOP "nop" 0xd503_201f Unsized, [] 1 EFFECT;
        XPACLRI "xpaclri" 0xd503_20ff Unsized, [] 1 EFFECT;
        BRK "brk" 0xd420_0000 Unsized, [Imm(5, 16)] 1 EFFECT;
        DMB "dmb" 0xd503_30bf Unsized, [BARRIERS] 1 EFFECT LOADS STORES;
        MRS "mrs" 0xd530_0000 Unsized, [XD, Named(SYSTEM_REGISTERS, 5)] 2;

        FMOV "fmov" 0x1e20_4000 Precision, [FD, FN] 2;
        FMOV_IMM "fmov" 0x1e20_1000 Precision, [FD, FloatImm] 2;
        FMOV_TO_INT "fmov" 0x1e26_0000 Twice, [RD, FN] 3;
        FMOV_FROM_INT "fmov" 0x1e27_0000 Twice, [FD, RN] 3;
        FABS "fabs" 0x1e20_c000 Precision, [FD, FN] 2;
        FNEG "fneg" 0x1e21_4000 Precision, [FD, FN] 2;
        FSQRT "fsqrt" 0x1e21_c000 Precision, [FD, FN] 15;
        FRINTN "frintn" 0x1e24_4000 Precision, [FD, FN] 3;
        FRINTP "frintp" 0x1e24_c000 Precision, [FD, FN] 3;
        FRINTM "frintm" 0x1e25_4000 Precision, [FD, FN] 3;
        FRINTZ "frintz" 0x1e25_c000 Precision, [FD, FN] 3;
        FRINTA "frinta" 0x1e26_4000 Precision, [FD, FN] 3;
        FMUL "fmul" 0x1e20_0800 Precision, [FD, FN, FM] 3;
        FDIV "fdiv" 0x1e20_1800 Precision, [FD, FN, FM] 12;
        FADD "fadd" 0x1e20_2800 Precision, [FD, FN, FM] 2;
        FSUB "fsub" 0x1e20_3800 Precision, [FD, FN, FM] 2;
        FMAX "fmax" 0x1e20_4800 Precision, [FD, FN, FM] 2;
        FMIN "fmin" 0x1e20_5800 Precision, [FD, FN, FM] 2;
        FMAXNM "fmaxnm" 0x1e20_6800 Precision, [FD, FN, FM] 2;
        FMINNM "fminnm" 0x1e20_7800 Precision, [FD, FN, FM] 2;
        FNMUL "fnmul" 0x1e20_8800 Precision, [FD, FN, FM] 3;
        FMADD "fmadd" 0x1f00_0000 Precision, [FD, FN, FM, FA] 4;
        FMSUB "fmsub" 0x1f00_8000 Precision, [FD, FN, FM, FA] 4;
        FNMADD "fnmadd" 0x1f20_0000 Precision, [FD, FN, FM, FA] 4;
        FNMSUB "fnmsub" 0x1f20_8000 Precision, [FD, FN, FM, FA] 4;
        FCMP "fcmp" 0x1e20_2000 Precision, [FN, FM] 2 WRITES_FLAGS;
        FCMP_ZERO "fcmp" 0x1e20_2008 Precision, [FN, Text("#0.0")] 2 WRITES_FLAGS;
        FCCMP "fccmp" 0x1e20_0400 Precision, [FN, FM, Nzcv, Cond(12)] 2 READS_FLAGS WRITES_FLAGS;
        FCSEL "fcsel" 0x1e20_0c00 Precision, [FD, FN, FM, Cond(12)] 2 READS_FLAGS;
        FCVT "fcvt" 0x1e22_4000 Reformat, [FD, Reg(OtherFloat, 5)] 3;
        SCVTF "scvtf" 0x1e22_0000 Conversion, [FD, Reg(OtherInt, 5)] 5;
        UCVTF "ucvtf" 0x1e23_0000 Conversion, [FD, Reg(OtherInt, 5)] 5;
        FCVTZS "fcvtzs" 0x1e38_0000 Conversion, [Reg(OtherInt, 0), FN] 4;
        FCVTZU "fcvtzu" 0x1e39_0000 Conversion, [Reg(OtherInt, 0), FN] 4;

        V_MOV "mov" 0x0ea0_1c00 Whole(BYTES), [VD, Both(Vector)] 2;
        V_AND "and" 0x0e20_1c00 Whole(BYTES), [VD, VN, VM] 2;
        V_BIC "bic" 0x0e60_1c00 Whole(BYTES), [VD, VN, VM] 2;
        V_ORR "orr" 0x0ea0_1c00 Whole(BYTES), [VD, VN, VM] 2;
        V_EOR "eor" 0x2e20_1c00 Whole(BYTES), [VD, VN, VM] 2;
        V_BSL "bsl" 0x2e60_1c00 Whole(BYTES), [VD, VN, VM] 2;
        V_MVN "mvn" 0x2e20_5800 Whole(BYTES), [VD, VN] 2;
        V_CNT "cnt" 0x0e20_5800 Whole(BYTES), [VD, VN] 2;
        V_RBIT "rbit" 0x2e60_5800 Whole(BYTES), [VD, VN] 2;
        V_MOVI "movi" 0x0f00_e400 Whole(BYTES), [VD, LaneImm] 2;
        V_MOVI_WORDS "movi" 0x0f00_0400 Whole(WORDS), [VD, LaneImm] 2;
        V_ADD "add" 0x0e20_8400 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_SUB "sub" 0x2e20_8400 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_MUL "mul" 0x0e20_9c00 Lanes(UP_TO_WORDS), [VD, VN, VM] 4;
        V_NEG "neg" 0x2e20_b800 Lanes(ANY_LANES), [VD, VN] 2;
        V_ABS "abs" 0x0e20_b800 Lanes(ANY_LANES), [VD, VN] 2;
        V_CLZ "clz" 0x2e20_4800 Lanes(UP_TO_WORDS), [VD, VN] 2;
        V_SMAX "smax" 0x0e20_6400 Lanes(UP_TO_WORDS), [VD, VN, VM] 2;
        V_SMIN "smin" 0x0e20_6c00 Lanes(UP_TO_WORDS), [VD, VN, VM] 2;
        V_UMAX "umax" 0x2e20_6400 Lanes(UP_TO_WORDS), [VD, VN, VM] 2;
        V_UMIN "umin" 0x2e20_6c00 Lanes(UP_TO_WORDS), [VD, VN, VM] 2;
        V_SQADD "sqadd" 0x0e20_0c00 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_UQADD "uqadd" 0x2e20_0c00 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_SQSUB "sqsub" 0x0e20_2c00 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_UQSUB "uqsub" 0x2e20_2c00 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_CMEQ "cmeq" 0x2e20_8c00 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_CMGT "cmgt" 0x0e20_3400 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_CMGE "cmge" 0x0e20_3c00 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_CMHI "cmhi" 0x2e20_3400 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_CMHS "cmhs" 0x2e20_3c00 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_SSHL "sshl" 0x0e20_4400 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_USHL "ushl" 0x2e20_4400 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_SHL "shl" 0x0f00_5400 Whole(ANY_LANES), [VD, VN, LaneLeftShift] 2;
        V_SSHR "sshr" 0x0f00_0400 Whole(ANY_LANES), [VD, VN, LaneRightShift] 2;
        V_USHR "ushr" 0x2f00_0400 Whole(ANY_LANES), [VD, VN, LaneRightShift] 2;
        V_REV64 "rev64" 0x0e20_0800 Lanes(UP_TO_WORDS), [VD, VN] 2;
        V_REV32 "rev32" 0x2e20_0800 Lanes(UP_TO_HALVES), [VD, VN] 2;
        V_REV16 "rev16" 0x0e20_1800 Whole(BYTES), [VD, VN] 2;
        V_UADDLV "uaddlv" 0x2e30_3800 Lanes(UP_TO_HALVES), [Reg(WideFloat, 0), VN] 4;
        V_UZP1 "uzp1" 0x0e00_1800 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_UZP2 "uzp2" 0x0e00_5800 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_TRN1 "trn1" 0x0e00_2800 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_TRN2 "trn2" 0x0e00_6800 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_ZIP1 "zip1" 0x0e00_3800 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_ZIP2 "zip2" 0x0e00_7800 Lanes(ANY_LANES), [VD, VN, VM] 2;
        V_EXT "ext" 0x2e00_0000 Whole(BYTES), [VD, VN, VM, BytePosition] 2;
        V_TBL "tbl" 0x0e00_0000 Whole(BYTES), [VD, Reg(Table, 5), VM] 2;
        V_DUP "dup" 0x0e00_0400 Whole(ANY_LANES), [VD, Lane(5)] 2;
        V_DUP_INT "dup" 0x0e00_0c00 Splat, [VD, RN] 3;
        V_DUP_SCALAR "dup" 0x5e00_0400 Element, [FD, Lane(5)] 2;
        V_INS "ins" 0x6e00_0400 Element, [Lane(0), SourceLane] 2;
        V_INS_INT "ins" 0x4e00_1c00 Element, [Lane(0), RN] 4;
        V_UMOV "umov" 0x0e00_3c00 LaneToInt, [RD, Lane(5)] 3;
        V_FADD "fadd" 0x0e20_d400 FloatLanes, [VD, VN, VM] 2;
        V_FSUB "fsub" 0x0ea0_d400 FloatLanes, [VD, VN, VM] 2;
        V_FMUL "fmul" 0x2e20_dc00 FloatLanes, [VD, VN, VM] 3;
        V_FDIV "fdiv" 0x2e20_fc00 FloatLanes, [VD, VN, VM] 14;
        V_FMLA "fmla" 0x0e20_cc00 FloatLanes, [VD, VN, VM] 4;
        V_FMAX "fmax" 0x0e20_f400 FloatLanes, [VD, VN, VM] 2;
        V_FMIN "fmin" 0x0ea0_f400 FloatLanes, [VD, VN, VM] 2;
        V_FMAXNM "fmaxnm" 0x0e20_c400 FloatLanes, [VD, VN, VM] 2;
        V_FMINNM "fminnm" 0x0ea0_c400 FloatLanes, [VD, VN, VM] 2;
        V_FCMEQ "fcmeq" 0x0e20_e400 FloatLanes, [VD, VN, VM] 2;
        V_FCMGE "fcmge" 0x2e20_e400 FloatLanes, [VD, VN, VM] 2;
        V_FCMGT "fcmgt" 0x2ea0_e400 FloatLanes, [VD, VN, VM] 2;
        V_FABS "fabs" 0x0ea0_f800 FloatLanes, [VD, VN] 2;
        V_FNEG "fneg" 0x2ea0_f800 FloatLanes, [VD, VN] 2;
        V_FSQRT "fsqrt" 0x2ea1_f800 FloatLanes, [VD, VN] 16;
        V_FRINTN "frintn" 0x0e21_8800 FloatLanes, [VD, VN] 3;
        V_FRINTP "frintp" 0x0ea1_8800 FloatLanes, [VD, VN] 3;
        V_FRINTM "frintm" 0x0e21_9800 FloatLanes, [VD, VN] 3;
        V_FRINTZ "frintz" 0x0ea1_9800 FloatLanes, [VD, VN] 3;
        V_FRINTA "frinta" 0x2e21_8800 FloatLanes, [VD, VN] 3;
        V_SCVTF "scvtf" 0x0e21_d800 FloatLanes, [VD, VN] 4;
        V_UCVTF "ucvtf" 0x2e21_d800 FloatLanes, [VD, VN] 4;
        V_FCVTZS "fcvtzs" 0x0ea1_b800 FloatLanes, [VD, VN] 4;
        V_FCVTZU "fcvtzu" 0x2ea1_b800 FloatLanes, [VD, VN] 4;
    }
    for_inline_assembly {
        ADCS "adcs" 0x3a00_0000 Sf, [RD, RN, RM];
        ANDS "ands" 0x6a00_0000 Sf, [RD, RN, Rotated];
        ANDS_IMM "ands" 0x7200_0000 Sf, [RD, RN, MaskImm];
        CLS "cls" 0x5ac0_1400 Sf, [RD, RN];
        UXTB "uxtb" 0x5300_1c00 Only(Size::S), [RD, RN];
        UXTH "uxth" 0x5300_3c00 Only(Size::S), [RD, RN];
        CINC "cinc" 0x1a80_0400 Sf, [RD, Both(Int), NegatedCond];
        CNEG "cneg" 0x5a80_0400 Sf, [RD, Both(Int), NegatedCond];
        CLREX "clrex" 0xd503_3f5f Unsized, [];
        YIELD "yield" 0xd503_203f Unsized, [];
        WFE "wfe" 0xd503_205f Unsized, [];
        WFI "wfi" 0xd503_207f Unsized, [];
        SEV "sev" 0xd503_209f Unsized, [];
        SEVL "sevl" 0xd503_20bf Unsized, [];
        HINT "hint" 0xd503_201f Unsized, [Imm(5, 7)];
        ISB "isb" 0xd503_3fdf Unsized, [];
        DSB "dsb" 0xd503_309f Unsized, [BARRIERS];
        SVC "svc" 0xd400_0001 Unsized, [Imm(5, 16)];
        MSR "msr" 0xd510_0000 Unsized, [WRITABLE_REGISTERS, XD];
    }
}
