//! Fills the sections: their bytes, their relocations, and where each symbol is.

use crate::exception_table::{ExceptionTable, INDIRECT, Point, WIDE_RELATIVE};
use crate::format::Format;
use crate::placement::{Placement, SectionId, is_common, resolve};
use crate::section::Class;
use crate::unwind::UnwindTable;
use crate::{OutputError, Sparse, Unit};
use chordal_base::symbol::{Data, DataAddress, SymbolKind};
use chordal_base::{Symbol, Table};
use chordal_mach::{Anchor, Code, Constant, RelocKind, Sink};
use gimli::leb128::write::Leb128;
use hashbrown::HashMap;

/// Code reaches data with 32-bit distances, so no more than this can be linked.
const MOST_SECTION_BYTES: u64 = 1 << 31;

/// The gap before a function never runs, so past this many bytes it is left as zeros.
const MOST_PADDING: u64 = 1 << 16;

/// Where the linker cuts sections at symbols, a function without code gets this many bytes, to keep it from the next.
pub(crate) const LEAST_ATOM_BYTES: u64 = 4;

/// An offset in a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub section: SectionId,
    pub offset: u64,
}

impl Place {
    pub fn plus(self, bytes: u64) -> Place {
        Place { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Symbol(Symbol),
    Place(Place),
    GlobalOffsetTable,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub kind: RelocKind,
    pub target: Target,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Definition {
    Undefined,
    At { place: Place, size: u64 },
    Common { size: u64 },
}

/// What is in one section.
#[derive(Default)]
pub(crate) struct Body {
    /// Empty if the section takes no room in the file.
    pub bytes: Sparse,
    pub size: u64,
    pub align: u64,
    pub relocations: Vec<Relocation>,
}

pub(crate) struct Contents<'a> {
    unit: Unit<'a>,
    format: Format,
    pub placement: Placement<'a>,
    pub bodies: Table<SectionId, Body>,
    pub definitions: Table<Symbol, Definition>,
    constants: HashMap<Constant, Place>,
    /// The words through which exception tables reach symbols.
    pointers: HashMap<Symbol, Place>,
}

impl<'a> Contents<'a> {
    pub fn new(unit: &Unit<'a>) -> Result<Contents<'a>, OutputError> {
        if let Some(code) = unit.functions.iter().find(|code| code.needs_assembler()) {
            return Err(unit.error(code.symbol, "holds inline assembly that only the system's assembler can encode"));
        } else if unit.needs_assembler() {
            return Err(OutputError::NeedsAssembler);
        }
        let mut this = Contents {
            unit: *unit,
            format: Format::of(unit.target),
            placement: Placement::new(unit)?,
            bodies: Table::default(),
            definitions: vec![Definition::Undefined; unit.globals.symbols.len()].into(),
            constants: HashMap::new(),
            pointers: HashMap::new(),
        };
        this.add_functions()?;
        let variables = || unit.globals.variables.iter().filter(|(symbol, _)| unit.is_emitted(*symbol));
        variables().try_for_each(|(symbol, data)| this.add_variable(*symbol, data))?;
        this.define_derived_symbols()?;
        for &(symbol, ref data) in variables() {
            data.addresses.iter().try_for_each(|address| this.add_address(symbol, address))?;
        }
        for (section, function) in this.placement.initializers() {
            this.add_pointer(section, function);
        }
        Ok(this)
    }

    /// Makes room for `size` zeros.
    fn reserve(&mut self, section: SectionId, size: u64, align: u32) -> Place {
        self.bodies.values_mut().resize_with(self.placement.sections.len(), Body::default);
        let body = &mut self.bodies[section];
        let offset = body.size.next_multiple_of(align.max(1).into());
        (body.size, body.align) = (offset + size, body.align.max(align.into()));
        if !self.placement.sections[section].is_all_zeros() {
            body.bytes.grow(body.size);
        }
        Place { section, offset }
    }

    fn store(&mut self, at: Place, bytes: &[u8]) {
        self.bodies[at.section].bytes.put(at.offset, bytes);
    }

    pub fn append(&mut self, section: SectionId, bytes: &[u8], align: u32) -> Place {
        let place = self.reserve(section, bytes.len() as u64, align);
        self.store(place, bytes);
        place
    }

    pub fn relocate(&mut self, at: Place, kind: RelocKind, target: Target, addend: i64) {
        self.bodies[at.section].relocations.push(Relocation { offset: at.offset, kind, target, addend });
    }

    fn relocate_distance(&mut self, at: Place, to: Place, addend: i64) {
        self.relocate(at, RelocKind::Relative32, Target::Place(to), addend);
    }

    fn add_pointer(&mut self, section: SectionId, to: Symbol) -> Place {
        let bytes = self.unit.target.pointer_bytes();
        let place = self.reserve(section, bytes.into(), bytes);
        let kind = self.format.data_relocation(bytes as u8, false).expect("every target has pointers");
        self.relocate(place, kind, Target::Symbol(to), 0);
        place
    }

    pub fn pointer_to(&mut self, symbol: Symbol) -> Place {
        if let Some(&known) = self.pointers.get(&symbol) {
            return known;
        }
        let section = self.placement.plain(Class::Relocated);
        let place = self.add_pointer(section, symbol);
        self.pointers.insert(symbol, place);
        place
    }

    fn add_functions(&mut self) -> Result<(), OutputError> {
        let unit = self.unit;
        let is_wide = self.placement.format.has_wide_eh_frame();
        let mut unwind = UnwindTable::new(unit.isa.machine(), is_wide);
        let has_eh_frame = self.placement.format.has_eh_frame();
        let mut addresses = Vec::new();
        let mut personalities = HashMap::new();
        let mut number = |target| {
            addresses.push(target);
            addresses.len() - 1
        };
        for code in unit.functions.iter().filter(|code| unit.is_emitted(code.symbol)) {
            let start = self.add_code(code);
            let exceptions = code.exceptions.as_ref().filter(|_| has_eh_frame).map(|exceptions| {
                let routine = exceptions.personality;
                let personality =
                    if is_wide { Target::Symbol(routine) } else { Target::Place(self.pointer_to(routine)) };
                let personality = *personalities.entry(personality).or_insert_with(|| number(personality));
                let table = self.add_exception_table(code, &ExceptionTable::new(exceptions));
                (personality, number(Target::Place(table)))
            });
            if let Some(maps) = &code.stack_maps {
                let bytes: Vec<u8> = maps.words().flat_map(|(word, _)| word.to_le_bytes()).collect();
                let section = self.placement.stack_maps(code.symbol);
                let record = self.append(section, &bytes, 4);
                self.relocate_distance(record, start, 0);
            }
            if has_eh_frame && !code.bytes.is_empty() {
                unwind.add(code, number(Target::Place(start)), exceptions);
            }
        }
        if !addresses.is_empty() {
            let (written, section) = (unwind.write()?, self.placement.plain(Class::Unwind));
            let start = self.append(section, written.bytes(), if is_wide { 8 } else { 4 });
            for &(at, to, encoding) in &written.distances {
                let kind = match encoding {
                    WIDE_RELATIVE => RelocKind::Relative64,
                    INDIRECT if is_wide => RelocKind::Slot32,
                    _ => RelocKind::Relative32,
                };
                self.relocate(start.plus(at), kind, addresses[to], 0);
            }
        }
        Ok(())
    }

    fn add_code(&mut self, code: &Code) -> Place {
        let section = self.placement.homes[code.symbol];
        let end = self.reserve(section, 0, 1);
        let info = &self.unit.globals.symbols[code.symbol];
        let prefix = info.prefix.as_deref().unwrap_or_default();
        self.reserve(section, prefix.len() as u64, 1);
        let start = self.append(section, &code.bytes, code.align.max(info.align));
        if code.bytes.is_empty() && !self.placement.format.has_groups() {
            self.reserve(section, LEAST_ATOM_BYTES, 1);
        }
        let gap = start.offset - end.offset - prefix.len() as u64;
        let mut padding = Sink::default();
        self.unit.isa.pad(gap.min(MOST_PADDING) as usize, &mut padding);
        self.store(end, &padding.bytes);
        if !prefix.is_empty() {
            self.store(end.plus(gap), prefix);
        }
        self.definitions[code.symbol] = Definition::At { place: start, size: code.bytes.len() as u64 };
        let label = |label| start.plus(code.labels[label].into());
        for &(symbol, at) in &code.label_symbols {
            self.definitions[symbol] = Definition::At { place: label(at), size: 0 };
        }
        let mut tables = Vec::new();
        for entries in code.tables.values() {
            let section = self.placement.beside(Class::ReadOnly, code.symbol);
            let table = self.reserve(section, 4 * entries.len() as u64, 4);
            for (at, &entry) in (0..).step_by(4).zip(entries) {
                self.relocate_distance(table.plus(at), label(entry), at as i64);
            }
            tables.push(table);
        }
        for reloc in &code.relocs {
            let target = match reloc.target {
                Anchor::Symbol(symbol) => Target::Symbol(symbol),
                Anchor::Constant(id) => Target::Place(self.constant(code.constants[id])),
                Anchor::Table(id) => Target::Place(tables[id.index()]),
                Anchor::Label(at) => Target::Place(label(at)),
                Anchor::None => Target::GlobalOffsetTable,
                anchor => unreachable!("{anchor:?} is resolved during expansion"),
            };
            self.relocate(start.plus(reloc.offset.into()), reloc.kind, target, reloc.addend);
        }
        start
    }

    fn constant(&mut self, constant: Constant) -> Place {
        if let Some(&known) = self.constants.get(&constant) {
            return known;
        }
        let section = self.placement.plain(Class::Constants(constant.size()));
        let place = self.append(section, constant.bytes(), constant.size().into());
        self.constants.insert(constant, place);
        place
    }

    pub fn add_exception_table(&mut self, code: &Code, table: &ExceptionTable) -> Place {
        let offset = |point| match point {
            Point::Start => 0,
            Point::Label(label) => code.labels[label].into(),
            Point::End => code.bytes.len() as u64,
        };
        let mut ranges = Vec::<u8>::new();
        for range in table.ranges.iter().filter(|range| offset(range.start) != offset(range.end)) {
            let start = offset(range.start);
            for field in [start, offset(range.end) - start, offset(range.pad), range.action] {
                ranges.extend(Leb128::unsigned(field).bytes());
            }
        }
        let header = table.header(gimli::DW_EH_PE_uleb128, ranges.len());
        let mut bytes = [&header[..], &ranges, &table.actions, &vec![0; 4 * table.types.len()]].concat();
        let types_end = bytes.len() as u64;
        bytes.extend(&table.filters);
        let section = self.placement.beside(Class::ExceptionTable, code.symbol);
        let start = self.append(section, &bytes, 1);
        for (at, &of) in table.types.iter().enumerate().rev() {
            if let Some(pointer) = of.map(|symbol| self.pointer_to(symbol)) {
                self.relocate_distance(start.plus(types_end - 4 * (at as u64 + 1)), pointer, 0);
            }
        }
        start
    }

    fn add_variable(&mut self, symbol: Symbol, data: &Data) -> Result<(), OutputError> {
        let info = &self.unit.globals.symbols[symbol];
        if is_common(info, data) {
            self.definitions[symbol] = Definition::Common { size: data.size.max(1) };
            return Ok(());
        }
        let section = self.placement.homes[symbol];
        let in_file = !self.placement.sections[section].is_all_zeros();
        let most = if in_file { MOST_SECTION_BYTES } else { 1 << (self.unit.target.pointer_bytes() * 8 - 1) };
        let before = self.reserve(section, 0, 1).offset + u64::from(info.align);
        if before.saturating_add(data.size) > most {
            return Err(self.unit.error(symbol, format!("has {} bytes, which its section has no room for", data.size)));
        }
        // An empty variable still has an address of its own.
        let place = self.reserve(section, data.size.max(info.section.is_none().into()), info.align);
        if in_file {
            data.runs.iter().for_each(|(offset, bytes)| self.store(place.plus(*offset), bytes));
        }
        self.definitions[symbol] = Definition::At { place, size: data.size };
        Ok(())
    }

    /// Defines aliases, indirect functions, and the labels of blocks that can never run.
    fn define_derived_symbols(&mut self) -> Result<(), OutputError> {
        let unit = self.unit;
        for (symbol, info) in unit.globals.symbols.iter() {
            match info.kind {
                SymbolKind::Alias { .. } | SymbolKind::Indirect { .. } if unit.is_emitted(symbol) => {
                    let (target, offset) = resolve(&unit, symbol)?;
                    let Definition::At { place, size } = self.definitions[target] else {
                        return Err(undefined_target(&unit, symbol, target));
                    };
                    let size = size.saturating_sub(offset.unsigned_abs());
                    self.definitions[symbol] = Definition::At { place: place.plus(offset as u64), size };
                }
                SymbolKind::Label { function } if self.definitions[symbol] == Definition::Undefined => {
                    self.definitions[symbol] = self.definitions[function];
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn place_of(&self, symbol: Symbol) -> Option<Place> {
        if let Definition::At { place, .. } = self.definitions[symbol] { Some(place) } else { None }
    }

    fn add_address(&mut self, holder: Symbol, address: &DataAddress) -> Result<(), OutputError> {
        let unit = self.unit;
        let &DataAddress { offset, bytes, target, mut addend, minus } = address;
        let at = self.place_of(holder).expect("a variable with addresses is not common").plus(offset);
        let refuse = |what: &str| {
            let target = unit.globals.symbols[target].display_name();
            unit.error(holder, format!("holds {what} `{target}` in {bytes} bytes, which no relocation can do"))
        };
        if let Some(minus) = minus {
            let info = &unit.globals.symbols[target];
            let is_one_atom = target == minus || matches!(info.kind, SymbolKind::Label { .. }) && minus != holder;
            let stay_together = info.is_local() && (self.placement.format.has_groups() || is_one_atom);
            match (self.place_of(target), self.place_of(minus)) {
                (Some(to), Some(from)) if to.section == from.section && stay_together => {
                    let distance = i128::from(to.offset) - i128::from(from.offset) + i128::from(addend);
                    if !matches!(distance >> (8 * u32::from(bytes.min(8)) - 1), -1..=1) {
                        return Err(refuse("a long distance to"));
                    }
                    self.store(at, &distance.to_le_bytes()[..bytes.into()]);
                    return Ok(());
                }
                (_, Some(from)) if bytes == 8 && self.format.has(RelocKind::Subtract64) => {
                    self.relocate(at, RelocKind::Add64, Target::Symbol(target), addend);
                    self.relocate(at, RelocKind::Subtract64, Target::Place(from), 0);
                    return Ok(());
                }
                (_, Some(from)) if from.section == at.section => addend += at.offset as i64 - from.offset as i64,
                _ => return Err(refuse("the distance from another section to")),
            }
        }
        let kind = self.format.data_relocation(bytes, minus.is_some()).ok_or_else(|| refuse("the address of"))?;
        self.relocate(at, kind, Target::Symbol(target), addend);
        Ok(())
    }
}

pub(crate) fn undefined_target(unit: &Unit<'_>, alias: Symbol, target: Symbol) -> OutputError {
    let target = unit.globals.symbols[target].display_name();
    unit.error(alias, format!("stands for `{target}`, which this module does not define"))
}
