//! Which nodes the selector handles. The legaliser rewrites the others.

use super::vector;
use crate::legalize::{Facts, Legality};
use crate::x86::X86;
use chordal_ir::{Features, FloatCond, Function, Op, Ordering, RmwOp, Type, Value};

const FACTS_64: Facts = Facts {
    extra_floats: &[Type::F16, Type::F80, Type::F128],
    unaligned_access: true,
    inline_copy_stores: 8,
    jump_table_cases: 4,
    canary_offset: Some(0x28),
};

const FACTS_32: Facts = Facts { canary_offset: Some(0x14), ..FACTS_64 };

impl Legality for X86 {
    fn facts(&self) -> &Facts {
        if self.is_64() { &FACTS_64 } else { &FACTS_32 }
    }

    fn vector_bits(&self, features: Features) -> u32 {
        if features.contains(Features::AVX) { 256 } else { 128 }
    }

    fn is_legal(&self, function: &Function, value: Value) -> bool {
        use Op::*;
        let node = &function[value];
        let from = function.operands(value).first().map_or(Type::VOID, |&first| function.ty(first));
        if node.ty.is_vector() || function.operands(value).iter().take(2).any(|&it| function.ty(it).is_vector()) {
            return vector::is_legal(function, value);
        }
        let is_wide = |ty: Type| ty.bits(function.word) >= 32;
        let is_sse = |ty| matches!(ty, Type::F32 | Type::F64);
        let computes = |ty| is_sse(ty) || ty == Type::F80;
        let fits_word = |ty: Type| ty.bits(function.word) <= function.word.int_bits();
        match node.op {
            Load | Store if node.access().ordering() != Ordering::NotAtomic => {
                let ty = if node.op == Store { function.ty(node.b()) } else { node.ty };
                fits_word(ty) || ty == Type::F64
            }
            CmpXchg => !node.ty.is_float(),
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | Rotl | Rotr | SMin | SMax | UMin | UMax | Bswap => {
                true
            }
            ICmp | Select | PtrAdd | Trunc | ZExt | SExt | PtrToInt | IntToPtr => true,
            PairAdd | PairSub | PairCmp | PairCmpXchg | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow => {
                true
            }
            Load | Store | Prefetch | VaStart | TlsAddr | ThreadPointer | FrameAddress | ReturnAddress => true,
            SDiv | UDiv | SRem | URem | FunnelShl | FunnelShr | Abs | Clz | Ctz | SMulOverflow | UMulOverflow => {
                is_wide(from)
            }
            Popcount => is_wide(from) && function.features.contains(Features::POPCNT),
            Floor | Ceil | FTrunc | RoundEven => is_sse(from) && function.features.contains(Features::SSE4_1),
            Fma => is_sse(from) && function.features.contains(Features::FMA),
            SMulHigh | UMulHigh => from == function.word,
            AtomicRmw => !node.ty.is_float() && matches!(node.access().rmw_op(), RmwOp::Xchg | RmwOp::Add | RmwOp::Sub),
            FpExt | FpTrunc if matches!((from, node.ty), (Type::F16, Type::F32) | (Type::F32, Type::F16)) => {
                function.features.contains(Features::F16C)
            }
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt | FpExt | FpTrunc => computes(node.ty) && computes(from),
            CopySign => is_sse(from),
            FCmp => computes(from) && ![FloatCond::empty(), FloatCond::all()].contains(&node.float_cond()),
            SiToFp => computes(node.ty) && is_wide(from),
            FpToSi => computes(from) && is_wide(node.ty),
            Bitcast => fits_word(from) && node.ty.is_float() != from.is_float(),
            _ => false,
        }
    }
}
