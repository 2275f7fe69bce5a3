//! What the selector handles. The legaliser expands the rest.

use super::Aarch64;
use super::select::{float_rows, is_legal_on_vectors};
use crate::legalize::{Facts, Legality};
use chordal_ir::{Features, Function, Intrinsic, Op, Ordering, RmwOp, Type, Value};

static FACTS: Facts = Facts {
    extra_floats: &[Type::F16, Type::F128],
    unaligned_access: true,
    inline_copy_stores: 16,
    jump_table_cases: 8,
    canary_offset: None,
};

/// Whether there is arithmetic on this float type, or on lanes of it.
pub(super) fn has_arithmetic(function: &Function, ty: Type) -> bool {
    match ty.element() {
        Type::F16 => function.features.contains(Features::FULLFP16),
        element => matches!(element, Type::F32 | Type::F64),
    }
}

fn fills_register(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64)
}

impl Legality for Aarch64 {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn vector_bits(&self, _: Features) -> u32 {
        128
    }

    fn interleaving(&self, count: u32, ty: Type, stores: bool) -> Option<Intrinsic> {
        let fits = (2..=4).contains(&count) && ty.lanes() > 1 && ty.bits(Type::I64) >= 64;
        fits.then(|| Intrinsic::named(&format!("aarch64.neon.{}{count}", if stores { "st" } else { "ld" })))?
    }

    #[inline]
    fn is_legal(&self, function: &Function, value: Value) -> bool {
        use Op::*;
        let node = &function[value];
        let (ty, first) = (node.ty, || function.ty(function.operands(value)[0]));
        let has_arithmetic = |ty| has_arithmetic(function, ty);
        match node.op {
            Load | Store => {
                let moved = if node.op == Load { ty } else { function.ty(node.b()) };
                moved.is_int() || moved == Type::PTR || node.access().ordering() == Ordering::NotAtomic
            }
            Select | Bitcast | ICmp | Prefetch | Add | Sub | And | Or | Xor | Shl | LShr | AShr => true,
            AtomicRmw | CmpXchg => {
                let of_floats = matches!(node.access().rmw_op(), RmwOp::FAdd | RmwOp::FSub | RmwOp::FMax | RmwOp::FMin);
                (ty.is_int() || ty == Type::PTR) && !of_floats
            }
            ExtractLane | Reduce => is_legal_on_vectors(function, value),
            SignBits | MaskedLoad | MaskedStore => false,
            _ if ty.is_vector() => is_legal_on_vectors(function, value),
            Mul | Trunc | ZExt | SExt | Bswap | PairAdd | PairSub | PairCmp | PairCmpXchg => true,
            // Bits are counted in a vector register.
            Popcount if function.attributes.contains(chordal_ir::Attributes::GENERAL_REGISTERS_ONLY) => false,
            SDiv | UDiv | SRem | URem | Rotl | Rotr | SMin | SMax | UMin | UMax | Abs | Clz | Ctz | Popcount
            | BitReverse | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
                fills_register(first())
            }
            SMulHigh | UMulHigh => ty == Type::I64,
            FunnelShl | FunnelShr => {
                fills_register(ty) && function.constant(node.c()).is_some_and(|by| by % u64::from(ty.int_bits()) != 0)
            }
            FCmp => has_arithmetic(first()) && !node.float_cond().is_empty() && !node.float_cond().is_all(),
            FpExt | FpTrunc => ty != Type::F128 && first() != Type::F128,
            FpToSi | FpToUi => has_arithmetic(first()),
            FpToSiSat | FpToUiSat => has_arithmetic(first()) && fills_register(ty),
            op => has_arithmetic(ty) && (matches!(op, Fma | CopySign) || float_rows(op).is_some()),
        }
    }
}
