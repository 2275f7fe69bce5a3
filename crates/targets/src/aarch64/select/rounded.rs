//! Conversions to integers that do their own rounding.

use super::intrinsic::arrangement;
use super::{Selection, inst, size_of};
use crate::aarch64::table::op;
use chordal_ir::{Op, Type, Value};

impl Selection<'_, '_> {
    /// Selects the conversion `value` together with its operand, if that is a rounding.
    pub(super) fn convert_rounded(&mut self, value: Value) -> bool {
        let node = self.node(value);
        let rounding = self.node(node.a());
        let [scalar_rows, vector_rows] = match rounding.op {
            Op::Round => [[op::FCVTAS, op::FCVTAU], [op::V_FCVTAS, op::V_FCVTAU]],
            Op::RoundEven => [[op::FCVTNS, op::FCVTNU], [op::V_FCVTNS, op::V_FCVTNU]],
            Op::Floor => [[op::FCVTMS, op::FCVTMU], [op::V_FCVTMS, op::V_FCVTMU]],
            Op::Ceil => [[op::FCVTPS, op::FCVTPU], [op::V_FCVTPS, op::V_FCVTPU]],
            _ => return false,
        };
        let (rows, shape) = match node.ty {
            Type::I32 | Type::I64 => (scalar_rows, size_of(rounding.ty).shape().with_other(size_of(node.ty))),
            ty if ty.is_vector() && size_of(ty) == size_of(rounding.ty) => (vector_rows, arrangement(ty)),
            _ => return false,
        };
        if !self.is_local(node.a()) {
            return false;
        }
        let is_unsigned = matches!(node.op, Op::FpToUi | Op::FpToUiSat);
        self.lanes(value, inst(rows[usize::from(is_unsigned)], shape), &[rounding.a()]);
        true
    }
}
