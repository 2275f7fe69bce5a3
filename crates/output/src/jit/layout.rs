//! Lays a unit out for memory, at any address and for any target. This is all of loading that needs no address.
//!
//! A unit has two parts, which are placed apart: code, stubs and all that is read-only, and what is written. Symbols
//! from outside may be at any distance: calls to them go through a stub if they must, and other references through a
//! table.

use super::relocate::{self, STUB_BYTES, Source};
use super::sections::{self, Area, Bound, FINI_ARRAY, INIT_ARRAY, Joined, PREINIT_ARRAY};
use crate::contents::{Body, Contents, Definition, Place, Target};
use crate::placement::{SectionId, resolve};
use crate::section::{Class, Traits};
use crate::{OutputError, Unit};
use chordal_base::symbol::SymbolKind;
use chordal_base::{Symbol, Table};
use hashbrown::HashMap;
use std::ops::Range;

/// The offset at which the writable part starts, so that one number says both the part and the place in it.
const DATA: u64 = 1 << 62;

/// The addresses of the two parts.
#[derive(Clone, Copy)]
pub(super) struct Bases {
    pub code: u64,
    pub data: u64,
}

impl Bases {
    pub fn address(self, offset: u64) -> u64 {
        match in_data(offset) {
            Some(offset) => self.data.wrapping_add(offset),
            None => self.code.wrapping_add(offset),
        }
    }
}

/// The offset in the writable part, if that is where `offset` is. An alias may lead to before either part.
pub(super) fn in_data(offset: u64) -> Option<u64> {
    (offset as i64 >= (DATA / 2) as i64).then_some(offset.wrapping_sub(DATA))
}

/// Where a unit defines a symbol.
#[derive(Clone, Copy)]
pub(super) struct Home {
    pub offset: u64,
    /// It is in `thread_data` or after it.
    pub is_thread_local: bool,
}

/// A unit's bytes and relocations, and where everything goes.
pub struct Layout {
    pub(super) target: chordal_base::Target,
    /// The size and the alignment of each part.
    pub(super) code: (u64, u64),
    pub(super) data: (u64, u64),
    pub(super) functions: usize,
    pub(super) bodies: Table<SectionId, Body>,
    pub(super) offsets: Table<SectionId, u64>,
    pub(super) homes: Table<Symbol, Option<Home>>,
    /// The undefined symbols that a linker puts at one end of a section, ascending.
    pub(super) bounds: Vec<(Symbol, u64)>,
    /// The initial contents of thread-local storage, which go on with zeros up to `thread_size`.
    pub(super) thread_data: Range<u64>,
    pub(super) thread_size: u64,
    pub(super) thread_align: u64,
    pub(super) unwind: Range<u64>,
    /// Where the pointers to these functions are, by ascending priority.
    pub(super) constructors: Vec<u64>,
    pub(super) destructors: Vec<u64>,
    pub(super) table: Indirections,
    /// The indirect functions, ascending, each with the offset of its resolver.
    pub(super) indirect: Vec<(Symbol, u64)>,
}

/// The table of addresses, and the stubs that jump through it. The stubs are at the start of the code.
#[derive(Default)]
pub(super) struct Indirections {
    pub offset: u64,
    size: u64,
    slots: HashMap<(Target, Source), u64>,
    pub stubs: HashMap<Symbol, u64>,
}

impl Indirections {
    fn new(unit: &Unit<'_>, contents: &Contents<'_>) -> Indirections {
        let (symbols, word) = (&unit.globals.symbols, u64::from(unit.target.pointer_bytes()));
        let mut this = Indirections::default();
        let mut reserve = |target, source, stub: bool| {
            this.slots.entry((target, source)).or_insert_with(|| {
                let size = if source == Source::Slot { word } else { 2 * word };
                this.size += size;
                this.size - size
            });
            if let (Target::Symbol(symbol), true) = (target, stub) {
                let next = (this.stubs.len() * STUB_BYTES) as u64;
                this.stubs.entry(symbol).or_insert(next);
            }
        };
        for (symbol, _) in symbols.iter().filter(|(_, info)| matches!(info.kind, SymbolKind::Indirect { .. })) {
            reserve(Target::Symbol(symbol), Source::Slot, true);
        }
        for relocation in contents.bodies.values().iter().flat_map(|body| &body.relocations) {
            match (relocate::describe(unit.target, relocation.kind), relocation.target) {
                (Some((Source::Callee, ..)), Target::Symbol(symbol)) if !symbols[symbol].is_local() => {
                    reserve(relocation.target, Source::Slot, true);
                }
                (Some((source @ (Source::Slot | Source::ThreadSlot | Source::ThreadBaseSlot), ..)), target) => {
                    reserve(target, source, false);
                }
                _ => {}
            }
        }
        this
    }

    pub fn slot(&self, target: Target, source: Source) -> u64 {
        self.offset + self.slots[&(target, source)]
    }
}

