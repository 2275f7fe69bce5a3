//! The intrinsics up to AVX2 that plain IR can say, always or for some operands.

use super::lanes::{bits_of, first_lane, vector_of};
use super::{Call, arguments, rows};
use chordal_ir::{Access, Build, Builder, FloatCond, IntCond, Op, Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    /// An operation on two vectors of 16-bit lanes, with this many bits.
    OnWords(Op, u32),
    /// The top bit of each lane of this type, in a vector of this many bits.
    SignBits(Type, u32),
    UnalignedLoad(u32),
    CompareFirstLanes(FloatCond, Type),
    /// The result at this position of a row that compares strings.
    OfStrings(&'static str, usize),
}

pub fn find(name: &str) -> Option<Named> {
    Some(match name {
        "sse2.pmulh.w" => Named::OnWords(Op::SMulHigh, 128),
        "avx2.pmulh.w" => Named::OnWords(Op::SMulHigh, 256),
        "avx512.pmulh.w.512" => Named::OnWords(Op::SMulHigh, 512),
        "sse2.pmulhu.w" => Named::OnWords(Op::UMulHigh, 128),
        "avx2.pmulhu.w" => Named::OnWords(Op::UMulHigh, 256),
        "avx512.pmulhu.w.512" => Named::OnWords(Op::UMulHigh, 512),
        "sse.movmsk.ps" => Named::SignBits(Type::F32, 128),
        "avx.movmsk.ps.256" => Named::SignBits(Type::F32, 256),
        "sse2.movmsk.pd" => Named::SignBits(Type::F64, 128),
        "avx.movmsk.pd.256" => Named::SignBits(Type::F64, 256),
        "sse2.pmovmskb.128" => Named::SignBits(Type::I8, 128),
        "avx2.pmovmskb" => Named::SignBits(Type::I8, 256),
        "sse3.ldu.dq" => Named::UnalignedLoad(128),
        "avx.ldu.dq.256" => Named::UnalignedLoad(256),
        _ => return comparison(name).or_else(|| of_strings(name)),
    })
}

/// Such as `sse.ucomieq.ss`. Those without the `u` differ only in the exception that a quiet NaN raises.
fn comparison(name: &str) -> Option<Named> {
    let (test, lane) = match name.split('.').collect::<Vec<_>>()[..] {
        ["sse", test, "ss"] => (test, Type::F32),
        ["sse2", test, "sd"] => (test, Type::F64),
        _ => return None,
    };
    let cond = match test.strip_prefix('u').unwrap_or(test) {
        "comieq" => FloatCond::EQUAL,
        "comineq" => FloatCond::EQUAL.complement(),
        "comilt" => FloatCond::LESS,
        "comile" => FloatCond::LESS | FloatCond::EQUAL,
        "comigt" => FloatCond::GREATER,
        "comige" => FloatCond::GREATER | FloatCond::EQUAL,
        _ => return None,
    };
    Some(Named::CompareFirstLanes(cond, lane))
}

/// Such as `sse42.pcmpistriz128`. All that ask about the same strings share one node.
fn of_strings(name: &str) -> Option<Named> {
    let name = name.strip_prefix("sse42.")?.strip_suffix("128")?;
    ["pcmpistri", "pcmpestri"].into_iter().find_map(|row| {
        let flag = name.strip_prefix(row)?;
        Some(Named::OfStrings(row, ["", "a", "c", "o", "s", "z"].iter().position(|&known| known == flag)?))
    })
}

pub fn build(named: Named, builder: &mut Builder, call: Call) -> Option<Value> {
    Some(match named {
        Named::OnWords(op, bits) => {
            let [a, b] = arguments(builder, call, [vector_of(Type::I16, bits); 2])?;
            builder.binary(op, a, b)
        }
        Named::SignBits(lane, bits) => {
            let [a] = arguments(builder, call, [vector_of(lane, bits)])?;
            let integers = builder.cast(Op::Bitcast, vector_of(Type::int(bits_of(lane)), bits), a);
            let signs = builder.icmp_imm(IntCond::Slt, integers, 0);
            let bits = builder.cast(Op::Bitcast, Type::int(builder.ty(signs).lanes()), signs);
            builder.resize(Type::I32, bits, false)
        }
        Named::UnalignedLoad(bits) => {
            let [address] = arguments(builder, call, [Type::PTR])?;
            builder.load(vector_of(Type::I8, bits), address, Access::aligned(1))
        }
        Named::CompareFirstLanes(cond, lane) => {
            let [a, b] = arguments(builder, call, [vector_of(lane, 128); 2])?.map(|it| first_lane(builder, it));
            let holds = builder.fcmp(cond, a, b);
            builder.resize(Type::I32, holds, false)
        }
        Named::OfStrings(row, at) => {
            let result = rows::results(rows::Named::of_row(row), builder, call.arguments)?[at];
            builder.resize(Type::I32, result, false)
        }
    })
}

/// The plain operation that does what the row `name` does with these operands, if there is one.
pub fn in_place_of(name: &str, builder: &mut Builder, operands: &[Value]) -> Option<Value> {
    let &[a, b] = operands else { return None };
    let constant = builder.function().constant(b)?;
    if matches!(name, "roundps" | "roundpd") {
        // With the next bit set, it rounds as the processor has been told to.
        let op = *[Op::RoundEven, Op::Floor, Op::Ceil, Op::FTrunc].get(constant as usize & 0b111)?;
        return Some(builder.unary(op, a));
    }
    let (ty, op) = (builder.ty(a), shift(name.get(..5)?.strip_suffix('i')?)?);
    let last = u64::from(bits_of(ty.element()) - 1);
    if constant > last && op != Op::AShr {
        return Some(builder.constant(ty, 0));
    }
    Some(builder.binary_imm(op, a, constant.min(last)))
}

/// The shift that the start of a mnemonic names.
pub fn shift(name: &str) -> Option<Op> {
    match name {
        "psll" => Some(Op::Shl),
        "psrl" => Some(Op::LShr),
        "psra" => Some(Op::AShr),
        _ => None,
    }
}
