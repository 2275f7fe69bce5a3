//! Each edit of edges leaves a valid function with the right weights.

use crate::{parse, print};
use chordal_ir::{Block, EdgeAt, Function, Value};

const BRANCH: &str = "branch %c, out(1) weight 9, other weight 3";
const SWITCH: &str = "switch %x, out(1) weight 2, other [1, 2] weight 3, third [5] weight 4";
const SECOND: Value = Value(1);

fn source(terminator: &str) -> String {
    format!(
        "func @f(%c: i1, %d: i1, %x: i32) -> i32 {{\n {terminator}\n\
         other:\n return 2\nthird:\n return 3\nout(%r: i32):\n return %r\n}}"
    )
}

/// Edits a function that starts with `before`, and compares it with one that starts with `after`.
#[track_caller]
fn check(before: &str, edit: impl FnOnce(&mut Function), after: &str) {
    let mut module = parse(&source(before));
    edit(&mut module.functions[0]);
    assert_eq!(
        tree(&parse(&print(&module)).functions[0], Block::ENTRY),
        tree(&parse(&source(after)).functions[0], Block::ENTRY)
    );
}

/// All paths from a block on, without the numbers of blocks and values.
fn tree(function: &Function, block: Block) -> String {
    let name = |&value: &Value| format!("{:?}", (function[value].op, function[value].words));
    let terminator = function.terminator(block);
    let node = function[terminator];
    let operands: Vec<_> = function.operands(terminator).iter().map(name).collect();
    let cases = node.op.side_table().map(|_| &function.switches[node.aux() as usize]);
    let edge =
        |edge: &chordal_ir::Edge| (edge.weight, Vec::from_iter(edge.args.iter().map(name)), tree(function, edge.to));
    format!("{:?}", (node.op, operands, cases, Vec::from_iter(function.blocks[block].edges.iter().map(edge))))
        .replace('\\', "")
}

fn edge(index: u32) -> EdgeAt {
    EdgeAt::new(Block::ENTRY, index)
}

#[test]
fn a_split_edge_keeps_its_weight_and_passes_its_arguments_on() {
    check(BRANCH, |f| _ = f.split_edge(edge(0)), "branch %c, new weight 9, other weight 3\nnew:\n jump out(1)");
}

#[test]
fn a_split_block_hands_over_its_edges() {
    let edit = |f: &mut Function| {
        let rest = f.split_block(Block::ENTRY, 0);
        let terminator = f.terminator(rest);
        f.homes[terminator] = rest;
        let mut out = chordal_ir::Appender { function: f, block: Block::ENTRY };
        out.terminate(chordal_ir::Op::Jump, &[], [chordal_ir::Edge::new(rest, &[])]);
    };
    check(BRANCH, edit, &format!("jump rest\nrest:\n {BRANCH}"));
}

#[test]
fn weights_follow_edges_that_are_swapped_or_redirected() {
    check(BRANCH, |f| f.swap_edges(Block::ENTRY), "branch %c, other weight 3, out(1) weight 9");
    let redirect = |f: &mut Function| f.redirect_edge(edge(1), f.blocks[f.edge(edge(1)).to].edges[0].to);
    check("branch %c, out(1) weight 9, a weight 3\na:\n jump other", redirect, BRANCH);
}

#[test]
fn a_jump_has_no_weight() {
    check(BRANCH, |f| f.keep_only_edge(edge(0)), "jump out(1)");
    check(SWITCH, |f| f.keep_only_edge(edge(2)), "jump third");
}

#[test]
fn two_branches_send_as_much_to_each_place_as_the_one_did() {
    let after = "branch %d, out(1) weight 4, next weight 7\nnext:\n branch %c, out(1) weight 4, other weight 3";
    let split = |f: &mut Function| _ = f.split_branch(edge(0), SECOND, Value(0));
    check("branch %c, out(1) weight 8, other weight 3", split, after);
}

#[test]
fn merged_edges_add_their_weights_and_their_cases() {
    let merge = |from: u32, into: u32, groups: &'static [u32]| {
        move |f: &mut Function| {
            let survivor = f.edge(edge(into)).clone();
            f.redirect_edge(edge(from), survivor.to);
            *f.arguments_mut(edge(from)) = survivor.args;
            f.merge_edges(Block::ENTRY, groups);
        }
    };
    check(SWITCH, merge(2, 1, &[0, 1, 1]), "switch %x, out(1) weight 2, other [1, 2, 5] weight 7");
    check(SWITCH, merge(1, 0, &[0, 0, 2]), "switch %x, out(1) weight 5, third [5] weight 4");
    check(BRANCH, merge(0, 1, &[1, 1]), "jump other");
    let heavy = "switch %x, out(1) weight 1, other [1] weight 4294967295, third [5] weight 4";
    check(heavy, merge(2, 1, &[0, 1, 1]), "switch %x, out(1) weight 1, other [1, 5] weight 4294967295");
}

#[test]
fn a_guess_gives_way_to_known_weights() {
    check("branch %c, out(1), other", |f| f.guess_weights(Block::ENTRY, &[9, 3]), BRANCH);
    check(BRANCH, |f| f.guess_weights(Block::ENTRY, &[1, 1]), BRANCH);
}
