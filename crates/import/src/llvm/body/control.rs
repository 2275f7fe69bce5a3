//! Terminators and landing pads. Edges are made without arguments, which they get when all phis are known.

use super::Reader;
use super::locals::{Local, LocalId};
use super::operand::{Class, Operand};
use crate::llvm::cursor::Result;
use crate::llvm::data::expect_type;
use crate::llvm::types::Ty;
use chordal_ir::symbol::{Clause, Handler};
use chordal_ir::{Block, Build, Case, Edge, Flags, Op, Symbol, Type, Value};

/// The weights that clang gives the expected edge of `__builtin_expect`, and each other edge.
const LIKELY: u32 = 2000;
const UNLIKELY: u32 = 1;

/// Collects the edges of a terminator that may name one block many times.
#[derive(Default)]
pub struct Targets {
    edges: Vec<Edge>,
    /// For each block, a guess at the number of the edge that leads to it, which `edges` confirms or not.
    numbers: Vec<u32>,
}

impl Targets {
    /// The number of the edge to `block`, and whether it is new.
    fn add(&mut self, block: Block) -> (u32, bool) {
        if self.numbers.len() <= block.index() {
            self.numbers.resize(block.index() + 1, 0);
        }
        let number = &mut self.numbers[block.index()];
        let new = self.edges.get(*number as usize).is_none_or(|edge| edge.to != block);
        if new {
            *number = self.edges.len() as u32;
            self.edges.push(Edge::new(block, &[]));
        }
        (*number, new)
    }
}

/// What follows the normal destination of an `invoke` or `callbr`.
#[derive(Clone, Copy)]
pub(super) enum Exits {
    /// `unwind label %b`
    Pad,
    /// The same, after something that cannot unwind.
    UnusedPad,
    /// `[label %b, label %c]`
    Labels,
}

