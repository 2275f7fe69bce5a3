//! The operations on each lane that are one instruction or a few, and the reductions that have one.

use super::bits::{Bits, HALF, uniform};
use super::lane_width;
use super::operation::{Input, lone_operation, operation};
use super::plan::{ANY, Order};
use crate::x86::modifiers::Width::{W8, W16, W32, W64};
use crate::x86::row::Forms;
use crate::x86::select::Select;
use crate::x86::select::float::rounding_immediate;
use crate::x86::table::*;
use chordal_ir::{Features, Op, Type, Value};
use chordal_mach::VReg;

/// The one instruction for an operation on two vectors of type `ty`, if there is one.
pub fn instruction(op: Op, ty: Type, features: Features) -> Option<Forms> {
    use Op::*;
    let sse4 = |forms| Some(forms).filter(|_| features.contains(Features::SSE4_1));
    let by_width: &[Option<Forms>] = match op {
        FAdd => return Some(ADDP),
        FSub => return Some(SUBP),
        FMul => return Some(MULP),
        FDiv => return Some(DIVP),
        Add => &[Some(PADDB), Some(PADDW), Some(PADDD), Some(PADDQ)],
        Sub => &[Some(PSUBB), Some(PSUBW), Some(PSUBD), Some(PSUBQ)],
        SAddSat => &[Some(PADDSB), Some(PADDSW)],
        UAddSat => &[Some(PADDUSB), Some(PADDUSW)],
        SSubSat => &[Some(PSUBSB), Some(PSUBSW)],
        USubSat => &[Some(PSUBUSB), Some(PSUBUSW)],
        UMin => &[Some(PMINUB), sse4(PMINUW), sse4(PMINUD)],
        UMax => &[Some(PMAXUB), sse4(PMAXUW), sse4(PMAXUD)],
        SMin => &[sse4(PMINSB), Some(PMINSW), sse4(PMINSD)],
        SMax => &[sse4(PMAXSB), Some(PMAXSW), sse4(PMAXSD)],
        UAverage => &[Some(PAVGB), Some(PAVGW)],
        SMulHigh => &[None, Some(PMULHW)],
        UMulHigh => &[None, Some(PMULHUW)],
        _ => &[],
    };
    *by_width.get(lane_width(ty) as usize)?
}

/// The bitwise instructions of one unit.
#[derive(Clone, Copy)]
pub struct Logic {
    pub and: Forms,
    pub and_not: Forms,
    pub or: Forms,
    pub xor: Forms,
}

const OF_FLOATS: Logic = Logic { and: ANDP, and_not: ANDNP, or: ORP, xor: XORP };
const OF_INTEGERS: Logic = Logic { and: PAND, and_not: PANDN, or: POR, xor: PXOR };

impl Select<'_, '_> {
    pub(super) fn arithmetic_on_lanes(&mut self, value: Value) -> Option<VReg> {
        let node = self.node(value);
        let (width, is_ymm) = (lane_width(node.ty), self.is_ymm(node.ty));
        let of = |forms| operation(forms, is_ymm).at(width);
        let sign = 1 << (width.bits() - 1);
        Some(match node.op {
            Op::And | Op::Or | Op::Xor => self.logic_on_lanes(value),
            Op::FNeg => self.combine(operation(XORP, is_ymm), node.a(), Bits::splat(width, sign)),
            Op::FAbs => self.combine(operation(ANDP, is_ymm), node.a(), Bits::splat(width, sign - 1)),
            Op::Sqrt => self.transform(of(SQRTP), node.a()),
            Op::Floor | Op::Ceil | Op::FTrunc | Op::RoundEven => {
                let forms = if width == W64 { ROUNDPD } else { ROUNDPS };
                self.transform(operation(forms, is_ymm).imm(rounding_immediate(node.op)), node.a())
            }
            Op::Abs => self.transform(of([PABSB, PABSW, PABSD][width as usize]), node.a()),
            Op::Popcount => self.count_ones(value),
            // All ones need no memory.
            Op::Add if uniform(self.ir, node.b()) == Some(1) => {
                self.combine(of(instruction(Op::Sub, node.ty, self.ir.features)?), node.a(), Bits::ONES)
            }
            Op::Add if let Some((a, negated)) = self.as_difference(value) => {
                self.combine(of(instruction(Op::Sub, node.ty, self.ir.features)?), a, negated)
            }
            op => self.combine(of(instruction(op, node.ty, self.ir.features)?), node.a(), node.b()),
        })
    }

    /// The operands of a sum with a negation, as counting by a mask is.
    fn as_difference(&self, sum: Value) -> Option<(Value, Value)> {
        let node = self.node(sum);
        [(node.a(), node.b()), (node.b(), node.a())].into_iter().find_map(|(a, b)| {
            let inner = self.node(b);
            (inner.op == Op::Sub && uniform(self.ir, inner.a()) == Some(0) && self.can_absorb(b))
                .then(|| (a, inner.b()))
        })
    }

