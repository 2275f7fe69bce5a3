//! Arithmetic on integer lanes.

use super::{BYTES, Form, Selection, covering, lane_shape, lane_size};
use crate::aarch64::immediates::ones;
use crate::aarch64::select::inst;
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use chordal_ir::{Flags, Op, Value};
use chordal_mach::Opcode;

/// The row for an operation on lanes of this size, if there is just one, and the size of lane that it is told.
pub(super) fn lane_row(op: Op, size: Size) -> Option<(Opcode, Size)> {
    Some(match (op, size) {
        (Op::Add, _) => (op::V_ADD, size),
        (Op::Sub, _) => (op::V_SUB, size),
        (Op::Abs, _) => (op::V_ABS, size),
        (Op::SAddSat, _) => (op::V_SQADD, size),
        (Op::UAddSat, _) => (op::V_UQADD, size),
        (Op::SSubSat, _) => (op::V_SQSUB, size),
        (Op::USubSat, _) => (op::V_UQSUB, size),
        (Op::Bswap, Size::H) => (op::V_REV16, Size::B),
        (Op::Bswap, Size::S) => (op::V_REV32, Size::B),
        (Op::Bswap, Size::D) => (op::V_REV64, Size::B),
        (Op::Popcount, Size::B) => (op::V_CNT, size),
        (Op::BitReverse, Size::B) => (op::V_RBIT, size),
        (_, Size::D) => return None,
        (Op::Mul, _) => (op::V_MUL, size),
        (Op::SMin, _) => (op::V_SMIN, size),
        (Op::SMax, _) => (op::V_SMAX, size),
        (Op::UMin, _) => (op::V_UMIN, size),
        (Op::UMax, _) => (op::V_UMAX, size),
        (Op::UAverage, _) => (op::V_URHADD, size),
        (Op::Clz, _) => (op::V_CLZ, size),
        _ => return None,
    })
}

impl Selection<'_, '_> {
    pub(super) fn arithmetic_form(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        let (size, shape) = (lane_size(node.ty), lane_shape(node.ty));
        let special = match node.op {
            Op::Sub if let Some(negated) = self.as_negation(value) => Some(Form::new(op::V_NEG, shape, &[negated])),
            Op::Add if let Some(negated) = self.as_negation(node.b()) => {
                Some(Form::new(op::V_SUB, shape, &[node.a(), negated]))
            }
            Op::Add if let Some(negated) = self.as_negation(node.a()) => {
                Some(Form::new(op::V_SUB, shape, &[node.b(), negated]))
            }
            Op::Add | Op::Mul => self.widening_form(value),
            Op::Sub => self.widening_form(value).or_else(|| self.span_of_extremes(value)),
            Op::SSumGroups | Op::USumGroups => {
                let opcode = if node.op == Op::SSumGroups { op::V_SADDLP } else { op::V_UADDLP };
                Some(Form::new(opcode, lane_shape(self.ir.ty(node.a())), &[node.a()]))
            }
            Op::Abs => self.absolute_difference(node.a()),
            Op::Shl => self.widening_shift(value).or_else(|| self.constant_shift(value, op::V_SHL)),
            Op::LShr => self.constant_shift(value, op::V_USHR),
            Op::AShr => self.constant_shift(value, op::V_SSHR),
            _ => None,
        };
        special.or_else(|| {
            let (opcode, size) = lane_row(node.op, size)?;
            Some(Form::new(opcode, covering(node.ty, size), self.ir.operands(value)))
        })
    }

    fn as_negation(&self, value: Value) -> Option<Value> {
        let node = self.node(value);
        (node.op == Op::Sub && self.lane_constant(node.a()) == Some(0)).then(|| node.b())
    }

    /// `max(a, b) - min(a, b)`.
    fn span_of_extremes(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        let (most, least) = (self.node(node.a()), self.node(node.b()));
        let opcode = match (most.op, least.op) {
            (Op::SMax, Op::SMin) => op::V_SABD,
            (Op::UMax, Op::UMin) => op::V_UABD,
            _ => return None,
        };
        let pair = [most.a(), most.b()];
        let is_of_one_pair = pair == [least.a(), least.b()] || pair == [least.b(), least.a()];
        is_of_one_pair.then(|| Form::new(opcode, lane_shape(node.ty), &pair))
    }

