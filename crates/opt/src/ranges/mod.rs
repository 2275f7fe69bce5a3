//! Value ranges with order: which numbers a value can be at a point, and which other values it is known to lie below.
//!
//! ```text
//!     %fits = icmp ule %n, %length              %fits = icmp ule %n, %length
//!     branch %fits, loop(1), fail               branch %fits, loop(1), fail
//! loop(%i: i64):                            loop(%i: i64):
//!     %more = icmp ult %i, %n                   %more = icmp ult %i, %n
//!     branch %more, check, done        =>       branch %more, body, done
//! check:
//!     %before = add %i, -1
//!     %ok = icmp ult %before, %length
//!     branch %ok, body, fail
//! ```
//!
//! Here `%i` never falls below its start, so `%before` does not wrap, and `%before < %i < %n <= %length`.
//!
//! *Facts* come from branches, switches, assumptions and the phis of a block. Nothing is computed for a value until it
//! is asked about: a [`Point`] then looks through the operations that made it and the facts that name it, on a budget.
//!
//! The trap is that a floating node has no point. An answer holds for the uses that the point dominates, and no others.
//! Promises such as `nsw` may be used, since nothing is remembered: if value numbering takes one away, later questions
//! do not see it.

mod facts;
mod induction;
mod interval;
mod order;

pub(crate) use facts::{Conditions, Facts, Side, tested};
pub(crate) use order::implication;

use chordal_base::Table;
use chordal_ir::{Block, EdgeAt, Flow, Function, Op, Range, Type, Value};
use std::cell::{Cell, RefCell, RefMut};

/// How many levels of `and`, `or` and negation are taken apart.
const DEEPEST_LOGIC: u32 = 3;
/// A phi with more arguments than this has no range.
const MOST_ARGUMENTS: usize = 8;

/// The facts at the start of each block and along each edge of a function.
#[derive(Default)]
pub(crate) struct Ranges {
    conditions: RefCell<Conditions>,
    on_entry: Table<Block, Facts>,
    /// By the numbers that the control-flow graph gives to edges.
    on_edges: Vec<Facts>,
}

/// Answers questions with the facts of one point.
pub(crate) struct Point<'a, C> {
    function: &'a Function,
    conditions: C,
    steps_left: Cell<u32>,
    is_thorough: bool,
}

impl Ranges {
    /// Needs the loops.
    pub fn compute(&mut self, function: &Function, flow: &Flow) {
        let cfg = &flow.cfg;
        self.conditions.get_mut().clear();
        self.on_entry.reset(function.blocks.len(), Facts::NONE);
        self.on_edges.clear();
        self.on_edges.resize(cfg.edge_count(), Facts::NONE);
        for &block in flow.dominators.preorder() {
            let mut facts = self.entering(function, flow, block);
            self.on_entry[block] = facts;
            let conditions = self.conditions.get_mut();
            for &value in function.blocks[block].body.iter().filter(|&&value| function[value].op == Op::Assume) {
                facts = conditions.assume(function, function[value].a(), true, facts);
            }
            for (edge, number) in cfg.edges(block).enumerate() {
                self.on_edges[number] = conditions.after_edge(function, block, edge, facts);
            }
        }
    }

    /// The facts along the edge from one block to another.
    fn between(&self, flow: &Flow, from: Block, to: Block) -> (EdgeAt, Facts) {
        let index = flow.cfg.successors(from).iter().position(|&other| other == to).expect("it is a predecessor");
        (EdgeAt { from, index }, self.on_edges[flow.cfg.edges(from).start + index])
    }

    fn entering(&mut self, function: &Function, flow: &Flow, block: Block) -> Facts {
        let Some(parent) = flow.dominators.parent(block) else { return Facts::NONE };
        let sources = flow.cfg.predecessors(block);
        let mut entries = sources.iter().filter(|&&from| !flow.dominators.dominates(block, from));
        let only = entries.next().filter(|_| entries.next().is_none());
        let mut facts = match only {
            Some(&from) => self.between(flow, from, block).1,
            None => self.after_body(function, parent),
        };
        if function.blocks[block].phis.is_empty() || sources.len() > MOST_ARGUMENTS {
            return facts;
        }
        let before = facts;
        for (index, &phi) in function.blocks[block].phis.iter().enumerate() {
            if let Some(range) = self.range_of_phi(function, flow, (block, index), before).filter(|it| !it.is_full()) {
                facts = self.conditions.get_mut().add_range(phi, range, facts);
            }
        }
        match only {
            Some(&from) if flow.loops.is_header(block) => {
                let entry = self.between(flow, from, block).0;
                induction::add_facts(self.conditions.get_mut(), function, flow, entry, facts)
            }
            _ => facts,
        }
    }

