//! Which nodes on vectors the selector handles.

use super::bits::{Bits, uniform};
use super::{arithmetic, convert, lane_width, mask};
use crate::x86::modifiers::Width::{W8, W16, W32, W64};
use chordal_ir::{Features, Function, IntCond, Op, Type, Value};

/// For a node that has a vector as its result or among its operands.
pub fn is_legal(function: &Function, value: Value) -> bool {
    use Op::*;
    let (node, operands) = (&function[value], function.operands(value));
    let has = |features| function.features.contains(features);
    // The type that the node works on, and the one that it gives.
    let from = match node.op {
        Load | MaskedLoad | Splat | BuildVector | Blend | Select => node.ty,
        Store | MaskedStore => function.ty(operands[1]),
        _ => function.ty(operands[0]),
    };
    let (width, bits) = (lane_width(from), from.bits(function.word));
    let is_ymm = bits.max(node.ty.bits(function.word)) > 128;
    let has_integers = !is_ymm || has(Features::AVX2);
    let is_float = matches!(from.element(), Type::F32 | Type::F64);
    match node.op {
        Load | Store => bits >= 32,
        MaskedLoad | MaskedStore => has(Features::AVX) && width >= W32 && bits >= 128,
        Bitcast | Select | Blend | Shuffle | Splat | And | Or | Xor => true,
        BuildVector => !is_ymm || Bits::of(function, value).is_some(),
        InsertLane => !is_ymm && function.constant(node.c()).is_some(),
        ExtractLane => (!is_ymm || is_float) && function.constant(node.b()).is_some(),
        Trunc | NarrowMask => has(Features::SSSE3) || lane_width(node.ty).bytes() * 2 == width.bytes(),
        ZExt => true,
        SExt => has_integers && (has(Features::SSE4_1) || lane_width(node.ty) < W64),
        SiToFp | FpToSi | FpExt | FpTrunc => convert::conversion(node.op, from, node.ty, function.features).is_some(),
        FCmpMask => is_float && mask::predicate(node.float_cond(), function.features).is_some(),
        SignBits => bits >= 128 && (width >= W32 || if is_ymm { width == W8 && has_integers } else { true }),
        FNeg | FAbs | Sqrt | FAdd | FSub | FMul | FDiv => is_float,
        Floor | Ceil | FTrunc | RoundEven => is_float && has(Features::SSE4_1),
        Fma => is_float && has(Features::FMA),
        _ if !has_integers || !from.element().is_int() => false,
        ICmpMask => match node.int_cond() {
            IntCond::Eq => width < W64 || has(Features::SSE4_1),
            IntCond::Sgt => width < W64 || has(Features::SSE4_2),
            _ => false,
        },
        USumGroups => (width, lane_width(node.ty)) == (W8, W64),
        SSumGroups | SDotGroups => (width, lane_width(node.ty)) == (W16, W32),
        // Two shifts and a sum are quicker than the products that these are pieced together from.
        Mul if width == W64 || (width == W32 && !has(Features::SSE4_1)) => function.as_two_powers(node.b()).is_none(),
        Mul => width > W8,
        UMulHigh | SMulHigh if width == W32 => node.op == UMulHigh || has(Features::SSE4_1),
        Shl | LShr | AShr => is_legal_shift(function, value),
        Rotl | Rotr => {
            let least = if has(Features::SSSE3) { u8::BITS } else { u16::BITS };
            width > W8 && uniform(function, node.b()).is_some_and(|count| count % u64::from(least) == 0)
        }
        Abs => width < W64 && has(Features::SSSE3),
        Popcount => has(Features::SSSE3),
        Reduce if bits == 128 => match node.reduction() {
            Add => width == W8,
            UMin | UMax | SMin | SMax => width <= W16 && has(Features::SSE4_1),
            _ => false,
        },
        op => node.ty == from && arithmetic::instruction(op, from, function.features).is_some(),
    }
}

fn is_legal_shift(function: &Function, shift: Value) -> bool {
    let node = &function[shift];
    let width = lane_width(node.ty);
    let is_constant = Bits::of(function, node.b()).is_some();
    match width {
        W8 => false,
        _ if uniform(function, node.b()).is_some() => true,
        // Any counts can be selected, so it does no harm that this looks at an operand which is no constant.
        W16 => function[node.b()].op == Op::Splat,
        // A product is quicker than a shift for each count.
        W32 => !(is_constant && node.op == Op::Shl) || function.features.contains(Features::AVX2),
        W64 => node.op != Op::AShr,
    }
}
