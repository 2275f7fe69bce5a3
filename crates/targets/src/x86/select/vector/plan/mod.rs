//! Finds instructions that put the bytes of two registers in any order.
//!
//! ```text
//! ; the even 16-bit lanes of a and b, with AVX2
//! x = vpand a, [0xffff, ..]
//! y = vpand b, [0xffff, ..]
//! z = vpackusdw x, y            within each half
//! r = vpermq z, [0, 2, 1, 3]    across the halves
//! ```
//!
//! `single` matches one instruction, which nearly always works on each half of a register by itself. `within` splits an
//! order that stays within the halves into simpler ones, and `across` does so for any other. Each tries all of its
//! ways and keeps the cheapest, and one of them always applies, so no shuffle is ever refused.

mod across;
mod order;
mod single;
mod within;

pub use order::{ANY, Order, ZERO};
pub use single::packing_of;

use super::bits::{Bits, HALF, WHOLE};
use super::operation::Operation;
use crate::x86::modifiers::Width;
use crate::x86::row::Traits;
use crate::x86::table::{PERMD, PERMPS, VPBLENDVB, row_of};
use chordal_ir::Features;
use smallvec::SmallVec;
use std::rc::Rc;

/// What an instruction costs, and what is added for a constant, for crossing the halves, and for being slow.
const STEP: u32 = 4;
const CONSTANT: u32 = 1;
const CROSSING: u32 = 1;
const SLOW: u32 = 2;

/// A register, and how it is computed.
#[derive(Clone)]
pub enum Tree {
    /// One of the two sources, or its upper half.
    Source {
        index: usize,
        is_upper: bool,
    },
    Constant(Rc<Bits>),
    Step(Rc<Step>),
}

pub struct Step {
    pub operation: Operation,
    pub inputs: Vec<Tree>,
}

/// What the picks of an order count through.
type Inputs<'a> = [&'a Tree; 2];

fn step<const N: usize>(operation: Operation, inputs: [&Tree; N]) -> Tree {
    Tree::Step(Rc::new(Step { operation, inputs: inputs.into_iter().cloned().collect() }))
}

fn constant(bits: Bits) -> Tree {
    Tree::Constant(Rc::new(bits))
}

impl Tree {
    pub fn cost(&self) -> u32 {
        let (mut cost, mut upper_halves) = (0, [false; 2]);
        self.visit(&mut SmallVec::new(), &mut |tree| match tree {
            Tree::Source { index, is_upper } => upper_halves[*index] |= is_upper,
            Tree::Constant(_) => cost += CONSTANT,
            Tree::Step(step) => {
                let forms = step.operation.forms;
                cost += STEP;
                cost += if row_of(forms.rr).traits.contains(Traits::VEX_L) { CROSSING } else { 0 };
                cost += if [VPBLENDVB, PERMD, PERMPS].contains(&forms) { SLOW } else { 0 };
            }
        });
        cost + (STEP + CROSSING) * upper_halves.into_iter().map(u32::from).sum::<u32>()
    }

    /// How many inputs of instructions are the source with this index.
    pub fn uses_of(&self, source: usize) -> usize {
        let mut uses = 0;
        self.visit(&mut SmallVec::new(), &mut |tree| {
            uses += usize::from(matches!(tree, Tree::Source { index, .. } if *index == source));
        });
        uses
    }

    /// Visits each step once, and the leaves under it.
    fn visit(&self, seen: &mut SmallVec<[*const Step; 8]>, visit: &mut impl FnMut(&Tree)) {
        if let Tree::Step(step) = self {
            if seen.contains(&Rc::as_ptr(step)) {
                return;
            }
            seen.push(Rc::as_ptr(step));
            step.inputs.iter().for_each(|input| input.visit(seen, visit));
        }
        visit(self);
    }
}

/// The first of the cheapest.
fn cheapest(candidates: impl IntoIterator<Item = Option<Tree>>) -> Option<Tree> {
    candidates.into_iter().flatten().min_by_key(Tree::cost)
}

#[derive(Clone, Copy)]
pub struct SourceFacts {
    /// The bytes of its lower half from this one on are zero.
    pub zero_from: usize,
    /// An instruction could read it from memory.
    pub is_in_memory: bool,
}

impl SourceFacts {
    pub const NONE: SourceFacts = SourceFacts { zero_from: HALF, is_in_memory: false };
}

pub struct Planner<'a> {
    pub features: Features,
    /// The instructions for floats are better, where there is a choice.
    pub is_float: bool,
    pub sources: [SourceFacts; 2],
    /// Whether the lanes of a source that are twice as wide as the width hold numbers of that width, signed or not.
    pub fits: &'a dyn Fn(usize, Width, bool) -> bool,
}

impl Planner<'_> {
    pub fn plan(&self, order: Order) -> Tree {
        let sources = [0, 1].map(|index| Tree::Source { index, is_upper: false });
        self.any(order, [&sources[0], &sources[1]])
    }

    fn any(&self, order: Order, inputs: Inputs) -> Tree {
        let order = order.shortened();
        if order.len == HALF && !order.crosses() {
            return self.within(order, inputs).expect("128 bits can be put in any order");
        }
        self.without_instruction(order, inputs).unwrap_or_else(|| self.across(order, inputs))
    }

    /// Zero, or an input as it is.
    fn without_instruction(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        if order.inputs() == [false; 2] {
            return Some(constant(Bits::ZERO));
        }
        let is_itself = |input: usize| {
            let zeros = self.facts_of(inputs[input]).zero_from..HALF;
            order.all(|at, pick| if pick == ZERO { zeros.contains(&at) } else { pick == Order::pick(input, at) })
        };
        (0..2).find(|&input| is_itself(input)).map(|input| inputs[input].clone())
    }

    fn facts_of(&self, tree: &Tree) -> SourceFacts {
        match *tree {
            Tree::Source { index, is_upper: false } => self.sources[index],
            _ => SourceFacts::NONE,
        }
    }

    fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// Whether the instructions for integers exist at the order's length.
    fn has_integers(&self, order: Order) -> bool {
        order.len < WHOLE || self.has(Features::AVX2)
    }

    fn uses_floats(&self, order: Order) -> bool {
        self.is_float || !self.has_integers(order)
    }
}
