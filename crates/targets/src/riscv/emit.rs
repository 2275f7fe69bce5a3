//! Short sequences of real instructions that frames and expansion share. Each copes with operands of any size,
//! and may use the scratch register to do so.

use super::constant::{self, split};
use super::encode::is_immediate;
use super::regs::{FLOATS, SCRATCH};
use super::table::{ADD, ADDI, FMV_D, LI, LUI, MV};
use chordal_mach::{Anchor, Label, Opcode, RealInst, Reg, Stream};

/// The largest step of `addi` that keeps the stack pointer aligned.
const ALIGNED_STEP: i64 = 2032;

pub(super) trait Emit {
    fn op(&mut self, opcode: Opcode, regs: &[Reg], imm: i64);

    /// A branch or a jump.
    fn go(&mut self, opcode: Opcode, regs: &[Reg], to: Label);

    fn copy(&mut self, to: Reg, from: Reg) {
        if to != from {
            self.op(if FLOATS.contains(to) { FMV_D } else { MV }, &[to, from], 0);
        }
    }

    fn constant(&mut self, to: Reg, value: i64) {
        for (opcode, imm) in constant::steps(value) {
            self.op(opcode, &[to, to][..if matches!(opcode, LI | LUI) { 1 } else { 2 }], imm);
        }
    }

    /// `to = base + offset`.
    fn add_offset(&mut self, to: Reg, base: Reg, offset: i64) {
        let step = ALIGNED_STEP * offset.signum();
        if offset == 0 {
            self.copy(to, base);
        } else if is_immediate(offset) {
            self.op(ADDI, &[to, base], offset);
        } else if is_immediate(offset - step) {
            self.op(ADDI, &[to, base], step);
            self.op(ADDI, &[to, to], offset - step);
        } else {
            let temporary = if to == base { SCRATCH } else { to };
            self.constant(temporary, offset);
            self.op(ADD, &[to, base, temporary], 0);
        }
    }

    /// A load or store at `base + offset`.
    fn access(&mut self, opcode: Opcode, data: Reg, (base, offset): (Reg, i64)) {
        if is_immediate(offset) {
            return self.op(opcode, &[data, base], offset);
        }
        let (high, low) = split(offset);
        self.constant(SCRATCH, high);
        self.op(ADD, &[SCRATCH, SCRATCH, base], 0);
        self.op(opcode, &[data, SCRATCH], low);
    }
}

impl Emit for Stream {
    #[inline]
    fn op(&mut self, opcode: Opcode, regs: &[Reg], imm: i64) {
        self.push(RealInst::new(opcode, regs).imm(imm));
    }

    #[inline]
    fn go(&mut self, opcode: Opcode, regs: &[Reg], to: Label) {
        self.push(RealInst::new(opcode, regs).at(Anchor::Label(to), 0));
    }
}
