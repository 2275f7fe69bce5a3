//! The table of AArch64's intrinsics. Their names are LLVM's, where it has one.

use super::Slot::{self, *};
use super::{Arrangements, Row, Shape, reach};
use crate::{Features, Type};

/// Hands the table to the macro `$reader`, so that the back end finds each row's instruction in this same list. A line is
///
/// ```text
/// arrangements [results] [operands] [extensions]: "name" INSTRUCTION, "name" INSTRUCTION;
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! aarch64_intrinsics {
    ($reader:ident) => {
        $reader! {
            ORDINARY [Base] [Base, Base] []:
                "neon.shadd" V_SHADD, "neon.uhadd" V_UHADD, "neon.srhadd" V_SRHADD, "neon.urhadd" V_URHADD,
                "neon.shsub" V_SHSUB, "neon.uhsub" V_UHSUB, "neon.sabd" V_SABD, "neon.uabd" V_UABD,
                "neon.smaxp" V_SMAXP, "neon.umaxp" V_UMAXP, "neon.sminp" V_SMINP, "neon.uminp" V_UMINP;
            SEVERAL [Base] [Base, Base] []: "neon.addp" V_ADDP;
            ANY_VECTOR [Base] [Base, Base] []:
                "neon.sshl" V_SSHL, "neon.ushl" V_USHL, "neon.srshl" V_SRSHL, "neon.urshl" V_URSHL;
            ANY [Base] [Base, Base] []:
                "neon.sqshl" V_SQSHL, "neon.uqshl" V_UQSHL, "neon.sqrshl" V_SQRSHL, "neon.uqrshl" V_UQRSHL;
            ANY [Base] [Updated, Base] []: "neon.suqadd" V_SUQADD, "neon.usqadd" V_USQADD;
            ANY [Base] [Base] []: "neon.sqabs" V_SQABS, "neon.sqneg" V_SQNEG;
            ANY [Base] [Base, LeftShift] []: "neon.sqshlu" V_SQSHLU;
            ANY_VECTOR [Base] [Updated, Base, LeftShift] []: "neon.vsli" V_SLI;
            ANY_VECTOR [Base] [Updated, Base, RightShift] []: "neon.vsri" V_SRI;
            ORDINARY [Base] [Base] []: "neon.cls" V_CLS;
            WORDS [Base] [Base] []: "neon.urecpe" V_URECPE, "neon.ursqrte" V_URSQRTE;
            BYTES [Base] [Base, Base] []: "neon.pmul" V_PMUL;
            MIDDLE [Base] [Base, Base] []: "neon.sqdmulh" V_SQDMULH, "neon.sqrdmulh" V_SQRDMULH;
            MIDDLE [Base] [Updated, Base, Base] [RDM]: "neon.sqrdmlah" V_SQRDMLAH, "neon.sqrdmlsh" V_SQRDMLSH;

            ORDINARY [Summed] [Base] []: "neon.saddlp" V_SADDLP, "neon.uaddlp" V_UADDLP;
            FOUR_OR_MORE [WideLane] [Base] []: "neon.saddlv" V_SADDLV, "neon.uaddlv" V_UADDLV;
            BYTES [Dotted] [Updated, Base, Base] [DOTPROD]: "neon.sdot" V_SDOT, "neon.udot" V_UDOT;
            BYTES [Dotted] [Updated, Base, Base] [I8MM]: "neon.usdot" V_USDOT;
            I8X16 [Dotted] [Updated, Base, Base] [I8MM]:
                "neon.smmla" V_SMMLA, "neon.ummla" V_UMMLA, "neon.usmmla" V_USMMLA;

            NARROW_HALF [Wide] [Base, Base] []: "neon.smull" V_SMULL, "neon.umull" V_UMULL;
            MIDDLE_HALF [Wide] [Base, Base] []: "neon.sqdmull" V_SQDMULL;
            I8X8 [Wide] [Base, Base] []: "neon.pmull" V_PMULL;
            I64X1 [Table] [Base, Base] [AES]: "neon.pmull64" V_PMULL;
            NARROW_HALF [Base] [Wide, Wide] []: "neon.raddhn" V_RADDHN, "neon.rsubhn" V_RSUBHN;
            NARROW_HALF [Base] [Wide, RightShift] []: "neon.rshrn" V_RSHRN;
            NARROW [Base] [Wide] []: "neon.sqxtn" V_SQXTN, "neon.uqxtn" V_UQXTN, "neon.sqxtun" V_SQXTUN;
            NARROW [Base] [Wide, RightShift] []:
                "neon.sqshrn" V_SQSHRN, "neon.uqshrn" V_UQSHRN, "neon.sqrshrn" V_SQRSHRN, "neon.uqrshrn" V_UQRSHRN,
                "neon.sqshrun" V_SQSHRUN, "neon.sqrshrun" V_SQRSHRUN;

            FLOATS [Base] [Base, Base] []:
                "neon.fabd" V_FABD, "neon.fmulx" V_FMULX, "neon.frecps" V_FRECPS, "neon.frsqrts" V_FRSQRTS,
                "neon.fmaxnm" V_FMAXNM, "neon.fminnm" V_FMINNM;
            FLOATS [Base] [Base] []: "neon.frecpe" V_FRECPE, "neon.frsqrte" V_FRSQRTE;
            ONE_FLOAT [Base] [Base] []: "neon.frecpx" V_FRECPX;
            FLOATS [Integers] [Base, Base] []: "neon.facge" V_FACGE, "neon.facgt" V_FACGT;
            SEVERAL_FLOATS [Base] [Base, Base] []:
                "neon.faddp" V_FADDP, "neon.fmaxp" V_FMAXP, "neon.fminp" V_FMINP, "neon.fmaxnmp" V_FMAXNMP,
                "neon.fminnmp" V_FMINNMP;
            SEVERAL_FLOATS [Lane] [Base] []:
                "neon.fmaxv" V_FMAXV, "neon.fminv" V_FMINV, "neon.fmaxnmv" V_FMAXNMV, "neon.fminnmv" V_FMINNMV;
            TWO_FLOATS [Lane] [Base] []: "neon.faddv" V_FADDP_SCALAR;
            FLOATS [Integers] [Base, RightShift] []: "neon.vcvtfp2fxs" V_FCVTZS_FIXED, "neon.vcvtfp2fxu" V_FCVTZU_FIXED;
            FLOATS [Base] [Integers, RightShift] []: "neon.vcvtfxs2fp" V_SCVTF_FIXED, "neon.vcvtfxu2fp" V_UCVTF_FIXED;
            NARROW_SINGLES [Base] [Wide] []: "neon.fcvtxn" V_FCVTXN;
            WIDER_FLOATS [Base] [Base] []: "neon.frintx" V_FRINTX, "neon.frinti" V_FRINTI;
            WIDER_FLOATS [Base] [Base] [FPTOINT]:
                "neon.frint32x" V_FRINT32X, "neon.frint32z" V_FRINT32Z,
                "neon.frint64x" V_FRINT64X, "neon.frint64z" V_FRINT64Z;
            HALF_FLOATS [Summed] [Updated, Base, Base] [FP16FML]:
                "neon.fmlal" V_FMLAL, "neon.fmlal2" V_FMLAL2, "neon.fmlsl" V_FMLSL, "neon.fmlsl2" V_FMLSL2;
            SEVERAL_FLOATS [Base] [Base, Base] [COMPLXNUM]:
                "neon.vcadd.rot90" V_FCADD_90, "neon.vcadd.rot270" V_FCADD_270;
            SEVERAL_FLOATS [Base] [Updated, Base, Base] [COMPLXNUM]:
                "neon.vcmla.rot0" V_FCMLA_0, "neon.vcmla.rot90" V_FCMLA_90,
                "neon.vcmla.rot180" V_FCMLA_180, "neon.vcmla.rot270" V_FCMLA_270;

            BYTES [Base] [Table, Base] []: "neon.tbl1" V_TBL;
            BYTES [Base] [Table, Table, Base] []: "neon.tbl2" V_TBL_X2;
            BYTES [Base] [Table, Table, Table, Base] []: "neon.tbl3" V_TBL_X3;
            BYTES [Base] [Table, Table, Table, Table, Base] []: "neon.tbl4" V_TBL_X4;
            BYTES [Base] [Updated, Table, Base] []: "neon.tbx1" V_TBX;
            BYTES [Base] [Updated, Table, Table, Base] []: "neon.tbx2" V_TBX_X2;
            BYTES [Base] [Updated, Table, Table, Table, Base] []: "neon.tbx3" V_TBX_X3;
            BYTES [Base] [Updated, Table, Table, Table, Table, Base] []: "neon.tbx4" V_TBX_X4;
            SEVERAL [Base, Base] [ADDRESS] []: "neon.ld2" V_LD2;
            SEVERAL [Base, Base, Base] [ADDRESS] []: "neon.ld3" V_LD3;
            SEVERAL [Base, Base, Base, Base] [ADDRESS] []: "neon.ld4" V_LD4;
            SEVERAL [] [Base, Base, ADDRESS] []: "neon.st2" V_ST2;
            SEVERAL [] [Base, Base, Base, ADDRESS] []: "neon.st3" V_ST3;
            SEVERAL [] [Base, Base, Base, Base, ADDRESS] []: "neon.st4" V_ST4;

            I8X16 [Base] [Updated, Base] [AES]: "crypto.aese" V_AESE, "crypto.aesd" V_AESD;
            I8X16 [Base] [Base] [AES]: "crypto.aesmc" V_AESMC, "crypto.aesimc" V_AESIMC;
            I32X4 [Base] [Updated, Lane, Base] [SHA2]:
                "crypto.sha1c" V_SHA1C, "crypto.sha1p" V_SHA1P, "crypto.sha1m" V_SHA1M;
            I32X1 [Base] [Base] [SHA2]: "crypto.sha1h" V_SHA1H;
            I32X4 [Base] [Updated, Base] [SHA2]: "crypto.sha1su1" V_SHA1SU1, "crypto.sha256su0" V_SHA256SU0;
            I32X4 [Base] [Updated, Base, Base] [SHA2]:
                "crypto.sha1su0" V_SHA1SU0, "crypto.sha256h" V_SHA256H,
                "crypto.sha256h2" V_SHA256H2, "crypto.sha256su1" V_SHA256SU1;
            I64X2 [Base] [Updated, Base] [SHA3]: "crypto.sha512su0" V_SHA512SU0;
            I64X2 [Base] [Updated, Base, Base] [SHA3]:
                "crypto.sha512h" V_SHA512H, "crypto.sha512h2" V_SHA512H2, "crypto.sha512su1" V_SHA512SU1;
            I64X2 [Base] [Base, Base] [SHA3]: "crypto.rax1" V_RAX1;
            I64X2 [Base] [Base, Base, LeftShift] [SHA3]: "crypto.xar" V_XAR;
            I32X4 [Base] [Base, Base, Base] [SM4]: "crypto.sm3ss1" V_SM3SS1;
            I32X4 [Base] [Updated, Base, Base, Below(4)] [SM4]:
                "crypto.sm3tt1a" V_SM3TT1A, "crypto.sm3tt1b" V_SM3TT1B,
                "crypto.sm3tt2a" V_SM3TT2A, "crypto.sm3tt2b" V_SM3TT2B;
            I32X4 [Base] [Updated, Base, Base] [SM4]: "crypto.sm3partw1" V_SM3PARTW1, "crypto.sm3partw2" V_SM3PARTW2;
            I32X4 [Base] [Updated, Base] [SM4]: "crypto.sm4e" V_SM4E;
            I32X4 [Base] [Base, Base] [SM4]: "crypto.sm4ekey" V_SM4EKEY;

            NONE [WORD] [WORD, WORD] [CRC]:
                "crc32b" CRC32B, "crc32h" CRC32H, "crc32w" CRC32W, "crc32cb" CRC32CB,
                "crc32ch" CRC32CH, "crc32cw" CRC32CW;
            NONE [WORD] [WORD, DOUBLEWORD] [CRC]: "crc32x" CRC32X, "crc32cx" CRC32CX;
            NONE [WORD] [WORD] []: "cls" CLS;
            NONE [WORD] [DOUBLEWORD] []: "cls64" CLS;
            NONE [WORD] [Exactly(Type::F64)] [JSCONV]: "fjcvtzs" FJCVTZS;
            NONE [] [Barrier] []: "dmb" DMB, "dsb" DSB;
            NONE [] [] []: "isb" ISB, "clrex" CLREX;
            NONE [] [Below(128)] []: "hint" HINT;
        }
    };
}

