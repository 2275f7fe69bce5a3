//! The forest of natural loops.
//!
//! A cycle with several entries is no loop here: its blocks belong to the natural loop around it, if there is one.

use crate::{Block, Cfg, Dominators, Table};

crate::handle! {
    /// A natural loop. An inner loop has a smaller number than the loops around it.
    pub struct Loop = "loop"
}

#[derive(Clone, Copy)]
struct Entry {
    header: Block,
    parent: Loop,
    depth: u32,
    /// The numbers of this loop and those inside it, in a preorder of the forest, are `first..first + size`.
    first: u32,
    size: u32,
}

/// Which loop each block is in, and how the loops nest.
#[derive(Default)]
pub struct Loops {
    entries: Table<Loop, Entry>,
    innermost: Table<Block, Loop>,
    /// A union-find forest that leads to the outermost loop found so far.
    outermost: Table<Loop, Loop>,
    work: Vec<Block>,
}

impl Loops {
    /// Takes the graph to have no loops.
    pub fn ignore(&mut self, cfg: &Cfg) {
        self.entries.clear();
        self.outermost.clear();
        self.innermost.reset(cfg.block_count(), Loop::NONE);
    }

    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.ignore(cfg);
        for &header in cfg.cycle_entries().iter().rev() {
            self.work.extend(cfg.predecessors(header).iter().filter(|&&from| dominators.dominates(header, from)));
            if !self.work.is_empty() {
                self.claim_body(cfg, header);
            }
        }
        self.number();
    }

    /// Walks back from the latches, stepping over the inner loops.
    fn claim_body(&mut self, cfg: &Cfg, header: Block) {
        let this = self.entries.push(Entry { header, parent: Loop::NONE, depth: 1, first: 0, size: 1 });
        self.outermost.push(this);
        self.innermost[header] = this;
        while let Some(block) = self.work.pop() {
            let Some(mut inner) = self.innermost[block].get() else {
                self.innermost[block] = this;
                self.work.extend(cfg.predecessors(block));
                continue;
            };
            while self.outermost[inner] != inner {
                inner = std::mem::replace(&mut self.outermost[inner], this);
            }
            if inner != this {
                self.outermost[inner] = this;
                self.entries[inner].parent = this;
                self.entries[this].size += self.entries[inner].size;
                self.work.extend(cfg.predecessors(self.entries[inner].header));
            }
        }
    }

    fn number(&mut self) {
        let mut next_child = vec![0; self.entries.len()];
        let mut next_root = 0;
        for this in self.entries.keys().rev() {
            let Entry { parent, size, .. } = self.entries[this];
            let next = parent.get().map_or(&mut next_root, |parent| &mut next_child[parent.index()]);
            let first = *next;
            *next += size;
            next_child[this.index()] = first + 1;
            self.entries[this].first = first;
            self.entries[this].depth = parent.get().map_or(1, |parent| self.entries[parent].depth + 1);
        }
    }

    /// Every loop, inner ones first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.entries.keys()
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block].get()
    }

    #[inline]
    pub fn header(&self, of: Loop) -> Block {
        self.entries[of].header
    }

    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.innermost(block).is_some_and(|of| self.header(of) == block)
    }

    #[inline]
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.entries[of].parent.get()
    }

    /// Whether no loop lies inside this one.
    #[inline]
    pub fn is_leaf(&self, of: Loop) -> bool {
        self.entries[of].size == 1
    }

    /// The number of loops around `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |of| self.entries[of].depth)
    }

    #[inline]
    pub fn contains(&self, of: Loop, block: Block) -> bool {
        let Entry { first, size, .. } = self.entries[of];
        self.innermost(block).is_some_and(|inner| self.entries[inner].first.wrapping_sub(first) < size)
    }
}
