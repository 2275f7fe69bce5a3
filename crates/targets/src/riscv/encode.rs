//! From a row and its operands to bytes. An operand that does not fit is an error, and is never masked.

use super::compress::compress;
use super::regs::{FLOATS, INTS};
use super::row::{Arg, Field, Order, Reference, Rounding, Row};
use super::table::{AUIPC, row_of};
use chordal_mach::{Anchor, Class, EncodeError, RealInst, Reg, RelocKind, Sink};

#[inline]
pub(super) fn fits_signed(value: i64, bits: u32) -> bool {
    value << (64 - bits) >> (64 - bits) == value
}

/// Whether `value` can be the immediate or the offset of an instruction.
#[inline]
pub(super) fn is_immediate(value: i64) -> bool {
    fits_signed(value, 12)
}

/// Lays runs of the bits of `value`, each given as (highest, lowest), side by side from bit `top` downwards.
#[inline]
pub(super) fn scatter(value: i64, top: u32, runs: &[(u32, u32)]) -> u32 {
    let (mut word, mut end) = (0, top + 1);
    for &(high, low) in runs {
        let width = high - low + 1;
        end -= width;
        word |= ((value >> low) as u32 & ((1 << width) - 1)) << end;
    }
    word
}

pub(super) fn reject(row: &Row, problem: String) -> EncodeError {
    EncodeError { instruction: row.mnemonic, problem }
}

/// The number of `reg`, in its field.
pub(super) fn register(row: &Row, reg: Reg, class: Class, field: Field) -> Result<u32, EncodeError> {
    let members = if class == Class::Int { INTS } else { FLOATS };
    if reg.0 >= 64 || !members.contains(reg) {
        return Err(reject(row, format!("register {} is not of the class {class:?}", reg.0)));
    }
    Ok(u32::from(reg.0 & 31) << field as u32)
}

/// An `auipc` into `through`, and the `jalr` from there whose other bits are `jalr`, that lead `distance` bytes away.
pub(super) fn far_jump(jalr: u32, through: Reg, distance: i64, sink: &mut Sink) {
    let through = u32::from(through.0);
    let upper = scatter(distance + 0x800, 31, &[(31, 12)]);
    sink.put((row_of(AUIPC).bits | through << Field::Rd as u32 | upper).to_le_bytes());
    sink.put((jalr | through << Field::Rs1 as u32 | scatter(distance, 31, &[(11, 0)])).to_le_bytes());
}

pub(super) fn encode(inst: &RealInst, sink: &mut Sink) -> Result<(), EncodeError> {
    let row = row_of(inst.opcode);
    if row.mnemonic.is_empty() {
        return Err(reject(row, "it stands for a sequence, and must be expanded first".to_owned()));
    }
    let mut regs = inst.regs.iter();
    let mut next = |class, field| register(row, *regs.next().expect("a row has at most four registers"), class, field);
    let checked = |fits: bool| match fits {
        true => Ok(inst.imm),
        false => Err(reject(row, format!("{} does not fit in its immediate", inst.imm))),
    };
    let bad_aux = || reject(row, format!("{} is not one of its variants", inst.aux));
    let (mut word, mut imm) = (row.bits, 0);
    for &arg in row.args {
        word |= match arg {
            Arg::Reg(class, field) => next(class, field)?,
            Arg::FloatTwice => {
                let source = next(Class::Float, Field::Rs1)?;
                source | source << (Field::Rs2 as u32 - Field::Rs1 as u32)
            }
            Arg::Immediate | Arg::Upper | Arg::LoadAddress | Arg::StoreAddress => {
                if inst.anchor != Anchor::None {
                    let reference = Reference::ALL.get(inst.aux as usize).ok_or_else(bad_aux)?;
                    sink.relocate(reference.part(arg).1, inst.anchor, inst.disp.into());
                } else {
                    imm = checked(if arg == Arg::Upper { inst.imm >> 20 == 0 } else { is_immediate(inst.imm) })?;
                }
                match arg {
                    Arg::Upper => scatter(imm, 31, &[(19, 0)]),
                    Arg::Immediate => scatter(imm, 31, &[(11, 0)]),
                    Arg::LoadAddress => scatter(imm, 31, &[(11, 0)]) | next(Class::Int, Field::Rs1)?,
                    _ => scatter(imm, 31, &[(11, 5)]) | scatter(imm, 11, &[(4, 0)]) | next(Class::Int, Field::Rs1)?,
                }
            }
            Arg::Shift(bits) => {
                imm = checked(inst.imm >> bits == 0)?;
                (imm as u32) << 20
            }
            Arg::FenceSets => (checked(inst.imm >> 8 == 0 && inst.imm & 15 != 0 && inst.imm >> 4 != 0)? as u32) << 20,
            Arg::AtomicAddress if inst.aux > Order::ACQUIRE | Order::RELEASE => return Err(bad_aux()),
            Arg::AtomicAddress => inst.aux << 25 | next(Class::Int, Field::Rs1)?,
            Arg::Rounding => Rounding::ALL.get(inst.aux as usize).ok_or_else(bad_aux)?.bits() << 12,
            Arg::Callee(through) => {
                sink.relocate(RelocKind::RiscvCall, inst.anchor, inst.disp.into());
                far_jump(word, Reg(through), 0, sink);
                return Ok(());
            }
            Arg::Label => return Err(reject(row, "a branch needs its distance".to_owned())),
        };
    }
    match compress(row, word, imm).filter(|_| inst.anchor == Anchor::None) {
        Some(half) => sink.put(half.to_le_bytes()),
        None => sink.put(word.to_le_bytes()),
    }
    Ok(())
}
