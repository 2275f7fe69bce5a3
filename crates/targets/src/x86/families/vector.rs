//! The patterns of instructions on SSE registers.

use super::*;
use crate::x86::row::Arg::{self, Fourth, Imm, Mem, Named, Reg, Rm, Third};
use crate::x86::row::Immediate::Byte;
use crate::x86::row::Kind::{self, Vector, Xmm};
use crate::x86::row::Sizing::{Fixed, Packed, Scalar};
use crate::x86::row::{Family, Row, row};

/// The escapes of the opcodes of SSSE3 and later. Those after the second have a byte at their end.
const LATER: u32 = 0x0f3800;
const LATER_WITH_BYTE: u32 = 0x0f3a00;

/// (result, address)
pub const fn load(mnemonic: &'static str, prefix: u8, opcode: u32, kind: Kind) -> Row {
    row(mnemonic, Fixed, opcode, &[Reg(0, kind), Mem(1)]).prefix(prefix).loads()
}

/// (input, address)
pub const fn store(mnemonic: &'static str, prefix: u8, opcode: u32, kind: Kind) -> Row {
    row(mnemonic, Fixed, opcode, &[Mem(1), Reg(0, kind)]).prefix(prefix).stores()
}

/// A copy, a load and a store.
pub const fn moves_of(mnemonic: &'static str, prefix: u8, loads: u32, stores: u32, kind: Kind) -> Family {
    (row(mnemonic, Fixed, loads, &[Reg(0, kind), Rm(1, kind)]).prefix(prefix).family())
        .rm(load(mnemonic, prefix, loads, kind))
        .mr(store(mnemonic, prefix, stores, kind))
}

/// (result tied to a, a, b)
pub const fn sse(mnemonic: &'static str, sizing: Sizing, opcode: u32, latency: u8, kind: Kind) -> Row {
    row(mnemonic, sizing, opcode, &[Reg(0, kind), Rm(2, kind)]).latency(latency)
}

/// A move of one float.
pub const fn scalar_moves() -> Family {
    (sse("movs", Scalar, 0x0f10, 1, Xmm).family())
        .rm(Row { sizing: Scalar, ..load("movs", 0, 0x0f10, Xmm) })
        .mr(Row { sizing: Scalar, ..store("movs", 0, 0x0f11, Xmm) })
}

/// A load into half of a register, and a store from there.
pub const fn half_moves(mnemonic: &'static str, opcode: u32) -> Family {
    Family::EMPTY
        .rm(sse(mnemonic, Packed, opcode, 1, Xmm).in_memory(2).loads())
        .mr(Row { sizing: Packed, ..store(mnemonic, 0, opcode + 1, Xmm) })
}

pub const fn scalar(mnemonic: &'static str, opcode: u32, latency: u8) -> Family {
    sse(mnemonic, Scalar, opcode, latency, Xmm).or_memory()
}

pub const fn packed(mnemonic: &'static str, opcode: u32, latency: u8) -> Family {
    sse(mnemonic, Packed, opcode, latency, Vector).or_vector()
}

/// (result, input), in registers of the kinds given.
pub const fn conversion(mnemonic: &'static str, prefix: u8, opcode: u32, to: Kind, from: Kind) -> Row {
    let sizing = if to.is_vector() && from.is_vector() { Fixed } else { FROM_32 };
    row(mnemonic, sizing, opcode, &[Reg(0, to), Rm(1, from)]).prefix(prefix).latency(5)
}

/// A conversion to lanes of half the width. No register shows the length of its form with memory.
pub const fn narrowing(mnemonic: &'static str, prefix: u8, opcode: u32) -> Family {
    let register = conversion(mnemonic, prefix, opcode, Xmm, Vector);
    register.or_vector().rm(register.in_memory(1).loads().traits(Traits::SPELLS_LENGTH))
}

/// An operation on integer lanes, by the last byte of its opcode.
pub const fn lanes(mnemonic: &'static str, opcode: u8, latency: u8) -> Family {
    sse(mnemonic, Fixed, 0x0f00 + opcode as u32, latency, Vector).prefix(0x66).or_vector()
}

pub const fn constant_lane_shift(mnemonic: &'static str, opcode: u8, digit: u8) -> Row {
    row(mnemonic, Fixed, 0x0f00 + opcode as u32, &[Rm(0, Vector), Imm(Byte)]).prefix(0x66).digit(digit)
}

/// The low bits of `opcode` give the width of a lane, in both forms.
pub const fn lane_shift(mnemonic: &'static str, opcode: u8, digit: u8) -> Family {
    let variable = row(mnemonic, Fixed, 0x0f00 + opcode as u32, &[Reg(0, Vector), Rm(2, Xmm)]).prefix(0x66);
    variable.latency(2).or_vector().ri(constant_lane_shift(mnemonic, 0x70 + (opcode & 3), digit))
}

pub const fn permutation(mnemonic: &'static str, prefix: u8) -> Family {
    row(mnemonic, Fixed, 0x0f70, &[Reg(0, Vector), Rm(1, Vector), Imm(Byte)]).prefix(prefix).or_vector()
}

/// [`lanes`] for an opcode of SSSE3 or later.
pub const fn later_lanes(mnemonic: &'static str, opcode: u8, latency: u8) -> Family {
    sse(mnemonic, Fixed, LATER + opcode as u32, latency, Vector).prefix(0x66).or_vector()
}

const fn later(mnemonic: &'static str, opcode: u8, args: &[Arg]) -> Row {
    row(mnemonic, Fixed, LATER + opcode as u32, args).prefix(0x66)
}

