//! Turns allocated instructions into real ones, now that their registers and the frame are known.
//!
//! Nothing here changes the flags while they are live, unless the row says that it writes them.

use super::emit::{based, copy, indexed, jump_if, op, update, update_by, with_length};
use super::modifiers::Width::{W8, W32, W64};
use super::modifiers::{Aux, Cond, Reference, Width};
use super::regs::{RAX, RBX, RDI, RDX, RSP, YMM_BYTES, is_xmm};
use super::row::{Sizing, Traits};
use super::table::*;
use super::{X86, vex};
use crate::asm;
use chordal_mach::{Anchor, Expansion, Facts, Frame, Inst, Label, Opcode, Operand, RealInst, Reg, Stream, Symbol};

impl X86 {
    pub(super) fn expand_inst(&self, inst: &Inst, operands: &[Operand], context: &Expansion<'_>, out: &mut Stream) {
        let real = RealInst::of(inst, operands);
        if inst.opcode == Opcode::ASM {
            return asm::expand(self, self, inst, operands, context, out);
        }
        let Some(row) = inst.opcode.row().map(|row| &ROWS[row]) else {
            return self.expand_generic(real, context.frame, out);
        };
        if inst.opcode == TLS_CALL && Aux(inst.aux).reference() == Reference::TlsDescriptor {
            self.call_descriptor(real.anchor, out);
        } else if inst.opcode == TLS_CALL || inst.opcode == TLS_CALL_WITHOUT_PLT {
            self.expand_tls_call(real, out);
        } else if inst.opcode == TLS_VARIABLE_CALL {
            call_variable(real.anchor, out);
        } else if inst.opcode == CMPXCHG8B || inst.opcode == CMPXCHG16B {
            let address = &operands[operands.len() - Aux(inst.aux).address_regs()..];
            self.place(RealInst::of(inst, address), context.frame, out);
        } else if row.facts.intersects(Facts::CALL | Facts::LEAVES) {
            self.expand_call(inst, operands, context.frame, out);
        } else if row.sizing == Sizing::Pseudo {
            self.expand_pseudo(real, context, out);
        } else {
            let [to, from, ..] = real.regs;
            let spares_result = || context.function.aux & vex::USES_VEX != 0 && vex::merges_with_input(row);
            if row.traits.contains(Traits::MERGES) && to != from && !spares_result() {
                out.push(update(XORP.rr, W32, to, to));
            }
            self.place(self.shortest(real), context.frame, out);
        }
    }

    fn expand_generic(&self, inst: RealInst, frame: &Frame, out: &mut Stream) {
        let [a, b, ..] = inst.regs;
        let width = Width::of_bytes(inst.imm as u32).min(if is_xmm(a) { W64 } else { self.word() });
        let is_ymm = inst.imm == YMM_BYTES.into();
        match inst.opcode {
            Opcode::COPY | Opcode::SWAP if a == b => {}
            Opcode::COPY => out.push(with_length(copy(width, a, b), is_ymm)),
            Opcode::SWAP if is_xmm(a) => {
                for (to, from) in [(a, b), (b, a), (a, b)] {
                    out.push(with_length(update(XORP.rr, W32, to, from), is_ymm));
                }
            }
            Opcode::SWAP => out.push(op(XCHG.rr, width.max(W32), &[a, b])),
            Opcode::SPILL | Opcode::RELOAD => {
                let forms = match (is_xmm(a), inst.imm) {
                    (true, 16..) => MOVUPS,
                    (true, _) => MOVS,
                    (false, _) => MOV,
                };
                let opcode = if inst.opcode == Opcode::SPILL { forms.mr } else { forms.rm };
                self.place(with_length(op(opcode, width, &[a]), is_ymm).at(inst.anchor, inst.disp), frame, out);
            }
            other => unreachable!("`{}` makes no code of its own", self.machine.facts(other).name),
        }
    }

    /// Calls and returns have any number of operands, of which only the callee is encoded.
    fn expand_call(&self, inst: &Inst, operands: &[Operand], frame: &Frame, out: &mut Stream) {
        let popped = inst.imm;
        let encoded = match inst.opcode {
            CALL | TAIL_CALL | RET => 0,
            opcode if opcode == CALL_INDIRECT.rm => Aux(inst.aux).address_regs(),
            _ => 1,
        };
        let inst = with_length(RealInst::of(inst, &operands[operands.len() - encoded..]), false);
        match inst.opcode {
            RET if popped > i64::from(u16::MAX) => self.return_popping_much(popped, out),
            RET if popped != 0 => out.push(RealInst { opcode: RET_POPPING, ..inst }),
            RET => out.push(inst),
            TAIL_CALL => out.push(RealInst { opcode: JMP, ..inst }),
            TAIL_CALL_INDIRECT => {
                if frame.windows {
                    out.push(RealInst::new(PAD_REX, &[]));
                }
                out.push(RealInst { opcode: JMP_INDIRECT.rr, ..inst });
            }
            _ => {
                self.place(inst, frame, out);
                if popped != 0 {
                    self.note_stack(frame, -popped, out);
                    out.push(update_by(SUB.ri, self.word(), RSP, popped));
                    self.note_stack(frame, 0, out);
                }
            }
        }
    }

