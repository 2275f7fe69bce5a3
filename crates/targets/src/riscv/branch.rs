//! The forms of branches and jumps, from two bytes to any distance. A branch that does not reach skips over a jump,
//! and a jump that does not reach goes through the scratch register.

use super::compress::{Short, narrow};
use super::encode::{far_jump, register, reject, scatter};
use super::regs::{SCRATCH, ZERO};
use super::row::Field;
use super::table::{self, J, JR, row_of};
use chordal_mach::{BranchForm, Class, EncodeError, Facts, RealInst, Sink};

/// A form whose last part starts `before` bytes into it, and has an offset of `bits` bits.
const fn form(bytes: u8, before: i64, bits: u32) -> BranchForm {
    BranchForm { bytes, reach: before - (1 << (bits - 1))..=before + (1 << (bits - 1)) - 2 }
}

/// An `auipc` pair reaches 2 KiB less far than 32 bits do; no function comes near either.
const FAR_BITS: u32 = 31;
const JAL_BITS: u32 = 21;
static JUMP: [BranchForm; 3] = [form(2, 0, 12), form(4, 0, JAL_BITS), form(8, 0, FAR_BITS)];
static BRANCH: [BranchForm; 3] = [form(4, 0, 13), form(8, 4, JAL_BITS), form(12, 4, FAR_BITS)];
static ZERO_TEST: [BranchForm; 4] = [form(2, 0, 9), form(4, 0, 13), form(6, 2, JAL_BITS), form(10, 2, FAR_BITS)];

/// What a form consists of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Compressed,
    Full,
    /// The opposite branch over a `j`.
    OverJump,
    /// A jump through the scratch register, after the opposite branch if there is a condition.
    Far,
}

/// The compressed form of a branch or jump, with zero for its distance.
fn compressed(inst: &RealInst) -> Option<u32> {
    let Short::Branch(bits) = row_of(inst.opcode).short else { return None };
    match inst.regs {
        _ if inst.opcode == J => Some(bits.into()),
        [tested, ZERO, ..] | [ZERO, tested, ..] => Some(u32::from(bits) | narrow(tested.0.into())? << 7),
        _ => None,
    }
}

pub(super) fn forms(inst: &RealInst) -> &'static [BranchForm] {
    if inst.opcode == J {
        &JUMP
    } else if !row_of(inst.opcode).facts.contains(Facts::BRANCH) {
        &[]
    } else if compressed(inst).is_some() {
        &ZERO_TEST
    } else {
        &BRANCH
    }
}

pub(super) fn shape(inst: &RealInst, form: usize) -> Shape {
    match (forms(inst).len() - 1 - form, forms(inst)[form].bytes) {
        (0, _) => Shape::Far,
        (_, 2) => Shape::Compressed,
        (_, 4) => Shape::Full,
        _ => Shape::OverJump,
    }
}

pub(super) fn encode(inst: &RealInst, form: usize, distance: i64, sink: &mut Sink) -> Result<(), EncodeError> {
    let BranchForm { bytes, reach } = &forms(inst)[form];
    if !reach.contains(&distance) || distance % 2 != 0 {
        return Err(reject(row_of(inst.opcode), format!("it cannot reach {distance} bytes away")));
    }
    let shape = shape(inst, form);
    if matches!(shape, Shape::Compressed | Shape::Full) {
        return single(inst, shape == Shape::Compressed, distance, sink);
    }
    let start = sink.bytes.len();
    if inst.opcode != J {
        let opposite = RealInst { opcode: table::negated(inst.opcode), ..*inst };
        single(&opposite, true, (*bytes).into(), sink)?;
    }
    let rest = distance - (sink.bytes.len() - start) as i64;
    if shape == Shape::Far {
        far_jump(row_of(JR).bits, SCRATCH, rest, sink);
        return Ok(());
    }
    single(&RealInst::new(J, &[]), false, rest, sink)
}

/// One instruction, whose distance is known to fit.
fn single(inst: &RealInst, compress: bool, distance: i64, sink: &mut Sink) -> Result<(), EncodeError> {
    let row = row_of(inst.opcode);
    match (compressed(inst).filter(|_| compress), inst.opcode == J) {
        (Some(half), true) => {
            let runs = [(11, 11), (4, 4), (9, 8), (10, 10), (6, 6), (7, 7), (3, 1), (5, 5)];
            sink.put(((half | scatter(distance, 12, &runs)) as u16).to_le_bytes());
        }
        (Some(half), false) => {
            let offset = scatter(distance, 12, &[(8, 8), (4, 3)]) | scatter(distance, 6, &[(7, 6), (2, 1), (5, 5)]);
            sink.put(((half | offset) as u16).to_le_bytes());
        }
        (None, true) => {
            sink.put((row.bits | scatter(distance, 31, &[(20, 20), (10, 1), (11, 11), (19, 12)])).to_le_bytes());
        }
        (None, false) => {
            let offset = scatter(distance, 31, &[(12, 12), (10, 5)]) | scatter(distance, 11, &[(4, 1), (11, 11)]);
            let first = register(row, inst.regs[0], Class::Int, Field::Rs1)?;
            let second = register(row, inst.regs[1], Class::Int, Field::Rs2)?;
            sink.put((row.bits | offset | first | second).to_le_bytes());
        }
    }
    Ok(())
}
