//! Masks: the comparisons that make them, and the choices and tests that use them.

use super::bits::{Bits, uniform};
use super::lane_width;
use super::operation::{lone_operation, operation};
use crate::x86::modifiers::Cond;
use crate::x86::modifiers::Width::{W16, W32};
use crate::x86::select::{Select, Source};
use crate::x86::table::*;
use chordal_ir::{Features, FloatCond, IntCond, Op, Type, Value};
use chordal_mach::{Operand, VReg};

/// The immediate of `cmpps` for a condition. SSE has the first eight.
pub fn predicate(cond: FloatCond, features: Features) -> Option<usize> {
    use FloatCond as F;
    let first = [F::EQUAL, F::LESS, F::LESS | F::EQUAL, F::UNORDERED];
    let eight = first.into_iter().chain(first.map(F::negated));
    let with_avx = eight.clone().map(|cond| cond ^ F::UNORDERED).filter(|_| features.contains(Features::AVX));
    eight.chain(with_avx).position(|known| known == cond)
}

impl Select<'_, '_> {
    pub(super) fn compare_lanes(&mut self, value: Value) -> Option<VReg> {
        let node = self.node(value);
        let (width, is_ymm) = (lane_width(node.ty), self.is_ymm(node.ty));
        let compares = match node.op {
            Op::FCmpMask => operation(CMPP, is_ymm).at(width).imm(predicate(node.float_cond(), self.ir.features)?),
            _ if node.int_cond() == IntCond::Eq => {
                operation([PCMPEQB, PCMPEQW, PCMPEQD, PCMPEQQ][width as usize], is_ymm)
            }
            _ => operation([PCMPGTB, PCMPGTW, PCMPGTD, PCMPGTQ][width as usize], is_ymm),
        };
        Some(self.combine(compares, node.a(), node.b()))
    }

    /// A vector whose lanes have the same top bits as those of `mask`.
    pub(super) fn signs_of(&self, mask: Value) -> Value {
        let node = self.node(mask);
        match node.op {
            Op::ICmpMask if node.int_cond() == IntCond::Sgt && uniform(self.ir, node.a()) == Some(0) => {
                self.signs_of(node.b())
            }
            Op::AShr => self.signs_of(node.a()),
            _ => mask,
        }
    }

    /// The vector whose lanes have the opposite top bits, if it is at hand.
    fn opposite_signs_of(&self, mask: Value) -> Option<Value> {
        let node = self.node(mask);
        let is_not_negative = node.op == Op::ICmpMask
            && node.int_cond() == IntCond::Sgt
            && Bits::of(self.ir, node.b()) == Some(Bits::ONES);
        is_not_negative.then(|| node.a()).or_else(|| self.as_inverse(mask).filter(|&it| self.ir.ty(it) == node.ty))
    }

    pub(super) fn blend(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (width, is_ymm) = (lane_width(node.ty), self.is_ymm(node.ty));
        let (mut mask, mut if_set, mut if_clear) = (node.a(), node.b(), node.c());
        if let Some(inverted) = self.as_inverse(mask).filter(|&it| self.ir.ty(it) == self.ir.ty(mask)) {
            (mask, if_set, if_clear) = (inverted, if_clear, if_set);
        }
        if let Some(extremum) = self.least_or_greatest(mask, if_set, if_clear) {
            return extremum;
        }
        if !self.has(Features::SSE4_1) || (is_ymm && width < W32 && !self.has(Features::AVX2)) {
            let logic = self.logic_for(node.ty, node.ty.element().is_float());
            let mask = self.reg(mask);
            let chosen = self.combine(operation(logic.and, is_ymm), if_set, mask);
            let others = self.combine(operation(logic.and_not, is_ymm), mask, if_clear);
            return self.combine(operation(logic.or, is_ymm), chosen, others);
        }
        // Words are chosen as two bytes, so both must have their top bits right.
        if width != W16 {
            if let Some(opposite) = self.opposite_signs_of(mask) {
                (mask, if_set, if_clear) = (opposite, if_clear, if_set);
            }
            mask = self.signs_of(mask);
        }
        let by_width = match self.has(Features::AVX) {
            true => [VPBLENDVB, VPBLENDVB, VBLENDVPS, VBLENDVPD],
            false => [PBLENDVB, PBLENDVB, BLENDVPS, BLENDVPD],
        };
        self.compute(operation(by_width[width as usize], is_ymm), &[if_clear.into(), mask.into(), if_set.into()])
    }

