//! Blocks, their parameters, and the edges between them.

use crate::layer::Body;
use crate::{Block, Builder, Global, Value, check_type};
use chordal_ir::symbol::{Linkage, SymbolKind};
use chordal_ir::{self as ir, Build, Case, Op, Type};
use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};

/// How many times as often an edge is taken as its neighbour to a cold block: the odds of C's `__builtin_expect`.
const WARM_WEIGHT: u32 = 2000;

/// A way to a block. A [`Block`] itself is one without arguments, whose odds the compiler guesses.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Edge<'a> {
    to: Block,
    arguments: &'a [Value],
    weight: u32,
}

impl From<Block> for Edge<'_> {
    #[inline]
    fn from(to: Block) -> Self {
        Edge { to, arguments: &[], weight: 0 }
    }
}

impl Block {
    /// The edge that gives this block these values for its parameters.
    #[inline]
    pub fn with(self, arguments: &[Value]) -> Edge<'_> {
        Edge { arguments, ..self.into() }
    }

    /// The edge to this block that has a [weight](Edge::weight).
    #[inline]
    pub fn weight(self, weight: u32) -> Edge<'static> {
        Edge::from(self).weight(weight)
    }
}

impl Edge<'_> {
    /// How often it is taken, relative to the other edges of its block. One without a weight then counts as never taken.
    #[inline]
    pub fn weight(self, weight: u32) -> Self {
        Edge { weight, ..self }
    }
}

impl Builder {
    /// A new, empty block of the current function. One that control never reaches is dropped.
    #[track_caller]
    pub fn block(&mut self) -> Block {
        self.in_function("block", |body, _| {
            let block = body.add_block();
            Ok(body.block_handle(block))
        })
    }

    /// Adds a parameter to a block that no edge leads to yet. Each [edge](Block::with) gives it its value.
    #[track_caller]
    pub fn block_param(&mut self, block: Block, ty: Type) -> Value {
        self.in_function("block_param", |body, _| body.block_param(block, check_type(ty)?))
    }

    /// Says that a block seldom runs, so that it is laid out apart, and registers are spilled there rather than elsewhere.
    /// That holds for the blocks that lead only to it, too, unless the edges have weights.
    #[track_caller]
    pub fn set_cold(&mut self, block: Block) {
        self.in_function("set_cold", |body, _| body.block(block).map(|block| body.set_cold(block)));
    }

    /// Makes a [symbol](Builder::declare_symbol) the address of a block, for [`indirect_jump`](Builder::indirect_jump).
    #[track_caller]
    pub fn define_label(&mut self, label: Global, block: Block) {
        self.in_function("define_label", |body, unit| {
            let (symbol, block) = (unit.fixed_symbol(label)?, body.target(block)?);
            unit.define_as(symbol, SymbolKind::Label { function: body.ir.function().symbol })?;
            unit.info_mut(symbol).linkage = Linkage::Private;
            body.ir.function_mut().labels.push((symbol, block));
            Ok(())
        });
    }

    /// The block that instructions go to.
    #[track_caller]
    pub fn current_block(&mut self) -> Block {
        self.in_function("current_block", |body, _| Ok(body.block_handle(body.ir.current_block())))
    }

    /// Makes instructions go to the end of a block that has not ended.
    ///
    /// What is built between the end of a block and this call, such as the statements after a `return`, is dropped.
    #[track_caller]
    pub fn switch_to(&mut self, block: Block) {
        self.in_function("switch_to", |body, _| match body.block(block)? {
            block if body.has_ended(block) => Err("the block has already ended".into()),
            block => {
                body.ir.switch_to(block);
                Ok(())
            }
        });
    }

