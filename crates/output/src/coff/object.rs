//! Writes a COFF object. A relocation's addend is in the bytes that it changes.

use super::{Binding, Coff, Comdat, OPTIONS_SECTION, binding, linker_options, reads_slot};
use crate::contents::{Contents, Definition, Place, Relocation, Target};
use crate::placement::SectionId;
use crate::section::Class;
use crate::sparse::Appender;
use crate::{OutputError, Sparse, Unit};
use chordal_base::symbol::{DllStorage, Linkage, SymbolKind};
use chordal_base::{Symbol, Table};
use chordal_mach::RelocKind;
use hashbrown::HashMap;
use object::pe;
use object::write::coff::{self, AuxSymbolSection, AuxSymbolWeak, FileHeader, SectionHeader, Writer};
use std::borrow::Cow;

/// GNU ld reads a section's number with a sign.
const MOST_SECTIONS: usize = i16::MAX as usize;
const ACTION: &str = "write a COFF object";

/// An entry of the symbol table.
struct Entry<'a> {
    name: Cow<'a, [u8]>,
    section: pe::SymbolSection,
    value: u32,
    is_function: bool,
    class: pe::SymbolClass,
    /// What takes the next entry.
    extra: Option<Extra>,
}

#[derive(Clone, Copy)]
enum Extra {
    Section(SectionId),
    /// The index of what a weak symbol means if nothing else defines it.
    Default(u32),
}

struct Object<'a> {
    coff: Coff,
    unit: &'a Unit<'a>,
    contents: Contents<'a>,
    entries: Vec<Entry<'a>>,
    next_index: u32,
    section_indices: Table<SectionId, u32>,
    /// Of a symbol, or with `true` of its entry in the import table.
    indices: HashMap<(Symbol, bool), u32>,
    /// Tells this object's defaults for weak symbols from those of others.
    signature: &'a [u8],
}

pub(super) fn write<'a>(coff: Coff, unit: &'a Unit<'a>) -> Result<Sparse, OutputError> {
    let symbols = &unit.globals.symbols;
    let mut unique = symbols.iter().map(|it| it.1).filter(|it| it.is_exact() && !it.is_local() && it.comdat.is_none());
    let mut object = Object {
        coff,
        unit,
        contents: fill_sections(unit)?,
        entries: Vec::new(),
        next_index: 0,
        section_indices: Table::default(),
        indices: HashMap::new(),
        signature: unique.next().map_or(unit.globals.source_name.as_bytes(), |info| info.name()),
    };
    if object.contents.bodies.len() > MOST_SECTIONS {
        let cause = format!("it needs more than {MOST_SECTIONS} sections; split the module");
        return Err(OutputError::Failed { action: ACTION, cause });
    }
    object.list_definitions()?;
    let mut relocations = Vec::new();
    for section in (0..object.contents.bodies.len() as u32).map(SectionId) {
        let own = std::mem::take(&mut object.contents.bodies[section].relocations);
        relocations.push(own.into_iter().map(|it| object.lower(section, it)).collect::<Result<Vec<_>, _>>()?);
    }
    object.serialize(&relocations).map_err(OutputError::failed(ACTION))
}

fn fill_sections<'a>(unit: &Unit<'a>) -> Result<Contents<'a>, OutputError> {
    let mut contents = Contents::new(unit)?;
    for code in unit.functions.iter().filter(|code| !code.unwind.is_empty()) {
        if let Some(start) = contents.place_of(code.symbol) {
            contents.add_unwind_info(unit.isa.machine(), code, start);
        }
    }
    contents.add_debug_sections(unit)?;
    // What is far and not imported gets a word of this object for its slot.
    for section in (0..contents.bodies.len() as u32).map(SectionId) {
        for at in 0..contents.bodies[section].relocations.len() {
            let relocation = contents.bodies[section].relocations[at];
            if let (true, Target::Symbol(symbol)) = (reads_slot(relocation.kind), relocation.target)
                && unit.globals.symbols[symbol].dll != Some(DllStorage::Import)
            {
                let (kind, target) = (RelocKind::Relative32, Target::Place(contents.pointer_to(symbol)));
                contents.bodies[section].relocations[at] = Relocation { kind, target, ..relocation };
            }
        }
    }
    let options = linker_options(unit, true);
    if !options.is_empty() {
        let section = contents.placement.named(Class::ReadOnly, OPTIONS_SECTION.into(), None);
        contents.append(section, &options, 1);
    }
    Ok(contents)
}

fn number(section: SectionId) -> pe::SymbolSection {
    pe::SymbolSection(section.0 as i32 + 1)
}

impl<'a> Object<'a> {
    fn push(&mut self, entry: Entry<'a>) -> u32 {
        let index = self.next_index;
        self.next_index += 1 + u32::from(entry.extra.is_some());
        self.entries.push(entry);
        index
    }

