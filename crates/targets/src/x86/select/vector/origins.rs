//! Says of a node that only moves bytes where each of them comes from.
//!
//! Shuffles, splats, insertions, truncations and extensions with zeros are all alike in these terms, so one planner
//! finds their instructions, and one of them can be merged into the next.

use super::bits::{Bits, WHOLE, uniform};
use super::lane_width;
use chordal_ir::{Function, Op, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Any,
    Constant(u8),
    /// A byte of a vector or of a scalar.
    Byte(Value, u8),
}

/// By the position of a byte in the result.
#[derive(Clone, Copy)]
pub struct Origins(pub [Origin; WHOLE]);

impl Origins {
    /// Those of a result of `bytes` bytes. Where `origin` names an undefined or a constant value, that is looked into.
    pub fn new(function: &Function, bytes: usize, origin: impl Fn(usize) -> Origin) -> Origins {
        let mut origins = Origins(std::array::from_fn(|at| if at < bytes { origin(at) } else { Origin::Any }));
        for source in origins.sources() {
            if function[source].op == Op::Undef {
                origins.replace(source, |_| Origin::Any);
            } else if let Some(bits) = Bits::of(function, source) {
                origins.replace(source, |at| Origin::Constant(bits.0[at]));
            }
        }
        origins
    }

    /// The values that give bytes, in the order of their first.
    pub fn sources(&self) -> SmallVec<[Value; 4]> {
        let mut sources = SmallVec::new();
        for origin in self.0 {
            if let Origin::Byte(source, _) = origin
                && !sources.contains(&source)
            {
                sources.push(source);
            }
        }
        sources
    }

    /// Puts the origins of the bytes of `source` in the place of those bytes.
    pub fn replace(&mut self, source: Value, inner: impl Fn(usize) -> Origin) {
        for origin in &mut self.0 {
            if let Origin::Byte(value, at) = *origin
                && value == source
            {
                *origin = inner(at.into());
            }
        }
    }
}

/// The origins of a node's bytes among its operands, if it only moves bytes.
pub fn origins_of(function: &Function, value: Value) -> Option<Origins> {
    let (node, operands) = (&function[value], function.operands(value));
    let from = function.ty(*operands.first()?);
    if !node.ty.is_vector() && !from.is_vector() {
        return None;
    }
    let (bytes, lane) = (node.ty.bytes(function.word) as usize, lane_width(node.ty).bytes() as usize);
    let (from_lanes, from_lane) = (from.lanes() as usize, lane_width(from).bytes() as usize);
    let byte = |source: Value, at: usize| Origin::Byte(source, at as u8);
    let new = |origin: &dyn Fn(usize) -> Origin| Some(Origins::new(function, bytes, origin));
    // An index out of range may stand for any.
    let index = |operand: Value| function.constant(operand).map(|index| index as usize % from_lanes);
    match node.op {
        Op::Bitcast => new(&|at| byte(operands[0], at)),
        Op::Splat => new(&|at| byte(operands[0], at % lane)),
        Op::BuildVector => new(&|at| byte(operands[at / lane], at % lane)),
        Op::Shuffle => new(&|at| match function.constant(operands[2 + at / lane]).map(|index| index as usize) {
            Some(index) => byte(operands[index / from_lanes], index % from_lanes * lane + at % lane),
            None => Origin::Any,
        }),
        Op::ExtractLane => {
            let index = index(operands[1])?;
            new(&|at| byte(operands[0], index * lane + at))
        }
        Op::InsertLane => {
            let index = index(operands[2])?;
            new(&|at| if at / lane == index { byte(operands[1], at % lane) } else { byte(operands[0], at) })
        }
        Op::Trunc | Op::NarrowMask | Op::ZExt => new(&|at| match at % lane < from_lane {
            true => byte(operands[0], at / lane * from_lane + at % lane),
            false => Origin::Constant(0),
        }),
        Op::And => {
            let mask =
                Bits::of(function, operands[1]).filter(|mask| mask.0.iter().all(|byte| matches!(byte, 0 | 0xff)))?;
            new(&|at| if mask.0[at] == 0 { Origin::Constant(0) } else { byte(operands[0], at) })
        }
        Op::LShr => {
            let down = uniform(function, operands[1]).filter(|count| count % 8 == 0)? as usize / 8 % lane;
            new(&|at| if at % lane + down < lane { byte(operands[0], at + down) } else { Origin::Constant(0) })
        }
        Op::Rotl | Op::Rotr => {
            let count = uniform(function, operands[1]).filter(|count| count % 8 == 0)? as usize / 8 % lane;
            let down = if node.op == Op::Rotr { count } else { lane - count };
            new(&|at| byte(operands[0], at / lane * lane + (at + down) % lane))
        }
        _ => None,
    }
}
