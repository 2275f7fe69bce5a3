//! AArch64, at the Armv8.0 baseline with Advanced SIMD, under AAPCS64.

pub(crate) mod apple;
mod branch;
pub(crate) mod convention;
mod dialect;
mod emit;
mod encode;
mod exclusive;
mod expand;
mod field;
mod frame;
mod immediates;
mod legality;
mod parse;
mod peephole;
mod print;
mod registers;
mod select;
#[doc(hidden)]
pub mod shape;
mod sizing;
mod table;
mod target;

use crate::asm;
use chordal_mach::{
    Anchor, BranchForm, EncodeError, Expansion, Frame, Function, Inst, Isa, Label, Landing, Machine, Names, Opcode,
    Operand, RealInst, RegSet, Sink, Stream,
};

/// The AArch64 target.
pub struct Aarch64;

impl Isa for Aarch64 {
    fn machine(&self) -> &Machine {
        &registers::MACHINE
    }

    fn prologue(&self, frame: &Frame, out: &mut Stream) {
        frame::prologue(frame, out);
    }

    fn epilogue(&self, frame: &Frame, out: &mut Stream) {
        frame::epilogue(frame, out);
    }

    fn expand(&self, inst: &Inst, operands: &[Operand], context: &Expansion<'_>, out: &mut Stream) {
        match inst.opcode {
            Opcode::ASM => asm::expand(self, self, inst, operands, context, out),
            _ => expand::expand(inst, operands, context, out),
        }
    }

    fn branch(&self, inst: &Inst, operands: &[Operand], negated: bool, to: Label, out: &mut Stream) {
        let branch = RealInst::of(inst, operands).at(Anchor::Label(to), 0);
        out.push(if negated { branch::negated(branch) } else { branch });
    }

    fn jump(&self, to: Label, out: &mut Stream) {
        out.push(emit::jump(to));
    }

    fn mark_landing(&self, landing: Landing, out: &mut Stream) {
        out.push(if landing == Landing::Call { emit::Hint::CallTarget } else { emit::Hint::JumpTarget }.inst());
    }

    fn clear_registers(&self, regs: RegSet, _: &Function, out: &mut Stream) {
        regs.iter().for_each(|reg| emit::clear(reg, out));
    }

    fn peephole(&self, _: &Function, stream: &mut Stream) {
        peephole::improve(stream);
    }

    fn branch_forms(&self, inst: &RealInst) -> &'static [BranchForm] {
        branch::forms(inst)
    }

    fn encode(&self, inst: &RealInst, sink: &mut Sink) -> Result<(), EncodeError> {
        encode::encode(inst, None, sink)
    }

    fn encode_branch(&self, inst: &RealInst, form: usize, distance: i64, sink: &mut Sink) -> Result<(), EncodeError> {
        if form == 0 {
            return encode::encode(inst, Some(distance), sink);
        }
        let [skip, jump] = branch::lengthened(inst);
        encode::encode(&skip, Some(branch::SKIP), sink)?;
        encode::encode(&jump, Some(distance - 4), sink)
    }

    fn pad(&self, bytes: usize, sink: &mut Sink) {
        let nop = table::row(table::op::NOP).expect("`nop` is a real instruction").bits;
        sink.bytes.extend(nop.to_le_bytes().iter().cycle().take(bytes));
    }

    fn print(&self, inst: &RealInst, form: usize, names: &dyn Names, out: &mut Vec<u8>) {
        if form == 0 {
            return print::print(inst, None, names, out);
        }
        let [skip, jump] = branch::lengthened(inst);
        print::print(&skip, Some(branch::SKIP), names, out);
        print::print(&jump, None, names, out);
    }
}