    /// The symbol that leads a group must be the first of its section, after the section's own.
    fn list_definitions(&mut self) -> Result<(), OutputError> {
        for id in (0..self.contents.bodies.len() as u32).map(SectionId) {
            let name = self.contents.placement.sections[id].name.clone().into();
            let (class, extra) = (pe::IMAGE_SYM_CLASS_STATIC, Some(Extra::Section(id)));
            let index = self.push(Entry { name, section: number(id), value: 0, is_function: false, class, extra });
            self.section_indices.push(index);
            if let Comdat::Of(leader) = self.coff.comdat(self.unit, &self.contents.placement, id) {
                self.index_of(leader, false)?;
            }
        }
        for (symbol, info) in self.unit.globals.symbols.iter() {
            let is_nameless = info.linkage == Linkage::Private || matches!(info.kind, SymbolKind::Label { .. });
            if !is_nameless && self.contents.definitions[symbol] != Definition::Undefined {
                self.index_of(symbol, false)?;
            }
        }
        Ok(())
    }

    fn index_of(&mut self, symbol: Symbol, in_import_table: bool) -> Result<u32, OutputError> {
        if let Some(&known) = self.indices.get(&(symbol, in_import_table)) {
            return Ok(known);
        }
        let (unit, definition) = (self.unit, self.contents.definitions[symbol]);
        let info = &unit.globals.symbols[symbol];
        let (section, value) = match definition {
            Definition::At { place, .. } => (number(place.section), place.offset),
            Definition::Common { size } => (pe::IMAGE_SYM_UNDEFINED, size.max(info.align.into())),
            Definition::Undefined if info.is_local() => {
                return Err(unit.error(symbol, "is local to the module, which does not define it"));
            }
            Definition::Undefined => (pe::IMAGE_SYM_UNDEFINED, 0),
        };
        let mut entry = Entry {
            name: if in_import_table { [b"__imp_", info.link_name()].concat().into() } else { info.link_name().into() },
            section,
            value: value.try_into().map_err(|_| unit.error(symbol, "is too large for a COFF object"))?,
            is_function: info.kind == SymbolKind::Function && !in_import_table,
            class: pe::IMAGE_SYM_CLASS_EXTERNAL,
            extra: None,
        };
        match binding(unit, &self.contents.placement, symbol) {
            Binding::Local => entry.class = pe::IMAGE_SYM_CLASS_STATIC,
            Binding::Weak if !in_import_table && !matches!(definition, Definition::Common { .. }) => {
                let name = [b".weak.", info.link_name(), b".default.", self.signature].concat().into();
                let section = if definition == Definition::Undefined { pe::IMAGE_SYM_ABSOLUTE } else { section };
                let extra = Some(Extra::Default(self.push(Entry { name, section, ..entry })));
                let (section, class) = (pe::IMAGE_SYM_UNDEFINED, pe::IMAGE_SYM_CLASS_WEAK_EXTERNAL);
                entry = Entry { section, value: 0, is_function: false, class, extra, ..entry };
            }
            _ => {}
        }
        let index = self.push(entry);
        self.indices.insert((symbol, in_import_table), index);
        Ok(index)
    }

    fn lower(&mut self, section: SectionId, relocation: Relocation) -> Result<coff::Relocation, OutputError> {
        let Relocation { offset, kind, mut target, mut addend } = relocation;
        if let Target::Symbol(symbol) = target
            && let info = &self.unit.globals.symbols[symbol]
            && (info.is_local() || matches!(info.kind, SymbolKind::Label { .. }))
            && let Some(place) = self.contents.place_of(symbol)
        {
            target = Target::Place(place);
        }
        let lacks = |what: String| OutputError::Failed { action: ACTION, cause: format!("the format has no {what}") };
        let (symbol, is_in_debug_section) = match target {
            Target::Symbol(symbol) => (self.index_of(symbol, reads_slot(kind))?, false),
            Target::Place(Place { section, offset }) => {
                addend += offset as i64;
                (
                    self.section_indices[section],
                    matches!(self.contents.placement.sections[section].class, Class::Debug(_)),
                )
            }
            Target::GlobalOffsetTable => return Err(lacks("global offset table".into())),
        };
        let typ = match kind {
            RelocKind::Absolute64 => pe::IMAGE_REL_AMD64_ADDR64,
            RelocKind::Absolute32 if is_in_debug_section => pe::IMAGE_REL_AMD64_SECREL,
            RelocKind::Absolute32 | RelocKind::AbsoluteSigned32 => pe::IMAGE_REL_AMD64_ADDR32,
            RelocKind::ImageOffset32 => pe::IMAGE_REL_AMD64_ADDR32NB,
            RelocKind::BlockOffset32 | RelocKind::BlockOffset64 => pe::IMAGE_REL_AMD64_SECREL,
            _ if reads_slot(kind) || matches!(kind, RelocKind::Relative32 | RelocKind::Call32) => {
                // The distance counts from the end of the field.
                addend += 4;
                pe::IMAGE_REL_AMD64_REL32
            }
            _ => return Err(lacks(format!("relocation of the kind {kind:?}"))),
        };
        let bytes = if kind == RelocKind::Absolute64 { 8 } else { 4 };
        if bytes == 4 && i32::try_from(addend).is_err() {
            return Err(lacks(format!("room for the offset {addend} from a symbol")));
        }
        self.contents.bodies[section].bytes.put(offset, &addend.to_le_bytes()[..bytes]);
        Ok(coff::Relocation { virtual_address: offset as u32, symbol, typ })
    }

