//! The vectors that a reduction accumulates. Their lanes are combined in the end, so it does not matter which lane a
//! term goes to, and narrow terms need not be widened one for one:
//!
//! ```text
//! %a, %b: i32 = sext of i16                %pairs: i32x4 = sdot_groups of two i16x8
//! %term = mul %a, %b              =>       %next = add %sum, %pairs
//! %next = add %sum, %term
//! ```

use super::{Costs, Leaves, Narrower, Widener, vector_of};
use chordal_ir::{Appender, Build, Flags, Node, Op, Range, Type, Value, Values};

/// One term of a reduction, as it is accumulated.
#[derive(Clone)]
pub(crate) struct Partial {
    /// What combines its lanes.
    pub op: Op,
    pub flags: Flags,
    /// A value of the kernel, or the two factors of a product.
    pub operands: Values,
    /// The operation that sums groups of their lanes first.
    pub groups: Option<Op>,
    /// The type of the lanes that are accumulated.
    pub lane: Type,
    /// Whether narrow lanes are extended with their signs.
    is_signed: bool,
}

/// The bits of the value that an operation leaves others as they are with. The extremes of floats have none.
pub(crate) fn identity(op: Op, ty: Type) -> Option<u64> {
    let extreme = |signed| Range::full(ty.int_bits()).bounds(signed);
    let float = |value: f64| if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
    Some(match op {
        Op::Add | Op::Or | Op::Xor | Op::UMax => 0,
        Op::Mul => 1,
        Op::And | Op::UMin => u64::MAX,
        Op::SMin => extreme(true).1 as u64,
        Op::SMax => extreme(true).0 as u64,
        Op::FAdd => float(-0.0),
        Op::FMul => float(1.0),
        _ => return None,
    })
}

impl Partial {
    /// The ways to accumulate `term`, which is one of the narrower's roots.
    pub fn of<L>(narrower: &mut Narrower<L>, costs: Costs, op: Op, flags: Flags, term: Value) -> Vec<Partial> {
        let ty = narrower.kernel.ty(term);
        let whole = Partial { op, flags, operands: Values::new(), groups: None, lane: ty, is_signed: false };
        if op == Op::Add {
            if let Some((factors, width)) = short_factors(narrower, costs, term) {
                let is_signed = narrower.fit(&factors, true) <= width;
                let operands = factors.iter().map(|&factor| narrower.with_width(factor, width)).collect();
                let groups = Some(if is_signed { Op::SDotGroups } else { Op::UDotGroups });
                return vec![Partial { operands, groups, is_signed, ..whole }];
            }
            if let Some(terms) = narrower.operands_of(term, Op::Add)
                && terms.iter().all(|&term| short_factors(narrower, costs, term).is_some())
            {
                return terms.into_iter().flat_map(|term| Partial::of(narrower, costs, op, flags, term)).collect();
            }
        }
        let narrow = narrower.narrowest(term);
        let made = narrower.kernel.graph()[narrow.value];
        // Logic on truth values keeps their masks.
        if matches!(op, Op::And | Op::Or | Op::Xor) && made.op == Op::ZExt && narrower.kernel.ty(made.a()) == Type::I1 {
            return vec![Partial { operands: Values::from_slice(&[made.a()]), lane: Type::I1, ..whole }];
        }
        let (lane, is_signed) = (narrower.kernel.ty(narrow.value), narrow.is_signed);
        let narrow = Partial { operands: Values::from_slice(&[narrow.value]), lane, is_signed, ..whole.clone() };
        vec![match op {
            _ if lane == ty => narrow,
            Op::Add if let Some(lane) = costs.lane_of_sums(lane, is_signed, ty) => {
                Partial { groups: Some(if is_signed { Op::SSumGroups } else { Op::USumGroups }), lane, ..narrow }
            }
            Op::And | Op::Or | Op::Xor => narrow,
            Op::SMin | Op::SMax if is_signed => narrow,
            Op::SMin | Op::UMin if !is_signed => Partial { op: Op::UMin, ..narrow },
            Op::SMax | Op::UMax if !is_signed => Partial { op: Op::UMax, ..narrow },
            _ => Partial { operands: Values::from_slice(&[narrower.whole(term)]), ..whole },
        }]
    }

    /// How many lanes it accumulates, if its operands have `lanes` of type `from`.
    pub fn lanes(&self, from: Type, lanes: u32) -> u32 {
        let grouped = lanes * from.bits(Type::I64) / self.lane.bits(Type::I64);
        if self.groups.is_some() { grouped.max(1) } else { lanes }
    }

    /// The vector that one step adds.
    pub fn build<L>(&self, widener: &mut Widener<L>, leaves: &mut impl Leaves<L>, out: &mut Appender) -> Value {
        let mut operands: Values = self.operands.iter().map(|&it| widener.vector(leaves, out, it)).collect();
        let Some(groups) = self.groups else { return operands[0] };
        let from = out.ty(operands[0]);
        let to = vector_of(self.lane, self.lanes(from.element(), from.lanes()));
        // Too few lanes to fill one group are extended until they do.
        let filling = Type::int(to.bits(Type::I64) / from.lanes());
        for operand in &mut operands {
            *operand = out.resize(vector_of(filling, from.lanes()), *operand, self.is_signed);
        }
        out.node(Node::new(groups, to, &operands, 0))
    }

    /// What the lanes of an accumulated vector amount to, in the type of the reduction.
    pub fn total(&self, out: &mut Appender, vector: Value, ty: Type) -> Value {
        let aux = self.op.as_reduction().expect("it is a reduction");
        let total = out.node(Node::new(Op::Reduce, self.lane, &[vector], aux).with_flags(self.flags));
        if ty.is_int() { out.resize(ty, total, self.is_signed) } else { total }
    }
}

/// The factors of a product, and the width at which the target sums the products of groups of them.
fn short_factors<L>(narrower: &Narrower<L>, costs: Costs, term: Value) -> Option<([Value; 2], u32)> {
    let factors = narrower.operands_of(term, Op::Mul).filter(|_| narrower.kernel.ty(term) == Type::I32)?;
    let (width, _) = narrower.narrower_fit(factors).filter(|_| !narrower.kernel.is_uniform(term))?;
    let is_signed = narrower.fit(&factors, true) <= width;
    costs.sums_products(width, is_signed).then_some((factors, width))
}
