//! What has to wait for the whole control-flow graph: the operands of phis, which move to the edges, and the check
//! that each definition dominates its uses. Floating nodes have no block, so that check cannot be left to the verifier.

use super::Translator;
use super::operand::Operand;
use crate::llvm::fault::{Result, fail};
use crate::llvm::types::{Ty, Types};
use chordal_base::{Cfg, Dominators, Groups, Table};
use chordal_ir::{Block, Build, EdgeAt, Value, Values};

/// What a decoder knows, once a body has ended, of the numbers that it gave to the names in phis.
pub trait Names {
    /// The block of a label, or `None` if nothing reaches it.
    fn block(&self, label: u32, at: usize) -> Result<Option<Block>>;

    /// A value of type `ty`, and the block that defines it.
    fn value(&self, name: u32, ty: Ty, types: &Types, at: usize) -> Result<(Value, Block)>;

    /// What a message calls the value or the block that is named at `at`.
    fn spell(&self, at: usize) -> String;

    fn no_such_block<T>(&self, at: usize) -> Result<T> {
        fail(at, format!("the block {} is not defined", self.spell(at)))
    }

    fn not_dominated<T>(&self, at: usize) -> Result<T> {
        fail(at, format!("the definition of {} does not dominate this use", self.spell(at)))
    }
}

/// A phi that is yet to get its operands.
pub struct Phi {
    pub result: Operand,
    first_phi: u32,
}

/// One `[value, %block]` of a phi.
#[derive(Clone, Copy)]
struct Incoming {
    to: Block,
    /// The place of the phi's first part among the phis of `to`.
    first_phi: u32,
    ty: Ty,
    source: PhiSource,
    at: u32,
    from: u32,
    from_at: u32,
}

#[derive(Clone, Copy)]
pub enum PhiSource {
    Constant(Value),
    Named(u32),
}

#[derive(Default)]
pub struct Pending {
    /// Those of one block are side by side.
    incoming: Vec<Incoming>,
    /// The blocks of a definition and of its use, and the position of the use.
    uses: Vec<(Block, Block, u32)>,
    /// For each block, whether it has been read, and where it starts if so, or else where it was first named.
    blocks: Table<Block, (bool, u32)>,
    /// A block that was added to stand for a second edge like the one of this source and number.
    detours: Vec<(Block, Block, u32)>,
    /// The target, and the source and number, of each edge into a block with phis.
    edges_to_phis: Vec<(Block, (Block, u32))>,
    predecessors: Groups<Block, (Block, u32)>,
    /// For each block, the last block with phis that it was found to lead to, and the number of that edge.
    edge_to: Table<Block, (Block, u32)>,
    cfg: Cfg,
    dominators: Dominators,
}

impl Pending {
    pub fn clear(&mut self) {
        self.incoming.clear();
        self.uses.clear();
        self.detours.clear();
        self.blocks.reset(1, (false, 0));
    }

    /// Notes a block that was just added to the function.
    pub fn mention_block(&mut self, block: Block, at: usize) {
        let added = self.blocks.push((false, at as u32));
        debug_assert_eq!(added, block);
    }

    pub fn start_block(&mut self, block: Block, at: usize) {
        self.blocks[block] = (true, at as u32);
    }

    /// Where a block that has been read starts in the input.
    pub fn start_of(&self, block: Block) -> usize {
        self.blocks.get(block).unwrap_or(&self.blocks[Block::ENTRY]).1 as usize
    }

    pub fn add_detour(&mut self, detour: Block, from: Block, edge: u32) {
        self.blocks.push(self.blocks[from]);
        self.detours.push((detour, from, edge));
    }

    #[inline(always)]
    fn require_dominance(&mut self, definition: Block, user: Block, at: usize) {
        if definition != user && definition != Block::ENTRY {
            self.uses.push((definition, user, at as u32));
        }
    }
}

impl Translator<'_, '_> {
    /// Notes a use in the current block of a value that `definition` defines.
    #[inline(always)]
    pub fn note_use(&mut self, definition: Block, at: usize) {
        self.scratch.edges.require_dominance(definition, self.builder.current_block(), at);
    }

    #[inline]
    pub fn phi(&mut self, ty: Ty, at: usize) -> Result<Phi> {
        let to = self.builder.current_block();
        let data = &self.builder.function().blocks[to];
        if to == Block::ENTRY || !data.body.is_empty() {
            return fail(at, "a phi must be at the start of a block, and not of the entry block");
        }
        let first_phi = data.phis.len() as u32;
        let result = match ty {
            Ty::Plain(plain) => Operand { ty, value: self.builder.add_phi(to, plain) },
            Ty::Compound(_) => {
                let leaves = self.scratch.types.leaves(ty);
                let parts: Values = leaves.iter().map(|&(leaf, _)| self.builder.add_phi(to, leaf)).collect();
                self.gather(ty, &parts)
            }
        };
        Ok(Phi { result, first_phi })
    }

