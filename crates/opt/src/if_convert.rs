//! Replaces branches that only choose between cheap values by selects, and joins two tests of one value into one.
//!
//! ```text
//!     branch %c, arm, join(%x)          %y = add %x, 1
//! arm:                            =>    %r = select %c, %y, %x
//!     %y = add %x, 1
//!     jump join(%y)
//! join(%r: i32):
//! ```
//!
//! Floating nodes never trap, so an arm without pinned nodes can always be computed; the question is only its cost.

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::debug::bypass;
use crate::edit::{is_literal, only_assumes};
use chordal_base::Table;
use chordal_ir::{Appender, Block, Build, Edge, Function, Op, Type, Value};
use smallvec::SmallVec;

/// The selects and the operations of both arms may cost this much: about a third of a mispredicted branch.
const BUDGET: u32 = 5;
/// A branch that goes one way this many times for each time the other is predicted well.
const PREDICTABLE: u64 = 20;

struct Converter<'a> {
    analyses: &'a Analyses,
    context: &'a Context<'a>,
    /// The number of edges to each block, kept up to date.
    entries: Table<Block, u32>,
}

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    if function.blocks.len() < 3 {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::DOMINATORS | Need::LIVENESS);
    let cfg = &analyses.flow.cfg;
    let entries = function.blocks.keys().map(|block| cfg.predecessors(block).len() as u32).collect::<Vec<_>>().into();
    let (mut converter, mut changed) = (Converter { analyses, context, entries }, false);
    // Inner branches first, so that a nest becomes selects from the inside out.
    for &block in cfg.reverse_postorder().iter().rev() {
        if function[function.terminator(block)].op == Op::Branch {
            changed |= converter.join_tests(function, block).is_some();
            changed |= converter.choose_values(function, block).is_some();
        }
    }
    Change::graph_if(changed)
}

