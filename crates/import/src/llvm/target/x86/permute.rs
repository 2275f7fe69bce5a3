//! AVX-512's moves of lanes by variable numbers and by masks. All vectors here have integer lanes.

use super::lanes::{as_lanes, bits_of, in_registers, pick, shuffle};
use super::rows;
use chordal_ir::{Build, Builder, Flags, IntCond, Op, Type, Value};

/// The lanes that `indices` number, counting through `sources` and ignoring the higher bits.
pub fn permute(builder: &mut Builder, sources: &[Value], indices: Value) -> Option<Value> {
    let ty = builder.ty(indices);
    let total = ty.lanes() * sources.len() as u32;
    // `vpermd` reaches a whole register, and `pshufb` 16 bytes.
    let unit = if bits_of(ty.element()) >= 32 && bits_of(ty) > 128 { Type::I32 } else { Type::I8 };
    let indices = indices_of_units(builder, indices, total, unit);
    let sources: Vec<_> = sources.iter().map(|&source| as_lanes(builder, source, unit)).collect();
    let units = in_registers(builder, &[indices], |builder, indices| look_up(builder, &sources, indices[0]))?;
    Some(builder.cast(Op::Bitcast, ty, units))
}

/// Turns the numbers of lanes, of which there are `total`, into those of their narrower parts.
fn indices_of_units(builder: &mut Builder, indices: Value, total: u32, unit: Type) -> Value {
    let parts = bits_of(builder.ty(indices).element()) / bits_of(unit);
    let in_range = builder.binary_imm(Op::And, indices, total - 1);
    let first = builder.binary_imm(Op::Shl, in_range, parts.ilog2());
    let mut all = first;
    for doubling in 0..parts.ilog2() {
        let next = builder.binary_imm(Op::Shl, all, bits_of(unit) << doubling);
        all = builder.binary(Op::Or, all, next);
    }
    let steps: u64 = (0..parts).map(|part| u64::from(part) << (part * bits_of(unit))).sum();
    let all = builder.binary_imm(Op::Or, all, steps);
    as_lanes(builder, all, unit)
}

/// Looks one register of indices up in each piece of the sources, and lets the higher bits choose among the answers.
fn look_up(builder: &mut Builder, sources: &[Value], indices: Value) -> Option<Value> {
    let ty = builder.ty(indices);
    let reach = if ty.element() == Type::I32 { 8 } else { 16 };
    let mut answers = Vec::new();
    for &source in sources {
        for start in (0..builder.ty(source).lanes()).step_by(reach as usize) {
            let piece = pick(builder, source, (0..ty.lanes()).map(|lane| start + lane % reach));
            answers.push(match ty.element() {
                Type::I32 => rows::apply(builder, "permd", &[indices, piece])?,
                _ => rows::apply(builder, "pshufb", &[piece, indices])?,
            });
        }
    }
    let mut bit = reach;
    while answers.len() > 1 {
        let is_odd = has_bit(builder, indices, bit);
        answers = answers.chunks(2).map(|pair| builder.select(is_odd, pair[1], pair[0])).collect();
        bit *= 2;
    }
    answers.pop()
}

fn has_bit(builder: &mut Builder, lanes: Value, bit: u32) -> Value {
    let alone = builder.binary_imm(Op::And, lanes, bit);
    builder.icmp_imm(IntCond::Eq, alone, bit)
}

/// `lanes` moved down by `distance` places, or up, with zeros behind.
fn slide(builder: &mut Builder, lanes: Value, distance: i32) -> Value {
    let ty = builder.ty(lanes);
    let (zero, count) = (builder.constant(ty, 0), ty.lanes());
    match u32::try_from(distance) {
        Ok(down) => shuffle(builder, lanes, zero, down..down + count),
        Err(_) => shuffle(builder, zero, lanes, (0..count).map(|lane| lane + count - distance.unsigned_abs())),
    }
}

/// In each lane of the type `ty`, how many lanes of `mask` are on up to and including that one.
fn running_count(builder: &mut Builder, ty: Type, mask: Value) -> Value {
    let mut counts = builder.convert(Op::ZExt, ty, mask);
    for step in 0..ty.lanes().ilog2() {
        let earlier = slide(builder, counts, -1 << step);
        counts = builder.binary(Op::Add, counts, earlier);
    }
    counts
}

/// Spreads the first lanes of `a` to where `mask` is on.
pub fn expand(builder: &mut Builder, a: Value, otherwise: Value, mask: Value) -> Option<Value> {
    let counts = running_count(builder, builder.ty(a), mask);
    let indices = builder.binary_imm(Op::Sub, counts, 1);
    let spread = permute(builder, &[a], indices)?;
    Some(builder.select(mask, spread, otherwise))
}

/// Packs the lanes of `a` whose `mask` is on at the start.
///
/// Each must move down by the number of gaps before it. Moving by each bit of that distance in turn, the lowest
/// first, never brings two to one place.
pub fn compress(builder: &mut Builder, a: Value, otherwise: Value, mask: Value) -> Value {
    let ty = builder.ty(a);
    let gaps = builder.not(mask);
    let distances = running_count(builder, ty, gaps);
    let kept = builder.convert(Op::SExt, ty, mask);
    let [mut packed, mut distances] = [a, distances].map(|lanes| builder.binary(Op::And, lanes, kept));
    for step in 0..ty.lanes().ilog2() {
        let moves = has_bit(builder, distances, 1 << step);
        let moves = builder.convert(Op::SExt, ty, moves);
        [packed, distances] = [packed, distances].map(|lanes| {
            let moving = builder.binary(Op::And, lanes, moves);
            let (staying, moved) = (builder.binary(Op::Xor, lanes, moving), slide(builder, moving, 1 << step));
            builder.binary(Op::Or, staying, moved)
        });
    }
    if otherwise == builder.constant(ty, 0) {
        return packed;
    }
    let bits = builder.cast(Op::Bitcast, Type::int(ty.lanes()), mask);
    let bits = builder.resize(Type::int(ty.lanes().max(32)), bits, false);
    let count = builder.unary(Op::Popcount, bits);
    let count = builder.resize(ty.element(), count, false);
    let places: Vec<_> = (0..ty.lanes()).map(|lane| builder.constant(ty.element(), lane.into())).collect();
    let (places, count) = (builder.op(Op::BuildVector, ty, Flags::empty(), &places, 0), builder.splat(ty, count));
    let is_filled = builder.icmp(IntCond::Ult, places, count);
    builder.select(is_filled, packed, otherwise)
}
