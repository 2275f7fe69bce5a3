//! Terminators, phis and landing pads.

use super::Reader;
use super::records::Instruction;
use crate::llvm::bitcode::bits::signed;
use crate::llvm::bitcode::damaged;
use crate::llvm::bitcode::stream::Operands;
use crate::llvm::body::{Class, Operand, PhiSource, Translator};
use crate::llvm::fault::Result;
use crate::llvm::types::Ty;
use chordal_ir::symbol::Handler;
use chordal_ir::{Block, Type};

impl Reader<'_, '_> {
    #[inline(always)]
    pub(super) fn branch(&mut self, instruction: &Instruction, operands: &mut Operands) -> Result<Operand> {
        let first = operands.next()?;
        if operands.is_empty() {
            return self.target(first).map(|to| self.out.jump(to));
        }
        let (second, condition) = (operands.next()?, self.id(operands)?);
        let condition = self.operand_with_type(Ty::Plain(Type::I1), condition)?;
        let targets = [self.target(first)?, self.target(second)?];
        Ok(self.out.branch(condition, targets, instruction.note.get()))
    }

    pub(super) fn switch(&mut self, instruction: &Instruction, operands: &mut Operands) -> Result<Operand> {
        let (_, selector) = (operands.next()?, self.id(operands)?);
        let (ty, selector) = self.operand_of(Class::ScalarInteger, selector)?;
        Translator::check_selector(ty, self.at)?;
        let (default, mut cases) = (self.target(operands.next()?)?, Vec::with_capacity(operands.0.len() / 2));
        while !operands.is_empty() {
            let [case, to] = operands.take()?;
            let Some((_, [low, high])) = self.number(case).filter(|number| number.0 == ty) else {
                return damaged("a case is no number of its switch's type");
            };
            cases.push((u128::from(high) << 64 | u128::from(low), self.target(to)?, self.at));
        }
        self.out.switch(selector, default, &cases, instruction.note.get())
    }

    pub(super) fn targets(&mut self, numbers: &[u64]) -> Result<Vec<Block>> {
        numbers.iter().map(|&number| self.target(number)).collect()
    }

    pub(super) fn indirect_branch(&mut self, operands: &mut Operands) -> Result<Operand> {
        let (_, address) = (operands.next()?, self.id(operands)?);
        let address = self.operand_of(Class::Pointer, address)?.1;
        let blocks = self.targets(std::mem::take(&mut operands.0))?;
        Ok(self.out.indirect_branch(address, &blocks))
    }

    pub(super) fn ret(&mut self, operands: &mut Operands) -> Result<Operand> {
        let result = if operands.is_empty() { Operand::VOID } else { self.operand(self.typed_id(operands)?)? };
        self.out.scratch.types.check_same(self.out.definition.result, result.ty, self.at)?;
        Ok(self.out.ret(result))
    }

    pub(super) fn resume(&mut self, operands: &mut Operands) -> Result<Operand> {
        let ty = self.out.exception_type()?;
        let value = self.operand_with_type(ty, self.typed_id(operands)?)?;
        Ok(self.out.resume(Operand { ty, value }))
    }

    pub(super) fn landing_pad(&mut self, operands: &mut Operands) -> Result<Operand> {
        const CATCH: u64 = 0;
        let ([ty, cleanup, count], expected) = (operands.take()?, self.out.exception_type()?);
        self.out.scratch.types.check_same(expected, self.tables.types.get(ty)?, self.at)?;
        let mut handler = Handler { cleanup: cleanup != 0, clauses: Vec::new() };
        for _ in 0..count {
            let (kind, operand) = (operands.next()?, self.operand(self.typed_id(operands)?)?);
            handler.clauses.push(self.out.clause(kind == CATCH, operand, self.at)?);
        }
        self.out.landing_pad(handler, self.at)
    }

    pub(super) fn phi(&mut self, operands: &mut Operands) -> Result<Operand> {
        let (ty, at) = (self.value_type(operands.next()?)?, self.at);
        let phi = self.out.phi(ty, at)?;
        // An operand that is left over holds fast-math flags.
        for &[distance, from] in std::mem::take(&mut operands.0).as_chunks().0 {
            let id = self.next_id.wrapping_sub(signed(distance) as u32);
            let source = match self.tables.constants.has(id.into(), self.constants) {
                true => PhiSource::Constant(self.operand_with_type(ty, id.into())?),
                false => PhiSource::Named(id),
            };
            self.out.add_incoming(&phi, (source, at), (from.try_into().unwrap_or(u32::MAX), at))?;
        }
        Ok(phi.result)
    }
}
