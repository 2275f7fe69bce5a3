//! Turns a branch on `a and b` or `a or b` into two, since a test and a jump are cheaper than a truth value. A branch
//! on a negation swaps its edges instead.
//!
//! ```text
//!     %c = and %a, %b                 branch %a, second, no
//!     branch %c, yes, no    =>    second:
//!                                     branch %b, yes, no
//! ```

use chordal_ir::{Block, BlockData, Edge, Flags, Function, Node, Op, Type, Value, Values};

/// A branch on a tree of `and` and `or` is split into at most this many branches.
const MOST_BRANCHES: usize = 8;

pub fn split_conditions(function: &mut Function, may_rewrite: &dyn Fn() -> bool) -> bool {
    super::rewrite_ends(function, Op::Branch, |function, block| split_condition(function, block, may_rewrite))
}

fn split_condition(function: &mut Function, root: Block, may_rewrite: &dyn Fn() -> bool) -> bool {
    let (mut branches, mut has_swapped) = (1, false);
    let mut blocks = smallvec::SmallVec::<[Block; 4]>::from_slice(&[root]);
    while let Some(block) = blocks.pop() {
        let branch = function.terminator(block);
        let mut condition = function[branch].a();
        while let Some(inner) = negation_of(function, condition)
            && may_rewrite()
        {
            has_swapped = true;
            function.blocks[block].edges.swap(0, 1);
            condition = inner;
        }
        function.nodes[branch].words[0] = condition;
        let Some((first, second, decides_on)) = as_logic(function, condition) else { continue };
        if branches == MOST_BRANCHES || !may_rewrite() {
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
    has_swapped || branches > 1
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
