//! The x87 unit, for `f80` and for the float results of i686.
//!
//! An `f80` rests in an SSE register, so that the allocator treats it like any other value. A tree of operations is
//! computed on the x87 stack, which is empty before it and after it, and values cross over through a scratch slot.

use super::{Memory, Select, sized};
use crate::x86::modifiers::Width::{W32, W64};
use crate::x86::table::*;
use chordal_ir::{Op, Type, Value};
use chordal_mach::{Anchor, Inst, Mode, Opcode, Operand, SlotInfo, StateRegister, VReg, place_switches};

/// A tree needs one register for each level and one more. Another result, or the other side of a comparison, may wait
/// below it, and the stack has eight.
const MOST_LEVELS: u32 = 6;
/// The bits of 1.0.
const ONE: u128 = 0x3fff_8000_0000_0000_0000;
const TOWARDS_ZERO: Mode = Mode(1);

pub(super) fn holds(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64 | Type::F80)
}

/// The instructions that push a value of this type from memory, and that pop one to it.
fn transfers(ty: Type) -> (Opcode, Opcode) {
    match ty {
        Type::F32 => (FLD32, FSTP32),
        Type::F64 => (FLD64, FSTP64),
        Type::F80 => (FLD80, FSTP80),
        Type::I32 => (FILD32, FISTP32),
        _ => (FILD64, FISTP64),
    }
}

/// The instruction for an operation on `f80`, which is none for a conversion: pushing the operand does that.
fn operation(op: Op) -> Option<Option<Opcode>> {
    Some(match op {
        Op::FAdd => Some(FADDP),
        Op::FSub => Some(FSUBP),
        Op::FMul => Some(FMULP),
        Op::FDiv => Some(FDIVP),
        Op::FNeg => Some(FCHS),
        Op::FAbs => Some(FABS),
        Op::Sqrt => Some(FSQRT),
        Op::FpExt | Op::SiToFp => None,
        _ => return None,
    })
}

impl Select<'_, '_> {
    /// Selects an operation whose operand or result is an `f80`.
    pub(super) fn on_x87(&mut self, value: Value) {
        let (node, result) = (self.node(value), self.result(value));
        if node.ty == Type::F80 {
            self.push_operation(value, MOST_LEVELS);
        } else {
            self.push_on_x87(node.a(), true);
        }
        self.pop_into(result, node.ty);
    }

    /// Sets the flags as `ucomis` does.
    pub(super) fn compare_on_x87(&mut self, a: Value, b: Value, fold: bool) {
        self.push_on_x87(b, fold);
        self.push_on_x87(a, fold);
        self.emit(Inst::new(X87_COMPARE), &[]);
    }

    /// Whether the node being selected can compute `value` on the x87 stack.
    pub(super) fn is_x87_result(&self, value: Value) -> bool {
        let node = self.node(value);
        node.ty == Type::F80 && operation(node.op).is_some() && self.can_absorb(value)
    }

    /// Pushes a float, and with `fold` also computes or loads it if nothing else needs it.
    pub(super) fn push_on_x87(&mut self, value: Value, fold: bool) {
        self.push_tree(value, if fold { MOST_LEVELS + 1 } else { 0 });
    }

    fn push_tree(&mut self, value: Value, levels: u32) {
        let ty = self.ir.ty(value);
        let memory = match self.ir.wide_constant(value) {
            Some(0) => return self.emit(Inst::new(FLDZ), &[]),
            Some(ONE) => return self.emit(Inst::new(FLD1), &[]),
            Some(bits) => {
                let bytes = self.info(ty).bytes;
                self.literal_address(bits, bytes)
            }
            None if levels > 1 && self.is_x87_result(value) => return self.push_operation(value, levels - 1),
            None if levels > 0 && self.can_fold_load(value) => {
                let address = self.node(value).a();
                self.address(address)
            }
            None => {
                let reg = self.reg(value);
                return self.push_register(reg, ty);
            }
        };
        self.emit_with_memory(Inst::new(transfers(ty).0), &[], memory);
    }

    fn push_operation(&mut self, value: Value, levels: u32) {
        for &operand in self.ir.operands(value) {
            self.push_tree(operand, levels);
        }
        if let Some(Some(opcode)) = operation(self.node(value).op) {
            self.emit(Inst::new(opcode), &[]);
        }
    }

    pub(super) fn push_register(&mut self, reg: VReg, ty: Type) {
        let ((forms, width), scratch) = (self.moves(ty), self.scratch());
        self.emit_with_memory(sized(forms.mr, width), &[Operand::input(reg)], scratch);
        self.emit_with_memory(Inst::new(transfers(ty).0), &[], scratch);
    }

    /// Pops the top of the stack, and converts it to `ty`.
    pub(super) fn pop_into(&mut self, result: VReg, ty: Type) {
        let ((forms, width), scratch) = (self.moves(ty), self.scratch());
        self.emit_with_memory(Inst::new(transfers(ty).1), &[], scratch);
        if ty != Type::F80 {
            return self.emit_with_memory(sized(forms.rm, width), &[Operand::result(result)], scratch);
        }
        // One load of all 16 bytes would wait until the store has reached the cache.
        let significand = self.temp_for(ty);
        self.emit_with_memory(sized(MOVS.rm, W64), &[Operand::result(significand)], scratch);
        let first = [Operand::result(result).tied(1), Operand::input(significand)];
        self.emit_with_memory(sized(PINSRW.rm, W32).imm(4), &first, scratch.moved(8));
    }

    /// Takes a call's result off the stack, whether it is used or not.
    pub(super) fn take_x87_result(&mut self, value: Value) {
        if self.is_requested(value) {
            let (result, ty) = (self.result(value), self.ir.ty(value));
            self.pop_into(result, ty);
        } else {
            self.emit(Inst::new(FPOP), &[]);
        }
    }

    fn scratch(&mut self) -> Memory {
        let slot = self.context.scratch.unwrap_or_else(|| self.out.slots.push(SlotInfo::new(16, 8)));
        Memory::at(Anchor::Slot(*self.context.scratch.insert(slot)), 0)
    }

    /// Makes the conversions to integers round towards zero, and nothing else.
    pub(super) fn switch_rounding(&mut self) {
        if self.context.scratch.is_some() && self.out.insts.iter().any(|inst| matches!(inst.opcode, FISTP32 | FISTP64))
        {
            let control_words = Anchor::Slot(self.out.slots.push(SlotInfo::new(4, 4)));
            place_switches(self.machine, self.context.out, &Rounding { control_words });
        }
    }
}

/// The x87 rounding mode. Its default is whatever the program has chosen, so a switch saves that.
struct Rounding {
    control_words: Anchor,
}

impl StateRegister for Rounding {
    fn required(&self, inst: &Inst) -> Option<Mode> {
        match inst.opcode {
            FISTP32 | FISTP64 => Some(TOWARDS_ZERO),
            FADDP | FSUBP | FMULP | FDIVP | FSQRT | FSTP32 | FSTP64 => Some(Mode::DEFAULT),
            _ => None,
        }
    }

    fn switch(&self, _: Mode, to: Mode) -> Inst {
        Inst::new(if to == TOWARDS_ZERO { X87_TRUNCATE } else { FLDCW }).at(self.control_words, 0)
    }
}
