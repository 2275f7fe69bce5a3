//! Chooses the section of everything that is written.
//!
//! The sections of functions and variables are chosen first, so that a custom section has its final flags before any
//! output mentions it.

use crate::{OutputError, Unit};
use chordal_base::symbol::{Data, Initializer, Linkage, MOST_ALIASES, SymbolInfo, SymbolKind};
use chordal_base::{Symbol, Table};
use hashbrown::HashMap;
use object::elf::{self, SectionFlags, SectionType};

chordal_base::handle! {
    pub(crate) struct SectionId = "section"
}

/// The priority of a constructor that names none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Text,
    ReadOnly,
    /// Read-only once the dynamic linker has filled in its addresses.
    Relocated,
    Data,
    Zero,
    ThreadData,
    ThreadZero,
    /// Strings of this alignment that the linker may merge.
    Strings(u32),
    /// Constants of this size that the linker may merge.
    Constants(u8),
    ExceptionTable,
    Unwind,
    Constructors,
    Destructors,
    EarlyConstructors,
    Note,
    Debug(gimli::SectionId),
}

/// The names that imply a class, also with a dot and anything after them.
const NAMES: [(Class, &str); 13] = [
    (Class::Text, ".text"),
    (Class::ReadOnly, ".rodata"),
    (Class::Relocated, ".data.rel.ro"),
    (Class::Data, ".data"),
    (Class::Zero, ".bss"),
    (Class::ThreadData, ".tdata"),
    (Class::ThreadZero, ".tbss"),
    (Class::ExceptionTable, ".gcc_except_table"),
    (Class::Unwind, ".eh_frame"),
    (Class::Constructors, ".init_array"),
    (Class::Destructors, ".fini_array"),
    (Class::EarlyConstructors, ".preinit_array"),
    (Class::Note, ".note"),
];

impl Class {
    fn name(self) -> Vec<u8> {
        match self {
            Class::Strings(align) => format!(".rodata.str1.{align}").into(),
            Class::Constants(bytes) => format!(".rodata.cst{bytes}").into(),
            Class::Debug(id) => id.name().into(),
            _ => NAMES.iter().find(|&&(class, _)| class == self).expect("every other class has a name").1.into(),
        }
    }

    fn of_name(name: &[u8]) -> Option<Class> {
        let fits = |prefix: &str| matches!(name.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]));
        NAMES.iter().find(|(_, prefix)| fits(prefix)).map(|&(class, _)| class)
    }

    /// The type, the flags and the size of a mergeable entry.
    fn header(self) -> (SectionType, SectionFlags, u8) {
        let (read, write) = (elf::SHF_ALLOC, elf::SHF_ALLOC | elf::SHF_WRITE);
        match self {
            Class::Text => (elf::SHT_PROGBITS, read | elf::SHF_EXECINSTR, 0),
            Class::ReadOnly | Class::ExceptionTable | Class::Unwind => (elf::SHT_PROGBITS, read, 0),
            Class::Relocated | Class::Data => (elf::SHT_PROGBITS, write, 0),
            Class::Zero => (elf::SHT_NOBITS, write, 0),
            Class::ThreadData => (elf::SHT_PROGBITS, write | elf::SHF_TLS, 0),
            Class::ThreadZero => (elf::SHT_NOBITS, write | elf::SHF_TLS, 0),
            Class::Strings(_) => (elf::SHT_PROGBITS, read | elf::SHF_MERGE | elf::SHF_STRINGS, 1),
            Class::Constants(bytes) => (elf::SHT_PROGBITS, read | elf::SHF_MERGE, bytes),
            Class::Constructors => (elf::SHT_INIT_ARRAY, write, 0),
            Class::Destructors => (elf::SHT_FINI_ARRAY, write, 0),
            Class::EarlyConstructors => (elf::SHT_PREINIT_ARRAY, write, 0),
            Class::Note => (elf::SHT_NOTE, read, 0),
            Class::Debug(gimli::SectionId::DebugStr) => (elf::SHT_PROGBITS, elf::SHF_MERGE | elf::SHF_STRINGS, 1),
            Class::Debug(_) => (elf::SHT_PROGBITS, SectionFlags(0), 0),
        }
    }
}

pub(crate) struct Section<'a> {
    pub name: Vec<u8>,
    /// The name of its COMDAT group.
    pub group: Option<&'a [u8]>,
    /// The class that it was made for. A custom section may have gained flags since.
    pub class: Class,
    pub kind: SectionType,
    pub flags: SectionFlags,
    /// Zero unless the linker may merge its entries.
    pub entry_size: u8,
}

impl Section<'_> {
    pub fn has(&self, flag: SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }
}

pub(crate) struct Placement<'a> {
    unit: Unit<'a>,
    pub sections: Table<SectionId, Section<'a>>,
    /// The section of each function and variable that is written, but for common ones.
    pub homes: Table<Symbol, SectionId>,
    by_name: HashMap<(Vec<u8>, Option<&'a [u8]>), SectionId>,
    /// The sections that have only their class's name. Most requests are for one of these few.
    plain: Vec<(Class, SectionId)>,
}

