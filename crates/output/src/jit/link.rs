//! Links a unit into one run of memory, at any address and for any target.
//!
//! First come code, stubs and all that is read-only, and from the next page on what is written. Symbols from outside
//! may be at any distance: calls to them go through a stub if they must, and other references through a table.

use super::relocate::{self, Field, Origin, STUB_BYTES, Source};
use super::sections::{self, Area, Bound, Joined};
use crate::contents::{Contents, Definition, Place, Relocation, Target};
use crate::placement::SectionId;
use crate::section::{Class, Traits};
use crate::{OutputError, Unit};
use chordal_base::symbol::SymbolKind;
use chordal_base::{Symbol, Table};
use hashbrown::HashMap;
use std::ops::Range;

/// The addresses that the linker cannot know itself.
pub(super) trait Outside {
    /// The address for a symbol that is not local. A definition in the unit counts only if there is none.
    fn address(&mut self, symbol: Symbol) -> Option<u64>;

    /// The two words that lead code to a thread-local variable, which is at `offset` if the unit defines it.
    fn thread_words(&mut self, symbol: Symbol, offset: Option<u64>) -> Option<[u64; 2]>;
}

/// Where everything goes, as offsets from the start of the memory.
pub(super) struct Linker<'a> {
    unit: Unit<'a>,
    pub contents: Contents<'a>,
    pub size: u64,
    pub align: u64,
    /// Where the writable part starts: a multiple of the page size.
    pub writable: u64,
    /// The initial contents of thread-local storage, which go on with zeros up to `thread_size`.
    pub thread_data: Range<u64>,
    pub thread_size: u64,
    pub thread_align: u64,
    joined: Vec<Joined>,
    offsets: Table<SectionId, u64>,
    commons: HashMap<Symbol, u64>,
    table: u64,
    /// Offsets in the table.
    slots: HashMap<(Target, Source), u64>,
    table_size: u64,
    stubs: HashMap<Symbol, u64>,
    /// The indirect functions, whose slots wait for their resolvers.
    indirect: Vec<Symbol>,
}

