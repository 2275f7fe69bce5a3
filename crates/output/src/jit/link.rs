//! Copies a unit that has been laid out into memory, and applies its relocations. Nothing here depends on the host.

use super::layout::{Bases, Layout, in_data};
use super::relocate::{self, Field, Origin, Source};
use crate::OutputError;
use crate::contents::{Relocation, Target};
use chordal_base::Symbol;
use chordal_base::symbol::Symbols;
use chordal_mach::RelocKind;
use hashbrown::HashMap;

/// The addresses that the linker cannot know itself.
pub(super) trait Outside {
    /// The address for a symbol that is not local. A definition in the unit counts only if there is none.
    fn address(&mut self, symbol: Symbol) -> Option<u64>;

    /// If the address that was given for a symbol only jumps through a word, the address of that word.
    fn entry_slot(&self, symbol: Symbol) -> Option<u64>;

    /// The two words that lead code to a thread-local variable, which is at `offset` if the unit defines it.
    fn thread_words(&mut self, symbol: Symbol, offset: Option<u64>) -> Option<[u64; 2]>;
}

impl Layout {
    /// Fills the unit's two `parts`, which are zeros and will be at `bases`.
    pub(super) fn link(
        &self,
        symbols: &Symbols,
        parts: [&mut [u8]; 2],
        bases: Bases,
        outside: &mut dyn Outside,
    ) -> Result<(), OutputError> {
        let (known, high_parts) = (HashMap::new(), HashMap::new());
        let mut run = Run { layout: self, symbols, parts, bases, outside, known, high_parts };
        for (id, body) in self.bodies.iter() {
            body.bytes.runs().for_each(|(offset, bytes)| run.put(self.offsets[id] + offset, bytes));
        }
        for &(symbol, resolver) in &self.indirect {
            run.stub(symbol, bases.address(resolver));
        }
        for partners in [false, true] {
            for (id, body) in self.bodies.iter() {
                body.relocations.iter().try_for_each(|each| run.relocate(self.offsets[id], each, partners))?;
            }
        }
        Ok(())
    }
}

struct Run<'a> {
    layout: &'a Layout,
    symbols: &'a Symbols,
    parts: [&'a mut [u8]; 2],
    bases: Bases,
    outside: &'a mut dyn Outside,
    known: HashMap<Symbol, u64>,
    /// What each `auipc` adds, by its address.
    high_parts: HashMap<u64, u64>,
}

