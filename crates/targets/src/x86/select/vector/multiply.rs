//! Products of lanes. Those of 32 and 64 bits are much cheaper if the factors are known to fit in half as many.

use super::bits::{Bits, HALF, WHOLE, uniform};
use super::known::{is_within, values_of, with_same_lower_halves};
use super::lane_width;
use super::operation::{Input, lone_operation, operation};
use super::origins::{Origin, Origins};
use super::plan::{ANY, Order};
use crate::x86::modifiers::Width::{self, W8, W16, W32, W64};
use crate::x86::select::Select;
use crate::x86::table::*;
use chordal_ir::{Features, Op, Value};
use chordal_mach::VReg;

impl Select<'_, '_> {
    pub(super) fn multiply_lanes(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (factors, is_ymm) = ([node.a(), node.b()], self.is_ymm(node.ty));
        match lane_width(node.ty) {
            W8 | W16 => self.combine(operation(PMULLW, is_ymm), node.a(), node.b()),
            W32 if self.all_fit(factors, W16, true) => self.multiply_words(factors, is_ymm),
            W32 if self.has(Features::SSE4_1) => self.combine(operation(PMULLD, is_ymm), node.a(), node.b()),
            W32 => self.multiply_even_and_odd(value),
            W64 if self.has(Features::SSE4_1) && self.all_fit(factors, W32, true) => {
                let [a, b] = factors.map(|factor| self.lower_halves(factor, false));
                self.combine(operation(PMULDQ, is_ymm), a, b)
            }
            W64 => self.multiply_by_halves(factors, is_ymm),
        }
    }

    /// The sums of pairs of words or of their products, or those of eight bytes or of their distances.
    pub(super) fn sum_groups(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (forms, a, b): (_, Value, Input) = match node.op {
            Op::SDotGroups => (PMADDWD, node.a(), node.b().into()),
            Op::SSumGroups => (PMADDWD, node.a(), Bits::splat(W16, 1).into()),
            _ if let Some([a, b]) = self.as_distance(node.a()) => (PSADBW, a, b.into()),
            _ => (PSADBW, node.a(), Bits::ZERO.into()),
        };
        self.combine(operation(forms, self.is_ymm(node.ty)), a, b)
    }

    /// The operands of `umax(a, b) - umin(a, b)`.
    fn as_distance(&self, value: Value) -> Option<[Value; 2]> {
        let node = Some(self.node(value)).filter(|node| node.op == Op::Sub && self.can_absorb(value))?;
        let (most, least) = (self.node(node.a()), self.node(node.b()));
        let pair = [most.a(), most.b()];
        let is_of_one_pair = pair == [least.a(), least.b()] || pair == [least.b(), least.a()];
        ((most.op, least.op) == (Op::UMax, Op::UMin) && is_of_one_pair).then_some(pair)
    }

    /// Whether all lanes of these vectors hold numbers of half their width.
    fn all_fit<const N: usize>(&self, vectors: [Value; N], half: Width, is_signed: bool) -> bool {
        let whole = Width::of_bytes(2 * half.bytes());
        vectors.into_iter().all(|vector| is_within(self.ir, vector, whole, values_of(half, is_signed)))
    }

    /// A vector with the lower half of each lane of `value`, and above it zeros if `clears`, or else anything.
    fn lower_halves(&mut self, value: Value, clears: bool) -> Input {
        let (node, bytes) = (self.node(value), self.size_in_bytes(value));
        let lane = lane_width(node.ty).bytes() as usize;
        let simplest = with_same_lower_halves(self.ir, value, lane_width(node.ty));
        let is_extension = node.op == Op::SExt && 2 * self.size_in_bytes(node.a()) == bytes && self.can_absorb(value);
        // A move of bytes may be cheaper if it need not give the upper halves.
        let inner = if self.node(simplest).op == Op::Bitcast { self.node(simplest).a() } else { simplest };
        let is_moved = matches!(self.node(inner).op, Op::Shuffle | Op::ZExt) && self.can_absorb(inner);
        if !(is_extension || clears || (is_moved && self.can_absorb(simplest))) {
            return simplest.into();
        }
        let origins = Origins::new(self.ir, bytes, |at| match at % lane < lane / 2 {
            true if is_extension => Origin::Byte(node.a(), (at / lane * lane / 2 + at % lane) as u8),
            true => Origin::Byte(simplest, at as u8),
            false if clears => Origin::Constant(0),
            false => Origin::Any,
        });
        self.gathered(origins, node.ty).expect("it has one source").into()
    }

    /// `pmaddwd` adds the products of both halves of a lane, so one factor's upper half must be zero.
    fn multiply_words(&mut self, [a, b]: [Value; 2], is_ymm: bool) -> VReg {
        let (a, b) = if self.all_fit([a], W16, false) { (b, a) } else { (a, b) };
        let b = if self.all_fit([b], W16, false) { b.into() } else { self.lower_halves(b, true) };
        let a = self.lower_halves(a, false);
        self.combine(operation(PMADDWD, is_ymm), a, b)
    }

