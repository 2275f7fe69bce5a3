//! Gives up the entry ranges that cost more reloads than they save.
//!
//! A value that is in a register on entry must be reloaded on each edge that lacks it. If it is not, it is reloaded at
//! the uses that it would have reached. A [`Cut`] weighs the two.
//!
//! Here the call has evicted `a`, and only a rare path uses it:
//!
//! ```text
//! b1: call f                          b1: call f
//!     reload a; jump b3                   jump b3
//! b2: jump b3                         b2: jump b3
//! b3: branch b4 0.01, b5 0.99         b3: branch b4 0.01, b5 0.99
//! b4: use a                           b4: reload a; use a
//! ```

use super::cut::Cut;
use super::journal::Decision;
use super::ranges::{End, RangeId, Ranges, Start};
use super::survey::{Origin, Survey};
use crate::{Block, Function, VReg};
use chordal_base::{BitSet, Table};

/// A reload at the use is better than one as frequent on an edge: it may fold, and it splits no edge.
const EDGE_PENALTY: f32 = 1.1;

#[derive(Default)]
pub(super) struct Reloads {
    evicted: BitSet<VReg>,
    /// For a phi's range: the summed frequency of the edges that would need a store if it were in memory.
    stores_saved: Table<RangeId, f32>,
}

impl Reloads {
    pub fn run(&mut self, function: &Function, survey: &Survey, ranges: &mut Ranges, cut: &mut Cut) {
        if !ranges.any_unlinked {
            return;
        }
        cut.reset(ranges);
        self.stores_saved.reset(ranges.all.len(), 0.0);
        self.evicted.reset(function.values.len());
        for (id, range) in ranges.all.iter() {
            cut.accounts[id].due = f32::from(range.is_used());
            if range.ends == End::Eviction {
                self.evicted.insert(range.value);
            }
        }
        survey.joins(function).for_each(|block| self.weigh_edges(function, survey, ranges, cut, block));
        if cut.doubtful.is_empty() {
            return;
        }
        cut.estimate(function, survey, ranges);
        while let Some(id) = cut.doubtful.pop() {
            if ranges.all[id].starts != Start::Entry || self.pays(function, ranges, cut, id) {
                continue;
            }
            ranges.any_evicted = true;
            ranges.any_unsaved |= !ranges.all[id].clean;
            let range = &mut ranges.all[id];
            let (burden, saving) =
                (cut.accounts[id].burden, cut.accounts[id].chance * function.blocks[range.block].frequency);
            ranges.journal.decide(range.value, range.block, Decision::NotWorthLoading { burden, saving });
            (range.clean, ranges.blocks[range.block].gave_up) = (true, true);
            if range.is_used() {
                (range.starts, range.start) = (Start::Reload, range.first_use);
            } else {
                (range.starts, range.ends) = (Start::Void, End::Release);
                cut.pass_on(survey, ranges, id);
            }
        }
    }

    fn weigh_edges(&mut self, function: &Function, survey: &Survey, ranges: &Ranges, cut: &mut Cut, block: Block) {
        for edge in &survey.incoming[block] {
            let args = function.args_of(&function.edges[edge.edge as usize]);
            for (source, entry) in ranges.links(edge.edge as usize, block) {
                let (range, lacks) = (&ranges.all[entry], source == RangeId::NONE);
                if !range.is_phi() {
                    if lacks {
                        cut.burden(entry, edge.frequency);
                    }
                    continue;
                }
                let Some(arg) = range.before_edge(args).get() else { continue };
                let origin = survey.values[arg].origin;
                if lacks && origin != Origin::Recomputable {
                    cut.burden(entry, edge.frequency);
                }
                // A phi that only carries this one round a loop would follow it into memory.
                let follows = origin == Origin::Phi && survey.cfg.is_back_edge(edge.from, block);
                if origin.floats() || !(lacks || follows || self.evicted.contains(arg)) {
                    self.stores_saved[entry] += edge.frequency;
                }
            }
        }
    }

    fn pays(&self, function: &Function, ranges: &Ranges, cut: &Cut, id: RangeId) -> bool {
        let (range, account) = (&ranges.all[id], cut.accounts[id]);
        let frequency = function.blocks[range.block].frequency;
        // A phi that is evicted before it is used saves no store.
        let unused = if self.evicted.contains(range.value) { 1.0 - account.chance } else { 0.0 };
        let stores_saved = (self.stores_saved[id] - unused * frequency).max(0.0);
        account.burden * EDGE_PENALTY < account.chance * frequency + stores_saved
    }
}
