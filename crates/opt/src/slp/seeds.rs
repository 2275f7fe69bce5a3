//! Finds the scalars from which trees of packs are grown.

use super::Shared;
use super::run::Run;
use super::spot::{Spot, spot};
use crate::vector::{is_lane_wise, lane_type};
use chordal_base::Table;
use chordal_ir::{Block, Flags, Function, Op, Type, Value, Values};
use smallvec::SmallVec;

/// Combining the lanes takes a few steps, which a shorter sum cannot pay for.
const FEWEST_TERMS: usize = 4;
const MOST_TERMS: usize = 256;
/// How many nodes under a term are searched for its loads.
const SEARCHED: usize = 24;

pub(super) enum Seed {
    /// By ascending address.
    Stores(Values),
    /// Of the loop's header.
    Phis(Values),
    /// `root` combines the terms of `packs` and the `rest`.
    Sum { root: Value, flags: Flags, packs: Vec<Values>, rest: Values },
}

/// The top of a tree of one associative operation.
pub(super) struct Sum {
    pub root: Value,
    /// That of a load under it.
    pub block: Block,
}

/// By how many elements the load `b` lies after `a`.
pub(super) fn distance(function: &Function, a: Value, b: Value) -> Option<i64> {
    let lane = |load: Value| lane_type(function.ty(load), function.word).filter(|_| function[load].op == Op::Load);
    let bytes = i64::from(lane(a).filter(|&ty| Some(ty) == lane(b) && ty != Type::I1)?.bytes(function.word));
    let (a, b) = (spot(function, a), spot(function, b));
    Some(b.1.wrapping_sub(a.1)).filter(|apart| a.0 == b.0 && apart % bytes == 0).map(|apart| apart / bytes)
}

fn stored_lane(function: &Function, value: Value) -> Option<Type> {
    let node = Some(&function[value]).filter(|node| node.op == Op::Store && node.access().is_plain())?;
    lane_type(function.ty(node.b()), function.word).filter(|&ty| ty != Type::I1)
}

/// The rows of stores to adjacent elements, of values that may make a pack.
fn rows(function: &Function, nodes: &[Value]) -> Vec<Values> {
    let with_spot = |&store: &Value| Some((spot_of_store(function, store)?, store));
    let mut stores: SmallVec<[_; 16]> = nodes.iter().filter_map(with_spot).collect();
    stores.sort_unstable_by_key(|&((spot, _), store)| (spot, store));
    let follows = |&((a, ty), first): &((Spot, Type), Value), &((b, other), second): &((Spot, Type), Value)| {
        (a.0, a.1.wrapping_add(ty.bytes(function.word).into()), ty) == (b.0, b.1, other)
            && go_together(function, function[first].b(), function[second].b())
    };
    stores.chunk_by(follows).filter(|row| row.len() > 1).map(|row| row.iter().map(|it| it.1).collect()).collect()
}

fn spot_of_store(function: &Function, store: Value) -> Option<(Spot, Type)> {
    stored_lane(function, store).map(|ty| (spot(function, store), ty))
}

/// Whether it might pay to have two values in one vector.
fn go_together(function: &Function, a: Value, b: Value) -> bool {
    let computes = |value: Value| is_lane_wise(function, value) && function.ty(value) != Type::PTR;
    match (function[a].op, function[b].op) {
        (Op::Const, Op::Const) | (Op::Phi, Op::Phi) => true,
        (Op::Load, Op::Load) => distance(function, a, b).is_some(),
        _ => a == b || (computes(a) && computes(b)),
    }
}

/// The phis of a block that goes back to itself, if they are no counters, in groups that are updated alike.
fn like_phis(function: &Function, block: Block) -> Vec<Values> {
    let data = &function.blocks[block];
    let Some(again) = data.edges.iter().find(|edge| edge.to == block) else { return Vec::new() };
    let is_updated = |&(&phi, &next): &(&Value, &Value)| {
        let is_counter =
            function[next].a() == phi && function[next].op == Op::Add && function[function[next].b()].op == Op::Const;
        is_lane_wise(function, next) && ![Type::PTR, Type::I1].contains(&function.ty(phi)) && !is_counter
    };
    let kind = |next: Value| (function.ty(next).bits(function.word), function.ty(next).is_float());
    let updated = data.phis.iter().zip(&again.args).filter(is_updated);
    let mut phis: SmallVec<[_; 8]> = updated.map(|(&phi, &next)| (kind(next), next, phi)).collect();
    if phis.len() > 1 {
        phis.sort_by_cached_key(|&(kind, next, _)| (kind, first_load(function, next).map(|load| spot(function, load))));
    }
    phis.chunk_by(|a, b| a.0 == b.0)
        .filter(|row| row.len() > 1)
        .map(|row| row.iter().map(|it| it.2).collect())
        .collect()
}

/// The first look at a block.
pub(super) fn may_be_in(function: &Function, block: Block) -> bool {
    let body = &function.blocks[block].body;
    body.len() > 2 && (!rows(function, body).is_empty() || !like_phis(function, block).is_empty())
}

