//! Edits of a finished function, in place.
//!
//! They may leave the function *loose*: with operands after their users, or equal nodes, which a rebuild puts right.

mod appender;
mod edges;

pub use appender::Appender;

use crate::{Block, Flags, Function, Node, Op, Type, Value};
use chordal_base::Table;

impl Function {
    /// A node of any operation, with its operands in the pool if it has a list of them. It is not added.
    #[inline]
    pub fn make_node(&mut self, op: Op, ty: Type, operands: &[Value], aux: u32) -> Node {
        if op.arity().is_some() {
            return Node::new(op, ty, operands, aux);
        }
        let start = Value(self.pool.len() as u32);
        self.pool.extend_from_slice(operands);
        Node { op, flags: Flags::empty(), ty, words: [start, Value(operands.len() as u32), Value(aux)] }
    }

    /// Adds a node without folding it, numbering it or listing it in a block.
    #[inline]
    pub fn append(&mut self, node: Node, home: Block) -> Value {
        self.homes.push(home);
        self.nodes.push(node)
    }

    /// Adds a phi, for which the edges to `block` have no argument yet.
    pub fn append_phi(&mut self, block: Block, ty: Type) -> Value {
        let phi = self.append(Node::new(Op::Phi, ty, &[], 0).with_flags(Flags::PINNED), block);
        self.blocks[block].phis.push(phi);
        phi
    }

    /// Gives the terminator of a block a number after all others, for a node that has been put in before it. Says
    /// whether the body then ascends.
    pub fn renumber_terminator(&mut self, block: Block) -> bool {
        let old = self.terminator(block);
        let new = self.append(self[old], block);
        self.set_position(new, self.position(old));
        let body = &mut self.blocks[block].body;
        body.pop();
        body.push(new);
        body.is_sorted()
    }

    /// Takes every `Assume` out of its block, and returns whether there was one.
    pub fn drop_assumptions(&mut self) -> bool {
        let Function { nodes, blocks, .. } = self;
        let has_any = nodes.values().iter().any(|node| node.op == Op::Assume);
        if has_any {
            blocks.values_mut().iter_mut().for_each(|block| block.body.retain(|value| nodes[*value].op != Op::Assume));
        }
        has_any
    }

    /// Makes every use of a value a use of its replacement, or of that one's replacement in turn.
    /// The table holds `Value::NONE` for the values that stay, and may be shorter than the nodes.
    pub fn replace_uses(&mut self, replacements: &mut Table<Value, Value>) {
        replacements.values_mut().resize(self.nodes.len(), Value::NONE);
        for value in replacements.keys() {
            if replacements[value].get().is_some_and(|next| replacements[next] != Value::NONE) {
                shorten_chain(replacements, value);
            }
        }
        let replaced = |used: Value| {
            let replacement = replacements[used];
            std::hint::select_unpredictable(replacement == Value::NONE, used, replacement)
        };
        self.nodes.values_mut().iter_mut().for_each(|node| node.rename_operands(Value(0), replaced));
        let replace = |used: &mut Value| *used = replaced(*used);
        self.pool.iter_mut().for_each(replace);
        for block in self.blocks.values_mut() {
            block.edges.0.iter_mut().for_each(|edge| edge.args.iter_mut().for_each(replace));
        }
        self.debug.iter_mut().flat_map(|notes| notes.values_mut()).for_each(replace);
    }
}

/// Leads each value on the chain of replacements from `value` straight to its end.
fn shorten_chain(replacements: &mut Table<Value, Value>, mut value: Value) {
    let mut last = value;
    while let Some(next) = replacements[last].get() {
        last = next;
    }
    while value != last {
        value = std::mem::replace(&mut replacements[value], last);
    }
}
