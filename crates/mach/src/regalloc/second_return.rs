//! Where a value must stay in its slot for the sake of a call that [may return twice](InstFlags::MAY_RETURN_TWICE).
//!
//! ```text
//!     x = ..
//!     call save           x is live across it, in its slot
//!     branch again, first
//! first:                  x is dead here, and y would get its slot
//!     y = x + 1
//!     call restore        may go on after `call save`, which then reads x
//! ```
//!
//! So such a value is *awaited* on every path from that call to any other, unless the path defines it anew. Keeping all
//! those values apart from all phis would be simpler, but in an interpreter's loop it copies every variable on every trip.

use super::coalesce::Interval;
use super::survey::{Origin, Point, STEP, Survey};
use crate::{Block, Facts, Function, InstFlags, Machine, VReg};
use chordal_base::Table;

/// The searches of one function may visit this many blocks for each of its instructions.
const VISITS_PER_INST: usize = 32;

#[derive(Clone, Copy, Default)]
struct BlockState {
    /// The points of its first and its last call, or zero.
    first_call: Point,
    last_call: Point,
    /// The last search that entered it, and the last that found the value wanted after it.
    entered: u32,
    wanted_after: u32,
}

#[derive(Default)]
pub(super) struct SecondReturns {
    /// The calls that may return twice, ascending.
    calls: Vec<(Point, Block)>,
    blocks: Table<Block, BlockState>,
    search: u32,
    visits_left: usize,
    /// The blocks that the search has reached, each with the point from which the value may be awaited in it.
    reached: Vec<(Block, Point)>,
    work: Vec<Block>,
}

impl SecondReturns {
    pub fn find(&mut self, machine: &Machine, function: &Function, survey: &Survey) {
        self.calls.clear();
        self.blocks.reset(function.blocks.len(), BlockState::default());
        self.search = 0;
        self.visits_left = VISITS_PER_INST * function.insts.len();
        for &block in survey.order() {
            let points = (survey.blocks[block].entry + STEP..).step_by(STEP as usize);
            for (point, inst) in points.zip(function.insts_of(block)) {
                if machine.facts(inst.opcode).facts.contains(Facts::CALL) {
                    let state = &mut self.blocks[block];
                    state.first_call = if state.first_call == 0 { point } else { state.first_call };
                    state.last_call = point;
                }
                if inst.flags.contains(InstFlags::MAY_RETURN_TWICE) {
                    self.calls.push((point, block));
                }
            }
        }
    }

    /// The calls that may return twice and that an interval reaches across.
    pub fn within(&self, interval: &Interval) -> &[(Point, Block)] {
        let from = &self.calls[self.calls.partition_point(|call| call.0 < interval.start)..];
        &from[..from.partition_point(|call| call.0 + 1 < interval.end)]
    }

    /// Adds intervals for where `value` is awaited, given those in which it is `live`. Fails if that would take too long.
    pub fn extend(
        &mut self,
        function: &Function,
        survey: &Survey,
        value: VReg,
        live: &[Interval],
        out: &mut Vec<Interval>,
    ) -> Option<()> {
        let definition = survey.values[value];
        let home = definition.block;
        let defined_at = match definition.origin {
            Origin::Phi => survey.blocks[home].entry,
            _ => survey.blocks[home].entry + STEP * (1 + definition.index - function.blocks[home].insts.start),
        };
        self.search += 1;
        self.spread(survey, home, live)?;
        self.find_wanted(survey, home, defined_at);
        for &(block, start) in &self.reached {
            let state = self.blocks[block];
            let end = if block == home && start <= defined_at {
                if state.first_call != 0 && state.first_call <= defined_at { defined_at + 1 } else { start }
            } else if state.wanted_after == self.search {
                survey.blocks[block].end
            } else {
                state.last_call + 1
            };
            if start < end {
                out.push(Interval { start, end, ..live[0] });
            }
        }
        Some(())
    }

    /// Walks forwards from the calls that the value is live across, as far as its definition.
    fn spread(&mut self, survey: &Survey, home: Block, live: &[Interval]) -> Option<()> {
        self.reached.clear();
        for interval in live {
            let calls = self.within(interval).iter().map(|&(point, block)| (block, point)).collect::<Vec<_>>();
            self.reached.extend(calls);
        }
        self.reached.dedup_by_key(|each| each.0);
        self.work.clear();
        self.work.extend(self.reached.iter().map(|each| each.0));
        while let Some(block) = self.work.pop() {
            self.visits_left = self.visits_left.checked_sub(1)?;
            for &next in survey.cfg.successors(block) {
                if std::mem::replace(&mut self.blocks[next].entered, self.search) != self.search {
                    self.reached.push((next, survey.blocks[next].entry));
                    self.work.extend((next != home).then_some(next));
                }
            }
        }
        Some(())
    }

    /// Walks backwards from the calls that were reached, and marks the blocks after which one is still to come.
    fn find_wanted(&mut self, survey: &Survey, home: Block, defined_at: Point) {
        for &(block, _) in &self.reached {
            let BlockState { first_call, entered, .. } = self.blocks[block];
            if entered == self.search && first_call != 0 && (block != home || first_call <= defined_at) {
                self.work.push(block);
            }
        }
        while let Some(block) = self.work.pop() {
            for &before in survey.cfg.predecessors(block) {
                let state = &mut self.blocks[before];
                let is_new = std::mem::replace(&mut state.wanted_after, self.search) != self.search;
                if is_new && state.entered == self.search && before != home {
                    self.work.push(before);
                }
            }
        }
    }
}
