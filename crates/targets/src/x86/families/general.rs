//! The patterns of instructions on general registers, on the processor's state and on the x87 stack.

use super::*;
use crate::x86::modifiers::Width;
use crate::x86::row::Arg::{self, Imm, Low, Mem, Named, Reg, Rm, Third};
use crate::x86::row::Immediate::{Byte, Count, Full, Literal, Short};
use crate::x86::row::Kind::{Exactly, Sized, Word};
use crate::x86::row::{Family, Form, Row, pseudo, row};

pub const fn moves() -> Family {
    Family::EMPTY
        .rr(row("mov", ANY_WIDTH, 0x89, &[Rm(0, Sized), Reg(1, Sized)]).folds(1, Form::Rm))
        .ri(row("mov", ANY_WIDTH, 0xb8, &[Low(0, Sized), Imm(Literal)]))
        .rm(row("mov", ANY_WIDTH, 0x8b, &[Reg(0, Sized), Mem(1)]).loads())
        .mr(row("mov", ANY_WIDTH, 0x89, &[Mem(1), Reg(0, Sized)]).stores())
        .mi(row("mov", ANY_WIDTH, 0xc7, &[Mem(0), Imm(Full)]).stores())
}

/// (result, input) of width `from`.
pub const fn extension(mnemonic: &'static str, opcode: u32, from: Width) -> Family {
    let wider = Sizing::Int(Width::ALL[from as usize + 1]);
    row(mnemonic, wider, opcode, &[Reg(0, Sized), Rm(1, Exactly(from))]).or_memory()
}

/// One of the eight classic operations, by its `digit`.
pub const fn arithmetic(mnemonic: &'static str, digit: u8, traits: Traits) -> Family {
    let base = digit as u32 * 8;
    let immediate = row(mnemonic, ANY_WIDTH, 0x81, &[Rm(0, Sized), Imm(Short)]).digit(digit);
    Family::EMPTY
        .rr(row(mnemonic, ANY_WIDTH, base + 1, &[Rm(0, Sized), Reg(2, Sized)]).folds(2, Form::Rm))
        .ri(immediate.accumulator(base as u8 + 5))
        .rm(row(mnemonic, ANY_WIDTH, base + 3, &[Reg(0, Sized), Mem(2)]).loads())
        .mr(row(mnemonic, ANY_WIDTH, base + 1, &[Mem(1), Reg(0, Sized)]).updates())
        .mi(immediate.in_memory(0).updates())
        .all(SETS_FLAGS, traits.union(Traits::TESTS_RESULT))
}

/// An operation that only sets the flags, from its register form, its immediate form, and the opcode for `rm`.
pub const fn comparison(registers: Row, immediate: Row, from_memory: u32) -> Family {
    let Row { mnemonic, opcode, .. } = registers;
    Family::EMPTY
        .rr(registers.folds(1, Form::Rm).folds(0, Form::Mr))
        .ri(immediate.folds(0, Form::Mi))
        .rm(row(mnemonic, ANY_WIDTH, from_memory, &[Reg(0, Sized), Mem(1)]).loads())
        .mr(row(mnemonic, ANY_WIDTH, opcode, &[Mem(1), Reg(0, Sized)]).loads())
        .mi(immediate.in_memory(0).loads())
        .all(SETS_FLAGS, PLAIN)
}

pub const fn unary(mnemonic: &'static str, opcode: u32, digit: u8) -> Family {
    let register = row(mnemonic, ANY_WIDTH, opcode, &[Rm(0, Sized)]).digit(digit);
    register.family().mr(register.in_memory(0).updates())
}

pub const fn multiplication() -> Family {
    let immediate = row("imul", FROM_16, 0x69, &[Reg(0, Sized), Rm(1, Sized), Imm(Short)]).latency(3);
    (row("imul", FROM_16, 0x0faf, &[Reg(0, Sized), Rm(2, Sized)]).latency(3).or_memory().commutes())
        .ri(immediate.folds(1, Form::Mi))
        .mi(immediate.in_memory(1).loads())
        .all(SETS_FLAGS, PLAIN)
}

/// An operation on the accumulator and one more input, the operand at position `last`.
pub const fn accumulating(mnemonic: &'static str, digit: u8, last: u8, latency: u8) -> Family {
    row(mnemonic, ANY_WIDTH, 0xf7, &[Rm(last, Sized)]).digit(digit).latency(latency).facts(SETS_FLAGS).or_memory()
}

/// Roughly the cycles of a 32-bit division.
pub const DIVIDE_LATENCY: u8 = 20;

pub const fn whole_division() -> Family {
    pseudo(&[Rm(3, Sized)]).latency(DIVIDE_LATENCY).facts(SETS_FLAGS).or_memory()
}

pub const fn shift(mnemonic: &'static str, digit: u8) -> Family {
    let variable = row(mnemonic, ANY_WIDTH, 0xd3, &[Rm(0, Sized), Named("cl")]).digit(digit);
    let constant = row(mnemonic, ANY_WIDTH, 0xc1, &[Rm(0, Sized), Imm(Count)]).digit(digit);
    (variable.family().ri(constant))
        .mr(variable.in_memory(1).updates())
        .mi(constant.in_memory(0).updates())
        .all(SETS_FLAGS, PLAIN)
}

pub const fn double_shift(mnemonic: &'static str, opcode: u32) -> Family {
    (row(mnemonic, FROM_16, opcode + 1, &[Rm(0, Sized), Reg(2, Sized), Named("cl")]).latency(3).family())
        .ri(row(mnemonic, FROM_16, opcode, &[Rm(0, Sized), Reg(2, Sized), Imm(Byte)]).latency(3))
        .all(SETS_FLAGS, PLAIN)
}

