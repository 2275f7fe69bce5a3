//! Calls of functions.

use super::Translator;
use super::operand::Operand;
use crate::llvm::attributes::{AVX_REFUSAL, FunctionAttributes, ParamAttributes};
use crate::llvm::fault::{Result, fail};
use crate::llvm::header::push_params;
use crate::llvm::types::Ty;
use chordal_ir::{
    Build, CallSite, Convention, Declaration, Effects, Extension, Flags, Op, Param, ParamFacts, Passing, Signature,
    Tail, Value, Values,
};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Argument {
    pub operand: Operand,
    pub attributes: ParamAttributes,
    pub at: usize,
}

/// All that a `call`, an `invoke` or a `callbr` says, but for its callee and its labels.
pub struct Invocation<'a> {
    pub convention: Convention,
    pub flags: Flags,
    pub tail: Tail,
    pub result: Ty,
    pub result_attributes: ParamAttributes,
    pub result_at: usize,
    /// The number of fixed parameters, if the callee's type takes more.
    pub fixed_count: Option<u32>,
    pub arguments: &'a [Argument],
    pub attributes: &'a FunctionAttributes,
    /// The place of the callee.
    pub at: usize,
}

impl Translator<'_, '_> {
    /// Refuses the `...` that may follow the arguments of a `musttail` call.
    pub fn refuse_forwarding<T>(at: usize) -> Result<T> {
        fail(at, "a tail call that passes on variable arguments is not supported")
    }

    pub fn call(&mut self, callee: Value, call: &Invocation) -> Result<Operand> {
        let Invocation { result, result_attributes, attributes, .. } = *call;
        let signature = &mut self.scratch.signature;
        signature.convention = call.convention;
        signature.results.clear();
        push_params(&mut signature.results, result, result_attributes, &self.scratch.types, call.result_at)?;
        self.arguments(call)?;
        attributes.mark_allocation_size(&mut self.scratch.signature.params, call.arguments.len());

        let node = self.builder.function()[callee];
        let declared =
            (node.op == Op::GlobalAddr && node.bits() == 0).then(|| self.scope.callee(node.symbol())).flatten();
        if self.definition.attributes.processor.place_vectors(&mut self.scratch.signature)
            && !declared.is_some_and(|declared| self.symbols[declared.symbol].is_local())
        {
            return fail(call.at, AVX_REFUSAL);
        }
        let signature = self.shared_signature(declared);
        let site = self.call_site(signature, declared, attributes, call.tail);
        let node = self.builder.call(site, callee, &self.scratch.arguments);
        Ok(self.results_of(result, node))
    }

    /// Joins what a call, its callee's declaration and its caller say of it.
    #[inline]
    pub fn call_site(
        &self,
        signature: Arc<Signature>,
        declared: Option<&Declaration>,
        attributes: &FunctionAttributes,
        tail: Tail,
    ) -> CallSite {
        let mut effects = declared.map_or(attributes.effects, |declared| declared.effects | attributes.effects);
        if attributes.is_builtin {
            effects -= Effects::NO_BUILTIN;
        }
        let is_forbidden = self.definition.attributes.forbids_tail_calls && tail != Tail::Required;
        CallSite {
            signature,
            effects,
            tail: if is_forbidden { Tail::Never } else { tail },
            inlining: attributes.inlining,
        }
    }

    /// Puts the arguments into the scratch list, and their parameters into the scratch signature.
    fn arguments(&mut self, call: &Invocation) -> Result<()> {
        self.scratch.arguments.clear();
        self.scratch.signature.params.clear();
        let mut fixed_parts = 0;
        for (&Argument { operand, attributes, at }, count) in call.arguments.iter().zip(1..) {
            let scratch = &mut *self.scratch;
            push_params(&mut scratch.signature.params, operand.ty, attributes, &scratch.types, at)?;
            match operand.ty {
                Ty::Plain(_) => scratch.arguments.push(operand.value),
                Ty::Compound(_) => {
                    let parts = self.parts(operand);
                    self.scratch.arguments.extend(parts);
                }
            }
            if call.tail == Tail::Required
                && attributes.facts.contains(ParamFacts::DEAD_ON_RETURN)
                && operand.ty == Ty::PTR
            {
                self.hand_over_copy(self.scratch.arguments.len() - 1);
            }
            if Some(count) <= call.fixed_count {
                fixed_parts = self.scratch.arguments.len() as u32;
            }
        }
        self.scratch.signature.variadic = call.fixed_count.map(|_| fixed_parts);
        Ok(())
    }

    /// The signature of a call. Where it fits the callee's declaration, that says how the values travel and what is
    /// promised of them, and nearly all calls then share the declaration's own signature.
    fn shared_signature(&mut self, declared: Option<&Declaration>) -> Arc<Signature> {
        let signature = &mut self.scratch.signature;
        let fits = |given: &[Param], known: &[Param]| {
            given.len() >= known.len()
                && given.iter().zip(known).all(|(given, known)| {
                    given.ty == known.ty
                        && (given.extension == Extension::None || given.extension == known.extension)
                        && (given.passing == Passing::Direct || given.passing == known.passing)
                        && given.in_register <= known.in_register
                        && given.avx_registers == known.avx_registers
                })
        };
        if let Some(Declaration { signature: known, .. }) = declared
            && fits(&signature.params, &known.params)
            && fits(&signature.results, &known.results)
        {
            let shape = |of: &Signature| (of.params.len(), of.results.len(), of.variadic, of.convention);
            // Only the call says that C++'s `operator new` gives a new object, since a program may replace it.
            let is_new = |of: &Signature| of.results.first().is_some_and(|it| it.facts.contains(ParamFacts::NO_ALIAS));
            let only_call_is_new = is_new(signature) && !is_new(known);
            if shape(signature) == shape(known) && !only_call_is_new {
                return known.clone();
            }
            signature.params[..known.params.len()].clone_from_slice(&known.params);
            signature.results[..known.results.len()].clone_from_slice(&known.results);
            if only_call_is_new {
                signature.results[0].facts |= ParamFacts::NO_ALIAS;
            }
        }
        self.scratch.signatures.get_or_insert_with(&*signature, |signature| Arc::new(signature.clone())).clone()
    }

    /// The results of `node`, as a value of type `ty`.
    #[inline]
    pub(super) fn results_of(&mut self, ty: Ty, node: Value) -> Operand {
        match ty {
            Ty::Plain(_) => Operand { ty, value: node },
            Ty::Compound(_) => {
                let parts: Values = self.builder.function().results(node).collect();
                self.gather(ty, &parts)
            }
        }
    }
}
