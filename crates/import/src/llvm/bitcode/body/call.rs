//! Calls of functions, of intrinsics and of inline assembly.

use super::Reader;
use super::arithmetic::fast_math_flags;
use super::records::{Instruction, code};
use crate::llvm::attributes::convention_numbered;
use crate::llvm::bitcode::constants::Form;
use crate::llvm::bitcode::stream::{Operands, text_of};
use crate::llvm::bitcode::types::FunctionType;
use crate::llvm::bitcode::{damaged, unknown};
use crate::llvm::body::{ASSUME, Assembly, DECLARE_SCOPE, Invocation, Operand};
use crate::llvm::fault::{Result, unsupported};
use crate::llvm::intrinsics::{Kind, Overload};
use crate::llvm::scope::{Global, GlobalId};
use crate::llvm::types::{Ty, TypeKind};
use chordal_ir::{Flags, Tail, Value};

/// What stands before the callee.
pub struct Head<'a> {
    attributes: u64,
    convention: u64,
    tail: Tail,
    fast_math: Flags,
    /// The block where it goes on, unless it is a plain call, and those where it may leave for.
    next: u64,
    exits: &'a [u64],
    pub ty: u64,
}

impl<'a> Head<'a> {
    #[inline(always)]
    pub fn take(code: u64, operands: &mut Operands<'a>) -> Result<Head<'a>> {
        const CONVENTION: u64 = 0x3ff;
        const TAIL: u64 = 1;
        const MUST_TAIL: u64 = 1 << 14;
        const NO_TAIL: u64 = 1 << 16;
        const HAS_FAST_MATH: u64 = 1 << 17;
        let [attributes, flags] = operands.take()?;
        let mut head = Head {
            attributes,
            convention: flags >> 1 & CONVENTION,
            tail: Tail::No,
            fast_math: Flags::empty(),
            next: 0,
            exits: &[],
            ty: 0,
        };
        match code {
            code::CALL => {
                head.tail = match () {
                    _ if flags & MUST_TAIL != 0 => Tail::Required,
                    _ if flags & NO_TAIL != 0 => Tail::Never,
                    _ if flags & TAIL != 0 => Tail::Allowed,
                    _ => Tail::No,
                };
                if flags & HAS_FAST_MATH != 0 {
                    head.fast_math = fast_math_flags(operands.next()?);
                }
            }
            code::INVOKE => {
                (head.convention, head.next, head.exits) =
                    (flags & CONVENTION, operands.next()?, operands.take_some(1)?)
            }
            _ => {
                let [next, count] = operands.take()?;
                (head.next, head.exits) = (next, operands.take_some(count)?);
            }
        }
        head.ty = operands.next()?;
        Ok(head)
    }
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

impl<'r> Reader<'r, '_> {
    #[inline(never)]
    pub(super) fn call(&mut self, instruction: &Instruction, operands: &mut Operands) -> Result<Operand> {
        let (code, tables, at) = (u64::from(instruction.code), self.tables, self.at);
        let head = Head::take(code, operands)?;
        let (ty, callee) = (tables.types.function(head.ty)?, self.callee(self.typed_id(operands)?)?);
        let result = tables.types.get(ty.result)?;
        self.out.scratch.types.check_splittable(result, at)?;
        let result = match callee {
            _ if code == code::ASM_GOTO && !matches!(callee, Callee::Assembly(_)) => {
                return damaged("`callbr` calls no assembly");
            }
            Callee::Intrinsic(id, overload) if overload.row.kind == Kind::Ignored => {
                let arguments = Operands(std::mem::take(&mut operands.0));
                if let Some(kind) = tables.scope.name(id).strip_prefix(b"llvm.dbg.") {
                    self.record_as_call(kind, instruction, arguments)?;
                } else if tables.scope.name(id) == ASSUME {
                    self.arguments(ty, &mut { arguments }, false)?;
                    self.out.assume(&self.own.arguments);
                } else if tables.scope.name(id) == DECLARE_SCOPE {
                    let list = self.id(&mut { arguments }).and_then(|id| self.nodes.node(id))?;
                    self.out.declare_scope(list);
                }
                self.out.ignored(result)
            }
            _ => {
                self.check_call(instruction)?;
                let (list, attributes) = tables.attributes.get(head.attributes)?;
                self.arguments(ty, operands, matches!(callee, Callee::Intrinsic(..)))?;
                let mut exits = Vec::new();
                if matches!(callee, Callee::Assembly(_)) && code != code::CALL {
                    exits.push(self.target(head.next)?);
                    exits.extend(self.targets(if code == code::ASM_GOTO { head.exits } else { &[] })?);
                }
                let call = &Invocation {
                    convention: convention_numbered(head.convention, tables.target, at)?,
                    flags: head.fast_math,
                    tail: head.tail,
                    result,
                    result_attributes: &list.result,
                    result_at: at,
                    fixed_count: ty.is_variadic.then_some(ty.params.len() as u32),
                    arguments: &self.own.arguments,
                    attributed: &list.params,
                    attributes,
                    at,
                };
                match &callee {
                    &Callee::Address(address) => self.out.call(address, call)?,
                    &Callee::Intrinsic(id, overload) => self.out.intrinsic(id, overload, call)?,
                    Callee::Assembly(assembly) => self.out.inline_asm(assembly, call, &mut exits)?,
                }
            }
        };
        if code == code::INVOKE && !self.out.terminated {
            let next = self.target(head.next)?;
            if callee.may_unwind() {
                self.target(head.exits[0]).map(|pad| self.out.unwind_to(next, pad))?;
            } else {
                self.out.jump(next);
            }
        }
        Ok(result)
    }

    #[inline(always)]
    fn check_call(&self, instruction: &Instruction) -> Result<()> {
        if let Some(number) = instruction.bundle.checked_sub(1) {
            let Some(tag) = self.tables.bundle_tags.get(usize::from(number)) else {
                return unknown("operand bundle", number);
            };
            return unsupported(self.at, "operand bundle", format_args!("\"{}\"", tag.escape_ascii()));
        }
        Ok(())
    }

    #[inline(always)]
    fn callee(&mut self, id: u64) -> Result<Callee<'r>> {
        let tables = self.tables;
        if let Some(global) = tables.constants.global(id) {
            return match tables.scope.global(global) {
                Global::Symbol(_) => self.operand(id).map(|address| Callee::Address(address.value)),
                &Global::OnlyCalled(symbol) => Ok(Callee::Address(self.out.address_of(symbol))),
                Global::Intrinsic(overload) => Ok(Callee::Intrinsic(global, overload)),
                Global::Reserved => unsupported(self.at, "intrinsic", tables.scope.display(global)),
            };
        } else if tables.constants.has(id, self.constants)
            && let (_, Form::Assembly(operands)) = tables.constants.get(id, self.constants, &tables.types)?
        {
            return assembly(operands, self.at).map(|assembly| Callee::Assembly(assembly.into()));
        }
        self.operand_with_type(Ty::PTR, id).map(Callee::Address)
    }

