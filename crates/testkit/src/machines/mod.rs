//! Made-up machines with any number of registers.

pub mod random;

use chordal_mach::{ClassInfo, Facts, FrameFacts, Function, InstFacts, Machine, MemoryForm, Opcode, Reg, RegSet};

pub const OP: Opcode = Opcode::of_row(0);
pub const ADD: Opcode = Opcode::of_row(1);
pub const SUB: Opcode = Opcode::of_row(3);
pub const CONSTANT: Opcode = Opcode::of_row(5);
pub const CALL: Opcode = Opcode::of_row(6);
pub const BRANCH: Opcode = Opcode::of_row(7);
pub const SWITCH: Opcode = Opcode::of_row(8);
pub const RETURN: Opcode = Opcode::of_row(9);
pub const TEST: Opcode = Opcode::of_row(10);

const fn with_memory_form(name: &'static str, facts: Facts, operand: u8, row: usize) -> InstFacts {
    let form = MemoryForm { operand, opcode: Opcode::of_row(row), least_bytes: 4 };
    InstFacts { memory_forms: [Some(form), None], ..InstFacts::new(name, facts, 1) }
}

static ROWS: [InstFacts; 16] = [
    InstFacts::new("op", Facts::EFFECT, 1),
    with_memory_form("add", Facts::COMMUTES.union(Facts::WRITES_FLAGS), 2, 2),
    InstFacts::new("add_memory", Facts::LOADS.union(Facts::WRITES_FLAGS), 5),
    with_memory_form("sub", Facts::WRITES_FLAGS, 2, 4),
    InstFacts::new("sub_memory", Facts::LOADS.union(Facts::WRITES_FLAGS), 5),
    InstFacts::new("constant", Facts::empty(), 1),
    InstFacts::new("call", Facts::CALL.union(Facts::EFFECT).union(Facts::WRITES_FLAGS), 1),
    InstFacts::new("branch", Facts::BRANCH.union(Facts::READS_FLAGS), 1),
    InstFacts::new("switch", Facts::BARRIER, 1),
    InstFacts::new("return", Facts::BARRIER.union(Facts::LEAVES), 1),
    with_memory_form("test", Facts::WRITES_FLAGS, 0, 11),
    InstFacts::new("test_memory", Facts::LOADS.union(Facts::WRITES_FLAGS), 5),
    InstFacts::new("load", Facts::LOADS, 4),
    InstFacts::new("store", Facts::STORES, 1),
    InstFacts::new("carry", Facts::READS_FLAGS, 1),
    InstFacts::new("pure", Facts::empty(), 1),
];

pub const FIRST_FLOAT: u8 = 32;
pub const STACK_POINTER: Reg = Reg(31);

static REGS: [Reg; 64] = {
    let (mut regs, mut at) = ([Reg(0); 64], 0);
    while at < 64 {
        regs[at] = Reg(at as u8);
        at += 1;
    }
    regs
};

#[rustfmt::skip]
static NAMES: [&str; 48] = [
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
    "", "", "", "", "", "", "", "", "", "", "", "", "scratch", "bp", "fp", "sp",
    "f0", "f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10", "f11", "f12", "f13", "f14", "f15",
];

/// A machine, with the one calling convention that its functions have.
pub struct Model {
    machine: Machine,
    callee_saved: RegSet,
}

impl Model {
    /// A function for it, without blocks.
    pub fn empty_function(&self) -> Function {
        let mut function = Function::default();
        function.frame.saved.kept = self.callee_saved;
        function
    }
}

impl std::ops::Deref for Model {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.machine
    }
}

/// A machine with `count` registers in each class, of which a callee keeps 8 bytes of the last `saved`.
pub fn machine(count: u8, saved: u8) -> Model {
    let regs = |first: u8, from: u8| &REGS[usize::from(first + from)..usize::from(first + count)];
    let class = |first: u8| ClassInfo {
        order: regs(first, 0),
        members: RegSet::range(Reg(first), Reg(first + 31)),
        saved_bytes: 8,
    };
    let machine = Machine {
        word_bytes: 8,
        register_names: &NAMES,
        dwarf_numbers: &[],
        return_address_column: 0,
        classes: [class(0), class(FIRST_FLOAT)],
        short_registers: RegSet::EMPTY,
        rows: &ROWS,
        frame: FrameFacts {
            stack_pointer: STACK_POINTER,
            frame_pointer: Reg(30),
            base_pointer: Reg(29),
            scratch: None,
            link_register: None,
            frame_pointer_offset: 0,
            save_area_align: 8,
            stack_align: 16,
            red_zone: 0,
        },
        function_align: 1,
        least_function_align: 1,
        loop_align: 1,
    };
    Model {
        machine,
        callee_saved: regs(0, count - saved).iter().chain(regs(FIRST_FLOAT, count - saved)).copied().collect(),
    }
}
