//! Which nodes the selector handles. The legaliser rewrites the others.

use super::sysv64;
use crate::legalize::{Facts, Legality};
use crate::x86::X86;
use chordal_ir::{FloatCond, Function, Op, RmwOp, Signature, Type, Value};

const FACTS_64: Facts = Facts {
    extra_floats: &[],
    vectors: true,
    unaligned_access: true,
    inline_copy_stores: 8,
    jump_table_cases: 4,
    canary_offset: Some(0x28),
};

impl Legality for X86 {
    fn facts(&self) -> &Facts {
        &FACTS_64
    }

    fn is_legal(&self, function: &Function, value: Value) -> bool {
        use Op::*;
        let node = &function[value];
        let from = function.operands(value).first().map_or(Type::VOID, |&first| function.ty(first));
        if node.ty.is_vector() || from.is_vector() {
            return match node.op {
                Load | Store | And | Or | Xor => true,
                Bitcast => node.ty.is_vector() && from.is_vector(),
                SExt => from.element() == Type::I1,
                Select => from == Type::I1,
                _ => false,
            };
        }
        let is_wide = |ty: Type| ty.bits(function.word) >= 32;
        let is_sse = |ty| matches!(ty, Type::F32 | Type::F64);
        match node.op {
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | Rotl | Rotr | SMin | SMax | UMin | UMax | Bswap => {
                true
            }
            ICmp | Select | PtrAdd | Trunc | ZExt | SExt | PtrToInt | IntToPtr | Freeze => true,
            PairAdd | PairSub | PairCmp | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow => true,
            Load | Store | CmpXchg | Prefetch | VaStart | TlsAddr | ThreadPointer | FrameAddress | ReturnAddress => {
                true
            }
            SDiv | UDiv | SRem | URem | FunnelShl | FunnelShr | Abs | Clz | Ctz | SMulOverflow | UMulOverflow => {
                is_wide(from)
            }
            SMulHigh | UMulHigh => from == function.word,
            AtomicRmw => !node.ty.is_float() && matches!(node.access().rmw_op(), RmwOp::Xchg | RmwOp::Add | RmwOp::Sub),
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | CopySign | Sqrt | FpExt | FpTrunc => {
                is_sse(node.ty) && is_sse(from)
            }
            FCmp => is_sse(from) && ![FloatCond::empty(), FloatCond::all()].contains(&node.float_cond()),
            SiToFp => is_sse(node.ty) && is_wide(from),
            FpToSi => is_sse(from) && is_wide(node.ty),
            Bitcast => is_sse(node.ty) || is_sse(from),
            _ => false,
        }
    }

    fn returns_in_registers(&self, signature: &Signature) -> bool {
        sysv64::result_places(signature).is_some()
    }
}