    fn serialize(&self, relocations: &[Vec<coff::Relocation>]) -> Result<Sparse, String> {
        let Contents { placement, bodies, .. } = &self.contents;
        if bodies.values().iter().map(|body| body.size).sum::<u64>() > i32::MAX as u64 {
            return Err("its sections have 2 GiB or more".into());
        }
        let mut file = Appender::default();
        let mut writer = Writer::new(&mut file);
        writer.reserve_file_header();
        writer.reserve_section_headers(bodies.len() as u16);
        let mut headers = Vec::new();
        for ((id, body), relocations) in bodies.iter().zip(relocations) {
            let section = &placement.sections[id];
            let mut flags =
                self.coff.flags(section).0 | (pe::IMAGE_SCN_ALIGN_1BYTES.0 * (1 + body.align.max(1).ilog2()));
            if section.group.is_some() {
                flags |= pe::IMAGE_SCN_LNK_COMDAT.0;
            }
            if relocations.len() > usize::from(u16::MAX) {
                flags |= pe::IMAGE_SCN_LNK_NRELOC_OVFL.0;
            }
            headers.push(SectionHeader {
                name: writer.add_name(&section.name),
                size_of_raw_data: body.size as u32,
                pointer_to_raw_data: writer.reserve_section(if section.class == Class::Zero {
                    0
                } else {
                    body.size as usize
                }),
                pointer_to_relocations: writer.reserve_relocations(relocations.len()),
                number_of_relocations: relocations.len() as u32,
                characteristics: pe::SectionFlags(flags),
                ..SectionHeader::default()
            });
        }
        writer.reserve_symbol_indices(self.next_index);
        let names: Vec<_> = self.entries.iter().map(|entry| writer.add_name(&entry.name)).collect();
        writer.reserve_symtab_strtab().map_err(|error| error.to_string())?;

        let header = FileHeader { machine: pe::IMAGE_FILE_MACHINE_AMD64, ..FileHeader::default() };
        writer.write_file_header(header).map_err(|error| error.to_string())?;
        headers.iter().for_each(|header| writer.write_section_header(header.clone()));
        for ((body, header), relocations) in bodies.values().iter().zip(&headers).zip(relocations) {
            if header.pointer_to_raw_data != 0 {
                let start = u64::from(header.pointer_to_raw_data);
                for (offset, bytes) in body.bytes.runs() {
                    writer.pad_until(start + offset);
                    writer.write(bytes);
                }
                writer.pad_until(start + body.size);
            }
            writer.write_relocations_count(relocations.len());
            relocations.iter().for_each(|relocation| writer.write_relocation(relocation.clone()));
        }
        for (entry, name) in self.entries.iter().zip(names) {
            writer.write_symbol(coff::Symbol {
                name,
                value: entry.value,
                section_number: entry.section,
                typ: if entry.is_function { pe::IMAGE_SYM_DTYPE_FUNCTION.into() } else { pe::SymbolType::default() },
                storage_class: entry.class,
                number_of_aux_symbols: entry.extra.is_some().into(),
            });
            match entry.extra {
                Some(Extra::Section(id)) => writer.write_aux_section(self.describe(id, &headers[id.index()])),
                Some(Extra::Default(index)) => writer.write_aux_weak_external(AuxSymbolWeak {
                    weak_default_sym_index: index,
                    weak_search_type: pe::IMAGE_WEAK_EXTERN_SEARCH_ALIAS,
                }),
                None => {}
            }
        }
        writer.write_strtab();
        Ok(file.0)
    }

    fn describe(&self, id: SectionId, header: &SectionHeader) -> AuxSymbolSection {
        let placement = &self.contents.placement;
        let (selection, number) = match self.coff.comdat(self.unit, placement, id) {
            Comdat::None => (pe::ComdatSelection::default(), 0),
            Comdat::Of(_) | Comdat::ByName => (pe::IMAGE_COMDAT_SELECT_ANY, 0),
            Comdat::With(leader) => (pe::IMAGE_COMDAT_SELECT_ASSOCIATIVE, placement.homes[leader].0 + 1),
        };
        let (length, number_of_relocations) = (header.size_of_raw_data, header.number_of_relocations);
        AuxSymbolSection { length, number_of_relocations, number, selection, ..AuxSymbolSection::default() }
    }
}
