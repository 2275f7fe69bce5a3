//! The 16-bit forms of the C extension. Each is derived from the fields of the 32-bit instruction, and is chosen
//! exactly where an assembler chooses it, so that objects and assembly hold the same code.

use super::encode::{fits_signed, scatter};
use super::row::{Field, Row};
use chordal_mach::Facts;

/// The family of compressed forms that a row may have. A number is the form with zero in every operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Short {
    None,
    /// A form without operands.
    Exactly(u16),
    /// `c.add` and `c.mv`.
    Add,
    /// Two registers of the compressible eight, of which the first is also the result.
    Pair(u16),
    /// `c.addi`, `c.li`, `c.mv`, `c.addi16sp` and `c.addi4spn`.
    AddImmediate,
    /// `c.addiw` and `c.li`.
    AddWord,
    AndImmediate,
    ShiftLeft,
    ShiftRight(u16),
    Upper,
    /// A load or store of this many bytes, from the stack pointer or among the compressible eight.
    Memory(u16, u8),
    /// Through a register.
    Jump(u16),
    /// To a label; relaxation chooses it.
    Branch(u16),
}

impl Short {
    /// Whether, with this immediate, there is a compressed form that only the compressible eight can have.
    #[inline]
    pub(super) fn needs_compressible(self, imm: i64) -> bool {
        match self {
            Short::Pair(_) | Short::ShiftRight(_) | Short::Branch(_) => true,
            Short::AndImmediate => fits_signed(imm, 6),
            Short::Memory(_, bytes) => is_scaled(imm, 5, bytes),
            _ => false,
        }
    }
}

const C_ADDI: u32 = 0x0001;
const C_ADDIW: u32 = 0x2001;
const C_LI: u32 = 0x4001;
const C_LUI: u32 = 0x6001;
const C_ADDI16SP: u32 = 0x6101;
const C_ANDI: u32 = 0x8801;
const C_SLLI: u32 = 0x0002;
const C_MV: u32 = 0x8002;
const C_ADD: u32 = 0x9002;
/// Turns a load or store into its form that counts from the stack pointer.
const FROM_STACK: u32 = 0x0002;
const SP: u32 = 2;

/// The three-bit number of one of the compressible eight.
pub(super) fn narrow(register: u32) -> Option<u32> {
    (8..16).contains(&register).then(|| register - 8)
}

/// The compressed form of `word`, which is an instruction of `row` with the immediate `imm` and no relocation.
pub(super) fn compress(row: &Row, word: u32, imm: i64) -> Option<u16> {
    let [rd, rs1, rs2] = [Field::Rd, Field::Rs1, Field::Rs2].map(|field| word >> field as u32 & 31);
    let six_bits = |imm: i64| fits_signed(imm, 6).then(|| scatter(imm, 12, &[(5, 5)]) | scatter(imm, 6, &[(4, 0)]));
    // The input that is not also the result, if one is.
    let other =
        || if rd == rs1 { Some(rs2) } else { (rd == rs2 && row.facts.contains(Facts::COMMUTES)).then_some(rs1) };
    let half = match row.short {
        Short::Exactly(bits) => bits.into(),
        Short::Jump(bits) if rs1 != 0 => u32::from(bits) | rs1 << 7,
        Short::Memory(bits, bytes) if row.facts.contains(Facts::STORES) => store(bits.into(), bytes, rs2, rs1, imm)?,
        Short::Memory(bits, bytes) => load(bits.into(), bytes, rd, rs1, imm)?,
        Short::AddImmediate if word == row.bits => C_ADDI,
        _ if rd == 0 => return None,
        Short::Add if (rs1 == 0) != (rs2 == 0) => C_MV | rd << 7 | (rs1 | rs2) << 2,
        Short::Add => C_ADD | rd << 7 | other()? << 2,
        Short::Pair(bits) => u32::from(bits) | narrow(rd)? << 7 | narrow(other()?)? << 2,
        Short::AddImmediate | Short::AddWord if rs1 == 0 => C_LI | rd << 7 | six_bits(imm)?,
        Short::AddImmediate if imm == 0 => C_MV | rd << 7 | rs1 << 2,
        Short::AddImmediate if rd == rs1 && fits_signed(imm, 6) => C_ADDI | rd << 7 | six_bits(imm)?,
        Short::AddImmediate if rs1 == SP => add_to_stack_pointer(rd, imm)?,
        Short::AddWord if rd == rs1 => C_ADDIW | rd << 7 | six_bits(imm)?,
        Short::AndImmediate if rd == rs1 => C_ANDI | narrow(rd)? << 7 | six_bits(imm)?,
        Short::ShiftLeft if rd == rs1 && imm != 0 => C_SLLI | rd << 7 | six_bits(imm << 58 >> 58)?,
        Short::ShiftRight(bits) if rd == rs1 && imm != 0 => {
            u32::from(bits) | narrow(rd)? << 7 | six_bits(imm << 58 >> 58)?
        }
        Short::Upper if rd != SP && imm != 0 => C_LUI | rd << 7 | six_bits(imm << 44 >> 44)?,
        _ => return None,
    };
    Some(half as u16)
}

/// Whether `offset` is a number of `bits` bits without a sign, times `scale`.
fn is_scaled(offset: i64, bits: u32, scale: u8) -> bool {
    offset & !(((1 << bits) - 1) * i64::from(scale)) == 0
}

fn add_to_stack_pointer(rd: u32, imm: i64) -> Option<u32> {
    if rd == SP {
        let low = scatter(imm, 6, &[(4, 4), (6, 6), (8, 7), (5, 5)]);
        (fits_signed(imm, 10) && imm % 16 == 0).then(|| C_ADDI16SP | scatter(imm, 12, &[(9, 9)]) | low)
    } else {
        is_scaled(imm, 8, 4).then_some(scatter(imm, 12, &[(5, 4), (9, 6), (2, 2), (3, 3)]) | narrow(rd)? << 2)
    }
}

fn load(bits: u32, bytes: u8, rd: u32, base: u32, offset: i64) -> Option<u32> {
    const C_FLD: u32 = 0x2000;
    if base != SP {
        return among_eight(bits, bytes, rd, base, offset);
    }
    let low = scatter(offset, 6, if bytes == 4 { &[(4, 2), (7, 6)] } else { &[(4, 3), (8, 6)] });
    let allowed = is_scaled(offset, 6, bytes) && (rd != 0 || bits == C_FLD);
    allowed.then(|| bits | FROM_STACK | rd << 7 | scatter(offset, 12, &[(5, 5)]) | low)
}

fn store(bits: u32, bytes: u8, value: u32, base: u32, offset: i64) -> Option<u32> {
    if base != SP {
        return among_eight(bits, bytes, value, base, offset);
    }
    let fields = scatter(offset, 12, if bytes == 4 { &[(5, 2), (7, 6)] } else { &[(5, 3), (8, 6)] });
    is_scaled(offset, 6, bytes).then_some(bits | FROM_STACK | fields | value << 2)
}

fn among_eight(bits: u32, bytes: u8, data: u32, base: u32, offset: i64) -> Option<u32> {
    let registers = narrow(base)? << 7 | narrow(data)? << 2;
    let low = scatter(offset, 6, if bytes == 4 { &[(2, 2), (6, 6)] } else { &[(7, 6)] });
    is_scaled(offset, 5, bytes).then(|| bits | registers | scatter(offset, 12, &[(5, 3)]) | low)
}
