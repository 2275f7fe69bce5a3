//! Finds instructions for a rearrangement of bytes. Seen as bytes, a shuffle may suit lanes of any size.

use crate::aarch64::select::inst;
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use chordal_mach::{Inst, Opcode};

/// For each byte of a result, the byte that it takes, counted through sources of 16 bytes; `None` if any will do.
pub(super) type Bytes = [Option<u8>; 16];

/// Among the sources of a second step, the result of the first.
pub(super) const EARLIER: u8 = u8::MAX;

const SIZES: [Size; 4] = [Size::D, Size::S, Size::H, Size::B];

/// For a lane of the result and the number of lanes, the lane of the two inputs that it gets.
type Pattern = fn(u8, u8) -> u8;

const PATTERNS: [(Opcode, Pattern); 6] = [
    (op::V_ZIP1, |at, lanes| at / 2 + at % 2 * lanes),
    (op::V_ZIP2, |at, lanes| (at + lanes) / 2 + at % 2 * lanes),
    (op::V_UZP1, |at, _| 2 * at),
    (op::V_UZP2, |at, _| 2 * at + 1),
    (op::V_TRN1, |at, lanes| at / 2 * 2 + at % 2 * lanes),
    (op::V_TRN2, |at, lanes| at / 2 * 2 + 1 + at % 2 * lanes),
];

/// The rows that reverse the lanes within groups, and the bytes of a group.
const REVERSALS: [(Opcode, u8); 3] = [(op::V_REV64, 8), (op::V_REV32, 4), (op::V_REV16, 2)];

/// One instruction, with the numbers of its sources.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// No instruction: the source is the result.
    Same(u8),
    Unary(Inst, u8),
    Binary(Inst, [u8; 2]),
    /// It changes the second source.
    Insert(Inst, [u8; 2]),
}

pub(super) fn from_fn(byte: impl Fn(u8) -> Option<u8>) -> Bytes {
    std::array::from_fn(|at| byte(at as u8))
}

fn defined(bytes: &Bytes) -> impl Iterator<Item = (u8, u8)> + '_ {
    (0..).zip(bytes).filter_map(|(at, &byte)| Some((at, byte?)))
}

/// The sources that an instruction's inputs must be, if `taken` gives the input and the byte of it for each position.
fn inputs(bytes: &Bytes, taken: impl Fn(u8) -> (usize, u8)) -> Option<[u8; 2]> {
    let mut sources = [None; 2];
    for (at, byte) in defined(bytes) {
        let (input, position) = taken(at);
        if position != byte % 16 || *sources[input].get_or_insert(byte / 16) != byte / 16 {
            return None;
        }
    }
    Some([sources[0].or(sources[1])?, sources[1].or(sources[0])?])
}

pub(super) fn in_one_step(bytes: &Bytes) -> Option<Step> {
    let (first_at, first) = defined(bytes).next()?;
    if let Some([source, _]) = inputs(bytes, |at| (0, at)) {
        return Some(Step::Same(source));
    }
    let is_short = bytes[8..].iter().all(Option::is_none);
    for size in SIZES {
        let (step, shape) = (size.bytes() as u8, size.shape().with_half(is_short && size != Size::D));
        let lane = first % 16 / step;
        if let Some([source, _]) = inputs(bytes, |at| (0, lane * step + at % step)) {
            return Some(Step::Unary(inst(op::V_DUP, shape.with_amount(lane.into())), source));
        }
        for (opcode, group) in REVERSALS.into_iter().filter(|&(_, group)| group > step) {
            if let Some([source, _]) = inputs(bytes, |at| (0, at ^ (group - step))) {
                return Some(Step::Unary(inst(opcode, shape), source));
            }
        }
    }
    for width in [8, 16].into_iter().filter(|&width| width == 16 || is_short) {
        for size in SIZES.into_iter().filter(|size| size.bytes() < u32::from(width)) {
            let (step, lanes) = (size.bytes() as u8, width / size.bytes() as u8);
            for (opcode, pattern) in PATTERNS {
                let taken = |at| {
                    let lane = pattern(at / step, lanes);
                    (usize::from(lane / lanes), lane % lanes * step + at % step)
                };
                if let Some(sources) = inputs(bytes, taken) {
                    return Some(Step::Binary(inst(opcode, size.shape().with_half(width == 8)), sources));
                }
            }
        }
        let start = (first % 16 + width - first_at) % width;
        if let Some(sources) = inputs(bytes, |at| (usize::from((at + start) / width), (at + start) % width)) {
            let shape = Size::B.shape().with_half(width == 8).with_amount(start.into());
            return Some(Step::Binary(inst(op::V_EXT, shape), sources));
        }
    }
    insertions(bytes).find_map(|(insert, source, rest)| {
        inputs(&rest, |at| (0, at)).map(|[kept, _]| Step::Insert(insert, [source, kept]))
    })
}

/// Any step, and then one that swaps the halves or puts in a lane.
pub(super) fn in_two_steps(bytes: &Bytes) -> Option<[Step; 2]> {
    if let Some(first) = in_one_step(&from_fn(|at| bytes[usize::from(at ^ 8)])) {
        return Some([first, Step::Binary(inst(op::V_EXT, Size::B.shape().with_amount(8)), [EARLIER; 2])]);
    }
    insertions(bytes)
        .find_map(|(insert, source, rest)| Some([in_one_step(&rest)?, Step::Insert(insert, [source, EARLIER])]))
}

/// Each lane that is a whole lane of a source: the instruction that puts it in, that source, and the other bytes.
fn insertions(bytes: &Bytes) -> impl Iterator<Item = (Inst, u8, Bytes)> + '_ {
    let lanes = SIZES.into_iter().flat_map(|size| (0..16 / size.bytes() as u8).map(move |lane| (size, lane)));
    lanes.filter_map(|(size, lane)| {
        let step = size.bytes() as u8;
        let only = |inside: bool| from_fn(|at| bytes[usize::from(at)].filter(|_| (at / step == lane) == inside));
        let own = only(true);
        let from = defined(&own).next()?.1 % 16 / step;
        let [source, _] = inputs(&own, |at| (0, from * step + at % step))?;
        Some((inst(op::V_INS, size.shape().with_amount(lane.into())).imm(from.into()), source, only(false)))
    })
}
