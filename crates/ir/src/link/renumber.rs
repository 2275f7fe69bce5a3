//! Moves bodies and data from one module's tables to another's: symbols, alias tags, files and debug entries.

use crate::debug::{Datum, Descriptions, EntryId, Part, Term, dw};
use crate::{AccessFacts, AliasTag, AliasTagInfo, AliasType, AliasTypeInfo, Function, Module, Op, Symbol, Value};
use chordal_base::Table;
use chordal_base::symbol::{Clause, Data, SymbolKind};
use hashbrown::HashMap;
use std::path::Path;

/// `NONE` for a symbol that is not taken.
type Numbers = Table<Symbol, Symbol>;

/// The entries that modules share if they are equal. Two alias types are the same if their names and members are, which
/// is how C's `int` is one type in all files.
pub(super) struct Interned {
    types: HashMap<AliasTypeInfo, AliasType>,
    tags: HashMap<AliasTagInfo, AliasTag>,
    files: HashMap<String, u32>,
}

impl Interned {
    pub fn of(module: &mut Module) -> Interned {
        let mut interned = Interned { types: HashMap::new(), tags: HashMap::new(), files: HashMap::new() };
        // Equal types must be one here too, or those of another module would be taken for the first of them alone.
        let mut same = Table::<AliasType, AliasType>::default();
        for ty in module.alias_types.keys() {
            let info = &mut module.alias_types[ty];
            info.members.iter_mut().for_each(|member| member.1 = same[member.1]);
            same.push(*interned.types.entry(info.clone()).or_insert(ty));
        }
        for tag in module.alias_tags.keys() {
            let info = &mut module.alias_tags[tag];
            *info = AliasTagInfo { base: same[info.base], access: same[info.access], ..*info };
            interned.tags.insert(*info, tag);
        }
        interned.files.extend(module.files.iter().cloned().zip(0..));
        interned
    }
}

pub(super) fn kind(kind: SymbolKind, symbols: &Numbers) -> SymbolKind {
    match kind {
        SymbolKind::Function | SymbolKind::Variable => kind,
        SymbolKind::Alias { target, offset } => SymbolKind::Alias { target: symbols[target], offset },
        SymbolKind::Indirect { resolver } => SymbolKind::Indirect { resolver: symbols[resolver] },
        SymbolKind::Label { function } => SymbolKind::Label { function: symbols[function] },
    }
}

pub(super) fn data(mut data: Data, symbols: &Numbers) -> Data {
    for address in &mut data.addresses {
        address.target = symbols[address.target];
        address.minus = address.minus.map(|minus| symbols[minus]);
    }
    data
}

/// Bytes whose place depends on a symbol that is not taken are nowhere.
fn part<Leaf>(part: &mut Part<Leaf>, symbols: &Numbers) {
    for term in &mut part.terms {
        if let Term::Address(symbol, _) = term {
            *symbol = symbols[*symbol];
        }
    }
    if part.terms.iter().any(|term| matches!(term, Term::Address(Symbol::NONE, _))) {
        part.terms.clear();
    }
}

/// The way from one module to another. Alias types and files move when they are first named.
pub(super) struct Renumbering<'a> {
    from: &'a Module,
    to: &'a mut Module,
    interned: &'a mut Interned,
    symbols: &'a Numbers,
    types: HashMap<AliasType, AliasType>,
    tags: HashMap<AliasTag, AliasTag>,
    files: Vec<Option<u32>>,
    /// What is added to the number of each entry but the unit; none if debug information is left behind.
    entry_shift: Option<u32>,
}

