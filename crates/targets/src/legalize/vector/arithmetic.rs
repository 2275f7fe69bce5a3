//! Operations on whole registers in terms of others, where that beats taking the lanes apart.

use super::shuffle::Indices;
use crate::legalize::emit::{Emitter, operands};
use crate::legalize::rules::{BASE_BITS, vector_of};
use chordal_ir::{Build, Flags, Node, Op, Type, Value, Values};

impl Emitter<'_> {
    pub(super) fn with_simpler_vectors(&mut self, node: Node) -> Option<Value> {
        use Op::*;
        let (a, b, ty) = (node.a(), node.b(), node.ty);
        let width = ty.element().bits(self.word);
        Some(match node.op {
            Select => self.expand_select(node),
            Blend => {
                let [if_set, if_clear] = [b, node.c()].map(|value| self.recast(self.ty(a), value));
                let chosen = self.blend(a, if_set, if_clear);
                self.recast(ty, chosen)
            }
            And | Or | Xor if ty.bits(self.word) == BASE_BITS => self.basic(node),
            Trunc | ZExt | SExt | NarrowMask => return self.resize_by_shuffle(node),
            FpTrunc | FpExt | FpToSi | FpToUi | FpToSiSat | FpToUiSat | SiToFp | UiToFp => {
                return self.convert_lanes(node);
            }
            FNeg | FAbs | CopySign => self.expand_float(node),
            _ if self.ty(a).element() == Type::F16 => return self.in_single_precision(node),
            ICmpMask => return self.expand_comparison(node.int_cond(), a, b),
            FCmpMask => return self.expand_float_comparison(node),
            FMin | FMax | FMinimum | FMaximum => self.expand_float(node),
            Mul if let Some((high, low, subtracts)) = self.builder.function().as_two_powers(b) => {
                let [high, low] = [high, low].map(|amount| self.binary_imm(Shl, a, amount));
                self.binary(if subtracts { Sub } else { Add }, high, low)
            }
            SMulHigh if width == 32 && self.has(UMulHigh, ty, ty) => self.expand_integer(node),
            Mul if width == 8 => return self.multiply_bytes(a, b),
            SMulHigh | UMulHigh if width < 64 => {
                let wide = vector_of(Type::int(2 * width), ty.lanes());
                let [a, b] = [a, b].map(|value| self.resize(wide, value, node.op == SMulHigh));
                let product = self.binary(Mul, a, b);
                let high = self.binary_imm(LShr, product, width);
                self.convert(Trunc, ty, high)
            }
            SDiv | UDiv | SRem | URem if width < 64 => return self.divide_lanes(node),
            Shl | LShr | AShr => return self.shift_lanes(node),
            UAddSat if self.has(UMin, ty, ty) => {
                let room = self.not(b);
                let fitting = self.binary(UMin, a, room);
                self.binary(Add, fitting, b)
            }
            USubSat if self.has(UMax, ty, ty) => {
                let enough = self.binary(UMax, a, b);
                self.binary(Sub, enough, b)
            }
            UMin | UMax if self.has(USubSat, ty, ty) => {
                let excess = self.binary(USubSat, a, b);
                if node.op == UMin { self.binary(Sub, a, excess) } else { self.binary(Add, b, excess) }
            }
            Abs if self.has(SMax, ty, ty) || self.has(UMin, ty, ty) => {
                let (op, negated) = (if self.has(SMax, ty, ty) { SMax } else { UMin }, self.negate(a));
                self.binary(op, a, negated)
            }
            Bswap if width == 8 => a,
            Bswap => self.reverse_bytes(a).unwrap_or_else(|| self.expand_integer(node)),
            BitReverse if width > 8 => {
                let swapped = self.unary(Bswap, a);
                let bytes = self.with_lane_width(swapped, 8)?;
                let reversed = self.unary(BitReverse, bytes);
                self.recast(ty, reversed)
            }
            Popcount => self.count_ones(a)?,
            SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat | Rotl | Rotr | FunnelShl | FunnelShr
            | Abs | Clz | Ctz | BitReverse | UAverage => self.expand_integer(node),
            _ => return None,
        })
    }

    /// `f32` has more than twice the precision of `f16`, so rounding twice does no harm, but to a fused sum.
    fn in_single_precision(&mut self, node: Node) -> Option<Value> {
        let from = self.ty(node.a());
        let singles = vector_of(Type::F32, from.lanes());
        let piece = vector_of(Type::F32, from.lanes().min(BASE_BITS / 32));
        if node.op == Op::Fma || !self.has(Op::FpExt, piece, vector_of(Type::F16, piece.lanes())) {
            return None;
        }
        let (ty, back) = match node.op {
            Op::FCmpMask => (singles.integers(self.word), Op::NarrowMask),
            _ => (singles, Op::FpTrunc),
        };
        let mut wide = Node { ty, ..node };
        for (word, &operand) in wide.words.iter_mut().zip(operands(&node)) {
            *word = self.convert(Op::FpExt, singles, operand);
        }
        let result = self.node(wide);
        Some(self.convert(back, node.ty, result))
    }

    /// The even and the odd bytes are multiplied as the low and the high bytes of 16-bit lanes.
    fn multiply_bytes(&mut self, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let (a, b) = (self.with_lane_width(a, 16)?, self.with_lane_width(b, 16)?);
        let whole = self.binary(Op::Mul, a, b);
        let even = self.binary_imm(Op::And, whole, 0xff);
        let (lowered, in_place) = (self.binary_imm(Op::LShr, a, 8), self.binary_imm(Op::And, b, 0xff00));
        let odd = self.binary(Op::Mul, lowered, in_place);
        let both = self.binary(Op::Or, even, odd);
        Some(self.recast(ty, both))
    }

    fn divide_lanes(&mut self, node: Node) -> Option<Value> {
        let divisor = self.uniform(node.b()).filter(|&divisor| divisor != 0)?;
        let signed = matches!(node.op, Op::SDiv | Op::SRem);
        let quotient = self.divide_by_constant(node.a(), divisor, signed, node.flags.contains(Flags::EXACT));
        if matches!(node.op, Op::SDiv | Op::UDiv) {
            return Some(quotient);
        }
        let multiple = self.binary(Op::Mul, quotient, node.b());
        Some(self.binary(Op::Sub, node.a(), multiple))
    }

    fn shift_lanes(&mut self, node: Node) -> Option<Value> {
        let (op, a, counts, ty, width) = (node.op, node.a(), node.b(), node.ty, self.width(node.a()));
        let count = self.uniform(counts).map(|count| count as u32 % width);
        match (op, count) {
            (Op::AShr, Some(count)) if count == width - 1 => return Some(self.negative_lanes(a)),
            (Op::Shl, Some(1)) => return Some(self.binary(Op::Add, a, a)),
            // Bytes are shifted in pairs, and then lose the bits of their neighbours.
            (Op::Shl | Op::LShr, Some(count)) if width == 8 => {
                let pairs = self.with_lane_width(a, 16)?;
                let shifted = self.binary_imm(op, pairs, count);
                let bytes = self.recast(ty, shifted);
                return Some(self.binary_imm(
                    Op::And,
                    bytes,
                    if op == Op::Shl { 0xffu8 << count } else { 0xff >> count },
                ));
            }
            _ => {}
        }
        if op == Op::AShr {
            let logical = match count {
                Some(_) => Some(self.binary(Op::LShr, a, counts)),
                None => self.attempt_padded(Node::new(Op::LShr, ty, &[a, counts], 0)),
            };
            if let Some(logical) = logical {
                let top = self.one_bit(ty, width - 1);
                let sign = match count {
                    Some(count) => self.one_bit(ty, width - 1 - count),
                    None => self.binary(Op::LShr, top, counts),
                };
                return Some(self.negate_if(sign, logical));
            }
        }
        if count.is_some() {
            return None;
        }
        if op == Op::Shl
            && width < 64
            && let Some(factors) = self.powers_of_two(counts)
        {
            return Some(self.binary(Op::Mul, a, factors));
        }
        if width > 16 {
            return None;
        }
        let (wide, piece) = (vector_of(Type::I32, ty.lanes()), vector_of(Type::I32, BASE_BITS / 32));
        if width == 16 && self.has(op, piece, piece) {
            let (a, counts) = (self.resize(wide, a, op == Op::AShr), self.convert(Op::ZExt, wide, counts));
            let shifted = self.binary(op, a, counts);
            return Some(self.convert(Op::Trunc, ty, shifted));
        }
        // Each bit of the count decides on one shift by a constant.
        Some((0..width.ilog2()).fold(a, |value, bit| {
            let raised = self.binary_imm(Op::Shl, counts, width - 1 - bit);
            let (is_set, shifted) = (self.negative_lanes(raised), self.binary_imm(op, value, 1 << bit));
            self.node(Node::new(Op::Blend, ty, &[is_set, shifted, value], 0))
        }))
    }

    /// Two to the power of each lane, if those are constants that differ. Of equal ones the folder would make a shift again.
    fn powers_of_two(&mut self, counts: Value) -> Option<Value> {
        let (ty, function) = (self.ty(counts), self.builder.function());
        let count = |lane| function.constant(function.scalar_in_lane(counts, lane)?);
        let counts: Vec<u64> = (0..ty.lanes()).map(count).collect::<Option<_>>()?;
        let width = u64::from(ty.element().int_bits());
        let differ = counts.iter().any(|count| count % width != counts[0] % width);
        differ.then(|| self.numbers(ty, |at| 1 << (counts[at as usize] % width)))
    }

    fn reverse_bytes(&mut self, a: Value) -> Option<Value> {
        let (last, bytes) = (self.width(a) / 8 - 1, self.with_lane_width(a, 8)?);
        let indices: Indices = (0..self.ty(bytes).lanes()).map(|at| Some(at ^ last)).collect();
        let reversed = self.attempt_shuffle(self.ty(bytes), [bytes; 2], &indices)?;
        Some(self.recast(self.ty(a), reversed))
    }

    /// Counts in each byte, and then sums the bytes of each lane into its highest.
    fn count_ones(&mut self, a: Value) -> Option<Value> {
        let (ty, width, bytes) = (self.ty(a), self.width(a), self.with_lane_width(a, 8)?);
        let mut sums = match self.attempt_padded(Node::new(Op::Popcount, self.ty(bytes), &[bytes], 0)) {
            Some(counts) => self.recast(ty, counts),
            None => self.count_in_bytes(a),
        };
        if width > 8 && self.has(Op::USumGroups, ty, self.ty(bytes)) {
            let counts = self.recast(self.ty(bytes), sums);
            return Some(self.convert(Op::USumGroups, ty, counts));
        }
        let steps: Values = (3..width.ilog2()).map(|step| self.int(ty, 1 << step)).collect();
        for step in steps {
            let raised = self.binary(Op::Shl, sums, step);
            sums = self.binary(Op::Add, sums, raised);
        }
        Some(self.binary_imm(Op::LShr, sums, width - 8))
    }
}