    #[inline(always)]
    fn arguments(&mut self, ty: &FunctionType, operands: &mut Operands, takes_metadata: bool) -> Result<()> {
        self.own.arguments.clear();
        for (&param, &distance) in ty.params.iter().zip(operands.take_some(ty.params.len() as u64)?) {
            let id = self.id(&mut Operands(&[distance]))?;
            if takes_metadata && self.tables.types.is_metadata(param) {
                self.out.scratch.texts.push(self.tables.scope.metadata.argument_text(self.nodes.node(id)?).into());
                continue;
            }
            let ty = self.tables.types.get(param)?;
            let value = self.operand_with_type(ty, id)?;
            self.own.arguments.push(Operand { ty, value });
        }
        while ty.is_variadic && !operands.is_empty() {
            let operand = self.operand(self.typed_id(operands)?)?;
            if let Some(&TypeKind::Copied(ty)) = self.out.scratch.types.kind(operand.ty) {
                self.out.scratch.types.check_splittable(ty, self.at)?;
            }
            self.own.arguments.push(operand);
        }
        Ok(())
    }
}

fn assembly(mut operands: Operands, at: usize) -> Result<Assembly> {
    let [_, flags] = operands.take()?;
    let mut string = || operands.next().and_then(|length| operands.take_some(length)).map(text_of);
    let (template, constraints) = (string()?, string()?);
    let [volatile, uses_stack, intel, unwinds] = [0, 1, 2, 3].map(|bit| flags >> bit & 1 != 0);
    if flags >> 4 != 0 {
        return unknown("kind of inline assembly", flags);
    }
    Ok(Assembly { template, constraints, volatile, uses_stack, intel, unwinds: unwinds.then_some(at), at })
}
