//! Keeps what `no_alias` parameters say when their function is inlined, as alias scopes.
//!
//! ```text
//! func @fill(%to: ptr no_alias, %from: ptr)          call @fill(%a, %b)    =>    scope_start(5)
//!     %v: i32 = load %from apart(0)                                              %v: i32 = load %b apart(5)
//!     store %to, %v inside(0)                                                    store %a, %v inside(5)
//! ```
//!
//! A finished function first states its parameters' promises on its own accesses. Each inlined copy then gets scopes of
//! its own, which start where it does. Only a function with a loop is marked: in any other, the passes before inlining
//! have found what there is to find.

use super::{Aliases, Location, Object};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use chordal_ir::{AccessFacts, Appender, Function, Offsets, Op, ParamFacts, Renaming, Scopes, Scoping, Type, Value};

/// Gives each `no_alias` parameter a scope, if that keeps a store apart from another access.
pub(crate) fn mark(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    let is_exclusive = |param: &chordal_ir::Param| param.facts.contains(ParamFacts::NO_ALIAS);
    if !function.signature.params.iter().any(is_exclusive) || !context.optimizes(function) {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::ESCAPES);
    let order = analyses.flow.cfg.reverse_postorder();
    if analyses.flow.cfg.cycle_entries().is_empty() {
        return Change::Nothing;
    }
    let aliases = Aliases { context, escapes: &analyses.escapes };
    let pinned = order.iter().flat_map(|&block| &function.blocks[block].body).copied();
    let mut accesses: Vec<(Value, Location, Scoping)> = pinned
        .filter(|&it| matches!(function[it].op, Op::Load | Op::Store) && function[it].access().is_plain())
        .map(|access| (access, aliases.accessed(function, access), Scoping::NONE))
        .filter(|(_, location, _)| !matches!(location.object, Object::Slot(_)))
        .collect();
    let mut free = !function.records.scopes();
    for (param, index) in function.signature.params.iter().zip(0..) {
        let whole = Location::somewhere_in(Object::Param { index, exclusive: true });
        let is_store = |access: Value| function[access].op == Op::Store;
        let is_inside = |location: &Location| location.object == whole.object;
        let is_apart = |access, location: &Location| match is_store(access) {
            true => {
                !is_inside(location)
                    && (aliases.is_constant(function, whole.object) || !aliases.may_supply(location, &whole))
            }
            false => !aliases.may_alias(location, &whole),
        };
        let inside = accesses.iter().filter(|it| is_inside(&it.1)).map(|it| is_store(it.0)).max();
        let apart = || accesses.iter().filter(|it| is_apart(it.0, &it.1)).map(|it| is_store(it.0)).max();
        if !is_exclusive(param)
            || !inside.and_then(|writes| Some(apart()? || writes)).unwrap_or(false)
            || !context.may_rewrite()
        {
            continue;
        }
        let scope = take_scope(&mut free);
        for (access, location, scoping) in &mut accesses {
            if is_inside(location) {
                scoping.inside |= scope;
            } else if is_apart(*access, location) {
                scoping.apart |= scope;
            }
        }
    }
    accesses.retain(|it| it.2 != Scoping::NONE);
    for &(access, _, more) in &accesses {
        let facts = function.access_facts(function[access].access());
        let scoping = Scoping { inside: facts.scoping.inside | more.inside, apart: facts.scoping.apart | more.apart };
        function.set_facts(access, AccessFacts { scoping, ..facts });
    }
    Change::tidy_if(!accesses.is_empty())
}

/// Gives the accesses of `callee`, which has been appended at `start`, new scopes, and starts those at the end of `out`.
pub(crate) fn renew(out: &mut Appender, callee: &Function, start: Offsets) {
    if callee.records.scopes() == 0 {
        return;
    }
    let scoping = |node: &chordal_ir::Node| match node.op.has_access() {
        true => callee.access_facts(node.access()).scoping,
        false => Scoping::NONE,
    };
    let (inside, apart) =
        callee.nodes.values().iter().map(scoping).fold((0, 0), |all, it| (all.0 | it.inside, all.1 | it.apart));
    let mut free = !out.function.records.scopes();
    let names: [Scopes; Scopes::BITS as usize] =
        std::array::from_fn(|old| if (inside & apart) >> old & 1 != 0 { take_scope(&mut free) } else { 0 });
    let rename = |old: Scopes| names.iter().zip(0..).filter(|it| old >> it.1 & 1 != 0).fold(0, |set, it| set | it.0);
    for (old, node) in callee.nodes.iter() {
        let (new, Scoping { inside, apart }) = (start.value(old), scoping(node));
        if node.op == Op::ScopeStart {
            out.function.nodes[new].words[2] = Value(rename(node.aux()));
        } else if inside | apart != 0 {
            let scoping = Scoping { inside: rename(inside), apart: rename(apart) };
            out.function
                .set_facts(new, AccessFacts { scoping, ..out.function.access_facts(out.function[new].access()) });
        }
    }
    let scopes = rename(Scopes::MAX);
    if scopes != 0 {
        out.pin(Op::ScopeStart, Type::VOID, &[], scopes);
    }
}

/// The lowest of the free scopes, or none if there is none.
fn take_scope(free: &mut Scopes) -> Scopes {
    let lowest = *free & free.wrapping_neg();
    *free ^= lowest;
    lowest
}
