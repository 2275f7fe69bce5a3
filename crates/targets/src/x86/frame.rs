//! The code that moves the stack pointer: prologue, epilogue and dynamic allocation.
//!
//! The unwinding rules are exact after every instruction, so that a signal handler or a profiler can walk the stack.

use super::X86;
use super::emit::{based, copy, jump_if, op, update, update_by};
use super::modifiers::{Cond, Width};
use super::regs::{RAX, RBP, RCX, RSP, is_xmm};
use super::table::{AND, CMP, LEA, MOV, MOVUPS, POP, PUSH, RET, SUB};
use chordal_mach::{Anchor, Cfi, Frame, Reg, Stream};

/// The smallest guard that a stack may have below it.
pub(super) const PAGE: i64 = 4096;
/// Beyond this many pages, a loop is shorter than one probe for each.
pub(super) const UNROLLED_PROBES: i64 = 4;

impl X86 {
    pub(super) fn build_frame(&self, frame: &Frame, out: &mut Stream) {
        let word = self.word();
        let mut on_stack_pointer = true;
        let (pushed, stored) = saves(frame);
        for &(reg, offset) in pushed {
            out.push(op(PUSH.rr, word, &[reg]));
            if on_stack_pointer {
                out.cfi(Cfi::Cfa(RSP, (-offset).into()));
            }
            out.cfi(Cfi::Saved(reg, offset));
            if let (RBP, Some(distance)) = (reg, frame.frame_pointer) {
                out.push(copy(word, RBP, RSP));
                out.cfi(Cfi::Cfa(RBP, distance.into()));
                on_stack_pointer = false;
            }
        }
        if !stored.is_empty() {
            out.push(update_by(SUB.ri, word, RSP, self.stored_bytes(frame).into()));
            self.note_stack(frame, -local_bytes(frame), out);
        }
        for &(reg, offset) in stored {
            out.push(based(MOVUPS.mr, Width::W32, &[reg, RSP], frame.saves_end as i32 + offset));
            out.cfi(Cfi::Saved(reg, offset));
        }
        self.allocate_locals(frame, out);
    }

    /// Moves the stack pointer from the end of the saved registers to the bottom of the frame.
    pub(super) fn allocate_locals(&self, frame: &Frame, out: &mut Stream) {
        let (word, bytes) = (self.word(), local_bytes(frame));
        let slack = frame.realign.map_or(0, i64::from);
        if frame.probe && (bytes > UNROLLED_PROBES * PAGE || (slack != 0 && bytes + slack >= PAGE)) {
            self.descend_in_loop(frame, out);
        } else {
            self.descend(frame, out);
        }
        if frame.base_pointer {
            out.push(copy(word, self.machine.frame.base_pointer, RSP));
        }
    }

    /// From the last push to the end of the saved registers.
    pub(super) fn stored_bytes(&self, frame: &Frame) -> u32 {
        frame.saves_end - (1 + saves(frame).0.len() as u32) * self.word().bytes()
    }

    fn descend(&self, frame: &Frame, out: &mut Stream) {
        let word = self.word();
        let mut left = local_bytes(frame);
        while left > 0 {
            let step = if frame.probe { left.min(PAGE) } else { left };
            let is_word = step == i64::from(word.bytes());
            out.push(if is_word { op(PUSH.rr, word, &[RAX]) } else { update_by(SUB.ri, word, RSP, step) });
            left -= step;
            self.note_stack(frame, -left, out);
            if frame.probe && step == PAGE {
                touch(out);
            }
        }
        if let Some(align) = frame.realign {
            out.push(update_by(AND.ri, word, RSP, -i64::from(align)));
        }
    }

    /// The loop needs a register, and none is known to be free. So rax waits in the top word of the new space.
    fn descend_in_loop(&self, frame: &Frame, out: &mut Stream) {
        let word = self.word();
        let below = local_bytes(frame) - i64::from(word.bytes());
        out.push(op(PUSH.rr, word, &[RAX]));
        self.note_stack(frame, -below, out);
        out.push(based(LEA, word, &[RAX, RSP], -below.max(0) as i32));
        if let Some(align) = frame.realign {
            out.push(update_by(AND.ri, word, RAX, -i64::from(align)));
        }
        if frame.frame_pointer.is_none() {
            out.cfi(Cfi::Cfa(RAX, frame.size as i64));
        }
        self.probe_down_to(RAX, out);
        self.note_stack(frame, 0, out);
        match frame.frame_pointer {
            Some(distance) => {
                let waiting = distance as i32 - (frame.saves_end + word.bytes()) as i32;
                out.push(based(MOV.rm, word, &[RAX, RBP], waiting));
            }
            None => out.push(based(MOV.rm, word, &[RAX, RSP], below as i32)),
        }
    }

