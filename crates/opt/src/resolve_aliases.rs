//! Names a function itself where code or a table names an alias of it, so that the call can be inlined.
//!
//! C++ gives each constructor and destructor such a second name.
//!
//! ```text
//! alias @complete = @base
//! call @complete(%this)    =>    call @base(%this)
//! ```

use crate::context::Settings;
use chordal_base::Table;
use chordal_base::symbol::{SymbolKind, Symbols};
use chordal_ir::{Inlining, Module, Op, Symbol, Value};

pub(crate) fn run(settings: &Settings, module: &mut Module) {
    let symbols = &module.globals.symbols;
    if !symbols.iter().any(|(_, info)| matches!(info.kind, SymbolKind::Alias { .. })) {
        return;
    }
    // A call through an alias is not a forced one, and must not fail for being made direct.
    let mut is_target = Table::from(vec![false; symbols.len()]);
    module.functions.iter().for_each(|function| is_target[function.symbol] = function.inlining != Inlining::Always);
    let resolve =
        |symbol| function_behind(symbols, symbol).filter(|&target| is_target[target] && settings.may_rewrite());
    let names: Table<Symbol, Symbol> = is_target.keys().map(|it| resolve(it).unwrap_or(it)).collect::<Vec<_>>().into();
    for function in &mut module.functions {
        for node in function.nodes.values_mut().iter_mut().filter(|node| node.op == Op::GlobalAddr) {
            node.words[2] = Value(names[node.symbol()].0);
        }
    }
    let addresses = module.globals.variables.iter_mut().flat_map(|(_, data)| &mut data.addresses);
    for address in addresses.filter(|address| address.minus.is_none()) {
        address.target = names[address.target];
    }
}

/// What an alias names, if the linkers are bound to make the same of both names.
fn function_behind(symbols: &Symbols, alias: Symbol) -> Option<Symbol> {
    let SymbolKind::Alias { target, offset: 0 } = symbols[alias].kind else { return None };
    let (outer, inner) = (&symbols[alias], &symbols[target]);
    // A library calls its own function by a hidden alias so that no other library can take its place.
    let binds_alike = outer.is_near() == inner.is_near();
    // The linker may drop a group, and a local name in it is then left without a definition.
    let stays = inner.comdat.is_none() || !inner.is_local();
    let is_silent = outer.objection.is_none() && inner.objection.is_none();
    (outer.is_final() && inner.is_final() && binds_alike && stays && is_silent).then_some(target)
}
