//! Writes a relocatable Mach-O object: gives every atom a symbol, and says each relocation in terms of those.

use super::relocations::{self, Form};
use super::sections::{Specifier, THREAD_DESCRIPTORS};
use super::{MachO, THREAD_BOOTSTRAP, first_value_name, is_weak_definition, oldest_release};
use crate::contents::{Contents, Definition, Place, Relocation, Target};
use crate::file_format::FileFormat;
use crate::placement::{SectionId, resolve};
use crate::section::{Class, Traits};
use crate::{OutputError, Sparse, Unit};
use chordal_base::symbol::{Linkage, SymbolKind, Visibility};
use chordal_base::{InstructionSet, Symbol, Table};
use chordal_mach::RelocKind;
use object::write::{self, MachOBuildVersion, Mangling, Object, SymbolId, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SectionFlags, SectionKind, SymbolFlags, SymbolScope, macho};
use std::collections::BTreeMap;

/// A descriptor has the function that finds the variable, a word for the loader, and the address of the first value.
const DESCRIPTOR_BYTES: usize = 24;
const DESCRIPTOR_VALUE: u64 = 16;

/// A thread-local variable. Its symbol names the descriptor.
struct ThreadLocal {
    symbol: Symbol,
    descriptor: Place,
    value: Place,
}

/// A section of the object.
#[derive(Clone)]
struct Written {
    id: write::SectionId,
    address: u64,
    /// By their offsets.
    atoms: BTreeMap<u64, SymbolId>,
}

struct Writer<'a> {
    unit: Unit<'a>,
    contents: Contents<'a>,
    object: Object<'static>,
    sections: Table<SectionId, Written>,
    symbols: Table<Symbol, Option<SymbolId>>,
}

pub(super) fn write(unit: &Unit<'_>) -> Result<Sparse, OutputError> {
    let mut contents = Contents::new(unit)?;
    let thread_locals = add_descriptors(unit, &mut contents)?;
    contents.add_debug_sections(unit)?;
    let mut object = empty_object(unit);
    let sections = add_sections(&mut contents, &mut object);
    let symbols = vec![None; unit.globals.symbols.len()].into();
    let mut writer = Writer { unit: *unit, contents, object, sections, symbols };
    writer.add_definitions()?;
    writer.fill_descriptors(&thread_locals)?;
    writer.add_nameless_atoms();
    for section in writer.contents.bodies.keys() {
        for relocation in std::mem::take(&mut writer.contents.bodies[section].relocations) {
            writer.relocate(section, relocation)?;
        }
    }
    writer.object.write().map(Sparse::from).map_err(OutputError::failed("write the object file"))
}