    fn logic_on_lanes(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (a, b, is_ymm) = (node.a(), node.b(), self.is_ymm(node.ty));
        let logic = self.logic_for(node.ty, self.is_from_floats(a, 2) || self.is_from_floats(b, 2));
        let (forms, a, b) = match node.op {
            Op::And if let Some(inverted) = self.as_inverse(a) => (logic.and_not, inverted, b),
            Op::And if let Some(inverted) = self.as_inverse(b) => (logic.and_not, inverted, a),
            Op::And => (logic.and, a, b),
            Op::Or => (logic.or, a, b),
            _ => (logic.xor, a, b),
        };
        self.combine(operation(forms, is_ymm), a, b)
    }

    pub(super) fn logic_for(&self, ty: Type, is_float: bool) -> Logic {
        if is_float || (self.is_ymm(ty) && !self.has(Features::AVX2)) { OF_FLOATS } else { OF_INTEGERS }
    }

    /// Whether the unit for floats makes the value, or what it is logic on.
    fn is_from_floats(&self, value: Value, depth: u32) -> bool {
        let node = self.node(value);
        match node.op {
            Op::FCmpMask => true,
            Op::Bitcast => self.ir.ty(node.a()).element().is_float(),
            Op::And | Op::Or | Op::Xor => depth > 0 && self.is_from_floats(node.a(), depth - 1),
            _ => false,
        }
    }

    /// The vector whose bits `value` inverts, if its user can do without `value`.
    pub(super) fn as_inverse(&self, value: Value) -> Option<Value> {
        let node = self.node(value);
        match node.op {
            Op::Bitcast if self.ir.ty(node.a()).is_vector() => self.as_inverse(node.a()),
            Op::Xor if Bits::of(self.ir, node.b()) == Some(Bits::ONES) && self.is_local(value) => Some(node.a()),
            _ => None,
        }
    }

    /// Looks each four bits up in a table, and then sums the bytes of each lane.
    fn count_ones(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (width, is_ymm, a) = (lane_width(node.ty), self.is_ymm(node.ty), self.reg(node.a()));
        let upper = self.transform(lone_operation(PSRLW.ri, is_ymm).imm(4), a);
        let [low, high] = [a, upper].map(|bytes| {
            let nibbles = self.combine(operation(PAND, is_ymm), bytes, Bits::splat(W8, 0x0f));
            self.combine(operation(PSHUFB, is_ymm), Bits::from_bytes(|at| (at % HALF).count_ones() as u8), nibbles)
        });
        let bytes = self.combine(operation(PADDB, is_ymm), low, high);
        match width {
            W8 => bytes,
            W64 => self.combine(operation(PSADBW, is_ymm), bytes, Bits::ZERO),
            W16 | W32 => {
                let words = self.combine(operation(PMADDUBSW, is_ymm), bytes, Bits::splat(W8, 1));
                if width == W16 { words } else { self.combine(operation(PMADDWD, is_ymm), words, Bits::splat(W16, 1)) }
            }
        }
    }

    /// The sum of 16 bytes, or the least or the greatest of bytes or words.
    pub(super) fn reduce(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (width, op) = (lane_width(node.ty), node.reduction());
        if op == Op::Add {
            let sums = self.combine(operation(PSADBW, false), node.a(), Bits::ZERO);
            let upper = self.reordered(Order::of_lanes(HALF, 8, |at| [8, ANY][at]), [sums.into(); 2]);
            let total = self.combine(operation(PADDQ, false), sums, upper);
            return self.move_from_xmm(total, W32);
        }
        // Flipping some bits turns each order into that of unsigned numbers.
        let sign = 1 << (width.bits() - 1);
        let flipped = match op {
            Op::UMin => 0,
            Op::UMax => 2 * sign - 1,
            Op::SMin => sign,
            _ => sign - 1,
        };
        let flip = |select: &mut Self, input: Input| match flipped {
            0 => input,
            _ => select.combine(operation(PXOR, false), input, Bits::splat(width, flipped)).into(),
        };
        let mut words = flip(self, node.a().into());
        if width == W8 {
            let bytes = self.in_register(words, HALF);
            let odd = self.transform(lone_operation(PSRLW.ri, false).imm(8), bytes);
            words = self.combine(operation(PMINUB, false), bytes, odd).into();
        }
        let least = self.transform(operation(PHMINPOSUW, false), words);
        let restored = flip(self, least.into());
        let restored = self.in_register(restored, HALF);
        self.move_from_xmm(restored, W32)
    }
}
