//! Constant evaluation against Rust's own arithmetic.

use chordal_ir::eval::{Bits, eval};
use chordal_ir::{IntCond, Node, Op, Type, Value};

fn apply(op: Op, from: Type, to: Type, operands: &[u128]) -> Option<u128> {
    let operands: Vec<_> = operands[..op.arity().unwrap()].iter().map(|&bits| Bits::from(bits)).collect();
    let node = Node::new(op, to, &vec![Value(0); operands.len()], 0);
    eval(&node, from, Type::I64, &operands).ok().map(|bits| bits.low())
}

macro_rules! check_integers {
    ($rng:ident, $($unsigned:ty, $signed:ty;)*) => {$(for _ in 0..2000 {
        let bits = <$unsigned>::BITS;
        let mut pick = || [$rng.u128(..) as $unsigned, $rng.i8(-2..9) as $unsigned, 1 << (bits - 1)][$rng.usize(..3)];
        let (a, b) = (pick(), pick());
        let (x, y, amount) = (a as $signed, b as $signed, u32::try_from(u128::from(b)).unwrap_or(u32::MAX));
        for (op, expected) in [
            (Op::Add, Some(a.wrapping_add(b))),
            (Op::Sub, Some(a.wrapping_sub(b))),
            (Op::Mul, Some(a.wrapping_mul(b))),
            (Op::UMulHigh, Some(a.carrying_mul(b, 0).1)),
            (Op::UDiv, a.checked_div(b)),
            (Op::URem, a.checked_rem(b)),
            (Op::SDiv, x.checked_div(y).map(|result| result as $unsigned)),
            (Op::SRem, x.checked_rem(y).map(|result| result as $unsigned)),
            (Op::Shl, a.checked_shl(amount)),
            (Op::LShr, a.checked_shr(amount)),
            (Op::AShr, x.checked_shr(amount).map(|result| result as $unsigned)),
            (Op::Rotl, Some(a.rotate_left(b as u32))),
            (Op::Rotr, Some(a.rotate_right(b as u32))),
            (Op::SMin, Some(x.min(y) as $unsigned)),
            (Op::Abs, Some(x.unsigned_abs())),
            (Op::Clz, Some(a.leading_zeros() as $unsigned)),
            (Op::Ctz, Some(a.trailing_zeros() as $unsigned)),
            (Op::Popcount, Some(a.count_ones() as $unsigned)),
            (Op::Bswap, Some(a.swap_bytes())),
            (Op::BitReverse, Some(a.reverse_bits())),
            (Op::SAddSat, Some(x.saturating_add(y) as $unsigned)),
            (Op::USubSat, Some(a.saturating_sub(b))),
            (Op::SSubOverflow, Some(x.overflowing_sub(y).1.into())),
            (Op::SMulOverflow, Some(x.overflowing_mul(y).1.into())),
            (Op::UMulOverflow, Some(a.overflowing_mul(b).1.into())),
        ] {
            let ty = Type::int(bits);
            let to = if op.name().ends_with("overflow") { Type::I1 } else { ty };
            assert_eq!(apply(op, ty, to, &[a.into(), b.into()]), expected.map(u128::from), "{op:?} {a} {b} in {ty}");
        }
    })*};
}

#[test]
fn integers_agree_with_rust() {
    let mut rng = fastrand::Rng::with_seed(1);
    check_integers!(rng, u8, i8; u32, i32; u64, i64; u128, i128;);
}

#[test]
fn floats_agree_with_rust() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let [a, b, c] = [(); 3].map(|()| match rng.u8(..4) {
            0 => f64::from_bits(rng.u64(..) >> rng.u32(..16)),
            1 => f64::from(rng.i8(..)) / 2.0,
            2 => rng.f64() * 2f64.powi(rng.i32(-5..130)),
            _ => [0.0, -0.0, f64::INFINITY, f64::MAX, -f64::MIN_POSITIVE][rng.usize(..5)],
        });
        let operands = [a, b, c].map(|number| u128::from(number.to_bits()));
        for (op, expected) in [
            (Op::FSub, a - b),
            (Op::FDiv, a / b),
            (Op::FRem, a % b),
            (Op::Fma, a.mul_add(b, c)),
            (Op::Sqrt, a.sqrt()),
            (Op::CopySign, a.copysign(b)),
            (Op::Floor, a.floor()),
            (Op::Round, a.round()),
            (Op::RoundEven, a.round_ties_even()),
        ] {
            let result = f64::from_bits(apply(op, Type::F64, Type::F64, &operands).unwrap() as u64);
            assert!(result.to_bits() == expected.to_bits() || (result.is_nan() && expected.is_nan()), "{op:?} {a} {b}");
        }
        assert_eq!(apply(Op::FpToSiSat, Type::F64, Type::I128, &operands), Some(a as i128 as u128));
        assert_eq!(apply(Op::FpToUiSat, Type::F64, Type::I32, &operands), Some((a as u32).into()));
        assert!(a.is_nan() || apply(Op::FpTrunc, Type::F64, Type::F32, &operands) == Some((a as f32).to_bits().into()));
        let integer = rng.u128(..) >> rng.u32(..128);
        assert_eq!(
            apply(Op::SiToFp, Type::I128, Type::F32, &[integer]),
            Some((integer as i128 as f32).to_bits().into())
        );
        assert_eq!(apply(Op::UiToFp, Type::int(200), Type::F64, &[integer]), Some((integer as f64).to_bits().into()));
    }
}

#[test]
fn a_comparison_with_the_neighbouring_constant_is_the_same() {
    let numbers = [i64::MIN, i64::MIN + 1, -2, -1, 0, 1, 4, 5, 6, i64::MAX - 1, i64::MAX];
    let holds = |cond: IntCond, a: i64, b: i64| {
        cond.holds(if cond.is_signed() { a.cmp(&b) } else { (a as u64).cmp(&(b as u64)) })
    };
    assert_eq!(IntCond::Slt.with_neighbour(5), Some((IntCond::Sle, 4)));
    for (cond, constant) in IntCond::ALL.into_iter().flat_map(|cond| numbers.map(|constant| (cond, constant))) {
        if let Some((other, beside)) = cond.with_neighbour(constant) {
            assert!(
                numbers.iter().all(|&x| holds(cond, x, constant) == holds(other, x, beside)),
                "{cond:?} {constant}"
            );
        }
    }
}
