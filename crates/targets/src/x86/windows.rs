//! Frames in the shape that Windows' unwinder knows.
//!
//! Its tables list the steps of the prologue. It tells that it is in an epilogue by reading the instructions there, which
//! must be one move of the stack pointer, pops, and a return or a jump out of the function.
//!
//! ```text
//! without a frame pointer         with one
//!     push rsi                        push rbp
//!     (probes)                        push rsi
//!     sub rsp, everything             sub rsp, room for xmm6
//!                                     mov rbp, rsp
//!     movups [rsp + n], xmm6          movups [rsp], xmm6
//!                                     (the prologue ends, and the stack pointer may move freely)
//!     ...                             ...
//!     movups xmm6, [rsp + n]          movups xmm6, [rbp]
//!     add rsp, everything             lea rsp, [rbp + room for xmm6]
//!     pop rsi                         pop rsi
//!                                     pop rbp
//! ```
//!
//! The frame pointer is thus the *establisher frame*, which `setjmp` is given and `longjmp` unwinds to.

use super::X86;
use super::emit::{based, copy, indexed, jump_if, op, update_by};
use super::frame::{PAGE, UNROLLED_PROBES, local_bytes, saves};
use super::modifiers::Width::{W32, W64};
use super::modifiers::{Aux, Cond};
use super::regs::{R11, RAX, RBP, RSP};
use super::table::{ADD, CMP, INT3, LEA, MOV, MOVUPS, NOP, POP, PUSH, SUB, VZEROUPPER};
use chordal_mach::{Cfi, Facts, Frame, Item, RealInst, Reg, Stream};

/// A jump to a register is a tail call if it has the prefix REX.W, and this one needs no other prefix.
pub(super) const TAIL_CALLEE: Reg = RAX;

impl X86 {
    pub(super) fn build_windows_frame(&self, frame: &Frame, out: &mut Stream) {
        let (pushed, stored) = saves(frame);
        for &(reg, offset) in pushed {
            out.push(op(PUSH.rr, W64, &[reg]));
            out.cfi(Cfi::Saved(reg, offset));
            out.cfi(Cfi::Cfa(RSP, (-offset).into()));
        }
        let (base, room) = self.base_and_room(frame);
        let depth = frame.frame_pointer.map_or(frame.size as i64, i64::from);
        probe_below(room, out);
        if room != 0 {
            out.push(update_by(SUB.ri, W64, RSP, room));
            out.cfi(Cfi::Cfa(RSP, depth));
        }
        if base == RBP {
            out.push(copy(W64, RBP, RSP));
            out.cfi(Cfi::Cfa(RBP, depth));
        }
        for &(reg, offset) in stored {
            out.push(based(MOVUPS.mr, W32, &[reg, base], depth as i32 + offset));
            out.cfi(Cfi::Saved(reg, offset));
        }
        if base == RBP {
            self.allocate_locals(frame, out);
        }
    }

    pub(super) fn remove_windows_frame(&self, frame: &Frame, out: &mut Stream) {
        let ((pushed, stored), (base, room)) = (saves(frame), self.base_and_room(frame));
        let depth = frame.frame_pointer.map_or(frame.size as i32, |distance| distance as i32);
        for &(reg, offset) in stored {
            out.push(based(MOVUPS.rm, W32, &[reg, base], depth + offset));
        }
        // The unwinder calls no handler for a return address in an epilogue.
        if self.may_end_with_call(out) {
            out.push(RealInst::new(NOP, &[]));
        }
        if base == RBP {
            out.push(based(LEA, W64, &[RSP, RBP], room as i32));
        } else if room != 0 {
            out.push(update_by(ADD.ri, W64, RSP, room));
        }
        pushed.iter().rev().for_each(|&(reg, _)| out.push(op(POP, W64, &[reg])));
    }

    /// The register from which the unwinder counts, and how far below the last push that points.
    fn base_and_room(&self, frame: &Frame) -> (Reg, i64) {
        let stored = i64::from(self.stored_bytes(frame));
        if frame.frame_pointer.is_some() { (RBP, stored) } else { (RSP, stored + local_bytes(frame)) }
    }

    /// Keeps the return address of a last call inside the function.
    pub(super) fn end_windows_function(&self, out: &mut Stream) {
        if self.may_end_with_call(out) {
            out.push(RealInst::new(INT3, &[]));
        }
    }

    fn may_end_with_call(&self, out: &Stream) -> bool {
        let is_call = |item: &Item| match item {
            Item::Inst(inst) | Item::Assembled(inst) => {
                Some(self.machine.facts(inst.opcode).facts.contains(Facts::CALL))
            }
            Item::Byte(_) | Item::Verbatim(_) => Some(true),
            _ => None,
        };
        out.items.iter().rev().find_map(is_call).unwrap_or(false)
    }
}

/// Puts the `vzeroupper` for a return or a tail call before the epilogue that has just been emitted, if there is one.
pub(super) fn clear_upper_halves_before_epilogue(out: &mut Stream) {
    let is_of_epilogue = |item: &&Item| match item {
        Item::Inst(inst) if inst.opcode == MOVUPS.rm => !Aux(inst.aux).is_ymm(),
        Item::Inst(inst) => inst.opcode == POP || ([ADD.ri, LEA].contains(&inst.opcode) && inst.regs[0] == RSP),
        _ => false,
    };
    let start = out.items.len() - out.items.iter().rev().take_while(is_of_epilogue).count();
    out.items.insert(start, Item::Inst(RealInst::new(VZEROUPPER, &[])));
}

/// Touches each page of the `bytes` below the stack pointer, which stays where the tables have it. No argument is in r11.
fn probe_below(bytes: i64, out: &mut Stream) {
    let pages = bytes / PAGE;
    if pages <= UNROLLED_PROBES {
        (1..=pages).for_each(|page| out.push(based(CMP.mi, W32, &[RSP], (-page * PAGE) as i32)));
        return;
    }
    let again = out.new_label();
    out.push(op(MOV.ri, W64, &[R11]).imm(-PAGE));
    out.bind(again);
    out.push(indexed(CMP.mi, W32, &[RSP, R11]));
    out.push(update_by(SUB.ri, W64, R11, PAGE));
    out.push(op(CMP.ri, W64, &[R11]).imm(-bytes));
    out.push(jump_if(Cond::GreaterEqual, again));
}
