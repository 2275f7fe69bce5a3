//! The reasons for the allocator's decisions, written down where they are taken.
//!
//! The journal is off unless someone wants an allocation explained, and nothing in the allocator reads it. Instructions
//! are named by their places in [`Function::insts`](crate::Function::insts) before allocation.

use super::parallel_move::{Anatomy, Move, Place, Step};
use crate::{Block, Inst, VReg};

/// Why a value was moved: copied, stored, loaded or recomputed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The next instruction reads it, and it has no register.
    Use,
    /// The next instruction overwrites this input. If the value does not live on, the result is better off elsewhere.
    Tie { lives_on: bool },
    /// The next instruction needs its input in another register.
    Input,
    /// It lives through the next instruction, which needs or destroys its register.
    Displaced,
    /// The instruction before left its result in a register where it cannot stay.
    Result,
    /// It is stored as soon as it has its register.
    Store,
    /// Along an edge to the block `to`, it becomes `target`: itself or a phi.
    Edge { to: Block, target: VReg },
    /// It waits in a spare place, which breaks a cycle of moves.
    Cycle,
    /// It is on its way to a slot, and moves to memory start from a register.
    Carrier,
    /// A register is saved or restored, so that it can be a carrier.
    Borrow,
}

/// What a register was taken away for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// All registers were in use, and this input needed one.
    Input(VReg),
    /// Likewise for this result.
    Result(VReg),
    /// Likewise for the copy of this input, which the instruction overwrites.
    Copy(VReg),
    /// The instruction leaves only this many registers of the class alone.
    Spare(u32),
    /// A call keeps only part of any register of its class.
    TooWide,
    /// It is cheaper to recompute after the call than a callee-saved register is to save.
    NotWorthSaving,
}

/// A decision about one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    /// It lost its register at an instruction. `distance` is to its next use, and `cost` is in reloads.
    Evicted { inst: u32, need: Need, distance: f32, cost: f32 },
    /// Other values took all the registers at the entry of a join.
    CrowdedOut,
    /// It has no register on entry: the reloads on the edges would run `burden` times, and those at its uses `saving`.
    NotWorthLoading { burden: f32, saving: f32 },
    /// It crosses blocks in its slot: it is `kept` for a debugger, or else live in too many blocks to follow.
    Homebound { kept: bool },
    /// One store in this block serves for `count` later ones, which would run `frequency` times.
    StoredOnce { count: u32, frequency: f32 },
    /// It is stored on the edges to this block, which run `burden` times, to spare later stores that run `saving` times.
    StoredOnEntry { burden: f32, saving: f32 },
}

/// An instruction that allocation added.
#[derive(Clone, Copy, Debug)]
pub struct Addition {
    /// The start of its operands, which no other instruction shares.
    pub operands: u32,
    pub cause: Cause,
    /// The parallel move that it is part of, in [`Journal::parallel_moves`].
    pub parallel_move: Option<u32>,
}

/// What a parallel move is made of.
#[derive(Clone, Copy, Debug)]
pub struct MoveCounts {
    pub moves: u32,
    pub between_registers: u32,
    pub between_slots: u32,
    pub cycles: u32,
}

/// What the allocator decided for one function, and why.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    pub(super) is_on: bool,
    pub decisions: Vec<(VReg, Block, Decision)>,
    pub additions: Vec<Addition>,
    pub parallel_moves: Vec<MoveCounts>,
    /// The targets of the parallel move that is being put together.
    requests: Vec<(Place, Cause)>,
}

impl Journal {
    pub(super) fn on() -> Journal {
        Journal { is_on: true, ..Journal::default() }
    }

    #[inline]
    pub(super) fn decide(&mut self, value: VReg, block: Block, decision: Decision) {
        if self.is_on {
            push(&mut self.decisions, (value, block, decision));
        }
    }

    /// Gives the cause of the last of `insts`.
    #[inline]
    pub(super) fn add(&mut self, insts: &[Inst], cause: Cause) {
        if self.is_on {
            let operands = insts[insts.len() - 1].operands.start;
            push(&mut self.additions, Addition { operands, cause, parallel_move: None });
        }
    }

    #[inline]
    pub(super) fn request(&mut self, to: Place, cause: Cause) {
        if self.is_on {
            push(&mut self.requests, (to, cause));
        }
    }

    /// Gives causes to the last of `insts`, one for each step of the requested parallel move.
    #[cold]
    pub(super) fn lower(&mut self, insts: &[Inst], steps: &[Step], anatomy: Anatomy) {
        let parallel_move = Some(self.parallel_moves.len() as u32);
        self.parallel_moves.push(MoveCounts {
            moves: self.requests.len() as u32,
            between_registers: anatomy.between_registers,
            between_slots: anatomy.between_slots,
            cycles: anatomy.cycles,
        });
        // The last write of a target completes its move. Any other is a detour, as is all while a register is borrowed.
        let (mut later, mut borrowed): (Option<Move>, _) = (None, None);
        for (&step, inst) in steps.iter().rev().zip(insts.iter().rev()) {
            let (Step::Move(step) | Step::Swap(step, _)) = step;
            let carries = later.is_some_and(|next| next.from == step.to && !matches!(next.to, Place::Reg(_)));
            if step.value == VReg::NONE {
                borrowed = (step.from == Place::BorrowSlot).then_some(step.to);
            }
            let request = self.requests.iter().position(|&(to, _)| to == step.to);
            let cause = match request {
                _ if step.value == VReg::NONE => Cause::Borrow,
                Some(at) if borrowed != Some(step.to) => self.requests.swap_remove(at).1,
                _ if carries && !matches!(step.from, Place::Reg(_)) => Cause::Carrier,
                _ => Cause::Cycle,
            };
            self.additions.push(Addition { operands: inst.operands.start, cause, parallel_move });
            later = Some(step);
        }
        self.requests.clear();
    }
}

/// Keeps the code for a journal that is on out of the allocator's loops.
#[cold]
#[inline(never)]
fn push<T>(list: &mut Vec<T>, item: T) {
    list.push(item);
}
