//! Short ways to build vectors from the lanes of others.

use chordal_ir::{Build, Builder, Flags, Op, Type, Value};

/// The vector of `bits` bits with these lanes.
pub fn vector_of(lane: Type, bits: u32) -> Type {
    Type::vector(lane, bits / bits_of(lane)).expect("a register holds whole lanes")
}

/// The width of a type that has no pointers.
pub fn bits_of(ty: Type) -> u32 {
    ty.bits(Type::I64)
}

/// The bits of `value`, as lanes of another type.
pub fn as_lanes(builder: &mut Builder, value: Value, lane: Type) -> Value {
    builder.cast(Op::Bitcast, vector_of(lane, bits_of(builder.ty(value))), value)
}

/// The lanes that `indices` number, counting through `a` and then `b`.
pub fn shuffle(builder: &mut Builder, a: Value, b: Value, indices: impl IntoIterator<Item = u32>) -> Value {
    let mut operands = vec![a, b];
    operands.extend(indices.into_iter().map(|index| builder.constant(Type::I32, index.into())));
    let ty = Type::vector(builder.ty(a).element(), operands.len() as u32 - 2).expect("there are some lanes");
    builder.op(Op::Shuffle, ty, Flags::empty(), &operands, 0)
}

/// [`shuffle`] of one vector.
pub fn pick(builder: &mut Builder, a: Value, indices: impl IntoIterator<Item = u32>) -> Value {
    let unused = builder.undef(builder.ty(a));
    shuffle(builder, a, unused, indices)
}

pub fn join(builder: &mut Builder, low: Value, high: Value) -> Value {
    shuffle(builder, low, high, 0..2 * builder.ty(low).lanes())
}

pub fn first_lane(builder: &mut Builder, vector: Value) -> Value {
    let first = builder.constant(Type::I32, 0);
    builder.op(Op::ExtractLane, builder.ty(vector).element(), Flags::empty(), &[vector, first], 0)
}

/// Applies `operation` to `operands`, or to their halves if some have 512 bits. Shorter operands serve both halves.
pub fn in_registers(
    builder: &mut Builder,
    operands: &[Value],
    mut operation: impl FnMut(&mut Builder, &[Value]) -> Option<Value>,
) -> Option<Value> {
    let is_long = |builder: &Builder, operand: Value| bits_of(builder.ty(operand)) == 512;
    if !operands.iter().any(|&operand| is_long(builder, operand)) {
        return operation(builder, operands);
    }
    let mut on_half = |half: u32| {
        let mut halves = operands.to_vec();
        for operand in &mut halves {
            if is_long(builder, *operand) {
                let lanes = builder.ty(*operand).lanes() / 2;
                *operand = pick(builder, *operand, half * lanes..(half + 1) * lanes);
            }
        }
        operation(builder, &halves)
    };
    let (low, high) = (on_half(0)?, on_half(1)?);
    Some(join(builder, low, high))
}
