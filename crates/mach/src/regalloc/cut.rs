//! Decides where along the links between ranges a debt is paid: a reload that is owed, or a store.
//!
//! An entry range that is to be free of the debt makes each edge that brings one pay it. If the range takes the debt on
//! instead, it is paid wherever it falls due further on. The best choice is a minimum cut. This estimates the chance that
//! a debt falls due with two backward sweeps, starts with every entry free, and lets each one that takes the debt on
//! burden its successors in turn.

use super::ranges::{RangeId, Ranges, Start};
use super::survey::Survey;
use crate::{Block, Function};
use chordal_base::Table;

#[derive(Clone, Copy, Default)]
pub(super) struct Account {
    /// The chance that a debt falls due in the range's own block, or on an edge that leaves it.
    pub due: f32,
    /// The chance that it falls due at all.
    pub chance: f32,
    /// The summed frequency of the edges that bring a debt.
    pub burden: f32,
}

#[derive(Default)]
pub(super) struct Cut {
    pub accounts: Table<RangeId, Account>,
    /// The entries whose burden has grown since they were judged.
    pub doubtful: Vec<RangeId>,
    /// By range: the chance that a debt falls due beyond its block. The last is a sink for links without a source.
    onward: Vec<f32>,
}

impl Cut {
    pub fn reset(&mut self, ranges: &Ranges) {
        self.accounts.reset(ranges.all.len(), Account::default());
        self.doubtful.clear();
    }

    #[inline]
    pub fn burden(&mut self, entry: RangeId, frequency: f32) {
        self.accounts[entry].burden += frequency.max(f32::MIN_POSITIVE);
        self.doubtful.push(entry);
    }

    /// Finds the chances, once the dues are set.
    pub fn estimate(&mut self, function: &Function, survey: &Survey, ranges: &Ranges) {
        self.onward.clear();
        self.onward.resize(ranges.all.len() + 1, 0.0);
        for &block in survey.order().iter().rev() {
            self.sweep(function, survey, ranges, block, 1.0);
        }
        // A header's second estimate counts two trips.
        for &block in survey.order().iter().rev().filter(|&&block| survey.blocks[block].in_cycle) {
            self.sweep(function, survey, ranges, block, if survey.blocks[block].is_header { 0.5 } else { 1.0 });
        }
        self.doubtful.reverse();
    }

    fn sweep(&mut self, function: &Function, survey: &Survey, ranges: &Ranges, block: Block, share: f32) {
        let (data, accounts, onward) =
            (&function.blocks[block], &mut self.accounts.values_mut()[..], &mut self.onward[..]);
        let sink = onward.len() - 1;
        for (index, edge) in data.edges.range().zip(function.edges_of(block)) {
            // What enters a loop gets the chances of all its trips.
            let enters_loop = survey.blocks[edge.to].is_header && !survey.cfg.is_back_edge(block, edge.to);
            let flow = (data.frequency * edge.probability).max(f32::MIN_POSITIVE);
            let trips =
                if enters_loop { (function.blocks[edge.to].frequency / flow).clamp(1.0, f32::MAX) } else { 1.0 };
            let entries = &accounts[ranges.blocks[edge.to].entries.range()];
            for (source, entry) in ranges.sources(index, edge.to).iter().zip(entries) {
                onward[source.index().min(sink)] += edge.probability * at_most_one(entry.chance * trips);
            }
        }
        let entries = ranges.blocks[block].entries.range();
        let own = accounts[entries.clone()].iter_mut().zip(&mut onward[entries.clone()]);
        for ((account, onward), range) in own.zip(&ranges.all.values()[entries]) {
            let chance = at_most_one(account.due + std::mem::take(onward)) * share;
            if range.starts == Start::Entry {
                account.chance = if chance > account.chance { chance } else { account.chance };
            }
        }
    }

    /// Burdens the entries that `range` leads to.
    pub fn pass_on(&mut self, survey: &Survey, ranges: &Ranges, range: RangeId) {
        ranges.for_each_successor(range, |entry, frequency| {
            // Paying on the only way into a block is never better than paying inside it, and a landing pad cannot.
            let is_join = survey.incoming[ranges.all[entry].block].len() > 1;
            self.burden(entry, if is_join { frequency } else { f32::INFINITY });
        });
    }
}

/// One instruction, where `f32::min` takes several to mind NaNs.
#[inline]
fn at_most_one(chance: f32) -> f32 {
    if chance < 1.0 { chance } else { 1.0 }
}