fn empty_object(unit: &Unit<'_>) -> Object<'static> {
    let is_arm = unit.target.isa == InstructionSet::Aarch64;
    let architecture = if is_arm { Architecture::Aarch64 } else { Architecture::X86_64 };
    let mut object = Object::new(BinaryFormat::MachO, architecture, Endianness::Little);
    object.set_mangling(Mangling::None);
    object.set_subsections_via_symbols();
    let (major, minor) = oldest_release(unit.target);
    let mut version = MachOBuildVersion::default();
    version.platform = macho::PLATFORM_MACOS;
    version.minos = macho::Version::new(major, minor, 0);
    object.set_macho_build_version(version);
    object
}

/// Moves the symbol of each thread-local variable to a descriptor, which is empty so far.
fn add_descriptors(unit: &Unit<'_>, contents: &mut Contents<'_>) -> Result<Vec<ThreadLocal>, OutputError> {
    let mut thread_locals = Vec::new();
    for (symbol, _) in unit.globals.symbols.iter() {
        let Some(value) = contents.place_of(symbol) else { continue };
        if unit.globals.symbols[resolve(unit, symbol)?.0].tls.is_some() {
            let section = contents.placement.named(Class::Data, THREAD_DESCRIPTORS.into(), None);
            let descriptor = contents.append(section, &[0; DESCRIPTOR_BYTES], 8);
            contents.definitions[symbol] = Definition::At { place: descriptor, size: DESCRIPTOR_BYTES as u64 };
            thread_locals.push(ThreadLocal { symbol, descriptor, value });
        }
    }
    Ok(thread_locals)
}

/// The sections lie one after another from address zero, and those that take no room in the file come last.
fn add_sections(contents: &mut Contents<'_>, object: &mut Object<'static>) -> Table<SectionId, Written> {
    let headers = &contents.placement.sections;
    let mut order: Vec<SectionId> = contents.bodies.keys().collect();
    order.sort_by_key(|&section| headers[section].is_all_zeros());
    let (mut written, mut end) = (Vec::new(), 0u64);
    for section in order {
        let (header, body) = (&headers[section], &mut contents.bodies[section]);
        let Specifier { segment, section: name, mut kind, mut attributes } = Specifier::of(&header.name);
        let storage = if header.is_all_zeros() { SectionKind::UninitializedData } else { SectionKind::Data };
        let (id, align) = (object.add_section(segment.into(), name.into(), storage), body.align.max(1));
        if header.is_all_zeros() {
            object.append_section_bss(id, body.size, align);
        } else {
            object.set_section_data(id, std::mem::take(&mut body.bytes).into_bytes(), align);
        }
        if header.class == Class::Zero {
            kind = macho::S_ZEROFILL;
        }
        if header.has(Traits::EXECUTABLE) {
            attributes |= macho::S_ATTR_SOME_INSTRUCTIONS;
        }
        *object.section_flags_mut(id) = SectionFlags::MachO { flags: kind | attributes, reserved2: 0 };
        let address = end.next_multiple_of(align);
        end = address + body.size;
        written.push((section, Written { id, address, atoms: BTreeMap::new() }));
    }
    written.sort_by_key(|(section, _)| section.index());
    written.into_iter().map(|(_, written)| written).collect::<Vec<_>>().into()
}

fn undefined(name: Vec<u8>) -> write::Symbol {
    write::Symbol {
        name,
        value: 0,
        size: 0,
        kind: object::SymbolKind::Unknown,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    }
}

impl Writer<'_> {
    fn add_definitions(&mut self) -> Result<(), OutputError> {
        for (symbol, info) in self.unit.globals.symbols.iter() {
            let is_label = matches!(info.kind, SymbolKind::Label { .. });
            if self.contents.definitions[symbol] != Definition::Undefined && !is_label {
                self.symbol(symbol)?;
            }
        }
        Ok(())
    }

    fn symbol(&mut self, symbol: Symbol) -> Result<SymbolId, OutputError> {
        let symbol = self.unit.linked_as(symbol);
        if let Some(known) = self.symbols[symbol] {
            return Ok(known);
        }
        let info = &self.unit.globals.symbols[symbol];
        let mut entry = undefined(MachO.symbol_name(info.link_name()).into());
        if info.linkage == Linkage::Private {
            entry.name.insert(0, b'l');
        }
        let scope = match info.visibility {
            _ if info.is_local() => SymbolScope::Compilation,
            Visibility::Hidden => SymbolScope::Linkage,
            // No other image can take the place of a definition anyway.
            Visibility::Default | Visibility::Protected => SymbolScope::Dynamic,
        };
        let definition = self.contents.definitions[symbol];
        match definition {
            Definition::Undefined if info.is_local() => {
                return Err(self.unit.error(symbol, "is local to the module, which does not define it"));
            }
            Definition::Undefined => entry.weak = info.linkage == Linkage::Weak,
            Definition::Common { size } => {
                entry =
                    write::Symbol { section: SymbolSection::Common, value: info.align.into(), size, scope, ..entry };
            }
            Definition::At { place, .. } => {
                let section = SymbolSection::Section(self.sections[place.section].id);
                entry = write::Symbol { section, value: place.offset, scope, weak: is_weak_definition(info), ..entry };
            }
        }
        let id = self.object.add_symbol(entry);
        self.symbols[symbol] = Some(id);
        let (base, offset) = resolve(&self.unit, symbol)?;
        let is_in_another_atom = base != symbol && self.unit.globals.symbols[base].tls.is_none();
        if let SymbolFlags::MachO { n_desc, .. } = self.object.symbol_flags_mut(id) {
            if info.retain && definition != Definition::Undefined {
                *n_desc |= macho::N_NO_DEAD_STRIP;
            }
            if is_in_another_atom && offset != 0 {
                *n_desc |= macho::N_ALT_ENTRY;
            }
        }
        if let Some(place) = self.contents.place_of(symbol).filter(|_| !is_in_another_atom) {
            self.sections[place.section].atoms.insert(place.offset, id);
        }
        Ok(id)
    }

    /// Starts an atom at `place`, unless one starts there.
    fn start_atom(&mut self, place: Place, name: impl FnOnce() -> Vec<u8>) {
        let Written { id, atoms, .. } = &mut self.sections[place.section];
        atoms.entry(place.offset).or_insert_with(|| {
            let (section, scope) = (SymbolSection::Section(*id), SymbolScope::Compilation);
            self.object.add_symbol(write::Symbol { section, value: place.offset, scope, ..undefined(name()) })
        });
    }

    fn fill_descriptors(&mut self, thread_locals: &[ThreadLocal]) -> Result<(), OutputError> {
        let mut bootstrap = None;
        for &ThreadLocal { symbol, descriptor, value } in thread_locals {
            let info = &self.unit.globals.symbols[symbol];
            if info.kind == SymbolKind::Variable {
                self.start_atom(value, || first_value_name(info));
            }
            let routine = *bootstrap.get_or_insert_with(|| self.object.add_symbol(undefined(THREAD_BOOTSTRAP.into())));
            self.add_relocation(descriptor, RelocKind::Absolute64, routine, 0)?;
            self.contents.relocate(descriptor.plus(DESCRIPTOR_VALUE), RelocKind::Absolute64, Target::Place(value), 0);
        }
        Ok(())
    }

    /// The start of each section, and constants, tables and the like: all else that relocations lead to outside code.
    fn add_nameless_atoms(&mut self) {
        let headers = &self.contents.placement.sections;
        let starts = headers.keys().map(|section| Place { section, offset: 0 });
        let relocations = self.contents.bodies.values().iter().flat_map(|body| &body.relocations);
        let targets = relocations.filter_map(|relocation| match relocation.target {
            Target::Place(place) => Some(place),
            _ => None,
        });
        let has_all_its_atoms = Traits::EXECUTABLE | Traits::THREAD_LOCAL;
        let targets = targets.filter(|place| !headers[place.section].traits.intersects(has_all_its_atoms));
        let places: Vec<_> = starts.chain(targets).filter(|place| headers[place.section].has(Traits::LOADED)).collect();
        for (number, place) in places.into_iter().enumerate() {
            self.start_atom(place, || format!("l.{number}").into());
        }
    }

    /// The atom that holds `place`, and the offset in it.
    fn atom(&self, place: Place) -> (SymbolId, i64) {
        let atoms = &self.sections[place.section].atoms;
        let (start, &atom) = atoms.range(..=place.offset).next_back().expect("a section starts with an atom");
        (atom, (place.offset - start) as i64)
    }

    fn relocate(&mut self, section: SectionId, relocation: Relocation) -> Result<(), OutputError> {
        let Relocation { offset, kind, target, addend } = relocation;
        let is_loaded = |section: SectionId| self.contents.placement.sections[section].has(Traits::LOADED);
        let is_label = |symbol: Symbol| matches!(self.unit.globals.symbols[symbol].kind, SymbolKind::Label { .. });
        let target = match target {
            Target::Symbol(symbol) if is_label(symbol) || !is_loaded(section) => {
                self.contents.place_of(symbol).map_or(target, Target::Place)
            }
            _ => target,
        };
        let (symbol, distance) = match target {
            // Debug information is not linked. Tools read it from the object, with the addresses that things have there.
            Target::Place(place) if !is_loaded(place.section) => {
                let bytes = if kind == RelocKind::Absolute64 { 8 } else { 4 };
                let data = self.object.section_mut(self.sections[section].id).data_mut();
                let value = place.offset.wrapping_add_signed(addend).to_le_bytes();
                data[offset as usize..][..bytes].copy_from_slice(&value[..bytes]);
                return Ok(());
            }
            Target::Place(place) if !is_loaded(section) => {
                let Written { id, address, .. } = self.sections[place.section];
                (self.object.section_symbol(id), (address + place.offset) as i64)
            }
            Target::Place(place) => self.atom(place),
            Target::Symbol(symbol) => (self.symbol(symbol)?, 0),
            Target::GlobalOffsetTable => unreachable!("only i686 names that table"),
        };
        self.add_relocation(Place { section, offset }, kind, symbol, addend.wrapping_add(distance))
    }

    fn add_relocation(&mut self, at: Place, kind: RelocKind, symbol: SymbolId, addend: i64) -> Result<(), OutputError> {
        let is_in_code = self.contents.placement.sections[at.section].has(Traits::EXECUTABLE);
        let (flags, subtracted, addend) = match relocations::form(self.unit.target.isa, kind, addend, is_in_code) {
            Some(Form::Single(flags)) => (flags, None, addend),
            Some(Form::Difference(flags)) => {
                let (holder, offset) = self.atom(at);
                (flags, Some(holder), addend.wrapping_sub(offset))
            }
            None => {
                let name = |id| String::from_utf8_lossy(&self.object.symbol(id).name).into_owned();
                let problem = format!("refers to `{}` in a way that no relocation of Mach-O can", name(symbol));
                return Err(OutputError::Symbol { name: name(self.atom(at).0), problem });
            }
        };
        let relocation = write::Relocation { offset: at.offset, symbol, addend, flags };
        let added = self.object.add_relocation_with_subtractor(self.sections[at.section].id, relocation, subtracted);
        added.map_err(OutputError::failed("write the object file"))
    }
}
