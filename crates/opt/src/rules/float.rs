//! Rules for floats. None changes a result, but for the payload of a NaN, unless a promise allows it.

use super::{Outcome, Rewriter, Rule, both_ways};
use chordal_ir::{Build, Flags, FloatCond, Node, Op, Type, Value};

impl Rewriter<'_> {
    /// For operations whose first operand is a float, or a vector of them.
    pub(super) fn float_rules(&mut self, node: Node) -> Outcome {
        let (a, b) = (node.a(), node.b());
        match node.op {
            Op::FpTrunc => self.narrow_float(node),
            Op::FCmp if self.at(a).op == Op::FAbs && self.float_constant(b).is_some_and(|bound| bound <= 0.0) => {
                let possible = node.float_cond() - FloatCond::LESS;
                let holds = possible == FloatCond::LESS.negated();
                (holds || possible.is_empty()).then(|| (Rule::NeverNegative, self.truth(a, holds)))
            }
            Op::FCmp => {
                let (x, y) = (self.inner(a, Op::FpExt)?, self.inner(b, Op::FpExt)?);
                (self.ty(x).element() == Type::F32 && self.ty(y) == self.ty(x))
                    .then(|| (Rule::FloatNarrow, self.node(Node { words: [x, y, node.c()], ..node })))
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv if let Some(constant) = self.float_constant(b) => {
                self.float_with_constant(node, constant)
            }
            Op::FAdd => {
                let (x, y) = both_ways(a, b).into_iter().find_map(|(x, y)| Some((x, self.inner(y, Op::FNeg)?)))?;
                Some((Rule::FloatNegation, self.binary_with(Op::FSub, node.flags, x, y)))
            }
            Op::FSub => {
                self.inner(b, Op::FNeg).map(|y| (Rule::FloatNegation, self.binary_with(Op::FAdd, node.flags, a, y)))
            }
            _ => None,
        }
    }

    fn float_constant(&self, value: Value) -> Option<f64> {
        match (self.ty(value).element(), self.imm(value)?) {
            (Type::F32, bits) => Some(f32::from_bits(bits as u32).into()),
            (Type::F64, bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    fn float_with_constant(&mut self, node: Node, constant: f64) -> Outcome {
        const FRACTION: u64 = (1 << (f64::MANTISSA_DIGITS - 1)) - 1;
        let is_neutral_zero =
            constant.is_sign_negative() == (node.op == Op::FAdd) || node.flags.contains(Flags::NO_SIGNED_ZEROS);
        match node.op {
            Op::FAdd | Op::FSub if constant == 0.0 && is_neutral_zero => Some((Rule::FloatIdentity, node.a())),
            Op::FMul | Op::FDiv if constant == 1.0 => Some((Rule::FloatIdentity, node.a())),
            Op::FDiv
                if (constant.to_bits() & FRACTION == 0 || node.flags.contains(Flags::RECIPROCAL))
                    && (constant as f32).is_normal() =>
            {
                let inverse = Some(1.0 / constant).filter(|&inverse| (inverse as f32).is_normal())?;
                let inverse = self.constant(
                    node.ty,
                    if node.ty.element() == Type::F32 { (inverse as f32).to_bits().into() } else { inverse.to_bits() },
                );
                Some((Rule::Reciprocal, self.binary_with(Op::FMul, node.flags, node.a(), inverse)))
            }
            _ => None,
        }
    }

    /// An `f64` has more than twice the digits of an `f32`, so that rounding one operation twice does no harm.
    fn narrow_float(&mut self, node: Node) -> Outcome {
        let inner = self.at(node.a());
        let narrow = |value| self.inner(value, Op::FpExt).filter(|&narrow| self.ty(narrow) == node.ty);
        if let Some(same) = narrow(node.a()) {
            return Some((Rule::FloatIdentity, same));
        } else if !matches!(inner.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv)
            || (node.ty.element(), inner.ty.element()) != (Type::F32, Type::F64)
        {
            return None;
        }
        let fits = |value| {
            narrow(value).is_some() || self.float_constant(value).is_some_and(|wide| f64::from(wide as f32) == wide)
        };
        let narrows = fits(inner.a()) && fits(inner.b()) && self.has_one_use(node.a());
        let [x, y] = narrows.then(|| [inner.a(), inner.b()].map(|operand| self.cast(Op::FpTrunc, node.ty, operand)))?;
        Some((Rule::FloatNarrow, self.binary(inner.op, x, y)))
    }
}
