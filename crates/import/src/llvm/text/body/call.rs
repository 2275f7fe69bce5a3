//! Calls of functions, of intrinsics and of inline assembly.

use super::Reader;
use crate::llvm::attributes::FunctionAttributes;
use crate::llvm::body::{ASSUME, Assembly, Attributed, DECLARE_SCOPE, Invocation, Operand};
use crate::llvm::fault::Result;
use crate::llvm::intrinsics::{Kind, Overload};
use crate::llvm::scope::{Global, GlobalId};
use crate::llvm::text::attributes::{read_convention, read_param_attributes};
use crate::llvm::types::{Ty, TypeKind};
use chordal_ir::{Block, Tail, Value};
use std::borrow::Cow;

/// The instruction that a call is written with.
#[derive(Clone, Copy, PartialEq)]
pub enum CallKind {
    Call(Tail),
    Invoke,
    AsmGoto,
}

enum Callee<'r> {
    Address(Value),
    Intrinsic(GlobalId, &'r Overload),
    Assembly(Box<Assembly>),
}

impl Callee<'_> {
    fn may_unwind(&self) -> bool {
        matches!(self, Callee::Address(_)) || matches!(self, Callee::Intrinsic(_, overload) if overload.may_unwind())
    }
}

impl<'r> Reader<'r, '_, '_> {
    pub(super) fn marked_call(&mut self, marker: &[u8]) -> Result<Operand> {
        self.cursor.expect_word("call")?;
        self.call(CallKind::Call(match marker {
            b"tail" => Tail::Allowed,
            b"musttail" => Tail::Required,
            _ => Tail::Never,
        }))
    }

    pub(super) fn call(&mut self, kind: CallKind) -> Result<Operand> {
        let flags = self.flags()?;
        let convention = read_convention(&mut self.cursor, self.module.groups.target)?;
        let (names, types) = (&self.module.types, &mut self.out.scratch.types);
        let result_attributes = &read_param_attributes(&mut self.cursor, names, types)?;
        let (result_at, written) = (self.cursor.at, names.read(&mut self.cursor, types)?);
        let (result, fixed_count) = match types.kind(written) {
            Some(&TypeKind::Function { result, variadic }) => (result, variadic),
            _ => (written, None),
        };
        types.check_splittable(result, result_at)?;
        let (at, callee) = (self.cursor.at, self.callee(kind)?);
        let result = match callee {
            Callee::Intrinsic(id, overload) if overload.row.kind == Kind::Ignored => self.ignored(id, result, at)?,
            _ => {
                self.arguments(matches!(callee, Callee::Intrinsic(..)))?;
                let attributes = &*self.call_attributes()?;
                let mut exits =
                    if let Callee::Assembly(_) = callee { self.exits_of_assembly(kind)? } else { Vec::new() };
                let tail = if let CallKind::Call(tail) = kind { tail } else { Tail::No };
                let (arguments, attributed) = (&self.scratch.arguments, &self.scratch.attributed);
                let call = &Invocation {
                    convention,
                    flags,
                    tail,
                    result,
                    result_attributes,
                    result_at,
                    fixed_count,
                    arguments,
                    attributed,
                    attributes,
                    at,
                };
                match &callee {
                    &Callee::Address(address) => self.out.call(address, call)?,
                    &Callee::Intrinsic(id, overload) => self.out.intrinsic(id, overload, call)?,
                    Callee::Assembly(assembly) => return self.out.inline_asm(assembly, call, &mut exits),
                }
            }
        };
        if self.out.terminated {
            self.trailer()?;
            self.skip_block();
        } else if kind == CallKind::Invoke && callee.may_unwind() {
            let next = self.target_after("to")?;
            let pad = self.target_after("unwind")?;
            self.out.unwind_to(next, pad);
        } else if kind == CallKind::Invoke {
            let next = self.only_exit()?;
            self.out.jump(next);
        }
        Ok(result)
    }

