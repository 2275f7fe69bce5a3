//! The bits of a value that are the same in every run, and the rules that use them.
//!
//! They never rest on a promise: value numbering may take a node's promises away after its bits have been noted.

use super::{Outcome, Rewriter, Rule, both_ways, is_small, low_bits, sign_extend};
use chordal_ir::{Build, Flags, Node, Op, Value};

/// A word holds this many fields of a byte each.
const MOST_FIELDS: usize = 8;

/// Nothing is known of what is not an integer of at most 64 bits, and no bit above the width is in either set.
/// What is known of a vector holds in every lane.
#[derive(Clone, Copy, Default)]
pub(super) struct Known {
    pub zeros: u64,
    pub ones: u64,
}

impl Known {
    pub fn constant(self, mask: u64) -> Option<u64> {
        (self.zeros | self.ones == mask).then_some(self.ones)
    }

    fn either(self, other: Known) -> Known {
        Known { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    fn map(self, change: impl Fn(u64) -> u64) -> Known {
        Known { zeros: change(self.zeros), ones: change(self.ones) }
    }

    fn at_most(limit: u64) -> Known {
        Known { zeros: !low_bits(64 - limit.leading_zeros()), ones: 0 }
    }

    /// Of `self + other + carry`. A carry into a bit is known where the least and the greatest sum agree on it.
    fn sum(self, other: Known, carry: u64) -> Known {
        let greatest = (!self.zeros).wrapping_add(!other.zeros).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let carries = !(greatest ^ self.zeros ^ other.zeros) | (least ^ self.ones ^ other.ones);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & carries;
        Known { zeros: !least & known, ones: least & known }
    }
}

impl Rewriter<'_> {
    #[inline]
    pub(super) fn known(&self, value: Value) -> Known {
        self.facts.get(value).map_or(Known::default(), |facts| facts.known)
    }

    /// The bits of a small integer that may be set.
    #[inline]
    pub(super) fn maybe_ones(&self, value: Value) -> u64 {
        !self.known(value).zeros & self.mask(value)
    }

    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        is_small(self.ty(value)) && self.maybe_ones(value) >> (self.width(value) - 1) == 0
    }

    /// Notes that a new phi is always one of `args`.
    pub fn merge_known(&mut self, phi: Value, args: &[Value]) {
        // Selection cannot see through a phi, and needs the masks that say how narrow a product's factors are.
        if self.ty(phi).is_vector() {
            return;
        }
        self.catch_up();
        self.facts[phi].known = args.iter().map(|&arg| self.known(arg)).reduce(Known::either).unwrap_or_default();
    }

    #[inline]
    pub(super) fn derive_known(&self, value: Value) -> Known {
        let node = self.at(value);
        if !is_small(node.ty) || node.op == Op::Load {
            return Known::default();
        }
        let (width, mask) = (node.ty.element().int_bits(), low_bits(node.ty.element().int_bits()));
        let (a, b) = (|| self.known(node.a()), || self.known(node.b()));
        let amount = || self.imm(node.b()).filter(|&amount| amount < width.into());
        let known = match node.op {
            Op::Const => Known { zeros: !node.bits(), ones: node.bits() },
            Op::And => Known { zeros: a().zeros | b().zeros, ones: a().ones & b().ones },
            Op::Or => Known { zeros: a().zeros & b().zeros, ones: a().ones | b().ones },
            Op::Xor => Known {
                zeros: a().zeros & b().zeros | a().ones & b().ones,
                ones: a().zeros & b().ones | a().ones & b().zeros,
            },
            Op::Add => a().sum(b(), 0),
            Op::Sub => a().sum(Known { zeros: b().ones, ones: b().zeros }, 1),
            Op::Mul => {
                let greatest = self.maybe_ones(node.a()).saturating_mul(self.maybe_ones(node.b()));
                Known {
                    zeros: Known::at_most(greatest).zeros
                        | low_bits(a().zeros.trailing_ones() + b().zeros.trailing_ones()),
                    ones: 0,
                }
            }
            Op::Shl if let Some(amount) = amount() => {
                Known { zeros: !(!a().zeros << amount), ones: a().ones << amount }
            }
            Op::LShr if let Some(amount) = amount() => {
                Known { zeros: !(self.maybe_ones(node.a()) >> amount), ones: a().ones >> amount }
            }
            Op::AShr if let Some(amount) = amount() => a().map(|bits| (sign_extend(bits, width) >> amount) as u64),
            Op::AShr if a().ones == mask => a(),
            // These would be known to be zero, and a program that divides by zero would not hear of it.
            Op::UDiv | Op::URem
                if node.is_pinned() && (self.maybe_ones(node.a()) == 0 || self.maybe_ones(node.b()) <= 1) =>
            {
                Known::at_most(u64::MAX)
            }
            Op::UDiv => Known::at_most(self.maybe_ones(node.a()) / b().ones.max(1)),
            Op::URem => Known::at_most(self.maybe_ones(node.b()).saturating_sub(1).min(self.maybe_ones(node.a()))),
            Op::UMin => Known::at_most(self.maybe_ones(node.a()).min(self.maybe_ones(node.b()))),
            Op::UMax | Op::SMin => a().either(b()),
            Op::SMax => Known {
                zeros: a().zeros & b().zeros | (a().zeros | b().zeros) & !(mask >> 1),
                ones: a().ones & b().ones,
            },
            Op::Clz | Op::Ctz if node.flags.contains(Flags::NON_ZERO) => Known::default(),
            Op::Clz | Op::Ctz | Op::Popcount => Known::at_most(width.into()),
            Op::Select => b().either(self.known(node.c())),
            Op::Trunc | Op::Splat | Op::ExtractLane => a(),
            Op::InsertLane => a().either(b()),
            Op::BuildVector => {
                let lanes = self.function().operands(value).iter();
                lanes.map(|&lane| self.known(lane)).reduce(Known::either).unwrap_or_default()
            }
            Op::ZExt => Known { zeros: !self.maybe_ones(node.a()), ..a() },
            Op::SExt => a().map(|bits| sign_extend(bits, self.width(node.a())) as u64),
            _ => Known::default(),
        };
        known.map(|bits| bits & mask)
    }