    /// Ends the block by going to another.
    #[track_caller]
    pub fn jump<'a>(&mut self, to: impl Into<Edge<'a>>) {
        self.instruction("jump", |body, _| {
            body.edge(to.into()).map(|edge| body.ir.terminate(Op::Jump, &[], 0, [edge]))
        });
    }

    /// Ends the block by going to one of two, by a `Bool`, which is the IR's `i1`.
    #[track_caller]
    pub fn branch<'a>(&mut self, condition: Value, if_true: impl Into<Edge<'a>>, if_false: impl Into<Edge<'a>>) {
        self.instruction("branch", |body, _| body.branch(condition, if_true.into(), if_false.into()));
    }

    /// Ends the block by taking the edge whose case equals an integer, or else `default`.
    ///
    /// Several edges may lead to one block, each with arguments of its own.
    #[track_caller]
    pub fn switch<'a, E: Into<Edge<'a>> + Copy>(&mut self, selector: Value, cases: &[(i128, E)], default: E) {
        self.instruction("switch", |body, _| {
            let selector = body.operand(selector)?;
            let ty = body.ir.ty(selector);
            if !ty.is_int() || ty.int_bits() > 128 {
                return Err(format!("the selector must be an integer of at most 128 bits, but has type {ty}"));
            }
            let mut exits = Exits::default();
            exits.add(body, default.into())?;
            let (mut lowered, mut seen) = (Vec::with_capacity(cases.len()), HashSet::with_capacity(cases.len()));
            for &(number, to) in cases {
                if !(-1..=1).contains(&(number >> (ty.int_bits() - 1))) {
                    return Err(format!("{number} does not fit {ty}"));
                }
                let value = number as u128 & u128::MAX >> (128 - ty.int_bits());
                if !seen.insert(value) {
                    return Err(format!("it has two cases for {number}"));
                }
                lowered.push(Case { value, edge: exits.add(body, to.into())? });
            }
            body.ir.switch(selector, lowered, exits.edges);
            Ok(())
        });
    }

    /// Ends the block by taking the edge at an index, which is a word and must be one of theirs.
    #[track_caller]
    pub fn jump_table<'a>(&mut self, index: Value, edges: &[impl Into<Edge<'a>> + Copy]) {
        self.instruction("jump_table", |body, _| {
            let index = body.expect(index, body.ir.function().word, "the index")?;
            if edges.is_empty() {
                return Err("it needs an edge".into());
            }
            let (mut exits, mut cases) = (Exits::default(), Vec::with_capacity(edges.len()));
            for (value, &to) in (0..).zip(edges) {
                cases.push(Case { value, edge: exits.add(body, to.into())? });
            }
            let switches = &mut body.ir.function_mut().switches;
            switches.push(cases);
            let aux = switches.len() as u32 - 1;
            body.ir.terminate(Op::JumpTable, &[index], aux, exits.edges);
            Ok(())
        });
    }

    /// Ends the block by going to the address of a [label](Builder::define_label), whose block is among `edges`.
    #[track_caller]
    pub fn indirect_jump<'a>(&mut self, address: Value, edges: &[impl Into<Edge<'a>> + Copy]) {
        self.instruction("indirect_jump", |body, _| {
            let address = body.expect(address, Type::PTR, "the address")?;
            let mut exits = Exits::default();
            for &to in edges {
                exits.add(body, to.into())?;
            }
            if exits.targets.len() < exits.edges.len() {
                return Err("two edges give one block different arguments".into());
            }
            body.ir.terminate(Op::IndirectJump, &[address], 0, exits.edges);
            Ok(())
        });
    }

    /// Ends the block by stopping the program with a signal.
    #[track_caller]
    pub fn trap(&mut self) {
        self.stop(Op::Trap);
    }

    /// Ends the block with the promise that control never gets here.
    #[track_caller]
    pub fn unreachable(&mut self) {
        self.stop(Op::Unreachable);
    }

    #[track_caller]
    fn stop(&mut self, op: Op) {
        self.instruction(op.name(), |body, _| {
            body.ir.terminate(op, &[], 0, []);
            Ok(())
        });
    }
}

/// The edges of a terminator that may be given several to one block, which the IR does not allow.
#[derive(Default)]
struct Exits {
    edges: Vec<ir::Edge>,
    numbers: HashMap<(ir::Block, ir::Values), u32>,
    targets: HashSet<ir::Block>,
}

