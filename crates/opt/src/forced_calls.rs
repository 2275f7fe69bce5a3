//! The calls of a module that must be inlined.
//!
//! Their callees are finished before their callers. Without optimisation no other function is touched, so that one
//! `always_inline` function does not slow down a whole module.

use chordal_base::{Groups, Table};
use chordal_ir::{Function, Inlining, Module, Op, Symbol, Value};

#[derive(Default)]
pub(crate) struct ForcedCalls {
    /// For each function, the callees of its forced calls.
    pub callees: Groups<Symbol, Symbol>,
    /// Whether a function asks always to be inlined, or some call asks that of it.
    pub is_callee: Table<Symbol, bool>,
}

impl ForcedCalls {
    pub fn find(module: &Module) -> ForcedCalls {
        let mut is_callee = Table::from(vec![false; module.globals.symbols.len()]);
        module.functions.iter().for_each(|function| is_callee[function.symbol] = function.inlining == Inlining::Always);
        let any_asks = is_callee.values().contains(&true);
        let may_have_any =
            |function: &&Function| any_asks || function.calls.iter().any(|site| site.inlining == Inlining::Always);
        let mut edges = Vec::new();
        for function in module.functions.iter().filter(may_have_any) {
            let callees = calls(function).filter_map(|call| forced_callee(function, call, |callee| is_callee[callee]));
            edges.extend(callees.map(|callee| (function.symbol, callee)));
        }
        edges.iter().for_each(|&(_, callee)| is_callee[callee] = true);
        let mut callees = Groups::default();
        callees.collect(is_callee.len(), edges.iter().copied());
        ForcedCalls { callees, is_callee }
    }
}

/// The callee of a call that is forced. `asks` tells the functions that are `always_inline`.
fn forced_callee(function: &Function, call: Value, asks: impl Fn(Symbol) -> bool) -> Option<Symbol> {
    function.callee(call).filter(|&callee| match function.call_site(call).inlining {
        Inlining::Always => true,
        Inlining::Never => false,
        Inlining::Auto | Inlining::Hint => asks(callee),
    })
}

pub(crate) fn calls(function: &Function) -> impl Iterator<Item = Value> {
    let blocks = if function.calls.is_empty() { &[] } else { function.blocks.values() };
    blocks.iter().flat_map(|block| &block.body).copied().filter(|&value| function[value].op == Op::Call)
}
