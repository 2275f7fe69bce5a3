//! Writes the instructions that allocation adds, and counts them.

use super::journal::{Cause, Journal};
use super::parallel_move::{Move, ParallelMove, Place, Room, Step};
use super::slots::{Slots, new_slot};
use super::stats::Stats;
use super::survey::{Origin, Survey};
use crate::{Anchor, Constraint, Function, Inst, Machine, MemoryForm, Opcode, Operand, Reg, RegSet, Slot, SourcePos};
use crate::{Span, VReg};

/// Appends to the function's instructions, which start out empty.
pub(super) struct Emitter<'a> {
    pub machine: &'a Machine,
    pub function: &'a mut Function,
    /// The instructions from before allocation.
    pub original: &'a [Inst],
    pub survey: &'a Survey,
    pub slots: &'a Slots,
    pub parallel: &'a mut ParallelMove,
    pub room: Room,
    /// The slots for [`Place::CycleSlot`] and [`Place::BorrowSlot`], once they are needed.
    pub temporaries: [Slot; 2],
    pub stats: Stats,
    pub journal: Journal,
    pub frequency: f32,
    pub position: SourcePos,
}

impl Emitter<'_> {
    /// Where a value is that has no register.
    #[inline]
    pub fn home(&self, value: VReg) -> Place {
        if self.survey.values[value].origin.floats() { Place::Anew } else { Place::Slot(self.slots.of[value]) }
    }

    #[inline]
    pub fn movement(&self, value: VReg, from: Place, to: Place) -> Move {
        let info = self.function.values[value];
        Move { to, from, value, class: info.class as u8, bytes: info.bytes }
    }

    /// Moves `value` at once. One side is a register.
    pub fn put(&mut self, value: VReg, from: Place, to: Place, cause: Cause) {
        self.single(self.movement(value, from, to));
        self.journal.add(&self.function.insts, cause);
    }

    /// Adds to the parallel move, unless the value is in place.
    #[inline]
    pub fn request(&mut self, value: VReg, from: Place, to: Place, cause: Cause) {
        if from != to {
            self.journal.request(to, cause);
            self.parallel.moves.push(self.movement(value, from, to));
        }
    }

    /// Emits the parallel move, and keeps the registers of `held` as they are.
    #[inline]
    pub fn flush(&mut self, held: RegSet) {
        if !self.parallel.moves.is_empty() {
            self.lower(held);
        }
    }

    fn lower(&mut self, held: RegSet) {
        let anatomy = self.parallel.order(held, &self.room);
        self.stats.perms.add(anatomy.between_registers.min(1), self.frequency);
        self.stats.perm_moves.add(anatomy.between_registers, self.frequency);
        self.stats.perm_cycles.add(anatomy.cycles, self.frequency);
        self.stats.perm_chains.add(anatomy.chains, self.frequency);
        self.stats.slot_moves.add(anatomy.between_slots, self.frequency);
        for at in 0..self.parallel.steps.len() {
            match self.parallel.steps[at] {
                Step::Move(step) => self.single(step),
                Step::Swap(first, second) => {
                    let operands = [second, first].map(|step| match step.from {
                        Place::Reg(reg) => Operand { reg, ..Operand::input(step.value) },
                        _ => unreachable!("only registers are swapped"),
                    });
                    self.stats.swaps.add(1, self.frequency);
                    self.push(Inst::new(Opcode::SWAP).imm(first.bytes.max(second.bytes).into()), operands);
                }
            }
        }
        if self.journal.is_on {
            self.journal.lower(&self.function.insts, &self.parallel.steps, anatomy);
        }
    }

    fn single(&mut self, Move { to, from, value, bytes, .. }: Move) {
        let (result, input) =
            (|reg| Operand { reg, ..Operand::result(value) }, |reg| Operand { reg, ..Operand::input(value) });
        let generic = |opcode| Inst::new(opcode).imm(bytes.into());
        match (to, from) {
            (Place::Reg(to), Place::Reg(from)) => {
                self.stats.copies.add(1, self.frequency);
                self.push(generic(Opcode::COPY), [result(to), input(from)]);
            }
            (Place::Reg(to), Place::Anew) => self.repeat_definition(value, to),
            (Place::Reg(to), slot) => {
                self.stats.reloads.add(1, self.frequency);
                let anchor = self.anchor(slot);
                self.push(generic(Opcode::RELOAD).at(anchor, 0), [result(to)]);
            }
            (slot, Place::Reg(from)) => {
                self.stats.spills.add(1, self.frequency);
                let anchor = self.anchor(slot);
                self.push(generic(Opcode::SPILL).at(anchor, 0), [input(from)]);
            }
            _ => unreachable!("a move between slots goes through a register"),
        }
    }

    fn anchor(&mut self, place: Place) -> Anchor {
        if let Place::Slot(slot) = place {
            return Anchor::Slot(slot);
        }
        let slot = &mut self.temporaries[usize::from(place == Place::BorrowSlot)];
        if *slot == Slot::NONE {
            *slot = new_slot(self.machine, self.function, self.room.widest[0].max(self.room.widest[1]));
        }
        Anchor::Slot(*slot)
    }

    pub fn definition(&self, value: VReg) -> &Inst {
        &self.original[self.survey.values[value].index as usize]
    }

    fn repeat_definition(&mut self, value: VReg, reg: Reg) {
        let inst = *self.definition(value);
        match self.survey.values[value].origin {
            Origin::Parameter => self.stats.reloads.add(1, self.frequency),
            _ => self.stats.recomputed.add(u32::from(inst.opcode != Opcode::UNDEF), self.frequency),
        }
        let start = self.function.operands.len();
        self.function.operands.extend_from_within(inst.operands.range());
        self.function.operands[start].reg = reg;
        let operands = Span { start: start as u32, end: self.function.operands.len() as u32 };
        self.function.insts.push(Inst { operands, position: self.position, ..inst });
    }

    pub fn push<const N: usize>(&mut self, inst: Inst, operands: [Operand; N]) {
        let operands = Span::append(&mut self.function.operands, operands);
        self.function.insts.push(Inst { operands, position: self.position, ..inst });
    }

    /// Emits an original instruction whose operands have their registers, as `form` if one is given.
    #[inline]
    pub fn finish(&mut self, inst: &Inst, form: Option<MemoryForm>) {
        if inst.opcode == Opcode::COPY {
            if matches!(self.function.operands_of(inst), [to, from] if to.reg == from.reg) {
                return;
            }
            self.stats.copies.add(1, self.frequency);
        }
        let inst = form.map_or(*inst, |form| self.fold(inst, form));
        self.function.insts.push(inst);
    }

    fn fold(&mut self, inst: &Inst, form: MemoryForm) -> Inst {
        self.stats.folded_reloads.add(1, self.frequency);
        let operands = &mut self.function.operands[inst.operands.range()];
        let value = operands[usize::from(form.operand)].value;
        operands[usize::from(form.operand)..].rotate_left(1);
        for operand in operands {
            match &mut operand.constraint {
                Constraint::Prefers(at) if *at == form.operand => operand.constraint = Constraint::Any,
                Constraint::Tied(at) | Constraint::Prefers(at) if *at > form.operand => *at -= 1,
                _ => {}
            }
        }
        let (anchor, disp) = match self.home(value) {
            Place::Slot(slot) => (Anchor::Slot(slot), 0),
            _ => (Anchor::Incoming, self.definition(value).disp),
        };
        Inst {
            opcode: form.opcode,
            operands: Span { end: inst.operands.end - 1, ..inst.operands },
            anchor,
            disp,
            ..*inst
        }
    }
}