macro_rules! rows {
    (@needs [$($feature:ident)*]) => { Features::empty()$(.union(Features::$feature))* };
    ($($arrangements:ident $results:tt $operands:tt $needs:tt: $($name:literal $instruction:ident),+;)*) => {
        pub static ROWS: &[Row<Shape>] = &[$($(Row {
            name: $name,
            needs: rows!(@needs $needs),
            reach: reach(&$results, &$operands),
            shape: Shape { arrangements: $arrangements, results: &$results, operands: &$operands },
        },)+)*];
    };
}

aarch64_intrinsics!(rows);

const WORD: Slot = Exactly(Type::I32);
const DOUBLEWORD: Slot = Exactly(Type::I64);
const ADDRESS: Slot = Exactly(Type::PTR);

const B: u32 = 1;
const H: u32 = 2;
const S: u32 = 4;
const D: u32 = 8;

const fn integers(one: u32, half: u32, full: u32) -> Arrangements {
    Arrangements { is_float: false, sizes: [one, half, full] }
}

const fn floats(one: u32, half: u32, full: u32) -> Arrangements {
    Arrangements { is_float: true, sizes: [one, half, full] }
}

const NONE: Arrangements = integers(0, 0, 0);
const ANY: Arrangements = integers(B | H | S | D, B | H | S, B | H | S | D);
const ANY_VECTOR: Arrangements = integers(D, B | H | S, B | H | S | D);
const SEVERAL: Arrangements = integers(0, B | H | S, B | H | S | D);
const ORDINARY: Arrangements = integers(0, B | H | S, B | H | S);
const FOUR_OR_MORE: Arrangements = integers(0, B | H, B | H | S);
const MIDDLE: Arrangements = integers(H | S, H | S, H | S);
const BYTES: Arrangements = integers(0, B, B);
const WORDS: Arrangements = integers(0, S, S);
const NARROW: Arrangements = integers(B | H | S, B | H | S, 0);
const NARROW_HALF: Arrangements = integers(0, B | H | S, 0);
const MIDDLE_HALF: Arrangements = integers(H | S, H | S, 0);
const I8X8: Arrangements = integers(0, B, 0);
const I8X16: Arrangements = integers(0, 0, B);
const I32X1: Arrangements = integers(S, 0, 0);
const I32X4: Arrangements = integers(0, 0, S);
const I64X1: Arrangements = integers(D, 0, 0);
const I64X2: Arrangements = integers(0, 0, D);

const FLOATS: Arrangements = floats(H | S | D, H | S, H | S | D);
const ONE_FLOAT: Arrangements = floats(H | S | D, 0, 0);
const TWO_FLOATS: Arrangements = floats(0, S, D);
const SEVERAL_FLOATS: Arrangements = floats(0, H | S, H | S | D);
const HALF_FLOATS: Arrangements = floats(0, H, H);
const WIDER_FLOATS: Arrangements = floats(S | D, S, S | D);
const NARROW_SINGLES: Arrangements = floats(S, S, 0);
