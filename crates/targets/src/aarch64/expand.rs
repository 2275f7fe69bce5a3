//! From allocated instructions to real ones: generic operations, sequences, and addresses that have an anchor.

use super::emit::{access, add_offset, constant, jump_if, probe_down_to_scratch, real, wide};
use super::exclusive;
use super::registers::{LINK, SCRATCH, SP, is_float, x};
use super::shape::{Mode, Modifier, Reference, Shaped, Size};
use super::table::op;
use chordal_mach::{Anchor, Expansion, Frame, Inst, InstFlags, Opcode, Operand, RealInst, Reg, Stream};

/// The operand of the `brk` that C compilers use for a trap.
const TRAP_CODE: i64 = 1;

pub(super) fn expand(inst: &Inst, operands: &[Operand], context: &Expansion<'_>, out: &mut Stream) {
    let whole = RealInst::of(inst, operands).shaped(inst.shape().with_exact(inst.flags.contains(InstFlags::ORDERED)));
    let [first, second, third, ..] = whole.regs;
    let last = || operands.last().expect("an indirect call has a callee").reg;
    match inst.opcode {
        Opcode::COPY => copy(first, second, inst.imm, out),
        Opcode::SWAP => swap(first, second, out),
        Opcode::SPILL | Opcode::RELOAD => {
            let opcodes = if is_float(first) { [op::STR_FLOAT, op::LDR_FLOAT] } else { [op::STR, op::LDR] };
            let opcode = opcodes[usize::from(inst.opcode == Opcode::RELOAD)];
            let moved = real(opcode, Size::of_bytes(inst.imm as u32).shape(), &[first]);
            access(moved, 1, context.frame.address(inst.anchor, inst.disp), out);
        }
        op::LDR | op::LDRS | op::STR | op::LDR_FLOAT | op::STR_FLOAT | op::PRFM => {
            memory(whole, operands.len(), context.frame, out);
        }
        op::CONSTANT => constant(first, inst.imm as u64, out),
        op::FLOAT_CONSTANT => {
            constant(SCRATCH, inst.imm as u64, out);
            out.push(real(op::FMOV_FROM_INT, inst.shape(), &[first, SCRATCH]));
        }
        op::ADDRESS if inst.anchor.is_in_frame() => {
            let (base, offset) = context.frame.address(inst.anchor, inst.disp);
            add_offset(first, base, offset, out);
        }
        op::ADDRESS | op::GOT_ENTRY => {
            let low_bits = if inst.opcode == op::ADDRESS { op::ADD_IMM } else { op::LDR };
            out.push(like(whole, op::ADRP, &[first]));
            out.push(like(whole, low_bits, &[first, first]));
            add_offset(first, first, inst.imm, out);
        }
        op::THREAD_OFFSET => {
            // A linker knows this very sequence, and replaces it where it can.
            let whole = whole.shaped(Size::D.shape().with_reference(Reference::Descriptor).with_exact(true));
            out.push(like(whole, op::ADRP, &[x(0)]));
            out.push(like(whole, op::LDR, &[SCRATCH, x(0)]));
            out.push(like(whole, op::ADD_IMM, &[x(0), x(0)]));
            out.push(like(whole, op::BLR_DESCRIPTOR, &[SCRATCH]));
        }
        op::THREAD_VARIABLE => {
            let exact = Size::D.shape().with_exact(true);
            let whole = whole.shaped(exact.with_reference(Reference::Descriptor));
            out.push(like(whole, op::ADRP, &[x(0)]));
            out.push(like(whole, op::LDR, &[x(0), x(0)]));
            out.push(real(op::LDR, exact, &[SCRATCH, x(0)]));
            out.push(RealInst::new(op::BLR, &[SCRATCH]));
        }
        op::STRIP_ADDRESS => {
            out.push(wide(op::MOV, &[LINK, second]));
            out.push(RealInst::new(op::XPACLRI, &[]));
            out.push(wide(op::MOV, &[first, LINK]));
        }
        op::CALL_INDIRECT => out.push(RealInst::new(op::BLR, &[last()])),
        op::TAIL_CALL => out.push(like(whole, op::B, &[])),
        op::TAIL_CALL_INDIRECT => out.push(RealInst::new(op::BR, &[last()])),
        op::TRAP => out.push(RealInst::new(op::BRK, &[]).imm(TRAP_CODE)),
        op::TABLE_JUMP => {
            let entry = Size::S.shape().with_other(Size::D).with_mode(Mode::Indexed);
            out.push(real(op::LDRS, entry.shifted(inst.shape().modifier(), 2), &[SCRATCH, first, second]));
            out.push(wide(op::ADD, &[SCRATCH, SCRATCH, first]));
            out.push(RealInst::new(op::BR, &[SCRATCH]));
        }
        op::ALLOCATE => allocate(first, second, inst.imm, context.frame, out),
        op::SELECT_VECTOR => {
            // The result is tied to the second choice.
            let done = out.new_label();
            out.push(jump_if(inst.shape().cond().negated(), done));
            copy(first, second, 16, out);
            out.bind(done);
            debug_assert_eq!(first, third);
        }
        op::ATOMIC_RMW => exclusive::read_modify_write(&whole, out),
        op::COMPARE_EXCHANGE => exclusive::compare_exchange(&whole, out),
        op::COMPARE_EXCHANGE_PAIR => exclusive::compare_exchange_pair(std::array::from_fn(|at| operands[at].reg), out),
        _ => out.push(whole),
    }
}

