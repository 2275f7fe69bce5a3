//! Prologues, epilogues and dynamic allocation.
//!
//! A large frame is made in two steps, so that the saved registers are within reach of compressed stores.

use super::emit::Emit;
use super::encode::is_immediate;
use super::regs::{FLOATS, FP, MACHINE, SCRATCH, SP, ZERO};
use super::table::{ANDI, BLTU, BNE, FLD, FSD, LD, SD, SLLI, SRLI, SUB};
use chordal_mach::{Cfi, Frame, Reg, Stream};

/// The most that `c.addi16sp` both takes and gives back.
const COMPRESSED_STEP: i64 = 496;
/// The distance between probes: one `addi`, and half of the smallest guard page.
const PROBE_STEP: i64 = 2048;

/// How far the stack pointer moves before registers are saved.
fn first_step(frame: &Frame) -> i64 {
    let size = frame.size as i64;
    // The second step costs more than it saves on fewer registers than this.
    const WORTHWHILE_SAVES: usize = 3;
    if is_immediate(size) && frame.saved.len() < WORTHWHILE_SAVES { size } else { size.min(COMPRESSED_STEP) }
}

pub(super) fn prologue(frame: &Frame, out: &mut Stream) {
    let (first, size) = (first_step(frame), frame.size as i64);
    if first != 0 {
        out.add_offset(SP, SP, -first);
        out.cfi(Cfi::Cfa(SP, first));
    }
    for &(reg, offset) in &frame.saved {
        out.op(if FLOATS.contains(reg) { FSD } else { SD }, &[reg, SP], first + i64::from(offset));
    }
    for &(reg, offset) in &frame.saved {
        out.cfi(Cfi::Saved(reg, offset));
    }
    if let Some(below) = frame.frame_pointer {
        out.add_offset(FP, SP, first - i64::from(below));
        out.cfi(Cfi::Cfa(FP, below.into()));
    }
    let mut rest = size - first;
    if frame.probe && rest > PROBE_STEP {
        probe_down(frame, first, rest - rest % PROBE_STEP, out);
        rest %= PROBE_STEP;
    }
    out.add_offset(SP, SP, -rest);
    if size != first && frame.frame_pointer.is_none() {
        out.cfi(Cfi::Cfa(SP, size));
    }
    if let Some(align) = frame.realign {
        realign(frame, align, out);
    } else if frame.probe && frame.size - u64::from(frame.saves_end) >= Frame::UNPROBED_BYTES {
        touch(out);
    }
    if frame.base_pointer {
        out.copy(MACHINE.frame.base_pointer, SP);
    }
}

/// Moves the stack pointer, which is `depth` below the CFA, down by a whole number of probe steps.
fn probe_down(frame: &Frame, depth: i64, bytes: i64, out: &mut Stream) {
    out.add_offset(SCRATCH, SP, -bytes);
    if frame.frame_pointer.is_none() {
        out.cfi(Cfi::Cfa(SCRATCH, depth + bytes));
    }
    let again = out.new_label();
    out.bind(again);
    out.add_offset(SP, SP, -PROBE_STEP);
    touch(out);
    out.go(BNE, &[SP, SCRATCH], again);
    if frame.frame_pointer.is_none() {
        out.cfi(Cfi::Cfa(SP, depth + bytes));
    }
}

fn realign(frame: &Frame, align: u32, out: &mut Stream) {
    if is_immediate(-i64::from(align)) && !frame.probe {
        return out.op(ANDI, &[SP, SP], -i64::from(align));
    }
    out.op(SRLI, &[SCRATCH, SP], align.ilog2().into());
    out.op(SLLI, &[SCRATCH, SCRATCH], align.ilog2().into());
    descend_to_scratch(frame, out);
}

/// Takes `bytes` more of the stack.
pub(super) fn allocate(frame: &Frame, bytes: Reg, out: &mut Stream) {
    if !frame.probe {
        return out.op(SUB, &[SP, SP, bytes], 0);
    }
    out.op(SUB, &[SCRATCH, SP, bytes], 0);
    descend_to_scratch(frame, out);
}

/// Moves the stack pointer down to the address in the scratch register, with probes if they are asked for.
fn descend_to_scratch(frame: &Frame, out: &mut Stream) {
    if frame.probe {
        let again = out.new_label();
        out.bind(again);
        touch(out);
        out.add_offset(SP, SP, -PROBE_STEP);
        out.go(BLTU, &[SCRATCH, SP], again);
    }
    out.copy(SP, SCRATCH);
    if frame.probe {
        touch(out);
    }
}

/// A load, because the top of the stack may hold data.
fn touch(out: &mut Stream) {
    out.op(LD, &[ZERO, SP], 0);
}

pub(super) fn epilogue(frame: &Frame, out: &mut Stream) {
    let (first, size) = (first_step(frame), frame.size as i64);
    match frame.frame_pointer {
        Some(below) if frame.dynamic || frame.realign.is_some() => out.add_offset(SP, FP, i64::from(below) - first),
        _ => out.add_offset(SP, SP, size - first),
    }
    if size != first || frame.frame_pointer.is_some() {
        out.cfi(Cfi::Cfa(SP, first));
    }
    for &(reg, offset) in &frame.saved {
        out.op(if FLOATS.contains(reg) { FLD } else { LD }, &[reg, SP], first + i64::from(offset));
    }
    if first != 0 {
        out.add_offset(SP, SP, first);
        out.cfi(Cfi::Cfa(SP, 0));
    }
    for &(reg, _) in &frame.saved {
        out.cfi(Cfi::Restored(reg));
    }
}
