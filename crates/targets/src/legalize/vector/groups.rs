//! Sums of groups of lanes. Where the target has no instruction, shifts part the even lanes from the odd ones.

use super::with_lanes;
use crate::legalize::emit::{Emitter, operands};
use crate::legalize::rules::{BASE_BITS, vector_of};
use chordal_ir::{Build, Node, Op, Type, Value, Values};

impl Emitter<'_> {
    pub fn expand_groups(&mut self, node: Node) -> Value {
        let (from, to) = (self.ty(node.a()), node.ty);
        let group = from.lanes() / to.lanes();
        if let Some(each) = self.rules.lanes_per_register(to)
            && self.rules.lanes_per_register(from) == Some(each * group)
        {
            if each < to.lanes() {
                return self.groups_in_parts(node, each);
            }
            let (half, source) = (with_lanes(to, each.div_ceil(2)), with_lanes(from, each.div_ceil(2) * group));
            if to.bits(self.word) > BASE_BITS && self.has(node.op, half, source) {
                return self.groups_in_parts(node, half.lanes());
            }
        }
        let pairs = vector_of(Type::int(2 * self.width(node.a())), from.lanes() / 2);
        let signed = node.op.sign_of_groups() == Some(true);
        if matches!(node.op, Op::SSumGroups | Op::USumGroups) {
            if pairs != to {
                let sums = self.convert(node.op, pairs, node.a());
                return self.convert(node.op, to, sums);
            }
            let [even, odd] = self.even_and_odd(pairs, node.a(), signed);
            return self.binary(Op::Add, even, odd);
        }
        let [a, b] = [node.a(), node.b()].map(|factor| self.even_and_odd(pairs, factor, signed));
        // An extended lane is the same number whichever its sign, and more targets have the signed operation.
        let op = if pairs == to { Op::Mul } else { Op::SDotGroups };
        let [even, odd] = [0, 1].map(|at| self.node(Node::new(op, to, &[a[at], b[at]], 0)));
        self.binary(Op::Add, even, odd)
    }

    /// Makes `each` lanes of the result at a time.
    fn groups_in_parts(&mut self, node: Node, each: u32) -> Value {
        let group = self.ty(node.a()).lanes() / node.ty.lanes();
        let apply = |start: u32| {
            let mut part = Node { ty: with_lanes(node.ty, each), ..node };
            for (word, &operand) in part.words.iter_mut().zip(operands(&node)) {
                *word = self.slice(operand, start * group, each * group);
            }
            self.node(part)
        };
        let parts: Values = (0..node.ty.lanes()).step_by(each as usize).map(apply).collect();
        self.concatenate(node.ty, &parts)
    }

    /// The even and the odd lanes of a vector, extended to those of `pairs`.
    fn even_and_odd(&mut self, pairs: Type, vector: Value, signed: bool) -> [Value; 2] {
        let (width, both) = (self.width(vector), self.bitcast(pairs, vector));
        if signed {
            let raised = self.binary_imm(Op::Shl, both, width);
            return [raised, both].map(|on_top| self.binary_imm(Op::AShr, on_top, width));
        }
        [self.binary_imm(Op::And, both, (1u64 << width) - 1), self.binary_imm(Op::LShr, both, width)]
    }
}
