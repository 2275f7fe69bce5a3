//! The loop passes, and the view of a natural loop that they share.
//!
//! Floating nodes need no hoisting here: placement lifts the invariant ones. These passes change what it cannot:
//! control flow, memory accesses and induction variables.

mod carried_loads;
pub(crate) mod fit;
pub(crate) mod followers;
pub(crate) mod form;
pub(crate) mod hoist;
pub(crate) mod idioms;
pub(crate) mod partial_unroll;
mod rebase;
pub(crate) mod rotate;
pub(crate) mod strength_reduction;
pub(crate) mod unroll;
pub(crate) mod unswitch;
pub(crate) mod vectorize;

use crate::analyses::{Analyses, Need};
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::evolution::{Evolution, is_inside, is_invariant};
use chordal_base::{Groups, Loop, SourcePos};
use chordal_ir::{Appender, Block, EdgeAt, Flow, Function, Op, Type, Value};

/// A loop with more levels than this inside it is left alone, which bounds the work on deep nests.
const MOST_LEVELS: usize = 4;

/// One natural loop, as it was when the analyses were computed. Blocks made since then are outside it.
#[derive(Clone, Copy)]
struct NaturalLoop<'a> {
    flow: &'a Flow,
    of: Loop,
    header: Block,
    /// In reverse postorder, so the header is first.
    blocks: &'a [Block],
}

/// Adds a pinned node that runs exactly when an edge is taken, splitting the edge if it has to.
fn pin_on_edge(function: &mut Function, at: &mut EdgeAt, op: Op, ty: Type, operands: &[Value], aux: u32) -> Value {
    if function.blocks[at.from].edges.len() > 1 {
        *at = function.split_edge(*at);
    }
    pin_before_terminator(function, at.from, op, ty, operands, aux)
}

fn pin_before_terminator(
    function: &mut Function,
    block: Block,
    op: Op,
    ty: Type,
    operands: &[Value],
    aux: u32,
) -> Value {
    let value = Appender { function, block }.pin(op, ty, operands, aux);
    let body = &mut function.blocks[block].body;
    let last = body.len() - 1;
    body.swap(last - 1, last);
    value
}

/// The blocks of each loop of a function.
#[derive(Default)]
struct Nest {
    blocks: Groups<Loop, Block>,
    too_deep: Vec<bool>,
}

impl Nest {
    /// `None` for a function without loops.
    fn of(analyses: &mut Analyses, context: &Context, function: &Function) -> Option<Nest> {
        analyses.require(context, function, Need::CFG);
        analyses.flow.cfg.cycle_entries().first()?;
        analyses.require(context, function, Need::LOOPS);
        let Flow { cfg, loops, .. } = &analyses.flow;
        let around = |block| std::iter::successors(loops.innermost(block), |&of| loops.parent(of));
        let mut nest = Nest { too_deep: vec![false; loops.all().len()], ..Nest::default() };
        let mut pairs = Vec::with_capacity(cfg.reverse_postorder().len());
        for &block in cfg.reverse_postorder() {
            around(block).take(MOST_LEVELS).for_each(|of| pairs.push((of, block)));
        }
        nest.blocks.collect(loops.all().len(), pairs.iter().copied());
        for far in loops.all().filter_map(|of| around(loops.header(of)).nth(MOST_LEVELS)) {
            nest.too_deep[far.index()] = true;
        }
        Some(nest)
    }

    /// Only the innermost loops.
    fn of_leaves(flow: &Flow) -> Nest {
        let Flow { cfg, loops, .. } = flow;
        let mut nest = Nest { too_deep: loops.all().map(|of| !loops.is_leaf(of)).collect(), ..Nest::default() };
        let in_leaf = |&block: &Block| loops.innermost(block).filter(|&of| loops.is_leaf(of)).map(|of| (of, block));
        nest.blocks.collect(loops.all().len(), cfg.reverse_postorder().iter().filter_map(in_leaf));
        nest
    }

    /// Outer loops come before those inside them.
    fn regions<'a>(&'a self, flow: &'a Flow) -> impl Iterator<Item = NaturalLoop<'a>> {
        let shallow = flow.loops.all().rev().filter(|of| !self.too_deep[of.index()]);
        shallow.map(move |of| self.region(flow, of))
    }

    /// One that is too deep lacks some of its blocks.
    fn region<'a>(&'a self, flow: &'a Flow, of: Loop) -> NaturalLoop<'a> {
        NaturalLoop { flow, of, header: flow.loops.header(of), blocks: &self.blocks[of] }
    }
}

