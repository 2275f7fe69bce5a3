//! Proves an allocation right, without knowing how it was made.
//!
//! [`matching`] pairs the allocated instructions with the original ones, checks the [`constraints`] of their operands,
//! and reduces the code to its effects on registers and slots. [`flow`] then follows each value along all paths, and
//! requires that every read find the value that the original instruction names. [`stack_maps`] does the like for the
//! slots that a collector sees.

mod constraints;
mod flow;
mod matching;
mod stack_maps;

use crate::{Block, Function, Machine, RegSet, VReg};

/// A fault in an allocation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("wrong allocation at instruction {at} of {block}: {problem}")]
#[non_exhaustive]
pub struct CheckError {
    pub block: Block,
    /// The position in the allocated block.
    pub at: usize,
    pub problem: String,
}

/// A register, a spill slot or a stack parameter, numbered in that order.
type Location = u32;

const FIRST_SLOT: Location = 64;

/// What an instruction does, as far as values go.
#[derive(Clone, Copy, Debug)]
enum Effect {
    Read(Location, VReg),
    Write(Location, VReg),
    Erase(Location),
    Clobber(RegSet),
    /// Registers keep only what a callee saves of them.
    Call,
    Move {
        to: Location,
        from: Location,
        bytes: u8,
    },
    Swap {
        a: Location,
        b: Location,
        bytes: u8,
    },
}

/// The allocation checker. It keeps its storage from one function to the next.
#[derive(Default)]
pub struct Checker {
    program: matching::Program,
    flow: flow::Flow,
}

impl Checker {
    /// Checks that `after` is an allocation of `before`.
    pub fn check(&mut self, machine: &Machine, before: &Function, after: &Function) -> Result<(), CheckError> {
        self.program.build(machine, before, after)?;
        self.flow.run(machine, before, after, &self.program)?;
        stack_maps::check(machine, after)
    }
}
