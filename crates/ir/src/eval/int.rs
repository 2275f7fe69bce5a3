//! Integer operations, defined on the mathematical integers and then wrapped to their width.

use super::{Bits, NoValue};
use crate::{Flags, IntCond, Node, Op};
use num_bigint::BigInt;
use num_traits::Signed;
use std::ops::{BitAnd, BitOr, BitXor, Shl, Shr};

/// An integer type in which the exact result fits.
trait Exact:
    Signed
    + Clone
    + Ord
    + From<u32>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    fn from_bits(bits: &Bits) -> Self;
    /// Of a number that is not negative.
    fn to_bits(&self) -> Bits;
}

impl Exact for i128 {
    fn from_bits(bits: &Bits) -> i128 {
        bits.low() as i128
    }
    fn to_bits(&self) -> Bits {
        Bits::from(*self as u128)
    }
}

impl Exact for BigInt {
    fn from_bits(bits: &Bits) -> BigInt {
        bits.to_big().into()
    }
    fn to_bits(&self) -> Bits {
        self.magnitude().into()
    }
}

/// The operands by their position, read as signed or as unsigned numbers.
type Operands<'a, N> = &'a dyn Fn(usize) -> N;

pub(super) fn eval(node: &Node, from: u32, to: u32, operands: &[Bits]) -> Result<Bits, NoValue> {
    let needs_unsigned_product = matches!(node.op, Op::UMulHigh | Op::UMulOverflow)
        || (node.op == Op::Mul && node.flags.contains(Flags::NO_UNSIGNED_WRAP));
    if from.max(to) + u32::from(needs_unsigned_product) <= 64 {
        eval_in::<i128>(node, from, to, operands)
    } else {
        eval_in::<BigInt>(node, from, to, operands)
    }
}

