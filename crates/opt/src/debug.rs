//! Keeps the marks of debug information true where a pass does more than replace values.
//!
//! A rebuild carries marks along, and `replace_uses` reaches them. What is left is here: paths that no longer pass a
//! block, and slots that no longer hold what the source says. Nothing here changes the graph or decides anything.

use crate::alias::{Aliases, Location, Object};
use chordal_base::{BitSet, Dominators, SourcePos};
use chordal_ir::debug::{Binding, EntryId, Mark, Part, Source, Term};
use chordal_ir::{Block, Function, Op, Slot, Value};
use hashbrown::{HashMap, HashSet};

/// The mark, saying instead that its bytes are nowhere.
fn forgetting(mark: &Mark) -> Option<Mark> {
    let Binding { variable, part } = mark.binding.as_ref()?;
    let binding = Some(Binding { variable: *variable, part: Part::unknown(part.offset, part.size) });
    Some(Mark { binding, ..*mark })
}

/// Says that control now reaches `to` without running `passed`. What was bound there is unknown from `to` on.
pub(crate) fn bypass(function: &mut Function, passed: Block, to: Block) {
    if let Some(notes) = function.debug.as_mut().filter(|_| passed != to) {
        let lost: Vec<_> = notes.of(passed).iter().filter_map(forgetting).collect();
        notes.prepend(to, lost);
    }
}

/// Like [`bypass`] for many blocks that only jump. It keeps the bindings that hold on every way into the target.
#[derive(Default)]
pub(crate) struct Bypasses {
    done: BitSet<Block>,
    /// For each variable, the last block in the dominator tree's preorder that binds it.
    last_bound: HashMap<(EntryId, SourcePos), u32>,
}

impl Bypasses {
    pub fn start(&mut self, function: &Function, dominators: &Dominators) {
        let Some(notes) = &function.debug else { return };
        self.done.reset(function.blocks.len());
        self.last_bound.clear();
        for (rank, &block) in (0..).zip(dominators.preorder()) {
            let variables = notes.of(block).iter().filter_map(|mark| instance(&function.locations, mark));
            self.last_bound.extend(variables.map(|variable| (variable, rank)));
        }
    }

    #[inline]
    pub fn note(&mut self, function: &mut Function, dominators: &Dominators, passed: Block, to: Block) {
        let Some(notes) = function.debug.as_mut().filter(|_| self.done.insert(passed)) else { return };
        let holds = |mark: &Mark| {
            let is_last = |variable| self.last_bound[&variable] <= dominators.preorder_rank(passed);
            instance(&function.locations, mark).is_some_and(is_last) && dominators.dominates(passed, to)
        };
        let moved = |mark: &Mark| if holds(mark) { Some(mark.clone()) } else { forgetting(mark) };
        let marks: Vec<_> = notes.of(passed).iter().filter_map(moved).collect();
        notes.prepend(to, marks);
    }
}

/// The variable that a mark binds, and the inlined call that it belongs to.
fn instance(
    locations: &chordal_base::Table<SourcePos, chordal_ir::Location>,
    mark: &Mark,
) -> Option<(EntryId, SourcePos)> {
    Some((mark.binding.as_ref()?.variable, locations[mark.position].inlined_at))
}

/// Bytes of a variable that a mark has put in a slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Resident {
    pub slot: Slot,
    /// Where they are in the slot.
    pub start: u64,
    pub variable: EntryId,
    /// Where they are in the variable.
    pub offset: u32,
    pub size: u32,
    pub position: SourcePos,
}

/// The variables that live in the slots of a function.
#[derive(Default)]
pub(crate) struct Residents(Vec<Resident>);

impl Residents {
    /// Also makes each mark that names an address in a slot name that slot.
    #[inline]
    pub fn find(function: &mut Function) -> Residents {
        let mut residents = Vec::new();
        let Some(mut notes) = function.debug.take() else { return Residents(residents) };
        let is_in_slot = |value| function[crate::address::split_offset(function, value).0].op == Op::SlotAddr;
        for mark in notes.marks.values_mut().iter_mut().flatten() {
            let Some(Binding { variable, part }) = &mut mark.binding else { continue };
            function.salvage(part, |value| (!is_in_slot(value)).then_some(value));
            if let (true, &[Term::Leaf(Source::Slot(slot, start @ 0..))]) = (part.in_memory, &part.terms[..]) {
                let (variable, offset, size, position) = (*variable, part.offset, part.size, mark.position);
                residents.push(Resident { slot, start: start as u64, variable, offset, size, position });
            }
        }
        function.debug = Some(notes);
        residents.sort_unstable();
        residents.dedup();
        Residents(residents)
    }

