//! Conversions of vectors: changes of the lanes' width, and between integers and floats.

use super::shuffle::Indices;
use super::with_lanes;
use crate::legalize::emit::Emitter;
use crate::legalize::rules::vector_of;
use chordal_ir::{Build, Flags, Node, Op, Type, Value, Values};

impl Emitter<'_> {
    /// A change of width that is better done on the whole vector than on each group of `each` lanes: one that the
    /// target has only as several doublings or halvings, or one that halves pairs of registers.
    pub(super) fn resize_in_steps(&mut self, node: Node, each: u32) -> Option<Value> {
        let (op, a, to) = (node.op, node.a(), node.ty);
        let grows = match op {
            Op::ZExt | Op::SExt => true,
            Op::Trunc | Op::NarrowMask => false,
            _ => return self.convert_at_one_width(node, each),
        };
        let (from, width, to_width) = (self.ty(a), self.width(a), to.element().int_bits());
        let step = if grows { 2 * width } else { width / 2 };
        let has_pairs = !grows && (from.lanes() / each).is_multiple_of(2);
        let is_direct = self.has(op, with_lanes(to, each), with_lanes(from, each));
        if step != to_width {
            if is_direct && !has_pairs {
                return None;
            }
            let between = self.convert(op, vector_of(Type::int(step), to.lanes()), a);
            return Some(self.convert(op, to, between));
        }
        if !has_pairs || (is_direct && op == Op::NarrowMask) {
            return None;
        }
        let part = with_lanes(to, 2 * each);
        let even: Indices = (0..part.lanes()).map(|at| Some(2 * at)).collect();
        let registers = self.parts(a);
        let narrow = |pair: &[Value]| {
            let sources = [pair[0], pair[1]].map(|source| self.recast(part, source));
            if is_direct {
                self.attempt_shuffle(part, sources, &even)
            } else {
                Some(self.permute(part, sources, &even))
            }
        };
        let parts: Values = registers.chunks(2).map(narrow).collect::<Option<_>>()?;
        Some(self.concatenate(to, &parts))
    }

    /// A conversion between floats and narrower integers, which change their width as a whole vector too.
    fn convert_at_one_width(&mut self, node: Node, each: u32) -> Option<Value> {
        use Op::*;
        let (op, a, to, from) = (node.op, node.a(), node.ty, self.ty(node.a()));
        let (floats, integers) = match op {
            SiToFp | UiToFp => (to, from),
            FpToSi | FpToUi | FpToSiSat | FpToUiSat => (from, to),
            _ => return None,
        };
        let wide = floats.integers(self.word);
        let is_narrower = integers.bits(self.word) < wide.bits(self.word);
        let mut has = |op, to, from| self.has(op, with_lanes(to, each), with_lanes(from, each));
        if !is_narrower || has(op, to, from) {
            return None;
        }
        match op {
            SiToFp | UiToFp if has(SiToFp, floats, wide) => {
                let extended = self.resize(wide, a, op == SiToFp);
                Some(self.convert(SiToFp, to, extended))
            }
            FpToSi | FpToUi if has(FpToSi, wide, floats) => {
                let converted = self.convert(FpToSi, wide, a);
                Some(self.convert(Trunc, to, converted))
            }
            FpToSiSat | FpToUiSat if has(op, wide, floats) => Some(self.saturate_by_way_of(wide, node)),
            _ => None,
        }
    }

    /// One doubling or halving of the lanes of a register.
    pub(super) fn resize_by_shuffle(&mut self, node: Node) -> Option<Value> {
        let (a, to, lanes) = (node.a(), node.ty, node.ty.lanes());
        if node.op == Op::NarrowMask {
            return Some(self.convert(Op::Trunc, to, a));
        }
        if node.op == Op::Trunc {
            let halves = self.with_lane_width(a, to.element().int_bits())?;
            let nothing = self.builder.undef(self.ty(halves));
            return Some(self.permute(to, [halves, nothing], &(0..lanes).map(|at| Some(2 * at)).collect::<Indices>()));
        }
        let upper = if node.op == Op::ZExt { self.int(self.ty(a), 0) } else { self.negative_lanes(a) };
        let indices: Indices = (0..2 * lanes).map(|at| Some(at / 2 + at % 2 * lanes)).collect();
        let interleaved = self.permute(with_lanes(self.ty(a), 2 * lanes), [a, upper], &indices);
        Some(self.recast(to, interleaved))
    }

    /// A conversion from or to floats, by way of one that the target has.
    pub(super) fn convert_lanes(&mut self, node: Node) -> Option<Value> {
        use Op::*;
        let (op, a, to, from) = (node.op, node.a(), node.ty, self.ty(node.a()));
        let singles = vector_of(Type::F32, to.lanes());
        match op {
            FpExt | FpToSi | FpToUi | FpToSiSat | FpToUiSat if from.element() == Type::F16 && to != singles => {
                let single = self.convert(FpExt, singles, a);
                Some(self.convert(op, to, single))
            }
            // An integer that `f32` has to round is infinite as an `f16` anyway.
            SiToFp | UiToFp if to.element() == Type::F16 => {
                let single = self.convert(op, singles, a);
                Some(self.convert(FpTrunc, to, single))
            }
            UiToFp if node.flags.contains(Flags::NON_NEGATIVE) => Some(self.convert(SiToFp, to, a)),
            SiToFp | UiToFp => self.integers_to_floats(to, a, op == SiToFp),
            FpToSi | FpToUi => self.floats_to_integers(to, a, op == FpToSi),
            FpToSiSat | FpToUiSat if self.width(a) == to.element().int_bits() && self.has(FpToSi, to, from) => {
                Some(self.float_to_int_saturating(to, a, op == FpToSiSat))
            }
            _ => None,
        }
    }

    /// The narrowest vector of integers with lanes wider than `width` that the target converts to or from `floats`.
    fn convertible(&mut self, op: Op, floats: Type, width: u32) -> Option<Type> {
        let wider = [Type::I32, Type::I64].into_iter().filter(|wider| wider.int_bits() > width);
        wider.map(|wider| vector_of(wider, floats.lanes())).find(|&integers| match op {
            Op::SiToFp => self.has(op, floats, integers),
            _ => self.has(op, integers, floats),
        })
    }

    fn integers_to_floats(&mut self, to: Type, a: Value, signed: bool) -> Option<Value> {
        let (from, width) = (self.ty(a), self.width(a));
        if let Some(wider) = self.convertible(Op::SiToFp, to, width) {
            let extended = self.resize(wider, a, signed);
            return Some(self.convert(Op::SiToFp, to, extended));
        }
        if signed || width != 32 || !self.has(Op::SiToFp, to, from) {
            return None;
        }
        // Both halves convert exactly, so only their sum is rounded.
        let (low, high) = (self.binary_imm(Op::And, a, u16::MAX), self.binary_imm(Op::LShr, a, u16::BITS));
        let [low, high] = [low, high].map(|half| self.convert(Op::SiToFp, to, half));
        let scale = self.float_power_of_two(to, u16::BITS);
        let scaled = self.binary(Op::FMul, high, scale);
        Some(self.binary(Op::FAdd, scaled, low))
    }

    fn floats_to_integers(&mut self, to: Type, a: Value, signed: bool) -> Option<Value> {
        let (from, width) = (self.ty(a), to.element().int_bits());
        if let Some(wider) = self.convertible(Op::FpToSi, from, width) {
            let result = self.convert(Op::FpToSi, wider, a);
            return Some(self.convert(Op::Trunc, to, result));
        }
        (!signed && self.has(Op::FpToSi, to, from)).then(|| self.unsigned_by_signed(to, a))
    }
}
