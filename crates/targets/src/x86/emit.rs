//! Short ways to write the real instructions that expansion, frames and peepholes put together.

use super::modifiers::{Aux, Cond, Width};
use super::regs::is_xmm;
use super::table::{JCC, JMP, MOV, MOVAPS};
use chordal_mach::{Anchor, Label, Opcode, RealInst, Reg};

#[inline]
pub fn op(opcode: Opcode, width: Width, regs: &[Reg]) -> RealInst {
    RealInst::new(opcode, regs).aux(Aux::new(width).0)
}

/// `to = to op source`
#[inline]
pub fn update(opcode: Opcode, width: Width, to: Reg, source: Reg) -> RealInst {
    op(opcode, width, &[to, to, source])
}

/// `to = to op immediate`
#[inline]
pub fn update_by(opcode: Opcode, width: Width, to: Reg, immediate: i64) -> RealInst {
    op(opcode, width, &[to, to]).imm(immediate)
}

/// An instruction with the address `base + disp`, whose base is the last of `regs`.
#[inline]
pub fn based(opcode: Opcode, width: Width, regs: &[Reg], disp: i32) -> RealInst {
    RealInst::new(opcode, regs).aux(Aux::new(width).with_base().0).at(Anchor::None, disp)
}

/// An instruction with the address `base + index`, which are the last two of `regs`.
#[inline]
pub fn indexed(opcode: Opcode, width: Width, regs: &[Reg]) -> RealInst {
    RealInst::new(opcode, regs).aux(Aux::new(width).with_base().with_index(0).0)
}

/// The same instruction, on 256 bits if `is_ymm`.
#[inline]
pub fn with_length(inst: RealInst, is_ymm: bool) -> RealInst {
    inst.aux(Aux(inst.aux).with_ymm(is_ymm).0)
}

/// A copy within either class of registers.
#[inline]
pub fn copy(width: Width, to: Reg, from: Reg) -> RealInst {
    op(if is_xmm(to) { MOVAPS.rr } else { MOV.rr }, width.max(Width::W32), &[to, from])
}

#[inline]
pub fn jump(to: Label) -> RealInst {
    RealInst::new(JMP, &[]).at(Anchor::Label(to), 0)
}

/// A jump on a condition of one test.
#[inline]
pub fn jump_if(cond: Cond, to: Label) -> RealInst {
    RealInst::new(JCC, &[]).aux(Aux::default().with_cond(cond).0).at(Anchor::Label(to), 0)
}
