//! Calls: of functions here, and handed on where the callee is an intrinsic or inline assembly.

use super::Reader;
use super::control::Exits;
use super::operand::Operand;
use crate::llvm::attributes::{AVX_REFUSAL, FunctionAttributes, ParamAttributes, read_convention};
use crate::llvm::cursor::Result;
use crate::llvm::header::push_params;
use crate::llvm::scope::Global;
use crate::llvm::types::{Ty, TypeKind};
use chordal_ir::{
    Build, CallSite, Declaration, Extension, Op, Param, ParamFacts, Passing, Signature, Tail, Value, Values,
};
use std::sync::Arc;

/// The instruction that a call is written with.
#[derive(Clone, Copy, PartialEq)]
pub enum CallKind {
    Call(Tail),
    Invoke,
    AsmGoto,
}

impl Reader<'_, '_, '_> {
    pub(super) fn marked_call(&mut self, marker: &[u8]) -> Result<Operand> {
        self.cursor.expect_word("call")?;
        self.call(CallKind::Call(match marker {
            b"tail" => Tail::Allowed,
            b"musttail" => Tail::Required,
            _ => Tail::Never,
        }))
    }

    pub(super) fn call(&mut self, call_kind: CallKind) -> Result<Operand> {
        let flags = self.flags()?;
        let convention = read_convention(&mut self.cursor, &self.scope.groups)?;
        let types = &mut self.scratch.types;
        let result_attributes = ParamAttributes::read(&mut self.cursor, types)?;
        let (type_at, written) = (self.cursor.at, types.read(&mut self.cursor)?);
        let (result, fixed_count) = match types.kind(written) {
            Some(&TypeKind::Function { result, variadic }) => (result, variadic),
            _ => (written, None),
        };
        types.check_splittable(&self.cursor, type_at, result)?;

        let at = self.cursor.at;
        let callee = match self.cursor.peek() {
            b'a' if self.cursor.eat_word("asm") => return self.inline_asm(result, call_kind),
            _ if call_kind == CallKind::AsmGoto => return self.cursor.expected("inline assembly"),
            b'@' => match self.scope.global(&mut self.cursor)? {
                Global::Symbol(symbol) | Global::OnlyCalled(symbol) => self.address_of(symbol),
                Global::Intrinsic(overload) => {
                    let result = self.intrinsic(overload, result, flags, at)?;
                    if call_kind == CallKind::Invoke && !self.terminated {
                        self.call_edges(Exits::UnusedPad)?;
                    }
                    return Ok(result);
                }
                Global::Reserved => return self.cursor.unsupported(at, "intrinsic"),
            },
            _ => self.value(Ty::PTR)?,
        };

        let signature = &mut self.scratch.signature;
        signature.convention = convention;
        signature.results.clear();
        push_params(&mut signature.results, result, result_attributes, &self.scratch.types, &self.cursor, type_at)?;
        let count = self.arguments(fixed_count, call_kind == CallKind::Call(Tail::Required))?;
        let attributes = self.call_attributes()?;
        attributes.mark_allocation_size(&mut self.scratch.signature.params, count as usize);

        let node = self.builder.function()[callee];
        let declared =
            (node.op == Op::GlobalAddr && node.bits() == 0).then(|| self.scope.callee(node.symbol())).flatten();
        if self.definition.attributes.processor.uses_avx_registers(&self.scratch.signature)
            && !declared.is_some_and(|declared| self.symbols[declared.symbol].is_local())
        {
            return self.cursor.fail_at(at, AVX_REFUSAL);
        }
        let tail = if let CallKind::Call(tail) = call_kind { tail } else { Tail::No };
        let signature = self.shared_signature(declared);
        let site = self.call_site(signature, declared, &attributes, tail);
        let call = self.builder.call(site, callee, &self.scratch.arguments);
        if call_kind == CallKind::Invoke {
            self.call_edges(Exits::Pad)?;
        }
        Ok(self.results_of(result, call))
    }

    /// Joins what a call, its callee's declaration and its caller say of it.
    #[inline]
    pub(super) fn call_site(
        &self,
        signature: Arc<Signature>,
        declared: Option<&Declaration>,
        attributes: &FunctionAttributes,
        tail: Tail,
    ) -> CallSite {
        let effects = declared.map_or(attributes.effects, |declared| declared.effects | attributes.effects);
        let is_forbidden = self.definition.attributes.forbids_tail_calls && tail != Tail::Required;
        CallSite {
            signature,
            effects,
            tail: if is_forbidden { Tail::Never } else { tail },
            inlining: attributes.inlining,
        }
    }

    /// Reads the arguments into the scratch list, and their parameters into the scratch signature. Returns how many
    /// the text has.
    fn arguments(&mut self, fixed_count: Option<u32>, must_jump: bool) -> Result<u32> {
        self.scratch.arguments.clear();
        self.scratch.signature.params.clear();
        self.cursor.expect(b'(')?;
        let (mut count, mut fixed_parts, mut copies) = (0, 0, Vec::new());
        while self.cursor.next_element(count == 0, b')')? {
            let at = self.cursor.at;
            if self.cursor.peek() == b'.' {
                return self.cursor.fail_at(at, "a tail call that passes on variable arguments is not supported");
            }
            let (operand, attributes) = self.argument()?;
            let scratch = &mut *self.scratch;
            push_params(&mut scratch.signature.params, operand.ty, attributes, &scratch.types, &self.cursor, at)?;
            match operand.ty {
                Ty::Plain(_) => scratch.arguments.push(operand.value),
                Ty::Compound(_) => {
                    let parts = self.parts(operand);
                    self.scratch.arguments.extend(parts);
                }
            }
            if must_jump && attributes.is_copy && operand.ty == Ty::PTR {
                copies.push(self.scratch.arguments.len() - 1);
            }
            count += 1;
            if Some(count) <= fixed_count {
                fixed_parts = self.scratch.arguments.len() as u32;
            }
        }
        copies.into_iter().for_each(|index| self.hand_over_copy(index));
        self.scratch.signature.variadic = fixed_count.map(|_| fixed_parts);
        Ok(count)
    }

    #[inline(always)]
    pub(super) fn argument(&mut self) -> Result<(Operand, ParamAttributes)> {
        let ty = self.value_type()?;
        let attributes = ParamAttributes::read(&mut self.cursor, &mut self.scratch.types)?;
        Ok((Operand { ty, value: self.value(ty)? }, attributes))
    }

    /// Reads what follows the arguments.
    pub(super) fn call_attributes(&mut self) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        attributes.read(&mut self.cursor, &self.scope.groups)?;
        if self.cursor.eat(b'[') {
            return self.cursor.unsupported(self.cursor.at, "operand bundle");
        }
        Ok(attributes)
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
