//! The intrinsics of AVX-512 that are no instruction of AVX2 on each half.
//!
//! They become plain IR and intrinsics of AVX2, which every processor with AVX-512 has. A later extension is used
//! only if the function names it: AVX512-VNNI, for one, does not imply AVX-VNNI.

use super::lanes::{as_lanes, bits_of, first_lane, shuffle, vector_of};
use super::{Call, arguments, permute, plain, rows, ternary};
use chordal_ir::{Build, Builder, Features, IntCond, Op, Type, Value};

/// An operation, and the type of its first argument.
#[derive(Clone, Copy, PartialEq)]
pub struct Named(Operation, Type);

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Ternary,
    Shift(Op, Count),
    /// The row of AVX-VNNI, the lanes that it multiplies, and the addition of their sums.
    DotProduct(&'static str, Type, Op),
    /// Adds the low 52 bits of a product, or the high ones.
    Product52 {
        is_high: bool,
    },
    PermuteOne,
    PermuteTwo,
    Compress,
    Expand,
    /// To lanes of this type.
    Narrow(Type, Saturation),
    AddMasks,
    /// Whether `a & b` is zero, or `!a & b`.
    TestMasks {
        inverts: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    Integer,
    LowBits,
    EachLane,
}

#[derive(Clone, Copy, PartialEq)]
enum Saturation {
    None,
    Signed,
    Unsigned,
}

/// `name` lacks `llvm.x86.avx512.`.
pub fn find(name: &str) -> Option<Named> {
    use Operation::*;
    let words: Vec<_> = name.split('.').collect();
    let (last, words) = words.split_last()?;
    match words {
        ["mask", "compress"] => return Some(Named(Compress, overload(last)?)),
        ["mask", "expand"] => return Some(Named(Expand, overload(last)?)),
        ["kadd"] => return Some(Named(AddMasks, mask(last)?)),
        [test @ ("ktestz" | "ktestc")] => return Some(Named(TestMasks { inverts: *test == "ktestc" }, mask(last)?)),
        _ => {}
    }
    let bits = ["128", "256", "512"].contains(last).then(|| last.parse().ok())??;
    let (operation, lane) = match *words {
        ["pternlog", lane @ ("d" | "q")] => (Ternary, integer(lane)?),
        ["psra", "q"] => (Shift(Op::AShr, Count::LowBits), Type::I64),
        ["psrai", "q"] => (Shift(Op::AShr, Count::Integer), Type::I64),
        [name @ ("psllv" | "psrlv" | "psrav"), lane @ "w"] | [name @ "psrav", lane @ "q"] => {
            (Shift(plain::shift(&name[..4])?, Count::EachLane), integer(lane)?)
        }
        ["vpdpbusd"] => (DotProduct("pdpbusd", Type::I8, Op::Add), Type::I32),
        ["vpdpbusds"] => (DotProduct("pdpbusds", Type::I8, Op::SAddSat), Type::I32),
        ["vpdpwssd"] => (DotProduct("pdpwssd", Type::I16, Op::Add), Type::I32),
        ["vpdpwssds"] => (DotProduct("pdpwssds", Type::I16, Op::SAddSat), Type::I32),
        [name @ ("vpmadd52l" | "vpmadd52h"), "uq"] => (Product52 { is_high: name.ends_with('h') }, Type::I64),
        ["permvar", lane] => (PermuteOne, lane_named(["qi", "hi", "si", "di", "sf", "df"], lane)?),
        ["vpermi2var", lane] => (PermuteTwo, lane_named(["qi", "hi", "d", "q", "ps", "pd"], lane)?),
        ["mask", name, lanes @ ("wb" | "db" | "qb" | "dw" | "qw" | "qd")] => {
            let saturation = match name {
                "pmov" => Saturation::None,
                "pmovs" => Saturation::Signed,
                "pmovus" => Saturation::Unsigned,
                _ => return None,
            };
            (Narrow(integer(&lanes[1..])?, saturation), integer(&lanes[..1])?)
        }
        _ => return None,
    };
    Some(Named(operation, vector_of(lane, bits)))
}

const LANES: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];

/// The one of [`LANES`] that has `name`'s position among `names`.
fn lane_named<const N: usize>(names: [&str; N], name: &str) -> Option<Type> {
    Some(LANES[names.iter().position(|&known| known == name)?])
}

fn integer(name: &str) -> Option<Type> {
    lane_named(["b", "w", "d", "q"], name)
}

fn mask(name: &str) -> Option<Type> {
    Type::vector(Type::I1, bits_of(integer(name)?))
}

