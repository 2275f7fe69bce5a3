//! Finds the blocks that could do without a frame, so that they can be kept free of callee-saved registers.
//!
//! The frame is needed from one call or use of a slot to the next. A fast path leads from the entry to a return without
//! touching such a stretch. If it is taken often enough, the prologue is later placed beyond it.
//!
//! `a` lives across the call, but gets the callee-saved r3 only on the way there:
//!
//! ```text
//! b0: r3 = copy r0                    b0: branch b1, b2
//!     branch b1, b2                   b1: return r0
//! b1: return r3                       b2: r3 = copy r0
//! b2: call f; use r3                      call f; use r3
//! ```

use super::survey::Survey;
use crate::{Anchor, Block, Facts, Function, Machine};
use chordal_base::Table;

/// A fast path that is taken less often saves less than the copies at its border cost in size.
const LEAST_SHARE: f32 = 0.15;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct Marks: u8 {
        const AFTER_USER = 1;
        const BEFORE_USER = 1 << 1;
        const FROM_ENTRY = 1 << 2;
        const TO_RETURN = 1 << 3;
        const FRAMED = Self::AFTER_USER.bits() | Self::BEFORE_USER.bits();
        const FAST = Self::FROM_ENTRY.bits() | Self::TO_RETURN.bits();
    }
}

#[derive(Default)]
pub(super) struct FastPath {
    marks: Table<Block, Marks>,
    work: Vec<Block>,
    pays: bool,
}

impl FastPath {
    pub fn compute(&mut self, machine: &Machine, function: &Function, survey: &Survey) {
        let facts = |inst: &crate::Inst| machine.facts(inst.opcode).facts;
        let uses_frame = |block: &Block| {
            let is_user = |inst| facts(inst).contains(Facts::CALL) || matches!(inst.anchor, Anchor::Slot(_));
            function.insts_of(*block).iter().any(is_user)
        };
        self.pays = false;
        if uses_frame(&Block::ENTRY) || machine.needs_frame_pointer(function) {
            return;
        }
        self.marks.reset(function.blocks.len(), Marks::empty());
        let (successors, predecessors) = (|block| survey.cfg.successors(block), |block| survey.cfg.predecessors(block));
        self.work.extend(survey.order().iter().copied().filter(uses_frame));
        let users = self.work.len();
        self.work.extend_from_within(..);
        self.flood(users, Marks::AFTER_USER, successors);
        self.flood(0, Marks::BEFORE_USER, predecessors);
        self.work.push(Block::ENTRY);
        self.flood(0, Marks::FROM_ENTRY, successors);
        let returns =
            |block: &Block| function.insts_of(*block).last().is_some_and(|last| facts(last).contains(Facts::LEAVES));
        self.work.extend(survey.order().iter().copied().filter(returns));
        self.flood(0, Marks::TO_RETURN, predecessors);
        let is_fast = |block: Block| self.marks[block].contains(Marks::FAST);
        let ways_off =
            survey.order().iter().filter(|&&block| !is_fast(block)).flat_map(|&block| &survey.incoming[block]);
        let leaving: f32 = ways_off.filter(|edge| is_fast(edge.from)).map(|edge| edge.frequency).sum();
        self.pays = users > 0 && is_fast(Block::ENTRY) && 1.0 - leaving >= LEAST_SHARE;
    }

    /// Marks the work above `keep`, and whatever `next` leads to. The marks of a fast path stop at framed blocks.
    fn flood<'a>(&mut self, keep: usize, mark: Marks, next: impl Fn(Block) -> &'a [Block]) {
        while self.work.len() > keep
            && let Some(block) = self.work.pop()
        {
            let marks = &mut self.marks[block];
            if !marks.contains(mark) && !marks.contains(Marks::FRAMED) {
                marks.insert(mark);
                self.work.extend(next(block));
            }
        }
    }

    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.pays && self.marks[block].contains(Marks::FAST)
    }
}
