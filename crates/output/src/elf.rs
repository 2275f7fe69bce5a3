//! Writes a relocatable ELF object.
//!
//! The symbol table has what the module defines, but for private symbols, and what a relocation refers to. Anything
//! without a name is reached from its section's symbol, or gets a nameless local one where the linker needs that.

use crate::contents::{Contents, Definition, Place, Relocation, Target};
use crate::format::{self, Format, RISCV_EXTENSIONS};
use crate::placement::{SectionId, resolve};
use crate::section::Traits;
use crate::sparse::Appender;
use crate::{OutputError, Sparse, Unit};
use chordal_base::symbol::{Linkage, SymbolKind, Visibility};
use chordal_base::{InstructionSet, Symbol, Table};
use chordal_mach::RelocKind;
use hashbrown::HashMap;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, elf};

/// The tags of the RISC-V attributes.
const TAG_STACK_ALIGN: u64 = 4;
const TAG_ARCH: u64 = 5;

chordal_base::handle! {
    /// An entry of the symbol table, before the local ones are moved to the front.
    struct EntryId = "entry"
}

struct Entry<'a> {
    name: &'a [u8],
    bind: elf::SymbolBind,
    kind: elf::SymbolType,
    visibility: elf::SymbolVisibility,
    /// Its section, or else a special number.
    section: Result<SectionId, elf::SymbolSection>,
    value: u64,
    size: u64,
}

impl<'a> Entry<'a> {
    fn local(name: &'a [u8], kind: elf::SymbolType, place: Place) -> Entry<'a> {
        let (section, value) = (Ok(place.section), place.offset);
        Entry { name, bind: elf::STB_LOCAL, kind, visibility: elf::STV_DEFAULT, section, value, size: 0 }
    }

    fn unplaced(name: &'a [u8], bind: elf::SymbolBind, kind: elf::SymbolType, number: elf::SymbolSection) -> Entry<'a> {
        Entry { name, bind, kind, visibility: elf::STV_DEFAULT, section: Err(number), value: 0, size: 0 }
    }
}

struct Group {
    signature: EntryId,
    members: Vec<SectionId>,
}

/// A section that only describes the object.
struct Remark {
    name: &'static str,
    kind: elf::SectionType,
    flags: elf::SectionFlags,
    align: u64,
    bytes: Vec<u8>,
}

impl Remark {
    fn new(name: &'static str, kind: elf::SectionType, bytes: Vec<u8>) -> Remark {
        Remark { name, kind, flags: elf::SectionFlags(0), align: 1, bytes }
    }
}

struct Object<'a> {
    unit: Unit<'a>,
    format: Format,
    contents: Contents<'a>,
    entries: Table<EntryId, Entry<'a>>,
    of_symbol: Table<Symbol, EntryId>,
    of_section: Table<SectionId, EntryId>,
    /// The entries of nameless places, and of the global offset table.
    of_target: HashMap<Target, EntryId>,
    /// Until they are written, their symbols are entries.
    relocations: Table<SectionId, Vec<Rel>>,
    groups: Vec<Group>,
}

pub(crate) fn write_object(unit: &Unit<'_>) -> Result<Sparse, OutputError> {
    let mut contents = Contents::new(unit)?;
    contents.add_debug_sections(unit)?;
    let mut object = Object {
        unit: *unit,
        format: Format::of(unit.target),
        entries: Table::default(),
        of_symbol: vec![EntryId::NONE; unit.globals.symbols.len()].into(),
        of_section: vec![EntryId::NONE; contents.bodies.len()].into(),
        of_target: HashMap::new(),
        relocations: Table::default(),
        groups: Vec::new(),
        contents,
    };
    object.add_definitions()?;
    for section in object.contents.bodies.keys() {
        let relocations = std::mem::take(&mut object.contents.bodies[section].relocations);
        let converted = relocations.iter().map(|each| object.convert(section, each)).collect::<Result<_, _>>()?;
        object.relocations.push(converted);
    }
    object.add_groups();
    object.write().map_err(OutputError::failed("write the object file"))
}

impl<'a> Object<'a> {
    fn add_definitions(&mut self) -> Result<(), OutputError> {
        let globals = self.unit.globals;
        if !globals.source_name.is_empty() && !globals.source_name.contains('\0') {
            let name = globals.source_name.as_bytes();
            self.entries.push(Entry::unplaced(name, elf::STB_LOCAL, elf::STT_FILE, elf::SHN_ABS));
        }
        for (section, header) in self.contents.placement.sections.iter() {
            // The linker looks for processor errata only in what this symbol marks as code.
            if self.unit.target.isa == InstructionSet::Aarch64 && header.has(Traits::EXECUTABLE) {
                self.entries.push(Entry::local(b"$x", elf::STT_NOTYPE, Place { section, offset: 0 }));
            }
        }
        for (symbol, info) in globals.symbols.iter() {
            if self.contents.definitions[symbol] != Definition::Undefined
                && !self.is_nameless(symbol)
                && !info.name().is_empty()
            {
                self.symbol_entry(symbol)?;
            }
        }
        Ok(())
    }