    /// Moves the stack pointer to `goal`, and touches every page on the way. It starts where the stack pointer is,
    /// since the prologue may have left most of a page untouched above that.
    fn probe_down_to(&self, goal: Reg, out: &mut Stream) {
        let word = self.word();
        let again = out.new_label();
        out.bind(again);
        touch(out);
        out.push(update_by(SUB.ri, word, RSP, PAGE));
        out.push(op(CMP.rr, word, &[RSP, goal]));
        out.push(jump_if(Cond::Above, again));
        out.push(copy(word, RSP, goal));
        touch(out);
    }

    /// It leaves the flags alone, since a branch may follow.
    pub(super) fn remove_frame(&self, frame: &Frame, out: &mut Stream) {
        let word = self.word();
        match frame.frame_pointer {
            Some(distance) if frame.dynamic || frame.realign.is_some() => {
                let saves = distance as i32 - frame.saves_end as i32;
                out.push(if saves == 0 { copy(word, RSP, RBP) } else { based(LEA, word, &[RSP, RBP], saves) });
            }
            _ if local_bytes(frame) != 0 => {
                out.push(based(LEA, word, &[RSP, RSP], local_bytes(frame) as i32));
                self.note_stack(frame, -local_bytes(frame), out);
            }
            _ => {}
        }
        let (pushed, stored) = saves(frame);
        for &(reg, offset) in stored {
            out.push(based(MOVUPS.rm, Width::W32, &[reg, RSP], frame.saves_end as i32 + offset));
            out.cfi(Cfi::Restored(reg));
        }
        if !stored.is_empty() {
            let bytes = self.stored_bytes(frame);
            out.push(based(LEA, word, &[RSP, RSP], bytes as i32));
            self.note_stack(frame, -local_bytes(frame) - i64::from(bytes), out);
        }
        for &(reg, offset) in pushed.iter().rev() {
            out.push(op(POP, word, &[reg]));
            if frame.frame_pointer.is_none() || reg == RBP {
                out.cfi(Cfi::Cfa(RSP, i64::from(-offset) - i64::from(word.bytes())));
            }
            out.cfi(Cfi::Restored(reg));
        }
    }

    pub(super) fn allocate(&self, result: Reg, size: Reg, align: i64, frame: &Frame, out: &mut Stream) {
        let word = self.word();
        let outgoing = frame.address(Anchor::Dynamic, 0).1 as i32;
        out.push(based(LEA, word, &[result, RSP], outgoing));
        out.push(update(SUB.rr, word, result, size));
        out.push(update_by(AND.ri, word, result, -align.max(frame.call_align.into())));
        if frame.probe {
            out.push(based(LEA, word, &[result, result], -outgoing));
            self.probe_down_to(result, out);
            out.push(based(LEA, word, &[result, result], outgoing));
        } else {
            out.push(based(LEA, word, &[RSP, result], -outgoing));
        }
    }

    /// Returns and pops more than `ret` can, by moving the return address up. No result is in ecx.
    pub(super) fn return_popping_much(&self, popped: i64, out: &mut Stream) {
        let word = self.word();
        out.push(based(MOV.rm, word, &[RCX, RSP], 0));
        out.push(based(MOV.mr, word, &[RCX, RSP], popped as i32));
        out.push(based(LEA, word, &[RSP, RSP], popped as i32));
        out.push(op(RET, word, &[]));
    }

    /// Tells the unwinder that the stack pointer is `extra` bytes below where the prologue leaves it.
    pub(super) fn note_stack(&self, frame: &Frame, extra: i64, out: &mut Stream) {
        if frame.frame_pointer.is_none() {
            out.cfi(Cfi::Cfa(RSP, frame.size as i64 + extra));
        }
    }
}

type Saves<'a> = &'a [(Reg, i32)];

/// The saved integer registers, which are pushed, and the SSE registers below them, which are stored.
pub(super) fn saves(frame: &Frame) -> (Saves<'_>, Saves<'_>) {
    frame.saved.split_at(frame.saved.partition_point(|&(reg, _)| !is_xmm(reg)))
}

/// The part of the frame below the saved registers.
pub(super) fn local_bytes(frame: &Frame) -> i64 {
    frame.size as i64 - i64::from(frame.saves_end)
}

/// Only reads, because the top of the stack may hold data that another thread is writing.
fn touch(out: &mut Stream) {
    out.push(based(CMP.mi, Width::W32, &[RSP], 0));
}
