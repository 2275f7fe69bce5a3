//! Register allocation in SSA form: first decide what is in registers, then decide which registers.
//!
//! 1. [`survey`] numbers the program's points, and [`liveness`] and [`next_use`] say how soon each value is needed.
//! 2. [`spill`] cuts each value into [`ranges`], the stretches of one block in which it has a register, so that no
//!    point needs more registers than exist. Nothing later evicts a value.
//! 3. [`reloads`] and [`stores`] move the memory traffic to the coldest places, [`slots`] shares the slots, and
//!    [`release`] frees the registers that have become idle.
//! 4. [`colour`] plans a register for each range, hottest first, joining the ranges that copies would connect.
//!    [`recolour`] completes the plan, and trades registers to remove the hottest copies that are left.
//! 5. [`assign`] walks the code, follows the plan wherever it can, and permutes registers where it cannot.
//!
//! Only the last step adds instructions, and it is right whatever the plan says. Values are never renamed: a value's
//! place is known for each block, and each edge reconciles the two sides, so SSA form needs no repair.
//!
//! With two registers:
//!
//! ```text
//! a = load p              r0 = load p
//! b = load q              r1 = load q
//!                         spill r0, slot0
//! c = load r              r0 = load r
//! d = add b, c            r1 = add r1, r0
//!                         r0 = reload slot0
//! e = mul a, d            r0 = mul r0, r1
//! ```

mod assign;
mod coalesce;
mod colour;
mod constrained;
mod cut;
mod demands;
mod edges;
mod emit;
mod fast_path;
pub mod journal;
mod liveness;
mod next_use;
mod occupancy;
mod parallel_move;
mod preferences;
mod ranges;
mod recolour;
mod release;
mod reloads;
mod second_return;
mod slots;
mod spill;
mod stats;
mod stores;
mod survey;

pub use stats::{Stats, Tally};

use crate::{Function, Inst, Machine, SourcePos, VReg};

/// How hard the allocator tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// Looks no further than the current block.
    Low,
    Full,
}

/// Why a function has no allocation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AllocError {
    #[error("the operands of `{name}` ask for more registers than there are, or for the same one twice")]
    Unsatisfiable { name: &'static str, position: SourcePos },
    #[error("{value} is used where its definition does not dominate")]
    Undefined { value: VReg, position: SourcePos },
}

impl AllocError {
    /// The position of the instruction at fault.
    pub fn position(&self) -> SourcePos {
        let (Self::Unsatisfiable { position, .. } | Self::Undefined { position, .. }) = *self;
        position
    }

    fn unsatisfiable(machine: &Machine, inst: &Inst) -> AllocError {
        AllocError::Unsatisfiable { name: machine.facts(inst.opcode).name, position: inst.position }
    }
}

/// The register allocator. It keeps its storage from one function to the next.
#[derive(Default)]
pub struct Allocator {
    survey: survey::Survey,
    liveness: liveness::Liveness,
    next_uses: next_use::NextUses,
    ranges: ranges::Ranges,
    spiller: spill::Spiller,
    reloads: reloads::Reloads,
    stores: stores::Stores,
    slots: slots::Slots,
    releaser: release::Releaser,
    coalescer: coalesce::Coalescer,
    cut: cut::Cut,
    preferences: preferences::Preferences,
    colours: colour::Colours,
    recolourer: recolour::Recolourer,
    assigner: assign::Assigner,
}

impl Allocator {
    /// Has the reasons for the next allocation written down, until [`Allocator::take_journal`].
    pub fn keep_journal(&mut self) {
        self.ranges.journal = journal::Journal::on();
    }

    pub fn take_journal(&mut self) -> journal::Journal {
        std::mem::take(&mut self.ranges.journal)
    }

    /// Gives every operand a register and replaces the phis by code. Blocks for edges that need code are appended.
    /// After an error the function is of no further use.
    pub fn allocate(
        &mut self,
        machine: &Machine,
        function: &mut Function,
        effort: Effort,
    ) -> Result<Stats, AllocError> {
        let Self { survey, liveness, next_uses, ranges, stores, slots, cut, coalescer, preferences, .. } = self;
        function.note_names();
        survey.compute(machine, function)?;
        liveness.compute(function, survey)?;
        next_uses.compute(function, survey, liveness, effort);
        self.spiller.run(machine, function, survey, liveness, next_uses, ranges)?;
        ranges.link(function, survey);
        self.reloads.run(function, survey, ranges, cut);
        stores.place(function, survey, liveness, ranges, cut);
        slots.assign(machine, function, survey, liveness, stores, coalescer);
        stores.drop_idle_transfers(&slots.of, ranges);
        self.releaser.run(survey, stores, ranges);
        if effort == Effort::Full {
            self.colours.form_groups(machine, function, survey, ranges, coalescer);
        }
        preferences.gather(function, survey, ranges);
        if effort == Effort::Full {
            self.colours.plan(machine, function, survey, ranges, preferences);
            self.recolourer.run(machine, function, survey, ranges, preferences, &self.colours.ties);
        }
        Ok(self.assigner.run(machine, function, assign::Plan { survey, stores, slots, preferences }, ranges))
    }
}
