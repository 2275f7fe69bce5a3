//! Places the stores, each value's where they run least often.
//!
//! A value must be in its slot wherever it is live without a register. The latest places are where it loses its register
//! without being clean. A [`Cut`] moves stores from there up to the edges of joins and loops where that is cheaper, and
//! what it leaves competes with a single store in the coldest block that dominates it all. A phi that is clean, or has no
//! register, is a memory phi: each edge puts its argument into the phi's slot.
//!
//! Two late stores in a loop become one before it:
//!
//! ```text
//!     a = ..                              a = ..; spill a
//! loop:                               loop:
//!     branch b1, b2                       branch b1, b2
//! b1: spill a; call f; ..             b1: call f; ..
//! b2: spill a; call g; ..             b2: call g; ..
//! ```

use super::cut::Cut;
use super::journal::Decision;
use super::liveness::Liveness;
use super::ranges::{End, Range, RangeId, Ranges, Start};
use super::survey::{Origin, Survey};
use crate::{Block, Function, Slot, Span, VReg};
use chordal_base::{BitSet, Dominators, Table};

/// A store on a critical edge also costs a jump.
const CRITICAL_EDGE_PENALTY: f32 = 1.5;
/// One store in a block is better than as many runs of several on its edges.
const EDGE_PENALTY: f32 = 1.2;
/// How far up the dominator tree a store looks for a colder block, before it considers only the definition.
const MOST_CLIMB: usize = 16;

/// Puts a value into a slot along an edge.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub value: VReg,
    /// The range that holds it at the start of the edge, if any.
    pub source: RangeId,
    /// The value whose slot is written: `value` itself or a memory phi. `NONE` once the transfer is found needless.
    pub target: VReg,
    /// The frequency of the edge, or more if it must be split.
    pub cost: f32,
    probability: f32,
}

/// The late stores that a value would need.
#[derive(Clone, Copy, Default)]
struct Requests {
    cost: f32,
    count: u32,
    /// Whether any is for its own slot, and not a memory phi's.
    for_own_slot: bool,
    /// The block that dominates them all.
    above: Block,
    definition: RangeId,
    /// One store serves them all.
    served: bool,
}

#[derive(Default)]
pub(super) struct Stores {
    pub transfers: Vec<Transfer>,
    /// By edge, in `transfers`.
    of_edges: Vec<Span>,
    /// The values that need a slot, in the order in which that was found.
    pub slotted: Vec<VReg>,
    pub has_slot: BitSet<VReg>,
    /// The frequency of each memory phi.
    pub memory_phis: Vec<f32>,
    requests: Table<VReg, Requests>,
    requesting: Vec<VReg>,
    dominators: Dominators,
    /// The blocks with an entry that might best be clean.
    candidates: Vec<Block>,
    phis: Vec<(usize, VReg)>,
    /// The exits whose values are live beyond an edge, but never had a register there.
    lost: Vec<RangeId>,
    /// By edge, in `lost`.
    lost_on: Vec<Span>,
    /// The last join at which the value has an entry.
    entered: Table<VReg, Block>,
    /// The entries of the block at hand whose values must be in their slots.
    stored_entries: Vec<RangeId>,
}

impl Stores {
    pub fn place(
        &mut self,
        function: &Function,
        survey: &Survey,
        liveness: &Liveness,
        ranges: &mut Ranges,
        cut: &mut Cut,
    ) {
        self.slotted.clear();
        self.has_slot.reset(function.values.len());
        self.requesting.clear();
        if !ranges.any_unsaved {
            self.clear_transfers(function);
            return ranges
                .all
                .values()
                .iter()
                .filter(|range| range.stores)
                .for_each(|range| self.give_slot(range.value));
        }
        self.find_lost(function, survey, liveness, ranges);
        self.find_transfers(function, survey, liveness, ranges);
        self.find_clean(function, survey, liveness, ranges, cut);
        self.find_transfers(function, survey, liveness, ranges);
        self.collect_requests(function, survey, ranges);
        for at in 0..self.requesting.len() {
            self.try_single_store(function, survey, ranges, self.requesting[at]);
        }
        for id in ranges.all.keys() {
            let range = &mut ranges.all[id];
            range.stores |= range.ends == End::Eviction && !range.clean && !self.requests[range.value].served;
            if range.stores {
                self.give_slot(range.value);
            }
        }
        for at in 0..self.transfers.len() {
            let Transfer { value, target, .. } = self.transfers[at];
            if target == value && self.requests[value].served {
                self.transfers[at].target = VReg::NONE;
            } else {
                self.give_slot(target);
            }
        }
    }

    #[inline]
    pub fn on_edge(&self, edge: usize) -> impl Iterator<Item = &Transfer> {
        self.transfers[self.of_edges[edge].range()].iter().filter(|transfer| transfer.target != VReg::NONE)
    }

    fn give_slot(&mut self, value: VReg) {
        if self.has_slot.insert(value) {
            self.slotted.push(value);
        }
    }

