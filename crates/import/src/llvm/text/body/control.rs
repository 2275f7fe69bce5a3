//! Terminators, phis and landing pads.

use super::Reader;
use super::locals::{Local, LocalId};
use crate::llvm::body::{Class, Operand, PhiSource, Translator};
use crate::llvm::fault::Result;
use crate::llvm::text::literal;
use crate::llvm::types::Ty;
use chordal_ir::symbol::Handler;
use chordal_ir::{Block, Type, Value};

impl Reader<'_, '_, '_> {
    /// Reads `label %name`, which makes that block reachable.
    pub(super) fn target(&mut self) -> Result<Block> {
        self.cursor.expect_word("label")?;
        let at = self.cursor.at;
        let id = self.scratch.locals.read(&mut self.cursor)?;
        self.reach(id, at)
    }

    /// The block of a label that a terminator names at `at`.
    #[inline]
    pub(super) fn reach(&mut self, id: LocalId, at: usize) -> Result<Block> {
        let start = match self.scratch.locals[id] {
            Local::Block { block: Some(block), .. } => return Translator::check_target(block, at),
            Local::Block { block: None, start } => start,
            Local::Unknown => None,
            Local::Value { .. } => {
                return self
                    .cursor
                    .fail_at(at, format!("`{}` is a value, but a block is expected", self.cursor.token(at)));
            }
        };
        let block = self.out.add_block(at);
        self.scratch.locals[id] = Local::Block { block: Some(block), start };
        self.scratch.ready.extend(start.map(|start| (block, start as usize)));
        Ok(block)
    }

    pub(super) fn branch(&mut self) -> Result<Operand> {
        if self.cursor.peek() == b'l' {
            return self.target().map(|to| self.out.jump(to));
        }
        let condition = self.operand_with_type(Ty::Plain(Type::I1))?;
        self.cursor.expect(b',')?;
        let if_true = self.target()?;
        self.cursor.expect(b',')?;
        let if_false = self.target()?;
        self.branch_on(condition, if_true, if_false)
    }

    /// Ends the block with a branch whose labels have been read.
    pub(super) fn branch_on(&mut self, condition: Value, if_true: Block, if_false: Block) -> Result<Operand> {
        let weights = self.trailer()?.weights;
        Ok(self.out.branch(condition, [if_true, if_false], weights))
    }

    pub(super) fn switch(&mut self) -> Result<Operand> {
        let (at, (ty, selector)) = (self.cursor.at, self.operand_of(Class::ScalarInteger)?);
        Translator::check_selector(ty, at)?;
        self.cursor.expect(b',')?;
        let (default, mut cases) = (self.target()?, Vec::new());
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            self.expect_type(Ty::Plain(ty))?;
            let (at, limbs) = (self.cursor.at, literal::read(&mut self.cursor, ty)?);
            self.cursor.expect(b',')?;
            cases.push((limbs.iter().rev().fold(0, |bits, &limb| bits << 64 | u128::from(limb)), self.target()?, at));
        }
        let weights = self.trailer()?.weights;
        self.out.switch(selector, default, &cases, weights)
    }

    pub(super) fn indirect_branch(&mut self) -> Result<Operand> {
        let address = self.operand_of(Class::Pointer)?.1;
        self.cursor.expect(b',')?;
        let blocks = self.targets()?;
        Ok(self.out.indirect_branch(address, &blocks))
    }

    /// Reads `[label %a, label %b]`.
    pub(super) fn targets(&mut self) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        self.cursor.expect(b'[')?;
        while self.cursor.next_element(blocks.is_empty(), b']')? {
            blocks.push(self.target()?);
        }
        Ok(blocks)
    }

    pub(super) fn ret(&mut self) -> Result<Operand> {
        let ty = self.out.definition.result;
        self.expect_type(ty)?;
        let result = if ty == Ty::VOID { Operand::VOID } else { Operand { ty, value: self.value(ty)? } };
        Ok(self.out.ret(result))
    }

    pub(super) fn resume(&mut self) -> Result<Operand> {
        let ty = self.out.exception_type()?;
        let value = self.operand_with_type(ty)?;
        Ok(self.out.resume(Operand { ty, value }))
    }

    pub(super) fn landing_pad(&mut self, at: usize) -> Result<Operand> {
        let ty = self.out.exception_type()?;
        self.expect_type(ty)?;
        let mut handler = Handler { cleanup: self.cursor.eat_word("cleanup"), clauses: Vec::new() };
        while let keyword @ (b"catch" | b"filter") = self.cursor.peek_word() {
            self.cursor.take(keyword);
            let (at, operand) = (self.cursor.at, self.operand()?);
            handler.clauses.push(self.out.clause(keyword == b"catch", operand, at)?);
        }
        self.out.landing_pad(handler, at)
    }

    pub(super) fn phi(&mut self, at: usize) -> Result<Operand> {
        self.flags()?;
        let ty = self.value_type()?;
        let phi = self.out.phi(ty, at)?;
        loop {
            self.cursor.expect(b'[')?;
            let at = self.cursor.at;
            let source = match self.cursor.peek() {
                b'%' => PhiSource::Named(self.scratch.locals.read(&mut self.cursor)?.0),
                _ => PhiSource::Constant(self.value(ty)?),
            };
            self.cursor.expect(b',')?;
            let (from_at, from) = (self.cursor.at, self.scratch.locals.read(&mut self.cursor)?);
            self.cursor.expect(b']')?;
            self.out.add_incoming(&phi, (source, at), (from.0, from_at))?;
            if !self.eat_operand_comma() {
                return Ok(phi.result);
            }
        }
    }
}
