//! How often each block runs for one entry into the function, estimated from edge probabilities.
//!
//! Loops are solved from the inside out. A unit of flow leaves the header; the part that returns gives the trip count,
//! and the rest gives the loop's exits, which then stand for the whole loop in the region around it.

use crate::{Block, Cfg, Groups, Loop, Loops, Table};
use std::ops::{Index, Range};

/// The trip count of a loop that seems never to end.
const MOST_TRIPS: f32 = 4096.0;
/// Frequencies stay in this range, so that their sums and ratios are finite in the deepest nest.
const BOUNDS: (f32, f32) = (1e-12, 1e18);

/// The estimated frequency of each block. The entry's is 1, and an unreachable block's is 0.
#[derive(Default)]
pub struct Frequencies {
    of: Table<Block, f32>,
    /// For each region, its own blocks and the headers of the loops directly inside it. The function is the last.
    members: Groups<Loop, Block>,
    solved: Table<Loop, (f32, Range<usize>)>,
    exits: Vec<(Block, f32)>,
}

impl Frequencies {
    /// `probabilities` has one entry for each edge, numbered as by [`Cfg::edges`].
    pub fn compute(&mut self, cfg: &Cfg, loops: &Loops, probabilities: &[f32]) {
        let whole = Loop(loops.all().len() as u32);
        let region = |block| match loops.innermost(block) {
            Some(of) if loops.header(of) == block => loops.parent(of).unwrap_or(whole),
            of => of.unwrap_or(whole),
        };
        let order = cfg.reverse_postorder();
        self.members.collect(whole.index() + 1, order.iter().map(|&block| (region(block), block)));
        self.of.reset(cfg.block_count(), 0.0);
        self.solved.clear();
        self.exits.clear();
        self.of[Block::ENTRY] = 1.0;
        for of in loops.all().chain([whole]) {
            self.solve(cfg, loops, probabilities, of, (of != whole).then(|| loops.header(of)));
        }
        // So far each figure is relative to one trip of the region around the block.
        for &block in order {
            let around = if region(block) == whole { 1.0 } else { self.of[loops.header(region(block))] };
            let trips = loops.innermost(block).filter(|_| loops.is_header(block)).map_or(1.0, |of| self.solved[of].0);
            self.of[block] = (self.of[block] * around * trips).clamp(BOUNDS.0, BOUNDS.1);
        }
    }

    fn solve(&mut self, cfg: &Cfg, loops: &Loops, probabilities: &[f32], region: Loop, header: Option<Block>) {
        let first_exit = self.exits.len();
        let mut returning = 0.0;
        let Self { of, members, solved, exits } = self;
        let mut flow = |of: &mut Table<Block, f32>, exits: &mut Vec<_>, to: Block, amount: f32| {
            if Some(to) == header {
                returning += amount;
            } else if header.is_none() || loops.contains(region, to) {
                of[to] += amount;
            } else {
                exits.push((to, amount));
            }
        };
        for &block in header.iter().chain(&members[region]) {
            let amount = if Some(block) == header { 1.0 } else { of[block] };
            match loops.innermost(block).filter(|&inner| inner != region) {
                Some(inner) => solved[inner].1.clone().for_each(|exit| {
                    let (to, share) = exits[exit];
                    flow(of, exits, to, amount * share * solved[inner].0);
                }),
                None => (cfg.successors(block).iter().zip(&probabilities[cfg.edges(block)]))
                    .for_each(|(&to, share)| flow(of, exits, to, amount * share)),
            }
        }
        solved.push((1.0 / (1.0 - returning).max(1.0 / MOST_TRIPS), first_exit..exits.len()));
    }
}

impl Index<Block> for Frequencies {
    type Output = f32;
    #[inline]
    fn index(&self, block: Block) -> &f32 {
        &self.of[block]
    }
}
