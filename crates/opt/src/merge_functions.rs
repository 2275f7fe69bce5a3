//! Makes an alias of each function that is the same as another, where no program may compare their addresses.
//!
//! Generic code gives many such functions. Callees come first, so callers that differ only in those are merged too.
//!
//! ```text
//! func @drop_i32(%p: ptr) unnamed_address { call @free(%p) .. }
//! func @drop_u32(%p: ptr) unnamed_address { call @free(%p) .. }    =>    alias @drop_u32 = @drop_i32
//! ```
//!
//! A function of which the linker may pick another copy is left alone: that copy need not be the same.

use crate::context::Settings;
use chordal_base::Table;
use chordal_base::symbol::{SymbolKind, Symbols};
use chordal_ir::{Attributes, Function, Module, Node, Op, Symbol, Value};
use hashbrown::{DefaultHashBuilder, HashTable};
use std::hash::{BuildHasher, Hash, Hasher};

/// `order` has callees before their callers.
pub(crate) fn run(settings: &Settings, module: &mut Module, order: &[Symbol]) {
    let models = find_models(settings, module, order);
    module.functions.retain(|function| models[function.symbol] == function.symbol);
    for (symbol, &target) in models.iter().filter(|&(symbol, &model)| model != symbol) {
        module.globals.symbols.info_mut(symbol).kind = SymbolKind::Alias { target, offset: 0 };
    }
}

fn find_models(settings: &Settings, module: &Module, order: &[Symbol]) -> Table<Symbol, Symbol> {
    let symbols = &module.globals.symbols;
    let mut candidates = Table::from(vec![None; symbols.len()]);
    for function in module.functions.iter().filter(|function| may_merge(symbols, function)) {
        candidates[function.symbol] = Some(function);
    }
    let mut merger = Merger { symbols, models: symbols.iter().map(|each| each.0).collect::<Vec<_>>().into() };
    let (hasher, mut known) = (DefaultHashBuilder::default(), HashTable::<(u64, &Function)>::new());
    for function in order.iter().filter_map(|&symbol| candidates[symbol]) {
        let hash = merger.hash(&hasher, function);
        match known.find(hash, |other| other.0 == hash && merger.are_same(function, other.1)) {
            Some((_, model)) if settings.may_rewrite() => merger.models[function.symbol] = model.symbol,
            Some(_) => {}
            None => _ = known.insert_unique(hash, (hash, function), |other| other.0),
        }
    }
    merger.models
}

fn may_merge(symbols: &Symbols, function: &Function) -> bool {
    let info = &symbols[function.symbol];
    info.unnamed_address
        && info.is_exact()
        && !info.used
        && info.comdat.is_none()
        && info.objection.is_none()
        && info.prefix.is_none()
        && !function.attributes.intersects(Attributes::NO_OPTIMIZE | Attributes::NAKED)
        && function.frame_limit.is_none()
        && function.labels.is_empty()
        // Assembly may define symbols, or add to a table for each of its copies.
        && function.asms.is_empty()
}

struct Merger<'a> {
    symbols: &'a Symbols,
    /// The function that stands for each symbol.
    models: Table<Symbol, Symbol>,
}

impl Merger<'_> {
    /// A node with the name of a function replaced by that of its model, or by none if it is the function's own.
    #[inline]
    fn canonical(&self, function: &Function, mut node: Node) -> Node {
        if node.op == Op::GlobalAddr {
            let symbol = if node.symbol() == function.symbol { Symbol::NONE } else { self.models[node.symbol()] };
            node.words[2] = Value(symbol.0);
        }
        node
    }

    fn hash(&self, hasher: &DefaultHashBuilder, function: &Function) -> u64 {
        let mut state = hasher.build_hasher();
        for &node in function.nodes.values() {
            (node.op, node.ty, self.canonical(function, node).words).hash(&mut state);
        }
        state.finish()
    }

    fn are_same(&self, a: &Function, b: &Function) -> bool {
        // A new field must be added here, either to be compared or as one that does not bear on the code.
        let Function {
            symbol,
            signature,
            word: _,
            effects,
            attributes,
            features,
            tuning,
            inlining: _,
            personality,
            frame_limit: _,
            reserved_registers,
            nodes,
            homes: _,
            positions: _,
            pool,
            blocks,
            slots,
            records: _,
            calls,
            asms: _,
            handlers,
            switches,
            roots,
            stack_maps: _,
            labels: _,
            locations: _,
            shadows: _,
            debug: _,
        } = a;
        let place = |symbol: Symbol| (self.symbols[symbol].align, &self.symbols[symbol].section);
        let is_same_node = |(&ours, &theirs): (&Node, &Node)| {
            self.canonical(a, ours) == self.canonical(b, theirs)
                && (!ours.op.has_access() || a.access_facts(ours.access()) == b.access_facts(theirs.access()))
        };
        (signature, effects, attributes, features) == (&b.signature, &b.effects, &b.attributes, &b.features)
            && (tuning, personality, place(*symbol)) == (&b.tuning, &b.personality, place(b.symbol))
            && *reserved_registers == b.reserved_registers
            && nodes.len() == b.nodes.len()
            && nodes.values().iter().zip(b.nodes.values()).all(is_same_node)
            && (pool, blocks, slots, roots) == (&b.pool, &b.blocks, &b.slots, &b.roots)
            && (calls, handlers, switches) == (&b.calls, &b.handlers, &b.switches)
    }
}