    fn is_nameless(&self, symbol: Symbol) -> bool {
        let info = &self.unit.globals.symbols[symbol];
        match info.kind {
            SymbolKind::Label { .. } => true,
            SymbolKind::Indirect { .. } => false,
            _ => info.linkage == Linkage::Private && info.tls.is_none(),
        }
    }

    fn symbol_entry(&mut self, symbol: Symbol) -> Result<EntryId, OutputError> {
        if let Some(known) = self.of_symbol[symbol].get() {
            return Ok(known);
        }
        let symbols = &self.unit.globals.symbols;
        // A local namesake of a helper gets an entry of its own, which the linker does not bind the helper to.
        let public = self.unit.linked_as(symbol);
        if public != symbol {
            return self.symbol_entry(public);
        }
        let (info, base) = (&symbols[symbol], &symbols[resolve(&self.unit, symbol)?.0]);
        let definition = self.contents.definitions[symbol];
        let bind = match (info.linkage, definition) {
            (Linkage::Internal | Linkage::Private, Definition::Undefined) => {
                return Err(self.unit.error(symbol, "is local to the module, which does not define it"));
            }
            (Linkage::Internal | Linkage::Private, _) => elf::STB_LOCAL,
            (Linkage::Weak, _) => elf::STB_WEAK,
            (Linkage::External, _) | (_, Definition::Undefined | Definition::Common { .. }) => elf::STB_GLOBAL,
            _ => elf::STB_WEAK,
        };
        let kind = match info.kind {
            _ if base.tls.is_some() => elf::STT_TLS,
            _ if definition == Definition::Undefined => elf::STT_NOTYPE,
            SymbolKind::Indirect { .. } => elf::STT_GNU_IFUNC,
            _ if base.kind == SymbolKind::Function => elf::STT_FUNC,
            _ => elf::STT_OBJECT,
        };
        let visibility = match info.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let (section, value, size) = match definition {
            Definition::Undefined => (Err(elf::SHN_UNDEF), 0, 0),
            Definition::At { place, size } => (Ok(place.section), place.offset, size),
            Definition::Common { size } => (Err(elf::SHN_COMMON), info.align.into(), size),
        };
        self.of_symbol[symbol] =
            self.entries.push(Entry { name: info.link_name(), bind, kind, visibility, section, value, size });
        Ok(self.of_symbol[symbol])
    }

    /// The entry through which a relocation reaches `place`, and the distance from that entry.
    fn place_entry(&mut self, place: Place, kind: RelocKind) -> (EntryId, u64) {
        let section = &self.contents.placement.sections[place.section];
        let merged = section.entry_size != 0 && section.has(Traits::LOADED);
        if merged || self.format.need_symbol.contains(&kind) {
            let add = || self.entries.push(Entry::local(b".L", elf::STT_NOTYPE, place));
            return (*self.of_target.entry(Target::Place(place)).or_insert_with(add), 0);
        }
        let entry = &mut self.of_section[place.section];
        if *entry == EntryId::NONE {
            *entry = self.entries.push(Entry::local(b"", elf::STT_SECTION, Place { offset: 0, ..place }));
        }
        (*entry, place.offset)
    }

    fn convert(&mut self, section: SectionId, relocation: &Relocation) -> Result<Rel, OutputError> {
        let &Relocation { offset, kind, target, addend } = relocation;
        let (entry, distance) = match target {
            Target::Symbol(symbol) => match self.contents.place_of(symbol) {
                Some(place) if self.of_symbol[symbol] == EntryId::NONE && self.is_nameless(symbol) => {
                    self.place_entry(place, kind)
                }
                _ => (self.symbol_entry(symbol)?, 0),
            },
            Target::Place(place) => self.place_entry(place, kind),
            Target::GlobalOffsetTable => {
                let table = Entry::unplaced(b"_GLOBAL_OFFSET_TABLE_", elf::STB_GLOBAL, elf::STT_NOTYPE, elf::SHN_UNDEF);
                (*self.of_target.entry(target).or_insert_with(|| self.entries.push(table)), 0)
            }
        };
        let addend = addend.wrapping_add(distance as i64);
        if !self.format.explicit_addends && kind != RelocKind::DescriptorCall {
            // Every other relocation of such a target fills four bytes, and its addresses wrap round.
            self.contents.bodies[section].bytes.put(offset, &addend.to_le_bytes()[..4]);
        }
        let r_type =
            format::elf_relocation(self.unit.target.isa, kind).expect("a back end uses only its own relocations");
        Ok(Rel { r_offset: offset, r_sym: entry.0, r_type, r_addend: addend })
    }

