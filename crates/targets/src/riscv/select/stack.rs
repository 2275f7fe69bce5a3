//! What touches the stack and the reserved registers: dynamic allocation, frame records and variadic arguments.

use super::super::abi;
use super::super::encode::is_immediate;
use super::super::regs::{FP, SP, STACK_ALIGN, TP};
use super::super::table::*;
use super::Selection;
use chordal_ir::{Op, Value};
use chordal_mach::{Anchor, Inst, InstFlags, Operand, VReg};

// The frame record, as offsets from the frame pointer.
const RETURN_ADDRESS: i32 = -8;
const CALLERS_FRAME: i32 = -16;

impl Selection<'_, '_> {
    pub(super) fn add_number(&mut self, to: VReg, from: Operand, number: i64) {
        if is_immediate(number) {
            return self.op_imm(ADDI, to, &[from], number);
        }
        let number = self.number(number);
        self.op(ADD, to, &[from, number]);
    }

    /// `to = (from + slack) & -align`.
    fn round(&mut self, to: VReg, from: Operand, slack: i64, align: i64) {
        let sum = self.int_temp();
        self.add_number(sum, from, slack);
        if is_immediate(-align) {
            return self.op_imm(ANDI, to, &[Operand::input(sum)], -align);
        }
        let mask = self.number(-align);
        self.op(AND, to, &[Operand::input(sum), mask]);
    }

    pub(super) fn allocate(&mut self, value: Value) {
        let node = self.node(value);
        let (stack_align, align) = (i64::from(STACK_ALIGN), i64::from(node.aux().max(STACK_ALIGN)));
        let (size, bytes, result) = (self.operand(node.a()), self.int_temp(), self.result(value));
        self.round(bytes, size, align - 1, stack_align);
        self.emit(Inst::new(ALLOCATE), &[Operand::input(bytes)]);
        let start = if align == stack_align { result } else { self.int_temp() };
        self.emit(Inst::new(ADDRESS).at(Anchor::Dynamic, 0).flagged(InstFlags::ORDERED), &[Operand::result(start)]);
        if start != result {
            self.round(result, Operand::input(start), align - 1, align);
        }
    }

    pub(super) fn move_reserved(&mut self, value: Value) {
        let node = self.node(value);
        let (flags, operands) = match node.op {
            Op::ThreadPointer => (InstFlags::empty(), [self.output(value), Operand::reserved(TP)]),
            Op::StackSave => (InstFlags::ORDERED, [self.output(value), Operand::reserved(SP)]),
            _ => (InstFlags::ORDERED, [Operand::reserved(SP), self.input(node.a())]),
        };
        self.emit(Inst::new(MV).flagged(flags), &operands);
    }

    pub(super) fn walk_frames(&mut self, value: Value) {
        let node = self.node(value);
        self.out.frame.frame_pointer = true;
        let mut frame = Operand::reserved(FP);
        let bias = if self.out.frame.points_at_record { -CALLERS_FRAME } else { 0 };
        for _ in 0..node.aux() {
            let callers = self.int_temp();
            self.emit(Inst::new(LD).at(Anchor::None, bias + CALLERS_FRAME), &[Operand::result(callers), frame]);
            frame = Operand::input(callers);
        }
        let inst = if node.op == Op::FrameAddress {
            Inst::new(MV)
        } else {
            Inst::new(LD).at(Anchor::None, bias + RETURN_ADDRESS)
        };
        let result = self.output(value);
        self.emit(inst, &[result, frame]);
    }

    /// A `va_list` is a pointer to the next argument.
    pub(super) fn start_variadic(&mut self, list: Value) {
        let (first, next) = (abi::unnamed_registers(self.incoming).next().map(|(_, offset)| offset), self.int_temp());
        self.out.frame.argument_home_bytes = first.unwrap_or(0).unsigned_abs().next_multiple_of(STACK_ALIGN);
        self.address_into(next, Anchor::Incoming, first.unwrap_or(self.incoming.stack_bytes as i32));
        self.access(Inst::new(SD), Operand::input(next), list);
    }
}
