//! What a name means when several modules have it. The rules are those of ELF's linkers.

use super::{LinkError, Linker, Place};
use crate::{Function, Module, Symbol};
use chordal_base::symbol::{Data, Linkage, SymbolInfo, SymbolKind, Symbols, TlsModel, Visibility};
use hashbrown::{HashMap, HashSet};

type Words = HashSet<Box<[u8]>>;

/// Of two symbols of one name the stronger wins, and of two equals the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Undefined,
    /// Only for the optimiser to look at.
    Copy,
    Weak,
    Common,
    Strong,
}

fn strength(info: &SymbolInfo) -> Strength {
    match info.linkage {
        _ if !info.defined => Strength::Undefined,
        Linkage::AvailableExternally => Strength::Copy,
        Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnce | Linkage::LinkOnceOdr => Strength::Weak,
        Linkage::Common => Strength::Common,
        Linkage::External | Linkage::Internal | Linkage::Private => Strength::Strong,
    }
}

/// Leaves only a reference to whatever else has the symbol's name.
pub(super) fn undefine(info: &mut SymbolInfo) {
    info.kind = if info.kind == SymbolKind::Variable { SymbolKind::Variable } else { SymbolKind::Function };
    info.defined = false;
    info.linkage = Linkage::External;
    info.used = false;
    info.retain = false;
    info.dll.take_if(|dll| *dll == crate::symbol::DllStorage::Export);
    info.section = None;
    info.zero_fill = false;
    info.comdat = None;
    info.prefix = None;
}

pub(super) fn groups<'a>(symbols: impl Iterator<Item = &'a SymbolInfo>) -> impl Iterator<Item = Box<[u8]>> {
    symbols.filter(|info| info.defined).filter_map(|info| info.comdat.clone())
}

pub(super) fn words_of_assembly(format: crate::ObjectFormat, outside_functions: &str, functions: &[Function]) -> Words {
    let inline = functions.iter().flat_map(|function| &function.asms).map(|asm| &asm.template[..]);
    let separates = |letter: char| letter.is_ascii() && !letter.is_ascii_alphanumeric() && !"_.".contains(letter);
    let words = inline.chain([outside_functions]).flat_map(|text| text.split(separates));
    words.filter(|word| !word.is_empty()).map(|word| format.symbol_named(word.as_bytes()).into()).collect()
}

pub(super) fn sizes_of_commons(variables: &[(Symbol, Data)], from: &Module) -> HashMap<Symbol, u64> {
    let commons = variables.iter().filter(|(symbol, _)| from.globals.symbols[*symbol].linkage == Linkage::Common);
    commons.map(|(symbol, data)| (*symbol, data.size)).collect()
}

/// A name like `name` that is not in use. `count` is how many have been tried so far.
fn fresh_name(name: &[u8], count: &mut u32, is_taken: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    loop {
        *count += 1;
        let fresh = [name, format!(".{count}").as_bytes()].concat();
        if !is_taken(&fresh) {
            return fresh;
        }
    }
}

/// An alias stays with its target's body even if another definition takes that one's name. So such a body gets a
/// private name, and its own becomes one more alias.
pub(super) fn detach_alias_targets(module: &mut Module) {
    let symbols = &mut module.globals.symbols;
    let (mut bodies, mut count) = (HashMap::new(), 0);
    for alias in (0..symbols.len() as u32).map(Symbol) {
        let mut kind = symbols[alias].kind;
        let (SymbolKind::Alias { target, .. } | SymbolKind::Indirect { resolver: target }) = &mut kind else {
            continue;
        };
        if matches!(symbols[*target].linkage, Linkage::Weak | Linkage::LinkOnce) {
            *target = *bodies.entry(*target).or_insert_with(|| detach(symbols, *target, &mut count));
            symbols.info_mut(alias).kind = kind;
        }
    }
    if bodies.is_empty() {
        return;
    }
    let moved = |symbol: &mut Symbol| *symbol = bodies.get(symbol).copied().unwrap_or(*symbol);
    for function in &mut module.functions {
        moved(&mut function.symbol);
        for &(label, _) in &function.labels {
            symbols.info_mut(label).kind = SymbolKind::Label { function: function.symbol };
        }
    }
    for (symbol, data) in &mut module.globals.variables {
        let owner = *symbol;
        moved(symbol);
        data.addresses.iter_mut().filter(|it| it.minus == Some(owner)).for_each(|it| it.minus = Some(*symbol));
    }
}

/// Gives the private symbol that takes over a definition.
fn detach(symbols: &mut Symbols, symbol: Symbol, count: &mut u32) -> Symbol {
    let info = symbols[symbol].clone();
    let name = fresh_name(info.name(), count, |name| symbols.find(name).is_some());
    let body = symbols.declare(&name, info.kind);
    symbols.replace(body, info);
    let private = symbols.info_mut(body);
    private.linkage = Linkage::Private;
    private.visibility = Visibility::Default;
    let alias = symbols.info_mut(symbol);
    alias.kind = SymbolKind::Alias { target: body, offset: 0 };
    alias.prefix = None;
    body
}

