//! Conversions to integers that do their own rounding.

use super::{Selection, inst, register_size};
use crate::aarch64::shape::Size;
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
        let (rows, bytes) = (if node.ty.is_vector() { vector_rows } else { scalar_rows }, |ty: Type| ty.bytes(Type::I64));
        let shape = Size::of_bytes(bytes(rounding.ty.element())).shape();
        let shape = match node.ty {
            Type::I32 | Type::I64 => shape.with_other(register_size(node.ty)),
            ty if ty.is_vector() && bytes(ty) == bytes(rounding.ty) => shape,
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