    /// A simpler value that agrees with a small integer in the `demanded` bits.
    pub(super) fn for_bits(&mut self, value: Value, demanded: u64) -> Option<Value> {
        let node = self.at(value);
        let is_neutral = |other: Value| match node.op {
            Op::And => demanded & !self.known(other).ones == 0,
            Op::Add => low_bits(64 - demanded.leading_zeros()) & self.maybe_ones(other) == 0,
            _ => demanded & self.maybe_ones(other) == 0,
        };
        match node.op {
            Op::And | Op::Or | Op::Xor | Op::Add => {
                both_ways(node.a(), node.b()).into_iter().find(|pair| is_neutral(pair.1)).map(|pair| pair.0)
            }
            Op::SExt if demanded & !self.mask(node.a()) == 0 && self.has_one_use(value) => {
                Some(self.cast(Op::ZExt, node.ty, node.a()))
            }
            Op::AShr
                if self.has_one_use(value)
                    && demanded & !self.mask(value).checked_shr(self.imm(node.b())?.try_into().ok()?)? == 0 =>
            {
                Some(self.binary(Op::LShr, node.a(), node.b()))
            }
            Op::LShr => {
                let amount = self.imm(node.b()).filter(|&amount| amount < self.width(value).into())?;
                let field = self.packed_field(node.a(), demanded << amount & self.mask(value), amount)?;
                Some(self.binary(Op::LShr, field, node.b()))
            }
            _ => None,
        }
    }

    /// Of several values that have been or-ed together, the only one with any `demanded` bits, if it has been shifted left
    /// by `amount`. A small struct is packed in this way to be passed, and after inlining it is taken apart again.
    fn packed_field(&self, mut packed: Value, demanded: u64, amount: u64) -> Option<Value> {
        for _ in 0..MOST_FIELDS {
            let (a, b) = self.pair(packed, Op::Or)?;
            (packed, _) = both_ways(a, b).into_iter().find(|pair| self.maybe_ones(pair.1) & demanded == 0)?;
            if self.with_imm(packed, Op::Shl).is_some_and(|shift| shift.1 == amount) {
                return Some(packed);
            }
        }
        None
    }

    /// For binary operations on small integers.
    pub(super) fn known_rules(&mut self, node: Node) -> Outcome {
        let (a, b, mask) = (node.a(), node.b(), low_bits(node.ty.element().int_bits()));
        let unsigned = match node.op {
            Op::AShr => Some(Op::LShr),
            Op::SDiv if self.is_non_negative(b) => Some(Op::UDiv),
            Op::SRem if self.is_non_negative(b) => Some(Op::URem),
            _ => None,
        };
        if let Some(op) = unsigned.filter(|_| self.is_non_negative(a)) {
            return Some((Rule::NonNegative, self.binary_with(op, node.flags, a, b)));
        }
        let constant = self.imm(b)?;
        let demanded = match node.op {
            Op::And if self.maybe_ones(a) & !constant == 0 => return Some((Rule::UndemandedBits, a)),
            Op::Or if constant & !self.known(a).ones == 0 => return Some((Rule::UndemandedBits, a)),
            Op::And => constant,
            Op::Or => mask & !constant,
            Op::Shl if constant < 64 => mask >> constant,
            Op::LShr | Op::AShr if constant < 64 => mask << constant & mask,
            _ => return None,
        };
        let simpler = self.for_bits(a, demanded)?;
        Some((Rule::UndemandedBits, self.binary(node.op, simpler, b)))
    }
}
