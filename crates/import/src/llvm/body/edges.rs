//! What has to wait for the whole control-flow graph: the operands of phis, which move to the edges, and the check
//! that each definition dominates its uses. Floating nodes have no block, so that check cannot be left to the verifier.

use super::Reader;
use super::locals::{Local, LocalId};
use super::operand::Operand;
use crate::llvm::cursor::Result;
use crate::llvm::types::Ty;
use chordal_base::{Cfg, Dominators, Groups, Table};
use chordal_ir::{Block, Build, EdgeAt, Value, Values};

/// One `[value, %block]` of a phi.
#[derive(Clone, Copy)]
struct Incoming {
    to: Block,
    /// The place of the phi's first part among the phis of `to`.
    first_phi: u32,
    ty: Ty,
    source: Source,
    at: u32,
    from: LocalId,
    from_at: u32,
}

#[derive(Clone, Copy)]
enum Source {
    Constant(Value),
    Local(LocalId),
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

    /// Where a block that has been read starts in the text.
    pub fn start_of(&self, block: Block) -> usize {
        self.blocks.get(block).unwrap_or(&self.blocks[Block::ENTRY]).1 as usize
    }

    pub fn add_detour(&mut self, detour: Block, from: Block, edge: u32) {
        self.blocks.push(self.blocks[from]);
        self.detours.push((detour, from, edge));
    }

    #[inline(always)]
    pub fn require_dominance(&mut self, definition: Block, user: Block, at: usize) {
        if definition != user && definition != Block::ENTRY {
            self.uses.push((definition, user, at as u32));
        }
    }
}

impl Reader<'_, '_, '_> {
    pub(super) fn phi(&mut self, at: usize) -> Result<Operand> {
        let to = self.builder.current_block();
        let data = &self.builder.function().blocks[to];
        if to == Block::ENTRY || !data.body.is_empty() {
            return self.cursor.fail_at(at, "a phi must be at the start of a block, and not of the entry block");
        }
        let first_phi = data.phis.len() as u32;
        self.flags()?;
        let ty = self.value_type()?;
        let phi = match ty {
            Ty::Plain(plain) => Operand { ty, value: self.builder.add_phi(to, plain) },
            Ty::Compound(_) => {
                let leaves = self.scratch.types.leaves(ty);
                let parts: Values = leaves.iter().map(|&(leaf, _)| self.builder.add_phi(to, leaf)).collect();
                self.gather(ty, &parts)
            }
        };
        loop {
            self.cursor.expect(b'[')?;
            let at = self.cursor.at as u32;
            let source = match self.cursor.peek() {
                b'%' => Source::Local(self.scratch.locals.read(&mut self.cursor)?),
                _ => Source::Constant(self.value(ty)?),
            };
            if !self.builder.function().blocks[to].body.is_empty() {
                return self.cursor.fail_at(at as usize, "a constant that can trap is not supported in a phi");
            }
            self.cursor.expect(b',')?;
            let (from_at, from) = (self.cursor.at as u32, self.scratch.locals.read(&mut self.cursor)?);
            self.cursor.expect(b']')?;
            self.scratch.edges.incoming.push(Incoming { to, first_phi, ty, source, at, from, from_at });
            if !self.eat_operand_comma() {
                return Ok(phi);
            }
        }
    }

    pub(super) fn connect_edges(&mut self) -> Result<()> {
        if let Some(&(_, at)) = self.scratch.edges.blocks.values().iter().find(|(read, _)| !read) {
            return self.no_such_block(at as usize);
        }
        if !self.scratch.edges.incoming.is_empty() {
            self.fill_arguments()?;
        }
        let Pending { uses, cfg, dominators, .. } = &mut self.scratch.edges;
        if uses.is_empty() {
            return Ok(());
        }
        self.builder.function().compute_cfg(cfg);
        dominators.compute(cfg);
        match uses.iter().find(|&&(definition, user, _)| !dominators.dominates(definition, user)) {
            Some(&(_, _, at)) => self.not_dominated(at as usize),
            None => Ok(()),
        }
    }

    fn no_such_block(&self, at: usize) -> Result<()> {
        self.cursor.fail_at(at, format!("the block `{}` is not defined", self.cursor.token(at)))
    }

    fn fill_arguments(&mut self) -> Result<()> {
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
            of_block.iter().try_for_each(|incoming| self.fill_argument(incoming))?;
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
                self.cursor.fail_at(at, "a phi of this block has no value for one of the blocks that lead to it")
            }
            None => Ok(()),
        }
    }

    #[inline]
    fn fill_argument(&mut self, incoming: &Incoming) -> Result<()> {
        let &Incoming { to, first_phi, ty, source, at, from, from_at } = incoming;
        let Local::Block { block: from, .. } = self.scratch.locals[from] else {
            return self.no_such_block(from_at as usize);
        };
        // There is no edge from a block that is never reached, or that ends early in a trap.
        let Some(from) = from.filter(|&from| self.scratch.edges.edge_to[from].0 == to) else { return Ok(()) };
        let value = match source {
            Source::Constant(value) => value,
            Source::Local(id) => self.use_local(id, ty, from, at as usize)?,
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
