//! Pairs of nodes that one instruction computes: a quotient and its remainder, or the halves of a product.
//!
//! The walk meets the later node first. That one emits nothing, and leaves its register for the earlier one to define.

use super::Context;
use chordal_ir::{Op, Value};
use chordal_mach::VReg;

/// How many nodes back a companion is looked for.
const REACH: usize = 12;

/// What the node being selected has to do about its companion.
pub enum Companion {
    /// Nothing: the earlier companion defines this node's result.
    Deferred,
    /// Define this register as the companion's result too.
    Defines(VReg),
    None,
}

impl Context<'_> {
    /// Pairs the node being selected with a node of operation `other` on the same operands, nearby in the block.
    pub fn companion(&mut self, value: Value, other: Op) -> Companion {
        if let Some(at) = self.work.companions.iter().position(|&(earlier, _)| earlier == value) {
            return Companion::Defines(self.work.companions.swap_remove(at).1);
        }
        let (ir, node) = (self.ir, self.node(value));
        let before = (self.order.span(self.block).start as usize..self.cursor).rev().take(REACH);
        let is_companion = |&companion: &Value| {
            ir[companion].op == other && (ir[companion].a(), ir[companion].b()) == (node.a(), node.b())
        };
        let Some(earlier) = before.map(|position| self.order.node(position)).find(is_companion) else {
            return Companion::None;
        };
        self.result(earlier);
        let result = self.result(value);
        self.work.companions.push((earlier, result));
        Companion::Deferred
    }
}
