//! Loads, stores and atomic updates.

use super::*;

#[rustfmt::skip]
const PREFETCHES: Field = Named(&[
    ("pldl1keep", 0), ("pldl1strm", 1), ("pldl2keep", 2), ("pldl3keep", 4),
    ("pstl1keep", 16), ("pstl1strm", 17), ("pstl2keep", 18), ("pstl3keep", 20),
], 0);

families! {
    after integer;

    Access, [RD, Address] 4 LOADS: LDR "ldr" 0x3840_0000;
    SignedAccess, [Reg(OtherInt, 0), Address] 4 LOADS: LDRS "ldrs" 0x3880_0000;
    Access, [RD, Address] 1 STORES: STR "str" 0x3800_0000;
    FloatAccess, [FD, Address] 5 LOADS: LDR_FLOAT "ldr" 0x3c40_0000;
    FloatAccess, [FD, Address] 1 STORES: STR_FLOAT "str" 0x3c00_0000;
    Only(Size::D), [PREFETCHES, Address] 1 EFFECT: PRFM "prfm" 0xf880_0000;
    Sf, [RD, RA, PairAddress] 4 LOADS: LDP "ldp" 0x2840_0000;
    Only(Size::S), [XD, XA, PairAddress] 5 LOADS: LDPSW "ldpsw" 0x6840_0000;
    Sf, [RD, RA, PairAddress] 1 STORES: STP "stp" 0x2800_0000;
    FloatPair, [FD, FA, PairAddress] 5 LOADS: LDP_FLOAT "ldp" 0x2c40_0000;
    FloatPair, [FD, FA, PairAddress] 1 STORES: STP_FLOAT "stp" 0x2c00_0000;
    Access, [RD, Base] 4 LOADS EFFECT: LDAR "ldar" 0x08df_fc00;
    Access, [RD, Base] 1 STORES EFFECT: STLR "stlr" 0x089f_fc00;
    Access, [RD, Base] 4 LOADS EFFECT: LDXR "ldxr" 0x085f_7c00, LDAXR "ldaxr" 0x085f_fc00;
    Access, [WM, RD, Base] 4 STORES EFFECT: STXR "stxr" 0x0800_7c00, STLXR "stlxr" 0x0800_fc00;
    Unsized, [XD, XA, Base] 4 LOADS EFFECT: LDAXP "ldaxp" 0xc87f_8000;
    Unsized, [WM, XD, XA, Base] 4 STORES EFFECT: STLXP "stlxp" 0xc820_8000;
    Access, [RD, Base] 4 LOADS EFFECT: LDAPR "ldapr" 0x38bf_c000;

    // The Large System Extensions. A comparison's expected value is tied to its result.
    Update, [OldAndOperand, Base] 8 LOADS STORES EFFECT:
        LDADD "ldadd" 0x3820_0000, LDCLR "ldclr" 0x3820_1000, LDEOR "ldeor" 0x3820_2000,
        LDSET "ldset" 0x3820_3000, LDSMAX "ldsmax" 0x3820_4000, LDSMIN "ldsmin" 0x3820_5000,
        LDUMAX "ldumax" 0x3820_6000, LDUMIN "ldumin" 0x3820_7000, SWP "swp" 0x3820_8000;
    Exchange, [RM, RD, Base] 8 LOADS STORES EFFECT: CAS "cas" 0x08a0_7c00;
    PairExchange, [EvenPair(16), EvenPair(0), Base] 8 LOADS STORES EFFECT: CASP "casp" 0x0820_7c00;

    // A load of one lane keeps the others, so each of its registers is tied to an input.
    Registers, [List(Vector, 0, 1), ListAddress] 7 LOADS: V_LD1 "ld1" 0x0c40_7000;
    Registers, [List(Vector, 0, 2), ListAddress] 7 LOADS: V_LD1_X2 "ld1" 0x0c40_a000;
    Structures, [List(Vector, 0, 2), ListAddress] 7 LOADS: V_LD2 "ld2" 0x0c40_8000;
    Registers, [List(Vector, 0, 3), ListAddress] 7 LOADS: V_LD1_X3 "ld1" 0x0c40_6000;
    Structures, [List(Vector, 0, 3), ListAddress] 7 LOADS: V_LD3 "ld3" 0x0c40_4000;
    Registers, [List(Vector, 0, 4), ListAddress] 7 LOADS: V_LD1_X4 "ld1" 0x0c40_2000;
    Structures, [List(Vector, 0, 4), ListAddress] 7 LOADS: V_LD4 "ld4" 0x0c40_0000;
    OneLane, [LaneList(1), ListAddress] 7 LOADS: V_LD1_LANE "ld1" 0x0d40_0000;
    OneLane, [LaneList(2), ListAddress] 7 LOADS: V_LD2_LANE "ld2" 0x0d60_0000;
    OneLane, [LaneList(3), ListAddress] 7 LOADS: V_LD3_LANE "ld3" 0x0d40_2000;
    OneLane, [LaneList(4), ListAddress] 7 LOADS: V_LD4_LANE "ld4" 0x0d60_2000;
    Replicated, [List(Vector, 0, 1), ListAddress] 7 LOADS: V_LD1R "ld1r" 0x0d40_c000;
    Replicated, [List(Vector, 0, 2), ListAddress] 7 LOADS: V_LD2R "ld2r" 0x0d60_c000;
    Replicated, [List(Vector, 0, 3), ListAddress] 7 LOADS: V_LD3R "ld3r" 0x0d40_e000;
    Replicated, [List(Vector, 0, 4), ListAddress] 7 LOADS: V_LD4R "ld4r" 0x0d60_e000;

    Registers, [List(Vector, 0, 1), ListAddress] 2 STORES: V_ST1 "st1" 0x0c00_7000;
    Registers, [List(Vector, 0, 2), ListAddress] 2 STORES: V_ST1_X2 "st1" 0x0c00_a000;
    Structures, [List(Vector, 0, 2), ListAddress] 2 STORES: V_ST2 "st2" 0x0c00_8000;
    Registers, [List(Vector, 0, 3), ListAddress] 2 STORES: V_ST1_X3 "st1" 0x0c00_6000;
    Structures, [List(Vector, 0, 3), ListAddress] 2 STORES: V_ST3 "st3" 0x0c00_4000;
    Registers, [List(Vector, 0, 4), ListAddress] 2 STORES: V_ST1_X4 "st1" 0x0c00_2000;
    Structures, [List(Vector, 0, 4), ListAddress] 2 STORES: V_ST4 "st4" 0x0c00_0000;
    OneLane, [LaneList(1), ListAddress] 2 STORES: V_ST1_LANE "st1" 0x0d00_0000;
    OneLane, [LaneList(2), ListAddress] 2 STORES: V_ST2_LANE "st2" 0x0d20_0000;
    OneLane, [LaneList(3), ListAddress] 2 STORES: V_ST3_LANE "st3" 0x0d00_2000;
    OneLane, [LaneList(4), ListAddress] 2 STORES: V_ST4_LANE "st4" 0x0d20_2000;
}
