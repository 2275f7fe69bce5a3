//! Gives up the entry ranges that cost more reloads than they save.
//!
//! A value that is in a register on entry must be reloaded on each edge that lacks it. If it is not, it is reloaded at
//! the uses that it would have reached. The best choice is a minimum cut; this estimates one side of each cut with a
//! backward sweep, and lets each range that is given up burden its successors in turn.

use super::ranges::{End, RangeId, Ranges, Start};
use super::survey::{Origin, Survey};
use crate::{Block, Function};
use chordal_base::Table;

/// A reload at the use is better than one as frequent on an edge: it may fold, and it splits no edge.
const EDGE_PENALTY: f32 = 1.1;

#[derive(Clone, Copy, Default)]
struct Prospect {
    /// The chance that the value is used before it leaves its register.
    used: f32,
    /// The summed frequency of the edges that lack it.
    lacking: f32,
    /// For a phi: the summed frequency of the edges that would need a store if it were in memory.
    stores_saved: f32,
}

#[derive(Default)]
pub(super) struct Reloads {
    prospects: Table<RangeId, Prospect>,
    onward: Table<RangeId, f32>,
    evicted: chordal_base::BitSet<crate::VReg>,
    doubtful: Vec<RangeId>,
}

impl Reloads {
    pub fn run(&mut self, function: &Function, survey: &Survey, ranges: &mut Ranges) {
        self.prospects.reset(ranges.all.len(), Prospect::default());
        self.evicted.reset(function.values.len());
        for range in ranges.all.values().iter().filter(|range| range.ends == End::Eviction) {
            self.evicted.insert(range.value);
        }
        self.weigh_edges(function, survey, ranges);
        if self.doubtful.is_empty() {
            return;
        }
        self.onward.reset(ranges.all.len(), 0.0);
        for &block in survey.order().iter().rev() {
            self.estimate(function, survey, ranges, block, 1.0);
        }
        // A header's second estimate counts two trips.
        for &block in survey.order().iter().rev().filter(|&&block| survey.blocks[block].in_cycle) {
            self.estimate(function, survey, ranges, block, if survey.blocks[block].is_header { 0.5 } else { 1.0 });
        }
        self.doubtful.reverse();
        while let Some(range) = self.doubtful.pop() {
            if ranges.all[range].starts == Start::Entry && !self.pays(function, survey, ranges, range) {
                self.give_up(function, survey, ranges, range);
            }
        }
    }

    fn weigh_edges(&mut self, function: &Function, survey: &Survey, ranges: &Ranges) {
        for &block in survey.order() {
            let incoming = &survey.incoming[block];
            if incoming.len() == 1 && function.blocks[block].phis.is_empty() {
                continue;
            }
            for edge in incoming {
                let args = function.args_of(&function.edges[edge.edge as usize]);
                for (source, entry) in ranges.links(edge.edge as usize, block) {
                    let (value, prospect) = (ranges.all[entry].value, &mut self.prospects[entry]);
                    let is_phi = survey.values[value].block == block;
                    let Some(before) = survey.before_edge(value, block, args).get() else { continue };
                    let origin = survey.values[before].origin;
                    if source == RangeId::NONE && !(is_phi && origin == Origin::Recomputable) {
                        if prospect.lacking == 0.0 {
                            self.doubtful.push(entry);
                        }
                        prospect.lacking += edge.frequency.max(f32::MIN_POSITIVE);
                    }
                    let follows = origin == Origin::Phi && survey.cfg.is_back_edge(edge.from, block);
                    let is_stored = self.evicted.contains(before) || source == RangeId::NONE;
                    if is_phi && (origin.floats() || !(is_stored || follows)) {
                        prospect.stores_saved += edge.frequency;
                    }
                }
            }
        }
    }

    fn estimate(&mut self, function: &Function, survey: &Survey, ranges: &Ranges, block: Block, share: f32) {
        let data = &function.blocks[block];
        for (index, edge) in data.edges.range().zip(function.edges_of(block)) {
            // What enters a loop gets the chances of all its trips.
            let enters_loop = survey.blocks[edge.to].is_header && !survey.cfg.is_back_edge(block, edge.to);
            let flow = (data.frequency * edge.probability).max(f32::MIN_POSITIVE);
            let trips = if enters_loop { (function.blocks[edge.to].frequency / flow).max(1.0) } else { 1.0 };
            for (source, entry) in ranges.links(index, edge.to).filter(|&(source, _)| source != RangeId::NONE) {
                self.onward[source] += edge.probability * (self.prospects[entry].used * trips).min(1.0);
            }
        }
        for entry in ranges.entries(block) {
            let onward = std::mem::take(&mut self.onward[entry]).min(1.0) * share;
            let used = &mut self.prospects[entry].used;
            *used = if ranges.all[entry].is_used() { 1.0 } else { used.max(onward) };
        }
    }

    fn pays(&self, function: &Function, survey: &Survey, ranges: &Ranges, id: RangeId) -> bool {
        let (range, prospect) = (&ranges.all[id], self.prospects[id]);
        let frequency = function.blocks[range.block].frequency;
        let is_phi = survey.values[range.value].block == range.block;
        // A phi in memory is stored already, while one in a register still has that to come.
        let own_store = if is_phi && self.evicted.contains(range.value) { 1.0 - prospect.used } else { 0.0 };
        prospect.lacking * EDGE_PENALTY + own_store * frequency < prospect.used * frequency + prospect.stores_saved
    }

    fn give_up(&mut self, function: &Function, survey: &Survey, ranges: &mut Ranges, id: RangeId) {
        ranges.any_evicted = true;
        let range = &mut ranges.all[id];
        range.clean = true;
        if range.is_used() {
            (range.starts, range.start) = (Start::Reload, range.first_use);
            return;
        }
        range.starts = Start::Void;
        let block = range.block;
        if std::mem::replace(&mut range.ends, End::Release) != End::Exit {
            return;
        }
        let data = &function.blocks[block];
        for (index, edge) in data.edges.range().zip(function.edges_of(block)) {
            for (_, entry) in ranges.links(index, edge.to).filter(|&(source, _)| source == id) {
                let prospect = &mut self.prospects[entry];
                prospect.lacking += data.frequency * edge.probability;
                if survey.blocks[edge.to].arrives {
                    prospect.lacking = f32::INFINITY;
                }
                self.doubtful.push(entry);
            }
        }
    }
}
