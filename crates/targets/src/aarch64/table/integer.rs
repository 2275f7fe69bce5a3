//! Arithmetic in the general registers.

use super::*;

const WD: Field = Reg(Word, 0);

families! {
    after sequences;

    Sf, [RD, RN, Shifted] 1: ADD "add" 0x0b00_0000;
    Sf, [RD, RN, Shifted] 1 WRITES_FLAGS: ADDS "adds" 0x2b00_0000;
    Sf, [RD, RN, Shifted] 1: SUB "sub" 0x4b00_0000;
    Sf, [RD, RN, Shifted] 1 WRITES_FLAGS: SUBS "subs" 0x6b00_0000;
    Sf, [RD, Shifted] 1: NEG "neg" 0x4b00_03e0;
    Sf, [RN, Shifted] 1 WRITES_FLAGS: CMP "cmp" 0x6b00_001f, CMN "cmn" 0x2b00_001f;
    Sf, [RD_SP, RN_SP, AddImm] 1: ADD_IMM "add" 0x1100_0000;
    Sf, [RD, RN_SP, AddImm] 1 WRITES_FLAGS: ADDS_IMM "adds" 0x3100_0000;
    Sf, [RD_SP, RN_SP, AddImm] 1: SUB_IMM "sub" 0x5100_0000;
    Sf, [RD, RN_SP, AddImm] 1 WRITES_FLAGS: SUBS_IMM "subs" 0x7100_0000;
    Sf, [RN_SP, AddImm] 1 WRITES_FLAGS: CMP_IMM "cmp" 0x7100_001f, CMN_IMM "cmn" 0x3100_001f;
    Sf, [RD_SP, RN_SP, Extended] 2: ADD_EXT "add" 0x0b20_0000, SUB_EXT "sub" 0x4b20_0000;
    Sf, [RN_SP, Extended] 2 WRITES_FLAGS: CMP_EXT "cmp" 0x6b20_001f;
    Sf, [RD, RN, RM] 1 READS_FLAGS: ADC "adc" 0x1a00_0000, SBC "sbc" 0x5a00_0000;
    Sf, [RD, RN, RM] 1 READS_FLAGS WRITES_FLAGS: SBCS "sbcs" 0x7a00_0000;

    Sf, [RD, RN, Rotated] 1:
        AND "and" 0x0a00_0000, BIC "bic" 0x0a20_0000, ORR "orr" 0x2a00_0000,
        ORN "orn" 0x2a20_0000, EOR "eor" 0x4a00_0000, EON "eon" 0x4a20_0000;
    Sf, [RN, Rotated] 1 WRITES_FLAGS: TST "tst" 0x6a00_001f;
    Sf, [RD, Rotated] 1: MVN "mvn" 0x2a20_03e0;
    Sf, [RD, RM] 1: MOV "mov" 0x2a00_03e0;
    Sf, [RD_SP, RN, MaskImm] 1: AND_IMM "and" 0x1200_0000, ORR_IMM "orr" 0x3200_0000, EOR_IMM "eor" 0x5200_0000;
    Sf, [RN, MaskImm] 1 WRITES_FLAGS: TST_IMM "tst" 0x7200_001f;
    Sf, [RD, WideImm] 1: MOVN "movn" 0x1280_0000, MOVZ "movz" 0x5280_0000, MOVK "movk" 0x7280_0000;
    Unsized, [XD, Page] 1: ADRP "adrp" 0x9000_0000;

    Sf, [RD, RN, RM] 1: LSL "lsl" 0x1ac0_2000, LSR "lsr" 0x1ac0_2400, ASR "asr" 0x1ac0_2800, ROR "ror" 0x1ac0_2c00;
    Twice, [RD, RN, LeftShift] 1: LSL_IMM "lsl" 0x5300_0000;
    Twice, [RD, RN, RightShift] 1: LSR_IMM "lsr" 0x5300_0000, ASR_IMM "asr" 0x1300_0000;
    Twice, [RD, Both(Int), Rotation] 1: ROR_IMM "ror" 0x1380_0000;
    Twice, [RD, RN, RM, Rotation] 1: EXTR "extr" 0x1380_0000;
    Twice, [RD, RN, SourceBits] 1: UBFX "ubfx" 0x5300_0000, SBFX "sbfx" 0x1300_0000;
    Twice, [RD, RN, SourceBits] 2: BFXIL "bfxil" 0x3300_0000;
    Twice, [RD, RN, ResultBits] 1: UBFIZ "ubfiz" 0x5300_0000, SBFIZ "sbfiz" 0x1300_0000;
    Twice, [RD, RN, ResultBits] 2: BFI "bfi" 0x3300_0000;
    Twice, [RD, WN] 1: SXTB "sxtb" 0x1300_1c00, SXTH "sxth" 0x1300_3c00;
    Only(Size::D), [RD, WN] 1: SXTW "sxtw" 0x9340_7c00;
    Sf, [RD, RN] 1: RBIT "rbit" 0x5ac0_0000, REV16 "rev16" 0x5ac0_0400;
    Only(Size::S), [RD, RN] 1: REV_WORD "rev" 0x5ac0_0800;
    Only(Size::D), [RD, RN] 1: REV "rev" 0xdac0_0c00;
    Sf, [RD, RN] 1: CLZ "clz" 0x5ac0_1000;

    Sf, [RD, RN, RM] 3: MUL "mul" 0x1b00_7c00;
    Sf, [RD, RN, RM, RA] 3: MADD "madd" 0x1b00_0000, MSUB "msub" 0x1b00_8000;
    Unsized, [XD, WN, WM] 3: SMULL "smull" 0x9b20_7c00, UMULL "umull" 0x9ba0_7c00;
    Unsized, [XD, WN, WM, XA] 3:
        SMADDL "smaddl" 0x9b20_0000, UMADDL "umaddl" 0x9ba0_0000, SMSUBL "smsubl" 0x9b20_8000,
        UMSUBL "umsubl" 0x9ba0_8000;
    Unsized, [XD, XN, XM] 4: SMULH "smulh" 0x9b40_7c00, UMULH "umulh" 0x9bc0_7c00;
    Sf, [RD, RN, RM] 12: UDIV "udiv" 0x1ac0_0800, SDIV "sdiv" 0x1ac0_0c00;

    Sf, [RD, RN, RM, Cond(12)] 1 READS_FLAGS:
        CSEL "csel" 0x1a80_0000, CSINC "csinc" 0x1a80_0400, CSINV "csinv" 0x5a80_0000,
        CSNEG "csneg" 0x5a80_0400;
    Sf, [RD, NegatedCond] 1 READS_FLAGS: CSET "cset" 0x1a9f_07e0, CSETM "csetm" 0x5a9f_03e0;
    Sf, [RN, RM, Nzcv, Cond(12)] 1 READS_FLAGS WRITES_FLAGS: CCMP "ccmp" 0x7a40_0000;
    Sf, [RN, Imm(16, 5), Nzcv, Cond(12)] 1 READS_FLAGS WRITES_FLAGS:
        CCMP_IMM "ccmp" 0x7a40_0800, CCMN_IMM "ccmn" 0x3a40_0800;

    Sf, [RD, RN, RM] 1 READS_FLAGS WRITES_FLAGS: ADCS "adcs" 0x3a00_0000;
    Sf, [RD, RN, Rotated] 1 WRITES_FLAGS: ANDS "ands" 0x6a00_0000;
    Sf, [RD, RN, MaskImm] 1 WRITES_FLAGS: ANDS_IMM "ands" 0x7200_0000;
    Sf, [RD, RN] 1: CLS "cls" 0x5ac0_1400;
    Only(Size::S), [RD, RN] 1: UXTB "uxtb" 0x5300_1c00, UXTH "uxth" 0x5300_3c00;
    Sf, [RD, Both(Int), NegatedCond] 1 READS_FLAGS: CINC "cinc" 0x1a80_0400, CNEG "cneg" 0x5a80_0400;

    Unsized, [WD, WN, WM] 2:
        CRC32B "crc32b" 0x1ac0_4000, CRC32H "crc32h" 0x1ac0_4400, CRC32W "crc32w" 0x1ac0_4800,
        CRC32CB "crc32cb" 0x1ac0_5000, CRC32CH "crc32ch" 0x1ac0_5400, CRC32CW "crc32cw" 0x1ac0_5800;
    Unsized, [WD, WN, XM] 2: CRC32X "crc32x" 0x9ac0_4c00, CRC32CX "crc32cx" 0x9ac0_5c00;
}
