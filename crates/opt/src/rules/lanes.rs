//! Rules that only vectors have. Intrinsics' headers cast every vector to one type and back, and spell a scalar
//! operand as a splat, so these bring the operations together that such casts and splats part.

use super::{Outcome, Rewriter, Rule, is_small};
use chordal_ir::{Build, Node, Op, Type, Value};

impl Rewriter<'_> {
    /// Takes a lane from where it came from.
    pub(super) fn lane_rules(&mut self, node: Node) -> Outcome {
        let (vector, lane) = (self.at(node.a()), self.imm(node.b())?);
        let (source, lane) = match (vector.op, self.function().operands(node.a())) {
            (Op::InsertLane, _) if self.imm(vector.c())? != lane => (vector.a(), lane),
            (Op::Shuffle, [first, second, indices @ ..]) => {
                let (index, count) = (self.imm(*indices.get(lane as usize)?)?, u64::from(self.ty(*first).lanes()));
                (if index < count { *first } else { *second }, index % count)
            }
            _ => return None,
        };
        let lane = self.constant(Type::I32, lane);
        Some((Rule::KnownLane, self.node(Node::new(Op::ExtractLane, node.ty, &[source, lane], 0))))
    }

    /// For a node whose result is a vector.
    pub(super) fn vector_rules(&mut self, node: Node) -> Outcome {
        use Op::*;
        match node.op {
            And | Or | Xor => self.through_splats(node).or_else(|| self.through_bitcasts(node)),
            AShr if self.inner(node.a(), SExt).is_some_and(|truth| self.width(truth) == 1) => {
                Some((Rule::SignOfMask, node.a()))
            }
            Add | Sub | Mul | Shl | LShr | AShr | Trunc | ZExt | SExt => self.through_splats(node),
            _ => None,
        }
    }

    /// An operation on splats and constants is done once, on their scalars.
    fn through_splats(&mut self, node: Node) -> Outcome {
        let operands = &node.words[..node.op.arity()?];
        let is_uniform = |&operand: &Value| {
            // A mask is best kept in the lanes that it was made in.
            let is_splat = self.at(operand).op == Op::Splat && self.has_one_use(operand) && self.width(operand) > 1;
            is_splat || self.imm(operand).is_some()
        };
        if !is_small(node.ty) || !operands.iter().all(is_uniform) {
            return None;
        }
        let mut scalar = Node { ty: node.ty.element(), ..node };
        for (word, &operand) in scalar.words.iter_mut().zip(operands) {
            *word = self.function().scalar_in_lane(operand, 0)?;
        }
        let scalar = self.node(scalar);
        Some((Rule::SplatOutwards, self.builder.splat(node.ty, scalar)))
    }

    /// Logic does not care for lanes, so it is done in the type that its operands were cast from.
    fn through_bitcasts(&mut self, node: Node) -> Outcome {
        let a = self.inner(node.a(), Op::Bitcast)?;
        let from = self.ty(a);
        let is_alike = |b: Value| self.ty(b) == from;
        let fits = self.inner(node.b(), Op::Bitcast).is_some_and(is_alike);
        if !fits || !from.is_vector() || !is_small(from) || self.width(a) == 1 {
            return None;
        }
        let b = self.convert(Op::Bitcast, from, node.b());
        let combined = self.binary(node.op, a, b);
        Some((Rule::BitcastOutwards, self.convert(Op::Bitcast, node.ty, combined)))
    }
}
