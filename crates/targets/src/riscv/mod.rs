//! RISC-V 64: RV64GC with the LP64D convention.

pub(crate) mod abi;
mod branch;
mod compress;
mod constant;
mod dialect;
mod emit;
mod encode;
mod expand;
mod frame;
mod legality;
mod peephole;
mod print;
pub mod regs;
mod rename;
pub mod row;
mod select;
pub mod table;
mod target;

use chordal_mach::{
    BranchForm, EncodeError, Expansion, Frame, Function, Inst, Isa, Label, Machine, Names, Operand, RealInst, RegSet,
    Sink, Stream,
};
use emit::Emit;

/// The RISC-V back end.
#[derive(Clone, Copy, Debug)]
pub struct Riscv64;

impl Isa for Riscv64 {
    fn machine(&self) -> &Machine {
        &regs::MACHINE
    }

    fn prologue(&self, frame: &Frame, out: &mut Stream) {
        frame::prologue(frame, out);
    }

    fn epilogue(&self, frame: &Frame, out: &mut Stream) {
        frame::epilogue(frame, out);
    }

    fn expand(&self, inst: &Inst, operands: &[Operand], context: &Expansion<'_>, out: &mut Stream) {
        expand::expand(inst, operands, context, out);
    }

    fn branch(&self, inst: &Inst, operands: &[Operand], negated: bool, to: Label, out: &mut Stream) {
        let opcode = if negated { table::negated(inst.opcode) } else { inst.opcode };
        out.go(opcode, &[operands[0].reg, operands[1].reg], to);
    }

    fn jump(&self, to: Label, out: &mut Stream) {
        out.go(table::J, &[], to);
    }

    fn foreign_text(&self, text: &str) -> String {
        crate::asm::without_slash_comments(text)
    }

    fn clear_registers(&self, regs: RegSet, _: &Function, out: &mut Stream) {
        for reg in regs.iter() {
            if regs::FLOATS.contains(reg) {
                out.op(table::FMV_D_X, &[reg, regs::ZERO], 0)
            } else {
                out.constant(reg, 0)
            }
        }
    }

    fn peephole(&self, function: &Function, stream: &mut Stream) {
        peephole::improve(stream);
        let mut fixed = function.frame.reserved;
        if !function.stack_maps.is_empty() && self.machine().needs_base_pointer(function) {
            fixed.insert(self.machine().frame.base_pointer);
        }
        rename::rename_saved_registers(fixed, stream);
    }

    fn branch_forms(&self, inst: &RealInst) -> &'static [BranchForm] {
        branch::forms(inst)
    }

    fn encode(&self, inst: &RealInst, sink: &mut Sink) -> Result<(), EncodeError> {
        encode::encode(inst, sink)
    }

    fn encode_branch(&self, inst: &RealInst, form: usize, distance: i64, sink: &mut Sink) -> Result<(), EncodeError> {
        branch::encode(inst, form, distance, sink)
    }

    fn pad(&self, bytes: usize, sink: &mut Sink) {
        const C_NOP: [u8; 2] = [1, 0];
        sink.bytes.extend(C_NOP.into_iter().cycle().take(bytes));
    }

    fn print(&self, inst: &RealInst, form: usize, names: &dyn Names, out: &mut Vec<u8>) {
        print::print(inst, form, names, out);
    }
}
