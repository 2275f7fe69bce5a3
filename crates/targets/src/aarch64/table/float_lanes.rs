//! Advanced SIMD: arithmetic on float lanes, and conversions.

use super::*;

const SUM_D: Field = Reg(Summed, 0);
const HALF_N: Field = Reg(Halved, 5);

families! {
    after lanes;

    FloatBinary(FLOATS), [VD, VN, VM] 2:
        V_FADD "fadd" 0x0e20_d400, V_FSUB "fsub" 0x0ea0_d400, V_FADDP "faddp" 0x2e20_d400,
        V_FMAX "fmax" 0x0e20_f400, V_FMIN "fmin" 0x0ea0_f400, V_FMAXNM "fmaxnm" 0x0e20_c400,
        V_FMINNM "fminnm" 0x0ea0_c400, V_FMAXP "fmaxp" 0x2e20_f400, V_FMINP "fminp" 0x2ea0_f400,
        V_FMAXNMP "fmaxnmp" 0x2e20_c400, V_FMINNMP "fminnmp" 0x2ea0_c400;
    FloatBinary(FLOATS), [VD, VN, VM] 3: V_FMUL "fmul" 0x2e20_dc00;
    FloatBinary(FLOATS), [VD, VN, VM] 4: V_FMLA "fmla" 0x0e20_cc00, V_FMLS "fmls" 0x0ea0_cc00;
    FloatBinary(FLOATS), [VD, VN, VM] 14: V_FDIV "fdiv" 0x2e20_fc00;
    FloatBinary(FLOATS | FLOAT_SCALARS), [VD, VN, VM] 2:
        V_FCMEQ "fcmeq" 0x0e20_e400, V_FCMGE "fcmge" 0x2e20_e400, V_FCMGT "fcmgt" 0x2ea0_e400,
        V_FACGE "facge" 0x2e20_ec00, V_FACGT "facgt" 0x2ea0_ec00, V_FABD "fabd" 0x2ea0_d400;
    FloatBinary(FLOATS | FLOAT_SCALARS), [VD, VN, VM] 4:
        V_FMULX "fmulx" 0x0e20_dc00, V_FRECPS "frecps" 0x0e20_fc00, V_FRSQRTS "frsqrts" 0x0ea0_fc00;
    FloatProduct, [VD, VN, Factor] 4:
        V_FMLA_LANE "fmla" 0x0f80_1000, V_FMLS_LANE "fmls" 0x0f80_5000,
        V_FMUL_LANE "fmul" 0x0f80_9000, V_FMULX_LANE "fmulx" 0x2f80_9000;
    Whole(HALVES), [SUM_D, HALF_N, Reg(Halved, 16)] 4:
        V_FMLAL "fmlal" 0x0e20_ec00, V_FMLAL2 "fmlal2" 0x2e20_cc00,
        V_FMLSL "fmlsl" 0x0ea0_ec00, V_FMLSL2 "fmlsl2" 0x2ea0_cc00;
    Whole(HALVES), [SUM_D, HALF_N, Factor] 4:
        V_FMLAL_LANE "fmlal" 0x0f80_0000, V_FMLAL2_LANE "fmlal2" 0x2f80_8000,
        V_FMLSL_LANE "fmlsl" 0x0f80_4000, V_FMLSL2_LANE "fmlsl2" 0x2f80_c000;

    FloatUnary(FLOATS), [VD, VN] 2: V_FABS "fabs" 0x0ea0_f800, V_FNEG "fneg" 0x2ea0_f800;
    FloatUnary(FLOATS), [VD, VN] 16: V_FSQRT "fsqrt" 0x2ea1_f800;
    FloatUnary(FLOATS), [VD, VN] 3:
        V_FRINTN "frintn" 0x0e21_8800, V_FRINTP "frintp" 0x0ea1_8800, V_FRINTM "frintm" 0x0e21_9800,
        V_FRINTZ "frintz" 0x0ea1_9800, V_FRINTA "frinta" 0x2e21_8800, V_FRINTX "frintx" 0x2e21_9800,
        V_FRINTI "frinti" 0x2ea1_9800;
    FloatUnary(FLOATS | FLOAT_SCALARS), [VD, VN] 3: V_FRECPE "frecpe" 0x0ea1_d800, V_FRSQRTE "frsqrte" 0x2ea1_d800;
    FloatUnary(FLOAT_SCALARS), [VD, VN] 3: V_FRECPX "frecpx" 0x0ea1_f800;
    FloatUnary(FLOATS | FLOAT_SCALARS), [VD, VN, Text("#0.0")] 2:
        V_FCMGT_ZERO "fcmgt" 0x0ea0_c800, V_FCMGE_ZERO "fcmge" 0x2ea0_c800, V_FCMEQ_ZERO "fcmeq" 0x0ea0_d800,
        V_FCMLE_ZERO "fcmle" 0x2ea0_d800, V_FCMLT_ZERO "fcmlt" 0x0ea0_e800;
    FloatUnary(WORDS | DOUBLEWORDS), [VD, VN] 3:
        V_FRINT32Z "frint32z" 0x0e21_e800, V_FRINT32X "frint32x" 0x2e21_e800,
        V_FRINT64Z "frint64z" 0x0e21_f800, V_FRINT64X "frint64x" 0x2e21_f800;

    // Complex numbers, with the second operand turned by an angle.
    Lanes(FLOATS), [VD, VN, VM, Text("#90")] 2: V_FCADD_90 "fcadd" 0x2e00_e400;
    Lanes(FLOATS), [VD, VN, VM, Text("#270")] 2: V_FCADD_270 "fcadd" 0x2e00_f400;
    Lanes(FLOATS), [VD, VN, VM, Text("#0")] 4: V_FCMLA_0 "fcmla" 0x2e00_c400;
    Lanes(FLOATS), [VD, VN, VM, Text("#90")] 4: V_FCMLA_90 "fcmla" 0x2e00_cc00;
    Lanes(FLOATS), [VD, VN, VM, Text("#180")] 4: V_FCMLA_180 "fcmla" 0x2e00_d400;
    Lanes(FLOATS), [VD, VN, VM, Text("#270")] 4: V_FCMLA_270 "fcmla" 0x2e00_dc00;

    FloatAcross, [FD, VN] 6:
        V_FMAXV "fmaxv" 0x2e30_f800, V_FMINV "fminv" 0x2eb0_f800,
        V_FMAXNMV "fmaxnmv" 0x2e30_c800, V_FMINNMV "fminnmv" 0x2eb0_c800;
    FloatTwo, [FD, Reg(Two, 5)] 2:
        V_FADDP_SCALAR "faddp" 0x7e30_d800, V_FMAXP_SCALAR "fmaxp" 0x7e30_f800, V_FMINP_SCALAR "fminp" 0x7eb0_f800,
        V_FMAXNMP_SCALAR "fmaxnmp" 0x7e30_c800, V_FMINNMP_SCALAR "fminnmp" 0x7eb0_c800;

    FloatUnary(FLOATS | FLOAT_SCALARS), [VD, VN] 4:
        V_SCVTF "scvtf" 0x0e21_d800, V_UCVTF "ucvtf" 0x2e21_d800, V_FCVTZS "fcvtzs" 0x0ea1_b800,
        V_FCVTZU "fcvtzu" 0x2ea1_b800, V_FCVTNS "fcvtns" 0x0e21_a800, V_FCVTNU "fcvtnu" 0x2e21_a800,
        V_FCVTPS "fcvtps" 0x0ea1_a800, V_FCVTPU "fcvtpu" 0x2ea1_a800, V_FCVTMS "fcvtms" 0x0e21_b800,
        V_FCVTMU "fcvtmu" 0x2e21_b800, V_FCVTAS "fcvtas" 0x0e21_c800, V_FCVTAU "fcvtau" 0x2e21_c800;
    Whole(FLOATS | FLOAT_SCALARS), [VD, VN, LaneRightShift] 4:
        V_SCVTF_FIXED "scvtf" 0x0f00_e400, V_UCVTF_FIXED "ucvtf" 0x2f00_e400,
        V_FCVTZS_FIXED "fcvtzs" 0x0f00_fc00, V_FCVTZU_FIXED "fcvtzu" 0x2f00_fc00;
    FloatHalves(MIDDLE), [WIDE_D, VN] 4: V_FCVTL "fcvtl" 0x0e21_7800;
    FloatHalves(MIDDLE), [VD, WIDE_N] 4: V_FCVTN "fcvtn" 0x0e21_6800;
    FloatHalves(WORDS | SCALAR_S), [VD, WIDE_N] 4: V_FCVTXN "fcvtxn" 0x2e21_6800;
}
