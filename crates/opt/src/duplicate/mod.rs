//! Copies blocks, and afterwards repairs SSA form: the tool of jump threading, rotation and unrolling.
//!
//! Floating nodes are first given the latest block that they can have, and are then copied with it like any others.
//! A copy uses its own values where its original used its own. Every use across blocks is found again by
//! [`Duplicator::repair`], so edges may be rewired freely, as long as each path passes the original or a copy of every
//! block that dominated it before.

mod marks;

use crate::analyses::{Analyses, Need};
use crate::context::Context;
use crate::edit::is_literal;
use crate::size::weight;
use chordal_base::{BitSet, Table};
use chordal_ir::{
    Appender, Block, BlockData, Build, Edge, EdgeAt, Flow, Function, Op, Renaming, Schedule, SsaSolver, Value,
};
use smallvec::SmallVec;

/// Where a value is used.
#[derive(Clone, Copy)]
enum User {
    Operand(Value, u32),
    Argument { edge: u32, index: u32 },
}

impl User {
    fn set(self, function: &mut Function, block: Block, value: Value) {
        match self {
            User::Operand(user, index) => function.operands_mut(user)[index as usize] = value,
            User::Argument { edge, index } => function.arguments_mut(EdgeAt::new(block, edge))[index as usize] = value,
        }
    }
}

/// What stands for each value in the latest copy of `block`: its own values have copies, and all others stay.
struct LatestCopy<'a> {
    schedule: &'a Schedule,
    latest: &'a Table<Value, Value>,
    block: Block,
}

impl Renaming for LatestCopy<'_> {
    fn value(&self, old: Value) -> Value {
        match self.latest.get(old).and_then(|copy| copy.get()) {
            Some(copy) if self.schedule.block(old) == self.block => copy,
            _ => old,
        }
    }
}

#[derive(Default)]
pub(crate) struct Duplicator {
    schedule: Schedule,
    /// The copy of each value in the latest copy of its block.
    latest: Table<Value, Value>,
    is_copied: BitSet<Value>,
    /// Each original with a copy and that copy's block.
    copies: Vec<(Value, Block, Value)>,
    /// The nodes of the copied blocks, with their blocks.
    new_nodes: Vec<(Value, Block)>,
    uses: Vec<(Value, Block, User)>,
    solver: SsaSolver,
    marks: marks::Marks,
}

impl Duplicator {
    /// Starts on a function that passes the verifier. Until the repair, nothing but its edges may be changed.
    pub fn start(&mut self, analyses: &mut Analyses, context: &Context, function: &Function) {
        analyses.require(context, function, Need::DOMINATORS);
        self.start_with(&analyses.flow, function);
    }

    /// [`Duplicator::start`], for a pass that has the dominators.
    pub fn start_with(&mut self, flow: &Flow, function: &Function) {
        self.schedule.compute_late(function, &flow.cfg, &flow.dominators);
        self.latest.reset(function.nodes.len(), Value::NONE);
        self.is_copied.reset(function.nodes.len());
        self.copies.clear();
        self.new_nodes.clear();
    }

    /// The nodes that a copy of an original block would have, without its phis.
    pub fn nodes(&self, block: Block) -> &[Value] {
        self.schedule.nodes(block)
    }

    /// The block that an original value has.
    pub fn block(&self, value: Value) -> Block {
        self.schedule.block(value)
    }

    /// The size of a copy of original blocks.
    pub fn size(&self, function: &Function, blocks: &[Block]) -> u32 {
        blocks.iter().flat_map(|&block| self.nodes(block)).map(|&value| u32::from(weight(function, value))).sum()
    }

    /// Computes an expression in a new block, which its pinned operands dominate. The original may float elsewhere.
    pub fn recompute(&mut self, function: &mut Function, value: Value, block: Block) -> Value {
        if function[value].is_pinned() || is_literal(function, value) {
            return value;
        }
        if function[value].op == Op::Result {
            let tuple = function[value].a();
            return Value(self.recompute(function, tuple, block).0 + (value.0 - tuple.0));
        }
        let operands: SmallVec<[Value; 3]> = function.operands(value).into();
        let operands: SmallVec<[Value; 3]> =
            operands.into_iter().map(|it| self.recompute(function, it, block)).collect();
        let copy = function.duplicate_node(value, block, &self.names_in(block));
        function.operands_mut(copy).copy_from_slice(&operands);
        self.adopt(copy, block);
        for result in function.results(value).filter(|&result| result != value) {
            let result = function.append(function[result], block);
            function.operands_mut(result)[0] = copy;
        }
        copy
    }

    /// Lets the repair find the operands of a node that the pass has added.
    pub fn adopt(&mut self, value: Value, block: Block) {
        self.new_nodes.push((value, block));
    }

    /// Lets a new `block` stand for original ones, which dominate in their order. It has the values that `own` gives for
    /// theirs, and nothing that comes after it uses the others. What does not depend on their pinned nodes stays.
    pub fn stand_in(
        &mut self,
        function: &mut Function,
        blocks: &[Block],
        block: Block,
        own: impl Fn(Value) -> Option<Value>,
    ) {
        let mut differing = hashbrown::HashSet::new();
        for &original in blocks {
            for value in function.blocks[original].phis.iter().chain(self.nodes(original)).copied().collect::<Vec<_>>()
            {
                let node = function[value];
                let differs = node.is_pinned() || function.operands(value).iter().any(|it| differing.contains(it));
                for result in function.results(value).filter(|_| differs) {
                    let new = own(result).unwrap_or_else(|| {
                        let ty = function.ty(result);
                        Appender { function, block }.undef(ty)
                    });
                    differing.insert(result);
                    self.note(result, block, new);
                }
            }
        }
    }

