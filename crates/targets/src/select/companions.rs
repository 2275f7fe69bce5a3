//! Pairs of nodes that one instruction computes: a quotient and its remainder, the halves of a product, or two loads.
//!
//! The walk meets the later node first. That one emits nothing, and leaves its register for the earlier one to define.

use super::Context;
use chordal_ir::{Op, Value};
use chordal_mach::VReg;
use std::ops::Range;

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

/// A node that has left its register for an earlier one to define.
pub(super) struct Waiting {
    earlier: Value,
    later: Value,
    reg: VReg,
}

impl Context<'_> {
    /// The later node whose result `value` has to define too.
    pub fn waiting_companion(&self, value: Value) -> Option<Value> {
        self.work.companions.iter().find(|waiting| waiting.earlier == value).map(|waiting| waiting.later)
    }

    /// Pairs the node being selected with a node of operation `other` on the same operands, nearby in the block.
    pub fn companion(&mut self, value: Value, other: Op) -> Companion {
        let (ir, node) = (self.ir, self.node(value));
        let is_companion = |companion: Value| {
            ir[companion].op == other && (ir[companion].a(), ir[companion].b()) == (node.a(), node.b())
        };
        self.find_companion(value, is_companion, |_| true)
    }

    /// Pairs the plain load being selected with one of the bytes just below, if no store between them can touch its own.
    /// `is_near` says whether a pair can start at an offset from its base.
    pub fn load_companion(&mut self, load: Value, is_near: impl Fn(i64) -> bool) -> Companion {
        let ir = self.ir;
        let bytes_of = |access: Value| {
            let node = &ir[access];
            let (base, offset) = ir.as_offset(node.a()).unwrap_or((node.a(), 0));
            let bytes = ir.ty(if node.op == Op::Load { access } else { node.b() }).bytes(ir.word);
            (base, i128::from(offset)..i128::from(offset) + i128::from(bytes))
        };
        let is_plain = |value: Value, op: Op| ir[value].op == op && ir[value].access().is_plain();
        let (base, own) = bytes_of(load);
        let is_below = |other: Value| {
            is_plain(other, Op::Load)
                && ir.ty(other).is_vector() == ir.ty(load).is_vector()
                && bytes_of(other) == (base, 2 * own.start - own.end..own.start)
                && is_near((2 * own.start - own.end) as i64)
        };
        let is_apart =
            |(other, bytes): (Value, Range<i128>)| other == base && (bytes.end <= own.start || own.end <= bytes.start);
        let can_pass =
            |other: Value| !ir[other].has_effect() || (is_plain(other, Op::Store) && is_apart(bytes_of(other)));
        self.find_companion(load, is_below, can_pass)
    }

    fn find_companion(
        &mut self,
        value: Value,
        is_companion: impl Fn(Value) -> bool,
        can_pass: impl Fn(Value) -> bool,
    ) -> Companion {
        if let Some(at) = self.work.companions.iter().position(|waiting| waiting.earlier == value) {
            return Companion::Defines(self.work.companions.swap_remove(at).reg);
        }
        let before = (self.order.span(self.block).start as usize..self.cursor).rev().take(REACH);
        let nodes = before.map(|position| self.order.node(position));
        let Some(earlier) = nodes.take_while(|&other| can_pass(other)).find(|&other| is_companion(other)) else {
            return Companion::None;
        };
        if self.waiting_companion(earlier).is_some() {
            return Companion::None;
        }
        self.result(earlier);
        let reg = self.result(value);
        self.work.companions.push(Waiting { earlier, later: value, reg });
        Companion::Deferred
    }
}
