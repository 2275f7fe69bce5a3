//! Small changes to the control-flow graph that let selection do better, made in place.

use chordal_ir::{Block, BlockData, Edge, Flags, Function, IntCond, Node, Op, Type, Value, Values};

/// A branch on a tree of `and` and `or` is split into at most this many branches.
const MOST_BRANCHES: usize = 8;

pub(super) fn prepare(function: &mut Function, optimize: bool) {
    for block in function.blocks.keys() {
        let Some(&last) = function.blocks[block].body.last() else { continue };
        match function[last].op {
            Op::Branch if optimize => split_condition(function, block),
            Op::Jump if optimize => return_after_call(function, block),
            _ => {}
        }
    }
    for block in function.blocks.keys().filter(|_| optimize) {
        if function.blocks[block].body.last().is_some_and(|&last| function[last].op == Op::Branch) {
            reuse_compared_value(function, block);
        }
    }
}

/// On an edge that is taken only if a value equals a constant, gives phis the value, which is in a register already.
fn reuse_compared_value(function: &mut Function, block: Block) {
    let compare = function[function[function.terminator(block)].a()];
    let is_with_constant = compare.op == Op::ICmp && function[compare.b()].op == Op::Const;
    // Other values may need no register at all, as when a test takes in a mask or a load.
    if is_with_constant
        && compare.int_cond().is_equality()
        && matches!(function[compare.a()].op, Op::Phi | Op::Result | Op::Call)
    {
        let edge = &mut function.blocks[block].edges[usize::from(compare.int_cond() == IntCond::Ne)];
        edge.args.iter_mut().filter(|arg| **arg == compare.b()).for_each(|arg| *arg = compare.a());
    }
}

/// Turns a branch on `a and b` or `a or b` into two, since a test and a jump are cheaper than a truth value.
fn split_condition(function: &mut Function, root: Block) {
    let mut branches = 1;
    let mut blocks = smallvec::SmallVec::<[Block; 4]>::from_slice(&[root]);
    while let Some(block) = blocks.pop() {
        let branch = function.terminator(block);
        let mut condition = function[branch].a();
        while let Some(inner) = negation_of(function, condition) {
            function.blocks[block].edges.swap(0, 1);
            condition = inner;
        }
        function.nodes[branch].words[0] = condition;
        let Some((first, second, decides_on)) = as_logic(function, condition) else { continue };
        if branches == MOST_BRANCHES {
            continue;
        }
        branches += 1;
        // The first test leaves early along the edge that it can decide alone, with half of that edge's weight.
        let early = usize::from(!decides_on);
        let mut edges = function.blocks[block].edges.clone();
        let (early_weight, other_weight) = (edges[early].weight.div_ceil(2), edges[1 - early].weight);
        edges[early].weight = early_weight;
        let next = function.blocks.next_key();
        let second_branch =
            function.nodes.push(Node::new(Op::Branch, Type::VOID, &[second], 0).with_flags(Flags::PINNED));
        function.homes.push(next);
        function.set_position(second_branch, function.position(branch));
        function.blocks.push(BlockData { phis: Values::new(), body: Values::from_slice(&[second_branch]), edges });
        function.nodes[branch].words[0] = first;
        let edges = &mut function.blocks[block].edges;
        edges[early].weight = early_weight;
        edges[1 - early] = Edge { to: next, weight: early_weight.saturating_add(other_weight), args: Values::new() };
        blocks.extend([block, next]);
    }
}

fn negation_of(function: &Function, condition: Value) -> Option<Value> {
    let node = &function[condition];
    (node.op == Op::Xor && function.constant(node.b()) == Some(1)).then(|| node.a())
}

/// The operands of a logical operation, and the value of the first that decides it.
fn as_logic(function: &Function, condition: Value) -> Option<(Value, Value, bool)> {
    let node = &function[condition];
    match node.op {
        Op::And => Some((node.a(), node.b(), false)),
        Op::Or => Some((node.a(), node.b(), true)),
        Op::Select if function.constant(node.c()) == Some(0) => Some((node.a(), node.b(), false)),
        Op::Select if function.constant(node.b()) == Some(1) => Some((node.a(), node.c(), true)),
        _ => None,
    }
}

/// The call that ends the work of a block, if nothing but the ends of lifetimes lies between it and the terminator.
pub(crate) fn final_call(function: &Function, block: Block) -> Option<Value> {
    let before_terminator = function.blocks[block].body.iter().rev().skip(1);
    let last = before_terminator.copied().find(|&value| function[value].op != Op::LifetimeEnd)?;
    (function[last].op == Op::Call && function.call_site(last).tail.may_jump()).then_some(last)
}

/// Whether returning `values` passes on what `call` returned.
pub(crate) fn returns_results(function: &Function, call: Value, values: &[Value]) -> bool {
    values.is_empty() || function.results(call).eq(values.iter().copied())
}

/// Replaces a jump to a bare return by that return, where this makes a tail call.
fn return_after_call(function: &mut Function, block: Block) {
    let Some(call) = final_call(function, block) else { return };
    let edge = &function.blocks[block].edges[0];
    let exit = &function.blocks[edge.to];
    let Some((&ret, rest)) = exit.body.split_last() else { return };
    if function[ret].op != Op::Return || rest.iter().any(|&value| function[value].op != Op::LifetimeEnd) {
        return;
    }
    let on_edge = |&value: &Value| exit.phis.iter().position(|&phi| phi == value).map_or(value, |at| edge.args[at]);
    let values: Values = function.operands(ret).iter().map(on_edge).collect();
    if returns_results(function, call, &values) {
        let words = [Value(function.pool.len() as u32), Value(values.len() as u32), Value(0)];
        function.pool.extend(values);
        let jump = function.terminator(block);
        function.nodes[jump] = Node { words, ..function[ret] };
        function.blocks[block].edges.clear();
    }
}