    /// Copies an original block. The copy has the edges that the original has now, and none leads to it.
    pub fn copy(&mut self, function: &mut Function, block: Block) -> Block {
        let new = function.blocks.push(BlockData::default());
        for at in 0..function.blocks[block].phis.len() {
            let phi = function.blocks[block].phis[at];
            let copy = function.append_phi(new, function.ty(phi));
            self.note(phi, new, copy);
        }
        for at in 0..self.schedule.nodes(block).len() {
            let value = self.schedule.nodes(block)[at];
            if !is_literal(function, value) {
                let results = function.results(value).filter(|&result| result != value);
                std::iter::once(value).chain(results).for_each(|value| self.copy_node(function, value, block, new));
            }
        }
        self.marks.copy(function, (block, new), self.schedule.nodes(block), &self.latest);
        let names = self.names_in(block);
        let edges: SmallVec<[Edge; 2]> = function.blocks[block].edges.iter().map(|edge| names.edge(edge)).collect();
        function.set_edges(new, edges);
        new
    }

    fn names_in(&self, block: Block) -> LatestCopy<'_> {
        LatestCopy { schedule: &self.schedule, latest: &self.latest, block }
    }

    fn copy_node(&mut self, function: &mut Function, value: Value, block: Block, new: Block) {
        let copy = function.duplicate_node(value, new, &self.names_in(block));
        self.new_nodes.push((copy, new));
        self.note(value, new, copy);
    }

    fn note(&mut self, original: Value, block: Block, copy: Value) {
        self.latest[original] = copy;
        self.is_copied.insert(original);
        self.copies.push((original, block, copy));
    }

    /// Gives each use of a copied value the definition that now reaches it. The function is then loose.
    pub fn repair(&mut self, analyses: &mut Analyses, context: &Context, function: &mut Function) {
        analyses.forget();
        analyses.require(context, function, Need::DOMINATORS);
        self.copies.sort_unstable_by_key(|copy| (copy.0, copy.1));
        // A floating node that depends on nothing copied is the same in every copy, and needs no phi.
        for &(original, ..) in &self.copies {
            let differs = |operand: &Value| self.is_copied.contains(*operand);
            if !function[original].is_pinned() && !function.operands(original).iter().any(differs) {
                self.is_copied.remove(original);
            }
        }
        self.marks.find_uses(function, &self.schedule, (self.latest.len(), &self.is_copied), &self.copies);
        self.find_uses(analyses, function);
        self.use_bases(function);
        let dominators = &analyses.flow.dominators;
        self.solver.prepare(&analyses.flow.cfg, dominators);
        self.uses.sort_by_key(|each| each.0);
        let mut groups = self.uses.chunk_by(|a, b| a.0 == b.0).peekable();
        while let Some(original) = groups.peek().map(|uses| uses[0].0).into_iter().chain(self.marks.next_value()).min()
        {
            let uses = groups.next_if(|uses| uses[0].0 == original).unwrap_or_default();
            let copies = self.copies[self.copies.partition_point(|copy| copy.0 < original)..]
                .iter()
                .take_while(|copy| copy.0 == original);
            self.solver.define(
                dominators,
                copies.map(|copy| (copy.1, copy.2)).chain([(self.schedule.block(original), original)]),
            );
            for &(_, block, user) in uses {
                let value = self.solver.on_entry(dominators, function, function.ty(original), block);
                user.set(function, block, value);
            }
            self.marks.resolve(function, &mut self.solver, dominators, original);
        }
        analyses.forget();
    }

    /// Gives each use of a pointer plus a constant a sum of its own, so that one phi of the pointer serves them all.
    fn use_bases(&mut self, function: &mut Function) {
        for (used, block, user) in &mut self.uses {
            let node = function[*used];
            if node.op == Op::PtrAdd && function[node.b()].op == Op::Const {
                let sum = function.append(node, *block);
                user.set(function, *block, sum);
                (*used, *user) = (node.a(), User::Operand(sum, 0));
            }
        }
    }

    fn find_uses(&mut self, analyses: &Analyses, function: &Function) {
        let Self { schedule, latest, is_copied, new_nodes, uses, .. } = self;
        let cfg = &analyses.flow.cfg;
        uses.clear();
        let mut check = |used: Value, block: Block, user: User| {
            if used.index() < latest.len()
                && is_copied.contains(used)
                && schedule.block(used) != block
                && cfg.is_reachable(block)
            {
                uses.push((used, block, user));
            }
        };
        let may_use_copied = |user: Value| {
            let operands = function[user].padded_operands(user);
            operands
                .is_none_or(|[a, b]| a.max(b).index() >= latest.len() || is_copied.contains(a) | is_copied.contains(b))
        };
        let originals = latest.keys().filter(|&value| may_use_copied(value));
        let originals = originals.map(|value| (value, schedule.block(value))).filter(|each| each.1 != Block::NONE);
        for (user, block) in originals.chain(new_nodes.iter().copied()) {
            function
                .operands(user)
                .iter()
                .zip(0..)
                .for_each(|(&used, index)| check(used, block, User::Operand(user, index)));
        }
        for &block in cfg.reverse_postorder() {
            for (data, edge) in function.blocks[block].edges.iter().zip(0..) {
                data.args.iter().zip(0..).for_each(|(&used, index)| check(used, block, User::Argument { edge, index }));
            }
        }
    }
}
