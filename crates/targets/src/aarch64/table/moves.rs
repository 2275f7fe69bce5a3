//! Advanced SIMD: immediates, permutations, and moves of single lanes.

use super::*;

families! {
    after float_lanes;

    Whole(BYTES), [VD, Both(Vector)] 2: V_MOV "mov" 0x0ea0_1c00;
    Whole(BYTES), [VD, LaneImm] 2: V_MOVI "movi" 0x0f00_e400;
    Whole(MIDDLE), [VD, ShiftedLaneImm] 2:
        V_MOVI_SHIFTED "movi" 0x0f00_0400, V_MVNI "mvni" 0x2f00_0400,
        V_ORR_IMM "orr" 0x0f00_1400, V_BIC_IMM "bic" 0x2f00_1400;
    Whole(WORDS), [VD, FilledLaneImm] 2: V_MOVI_FILLED "movi" 0x0f00_c400, V_MVNI_FILLED "mvni" 0x2f00_c400;
    Full(Size::D), [VD, ByteMask] 2: V_MOVI_MASK "movi" 0x6f00_e400;
    Only(Size::D), [FD, ByteMask] 2: V_MOVI_MASK_SCALAR "movi" 0x2f00_e400;
    Whole(FLOATS), [VD, LaneFloatImm] 2: V_FMOV_IMM "fmov" 0x0f00_f400;

    Lanes(UP_TO_WORDS), [VD, VN] 2: V_REV64 "rev64" 0x0e20_0800;
    Lanes(BYTES | HALVES), [VD, VN] 2: V_REV32 "rev32" 0x2e20_0800;
    Whole(BYTES), [VD, VN] 2: V_REV16 "rev16" 0x0e20_1800;
    Lanes(ANY_LANES), [VD, VN, VM] 2:
        V_UZP1 "uzp1" 0x0e00_1800, V_TRN1 "trn1" 0x0e00_2800, V_ZIP1 "zip1" 0x0e00_3800,
        V_UZP2 "uzp2" 0x0e00_5800, V_TRN2 "trn2" 0x0e00_6800, V_ZIP2 "zip2" 0x0e00_7800;
    Whole(BYTES), [VD, VN, VM, BytePosition] 2: V_EXT "ext" 0x2e00_0000;
    Whole(BYTES), [VD, List(Table, 5, 1), VM] 2: V_TBL "tbl" 0x0e00_0000, V_TBX "tbx" 0x0e00_1000;
    Whole(BYTES), [VD, List(Table, 5, 2), VM] 2: V_TBL_X2 "tbl" 0x0e00_2000, V_TBX_X2 "tbx" 0x0e00_3000;
    Whole(BYTES), [VD, List(Table, 5, 3), VM] 4: V_TBL_X3 "tbl" 0x0e00_4000, V_TBX_X3 "tbx" 0x0e00_5000;
    Whole(BYTES), [VD, List(Table, 5, 4), VM] 4: V_TBL_X4 "tbl" 0x0e00_6000, V_TBX_X4 "tbx" 0x0e00_7000;

    Whole(ANY_LANES), [VD, Lane(5)] 2: V_DUP "dup" 0x0e00_0400;
    Splat, [VD, RN] 3: V_DUP_INT "dup" 0x0e00_0c00;
    Element, [FD, Lane(5)] 2: V_DUP_SCALAR "dup" 0x5e00_0400;
    Element, [Lane(0), SourceLane] 2: V_INS "ins" 0x6e00_0400;
    Element, [Lane(0), RN] 4: V_INS_INT "ins" 0x4e00_1c00;
    LaneToInt, [RD, Lane(5)] 3: V_UMOV "umov" 0x0e00_3c00;
    SignedLaneToInt, [Reg(OtherInt, 0), Lane(5)] 3: V_SMOV "smov" 0x0e00_2c00;
}
