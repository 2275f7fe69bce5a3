//! The bits of a vector register, as the selector reasons about them.

use crate::x86::modifiers::Width;
use chordal_ir::{Function, Op, Value};

/// The bytes of an SSE register, and of an AVX register.
pub const HALF: usize = 16;
pub const WHOLE: usize = 32;

/// The bytes of an AVX register, the lowest first. Those of a shorter constant are repeated to fill it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits(pub [u8; WHOLE]);

impl Bits {
    pub const ZERO: Bits = Bits([0; WHOLE]);
    pub const ONES: Bits = Bits([u8::MAX; WHOLE]);

    pub fn from_bytes(byte: impl FnMut(usize) -> u8) -> Bits {
        Bits(std::array::from_fn(byte))
    }

    pub fn from_lanes(width: Width, lane: impl Fn(usize) -> u64) -> Bits {
        let bytes = width.bytes() as usize;
        Bits::from_bytes(|at| lane(at / bytes).to_le_bytes()[at % bytes])
    }

    pub fn splat(width: Width, lane: u64) -> Bits {
        Bits::from_lanes(width, |_| lane)
    }

    /// Those of a constant vector or scalar. An undefined lane is like the first defined one.
    pub fn of(function: &Function, value: Value) -> Option<Bits> {
        let node = &function[value];
        let width = Width::of_bytes(node.ty.element().bytes(function.word));
        match node.op {
            // i686 spells lanes of 64 bits in halves.
            Op::Bitcast if function[node.a()].op == Op::BuildVector => Bits::of(function, node.a()),
            Op::Const => Some(Bits::splat(width, node.bits())),
            Op::BuildVector => {
                let lanes = function.operands(value);
                if !lanes.iter().all(|&lane| matches!(function[lane].op, Op::Const | Op::Undef)) {
                    return None;
                }
                let first = lanes.iter().find_map(|&lane| function.constant(lane)).unwrap_or(0);
                Some(Bits::from_lanes(width, |at| function.constant(lanes[at % lanes.len()]).unwrap_or(first)))
            }
            _ => None,
        }
    }

    pub fn lane(&self, width: Width, at: usize) -> u64 {
        let bytes = width.bytes() as usize;
        self.0[at * bytes..][..bytes].iter().rev().fold(0, |lane, &byte| lane << 8 | u64::from(byte))
    }

    /// The lanes among the first `bytes` bytes.
    pub fn lanes(&self, width: Width, bytes: usize) -> impl Iterator<Item = u64> {
        (0..bytes / width.bytes() as usize).map(move |at| self.lane(width, at))
    }

    /// Whether the first `bytes` bytes repeat with this period.
    pub fn repeats(&self, period: usize, bytes: usize) -> bool {
        self.0[period..bytes] == self.0[..bytes - period]
    }

    /// What every lane holds, if all hold the same.
    pub fn uniform(&self, width: Width) -> Option<u64> {
        self.repeats(width.bytes() as usize, WHOLE).then(|| self.lane(width, 0))
    }

    pub fn zip(self, other: Bits, combine: impl Fn(u8, u8) -> u8) -> Bits {
        Bits::from_bytes(|at| combine(self.0[at], other.0[at]))
    }
}

/// The constant that every lane of a vector holds.
pub fn uniform(function: &Function, value: Value) -> Option<u64> {
    Bits::of(function, value)?.uniform(super::lane_width(function.ty(value)))
}
