//! Rules for truncation and extension. They undo C's promotions, and carry constants out of indices.

use super::{Outcome, Rewriter, Rule, is_small, low_bits, sign_extend};
use chordal_ir::{Build, Flags, Node, Op, Type, Value};

impl Rewriter<'_> {
    /// For a result of at most 64 bits.
    pub(super) fn cast_rules(&mut self, node: Node) -> Outcome {
        if node.op == Op::Trunc { self.truncation_rules(node) } else { self.extension_rules(node) }
    }

    /// Whether truncating the value to `ty` costs nothing, or even saves an extension.
    fn narrows_freely(&self, value: Value, ty: Type) -> bool {
        let node = self.at(value);
        matches!(node.op, Op::Const | Op::WideConst)
            || self.imm(value).is_some()
            || (matches!(node.op, Op::ZExt | Op::SExt) && self.width(node.a()) <= ty.element().int_bits())
    }

    fn truncation_rules(&mut self, node: Node) -> Outcome {
        let (ty, inner, width) = (node.ty, self.at(node.a()), node.ty.element().int_bits());
        if is_small(inner.ty)
            && let Some(simpler) = self.for_bits(node.a(), low_bits(width)).filter(|_| !matches!(inner.op, Op::AShr))
        {
            return Some((Rule::UndemandedBits, self.cast(Op::Trunc, ty, simpler)));
        } else if !self.has_one_use(node.a()) || !matches!(width, 8 | 16 | 32 | 64) {
            return None;
        }
        let is_extension = |value| self.narrows_freely(value, ty) && self.imm(value).is_none();
        let short_shift = || self.function().uniform_constant(inner.b()).is_some_and(|amount| amount < width.into());
        let narrows = match inner.op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => {
                is_extension(inner.a()) || is_extension(inner.b()) || !is_small(inner.ty)
            }
            Op::Shl => short_shift() && is_extension(inner.a()),
            Op::LShr => short_shift() && is_extension(inner.a()) && self.at(inner.a()).op == Op::ZExt,
            Op::AShr => short_shift() && is_extension(inner.a()) && self.at(inner.a()).op == Op::SExt,
            Op::Select if self.narrows_freely(inner.b(), ty) && self.narrows_freely(inner.c(), ty) => {
                let [if_true, if_false] = [inner.b(), inner.c()].map(|arm| self.cast(Op::Trunc, ty, arm));
                return Some((Rule::Narrow, self.select(inner.a(), if_true, if_false)));
            }
            _ => false,
        };
        let [a, b] = narrows.then(|| [inner.a(), inner.b()].map(|operand| self.cast(Op::Trunc, ty, operand)))?;
        Some((Rule::Narrow, self.binary(inner.op, a, b)))
    }

    fn extension_rules(&mut self, node: Node) -> Outcome {
        let (ty, inner, is_signed) = (node.ty, self.at(node.a()), node.op == Op::SExt);
        let width = inner.ty.element().int_bits();
        let no_wrap = if is_signed { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP };
        if inner.op == Op::Trunc && is_small(self.ty(inner.a())) {
            let (source, spare) = (inner.a(), u64::from(self.width(inner.a()) - width));
            let fits = match is_signed {
                true => {
                    self.with_imm(source, Op::AShr).is_some_and(|shift| shift.1 >= spare)
                        || self.maybe_ones(source) <= low_bits(width - 1)
                }
                false => self.maybe_ones(source) <= low_bits(width),
            };
            if fits || inner.flags.contains(no_wrap) {
                return Some((Rule::Reextend, self.resize(ty, source, node.op == Op::SExt)));
            } else if !is_signed && self.ty(source) == ty && self.has_one_use(node.a()) {
                return Some((Rule::Reextend, self.binary_imm(Op::And, source, low_bits(width))));
            }
        }
        if is_signed && self.is_non_negative(node.a()) {
            return Some((
                Rule::NonNegative,
                self.node(Node::new(Op::ZExt, ty, &[node.a()], 0).with_flags(Flags::NON_NEGATIVE)),
            ));
        }
        let (x, added) =
            self.with_imm(node.a(), Op::Add).filter(|_| ty == self.function().word && self.has_one_use(node.a()))?;
        let cannot_carry =
            !is_signed && self.maybe_ones(x).checked_add(added).is_some_and(|most| most <= low_bits(width));
        let wide = (inner.flags.contains(no_wrap) || cannot_carry).then(|| self.cast(node.op, ty, x))?;
        let added = if is_signed { sign_extend(added, width) as u64 } else { added };
        Some((Rule::ConstantOutwards, self.promising_imm(Op::Add, no_wrap, wide, added)))
    }
}
