//! Terminators and landing pads. Edges are made without arguments, which they get when all phis are known.

use super::Translator;
use super::operand::Operand;
use crate::llvm::fault::{Result, fail, unsupported};
use crate::llvm::metadata::NodeId;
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

impl Translator<'_, '_> {
    #[inline]
    fn terminate(&mut self, op: Op, operands: &[Value], aux: u32, edges: impl IntoIterator<Item = Edge>) -> Operand {
        self.builder.terminate(op, operands, aux, edges);
        self.terminated = true;
        Operand::VOID
    }

    /// Checks a block that a terminator names.
    #[inline(always)]
    pub fn check_target(block: Block, at: usize) -> Result<Block> {
        if block == Block::ENTRY { fail(at, "no branch may lead to the entry block") } else { Ok(block) }
    }

    pub fn jump(&mut self, to: Block) -> Operand {
        self.terminate(Op::Jump, &[], 0, [Edge::new(to, &[])])
    }

    pub fn unreachable(&mut self) -> Operand {
        self.terminate(Op::Unreachable, &[], 0, [])
    }

    /// `weights` is the instruction's `!prof`.
    pub fn branch(&mut self, condition: Value, [if_true, if_false]: [Block; 2], weights: Option<NodeId>) -> Operand {
        let mut edges = [Edge::new(if_true, &[]), Edge::new(if_false, &[])];
        let expected = self.expected_bits(condition).map(|bits| usize::from(bits == 0));
        self.weigh(&mut edges, &[0, 1], weights, expected);
        let [if_true, if_false] = edges;
        self.builder.branch(condition, if_true, if_false);
        self.terminated = true;
        Operand::VOID
    }

    fn expected_bits(&self, value: Value) -> Option<u64> {
        self.expectation.filter(|&(expected, _)| expected == value).map(|(_, bits)| bits)
    }

    /// Weighs edges by metadata, or else by the number of the `expected` one. `written` has the number of the edge for
    /// each of the terminator's labels.
    #[inline]
    fn weigh(&self, edges: &mut [Edge], written: &[u32], weights: Option<NodeId>, expected: Option<usize>) {
        if let Some(node) = weights {
            for (&edge, weight) in written.iter().zip(self.scope.metadata.weights(node)) {
                let total = &mut edges[edge as usize].weight;
                *total = total.saturating_add(weight);
            }
        } else if let Some(expected) = expected {
            edges.iter_mut().for_each(|edge| edge.weight = UNLIKELY);
            edges[expected].weight = LIKELY;
        }
    }

    pub fn check_selector(ty: Type, at: usize) -> Result<()> {
        if ty.int_bits() > 128 { unsupported(at, "switch on the type", ty) } else { Ok(()) }
    }

    /// Each case has its bits, its block and its place.
    pub fn switch(
        &mut self,
        selector: Value,
        default: Block,
        given: &[(u128, Block, usize)],
        weights: Option<NodeId>,
    ) -> Result<Operand> {
        let mask = u128::MAX >> (128 - self.builder.ty(selector).int_bits());
        self.scratch.targets.edges.clear();
        let (mut written, mut cases) = (vec![self.scratch.targets.add(default).0], Vec::with_capacity(given.len()));
        for &(bits, to, at) in given {
            let edge = self.scratch.targets.add(to).0;
            written.push(edge);
            cases.push((Case { value: bits & mask, edge }, at));
        }
        cases.sort_by_key(|(case, _)| case.value);
        if let Some(pair) = cases.windows(2).find(|pair| pair[0].0.value == pair[1].0.value) {
            return fail(pair[1].1, "the switch already has a case for this value");
        }
        let cases: Vec<Case> = cases.into_iter().map(|(case, _)| case).filter(|case| case.edge != 0).collect();
        let edge_for =
            |bits: u64| cases.iter().find(|case| case.value == bits.into()).map_or(0, |case| case.edge as usize);
        let mut edges = std::mem::take(&mut self.scratch.targets.edges);
        self.weigh(&mut edges, &written, weights, self.expected_bits(selector).map(edge_for));
        if cases.is_empty() {
            return Ok(self.terminate(Op::Jump, &[], 0, edges));
        }
        self.builder.switch(selector, cases, edges);
        self.terminated = true;
        Ok(Operand::VOID)
    }

    pub fn indirect_branch(&mut self, address: Value, blocks: &[Block]) -> Operand {
        self.scratch.targets.edges.clear();
        for &to in blocks {
            self.scratch.targets.add(to);
        }
        match std::mem::take(&mut self.scratch.targets.edges) {
            edges if edges.is_empty() => self.unreachable(),
            edges => self.terminate(Op::IndirectJump, &[address], 0, edges),
        }
    }

    /// Ends the block after the call of an `invoke`.
    pub fn unwind_to(&mut self, next: Block, pad: Block) {
        self.unwinds = true;
        self.leave_call(&mut [next, pad]);
    }

    /// Ends the block after a call that goes on at the first of `blocks`, unless it leaves for another.
    pub(super) fn leave_call(&mut self, blocks: &mut [Block]) {
        // Each label needs an edge of its own, so a second one to the same block goes through a new block.
        let from = self.builder.current_block();
        self.scratch.targets.edges.clear();
        for block in &mut *blocks {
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
    }

    /// The operand has the function's result type.
    pub fn ret(&mut self, result: Operand) -> Operand {
        self.terminate(Op::Return, &self.parts(result), 0, [])
    }

    /// The type that a landing pad gives, and that `resume` takes.
    pub fn exception_type(&mut self) -> Result<Ty> {
        self.scratch.types.tuple(&[Type::PTR, Type::I32])
    }

    pub fn resume(&mut self, exception: Operand) -> Operand {
        self.terminate(Op::Resume, &self.parts(exception), 0, [])
    }

    /// A `catch`, or else a `filter`.
    pub fn clause(&self, is_catch: bool, operand: Operand, at: usize) -> Result<Clause> {
        let types: Vec<_> =
            self.parts(operand).iter().map(|&part| self.type_symbol(part, at)).collect::<Result<_>>()?;
        Ok(match is_catch {
            true => Clause::Catch(types.first().copied().flatten()),
            false => Clause::Filter(types.into_iter().flatten().collect()),
        })
    }

    pub fn landing_pad(&mut self, handler: Handler, at: usize) -> Result<Operand> {
        if self.definition.personality.is_none() {
            return fail(at, "a function with a landing pad needs a `personality`");
        }
        self.unwinds = true;
        let ty = self.exception_type()?;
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
            _ => fail(at, "expected the address of a type's description, or `null`"),
        }
    }

    /// Ends the block at a call of `llvm.trap`. What follows in it is never reached, and its decoder passes over it.
    pub(super) fn trap(&mut self) -> Operand {
        self.builder.op(Op::Trap, Type::VOID, Flags::empty(), &[], 0);
        self.terminated = true;
        Operand::VOID
    }
}
