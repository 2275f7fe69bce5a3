//! Arithmetic, comparisons and conversions on `f32` and `f64`.

use super::super::constant;
use super::super::row::Rounding;
use super::super::table::*;
use super::{NOUGHT, Selection};
use chordal_ir::{Extension, FloatCond, Op, Type, Value};
use chordal_mach::{Class, Inst, InstFlags, Opcode, Operand, VReg};
use smallvec::SmallVec;

/// A float whose bits take more instructions than this is loaded instead.
const MOST_FLOAT_STEPS: usize = 2;

/// The first row for `f32`, and the second for `f64`.
fn by_type(ty: Type, single: Opcode, double: Opcode) -> Opcode {
    if ty == Type::F32 { single } else { double }
}

/// The move of a float's bits into a register of the class `to`.
pub fn move_between_classes(to: Class, float: Type) -> Opcode {
    if to == Class::Float { by_type(float, FMV_W_X, FMV_D_X) } else { by_type(float, FMV_X_W, FMV_X_D) }
}

impl Selection<'_, '_> {
    pub(super) fn float_constant(&mut self, value: Value) {
        let (ty, bits) = (self.ir.ty(value), self.ir.signed_constant(value).expect("it is a constant"));
        let inst = if constant::steps(bits).len() <= MOST_FLOAT_STEPS {
            Inst::new(CONSTANT).imm(bits).aux(move_between_classes(Class::Float, ty).0.into())
        } else {
            Inst::new(FLD).at(self.literal((bits as u64).into(), 8), 0)
        };
        let result = self.output(value);
        self.emit(inst.flagged(InstFlags::RECOMPUTABLE), &[result]);
    }

    pub(super) fn float_arithmetic(&mut self, value: Value) {
        let node = self.node(value);
        let mut operands = SmallVec::<[Value; 3]>::from_slice(self.ir.operands(value));
        let (single, double) = match node.op {
            Op::FAdd => (FADD_S, FADD_D),
            Op::FSub => (FSUB_S, FSUB_D),
            Op::FMul => (FMUL_S, FMUL_D),
            Op::FDiv => (FDIV_S, FDIV_D),
            Op::FNeg => (FNEG_S, FNEG_D),
            Op::FAbs => (FABS_S, FABS_D),
            Op::CopySign => (FSGNJ_S, FSGNJ_D),
            Op::Sqrt => (FSQRT_S, FSQRT_D),
            Op::FMin => (FMIN_S, FMIN_D),
            Op::FMax => (FMAX_S, FMAX_D),
            Op::FpTrunc | Op::FpExt => (FCVT_S_D, FCVT_D_S),
            _ => {
                let [a, b, c] = [0, 1, 2].map(|at| self.strip_negation(&mut operands[at]));
                match (a != b, c) {
                    (false, false) => (FMADD_S, FMADD_D),
                    (false, true) => (FMSUB_S, FMSUB_D),
                    (true, false) => (FNMSUB_S, FNMSUB_D),
                    (true, true) => (FNMADD_S, FNMADD_D),
                }
            }
        };
        let inputs: SmallVec<[Operand; 3]> = operands.into_iter().map(|operand| self.input(operand)).collect();
        let result = self.result(value);
        self.op(by_type(node.ty, single, double), result, &inputs);
    }

    /// Replaces a negation by its operand, and says whether it did.
    fn strip_negation(&self, value: &mut Value) -> bool {
        let node = self.node(*value);
        if node.op == Op::FNeg {
            *value = node.a();
        }
        node.op == Op::FNeg
    }