    /// The absolute value of a difference that cannot wrap.
    fn absolute_difference(&self, difference: Value) -> Option<Form> {
        let node = Some(self.node(difference)).filter(|node| node.op == Op::Sub && self.is_foldable(difference))?;
        self.long_form([op::V_UABDL, op::V_SABDL], node.a(), node.b()).or_else(|| {
            let is_exact = node.flags.contains(Flags::NO_SIGNED_WRAP) && lane_size(node.ty) != Size::D;
            is_exact.then(|| Form::new(op::V_SABD, lane_shape(node.ty), &[node.a(), node.b()]))
        })
    }

    /// The operand and the amount of a shift of this kind by a constant that is neither zero nor too large.
    pub(super) fn as_shift(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let (shifted, by) = self.by_constant(value, op)?;
        (1..lane_size(self.ir.ty(value)).bits().into()).contains(&by).then_some((shifted, by as u32))
    }

    fn constant_shift(&self, value: Value, opcode: Opcode) -> Option<Form> {
        let node = self.node(value);
        let (shifted, by) = self.as_shift(value, node.op)?;
        Some(Form::new(opcode, lane_shape(node.ty).with_amount(by), &[shifted]))
    }

    /// A shift by a register goes to the right for a negative amount.
    pub(super) fn shift_lanes(&mut self, value: Value) {
        let node = self.node(value);
        let shape = lane_shape(node.ty);
        let amounts = if node.op == Op::Shl {
            self.input(node.b())
        } else if let Some(negated) = self.repeated_bits(node.b(), shape.size(), u64::wrapping_neg) {
            self.vector_constant(negated)
        } else if let Some(negated) = self.as_negation(node.b()) {
            self.input(negated)
        } else {
            let amounts = self.input(node.b());
            self.step(inst(op::V_NEG, shape), &[amounts])
        };
        let inputs = [self.input(node.a()), amounts];
        self.define(value, inst(if node.op == Op::AShr { op::V_SSHL } else { op::V_USHL }, shape), &inputs);
    }

    /// No instruction multiplies 64-bit lanes, so this takes the products of their halves that are not known to be zero.
    pub(super) fn multiply_doublewords(&mut self, value: Value) {
        let node = self.node(value);
        let (words, low_words) = (Size::S.shape(), Size::S.shape().with_half(true));
        let factors = [node.a(), node.b()];
        let lows = factors.map(|factor| self.low_words(factor));
        let crossed = match factors.map(|factor| self.fits_word(factor)) {
            [true, true] => return self.define(value, inst(op::V_UMULL, low_words), &lows),
            [false, false] => {
                let [a, b] = factors.map(|factor| self.input(factor));
                let swapped = self.step(inst(op::V_REV64, words), &[b]);
                let products = self.step(inst(op::V_MUL, words), &[a, swapped]);
                self.step(inst(op::V_UADDLP, words), &[products])
            }
            [is_first_small, _] => {
                let (large, small) = if is_first_small { (node.b(), lows[0]) } else { (node.a(), lows[1]) };
                let large = self.input(large);
                let high = self.step(inst(op::V_SHRN, low_words.with_amount(32)), &[large]);
                self.step(inst(op::V_UMULL, low_words), &[high, small])
            }
        };
        let raised = self.step(inst(op::V_SHL, Size::D.shape().with_amount(32)), &[crossed]);
        self.define_in_place(value, inst(op::V_UMLAL, low_words), &[lows[0], lows[1], raised]);
    }

    /// Whether the upper half of each 64-bit lane is zero.
    fn fits_word(&self, value: Value) -> bool {
        let node = self.node(value);
        let is_small =
            |value| self.vector_bits(value).is_some_and(|bits| bits & !(u128::from(ones(32)) * (1 << 64 | 1)) == 0);
        match node.op {
            Op::ZExt => true,
            Op::Splat => self.node(node.a()).op == Op::ZExt && self.ir.ty(self.node(node.a()).a()).int_bits() <= 32,
            Op::And => is_small(node.b()),
            Op::LShr => self.as_shift(value, Op::LShr).is_some_and(|(_, by)| by >= 32),
            _ => is_small(value),
        }
    }

    pub(super) fn count_ones(&mut self, value: Value) {
        let node = self.node(value);
        let input = self.input(node.a());
        let half = covering(node.ty, Size::B).half();
        let mut counts = self.step(inst(op::V_CNT, BYTES.with_half(half)), &[input]);
        for size in Size::ALL.iter().take_while(|&&size| size < lane_size(node.ty)) {
            counts = self.step(inst(op::V_UADDLP, size.shape().with_half(half)), &[counts]);
        }
        self.alias(value, counts.value);
    }
}
