//! What callers need to know of a finished function: what it costs to inline, and what it is sure not to do.
//!
//! The second half is the pass `function-facts`. If `@g` only returns its first argument:
//!
//! ```text
//! call @g(1, 2)           =>    %r = call @g(%x, undef) no_read no_write ..
//! %y = mul %x, %x
//! %r = call @g(%x, %y)
//! ```

use crate::address::split_offset;
use crate::alias::{Aliases, Object, Usage};
use crate::analyses::{Analyses, Need};
use crate::context::Context;
use crate::finished::{Contents, ParamUse, Promises, Size, Summary};
use crate::rare::RareBlocks;
use crate::size::weight;
use chordal_base::{Cfg, Table};
use chordal_ir::{Attributes, Block, Effects, Function, Op, ParamFacts, Passing, Slot, SlotInfo, Type, Value};
use smallvec::SmallVec;

/// The name under which inference is timed and switched off.
pub(crate) const NAME: &str = "function-facts";

pub(crate) fn summarize(
    analyses: &mut Analyses,
    rare: &mut RareBlocks,
    context: &Context,
    function: &mut Function,
    moves: u8,
) -> (Summary, Promises) {
    if context.settings.only_required {
        analyses.require(context, function, Need::CFG);
        let contents = contents(function, &analyses.flow.cfg);
        return (Summary { contents, ..Summary::default() }, Promises::default());
    }
    analyses.require(context, function, Need::ESCAPES);
    crate::edit::remove_dead(analyses, function);
    rare.compute(analyses, context, function);
    let (cfg, info) = (&analyses.flow.cfg, context.symbol(function.symbol));
    let is_used = |(slot, _): &(Slot, &SlotInfo)| !analyses.escapes.of_slot(*slot).is_empty();
    let mut summary = Summary {
        moves,
        weights: weights(analyses, function),
        is_rare: function.blocks.keys().map(|block| rare.contains(block)).collect::<Vec<_>>().into(),
        is_cycle_entry: function.blocks.keys().map(|block| analyses.is_cycle_entry(block)).collect::<Vec<_>>().into(),
        params: param_uses(analyses, rare, function),
        frame_bytes: function.slots.iter().filter(is_used).fold(0, |sum, slot| sum.saturating_add(slot.1.size)),
        contents: contents(function, cfg),
        size: Size::default(),
    };
    for (&weight, &home) in summary.weights.values().iter().zip(function.homes.values()) {
        summary.size.add(weight, summary.is_rare[home] && cfg.is_reachable(home));
    }
    let is_open = info.is_final() && !function.attributes.intersects(Attributes::NAKED | Attributes::NO_OPTIMIZE);
    if !(is_open && context.is_enabled(NAME) && context.may_rewrite()) {
        return (summary, Promises::default());
    }
    let mut promises =
        if info.is_exact() { infer(analyses, context, function) } else { infer_for_any_copy(analyses, function) };
    if rare.is_function_cold() && cfg.cycle_entries().is_empty() {
        promises.effects |= Effects::COLD;
    }
    if (function.effects | promises.effects).contains(Effects::COLD) {
        function.attributes |= Attributes::OPTIMIZE_SIZE;
    }
    (summary, promises)
}

/// The linker may pick another copy of an inline function. That one gives the same results, but may have been optimised
/// less: it may still read what nothing needs, write what is there already, or allocate, and throw for lack of memory.
fn infer_for_any_copy(analyses: &Analyses, function: &Function) -> Promises {
    let returns = |&block: &Block| function[function.terminator(block)].op == Op::Return;
    let effects =
        if analyses.flow.cfg.reverse_postorder().iter().any(returns) { Effects::empty() } else { Effects::NO_RETURN };
    let params =
        param_facts(analyses, function).map(|facts| facts & (ParamFacts::NO_CAPTURE | ParamFacts::CAPTURES_ADDRESS));
    Promises { effects, signature: Some(function.signature.clone()), params: params.collect(), unused: 0 }
}

/// What the function does with the pointers that it is given.
fn param_facts(analyses: &Analyses, function: &Function) -> impl Iterator<Item = ParamFacts> {
    function.signature.params.iter().zip(0..).map(|(param, index)| match param.passing {
        Passing::AggregateResult(_) => ParamFacts::empty(),
        _ => analyses.escapes.of_param(index).as_facts(),
    })
}

/// What each node costs. That is nothing if it is dead, or only there for an `assume`.
fn weights(analyses: &Analyses, function: &Function) -> Table<Value, u8> {
    let liveness = &analyses.liveness;
    let mut weights = Table::from(vec![0; function.nodes.len()]);
    for value in function.nodes.keys().filter(|&value| liveness.is_live(value)) {
        weights[value] = weight(function, value);
        if function[value].op == Op::Assume && liveness.use_count(function[value].a()) == 1 {
            weights[function[value].a()] = 0;
        }
    }
    weights
}

