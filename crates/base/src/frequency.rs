//! How often each block runs for one entry into the function, estimated from edge probabilities.
//!
//! Loops are solved from the inside out. A unit of flow leaves the header; the part that returns gives the trip count,
//! and the rest gives the loop's exits, which then stand for the whole loop in the region around it. A cycle with several
//! entries is no loop: the flow goes round it, one trip for each sweep of its region.

use crate::{Block, Cfg, Groups, Loop, Loops, Table};
use std::ops::{Index, Range};

/// The trip count of a loop that seems never to end.
const MOST_TRIPS: f32 = 4096.0;
/// A cycle with several entries is swept until so little flow is left in it, but at most so often.
const NEGLIGIBLE_FLOW: f32 = 1e-3;
const MOST_SWEEPS: usize = 32;
/// Frequencies stay in this range, so that their sums and ratios are finite in the deepest nest.
const BOUNDS: (f32, f32) = (1e-12, 1e18);

/// What has arrived at a block that is no member of the region being solved.
const OUTSIDE: f32 = -1.0;

/// The estimated frequency of each block. The entry's is 1, and an unreachable block's is 0.
#[derive(Default)]
pub struct Frequencies {
    of: Table<Block, f32>,
    /// The flow that has reached a block and not yet left it.
    arriving: Table<Block, f32>,
    /// For each region, its own blocks and the headers of the loops directly inside it. The function is the last.
    members: Groups<Loop, Block>,
    solved: Table<Loop, (f32, Range<usize>)>,
    exits: Vec<(Block, f32)>,
}

impl Frequencies {
    /// Takes every block to run once.
    pub fn ignore(&mut self, cfg: &Cfg) {
        self.of.reset(cfg.block_count(), 1.0);
    }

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
        self.arriving.reset(cfg.block_count(), OUTSIDE);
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
        let Self { of, arriving, members, solved, exits } = self;
        members[region].iter().for_each(|&block| arriving[block] = f32::from(block == Block::ENTRY));
        let mut leaving_header = 1.0;
        for _ in 0..MOST_SWEEPS {
            // Every sweep meets the exits in the same order.
            let mut next_exit = first_exit;
            let mut flow = |arriving: &mut Table<Block, f32>, exits: &mut Vec<(Block, f32)>, to: Block, amount: f32| {
                if Some(to) == header {
                    returning += amount;
                } else if arriving[to] != OUTSIDE {
                    arriving[to] += amount;
                } else {
                    match exits.get_mut(next_exit) {
                        Some((_, so_far)) => *so_far += amount,
                        None => exits.push((to, amount)),
                    }
                    next_exit += 1;
                }
            };
            for &block in header.iter().chain(&members[region]) {
                let is_header = Some(block) == header;
                let amount = std::mem::take(if is_header { &mut leaving_header } else { &mut arriving[block] });
                of[block] += if is_header { 0.0 } else { amount };
                match loops.innermost(block).filter(|&inner| inner != region) {
                    Some(inner) => solved[inner].1.clone().for_each(|exit| {
                        let (to, share) = exits[exit];
                        flow(arriving, exits, to, amount * share * solved[inner].0);
                    }),
                    None => (cfg.successors(block).iter().zip(&probabilities[cfg.edges(block)]))
                        .for_each(|(&to, share)| flow(arriving, exits, to, amount * share)),
                }
            }
            if members[region].iter().map(|&block| arriving[block]).sum::<f32>() < NEGLIGIBLE_FLOW {
                break;
            }
        }
        members[region].iter().for_each(|&block| arriving[block] = OUTSIDE);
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
