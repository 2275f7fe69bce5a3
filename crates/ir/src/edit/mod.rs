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
        let mut resolve = |used: &mut Value| {
            let mut last = *used;
            while let Some(next) = replacements[last].get() {
                last = next;
            }
            while *used != last {
                *used = std::mem::replace(&mut replacements[*used], last);
            }
        };
        for node in self.nodes.values_mut() {
            node.words[..node.op.arity().unwrap_or(0)].iter_mut().for_each(&mut resolve);
        }
        self.pool.iter_mut().for_each(&mut resolve);
        self.all_arguments_mut().for_each(&mut resolve);
        self.debug.iter_mut().flat_map(|notes| notes.values_mut()).for_each(resolve);
    }
}