    /// A half of the products of 32-bit lanes, from the instruction that gives the whole products of the even ones.
    pub(super) fn multiply_even_and_odd(&mut self, value: Value) -> VReg {
        let (node, bytes) = (self.node(value), self.size_in_bytes(value).max(HALF));
        let [(a, odd_of_a), (b, odd_of_b)] = [node.a(), node.b()].map(|factor| match Bits::of(self.ir, factor) {
            _ if self.node(factor).op == Op::Splat || uniform(self.ir, factor).is_some() => {
                let whole = Input::Reg(self.reg(factor));
                (whole, whole)
            }
            Some(bits) => (bits.into(), Bits::from_lanes(W32, |at| bits.lane(W32, at | 1)).into()),
            None => {
                let whole = Input::Reg(self.reg(factor));
                let odd = Order::of_lanes(bytes, 4, |at| if at % 2 == 0 { Order::pick(0, 4 * at + 4) } else { ANY });
                (whole, self.reordered(odd, [whole; 2]).into())
            }
        });
        let multiplies = operation(if node.op == Op::SMulHigh { PMULDQ } else { PMULUDQ }, bytes == WHOLE);
        let products = [(a, b), (odd_of_a, odd_of_b)].map(|(a, b)| self.combine(multiplies, a, b).into());
        let start = if node.op == Op::Mul { 0 } else { 4 };
        if self.has(Features::SSE4_1) {
            return self.reordered(Order::of_lanes(bytes, 4, |at| Order::pick(at % 2, at / 2 * 8 + start)), products);
        }
        let side_by_side =
            self.reordered(Order::of_lanes(HALF, 4, |at| Order::pick(at / 2, at % 2 * 8 + start)), products);
        self.reordered(Order::of_lanes(HALF, 4, |at| [0, 8, 4, 12][at]), [side_by_side.into(); 2])
    }

    /// The product of the lower halves, and above it those of each upper half with the other lower one. A half that is
    /// known to be zero needs none.
    fn multiply_by_halves(&mut self, factors: [Value; 2], is_ymm: bool) -> VReg {
        let has_upper = factors.map(|factor| !self.all_fit([factor], W32, false));
        let constants = factors.map(|factor| Bits::of(self.ir, factor));
        let has_lower =
            constants.map(|bits| bits.is_none_or(|bits| bits.lanes(W64, WHOLE).any(|lane| lane as u32 != 0)));
        let is_crossed = [0, 1].map(|at| has_upper[at] && has_lower[1 - at]);
        let has_plain = has_lower == [true; 2] || is_crossed == [false; 2];
        let [a, b] = [0, 1].map(|at| {
            let input = if is_crossed[at] { factors[at].into() } else { self.lower_halves(factors[at], false) };
            let is_shared = is_crossed.iter().chain([&has_plain]).filter(|&&it| it).count() > 1;
            match input {
                Input::Value(value) if is_shared => Input::Reg(self.reg(value)),
                _ => input,
            }
        });
        let mut crossed = None;
        for (at, whole, other) in [(0, a, b), (1, b, a)].into_iter().filter(|&(at, ..)| is_crossed[at]) {
            let upper: Input = match constants[at] {
                Some(bits) => Bits::from_lanes(W64, |at| bits.lane(W64, at) >> 32).into(),
                None => self.transform(lone_operation(PSRLQ.ri, is_ymm).imm(32), whole).into(),
            };
            let product = self.combine(operation(PMULUDQ, is_ymm), upper, other);
            crossed = Some(crossed.map_or(product, |sum| self.combine(operation(PADDQ, is_ymm), product, sum)));
        }
        let plain = has_plain.then(|| self.combine(operation(PMULUDQ, is_ymm), a, b));
        let raised = crossed.map(|crossed| self.transform(lone_operation(PSLLQ.ri, is_ymm).imm(32), crossed));
        let terms = raised.into_iter().chain(plain);
        terms.reduce(|a, b| self.combine(operation(PADDQ, is_ymm), a, b)).expect("one of them is made")
    }

    /// A truncation of arithmetic that was done on extended lanes only for its upper bits: a mean, or the upper half of
    /// a product.
    pub(super) fn narrow_arithmetic(&mut self, trunc: Value) -> Option<VReg> {
        let (ty, shift) = (self.ir.ty(trunc), self.node(trunc).a());
        let operands = |value: Value, op: Op| {
            let node = self.node(value);
            (node.op == op && self.can_absorb(value)).then(|| [node.a(), node.b()])
        };
        let extended = |value: Value, op| {
            (self.node(value).op == op).then(|| self.node(value).a()).filter(|&it| self.ir.ty(it) == ty)
        };
        let [shifted, count] = operands(shift, Op::LShr).or_else(|| operands(shift, Op::AShr))?;
        let (forms, [a, b]) = match (uniform(self.ir, count)?, lane_width(ty)) {
            (16, W16) => [(Op::SExt, PMULHW), (Op::ZExt, PMULHUW)].into_iter().find_map(|(op, forms)| {
                let [a, b] = operands(shifted, Op::Mul)?;
                Some((forms, [extended(a, op)?, extended(b, op)?]))
            })?,
            (1, width @ (W8 | W16)) => {
                let [x, y] = operands(shifted, Op::Add)?;
                let (inner, last) =
                    operands(x, Op::Add).map(|it| (it, y)).or_else(|| Some((operands(y, Op::Add)?, x)))?;
                let mut terms = [inner[0], inner[1], last];
                let one = terms.iter().position(|&term| uniform(self.ir, term) == Some(1))?;
                terms.swap(one, 2);
                ([PAVGB, PAVGW][width as usize], [extended(terms[0], Op::ZExt)?, extended(terms[1], Op::ZExt)?])
            }
            _ => return None,
        };
        Some(self.combine(operation(forms, false), a, b))
    }
}
