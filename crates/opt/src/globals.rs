//! Facts about a whole module: which symbols are needed, and which variables never change.
//!
//! `dead-globals` marks from the symbols that the outside can reach, and removes the rest. `module-facts` takes a local
//! variable that is only ever loaded from for a constant, which `simplify` then folds.
//!
//! ```text
//! func @unused() internal { .. }    =>    %n: i32 = const 9
//! data @limit internal = i32 9
//! %n: i32 = load @limit
//! ```

use chordal_base::symbol::{Linkage, SymbolInfo, SymbolKind};
use chordal_base::{Groups, Table};
use chordal_ir::{AddressUse, Declaration, Module, Symbol};
use hashbrown::HashMap;

/// Adds each pair of a definition and a symbol that it names other than in code.
fn add_edges(module: &Module, edges: &mut Vec<(Symbol, Symbol)>) {
    for (symbol, data) in &module.globals.variables {
        edges.extend(
            data.addresses
                .iter()
                .flat_map(|address| address.minus.into_iter().chain([address.target]))
                .map(|named| (*symbol, named)),
        );
    }
    // The members of a COMDAT group stay or go together, so each names its neighbours.
    let mut groups: HashMap<&[u8], Symbol> = HashMap::new();
    for (symbol, info) in module.globals.symbols.iter().filter(|(_, info)| info.defined) {
        if let SymbolKind::Alias { target, .. }
        | SymbolKind::Indirect { resolver: target }
        | SymbolKind::Label { function: target } = info.kind
        {
            edges.push((symbol, target));
        }
        if let Some(other) = info.comdat.as_deref().and_then(|name| groups.insert(name, symbol)) {
            edges.extend([(symbol, other), (other, symbol)]);
        }
    }
}

/// Whether a definition may go if nothing in the module names it.
fn is_discardable(info: &SymbolInfo) -> bool {
    use Linkage::*;
    matches!(info.linkage, Internal | Private | LinkOnce | LinkOnceOdr | AvailableExternally) && !info.used
}

/// Which symbols the outside can reach, and the symbols that each of those names. After inlining most functions are
/// not among them, and their code is never looked at.
fn find_needed(module: &Module) -> (Table<Symbol, bool>, Groups<Symbol, Symbol>) {
    let globals = &module.globals;
    let (mut edges, mut named_by) = (Vec::new(), Groups::default());
    add_edges(module, &mut edges);
    named_by.collect(globals.symbols.len(), edges.iter().copied());
    let mut bodies = Table::from(vec![None; globals.symbols.len()]);
    module.functions.iter().for_each(|function| bodies[function.symbol] = Some(function));

    let mut needed = Table::from(vec![false; globals.symbols.len()]);
    let mut work: Vec<_> =
        globals.symbols.iter().filter(|(_, info)| !is_discardable(info)).map(|each| each.0).collect();
    for initializer in globals.constructors.iter().chain(&globals.destructors) {
        work.extend(initializer.associated.into_iter().chain([initializer.function]));
    }
    let mut in_code = Vec::new();
    while let Some(symbol) = work.pop() {
        if !std::mem::replace(&mut needed[symbol], true) {
            work.extend(&named_by[symbol]);
            if let Some(function) = bodies[symbol] {
                function.named_symbols().for_each(|named| {
                    work.push(named);
                    in_code.push((symbol, named));
                });
            }
        }
    }
    named_by.collect(globals.symbols.len(), in_code.iter().chain(&edges).copied());
    (needed, named_by)
}

fn remove(module: &mut Module, keeps_variables: bool) -> Groups<Symbol, Symbol> {
    let (mut needed, named_by) = find_needed(module);
    if keeps_variables {
        // Their places are in use, but they must not hold on to what they name.
        for (_, data) in module.globals.variables.iter_mut().filter(|variable| !needed[variable.0]) {
            data.addresses.clear();
        }
        module.globals.variables.iter().for_each(|variable| needed[variable.0] = true);
    }
    module.functions.retain(|function| needed[function.symbol]);
    module.globals.variables.retain(|variable| needed[variable.0]);
    for symbol in needed.keys().filter(|&symbol| !needed[symbol]) {
        let info = module.globals.symbols.info_mut(symbol);
        (info.defined, info.comdat, info.linkage) = (false, None, Linkage::External);
        if !matches!(info.kind, SymbolKind::Function) {
            info.kind = SymbolKind::Variable;
        }
    }
    named_by
}

