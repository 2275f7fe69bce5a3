//! Takes memory accesses at invariant addresses out of loops.
//!
//! ```text
//!     jump loop                             %step: i32 = load @step
//! loop:                                     %first: i32 = load @total
//!     %step: i32 = load @step               jump loop(%first)
//!     %old: i32 = load @total           loop(%old: i32):
//!     %new = add %old, %step      =>        %new = add %old, %step
//!     store @total, %new                    branch %more, loop(%new), done
//!     branch %more, loop, done          done:
//! done:                                     store @total, %new
//! ```
//!
//! A load that nothing in the loop overwrites moves before it, if it runs on every trip or its bytes are known to exist.
//! A place that the loop loads and stores, and that nothing
//! else there can touch, is moved into a new slot for the time of the loop, which `promote` then turns into a value.
//!
//! If only types keep the loop's other stores apart from the place, its loads cannot see them, but they may still land on
//! it. Then the loads go, and the stores stay where they are.

use super::{NaturalLoop, Nest, pin_on_edge};
use crate::alias::{Aliases, Location};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::debug::{Residents, delay_store};
use crate::memory_ssa::{Query, Search};
use crate::speculation::early_access;
use chordal_ir::{
    Access, AccessFacts, Block, EdgeAt, Effects, Function, Node, Op, Scopes, Scoping, SlotInfo, Type, Value,
};

/// A loop with more pinned nodes than this is left alone.
const LARGEST_LOOP: usize = 400;

/// The work on one loop.
struct Hoister<'a> {
    region: NaturalLoop<'a>,
    aliases: Aliases<'a>,
    entry: EdgeAt,
    exits: Vec<EdgeAt>,
    pinned: Vec<Value>,
    /// The alias scopes that start in the loop, and so say nothing from one trip to the next.
    restarted: Scopes,
    /// The last block that runs on every trip that ends, by going round or by leaving.
    certain: Block,
    /// The first node after which the trip may not go on, as it is a call.
    first_call: Option<usize>,
}

/// Memory whose value can rest in a register for the time of a loop.
#[derive(Clone, Copy)]
struct Place {
    /// One of the stores to it.
    store: Value,
    /// Whether the stores can wait until the loop ends.
    sinks: bool,
}

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    let has_candidate = |region: NaturalLoop<'_>| {
        region.pinned(function).take(LARGEST_LOOP).any(|value| is_candidate(region, function, value))
    };
    let regions: Vec<bool> = nest.regions(&analyses.flow).map(has_candidate).collect();
    if !regions.contains(&true) {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::MEMORY);
    let mut search = Search::new(analyses, context);
    let (aliases, mut change) = (search.aliases, Change::Nothing);
    let mut places = Vec::new();
    for (region, _) in nest.regions(&analyses.flow).zip(regions).filter(|each| each.1) {
        if let Some(mut hoister) = Hoister::new(region, aliases, function) {
            change = change.max(hoister.hoist_loads(&mut search, function));
            if region.is_leaf() {
                places.extend(
                    Some(hoister.find_places(function)).filter(|found| !found.is_empty()).map(|found| (hoister, found)),
                );
            }
        }
    }
    // The new slots come last, since the escape analysis does not know them.
    let residents = if places.is_empty() { Residents::default() } else { Residents::find(function) };
    for (mut hoister, found) in places {
        if function.edge(hoister.entry).to == hoister.region.header {
            for place in found.iter().filter(|place| place.sinks) {
                delay_store(function, &aliases, &residents, place.store, hoister.region.blocks);
            }
            found.into_iter().for_each(|place| hoister.move_to_slot(function, place));
            change = Change::Graph;
        }
    }
    change
}

fn is_candidate(region: NaturalLoop<'_>, function: &Function, value: Value) -> bool {
    let node = &function[value];
    matches!(node.op, Op::Load | Op::Store) && node.access().is_plain() && region.is_invariant(function, node.a())
}

fn accessed_type(function: &Function, access: Value) -> Type {
    function.ty(if function[access].op == Op::Load { access } else { function[access].b() })
}