    /// Decides which entry ranges are clean, given the transfers that would be needed if none were.
    fn find_clean(
        &mut self,
        function: &Function,
        survey: &Survey,
        liveness: &Liveness,
        ranges: &mut Ranges,
        cut: &mut Cut,
    ) {
        cut.reset(ranges);
        for transfer in self.transfers.iter().filter(|it| ranges.all.get(it.source).is_some_and(|range| !range.clean)) {
            cut.accounts[transfer.source].due += transfer.probability;
        }
        for (id, _) in ranges.all.iter().filter(|(_, range)| range.ends == End::Eviction && !range.clean) {
            cut.accounts[id].due = 1.0;
        }
        cut.estimate(function, survey, ranges);
        for &block in survey.order() {
            let mut any_clean = false;
            for id in ranges.entries(block).filter(|&id| cut.accounts[id].chance > 0.0) {
                ranges.all[id].clean = true;
                any_clean = true;
            }
            self.candidates.extend(any_clean.then_some(block));
        }
        for block in self.candidates.drain(..).rev() {
            let incoming = &survey.incoming[block];
            for edge in incoming {
                let args = function.args_of(&function.edges[edge.edge as usize]);
                for (source, entry) in ranges.links(edge.edge as usize, block) {
                    let range = &ranges.all[entry];
                    // An argument that cannot share the phi's slot must be stored there even if it is clean.
                    let is_apart = |arg| survey.values[arg].origin.floats() || liveness.is_live_in(block, arg);
                    let owes = || {
                        ranges.leaves(source).is_some_and(|source| !ranges.all[source].clean)
                            || range.is_phi() && range.before_edge(args).get().is_some_and(is_apart)
                    };
                    if range.clean && owes() {
                        cut.burden(entry, if incoming.len() > 1 { edge.frequency } else { f32::INFINITY });
                    }
                }
            }
        }
        while let Some(id) = cut.doubtful.pop() {
            let (range, account) = (&mut ranges.all[id], cut.accounts[id]);
            let pays = account.burden * EDGE_PENALTY < account.chance * function.blocks[range.block].frequency;
            if range.starts == Start::Entry && range.clean && !pays && !survey.values[range.value].origin.floats() {
                range.clean = false;
                if range.ends == End::Exit {
                    cut.pass_on(survey, ranges, id);
                }
            }
        }
        if ranges.journal.is_on {
            for (id, range) in ranges.all.iter().filter(|(_, range)| range.starts == Start::Entry && range.clean) {
                let account = cut.accounts[id];
                let (burden, saving) = (account.burden, account.chance * function.blocks[range.block].frequency);
                ranges.journal.decide(range.value, range.block, Decision::StoredOnEntry { burden, saving });
            }
        }
    }

    fn find_lost(&mut self, function: &Function, survey: &Survey, liveness: &Liveness, ranges: &Ranges) {
        self.lost.clear();
        self.lost_on.clear();
        self.lost_on.resize(function.edges.len(), Span::EMPTY);
        self.entered.reset(function.values.len(), Block::NONE);
        for to in survey.joins(function) {
            let entries = &ranges.all.values()[ranges.blocks[to].entries.range()];
            entries.iter().for_each(|entry| self.entered[entry.value] = to);
            let is_lost = |&&(value, exit): &&(VReg, RangeId)| {
                self.entered[value] != to && !ranges.all[exit].clean && liveness.is_live_in(to, value)
            };
            for edge in &survey.incoming[to] {
                let lost = ranges.exits(edge.from).iter().filter(is_lost).map(|exit| exit.1);
                self.lost_on[edge.edge as usize] = Span::append(&mut self.lost, lost);
            }
        }
    }

    fn clear_transfers(&mut self, function: &Function) {
        self.transfers.clear();
        self.of_edges.clear();
        self.of_edges.resize(function.edges.len(), Span::EMPTY);
        self.memory_phis.clear();
    }

    fn find_transfers(&mut self, function: &Function, survey: &Survey, liveness: &Liveness, ranges: &Ranges) {
        self.clear_transfers(function);
        for &to in survey.order() {
            let inherits = survey.incoming[to].len() == 1 && function.blocks[to].phis.is_empty();
            if !inherits || ranges.blocks[to].gave_up {
                self.find_transfers_to(function, survey, liveness, ranges, to);
            }
        }
    }

