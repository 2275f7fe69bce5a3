//! Follows each byte of an integer back through shifts, masks and extensions to where it comes from.

use super::{Outcome, Rewriter, Rule, is_small};
use chordal_ir::{Build, Node, Op, Type, Value};

/// For each byte, the value and the byte of it that it is, or `None` if it is zero.
type Bytes = [Option<(Value, u8)>; 8];

/// Enough for eight bytes that are joined one by one, each shifted, masked and extended.
const MOST_STEPS: u32 = 48;

impl Rewriter<'_> {
    /// The bytes of a value that joins parts which share no bit.
    #[inline]
    fn bytes_of(&self, value: Value) -> Option<Bytes> {
        let ty = self.ty(value);
        (matches!(ty, Type::I16 | Type::I32 | Type::I64) && self.is_join(self.at(value)))
            .then(|| self.trace(value, &mut { MOST_STEPS }))?
    }

    #[inline]
    fn is_join(&self, node: Node) -> bool {
        matches!(node.op, Op::Or | Op::Add | Op::Xor) && self.maybe_ones(node.a()) & self.maybe_ones(node.b()) == 0
    }

    fn trace(&self, value: Value, steps: &mut u32) -> Option<Bytes> {
        *steps = steps.checked_sub(1)?;
        let node = self.at(value);
        let size = Some(node.ty).filter(|&ty| is_small(ty) && ty.int_bits().is_multiple_of(8))?.int_bits() as usize / 8;
        let constant = (node.op.arity() == Some(2)).then(|| self.imm(node.b())).flatten();
        let distance =
            constant.filter(|amount| amount % 8 == 0 && amount / 8 < size as u64).map(|amount| amount as usize / 8);
        let mask = constant.map(u64::to_le_bytes).filter(|bytes| bytes.iter().all(|&byte| byte == 0 || byte == 255));
        let mut moved = |from: &dyn Fn(usize) -> Option<usize>| {
            let inner = self.trace(node.a(), steps)?;
            Some(std::array::from_fn(|at| *inner.get((at < size).then(|| from(at))??)?))
        };
        match (node.op, distance, mask) {
            (Op::Shl, Some(distance), _) => moved(&|at| at.checked_sub(distance)),
            (Op::LShr, Some(distance), _) => moved(&|at| Some(at + distance)),
            (Op::Rotl, Some(distance), _) => moved(&|at| Some((at + size - distance) % size)),
            (Op::And, _, Some(mask)) => moved(&|at| (mask[at] != 0).then_some(at)),
            (Op::ZExt | Op::Trunc, ..) => moved(&Some),
            (Op::Bswap, ..) => moved(&|at| Some(size - 1 - at)),
            _ if self.is_join(node) => {
                let (a, b) = (self.trace(node.a(), steps)?, self.trace(node.b(), steps)?);
                (0..size)
                    .all(|at| a[at].is_none() || b[at].is_none())
                    .then(|| std::array::from_fn(|at| a[at].or(b[at])))
            }
            _ => Some(std::array::from_fn(|at| (at < size).then_some((value, at as u8)))),
        }
    }

    pub(super) fn byte_rules(&mut self, value: Value) -> Outcome {
        let (bytes, ty) = (self.bytes_of(value)?, self.ty(value));
        let (source, size) = (bytes[0]?.0, self.bytes(ty) as usize);
        let has_order = |byte: &dyn Fn(usize) -> usize| (0..size).all(|at| bytes[at] == Some((source, byte(at) as u8)));
        if has_order(&|at| at) {
            Some((Rule::GatherBytes, self.cast(Op::Trunc, ty, source)))
        } else if has_order(&|at| size - 1 - at) {
            let low = self.cast(Op::Trunc, ty, source);
            Some((Rule::SwapBytes, self.convert(Op::Bswap, ty, low)))
        } else {
            None
        }
    }
}
