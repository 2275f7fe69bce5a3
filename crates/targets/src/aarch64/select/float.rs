//! Scalar floats: arithmetic, conversions, and moves between the classes of register.

use super::{Selection, in_float_register, inst, register_size, size_of};
use crate::Selected;
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use chordal_ir::{Flags, Op, Value};
use chordal_mach::{Class, Opcode};

/// The scalar row and the vector row of a float operation that is one instruction.
pub(in crate::aarch64) fn float_rows(op: Op) -> Option<[Opcode; 2]> {
    Some(match op {
        Op::FAdd => [op::FADD, op::V_FADD],
        Op::FSub => [op::FSUB, op::V_FSUB],
        Op::FMul => [op::FMUL, op::V_FMUL],
        Op::FDiv => [op::FDIV, op::V_FDIV],
        Op::FNeg => [op::FNEG, op::V_FNEG],
        Op::FAbs => [op::FABS, op::V_FABS],
        Op::Sqrt => [op::FSQRT, op::V_FSQRT],
        Op::FMin => [op::FMINNM, op::V_FMINNM],
        Op::FMax => [op::FMAXNM, op::V_FMAXNM],
        Op::FMinimum => [op::FMIN, op::V_FMIN],
        Op::FMaximum => [op::FMAX, op::V_FMAX],
        Op::Floor => [op::FRINTM, op::V_FRINTM],
        Op::Ceil => [op::FRINTP, op::V_FRINTP],
        Op::FTrunc => [op::FRINTZ, op::V_FRINTZ],
        Op::Round => [op::FRINTA, op::V_FRINTA],
        Op::RoundEven => [op::FRINTN, op::V_FRINTN],
        Op::SiToFp => [op::SCVTF, op::V_SCVTF],
        Op::UiToFp => [op::UCVTF, op::V_UCVTF],
        Op::FpToSi | Op::FpToSiSat => [op::FCVTZS, op::V_FCVTZS],
        Op::FpToUi | Op::FpToUiSat => [op::FCVTZU, op::V_FCVTZU],
        _ => return None,
    })
}

impl Selection<'_, '_> {
    pub(super) fn float(&mut self, value: Value) -> Selected {
        let node = self.node(value);
        let row = float_rows(node.op).map(|[scalar, _]| scalar);
        match (node.op, row) {
            (Op::FAdd | Op::FMul | Op::Fma, _) if let Some(form) = self.form_on_lanes(value) => {
                return self.emit_form(value, form);
            }
            (Op::FAdd | Op::FSub, _) if let Some((operands, negated)) = self.contraction(value) => {
                self.fused(value, operands, negated);
            }
            (Op::FNeg, _) if self.node(node.a()).op == Op::FMul && self.can_absorb(node.a()) => {
                let inputs = self.inputs(node.a());
                self.define(value, inst(op::FNMUL, self.shape_for(value)), &inputs);
            }
            (Op::Fma, _) => self.fused(value, [node.a(), node.b(), node.c()], [false; 2]),
            (Op::CopySign, _) => {
                let size = size_of(node.ty);
                let sign = self.float_constant(1 << (size.bits() - 1), size.max(Size::S));
                let inputs = [self.input(node.b()), self.input(node.a()), self.temporary(Class::Float, sign, &[])];
                self.define_in_place(value, inst(op::V_BSL, Size::B.shape()), &inputs);
            }
            (Op::FpExt | Op::FpTrunc, _) => {
                let (shape, input) =
                    (size_of(node.ty).shape().with_other(size_of(self.ir.ty(node.a()))), self.input(node.a()));
                self.define(value, inst(op::FCVT, shape), &[input]);
            }
            (Op::SiToFp | Op::UiToFp, Some(row)) => {
                let from = register_size(self.ir.ty(node.a()));
                let input = self.extended(node.a(), node.op == Op::SiToFp, from);
                self.define(value, inst(row, self.shape_for(value).with_other(from)), &[input]);
            }
            (_, Some(row)) if node.ty.is_int() => {
                let (shape, input) =
                    (self.shape_for(node.a()).with_other(register_size(node.ty)), self.input(node.a()));
                self.define(value, inst(row, shape), &[input]);
            }
            (_, Some(row)) => self.plain(value, row),
            (_, None) => return Err(self.unsupported(value)),
        }
        Ok(())
    }

    /// The factors and the addend of a sum or a difference that may be fused with a product, and which of the product
    /// and the addend are negated.
    pub(super) fn contraction(&self, value: Value) -> Option<([Value; 3], [bool; 2])> {
        let node = self.node(value);
        let subtracts = node.op == Op::FSub;
        for (product, addend, negated) in
            [(node.a(), node.b(), [false, subtracts]), (node.b(), node.a(), [subtracts, false])]
        {
            let inner = self.node(product);
            if inner.op == Op::FMul && (inner.flags & node.flags).contains(Flags::CONTRACT) && self.can_absorb(product)
            {
                return Some(([inner.a(), inner.b(), addend], negated));
            }
        }
        None
    }

    /// Defines `value` as a product plus an addend, each of them perhaps negated.
    fn fused(&mut self, value: Value, operands: [Value; 3], mut negated: [bool; 2]) {
        let inputs = [0, 1, 2].map(|at| match self.node(operands[at]) {
            node if node.op == Op::FNeg && self.is_foldable(operands[at]) => {
                negated[at / 2] ^= true;
                self.input(node.a())
            }
            _ => self.input(operands[at]),
        });
        let opcode = match negated {
            [false, false] => op::FMADD,
            [true, false] => op::FMSUB,
            [false, true] => op::FNMSUB,
            [true, true] => op::FNMADD,
        };
        self.define(value, inst(opcode, self.shape_for(value)), &inputs);
    }

    pub(super) fn bitcast(&mut self, value: Value) {
        let node = self.node(value);
        let opcode = match (in_float_register(self.ir.ty(node.a())), in_float_register(node.ty)) {
            (from, to) if from == to => return self.same_as(value, node.a()),
            _ if self.can_fold_load(node.a()) => return self.load(value, node.a()),
            (true, _) => op::FMOV_TO_INT,
            (false, _) if self.cast_lane(value) => return,
            (false, _) => op::FMOV_FROM_INT,
        };
        self.lanes(value, inst(opcode, size_of(node.ty).max(Size::S).shape()), &[node.a()]);
    }
}