impl<'a> Placement<'a> {
    pub fn new(unit: &Unit<'a>) -> Result<Placement<'a>, OutputError> {
        let symbols = &unit.globals.symbols;
        let homes = vec![SectionId::NONE; symbols.len()].into();
        let mut this =
            Placement { unit: *unit, sections: Table::default(), homes, by_name: HashMap::new(), plain: Vec::new() };
        for code in unit.functions.iter().filter(|code| unit.is_emitted(code.symbol)) {
            this.homes[code.symbol] = this.home(Class::Text, &symbols[code.symbol], unit.function_sections);
        }
        for &(symbol, ref data) in unit.globals.variables.iter().filter(|(symbol, _)| unit.is_emitted(*symbol)) {
            let info = &symbols[symbol];
            if is_common(info, data) {
                continue;
            }
            let home = this.home(classify(info, data, unit.zeros_as_data), info, unit.data_sections);
            if this.sections[home].kind == elf::SHT_NOBITS && !data.is_zero() {
                let section = String::from_utf8_lossy(&this.sections[home].name);
                return Err(unit.error(symbol, format!("is not zero, but its section `{section}` holds only zeros")));
            }
            this.homes[symbol] = home;
        }
        Ok(this)
    }

    fn home(&mut self, class: Class, info: &'a SymbolInfo, apart: bool) -> SectionId {
        let id = match &info.section {
            Some(name) => self.named(Class::of_name(name).unwrap_or(class), name.to_vec(), info.comdat.as_deref()),
            // The linker keeps or drops whole sections.
            None => self.owned(class, info, apart || info.retain),
        };
        let section = &mut self.sections[id];
        if info.section.is_some() && section.kind == elf::SHT_PROGBITS {
            section.flags |= class.header().1;
        }
        if info.retain {
            section.flags |= elf::SHF_GNU_RETAIN;
        }
        id
    }

    fn owned(&mut self, class: Class, owner: &'a SymbolInfo, apart: bool) -> SectionId {
        if (!apart && owner.comdat.is_none()) || class.header().2 != 0 {
            return self.plain(class);
        }
        self.named(class, [&class.name(), &b"."[..], owner.name()].concat(), owner.comdat.as_deref())
    }

    /// The section for data of a function, which the linker must be able to drop with that function.
    pub fn beside(&mut self, class: Class, function: Symbol) -> SectionId {
        self.owned(class, &self.unit.globals.symbols[function], self.unit.function_sections)
    }

    pub fn plain(&mut self, class: Class) -> SectionId {
        if let Some(&(_, id)) = self.plain.iter().find(|&&(known, _)| known == class) {
            return id;
        }
        let id = self.named(class, class.name(), None);
        self.plain.push((class, id));
        id
    }

    /// The constructors and destructors, each with its section.
    pub fn initializers(&mut self) -> Vec<(SectionId, Symbol)> {
        let globals = self.unit.globals;
        let tagged = |class, list: &'a [Initializer]| list.iter().map(move |entry| (class, entry));
        (tagged(Class::Constructors, &globals.constructors).chain(tagged(Class::Destructors, &globals.destructors)))
            .map(|(class, entry)| {
                let mut name = class.name();
                if entry.priority != DEFAULT_PRIORITY {
                    name.extend(format!(".{:05}", entry.priority).bytes());
                }
                let group = entry.associated.and_then(|symbol| globals.symbols[symbol].comdat.as_deref());
                (self.named(class, name, group), entry.function)
            })
            .collect()
    }

    fn named(&mut self, class: Class, name: Vec<u8>, group: Option<&'a [u8]>) -> SectionId {
        let (kind, flags, entry_size) = class.header();
        let id = *self.by_name.entry((name, group)).or_insert_with_key(|(name, _)| {
            self.sections.push(Section { name: name.clone(), group, class, kind, flags, entry_size })
        });
        let section = &mut self.sections[id];
        if section.entry_size != 0 && section.class != class {
            (section.flags, section.entry_size) = (flags, 0);
        }
        id
    }
}

fn classify(info: &SymbolInfo, data: &Data, zeros_as_data: bool) -> Class {
    let zero = if info.section.is_some() { info.zero_fill } else { !zeros_as_data && data.is_zero() };
    let stands_apart = info.comdat.is_some() || info.section.is_some() || info.retain;
    let mergeable = info.unnamed_address && info.is_local() && !stands_apart;
    match () {
        _ if info.tls.is_some() && zero => Class::ThreadZero,
        _ if info.tls.is_some() => Class::ThreadData,
        _ if !info.constant && zero => Class::Zero,
        _ if !info.constant => Class::Data,
        _ if data.needs_relocation() => Class::Relocated,
        _ if !mergeable || !data.addresses.is_empty() => Class::ReadOnly,
        _ if is_string(data) => Class::Strings(info.align),
        _ if matches!(data.size, 4 | 8 | 16 | 32) && u64::from(info.align) <= data.size => {
            Class::Constants(data.size as u8)
        }
        _ => Class::ReadOnly,
    }
}

/// Whether the linker places the variable. Any other with common linkage is written as a weak definition.
pub(crate) fn is_common(info: &SymbolInfo, data: &Data) -> bool {
    info.linkage == Linkage::Common && info.tls.is_none() && info.section.is_none() && data.is_zero()
}

/// The symbol that an alias or an indirect function stands for in the end, and the offset from it.
pub(crate) fn resolve(unit: &Unit<'_>, symbol: Symbol) -> Result<(Symbol, i64), OutputError> {
    let (mut at, mut total) = (symbol, 0i64);
    for _ in 0..=MOST_ALIASES {
        match unit.globals.symbols[at].kind {
            SymbolKind::Alias { target, offset } => (at, total) = (target, total.wrapping_add(offset)),
            SymbolKind::Indirect { resolver } => at = resolver,
            _ => return Ok((at, total)),
        }
    }
    Err(unit.error(symbol, format!("is an alias of itself, or leads through more than {MOST_ALIASES} aliases")))
}

/// Whether the last byte is the only zero.
fn is_string(data: &Data) -> bool {
    match &data.runs[..] {
        [] => data.size == 1,
        [(0, bytes)] => bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()) as u64 + 1 == data.size,
        _ => false,
    }
}