/// (result, input)
pub const fn later_unary(mnemonic: &'static str, opcode: u8, kind: Kind) -> Family {
    later(mnemonic, opcode, &[Reg(0, kind), Rm(1, kind)]).or_vector()
}

/// (result, input)
pub const fn lane_extension(mnemonic: &'static str, opcode: u8) -> Family {
    later(mnemonic, opcode, &[Reg(0, Vector), Rm(1, Xmm)]).or_memory()
}

/// (a, b), for the flags.
pub const fn bit_comparison(mnemonic: &'static str, opcode: u8) -> Family {
    later(mnemonic, opcode, &[Reg(0, Vector), Rm(1, Vector)]).latency(3).facts(SETS_FLAGS).or_vector()
}

pub const fn blend_by_xmm0(mnemonic: &'static str, opcode: u8) -> Family {
    later(mnemonic, opcode, &[Reg(0, Xmm), Rm(3, Xmm), Named("xmm0")]).traits(Traits::NO_VEX).or_vector()
}

/// An instruction of SHA.
pub const fn hashing(mnemonic: &'static str, opcode: u32, args: &[Arg]) -> Family {
    row(mnemonic, Fixed, opcode, args).latency(4).traits(Traits::NO_VEX).or_vector()
}

/// An instruction of SSSE3 or later that has two arguments and a byte.
pub const fn with_byte(mnemonic: &'static str, sizing: Sizing, opcode: u8, first: Arg, second: Arg) -> Row {
    row(mnemonic, sizing, LATER_WITH_BYTE + opcode as u32, &[first, second, Imm(Byte)]).prefix(0x66)
}

/// (result tied to a, a, b), and a byte.
pub const fn binary_with_byte(mnemonic: &'static str, opcode: u8, latency: u8) -> Family {
    with_byte(mnemonic, Fixed, opcode, Reg(0, Vector), Rm(2, Vector)).latency(latency).or_vector()
}

/// (result, input)
pub const fn rounding(mnemonic: &'static str, opcode: u8, kind: Kind) -> Row {
    with_byte(mnemonic, Fixed, opcode, Reg(0, kind), Rm(1, kind)).latency(6)
}

/// The second string is the operand at position `last`. It need not be aligned.
pub const fn string_comparison(mnemonic: &'static str, opcode: u8, last: u8) -> Family {
    with_byte(mnemonic, Fixed, opcode, Reg(1, Xmm), Rm(last, Xmm)).latency(10).facts(SETS_FLAGS).or_memory()
}

/// An instruction that exists only with a VEX prefix.
pub const fn avx(mnemonic: &'static str, opcode: u32, args: &[Arg]) -> Row {
    row(mnemonic, Fixed, opcode, args).prefix(0x66).traits(Traits::VEX)
}

/// [`avx`] for one that moves data between the halves of a register.
pub const fn across(mnemonic: &'static str, opcode: u32, args: &[Arg]) -> Row {
    avx(mnemonic, opcode, args).latency(3)
}

/// (result, input)
pub const fn broadcast(mnemonic: &'static str, opcode: u8, kind: Kind) -> Family {
    across(mnemonic, LATER + opcode as u32, &[Reg(0, kind), Rm(1, Xmm)]).or_memory()
}

/// (result, a, counts)
pub const fn lane_shifts(mnemonic: &'static str, opcode: u8) -> Family {
    avx(mnemonic, LATER + opcode as u32, &[Reg(0, Vector), Third(1, Vector), Rm(2, Vector)]).latency(2).or_vector()
}

pub const fn blend_by_any(mnemonic: &'static str, opcode: u8) -> Family {
    let args = [Reg(0, Vector), Third(1, Vector), Rm(3, Vector), Fourth(2, Vector)];
    avx(mnemonic, LATER_WITH_BYTE + opcode as u32, &args).latency(2).or_vector()
}

pub const fn masked_moves(mnemonic: &'static str, opcode: u8) -> Family {
    Family::EMPTY.rm(avx(mnemonic, LATER + opcode as u32, &[Reg(0, Vector), Third(1, Vector), Mem(2)]).loads()).mr(avx(
        mnemonic,
        LATER + opcode as u32 + 2,
        &[Mem(2), Third(1, Vector), Reg(0, Vector)],
    )
    .stores())
}

pub const fn gather(mnemonic: &'static str, opcode: u8, lanes: Kind, index: Kind) -> Row {
    let row = avx(mnemonic, LATER + opcode as u32, &[Reg(0, lanes), Mem(4), Third(1, lanes)]);
    Row { index, ..row }.traits(Traits::EITHER_LENGTH).latency(16).loads()
}

/// (result tied to a, a, b, c)
pub const fn accumulation(mnemonic: &'static str, opcode: u8) -> Row {
    avx(mnemonic, LATER + opcode as u32, &[Reg(0, Vector), Third(2, Vector), Rm(3, Vector)]).latency(4)
}

/// [`accumulation`] of floats. Scalars have a mnemonic that ends in `s`.
pub const fn fused(mnemonic: &'static str, opcode: u8) -> Family {
    if let [.., b's'] = mnemonic.as_bytes() {
        let register = avx(mnemonic, LATER + opcode as u32, &[Reg(0, Xmm), Third(2, Xmm), Rm(3, Xmm)]).latency(4);
        return Row { sizing: Sizing::Fused, ..register }.or_memory();
    }
    Row { sizing: Sizing::Fused, ..accumulation(mnemonic, opcode) }.or_vector()
}
