//! What the shared selection layer asks of AArch64.

use super::Aarch64;
use super::registers::x;
use super::select::{Selection, address, integer_constant};
use super::table::op;
use crate::abi::Call;
use crate::legalize::Legality;
use crate::select::Context;
use crate::{Backend, Selected};
use chordal_ir::{Param, Value};
use chordal_mach::{Anchor, Inst, Isa, Operand, Reg, VReg};

impl Backend for Aarch64 {
    fn isa(&self) -> &dyn Isa {
        self
    }

    fn legality(&self) -> &dyn Legality {
        self
    }

    fn select(&self, context: &mut Context<'_>, value: Value) -> Selected {
        Selection(context).select(value)
    }

    fn enter(&self, context: &mut Context<'_>) -> Selected {
        Selection(context).save_unnamed_registers();
        Ok(())
    }

    fn outgoing(&self, context: &mut Context<'_>, value: Value, param: &Param, _: bool) -> VReg {
        Selection(context).argument(value, param)
    }

    fn store_outgoing(
        &self,
        context: &mut Context<'_>,
        value: Value,
        param: &Param,
        to: Anchor,
        disp: i32,
    ) -> Selected {
        Selection(context).store_argument(value, param, to, disp);
        Ok(())
    }

    fn load_packed(&self, context: &mut Context<'_>, value: Value, param: &Param, disp: i32) -> Selected {
        Selection(context).load_packed_argument(value, param, disp);
        Ok(())
    }

    fn frame_address(&self, context: &mut Context<'_>, value: Value, anchor: Anchor, disp: i32) -> Selected {
        let result = context.output(value);
        context.emit(address(anchor, disp), &[result]);
        Ok(())
    }

    fn call(&self, context: &mut Context<'_>, call: Call<'_>) -> Selected {
        Selection(context).call(call)
    }

    fn leave(&self, context: &mut Context<'_>, _: &[Value], operands: &[Operand]) -> Selected {
        context.emit(Inst::new(op::RET), operands);
        Ok(())
    }

    fn exception_registers(&self) -> [Reg; 2] {
        [x(0), x(1)]
    }

    fn small_constant(&self, context: &mut Context<'_>, result: VReg, value: i32) {
        context.emit(integer_constant(u64::from(value as u32)), &[Operand::result(result)]);
    }
}
