//! Edits of a switch whose selector is known to take only some values.

use chordal_ir::{Appender, Block, Edge, Function, Op, Range};

/// Whether an edge leads to nothing but `unreachable`.
pub(crate) fn is_impossible(function: &Function, edge: &Edge) -> bool {
    matches!(function.blocks[edge.to].body[..], [only] if function[only].op == Op::Unreachable)
}

/// Drops the cases outside a range, and the default if the others fill it. Returns whether that changed anything.
pub(crate) fn narrow(function: &mut Function, block: Block, range: Range) -> bool {
    let table = function[function.terminator(block)].aux() as usize;
    let cases = &mut function.switches[table];
    let before = cases.len();
    // A case that shares the default's edge must not count towards taking that edge away.
    cases.retain(|case| case.edge != 0 && range.has(case.value as u64));
    let (left, is_filled) = (cases.len(), cases.len() as u64 > range.span);
    let loses_default = is_filled && !is_impossible(function, &function.blocks[block].edges[0]);
    if loses_default {
        let nowhere = function.blocks.push(Default::default());
        Appender { function, block: nowhere }.terminate(Op::Unreachable, &[], []);
        let mut edges = function.remove_edges(block);
        edges[0] = Edge::new(nowhere, &[]);
        function.set_edges(block, edges);
    }
    if left < before {
        let mut is_used = vec![false; function.blocks[block].edges.len()];
        function.switches[table].iter().for_each(|case| is_used[case.edge as usize] = true);
        // An edge without a case joins the default, which comes first and so stays as it is.
        let groups: Vec<u32> = (0..).zip(is_used).map(|(edge, is_used)| if is_used { edge } else { 0 }).collect();
        function.merge_edges(block, &groups);
    }
    loses_default || left < before
}

/// Where the default cannot be taken and there are two other ways at most, makes one of them the default. What is left
/// is often a single case, and so a branch. A larger switch is better off without a default, which saves a test.
pub(crate) fn replace_impossible_default(function: &mut Function, block: Block) -> bool {
    let (edges, terminator) = (&function.blocks[block].edges, function[function.terminator(block)]);
    if terminator.op != Op::Switch || !(2..=3).contains(&edges.len()) || !is_impossible(function, &edges[0]) {
        return false;
    }
    let cases = &function.switches[terminator.aux() as usize];
    let count = |edge: &u32| cases.iter().filter(|case| case.edge == *edge).count();
    let commonest = (1..edges.len() as u32).max_by_key(count).expect("there is a second edge");
    let mut edges = function.remove_edges(block);
    edges[0] = edges[commonest as usize].clone().without_weight();
    let groups: Vec<u32> = (0..edges.len() as u32).map(|edge| if edge == commonest { 0 } else { edge }).collect();
    function.set_edges(block, edges);
    function.merge_edges(block, &groups);
    true
}