/// The vector that a name such as `v64i8` gives.
fn overload(name: &str) -> Option<Type> {
    let (count, lane) = name.strip_prefix('v')?.split_at(name.find(['i', 'f'])? - 1);
    let ty = Type::vector(lane_named(["i8", "i16", "i32", "i64", "f32", "f64"], lane)?, count.parse().ok()?)?;
    matches!(bits_of(ty), 128 | 256 | 512).then_some(ty)
}

pub fn build(Named(operation, ty): Named, builder: &mut Builder, call: Call) -> Option<Value> {
    let (integers, truths) = (ty.integers(Type::I64), ty.with_element(Type::I1)?);
    let as_integers = |builder: &mut Builder, value| builder.cast(Op::Bitcast, integers, value);
    let result = match operation {
        Operation::Ternary => {
            let [a, b, c, table] = arguments(builder, call, [ty, ty, ty, Type::I32])?;
            ternary::build(builder, builder.function().constant(table)? as u8, [a, b, c])
        }
        Operation::Shift(op, count) => shift(builder, op, ty, count, call)?,
        Operation::DotProduct(row, lane, add) => {
            // Before LLVM 22 the factors had the type of the sums.
            let [sums, a, b] = arguments(builder, call, [ty; 3]).or_else(|| {
                let factors = vector_of(lane, bits_of(ty));
                arguments(builder, call, [ty, factors, factors])
            })?;
            let [a, b] = [a, b].map(|factor| as_lanes(builder, factor, lane));
            match builder.function().features.contains(Features::AVXVNNI) {
                true => rows::apply(builder, row, &[sums, a, b])?,
                false => dot_product(builder, add, sums, a, b)?,
            }
        }
        Operation::Product52 { is_high } => {
            let operands = arguments(builder, call, [ty; 3])?;
            match builder.function().features.contains(Features::AVXIFMA) {
                true => rows::apply(builder, if is_high { "pmadd52huq" } else { "pmadd52luq" }, &operands)?,
                false => product_52(builder, is_high, operands),
            }
        }
        Operation::PermuteOne => {
            let [a, indices] = arguments(builder, call, [ty, integers])?.map(|it| as_integers(builder, it));
            permute::permute(builder, &[a], indices)?
        }
        Operation::PermuteTwo => {
            let [a, indices, b] = arguments(builder, call, [ty, integers, ty])?.map(|it| as_integers(builder, it));
            permute::permute(builder, &[a, b], indices)?
        }
        Operation::Compress | Operation::Expand => {
            let [a, otherwise, mask] = arguments(builder, call, [ty, ty, truths])?;
            let [a, otherwise] = [a, otherwise].map(|it| as_integers(builder, it));
            match operation {
                Operation::Compress => permute::compress(builder, a, otherwise, mask),
                _ => permute::expand(builder, a, otherwise, mask)?,
            }
        }
        Operation::Narrow(lane, saturation) => return narrow(builder, ty, lane, saturation, call),
        Operation::AddMasks => {
            let [a, b] = arguments(builder, call, [ty; 2])?.map(|it| mask_bits(builder, it));
            builder.binary(Op::Add, a, b)
        }
        Operation::TestMasks { inverts } => {
            let [a, b] = arguments(builder, call, [ty; 2])?.map(|it| mask_bits(builder, it));
            let a = if inverts { builder.not(a) } else { a };
            let both = builder.binary(Op::And, a, b);
            let is_zero = builder.icmp_imm(IntCond::Eq, both, 0);
            return Some(builder.resize(Type::I32, is_zero, false));
        }
    };
    Some(builder.cast(Op::Bitcast, ty, result))
}

fn mask_bits(builder: &mut Builder, mask: Value) -> Value {
    builder.cast(Op::Bitcast, Type::int(builder.ty(mask).lanes()), mask)
}

/// A count of the lane's width or more shifts everything out.
fn shift(builder: &mut Builder, op: Op, ty: Type, count: Count, call: Call) -> Option<Value> {
    let count_type = match count {
        Count::Integer => Type::I32,
        Count::LowBits => vector_of(Type::I64, 128),
        Count::EachLane => ty,
    };
    let [a, mut counts] = arguments(builder, call, [ty, count_type])?;
    if count == Count::LowBits {
        counts = first_lane(builder, counts);
    }
    let last = bits_of(ty.element()) - 1;
    let mut in_range = builder.binary_imm(Op::UMin, counts, last);
    if count != Count::EachLane {
        in_range = builder.resize(ty.element(), in_range, false);
        in_range = builder.splat(ty, in_range);
    }
    let shifted = builder.binary(op, a, in_range);
    if op == Op::AShr {
        return Some(shifted);
    }
    let (is_beyond, zero) = (builder.icmp_imm(IntCond::Ugt, counts, last), builder.constant(ty, 0));
    Some(builder.select(is_beyond, zero, shifted))
}