    /// `a < b ? a : b` and `a > b ? a : b` of floats are instructions, also in what they make of NaNs and zeros.
    fn least_or_greatest(&mut self, mask: Value, mut if_set: Value, mut if_clear: Value) -> Option<VReg> {
        let node = Some(self.node(mask)).filter(|node| node.op == Op::FCmpMask)?;
        let (mut cond, ty) = (node.float_cond(), self.ir.ty(if_set));
        if cond.contains(FloatCond::UNORDERED) {
            (cond, if_set, if_clear) = (cond.negated(), if_clear, if_set);
        }
        if (if_set, if_clear) != (node.a(), node.b()) {
            cond = Some(cond.swapped()).filter(|_| (if_set, if_clear) == (node.b(), node.a()))?;
        }
        let forms = [(FloatCond::LESS, MINP), (FloatCond::GREATER, MAXP)].into_iter().find(|it| it.0 == cond)?.1;
        Some(self.combine(operation(forms, self.is_ymm(ty)).at(lane_width(ty)), if_set, if_clear))
    }

    pub(super) fn sign_bits(&mut self, value: Value) -> VReg {
        let mask = self.node(value).a();
        let (ty, opposite) = (self.ir.ty(mask), self.opposite_signs_of(mask));
        let (width, signs) = (lane_width(ty), self.signs_of(opposite.unwrap_or(mask)));
        let lanes =
            if width == W16 { self.combine(operation(PACKSSWB, false), signs, Bits::ZERO) } else { self.reg(signs) };
        let (gathers, bits) = (if width <= W16 { PMOVMSKB } else { MOVMSKP }, self.temp_for(Type::I32));
        let inst = lone_operation(gathers, self.is_ymm(ty)).at(width).inst();
        self.emit(inst, &[Operand::result(bits), Operand::input(lanes)]);
        if opposite.is_none() {
            return bits;
        }
        let inverted = self.temp_for(Type::I32);
        self.update(XOR, W32, inverted, bits, Source::Imm(W32.sign_extend((1 << ty.lanes()) - 1)));
        inverted
    }

    /// Sets the flags by `bits == constant`, where that asks whether all lanes of a vector are zero,
    /// and `ptest` can tell. Gives the condition that then holds.
    pub(in crate::x86::select) fn test_lanes(&mut self, bits: Value, constant: u64) -> Option<Cond> {
        let is_only_use = |value: Value, op: Op| self.node(value).op == op && self.use_count(value) == 1;
        let whole = if is_only_use(bits, Op::Trunc) { self.node(bits).a() } else { bits };
        let mask = Some(whole).filter(|&it| is_only_use(it, Op::SignBits) && self.has(Features::SSE4_1))?;
        let mask = self.node(mask).a();
        let (ty, inverse) = (self.ir.ty(mask), self.as_inverse(mask).filter(|_| self.use_count(mask) == 1));
        let (equal, wanted) = inverse.map_or((mask, (1 << ty.lanes()) - 1), |inverse| (inverse, 0));
        let node = self.node(equal);
        let applies = is_only_use(equal, Op::ICmpMask)
            && node.int_cond() == IntCond::Eq
            && node.ty == ty
            && self.ir.ty(bits).int_bits() >= ty.lanes()
            && constant == wanted
            && uniform(self.ir, node.b()) == Some(0);
        if !applies {
            return None;
        }
        let tested = self.node(node.a());
        let [a, b] = if is_only_use(node.a(), Op::And) { [tested.a(), tested.b()] } else { [node.a(); 2] };
        let operands = [self.input(a), self.input(b)];
        let inst = operation(PTEST, self.is_ymm(ty)).inst();
        self.emit(inst, &operands);
        Some(Cond::Equal)
    }
}
