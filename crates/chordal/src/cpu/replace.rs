//! Gives the functions of a module one processor's extensions, in the place of their own.
//!
//! A library keeps code for later processors behind a test at run time. Where that is plain IR, it can be compiled for
//! any processor. A function that has an intrinsic or passes AVX registers cannot, so it keeps its own extensions
//! beside the new ones. So do its callers that have the same, since it may have to be inlined into them.

use chordal_ir::{Features, Function, Module, Op, Symbol, Type};
use std::collections::HashMap;

/// `given` says what a function gets, from what it has.
pub(super) fn replace_features(module: &mut Module, given: impl Fn(Features) -> Features) {
    let functions = &mut module.functions;
    let would_lose = |function: &Function| !given(function.features).contains(function.features);
    let mut waiting: Vec<usize> = Vec::new();
    let mut callers: HashMap<Symbol, Vec<usize>> = HashMap::new();
    for (at, function) in functions.iter().enumerate().filter(|(_, function)| would_lose(function)) {
        if !given(function.features).contains(needs(function)) {
            waiting.push(at);
        }
        let calls = function.nodes.keys().filter(|&value| function[value].op == Op::Call);
        calls.filter_map(|call| function.callee(call)).for_each(|callee| callers.entry(callee).or_default().push(at));
    }
    let mut keeps = vec![false; functions.len()];
    while let Some(at) = waiting.pop() {
        keeps[at] = true;
        let its_callers = callers.remove(&functions[at].symbol).unwrap_or_default();
        waiting.extend(its_callers.into_iter().filter(|&it| functions[it].features.contains(functions[at].features)));
    }
    for (function, keeps) in functions.iter_mut().zip(keeps) {
        let kept = if keeps { function.features } else { Features::empty() };
        function.features = given(function.features) | kept;
    }
}

/// The extensions without which the function cannot be compiled.
fn needs(function: &Function) -> Features {
    let is_wide = |ty: Type| ty.is_vector() && ty.bits(function.word) > 128;
    let needs_avx = function.passes_avx_registers()
        || function.asms.iter().flat_map(|asm| &asm.operands).any(|operand| is_wide(operand.ty));
    let intrinsics =
        function.nodes.keys().filter(|&value| matches!(function[value].op, Op::Intrinsic | Op::EffectIntrinsic));
    let of_intrinsics: Features = intrinsics.map(|value| function.needs_of_intrinsic(value)).collect();
    if needs_avx { of_intrinsics | Features::AVX } else { of_intrinsics }
}
