//! Answers `object_size`: how many bytes lie between a pointer and the end of its object.
//!
//! `_FORTIFY_SOURCE` asks inside small wrappers, where nothing is known, so a question stays open through inlining:
//!
//! ```text
//! %buffer = slot 8                               %buffer = slot 8
//! %size = object_size %buffer                    call @__memcpy_chk(%buffer, %from, %n, 8)
//! call @__memcpy_chk(%buffer, %from, %n, %size)
//! ```
//!
//! Until then it is answered only where no later pass could do better. That is worth doing early, since a slot that is
//! asked about cannot be promoted.

mod bounds;
mod dynamic;
mod objects;

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use chordal_base::{Cfg, Table};
use chordal_ir::{Appender, Block, Build, Function, Op, SizeQuestion, Value};

/// One question looks at no more pointers than this, which also bounds the recursion.
const MOST_POINTERS: usize = 256;

pub fn is_asked(function: &Function) -> bool {
    function.nodes.values().iter().any(|node| node.op == Op::ObjectSize)
}

/// With `is_last`, every question is answered, if only by "unknown". The function may be loose.
pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function, is_last: bool) -> Change {
    if !is_asked(function) {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::LIVENESS);
    let cfg = &analyses.flow.cfg;
    let mut replacements = Table::from(vec![Value::NONE; function.nodes.len()]);
    let mut expressions = dynamic::Expressions::default();
    let mut changed = false;
    for value in replacements.keys() {
        let node = function[value];
        if node.op != Op::ObjectSize {
            continue;
        }
        // The operand of a dead question may be anything, and the next rebuild drops it.
        if !analyses.liveness.is_live(value) {
            changed = true;
            continue;
        }
        let (question, pointer) = (node.size_question(), node.a());
        let origins = objects::Origins { context, cfg, question };
        let left = bounds::bytes_left(origins, function, pointer);
        let is_dynamic = question.contains(SizeQuestion::DYNAMIC);
        let out = &mut Appender { block: function.homes[value], function };
        let answer = match left {
            Some((least, most)) if least == most => out.constant(node.ty, most),
            _ if is_dynamic && let Some(left) = expressions.bytes_left(origins, out, pointer) => left,
            _ if !is_last => continue,
            Some((least, _)) if question.contains(SizeQuestion::AT_LEAST) => out.constant(node.ty, least),
            Some((_, most)) => out.constant(node.ty, most),
            None => out.constant(node.ty, question.unknown()),
        };
        replacements[value] = answer;
        changed = true;
    }
    if changed {
        function.replace_uses(&mut replacements);
    }
    Change::graph_if(changed)
}

/// The source and the number of each edge to a block.
fn incoming(cfg: &Cfg, block: Block) -> impl Iterator<Item = (Block, usize)> {
    let number = move |from| cfg.successors(from).iter().position(|&to| to == block).expect("it is a predecessor");
    cfg.predecessors(block).iter().map(move |&from| (from, number(from)))
}

/// The values that a `select` or a phi chooses between.
fn choices(cfg: &Cfg, function: &Function, value: Value) -> Vec<Value> {
    if function[value].op == Op::Select {
        return function.operands(value)[1..].to_vec();
    }
    let block = function.homes[value];
    let position = function.blocks[block].phis.iter().position(|&phi| phi == value).expect("a phi is in its block");
    incoming(cfg, block).map(|(from, edge)| function.blocks[from].edges[edge].args[position]).collect()
}