    fn expand_pseudo(&self, inst: RealInst, context: &Expansion<'_>, out: &mut Stream) {
        let aux = Aux(inst.aux);
        let width = aux.width().max(W32);
        let [d, a, b, ..] = inst.regs;
        let may_add = !context.flags_live;
        match inst.opcode {
            opcode if opcode == SUM.rr || opcode == SUM.rm => {
                assert!(may_add, "a sum of two values stands between the flags and their reader");
                self.expand_sum(inst, context.frame, out);
            }
            opcode if opcode == SUM.ri && may_add && d == a => out.push(update_by(ADD.ri, width, d, inst.imm)),
            opcode if opcode == SUM.ri => {
                let disp = width.sign_extend(inst.imm).try_into().expect("selection adds only 32-bit immediates");
                out.push(based(LEA, width, &[d, a], disp));
            }
            CONSTANT if inst.imm == 0 && !context.flags_live => out.push(update(XOR.rr, W32, d, d)),
            CONSTANT if width == W32 || u32::try_from(inst.imm).is_ok() => {
                out.push(op(MOV.ri, W32, &[d]).imm(W32.sign_extend(inst.imm)));
            }
            CONSTANT => out.push(op(MOV.ri, W64, &[d]).imm(inst.imm)),
            FLOAT_ZERO => out.push(update(XORP.rr, W32, d, d)),
            CONDITION => {
                out.push(RealInst::new(SETCC.rr, &[d]).aux(inst.aux));
                out.push(op(MOVZX8.rr, W32, &[d, d]));
            }
            MOVE_IF => {
                let skip = out.new_label();
                branch(aux.cond().negated(), skip, out);
                out.push(with_length(copy(self.word(), d, b), aux.is_ymm()));
                out.bind(skip);
            }
            ALL_ONES => out.push(with_length(update(PCMPEQD.rr, W32, d, d), aux.is_ymm())),
            GOT_BASE => {
                out.push(RealInst::new(PUSH_NEXT, &[]));
                self.note_stack(context.frame, 4, out);
                out.push(op(POP, W32, &[d]));
                self.note_stack(context.frame, 0, out);
                // The address is that of the `pop`, which has one byte.
                out.push(op(ADD_GOT, W32, &[d]).imm(1));
            }
            X87_TRUNCATE => {
                // The high byte of a copy becomes "towards zero, full precision". That needs no register and no flags.
                const TOWARDS_ZERO: i64 = 0x0f;
                for (opcode, disp) in [(FNSTCW, 0), (FNSTCW, 2), (MOV.mi, 3), (FLDCW, 2)] {
                    self.place(op(opcode, W8, &[]).imm(TOWARDS_ZERO).at(inst.anchor, disp), context.frame, out);
                }
            }
            X87_COMPARE => [FUCOMIP, FPOP].into_iter().for_each(|opcode| out.push(RealInst::new(opcode, &[]))),
            ALLOCATE => self.allocate(d, a, inst.imm, context.frame, out),
            _ => self.expand_division(inst, context.frame, out),
        }
    }

    fn expand_sum(&self, inst: RealInst, frame: &Frame, out: &mut Stream) {
        let (width, [d, a, b, index, ..]) = (Aux(inst.aux).width().max(W32), inst.regs);
        if inst.opcode == SUM.rr {
            return out.push(match (a, b) {
                _ if d == a => update(ADD.rr, width, d, b),
                _ if d == b => update(ADD.rr, width, d, a),
                (_, RSP) => indexed(LEA, width, &[d, b, a]),
                _ => indexed(LEA, width, &[d, a, b]),
            });
        }
        if d == a {
            return self.place(RealInst { opcode: ADD.rm, ..inst }, frame, out);
        }
        self.place(RealInst::new(MOV.rm, &[d, b, index]).aux(inst.aux).at(inst.anchor, inst.disp), frame, out);
        out.push(update(ADD.rr, width, d, a));
    }

    /// The linker knows these sequences byte by byte, and rewrites them for a faster model where it can.
    fn expand_tls_call(&self, inst: RealInst, out: &mut Stream) {
        let aux = Aux::new(self.word()).with_reference(Aux(inst.aux).reference());
        let general = aux.reference() == Reference::TlsGeneral;
        let (regs, aux) = match (self.is_64(), general) {
            (true, _) => ([RDI, Reg::NONE], aux),
            (false, true) => ([RAX, RBX], aux.with_index(0)),
            (false, false) => ([RAX, RBX], aux.with_base()),
        };
        let (opcode, reference) =
            if inst.opcode == TLS_CALL { (CALL, Reference::Plt) } else { (CALL_INDIRECT.rm, Reference::Got) };
        let padding: [&[Opcode]; 2] = match self.is_64() && general {
            true if opcode != CALL => [&[PAD_OPERAND_SIZE], &[PAD_OPERAND_SIZE, PAD_REX]],
            true => [&[PAD_OPERAND_SIZE], &[PAD_OPERAND_SIZE, PAD_OPERAND_SIZE, PAD_REX]],
            false => [&[], &[]],
        };
        let argument = RealInst::new(LEA, &regs).aux(aux.0).at(inst.anchor, 0);
        let call = RealInst::new(opcode, &[]).aux(Aux::default().with_reference(reference).0);
        for (pads, inst) in padding.into_iter().zip([argument, call.at(Anchor::Symbol(Symbol(inst.imm as u32)), 0)]) {
            pads.iter().for_each(|&pad| out.push(RealInst::new(pad, &[])));
            out.push(inst);
        }
    }