fn param_uses(analyses: &Analyses, rare: &RareBlocks, function: &Function) -> SmallVec<[ParamUse; 8]> {
    let is_passed_on = |index| analyses.escapes.of_param(index).intersects(Usage::CAPTURED | Usage::PASSED);
    let unused = |index| ParamUse { is_passed_on: is_passed_on(index), ..ParamUse::default() };
    let mut uses: SmallVec<[ParamUse; 8]> = (0..function.params().len() as u32).map(unused).collect();
    let param_at = |address: Value| {
        Some(&function[split_offset(function, address).0]).filter(|it| it.op == Op::Param).map(|it| it.aux() as usize)
    };
    for value in pinned(function, &analyses.flow.cfg).filter(|&value| !rare.contains(function.homes[value])) {
        let node = &function[value];
        match node.op {
            Op::Load | Op::Store if let Some(param) = param_at(node.a()) => {
                uses[param].accesses = uses[param].accesses.saturating_add(1);
            }
            Op::Call => {
                let callee = function.operands(value)[0];
                // A function, one in a table or a closure, or one in the table of an object.
                let loaded_from =
                    |&it: &Value| (function[it].op == Op::Load).then(|| split_offset(function, function[it].a()).0);
                if let Some(param) = std::iter::successors(Some(callee), loaded_from).take(3).find_map(param_at) {
                    uses[param].leads_to_callee = true;
                }
            }
            _ => {}
        }
    }
    uses
}

/// The pinned nodes that can run.
fn pinned(function: &Function, cfg: &Cfg) -> impl Iterator<Item = Value> {
    cfg.reverse_postorder().iter().flat_map(|&block| function.blocks[block].body.iter().copied())
}

fn contents(function: &Function, cfg: &Cfg) -> Contents {
    pinned(function, cfg).map(|value| Contents::of(function, value)).collect()
}

fn infer(analyses: &Analyses, context: &Context, function: &Function) -> Promises {
    const MEMORY: Effects = Effects::NO_READ.union(Effects::NO_WRITE).union(Effects::ARGUMENT_MEMORY_ONLY);
    const INHERITED: Effects = Effects::NO_UNWIND.union(Effects::WILL_RETURN);
    let aliases = Aliases { context, escapes: &analyses.escapes };
    let mut effects = MEMORY | INHERITED | Effects::NO_RETURN;
    if !analyses.flow.cfg.cycle_entries().is_empty() {
        effects -= Effects::WILL_RETURN;
    }
    // The promises that an access through a pointer breaks.
    let broken = |address: Value, kinds: Effects| match aliases.locate(function, address, 1, None).object {
        Object::Slot(_) => Effects::empty(),
        Object::Global(symbol) if context.symbol(symbol).constant => Effects::empty(),
        Object::Param { .. } => kinds,
        _ => kinds | Effects::ARGUMENT_MEMORY_ONLY,
    };
    for value in pinned(function, &analyses.flow.cfg) {
        let (node, operands) = (&function[value], function.operands(value));
        effects -= match node.op {
            Op::Load if node.access().is_plain() => broken(operands[0], Effects::NO_READ),
            Op::Store | Op::MemSet if node.access().is_plain() => broken(operands[0], Effects::NO_WRITE),
            Op::MemCopy | Op::MemMove if node.access().is_plain() => {
                broken(operands[0], Effects::NO_WRITE) | broken(operands[1], Effects::NO_READ)
            }
            Op::Call => {
                let (callee, params) = (context.effects(function, value), &function.call_site(value).signature.params);
                let kinds = (Effects::NO_READ | Effects::NO_WRITE) - callee;
                let through = |(&arg, param): (&Value, &chordal_ir::Param)| match param.passing {
                    Passing::ByValue { .. } | Passing::Aggregate(_) => broken(arg, Effects::NO_READ),
                    Passing::AggregateResult(_) => broken(arg, kinds | Effects::NO_WRITE),
                    _ if param.ty.element() == Type::PTR && !kinds.is_empty() => broken(arg, kinds),
                    _ => Effects::empty(),
                };
                let elsewhere = if kinds.is_empty() || callee.contains(Effects::ARGUMENT_MEMORY_ONLY) {
                    Effects::empty()
                } else {
                    kinds | Effects::ARGUMENT_MEMORY_ONLY
                };
                operands[1..].iter().zip(params).map(through).fold(elsewhere | (INHERITED - callee), Effects::union)
            }
            _ if let Some(reach) = node.reach().filter(|reach| reach.stays_in_arguments()) => {
                let kinds = if reach.writes() { Effects::NO_READ | Effects::NO_WRITE } else { Effects::NO_READ };
                let pointers = operands.iter().filter(|&&operand| function.ty(operand) == Type::PTR);
                pointers.map(|&pointer| broken(pointer, kinds)).collect()
            }
            Op::Return => Effects::NO_RETURN,
            Op::Resume => Effects::NO_UNWIND | MEMORY,
            Op::Trap | Op::DebugTrap | Op::InlineAsm | Op::EffectIntrinsic | Op::Opaque => {
                Effects::WILL_RETURN | MEMORY
            }
            Op::LifetimeStart
            | Op::LifetimeEnd
            | Op::Alloca
            | Op::StackSave
            | Op::StackRestore
            | Op::Prefetch
            | Op::Assume => Effects::empty(),
            Op::ScopeStart => Effects::empty(),
            op if op.is_terminator() || op.only_computes() => Effects::empty(),
            _ => MEMORY,
        };
    }
    if function.attributes.contains(Attributes::PROTECT_STACK) || effects.contains(Effects::NO_RETURN) {
        effects -= Effects::WILL_RETURN;
    }
    let params = param_facts(analyses, function);
    let is_unused = |index: usize| {
        function.signature.params[index].passing == Passing::Direct
            && !analyses.liveness.is_live(function.params()[index])
    };
    let unused = (0..function.params().len().min(64)).fold(0, |set, index| set | u64::from(is_unused(index)) << index);
    // Inline assembly may read an argument's register without naming it.
    let unused = if function.asms.is_empty() { unused } else { 0 };
    Promises { effects, signature: Some(function.signature.clone()), params: params.collect(), unused }
}