    fn find_transfers_to(
        &mut self,
        function: &Function,
        survey: &Survey,
        liveness: &Liveness,
        ranges: &Ranges,
        to: Block,
    ) {
        let incoming = &survey.incoming[to];
        self.phis.clear();
        let in_memory = |&(_, phi): &(usize, VReg)| {
            liveness.is_used(phi) && ranges.entry_of(to, phi).is_none_or(|entry| ranges.all[entry].clean)
        };
        self.phis.extend(function.phis_of(to).iter().copied().enumerate().filter(in_memory));
        let is_stored = |&entry: &RangeId| {
            let range = &ranges.all[entry];
            !range.is_phi() && (range.starts != Start::Entry || range.clean)
        };
        self.stored_entries.clear();
        self.stored_entries.extend(ranges.entries(to).filter(is_stored));
        for at in 0..self.phis.len() {
            self.give_slot(self.phis[at].1);
            self.memory_phis.push(function.blocks[to].frequency);
        }
        for edge in incoming {
            let (index, first) = (edge.edge as usize, self.transfers.len() as u32);
            let is_critical = incoming.len() > 1 && function.blocks[edge.from].edges.len() > 1;
            let cost = edge.frequency * if is_critical { CRITICAL_EDGE_PENALTY } else { 1.0 };
            let probability = function.edges[index].probability;
            let lost = self.lost[self.lost_on[index].range()].iter().copied();
            for source in lost.chain(self.stored_entries.iter().filter_map(|&entry| ranges.source(index, to, entry))) {
                if let Range { value, ends: End::Exit, clean: false, .. } = ranges.all[source] {
                    self.transfers.push(Transfer { value, source, target: value, cost, probability });
                }
            }
            let args = function.args_of(&function.edges[index]);
            // A memory phi that is its own argument is in place.
            for &(at, target) in self.phis.iter().filter(|&&(at, phi)| ![VReg::NONE, phi].contains(&args[at])) {
                let source = ranges.exit_of(edge.from, args[at]).unwrap_or_default();
                self.transfers.push(Transfer { value: args[at], source, target, cost, probability });
            }
            self.of_edges[index] = Span { start: first, end: self.transfers.len() as u32 };
        }
    }

    fn collect_requests(&mut self, function: &Function, survey: &Survey, ranges: &Ranges) {
        self.dominators.compute(&survey.cfg);
        self.requests.reset(function.values.len(), Requests::default());
        for (id, range) in ranges.all.iter() {
            if range.starts == Start::Definition {
                self.requests[range.value].definition = id;
            }
            if range.ends == End::Eviction && !range.clean {
                self.request(range.value, range.block, function.blocks[range.block].frequency, true);
            }
        }
        for at in 0..self.transfers.len() {
            let Transfer { value, source, target, cost, .. } = self.transfers[at];
            if let Some(range) = ranges.all.get(source).filter(|range| !range.clean) {
                self.request(value, range.block, cost, target == value);
            }
        }
    }

    fn request(&mut self, value: VReg, block: Block, frequency: f32, for_own_slot: bool) {
        let requests = &mut self.requests[value];
        if requests.count == 0 {
            self.requesting.push(value);
            requests.above = block;
        } else if !self.dominators.dominates(requests.above, block) {
            requests.above = self.dominators.common(requests.above, block);
        }
        requests.cost += frequency;
        requests.count += 1;
        requests.for_own_slot |= for_own_slot;
    }

    /// The value is in a register on entry to every block that dominates all its requests, since it is dirty until it
    /// meets the first of them.
    fn try_single_store(&mut self, function: &Function, survey: &Survey, ranges: &mut Ranges, value: VReg) {
        let (requests, definition) = (self.requests[value], survey.values[value]);
        let below_definition = std::iter::successors(Some(requests.above), |&block| self.dominators.parent(block))
            .take_while(|&block| block != definition.block)
            .take(MOST_CLIMB);
        let at_definition = (definition.origin != Origin::Terminator).then_some(definition.block);
        let frequency = |block: Block| function.blocks[block].frequency;
        let Some(coldest) =
            below_definition.chain(at_definition).min_by(|&a, &b| frequency(a).total_cmp(&frequency(b)))
        else {
            return;
        };
        // Equal costs favour less code, and a store straight into a memory phi's slot.
        let tolerance = if requests.count > 1 || requests.for_own_slot { 1.01 } else { 0.99 };
        if frequency(coldest) > requests.cost * tolerance {
            return;
        }
        let is_computed_here = coldest == definition.block && definition.origin != Origin::Phi;
        let range = if is_computed_here { Some(requests.definition) } else { ranges.entry_of(coldest, value) };
        if let Some(range) = range {
            ranges.all[range].stores = true;
            self.requests[value].served = true;
            let decision = Decision::StoredOnce { count: requests.count, frequency: requests.cost };
            ranges.journal.decide(value, coldest, decision);
        }
    }

    /// Drops the transfers within one slot.
    pub fn drop_idle_transfers(&mut self, slots: &Table<VReg, Slot>, ranges: &Ranges) {
        for transfer in self.transfers.iter_mut().filter(|transfer| transfer.target != VReg::NONE) {
            let dirty = ranges.all.get(transfer.source).is_some_and(|range| !range.clean);
            let in_memory = !dirty || self.requests[transfer.value].served;
            if in_memory && slots[transfer.value] == slots[transfer.target] {
                transfer.target = VReg::NONE;
            }
        }
    }
}
