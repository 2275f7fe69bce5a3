//! Which values are live on entry to each block, found 64 values at a time by walking up from their uses.
//!
//! The sets can grow as blocks times values. Past a budget, the remaining values become homebound: they cross blocks in
//! their slots and are in no set, which keeps every later step linear.
//!
//! ```text
//! b0: a = ..; b = ..; branch b1, b2           b0: live in {}
//! b1: use a; jump b2                          b1: live in {a, b}
//! b2: use b                                   b2: live in {b}
//! ```

use super::AllocError;
use super::survey::{Exposure, Origin, Survey};
use crate::{Block, Function, VReg};
use chordal_base::{Cfg, Groups, Table};
use std::collections::BinaryHeap;

/// The sets may have this many members for each instruction. The largest interpreter loops need about 20.
const BUDGET_PER_INST: usize = 64;
/// Beyond this total, which only generated code reaches, each instruction adds a smaller share: a member costs the later
/// steps some 40 bytes.
const LARGE_BUDGET: usize = 1 << 21;
const LARGE_BUDGET_PER_INST: usize = 8;
/// No function is cut short below this total, which takes a few milliseconds.
const LEAST_BUDGET: usize = 1 << 18;
const BATCH: usize = u64::BITS as usize;
/// No block has the value on entry; or only its own does, as a phi, or it is homebound.
const UNEXPOSED: u32 = 0;
const AT_HOME: u32 = 1;

chordal_base::handle! {
    /// The values whose places share a quotient by [`BATCH`].
    struct Batch = "batch"
}

/// What a block has of the batch at hand, with a bit for each value.
#[derive(Clone, Copy, Default)]
struct Masks {
    live: u64,
    defined: u64,
    /// Its predecessors have not seen all of `live`.
    is_queued: bool,
}

/// The walk for one batch.
#[derive(Default)]
struct Flood {
    masks: Table<Block, Masks>,
    /// The blocks in which any value is live.
    reached: Vec<Block>,
    /// Ranks. Taking the last first lets a block hear from all its successors before it tells its predecessors.
    queue: BinaryHeap<u32>,
}

#[derive(Default)]
pub(super) struct Liveness {
    /// In ascending order, without the block's own phis.
    pub live_in: Groups<Block, VReg>,
    /// For each value, its place in `crossing`, or else [`UNEXPOSED`] or [`AT_HOME`].
    places: Table<VReg, u32>,
    /// The values that are used outside their own blocks.
    crossing: Vec<VReg>,
    /// For each batch, those uses: the block, and the value's bit. The first group has all the other uses.
    uses: Groups<Batch, (Block, u8)>,
    flood: Flood,
    /// Where a batch starts in `crossing`, and which of its values are live.
    found: Vec<(Block, (u32, u64))>,
    found_by_block: Groups<Block, (u32, u64)>,
}

impl Liveness {
    pub fn compute(&mut self, function: &Function, survey: &mut Survey) -> Result<(), AllocError> {
        self.find_crossing(survey);
        let Self { live_in, crossing, uses, flood, found, found_by_block, .. } = self;
        flood.masks.reset(function.blocks.len(), Masks::default());
        found.clear();
        let insts = function.insts.len();
        let budget = (BUDGET_PER_INST * insts).clamp(LEAST_BUDGET, LARGE_BUDGET + LARGE_BUDGET_PER_INST * insts);
        let mut members = 0;
        for (first, batch) in (0..).step_by(BATCH).zip(crossing.chunks(BATCH)).skip(1) {
            let all = u64::MAX >> (BATCH - batch.len());
            // What a terminator defines cannot be stored in its own block.
            let is_essential = |&bit: &usize| survey.values[batch[bit]].origin == Origin::Terminator;
            let essential = || bits(all).filter(is_essential).map(|bit| 1 << bit).sum();
            let mut followed = if members > budget { essential() } else { all };
            let uses = &uses[Batch(first / BATCH as u32)];
            flood.run(survey, uses, batch, followed);
            if let Some(&(user, bit)) = undefined_use(flood.masks[Block::ENTRY].live, uses) {
                let position = function.insts_of(user)[0].position;
                return Err(AllocError::Undefined { value: batch[usize::from(bit)], position });
            }
            members += flood.reached.iter().map(|&block| flood.masks[block].live.count_ones() as usize).sum::<usize>();
            if members > budget {
                followed = essential();
                bits(all & !followed).for_each(|bit| survey.values[batch[bit]].homebound = true);
            }
            let take = |block| (block, (first, std::mem::take(&mut flood.masks[block].live) & followed));
            found.extend(flood.reached.drain(..).map(take));
        }
        found_by_block.collect(function.blocks.len(), found.iter().copied());
        let values = |&(first, live): &(u32, u64)| {
            let batch = &crossing[first as usize..];
            bits(live).map(move |bit| batch[bit])
        };
        live_in.fill(function.blocks.len(), |block| found_by_block[block].iter().flat_map(values));
        Ok(())
    }

