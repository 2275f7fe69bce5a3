//! Instructions with lanes of two sizes: the long and wide forms, which extend their sources, and those that narrow.
//!
//! Each is described for the lower half of its narrow operands, and [`Form`] finds the `2` forms.

use super::place::Place;
use super::{Form, Selection, lane_size};
use crate::aarch64::immediates::ones;
use crate::aarch64::select::inst;
use crate::aarch64::shape::{Shape, Size};
use crate::aarch64::table::op;
use chordal_ir::{Op, Type, Value};
use chordal_mach::{Opcode, Operand};

/// The rows for unsigned and for signed sources.
type Rows = [Opcode; 2];

/// The shape of a row that has this vector's lanes as its wide ones.
fn narrow_shape(wide: Type) -> Shape {
    Size::ALL[lane_size(wide) as usize - 1].shape().with_half(true)
}

impl Selection<'_, '_> {
    /// The operand of an extension, and whether that is signed.
    pub(super) fn as_widened(&self, value: Value) -> Option<(Value, bool)> {
        let node = self.node(value);
        matches!(node.op, Op::ZExt | Op::SExt).then(|| (node.a(), node.op == Op::SExt))
    }

    pub(super) fn extension_form(&self, value: Value) -> Form {
        let node = self.node(value);
        let difference = self.absorbed_form(node.a()).filter(|form| node.op == Op::ZExt && !form.shape.scalar());
        match difference {
            Some(form) if form.opcode == op::V_SABD => Form { opcode: op::V_SABDL, ..form },
            Some(form) if form.opcode == op::V_UABD => Form { opcode: op::V_UABDL, ..form },
            _ => {
                Form::new(if node.op == Op::SExt { op::V_SXTL } else { op::V_UXTL }, narrow_shape(node.ty), &[node.a()])
            }
        }
    }

    /// A sum, a difference or a product with extended operands.
    pub(super) fn widening_form(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        let (a, b) = (node.a(), node.b());
        let either_way = |form: &dyn Fn(Value, Value) -> Option<Form>| form(a, b).or_else(|| form(b, a));
        match node.op {
            Op::Add => either_way(&|a, b| self.long_form([op::V_UADDL, op::V_SADDL], a, b))
                .or_else(|| either_way(&|a, b| self.wide_form([op::V_UADDW, op::V_SADDW], a, b))),
            Op::Sub => self
                .long_form([op::V_USUBL, op::V_SSUBL], a, b)
                .or_else(|| self.wide_form([op::V_USUBW, op::V_SSUBW], a, b)),
            _ => either_way(&|a, b| self.long_form([op::V_UMULL, op::V_SMULL], a, b))
                .or_else(|| either_way(&|a, b| self.product_with_scalar(a, b))),
        }
    }

    /// The form for an extension and one of the same kind, or a constant that could be one.
    pub(super) fn long_form(&self, rows: Rows, a: Value, b: Value) -> Option<Form> {
        let (first, signed) = self.as_widened(a)?;
        let mut form = Form::new(rows[usize::from(signed)], narrow_shape(self.ir.ty(a)), &[first]);
        match self.as_widened(b) {
            Some((second, is_signed)) if is_signed == signed => form.sources.push(second),
            _ => form.literal = Some(self.narrowed_constant(b, signed)?),
        }
        Some(form)
    }

    fn wide_form(&self, rows: Rows, a: Value, b: Value) -> Option<Form> {
        let (narrow, signed) = self.as_widened(b)?;
        Some(Form::new(rows[usize::from(signed)], narrow_shape(self.ir.ty(a)), &[a, narrow]))
    }

    /// The narrow lanes that a constant extends, in both halves of a register.
    fn narrowed_constant(&self, value: Value, signed: bool) -> Option<u128> {
        let size = narrow_shape(self.ir.ty(value)).size();
        let bias = u64::from(signed) << (size.bits() - 1);
        let excess = self.repeated_bits(value, size, |bits| bits.wrapping_add(bias) >> size.bits())?;
        self.repeated_bits(value, size, |bits| bits).filter(|_| excess == 0)
    }

    /// The product of an extension and a splat of an extended scalar, whose first narrow lane is that scalar.
    fn product_with_scalar(&self, a: Value, splat: Value) -> Option<Form> {
        let (narrow, signed) = self.as_widened(a)?;
        let shape = narrow_shape(self.ir.ty(a));
        let node = Some(self.node(splat)).filter(|node| node.op == Op::Splat && shape.size() != Size::B)?;
        let (scalar, is_signed) = self.as_widened(node.a())?;
        let room = shape.size().bits() - u32::from(signed && !is_signed);
        let fits = (signed || !is_signed) && self.ir.ty(scalar).int_bits() <= room;
        let form = Form::new(if signed { op::V_SMULL } else { op::V_UMULL }, shape, &[narrow]);
        fits.then_some(Form { factor: Some(Place { vector: splat, offset: 0 }), ..form })
    }

    pub(super) fn widening_shift(&self, value: Value) -> Option<Form> {
        let (extended, by) = self.as_shift(value, Op::Shl)?;
        let (narrow, signed) = self.as_widened(extended)?;
        let shape = narrow_shape(self.ir.ty(value));
        match by.cmp(&shape.size().bits()) {
            std::cmp::Ordering::Less => {
                Some(Form::new(if signed { op::V_SSHLL } else { op::V_USHLL }, shape.with_amount(by), &[narrow]))
            }
            std::cmp::Ordering::Equal => Some(Form::new(op::V_SHLL, shape, &[narrow])),
            std::cmp::Ordering::Greater => None,
        }
    }

