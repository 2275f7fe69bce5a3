//! Scalar evolution: how the values of a loop change from trip to trip, and after how many trips its exits are taken.
//!
//! ```text
//!     jump loop(%first)
//! loop(%i: i64):                      %i is a recurrence: it starts at %first, and steps by 1
//!     %ok = icmp ult %i, %length      an exit that is passed (max(%length, %first) - %first) times
//!     branch %ok, body, fail
//! body:
//!     %offset = shl %i, 2
//!     %at = ptr_add %p, %offset       affine: %p + 4 * %i, which steps by 4
//!     ..
//! ```
//!
//! It takes a loop in canonical form, with one edge in and one edge back, which the pass `loop-form` makes. A pass
//! asks for the evolution of a loop when it comes to it, since its work on one loop changes the edges of the next.
//!
//! The trap is wrapping. Arithmetic at one width is exact modulo that width, but an extension is passed only where what
//! is inside it promises not to wrap. `prove` adds the promises that ranges justify.

mod affine;
mod exits;

pub(crate) use affine::{Affine, Atom, Term};
pub(crate) use exits::{Exit, Test};

use crate::edit::is_literal;
use chordal_base::Loop;
use chordal_ir::{Block, EdgeAt, Flags, Flow, Function, Node, Op, Type, Value};
use smallvec::SmallVec;

/// An expression of more nodes than this is not examined for invariance.
const LARGEST_INVARIANT: u32 = 24;

/// A phi of the header that changes by the same amount on every trip.
#[derive(Clone, Copy)]
pub(crate) struct Recurrence {
    pub phi: Value,
    pub start: Value,
    pub step: Value,
    /// The phi plus the step.
    pub next: Value,
}

/// A loop in canonical form, and its recurrences.
pub(crate) struct Evolution<'a> {
    pub flow: &'a Flow,
    pub of: Loop,
    pub header: Block,
    pub entry: EdgeAt,
    pub latch: EdgeAt,
    pub recurrences: SmallVec<[Recurrence; 4]>,
    /// A recurrence that a user has tested not to wrap, and the extension which that lets through.
    pub unwrapped: Option<(Recurrence, Op)>,
}

/// Whether a block is in a loop. Those that are newer than `flow` are not.
#[inline]
pub(crate) fn is_inside(flow: &Flow, of: Loop, block: Block) -> bool {
    block.index() < flow.cfg.block_count() && flow.loops.contains(of, block)
}

/// Whether a value is the same on every trip of a loop.
pub(crate) fn is_invariant(function: &Function, flow: &Flow, of: Loop, value: Value) -> bool {
    let mut pending = SmallVec::<[Value; 8]>::from_slice(&[value]);
    for _ in 0..LARGEST_INVARIANT {
        let Some(value) = pending.pop() else { return true };
        if !function[value].is_pinned() {
            pending.extend(function.operands(value).iter().copied().filter(|&operand| !is_literal(function, operand)));
        } else if is_inside(flow, of, function.homes[value]) {
            return false;
        }
    }
    false
}

impl<'a> Evolution<'a> {
    /// `None` unless the loop is in canonical form, with both edges direct and still there.
    pub fn of(function: &Function, flow: &'a Flow, of: Loop) -> Option<Evolution<'a>> {
        let header = flow.loops.header(of);
        let edge_from = |from: Block| {
            let index = function.blocks[from].edges.iter().position(|edge| edge.to == header)?;
            function.has_direct_edges(from).then_some(EdgeAt { from, index })
        };
        // Back edges come last among the predecessors.
        let &[before, last] = flow.cfg.predecessors(header) else { return None };
        let (entry, latch) = (edge_from(before)?, edge_from(last)?);
        let mut evolution = Evolution { flow, of, header, entry, latch, recurrences: SmallVec::new(), unwrapped: None };
        let arguments = function.edge(entry).args.iter().zip(&function.edge(latch).args);
        for (&phi, (&start, &next)) in function.blocks[header].phis.iter().zip(arguments) {
            let node = &function[next];
            let fits = node.ty == Type::PTR || (node.ty.is_int() && node.ty.int_bits() <= function.word.int_bits());
            let step = match node.op {
                Op::Add | Op::PtrAdd if node.a() == phi => node.b(),
                Op::Add if node.b() == phi => node.a(),
                _ => continue,
            };
            if fits && evolution.is_invariant(function, step) {
                evolution.recurrences.push(Recurrence { phi, start, step, next });
            }
        }
        Some(evolution)
    }

    pub fn contains(&self, block: Block) -> bool {
        is_inside(self.flow, self.of, block)
    }

    pub fn is_invariant(&self, function: &Function, value: Value) -> bool {
        is_invariant(function, self.flow, self.of, value)
    }

    pub fn recurrence(&self, phi: Value) -> Option<Recurrence> {
        self.recurrences.iter().copied().find(|recurrence| recurrence.phi == phi)
    }

    /// Whether a value is the phi or the next value of the recurrence that is [taken](Evolution::unwrapped) not to wrap.
    fn is_unwrapped(&self, value: Value, extension: Option<Op>) -> bool {
        self.unwrapped
            .is_some_and(|(counter, op)| Some(op) == extension && [counter.phi, counter.next].contains(&value))
    }

    /// Adds a recurrence, and gives its phi and its next value.
    pub fn add_recurrence(&self, function: &mut Function, start: Value, step: Value, home: Block) -> (Value, Value) {
        let ty = function.ty(start);
        let phi = function.append_phi(self.header, ty);
        let op = if ty.is_int() { Op::Add } else { Op::PtrAdd };
        let next = function.append(Node::new(op, ty, &[phi, step], 0), home);
        function.arguments_mut(self.entry).push(start);
        function.arguments_mut(self.latch).push(next);
        (phi, next)
    }
}

impl Recurrence {
    /// Whether it never wraps, as a signed or as an unsigned number, on the trips that run.
    pub fn never_wraps(self, function: &Function, signed: bool) -> bool {
        let promise = match function[self.next].op {
            Op::PtrAdd if signed => return false,
            Op::PtrAdd => Flags::IN_BOUNDS,
            _ if signed => Flags::NO_SIGNED_WRAP,
            _ => Flags::NO_UNSIGNED_WRAP,
        };
        function[self.next].flags.contains(promise)
    }

    /// Whether it only ever moves the way that its constant step says. A step that promises not to wrap as an unsigned
    /// number is no step down.
    pub fn is_monotonic(self, function: &Function, signed: bool) -> bool {
        let rises = function.signed_constant(self.step).is_some_and(|step| step > 0);
        self.never_wraps(function, signed) && (signed || rises || function.ty(self.phi) == Type::PTR)
    }
}