    /// The first batch is a stand-in for the values that do not cross. No branch depends on a value, since none could
    /// be predicted.
    fn find_crossing(&mut self, survey: &Survey) {
        const CROSSES: u32 = 2;
        let Self { places, crossing, uses, .. } = self;
        places.reset(survey.values.len(), UNEXPOSED);
        for exposure in &survey.exposures {
            let definition = &survey.values[exposure.value];
            let crosses = (definition.block != exposure.block) & !definition.homebound;
            places[exposure.value] |= AT_HOME | (CROSSES * u32::from(crosses));
        }
        crossing.resize(BATCH + places.len() + 1, VReg::NONE);
        let mut count = BATCH;
        for (value, place) in places.keys().zip(places.values_mut()) {
            let crosses = *place & CROSSES != 0;
            (crossing[count], *place) = (value, std::hint::select_unpredictable(crosses, count as u32, *place));
            count += usize::from(crosses);
        }
        crossing.truncate(count);
        let in_batch = |exposure: &Exposure| {
            let place = places[exposure.value];
            (Batch(place / BATCH as u32), (exposure.block, (place % BATCH as u32) as u8))
        };
        uses.collect(count.div_ceil(BATCH), survey.exposures.iter().map(in_batch));
    }

    #[inline]
    pub fn is_used(&self, phi: VReg) -> bool {
        self.places[phi] != UNEXPOSED
    }

    #[inline]
    pub fn is_live_in(&self, block: Block, value: VReg) -> bool {
        self.live_in[block].binary_search(&value).is_ok()
    }
}

impl Flood {
    /// Finds where the `followed` values of a batch are live.
    fn run(&mut self, survey: &Survey, uses: &[(Block, u8)], batch: &[VReg], followed: u64) {
        let cfg = &survey.cfg;
        batch.iter().zip(0..).for_each(|(&value, bit)| self.masks[survey.values[value].block].defined |= 1 << bit);
        uses.iter().for_each(|&(block, bit)| self.reach(cfg, block, (1 << bit) & followed));
        while let Some(rank) = self.queue.pop() {
            let block = cfg.reverse_postorder()[rank as usize];
            self.masks[block].is_queued = false;
            let live = self.masks[block].live;
            cfg.predecessors(block).iter().for_each(|&from| self.reach(cfg, from, live));
        }
        batch.iter().for_each(|&value| self.masks[survey.values[value].block].defined = 0);
    }

    #[inline]
    fn reach(&mut self, cfg: &Cfg, block: Block, values: u64) {
        let masks = &mut self.masks[block];
        let new = values & !(masks.live | masks.defined);
        if new != 0 {
            if masks.live == 0 {
                self.reached.push(block);
            }
            masks.live |= new;
            if !std::mem::replace(&mut masks.is_queued, true) {
                self.queue.push(cfg.rank(block));
            }
        }
    }
}

/// A use of one of the values that are live on entry to the function.
fn undefined_use(live: u64, uses: &[(Block, u8)]) -> Option<&(Block, u8)> {
    bits(live).next().and_then(|first| uses.iter().find(|&&(_, bit)| usize::from(bit) == first))
}

/// The positions of the ones, ascending.
#[inline]
fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
