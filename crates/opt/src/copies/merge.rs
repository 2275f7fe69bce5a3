//! Gives a slot the place that it is copied to or from, so that the copy goes: coalescing, for memory.
//!
//! ```text
//! call @parse(%temp)                     %field = ptr_add %result, 8
//! %field = ptr_add %result, 8      =>    call @parse(%field)
//! memcopy %field, %temp, 96
//! ```
//!
//! That builds results in place, ends moves from one variable to the next, and lets a callee read the original of a copy.
//! The place may be a part of another slot, of what an exclusive parameter points to, or of a constant.
//!
//! The two then have one address, so the program must not be able to compare both. And a copy lets bytes be read as
//! another type, so the accesses to both lose their tags. In a module that has tags, that must wait until no callee can be
//! inlined with more.

use super::interference::{Interference, Pair, Sharing};
use super::uses::{Event, Uses, offset_in_object};
use super::{copied_bytes, has_copies};
use crate::alias::{Aliases, Object, Usage};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::debug::move_slots;
use crate::edit::remove_pinned;
use chordal_base::{BitSet, Table};
use chordal_ir::{AccessFacts, Appender, Block, Build, Effects, Function, Op, Scoping, Slot, Value};

/// The tests of one function may look at this many blocks and events for each of its nodes.
const WORK_FOR_NODE: usize = 32;
/// A slot's alignment is raised up to this for another's sake. More would realign the frame.
const FREE_ALIGNMENT: u32 = 16;

/// A byte of an object.
#[derive(Clone, Copy)]
struct Place {
    object: Object,
    offset: i64,
}

struct Merger<'a> {
    aliases: Aliases<'a>,
    uses: Uses,
    /// Where each merged slot has gone, which may have gone elsewhere in turn.
    moved: Table<Slot, Option<Place>>,
    /// The slots that no longer hold what their variables do.
    stale: BitSet<Slot>,
    needless: BitSet<Value>,
}

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function, is_late: bool) -> Change {
    let returns_twice = || function.has_call_that(Effects::RETURNS_TWICE | Effects::MAY_RETURN_TWICE);
    if !(is_late || context.facts.types.is_empty()) || !has_copies(function) || returns_twice() {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::ESCAPES);
    let (aliases, cfg) = (Aliases { context, escapes: &analyses.escapes }, &analyses.flow.cfg);
    let (uses, moved) = (Uses::find(analyses, aliases, function), vec![None; function.slots.len()].into());
    let mut merger = Merger { aliases, uses, moved, stale: BitSet::default(), needless: BitSet::default() };
    merger.stale.reset(function.slots.len());
    merger.needless.reset(function.nodes.len());
    let pinned = cfg.reverse_postorder().iter().flat_map(|&block| &function.blocks[block].body).copied();
    let copies: Vec<_> = pinned.filter(|&value| copied_bytes(function, value).is_some()).collect();
    let mut interference = Interference::default();
    for copy in copies {
        if interference.work > WORK_FOR_NODE * function.nodes.len() {
            break;
        }
        if let Some((slot, place)) = merger.candidate(function, copy) {
            let sides = [Object::Slot(slot), place.object]
                .map(|object| merger.uses.of(object).expect("both ends have histories"));
            let pair = Pair { sides, offset: place.offset, size: function.slots[slot].size as i64 };
            if let Some(sharing) = interference.test(function, cfg, &merger.uses, pair)
                && context.may_rewrite()
            {
                merger.merge(function, slot, place, sharing);
            }
        }
    }
    if merger.moved.values().iter().all(Option::is_none) {
        return Change::Nothing;
    }
    merger.rewrite(function);
    Change::Graph
}

