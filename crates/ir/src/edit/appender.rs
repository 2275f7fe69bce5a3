//! Builds nodes into a finished function, which is loose afterwards. Nothing is numbered by value.

use crate::build::{constant_parts, small_constant};
use crate::{Block, Build, Edge, Flags, Function, Node, Op, Type, Value, fold};

/// Adds floating nodes with `block` as their home, and pinned ones at its end. For those it has no terminator.
pub struct Appender<'a> {
    pub function: &'a mut Function,
    pub block: Block,
}

impl Appender<'_> {
    /// Adds a pinned node of any operation.
    pub fn pin(&mut self, op: Op, ty: Type, operands: &[Value], aux: u32) -> Value {
        let node = self.function.make_node(op, ty, operands, aux);
        self.pin_node(node)
    }

    /// Ends the block.
    pub fn terminate(&mut self, op: Op, operands: &[Value], edges: impl IntoIterator<Item = Edge>) {
        self.pin(op, Type::VOID, operands, 0);
        self.function.set_edges(self.block, edges);
    }

    #[inline]
    fn pin_node(&mut self, node: Node) -> Value {
        let value = self.function.append(node.with_flags(node.flags | Flags::PINNED), self.block);
        self.function.blocks[self.block].body.push(value);
        value
    }

    /// Only the scaling and moving of addresses goes to the folder, for the passes after which nothing simplifies.
    /// All else stays as the pass has shaped it.
    #[inline]
    fn is_folded(&self, node: &Node) -> bool {
        let constant = |value| self.function.constant(value);
        match node.op {
            Op::Add | Op::PtrAdd => constant(node.b()) == Some(0),
            Op::Sub => constant(node.b()).is_some(),
            Op::Mul => constant(node.a()).is_some() || constant(node.b()).is_some_and(u64::is_power_of_two),
            _ => false,
        }
    }
}

impl Build for Appender<'_> {
    #[inline]
    fn function(&self) -> &Function {
        self.function
    }

    #[inline]
    fn node(&mut self, mut node: Node) -> Value {
        if !self.function.can_float(&node) {
            return self.pin_node(node);
        }
        let first = node.a();
        if self.is_folded(&node)
            && let Some((_, value)) = fold::apply(self, &mut node)
        {
            // Two nodes for one constant would take two registers.
            let is_first = self.function[value].op == Op::Const && self.function[value] == self.function[first];
            return if is_first { first } else { value };
        }
        self.function.append(node, self.block)
    }

    fn list(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let node = self.function.make_node(op, ty, operands, 0);
        self.function.append(node, self.block)
    }

    fn constant_from_limbs(&mut self, ty: Type, limb: impl Fn(u32) -> u64) -> Value {
        let word = self.function.word;
        if let Some(node) = small_constant(ty, word, limb(0)) {
            return self.function.append(node, self.block);
        }
        // An extension takes fewer nodes than the limbs do.
        if ty.is_int() && (1..ty.int_bits().div_ceil(64)).all(|index| limb(index) == 0) {
            let low = self.constant(Type::I64, limb(0));
            return self.convert(Op::ZExt, ty, low);
        }
        let (op, parts) = constant_parts(self, ty, &limb);
        self.list(op, ty, &parts)
    }
}