/// An instruction with the shape and the anchor of `model`.
fn like(model: RealInst, opcode: Opcode, regs: &[Reg]) -> RealInst {
    real(opcode, model.shape(), regs).at(model.anchor, model.disp)
}

#[inline]
fn copy(to: Reg, from: Reg, bytes: i64, out: &mut Stream) {
    let (opcode, size) = match (is_float(to), bytes) {
        _ if to == from => return,
        (false, ..=4) => (op::MOV, Size::S),
        (false, _) => (op::MOV, Size::D),
        (true, ..=8) => (op::FMOV, Size::D),
        (true, _) => (op::V_MOV, Size::B),
    };
    out.push(real(opcode, size.shape(), &[to, from]));
}

fn swap(a: Reg, b: Reg, out: &mut Stream) {
    if is_float(a) {
        for to in [a, b, a] {
            out.push(real(op::V_EOR, Size::B.shape(), &[to, a, b]));
        }
    } else {
        for regs in [[SCRATCH, a], [a, b], [b, SCRATCH]] {
            out.push(wide(op::MOV, &regs));
        }
    }
}

/// A load or store. One with an anchor has no base yet: that goes after its `count` other registers.
#[inline]
fn memory(mut inst: RealInst, count: usize, frame: &Frame, out: &mut Stream) {
    match inst.anchor {
        Anchor::None => out.push(inst),
        anchor if anchor.is_in_frame() => access(inst, count, frame.address(anchor, inst.disp), out),
        _ => {
            out.push(like(inst, op::ADRP, &[SCRATCH]));
            inst.regs[count] = SCRATCH;
            out.push(inst);
        }
    }
}

/// The new space takes the place of the outgoing arguments, which move below it.
fn allocate(result: Reg, size: Reg, align: i64, frame: &Frame, out: &mut Stream) {
    let (_, outgoing) = frame.address(Anchor::Dynamic, 0);
    let top = if outgoing == 0 { SP } else { SCRATCH };
    add_offset(top, SP, outgoing, out);
    out.push(real(op::SUB_EXT, Size::D.shape().with_modifier(Modifier::Uxtx), &[SCRATCH, top, size]));
    out.push(wide(op::AND_IMM, &[result, SCRATCH]).imm(-align));
    add_offset(if frame.probe { SCRATCH } else { SP }, result, -outgoing, out);
    if frame.probe {
        probe_down_to_scratch(out);
    }
}
