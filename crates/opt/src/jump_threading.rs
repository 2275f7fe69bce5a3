//! Jump threading: where an edge decides the branch at the end of a small block, it gets a copy without the branch.
//!
//! ```text
//! work:                                work:
//!     jump join(1)               =>        jump yes
//! join(%flag: i32):
//!     %set = icmp ne %flag, 0
//!     branch %set, yes, no
//! ```
//!
//! An edge decides by the constants that it gives to phis, or by the branches taken on the way to it. The entries of
//! loops are left alone, since a copy of one would be a second entry.

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::conditions::{Conditions, Facts, Side};
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::size::weight;
use chordal_base::{BitSet, Table};
use chordal_ir::eval::{Bits, case_edge, eval};
use chordal_ir::{Block, EdgeAt, Function, Op, Value};
use smallvec::SmallVec;

/// The size of the largest block that is copied, beyond its branch and comparison.
const LARGEST_COPY: u32 = 8;
/// A row of copies makes a ladder, in which repairing SSA form takes time for each rung and each value.
const MOST_COPIES: u32 = 1500;
/// How many operations may lie between the phis and the branch.
const DEEPEST_CONDITION: u32 = 4;

/// An edge that decides where its target goes next.
#[derive(Clone, Copy)]
struct Shortcut {
    block: Block,
    exit: usize,
    from: Block,
    edge: usize,
}

#[derive(Default)]
pub(crate) struct Threader {
    conditions: Conditions,
    /// What holds at the start of each block.
    facts: Table<Block, Facts>,
    /// The blocks that have one predecessor, and those with several that could be copied.
    followers: BitSet<Block>,
    candidates: BitSet<Block>,
    shortcuts: Vec<Shortcut>,
}

/// The start of a block, as one edge sees it.
struct View<'a> {
    function: &'a Function,
    conditions: &'a Conditions,
    facts: Facts,
    phis: &'a [Value],
    args: &'a [Value],
}

impl Threader {
    pub fn run(
        &mut self,
        analyses: &mut Analyses,
        duplicator: &mut Duplicator,
        context: &Context,
        function: &mut Function,
    ) -> Change {
        if function.blocks.len() < 4 {
            return Change::Nothing;
        }
        analyses.require(context, function, Need::DOMINATORS);
        self.find_shortcuts(analyses, function);
        if self.shortcuts.is_empty() {
            return Change::Nothing;
        }
        duplicator.start(analyses, context, function);
        self.shortcuts.sort_by_key(|each| (analyses.flow.cfg.rank(each.block), each.exit));
        let mut copies = 0;
        // Later blocks first, so that the copy of an earlier one takes its edge as it has been threaded.
        for group in self.shortcuts.chunk_by(|a, b| (a.block, a.exit) == (b.block, b.exit)).rev() {
            let Shortcut { block, exit, .. } = group[0];
            let size = |&value: &Value| {
                if function[value].op.is_terminator() { 0 } else { u32::from(weight(function, value)) }
            };
            let is_large = duplicator.nodes(block).iter().map(size).sum::<u32>() > LARGEST_COPY + 1;
            if is_large || copies == MOST_COPIES || !context.may_rewrite() {
                continue;
            }
            let copy = duplicator.copy(function, block);
            function.keep_only_edge(EdgeAt { from: copy, index: exit });
            group.iter().for_each(|each| function.redirect_edge(EdgeAt { from: each.from, index: each.edge }, copy));
            copies += 1;
        }
        if copies > 0 {
            duplicator.repair(analyses, context, function);
        }
        Change::graph_if(copies > 0)
    }

