//! How soon each live value is used again, as an expectation over the paths that the code may take.
//!
//! Keeping a value in a register costs the time until it is used or dies, and saves a reload with the chance that it is
//! used. The quotient is Belady's distance in straight-line code, and it grows as it should for a use on a cold path or
//! after a loop. One trip of a loop already gives the quotient of all its trips, so two sweeps need no fixed point.
//!
//! Both uses below are about ten instructions away, but `b` is the one to evict:
//!
//! ```text
//!     branch b1 0.9, b2 0.1                   time    chance  distance
//! b1: ..; use a; return               a       10      0.9     11
//! b2: ..; use b; return               b       10      0.1     100
//! ```

use super::Effort;
use super::liveness::Liveness;
use super::survey::{Exposure, Survey};
use crate::{Block, Function, VReg};
use chordal_base::{Groups, Table};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NextUse {
    /// The expected number of instructions until the value is used or dies.
    pub time: f32,
    /// The chance that it is used.
    pub chance: f32,
}

/// Keeps quotients finite, and far beyond those of any real use.
const LEAST_CHANCE: f32 = 1e-9;

impl NextUse {
    /// Of a value that is not live.
    pub const NEVER: NextUse = NextUse { time: -1.0, chance: 0.0 };

    #[inline]
    pub fn at(position: usize) -> NextUse {
        NextUse { time: position as f32, chance: 1.0 }
    }

    #[inline]
    pub fn is_never(self) -> bool {
        self.time < 0.0
    }

    #[inline]
    fn plus(self, other: NextUse, probability: f32) -> NextUse {
        NextUse { time: self.time + probability * other.time, chance: self.chance + probability * other.chance }
    }

    /// The distance from the instruction at `now` of the block that the time counts from.
    #[inline]
    pub fn distance(self, now: f32) -> f32 {
        (self.time - now + 1.0) / self.chance.max(LEAST_CHANCE)
    }
}

/// Chooses by the bits, since a choice between floats would be a branch that no processor predicts.
#[inline]
fn either(first: bool, a: NextUse, b: NextUse) -> NextUse {
    let bits = |next: NextUse| u64::from(next.time.to_bits()) | u64::from(next.chance.to_bits()) << 32;
    let chosen = std::hint::select_unpredictable(first, bits(a), bits(b));
    NextUse { time: f32::from_bits(chosen as u32), chance: f32::from_bits((chosen >> 32) as u32) }
}

/// The next use of each value, counted from the entry of one block.
#[derive(Default)]
pub(super) struct View {
    entries: Table<VReg, (u32, NextUse)>,
    /// Entries with another stamp are dead values.
    stamp: u32,
}

impl View {
    #[inline]
    pub fn get(&self, value: VReg) -> NextUse {
        let (stamp, next) = self.entries[value];
        either(stamp == self.stamp, next, NextUse::NEVER)
    }

    #[inline]
    pub fn set(&mut self, value: VReg, next: NextUse) {
        self.entries[value] = (self.stamp, next);
    }

    #[inline]
    fn add(&mut self, value: VReg, next: NextUse, probability: f32, length: f32) {
        let (stamp, sum) = &mut self.entries[value];
        let is_known = std::mem::replace(stamp, self.stamp) == self.stamp;
        *sum = either(is_known, *sum, NextUse { time: length, chance: 0.0 }).plus(next, probability);
    }
}

#[derive(Default)]
pub(super) struct NextUses {
    /// Beside [`Liveness::live_in`].
    of_live_ins: Vec<NextUse>,
    of_phis: Groups<Block, NextUse>,
    pub view: View,
}

impl NextUses {
    pub fn compute(&mut self, function: &Function, survey: &Survey, liveness: &Liveness, effort: Effort) {
        let unknown = NextUse { time: 0.0, chance: if effort == Effort::Low { 1.0 } else { 0.0 } };
        self.of_live_ins.clear();
        self.of_live_ins.resize(liveness.live_in.total(), unknown);
        self.of_phis.fill(function.blocks.len(), |block| function.phis_of(block).iter().map(|_| unknown));
        self.view.entries.reset(function.values.len(), (0, NextUse::NEVER));
        self.view.stamp = 0;
        if effort == Effort::Low {
            return;
        }
        let blocks = survey.order()[1..].iter().rev().copied();
        for block in blocks.clone().chain(blocks.filter(|&block| survey.blocks[block].in_cycle)) {
            self.summarize(function, survey, liveness, block);
        }
    }

    /// Makes the view hold the values that are live at the end of `block`.
    pub fn view_exit(&mut self, function: &Function, survey: &Survey, liveness: &Liveness, block: Block) {
        self.view.stamp += 1;
        let length = function.blocks[block].insts.len() as f32;
        for (at, edge) in function.edges_of(block).iter().enumerate() {
            let live = liveness.live_in[edge.to].iter().zip(&self.of_live_ins[liveness.live_in.range(edge.to)]);
            if at == 0 {
                let start = NextUse { time: length, chance: 0.0 };
                live.for_each(|(&value, &next)| self.view.set(value, start.plus(next, edge.probability)));
            } else {
                live.for_each(|(&value, &next)| self.view.add(value, next, edge.probability, length));
            }
            for (&arg, &next) in function.args_of(edge).iter().zip(&self.of_phis[edge.to]) {
                if let Some(arg) = survey.carried(arg) {
                    self.view.add(arg, next, edge.probability, length);
                    // An argument of several phis is still reloaded only once.
                    let sum = &mut self.view.entries[arg].1;
                    if sum.chance > 1.0 {
                        *sum = NextUse { time: length + (sum.time - length) / sum.chance, chance: 1.0 };
                    }
                }
            }
        }
    }

    fn summarize(&mut self, function: &Function, survey: &Survey, liveness: &Liveness, block: Block) {
        self.view_exit(function, survey, liveness, block);
        let facts = &survey.blocks[block];
        for exposure in &survey.exposures[facts.exposures.range()] {
            if exposure.at != Exposure::ON_EDGE {
                self.view.set(exposure.value, NextUse::at(exposure.at as usize));
            }
        }
        let view = &self.view;
        let at_entry = |value| match view.get(value) {
            next if next.is_never() => NextUse::default(),
            // What one trip leaves undecided, the later trips decide in the same proportion.
            next if facts.is_header && next.chance > LEAST_CHANCE => NextUse { time: next.distance(1.0), chance: 1.0 },
            next => next,
        };
        let nexts = &mut self.of_live_ins[liveness.live_in.range(block)];
        nexts.iter_mut().zip(&liveness.live_in[block]).for_each(|(next, &value)| *next = at_entry(value));
        let nexts = &mut self.of_phis[block];
        nexts.iter_mut().zip(function.phis_of(block)).for_each(|(next, &phi)| *next = at_entry(phi));
    }
}
