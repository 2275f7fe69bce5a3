//! Arithmetic on float lanes, and conversions.

use super::{Form, Selection, lane_shape};
use crate::aarch64::select::{float_rows, size_of};
use crate::aarch64::table::op;
use chordal_ir::{FloatCond, Function, Op, Type, Value};
use chordal_mach::Opcode;

/// The rows for a relation, if it has any with its operands in this order: for two registers, for a zero on the right,
/// and for a zero on the left.
pub(super) fn comparison_row(cond: FloatCond) -> Option<[Opcode; 3]> {
    [
        (FloatCond::EQUAL, [op::V_FCMEQ, op::V_FCMEQ_ZERO, op::V_FCMEQ_ZERO]),
        (FloatCond::GREATER, [op::V_FCMGT, op::V_FCMGT_ZERO, op::V_FCMLT_ZERO]),
        (FloatCond::GREATER | FloatCond::EQUAL, [op::V_FCMGE, op::V_FCMGE_ZERO, op::V_FCMLE_ZERO]),
    ]
    .into_iter()
    .find_map(|(known, rows)| (known == cond).then_some(rows))
}

/// Whether the node is arithmetic on a vector of one `f64`, which the scalar rows do.
pub(super) fn is_one_double(function: &Function, value: Value) -> bool {
    let node = &function[value];
    let is_arithmetic = node.op == Op::Fma || float_rows(node.op).is_some();
    (node.ty.element(), node.ty.lanes()) == (Type::F64, 1) && is_arithmetic && function.ty(node.a()) == node.ty
}

impl Selection<'_, '_> {
    pub(super) fn float_form(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        let shape = lane_shape(node.ty);
        Some(match node.op {
            Op::Fma => self.fused_lanes([node.a(), node.b(), node.c()], false),
            // No row negates the addend.
            Op::FAdd | Op::FSub if let Some((operands, [negated, false])) = self.contraction(value) => {
                self.fused_lanes(operands, negated)
            }
            Op::FAbs
                if let Some(pair) = self.absorbed_operands(node.a(), Op::FSub)
                    && self.node(node.a()).op == Op::FSub =>
            {
                Form::new(op::V_FABD, shape, pair)
            }
            Op::FpExt => Form::new(op::V_FCVTL, lane_shape(self.ir.ty(node.a())), &[node.a()]),
            Op::FpTrunc => Form::new(op::V_FCVTN, shape, &[node.a()]),
            Op::FCmpMask => self.float_comparison_form(value)?,
            op => Form::new(float_rows(op)?[1], shape, self.ir.operands(value)),
        })
    }

    /// The form for arithmetic on scalars that reads them where they are in a vector.
    pub(in crate::aarch64::select) fn form_on_lanes(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        let shape = size_of(node.ty).shape();
        let lane = |scalar| self.place_of(scalar).filter(|place| place.offset % shape.size().bytes() == 0);
        let later_lane = |scalar| lane(scalar).filter(|place| place.offset != 0 && !self.is_requested(scalar));
        [(node.a(), node.b()), (node.b(), node.a())].into_iter().find_map(|(other, scalar)| {
            let place = later_lane(scalar)?;
            let (opcode, tied) = match node.op {
                Op::FMul => (op::V_FMUL, None),
                Op::Fma if self.use_count(node.c()) == 1 && self.node(other).op != Op::FNeg => {
                    (op::V_FMLA, Some(node.c()))
                }
                Op::FAdd if place.offset == shape.size().bytes() => {
                    let first = lane(other).filter(|first| first.vector == place.vector && first.offset == 0)?;
                    return Some(Form::new(op::V_FADDP_SCALAR, shape, &[first.vector]));
                }
                _ => return None,
            };
            Some(Form { tied, factor: Some(place), ..Form::new(opcode, shape.with_scalar(true), &[other]) })
        })
    }

    fn fused_lanes(&self, [a, b, addend]: [Value; 3], mut negated: bool) -> Form {
        let factors = [a, b].map(|factor| match self.node(factor) {
            node if node.op == Op::FNeg => {
                negated = !negated;
                node.a()
            }
            _ => factor,
        });
        let form = Form::new(if negated { op::V_FMLS } else { op::V_FMLA }, lane_shape(self.ir.ty(a)), &factors);
        Form { tied: Some(addend), ..form }
    }

    fn float_comparison_form(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        let ([both, zero_right, zero_left], a, b) = match comparison_row(node.float_cond()) {
            Some(rows) => (rows, node.a(), node.b()),
            None => (comparison_row(node.float_cond().swapped())?, node.b(), node.a()),
        };
        let shape = lane_shape(node.ty);
        let (first, second) = (self.node(a), self.node(b));
        Some(match (first.op, second.op) {
            _ if self.vector_bits(b) == Some(0) => Form::new(zero_right, shape, &[a]),
            _ if self.vector_bits(a) == Some(0) => Form::new(zero_left, shape, &[b]),
            (Op::FAbs, Op::FAbs) if both != op::V_FCMEQ => {
                Form::new(if both == op::V_FCMGT { op::V_FACGT } else { op::V_FACGE }, shape, &[first.a(), second.a()])
            }
            _ => Form::new(both, shape, &[a, b]),
        })
    }
}
