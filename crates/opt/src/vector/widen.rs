//! Builds a kernel into a function, with vectors for its values that vary and scalars for the others.

use super::{Kernel, Kind, Variation};
use chordal_base::{SourcePos, Table};
use chordal_ir::{Appender, Build, Flags, Node, Op, Type, Value, Values};

/// Builds the leaves that only the user of a kernel knows.
pub(crate) trait Leaves<L> {
    /// A vector with lanes of type `element`, or the scalar of a leaf that is uniform.
    fn build(&mut self, widener: &mut Widener<L>, out: &mut Appender, leaf: Value, element: Type) -> Value;

    /// The extension of a leaf, if there is a better way to it than by the leaf's own vector.
    fn extended(&mut self, _: &mut Widener<L>, _: &mut Appender, _extension: Node) -> Option<Value> {
        None
    }
}

pub(crate) struct Widener<'k, L> {
    pub kernel: &'k Kernel<'k, L>,
    pub lanes: u32,
    made: Table<Value, Value>,
}

pub(crate) fn vector_of(element: Type, lanes: u32) -> Type {
    Type::vector(element, lanes).expect("a lane type has vectors")
}

/// These lanes of `a` and then `b`.
pub(crate) fn shuffle(out: &mut Appender, [a, b]: [Value; 2], indices: impl Iterator<Item = u32>) -> Value {
    let operands: Values =
        [a, b].into_iter().chain(indices.map(|index| out.constant(Type::I32, index.into()))).collect();
    out.list(Op::Shuffle, vector_of(out.ty(a).element(), operands.len() as u32 - 2), &operands)
}

pub(crate) fn extract(out: &mut Appender, vector: Value, lane: u32) -> Value {
    let index = out.constant(Type::I32, lane.into());
    out.node(Node::new(Op::ExtractLane, out.ty(vector).element(), &[vector, index], 0))
}

impl<'k, L> Widener<'k, L> {
    pub fn new(kernel: &'k Kernel<'k, L>, lanes: u32) -> Self {
        Widener { kernel, lanes, made: vec![Value::NONE; kernel.graph().nodes.len()].into() }
    }

    pub fn vector(&mut self, leaves: &mut impl Leaves<L>, out: &mut Appender, value: Value) -> Value {
        let made = self.value(leaves, out, value);
        if self.kernel.is_uniform(value) {
            out.convert(Op::Splat, vector_of(self.kernel.ty(value), self.lanes), made)
        } else {
            made
        }
    }

    /// A scalar if the value is uniform.
    pub fn value(&mut self, leaves: &mut impl Leaves<L>, out: &mut Appender, value: Value) -> Value {
        if self.made[value] == Value::NONE {
            let first = out.function.nodes.next_key();
            self.made[value] = self.build(leaves, out, value);
            let position = self.kernel.graph().position(value);
            for new in out.function.nodes.keys_from(first).filter(|_| position != SourcePos::NONE) {
                if out.function.position(new) == SourcePos::NONE {
                    out.function.set_position(new, position);
                }
            }
        }
        self.made[value]
    }

    fn build(&mut self, leaves: &mut impl Leaves<L>, out: &mut Appender, value: Value) -> Value {
        let (kernel, mut node) = (self.kernel, self.kernel.graph()[value]);
        if let Some(leaf) = kernel.leaf(value) {
            return match leaf.kind {
                Kind::Scalar { value, .. } => out.cast(Op::PtrToInt, node.ty, value),
                Kind::Lanes => {
                    let scalars: Values = leaf.inputs.iter().map(|&input| self.value(leaves, out, input)).collect();
                    let lanes: Values = scalars.into_iter().cycle().take(self.lanes as usize).collect();
                    out.list(Op::BuildVector, vector_of(node.ty, self.lanes), &lanes)
                }
                Kind::Own(_) => leaves.build(self, out, value, node.ty),
            };
        }
        if node.op == Op::Trunc && kernel.variation(node.a()) == Variation::Counted && kernel.own(node.a()).is_some() {
            return leaves.build(self, out, node.a(), node.ty);
        }
        if matches!(node.op, Op::ZExt | Op::SExt)
            && let Some(extended) = leaves.extended(self, out, node)
        {
            return extended;
        }
        let is_uniform = kernel.is_uniform(value);
        for (at, &operand) in kernel.graph().operands(value).iter().enumerate() {
            node.words[at] = match operand {
                // One choice may serve all lanes.
                _ if is_uniform || (node.op == Op::Select && at == 0) => self.value(leaves, out, operand),
                // A division floats only if its divisor is evidently a constant.
                _ if let Some(bits) = kernel.graph().constant(operand) => {
                    out.constant(vector_of(kernel.ty(operand), self.lanes), bits)
                }
                _ => self.vector(leaves, out, operand),
            };
        }
        let ty = if is_uniform { node.ty } else { vector_of(node.ty, self.lanes) };
        out.node(Node { ty, flags: node.flags - Flags::PINNED, ..node })
    }
}
