//! Turns allocated instructions into real ones: copies, spills, addresses, and the rows that stand for sequences.

use super::emit::Emit;
use super::peephole::SELECTS;
use super::regs::{FLOATS, SCRATCH, TP, ZERO};
use super::row::{Order, Reference};
use super::table::*;
use super::{Riscv64, frame};
use crate::asm;
use chordal_mach::{Anchor, Expansion, Inst, Opcode, Operand, RealInst, Reg, Stream};

pub(super) fn expand(inst: &Inst, operands: &[Operand], context: &Expansion<'_>, out: &mut Stream) {
    let real = RealInst::of(inst, operands);
    let [first, second, ..] = real.regs;
    match inst.opcode {
        Opcode::COPY => out.copy(first, second),
        Opcode::SWAP => swap(first, second, out),
        Opcode::SPILL | Opcode::RELOAD => {
            let [store, load] = match (FLOATS.contains(first), inst.imm) {
                (false, 4) => [SW, LW],
                (false, _) => [SD, LD],
                (true, 4) => [FSW, FLW],
                (true, _) => [FSD, FLD],
            };
            access(RealInst { opcode: if inst.opcode == Opcode::SPILL { store } else { load }, ..real }, context, out);
        }
        Opcode::ASM => asm::expand(&Riscv64, &Riscv64, inst, operands, context, out),
        CONSTANT if FLOATS.contains(first) => {
            if inst.imm != 0 {
                out.constant(SCRATCH, inst.imm);
            }
            out.op(Opcode(inst.aux as u16), &[first, if inst.imm == 0 { ZERO } else { SCRATCH }], 0);
        }
        CONSTANT => out.constant(first, inst.imm),
        ADDRESS => address(real, context, out),
        SELECT | SELECT_CONSTANT => select(real, out),
        COMPARE_EXCHANGE => compare_exchange(real, out),
        ALLOCATE => frame::allocate(context.frame, first, out),
        CALL | TAIL | RET => out.push(RealInst::new(inst.opcode, &[]).at(inst.anchor, inst.disp)),
        JALR | TAIL_INDIRECT => {
            let callee = operands.last().expect("an indirect call has a callee").reg;
            out.op(if inst.opcode == JALR { JALR } else { JR }, &[callee], 0);
        }
        opcode if row_of(opcode).has_offset() => access(real, context, out),
        _ => out.push(real),
    }
}

fn swap(a: Reg, b: Reg, out: &mut Stream) {
    let (save, restore) = if FLOATS.contains(a) { (FMV_X_D, FMV_D_X) } else { (MV, MV) };
    out.op(save, &[SCRATCH, a], 0);
    out.copy(a, b);
    out.op(restore, &[b, SCRATCH], 0);
}

/// A load or store, from a register, the frame or data.
fn access(inst: RealInst, context: &Expansion<'_>, out: &mut Stream) {
    let [data, base, ..] = inst.regs;
    match inst.anchor {
        Anchor::None => out.access(inst.opcode, data, (base, inst.disp.into())),
        anchor if anchor.is_in_frame() => out.access(inst.opcode, data, context.frame.address(anchor, inst.disp)),
        _ => symbolic(&inst, inst.opcode, SCRATCH, out),
    }
}

fn address(inst: RealInst, context: &Expansion<'_>, out: &mut Stream) {
    let to = inst.regs[0];
    if inst.anchor.is_in_frame() {
        let (base, offset) = context.frame.address(inst.anchor, inst.disp);
        return out.add_offset(to, base, offset);
    }
    let reference = Reference::ALL[inst.aux as usize];
    symbolic(&inst, if matches!(reference, Reference::Got | Reference::InitialExec) { LD } else { ADDI }, to, out);
    if reference == Reference::InitialExec {
        out.op(ADD, &[to, to, TP], 0);
    }
}

/// The high part of the anchor's address in `temporary`, and then `low`, on the first register of `inst` and that.
fn symbolic(inst: &RealInst, low: Opcode, temporary: Reg, out: &mut Stream) {
    let part = |opcode, regs: &[Reg]| RealInst::new(opcode, regs).aux(inst.aux).at(inst.anchor, inst.disp);
    let low = part(low, &[inst.regs[0], temporary]);
    if inst.aux == Reference::LocalExec as u32 {
        out.push(part(LUI, &[temporary]));
        out.op(ADD, &[temporary, temporary, TP], 0);
        out.push(low);
    } else {
        let high = out.new_label();
        out.bind(high);
        out.push(part(AUIPC, &[temporary]));
        out.push(low.at(Anchor::Label(high), 0));
    }
}

/// There is no conditional move, so the result gets one choice, and a branch skips the move of the other.
fn select(inst: RealInst, out: &mut Stream) {
    let [result, mut a, mut b, mut taken, mut other, _] = inst.regs;
    let mut branch = Opcode(inst.aux as u16);
    let done = out.new_label();
    if result == other {
        (branch, taken, other) = (negated(branch), other, taken);
    }
    if result != taken && (result == a || result == b) {
        out.copy(SCRATCH, result);
        [a, b] = [a, b].map(|reg| if reg == result { SCRATCH } else { reg });
    }
    out.copy(result, taken);
    out.push(RealInst::new(branch, &[a, b]).aux(SELECTS).at(Anchor::Label(done), 0));
    match inst.opcode {
        SELECT_CONSTANT => out.constant(result, inst.imm),
        _ => out.copy(result, other),
    }
    out.bind(done);
}

fn compare_exchange(inst: RealInst, out: &mut Stream) {
    let [old, address, expected, new, ..] = inst.regs;
    let (reserve, store) = if inst.imm == 4 { (LR_W, SC_W) } else { (LR_D, SC_D) };
    // A release bit on the load means something only together with its acquire bit.
    let load_order = if inst.aux == Order::RELEASE { 0 } else { inst.aux };
    let (again, done) = (out.new_label(), out.new_label());
    out.bind(again);
    out.push(RealInst::new(reserve, &[old, address]).aux(load_order));
    out.go(BNE, &[old, expected], done);
    out.push(RealInst::new(store, &[SCRATCH, new, address]).aux(inst.aux & Order::RELEASE));
    out.go(BNE, &[SCRATCH, ZERO], again);
    out.bind(done);
}