    #[inline(always)]
    fn callee(&mut self, kind: CallKind) -> Result<Callee<'r>> {
        let at = self.cursor.at;
        match self.cursor.peek() {
            b'a' if self.cursor.eat_word("asm") => self.assembly().map(|assembly| Callee::Assembly(assembly.into())),
            _ if kind == CallKind::AsmGoto => self.cursor.expected("inline assembly"),
            b'@' => {
                let id = self.module.global(&mut self.cursor)?;
                match self.out.scope.global(id) {
                    &Global::Symbol(symbol) | &Global::OnlyCalled(symbol) => {
                        Ok(Callee::Address(self.out.address_of(symbol)))
                    }
                    Global::Intrinsic(overload) => Ok(Callee::Intrinsic(id, overload)),
                    Global::Reserved => self.cursor.unsupported(at, "intrinsic"),
                }
            }
            _ => self.value(Ty::PTR).map(Callee::Address),
        }
    }

    /// Reads what follows `asm`.
    fn assembly(&mut self) -> Result<Assembly> {
        let [volatile, uses_stack, intel] =
            ["sideeffect", "alignstack", "inteldialect"].map(|word| self.cursor.eat_word(word));
        let unwinds = Some(self.cursor.at).filter(|_| self.cursor.eat_word("unwind"));
        let template = self.cursor.text_string()?;
        self.cursor.expect(b',')?;
        let (at, constraints) = (self.cursor.at, self.cursor.text_string()?);
        Ok(Assembly { template, constraints, volatile, uses_stack, intel, unwinds, at })
    }

    /// Passes over the arguments of a hint, unless it is the older form of a debug record.
    fn ignored(&mut self, id: GlobalId, result: Ty, at: usize) -> Result<Operand> {
        if let Some(kind) = self.out.scope.name(id).strip_prefix(b"llvm.dbg.") {
            self.out.keep_assignment();
            self.read_record(kind, self.cursor, at)?;
        } else if self.out.scope.name(id) == ASSUME {
            let start = self.cursor;
            self.arguments(false)?;
            self.out.assume(&self.scratch.arguments);
            self.cursor = start;
        } else if self.out.scope.name(id) == DECLARE_SCOPE {
            let mut argument = self.cursor;
            if argument.eat(b'(') && argument.eat_word("metadata") && argument.peek() == b'!' {
                let list = self.module.nodes.attached(&mut argument)?;
                self.out.declare_scope(list.unwrap_or_default());
            }
        }
        self.cursor.skip_arguments()?;
        self.module.groups.read(&mut self.cursor)?;
        if self.cursor.peek() == b'[' {
            self.cursor.skip_token()?;
        }
        Ok(self.out.ignored(result))
    }

    fn arguments(&mut self, takes_metadata: bool) -> Result<()> {
        self.scratch.arguments.clear();
        self.scratch.attributed.clear();
        self.cursor.expect(b'(')?;
        let mut is_first = true;
        while self.cursor.next_element(std::mem::take(&mut is_first), b')')? {
            let at = self.cursor.at;
            // The `...` of a `musttail` call says what follows from its being one.
            if self.cursor.peek() == b'.' && self.cursor.eat_word("...") {
                return self.cursor.expect(b')');
            } else if takes_metadata && self.cursor.peek() == b'm' && self.cursor.eat_word("metadata") {
                self.metadata_argument()?;
                continue;
            }
            let ty = self.value_type()?;
            let attributes = read_param_attributes(&mut self.cursor, &self.module.types, &mut self.out.scratch.types)?;
            let operand = Operand { ty, value: self.value(ty)? };
            self.scratch.attributed.push(Attributed { index: self.scratch.arguments.len(), attributes, at });
            self.scratch.arguments.push(operand);
        }
        Ok(())
    }

    fn metadata_argument(&mut self) -> Result<()> {
        let text = if self.cursor.byte(self.cursor.at + 1) == b'"' {
            self.cursor.expect(b'!')?;
            self.cursor.string()?.into()
        } else {
            self.out.scope.metadata.argument_text(self.module.nodes.reference(&mut self.cursor)?).into()
        };
        self.out.scratch.texts.push(text);
        Ok(())
    }

    /// Reads what follows the arguments.
    #[inline]
    pub(super) fn call_attributes(&mut self) -> Result<Cow<'r, FunctionAttributes>> {
        let attributes = self.module.groups.read(&mut self.cursor)?;
        if self.cursor.eat(b'[') {
            return self.cursor.unsupported(self.cursor.at, "operand bundle");
        }
        Ok(attributes)
    }

    fn target_after(&mut self, word: &str) -> Result<Block> {
        self.cursor.expect_word(word)?;
        self.target()
    }

    /// Reads the labels of an `invoke` of something that cannot unwind, which so does not reach its pad.
    fn only_exit(&mut self) -> Result<Block> {
        let next = self.target_after("to")?;
        self.cursor.expect_word("unwind")?;
        self.cursor.expect_word("label")?;
        self.cursor.name(b'%').map(|_| next)
    }

    fn exits_of_assembly(&mut self, kind: CallKind) -> Result<Vec<Block>> {
        Ok(match kind {
            CallKind::Call(_) => Vec::new(),
            CallKind::Invoke => vec![self.only_exit()?],
            CallKind::AsmGoto => [vec![self.target_after("to")?], self.targets()?].concat(),
        })
    }
}
