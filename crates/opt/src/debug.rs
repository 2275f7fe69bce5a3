//! Keeps the marks of debug information true where a pass does more than replace values.
//!
//! A rebuild carries marks along, and `replace_uses` reaches them. What is left is here: paths that no longer pass a
//! block, and slots that no longer hold what the source says. Nothing here changes the graph or decides anything.

use chordal_base::{BitSet, Dominators, SourcePos};
use chordal_ir::debug::{Binding, EntryId, Mark, Part, Source, Term};
use chordal_ir::{Block, Function, Slot, Value};
use hashbrown::HashMap;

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
        let is_in_slot = |value| function[crate::alias::split_offset(function, value).0].op == chordal_ir::Op::SlotAddr;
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

    /// Says that `slot` is out of date from the node `before` of `block` on.
    #[inline]
    pub fn evict(&self, function: &mut Function, slot: Slot, block: Block, before: Value) {
        let Some(notes) = &mut function.debug else { return };
        for &Resident { variable, offset, size, position, .. } in self.of(slot) {
            let binding = Some(Binding { variable, part: Part::unknown(offset, size) });
            notes.insert(block, Mark { before, position, binding });
        }
    }
}
