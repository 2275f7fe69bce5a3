//! Operations on the stack: dynamic allocation, the chain of frames, and variadic arguments.

use super::constant::integer_constant;
use super::memory::Address;
use super::{Selection, inst};
use crate::aarch64::convention::{FLOAT_ARGUMENTS, INT_ARGUMENTS};
use crate::aarch64::registers::{FRAME_POINTER, MACHINE, SP};
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use crate::abi::VaList;
use chordal_ir::{Op, Value};
use chordal_mach::{Anchor, Class, Inst, InstFlags, Operand, Reg, SlotInfo};

/// Where a frame record keeps the return address. The caller's record is at its start.
const RETURN_ADDRESS: i64 = 8;

/// The argument registers of one class that no fixed parameter took, and where a variadic function saves them.
struct Unnamed {
    regs: &'static [Reg],
    size: Size,
    /// The end of their part of the area.
    top: i32,
}

impl Unnamed {
    fn bytes(&self) -> i32 {
        self.regs.len() as i32 * self.size.bytes() as i32
    }
}

impl Selection<'_, '_> {
    pub(super) fn move_stack(&mut self, value: Value) {
        let node = self.node(value);
        let copy = inst(op::ADD_IMM, Size::D.shape()).flagged(InstFlags::ORDERED);
        let inputs = self.inputs(value);
        match node.op {
            Op::Alloca => {
                let align = node.aux().max(MACHINE.frame.stack_align);
                self.define(value, Inst::new(op::ALLOCATE).imm(align.into()).flagged(InstFlags::ORDERED), &inputs);
            }
            Op::StackSave => self.define(value, copy, &[Operand::reserved(SP)]),
            _ => self.emit_to(Operand::reserved(SP), copy, &inputs),
        }
    }

    pub(super) fn walk_frames(&mut self, value: Value) {
        let node = self.node(value);
        self.out.frame.frame_pointer = true;
        let own = self.integer(inst(op::MOV, Size::D.shape()), &[Operand::reserved(FRAME_POINTER)]);
        let record = (0..node.aux()).fold(own, |record, _| self.load_word(record, 0));
        if node.op == Op::FrameAddress {
            return self.alias(value, record.value);
        }
        let signed = self.load_word(record, RETURN_ADDRESS);
        self.define(value, Inst::new(op::STRIP_ADDRESS), &[signed]);
    }

    fn load_word(&mut self, base: Operand, offset: i64) -> Operand {
        let word = self.int_temp();
        self.access(Inst::new(op::LDR), Some(Operand::result(word)), Address::based(base, offset, Size::D));
        Operand::input(word)
    }

    /// The floats are at the start of the area, which is aligned for them.
    fn unnamed_registers(&self) -> [Unnamed; 2] {
        let unused = |class: Class, regs: &'static [Reg]| &regs[usize::from(self.incoming.used[class as usize])..];
        let mut floats = Unnamed { regs: unused(Class::Float, &FLOAT_ARGUMENTS), size: Size::Q, top: 0 };
        let mut ints = Unnamed { regs: unused(Class::Int, &INT_ARGUMENTS), size: Size::D, top: 0 };
        if self.has_only_general_registers() {
            floats.regs = &[];
        }
        floats.top = floats.bytes();
        // A pair of registers that starts at an even one must lie at a multiple of 16.
        ints.top = floats.top + (ints.bytes() as u32).next_multiple_of(16) as i32;
        [ints, floats]
    }

    pub(super) fn va_start(&mut self, list: Value) {
        match self.conventions.of(&self.ir.signature).va_list {
            VaList::Pointer => self.start_pointer(list),
            _ => self.start_aapcs_list(list),
        }
    }

    /// The integer registers are saved just below the stack arguments, with which they form one array. Apple
    /// passes no extra argument in a register.
    fn start_pointer(&mut self, list: Value) {
        let [mut ints, _] = self.unnamed_registers();
        if self.conventions.packs_arguments {
            ints.regs = &[];
        }
        self.out.frame.argument_home_bytes = (ints.bytes() as u32).next_multiple_of(MACHINE.frame.stack_align);
        let first = if ints.regs.is_empty() { self.incoming.stack_bytes as i32 } else { -ints.bytes() };
        let (next, list) = (self.address_of(Anchor::Incoming, first), self.input(list));
        self.access(Inst::new(op::STR), Some(next), Address::based(list, 0, Size::D));
    }

    /// Fills in `struct { void *stack, *int_top, *float_top; int int_offset, float_offset; }`.
    fn start_aapcs_list(&mut self, list: Value) {
        let [ints, floats] = self.unnamed_registers();
        let area = self.variadic_area.unwrap_or_else(|| self.out.slots.push(SlotInfo::new(ints.top as u64, 16)));
        self.variadic_area = Some(area);
        let offsets = u64::from(-ints.bytes() as u32) | u64::from(-floats.bytes() as u32) << 32;
        let words = [
            self.address_of(Anchor::Incoming, self.incoming.stack_bytes as i32),
            self.address_of(Anchor::Slot(area), ints.top),
            self.address_of(Anchor::Slot(area), floats.top),
            self.integer(integer_constant(offsets), &[]),
        ];
        let list = self.input(list);
        for (offset, word) in (0..).step_by(8).zip(words) {
            self.access(Inst::new(op::STR), Some(word), Address::based(list, offset, Size::D));
        }
    }

    pub(in crate::aarch64) fn save_unnamed_registers(&mut self) {
        if let Some(area) = self.variadic_area {
            let [ints, floats] = self.unnamed_registers();
            self.save(ints, op::STR, Anchor::Slot(area));
            self.save(floats, op::STR_FLOAT, Anchor::Slot(area));
        } else if self.out.frame.argument_home_bytes != 0 {
            let [ints, _] = self.unnamed_registers();
            self.save(Unnamed { top: 0, ..ints }, op::STR, Anchor::Incoming);
        }
    }

    fn save(&mut self, part: Unnamed, store: chordal_mach::Opcode, area: Anchor) {
        let bytes = part.size.bytes();
        for (disp, &reg) in (part.top - part.bytes()..).step_by(bytes as usize).zip(part.regs) {
            let arrived = Operand::input(self.arrival(reg, bytes as u8));
            self.access(Inst::new(store), Some(arrived), Address::anchored(area, disp, part.size));
        }
    }
}
