//! The registers, numbered as the hardware numbers them, and the two machines that they make.

use super::modifiers::Width;
use super::table::FACTS;
use chordal_mach::{ClassInfo, FrameFacts, Machine, Reg, RegSet};

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R8: Reg = Reg(8);
pub const R9: Reg = Reg(9);
pub const R10: Reg = Reg(10);
pub const R11: Reg = Reg(11);
pub const R12: Reg = Reg(12);
pub const R13: Reg = Reg(13);
pub const R14: Reg = Reg(14);
pub const R15: Reg = Reg(15);

pub const fn xmm(number: u8) -> Reg {
    Reg(16 + number)
}

/// The size of an SSE register, and of the AVX register whose lower half it is.
pub const XMM_BYTES: u8 = 16;
pub const YMM_BYTES: u8 = 32;

/// The registers whose low byte has a name on i686.
pub const BYTE_REGS_32: RegSet = RegSet::range(RAX, RBX);

const XMMS: [Reg; 16] = {
    let mut regs = [Reg::NONE; 16];
    let mut number = 0;
    while number < regs.len() {
        regs[number] = xmm(number as u8);
        number += 1;
    }
    regs
};

/// By width and number. An SSE register has the same name at every width.
#[rustfmt::skip]
const NAMES: [[&str; 32]; 4] = {
    const fn with_xmm(general: [&str; 16]) -> [&str; 32] {
        let mut names = [
            "", "", "", "", "", "", "", "", "", "", "", "", "", "", "", "",
            "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
            "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
        ];
        names.split_at_mut(16).0.copy_from_slice(&general);
        names
    }
    [
        with_xmm([
            "al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil",
            "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b",
        ]),
        with_xmm([
            "ax", "cx", "dx", "bx", "sp", "bp", "si", "di",
            "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w",
        ]),
        with_xmm([
            "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi",
            "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d", "r15d",
        ]),
        with_xmm([
            "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
            "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
        ]),
    ]
};

pub fn name(reg: Reg, width: Width) -> &'static str {
    NAMES[width as usize][reg.index()]
}

#[inline]
pub const fn is_xmm(reg: Reg) -> bool {
    reg.0 >= xmm(0).0
}

/// Functions start on a boundary of the decoder's fetch block.
const FETCH_BLOCK: u32 = 16;
/// The cache of decoded instructions delivers from one such line in a cycle.
const FETCH_LINE: u32 = 64;

pub static MACHINE_64: Machine = Machine {
    word_bytes: 8,
    register_names: &NAMES[Width::W64 as usize],
    #[rustfmt::skip]
    dwarf_numbers: &[
        0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15,
        17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
    ],
    return_address_column: 16,
    classes: [
        ClassInfo {
            // Those that need no REX prefix come first. As a base, r12 and r13 cost another byte.
            order: &[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBX, RBP, R14, R15, R12, R13],
            members: RegSet::range(RAX, R15),
            saved_bytes: 8,
        },
        ClassInfo { order: &XMMS, members: RegSet::range(xmm(0), xmm(15)), saved_bytes: 16 },
    ],
    short_registers: RegSet::EMPTY,
    rows: &FACTS,
    frame: FrameFacts {
        stack_pointer: RSP,
        frame_pointer: RBP,
        // No instruction and no convention asks for this one by name.
        base_pointer: R15,
        scratch: None,
        link_register: None,
        frame_pointer_offset: 16,
        save_area_align: 8,
        stack_align: 16,
        red_zone: 128,
    },
    function_align: FETCH_BLOCK,
    least_function_align: 1,
    loop_align: FETCH_LINE,
};

pub static MACHINE_32: Machine = Machine {
    word_bytes: 4,
    register_names: NAMES[Width::W32 as usize].split_at(24).0,
    dwarf_numbers: &[0, 1, 2, 3, 4, 5, 6, 7, 0, 0, 0, 0, 0, 0, 0, 0, 21, 22, 23, 24, 25, 26, 27, 28],
    return_address_column: 8,
    classes: [
        ClassInfo { order: &[RAX, RCX, RDX, RSI, RDI, RBX, RBP], members: RegSet::range(RAX, RDI), saved_bytes: 4 },
        ClassInfo { order: XMMS.split_at(8).0, members: RegSet::range(xmm(0), xmm(7)), saved_bytes: 16 },
    ],
    short_registers: RegSet::EMPTY,
    rows: &FACTS,
    frame: FrameFacts {
        stack_pointer: RSP,
        frame_pointer: RBP,
        // The PLT and `cmpxchg8b` need ebx.
        base_pointer: RSI,
        scratch: None,
        link_register: None,
        frame_pointer_offset: 8,
        save_area_align: 4,
        stack_align: 16,
        red_zone: 0,
    },
    function_align: FETCH_BLOCK,
    least_function_align: 1,
    loop_align: FETCH_LINE,
};