    fn find_shortcuts(&mut self, analyses: &Analyses, function: &Function) {
        let (cfg, dominators) = (&analyses.flow.cfg, &analyses.flow.dominators);
        self.conditions.clear();
        self.shortcuts.clear();
        self.facts.reset(function.blocks.len(), Facts::NONE);
        self.followers.reset(function.blocks.len());
        self.candidates.reset(function.blocks.len());
        for &block in cfg.reverse_postorder() {
            if cfg.predecessors(block).len() == 1 {
                self.followers.insert(block);
            } else if !analyses.is_cycle_entry(block) && can_copy(function, block) {
                self.candidates.insert(block);
            }
        }
        for &from in cfg.reverse_postorder() {
            if let Some(parent) = dominators.parent(from).filter(|_| cfg.predecessors(from).len() > 1) {
                self.facts[from] = self.facts[parent];
            }
            let is_direct = matches!(function[function.terminator(from)].op, Op::Jump | Op::Branch | Op::Switch);
            for (edge, data) in function.blocks[from].edges.iter().enumerate() {
                let (block, facts) = (data.to, self.conditions.after_edge(function, from, edge, self.facts[from]));
                if self.followers.contains(block) {
                    self.facts[block] = facts;
                } else if is_direct && self.candidates.contains(block) {
                    let view = View {
                        function,
                        conditions: &self.conditions,
                        facts,
                        phis: &function.blocks[block].phis,
                        args: &data.args,
                    };
                    self.shortcuts.extend(view.exit(block).map(|exit| Shortcut { block, exit, from, edge }));
                }
            }
        }
    }
}

fn can_copy(function: &Function, block: Block) -> bool {
    let body = &function.blocks[block].body;
    let is_unique = |&value: &Value| match function[value].op {
        Op::Call => crate::edit::may_return_twice(function, value),
        op => matches!(op, Op::InlineAsm | Op::LandingPad),
    };
    matches!(function[function.terminator(block)].op, Op::Branch | Op::Switch)
        && body.len() <= 2 * LARGEST_COPY as usize
        && !body.iter().any(is_unique)
}

impl View<'_> {
    /// The edge by which `block` is left, if that is certain.
    fn exit(&self, block: Block) -> Option<usize> {
        let terminator = &self.function[self.function.terminator(block)];
        let known = self.constant(terminator.a(), DEEPEST_CONDITION)?;
        Some(match terminator.op {
            Op::Branch => usize::from(known == 0),
            _ => case_edge(&self.function.switches[terminator.aux() as usize], known.into()),
        })
    }

    /// A phi's argument, or any other value itself. The facts say nothing of what depends on the block's own nodes.
    fn translate(&self, value: Value) -> Value {
        self.phis.iter().position(|&phi| phi == value).map_or(value, |at| self.args[at])
    }

    fn constant(&self, value: Value, depth: u32) -> Option<u64> {
        let (function, node) = (self.function, &self.function[value]);
        if node.op == Op::Const {
            return Some(node.bits());
        } else if node.is_pinned() || node.op.arity().is_none_or(|arity| arity == 0) || depth == 0 {
            let value = self.translate(value);
            return match function.ty(value) {
                chordal_ir::Type::I1 => self.conditions.decide(function, self.facts, value).map(u64::from),
                _ => function.constant(value).or_else(|| self.conditions.constant(self.facts, value)),
            };
        }
        let operands: SmallVec<[Option<u64>; 3]> =
            function.operands(value).iter().map(|&operand| self.constant(operand, depth - 1)).collect();
        match (node.op, &operands[..]) {
            _ if node.ty.is_vector() || node.ty.bits(function.word) > 64 => None,
            (_, all) if all.iter().all(Option::is_some) => {
                let operands: SmallVec<[Bits; 3]> = all.iter().flatten().map(|&bits| u128::from(bits).into()).collect();
                eval(node, function.ty(node.a()), function.word, &operands).ok().map(|bits| bits.limb(0))
            }
            (Op::And, [Some(0), _] | [_, Some(0)]) => Some(0),
            (Op::Or, [Some(1), _] | [_, Some(1)]) if node.ty == chordal_ir::Type::I1 => Some(1),
            (Op::ICmp, &[_, right]) => {
                let right = right.map_or(Side::Value(self.translate(node.b())), Side::Constant);
                self.conditions
                    .compare(function, self.facts, self.translate(node.a()), node.int_cond(), right)
                    .map(u64::from)
            }
            _ => self.conditions.constant(self.facts, value),
        }
    }
}
