//! Advanced SIMD: arithmetic on integer lanes.
//!
//! A row that accumulates or inserts, and the `2` form of one that narrows, has an input tied to its result.

use super::*;

const WORDS_D: Field = Reg(Words, 0);

families! {
    after float;

    Whole(BYTES), [VD, VN, VM] 2:
        V_AND "and" 0x0e20_1c00, V_BIC "bic" 0x0e60_1c00, V_ORR "orr" 0x0ea0_1c00,
        V_ORN "orn" 0x0ee0_1c00, V_EOR "eor" 0x2e20_1c00, V_BSL "bsl" 0x2e60_1c00,
        V_BIT "bit" 0x2ea0_1c00, V_BIF "bif" 0x2ee0_1c00, V_PMUL "pmul" 0x2e20_9c00;
    Whole(BYTES), [VD, VN] 2:
        V_MVN "mvn" 0x2e20_5800, V_NOT "not" 0x2e20_5800,
        V_CNT "cnt" 0x0e20_5800, V_RBIT "rbit" 0x2e60_5800;
    Lanes(ANY_LANES | SCALAR_D), [VD, VN, VM] 2:
        V_ADD "add" 0x0e20_8400, V_SUB "sub" 0x2e20_8400, V_CMTST "cmtst" 0x0e20_8c00,
        V_CMEQ "cmeq" 0x2e20_8c00, V_CMGT "cmgt" 0x0e20_3400, V_CMHI "cmhi" 0x2e20_3400,
        V_CMGE "cmge" 0x0e20_3c00, V_CMHS "cmhs" 0x2e20_3c00, V_SSHL "sshl" 0x0e20_4400,
        V_USHL "ushl" 0x2e20_4400, V_SRSHL "srshl" 0x0e20_5400, V_URSHL "urshl" 0x2e20_5400;
    Lanes(ANY_LANES | ANY_SCALAR), [VD, VN, VM] 2:
        V_SQADD "sqadd" 0x0e20_0c00, V_UQADD "uqadd" 0x2e20_0c00, V_SQSUB "sqsub" 0x0e20_2c00,
        V_UQSUB "uqsub" 0x2e20_2c00, V_SQSHL "sqshl" 0x0e20_4c00, V_UQSHL "uqshl" 0x2e20_4c00,
        V_SQRSHL "sqrshl" 0x0e20_5c00, V_UQRSHL "uqrshl" 0x2e20_5c00;
    Lanes(UP_TO_WORDS), [VD, VN, VM] 2:
        V_SHADD "shadd" 0x0e20_0400, V_UHADD "uhadd" 0x2e20_0400, V_SRHADD "srhadd" 0x0e20_1400,
        V_URHADD "urhadd" 0x2e20_1400, V_SHSUB "shsub" 0x0e20_2400, V_UHSUB "uhsub" 0x2e20_2400,
        V_SMAX "smax" 0x0e20_6400, V_UMAX "umax" 0x2e20_6400, V_SMIN "smin" 0x0e20_6c00,
        V_UMIN "umin" 0x2e20_6c00, V_SABD "sabd" 0x0e20_7400, V_UABD "uabd" 0x2e20_7400,
        V_SMAXP "smaxp" 0x0e20_a400, V_UMAXP "umaxp" 0x2e20_a400, V_SMINP "sminp" 0x0e20_ac00,
        V_UMINP "uminp" 0x2e20_ac00;
    Lanes(ANY_LANES), [VD, VN, VM] 2: V_ADDP "addp" 0x0e20_bc00;
    Lanes(UP_TO_WORDS), [VD, VN, VM] 4:
        V_MUL "mul" 0x0e20_9c00, V_MLA "mla" 0x0e20_9400, V_MLS "mls" 0x2e20_9400,
        V_SABA "saba" 0x0e20_7c00, V_UABA "uaba" 0x2e20_7c00;
    Lanes(MIDDLE | MIDDLE_SCALARS), [VD, VN, VM] 4:
        V_SQDMULH "sqdmulh" 0x0e20_b400, V_SQRDMULH "sqrdmulh" 0x2e20_b400,
        V_SQRDMLAH "sqrdmlah" 0x2e00_8400, V_SQRDMLSH "sqrdmlsh" 0x2e00_8c00;
    Lanes(ANY_LANES | SCALAR_D), [VD, VN] 2: V_ABS "abs" 0x0e20_b800, V_NEG "neg" 0x2e20_b800;
    Lanes(ANY_LANES | ANY_SCALAR), [VD, VN] 2:
        V_SQABS "sqabs" 0x0e20_7800, V_SQNEG "sqneg" 0x2e20_7800,
        V_SUQADD "suqadd" 0x0e20_3800, V_USQADD "usqadd" 0x2e20_3800;
    Lanes(UP_TO_WORDS), [VD, VN] 2: V_CLS "cls" 0x0e20_4800, V_CLZ "clz" 0x2e20_4800;
    Whole(WORDS), [VD, VN] 4: V_URECPE "urecpe" 0x0ea1_c800, V_URSQRTE "ursqrte" 0x2ea1_c800;
    Lanes(ANY_LANES | SCALAR_D), [VD, VN, Text("#0")] 2:
        V_CMGT_ZERO "cmgt" 0x0e20_8800, V_CMGE_ZERO "cmge" 0x2e20_8800, V_CMEQ_ZERO "cmeq" 0x0e20_9800,
        V_CMLE_ZERO "cmle" 0x2e20_9800, V_CMLT_ZERO "cmlt" 0x0e20_a800;

    // Sums of neighbours, and reductions.
    Lanes(UP_TO_WORDS), [Reg(Summed, 0), VN] 3:
        V_SADDLP "saddlp" 0x0e20_2800, V_UADDLP "uaddlp" 0x2e20_2800,
        V_SADALP "sadalp" 0x0e20_6800, V_UADALP "uadalp" 0x2e20_6800;
    Across, [Reg(WideFloat, 0), VN] 4: V_SADDLV "saddlv" 0x0e30_3800, V_UADDLV "uaddlv" 0x2e30_3800;
    Across, [FD, VN] 4:
        V_ADDV "addv" 0x0e31_b800, V_SMAXV "smaxv" 0x0e30_a800, V_UMAXV "umaxv" 0x2e30_a800,
        V_SMINV "sminv" 0x0e31_a800, V_UMINV "uminv" 0x2e31_a800;
    Only(Size::D), [FD, Reg(Two, 5)] 2: V_ADDP_SCALAR "addp" 0x5ef1_b800;
    Whole(BYTES), [WORDS_D, VN, VM] 3:
        V_SDOT "sdot" 0x0e80_9400, V_UDOT "udot" 0x2e80_9400, V_USDOT "usdot" 0x0e80_9c00;
    Whole(BYTES), [WORDS_D, VN, FourBytes] 3:
        V_SDOT_LANE "sdot" 0x0f80_e000, V_UDOT_LANE "udot" 0x2f80_e000,
        V_USDOT_LANE "usdot" 0x0f80_f000, V_SUDOT_LANE "sudot" 0x0f00_f000;
    Full(Size::B), [WORDS_D, VN, VM] 3:
        V_SMMLA "smmla" 0x4e80_a400, V_UMMLA "ummla" 0x6e80_a400, V_USMMLA "usmmla" 0x4e80_ac00;

    // Lanes of two sizes.
    Halves(UP_TO_WORDS), [WIDE_D, VN, VM] 2:
        V_SADDL "saddl" 0x0e20_0000, V_UADDL "uaddl" 0x2e20_0000, V_SSUBL "ssubl" 0x0e20_2000,
        V_USUBL "usubl" 0x2e20_2000, V_SABDL "sabdl" 0x0e20_7000, V_UABDL "uabdl" 0x2e20_7000;
    Halves(UP_TO_WORDS), [WIDE_D, VN, VM] 4:
        V_SABAL "sabal" 0x0e20_5000, V_UABAL "uabal" 0x2e20_5000, V_SMLAL "smlal" 0x0e20_8000,
        V_UMLAL "umlal" 0x2e20_8000, V_SMLSL "smlsl" 0x0e20_a000, V_UMLSL "umlsl" 0x2e20_a000,
        V_SMULL "smull" 0x0e20_c000, V_UMULL "umull" 0x2e20_c000;
    Halves(MIDDLE | MIDDLE_SCALARS), [WIDE_D, VN, VM] 4:
        V_SQDMLAL "sqdmlal" 0x0e20_9000, V_SQDMLSL "sqdmlsl" 0x0e20_b000, V_SQDMULL "sqdmull" 0x0e20_d000;
    Halves(BYTES | DOUBLEWORDS), [WIDE_D, VN, VM] 2: V_PMULL "pmull" 0x0e20_e000;
    Halves(UP_TO_WORDS), [WIDE_D, WIDE_N, VM] 2:
        V_SADDW "saddw" 0x0e20_1000, V_UADDW "uaddw" 0x2e20_1000,
        V_SSUBW "ssubw" 0x0e20_3000, V_USUBW "usubw" 0x2e20_3000;
    Halves(UP_TO_WORDS), [VD, WIDE_N, WIDE_M] 2:
        V_ADDHN "addhn" 0x0e20_4000, V_RADDHN "raddhn" 0x2e20_4000,
        V_SUBHN "subhn" 0x0e20_6000, V_RSUBHN "rsubhn" 0x2e20_6000;
    Halves(UP_TO_WORDS), [VD, WIDE_N] 2: V_XTN "xtn" 0x0e21_2800;
    Halves(UP_TO_WORDS | NARROW_SCALARS), [VD, WIDE_N] 4:
        V_SQXTN "sqxtn" 0x0e21_4800, V_UQXTN "uqxtn" 0x2e21_4800, V_SQXTUN "sqxtun" 0x2e21_2800;
    Halves(UP_TO_WORDS), [WIDE_D, VN, LaneWidth] 2: V_SHLL "shll" 0x2e21_3800;
    Extension, [WIDE_D, VN] 2: V_SXTL "sxtl" 0x0f00_a400, V_UXTL "uxtl" 0x2f00_a400;

    // Products with one lane.
    Lanes(MIDDLE), [VD, VN, Factor] 4:
        V_MUL_LANE "mul" 0x0f00_8000, V_MLA_LANE "mla" 0x2f00_0000, V_MLS_LANE "mls" 0x2f00_4000;
    Lanes(MIDDLE | MIDDLE_SCALARS), [VD, VN, Factor] 4:
        V_SQDMULH_LANE "sqdmulh" 0x0f00_c000, V_SQRDMULH_LANE "sqrdmulh" 0x0f00_d000,
        V_SQRDMLAH_LANE "sqrdmlah" 0x2f00_d000, V_SQRDMLSH_LANE "sqrdmlsh" 0x2f00_f000;
    Halves(MIDDLE), [WIDE_D, VN, Factor] 4:
        V_SMLAL_LANE "smlal" 0x0f00_2000, V_UMLAL_LANE "umlal" 0x2f00_2000, V_SMLSL_LANE "smlsl" 0x0f00_6000,
        V_UMLSL_LANE "umlsl" 0x2f00_6000, V_SMULL_LANE "smull" 0x0f00_a000, V_UMULL_LANE "umull" 0x2f00_a000;
    Halves(MIDDLE | MIDDLE_SCALARS), [WIDE_D, VN, Factor] 4:
        V_SQDMLAL_LANE "sqdmlal" 0x0f00_3000, V_SQDMLSL_LANE "sqdmlsl" 0x0f00_7000,
        V_SQDMULL_LANE "sqdmull" 0x0f00_b000;

    // Shifts by an immediate.
    Whole(ANY_LANES | SCALAR_D), [VD, VN, LaneRightShift] 2:
        V_SSHR "sshr" 0x0f00_0400, V_USHR "ushr" 0x2f00_0400, V_SRI "sri" 0x2f00_4400;
    Whole(ANY_LANES | SCALAR_D), [VD, VN, LaneRightShift] 4:
        V_SSRA "ssra" 0x0f00_1400, V_USRA "usra" 0x2f00_1400, V_SRSHR "srshr" 0x0f00_2400,
        V_URSHR "urshr" 0x2f00_2400, V_SRSRA "srsra" 0x0f00_3400, V_URSRA "ursra" 0x2f00_3400;
    Whole(ANY_LANES | SCALAR_D), [VD, VN, LaneLeftShift] 2: V_SHL "shl" 0x0f00_5400, V_SLI "sli" 0x2f00_5400;
    Whole(ANY_LANES | ANY_SCALAR), [VD, VN, LaneLeftShift] 4:
        V_SQSHL_IMM "sqshl" 0x0f00_7400, V_UQSHL_IMM "uqshl" 0x2f00_7400, V_SQSHLU "sqshlu" 0x2f00_6400;
    ShiftedHalves(UP_TO_WORDS), [WIDE_D, VN, LaneLeftShift] 2: V_SSHLL "sshll" 0x0f00_a400, V_USHLL "ushll" 0x2f00_a400;
    ShiftedHalves(UP_TO_WORDS), [VD, WIDE_N, LaneRightShift] 2: V_SHRN "shrn" 0x0f00_8400, V_RSHRN "rshrn" 0x0f00_8c00;
    ShiftedHalves(UP_TO_WORDS | NARROW_SCALARS), [VD, WIDE_N, LaneRightShift] 4:
        V_SQSHRN "sqshrn" 0x0f00_9400, V_UQSHRN "uqshrn" 0x2f00_9400, V_SQRSHRN "sqrshrn" 0x0f00_9c00,
        V_UQRSHRN "uqrshrn" 0x2f00_9c00, V_SQSHRUN "sqshrun" 0x2f00_8400, V_SQRSHRUN "sqrshrun" 0x2f00_8c00;
}
