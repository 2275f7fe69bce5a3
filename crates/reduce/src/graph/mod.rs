//! The steps that edit a module as a graph: they read Chordal's text, change the module and print it.

mod rebuild;

use crate::{Sites, Step};
use chordal_base::symbol::{Data, Linkage, SymbolKind};
use chordal_ir::{
    Attributes, Block, Declaration, Edge, Effects, Function, Module, Op, Symbol, Type, Value, Verifier, text,
};
use rebuild::{Edits, Ending, Substitute};

pub(crate) const STEPS: &[Step] = &[
    Step { name: "export functions", is_fine: false, sites: |text, _| definitions(text, functions, export) },
    Step { name: "drop variables", is_fine: false, sites: |text, _| definitions(text, variables, undefine) },
    Step { name: "drop functions", is_fine: false, sites: |text, _| definitions(text, functions, undefine) },
    Step { name: "clear variables", is_fine: false, sites: |text, _| definitions(text, variables, clear) },
    Step { name: "drop annotations", is_fine: false, sites: |text, _| definitions(text, functions, strip) },
    Step { name: "end blocks early", is_fine: false, sites: |text, _| blocks(text, |_| Some(Ending::Return)) },
    Step { name: "take first edges", is_fine: false, sites: |text, _| blocks(text, |edges| take(edges, 0)) },
    Step {
        name: "take last edges",
        is_fine: false,
        sites: |text, _| blocks(text, |edges| take(edges, edges.max(1) - 1)),
    },
    Step { name: "drop instructions", is_fine: false, sites: |text, _| values(text, Substitute::Constant(0)) },
    Step { name: "make parameters", is_fine: false, sites: |text, _| values(text, Substitute::Parameter) },
    Step { name: "use first operands", is_fine: false, sites: |text, _| values(text, Substitute::Operand(0)) },
    Step { name: "use second operands", is_fine: false, sites: |text, _| values(text, Substitute::Operand(1)) },
    Step { name: "make ones", is_fine: false, sites: |text, _| values(text, Substitute::Constant(1)) },
    Step { name: "take other edges", is_fine: true, sites: |text, _| edges(text) },
    Step { name: "return early", is_fine: true, sites: |text, _| results(text) },
];

/// Offers the sites that `find` gives. `edit` changes a copy of the module.
fn sites<'a, T: 'a>(
    source: &[u8],
    find: impl FnOnce(&Module) -> Vec<T>,
    edit: impl Fn(&mut Module, &[T]) + 'a,
) -> Sites<'a> {
    // A module that shows a bug in the reader is left to the steps over its text.
    let Ok(Ok(module)) = chordal_base::catch_panic(|| text::parse(source, None)) else {
        return Sites::of(Vec::<()>::new(), |_| None);
    };
    Sites::of(find(&module), move |chosen| {
        let (mut module, mut verifier) = (module.clone(), Verifier::default());
        edit(&mut module, chosen);
        let is_valid = module.functions.iter().all(|function| verifier.check(&module.globals, function).is_ok());
        is_valid.then(|| text::print(&module))
    })
}

fn definitions(source: &[u8], find: fn(&Module) -> Vec<Symbol>, edit: fn(&mut Module, &[bool])) -> Sites<'static> {
    sites(source, find, move |module, symbols| {
        let mut chosen = vec![false; module.globals.symbols.len()];
        symbols.iter().for_each(|symbol| chosen[symbol.index()] = true);
        edit(module, &chosen);
    })
}

fn functions(module: &Module) -> Vec<Symbol> {
    module.functions.iter().map(|function| function.symbol).collect()
}

fn variables(module: &Module) -> Vec<Symbol> {
    module.globals.variables.iter().map(|variable| variable.0).collect()
}

/// An exported function is compiled even when its callers are gone.
fn export(module: &mut Module, chosen: &[bool]) {
    for function in module.functions.iter().filter(|function| chosen[function.symbol.index()]) {
        let info = module.globals.symbols.info_mut(function.symbol);
        (info.linkage, info.comdat) = (Linkage::External, None);
    }
}

/// Turns definitions into declarations, with the labels and aliases that depend on them.
fn undefine(module: &mut Module, chosen: &[bool]) {
    for Function { symbol, signature, effects, .. } in module.functions.extract_if(.., |it| chosen[it.symbol.index()]) {
        module.declarations.push(Declaration { symbol, signature, effects });
    }
    module.globals.variables.retain(|variable| !chosen[variable.0.index()]);
    for symbol in (0..chosen.len() as u32).map(Symbol) {
        let info = module.globals.symbols.info_mut(symbol);
        let (owner, kind) = match info.kind {
            SymbolKind::Label { function: owner } | SymbolKind::Alias { target: owner, .. } => {
                (owner, SymbolKind::Variable)
            }
            SymbolKind::Indirect { resolver } => (resolver, SymbolKind::Function),
            kind => (symbol, kind),
        };
        if chosen[owner.index()] {
            (info.kind, info.defined, info.linkage, info.comdat) = (kind, false, Linkage::External, None);
        }
    }
}

