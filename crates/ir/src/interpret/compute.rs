//! Pure operations on values of which some bits may be unspecified.
//!
//! A lane is poisoned by a broken promise, and then taints whatever is computed from it. Single bits are unspecified
//! when they come from `undef` or from memory that was never written; operations that only move or mask bits keep
//! track of them, so that a bit-field can be set in a fresh variable.

use super::{Stop, undefined};
use crate::eval::{Bits, NoValue, eval};
use crate::{Flags, Function, Node, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

/// The lanes of a value.
pub(super) type Datum = SmallVec<[Lane; 1]>;

/// A scalar.
#[derive(Clone, Debug, Default)]
pub(super) struct Lane {
    /// Zero where `unknown` is set.
    pub bits: Bits,
    pub unknown: Bits,
    pub poisoned: bool,
}

impl<T: Into<Bits>> From<T> for Lane {
    fn from(bits: T) -> Lane {
        Lane { bits: bits.into(), unknown: Bits::ZERO, poisoned: false }
    }
}

impl Lane {
    pub const POISON: Lane = Lane { bits: Bits::ZERO, unknown: Bits::ZERO, poisoned: true };

    fn undef(width: u32) -> Lane {
        Lane { unknown: Bits::ones(width), ..Lane::default() }
    }

    pub fn known(&self) -> Option<&Bits> {
        (!self.poisoned && self.unknown.is_zero()).then_some(&self.bits)
    }

    /// Whether a mask's lane of this width is on, if it is all ones or all zeros.
    pub fn as_truth(&self, width: u32) -> Option<bool> {
        self.known().filter(|&bits| bits.is_zero() || *bits == Bits::ones(width)).map(|bits| !bits.is_zero())
    }

    pub fn require(&self, what: &str) -> Result<&Bits, Stop> {
        self.known().map_or_else(|| undefined(format!("{what} is unspecified")), Ok)
    }

    /// All the bits of a value of type `ty`, first lane lowest. A vector's poisoned lane spoils only its own bits.
    pub fn join(lanes: &[Lane], ty: Type, word: Type) -> Lane {
        if !ty.is_vector() {
            return lanes[0].clone();
        }
        let width = ty.element().bits(word);
        let gather = |bit: fn(&Lane, u32) -> bool| {
            Bits::from_fn(ty.bits(word), |at| bit(&lanes[(at / width) as usize], at % width))
        };
        Lane {
            bits: gather(|lane, at| lane.bits.bit(at)),
            unknown: gather(|lane, at| lane.poisoned || lane.unknown.bit(at)),
            poisoned: false,
        }
    }

    /// The lowest bits, as a value of type `ty`.
    pub fn split(&self, ty: Type, word: Type) -> Datum {
        let width = ty.element().bits(word);
        let piece = |bits: &Bits, lane: u32| match lane {
            0 => bits.zip(&Bits::ones(width), |bits, mask| bits & mask),
            _ => Bits::from_fn(width, |at| bits.bit(lane * width + at)),
        };
        let lane =
            |lane| Lane { bits: piece(&self.bits, lane), unknown: piece(&self.unknown, lane), poisoned: self.poisoned };
        (0..ty.lanes()).map(lane).collect()
    }
}

pub(super) fn compute(function: &Function, value: Value, operands: &[Datum]) -> Result<Datum, Stop> {
    let (node, word) = (&function[value], function.word);
    let from = function.operands(value).first().map_or(Type::VOID, |&first| function.ty(first));
    let index = |datum: &Datum| datum[0].known().map(|index| index.limb(0) as usize);
    Ok(match node.op {
        Op::Const | Op::WideConst => function.constant_bits(value).into_iter().map(Lane::from).collect(),
        Op::Undef => smallvec![Lane::undef(node.ty.element().bits(word)); node.ty.lanes() as usize],
        Op::IsConstant => smallvec![Bits::from(0u128).into()],
        Op::ObjectSize => {
            let unknown = node.size_question().unknown() >> (64 - word.int_bits());
            smallvec![Bits::from(u128::from(unknown)).into()]
        }
        Op::Freeze | Op::Opaque => operands[0].iter().map(|lane| lane.bits.clone().into()).collect(),
        Op::Bitcast => Lane::join(&operands[0], from, word).split(node.ty, word),
        Op::BuildVector => operands.iter().map(|operand| operand[0].clone()).collect(),
        Op::ExtractLane => {
            smallvec![index(&operands[1]).and_then(|at| operands[0].get(at)).cloned().unwrap_or(Lane::POISON)]
        }
        Op::InsertLane => {
            let mut vector = operands[0].clone();
            match index(&operands[2]).and_then(|at| vector.get_mut(at)) {
                Some(lane) => *lane = operands[1][0].clone(),
                None => vector.fill(Lane::POISON),
            }
            vector
        }
        Op::Shuffle => {
            let pick = |at| operands[0].iter().chain(&operands[1]).nth(at).cloned();
            let any = Lane::undef(node.ty.element().bits(word));
            operands[2..].iter().map(|datum| index(datum).and_then(pick).unwrap_or_else(|| any.clone())).collect()
        }
        Op::Splat => smallvec![operands[0][0].clone(); node.ty.lanes() as usize],
        Op::Reduce => {
            let step = Node { op: node.reduction(), ..*node };
            let (first, rest) = (operands[0][0].clone(), &operands[0][1..]);
            smallvec![rest.iter().try_fold(first, |total, next| lane(&step, node.ty, word, &[&total, next]))?]
        }
        op if let Some(signed) = op.sign_of_groups() => {
            let wide = node.ty.element();
            let extension = Node::new(if signed { Op::SExt } else { Op::ZExt }, wide, &[value], 0);
            let combine = |op, a: &Lane, b: &Lane| lane(&Node::new(op, wide, &[value; 2], 0), wide, word, &[a, b]);
            let (mut sums, group): (Datum, _) =
                (smallvec![Lane::default(); node.ty.lanes() as usize], (from.lanes() / node.ty.lanes()) as usize);
            for at in 0..from.lanes() as usize {
                let mut term = Lane::from(1u128);
                for operand in operands {
                    term = combine(Op::Mul, &term, &lane(&extension, from.element(), word, &[&operand[at]])?)?;
                }
                sums[at / group] = combine(Op::Add, &sums[at / group], &term)?;
            }
            sums
        }
        Op::ICmpMask | Op::FCmpMask => {
            let test = Node { op: if node.op == Op::ICmpMask { Op::ICmp } else { Op::FCmp }, ty: Type::I1, ..*node };
            let spread = Node::new(Op::SExt, node.ty.element(), &[value], 0);
            let one = |(a, b)| lane(&spread, Type::I1, word, &[&lane(&test, from.element(), word, &[a, b])?]);
            operands[0].iter().zip(&operands[1]).map(one).collect::<Result<_, _>>()?
        }
        Op::Blend | Op::NarrowMask => {
            let (width, result_width) = (from.element().int_bits(), node.ty.element().bits(word));
            let one = |(at, mask): (usize, &Lane)| match (mask.as_truth(width), node.op) {
                (None, _) => Lane::undef(result_width),
                (Some(is_on), Op::Blend) => operands[if is_on { 1 } else { 2 }][at].clone(),
                (Some(is_on), _) => Bits::ones(if is_on { result_width } else { 0 }).into(),
            };
            operands[0].iter().enumerate().map(one).collect()
        }
        Op::SignBits => {
            let top = from.element().int_bits() - 1;
            let gather =
                |bit: &dyn Fn(&Lane) -> bool| Bits::from_fn(32, |at| operands[0].get(at as usize).is_some_and(bit));
            let unknown = gather(&|lane| lane.poisoned || lane.unknown.bit(top));
            smallvec![Lane { bits: gather(&|lane| lane.bits.bit(top)), unknown, poisoned: false }]
        }
        Op::Intrinsic | Op::EffectIntrinsic => return Err(Stop::Unsupported(format!("`{}`", node.intrinsic()))),
        Op::PairCmp => pair(node, word, operands)?.swap_remove(0),
        _ => {
            let one = |at: usize| {
                let lanes: SmallVec<[&Lane; 3]> =
                    operands.iter().map(|datum| &datum[at.min(datum.len() - 1)]).collect();
                lane(node, from.element(), word, &lanes)
            };
            (0..node.ty.lanes() as usize).map(one).collect::<Result<_, _>>()?
        }
    })
}

/// An operation on pairs of words, by way of integers twice as wide.
pub(super) fn pair(node: &Node, word: Type, operands: &[Datum]) -> Result<Vec<Datum>, Stop> {
    pair_by(node, word, operands, |node, wide, [a, b]| lane(node, wide, word, &[&a, &b]))
}

/// The same, where `run` does the wide operation.
pub(super) fn pair_by(
    node: &Node,
    word: Type,
    operands: &[Datum],
    run: impl FnOnce(&Node, Type, [Lane; 2]) -> Result<Lane, Stop>,
) -> Result<Vec<Datum>, Stop> {
    let (wide, halves) = (Type::int(2 * word.int_bits()), Type::vector(word, 2).expect("a word is an element"));
    let joined = [0, 2].map(|at| Lane::join(&[operands[at][0].clone(), operands[at + 1][0].clone()], halves, word));
    let (op, ty) = match node.op {
        Op::PairAdd => (Op::Add, wide),
        Op::PairSub => (Op::Sub, wide),
        Op::PairCmpXchg => (Op::CmpXchg, wide),
        _ => (Op::ICmp, Type::I1),
    };
    let result = run(&Node { op, ty, ..*node }, wide, joined)?;
    Ok(result.split(if ty == wide { halves } else { ty }, word).into_iter().map(|half| smallvec![half]).collect())
}

pub(super) fn lane(node: &Node, from: Type, word: Type, operands: &[&Lane]) -> Result<Lane, Stop> {
    let width = node.ty.element().bits(word);
    if node.op == Op::Select {
        return Ok(match operands[0].known() {
            Some(condition) => operands[if condition.is_zero() { 2 } else { 1 }].clone(),
            None => Lane { poisoned: operands.iter().any(|operand| operand.poisoned), ..Lane::undef(width) },
        });
    }
    let apply = |node: &Node, operands: &[Bits]| match eval(node, from, word, operands) {
        Ok(bits) => Ok(Lane::from(bits)),
        Err(NoValue::Unspecified) => Ok(Lane::POISON),
        Err(NoValue::Undefined) => undefined("a division by zero, or one that overflows"),
        Err(NoValue::NotArithmetic) => Err(Stop::Unsupported(format!("`{}`", node.op.name()))),
    };
    let mut bits: SmallVec<[Bits; 3]> = operands.iter().map(|operand| operand.bits.clone()).collect();
    if operands.iter().all(|operand| operand.known().is_some()) {
        return apply(node, &bits);
    } else if node.op.is_division() {
        operands[1].require("a divisor")?;
        apply(node, &bits)?;
    }
    let absorbing = match node.op {
        Op::And => Some(Bits::ZERO),
        Op::Or => Some(Bits::ones(width)),
        _ => None,
    };
    if let Some(absorbing) = absorbing.filter(|absorbing| operands.iter().any(|each| each.known() == Some(absorbing))) {
        return Ok(absorbing.into());
    } else if operands.iter().any(|operand| operand.poisoned) {
        return Ok(Lane::POISON);
    }
    let plain = node.with_flags(Flags::empty());
    let result = apply(&plain, &bits)?;
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    let either = a.unknown.zip(&b.unknown, |a, b| a | b);
    let unknown = match node.op {
        Op::Xor => either,
        Op::Or => either.zip(&result.bits, |either, ones| either & !ones),
        Op::And => {
            let maybe = |lane: &Lane| lane.bits.zip(&lane.unknown, |ones, unknown| ones | unknown);
            maybe(a).zip(&maybe(b), |a, b| a & b).zip(&either, |maybe, either| maybe & either)
        }
        Op::Shl | Op::LShr | Op::AShr | Op::Rotl | Op::Rotr if b.known().is_none() => Bits::ones(width),
        Op::Shl
        | Op::LShr
        | Op::AShr
        | Op::Rotl
        | Op::Rotr
        | Op::Trunc
        | Op::ZExt
        | Op::SExt
        | Op::Bswap
        | Op::BitReverse
        | Op::PtrToInt
        | Op::IntToPtr => {
            bits[0] = a.unknown.clone();
            apply(&plain, &bits)?.bits
        }
        _ => Bits::ones(width),
    };
    Ok(Lane { bits: result.bits.zip(&unknown, |bits, unknown| bits & !unknown), unknown, poisoned: result.poisoned })
}
