//! Reports the calls that are left of functions which must not, or should not, be called.
//!
//! C headers put such a call behind a test that a correct program lets the optimiser decide, as in
//! `if (__builtin_constant_p(n) && n > size) overflow();`. So only the calls that can still be reached count.

use chordal_base::Cfg;
use chordal_base::symbol::Symbols;
use chordal_ir::{Function, Op};

/// Gives the warnings about an optimised function, or else its first error.
pub(crate) fn check(symbols: &Symbols, function: &Function) -> Result<Vec<String>, String> {
    let mut cfg = Cfg::default();
    function.compute_cfg(&mut cfg);
    let mut warnings = Vec::new();
    let pinned = cfg.reverse_postorder().iter().flat_map(|&block| &function.blocks[block].body);
    for callee in pinned.filter(|&&value| function[value].op == Op::Call).filter_map(|&call| function.callee(call)) {
        let Some(objection) = &symbols[callee].objection else { continue };
        let (name, kind) = (symbols[callee].display_name(), if objection.is_error { "error" } else { "warning" });
        let message = format!("call to '{name}' declared with '{kind}' attribute: {}", objection.note);
        if objection.is_error {
            return Err(message);
        }
        warnings.push(format!("in `{}`: {message}", symbols[function.symbol].display_name()));
    }
    Ok(warnings)
}
