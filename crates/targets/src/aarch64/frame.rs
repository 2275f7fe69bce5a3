//! Prologues and epilogues.
//!
//! Registers are saved in pairs from the top down. A small frame is made by one subtraction. Otherwise the lowest pair
//! pushes the area of saved registers, so that every pair is in reach, and the rest of the frame follows.

use super::emit::{Hint, PROBE_STEP, add_offset, probe_down_to_scratch, real, touch_stack, wide};
use super::registers::{BASE_POINTER, FRAME_POINTER, SCRATCH, SP, is_float};
use super::shape::{Mode, Size};
use super::table::op;
use chordal_mach::{Anchor, Cfi, Frame, RealInst, Reg, Stream};
use smallvec::SmallVec;

/// A pair of doublewords can be stored this far above the stack pointer.
const PAIR_REACH: u64 = 512;

/// One store of the prologue: a register at `offset` from the CFA, and perhaps another above it.
#[derive(Clone, Copy)]
struct Save {
    lower: Reg,
    upper: Option<Reg>,
    offset: i32,
}

impl Save {
    fn access(self, load: bool, mode: Mode, disp: i64) -> RealInst {
        let opcodes = match (self.upper.is_some(), is_float(self.lower)) {
            (true, false) => [op::STP, op::LDP],
            (true, true) => [op::STP_FLOAT, op::LDP_FLOAT],
            (false, false) => [op::STR, op::LDR],
            (false, true) => [op::STR_FLOAT, op::LDR_FLOAT],
        };
        let regs: &[Reg] = match self.upper {
            Some(upper) => &[self.lower, upper, SP],
            None => &[self.lower, SP],
        };
        real(opcodes[usize::from(load)], Size::D.shape().with_mode(mode), regs).at(Anchor::None, disp as i32)
    }
}

/// How the registers of one frame are saved.
struct Plan {
    /// From the CFA to the stack pointer while they are.
    depth: i64,
    /// The lowest save, if it also moves the stack pointer.
    push: Option<Save>,
    others: SmallVec<[Save; 10]>,
}

impl Plan {
    fn new(frame: &Frame) -> Plan {
        let mut others: SmallVec<[Save; 10]> = SmallVec::new();
        for &(reg, offset) in &frame.saved {
            match others.last_mut() {
                Some(last) if last.upper.is_none() && is_float(last.lower) == is_float(reg) => {
                    *last = Save { lower: reg, upper: Some(last.lower), offset };
                }
                _ => others.push(Save { lower: reg, upper: None, offset }),
            }
        }
        let at_once = frame.size <= PAIR_REACH && !frame.dynamic && frame.realign.is_none();
        let depth = if at_once { frame.size as i64 } else { frame.saves_end.into() };
        let push = match others.last().map(|&lowest| (lowest, i64::from(lowest.offset) + depth)) {
            Some((lowest, 0)) => Some(lowest),
            // A lone register above a word of padding takes the scratch register along.
            Some((Save { lower, upper: None, offset }, 8)) if !is_float(lower) && depth == frame.saves_end.into() => {
                Some(Save { lower: SCRATCH, upper: Some(lower), offset: offset - 8 })
            }
            _ => None,
        };
        others.truncate(others.len() - usize::from(push.is_some()));
        Plan { depth, push, others }
    }
}

pub(super) fn prologue(frame: &Frame, out: &mut Stream) {
    if frame.signs {
        out.push(Hint::Sign.inst());
        out.cfi(Cfi::ToggleSigned);
    }
    let Plan { depth, push, others } = Plan::new(frame);
    match push {
        Some(save) => out.push(save.access(false, Mode::PreIndex, -depth)),
        None => add_offset(SP, SP, -depth, out),
    }
    if depth != 0 {
        out.cfi(Cfi::Cfa(SP, depth));
    }
    for save in others.iter().rev() {
        out.push(save.access(false, Mode::Offset, depth + i64::from(save.offset)));
    }
    for &(reg, offset) in &frame.saved {
        out.cfi(Cfi::Saved(reg, offset));
    }
    if let Some(below) = frame.frame_pointer {
        add_offset(FRAME_POINTER, SP, depth - i64::from(below), out);
        out.cfi(Cfi::Cfa(FRAME_POINTER, below.into()));
    }
    make_locals(frame, frame.size as i64 - depth, out);
    if frame.base_pointer {
        add_offset(BASE_POINTER, SP, 0, out);
    }
}

/// Moves the stack pointer down by `bytes`, and aligns it.
fn make_locals(frame: &Frame, bytes: i64, out: &mut Stream) {
    let follow = |reg, out: &mut Stream| {
        if frame.frame_pointer.is_none() && bytes != 0 {
            out.cfi(Cfi::Cfa(reg, frame.size as i64));
        }
    };
    let reach = bytes + i64::from(frame.realign.unwrap_or(0));
    let in_steps = frame.probe && reach > PROBE_STEP;
    add_offset(if in_steps || frame.realign.is_some() { SCRATCH } else { SP }, SP, -bytes, out);
    if let Some(align) = frame.realign {
        out.push(wide(op::AND_IMM, &[if in_steps { SCRATCH } else { SP }, SCRATCH]).imm(-i64::from(align)));
    }
    if in_steps {
        follow(SCRATCH, out);
        probe_down_to_scratch(out);
    }
    follow(SP, out);
    if frame.probe && !in_steps && reach >= Frame::UNPROBED_BYTES as i64 {
        touch_stack(out);
    }
}

pub(super) fn epilogue(frame: &Frame, out: &mut Stream) {
    let Plan { depth, push, others } = Plan::new(frame);
    match frame.frame_pointer {
        Some(below) if frame.dynamic || frame.realign.is_some() => {
            add_offset(SP, FRAME_POINTER, i64::from(below) - depth, out);
        }
        _ => add_offset(SP, SP, frame.size as i64 - depth, out),
    }
    if frame.frame_pointer.is_some() || frame.size as i64 != depth {
        out.cfi(Cfi::Cfa(SP, depth));
    }
    for save in &others {
        out.push(save.access(true, Mode::Offset, depth + i64::from(save.offset)));
    }
    match push {
        Some(save) => out.push(save.access(true, Mode::PostIndex, depth)),
        None => add_offset(SP, SP, depth, out),
    }
    if depth != 0 {
        out.cfi(Cfi::Cfa(SP, 0));
    }
    for &(reg, _) in &frame.saved {
        out.cfi(Cfi::Restored(reg));
    }
    if frame.signs {
        out.push(Hint::Authenticate.inst());
        out.cfi(Cfi::ToggleSigned);
    }
}
