//! What is evident of a vector's lanes from the few nodes above it. Many instructions are for lanes whose upper bits
//! hold nothing, which IR says by masks, shifts and extensions around a wider operation.

use super::bits::{Bits, uniform};
use super::lane_width;
use super::origins::{Origin, origins_of};
use crate::x86::modifiers::Width;
use chordal_ir::{Function, Op, Value};
use std::ops::RangeInclusive;

/// How many nodes up an analysis looks.
const DEPTH: u32 = 5;

/// Bounds on signed lanes.
type Range = RangeInclusive<i64>;

/// The values of a signed or an unsigned integer of fewer than 64 bits.
pub fn values_of(width: Width, is_signed: bool) -> Range {
    if is_signed { signed(width) } else { 0..=(1 << width.bits()) - 1 }
}

fn signed(width: Width) -> Range {
    i64::MIN >> (64 - width.bits())..=i64::MAX >> (64 - width.bits())
}

/// Whether the lanes of `value`, when it is cut into lanes of this width, all lie within `bounds`.
pub fn is_within(function: &Function, value: Value, width: Width, bounds: Range) -> bool {
    let range = range(function, value, width, DEPTH);
    bounds.start() <= range.start() && range.end() <= bounds.end()
}

fn range(function: &Function, value: Value, width: Width, depth: u32) -> Range {
    let (node, bytes) = (&function[value], function.ty(value).bytes(function.word) as usize);
    if let Some(bits) = Bits::of(function, value) {
        let lanes = || bits.lanes(width, bytes).map(|lane| width.sign_extend(lane as i64));
        return lanes().min().unwrap_or(i64::MIN)..=lanes().max().unwrap_or(i64::MAX);
    }
    if depth == 0 || !node.ty.is_vector() {
        return signed(width);
    }
    let of = |operand| range(function, operand, width, depth - 1).into_inner();
    let is_own = lane_width(node.ty) == width;
    let (least, most) = match node.op {
        Op::Bitcast => of(node.a()),
        Op::ICmpMask | Op::FCmpMask | Op::NarrowMask if width <= lane_width(node.ty) => (-1, 0),
        Op::SExt if is_own => range(function, node.a(), lane_width(function.ty(node.a())), depth - 1).into_inner(),
        Op::AShr if let Some(count) = uniform(function, node.b()).filter(|&count| is_own && count < 64) => {
            let (least, most) = of(node.a());
            (least >> count, most >> count)
        }
        Op::SMin | Op::SMax if is_own => {
            let (a, b, pick) = (of(node.a()), of(node.b()), if node.op == Op::SMin { i64::min } else { i64::max });
            (pick(a.0, b.0), pick(a.1, b.1))
        }
        Op::UMin
            if let (0.., most) = of(node.b())
                && is_own =>
        {
            (0, most)
        }
        Op::Add | Op::Sub | Op::Mul if is_own => {
            let (a, b) = (of(node.a()), of(node.b()));
            let apply = |(a, b): (i64, i64)| match node.op {
                Op::Add => i128::from(a) + i128::from(b),
                Op::Sub => i128::from(a) - i128::from(b),
                _ => i128::from(a) * i128::from(b),
            };
            let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(apply);
            let fits = |corner: &i128| i64::try_from(*corner).is_ok_and(|corner| signed(width).contains(&corner));
            if !corners.iter().all(fits) {
                return signed(width);
            }
            let corners = corners.map(|corner| corner as i64);
            (corners.into_iter().fold(i64::MAX, i64::min), corners.into_iter().fold(i64::MIN, i64::max))
        }
        _ => {
            let most = maybe_set(function, value, depth).lanes(width, bytes).max().unwrap_or(u64::MAX);
            return if most >> (width.bits() - 1) == 0 { 0..=most as i64 } else { signed(width) };
        }
    };
    least..=most
}