impl Merger<'_> {
    /// The slot that a copy covers, and the place at its other end, if nothing but interference keeps them apart.
    fn candidate(&self, function: &Function, copy: Value) -> Option<(Slot, Place)> {
        let end = |index| {
            let location = self.aliases.block_operand(function, copy, index);
            Some(self.resolve(Place { object: location.object, offset: offset_in_object(function, &location)? }))
        };
        let (to, from, size) = (end(0)?, end(1)?, copied_bytes(function, copy)?);
        let (first, second) = (self.uses.of(to.object)?.usage, self.uses.of(from.object)?.usage);
        if to.object == from.object || (first & second).contains(Usage::COMPARED) {
            return None;
        }
        [(from, to), (to, from)].into_iter().find_map(|(whole, place)| {
            let Place { object: Object::Slot(slot), offset: 0 } = whole else { return None };
            let info = function.slots[slot];
            let end = u64::try_from(place.offset).ok()?.checked_add(size).filter(|&end| end <= i64::MAX as u64)?;
            let fits = info.size == size && !info.exposed && self.can_hold(function, place, end, copy, info.align);
            fits.then_some((slot, place))
        })
    }

    /// Whether the bytes from `place` up to the offset `end` exist all through the function, and are aligned.
    fn can_hold(&self, function: &Function, place: Place, end: u64, copy: Value, align: u32) -> bool {
        let is_aligned = function[copy].access().align() >= align;
        match place.object {
            Object::Slot(slot) => {
                let info = function.slots[slot];
                !info.exposed
                    && end <= info.size
                    && place.offset % i64::from(align) == 0
                    && align <= info.align.max(FREE_ALIGNMENT)
            }
            Object::Param { index, exclusive: true } => {
                let param = &function.signature.params[index as usize];
                let size = match param.passing {
                    chordal_ir::Passing::ByValue { size, .. } => size,
                    _ => param.dereferenceable.max(param.object_bytes),
                };
                is_aligned && end <= size.into()
            }
            Object::Global(symbol) => {
                let context = self.aliases.context;
                is_aligned && context.constant(symbol).is_some_and(|data| end <= data.size)
            }
            _ => false,
        }
    }

    fn resolve(&self, mut place: Place) -> Place {
        while let Object::Slot(slot) = place.object
            && let Some(next) = self.moved[slot]
        {
            place = Place { offset: place.offset.wrapping_add(next.offset), ..next };
        }
        place
    }

    /// Joins the two histories.
    fn merge(&mut self, function: &mut Function, slot: Slot, place: Place, sharing: Sharing) {
        sharing.needless.iter().for_each(|&node| _ = self.needless.insert(node));
        self.moved[slot] = Some(place);
        if sharing.is_overwritten[0] {
            self.stale.insert(slot);
        }
        let (info, own) =
            (function.slots[slot], std::mem::take(self.uses.of_mut(Object::Slot(slot)).expect("it is a slot")));
        if let Object::Slot(host) = place.object {
            let host_info = &mut function.slots[host];
            (host_info.align, host_info.risk) = (host_info.align.max(info.align), host_info.risk.max(info.risk));
            if sharing.is_overwritten[1] {
                self.stale.insert(host);
            }
        }
        let host = self.uses.of_mut(place.object).expect("both ends have histories");
        for event in own.events.iter().chain(&host.events) {
            if function[event.node].op.has_access() {
                let facts = function.access_facts(function[event.node].access());
                function.set_facts(event.node, AccessFacts { tag: None, scoping: Scoping::NONE, ..facts });
            }
        }
        let inside = |at: i64| place.offset + at.clamp(0, info.size as i64);
        host.events.extend(own.events.into_iter().map(|event| match function[event.node].op {
            Op::LifetimeStart | Op::LifetimeEnd => event,
            _ => Event { start: inside(event.start), end: inside(event.end), ..event },
        }));
        host.events.retain(|event| !self.needless.contains(event.node));
        host.usage |= own.usage;
        host.captured_from = host.captured_from.into_iter().chain(own.captured_from).min();
    }

    fn rewrite(&self, function: &mut Function) {
        let place_of = |slot| self.resolve(Place { object: Object::Slot(slot), offset: 0 });
        let host = |slot: &Slot| if let Object::Slot(host) = self.moved[*slot]?.object { Some(host) } else { None };
        let is_stale = |slot| std::iter::successors(Some(slot), host).any(|slot| self.stale.contains(slot));
        move_slots(function, is_stale, |slot| match place_of(slot) {
            Place { object: Object::Slot(host), offset } => Some((host, offset)),
            _ => None,
        });
        let mut replacements = Table::from(vec![Value::NONE; function.nodes.len()]);
        for value in function.nodes.keys() {
            let node = function[value];
            if !matches!(node.op, Op::SlotAddr | Op::LifetimeStart | Op::LifetimeEnd)
                || self.moved.get(node.slot()).is_none_or(Option::is_none)
            {
                continue;
            }
            let (place, mut out) = (place_of(node.slot()), Appender { function, block: Block::ENTRY });
            let start = match (place.object, node.op) {
                (Object::Slot(host), Op::SlotAddr) => out.slot_addr(host),
                (Object::Param { index, .. }, Op::SlotAddr) => out.function.params()[index as usize],
                (Object::Global(symbol), Op::SlotAddr) => out.global_addr(symbol, 0),
                (Object::Slot(host), _) => {
                    function.nodes[value].words[2] = Value(host.0);
                    continue;
                }
                _ => continue,
            };
            replacements[value] = out.offset(start, place.offset);
        }
        function.replace_uses(&mut replacements);
        remove_pinned(function, self.needless.iter());
    }
}
