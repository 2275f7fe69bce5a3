//! Finds what constant arguments leave of a callee, in one pass over its nodes and without building anything.
//!
//! ```text
//! func @f(%mode: i32) {                 with %mode = 0, only `quick` is counted
//!     %c = icmp eq %mode, 0
//!     branch %c, quick, thorough
//! ```

use crate::finished::{Finished, Size};
use chordal_base::Table;
use chordal_ir::eval::{Bits, case_edge, eval};
use chordal_ir::{Block, Function, Op, Value};
use smallvec::SmallVec;

#[derive(Default)]
pub(super) struct Trial {
    constants: Table<Value, Option<u64>>,
    is_reached: Table<Block, bool>,
}

impl Trial {
    /// The size that is left, unless it ceases to `fit`.
    pub fn size_with(
        &mut self,
        callee: &Finished,
        args: impl Iterator<Item = Option<u64>>,
        fits: impl Fn(Size) -> bool,
    ) -> Option<Size> {
        let (function, summary, mut size) = (&callee.function, &callee.summary, Size::default());
        self.constants.reset(function.nodes.len(), None);
        self.constants.values_mut().iter_mut().zip(args).take(function.params().len()).for_each(|it| *it.0 = it.1);
        self.is_reached.reset(function.blocks.len(), false);
        self.is_reached[Block::ENTRY] = true;
        for (value, node) in function.nodes.iter().skip(function.params().len()) {
            let home = function.homes[value];
            let is_folded = match node.op {
                Op::Phi => true,
                op if op.is_terminator() => {
                    self.is_reached[home]
                        && function.blocks[home].body.last() == Some(&value)
                        && self.leave(callee, home)
                }
                _ => {
                    self.constants[value] = self.evaluate(function, value);
                    self.constants[value].is_some()
                }
            };
            if !is_folded && self.is_reached[home] {
                size.add(summary.weights[value], summary.is_rare[home]);
                if !fits(size) {
                    return None;
                }
            }
        }
        Some(size)
    }

    /// Follows the edges that a block may take, and says whether its condition is known.
    fn leave(&mut self, callee: &Finished, block: Block) -> bool {
        let (function, terminator) = (&callee.function, callee.function.terminator(block));
        let node = &function[terminator];
        let taken = match (node.op, function.operands(terminator).first().and_then(|&it| self.constants[it])) {
            (Op::Branch, Some(holds)) => Some(usize::from(holds == 0)),
            (Op::Switch, Some(selector)) => Some(case_edge(&function.switches[node.aux() as usize], selector.into())),
            _ => None,
        };
        for (index, edge) in function.blocks[block].edges.iter().enumerate() {
            if taken.is_some_and(|taken| taken != index) {
                continue;
            }
            let is_first = !std::mem::replace(&mut self.is_reached[edge.to], true);
            if callee.summary.is_cycle_entry[edge.to] {
                continue;
            }
            for (&phi, &arg) in function.blocks[edge.to].phis.iter().zip(&edge.args) {
                self.constants[phi] = self.constants[arg].filter(|&arg| is_first || self.constants[phi] == Some(arg));
            }
        }
        taken.is_some()
    }

    fn evaluate(&self, function: &Function, value: Value) -> Option<u64> {
        let node = &function[value];
        if node.op == Op::Const {
            return Some(node.bits());
        }
        let can_fold = (!node.is_pinned() || node.op.is_division()) && node.op.arity() > Some(0);
        if !can_fold || self.constants[node.a()].is_none() || node.ty.bits(function.word) > 64 {
            return None;
        }
        let known = |&operand: &Value| self.constants[operand].map(|bits| u128::from(bits).into());
        let operands: SmallVec<[Bits; 3]> = function.operands(value).iter().map(known).collect::<Option<_>>()?;
        eval(node, function.ty(node.a()), function.word, &operands).ok()?.low().try_into().ok()
    }
}