    /// The linker knows this sequence too.
    fn call_descriptor(&self, variable: Anchor, out: &mut Stream) {
        let aux = Aux::new(self.word()).with_reference(Reference::TlsDescriptor);
        let (regs, address) = if self.is_64() { ([RAX, Reg::NONE], aux) } else { ([RAX, RBX], aux.with_base()) };
        out.push(RealInst::new(LEA, &regs).aux(address.0).at(variable, 0));
        let call = aux.with_base().with_reference(Reference::TlsDescriptorCall);
        out.push(RealInst::new(CALL_INDIRECT.rm, &[RAX]).aux(call.0).at(variable, 0));
    }

    fn expand_division(&self, inst: RealInst, frame: &Frame, out: &mut Stream) {
        let signed = [DIVIDE_SIGNED.rr, DIVIDE_SIGNED.rm].contains(&inst.opcode);
        let forms = if signed { IDIV } else { DIV };
        out.push(match (signed, Aux(inst.aux).width()) {
            (false, _) => update(XOR.rr, W32, RDX, RDX),
            (true, W64) => RealInst::new(CQO, &[RDX, RAX]),
            (true, _) => RealInst::new(CDQ, &[RDX, RAX]),
        });
        let opcode = if row_of(inst.opcode).address_at().is_some() { forms.rm } else { forms.rr };
        let regs = [RAX, RDX, RAX, RDX, inst.regs[3], inst.regs[4]];
        self.place(RealInst { opcode, regs, ..inst }, frame, out);
    }

    /// An instruction that has the same result and sets the same flags, in fewer bytes.
    #[inline]
    fn shortest(&self, inst: RealInst) -> RealInst {
        let (aux, reg) = (Aux(inst.aux), inst.regs[0]);
        let narrowed = |width| inst.aux(aux.with_width(aux.width().min(width)).0);
        match inst.imm {
            0 if inst.opcode == CMP.ri => op(TEST.rr, aux.width(), &[reg, reg]),
            0..=0x7f if inst.opcode == TEST.ri && self.byte_regs().contains(reg) => narrowed(W8),
            0..=0x7fff_ffff if inst.opcode == TEST.ri || inst.opcode == AND.ri => narrowed(W32),
            _ => inst,
        }
    }

    /// Emits a real instruction, with any address in the frame resolved.
    #[inline]
    pub(super) fn place(&self, mut inst: RealInst, frame: &Frame, out: &mut Stream) {
        if inst.anchor.is_in_frame() {
            let at = row_of(inst.opcode).address_at().expect("an anchor in the frame belongs to an address");
            let (base, offset) = frame.address(inst.anchor, inst.disp);
            if Aux(inst.aux).has_index() {
                inst.regs[at + 1] = inst.regs[at];
            }
            inst.regs[at] = base;
            inst.aux = Aux(inst.aux).with_base().with_spill_slot(frame.is_spill_slot(inst.anchor)).0;
            // Addresses wrap on i686. Otherwise an offset that does not fit keeps its anchor, which the encoder refuses.
            if !self.is_64() || i32::try_from(offset).is_ok() {
                inst = inst.at(Anchor::None, offset as i32);
            }
        }
        out.push(inst);
    }
}

/// Goes to `to` if `cond` holds, and otherwise falls through.
pub(super) fn branch(cond: Cond, to: Label, out: &mut Stream) {
    match cond {
        Cond::NotEqualOrUnordered => {
            out.push(jump_if(Cond::NotEqual, to));
            out.push(jump_if(Cond::Parity, to));
        }
        Cond::EqualOrdered => {
            let unequal = out.new_label();
            out.push(jump_if(Cond::NotEqual, unequal));
            out.push(jump_if(Cond::NoParity, to));
            out.bind(unequal);
        }
        _ => out.push(jump_if(cond, to)),
    }
}

/// The first word of a descriptor in Mach-O is a function, which takes the descriptor.
fn call_variable(variable: Anchor, out: &mut Stream) {
    let word = Aux::new(W64);
    out.push(RealInst::new(MOV.rm, &[RDI]).aux(word.with_reference(Reference::TlsDescriptor).0).at(variable, 0));
    out.push(RealInst::new(CALL_INDIRECT.rm, &[RDI]).aux(word.with_base().0));
}
