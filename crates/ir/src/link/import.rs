//! Copies the bodies of a library's functions into a module that calls them, so that they can be inlined.
//!
//! The library itself is part of the program once, elsewhere. So a copy of a public definition is
//! `available_externally`: a call that is not inlined goes to the real one. What is internal to the library has no
//! name out here, and so must come along as a second definition. That is wrong for a variable that is written, and for
//! anything whose address may be compared. A function that needs such a thing is not copied.

use super::{Input, LinkError, Linker, resolve};
use crate::{AddressUse, Declaration, Effects, Function, Inlining, Module, Symbol};
use chordal_base::Table;
use chordal_base::symbol::{Data, Linkage, SymbolInfo, SymbolKind, TlsModel, Visibility};
use hashbrown::HashSet;
use indexmap::IndexMap;

/// A function of more nodes is next to never inlined, and would only take the optimiser's time. The limit is halved for
/// the callees of a copy, and so on, which keeps the copies from spreading through the library.
const MOST_NODES: usize = 512;

#[derive(Clone, Copy)]
enum Definition<'a> {
    Function(&'a Function),
    Variable(&'a Data),
}

/// A symbol of the library that the module names, or that a copy might.
#[derive(Default)]
struct Reached<'a> {
    most_nodes: usize,
    /// None unless it may be copied.
    definition: Option<Definition<'a>>,
    names: Vec<Symbol>,
    named_by: Vec<Symbol>,
}

struct Search<'a> {
    library: &'a Module,
    definitions: Table<Symbol, Option<Definition<'a>>>,
    reached: IndexMap<Symbol, Reached<'a>, hashbrown::DefaultHashBuilder>,
    /// Those that some definition does more with than to call them or to load from them.
    addressed: HashSet<Symbol>,
}

impl Linker<'_> {
    /// Adds copies of what this module names and `library` defines. After an error, nothing has been added.
    pub fn import(&mut self, library: &Module) -> Result<(), LinkError> {
        let theirs = &library.globals.symbols;
        let undefined =
            self.module.globals.symbols.iter().filter(|(_, info)| !info.defined && !info.is_weak_reference());
        let wanted: Vec<_> =
            undefined.filter_map(|(_, info)| theirs.find(info.name())).filter(|&it| !theirs[it].is_local()).collect();
        let mut search = Search::new(library);
        search.reach(&wanted);
        search.rule_out();
        let keeps_debug = self.module.descriptions.is_some();
        let input = Input { keeps_debug, ..search.take(wanted) };
        let has_code = !input.functions.is_empty();
        self.absorb(input, "")?;
        if has_code {
            self.module.globals.protections &= library.globals.protections;
            self.module.globals.executable_stack |= library.globals.executable_stack;
        }
        Ok(())
    }
}

impl<'a> Search<'a> {
    fn new(library: &'a Module) -> Search<'a> {
        let mut definitions = Table::from(vec![None; library.globals.symbols.len()]);
        for function in &library.functions {
            definitions[function.symbol] = Some(Definition::Function(function));
        }
        for (symbol, data) in &library.globals.variables {
            definitions[*symbol] = Some(Definition::Variable(data));
        }
        Search { library, definitions, reached: IndexMap::default(), addressed: HashSet::new() }
    }

    fn info(&self, symbol: Symbol) -> &'a SymbolInfo {
        &self.library.globals.symbols[symbol]
    }

    /// Goes breadth first, so that a symbol is first reached with nearly its highest limit.
    fn reach(&mut self, wanted: &[Symbol]) {
        self.reached
            .extend(wanted.iter().map(|&symbol| (symbol, Reached { most_nodes: MOST_NODES, ..Reached::default() })));
        let mut next = 0;
        while let Some((&symbol, &Reached { most_nodes, .. })) = self.reached.get_index(next) {
            next += 1;
            let Some(definition) = self.candidate(symbol, most_nodes) else { continue };
            let names = self.names(definition);
            for &named in &names {
                let most_nodes = if self.info(named).is_local() { most_nodes } else { most_nodes / 2 };
                self.reached.entry(named).or_insert(Reached { most_nodes, ..Reached::default() }).named_by.push(symbol);
            }
            let reached = &mut self.reached[&symbol];
            reached.definition = Some(definition);
            reached.names = names;
        }
    }

