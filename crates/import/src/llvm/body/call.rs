//! Calls of functions.

use super::Translator;
use super::operand::Operand;
use crate::llvm::attributes::{AVX_REFUSAL, FunctionAttributes, ParamAttributes, Role};
use crate::llvm::fault::{Result, fail};
use crate::llvm::header::push_params;
use crate::llvm::types::Ty;
use chordal_ir::{
    Attributes, Build, CallSite, Convention, Declaration, Effects, Extension, Flags, Op, Param, ParamFacts, Passing,
    Signature, Tail, Value, Values,
};
use std::sync::Arc;

/// The attributes of one argument.
#[derive(Clone, Copy)]
pub struct Attributed {
    pub index: usize,
    pub attributes: ParamAttributes,
    pub at: usize,
}

/// The attributes of each argument in turn, without end, from those that have any.
#[inline]
pub fn each_attributes(given: &[Attributed]) -> impl Iterator<Item = Option<&Attributed>> {
    let mut rest = given;
    (0..).map(move |index| if rest.first()?.index == index { rest.split_off_first() } else { None })
}

/// All that a `call`, an `invoke` or a `callbr` says, but for its callee and its labels.
pub struct Invocation<'a> {
    pub convention: Convention,
    pub flags: Flags,
    pub tail: Tail,
    pub result: Ty,
    pub result_attributes: &'a ParamAttributes,
    pub result_at: usize,
    /// The number of fixed parameters, if the callee's type takes more.
    pub fixed_count: Option<u32>,
    pub arguments: &'a [Operand],
    /// By ascending index.
    pub attributed: &'a [Attributed],
    pub attributes: &'a FunctionAttributes,
    /// The place of the callee.
    pub at: usize,
}

impl Translator<'_, '_> {
    pub fn call(&mut self, callee: Value, call: &Invocation) -> Result<Operand> {
        let node = &self.builder.function()[callee];
        let declared =
            (node.op == Op::GlobalAddr && node.bits() == 0).then(|| self.scope.callee(node.symbol())).flatten();
        self.scratch.arguments.clear();
        for &operand in call.arguments {
            match operand.ty {
                Ty::Plain(_) => self.scratch.arguments.push(operand.value),
                Ty::Compound(_) => {
                    let parts = self.parts(operand);
                    self.scratch.arguments.extend(parts);
                }
            }
        }
        let signature = match declared.filter(|declared| adds_nothing(call, &declared.signature)) {
            Some(Declaration { signature, .. }) => {
                debug_assert!(self.signature(call, declared).is_ok_and(|own| Arc::ptr_eq(&own, signature)));
                signature.clone()
            }
            None => self.signature(call, declared)?,
        };
        let site = self.call_site(signature, declared, call.attributes, call.tail);
        let node = self.builder.call(site, callee, &self.scratch.arguments);
        Ok(self.results_of(call.result, node))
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
        // What the optimiser knows of `sqrt` and its like holds in the default environment.
        if attributes.attributes.contains(Attributes::STRICT_FLOAT)
            && signature.params.iter().any(|it| it.ty.is_float())
        {
            effects |= Effects::NO_BUILTIN;
        }
        let is_forbidden = self.definition.attributes.forbids_tail_calls && tail != Tail::Required;
        CallSite {
            tail: if is_forbidden { Tail::Never } else { tail },
            inlining: attributes.inlining,
            ..CallSite::new(signature, effects)
        }
    }

    /// The signature of a call whose arguments are in the scratch list.
    #[inline(never)]
    fn signature(&mut self, call: &Invocation, declared: Option<&Declaration>) -> Result<Arc<Signature>> {
        let signature = &mut self.scratch.signature;
        signature.convention = call.convention;
        signature.results.clear();
        signature.params.clear();
        push_params(&mut signature.results, call.result, *call.result_attributes, &self.scratch.types, call.result_at)?;
        let mut fixed_parts = 0;
        for ((operand, given), count) in call.arguments.iter().zip(each_attributes(call.attributed)).zip(1..) {
            let (attributes, at) = given.map_or((ParamAttributes::default(), call.at), |it| (it.attributes, it.at));
            let scratch = &mut *self.scratch;
            push_params(&mut scratch.signature.params, operand.ty, attributes, &scratch.types, at)?;
            let parts = scratch.signature.params.len();
            if call.tail == Tail::Required
                && attributes.facts.contains(ParamFacts::DEAD_ON_RETURN)
                && operand.ty == Ty::PTR
            {
                self.hand_over_copy(parts - 1);
            }
            if Some(count) <= call.fixed_count {
                fixed_parts = parts as u32;
            }
        }
        self.scratch.signature.variadic = call.fixed_count.map(|_| fixed_parts);
        call.attributes.mark_allocation_size(&mut self.scratch.signature.params, call.arguments.len());
        if self.definition.attributes.processor.place_vectors(&mut self.scratch.signature)
            && !declared.is_some_and(|declared| self.symbols[declared.symbol].is_local())
        {
            return fail(call.at, AVX_REFUSAL);
        }
        Ok(self.shared_signature(declared))
    }

    /// The scratch signature, shared. Where it fits the callee's declaration, that says how the values travel and what is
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

/// Whether a call of scalars says nothing of them that its callee's declaration does not. Most are such, and need no
/// signature of their own to be built and compared.
#[inline(always)]
fn adds_nothing(call: &Invocation, known: &Signature) -> bool {
    let has_type = |known: &Param, ty: Ty| ty == Ty::Plain(known.ty) && !known.ty.is_vector();
    let travels_so = |known: &Param, given: &ParamAttributes| {
        let is_known = match given.role {
            Role::Plain => true,
            Role::ResultPointer(_) => known.passing == Passing::ResultPointer,
            _ => false,
        };
        is_known
            && (given.extension == Extension::None || given.extension == known.extension)
            && !given.in_register
            && given.stack_align.is_none()
    };
    let result_fits = match &known.results[..] {
        [] => {
            call.result == Ty::VOID
                && call.result_attributes.role == Role::Plain
                && call.result_attributes.stack_align.is_none()
        }
        [known] => {
            let is_new = call.result_attributes.facts.contains(ParamFacts::NO_ALIAS);
            has_type(known, call.result)
                && travels_so(known, call.result_attributes)
                && (!is_new || known.facts.contains(ParamFacts::NO_ALIAS))
        }
        _ => false,
    };
    result_fits
        && (call.convention, call.arguments.len()) == (known.convention, known.params.len())
        && call.fixed_count.or(known.variadic).is_none()
        && call.tail != Tail::Required
        && known.params.iter().zip(call.arguments).all(|(known, given)| has_type(known, given.ty))
        && call
            .attributed
            .iter()
            .all(|given| known.params.get(given.index).is_some_and(|it| travels_so(it, &given.attributes)))
}
