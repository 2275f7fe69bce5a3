//! Which operations on vectors the selector handles.

use super::arithmetic::lane_row;
use super::float::comparison_row;
use super::lane_size;
use crate::aarch64::legality::has_arithmetic;
use crate::aarch64::select::{bits_of, float_rows};
use crate::aarch64::shape::Size;
use chordal_ir::{Function, IntCond, Op, Value};

/// Whether the selector handles a node whose result or first operand is a vector, and which not every type has.
pub(in crate::aarch64) fn is_legal_on_vectors(function: &Function, value: Value) -> bool {
    use Op::*;
    let (node, operands) = (&function[value], function.operands(value));
    let (ty, from) = (node.ty, function.ty(operands[0]));
    let is_zero = |&operand: &Value| function.uniform_constant(operand) == Some(0);
    let is_doubled = |narrow, wide| lane_size(wide).bits() == 2 * lane_size(narrow).bits();
    match node.op {
        Mul => lane_size(ty) != Size::D || function.as_two_powers(node.b()).is_none(),
        BuildVector | Splat | Shuffle | Blend | Popcount => true,
        ExtractLane | InsertLane => operands.last().is_some_and(|&index| function.constant(index).is_some()),
        Rotl | Rotr | FunnelShl | FunnelShr => {
            let amount = operands.last().and_then(|&amount| function.uniform_constant(amount));
            amount.is_some_and(|by| by % u128::from(lane_size(ty).bits()) != 0)
        }
        ICmpMask => node.int_cond() != IntCond::Ne || operands.iter().any(is_zero),
        FCmpMask => {
            let cond = node.float_cond();
            has_arithmetic(function, from) && comparison_row(cond).or(comparison_row(cond.swapped())).is_some()
        }
        SSumGroups | USumGroups => is_doubled(from, ty) && bits_of(from) >= 64,
        ZExt | SExt | FpExt => is_doubled(from, ty),
        Trunc | NarrowMask | FpTrunc => is_doubled(ty, from),
        SiToFp | UiToFp => has_arithmetic(function, ty) && lane_size(ty) == lane_size(from),
        FpToSi | FpToUi | FpToSiSat | FpToUiSat => has_arithmetic(function, from) && lane_size(ty) == lane_size(from),
        Reduce if from.lanes() == 1 || bits_of(from) < 64 => false,
        Reduce => match node.reduction() {
            Add => true,
            SMin | SMax | UMin | UMax => lane_size(from) != Size::D,
            FAdd | FMin | FMax | FMinimum | FMaximum => has_arithmetic(function, from),
            _ => false,
        },
        op if ty.element().is_float() => has_arithmetic(function, ty) && (op == Fma || float_rows(op).is_some()),
        op => lane_row(op, lane_size(ty)).is_some(),
    }
}
