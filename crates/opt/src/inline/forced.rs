//! The calls of a module that must be inlined.
//!
//! Their callees are finished before their callers. Without optimisation no other function is touched, so that one
//! `always_inline` function does not slow down a whole module.

use chordal_base::{BitSet, Groups};
use chordal_ir::{Function, Inlining, Module, Symbol};

#[derive(Default)]
pub(crate) struct ForcedCalls {
    /// For each function, the callees of the forced calls that the input gives it.
    pub callees: Groups<Symbol, Symbol>,
}

impl ForcedCalls {
    pub fn find(module: &Module) -> ForcedCalls {
        let mut asks = BitSet::<Symbol>::default();
        asks.reset(module.globals.symbols.len());
        let mut any_asks = false;
        for function in module.functions.iter().filter(|function| function.inlining == Inlining::Always) {
            asks.insert(function.symbol);
            any_asks = true;
        }
        let may_have_any =
            |function: &&Function| any_asks || function.calls.iter().any(|site| site.inlining == Inlining::Always);
        let mut edges = Vec::new();
        for function in module.functions.iter().filter(may_have_any) {
            for call in super::calls(function) {
                let Some(callee) = function.callee(call) else { continue };
                let wish = function.call_site(call).inlining;
                if wish == Inlining::Always || (wish == Inlining::Auto && asks.contains(callee)) {
                    edges.push((function.symbol, callee));
                }
            }
        }
        let mut forced = ForcedCalls::default();
        forced.callees.collect(module.globals.symbols.len(), edges.iter().copied());
        forced
    }

    pub fn has(&self, caller: Symbol, callee: Symbol) -> bool {
        self.callees[caller].contains(&callee)
    }
}

/// Whether any of the functions that a module holds asks always to be inlined.
pub fn forces_inlining(module: &Module) -> bool {
    module.functions.iter().any(|function| function.inlining == Inlining::Always)
}