    /// Sets `to` to the truth of an `fcmp`, or to its opposite if this returns true.
    pub(super) fn float_compare(&mut self, to: VReg, value: Value) -> bool {
        let node = self.node(value);
        // The instructions are false for NaN, so a condition that holds for it is made from its negation.
        let inverted = node.float_cond().contains(FloatCond::UNORDERED);
        let cond = if inverted { node.float_cond().negated() } else { node.float_cond() };
        let ty = self.ir.ty(node.a());
        let equal = by_type(ty, FEQ_S, FEQ_D);
        let less = if cond.contains(FloatCond::EQUAL) { by_type(ty, FLE_S, FLE_D) } else { by_type(ty, FLT_S, FLT_D) };
        let (a, b) = (self.input(node.a()), self.input(node.b()));
        match (cond.contains(FloatCond::LESS), cond.contains(FloatCond::GREATER)) {
            (false, false) if cond.is_empty() => self.constant_into(to, 0),
            (false, false) => self.op(equal, to, &[a, b]),
            (true, false) => self.op(less, to, &[a, b]),
            (false, true) => self.op(less, to, &[b, a]),
            (true, true) if cond.contains(FloatCond::EQUAL) => {
                // Quiet comparisons, since a test for NaN must raise no exception.
                let numbers = [self.step(equal, &[a, a], 0), self.step(equal, &[b, b], 0)];
                self.op(AND, to, &numbers);
            }
            (true, true) => {
                let orders = [self.step(less, &[a, b], 0), self.step(less, &[b, a], 0)];
                self.op(OR, to, &orders);
            }
        }
        inverted
    }

    pub(super) fn float_compare_to_value(&mut self, value: Value) {
        let truth = self.int_temp();
        if self.float_compare(truth, value) {
            let result = self.result(value);
            self.op_imm(XORI, result, &[Operand::input(truth)], 1);
        } else {
            self.alias(value, truth);
        }
    }

    pub(super) fn float_to_integer(&mut self, value: Value) {
        let node = self.node(value);
        let from = self.ir.ty(node.a());
        let opcode = match (matches!(node.op, Op::FpToSi | Op::FpToSiSat), node.ty == Type::I64) {
            (true, true) => by_type(from, FCVT_L_S, FCVT_L_D),
            (true, false) => by_type(from, FCVT_W_S, FCVT_W_D),
            (false, true) => by_type(from, FCVT_LU_S, FCVT_LU_D),
            (false, false) => by_type(from, FCVT_WU_S, FCVT_WU_D),
        };
        let convert = Inst::new(opcode).aux(Rounding::TowardsZero as u32);
        self.define(value, node.ty == Type::I32, |this, to| {
            let float = this.input(node.a());
            if matches!(node.op, Op::FpToSi | Op::FpToUi) {
                return this.emit(convert, &[Operand::result(to), float]);
            }
            // The instruction clamps by itself, but gives the largest integer for NaN.
            let clamped = this.int_temp();
            this.emit(convert, &[Operand::result(clamped), float]);
            let is_number = this.step(by_type(from, FEQ_S, FEQ_D), &[float, float], 0);
            let mask = this.step(SUB, &[NOUGHT, is_number], 0);
            this.op(AND, to, &[Operand::input(clamped), mask]);
        });
    }

    pub(super) fn integer_to_float(&mut self, value: Value) {
        let node = self.node(value);
        let (from, signed) = (self.ir.ty(node.a()), node.op == Op::SiToFp);
        let opcode = match (signed, from == Type::I64) {
            (true, true) => by_type(node.ty, FCVT_S_L, FCVT_D_L),
            (true, false) => by_type(node.ty, FCVT_S_W, FCVT_D_W),
            (false, true) => by_type(node.ty, FCVT_S_LU, FCVT_D_LU),
            (false, false) => by_type(node.ty, FCVT_S_WU, FCVT_D_WU),
        };
        let extension = match from {
            Type::I32 => Extension::None,
            _ if signed => Extension::Sign,
            _ => Extension::Zero,
        };
        let (result, integer) = (self.result(value), self.extended(node.a(), extension));
        self.op(opcode, result, &[integer]);
    }

    pub(super) fn bitcast(&mut self, value: Value) {
        let node = self.node(value);
        let float = if node.ty.is_float() { node.ty } else { self.ir.ty(node.a()) };
        let opcode = move_between_classes(self.info(node.ty).class, float);
        let from = self.operand(node.a());
        self.define(value, true, |this, to| this.op(opcode, to, &[from]));
    }
}
