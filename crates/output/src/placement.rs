//! Chooses the section of everything that is written.
//!
//! The sections of functions and variables are chosen first, so that a custom section has its final traits before any
//! output mentions it.

use crate::file_format::{self, FileFormat};
use crate::section::{Class, Section, Traits};
use crate::{OutputError, Unit};
use chordal_base::symbol::{Data, Initializer, Linkage, MOST_ALIASES, SymbolInfo, SymbolKind};
use chordal_base::{Symbol, Table};
use hashbrown::HashMap;

chordal_base::handle! {
    pub(crate) struct SectionId = "section"
}

/// The priority of a constructor that names none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

pub(crate) struct Placement<'a> {
    unit: Unit<'a>,
    pub format: &'static dyn FileFormat,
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
        let mut this = Placement {
            unit: *unit,
            format: file_format::of(unit.target),
            sections: Table::default(),
            homes,
            by_name: HashMap::new(),
            plain: Vec::new(),
        };
        this.format.check(unit)?;
        for code in unit.functions.iter().filter(|code| unit.is_emitted(code.symbol)) {
            this.homes[code.symbol] = this.home(Class::Text, &symbols[code.symbol], unit.function_sections);
        }
        for &(symbol, ref data) in unit.globals.variables.iter().filter(|(symbol, _)| unit.is_emitted(*symbol)) {
            let info = &symbols[symbol];
            if is_common(info, data) {
                continue;
            }
            let home = this.home(classify(info, data, unit.zeros_as_data), info, unit.data_sections);
            if this.sections[home].is_all_zeros() && !data.is_zero() {
                let section = String::from_utf8_lossy(&this.sections[home].name);
                return Err(unit.error(symbol, format!("is not zero, but its section `{section}` holds only zeros")));
            }
            this.homes[symbol] = home;
        }
        Ok(this)
    }

    fn home(&mut self, class: Class, info: &'a SymbolInfo, apart: bool) -> SectionId {
        let id = match &info.section {
            Some(name) => {
                self.named(self.format.class_of_name(name).unwrap_or(class), name.to_vec(), info.comdat.as_deref())
            }
            // The linker keeps or drops whole sections.
            None => self.owned(class, info, apart || info.retain),
        };
        let section = &mut self.sections[id];
        if info.section.is_some() && section.class.is_plain() {
            section.traits |= class.traits().0;
        }
        if info.retain {
            section.traits |= Traits::RETAINED;
        }
        id
    }

    fn owned(&mut self, class: Class, owner: &'a SymbolInfo, apart: bool) -> SectionId {
        if (!apart && owner.comdat.is_none()) || class.traits().1 != 0 || !self.format.has_groups() {
            return self.plain(class);
        }
        self.named(class, self.format.own_section_name(class, owner.name()), owner.comdat.as_deref())
    }

    /// The section for data of a function, which the linker must be able to drop with that function.
    pub fn beside(&mut self, class: Class, function: Symbol) -> SectionId {
        self.owned(class, &self.unit.globals.symbols[function], self.unit.function_sections)
    }

    /// The stack maps of all functions must end up in one section, so here they are apart only by their groups.
    pub fn stack_maps(&mut self, function: Symbol) -> SectionId {
        let group = self.unit.globals.symbols[function].comdat.as_deref();
        self.named(Class::StackMaps, self.format.section_name(Class::StackMaps), group)
    }

    pub fn plain(&mut self, class: Class) -> SectionId {
        if let Some(&(_, id)) = self.plain.iter().find(|&&(known, _)| known == class) {
            return id;
        }
        let id = self.named(class, self.format.section_name(class), None);
        self.plain.push((class, id));
        id
    }

    /// The constructors and destructors, each with its section.
    pub fn initializers(&mut self) -> Vec<(SectionId, Symbol)> {
        let globals = self.unit.globals;
        let tagged = |class, list: &'a [Initializer]| list.iter().map(move |entry| (class, entry));
        let mut entries: Vec<_> = tagged(Class::Constructors, &globals.constructors)
            .chain(tagged(Class::Destructors, &globals.destructors))
            .collect();
        if !self.format.has_groups() {
            // They share one section, whose order the linker keeps.
            entries.sort_by_key(|(_, entry)| entry.priority);
        }
        entries
            .into_iter()
            .map(|(class, entry)| {
                let name = match entry.priority {
                    DEFAULT_PRIORITY => self.format.section_name(class),
                    priority => self.format.priority_section_name(class, priority),
                };
                let group = entry.associated.and_then(|symbol| globals.symbols[symbol].comdat.as_deref());
                (self.named(class, name, group), entry.function)
            })
            .collect()
    }

    pub fn named(&mut self, class: Class, name: Vec<u8>, group: Option<&'a [u8]>) -> SectionId {
        let (traits, entry_size) = class.traits();
        let group = group.filter(|_| self.format.has_groups());
        let id = *self.by_name.entry((name, group)).or_insert_with_key(|(name, _)| {
            self.sections.push(Section { name: name.clone(), group, class, traits, entry_size })
        });
        let section = &mut self.sections[id];
        if section.entry_size != 0 && section.class != class {
            (section.traits, section.entry_size) = (traits, 0);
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