/// The number of the bit is the operand at position `bit`. With memory, a number in a register reaches beyond the
/// operand, so the register form has no memory form.
pub const fn bit_test(mnemonic: &'static str, digit: u8, bit: u8) -> Family {
    let opcode = 0x0fa3 + (digit as u32 - 4) * 8;
    let constant = row(mnemonic, FROM_16, 0x0fba, &[Rm(0, Sized), Imm(Byte)]).digit(digit);
    let access = if bit == 1 { Facts::LOADS } else { Facts::LOADS.union(Facts::STORES) };
    (row(mnemonic, FROM_16, opcode, &[Rm(0, Sized), Reg(bit, Sized)]).family().ri(constant))
        .mr(row(mnemonic, FROM_16, opcode, &[Mem(1), Reg(0, Sized)]).facts(access))
        .mi(constant.in_memory(0).facts(access))
        .all(SETS_FLAGS, PLAIN)
}

/// (result, input).
pub const fn bit_count(mnemonic: &'static str, prefix: u8, opcode: u32) -> Family {
    let counts = row(mnemonic, FROM_16, opcode, &[Reg(0, Sized), Rm(1, Sized)]);
    counts.prefix(prefix).latency(3).facts(SETS_FLAGS).or_memory()
}

/// An exchange with memory, whose register argument is the operand at position `source`, the last before the address.
pub const fn exchange(mnemonic: &'static str, opcode: u32, source: u8) -> Family {
    Family::EMPTY.mr(row(mnemonic, ANY_WIDTH, opcode, &[Mem(source + 1), Reg(source, Sized)]).updates())
}

/// A jump or call through a register or memory.
pub const fn indirect(mnemonic: &'static str, digit: u8, facts: Facts) -> Family {
    let register = row(mnemonic, Sizing::Word, 0xff, &[Rm(0, Word)]).digit(digit);
    register.family().rm(register.in_memory(0).loads()).all(facts, Traits::INDIRECT)
}

/// An instruction whose one argument is an address.
pub const fn on_memory(mnemonic: &'static str, opcode: u32, digit: u8) -> Row {
    row(mnemonic, Sizing::Fixed, opcode, &[Mem(0)]).digit(digit)
}

/// [`on_memory`] for one that nothing may move across.
pub const fn on_state(mnemonic: &'static str, opcode: u32, digit: u8) -> Row {
    on_memory(mnemonic, opcode, digit).facts(FENCES)
}

/// [`on_state`] with two registers before the address.
pub const fn on_some_state(mnemonic: &'static str, opcode: u32, digit: u8) -> Row {
    row(mnemonic, Sizing::Fixed, opcode, &[Mem(2)]).digit(digit).facts(FENCES)
}

pub const fn segment_base(mnemonic: &'static str, digit: u8) -> Row {
    row(mnemonic, FROM_32, 0x0fae, &[Rm(0, Sized)]).prefix(0xf3).digit(digit).facts(FENCES).traits(Traits::ONLY_64)
}

pub const fn chained_sum(mnemonic: &'static str, prefix: u8) -> Family {
    let register = row(mnemonic, FROM_32, 0x0f38f6, &[Reg(0, Sized), Rm(2, Sized)]).prefix(prefix);
    register.facts(USES_FLAGS.union(SETS_FLAGS)).or_memory().commutes()
}

/// An instruction that exists only with a VEX prefix, after the escape `0F 38`.
const fn vex(mnemonic: &'static str, sizing: Sizing, prefix: u8, opcode: u8, args: &[Arg]) -> Row {
    row(mnemonic, sizing, 0x0f3800 + opcode as u32, args).prefix(prefix).traits(Traits::VEX)
}

/// (result, a, b) in general registers.
pub const fn three_registers(mnemonic: &'static str, prefix: u8, opcode: u8) -> Row {
    vex(mnemonic, FROM_32, prefix, opcode, &[Reg(0, Sized), Third(1, Sized), Rm(2, Sized)])
}

/// (result, a, count), where `a` is the one that may be in memory.
pub const fn counted(mnemonic: &'static str, prefix: u8, opcode: u8) -> Family {
    (vex(mnemonic, FROM_32, prefix, opcode, &[Reg(0, Sized), Rm(1, Sized), Third(2, Sized)])
        .folds(1, Form::Rm)
        .family())
    .rm(vex(mnemonic, FROM_32, prefix, opcode, &[Reg(0, Sized), Mem(2), Third(1, Sized)]).loads())
}

/// (result, input): an operation on the lowest bit that is set.
pub const fn lowest_bit(mnemonic: &'static str, digit: u8) -> Family {
    let register = vex(mnemonic, FROM_32, 0, 0xf3, &[Third(0, Sized), Rm(1, Sized)]);
    register.digit(digit).facts(SETS_FLAGS).or_memory()
}

pub const fn whole_product() -> Family {
    vex("mulx", FROM_32, 0xf2, 0xf6, &[Reg(1, Sized), Third(0, Sized), Rm(3, Sized)]).latency(4).or_memory()
}

/// The arguments of an x87 operation on the top two values.
pub const INTO_SECOND: &[Arg] = &[Named("st(1)"), Named("st")];

/// Every x87 row is an effect, so that they all keep their order.
pub const fn x87(mnemonic: &'static str, opcode: u32, args: &[Arg]) -> Row {
    row(mnemonic, Sizing::Fixed, opcode, args).facts(Facts::EFFECT)
}

pub const fn x87_load(mnemonic: &'static str, opcode: u32, digit: u8) -> Row {
    x87(mnemonic, opcode, &[Mem(0)]).digit(digit).loads()
}

pub const fn x87_store(mnemonic: &'static str, opcode: u32, digit: u8) -> Row {
    x87(mnemonic, opcode, &[Mem(0)]).digit(digit).stores()
}
