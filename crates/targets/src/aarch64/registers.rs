//! The registers of AArch64, and their roles in AAPCS64.
//!
//! The stack pointer and the zero register share one encoding but have different numbers here, so that an encoder can
//! refuse the one where its field means the other.

use super::table::FACTS;
use chordal_mach::{ClassInfo, FrameFacts, Machine, Reg, RegSet};

pub(super) const fn x(number: u8) -> Reg {
    Reg(number)
}

pub(super) const fn v(number: u8) -> Reg {
    Reg(32 + number)
}

/// Never allocated, and never live from one machine-SSA instruction to the next. A linker's veneers destroy it anyway.
pub(super) const SCRATCH: Reg = x(16);
pub(super) const BASE_POINTER: Reg = x(19);
pub(super) const FRAME_POINTER: Reg = x(29);
pub(super) const LINK: Reg = x(30);
pub(super) const SP: Reg = Reg(31);
/// Only ever a reserved operand, so it need not fit in a set.
pub(super) const ZERO: Reg = Reg(64);

pub(super) const INTEGERS: RegSet = RegSet::range(x(0), SP);
pub(super) const FLOATS: RegSet = RegSet::range(v(0), v(31));

#[inline]
pub(super) fn is_float(reg: Reg) -> bool {
    reg.0 >> 5 == 1
}

/// The register of this name, at any of its widths.
pub(super) fn named(name: &str) -> Option<Reg> {
    let name = name.to_ascii_lowercase();
    let number = |limit| name.get(1..)?.parse().ok().filter(|&number| number < limit);
    match &*name {
        "sp" | "wsp" => Some(SP),
        "xzr" | "wzr" => Some(ZERO),
        "fp" => Some(FRAME_POINTER),
        "lr" => Some(LINK),
        _ if name.starts_with(['x', 'w', 'r']) => number(31).map(x),
        _ if name.starts_with(['v', 'q', 'd', 's', 'h', 'b']) => number(32).map(v),
        _ => None,
    }
}

macro_rules! regs {
    ($($bank:ident: $($number:literal)*);*) => { &[$($($bank($number),)*)*] };
}
pub(super) use regs;

#[rustfmt::skip]
const NAMES: [&str; 65] = [
    "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
    "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",
    "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15",
    "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31",
    "xzr",
];

/// DWARF counts the vector registers from 64.
const DWARF_NUMBERS: [u16; 64] = {
    let (mut numbers, mut at) = ([0; 64], 0);
    while at < 64 {
        numbers[at] = if at < 32 { at } else { at + 32 } as u16;
        at += 1;
    }
    numbers
};

pub(super) static MACHINE: Machine = Machine {
    word_bytes: 8,
    register_names: &NAMES,
    dwarf_numbers: &DWARF_NUMBERS,
    return_address_column: 30,
    classes: [
        ClassInfo {
            // Argument registers come late, which keeps them free for the values that a call wants there.
            order: regs!(x: 8 9 10 11 12 13 14 15 17 18 7 6 5 4 3 2 1 0 19 20 21 22 23 24 25 26 27 28 29),
            members: INTEGERS,
            saved_bytes: 8,
        },
        ClassInfo {
            order: regs!(v: 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 8 9 10 11 12 13 14 15),
            members: FLOATS,
            saved_bytes: 8,
        },
    ],
    short_registers: RegSet::EMPTY,
    rows: FACTS,
    frame: FrameFacts {
        stack_pointer: SP,
        frame_pointer: FRAME_POINTER,
        base_pointer: BASE_POINTER,
        scratch: Some(SCRATCH),
        link_register: Some(LINK),
        frame_pointer_offset: 16,
        save_area_align: 16,
        stack_align: 16,
        red_zone: 0,
    },
    function_align: 4,
    least_function_align: 4,
    loop_align: 1,
};
