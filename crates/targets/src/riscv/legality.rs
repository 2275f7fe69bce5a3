//! What RV64GC can do in one instruction or a few. The legaliser builds the rest from these.

use super::Riscv64;
use crate::legalize::{Facts, Legality};
use chordal_ir::{Features, Function, Op, RmwOp, Type, Value};

const FACTS: Facts = Facts {
    extra_floats: &[],
    // The ISA lets a misaligned access trap to the firmware.
    unaligned_access: false,
    inline_copy_stores: 8,
    // A dispatch takes seven instructions, and a comparison with its branch two.
    jump_table_cases: 5,
    canary_offset: None,
};

impl Legality for Riscv64 {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn vector_bits(&self, _: Features) -> u32 {
        0
    }

    fn is_legal(&self, function: &Function, value: Value) -> bool {
        use Op::*;
        let node = &function[value];
        let is_word_or_half = matches!(node.ty, Type::I32 | Type::I64 | Type::PTR);
        match node.op {
            Add | Sub | Mul | SDiv | UDiv | SRem | URem | And | Or | Xor | Shl | LShr | AShr | ICmp | Select => true,
            Trunc | ZExt | SExt | PtrAdd | PtrToInt | IntToPtr | Bitcast => true,
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | CopySign | Sqrt | Fma | FMin | FMax | FCmp => true,
            FpTrunc | FpExt | FpToSi | FpToUi | SiToFp | UiToFp => true,
            Load | Store | Prefetch => true,
            SMulHigh | UMulHigh => node.ty == Type::I64,
            Clz | Ctz | FpToSiSat | FpToUiSat | CmpXchg => is_word_or_half,
            AtomicRmw => is_word_or_half && node.access().rmw_op() != RmwOp::Nand,
            _ => false,
        }
    }
}
