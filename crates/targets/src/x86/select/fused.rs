//! Fused multiply-adds, of scalars and of vectors. A sum takes in a product only if both allow contraction.

use super::Select;
use super::vector::lane_width;
use crate::x86::modifiers::Aux;
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_ir::{Flags, Op, Type, Value};
use chordal_mach::Operand;

/// For scalars and for vectors; then by whether the product is negated, and the addend; then the forms that overwrite
/// a factor and end with the other or with the addend, and the one that overwrites the addend.
#[rustfmt::skip]
const FORMS: [[[[Forms; 3]; 2]; 2]; 2] = [
    [
        [[FMADD132S, FMADD213S, FMADD231S], [FMSUB132S, FMSUB213S, FMSUB231S]],
        [[FNMADD132S, FNMADD213S, FNMADD231S], [FNMSUB132S, FNMSUB213S, FNMSUB231S]],
    ],
    [
        [[FMADD132P, FMADD213P, FMADD231P], [FMSUB132P, FMSUB213P, FMSUB231P]],
        [[FNMADD132P, FNMADD213P, FNMADD231P], [FNMSUB132P, FNMSUB213P, FNMSUB231P]],
    ],
];

impl Select<'_, '_> {
    /// Selects `value` as a fused operation, if it is one or may become one.
    pub(super) fn fuse(&mut self, value: Value) -> bool {
        let node = self.node(value);
        let is_product = |operand: Value| {
            let inner = self.node(operand);
            inner.op == Op::FMul && (inner.flags & node.flags).contains(Flags::CONTRACT) && self.can_absorb(operand)
        };
        let with_factors = |product: Value, addend| [self.node(product).a(), self.node(product).b(), addend];
        let subtracts = node.op == Op::FSub;
        let (operands, negated) = match node.op {
            _ if !matches!(node.ty.element(), Type::F32 | Type::F64) => return false,
            Op::Fma => ([node.a(), node.b(), node.c()], [false; 2]),
            Op::FAdd | Op::FSub if is_product(node.a()) => (with_factors(node.a(), node.b()), [false, subtracts]),
            Op::FAdd | Op::FSub if is_product(node.b()) => (with_factors(node.b(), node.a()), [subtracts, false]),
            _ => return false,
        };
        self.emit_fused(value, operands, negated);
        true
    }

    fn emit_fused(&mut self, value: Value, mut operands: [Value; 3], mut negated: [bool; 2]) {
        for (at, operand) in operands.iter_mut().enumerate() {
            if self.node(*operand).op == Op::FNeg && self.can_absorb(*operand) {
                negated[at / 2] ^= true;
                *operand = self.node(*operand).a();
            }
        }
        let ty = self.ir.ty(value);
        let [before_factor, before_addend, on_addend] =
            FORMS[usize::from(ty.is_vector())][usize::from(negated[0])][usize::from(negated[1])];
        let [mut a, mut b, addend] = operands;
        let in_memory = |operand| self.is_constant(operand) || self.can_fold_load(operand);
        let lives_on = |operand| self.is_constant(operand) || self.is_requested(operand);
        // Only the last operand can come from memory, and the first is lost.
        let (forms, order) = if in_memory(addend) && !in_memory(a) && !in_memory(b) || lives_on(addend) {
            if lives_on(a) || (in_memory(a) && !lives_on(b)) {
                (a, b) = (b, a);
            }
            if in_memory(b) && !in_memory(addend) {
                (before_factor, [a, addend, b])
            } else {
                (before_addend, [a, b, addend])
            }
        } else {
            (on_addend, if in_memory(a) { [addend, b, a] } else { [addend, a, b] })
        };
        let (width, source) = match ty.is_vector() {
            true => (lane_width(ty), self.vector_source(order[2])),
            false => (self.width(ty), self.float_source(order[2])),
        };
        let aux = Aux::new(width).with_ymm(self.is_ymm(ty));
        let first = [self.output(value).tied(1), Operand::input(self.reg_to_overwrite(order[0])), self.input(order[1])];
        self.emit_form(forms, aux, &first, source);
    }
}
