//! Reading and writing part of a value as another type, as memory would: what promotion and load forwarding share.
//!
//! All targets are little-endian.

use chordal_ir::{Build, Node, Op, Type, Value};

/// Whether the bytes of this type can be taken apart and put together by [`Reinterpret`].
pub(crate) fn is_reinterpretable(ty: Type) -> bool {
    !ty.is_vector() || ty.element() != Type::PTR && ty.element().bits(Type::I64).is_multiple_of(8)
}

impl<B: Build> Reinterpret for B {}

/// Takes values apart and puts them together, wherever nodes can be built.
pub(crate) trait Reinterpret: Build {
    /// The bytes of a value, as an integer.
    fn as_integer(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let op = match ty {
            Type::PTR => Op::PtrToInt,
            _ if ty.is_int() => Op::ZExt,
            _ => Op::Bitcast,
        };
        self.cast(op, Type::int(8 * self.bytes(ty)), value)
    }

    /// The part of `whole` that starts `offset` bytes in, as a value of type `ty`.
    fn extract(&mut self, whole: Value, offset: u32, ty: Type) -> Value {
        if self.ty(whole) == ty {
            return whole;
        } else if let Some((vector, index)) = self.as_lanes(whole, offset, ty) {
            if ty.is_vector() {
                return self.shuffle(ty, [vector; 2], |at| index + at);
            }
            let index = self.constant(Type::I32, index.into());
            return self.node(Node::new(Op::ExtractLane, ty, &[vector, index], 0));
        } else if self.bytes(ty) == self.bytes(self.ty(whole)) && ty.is_vector() && self.ty(whole).is_vector() {
            return self.cast(Op::Bitcast, ty, whole);
        }
        let bits = self.as_integer(whole);
        let shifted = self.binary_imm(Op::LShr, bits, 8 * offset);
        let part = self.cast(Op::Trunc, Type::int(ty.bits(self.function().word)), shifted);
        self.cast(if ty == Type::PTR { Op::IntToPtr } else { Op::Bitcast }, ty, part)
    }

    /// `whole`, with `part` in place of its bytes from `offset` on.
    fn insert(&mut self, whole: Value, offset: u32, part: Value) -> Value {
        let (ty, part_ty) = (self.ty(whole), self.ty(part));
        if let Some((vector, index)) = self.as_lanes(whole, offset, part_ty) {
            let (shape, count) = (self.ty(vector), part_ty.lanes());
            let changed = if part_ty.is_vector() {
                let longer = self.shuffle(shape, [part; 2], |at| at % count);
                let is_new = |at| (index..index + count).contains(&at);
                self.shuffle(shape, [vector, longer], |at| if is_new(at) { shape.lanes() + at - index } else { at })
            } else {
                let index = self.constant(Type::I32, index.into());
                self.node(Node::new(Op::InsertLane, shape, &[vector, part, index], 0))
            };
            return self.cast(Op::Bitcast, ty, changed);
        }
        let (bits, part) = (self.as_integer(whole), self.as_integer(part));
        let place = |this: &mut Self, value| {
            let wide = this.cast(Op::ZExt, this.ty(bits), value);
            this.binary_imm(Op::Shl, wide, 8 * offset)
        };
        let [part_ones, all_ones] = [part, bits].map(|like| {
            let one = self.constant(Type::I1, 1);
            self.cast(Op::SExt, self.ty(like), one)
        });
        let (hole, placed) = (place(self, part_ones), place(self, part));
        let mask = self.binary(Op::Xor, hole, all_ones);
        let kept = self.binary(Op::And, bits, mask);
        let merged = self.binary(Op::Or, kept, placed);
        self.extract(merged, 0, ty)
    }

    /// A vector as lanes of the element of `part`, and the index of the lane at `offset`, if it divides that way.
    fn as_lanes(&mut self, whole: Value, offset: u32, part: Type) -> Option<(Value, u32)> {
        let (size, lane) = (self.bytes(self.ty(whole)), self.bytes(part.element()));
        let divides = self.ty(whole).is_vector()
            && size > self.bytes(part)
            && size.is_multiple_of(lane)
            && offset.is_multiple_of(lane);
        let ty = Type::vector(part.element(), size / lane).filter(|&ty| divides && is_reinterpretable(ty))?;
        Some((self.cast(Op::Bitcast, ty, whole), offset / lane))
    }

    fn shuffle(&mut self, ty: Type, sources: [Value; 2], index: impl Fn(u32) -> u32) -> Value {
        let mut operands = sources.to_vec();
        operands.extend((0..ty.lanes()).map(|at| self.constant(Type::I32, index(at).into())));
        self.list(Op::Shuffle, ty, &operands)
    }

    /// A value of type `ty` that has `byte` in each of its bytes. A type other than a vector has at most 64 of them.
    fn repeat_byte(&mut self, byte: Value, ty: Type) -> Value {
        if let Some(bytes) = Type::vector(Type::I8, self.bytes(ty)).filter(|_| ty.is_vector() && is_reinterpretable(ty))
        {
            let filled = self.convert(Op::Splat, bytes, byte);
            return self.cast(Op::Bitcast, ty, filled);
        }
        let size = self.bytes(ty);
        let wide = self.cast(Op::ZExt, Type::int(8 * size.min(8)), byte);
        let word = self.binary_imm(Op::Mul, wide, u64::MAX / 255);
        let mut bits = self.cast(Op::ZExt, Type::int(8 * size), word);
        for shift in [64, 128, 256].into_iter().filter(|&shift| shift < 8 * size) {
            let upper = self.binary_imm(Op::Shl, bits, shift);
            bits = self.binary(Op::Or, bits, upper);
        }
        self.extract(bits, 0, ty)
    }
}
