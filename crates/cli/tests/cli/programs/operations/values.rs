//! Operands that sit on the boundaries where expansions go wrong: of words, signs, exponents and rounding.

use chordal_ir::Type;
use chordal_ir::eval::Bits;
use fastrand::Rng;

pub fn scalar(rng: &mut Rng, ty: Type) -> Bits {
    if ty.is_float() { float(rng, ty) } else { integer(rng, ty.int_bits()) }
}

pub fn integer(rng: &mut Rng, width: u32) -> Bits {
    let noise = Bits::from_limbs((0..width.div_ceil(64)).map(|_| rng.u64(..)));
    let edges = [0, 1, 2, 7, 8, 11, 24, 31, 32, 33, 53, 63, 64, 65, 113, 127, 128, width - 1, width, rng.u32(..=width)];
    let [low, high] = [(); 2].map(|()| edges[rng.usize(..edges.len())].min(width));
    let (shape, invert) = (rng.u32(..6), rng.u32(..3) == 0);
    Bits::from_fn(width, |at| {
        invert
            ^ match shape {
                0 => at < low,
                1 => at == low || at == high,
                2 => at == width - 1,
                3 => at < high && noise.bit(at),
                4 => at >= low.min(high) && at <= low.max(high),
                _ => noise.bit(at),
            }
    })
}

/// The widths of a float's exponent and of its fraction, without a stored leading one.
pub fn float_layout(ty: Type) -> (u32, u32) {
    match ty {
        Type::F16 => (5, 10),
        Type::F32 => (8, 23),
        Type::F64 => (11, 52),
        Type::F80 => (15, 63),
        _ => (15, 112),
    }
}

/// The bits that all quiet NaNs have set.
pub fn quiet_nan(ty: Type) -> u128 {
    (1 << (ty.bits(Type::I64) - 1)) - (1 << (float_layout(ty).1 - 1))
}

fn float(rng: &mut Rng, ty: Type) -> Bits {
    let (exponent_bits, fraction_bits) = float_layout(ty);
    let (bias, most) = ((1 << (exponent_bits - 1)) - 1, (1i32 << exponent_bits) - 1);
    let powers = [-most, -25, -15, -1, 0, 1, 7, 15, 16, 23, 30, 31, 32, 52, 62, 63, 64, 126, 127, 128, 199, bias, most];
    let power = if rng.bool() { powers[rng.usize(..powers.len())] } else { rng.i32(-3..12) };
    let exponent = (bias + power).clamp(0, most) as u128;
    let mut fraction = if rng.u32(..5) == 0 { 0 } else { integer(rng, fraction_bits).low() };
    if exponent == most as u128 && fraction != 0 {
        fraction |= 1 << (fraction_bits - 1);
    }
    let width = ty.bits(Type::I64);
    let stored_one = u128::from(ty == Type::F80 && exponent != 0) << fraction_bits;
    (u128::from(rng.u32(..3) == 0) << (width - 1) | exponent << (width - 1 - exponent_bits) | stored_one | fraction)
        .into()
}