impl<'a> Linker<'a> {
    pub fn new(unit: &Unit<'a>, page_bytes: u64) -> Result<Linker<'a>, OutputError> {
        let contents = Contents::new(unit)?;
        let mut this = Linker {
            unit: *unit,
            size: 0,
            align: page_bytes,
            writable: 0,
            thread_data: 0..0,
            thread_size: 0,
            thread_align: 1,
            joined: sections::join(&contents.placement.sections),
            offsets: vec![0; contents.bodies.len()].into(),
            commons: HashMap::new(),
            table: 0,
            slots: HashMap::new(),
            table_size: 0,
            stubs: HashMap::new(),
            indirect: Vec::new(),
            contents,
        };
        this.reserve_slots_and_stubs();
        this.lay_out(page_bytes);
        Ok(this)
    }

    fn reserve_slots_and_stubs(&mut self) {
        let symbols = &self.unit.globals.symbols;
        let word = u64::from(self.unit.target.pointer_bytes());
        let mut reserve = |target, source, stub: bool| {
            self.slots.entry((target, source)).or_insert_with(|| {
                let size = if source == Source::Slot { word } else { 2 * word };
                self.table_size += size;
                self.table_size - size
            });
            if let (Target::Symbol(symbol), true) = (target, stub) {
                let next = (self.stubs.len() * STUB_BYTES) as u64;
                self.stubs.entry(symbol).or_insert(next);
            }
        };
        for (symbol, _) in symbols.iter().filter(|(_, info)| matches!(info.kind, SymbolKind::Indirect { .. })) {
            self.indirect.push(symbol);
            reserve(Target::Symbol(symbol), Source::Slot, true);
        }
        for relocation in self.contents.bodies.values().iter().flat_map(|body| &body.relocations) {
            match (relocate::describe(self.unit.target, relocation.kind), relocation.target) {
                (Some((Source::Callee, ..)), Target::Symbol(symbol)) if !symbols[symbol].is_local() => {
                    reserve(relocation.target, Source::Slot, true);
                }
                (Some((source @ (Source::Slot | Source::ThreadSlot | Source::ThreadBaseSlot), ..)), target) => {
                    reserve(target, source, false);
                }
                _ => {}
            }
        }
    }

    fn take(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.size.next_multiple_of(align.max(1));
        (self.size, self.align) = (offset.saturating_add(size), self.align.max(align));
        offset
    }

    fn take_sections(&mut self, area: Area) {
        let joined = std::mem::take(&mut self.joined);
        for &id in joined.iter().filter(|joined| joined.area == area).flat_map(|joined| &joined.members) {
            let (section, body) = (&self.contents.placement.sections[id], &self.contents.bodies[id]);
            // An unwinder reads on until it finds an entry of length zero.
            let terminator = if section.class == Class::Unwind { 4 } else { 0 };
            self.offsets[id] = self.take(body.size + terminator, body.align);
        }
        self.joined = joined;
    }

    fn lay_out(&mut self, page_bytes: u64) {
        self.take((self.stubs.len() * STUB_BYTES) as u64, 1);
        self.take_sections(Area::Fixed);
        if self.indirect.is_empty() {
            self.table = self.take(self.table_size, 8);
        }
        let thread_sections =
            self.contents.placement.sections.iter().filter(|(_, section)| section.has(Traits::THREAD_LOCAL));
        self.thread_align = thread_sections.map(|(id, _)| self.contents.bodies[id].align).fold(1, u64::max);
        let thread_start = self.take(0, self.thread_align);
        self.take_sections(Area::ThreadData);
        self.thread_data = thread_start..self.size;
        self.take_sections(Area::ThreadZeros);
        self.thread_size = std::mem::replace(&mut self.size, self.thread_data.end) - thread_start;

        self.writable = self.take(0, page_bytes);
        if !self.indirect.is_empty() {
            self.table = self.take(self.table_size, 8);
        }
        self.take_sections(Area::Writable);
        for &(symbol, _) in &self.unit.globals.variables {
            if let Definition::Common { size } = self.contents.definitions[symbol] {
                let offset = self.take(size, self.unit.globals.symbols[symbol].align.into());
                self.commons.insert(symbol, offset);
            }
        }
    }

    pub fn offset(&self, place: Place) -> u64 {
        self.offsets[place.section].wrapping_add(place.offset)
    }

    pub fn section(&self, section: SectionId) -> Range<u64> {
        self.offsets[section]..self.offsets[section] + self.contents.bodies[section].size
    }

    fn joined(&self, name: &[u8]) -> Option<&Joined> {
        let sections = &self.contents.placement.sections;
        self.joined.iter().find(|joined| sections::joined_name(&sections[joined.members[0]].name) == name)
    }

    /// Where the pointers of an array of constructors or destructors are, by ascending priority.
    pub fn pointers(&self, array: &[u8]) -> Vec<u64> {
        let mut pointers = Vec::new();
        for &id in self.joined(array).iter().flat_map(|joined| &joined.members) {
            let start = pointers.len();
            pointers.extend(self.section(id).step_by(self.unit.target.pointer_bytes() as usize));
            if sections::runs_backwards(&self.contents.placement.sections[id].name) {
                pointers[start..].reverse();
            }
        }
        pointers
    }

    /// Where a symbol is that a linker defines at one end of a section.
    fn bound(&self, symbol: &[u8]) -> Option<u64> {
        let (section, bound) = sections::bounded_by(symbol)?;
        let Some(Joined { members, .. }) = self.joined(section) else {
            // The arrays of constructors and destructors always exist, if only empty.
            return section.starts_with(b".").then_some(0);
        };
        Some(match bound {
            Bound::Start => self.section(members[0]).start,
            Bound::End => self.section(members[members.len() - 1]).end,
        })
    }

    /// Where the unit defines a symbol. For a thread-local one, that is in `thread_data` or after it.
    pub fn definition(&self, symbol: Symbol) -> Option<u64> {
        match (self.unit.globals.symbols[symbol].kind, self.contents.definitions[symbol]) {
            (_, Definition::Undefined) => None,
            (SymbolKind::Indirect { .. }, _) => Some(self.stubs[&symbol]),
            (_, Definition::At { place, .. }) => Some(self.offset(place)),
            (_, Definition::Common { .. }) => Some(self.commons[&symbol]),
        }
    }

    /// The slots that hold the address of a resolver, which is to be replaced by what it returns.
    pub fn unresolved_slots(&self) -> impl Iterator<Item = u64> {
        self.indirect.iter().map(|&symbol| self.slot(Target::Symbol(symbol), Source::Slot))
    }

    fn slot(&self, target: Target, source: Source) -> u64 {
        self.table + self.slots[&(target, source)]
    }

    /// Fills `memory`, which is zero and will be at address `base`.
    pub fn link(&self, memory: &mut [u8], base: u64, outside: &mut dyn Outside) -> Result<(), OutputError> {
        let mut run = Run { linker: self, memory, base, outside, known: HashMap::new(), high_parts: HashMap::new() };
        for (id, body) in self.contents.bodies.iter() {
            body.bytes.runs().for_each(|(offset, bytes)| run.put(self.offsets[id] + offset, bytes));
        }
        for &symbol in &self.indirect {
            let resolver = self.contents.place_of(symbol).map_or(0, |place| base + self.offset(place));
            run.stub(symbol, resolver);
        }
        for partners in [false, true] {
            for (id, body) in self.contents.bodies.iter() {
                body.relocations.iter().try_for_each(|each| run.relocate(self.offsets[id], each, partners))?;
            }
        }
        Ok(())
    }
}

struct Run<'a> {
    linker: &'a Linker<'a>,
    memory: &'a mut [u8],
    base: u64,
    outside: &'a mut dyn Outside,
    known: HashMap<Symbol, u64>,
    /// What each `auipc` adds, by its address.
    high_parts: HashMap<u64, u64>,
}

