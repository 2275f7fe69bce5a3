//! DWARF for a unit: the module's entries, with the addresses of their code and the places of their variables.
//!
//! The sections are written once, with a list of the words in them that refer elsewhere. An object turns those into
//! relocations, assembly into names, and the JIT into addresses.

mod entries;
mod expression;
mod lines;
mod object;
mod scopes;
mod sections;

pub(crate) use lines::{Files, location_of};
pub(crate) use sections::{Reference, Referent, Section};

use crate::{OutputError, Unit};
use chordal_base::debug::{Descriptions, EntryId, dw};
use chordal_base::{Groups, ObjectFormat, Symbol, Table, Target};
use chordal_mach::Code;
use chordal_mach::debug::{Description, Spot};
use gimli::write::{Address, AttributeValue, DwarfUnit, Range, RangeList, UnitEntryId};
use gimli::{Encoding, Format};

/// What a module says of its source.
#[derive(Clone, Copy)]
pub struct SourceInfo<'a> {
    pub descriptions: &'a Descriptions,
    pub files: &'a [String],
}

/// Who will read the sections.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    Linker,
    /// It decides the offsets in the code, so every address is a label, and it writes the line table itself.
    Assembler,
    /// A debugger, from the JIT, whose thread-local variables it cannot find.
    Debugger,
}

struct Builder<'a> {
    unit: Unit<'a>,
    descriptions: &'a Descriptions,
    reader: Reader,
    dwarf: DwarfUnit,
    files: Files,
    /// What the symbols of gimli's addresses stand for.
    referents: Vec<Referent>,
    children: Groups<EntryId, EntryId>,
    written: Table<EntryId, Option<UnitEntryId>>,
    /// The entries that have been written without their attributes so far.
    bare: Vec<EntryId>,
}

/// A function with its debug information.
#[derive(Clone, Copy)]
struct Described<'a> {
    code: &'a Code,
    description: &'a Description,
    start: Address,
}

/// Apple's `dsymutil` spoils the lists of version 5 in a unit that has no table of addresses.
pub(crate) fn version(target: Target) -> u16 {
    if target.format == ObjectFormat::MachO { 4 } else { 5 }
}

/// The debug sections of a unit; none if it says nothing of its source.
pub(crate) fn write(unit: &Unit<'_>, reader: Reader) -> Result<Vec<Section>, OutputError> {
    let Some(source @ SourceInfo { descriptions, .. }) = unit.source else { return Ok(Vec::new()) };
    let encoding = Encoding {
        address_size: unit.target.pointer_bytes() as u8,
        format: Format::Dwarf32,
        version: version(unit.target),
    };
    let (entries, mut children) = (descriptions.entries(), Groups::default());
    children.collect(
        entries.len(),
        entries.keys().skip(1).map(|id| (entries[id].parent, id)).collect::<Vec<_>>().into_iter(),
    );
    let mut builder = Builder {
        unit: *unit,
        descriptions,
        reader,
        dwarf: DwarfUnit::new(encoding),
        files: Files::new(unit, source),
        referents: Vec::new(),
        children,
        written: vec![None; entries.len()].into(),
        bare: Vec::new(),
    };
    let mut functions = Vec::new();
    for code in unit.functions.iter().filter(|code| unit.is_emitted(code.symbol)) {
        if let Some(description) = code.debug.as_deref().filter(|description| !description.rows.is_empty()) {
            functions.push(Described { code, description, start: builder.refer(Referent::Function(code.symbol), 0) });
        }
    }
    builder.write_lines(&functions);
    builder.start_unit();
    builder.write_functions(&functions);
    builder.complete_entries();
    if !functions.is_empty() {
        functions.retain(|function| encoding.version >= 5 || !function.code.bytes.is_empty());
        let ranges = functions.iter().map(|function| builder.whole_range(function)).collect();
        let (list, root) = (builder.dwarf.unit.ranges.add(RangeList(ranges)), builder.dwarf.unit.root());
        builder.set(root, dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        builder.set(root, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }
    sections::write(&mut builder.dwarf, &builder.referents)
}

impl Builder<'_> {
    fn set(&mut self, entry: UnitEntryId, name: dw::DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    fn refer(&mut self, referent: Referent, addend: i64) -> Address {
        self.referents.push(referent);
        Address::Symbol { symbol: self.referents.len() - 1, addend }
    }

    /// Whether the unit gives a symbol an address. One that it only declares must not be pulled in for a debugger.
    fn defines(&self, symbol: Symbol) -> bool {
        self.unit.globals.symbols[symbol].defined && self.unit.is_emitted(symbol)
    }

    /// A stretch of a function's code, as offsets from its start if those are known.
    fn stretch(&mut self, function: &Described<'_>, spots: [Spot; 2]) -> Result<[u64; 2], [Address; 2]> {
        if self.reader == Reader::Assembler {
            return Err(
                spots.map(|spot| self.refer(Referent::Label(function.code.symbol, spot.label), spot.inside.into()))
            );
        }
        Ok(spots.map(|spot| u64::from(function.code.labels[spot.label]) + u64::from(spot.inside)))
    }

    /// Whether a list must leave a stretch out. Before version 5, an empty one could be taken for the list's end.
    fn must_omit(&self, function: &Described<'_>, spots: [Spot; 2]) -> bool {
        let [begin, end] = spots.map(|spot| function.code.labels[spot.label] + u32::from(spot.inside));
        self.dwarf.unit.version() < 5 && begin == end && !function.code.needs_assembler()
    }

    fn whole_range(&mut self, function: &Described<'_>) -> Range {
        let end = Spot { label: function.description.end, inside: false };
        match self.stretch(function, [end; 2]) {
            Ok([_, length]) => Range::StartLength { begin: function.start, length },
            Err([_, end]) => Range::StartEnd { begin: function.start, end },
        }
    }
}