/// The bits that are not known to be clear.
fn maybe_set(function: &Function, value: Value, depth: u32) -> Bits {
    if let Some(bits) = Bits::of(function, value) {
        return bits;
    }
    let (node, width) = (&function[value], lane_width(function.ty(value)));
    let of = |operand| maybe_set(function, operand, depth - 1);
    match node.op {
        _ if depth == 0 => Bits::ONES,
        Op::And => of(node.a()).zip(of(node.b()), |a, b| a & b),
        Op::Or | Op::Xor => of(node.a()).zip(of(node.b()), |a, b| a | b),
        Op::LShr | Op::Shl if let Some(count) = uniform(function, node.b()).filter(|&it| it < width.bits().into()) => {
            let bits = of(node.a());
            let shift = |lane: u64| if node.op == Op::LShr { lane >> count } else { lane << count };
            Bits::from_lanes(width, |at| shift(bits.lane(width, at)))
        }
        Op::ZExt if !node.ty.is_vector() => {
            Bits::splat(width, u64::MAX >> (64 - function.ty(node.a()).bits(function.word)))
        }
        Op::SMin | Op::SMax | Op::UMin | Op::Add | Op::Mul if node.ty.is_vector() => {
            match range(function, value, width, depth - 1).into_inner() {
                (0.., most) => Bits::splat(width, u64::MAX.unbounded_shr(most.leading_zeros())),
                _ => Bits::ONES,
            }
        }
        _ => {
            let Some(origins) = origins_of(function, value) else { return Bits::ONES };
            let sources = origins.sources();
            // Many scalars would make the search too wide.
            let known: Vec<Bits> = sources.iter().take(2).map(|&source| of(source)).collect();
            Bits::from_bytes(|at| match origins.0[at] {
                Origin::Constant(byte) => byte,
                Origin::Byte(source, at) => {
                    let mut pairs = sources.iter().zip(&known);
                    pairs.find(|(known, _)| **known == source).map_or(u8::MAX, |(_, bits)| bits.0[usize::from(at)])
                }
                Origin::Any => u8::MAX,
            })
        }
    }
}

/// The simplest vector that agrees with `value` in the lower half of each lane of this width.
pub fn with_same_lower_halves(function: &Function, value: Value, width: Width) -> Value {
    let (lane, bytes) = (width.bytes() as usize, function.ty(value).bytes(function.word) as usize);
    let mut wanted = (0..bytes).filter(|at| at % lane < lane / 2);
    let node = &function[value];
    let is_shift_by_half = |shift: Value| {
        lane_width(function.ty(shift)) == width
            && uniform(function, function[shift].b()) == Some((width.bits() / 2).into())
    };
    let inner = match node.op {
        Op::Bitcast if function.ty(node.a()).is_vector() => {
            let inner = with_same_lower_halves(function, node.a(), width);
            return if inner == node.a() { value } else { inner };
        }
        Op::And if Bits::of(function, node.b()).is_some_and(|mask| wanted.all(|at| mask.0[at] == u8::MAX)) => node.a(),
        Op::AShr | Op::LShr
            if function[node.a()].op == Op::Shl && is_shift_by_half(value) && is_shift_by_half(node.a()) =>
        {
            function[node.a()].a()
        }
        Op::Shuffle if let Some(origins) = origins_of(function, value) => {
            let keeps = |source| wanted.clone().all(|at| origins.0[at] == Origin::Byte(source, at as u8));
            let Some(source) = origins.sources().into_iter().find(|&source| keeps(source)) else { return value };
            source
        }
        _ => return value,
    };
    with_same_lower_halves(function, inner, width)
}

/// The vector that `value` is a clamping of, if its lanes have this width and just these bounds.
pub fn unclamped(function: &Function, value: Value, width: Width, bounds: Range) -> Option<Value> {
    let bounded_by = |value: Value, op: Op, bound: i64| {
        let node = &function[value];
        let is_it = node.op == op && node.ty.is_vector() && lane_width(node.ty) == width;
        (is_it && uniform(function, node.b()).map(|lane| width.sign_extend(lane as i64)) == Some(bound))
            .then(|| node.a())
    };
    let (least, most) = bounds.clone().into_inner();
    match function[value].op {
        Op::Bitcast => unclamped(function, function[value].a(), width, bounds),
        Op::SMax => bounded_by(bounded_by(value, Op::SMax, least)?, Op::SMin, most),
        op @ (Op::SMin | Op::UMin) if op == Op::SMin || least == 0 => {
            bounded_by(bounded_by(value, op, most)?, Op::SMax, least)
        }
        _ => None,
    }
}
