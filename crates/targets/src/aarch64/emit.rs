//! Short sequences that work for operands of any size: constants, offsets and accesses, and probes of the stack.
//!
//! What does not fit in one instruction goes through the scratch register.

use super::immediates::{Step, add_immediate, constant_steps, is_access_offset};
use super::registers::{SCRATCH, SP, ZERO, is_float};
use super::shape::{Cond, Mode, Modifier, Shape, Shaped, Size};
use super::table::op;
use chordal_mach::{Anchor, Label, Opcode, RealInst, Reg, Stream};

/// The longest step between two probes. With what is left unprobed before the first, it is less than a guard page.
pub(super) const PROBE_STEP: i64 = 2048;

/// Two `add` instructions reach this far.
const TWO_ADDS: u64 = 1 << 24;

#[inline]
pub(super) fn real(opcode: Opcode, shape: Shape, regs: &[Reg]) -> RealInst {
    RealInst::new(opcode, regs).shaped(shape)
}

/// An instruction on whole integer registers.
#[inline]
pub(super) fn wide(opcode: Opcode, regs: &[Reg]) -> RealInst {
    real(opcode, Size::D.shape(), regs)
}

/// The instructions that guard control flow. A processor without them takes them for no-ops.
#[derive(Clone, Copy)]
pub(super) enum Hint {
    /// `paciasp`
    Sign = 25,
    /// `autiasp`
    Authenticate = 29,
    /// `bti c`
    CallTarget = 34,
    /// `bti j`
    JumpTarget = 36,
}

impl Hint {
    pub fn inst(self) -> RealInst {
        RealInst::new(op::HINT, &[]).imm(self as i64)
    }
}

pub(super) fn clear(reg: Reg, out: &mut Stream) {
    if is_float(reg) { out.push(real(op::FMOV_FROM_INT, Size::D.shape(), &[reg, ZERO])) } else { constant(reg, 0, out) }
}

pub(super) fn jump(to: Label) -> RealInst {
    RealInst::new(op::B, &[]).at(Anchor::Label(to), 0)
}

pub(super) fn jump_if(cond: Cond, to: Label) -> RealInst {
    real(op::B_COND, Size::D.shape().with_cond(cond), &[]).at(Anchor::Label(to), 0)
}

pub(super) fn constant(to: Reg, value: u64, out: &mut Stream) {
    let (size, steps) = constant_steps(value);
    let piece = |opcode, bits: u16, shift| real(opcode, size.shape().with_amount(shift), &[to]).imm(bits.into());
    for step in steps {
        out.push(match step {
            Step::Zeros(bits, shift) => piece(op::MOVZ, bits, shift),
            Step::Ones(bits, shift) => piece(op::MOVN, bits, shift),
            Step::Insert(bits, shift) => piece(op::MOVK, bits, shift),
            Step::Mask(mask) => real(op::ORR_IMM, size.shape(), &[to, ZERO]).imm(mask as i64),
        });
    }
}

/// Sets `to` to `base + offset`. Either may be the stack pointer, which stays aligned throughout.
pub(super) fn add_offset(to: Reg, mut base: Reg, offset: i64, out: &mut Stream) {
    let (by_immediate, by_register) = if offset < 0 { (op::SUB_IMM, op::SUB_EXT) } else { (op::ADD_IMM, op::ADD_EXT) };
    let distance = offset.unsigned_abs();
    if distance >= TWO_ADDS {
        constant(SCRATCH, distance, out);
        return out.push(real(by_register, Size::D.shape().with_modifier(Modifier::Uxtx), &[to, base, SCRATCH]));
    }
    let (high, low) = (distance as i64 & !0xfff, distance as i64 & 0xfff);
    if high != 0 {
        out.push(wide(by_immediate, &[to, base]).imm(high));
        base = to;
    }
    if low != 0 || base != to {
        out.push(wide(by_immediate, &[to, base]).imm(low));
    }
}

/// Emits the load or store `inst`, whose base goes in place `at` among its registers, at `base + offset`.
#[inline]
pub(super) fn access(mut inst: RealInst, at: usize, (base, offset): (Reg, i64), out: &mut Stream) {
    let shape = inst.shape();
    let (high, low) = (offset & !0xfff, offset & 0xfff);
    (inst.regs[at], inst.anchor, inst.disp) = (base, Anchor::None, 0);
    if is_access_offset(offset, shape.size()) {
        inst.disp = offset as i32;
    } else if add_immediate(high.abs()).is_some() && is_access_offset(low, shape.size()) {
        add_offset(SCRATCH, base, high, out);
        (inst.regs[at], inst.disp) = (SCRATCH, low as i32);
    } else {
        constant(SCRATCH, offset as u64, out);
        inst.regs[at + 1] = SCRATCH;
        inst = inst.shaped(shape.with_mode(Mode::Indexed));
    }
    out.push(inst);
}

/// Moves the stack pointer down to the scratch register, and touches each page on the way. Changes the flags.
pub(super) fn probe_down_to_scratch(out: &mut Stream) {
    let (again, done) = (out.new_label(), out.new_label());
    out.bind(again);
    out.push(wide(op::SUB_IMM, &[SP, SP]).imm(PROBE_STEP));
    out.push(real(op::CMP_EXT, Size::D.shape().with_modifier(Modifier::Uxtx), &[SP, SCRATCH]));
    out.push(jump_if(Cond::Ls, done));
    touch_stack(out);
    out.push(jump(again));
    out.bind(done);
    add_offset(SP, SCRATCH, 0, out);
    touch_stack(out);
}

pub(super) fn touch_stack(out: &mut Stream) {
    out.push(real(op::LDR, Size::D.shape().with_exact(true), &[ZERO, SP]));
}
