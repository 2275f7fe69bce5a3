//! The value of each arithmetic operation on constants, the same on every host. The folder and the interpreter share it.

mod float;
mod int;

pub(crate) use float::format_float;
pub use float::parse_float;

use crate::{Case, Node, Op, Type};
use num_bigint::BigUint;
use smallvec::SmallVec;

/// The bits of a scalar of any width, zero-extended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits(SmallVec<[u64; 2]>);

impl Bits {
    pub const ZERO: Bits = Bits(SmallVec::new_const());

    /// From 64-bit pieces, least significant first.
    pub fn from_limbs(limbs: impl IntoIterator<Item = u64>) -> Bits {
        let mut limbs: SmallVec<_> = limbs.into_iter().collect();
        while limbs.last() == Some(&0) {
            limbs.pop();
        }
        Bits(limbs)
    }

    /// `width` bits, of which `bit` gives each.
    pub fn from_fn(width: u32, bit: impl Fn(u32) -> bool) -> Bits {
        let limb =
            |start: u32| (start..width.min(start + 64)).fold(0, |limb, at| limb | u64::from(bit(at)) << (at % 64));
        Bits::from_limbs((0..width).step_by(64).map(limb))
    }

    /// The lowest `width` bits set.
    pub fn ones(width: u32) -> Bits {
        Bits::from_limbs((0..width).step_by(64).map(|start| u64::MAX >> 64u32.saturating_sub(width - start)))
    }

    #[inline]
    pub fn limb(&self, index: u32) -> u64 {
        self.0.get(index as usize).copied().unwrap_or(0)
    }

    pub fn bit(&self, index: u32) -> bool {
        self.limb(index / 64) >> (index % 64) & 1 != 0
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The lowest 128 bits.
    #[inline]
    pub fn low(&self) -> u128 {
        u128::from(self.limb(0)) | u128::from(self.limb(1)) << 64
    }

    /// Combines two values limb by limb. `combine(0, 0)` must be zero.
    pub(crate) fn zip(&self, other: &Bits, combine: impl Fn(u64, u64) -> u64) -> Bits {
        Bits::from_limbs((0..self.0.len().max(other.0.len()) as u32).map(|at| combine(self.limb(at), other.limb(at))))
    }

    pub(crate) fn to_big(&self) -> BigUint {
        BigUint::new(self.0.iter().flat_map(|&limb| [limb as u32, (limb >> 32) as u32]).collect())
    }
}

impl From<u128> for Bits {
    #[inline]
    fn from(bits: u128) -> Bits {
        let len = (128 - bits.leading_zeros()).div_ceil(64) as usize;
        Bits(SmallVec::from_buf_and_len([bits as u64, (bits >> 64) as u64], len))
    }
}

impl From<&BigUint> for Bits {
    fn from(bits: &BigUint) -> Bits {
        Bits::from_limbs(bits.iter_u64_digits())
    }
}

/// Why an operation has no one result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// A promise is broken, or an operand is out of range. The program may go on while nothing depends on the result.
    Unspecified,
    /// A division by zero, or one that overflows.
    Undefined,
    /// The operation is not arithmetic on scalars.
    NotArithmetic,
}

/// One lane of `node`, given that lane of its operands. The first of them has the scalar type `from`.
pub fn eval(node: &Node, from: Type, word: Type, operands: &[Bits]) -> Result<Bits, NoValue> {
    let to = node.ty.element();
    match node.op {
        Op::Bitcast if node.ty.is_vector() || from.is_vector() => Err(NoValue::NotArithmetic),
        Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::Freeze => Ok(operands[0].clone()),
        Op::IsConstant => Ok(1u128.into()),
        Op::ObjectSize => Err(NoValue::NotArithmetic),
        Op::Select => Ok(operands[if operands[0].is_zero() { 2 } else { 1 }].clone()),
        _ if from.is_vector() => Err(NoValue::NotArithmetic),
        _ if from.is_float() || to.is_float() => float::eval(node, from, operands),
        _ => int::eval(node, from.bits(word), to.bits(word), operands),
    }
}

/// The edge that a switch takes for a selector.
pub fn case_edge(cases: &[Case], selector: u128) -> usize {
    cases.binary_search_by_key(&selector, |case| case.value).map_or(0, |at| cases[at].edge as usize)
}