/// Removes the functions that nothing needs, and keeps the variables in their places. Inlining is over, so that includes
/// the bodies that were only there for it, and whatever only they name.
pub(crate) fn remove_unused_functions(module: &mut Module) {
    let symbols = &mut module.globals.symbols;
    for copy in module.functions.extract_if(.., |function| {
        let info = symbols.info_mut(function.symbol);
        let is_copy = info.linkage == Linkage::AvailableExternally && function.labels.is_empty();
        if is_copy {
            (info.defined, info.linkage) = (false, Linkage::External);
        }
        is_copy
    }) {
        module.declarations.push(Declaration { symbol: copy.symbol, signature: copy.signature, effects: copy.effects });
    }
    remove(module, true);
}

/// Removes the definitions that nothing needs. Their symbols stay behind, undefined.
///
/// Returns the symbols that each definition names.
pub(crate) fn remove_unused(module: &mut Module) -> Groups<Symbol, Symbol> {
    remove(module, false)
}

/// What the code of a module does with the address of a symbol.
#[derive(Clone, Copy, Default)]
pub(crate) struct AddressUses {
    /// One for each call, and two for each other use.
    references: u32,
    /// It is used for more than plain loads.
    is_exposed: bool,
}

pub(crate) fn find_address_uses(module: &Module) -> Table<Symbol, AddressUses> {
    let mut all = Table::from(vec![AddressUses::default(); module.globals.symbols.len()]);
    for function in &module.functions {
        function.for_each_address_use(|symbol, user| {
            all[symbol].references += if user == AddressUse::Call { 1 } else { 2 };
            all[symbol].is_exposed |= user != AddressUse::PlainLoad;
        });
    }
    all
}

/// How many calls name each symbol, plus two for each other kind of reference.
pub(crate) fn count_references(
    module: &Module,
    uses: &Table<Symbol, AddressUses>,
    named_by: &Groups<Symbol, Symbol>,
) -> Table<Symbol, u32> {
    let mut counts = Table::from(uses.values().iter().map(|uses| uses.references).collect::<Vec<_>>());
    for (symbol, _) in
        module.globals.symbols.iter().filter(|(_, info)| info.defined && info.kind != SymbolKind::Function)
    {
        named_by[symbol].iter().for_each(|&named| counts[named] += 2);
    }
    counts
}

/// The variables whose contents are final: constants, and local variables that are only ever loaded from.
pub(crate) fn find_constants(module: &Module, uses: &Table<Symbol, AddressUses>) -> Table<Symbol, Option<u32>> {
    let symbols = &module.globals.symbols;
    let mut may_change = Table::from(
        symbols
            .iter()
            .map(|(_, info)| !info.is_local() || info.used || info.tls.is_some() || info.section.is_some())
            .collect::<Vec<_>>(),
    );
    uses.iter().for_each(|(symbol, uses)| may_change[symbol] |= uses.is_exposed);
    module
        .globals
        .variables
        .iter()
        .flat_map(|(_, data)| &data.addresses)
        .for_each(|address| may_change[address.target] = true);
    for (_, info) in symbols.iter() {
        if let SymbolKind::Alias { target, .. } = info.kind {
            may_change[target] = true;
        }
    }
    places_of_constants(module, |symbol| !may_change[symbol])
}

/// The variables that are declared constant. No function has to be looked at for these.
pub(crate) fn find_declared_constants(module: &Module) -> Table<Symbol, Option<u32>> {
    places_of_constants(module, |_| false)
}

fn places_of_constants(module: &Module, is_unchanged: impl Fn(Symbol) -> bool) -> Table<Symbol, Option<u32>> {
    let symbols = &module.globals.symbols;
    let mut constants = Table::from(vec![None; symbols.len()]);
    for (&(symbol, _), index) in module.globals.variables.iter().zip(0..) {
        if (symbols[symbol].constant || is_unchanged(symbol)) && symbols[symbol].is_final() {
            constants[symbol] = Some(index);
        }
    }
    constants
}

/// The size of each variable whose definition is final.
pub(crate) fn find_sizes(module: &Module) -> Table<Symbol, Option<u64>> {
    let mut sizes = Table::from(vec![None; module.globals.symbols.len()]);
    for (symbol, data) in &module.globals.variables {
        sizes[*symbol] = module.globals.symbols[*symbol].is_final().then_some(data.size);
    }
    sizes
}
