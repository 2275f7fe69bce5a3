//! Which values are live on entry to each block, found one value at a time by walking up from its uses.
//!
//! The sets can grow as blocks times values. Past a budget, the remaining values become homebound: they cross blocks in
//! their slots and are in no set, which keeps every later step linear.

use super::AllocError;
use super::survey::{Origin, Survey};
use crate::{Block, Function, VReg};
use chordal_base::{Groups, Table};

/// The sets may have this many members for each instruction. The largest interpreter loops need about 20.
const BUDGET_PER_INST: usize = 64;
/// Beyond this total, which only generated code reaches, each instruction adds a smaller share: a member costs the later
/// steps some 40 bytes.
const LARGE_BUDGET: usize = 1 << 21;
const LARGE_BUDGET_PER_INST: usize = 8;
/// No function is cut short below this total, which takes a few milliseconds.
const LEAST_BUDGET: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Liveness {
    /// In ascending order, without the block's own phis.
    pub live_in: Groups<Block, VReg>,
    users: Groups<VReg, Block>,
    reached_by: Table<Block, VReg>,
    found: Vec<(Block, VReg)>,
}

impl Liveness {
    pub fn compute(&mut self, function: &Function, survey: &mut Survey) -> Result<(), AllocError> {
        let Self { live_in, users, reached_by, found } = self;
        users.collect(function.values.len(), survey.exposures.iter().map(|exposure| (exposure.value, exposure.block)));
        reached_by.reset(function.blocks.len(), VReg::NONE);
        found.clear();
        let insts = function.insts.len();
        let budget = (BUDGET_PER_INST * insts).clamp(LEAST_BUDGET, LARGE_BUDGET + LARGE_BUDGET_PER_INST * insts);
        for value in function.values.keys() {
            let blocks = &users[value];
            let definition = &mut survey.values[value];
            if blocks.is_empty() || blocks == [definition.block] {
                continue;
            }
            if found.len() > budget && definition.origin != Origin::Terminator {
                definition.homebound = true;
                continue;
            }
            reached_by[definition.block] = value;
            let mut next = found.len();
            let mut frontier = blocks;
            loop {
                for &block in frontier {
                    if std::mem::replace(&mut reached_by[block], value) != value {
                        found.push((block, value));
                    }
                }
                let Some(&(block, _)) = found.get(next) else { break };
                if block == Block::ENTRY {
                    return Err(AllocError::Undefined { value, position: function.insts_of(blocks[0])[0].position });
                }
                frontier = survey.cfg.predecessors(block);
                next += 1;
            }
        }
        live_in.collect(function.blocks.len(), found.iter().copied());
        Ok(())
    }

    #[inline]
    pub fn is_used(&self, phi: VReg) -> bool {
        !self.users[phi].is_empty()
    }

    #[inline]
    pub fn is_live_in(&self, block: Block, value: VReg) -> bool {
        self.live_in[block].binary_search(&value).is_ok()
    }
}