impl<'a> NaturalLoop<'a> {
    fn contains(self, block: Block) -> bool {
        is_inside(self.flow, self.of, block)
    }

    fn evolution(self, function: &Function) -> Option<Evolution<'a>> {
        Evolution::of(function, self.flow, self.of)
    }

    fn position(self, block: Block) -> usize {
        self.blocks.iter().position(|&own| own == block).expect("the block is in the loop")
    }

    /// Where the loop is in the source: at its test, which rotation has made the end of a trip.
    fn place(self, function: &Function) -> SourcePos {
        let latches = self.flow.cfg.predecessors(self.header).iter().filter(|&&from| self.contains(from));
        let candidates = latches.map(|&latch| function.terminator(latch)).chain(self.pinned(function));
        candidates.map(|value| function.position(value)).find(|&it| it != SourcePos::NONE).unwrap_or(SourcePos::NONE)
    }

    fn is_leaf(self) -> bool {
        self.flow.loops.is_leaf(self.of)
    }

    /// The edges to the header from inside or from outside, if all are direct and are still there.
    fn edges_to_header(self, function: &Function, inside: bool) -> Option<smallvec::SmallVec<[EdgeAt; 2]>> {
        let sources = self.flow.cfg.predecessors(self.header).iter().filter(|&&from| self.contains(from) == inside);
        let find = |&from: &Block| {
            let index = function.blocks[from].edges.iter().position(|edge| edge.to == self.header)?;
            Some(EdgeAt { from, index }).filter(|edge| function.has_direct_edges(edge.from))
        };
        sources.map(find).collect()
    }

    /// The only edge into the loop.
    fn entry(self, function: &Function) -> Option<EdgeAt> {
        if let [only] = self.edges_to_header(function, false)?[..] { Some(only) } else { None }
    }

    fn exits(self) -> impl Iterator<Item = EdgeAt> + 'a {
        self.blocks.iter().flat_map(move |&from| {
            let leaving = self.flow.cfg.successors(from).iter().enumerate().filter(move |&(_, &to)| !self.contains(to));
            leaving.map(move |(index, _)| EdgeAt { from, index })
        })
    }

    /// The pinned nodes but for phis, each after those that dominate it.
    fn pinned<'f>(self, function: &'f Function) -> impl Iterator<Item = Value> + use<'a, 'f> {
        self.blocks.iter().flat_map(|&block| function.blocks[block].body.iter().copied())
    }

    /// Whether a value is the same on every trip.
    fn is_invariant(self, function: &Function, value: Value) -> bool {
        is_invariant(function, self.flow, self.of, value)
    }
}

/// Labels, landing pads and the places that `longjmp` returns to exist once.
fn can_copy(function: &Function, value: Value) -> bool {
    match function[value].op {
        Op::IndirectJump | Op::LandingPad => false,
        Op::Call => !crate::edit::may_return_twice(function, value),
        Op::InlineAsm => {
            let asm = &function.asms[function[value].aux() as usize];
            let has_label = asm.template.matches(':').count() > asm.template.matches("${").count();
            let has_directive =
                asm.template.split(['\n', ';']).any(|statement| statement.trim_start().starts_with('.'));
            !asm.volatile && !has_label && !has_directive
        }
        _ => true,
    }
}

/// A call's time hides what unrolling saves.
fn is_worth_repeating(function: &Function, value: Value) -> bool {
    function[value].op != Op::Call && can_copy(function, value)
}

/// Copies blocks of a loop, the header first. The copies lead to one another wherever the originals do.
fn copy_blocks(duplicator: &mut Duplicator, function: &mut Function, blocks: &[Block]) -> Vec<Block> {
    let copies: Vec<_> = blocks.iter().map(|&block| duplicator.copy(function, block)).collect();
    for &from in &copies {
        for edge in (0..function.blocks[from].edges.len()).map(|index| EdgeAt { from, index }) {
            if let Some(at) = blocks.iter().position(|&block| block == function.edge(edge).to) {
                function.redirect_edge(edge, copies[at]);
            }
        }
    }
    copies
}

/// Puts a copy of one trip on a loop's `entry`. Gives the blocks of the copy, and the new entry.
fn peel(
    duplicator: &mut Duplicator,
    function: &mut Function,
    region: NaturalLoop<'_>,
    entry: EdgeAt,
    latch: EdgeAt,
) -> (Vec<Block>, EdgeAt) {
    let copies = copy_blocks(duplicator, function, region.blocks);
    let onward = EdgeAt { from: copies[region.position(latch.from)], ..latch };
    function.redirect_edge(onward, region.header);
    function.redirect_edge(entry, copies[0]);
    (copies, onward)
}