/// Adds to each of `sums` the products of the lanes there: signed words, or unsigned bytes of `a` and signed of `b`.
fn dot_product(builder: &mut Builder, add: Op, sums: Value, a: Value, b: Value) -> Option<Value> {
    if builder.ty(a).element() == Type::I16 {
        let products = rows::apply(builder, "pmaddwd", &[a, b])?;
        if add == Op::Add {
            return Some(builder.binary(add, sums, products));
        }
        // The one sum that wraps is 2^31, which is then added in two steps.
        let wraps = builder.icmp_imm(IntCond::Eq, products, i32::MIN);
        let one = builder.convert(Op::ZExt, builder.ty(sums), wraps);
        let rest = builder.binary(Op::Sub, products, one);
        let sums = builder.binary(add, sums, rest);
        return Some(builder.binary(add, sums, one));
    }
    // `pmaddubsw` saturates, but not while the bytes of `a` have seven bits, or only the eighth.
    let ones = builder.constant(vector_of(Type::I16, bits_of(builder.ty(a))), 1);
    let [low, high] = [0x7f, 0x80].map(|bits| {
        let part = builder.binary_imm(Op::And, a, bits);
        let pairs = rows::apply(builder, "pmaddubsw", &[part, b])?;
        rows::apply(builder, "pmaddwd", &[pairs, ones])
    });
    let products = builder.binary(Op::Add, low?, high?);
    Some(builder.binary(add, sums, products))
}

/// Multiplies in halves of 26 bits, whose products `pmuludq` gives.
fn product_52(builder: &mut Builder, is_high: bool, [sums, a, b]: [Value; 3]) -> Value {
    const HALF: u32 = 26;
    let [[a_low, a_high], [b_low, b_high]] = [a, b].map(|factor| {
        let high = builder.binary_imm(Op::LShr, factor, HALF);
        [factor, high].map(|half| builder.binary_imm(Op::And, half, (1 << HALF) - 1))
    });
    let [low, first, second] =
        [(a_low, b_low), (a_low, b_high), (a_high, b_low)].map(|(a, b)| builder.binary(Op::Mul, a, b));
    let crossed = builder.binary(Op::Add, first, second);
    let half = if is_high {
        let carry = builder.binary_imm(Op::LShr, low, HALF);
        let middle = builder.binary(Op::Add, crossed, carry);
        let (high, carry) = (builder.binary(Op::Mul, a_high, b_high), builder.binary_imm(Op::LShr, middle, HALF));
        builder.binary(Op::Add, high, carry)
    } else {
        let middle = builder.binary_imm(Op::Shl, crossed, HALF);
        let whole = builder.binary(Op::Add, low, middle);
        builder.binary_imm(Op::And, whole, (1_i64 << (2 * HALF)) - 1)
    };
    builder.binary(Op::Add, sums, half)
}

/// Narrows the lanes that a mask, given as an integer, has on. Zeros fill the result up to 128 bits.
fn narrow(builder: &mut Builder, from: Type, lane: Type, saturation: Saturation, call: Call) -> Option<Value> {
    let (count, bits) = (from.lanes(), bits_of(lane));
    let to = vector_of(lane, (count * bits).max(128));
    let [mut a, otherwise, mask] = arguments(builder, call, [from, to, Type::int(count.max(8))])?;
    if saturation == Saturation::Signed {
        a = builder.binary_imm(Op::SMax, a, -1_i64 << (bits - 1));
        a = builder.binary_imm(Op::SMin, a, (1_i64 << (bits - 1)) - 1);
    } else if saturation == Saturation::Unsigned {
        a = builder.binary_imm(Op::UMin, a, (1_i64 << bits) - 1);
    }
    let narrowed = builder.convert(Op::Trunc, from.with_element(lane)?, a);
    let mask = builder.cast(Op::Bitcast, Type::vector(Type::I1, count.max(8))?, mask);
    let [otherwise, mask] = [otherwise, mask].map(|lanes| shuffle(builder, lanes, lanes, 0..count));
    let chosen = builder.select(mask, narrowed, otherwise);
    let zero = builder.constant(builder.ty(chosen), 0);
    Some(shuffle(builder, chosen, zero, (0..to.lanes()).map(|at| at.min(count))))
}