fn clear(module: &mut Module, chosen: &[bool]) {
    for (_, data) in module.globals.variables.iter_mut().filter(|variable| chosen[variable.0.index()]) {
        *data = Data { size: data.size, ..Data::default() };
    }
}

/// Drops what functions say besides their meaning: attributes, debug information and edge weights.
fn strip(module: &mut Module, chosen: &[bool]) {
    for function in module.functions.iter_mut().filter(|function| chosen[function.symbol.index()]) {
        (function.attributes, function.effects) = (Attributes::empty(), Effects::empty());
        (function.features, function.tuning) = Default::default();
        function.positions.clear();
        function.strip_debug();
        for block in function.blocks.keys() {
            let edges = function.remove_edges(block);
            function.set_edges(block, edges.into_iter().map(Edge::without_weight));
        }
    }
    module.descriptions.take_if(|_| module.functions.iter().all(|function| function.debug.is_none()));
}

/// Offers what `find` gives for each function. Those with a chosen site are rebuilt with what `note` adds to their edits.
fn within<'a, T: 'a>(
    source: &[u8],
    find: impl Fn(&Function) -> Vec<T>,
    note: impl Fn(&mut Edits, &T) + 'a,
) -> Sites<'a> {
    let find_all = |module: &Module| {
        let each = module.functions.iter().enumerate();
        each.flat_map(|(at, function)| find(function).into_iter().map(move |site| (at, site))).collect()
    };
    sites(source, find_all, move |module, chosen: &[(usize, T)]| {
        for group in chosen.chunk_by(|a, b| a.0 == b.0) {
            let function = &module.functions[group[0].0];
            let names_it = |node: &chordal_ir::Node| node.op == Op::GlobalAddr && node.symbol() == function.symbol;
            let is_named = module.functions.iter().flat_map(|other| other.nodes.values()).any(names_it);
            let mut edits = Edits { keeps_signature: is_named, ..Edits::default() };
            group.iter().for_each(|(_, site)| note(&mut edits, site));
            module.functions[group[0].0] = rebuild::rebuild(function, &edits);
        }
    })
}

fn take(edges: usize, edge: usize) -> Option<Ending> {
    (edges > 1).then_some(Ending::Take(edge))
}

/// Offers the blocks to which `ending`, given their number of edges, gives another.
fn blocks(source: &[u8], ending: fn(usize) -> Option<Ending>) -> Sites<'static> {
    let find = |function: &Function| {
        let leading_on = function.blocks.iter().filter(|(_, data)| !data.edges.is_empty());
        leading_on.filter_map(|(block, data)| Some((block, ending(data.edges.len())?))).collect()
    };
    within(source, find, note_ending)
}

fn edges(source: &[u8]) -> Sites<'static> {
    let find = |function: &Function| {
        let middle = |(block, data): (Block, &chordal_ir::BlockData)| {
            (1..data.edges.len().max(1) - 1).map(move |edge| (block, Ending::Take(edge)))
        };
        function.blocks.iter().flat_map(middle).collect()
    };
    within(source, find, note_ending)
}

fn note_ending(edits: &mut Edits, &(block, ending): &(Block, Ending)) {
    edits.endings.insert(block, ending);
}

/// The nodes that are printed as statements or phis, and that their blocks can do without.
fn removable(function: &Function) -> impl Iterator<Item = Value> {
    function.nodes.iter().filter_map(|(value, node)| {
        let is_fixed = matches!(node.op, Op::Param | Op::Result | Op::LandingPad) || node.op.is_terminator();
        let is_literal = matches!(node.op, Op::Const | Op::WideConst | Op::Undef | Op::GlobalAddr | Op::SlotAddr);
        (!function.is_invoked(value) && !is_fixed && !is_literal).then_some(value)
    })
}

fn values(source: &[u8], substitute: Substitute) -> Sites<'static> {
    let find = |function: &Function| removable(function).filter(|&value| substitute.suits(function, value)).collect();
    within(source, find, move |edits, &value| _ = edits.substitutes.insert(value, substitute))
}

/// Offers to return each value at once, which frees it of the users that kept it alive.
fn results(source: &[u8]) -> Sites<'static> {
    let find = |function: &Function| {
        let returnable = removable(function).filter(|&value| ![Type::VOID, Type::TUPLE].contains(&function.ty(value)));
        returnable.map(|value| (function.homes[value], Ending::ReturnValue(value))).collect()
    };
    within(source, find, note_ending)
}
