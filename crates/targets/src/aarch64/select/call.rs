//! The target's parts of a call: arguments as the convention wants them, and the instruction itself.

use super::arithmetic::addition;
use super::memory::Address;
use super::{Selection, bits_of, in_float_register, register_size, size_of};
use crate::Selected;
use crate::aarch64::registers::x;
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use crate::abi::Call;
use chordal_ir::{Extension, Param, Passing, Type, Value};
use chordal_mach::{Anchor, Class, Inst, InstFlags, Operand, Reg, VReg};

/// Holds the callee of an indirect tail call: it carries no argument, and the epilogue leaves it alone.
const TAIL_CALLEE: Reg = x(17);

/// A copy of an argument moves its pointer on after this many bytes, so that every offset fits.
const COPY_STRIDE: u32 = 0x1000;

impl Selection<'_, '_> {
    /// A `bool` is always extended: the convention defines its whole byte.
    pub(in crate::aarch64) fn argument(&mut self, value: Value, param: &Param) -> VReg {
        if param.ty.is_int() && bits_of(param.ty) < 32 && (param.extension != Extension::None || param.ty == Type::I1) {
            return self.extended(value, param.extension == Extension::Sign, Size::S).value;
        }
        self.reg(value)
    }

    pub(in crate::aarch64) fn store_argument(&mut self, value: Value, param: &Param, to: Anchor, disp: i32) {
        if let Passing::ByValue { size, .. } = param.passing {
            return self.copy_argument(value, size, to, disp);
        }
        if param.extension == Extension::None && param.ty != Type::I1 {
            return self.store_at(value, InstFlags::empty(), Address::anchored(to, disp, size_of(param.ty)));
        }
        let extended = Operand::input(self.argument(value, param));
        let size = if self.conventions.packs_arguments { size_of(param.ty) } else { register_size(param.ty) };
        self.access(Inst::new(op::STR), Some(extended), Address::anchored(to, disp, size));
    }

    /// It is extended as it would be in a register.
    pub(in crate::aarch64) fn load_packed_argument(&mut self, value: Value, param: &Param, disp: i32) {
        let opcode = match param.extension {
            _ if in_float_register(param.ty) => op::LDR_FLOAT,
            Extension::Sign => op::LDRS,
            _ => op::LDR,
        };
        let (result, address) = (self.output(value), Address::anchored(Anchor::Incoming, disp, size_of(param.ty)));
        self.access(Inst::new(opcode), Some(result), address);
    }

    fn copy_argument(&mut self, pointer: Value, bytes: u32, to: Anchor, disp: i32) {
        let (mut from, mut done) = (self.input(pointer), 0);
        let (class, widest, load, store) = if self.has_only_general_registers() {
            (Class::Int, 8, op::LDR, op::STR)
        } else {
            (Class::Float, 16, op::LDR_FLOAT, op::STR_FLOAT)
        };
        while done < bytes {
            if done > 0 && done % COPY_STRIDE == 0 {
                from = self.integer(addition(COPY_STRIDE.into(), Size::D.shape()).expect("a page fits"), &[from]);
            }
            let size = Size::of_bytes(1 << (bytes - done).min(widest.into()).ilog2());
            let piece = self.temp(class, widest);
            let source = Address::based(from, (done % COPY_STRIDE).into(), size);
            self.access(Inst::new(load), Some(Operand::result(piece)), source);
            self.access(Inst::new(store), Some(Operand::input(piece)), Address::anchored(to, disp + done as i32, size));
            done += size.bytes();
        }
    }

    pub(in crate::aarch64) fn call(&mut self, Call { node, mut operands, clobbers, tail, .. }: Call<'_>) -> Selected {
        let call = match self.named_callee(node) {
            Some(symbol) => Inst::new(if tail { op::TAIL_CALL } else { op::BL }).at(Anchor::Symbol(symbol), 0),
            None => {
                let callee = self.0.input(self.0.ir.operands(node)[0]);
                operands.push(if tail { callee.fixed(TAIL_CALLEE) } else { callee });
                Inst::new(if tail { op::TAIL_CALL_INDIRECT } else { op::CALL_INDIRECT })
            }
        };
        self.emit(call.clobbering(clobbers), &operands);
        Ok(())
    }
}