fn eval_in<N: Exact>(node: &Node, width: u32, to: u32, operands: &[Bits]) -> Result<Bits, NoValue> {
    let power = |exponent: u32| N::one() << exponent;
    let unsigned = |index: usize| N::from_bits(&operands[index]);
    let signed = |index: usize| unsigned(index) - (N::from(operands[index].bit(width - 1).into()) << width);
    let fits_signed = |number: &N| -power(to.min(width) - 1) <= *number && *number < power(to.min(width) - 1);
    let fits_unsigned = |number: &N| !number.is_negative() && *number < power(to.min(width));
    let truth = |holds: bool| N::from(holds.into());
    let promise = |flag: Flags, kept: &dyn Fn() -> bool| {
        if node.flags.contains(flag) && !kept() { Err(NoValue::Unspecified) } else { Ok(()) }
    };
    let wrapping = |compute: &dyn Fn(Operands<N>) -> N| {
        promise(Flags::NO_SIGNED_WRAP, &|| fits_signed(&compute(&signed)))?;
        promise(Flags::NO_UNSIGNED_WRAP, &|| fits_unsigned(&compute(&unsigned)))?;
        Ok(compute(&signed))
    };
    let amount =
        || if unsigned(1) < N::from(width) { Ok(operands[1].limb(0) as u32) } else { Err(NoValue::Unspecified) };
    let modular_amount = || (unsigned(operands.len() - 1) % N::from(width)).to_bits().limb(0) as u32;
    let clamp_signed = |number: N| number.clamp(-power(width - 1), power(width - 1) - N::one());
    let overflows_signed = |number: N| truth(clamp_signed(number.clone()) != number);
    let low = operands.len().saturating_sub(2);
    let bit = |index: u32| operands[0].bit(index);

    let exact = match node.op {
        Op::Add => wrapping(&|operand| operand(0) + operand(1))?,
        Op::Sub => wrapping(&|operand| operand(0) - operand(1))?,
        Op::Mul => wrapping(&|operand| operand(0) * operand(1))?,
        Op::Trunc => wrapping(&|operand| operand(0))?,
        Op::Shl => {
            let amount = amount()?;
            wrapping(&|operand| operand(0) << amount)?
        }
        Op::PtrAdd => {
            promise(Flags::NO_UNSIGNED_WRAP, &|| fits_unsigned(&(unsigned(0) + unsigned(1))))?;
            unsigned(0) + unsigned(1)
        }
        Op::SMulHigh => (signed(0) * signed(1)) >> width,
        Op::UMulHigh => (unsigned(0) * unsigned(1)) >> width,
        Op::SDiv | Op::SRem | Op::UDiv | Op::URem => {
            let is_signed = matches!(node.op, Op::SDiv | Op::SRem);
            let (a, b) = if is_signed { (signed(0), signed(1)) } else { (unsigned(0), unsigned(1)) };
            if b.is_zero() || (is_signed && !fits_signed(&(a.clone() / b.clone()))) {
                return Err(NoValue::Undefined);
            }
            promise(Flags::EXACT, &|| (a.clone() % b.clone()).is_zero())?;
            if matches!(node.op, Op::SDiv | Op::UDiv) { a / b } else { a % b }
        }
        Op::And => unsigned(0) & unsigned(1),
        Op::Xor => unsigned(0) ^ unsigned(1),
        Op::Or => {
            promise(Flags::DISJOINT, &|| (unsigned(0) & unsigned(1)).is_zero())?;
            unsigned(0) | unsigned(1)
        }
        Op::LShr | Op::AShr => {
            let amount = amount()?;
            promise(Flags::EXACT, &|| !(0..amount).any(bit))?;
            (if node.op == Op::LShr { unsigned(0) } else { signed(0) }) >> amount
        }
        Op::Rotl | Op::FunnelShl => unsigned(0) << modular_amount() | unsigned(low) >> (width - modular_amount()),
        Op::Rotr | Op::FunnelShr => unsigned(0) << (width - modular_amount()) | unsigned(low) >> modular_amount(),
        Op::SMin => signed(0).min(signed(1)),
        Op::SMax => signed(0).max(signed(1)),
        Op::UMin => unsigned(0).min(unsigned(1)),
        Op::UMax => unsigned(0).max(unsigned(1)),
        Op::Abs => signed(0).abs(),
        Op::Clz | Op::Ctz => {
            promise(Flags::NON_ZERO, &|| !operands[0].is_zero())?;
            let is_clear = |&at: &u32| !bit(if node.op == Op::Ctz { at } else { width - 1 - at });
            N::from((0..width).take_while(is_clear).count() as u32)
        }
        Op::Popcount => N::from((0..width).filter(|&at| bit(at)).count() as u32),
        Op::Bswap => return Ok(Bits::from_fn(width, |at| bit(width - 8 - at / 8 * 8 + at % 8))),
        Op::BitReverse => return Ok(Bits::from_fn(width, |at| bit(width - 1 - at))),
        Op::SAddSat => clamp_signed(signed(0) + signed(1)),
        Op::SSubSat => clamp_signed(signed(0) - signed(1)),
        Op::UAddSat => (unsigned(0) + unsigned(1)).min(power(width) - N::one()),
        Op::USubSat => (unsigned(0) - unsigned(1)).max(N::zero()),
        Op::UAverage => (unsigned(0) + unsigned(1) + N::one()) >> 1,
        Op::SAddOverflow => overflows_signed(signed(0) + signed(1)),
        Op::SSubOverflow => overflows_signed(signed(0) - signed(1)),
        Op::SMulOverflow => overflows_signed(signed(0) * signed(1)),
        Op::UAddOverflow => truth(unsigned(0) + unsigned(1) >= power(width)),
        Op::USubOverflow => truth(unsigned(0) < unsigned(1)),
        Op::UMulOverflow => truth(unsigned(0) * unsigned(1) >= power(width)),
        Op::ICmp => {
            let cond = node.int_cond();
            let order = if cond.is_signed() { signed(0).cmp(&signed(1)) } else { unsigned(0).cmp(&unsigned(1)) };
            truth(cond.holds(order))
        }
        Op::SExt => signed(0),
        Op::ZExt => {
            promise(Flags::NON_NEGATIVE, &|| !bit(width - 1))?;
            unsigned(0)
        }
        _ => return Err(NoValue::NotArithmetic),
    };
    Ok((exact & (power(to) - N::one())).to_bits())
}

impl IntCond {
    /// Whether the condition holds of operands that compare like this, with its own signedness.
    #[inline]
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            IntCond::Eq => order.is_eq(),
            IntCond::Ne => order.is_ne(),
            IntCond::Slt | IntCond::Ult => order.is_lt(),
            IntCond::Sge | IntCond::Uge => order.is_ge(),
            IntCond::Sgt | IntCond::Ugt => order.is_gt(),
            IntCond::Sle | IntCond::Ule => order.is_le(),
        }
    }
}
