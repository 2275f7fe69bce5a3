//! Puts constants into registers, for the users that cannot take them as immediates.
//!
//! A constant is made before the loop that uses it, if the loop makes no calls, and otherwise before its first user
//! since the last call in the block. The allocator recomputes it where it would have to be spilled.

use super::Context;
use crate::Selected;
use chordal_ir::{Block, Op, Value};
use chordal_mach::{Class, Constant, Inst, InstFlags, Opcode, Operand, Span, VReg};

/// A constant leaves a loop only if its user runs this many times as often as the block before the loop.
const HOIST_GAIN: f32 = 2.0;

/// The register that a constant was last given.
#[derive(Clone, Copy, Default)]
pub(super) struct Shared {
    reg: VReg,
    /// The block before the loop, or the block of the users.
    block: Block,
    /// For a constant that is made beside its users: the stretch between calls, and its position among the groups.
    local: Option<(u32, u32)>,
}

/// A constant whose code must precede the node being selected.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    value: Value,
    reg: VReg,
    shared: bool,
}

/// Where a vector that no node has is made, in the order in which the walk gets there last, and its bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Due {
    rank: u32,
    /// At the end of the block, rather than at its start.
    at_end: bool,
    bits: Constant,
}

const UNSELECTED: u32 = u32::MAX;

impl Context<'_> {
    /// Whether a constant that is asked for here is made once before a loop, and so costs a register but no time.
    pub fn hoists_constants(&self) -> bool {
        self.sharing_constants && self.work.constant_home != Block::NONE
    }

    /// Sets whether constants may share registers with other users, and returns the earlier setting. A value that is
    /// about to be overwritten or moved to a fixed register is better made afresh.
    pub fn share_constants(&mut self, share: bool) -> bool {
        std::mem::replace(&mut self.sharing_constants, share)
    }

    /// [`Context::reg`] for an input that the instruction overwrites.
    pub fn reg_to_overwrite(&mut self, value: Value) -> VReg {
        if self.is_constant(value) { self.fresh_reg(value) } else { self.reg(value) }
    }

    pub(super) fn constant_reg(&mut self, value: Value) -> VReg {
        if !self.sharing_constants || self.node(value).op == Op::Undef {
            return self.fresh_reg(value);
        }
        let (known, hoisted_to, stretch) = (self.work.shared[value], self.work.constant_home, self.work.stretch);
        if hoisted_to != Block::NONE {
            if known.block != hoisted_to || known.local.is_some() {
                let reg = self.temp_for(self.ir.ty(value));
                self.work.shared[value] = Shared { reg, block: hoisted_to, local: None };
                self.work.hoisted.push((self.flow.dominators.preorder_rank(hoisted_to), value, reg));
            }
            return self.work.shared[value].reg;
        }
        if known.local.is_none_or(|(known_stretch, _)| known_stretch != stretch) {
            let reg = self.temp_for(self.ir.ty(value));
            self.work.shared[value] = Shared { reg, block: self.block, local: Some((stretch, UNSELECTED)) };
        }
        let reg = self.work.shared[value].reg;
        self.work.wanted.push(Wanted { value, reg, shared: true });
        reg
    }

    /// A register of its own for a constant or a constant offset, made just before the node being selected.
    pub(super) fn fresh_reg(&mut self, value: Value) -> VReg {
        let reg = self.temp_for(self.ir.ty(value));
        self.work.wanted.push(Wanted { value, reg, shared: false });
        reg
    }

    /// The register of a vector that no node has, such as the indices of a shuffle. `made` gives its `bytes`
    /// from no operands, before the loop or else once at the start of the block.
    pub fn shared_literal(&mut self, bytes: &[u8], made: Inst) -> VReg {
        let at_end = self.hoists_constants();
        let block = if at_end { self.work.constant_home } else { self.block };
        let due = Due { rank: self.flow.dominators.preorder_rank(block), at_end, bits: Constant::new(bytes) };
        if let Some(&(_, reg)) = self.work.literals_due.get(&due) {
            return reg;
        }
        let reg = self.temp(Class::Float, bytes.len() as u8);
        if self.module.optimize {
            self.work.literals_due.insert(due, (made, reg));
        } else {
            self.emit(made, &[Operand::result(reg)]);
        }
        reg
    }

    /// Makes the literals that are due at one end of the current block.
    pub(super) fn make_literals(&mut self, at_end: bool) {
        while let Some(last) = self.work.literals_due.last_entry()
            && (last.key().rank, last.key().at_end) == (self.flow.dominators.preorder_rank(self.block), at_end)
        {
            let (made, reg) = last.remove();
            self.emit(made, &[Operand::result(reg)]);
        }
    }

    /// The block in which the constants of the current block are made, if that is before a loop.
    pub(super) fn find_constant_home(&self) -> Block {
        let (loops, frequencies) = (&self.flow.loops, &self.flow.frequencies);
        let around = loops.innermost(self.block).filter(|&of| self.module.optimize && !self.placement.has_call(of));
        let before = around.and_then(|of| self.flow.dominators.parent(loops.header(of)));
        before.filter(|&before| frequencies[self.block] > HOIST_GAIN * frequencies[before]).unwrap_or(Block::NONE)
    }

    /// Asks for the constants that loops below the current block have moved to it.
    pub(super) fn want_hoisted(&mut self) {
        let rank = self.flow.dominators.preorder_rank(self.block);
        while let Some(&(home, value, reg)) = self.work.hoisted.peek()
            && home == rank
        {
            self.work.hoisted.pop();
            self.work.wanted.push(Wanted { value, reg, shared: false });
        }
    }

    /// Makes the constants that the last group of instructions asked for. A shared one that has been made moves up.
    pub(super) fn make_wanted(&mut self) -> Selected {
        let sharing = self.share_constants(false);
        while let Some(Wanted { value, reg, shared }) = self.work.wanted.pop() {
            let position = self.work.groups.len() as u32;
            let known = self.work.shared[value];
            if shared
                && known.reg == reg
                && let Some((stretch, earlier)) = known.local
            {
                self.work.shared[value].local = Some((stretch, position));
                if earlier != UNSELECTED {
                    let group = std::mem::replace(&mut self.work.groups[earlier as usize], Span::EMPTY);
                    self.work.groups.push(group);
                    continue;
                }
            }
            let (start, pending) = (self.work.insts.len() as u32, self.work.wanted.len());
            let placed = std::mem::replace(&mut self.work.regs[value], reg);
            self.select_constant(value, reg)?;
            self.work.regs[value] = placed;
            // One that needs other constants cannot move up past them, so it is not shared any further.
            let own = Span { start, end: self.work.insts.len() as u32 };
            if shared && self.work.wanted.len() > pending {
                self.work.wanted.retain(|other| other.reg != reg);
                self.work.shared[value] = Shared::default();
            }
            self.work.groups.push(own);
        }
        self.share_constants(sharing);
        Ok(())
    }

    fn select_constant(&mut self, value: Value, reg: VReg) -> Selected {
        match self.node(value).op {
            Op::Undef => self.emit(Inst::new(Opcode::UNDEF).flagged(InstFlags::RECOMPUTABLE), &[Operand::result(reg)]),
            Op::TypeId => {
                let number = self.type_id(self.node(value).symbol().get());
                self.target.small_constant(self, reg, number);
            }
            _ => self.target.select(self, value)?,
        }
        Ok(())
    }
}
