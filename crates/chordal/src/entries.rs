//! Finds the functions that no indirect branch can reach, and that so need no mark at their entry.
//!
//! Each mark is a place that an attacker may branch to. This is only for x86: on AArch64 the linker may reach any
//! function through a veneer that branches indirectly.

use chordal_base::BitSet;
use chordal_base::symbol::SymbolKind;
use chordal_ir::{Attributes, Effects, Module, Op, Symbol};

pub(crate) fn unmark_direct_entries(module: &mut Module) {
    let is_marked = module.functions.iter().any(|it| it.attributes.contains(Attributes::MARK_BRANCH_TARGETS));
    if !is_marked || !module.target.isa.is_x86() {
        return;
    }
    let addressed = addressed_symbols(module);
    for function in &mut module.functions {
        let info = &module.globals.symbols[function.symbol];
        if info.is_local() && !info.used && !addressed.contains(function.symbol) {
            function.effects |= Effects::UNTRACKED;
        }
    }
}

/// The symbols that are named by anything but a call of them.
fn addressed_symbols(module: &Module) -> BitSet<Symbol> {
    let (globals, mut addressed) = (&module.globals, BitSet::default());
    addressed.reset(globals.symbols.len());
    let mut add = |symbol| _ = addressed.insert(symbol);
    globals.variables.iter().flat_map(|(_, data)| &data.addresses).for_each(|address| add(address.target));
    globals.constructors.iter().chain(&globals.destructors).for_each(|entry| add(entry.function));
    for (_, info) in globals.symbols.iter() {
        if let SymbolKind::Alias { target, .. } | SymbolKind::Indirect { resolver: target } = info.kind {
            add(target);
        }
    }
    for function in &module.functions {
        function.personality.into_iter().for_each(&mut add);
        let operands = function
            .nodes
            .iter()
            .flat_map(|(value, node)| &function.operands(value)[usize::from(node.op == Op::Call)..]);
        let arguments = function.blocks.values().iter().flat_map(|block| &block.edges).flat_map(|edge| &edge.args);
        let used = operands.chain(arguments).filter_map(|&value| function.nodes.get(value));
        used.filter(|node| node.op == Op::GlobalAddr).for_each(|node| add(node.symbol()));
    }
    addressed
}