impl Run<'_> {
    fn put(&mut self, offset: u64, bytes: &[u8]) {
        self.memory[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Returns the slot's address.
    fn fill_slot(&mut self, target: Target, source: Source, words: &[u64]) -> u64 {
        let (slot, word) = (self.linker.slot(target, source), self.linker.unit.target.pointer_bytes() as usize);
        for (at, value) in (slot..).step_by(word).zip(words) {
            self.put(at, &value.to_le_bytes()[..word]);
        }
        self.base + slot
    }

    /// Makes the symbol's stub lead `to` an address, and returns the stub's.
    fn stub(&mut self, symbol: Symbol, to: u64) -> u64 {
        let (offset, slot) = (self.linker.stubs[&symbol], self.fill_slot(Target::Symbol(symbol), Source::Slot, &[to]));
        self.put(offset, &relocate::stub(self.linker.unit.target, self.base + offset, slot));
        self.base + offset
    }

    fn undefined(&self, symbol: Symbol) -> OutputError {
        self.linker.unit.error(symbol, "is defined neither in the module nor in the running program")
    }

    fn address(&mut self, target: Target) -> Result<u64, OutputError> {
        let symbol = match target {
            Target::Symbol(symbol) => symbol,
            Target::Place(place) => return Ok(self.base.wrapping_add(self.linker.offset(place))),
            Target::GlobalOffsetTable => return Ok(self.base + self.linker.table),
        };
        let info = &self.linker.unit.globals.symbols[symbol];
        let own = self.linker.definition(symbol).map(|offset| self.base.wrapping_add(offset));
        if info.is_local() {
            return own.ok_or_else(|| self.undefined(symbol));
        }
        if let Some(&known) = self.known.get(&symbol) {
            return Ok(known);
        }
        if let (None, Some(offset)) = (own, self.linker.bound(info.name())) {
            return Ok(self.base + offset);
        }
        let supplied = match info.name() {
            b"_GLOBAL_OFFSET_TABLE_" => Some(self.base + self.linker.table),
            b"__dso_handle" => Some(self.base),
            _ => info.is_weak_reference().then_some(0),
        };
        let address = self.outside.address(symbol).or(own).or(supplied).ok_or_else(|| self.undefined(symbol))?;
        self.known.insert(symbol, address);
        Ok(address)
    }

    fn thread_source(&mut self, symbol: Symbol, source: Source) -> Result<u64, OutputError> {
        let offset = self.linker.definition(symbol).map(|offset| offset - self.linker.thread_data.start);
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
        let unit = self.linker.unit;
        let refuse = |problem: String| match target {
            Target::Symbol(symbol) => unit.error(symbol, problem),
            _ => OutputError::Failed { action: "link the module", cause: format!("a part of it {problem}") },
        };
        let (source, origin, field) = relocate::describe(unit.target, kind).ok_or_else(|| {
            refuse(format!("is reached by the relocation {kind:?}, which only a static linker can apply"))
        })?;
        if (source == Source::Partner) != partners {
            return Ok(());
        }
        let (place, table) = (self.base + section + offset, self.base + self.linker.table);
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
            (Source::Slot, Target::Symbol(symbol)) if self.linker.indirect.contains(&symbol) => {
                self.base + self.linker.slot(target, source)
            }
            _ => match (source, target, self.address(target)?) {
                (Source::Slot, _, address) => self.fill_slot(target, source, &[address]),
                (Source::Partner, _, address) => self.high_parts[&address],
                (Source::Callee, Target::Symbol(symbol), address)
                    if !field.holds(from(address)) && self.linker.stubs.contains_key(&symbol) =>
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
        field.store(&mut self.memory[(section + offset) as usize..], value);
        Ok(())
    }
}
