//! The pieces that the shared sequences for entry, calls and returns ask of RISC-V.

use super::regs::{A0, A1, TAIL_CALLEES};
use super::select::{Selection, move_between_classes};
use super::table::{CALL, JALR, RET, SD, TAIL, TAIL_INDIRECT};
use super::{Riscv64, abi};
use crate::abi::Call;
use crate::legalize::Legality;
use crate::select::Context;
use crate::{Backend, Selected};
use chordal_ir::{Edge, Extension, Op, Param, Value};
use chordal_mach::{Anchor, Class, Constraint, Inst, Isa, Operand, Reg, VReg};

impl Backend for Riscv64 {
    fn isa(&self) -> &dyn Isa {
        self
    }

    fn legality(&self) -> &dyn Legality {
        self
    }

    fn keeps_extensions(&self) -> bool {
        true
    }

    fn select(&self, context: &mut Context<'_>, value: Value) -> Selected {
        Selection(context).select(value)
    }

    fn enter(&self, context: &mut Context<'_>) -> Selected {
        let integers = context.out.values.values_mut().iter_mut().filter(|info| info.class == Class::Int);
        integers.for_each(|info| info.bytes = abi::WORD as u8);
        if context.out.frame.argument_home_bytes != 0 {
            for (reg, offset) in abi::unnamed_registers(context.incoming) {
                let argument = context.arrival(reg, abi::WORD as u8);
                context.emit(Inst::new(SD).at(Anchor::Incoming, offset), &[Operand::input(argument)]);
            }
        }
        Ok(())
    }

    fn outgoing(&self, context: &mut Context<'_>, value: Value, param: &Param, in_int_register: bool) -> VReg {
        let mut selection = Selection(context);
        if !(param.ty.is_float() && in_int_register) {
            return selection.extended_reg(value, param.extension);
        }
        let (bits, float) = (selection.int_temp(), selection.input(value));
        selection.op(move_between_classes(Class::Int, param.ty), bits, &[float]);
        bits
    }

    fn float_from_bits(&self, context: &mut Context<'_>, value: Value, bits: VReg) -> Selected {
        let opcode = move_between_classes(Class::Float, context.ir.ty(value));
        let result = context.result(value);
        Selection(context).op(opcode, result, &[Operand::input(bits)]);
        Ok(())
    }

    fn phi_argument(&self, context: &mut Context<'_>, edge: &Edge, at: usize) -> VReg {
        let (argument, phi) = (edge.args[at], context.ir.blocks[edge.to].phis[at]);
        let extension = context.extensions.kept(phi);
        if extension == Extension::None && context.node(argument).op == Op::Undef {
            return VReg::NONE;
        }
        let shared = context.share_constants(false);
        let reg = Selection(context).extended_reg(argument, extension);
        context.share_constants(shared);
        reg
    }

    fn call(&self, context: &mut Context<'_>, mut call: Call<'_>) -> Selected {
        let inst = match context.named_callee(call.node) {
            Some(symbol) => Inst::new(if call.tail { TAIL } else { CALL }).at(Anchor::Symbol(symbol), 0),
            None => {
                let mut callee = context.input(context.ir.operands(call.node)[0]);
                if call.tail {
                    callee = callee.with(Constraint::Limited(context.set(TAIL_CALLEES)?));
                }
                call.operands.push(callee);
                Inst::new(if call.tail { TAIL_INDIRECT } else { JALR })
            }
        };
        context.emit(inst.clobbering(call.clobbers), &call.operands);
        Ok(())
    }

    fn leave(&self, context: &mut Context<'_>, _: &[Value], operands: &[Operand]) -> Selected {
        context.emit(Inst::new(RET), operands);
        Ok(())
    }

    fn exception_registers(&self) -> [Reg; 2] {
        [A0, A1]
    }

    fn small_constant(&self, context: &mut Context<'_>, result: VReg, value: i32) {
        Selection(context).constant_into(result, value.into());
    }
}
