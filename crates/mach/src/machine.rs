//! A target as data: its registers, the facts of its instructions, and the shape of its frames.

use crate::{Class, Function, Opcode, Reg, RegSet};

bitflags::bitflags! {
    /// What every instruction of one row does.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Facts: u16 {
        const READS_FLAGS = 1;
        const WRITES_FLAGS = 1 << 1;
        const LOADS = 1 << 2;
        const STORES = 1 << 3;
        /// Anything else that fixes its place: a trap, a fence, a change to the stack pointer.
        const EFFECT = 1 << 4;
        /// Needs an aligned stack, and makes the function no leaf.
        const CALL = 1 << 5;
        /// A terminator with two edges, which [`Isa::branch`](crate::Isa::branch) emits.
        const BRANCH = 1 << 6;
        /// A terminator that never falls through: an indirect jump, a return, a trap.
        const BARRIER = 1 << 7;
        /// A barrier that the epilogue precedes: a return or a tail call. Its inputs are in no callee-saved register.
        const LEAVES = 1 << 8;
        /// Operands 1 and 2 may be exchanged.
        const COMMUTES = 1 << 9;
    }
}

/// A form that reads one input from memory. It has the same `aux`, and the same operands but for that one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryForm {
    /// The position of the input among the operands.
    pub operand: u8,
    pub opcode: Opcode,
    /// The memory form reads this much whatever the instruction's width, so a smaller slot will not do.
    pub least_bytes: u8,
}

/// The part of a row that the shared passes read.
#[derive(Clone, Copy, Debug)]
pub struct InstFacts {
    pub name: &'static str,
    pub facts: Facts,
    /// Cycles until the result is ready, which is also the cost of recomputing it.
    pub latency: u8,
    pub memory_forms: [Option<MemoryForm>; 2],
}

impl InstFacts {
    pub const fn new(name: &'static str, facts: Facts, latency: u8) -> InstFacts {
        InstFacts { name, facts, latency, memory_forms: [None; 2] }
    }
}

const GENERIC: [InstFacts; 10] = [
    InstFacts::new("arrive", Facts::EFFECT, 0),
    InstFacts::new("copy", Facts::empty(), 1),
    InstFacts::new("swap", Facts::empty(), 2),
    InstFacts::new("spill", Facts::STORES, 1),
    InstFacts::new("reload", Facts::LOADS, 4),
    InstFacts::new("undef", Facts::empty(), 0),
    InstFacts::new("keep", Facts::EFFECT, 0),
    InstFacts::new("jump", Facts::BARRIER, 1),
    InstFacts::new("unreachable", Facts::BARRIER, 0),
    InstFacts::new("asm", Facts::EFFECT.union(Facts::LOADS).union(Facts::STORES).union(Facts::WRITES_FLAGS), 1),
];

/// The registers of one class.
#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    /// The allocatable ones, from the best to the worst where nothing else decides.
    pub order: &'static [Reg],
    /// Every register of the class, allocatable or not.
    pub members: RegSet,
    /// How much of a callee-saved register a callee keeps. A call destroys a wider value in any register.
    pub saved_bytes: u8,
}

/// The shape of a frame. The canonical frame address (CFA) is the stack pointer before the call instruction.
#[derive(Clone, Copy, Debug)]
pub struct FrameFacts {
    pub stack_pointer: Reg,
    pub frame_pointer: Reg,
    /// Reaches the slots when the stack is both realigned and dynamic.
    pub base_pointer: Reg,
    /// What expansion takes for a far offset and the like. It is never allocated.
    pub scratch: Option<Reg>,
    /// Where a call leaves the return address, or `None` if it pushes it.
    pub link_register: Option<Reg>,
    /// The frame pointer points this far below the top of the saved registers, a pushed return address included.
    pub frame_pointer_offset: u32,
    /// The area of saved registers is a multiple of this size.
    pub save_area_align: u32,
    pub stack_align: u32,
    /// How far below the stack pointer a leaf may keep data.
    pub red_zone: u32,
}

/// What the shared passes know of a target.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub word_bytes: u8,
    /// By register number.
    pub register_names: &'static [&'static str],
    /// By register number.
    pub dwarf_numbers: &'static [u16],
    /// The DWARF number of the return address.
    pub return_address_column: u16,
    pub classes: [ClassInfo; 2],
    /// The few registers that give some instructions a shorter encoding.
    pub short_registers: RegSet,
    /// By row.
    pub rows: &'static [InstFacts],
    pub frame: FrameFacts,
    /// In bytes.
    pub function_align: u32,
    /// What the processor requires, which is all that a function gets if it is optimised for size.
    pub least_function_align: u32,
    /// A short hot loop is kept within as few aligned lines of this many bytes as it can be.
    pub loop_align: u32,
}

impl Machine {
    #[inline]
    pub fn facts(&self, opcode: Opcode) -> &InstFacts {
        match opcode.row() {
            Some(row) => &self.rows[row],
            None => &GENERIC[usize::from(opcode.0)],
        }
    }

    #[inline]
    pub fn class_of(&self, reg: Reg) -> Class {
        if self.classes[Class::Int as usize].members.contains(reg) { Class::Int } else { Class::Float }
    }

    /// Whether the function must align its stack beyond what a caller promises.
    pub fn needs_realignment(&self, function: &Function) -> bool {
        function.frame.realign
            || function.frame.outgoing_align > self.frame.stack_align
            || function.slots.values().iter().any(|slot| slot.align > self.frame.stack_align)
    }

    pub fn needs_frame_pointer(&self, function: &Function) -> bool {
        function.frame.frame_pointer || function.frame.dynamic || self.needs_realignment(function)
    }

    pub fn needs_base_pointer(&self, function: &Function) -> bool {
        function.frame.dynamic && self.needs_realignment(function)
    }

    /// The registers that the allocator may use in `function`, of all classes.
    pub fn allocatable(&self, function: &Function) -> RegSet {
        let mut regs: RegSet = self.classes.iter().flat_map(|class| class.order.iter().copied()).collect();
        if self.needs_frame_pointer(function) || function.frame.reserves_frame_pointer {
            regs.remove(self.frame.frame_pointer);
        }
        if self.needs_base_pointer(function) {
            regs.remove(self.frame.base_pointer);
        }
        regs - function.frame.reserved
    }
}