impl Linker<'_> {
    /// Makes a symbol of another module what it has to be in this one.
    pub(super) fn adapt(&self, info: &mut SymbolInfo, from: &Module) {
        if info.defined && info.comdat.as_ref().is_some_and(|group| self.groups.contains(group)) {
            if info.is_local() {
                // Only its group names it, so it is dropped as dead.
                (info.comdat, info.used, info.retain) = (None, false, false);
            } else {
                undefine(info);
            }
        }
        if self.module.shared_library && !from.shared_library {
            info.dso_local &= info.is_local();
            info.tls = info.tls.map(|_| TlsModel::GeneralDynamic);
        }
    }

    /// Fails if a symbol cannot join this module. `spelled` has the words of its own module's assembly.
    pub(super) fn check(&self, theirs: &SymbolInfo, spelled: &Words) -> Result<(), LinkError> {
        let (symbols, name) = (&self.module.globals.symbols, theirs.name());
        let Some(ours) = symbols.find(name).map(|symbol| &symbols[symbol]) else { return Ok(()) };
        let problem = if ours.is_local() || theirs.is_local() {
            if (ours.is_local() && !self.spelled.contains(name)) || (theirs.is_local() && !spelled.contains(name)) {
                return Ok(());
            }
            "is internal to one module and names something else in another, but assembly needs that name"
        } else if strength(ours) == Strength::Strong && strength(theirs) == Strength::Strong {
            "is defined in two modules"
        } else if ours.tls.is_some() != theirs.tls.is_some() {
            "is thread-local in one module, but not in another"
        } else {
            return Ok(());
        };
        Err(LinkError(format!("`{}` {problem}", theirs.display_name())))
    }

    /// The symbol of this module that stands for one of another. An internal symbol gives way to any other of its name.
    pub(super) fn enter(&mut self, theirs: &SymbolInfo, spelled: &Words, from: &Module) -> Symbol {
        let (symbols, name) = (&mut self.module.globals.symbols, theirs.name());
        let kind = if theirs.kind == SymbolKind::Variable { SymbolKind::Variable } else { SymbolKind::Function };
        if let Some(ours) = symbols.find(name) {
            if !symbols[ours].is_local() && !theirs.is_local() {
                return ours;
            }
            let is_taken = |name: &[u8]| {
                symbols.find(name).is_some() || from.globals.symbols.find(name).is_some() || self.spelled.contains(name)
            };
            let fresh = fresh_name(name, &mut self.renamed, is_taken);
            if theirs.is_local() && !spelled.contains(name) {
                return add(symbols, &fresh, kind, theirs);
            }
            symbols.rename(ours, &fresh);
        }
        add(symbols, name, kind, theirs)
    }

    /// Joins what another module says of a symbol to what is known of it. Returns whether its definition is now the one.
    pub(super) fn resolve(&mut self, symbol: Symbol, theirs: SymbolInfo, common_size: Option<u64>) -> bool {
        let ours = self.module.globals.symbols[symbol].clone();
        let wins = match (self.places[symbol], common_size) {
            (Place::Variable(at), Some(size)) if ours.linkage == Linkage::Common => {
                size > self.module.globals.variables[at].1.size
            }
            _ => strength(&theirs) > strength(&ours),
        };
        if wins {
            self.places[symbol] = Place::None;
        }
        let joined = if wins { join(theirs, &ours) } else { join(ours, &theirs) };
        self.module.globals.symbols.replace(symbol, joined);
        wins
    }
}

/// Adds a symbol that is not defined yet, and otherwise agrees with `like`, so that joining the two changes nothing.
fn add(symbols: &mut Symbols, name: &[u8], kind: SymbolKind, like: &SymbolInfo) -> Symbol {
    let symbol = symbols.declare(name, kind);
    symbols.replace(symbol, like.clone());
    let info = symbols.info_mut(symbol);
    info.kind = kind;
    info.defined = false;
    symbol
}

/// The winner keeps its definition, but must also serve the module that has lost.
fn join(mut winner: SymbolInfo, loser: &SymbolInfo) -> SymbolInfo {
    let narrowness = |visibility| match visibility {
        Visibility::Default => 0,
        Visibility::Protected => 1,
        Visibility::Hidden => 2,
    };
    winner.visibility = std::cmp::max_by_key(winner.visibility, loser.visibility, |&each| narrowness(each));
    winner.unnamed_address &= loser.unnamed_address;
    winner.used |= loser.used;
    winner.retain |= loser.retain;
    winner.dll = winner.dll.or(loser.dll.filter(|_| loser.defined == winner.defined));
    winner.objection = winner.objection.or_else(|| loser.objection.clone());
    if !winner.defined || winner.section.is_none() {
        // The loser's code may count on its alignment. In a section of the user's, more would leave gaps.
        winner.align = winner.align.max(loser.align);
    }
    // What the loser would have exported must not be dropped for being unused.
    let must_stay = loser.defined && matches!(loser.linkage, Linkage::Weak | Linkage::WeakOdr);
    winner.linkage = match winner.linkage {
        Linkage::LinkOnce if must_stay => Linkage::Weak,
        Linkage::LinkOnceOdr if must_stay => Linkage::WeakOdr,
        Linkage::Weak if !winner.defined && loser.linkage != Linkage::Weak => Linkage::External,
        linkage => linkage,
    };
    if strength(&winner) <= Strength::Copy {
        winner.dso_local &= loser.dso_local;
        winner.tls = winner.tls.min(loser.tls);
    }
    if !winner.defined {
        winner.constant &= loser.constant;
    }
    winner
}
