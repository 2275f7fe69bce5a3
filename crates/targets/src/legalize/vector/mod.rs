//! Vectors of any length, as registers where the target has them and as separate lanes otherwise.
//!
//! ```text
//! ; with SSE2
//! %less: i1x8 = icmp ult %a, %b       =>    for each half:  %x, %y = xor with the sign bits
//! %least: i32x8 = select %less, %a, %b                      %mask: i32x4 = icmp_mask sgt %y, %x
//!                                                           %least = or (and %a, %mask), (and %b, (not %mask))
//! ```
//!
//! A node is split into registers. One that the target still refuses is tried, in this order, padded to a full
//! register, as simpler operations, in halves, and lane by lane.

mod arithmetic;
mod compare;
mod convert;
mod groups;
mod halves;
mod lanes;
mod mask;
mod masked;
mod reduce;
mod shuffle;

pub(super) use shuffle::Indices;

use super::emit::{Emitter, operands};
use super::rules::{BASE_BITS, is_mask, vector_of};
use chordal_ir::{Build, Extension, IntCond, Node, Op, Type, Value, Values};
use smallvec::SmallVec;

/// The vector with the same element and another length.
fn with_lanes(ty: Type, lanes: u32) -> Type {
    vector_of(ty.element(), lanes)
}

impl Emitter<'_> {
    /// An operation that treats each lane alike.
    pub fn lane_by_lane(&mut self, node: Node) -> Value {
        if is_mask(node.ty) || is_mask(self.ty(node.a())) {
            return self.with_masks(node).unwrap_or_else(|| self.on_scalars(node));
        }
        let types = self.vector_types(node);
        // `None`, for a type that is held in scalars, is the least.
        let Some(each) = types.iter().map(|&ty| self.rules.lanes_per_register(ty)).min().flatten() else {
            return self.on_scalars(node);
        };
        if let Some(result) = self.resize_in_steps(node, each) {
            return result;
        }
        if each < node.ty.lanes() {
            return self.in_groups(node, each);
        }
        if let Some(result) = self.attempt_padded(node).or_else(|| self.with_simpler_vectors(node)) {
            return result;
        }
        if self.widest(node) > BASE_BITS { self.in_groups(node, each / 2) } else { self.on_scalars(node) }
    }

    fn vector_types(&self, node: Node) -> SmallVec<[Type; 4]> {
        let types = operands(&node).iter().map(|&operand| self.ty(operand)).chain([node.ty]);
        types.filter(|ty| ty.is_vector()).collect()
    }

    /// The bits of the widest vector that a node names.
    fn widest(&self, node: Node) -> u32 {
        self.vector_types(node).iter().map(|ty| ty.bits(self.word)).max().unwrap_or(0)
    }

    /// The node on registers, as it stands or else with as many more lanes as fill a register.
    fn attempt_padded(&mut self, node: Node) -> Option<Value> {
        if let Some(result) = self.attempt(node) {
            return Some(result);
        }
        let widest = self.widest(node);
        // A division by the unspecified lanes might trap.
        if widest >= BASE_BITS || node.op.is_division() {
            return None;
        }
        let lanes = node.ty.lanes() * BASE_BITS / widest;
        let mut padded = Node { ty: with_lanes(node.ty, lanes), ..node };
        for (word, &operand) in padded.words.iter_mut().zip(operands(&node)) {
            if self.ty(operand).is_vector() {
                *word = self.pad(operand, lanes);
            }
        }
        let result = self.attempt(padded)?;
        Some(self.with_length(result, node.ty.lanes()))
    }

    /// Whether the target has an operation for any operands of type `from`, perhaps after padding.
    fn has(&mut self, op: Op, to: Type, from: Type) -> bool {
        let widest = to.bits(self.word).max(from.bits(self.word));
        [1, (BASE_BITS / widest).max(1)].into_iter().any(|factor| {
            let [to, from] = [to, from].map(|ty| if ty.is_vector() { with_lanes(ty, factor * ty.lanes()) } else { ty });
            self.would_accept(op, to, from)
        })
    }

    /// Applies the node to each group of `each` lanes.
    fn in_groups(&mut self, node: Node, each: u32) -> Value {
        let apply = |start: u32| {
            let mut part = Node { ty: with_lanes(node.ty, each), ..node };
            for (word, &operand) in part.words.iter_mut().zip(operands(&node)) {
                if self.ty(operand).is_vector() {
                    *word = self.slice(operand, start, each);
                }
            }
            self.node(part)
        };
        let parts: Values = (0..node.ty.lanes()).step_by(each as usize).map(apply).collect();
        self.concatenate(node.ty, &parts)
    }

    fn on_scalars(&mut self, node: Node) -> Value {
        let columns: SmallVec<[Values; 3]> = operands(&node).iter().map(|&operand| self.lanes(operand)).collect();
        let apply = |at: usize| {
            let mut lane = Node { ty: node.ty.element(), ..node };
            // A scalar serves every lane.
            lane.words.iter_mut().zip(&columns).for_each(|(word, lanes)| *word = lanes[at.min(lanes.len() - 1)]);
            self.one_lane(lane)
        };
        let lanes: Values = (0..node.ty.lanes() as usize).map(apply).collect();
        self.vector(node.ty, &lanes)
    }

    /// A node on scalars, whose operation may be one that only vectors have.
    fn one_lane(&mut self, node: Node) -> Value {
        match node.op {
            Op::ICmpMask | Op::FCmpMask => {
                let op = if node.op == Op::ICmpMask { Op::ICmp } else { Op::FCmp };
                let holds = self.node(Node { op, ty: Type::I1, ..node });
                self.resize_with(node.ty, holds, Extension::Sign)
            }
            Op::Blend => {
                let is_on = self.icmp_imm(IntCond::Ne, node.a(), 0);
                self.select(is_on, node.b(), node.c())
            }
            Op::NarrowMask => self.truncate(node.ty, node.a()),
            _ => self.node(node),
        }
    }

    /// The type of a value's shape whose lanes are integers as wide as its own.
    fn integers_of(&self, value: Value) -> Type {
        self.ty(value).integers(self.word)
    }

    /// The same register with integer lanes of another width, if it holds a whole number of them.
    fn with_lane_width(&mut self, vector: Value, width: u32) -> Option<Value> {
        let ty = Type::vector(Type::int(width), self.ty(vector).bits(self.word) / width)?;
        Some(self.recast(ty, vector))
    }
}