impl Run<'_> {
    fn bytes_from(&mut self, offset: u64) -> &mut [u8] {
        match in_data(offset) {
            Some(offset) => &mut self.parts[1][offset as usize..],
            None => &mut self.parts[0][offset as usize..],
        }
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) {
        self.bytes_from(offset)[..bytes.len()].copy_from_slice(bytes);
    }

    /// Returns the slot's address.
    fn fill_slot(&mut self, target: Target, source: Source, words: &[u64]) -> u64 {
        let (slot, word) = (self.layout.table.slot(target, source), self.layout.target.pointer_bytes() as usize);
        for (at, value) in (slot..).step_by(word).zip(words) {
            self.put(at, &value.to_le_bytes()[..word]);
        }
        self.bases.address(slot)
    }

    /// Makes the symbol's stub lead `to` an address, and returns the stub's.
    fn stub(&mut self, symbol: Symbol, to: u64) -> u64 {
        let (offset, slot) =
            (self.layout.table.stubs[&symbol], self.fill_slot(Target::Symbol(symbol), Source::Slot, &[to]));
        self.put(offset, &relocate::stub(self.layout.target, self.bases.address(offset), slot));
        self.bases.address(offset)
    }

    fn undefined(&self, symbol: Symbol) -> OutputError {
        OutputError::about(&self.symbols[symbol], "is defined neither in the module nor in the running program")
    }

    fn address(&mut self, target: Target) -> Result<u64, OutputError> {
        let symbol = match target {
            Target::Symbol(symbol) => symbol,
            Target::Place(place) => {
                return Ok(self.bases.address(self.layout.offsets[place.section].wrapping_add(place.offset)));
            }
            Target::GlobalOffsetTable => return Ok(self.bases.address(self.layout.table.offset)),
        };
        let info = &self.symbols[symbol];
        let own = self.layout.homes[symbol].map(|home| self.bases.address(home.offset));
        if info.is_local() {
            return own.ok_or_else(|| self.undefined(symbol));
        }
        if let Some(&known) = self.known.get(&symbol) {
            return Ok(known);
        }
        if let Ok(at) = self.layout.bounds.binary_search_by_key(&symbol, |&(bound, _)| bound) {
            return Ok(self.bases.address(self.layout.bounds[at].1));
        }
        let supplied = match info.name() {
            b"_GLOBAL_OFFSET_TABLE_" => Some(self.bases.address(self.layout.table.offset)),
            b"__dso_handle" => Some(self.bases.code),
            _ => info.is_weak_reference().then_some(0),
        };
        let address = self.outside.address(symbol).or(own).or(supplied).ok_or_else(|| self.undefined(symbol))?;
        self.known.insert(symbol, address);
        Ok(address)
    }

    fn thread_source(&mut self, symbol: Symbol, source: Source) -> Result<u64, OutputError> {
        let offset = self.layout.homes[symbol].map(|home| home.offset - self.layout.thread_data.start);
        let offset = match source {
            Source::ThreadOffset => return offset.ok_or_else(|| self.undefined(symbol)),
            Source::ThreadBaseSlot => Some(0),
            _ => offset,
        };
        let words = self.outside.thread_words(symbol, offset).ok_or_else(|| self.undefined(symbol))?;
        Ok(self.fill_slot(Target::Symbol(symbol), source, &words))
    }

    /// Applies a relocation if it is of the kind that needs its partner done, or else if it is not.
    fn relocate(&mut self, section: u64, relocation: &Relocation, partners: bool) -> Result<(), OutputError> {
        let &Relocation { offset, kind, target, addend } = relocation;
        let symbols = self.symbols;
        let refuse = |problem: String| match target {
            Target::Symbol(symbol) => OutputError::about(&symbols[symbol], problem),
            _ => OutputError::Failed { action: "link the module", cause: format!("a part of it {problem}") },
        };
        let (source, origin, field) = relocate::describe(self.layout.target, kind).ok_or_else(|| {
            refuse(format!("is reached by the relocation {kind:?}, which only a static linker can apply"))
        })?;
        if (source == Source::Partner) != partners {
            return Ok(());
        }
        let (place, table) = (self.bases.address(section + offset), self.bases.address(self.layout.table.offset));
        let from = |start: u64| match (origin, start.wrapping_add(addend as u64)) {
            (Origin::Zero, address) => address as i64,
            (Origin::Place, address) => address.wrapping_sub(place) as i64,
            (Origin::Page, address) => relocate::page_distance(address, place),
            (Origin::Table, address) => address.wrapping_sub(table) as i64,
        };
        let start = match (source, target) {
            (Source::ThreadSlot | Source::ThreadBaseSlot | Source::ThreadOffset, Target::Symbol(symbol)) => {
                self.thread_source(symbol, source)?
            }
            (Source::Slot, Target::Symbol(symbol))
                if self.layout.indirect.binary_search_by_key(&symbol, |it| it.0).is_ok() =>
            {
                self.bases.address(self.layout.table.slot(target, source))
            }
            _ => match (source, target, self.address(target)?) {
                // A call need not go by way of the entry, if it can reach the entry's word.
                (Source::Slot, Target::Symbol(symbol), _)
                    if kind == RelocKind::SlotBranch32
                        && let Some(slot) = self.outside.entry_slot(symbol).filter(|&slot| field.holds(from(slot))) =>
                {
                    slot
                }
                (Source::Slot, _, address) => self.fill_slot(target, source, &[address]),
                (Source::Partner, _, address) => self.high_parts[&address],
                (Source::Callee, Target::Symbol(symbol), address)
                    if !field.holds(from(address)) && self.layout.table.stubs.contains_key(&symbol) =>
                {
                    self.stub(symbol, address)
                }
                (_, _, address) => address,
            },
        };
        let value = from(start);
        if !field.holds(value) {
            return Err(refuse("is out of reach of a reference to it".to_owned()));
        }
        if field == Field::RiscvHigh {
            self.high_parts.insert(place, value as u64);
        }
        field.store(self.bytes_from(section + offset), value);
        Ok(())
    }
}