    #[inline]
    pub fn of(&self, slot: Slot) -> &[Resident] {
        let rest = &self.0[self.0.partition_point(|each| each.slot < slot)..];
        &rest[..rest.partition_point(|each| each.slot == slot)]
    }

    /// Appends the marks that put the variables of `slot` there, or else nowhere.
    fn mark(&self, function: &mut Function, slot: Slot, (block, before): (Block, Value), is_there: bool) {
        for &Resident { start, variable, offset, size, position, .. } in self.of(slot) {
            let mut part = Part { in_memory: is_there, ..Part::unknown(offset, size) };
            part.terms.extend(is_there.then_some(Term::Leaf(Source::Slot(slot, start as i64))));
            let notes = function.debug.as_mut().expect("a function with variables has notes");
            notes.of_mut(block).push(Mark { before, position, binding: Some(Binding { variable, part }) });
        }
    }
}

/// Takes back each mark of `block` that puts a variable in a slot, where that slot `is_stale`.
fn retract(function: &mut Function, block: Block, is_stale: impl Fn(Slot, Value) -> bool) {
    for mark in function.debug.iter_mut().flat_map(|notes| notes.of_mut(block)) {
        let mut parts = mark.binding.iter().map(|binding| &binding.part).filter(|part| part.in_memory);
        if parts
            .any(|part| matches!(part.terms[..], [Term::Leaf(Source::Slot(slot, _))] if is_stale(slot, mark.before)))
        {
            *mark = forgetting(mark).expect("it is a binding");
        }
    }
}

/// Says that the `stores`, which are grouped by block, are about to go. The variables in their slots are unknown from
/// there on, until all of the slot has been written anew.
#[inline]
pub(crate) fn lose_stores(function: &mut Function, aliases: &Aliases, stores: &[(Block, Value)]) {
    if function.debug.is_none() || stores.is_empty() {
        return;
    }
    let (residents, mut stale) = (Residents::find(function), HashMap::new());
    let written = |function: &Function, store| match aliases.accessed(function, store) {
        Location { object: Object::Slot(slot), base, size, .. } => {
            Some((slot, base == Value::NONE && size == function.slots[slot].size))
        }
        _ => None,
    };
    for group in stores.chunk_by(|a, b| a.0 == b.0) {
        let mut first = HashMap::<Slot, Value>::new();
        for &(block, store) in group {
            let Some((slot, _)) = written(function, store) else { continue };
            first.entry(slot).and_modify(|first| *first = store.min(*first)).or_insert(store);
            residents.mark(function, slot, (block, store), false);
            stale.insert(store, slot);
        }
        // A parameter is put in its slot only after its store.
        retract(function, group[0].0, |slot, before| first.get(&slot).is_some_and(|&store| store < before));
    }
    let slots: HashSet<_> = stale.values().copied().collect();
    for block in function.blocks.keys() {
        for store in function.blocks[block].body.clone() {
            if matches!(function[store].op, Op::Store | Op::MemSet | Op::MemCopy | Op::MemMove)
                && let Some((slot, true)) =
                    written(function, store).filter(|it| slots.contains(&it.0) && !stale.contains_key(&store))
            {
                residents.mark(function, slot, (block, Value(store.0 + 1)), true);
            }
        }
    }
    function.debug.iter_mut().for_each(|notes| notes.sort());
}

/// Says that each slot is now at `place`, which is a slot and an offset if it is in the frame. The variables of one that
/// `is_stale` are nowhere.
pub(crate) fn move_slots(
    function: &mut Function,
    is_stale: impl Fn(Slot) -> bool,
    place: impl Fn(Slot) -> Option<(Slot, i64)>,
) {
    if function.debug.is_none() {
        return;
    }
    Residents::find(function);
    for block in function.blocks.keys() {
        retract(function, block, |slot, _| is_stale(slot) || place(slot).is_none());
    }
    for part in function.debug.iter_mut().flat_map(|notes| notes.parts_mut()) {
        *part = part.map(|source| match source {
            Source::Slot(slot, offset) => place(slot).map(|(host, start)| Source::Slot(host, start + offset)),
            value => Some(value),
        });
    }
}

/// Says that a loop, whose header is the first of its `blocks`, keeps what `store` writes in a register.
pub(crate) fn delay_store(
    function: &mut Function,
    aliases: &Aliases,
    residents: &Residents,
    store: Value,
    blocks: &[Block],
) {
    if let Object::Slot(slot) = aliases.accessed(function, store).object
        && !residents.of(slot).is_empty()
    {
        blocks.iter().for_each(|&block| retract(function, block, |other, _| other == slot));
        residents.mark(function, slot, (blocks[0], Value(0)), false);
        function.debug.iter_mut().for_each(|notes| notes.of_mut(blocks[0]).sort_by_key(|mark| mark.before));
    }
}