impl Reader<'_, '_, '_> {
    #[inline]
    pub(super) fn terminate(
        &mut self,
        op: Op,
        operands: &[Value],
        aux: u32,
        edges: impl IntoIterator<Item = Edge>,
    ) -> Operand {
        self.builder.terminate(op, operands, aux, edges);
        self.terminated = true;
        Operand::VOID
    }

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
            Local::Block { block: Some(Block::ENTRY), .. } => {
                return self.cursor.fail_at(at, "no branch may lead to the entry block");
            }
            Local::Block { block: Some(block), .. } => return Ok(block),
            Local::Block { block: None, start } => start,
            Local::Unknown => None,
            Local::Value { .. } => {
                return self
                    .cursor
                    .fail_at(at, format!("`{}` is a value, but a block is expected", self.cursor.token(at)));
            }
        };
        let block = self.builder.add_block();
        self.scratch.locals[id] = Local::Block { block: Some(block), start };
        self.scratch.edges.mention_block(block, at);
        self.scratch.ready.extend(start.map(|start| (block, start as usize)));
        Ok(block)
    }

    pub(super) fn branch(&mut self) -> Result<Operand> {
        if self.cursor.peek() == b'l' {
            return self.target().map(|to| self.jump(to));
        }
        let condition = self.operand_with_type(Ty::Plain(Type::I1))?;
        self.cursor.expect(b',')?;
        let if_true = self.target()?;
        self.cursor.expect(b',')?;
        let if_false = self.target()?;
        self.branch_on(condition, if_true, if_false)
    }

    pub(super) fn jump(&mut self, to: Block) -> Operand {
        self.terminate(Op::Jump, &[], 0, [Edge::new(to, &[])])
    }

    /// Ends the block with a branch whose labels have been read.
    pub(super) fn branch_on(&mut self, condition: Value, if_true: Block, if_false: Block) -> Result<Operand> {
        let mut edges = [Edge::new(if_true, &[]), Edge::new(if_false, &[])];
        let expected = self.expected_bits(condition).map(|bits| usize::from(bits == 0));
        self.weigh(&mut edges, &[0, 1], expected)?;
        let [if_true, if_false] = edges;
        self.builder.branch(condition, if_true, if_false);
        self.terminated = true;
        Ok(Operand::VOID)
    }

    fn expected_bits(&self, value: Value) -> Option<u64> {
        self.expectation.filter(|&(expected, _)| expected == value).map(|(_, bits)| bits)
    }

    /// Reads a terminator's metadata, and weighs its edges by that or else by the number of the `expected` one.
    /// `written` has the number of the edge for each label in the text.
    #[inline]
    fn weigh(&mut self, edges: &mut [Edge], written: &[u32], expected: Option<usize>) -> Result<()> {
        if let Some(node) = self.trailer()?.weights {
            for (&edge, weight) in written.iter().zip(self.scope.metadata.weights(node)) {
                let total = &mut edges[edge as usize].weight;
                *total = total.saturating_add(weight);
            }
        } else if let Some(expected) = expected {
            edges.iter_mut().for_each(|edge| edge.weight = UNLIKELY);
            edges[expected].weight = LIKELY;
        }
        Ok(())
    }

    pub(super) fn switch(&mut self) -> Result<Operand> {
        let at = self.cursor.at;
        let (ty, selector) = self.operand_of(Class::ScalarInteger)?;
        if ty.int_bits() > 128 {
            return self.cursor.unsupported(at, "switch on the type");
        }
        self.cursor.expect(b',')?;
        let default = self.target()?;
        self.scratch.targets.edges.clear();
        let (mut written, mut cases) = (vec![self.scratch.targets.add(default).0], Vec::new());
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            expect_type(&mut self.cursor, &mut self.scratch.types, Ty::Plain(ty))?;
            let case_at = self.cursor.at;
            let limbs = crate::llvm::literal::read(&mut self.cursor, ty)?;
            let bits = limbs.iter().rev().fold(0, |bits, &limb| bits << 64 | u128::from(limb));
            self.cursor.expect(b',')?;
            let to = self.target()?;
            let edge = self.scratch.targets.add(to).0;
            written.push(edge);
            cases.push((Case { value: bits & (u128::MAX >> (128 - ty.int_bits())), edge }, case_at));
        }
        cases.sort_by_key(|(case, _)| case.value);
        if let Some(pair) = cases.windows(2).find(|pair| pair[0].0.value == pair[1].0.value) {
            return self.cursor.fail_at(pair[1].1, "the switch already has a case for this value");
        }
        let cases: Vec<Case> = cases.into_iter().map(|(case, _)| case).filter(|case| case.edge != 0).collect();
        let edge_for =
            |bits: u64| cases.iter().find(|case| case.value == bits.into()).map_or(0, |case| case.edge as usize);
        let mut edges = std::mem::take(&mut self.scratch.targets.edges);
        self.weigh(&mut edges, &written, self.expected_bits(selector).map(edge_for))?;
        if cases.is_empty() {
            return Ok(self.terminate(Op::Jump, &[], 0, edges));
        }
        self.builder.switch(selector, cases, edges);
        self.terminated = true;
        Ok(Operand::VOID)
    }

    pub(super) fn indirect_branch(&mut self) -> Result<Operand> {
        let address = self.operand_of(Class::Pointer)?.1;
        self.cursor.expect(b',')?;
        self.cursor.expect(b'[')?;
        self.scratch.targets.edges.clear();
        while self.cursor.next_element(self.scratch.targets.edges.is_empty(), b']')? {
            let to = self.target()?;
            self.scratch.targets.add(to);
        }
        Ok(match std::mem::take(&mut self.scratch.targets.edges) {
            edges if edges.is_empty() => self.terminate(Op::Unreachable, &[], 0, []),
            edges => self.terminate(Op::IndirectJump, &[address], 0, edges),
        })
    }

    /// Reads `to label %a` and then the other exits, and ends the block. Returns how many of those became edges.
    pub(super) fn call_edges(&mut self, exits: Exits) -> Result<usize> {
        self.cursor.expect_word("to")?;
        let mut blocks = vec![self.target()?];
        match exits {
            Exits::UnusedPad => {
                self.cursor.expect_word("unwind")?;
                self.cursor.expect_word("label")?;
                self.cursor.name(b'%')?;
                self.jump(blocks[0]);
                return Ok(0);
            }
            Exits::Pad => {
                self.cursor.expect_word("unwind")?;
                blocks.push(self.target()?);
                self.unwinds = true;
            }
            Exits::Labels => {
                self.cursor.expect(b'[')?;
                while self.cursor.next_element(blocks.len() == 1, b']')? {
                    blocks.push(self.target()?);
                }
            }
        }
        // Each label needs an edge of its own, so a second one to the same block goes through a new block.
        let from = self.builder.current_block();
        self.scratch.targets.edges.clear();
        for block in &mut blocks {
            if let (edge, false) = self.scratch.targets.add(*block) {
                let detour = self.builder.add_block();
                self.builder.switch_to(detour);
                self.builder.jump(std::mem::replace(block, detour), &[]);
                self.builder.switch_to(from);
                self.scratch.edges.add_detour(detour, from, edge);
                self.scratch.targets.add(detour);
            }
        }
        let op = if blocks.len() == 1 { Op::Jump } else { Op::Invoke };
        self.terminate(op, &[], 0, blocks.iter().map(|&to| Edge::new(to, &[])));
        Ok(blocks.len() - 1)
    }

    pub(super) fn ret(&mut self) -> Result<Operand> {
        let ty = self.definition.result;
        expect_type(&mut self.cursor, &mut self.scratch.types, ty)?;
        let result = if ty == Ty::VOID { Operand::VOID } else { Operand { ty, value: self.value(ty)? } };
        Ok(self.terminate(Op::Return, &self.parts(result), 0, []))
    }

    fn exception_type(&mut self) -> Result<Ty> {
        let ty = self.scratch.types.tuple(&[Type::PTR, Type::I32], &self.cursor)?;
        expect_type(&mut self.cursor, &mut self.scratch.types, ty).map(|()| ty)
    }

    pub(super) fn resume(&mut self) -> Result<Operand> {
        let ty = self.exception_type()?;
        let value = self.value(ty)?;
        Ok(self.terminate(Op::Resume, &self.parts(Operand { ty, value }), 0, []))
    }

    pub(super) fn landing_pad(&mut self, at: usize) -> Result<Operand> {
        if self.definition.personality.is_none() {
            return self.cursor.fail_at(at, "a function with a landing pad needs a `personality`");
        }
        self.unwinds = true;
        let ty = self.exception_type()?;
        let mut handler = Handler { cleanup: self.cursor.eat_word("cleanup"), clauses: Vec::new() };
        while let keyword @ (b"catch" | b"filter") = self.cursor.peek_word() {
            self.cursor.take(keyword);
            let (at, operand) = (self.cursor.at, self.operand()?);
            let types: Vec<_> =
                self.parts(operand).iter().map(|&part| self.type_symbol(part, at)).collect::<Result<_>>()?;
            handler.clauses.push(match keyword {
                b"catch" => Clause::Catch(types.first().copied().flatten()),
                _ => Clause::Filter(types.into_iter().flatten().collect()),
            });
        }
        let handlers = &mut self.builder.function_mut().handlers;
        let index = handlers.iter().rposition(|known| *known == handler).unwrap_or_else(|| {
            handlers.push(handler);
            handlers.len() - 1
        });
        let pad = self.builder.multi(Op::LandingPad, &[Type::PTR, Type::I32], &[], index as u32);
        Ok(self.results_of(ty, pad))
    }

    /// The symbol of a type's description, or `None` for the null pointer.
    pub(super) fn type_symbol(&self, address: Value, at: usize) -> Result<Option<Symbol>> {
        match self.builder.function()[address] {
            node if node.op == Op::GlobalAddr && node.bits() == 0 => Ok(Some(node.symbol())),
            node if node.op == Op::Const && node.bits() == 0 => Ok(None),
            _ => self.cursor.fail_at(at, "expected the address of a type's description, or `null`"),
        }
    }

    /// Ends the block at a call of `llvm.trap`. What follows in it is never reached, and is passed over.
    pub(super) fn trap(&mut self) -> Result<Operand> {
        self.builder.op(Op::Trap, Type::VOID, Flags::empty(), &[], 0);
        self.terminated = true;
        self.trailer()?;
        self.skip_block();
        Ok(Operand::VOID)
    }
}
