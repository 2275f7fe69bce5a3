//! Which registers are planned at each point.
//!
//! No point has more ranges than registers, so one word for each stands in for an interference graph. Most ranges span
//! their whole block, and those are kept in one word for the block instead.

use super::ranges::Range;
use super::survey::{Point, Survey};
use crate::{Block, Reg, RegSet};
use chordal_base::Table;

/// The registers at some points.
#[derive(Clone, Copy, Default)]
pub(super) struct Occupancy {
    pub claimed: RegSet,
    /// Some range would save a copy by having them.
    pub desired: RegSet,
}

impl Occupancy {
    #[inline]
    fn and(self, other: Occupancy) -> Occupancy {
        Occupancy { claimed: self.claimed | other.claimed, desired: self.desired | other.desired }
    }
}

#[derive(Clone, Copy, Default)]
struct Summary {
    entry: Point,
    end: Point,
    /// Claimed by the ranges that span the block.
    throughout: RegSet,
    /// The union of the block's points, unless `stale`.
    somewhere: Occupancy,
    stale: bool,
}

#[derive(Default)]
pub(super) struct Occupancies {
    points: Vec<Occupancy>,
    blocks: Table<Block, Summary>,
}

impl Occupancies {
    pub fn reset(&mut self, survey: &Survey) {
        self.points.clear();
        self.points.resize(survey.point_count as usize, Occupancy::default());
        let blank =
            survey.blocks.values().iter().map(|it| Summary { entry: it.entry, end: it.end, ..Summary::default() });
        self.blocks.clear();
        self.blocks.values_mut().extend(blank);
    }

    /// Over the points `start..end` of a block.
    #[inline]
    pub fn between(&self, block: Block, start: Point, end: Point) -> Occupancy {
        let summary = &self.blocks[block];
        let spanning = Occupancy { claimed: summary.throughout, desired: RegSet::EMPTY };
        if (start, end, false) == (summary.entry, summary.end, summary.stale) {
            return spanning.and(summary.somewhere);
        }
        self.points[start as usize..end as usize].iter().copied().fold(spanning, Occupancy::and)
    }

    #[inline]
    pub fn along(&self, range: &Range) -> Occupancy {
        self.between(range.block, range.start, range.end)
    }

    #[inline]
    pub fn claimed_at(&self, block: Block, point: Point) -> RegSet {
        self.blocks[block].throughout | self.points[point as usize].claimed
    }

    pub fn desire(&mut self, range: &Range, regs: RegSet) {
        self.blocks[range.block].somewhere.desired |= regs;
        self.points[range.start as usize..range.end as usize].iter_mut().for_each(|point| point.desired |= regs);
    }

    /// Plans `reg` for a range that has no plan.
    #[inline]
    pub fn claim(&mut self, range: &mut Range, reg: Reg) {
        range.planned = reg;
        let summary = &mut self.blocks[range.block];
        if (range.start, range.end) == (summary.entry, summary.end) {
            return summary.throughout.insert(reg);
        }
        summary.somewhere.claimed.insert(reg);
        self.points[range.start as usize..range.end as usize].iter_mut().for_each(|point| point.claimed.insert(reg));
    }

    pub fn withdraw(&mut self, range: &mut Range) {
        let reg = std::mem::replace(&mut range.planned, Reg::NONE);
        let summary = &mut self.blocks[range.block];
        if (range.start, range.end) == (summary.entry, summary.end) {
            return summary.throughout.remove(reg);
        }
        summary.stale = true;
        self.points[range.start as usize..range.end as usize].iter_mut().for_each(|point| point.claimed.remove(reg));
    }
}