    /// The definition of a symbol, if it is worth copying and nothing about itself forbids that.
    fn candidate(&self, symbol: Symbol, most_nodes: usize) -> Option<Definition<'a>> {
        let (info, definition) = (self.info(symbol), self.definitions[symbol]?);
        let suits = match definition {
            Definition::Function(function) if !function.labels.is_empty() => false,
            Definition::Function(function) if info.is_local() || function.inlining == Inlining::Always => true,
            Definition::Function(function) => {
                function.inlining != Inlining::Never
                    && !function.effects.contains(Effects::COLD)
                    && function.nodes.len() <= most_nodes
            }
            // A table of addresses would bring all that it names, for the little that a constant index might gain.
            Definition::Variable(data) => {
                let is_small = data.addresses.is_empty() && data.size <= most_nodes as u64;
                info.constant && info.tls.is_none() && (info.is_local() || is_small)
            }
        };
        (suits && info.is_final() && info.section.is_none() && !info.used).then_some(definition)
    }

    /// The symbols that a definition names. Notes those whose addresses it may show.
    fn names(&mut self, definition: Definition<'_>) -> Vec<Symbol> {
        match definition {
            Definition::Function(function) => {
                function.for_each_address_use(|symbol, user| {
                    if user == AddressUse::Other {
                        self.addressed.insert(symbol);
                    }
                });
                function.named_symbols().collect()
            }
            Definition::Variable(data) => {
                let named = data.addresses.iter().flat_map(|address| address.minus.into_iter().chain([address.target]));
                self.addressed.extend(named.clone());
                named.collect()
            }
        }
    }

    /// Withdraws each definition that needs an internal one which cannot be had twice.
    fn rule_out(&mut self) {
        let is_unique = |&(&symbol, reached): &(&Symbol, &Reached<'_>)| {
            let info = self.info(symbol);
            let shows_address = info.kind != SymbolKind::Function || self.addressed.contains(&symbol);
            info.is_local() && (reached.definition.is_none() || (shows_address && !info.unnamed_address))
        };
        let mut work: Vec<_> = self.reached.iter().filter(is_unique).map(|(&symbol, _)| symbol).collect();
        while let Some(symbol) = work.pop() {
            let is_local = self.info(symbol).is_local();
            let reached = &mut self.reached[&symbol];
            reached.definition = None;
            if is_local {
                work.append(&mut reached.named_by);
            }
        }
    }

    /// The copies that `wanted` leads to, and references to the rest that they name.
    fn take(&self, mut wanted: Vec<Symbol>) -> Input<'a> {
        let (symbols, functions, variables, declarations) = Default::default();
        let mut input = Input { from: self.library, symbols, functions, variables, declarations, keeps_debug: false };
        let mut taken = HashSet::new();
        while let Some(symbol) = wanted.pop() {
            if !taken.insert(symbol) {
                continue;
            }
            let reached = &self.reached[&symbol];
            input.symbols.push((symbol, as_imported(self.info(symbol), reached.definition.is_some())));
            match (reached.definition, self.definitions[symbol]) {
                (Some(Definition::Function(function)), _) => input.functions.push(function.clone()),
                (Some(Definition::Variable(data)), _) => input.variables.push((symbol, data.clone())),
                (None, Some(Definition::Function(Function { signature, effects, .. }))) => {
                    // A definition that another may replace promises nothing.
                    let effects = if self.info(symbol).is_final() { *effects } else { Effects::empty() };
                    input.declarations.push(Declaration { symbol, signature: signature.clone(), effects });
                }
                (None, _) => {}
            }
            if reached.definition.is_some() {
                wanted.extend(&reached.names);
            }
        }
        input.declarations.extend(self.library.declarations.iter().filter(|it| taken.contains(&it.symbol)).cloned());
        input
    }
}

/// A symbol of the library as another module sees it, which may end up in another linked file.
fn as_imported(own: &SymbolInfo, is_copied: bool) -> SymbolInfo {
    let mut info = own.clone();
    info.comdat = None;
    if own.is_local() {
        return info;
    }
    if is_copied {
        info.linkage = Linkage::AvailableExternally;
    } else if own.defined {
        resolve::undefine(&mut info);
    }
    info.visibility = Visibility::Default;
    info.dso_local = false;
    info.tls = info.tls.map(|_| TlsModel::GeneralDynamic);
    info
}
