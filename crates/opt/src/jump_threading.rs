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
//! An edge decides by the values that it gives to phis, and by what is known along it. One that gives a `select` first
//! becomes a branch, if an arm would decide. The entries of loops are left alone, since a copy would be a second entry.

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::duplicate::Duplicator;
use crate::ranges::{Conditions, Point, Side, has_range};
use crate::size::weight;
use chordal_ir::eval::{Bits, case_edge, eval};
use chordal_ir::{Appender, Block, Edge, EdgeAt, Function, Op, Type, Value, Values};
use smallvec::SmallVec;
use std::cell::RefMut;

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
    shortcuts: Vec<Shortcut>,
    /// The jumps that give a `select` which is to become a branch.
    choices: Vec<(Block, Value)>,
}

/// The start of a block, as one edge sees it.
struct View<'a> {
    function: &'a Function,
    point: Point<'a, RefMut<'a, Conditions>>,
    phis: &'a [Value],
    args: Values,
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
        self.find_shortcuts(analyses, context, function);
        self.choices.retain(|_| context.may_rewrite());
        let has_unfolded = !self.choices.is_empty();
        if has_unfolded {
            self.choices.iter().for_each(|&(from, choice)| unfold(function, from, choice));
            analyses.forget();
            self.find_shortcuts(analyses, context, function);
        }
        if self.shortcuts.is_empty() {
            return Change::graph_if(has_unfolded);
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
        Change::graph_if(copies > 0 || has_unfolded)
    }

    fn find_shortcuts(&mut self, analyses: &mut Analyses, context: &Context, function: &Function) {
        self.shortcuts.clear();
        self.choices.clear();
        analyses.require(context, function, Need::CFG);
        let is_join =
            |block: &Block| analyses.flow.cfg.predecessors(*block).len() > 1 && !analyses.is_cycle_entry(*block);
        let joins = analyses.flow.cfg.reverse_postorder().iter().copied().filter(is_join);
        let candidates: Vec<_> = joins.filter(|&block| can_copy(function, block)).collect();
        if candidates.is_empty() {
            return;
        }
        analyses.require(context, function, Need::RANGES);
        let Analyses { flow, ranges, .. } = &*analyses;
        for block in candidates {
            for &from in flow.cfg.predecessors(block).iter().filter(|&&from| function.has_direct_edges(from)) {
                let Some(edge) = flow.cfg.successors(from).iter().position(|&to| to == block) else { continue };
                let at = EdgeAt { from, index: edge };
                let (point, args) = (ranges.at(function, ranges.on_edge(flow, at)), function.edge(at).args.clone());
                let mut view = View { function, point, phis: &function.blocks[block].phis, args };
                match view.exit(block) {
                    Some(exit) => self.shortcuts.push(Shortcut { block, exit, from, edge }),
                    None if function[function.terminator(from)].op == Op::Jump => {
                        self.choices.extend(view.deciding_choice(block).map(|choice| (from, choice)));
                    }
                    None => {}
                }
            }
        }
    }
}

/// Replaces the jump at the end of `from` by a branch on the condition of a `select` among its arguments.
fn unfold(function: &mut Function, from: Block, choice: Value) {
    let (node, jump) = (function[choice], function.remove_edges(from).swap_remove(0));
    let edges = [node.b(), node.c()].map(|arm| {
        let block = function.blocks.push(Default::default());
        let chosen = |&arg: &Value| match function[arg] {
            other if other.op == Op::Select && other.a() == node.a() => {
                if arm == node.b() {
                    other.b()
                } else {
                    other.c()
                }
            }
            _ => arg,
        };
        let args = jump.args.iter().map(chosen).collect();
        Appender { function, block }.terminate(Op::Jump, &[], [jump.rerouted(jump.to, args)]);
        Edge::new(block, &[])
    });
    function.blocks[from].body.pop();
    Appender { function, block: from }.terminate(Op::Branch, &[node.a()], edges);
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

    /// A `select` among the arguments, of which an arm would make the exit certain. If its condition is unspecified
    /// then so is that of the block, so a branch on it does no new harm, unless a call comes between.
    fn deciding_choice(&mut self, block: Block) -> Option<Value> {
        let function = self.function;
        let is_quiet = || function.blocks[block].body.iter().all(|&value| function[value].op != Op::Call);
        (0..self.args.len()).find_map(|at| {
            let choice = self.args[at];
            let node =
                Some(function[choice]).filter(|node| node.op == Op::Select && function.ty(node.a()) == Type::I1)?;
            let exits = [node.b(), node.c()].map(|arm| {
                self.args[at] = arm;
                self.exit(block)
            });
            self.args[at] = choice;
            (exits[0] != exits[1] && is_quiet()).then_some(choice)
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
                Type::I1 => self.point.decide(value).map(u64::from),
                _ => self.point.constant(value),
            };
        }
        // The comparison looks at the range of its left side anyway.
        if node.op == Op::ICmp
            && function[node.a()].is_pinned()
            && let Some(right) = function.constant(node.b()).filter(|_| has_range(function.ty(node.a())))
        {
            return self.point.compare(self.translate(node.a()), node.int_cond(), Side::Constant(right)).map(u64::from);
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
            (Op::Or, [Some(1), _] | [_, Some(1)]) if node.ty == Type::I1 => Some(1),
            (Op::ICmp, &[_, right]) if has_range(function.ty(node.a())) => {
                let right = right.map_or(Side::Value(self.translate(node.b())), Side::Constant);
                self.point.compare(self.translate(node.a()), node.int_cond(), right).map(u64::from)
            }
            _ if node.ty == Type::I1 => self.point.decide(value).map(u64::from),
            _ => self.point.constant(value),
        }
    }
}