/// The load with the lowest address among those that a value is computed from.
fn first_load(function: &Function, value: Value) -> Option<Value> {
    let (mut pending, mut first) = (Values::from_slice(&[value]), None);
    for _ in 0..SEARCHED {
        let Some(value) = pending.pop() else { break };
        if function[value].op == Op::Load {
            first = first.into_iter().chain([value]).min_by_key(|&load| spot(function, load));
        } else if !function[value].is_pinned() {
            pending.extend_from_slice(function.operands(value));
        }
    }
    first
}

fn is_associative(function: &Function, value: Value) -> bool {
    let node = &function[value];
    let is_free = !matches!(node.op, Op::FAdd | Op::FMul) || node.flags.contains(Flags::REASSOCIATE);
    node.op.is_commutative()
        && node.op.as_reduction().is_some()
        && is_free
        && lane_type(node.ty, function.word).is_some()
}

/// The trees with enough terms, of which some come from adjacent loads.
pub(super) fn sums(function: &Function) -> Vec<Sum> {
    let (mut counts, mut roots) = (Table::<Value, u8>::default(), Vec::new());
    for (value, node) in function.nodes.iter().filter(|&(value, _)| is_associative(function, value)) {
        counts.values_mut().resize(function.nodes.len(), 0);
        let inner =
            [node.a(), node.b()].map(|it| if function[it].op == node.op { std::mem::take(&mut counts[it]) } else { 0 });
        counts[value] = inner[0].max(1).saturating_add(inner[1].max(1));
        roots.extend((usize::from(counts[value]) >= FEWEST_TERMS).then_some(value));
    }
    let as_sum = |root: Value| {
        let (terms, _) = terms(function, root, |_| true)?;
        let row = rows_of_terms(function, &terms).into_iter().find(|row| row.len() >= FEWEST_TERMS)?;
        Some(Sum { root, block: function.homes[first_load(function, row[0])?] })
    };
    roots.into_iter().filter(|&root| counts[root] != 0).filter_map(as_sum).collect()
}

/// The terms of a tree, and the flags that all its operations have.
fn terms(function: &Function, root: Value, is_inner: impl Fn(Value) -> bool) -> Option<(Values, Flags)> {
    let (mut pending, mut terms, mut flags) = (Values::from_slice(&[root]), Values::new(), function[root].flags);
    while let Some(value) = pending.pop() {
        if value == root
            || (function[value].op == function[root].op && is_associative(function, value) && is_inner(value))
        {
            pending.extend([function[value].b(), function[value].a()]);
            flags &= function[value].flags;
        } else {
            terms.push(value);
        }
        (terms.len() + pending.len() <= MOST_TERMS).then_some(())?;
    }
    Some((terms, if function.ty(root).is_float() { flags } else { Flags::empty() }))
}

/// The terms whose first loads are adjacent.
fn rows_of_terms(function: &Function, terms: &[Value]) -> Vec<Values> {
    let mut loaded: Vec<_> = terms.iter().filter_map(|&term| Some((first_load(function, term)?, term))).collect();
    loaded.sort_by_key(|&(load, _)| spot(function, load));
    let rows = loaded.chunk_by(|a, b| distance(function, a.0, b.0) == Some(1));
    rows.map(|row| row.iter().map(|it| it.1).collect()).collect()
}

impl Shared<'_> {
    /// The seeds of a run that have this many lanes.
    pub(super) fn seeds(&self, function: &Function, run: &Run, sums: &[Sum], lanes: u32) -> Vec<Seed> {
        let fits = |value: Value| {
            lane_type(function.ty(value), function.word).is_some_and(|ty| lanes <= self.costs.register_lanes(ty))
        };
        let (mut seeds, count) = (Vec::new(), lanes as usize);
        for row in rows(function, &run.nodes).into_iter().filter(|row| fits(function[row[0]].b())) {
            let are_scalars = |stores: &&[Value]| !stores.iter().any(|&store| self.is_taken(store));
            seeds.extend(row.chunks_exact(count).filter(are_scalars).map(|stores| Seed::Stores(stores.into())));
        }
        let is_last = run.nodes.last().is_some_and(|&last| function[last].op.is_terminator());
        for mut row in like_phis(function, run.block).into_iter().filter(|row| is_last && fits(row[0])) {
            row.retain(|&mut phi| !self.is_taken(phi) && self.uses[phi] > 0);
            seeds.extend(row.chunks_exact(count).map(|phis| Seed::Phis(phis.into())));
        }
        let is_open = |sum: &&Sum| sum.block == run.block && !self.is_taken(sum.root) && count >= FEWEST_TERMS;
        for &Sum { root, .. } in sums.iter().filter(is_open) {
            let Some((mut rest, flags)) = terms(function, root, |inner| self.uses[inner] == 1) else { continue };
            let is_here = |row: &Values| {
                first_load(function, row[0]).is_some_and(|load| fits(load) && run.place(function, load).is_some())
            };
            let rows = rows_of_terms(function, &rest).into_iter().filter(is_here);
            let packs: Vec<Values> =
                rows.flat_map(|row| row.chunks_exact(count).map(Values::from).collect::<Vec<_>>()).collect();
            for term in packs.iter().flatten() {
                rest.remove(rest.iter().position(|other| other == term).expect("it is a term"));
            }
            seeds.extend((!packs.is_empty()).then_some(Seed::Sum { root, flags, packs, rest }));
        }
        seeds
    }
}