    /// Takes a value and the label that it comes from, each with its place.
    #[inline]
    pub fn add_incoming(
        &mut self,
        phi: &Phi,
        (source, at): (PhiSource, usize),
        (from, from_at): (u32, usize),
    ) -> Result<()> {
        let (to, first_phi, ty) = (self.builder.current_block(), phi.first_phi, phi.result.ty);
        if matches!(source, PhiSource::Constant(_)) && !self.builder.function().blocks[to].body.is_empty() {
            return fail(at, "a constant that can trap is not supported in a phi");
        }
        self.scratch.edges.incoming.push(Incoming {
            to,
            first_phi,
            ty,
            source,
            at: at as u32,
            from,
            from_at: from_at as u32,
        });
        Ok(())
    }

    pub(super) fn connect_edges(&mut self, names: &impl Names) -> Result<()> {
        if let Some(&(_, at)) = self.scratch.edges.blocks.values().iter().find(|(read, _)| !read) {
            return names.no_such_block(at as usize);
        }
        if !self.scratch.edges.incoming.is_empty() {
            self.fill_arguments(names)?;
        }
        let Pending { uses, cfg, dominators, .. } = &mut self.scratch.edges;
        if uses.is_empty() {
            return Ok(());
        }
        self.builder.function().compute_cfg(cfg);
        dominators.compute(cfg);
        match uses.iter().find(|&&(definition, user, _)| !dominators.dominates(definition, user)) {
            Some(&(_, _, at)) => names.not_dominated(at as usize),
            None => Ok(()),
        }
    }

    fn fill_arguments(&mut self, names: &impl Names) -> Result<()> {
        let (blocks, pending) = (&self.builder.function().blocks, &mut self.scratch.edges);
        let mut edges = std::mem::take(&mut pending.edges_to_phis);
        edges.clear();
        for (from, data) in blocks.iter() {
            for (edge, number) in data.edges.iter().zip(0..).filter(|(edge, _)| !blocks[edge.to].phis.is_empty()) {
                edges.push((edge.to, (from, number)));
            }
        }
        pending.predecessors.collect(blocks.len(), edges.iter().copied());
        pending.edge_to.reset(blocks.len(), (Block::NONE, 0));

        let incoming = std::mem::take(&mut pending.incoming);
        for of_block in incoming.chunk_by(|a, b| a.to == b.to) {
            let (to, pending, function) = (of_block[0].to, &mut self.scratch.edges, self.builder.function_mut());
            let count = function.blocks[to].phis.len();
            for &(from, edge) in &pending.predecessors[to] {
                pending.edge_to[from] = (to, edge);
                *function.arguments_mut(EdgeAt::new(from, edge)) = smallvec::smallvec![Value::NONE; count];
            }
            of_block.iter().try_for_each(|incoming| self.fill_argument(incoming, names))?;
        }
        self.scratch.edges.incoming = incoming;

        let function = self.builder.function_mut();
        for &(detour, from, edge) in &self.scratch.edges.detours {
            *function.arguments_mut(EdgeAt::new(detour, 0)) = function.edge(EdgeAt::new(from, edge)).args.clone();
        }
        self.scratch.edges.edges_to_phis = edges;
        let mut edges = self.scratch.edges.edges_to_phis.iter();
        match edges.find(|&&(_, (from, edge))| function.edge(EdgeAt::new(from, edge)).args.contains(&Value::NONE)) {
            Some(&(to, _)) => {
                let at = self.scratch.edges.start_of(to);
                fail(at, "a phi of this block has no value for one of the blocks that lead to it")
            }
            None => Ok(()),
        }
    }

    #[inline]
    fn fill_argument(&mut self, incoming: &Incoming, names: &impl Names) -> Result<()> {
        let &Incoming { to, first_phi, ty, source, at, from, from_at } = incoming;
        let from = names.block(from, from_at as usize)?;
        // There is no edge from a block that is never reached, or that ends early in a trap.
        let Some(from) = from.filter(|&from| self.scratch.edges.edge_to[from].0 == to) else { return Ok(()) };
        let value = match source {
            PhiSource::Constant(value) => value,
            PhiSource::Named(name) => {
                let (value, definition) = names.value(name, ty, &self.scratch.types, at as usize)?;
                self.scratch.edges.require_dominance(definition, from, at as usize);
                value
            }
        };
        let parts = match ty {
            Ty::Plain(_) => std::slice::from_ref(&value),
            Ty::Compound(_) => &self.scratch.parts[value.index()..][..self.scratch.types.leaf_count(ty) as usize],
        };
        let args = self.builder.function_mut().arguments_mut(EdgeAt::new(from, self.scratch.edges.edge_to[from].1));
        args[first_phi as usize..].iter_mut().zip(parts).for_each(|(arg, &part)| *arg = part);
        Ok(())
    }
}