    fn add_groups(&mut self) {
        let mut by_name = HashMap::new();
        for (section, header) in self.contents.placement.sections.iter() {
            let Some(name) = header.group else { continue };
            let at = *by_name.entry(name).or_insert_with(|| {
                let namesake = self.unit.globals.symbols.find(name).and_then(|symbol| self.of_symbol[symbol].get());
                let own = || self.entries.push(Entry::local(name, elf::STT_NOTYPE, Place { section, offset: 0 }));
                self.groups.push(Group { signature: namesake.unwrap_or_else(own), members: Vec::new() });
                self.groups.len() - 1
            });
            self.groups[at].members.push(section);
        }
    }

    fn remarks(&self, writer: &Writer<'_>) -> Vec<Remark> {
        let Unit { target, globals, .. } = self.unit;
        let mut remarks = vec![Remark::new(".note.GNU-stack", elf::SHT_PROGBITS, Vec::new())];
        if globals.executable_stack {
            remarks[0].flags = elf::SHF_EXECINSTR;
        }
        if let Some(note) = format::property_note(target, globals.protections) {
            let note = Remark::new(format::PROPERTY_SECTION, elf::SHT_NOTE, note);
            remarks.push(Remark { flags: elf::SHF_ALLOC, align: target.pointer_bytes().into(), ..note });
        }
        if self.unit.target.isa == InstructionSet::Riscv64 {
            let mut attributes = writer.attributes_writer();
            attributes.start_subsection(b"riscv");
            attributes.start_subsubsection(elf::Tag_File);
            attributes.write_attribute_tag(TAG_STACK_ALIGN);
            attributes.write_attribute_integer(self.unit.isa.machine().frame.stack_align.into());
            attributes.write_attribute_tag(TAG_ARCH);
            attributes.write_attribute_string(RISCV_EXTENSIONS.as_bytes());
            attributes.end_subsubsection();
            attributes.end_subsection();
            remarks.push(Remark::new(".riscv.attributes", elf::SHT_RISCV_ATTRIBUTES, attributes.data()));
        }
        remarks
    }