    /// The form that gives the lower half of each lane of `wide`, and as much of its work as one can.
    pub(super) fn narrowing_form(&self, wide: Value) -> Form {
        let shape = narrow_shape(self.ir.ty(wide));
        let special = if self.is_foldable(wide) {
            self.narrowing_shift(wide, shape).or_else(|| self.saturating_form(wide, shape))
        } else {
            None
        };
        let kept = self.by_constant(wide, Op::And).filter(|&(_, mask)| mask.trailing_ones() >= shape.size().bits());
        special.unwrap_or_else(|| match kept {
            Some((whole, _)) => self.narrowing_form(whole),
            None => Form::new(op::V_XTN, shape, &[wide]),
        })
    }

    fn narrowing_shift(&self, wide: Value, shape: Shape) -> Option<Form> {
        let bits = shape.size().bits();
        let (shifted, by) =
            self.as_shift(wide, Op::LShr).or(self.as_shift(wide, Op::AShr)).filter(|it| it.1 <= bits)?;
        let node = self.node(shifted);
        Some(match node.op {
            Op::Add if self.lane_constant(node.b()) == Some(1 << (by - 1)) => {
                Form::new(op::V_RSHRN, shape.with_amount(by), &[node.a()])
            }
            // A sum that takes in a product or an extension is better left to do that.
            Op::Add | Op::Sub if by == bits && self.can_absorb(shifted) && self.is_plain_sum(shifted) => {
                Form::new(if node.op == Op::Add { op::V_ADDHN } else { op::V_SUBHN }, shape, &[node.a(), node.b()])
            }
            _ => Form::new(op::V_SHRN, shape.with_amount(by), &[shifted]),
        })
    }

    /// The form for the lower halves of `(a + b) >> 1` or `(a + b + 1) >> 1` on extended lanes. It has no `2` form.
    pub(super) fn average_form(&self, wide: Value) -> Option<Form> {
        let (sum, 1) = self.as_shift(wide, Op::LShr).or(self.as_shift(wide, Op::AShr))? else { return None };
        let terms_of =
            |value| Some(self.node(value)).filter(|node| node.op == Op::Add).map(|node| [node.a(), node.b()]);
        let mut terms = Vec::from(terms_of(sum)?);
        if let Some((at, inner)) = (0..2).find_map(|at| Some((at, terms_of(terms[at])?))) {
            terms.splice(at..=at, inner);
        }
        let rounds = terms.len() == 3;
        terms.retain(|&term| !rounds || self.lane_constant(term) != Some(1));
        let &[a, b] = &terms[..] else { return None };
        let ((a, signed), (b, is_signed)) = (self.as_widened(a)?, self.as_widened(b)?);
        let rows = if rounds { [op::V_URHADD, op::V_SRHADD] } else { [op::V_UHADD, op::V_SHADD] };
        (signed == is_signed).then(|| Form::new(rows[usize::from(signed)], narrow_shape(self.ir.ty(wide)), &[a, b]))
    }

    fn is_plain_sum(&self, value: Value) -> bool {
        self.fused_form(value).is_some_and(|form| matches!(form.opcode, op::V_ADD | op::V_SUB))
    }

    /// The form for lanes that have been clamped to the range of the narrow ones.
    fn saturating_form(&self, wide: Value, shape: Shape) -> Option<Form> {
        let bits = shape.size().bits();
        let clamped = |least: u64, most: u64| {
            [[(Op::SMin, most), (Op::SMax, least)], [(Op::SMax, least), (Op::SMin, most)]]
                .into_iter()
                .find_map(|steps| steps.into_iter().try_fold(wide, |value, (op, bound)| self.bounded(value, op, bound)))
        };
        let from_zero = || self.bounded(self.bounded(wide, Op::UMin, ones(bits))?, Op::SMax, 0);
        let (rows, signed, source) = if let Some(source) = clamped(ones(2 * bits) - ones(bits - 1), ones(bits - 1)) {
            ([op::V_SQXTN, op::V_SQSHRN], true, source)
        } else if let Some(source) = clamped(0, ones(bits)).or_else(from_zero) {
            ([op::V_SQXTUN, op::V_SQSHRUN], true, source)
        } else {
            ([op::V_UQXTN, op::V_UQSHRN], false, self.bounded(wide, Op::UMin, ones(bits))?)
        };
        Some(match self.as_shift(source, if signed { Op::AShr } else { Op::LShr }) {
            Some((shifted, by)) if by <= bits => Form::new(rows[1], shape.with_amount(by), &[shifted]),
            _ => Form::new(rows[0], shape, &[source]),
        })
    }

    fn bounded(&self, value: Value, op: Op, bound: u64) -> Option<Value> {
        self.by_constant(value, op).filter(|&(_, constant)| constant == bound).map(|(inner, _)| inner)
    }

    /// A register with the lower halves of a vector's two 64-bit lanes.
    pub(super) fn low_words(&mut self, value: Value) -> Operand {
        if let Some(bits) = self.repeated_bits(value, Size::S, |bits| bits) {
            return self.vector_constant(bits);
        }
        if let Some((narrow, _)) = self.as_widened(value) {
            return self.input(narrow);
        }
        let form = self.narrowing_form(value);
        let inputs: smallvec::SmallVec<[Operand; 2]> = form.sources.iter().map(|&source| self.input(source)).collect();
        self.step(inst(form.opcode, form.shape), &inputs)
    }
}