    /// The facts that hold on every way out of a block. They end with its last assumption.
    fn after_body(&mut self, function: &Function, block: Block) -> Facts {
        let assumptions = function.blocks[block].body.iter().filter(|&&value| function[value].op == Op::Assume);
        let conditions = self.conditions.get_mut();
        assumptions.fold(self.on_entry[block], |facts, &it| conditions.assume(function, function[it].a(), true, facts))
    }

    /// The union of a phi's arguments. An edge that has not had its turn has only the facts from `before` the block.
    fn range_of_phi(
        &self,
        function: &Function,
        flow: &Flow,
        (block, index): (Block, usize),
        before: Facts,
    ) -> Option<Range> {
        let phi = function.blocks[block].phis[index];
        let mut all: Option<Range> = None;
        let mut is_stepped = false;
        has_range(function.ty(phi)).then_some(())?;
        for &from in flow.cfg.predecessors(block) {
            let (edge, facts) = self.between(flow, from, block);
            let argument = function.edge(edge).args[index];
            if argument == phi {
                continue;
            }
            if interval::keeps_from_null(&function[argument]) && function[argument].a() == phi {
                is_stepped = true;
                continue;
            }
            let range = self.at(function, if facts == Facts::NONE { before } else { facts }).range(argument);
            all = Some(all.map_or(range, |all| all.union(range))).filter(|all| !all.is_full());
            all?;
        }
        all.and_then(|all| if is_stepped { interval::as_not_null(all) } else { Some(all) })
    }

    pub fn on_entry(&self, block: Block) -> Facts {
        self.on_entry[block]
    }

    /// The edge is one that the function had when this was computed.
    pub fn on_edge(&self, flow: &Flow, edge: EdgeAt) -> Facts {
        self.on_edges[flow.cfg.edges(edge.from).start + edge.index]
    }

    /// The facts after a condition has been found to hold.
    pub fn assume(&self, function: &Function, condition: Value, earlier: Facts) -> Facts {
        self.conditions.borrow_mut().assume(function, condition, true, earlier)
    }

    /// Only one point can be asked at a time.
    pub fn at<'a>(&'a self, function: &'a Function, facts: Facts) -> Point<'a, RefMut<'a, Conditions>> {
        Point::new(function, self.conditions.borrow_mut(), facts)
    }
}

/// Whether values of this type have ranges.
#[inline]
pub(crate) fn has_range(ty: Type) -> bool {
    ty == Type::PTR || ty.is_int() && ty.int_bits() <= 64
}

impl<'a, C: std::ops::DerefMut<Target = Conditions>> Point<'a, C> {
    #[inline]
    pub fn new(function: &'a Function, mut conditions: C, facts: Facts) -> Self {
        conditions.focus(function, facts);
        Point { function, conditions, steps_left: Cell::new(0), is_thorough: true }
    }

    /// For a pass that asks about every branch, time and again: follows fewer operations, and compares two values only
    /// by the facts that name both. `prove` finds the rest later.
    #[inline]
    pub fn at_a_glance(self) -> Self {
        Point { is_thorough: false, ..self }
    }

    /// The value that a scalar is known to have.
    pub fn constant(&self, value: Value) -> Option<u64> {
        has_range(self.function.ty(value)).then(|| self.range(value).only())?
    }

    /// Whether an `i1` is known to be true or false.
    pub fn decide(&self, condition: Value) -> Option<bool> {
        self.decide_within(condition, DEEPEST_LOGIC)
    }

    fn decide_within(&self, condition: Value, depth: u32) -> Option<bool> {
        let node = &self.function[condition];
        let parts = || depth.checked_sub(1).map(|depth| [node.a(), node.b()].map(|it| self.decide_within(it, depth)));
        let evident = match node.op {
            Op::Const => Some(node.bits() != 0),
            Op::ICmp if has_range(self.function.ty(node.a())) => {
                return self.compare(node.a(), node.int_cond(), Side::of(self.function, node.b()));
            }
            Op::And | Op::Or => parts().and_then(|[a, b]| {
                let decisive = Some(node.op == Op::Or);
                if a == decisive || b == decisive { decisive } else { a.and(b) }
            }),
            Op::Xor => parts().and_then(|[a, b]| Some(a? != b?)),
            _ => self.never_overflows(node).then_some(false),
        };
        evident.or_else(|| self.constant(condition).map(|bit| bit != 0))
    }
}