impl<'a> Hoister<'a> {
    fn new(region: NaturalLoop<'a>, aliases: Aliases<'a>, function: &Function) -> Option<Hoister<'a>> {
        let pinned: Vec<_> = region.pinned(function).take(LARGEST_LOOP + 1).collect();
        if pinned.len() > LARGEST_LOOP {
            return None;
        }
        let starts = pinned.iter().map(|&value| &function[value]).filter(|node| node.op == Op::ScopeStart);
        let restarted = starts.fold(0, |scopes, start| scopes | start.aux());
        let exits: Vec<_> = region.exits().collect();
        let latches = region.flow.cfg.predecessors(region.header).iter().copied().filter(|&from| region.contains(from));
        // A cycle inside the loop may never end.
        let inner_latches =
            region.blocks.iter().copied().filter(|&from| {
                region.flow.cfg.successors(from).iter().any(|&to| region.flow.cfg.is_back_edge(from, to))
            });
        let ends = exits.iter().map(|exit| exit.from).chain(latches).chain(inner_latches);
        let certain = ends.reduce(|a, b| region.flow.dominators.common(a, b))?;
        let goes_on = Effects::WILL_RETURN | Effects::NO_UNWIND;
        let may_stop = |&value: &Value| match function[value].op {
            Op::Call => !aliases.context.effects(function, value).contains(goes_on),
            Op::EffectIntrinsic => function[value].reach() == Some(chordal_ir::Reach::Anything),
            Op::InlineAsm => !crate::alias::only_computes(function, value),
            op => op == Op::DebugTrap,
        };
        let first_call = pinned.iter().position(may_stop);
        Some(Hoister { region, aliases, entry: region.entry(function)?, exits, pinned, restarted, certain, first_call })
    }

    /// Whether the node at this position runs whenever the loop is entered.
    fn is_certain(&self, function: &Function, position: usize) -> bool {
        self.first_call.is_none_or(|call| position < call)
            && self.region.flow.dominators.dominates(function.homes[self.pinned[position]], self.certain)
    }

    /// What an access touches on any trip.
    fn location(&self, function: &Function, access: Value) -> Location {
        let location = self.aliases.accessed_in_scopes(function, access);
        Location { scoping: location.scoping.without(self.restarted), ..location }
    }

    fn hoist_loads(&mut self, search: &mut Search, function: &mut Function) -> Change {
        let header = self.region.header;
        let (Some(above), Some(on_any_trip)) =
            (self.region.flow.dominators.parent(header), search.memory.at_start(header))
        else {
            return Change::Nothing;
        };
        let on_entry = search.memory.at_end(above);
        let mut hoisted = 0;
        for position in 0..self.pinned.len() {
            let load = self.pinned[position];
            if function[load].op != Op::Load
                || hoisted == self.aliases.context.target.loop_loads
                || !is_candidate(self.region, function, load)
            {
                continue;
            }
            let location = self.location(function, load);
            let access = match self.is_certain(function, position) {
                true => Some(function[load].access()),
                false => early_access(search, function, load, on_entry),
            };
            if let Some(access) = access
                && search.is_unchanged(function, on_any_trip, on_entry, &mut Query::invariant(location))
                && self.aliases.context.may_rewrite()
            {
                if function.blocks[self.entry.from].edges.len() > 1 {
                    self.entry = function.split_edge(self.entry);
                }
                function.nodes[load].words[2] = Value(access.aux());
                function.set_facts(load, AccessFacts { scoping: Scoping::NONE, ..function.access_facts(access) });
                let home = std::mem::replace(&mut function.homes[load], self.entry.from);
                function.blocks[home].body.retain(|other| *other != load);
                let body = &mut function.blocks[self.entry.from].body;
                body.insert(body.len() - 1, load);
                hoisted += 1;
            }
        }
        self.pinned.retain(|&value| self.region.contains(function.homes[value]));
        match hoisted {
            0 => Change::Nothing,
            // A load that has moved gives nothing new to fold.
            _ if function.renumber_terminator(self.entry.from) => Change::Tidy,
            _ => Change::Graph,
        }
    }

    /// The loop stores to each of these places before it can leave, so a store on each way out adds no race.
    fn find_places(&self, function: &Function) -> Vec<Place> {
        let mut places: Vec<Place> = Vec::new();
        if self.first_call.is_some() || !self.exits.iter().all(|exit| function.has_direct_edges(exit.from)) {
            return places;
        }
        for (position, &store) in self.pinned.iter().enumerate() {
            let is_new = || !places.iter().any(|known| function[known.store].a() == function[store].a());
            if function[store].op == Op::Store
                && places.len() < self.aliases.context.target.loop_loads
                && is_candidate(self.region, function, store)
                && self.is_certain(function, position)
                && is_new()
                && let Some(place) = self.place_of(function, store)
                && self.aliases.context.may_rewrite()
            {
                places.push(place);
            }
        }
        places
    }

    fn place_of(&self, function: &Function, store: Value) -> Option<Place> {
        let mut location = self.location(function, store);
        for &access in self.pinned.iter().filter(|&&other| is_same_place(function, store, other)) {
            let Scoping { inside, apart } = self.location(function, access).scoping;
            location.scoping =
                Scoping { inside: location.scoping.inside & inside, apart: location.scoping.apart & apart };
        }
        let others = || self.pinned.iter().copied().filter(|&other| !is_same_place(function, store, other));
        let is_written =
            |location| others().any(|other| self.aliases.may_write(function, other, &location, |same| same));
        if is_written(location) {
            return None;
        }
        let sinks = !is_written(Location { tag: None, ..location })
            && !others().any(|other| self.aliases.may_read(function, other, &location));
        let is_load = |&other: &Value| function[other].op == Op::Load && is_same_place(function, store, other);
        (sinks || self.pinned.iter().any(is_load)).then_some(Place { store, sinks })
    }

    fn move_to_slot(&mut self, function: &mut Function, Place { store, sinks }: Place) {
        let (address, access, ty) =
            (function[store].a(), function.access_anywhere(function[store].access()), accessed_type(function, store));
        let bytes = ty.bytes(function.word);
        let slot = function.slots.push(SlotInfo::new(bytes.into(), bytes.next_power_of_two().min(16)));
        let inside = function.append(Node::new(Op::SlotAddr, Type::PTR, &[], slot.0), self.entry.from);
        let plain = Access::aligned(function.slots[slot].align.into()).aux();
        let accesses: Vec<_> =
            self.pinned.iter().copied().filter(|&other| is_same_place(function, store, other)).collect();
        for mut other in accesses {
            if !sinks && function[other].op == Op::Store {
                other = repeat(function, other);
            }
            (function.nodes[other].words[0], function.nodes[other].words[2]) = (inside, Value(plain));
        }
        let copy = |function: &mut Function, edge: &mut EdgeAt, (to, to_access), (from, from_access)| {
            let value = pin_on_edge(function, edge, Op::Load, ty, &[from], from_access);
            pin_on_edge(function, edge, Op::Store, Type::VOID, &[to, value], to_access);
        };
        copy(function, &mut self.entry, (inside, plain), (address, access.aux()));
        if sinks {
            self.exits.iter_mut().for_each(|exit| copy(function, exit, (address, access.aux()), (inside, plain)));
        }
    }
}

/// Puts a copy of a pinned node before it.
fn repeat(function: &mut Function, original: Value) -> Value {
    let home = function.homes[original];
    let copy = function.append(function[original], home);
    let body = &mut function.blocks[home].body;
    body.insert(body.iter().position(|&value| value == original).expect("a pinned node is in its block"), copy);
    copy
}

/// Whether `other` loads or stores exactly what `store` stores, under the same alias facts.
fn is_same_place(function: &Function, store: Value, other: Value) -> bool {
    let node = &function[other];
    matches!(node.op, Op::Load | Op::Store)
        && node.access().is_plain()
        && node.a() == function[store].a()
        && function.access_facts(node.access()).tag == function.access_facts(function[store].access()).tag
        && accessed_type(function, other) == accessed_type(function, store)
}
