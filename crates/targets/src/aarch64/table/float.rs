//! Scalar floating point.

use super::*;

const OTHER_D: Field = Reg(OtherInt, 0);
const OTHER_N: Field = Reg(OtherInt, 5);

families! {
    after control;

    Precision, [FD, FN] 2: FMOV "fmov" 0x1e20_4000;
    Precision, [FD, FloatImm] 2: FMOV_IMM "fmov" 0x1e20_1000;
    Twice, [RD, FN] 3: FMOV_TO_INT "fmov" 0x1e26_0000;
    Twice, [FD, RN] 3: FMOV_FROM_INT "fmov" 0x1e27_0000;
    Precision, [FD, FN] 2: FABS "fabs" 0x1e20_c000, FNEG "fneg" 0x1e21_4000;
    Precision, [FD, FN] 15: FSQRT "fsqrt" 0x1e21_c000;
    Precision, [FD, FN] 3:
        FRINTN "frintn" 0x1e24_4000, FRINTP "frintp" 0x1e24_c000, FRINTM "frintm" 0x1e25_4000,
        FRINTZ "frintz" 0x1e25_c000, FRINTA "frinta" 0x1e26_4000;
    Precision, [FD, FN, FM] 3: FMUL "fmul" 0x1e20_0800;
    Precision, [FD, FN, FM] 12: FDIV "fdiv" 0x1e20_1800;
    Precision, [FD, FN, FM] 2:
        FADD "fadd" 0x1e20_2800, FSUB "fsub" 0x1e20_3800, FMAX "fmax" 0x1e20_4800,
        FMIN "fmin" 0x1e20_5800, FMAXNM "fmaxnm" 0x1e20_6800, FMINNM "fminnm" 0x1e20_7800;
    Precision, [FD, FN, FM] 3: FNMUL "fnmul" 0x1e20_8800;
    Precision, [FD, FN, FM, FA] 4:
        FMADD "fmadd" 0x1f00_0000, FMSUB "fmsub" 0x1f00_8000, FNMADD "fnmadd" 0x1f20_0000,
        FNMSUB "fnmsub" 0x1f20_8000;
    Precision, [FN, FM] 2 WRITES_FLAGS: FCMP "fcmp" 0x1e20_2000;
    Precision, [FN, Text("#0.0")] 2 WRITES_FLAGS: FCMP_ZERO "fcmp" 0x1e20_2008;
    Precision, [FN, FM, Nzcv, Cond(12)] 2 READS_FLAGS WRITES_FLAGS: FCCMP "fccmp" 0x1e20_0400;
    Precision, [FD, FN, FM, Cond(12)] 2 READS_FLAGS: FCSEL "fcsel" 0x1e20_0c00;
    Reformat, [FD, Reg(OtherFloat, 5)] 3: FCVT "fcvt" 0x1e22_4000;
    Conversion, [FD, OTHER_N] 5: SCVTF "scvtf" 0x1e22_0000, UCVTF "ucvtf" 0x1e23_0000;
    Conversion, [OTHER_D, FN] 4: FCVTZS "fcvtzs" 0x1e38_0000, FCVTZU "fcvtzu" 0x1e39_0000;
    Conversion, [OTHER_D, FN] 4:
        FCVTNS "fcvtns" 0x1e20_0000, FCVTNU "fcvtnu" 0x1e21_0000, FCVTAS "fcvtas" 0x1e24_0000,
        FCVTAU "fcvtau" 0x1e25_0000, FCVTPS "fcvtps" 0x1e28_0000, FCVTPU "fcvtpu" 0x1e29_0000,
        FCVTMS "fcvtms" 0x1e30_0000, FCVTMU "fcvtmu" 0x1e31_0000;
    Conversion, [FD, OTHER_N, FractionBits] 5: SCVTF_FIXED "scvtf" 0x1e02_0000, UCVTF_FIXED "ucvtf" 0x1e03_0000;
    Conversion, [OTHER_D, FN, FractionBits] 4: FCVTZS_FIXED "fcvtzs" 0x1e18_0000, FCVTZU_FIXED "fcvtzu" 0x1e19_0000;
    Precision, [FD, FN] 3: FRINTX "frintx" 0x1e27_4000, FRINTI "frinti" 0x1e27_c000;
    SingleOrDouble, [FD, FN] 3:
        FRINT32Z "frint32z" 0x1e28_4000, FRINT32X "frint32x" 0x1e28_c000,
        FRINT64Z "frint64z" 0x1e29_4000, FRINT64X "frint64x" 0x1e29_c000;
    Only(Size::D), [Reg(Word, 0), FN] 4 WRITES_FLAGS: FJCVTZS "fjcvtzs" 0x1e7e_0000;
    Only(Size::H), [RD, FN] 3: FMOV_HALF_TO_INT "fmov" 0x1ee6_0000;
    Only(Size::H), [FD, RN] 3: FMOV_HALF_FROM_INT "fmov" 0x1ee7_0000;
}