impl Exits {
    /// Gives the number of the edge that stands for this one.
    fn add(&mut self, body: &mut Body, edge: Edge<'_>) -> Result<u32, String> {
        let edge = body.edge(edge)?;
        match self.numbers.entry((edge.to, edge.args.clone())) {
            Entry::Vacant(vacancy) => {
                self.edges.push(if self.targets.insert(edge.to) { edge } else { body.detour(edge) });
                Ok(*vacancy.insert(self.edges.len() as u32 - 1))
            }
            Entry::Occupied(number) => {
                let known = &mut self.edges[*number.get() as usize];
                known.weight = known.weight.saturating_add(edge.weight);
                Ok(*number.get())
            }
        }
    }
}

impl Body {
    pub fn block_param(&mut self, block: Block, ty: Type) -> Result<Value, String> {
        let block = self.block(block)?;
        if block == ir::Block::ENTRY {
            return Err("the first block's parameters are the function's".into());
        }
        if self.blocks[block.index()].is_target {
            return Err("an edge already leads to the block; give it its parameters first".into());
        }
        let phi = self.ir.add_phi(block, ty);
        Ok(self.define_in(block, phi))
    }

    pub fn set_cold(&mut self, block: ir::Block) {
        self.blocks[block.index()].is_cold = true;
    }

    #[inline]
    fn target(&self, block: Block) -> Result<ir::Block, String> {
        match self.block(block)? {
            ir::Block::ENTRY => {
                Err("nothing may go to the function's first block; start a new one for the loop".into())
            }
            block => Ok(block),
        }
    }

    #[inline]
    pub fn edge(&mut self, edge: Edge<'_>) -> Result<ir::Edge, String> {
        let to = self.target(edge.to)?;
        self.blocks[to.index()].is_target = true;
        let (wanted, given) = (self.ir.function().blocks[to].phis.len(), edge.arguments.len());
        if wanted != given {
            return Err(format!("the block takes {wanted} arguments, but is given {given}"));
        }
        let mut args = ir::Values::new();
        for (index, &argument) in edge.arguments.iter().enumerate() {
            let ty = self.ir.ty(self.ir.function().blocks[to].phis[index]);
            args.push(self.expect(argument, ty, format_args!("the block's argument {index}"))?);
        }
        Ok(ir::Edge { to, weight: edge.weight, args })
    }

    /// The like edge by way of a new block.
    fn detour(&mut self, edge: ir::Edge) -> ir::Edge {
        let (from, between) = (self.ir.current_block(), self.add_inner_block());
        self.ir.switch_to(between);
        self.ir.jump(edge.to, &edge.args);
        self.ir.switch_to(from);
        edge.rerouted(between, ir::Values::new())
    }

    #[inline]
    pub fn branch(&mut self, condition: Value, if_true: Edge<'_>, if_false: Edge<'_>) -> Result<(), String> {
        let condition = self.operand(condition)?;
        if self.ir.ty(condition) != Type::I1 {
            return Err(format!("the condition must be a `Bool`, but has type {}", self.ir.ty(condition)));
        }
        let (if_true, if_false) = (self.edge(if_true)?, self.edge(if_false)?);
        self.ir.branch(condition, if_true, if_false);
        Ok(())
    }

    /// The IR knows a cold block only by the weights of the edges on the way to it.
    pub(crate) fn weigh_cold_edges(&mut self) {
        if !self.blocks.iter().any(|block| block.is_cold) {
            return;
        }
        for at in (0..self.ssa.cfg().reverse_postorder().len()).rev() {
            let block = self.ssa.cfg().reverse_postorder()[at];
            let edges = &self.ir.function().blocks[block].edges;
            let is_cold = |edge: &ir::Edge| self.blocks[edge.to.index()].is_cold;
            if !edges.iter().any(is_cold) {
                continue;
            }
            if edges.iter().all(is_cold) {
                self.set_cold(block);
            } else if edges.iter().all(|edge| edge.weight == 0) {
                let weights: Vec<_> = edges.iter().map(|edge| if is_cold(edge) { 1 } else { WARM_WEIGHT }).collect();
                self.ir.function_mut().guess_weights(block, &weights);
            }
        }
    }
}
