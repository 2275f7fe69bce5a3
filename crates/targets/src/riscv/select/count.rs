//! Counts leading and trailing zeros. RV64GC has no instruction for that, but the exponent of an integer as a double is
//! the position of its highest bit. Every conversion here is exact, so none raises an exception.

use super::super::table::*;
use super::{NOUGHT, Selection};
use chordal_ir::{Flags, Op, Type, Value};
use chordal_mach::{Inst, Operand};

const FRACTION_BITS: i64 = 52;
const EXPONENT_BIAS: i64 = 1023;
/// How many more bits a word has than a double holds exactly.
const EXCESS_BITS: i64 = 11;

impl Selection<'_, '_> {
    pub(super) fn count_zeros(&mut self, value: Value) {
        let (node, bits) = (self.node(value), i64::from(self.bits(value)));
        let (result, input) = (self.result(value), self.operand(node.a()));
        let exact = match node.op {
            Op::Ctz => {
                let negated = self.step(SUB, &[NOUGHT, input], 0);
                self.step(AND, &[negated, input], 0)
            }
            _ if node.ty == Type::I64 => {
                let (top, exact) = (self.step(SRLI, &[input], FRACTION_BITS + 1), self.int_temp());
                let rounded = self.step(ANDI, &[input], -1 << EXCESS_BITS);
                let operands = [Operand::result(exact).prefers(3), top, NOUGHT, rounded, input];
                self.emit(Inst::new(SELECT).aux(BNE.0.into()), &operands);
                Operand::input(exact)
            }
            _ => input,
        };
        let double = self.temp_for(Type::F64);
        self.op(if node.ty == Type::I64 { FCVT_D_LU } else { FCVT_D_WU }, double, &[exact]);
        let double = self.step(FMV_X_D, &[Operand::input(double)], 0);
        let exponent = self.step(SRLI, &[double], FRACTION_BITS);

        let count = if node.flags.contains(Flags::NON_ZERO) { result } else { self.int_temp() };
        if node.op == Op::Ctz {
            self.op_imm(ADDI, count, &[exponent], -EXPONENT_BIAS);
        } else {
            let of_top_bit = self.number(EXPONENT_BIAS + bits - 1);
            self.op(SUB, count, &[of_top_bit, exponent]);
        }
        if count != result {
            let operands = [Operand::result(result).prefers(3), exponent, NOUGHT, Operand::input(count)];
            self.emit(Inst::new(SELECT_CONSTANT).aux(BNE.0.into()).imm(bits), &operands);
        }
    }
}
