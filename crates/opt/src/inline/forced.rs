//! Which functions take part in inlining when a module is not optimised.
//!
//! All others are left as they are, so that one `always_inline` function does not slow down a whole module.

use crate::Settings;
use chordal_base::Table;
use chordal_base::symbol::{Linkage, SymbolInfo, SymbolKind};
use chordal_ir::{AsmRole, Effects, Function, InlineAsm, Inlining, Module, Node, Op, Symbol};

/// Whether, without optimisation, any of the functions that a module holds may have to be inlined.
pub fn forces_inlining(module: &Module, settings: &Settings) -> bool {
    !module.functions.is_empty() && forced_callees(module, settings).values().contains(&true)
}

/// For each symbol, whether it is a function that some call may have to be replaced by.
pub(crate) fn forced_callees(module: &Module, settings: &Settings) -> Table<Symbol, bool> {
    let symbols = &module.globals.symbols;
    let mut is_wished = Table::from(vec![false; symbols.len()]);
    for function in &module.functions {
        is_wished[function.symbol] |= function.inlining == Inlining::Always;
        if function.calls.iter().any(|site| site.inlining == Inlining::Always) {
            let calls = function.nodes.keys().filter(|&value| function[value].op == Op::Call);
            let forced = calls.filter(|&call| function.call_site(call).inlining == Inlining::Always);
            forced.filter_map(|call| function.callee(call)).for_each(|callee| is_wished[callee] = true);
        }
    }
    // Code in a section of its own may have to run while the rest is not there.
    let is_apart = |info: &SymbolInfo| info.defined && info.kind == SymbolKind::Function && info.section.is_some();
    let may_call = settings.prefers_calls && !symbols.iter().any(|(_, info)| is_apart(info));
    let mut is_forced = Table::from(vec![false; symbols.len()]);
    for function in module.functions.iter().filter(|function| is_wished[function.symbol]) {
        let is_emitted = symbols[function.symbol].linkage != Linkage::AvailableExternally;
        is_forced[function.symbol] = !(may_call && is_emitted && works_apart(function));
    }
    is_forced
}

/// Whether a function is sure to need neither constants from its callers nor their frames. One that keeps its variables
/// in slots would not see the constants anyway, since nothing promotes those.
fn works_apart(function: &Function) -> bool {
    let has_input = |asm: &InlineAsm| asm.operands.iter().any(|operand| operand.role == AsmRole::Input);
    let looks_outward =
        |node: &Node| matches!(node.op, Op::FrameAddress | Op::ReturnAddress | Op::Alloca | Op::IsConstant);
    !function.slots.is_empty()
        && !function.asms.iter().any(|asm| has_input(asm))
        && !function.calls.iter().any(|site| site.effects.contains(Effects::RETURNS_TWICE))
        && !function.nodes.values().iter().any(looks_outward)
}
