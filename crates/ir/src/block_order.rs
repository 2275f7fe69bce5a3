//! Renumbers the blocks of a very large function in reverse postorder.
//!
//! Readers number a block where it is first named, and passes walk in reverse postorder. Once the tables of blocks
//! no longer fit the cache, each step of such a walk can miss it.

use crate::Function;
use chordal_base::{Block, Cfg, Table};

impl Function {
    /// The tables of fewer blocks stay in the cache in any order.
    pub const MANY_BLOCKS: usize = 8192;

    /// Does nothing to a function of ordinary size. `cfg` is only storage.
    pub fn sort_many_blocks(&mut self, cfg: &mut Cfg) {
        if self.blocks.len() < Self::MANY_BLOCKS {
            return;
        }
        self.compute_cfg(cfg);
        let unreachable = self.blocks.keys().filter(|&block| !cfg.is_reachable(block));
        let order: Vec<_> = cfg.reverse_postorder().iter().copied().chain(unreachable).collect();
        if order.is_sorted() {
            return;
        }
        let mut numbers = Table::from(vec![Block::NONE; order.len()]);
        order.iter().zip(0..).for_each(|(&old, new)| numbers[old] = Block(new));
        let renumber = |block: &mut Block| *block = numbers.get(*block).copied().unwrap_or(Block::NONE);
        self.blocks = order.iter().map(|&old| std::mem::take(&mut self.blocks[old])).collect::<Vec<_>>().into();
        self.blocks
            .values_mut()
            .iter_mut()
            .flat_map(|block| &mut block.edges.0)
            .for_each(|edge| renumber(&mut edge.to));
        self.homes.values_mut().iter_mut().for_each(renumber);
        self.labels.iter_mut().for_each(|(_, block)| renumber(block));
        if let Some(notes) = &mut self.debug {
            notes.marks = order.iter().map(|&old| std::mem::take(notes.of_mut(old))).collect::<Vec<_>>().into();
        }
    }
}