impl<'a> Renumbering<'a> {
    pub fn new(
        from: &'a Module,
        symbols: &'a Numbers,
        keeps_debug: bool,
        to: &'a mut Module,
        interned: &'a mut Interned,
    ) -> Renumbering<'a> {
        let (types, tags, files) = (HashMap::new(), HashMap::new(), vec![None; from.files.len()]);
        let mut renumbering = Renumbering { from, to, interned, symbols, types, tags, files, entry_shift: None };
        if let Some(descriptions) = from.descriptions.as_ref().filter(|_| keeps_debug) {
            renumbering.move_entries(descriptions);
        }
        renumbering
    }

    pub fn function(&mut self, mut function: Function) -> Function {
        let symbols = self.symbols;
        let rename = |symbol: &mut Symbol| *symbol = symbols[*symbol];
        rename(&mut function.symbol);
        function.personality.iter_mut().for_each(rename);
        function.labels.iter_mut().for_each(|label| rename(&mut label.0));
        for clause in function.handlers.iter_mut().flat_map(|handler| &mut handler.clauses) {
            match clause {
                Clause::Catch(caught) => caught.iter_mut().for_each(rename),
                Clause::Filter(allowed) => allowed.iter_mut().for_each(rename),
            }
        }
        self.nodes(&mut function);
        self.debug(&mut function);
        function
    }

    fn nodes(&mut self, function: &mut Function) {
        let records = std::mem::take(&mut function.records);
        for value in function.nodes.keys() {
            let node = function[value];
            if matches!(node.op, Op::GlobalAddr | Op::TlsAddr | Op::TypeId) && node.symbol() != Symbol::NONE {
                function.nodes[value].words[2] = Value(self.symbols[node.symbol()].0);
            } else if node.op.has_access() {
                let facts = records.facts_of(node.access());
                function.set_facts(value, AccessFacts { tag: facts.tag.map(|tag| self.tag(tag)), ..facts });
            }
        }
    }

    // Alias tags.

    fn tag(&mut self, tag: AliasTag) -> AliasTag {
        if let Some(&known) = self.tags.get(&tag) {
            return known;
        }
        let old = self.from.alias_tags[tag];
        let info = AliasTagInfo { base: self.alias_type(old.base), access: self.alias_type(old.access), ..old };
        let new = *self.interned.tags.entry(info).or_insert_with(|| self.to.alias_tags.push(info));
        self.tags.insert(tag, new);
        new
    }

    /// Members move before their record, without recursion, since types nest to any depth.
    fn alias_type(&mut self, wanted: AliasType) -> AliasType {
        let mut work = vec![wanted];
        while let Some(&ty) = work.last() {
            if self.types.contains_key(&ty) {
                work.pop();
                continue;
            }
            let (old, waiting) = (&self.from.alias_types[ty], work.len());
            work.extend(old.members.iter().map(|member| member.1).filter(|member| !self.types.contains_key(member)));
            if work.len() == waiting {
                let members = old.members.iter().map(|&(offset, member)| (offset, self.types[&member])).collect();
                let new = self.interned.types.entry(AliasTypeInfo { name: old.name.clone(), members });
                self.types.insert(ty, *new.or_insert_with_key(|info| self.to.alias_types.push(info.clone())));
            }
        }
        self.types[&wanted]
    }

    // Debug information.

    fn file(&mut self, file: u32) -> u32 {
        *self.files[file as usize].get_or_insert_with(|| {
            let mut name = self.from.files[file as usize].clone();
            // A relative name starts from its own unit's directory.
            if let Some(theirs) = directory(self.from).filter(|&theirs| Some(theirs) != directory(self.to)) {
                name = Path::new(&*String::from_utf8_lossy(theirs)).join(name).to_string_lossy().into_owned();
            }
            *self.interned.files.entry(name).or_insert_with_key(|name| {
                self.to.files.push(name.clone());
                self.to.files.len() as u32 - 1
            })
        })
    }

    fn entry(&self, entry: EntryId) -> EntryId {
        match entry {
            EntryId::NONE | Descriptions::UNIT => entry,
            _ => self.entry_shift.map_or(EntryId::NONE, |shift| EntryId(entry.0 + shift)),
        }
    }

    /// All entries join the one unit, which is described by the first module that has any.
    fn move_entries(&mut self, theirs: &Descriptions) {
        let is_first = self.to.descriptions.is_none();
        self.entry_shift = Some(self.to.descriptions.get_or_insert_default().entries().len() as u32 - 1);
        for (old, entry) in theirs.entries().iter().skip(usize::from(!is_first)) {
            let (new, parent) = (self.entry(old), self.entry(entry.parent));
            if old != Descriptions::UNIT {
                self.to.descriptions.get_or_insert_default().push(entry.tag, parent);
            }
            for (name, datum) in &entry.attributes {
                let datum = self.datum(datum.clone());
                self.to.descriptions.get_or_insert_default().set(new, *name, datum);
            }
        }
    }

    fn datum(&mut self, mut datum: Datum) -> Datum {
        match &mut datum {
            Datum::Entry(entry) => *entry = self.entry(*entry),
            Datum::File(file) => *file = self.file(*file),
            Datum::Place(parts) => parts.iter_mut().for_each(|each| part(each, self.symbols)),
            Datum::Flag | Datum::Unsigned(_) | Datum::Signed(_) | Datum::Text(_) | Datum::Bytes(_) => {}
        }
        datum
    }

    fn debug(&mut self, function: &mut Function) {
        if self.entry_shift.is_none() {
            function.strip_debug();
        }
        for location in function.locations.values_mut() {
            location.file = self.file(location.file);
            location.scope = self.entry(location.scope);
        }
        for shadowed in &mut function.shadows.described {
            shadowed.variable = self.entry(shadowed.variable);
        }
        let Some(notes) = &mut function.debug else { return };
        notes.subprogram = self.entry(notes.subprogram);
        for binding in notes.marks.values_mut().iter_mut().flatten().filter_map(|mark| mark.binding.as_mut()) {
            binding.variable = self.entry(binding.variable);
            part(&mut binding.part, self.symbols);
        }
    }
}

fn directory(module: &Module) -> Option<&[u8]> {
    match module.descriptions.as_ref()?[Descriptions::UNIT].get(dw::DW_AT_comp_dir)? {
        Datum::Text(name) => Some(name),
        _ => None,
    }
}