impl Converter<'_> {
    /// Whether only one edge leads to a block that has no phis, and nothing pinned but its terminator `op`.
    fn is_bare(&self, function: &Function, block: Block, op: Op) -> bool {
        let data = &function.blocks[block];
        self.entries[block] == 1
            && data.phis.is_empty()
            && function[function.terminator(block)].op == op
            && only_assumes(function, block)
    }

    fn choose_values(&mut self, function: &mut Function, block: Block) -> Option<()> {
        let edges = &function.blocks[block].edges;
        let weights = [0, 1].map(|at| u64::from(edges[at].weight));
        let onward =
            |at: usize| self.is_bare(function, edges[at].to, Op::Jump).then(|| &function.blocks[edges[at].to].edges[0]);
        let ways = [(onward(0), onward(1)), (onward(0), Some(&edges[1])), (Some(&edges[0]), onward(1))];
        let (if_true, if_false) = ways.into_iter().filter_map(|(a, b)| a.zip(b)).find(|(a, b)| a.to == b.to)?;
        if weights[0].max(weights[1]) > PREDICTABLE * weights[0].min(weights[1]) {
            return None;
        }
        let (mut cost, mut counted) = (0, SmallVec::new());
        let phis = &function.blocks[if_true.to].phis;
        for ((&a, &b), _) in if_true
            .args
            .iter()
            .zip(&if_false.args)
            .zip(phis)
            .filter(|(args, phi)| args.0 != args.1 && self.analyses.liveness.is_live(**phi))
        {
            cost += self.select_cost(function, block, a, b)
                + self.cost(function, block, a, &mut counted)
                + self.cost(function, block, b, &mut counted);
            if cost > BUDGET {
                return None;
            }
        }
        self.context.may_rewrite().then_some(())?;
        let (condition, if_true, if_false) =
            (function[function.terminator(block)].a(), if_true.clone(), if_false.clone());
        let mut out = Appender { function, block };
        let choose = |(&a, &b): (&Value, &Value)| {
            if a == b { a } else { out.select(condition, a, b) }
        };
        let args = if_true.args.iter().zip(&if_false.args).map(choose).collect();
        self.entries[if_true.to] -= 1;
        [0, 1].into_iter().for_each(|at| bypass(function, function.blocks[block].edges[at].to, if_true.to));
        function.end_with_jump(block, Edge { args, ..if_true });
        Some(())
    }

    fn select_cost(&self, function: &Function, block: Block, a: Value, b: Value) -> u32 {
        let (ty, condition) = (function.ty(a), &function[function[function.terminator(block)].a()]);
        let is_compared = |value| condition.op.arity() == Some(2) && [condition.a(), condition.b()].contains(&value);
        let is_flag = |value| function.constant(value).is_some_and(|bits| bits <= 1);
        match ty {
            _ if function[a].op == Op::Undef || function[b].op == Op::Undef => 0,
            _ if ty.is_int() && is_flag(a) && is_flag(b) => 1,
            Type::F32 | Type::F64 if is_compared(a) && is_compared(b) => 1,
            _ if ty != Type::I1 && !self.context.target.conditional_move => BUDGET - 1,
            _ if ty == Type::PTR || (ty.is_int() && ty.int_bits() <= function.word.int_bits()) => 1,
            _ => BUDGET + 1,
        }
    }

    /// What it costs to compute the nodes under `value` that are not computed before the branch anyway.
    fn cost(&self, function: &Function, block: Block, value: Value, counted: &mut SmallVec<[Value; 8]>) -> u32 {
        let node = &function[value];
        let is_free = node.is_pinned() || is_literal(function, value) || counted.contains(&value);
        if is_free || self.analyses.flow.dominators.dominates(function.homes[value], block) {
            return 0;
        } else if counted.len() > 2 * BUDGET as usize {
            return BUDGET + 1;
        }
        counted.push(value);
        let own = match node.op {
            Op::Trunc | Op::PtrToInt | Op::IntToPtr | Op::Result => 0,
            Op::Mul | Op::Clz | Op::Ctz => 2,
            op if op.is_division() || op == Op::Popcount || !(node.ty.is_int() || node.ty == Type::PTR) => BUDGET,
            _ => 1,
        };
        own + function.operands(value).iter().map(|&operand| self.cost(function, block, operand, counted)).sum::<u32>()
    }

    /// Turns `x >= a && x <= b` and its like, written as two branches, into one test of a range.
    fn join_tests(&mut self, function: &mut Function, block: Block) -> Option<()> {
        let tested = |block: Block, holds: bool| {
            let condition = function[function.terminator(block)].a();
            let compare =
                Some(&function[condition]).filter(|node| node.op == Op::ICmp && function.ty(node.a()).is_int())?;
            let cond = if holds { compare.int_cond() } else { compare.int_cond().negated() };
            Some((condition, crate::ranges::tested(function, compare.a(), cond, function.constant(compare.b())?)?))
        };
        let edges = &function.blocks[block].edges;
        let on = (0..2).find(|&at| self.is_bare(function, edges[at].to, Op::Branch))?;
        let (second, common) = (edges[on].to, &edges[1 - on]);
        let later = &function.blocks[second].edges;
        let further = (0..2).find(|&at| later[1 - at].to == common.to && later[1 - at].args == common.args)?;
        let ((first_test, (x, outer)), (second_test, (y, inner))) =
            (tested(block, on == 0)?, tested(second, further == 0)?);
        let is_ready = |&arg: &Value| self.cost(function, block, arg, &mut SmallVec::new()) == 0;
        if x != y
            || outer.intersection(inner).is_none()
            || !later[further].args.iter().all(is_ready)
            || !self.context.may_rewrite()
        {
            return None;
        }
        // The weights of two branches have no common scale.
        let edges = [later[further].clone(), common.clone()].map(Edge::without_weight);
        self.entries[common.to] -= 1;
        edges.iter().for_each(|edge| bypass(function, second, edge.to));
        let position = function.position(function.terminator(block));
        let mut out = Appender { function, block };
        let [a, b] =
            [(first_test, on), (second_test, further)].map(|(test, edge)| out.binary_imm(Op::Xor, test, edge as u64));
        let both = out.binary(Op::And, a, b);
        out.function.blocks[block].body.pop();
        out.terminate(Op::Branch, &[both], edges);
        function.set_position(function.terminator(block), position);
        Some(())
    }
}