impl Layout {
    /// `unit` was [prepared](super::prepare) before it was compiled.
    pub fn new(unit: &Unit<'_>) -> Result<Layout, OutputError> {
        let (contents, symbols) = (Contents::new(unit)?, &unit.globals.symbols);
        let mut table = Indirections::new(unit, &contents);
        let mut placer = Placer::new(unit, &contents);
        // The slot of an indirect function is written when its resolver has run.
        let is_table_written = symbols.iter().any(|(_, info)| matches!(info.kind, SymbolKind::Indirect { .. }));

        placer.take((table.stubs.len() * STUB_BYTES) as u64, 1);
        placer.take_sections(Area::Fixed);
        if !is_table_written {
            table.offset = placer.take(table.size, 8);
        }
        let (thread_data, thread_size, thread_align) = placer.take_thread_sections();
        let code = (thread_data.end, placer.align);

        (placer.end, placer.align) = (DATA, 1);
        if is_table_written {
            table.offset = placer.take(table.size, 8);
        }
        placer.take_sections(Area::Writable);
        let (mut homes, mut bounds, mut indirect) = (Table::default(), Vec::new(), Vec::new());
        for (symbol, info) in symbols.iter() {
            let mut offset = match contents.definitions[symbol] {
                Definition::At { place, .. } => placer.offset(place),
                Definition::Common { size } => placer.take(size, info.align.into()),
                Definition::Undefined => {
                    bounds.extend(placer.bound(info.name()).map(|offset| (symbol, offset)));
                    homes.push(None);
                    continue;
                }
            };
            if matches!(info.kind, SymbolKind::Indirect { .. }) {
                indirect.push((symbol, std::mem::replace(&mut offset, table.stubs[&symbol])));
            }
            homes.push(Some(Home { offset, is_thread_local: symbols[resolve(unit, symbol)?.0].tls.is_some() }));
        }
        // Even an empty section needs an address in its part.
        let has_data = placer.joined.iter().any(|joined| joined.area == Area::Writable);
        let unwind = contents.placement.sections.iter().find(|(_, section)| section.class == Class::Unwind);
        Ok(Layout {
            target: unit.target,
            code,
            data: ((placer.end - DATA).max(has_data.into()), placer.align),
            functions: unit.functions.len(),
            homes,
            bounds,
            thread_data,
            thread_size,
            thread_align,
            unwind: unwind.map_or(0..0, |(id, _)| placer.section(id)),
            constructors: [placer.pointers(PREINIT_ARRAY), placer.pointers(INIT_ARRAY)].concat(),
            destructors: placer.pointers(FINI_ARRAY),
            table,
            indirect,
            offsets: placer.offsets,
            bodies: contents.bodies,
        })
    }
}

/// Gives sections their offsets, one after another.
struct Placer<'a> {
    contents: &'a Contents<'a>,
    pointer_bytes: usize,
    joined: Vec<Joined>,
    offsets: Table<SectionId, u64>,
    /// Those of the part in hand.
    end: u64,
    align: u64,
}

impl<'a> Placer<'a> {
    fn new(unit: &Unit<'_>, contents: &'a Contents<'a>) -> Placer<'a> {
        let (joined, offsets) = (sections::join(&contents.placement.sections), vec![0; contents.bodies.len()].into());
        Placer { contents, pointer_bytes: unit.target.pointer_bytes() as usize, joined, offsets, end: 0, align: 1 }
    }

    fn take(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.end.checked_next_multiple_of(align.max(1)).unwrap_or(u64::MAX);
        (self.end, self.align) = (offset.saturating_add(size), self.align.max(align));
        offset
    }

    fn take_sections(&mut self, area: Area) {
        let joined = std::mem::take(&mut self.joined);
        for &id in joined.iter().filter(|joined| joined.area == area).flat_map(|joined| &joined.members) {
            let body = &self.contents.bodies[id];
            self.offsets[id] = self.take(body.size, body.align);
        }
        self.joined = joined;
    }

    /// Gives the place of the initial contents of thread-local storage, and the size and alignment of a copy.
    fn take_thread_sections(&mut self) -> (Range<u64>, u64, u64) {
        let sections = self.contents.placement.sections.iter().filter(|(_, section)| section.has(Traits::THREAD_LOCAL));
        let align = sections.map(|(id, _)| self.contents.bodies[id].align).fold(1, u64::max);
        let start = self.take(0, align);
        self.take_sections(Area::ThreadData);
        let data = start..self.end;
        self.take_sections(Area::ThreadZeros);
        (data, self.end - start, align)
    }

    fn offset(&self, place: Place) -> u64 {
        self.offsets[place.section].wrapping_add(place.offset)
    }

    fn section(&self, section: SectionId) -> Range<u64> {
        self.offsets[section]..self.offsets[section].saturating_add(self.contents.bodies[section].size)
    }

    fn joined(&self, name: &[u8]) -> Option<&Joined> {
        let sections = &self.contents.placement.sections;
        self.joined.iter().find(|joined| sections::joined_name(&sections[joined.members[0]].name) == name)
    }

    /// Where the pointers of an array of constructors or destructors are, by ascending priority.
    fn pointers(&self, array: &[u8]) -> Vec<u64> {
        let mut pointers = Vec::new();
        for &id in self.joined(array).iter().flat_map(|joined| &joined.members) {
            let start = pointers.len();
            pointers.extend(self.section(id).step_by(self.pointer_bytes));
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
}