    /// Reserves every part of the file, and then writes them in the same order.
    fn write(&self) -> object::write::Result<Sparse> {
        let Self { unit, format, entries, relocations, groups, .. } = self;
        let (sections, bodies) = (&self.contents.placement.sections, &self.contents.bodies);
        let rela = format.explicit_addends;
        let prefix: &[u8] = if rela { b".rela" } else { b".rel" };
        let relocation_names: Vec<_> = sections.values().iter().map(|each| [prefix, &each.name].concat()).collect();
        let mut file = Appender::default();
        let mut writer = Writer::new(Endianness::Little, unit.target.pointer_bytes() == 8, &mut file);
        let remarks = self.remarks(&writer);
        // The alignment of a section matters in memory. In the file, that of a word will do.
        let file_align = |section: SectionId| bodies[section].align.clamp(1, 8);
        let has_relocations = |section: &SectionId| !relocations[*section].is_empty();
        let member_count =
            |group: &Group| group.members.len() + group.members.iter().copied().filter(has_relocations).count();

        writer.reserve_file_header();
        let mut group_offsets = Vec::new();
        for group in groups {
            writer.reserve_section_index();
            group_offsets.push((writer.add_section_name(b".group"), writer.reserve_comdat(member_count(group))));
        }
        let mut headers = Table::<SectionId, _>::default();
        for (id, section) in sections.iter() {
            let (index, name) = (writer.reserve_section_index(), writer.add_section_name(&section.name));
            let offset = writer.reserve(bodies[id].bytes.size(), file_align(id));
            let companion = has_relocations(&id).then(|| {
                let (index, name) = (writer.reserve_section_index(), &relocation_names[id.index()]);
                (index, writer.add_section_name(name), writer.reserve_relocations(relocations[id].len(), rela))
            });
            headers.push((index, name, offset, companion));
        }
        let mut remark_offsets = Vec::new();
        for Remark { name, align, bytes, .. } in &remarks {
            writer.reserve_section_index();
            remark_offsets.push((writer.add_section_name(name.as_bytes()), writer.reserve(bytes.len() as u64, *align)));
        }
        let (mut order, globals): (Vec<_>, Vec<_>) = entries.keys().partition(|&id| entries[id].bind == elf::STB_LOCAL);
        let local_count = order.len() as u32 + 1;
        order.extend(globals);
        let index_of = |entry: &Entry<'_>| -> Option<SectionIndex> { entry.section.ok().map(|id| headers[id].0) };
        let mut symbols: Table<EntryId, _> = vec![(writer.reserve_null_symbol_index(), None); entries.len()].into();
        for &id in &order {
            let name = Some(entries[id].name).filter(|name| !name.is_empty()).map(|name| writer.add_string(name));
            symbols[id] = (writer.reserve_symbol_index(index_of(&entries[id])), name);
        }
        let symbol_table = writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        if writer.symtab_shndx_needed() {
            writer.reserve_symtab_shndx_section_index();
        }
        writer.reserve_symtab_shndx();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab()?;
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab()?;
        writer.reserve_section_headers();

        let has_gnu_extensions = entries.values().iter().any(|entry| entry.kind == elf::STT_GNU_IFUNC)
            || sections.values().iter().any(|section| section.has(Traits::RETAINED));
        writer.write_file_header(&FileHeader {
            os_abi: if has_gnu_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: format.machine,
            e_entry: 0,
            e_flags: format.flags,
        })?;
        for group in groups {
            writer.write_comdat_header();
            for &(index, _, _, companion) in group.members.iter().map(|&id| &headers[id]) {
                writer.write_comdat_entry(index);
                companion.inspect(|&(index, ..)| writer.write_comdat_entry(index));
            }
        }
        for (id, body) in bodies.iter() {
            let start = writer.write_align(file_align(id));
            for (offset, bytes) in body.bytes.runs() {
                writer.pad_until(start + offset);
                writer.write(bytes);
            }
            writer.pad_until(start + body.bytes.size());
            if has_relocations(&id) {
                writer.write_align_relocation();
            }
            for each in &relocations[id] {
                writer.write_relocation(rela, &Rel { r_sym: symbols[EntryId(each.r_sym)].0.0, ..*each });
            }
        }
        for remark in &remarks {
            writer.write_align(remark.align);
            writer.write(&remark.bytes);
        }
        writer.write_null_symbol();
        for (entry, name) in order.iter().map(|&id| (&entries[id], symbols[id].1)) {
            writer.write_symbol(&Sym {
                section: index_of(entry).map(|index| index.0),
                st_name: writer.string_offset(name),
                st_info: elf::SymbolInfo::new(entry.bind, entry.kind),
                st_other: elf::SymbolOther(0).with_visibility(entry.visibility),
                st_shndx: entry.section.err().unwrap_or(elf::SHN_UNDEF),
                st_value: entry.value,
                st_size: entry.size,
            });
        }
        writer.write_symtab_shndx();
        writer.write_strtab();
        writer.write_shstrtab();

        writer.write_null_section_header();
        for (group, &(name, offset)) in groups.iter().zip(&group_offsets) {
            let signature = symbols[group.signature].0;
            writer.write_comdat_section_header(name, symbol_table, signature, offset, member_count(group));
        }
        let encoder =
            object::write::elf::Encoder::new(Endianness::Little, unit.target.pointer_bytes() == 8, format.machine);
        for (id, &(index, name, offset, companion)) in headers.iter() {
            let section = &sections[id];
            let grouped = if section.group.is_some() { elf::SHF_GROUP } else { elf::SectionFlags(0) };
            writer.write_section_header(&SectionHeader {
                sh_name: writer.section_name_offset(Some(name)),
                sh_type: format::section_type(section.class),
                sh_flags: format::section_flags(section.traits) | grouped,
                sh_offset: offset,
                sh_size: bodies[id].size,
                sh_addralign: bodies[id].align,
                sh_entsize: section.entry_size.into(),
                ..SectionHeader::default()
            });
            if let Some((_, name, offset)) = companion {
                writer.write_section_header(&SectionHeader {
                    sh_name: writer.section_name_offset(Some(name)),
                    sh_flags: elf::SHF_INFO_LINK | grouped,
                    sh_offset: offset,
                    sh_size: relocations[id].len() as u64 * encoder.rel_size(rela),
                    sh_link: symbol_table.0,
                    sh_info: index.0,
                    ..encoder.relocation_section_header(rela)
                });
            }
        }
        for (remark, &(name, offset)) in remarks.iter().zip(&remark_offsets) {
            writer.write_section_header(&SectionHeader {
                sh_name: writer.section_name_offset(Some(name)),
                sh_type: remark.kind,
                sh_flags: remark.flags,
                sh_offset: offset,
                sh_size: remark.bytes.len() as u64,
                sh_addralign: remark.align,
                ..SectionHeader::default()
            });
        }
        writer.write_symtab_section_header(local_count);
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        Ok(file.0)
    }
}
