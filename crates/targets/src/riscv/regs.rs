//! The registers of RV64GC and their roles in LP64D. `x0` to `x31` are numbered 0 to 31, and `f0` to `f31` follow.

use super::table::FACTS;
use chordal_mach::{ClassInfo, FrameFacts, Machine, Reg, RegSet};

pub const fn x(number: u8) -> Reg {
    Reg(number)
}

pub const fn f(number: u8) -> Reg {
    Reg(32 + number)
}

pub const ZERO: Reg = x(0);
pub const RA: Reg = x(1);
pub const SP: Reg = x(2);
pub const TP: Reg = x(4);
pub const FP: Reg = x(8);
pub const A0: Reg = x(10);
pub const A1: Reg = x(11);
pub const STATIC_CHAIN: Reg = x(7);
/// Where QBE passes `env`.
pub const ENVIRONMENT: Reg = x(30);
/// Never allocated: expansion uses it for far addresses, far jumps and exchanges, and nothing keeps a value in it.
/// It is `t0`, because predictors take a jump through that register for a return, so no callee should be in it.
pub const SCRATCH: Reg = x(5);

macro_rules! list {
    ($file:ident: $($number:literal)*) => { [$($file($number)),*] };
}

pub const INT_ARGUMENTS: [Reg; 8] = list!(x: 10 11 12 13 14 15 16 17);
pub const FLOAT_ARGUMENTS: [Reg; 8] = list!(f: 10 11 12 13 14 15 16 17);

// Within the caller-saved and the callee-saved registers, those that compressed instructions can name come first.
const INT_ORDER: [Reg; 26] = list!(x: 10 11 12 13 14 15 16 17 6 7 28 29 30 31 8 9 18 19 20 21 22 23 24 25 26 27);
const FLOAT_ORDER: [Reg; 32] =
    list!(f: 15 14 13 12 11 10 0 1 2 3 4 5 6 7 16 17 28 29 30 31 8 9 18 19 20 21 22 23 24 25 26 27);

/// With `ra` and `s0` on top, a frame pointer leads to the frame record that unwinders expect.
#[rustfmt::skip]
pub const SAVE_ORDER: [Reg; 25] = [
    RA, x(8), x(9), x(18), x(19), x(20), x(21), x(22), x(23), x(24), x(25), x(26), x(27),
    f(8), f(9), f(18), f(19), f(20), f(21), f(22), f(23), f(24), f(25), f(26), f(27),
];

pub const INTS: RegSet = RegSet::range(x(0), x(31));
pub const FLOATS: RegSet = RegSet::range(f(0), f(31));
/// The registers that a three-bit field can name.
pub const COMPRESSIBLE: RegSet = RegSet::range(x(8), x(15)).union(RegSet::range(f(8), f(15)));
pub const CALLEE_SAVED: RegSet = RegSet::of(&SAVE_ORDER).without(RegSet::of(&[RA]));
pub const CALLER_SAVED: RegSet = RegSet::of(&INT_ORDER).union(FLOATS).without(CALLEE_SAVED);
/// Where the address of a tail call's callee outlives the epilogue.
pub const TAIL_CALLEES: RegSet = CALLER_SAVED.without(FLOATS);

#[rustfmt::skip]
pub const NAMES: [&str; 64] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

/// DWARF numbers the registers as this module does.
const DWARF_NUMBERS: [u16; 64] = {
    let (mut numbers, mut at) = ([0; 64], 0);
    while at < numbers.len() {
        numbers[at] = at as u16;
        at += 1;
    }
    numbers
};

pub const STACK_ALIGN: u32 = 16;

pub static MACHINE: Machine = Machine {
    word_bytes: 8,
    register_names: &NAMES,
    dwarf_numbers: &DWARF_NUMBERS,
    return_address_column: RA.0 as u16,
    classes: [
        ClassInfo { order: &INT_ORDER, members: INTS, saved_bytes: 8 },
        ClassInfo { order: &FLOAT_ORDER, members: FLOATS, saved_bytes: 8 },
    ],
    short_registers: COMPRESSIBLE,
    rows: &FACTS,
    frame: FrameFacts {
        stack_pointer: SP,
        frame_pointer: FP,
        base_pointer: x(9),
        scratch: Some(SCRATCH),
        link_register: Some(RA),
        frame_pointer_offset: 0,
        save_area_align: 8,
        stack_align: STACK_ALIGN,
        red_zone: 0,
    },
    function_align: 2,
    least_function_align: 2,
    loop_align: 1,
};
