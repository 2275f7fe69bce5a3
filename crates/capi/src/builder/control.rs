//! Blocks, edges, and the `if`s and loops that make their own.

use super::types::TypeId;
use super::{G, Handle, List, V, handles, methods};
use crate::convert::{Array, required};
use crate::error::Failure;
use crate::header::structs;
use chordal::{Block, Edge, Value};

type B = Handle<Block>;

structs! {
    /// A way to a block, with values for its parameters. If no edge of a block has a weight, the compiler guesses.
    pub(super) struct RawEdge<'a> = "chordal_edge" {
        to: B,
        arguments: Array<'a, V>,
        count: usize,
        weight: u32,
    }

    struct Case = "chordal_case" {
        value: i64,
        to: B,
    }

    struct EdgeCase<'a> = "chordal_edge_case" {
        value: i64,
        edge: RawEdge<'a>,
    }
}

/// An edge that holds its arguments itself.
pub(super) struct OwnedEdge {
    to: Block,
    arguments: List<Value>,
    weight: u32,
}

impl<'a> From<&'a OwnedEdge> for Edge<'a> {
    fn from(edge: &'a OwnedEdge) -> Edge<'a> {
        edge.to.with(&edge.arguments).weight(edge.weight)
    }
}

pub(super) fn edge(raw: Option<&RawEdge>) -> Result<OwnedEdge, Failure> {
    let raw = required(raw)?;
    Ok(OwnedEdge { to: raw.to.get(), arguments: handles(&raw.arguments, raw.count)?, weight: raw.weight })
}

fn with_edges(raw: &[RawEdge], call: impl FnOnce(&[&OwnedEdge])) -> Result<(), Failure> {
    let edges = raw.iter().map(|each| edge(Some(each))).collect::<Result<Vec<_>, _>>()?;
    call(&edges.iter().collect::<Vec<_>>());
    Ok(())
}

methods! {
    //! Control flow. A name that ends in `_along` takes edges where its namesake takes blocks.
    |b, types|
    chordal_block() -> B = b.block();
    chordal_block_param(block: B, ty: TypeId) -> V = match types.is_of_ir(ty) {
        true => b.ir().block_param(block.get(), types.ir(ty)?),
        false => b.block_param(block.get(), types.get(ty)?),
    };
    chordal_set_cold(block: B) = b.set_cold(block.get());
    chordal_define_label(label: G, block: B) = b.define_label(label.get(), block.get());
    chordal_current_block() -> B = b.current_block();
    chordal_switch_to(block: B) = b.switch_to(block.get());
    chordal_jump(to: B) = b.jump(to.get());
    chordal_jump_along(way: Option<&RawEdge>) = b.jump(&edge(way)?);
    chordal_branch(condition: V, if_true: B, if_false: B) = b.branch(condition.get(), if_true.get(), if_false.get());
    chordal_branch_along(condition: V, if_true: Option<&RawEdge>, if_false: Option<&RawEdge>) =
        b.branch(condition.get(), &edge(if_true)?, &edge(if_false)?);
    chordal_switch(selector: V, cases: Array<Case>, count: usize, otherwise: B) = {
        let cases: Vec<_> = cases.get(count)?.iter().map(|case| (case.value.into(), case.to.get())).collect();
        b.switch(selector.get(), &cases, otherwise.get())
    };
    chordal_switch_along(selector: V, cases: Array<EdgeCase>, count: usize, otherwise: Option<&RawEdge>) = {
        let edges = cases.get(count)?.iter().map(|case| edge(Some(&case.edge))).collect::<Result<Vec<_>, _>>()?;
        let cases: Vec<_> = cases.get(count)?.iter().map(|case| case.value.into()).zip(&edges).collect();
        b.switch(selector.get(), &cases, &edge(otherwise)?)
    };
    chordal_jump_table(index: V, edges: Array<RawEdge>, count: usize) =
        with_edges(edges.get(count)?, |edges| b.jump_table(index.get(), edges))?;
    chordal_indirect_jump(address: V, edges: Array<RawEdge>, count: usize) =
        with_edges(edges.get(count)?, |edges| b.indirect_jump(address.get(), edges))?;
    chordal_invoke(edges: Array<RawEdge>, count: usize) = with_edges(edges.get(count)?, |edges| b.invoke(edges))?;
    chordal_trap() = b.trap();
    chordal_unreachable() = b.unreachable();
    chordal_begin_if(condition: V) = b.begin_if(condition.get());
    chordal_begin_cold_if(condition: V) = b.begin_cold_if(condition.get());
    chordal_begin_else() = b.begin_else();
    chordal_end_if() = b.end_if();
    chordal_begin_loop() = b.begin_loop();
    chordal_break_unless(condition: V) = b.break_unless(condition.get());
    chordal_break_loop() = b.break_loop();
    chordal_continue_loop() = b.continue_loop();
    chordal_end_loop() = b.end_loop();
}
