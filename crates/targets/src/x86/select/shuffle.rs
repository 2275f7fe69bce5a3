//! Moves between the lanes of vectors, and between lanes and scalars.
//!
//! A shuffle is first restated in the widest lanes that it keeps whole, since wider lanes have better instructions.

use super::vector::{VECTOR_BYTES, lane_width};
use super::{Select, sized};
use crate::x86::modifiers::Width::{self, W8, W16, W32, W64};
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_ir::{Features, Function, IntCond, Op, Type, Value};
use chordal_mach::{Inst, Operand, VReg};
use smallvec::SmallVec;

/// By the width of a lane.
const INTERLEAVE: [[Forms; 2]; 4] =
    [[PUNPCKLBW, PUNPCKHBW], [PUNPCKLWD, PUNPCKHWD], [PUNPCKLDQ, PUNPCKHDQ], [PUNPCKLQDQ, PUNPCKHQDQ]];

/// For each lane of the result, the lane that it takes, counted through both sources; `None` if any will do.
#[derive(Clone)]
struct Lanes(SmallVec<[Option<usize>; 16]>);

/// How a shuffle is done. A number that stands for a source is 0 or 1.
enum Plan {
    Copy(usize),
    /// The low or the high halves of two sources, lane by lane.
    Interleave(Forms, usize, usize),
    /// Any order of four lanes.
    Dwords([Option<usize>; 4]),
    /// The upper bytes of one source from this one on, and then the lower bytes of another.
    Window(usize, usize, usize),
    /// One lane of a source in all lanes.
    Broadcast(usize, usize),
    /// Words of a source that stay in their halves.
    WithinHalves(usize),
    /// Each lane stays where it is; the mask has those of the second source.
    Blend(u128),
    /// The even or the odd bytes of both sources.
    Pack(usize),
    WordByWord,
    /// Any order of bytes, with SSSE3.
    ByteByByte,
}

impl Lanes {
    fn of(function: &Function, shuffle: Value) -> Lanes {
        let indices = function.operands(shuffle)[2..].iter();
        let mut lanes = Lanes(indices.map(|&index| function.constant(index).map(|index| index as usize)).collect());
        while let Some(wider) = lanes.widened() {
            lanes = wider;
        }
        lanes
    }

    fn widened(&self) -> Option<Lanes> {
        let join = |pair: &[Option<usize>]| match (pair[0], pair[1]) {
            (None, None) => Some(None),
            (Some(low), high) if low % 2 == 0 && high.is_none_or(|high| high == low + 1) => Some(Some(low / 2)),
            (None, Some(high)) if high % 2 == 1 => Some(Some(high / 2)),
            _ => None,
        };
        (self.count() > 2).then(|| self.0.chunks(2).map(join).collect::<Option<_>>())?.map(Lanes)
    }

    fn count(&self) -> usize {
        self.0.len()
    }

    fn width(&self) -> Width {
        Width::of_bytes(VECTOR_BYTES / self.count() as u32)
    }

    /// Whether each defined lane passes a test of its position and its source's lane.
    fn all(&self, test: impl Fn(usize, usize) -> bool) -> bool {
        self.0.iter().enumerate().all(|(at, lane)| lane.is_none_or(|lane| test(at, lane)))
    }

    fn is(&self, pattern: impl Fn(usize) -> usize) -> bool {
        self.all(|at, lane| lane == pattern(at))
    }

    /// The immediate that gives the order of four lanes, each counted within a group of four.
    fn order(lanes: &[Option<usize>]) -> i64 {
        lanes.iter().enumerate().map(|(at, lane)| (lane.unwrap_or(at) as i64 % 4) << (2 * at)).sum()
    }

    fn plan(&self, features: Features) -> Option<Plan> {
        let (count, width) = (self.count(), self.width());
        let pairs = [(0, 1), (1, 0), (0, 0), (1, 1)];
        let single = (0..2).find(|&source| self.all(|_, lane| lane / count == source));
        if let Some(source) = single.filter(|source| self.is(|at| source * count + at)) {
            return Some(Plan::Copy(source));
        }
        for (half, (first, second)) in (0..2).flat_map(|half| pairs.map(|pair| (half, pair))) {
            let source = |at: usize| [first, second][at % 2];
            if (width < W32 || single.is_none()) && self.is(|at| source(at) * count + half * count / 2 + at / 2) {
                return Some(Plan::Interleave(INTERLEAVE[width as usize][half], first, second));
            }
        }
        if width >= W32 {
            let split = 4 / count;
            return Some(Plan::Dwords([0, 1, 2, 3].map(|at| self.0[at / split].map(|lane| lane * split + at % split))));
        }
        if let Some(source) = single.filter(|_| width == W16 && self.all(|at, lane| lane % 8 / 4 == at / 4)) {
            return Some(Plan::WithinHalves(source));
        }
        if let Some(lane) = self.0.iter().flatten().next().filter(|&&lane| self.is(|_| lane)) {
            return Some(Plan::Broadcast(lane / count, lane % count));
        }
        for (start, (low, high)) in (1..count).flat_map(|start| pairs.map(|pair| (start, pair))) {
            if self
                .is(|at| if start + at < count { low * count + start + at } else { high * count + start + at - count })
            {
                return Some(Plan::Window(low, start * width.bytes() as usize, high));
            }
        }
        if self.all(|at, lane| lane % count == at) {
            let taken = (0..count).filter(|&at| self.0[at].is_some_and(|lane| lane >= count));
            return Some(Plan::Blend(taken.map(|at| lane_mask(width, at)).sum()));
        }
        let packed = (0..2).find(|&odd| self.is(|at| 2 * at + odd)).map(Plan::Pack);
        let by_bytes = features.contains(Features::SSSE3).then_some(Plan::ByteByByte);
        if width == W8 { packed.or(by_bytes) } else { by_bytes.or(Some(Plan::WordByWord)) }
    }

    /// The operand of `pshufb` that puts the lanes of one source in their places, and zeros in the others.
    fn byte_order(&self, source: usize) -> u128 {
        const ZERO: u8 = 0x80;
        let bytes = self.width().bytes() as usize;
        u128::from_le_bytes(std::array::from_fn(|at| match self.0[at / bytes] {
            Some(lane) if lane / self.count() == source => (lane % self.count() * bytes + at % bytes) as u8,
            _ => ZERO,
        }))
    }
}

/// All ones in lane `at`.
fn lane_mask(width: Width, at: usize) -> u128 {
    ((1 << width.bits()) - 1) << (at as u32 * width.bits())
}

/// With only SSE2, any order of bytes would be no better than taking the lanes apart.
pub(super) fn is_legal(function: &Function, shuffle: Value) -> bool {
    Lanes::of(function, shuffle).plan(function.features).is_some()
}

impl Select<'_, '_> {
    pub(super) fn shuffle(&mut self, value: Value) -> Option<VReg> {
        let (lanes, sources) = (Lanes::of(self.ir, value), self.ir.operands(value));
        let is_used = |source: usize| !lanes.all(|_, lane| lane / lanes.count() != source);
        // A source that gives no lane stands for the other, and needs no register of its own.
        let first = self.reg(sources[usize::from(!is_used(0))]);
        let regs = [first, if is_used(0) && is_used(1) { self.reg(sources[1]) } else { first }];
        Some(match lanes.plan(self.ir.features)? {
            Plan::Copy(source) => regs[source],
            Plan::Interleave(forms, first, second) => self.lanewise(forms, regs[first], regs[second]),
            Plan::Dwords(lanes) => self.shuffle_dwords(regs, &lanes, self.ir.ty(value)),
            Plan::Window(low, start, high)
                if self.has(Features::SSSE3)
                    && sources[..2].iter().all(|&source| self.constant_bits(source) != Some(0)) =>
            {
                self.combine(Inst::new(PALIGNR.rr).imm(start as i64), regs[high], regs[low])
            }
            Plan::Window(low, start, high) => {
                let [low, high] = [(PSRLDQ, low, start), (PSLLDQ, high, VECTOR_BYTES as usize - start)].map(
                    |(shift, source, bytes)| {
                        let is_zero = is_used(source) && self.constant_bits(sources[source]) == Some(0);
                        (is_used(source) && !is_zero).then(|| self.shifted(shift, regs[source], bytes as i64))
                    },
                );
                match (low, high) {
                    (Some(low), Some(high)) => self.lanewise(POR, low, high),
                    _ => low.or(high).unwrap_or(first),
                }
            }
            Plan::Broadcast(source, lane) => self.broadcast(regs[source], lanes.width(), lane),
            Plan::WithinHalves(source) => {
                let halves = [PSHUFLW, PSHUFHW].into_iter().zip(lanes.0.chunks(4).map(Lanes::order));
                let changed = halves.filter(|&(_, order)| order != Lanes::order(&[None; 4]));
                changed.fold(regs[source], |reg, (forms, order)| self.permuted(forms, reg, order))
            }
            Plan::Blend(mask) if self.has(Features::SSE4_1) && lanes.width() == W16 => {
                let words = (0..8).filter(|&at| mask & lane_mask(W16, at) != 0).map(|at| 1 << at).sum();
                self.combine(Inst::new(PBLENDW.rr).imm(words), regs[0], regs[1])
            }
            Plan::Blend(mask) => self.blend(regs[0], regs[1], mask),
            Plan::Pack(odd) => {
                let [low, high] = regs.map(|words| match odd {
                    0 => self.with_constant(PAND, words, u128::MAX / 0xffff * 0xff),
                    _ => self.shifted(PSRLW.ri, words, 8),
                });
                self.lanewise(PACKUSWB, low, high)
            }
            Plan::ByteByByte => {
                let part = |source| {
                    is_used(source).then(|| self.with_constant(PSHUFB, regs[source], lanes.byte_order(source)))
                };
                match [0, 1].map(part) {
                    [Some(low), Some(high)] => self.lanewise(POR, low, high),
                    [low, high] => low.or(high).unwrap_or(first),
                }
            }
            Plan::WordByWord => lanes.0.iter().enumerate().fold(regs[0], |vector, (at, lane)| match *lane {
                Some(lane) if lane != at => {
                    let word = self.word_lane(regs[lane / 8], lane % 8);
                    self.combine(Inst::new(PINSRW.rr).imm(at as i64), vector, word)
                }
                _ => vector,
            }),
        })
    }

    /// `shufps` takes its low half from one register and its high half from another. A half that has a lane of each
    /// source is first gathered in a register of its own.
    fn shuffle_dwords(&mut self, regs: [VReg; 2], lanes: &[Option<usize>], ty: Type) -> VReg {
        let shufps = |order| sized(SHUFP.rr, W32).imm(order);
        if regs[0] == regs[1] && !ty.element().is_float() {
            return self.permuted(PSHUFD, regs[0], Lanes::order(lanes));
        }
        if lanes == [Some(4), Some(1), Some(2), Some(3)] || lanes == [Some(4), Some(5), Some(2), Some(3)] {
            return self.combine(sized(MOVS.rr, if lanes[1] == Some(5) { W64 } else { W32 }), regs[0], regs[1]);
        }
        let mut last = [lanes[0], lanes[1], lanes[2], lanes[3]];
        let [low, high] = [0, 2].map(|half| match (lanes[half], lanes[half + 1]) {
            (Some(first), Some(second)) if regs[first / 4] != regs[second / 4] => {
                last[half..half + 2].copy_from_slice(&[Some(0), Some(2)]);
                let order = Lanes::order(&[Some(first), None, Some(second), None]);
                self.combine(shufps(order), regs[first / 4], regs[second / 4])
            }
            (first, second) => regs[first.or(second).unwrap_or(0) / 4],
        });
        self.combine(shufps(Lanes::order(&last)), low, high)
    }

    /// Doubles the lane until it is 32 bits wide, and then spreads it.
    fn broadcast(&mut self, mut reg: VReg, width: Width, mut lane: usize) -> VReg {
        for narrow in [W8, W16].into_iter().filter(|&narrow| narrow >= width) {
            let half = (VECTOR_BYTES / narrow.bytes() / 2) as usize;
            (reg, lane) = (self.lanewise(INTERLEAVE[narrow as usize][lane / half], reg, reg), lane % half);
        }
        let lanes = if width == W64 { [0, 1, 0, 1].map(|half| 2 * lane + half) } else { [lane; 4] };
        self.permuted(PSHUFD, reg, Lanes::order(&lanes.map(Some)))
    }

    /// The bits of `b` under the mask, and those of `a` elsewhere.
    fn blend(&mut self, a: VReg, b: VReg, mask: u128) -> VReg {
        let differences = self.lanewise(PXOR, b, a);
        let changes = self.with_constant(PAND, differences, mask);
        self.lanewise(PXOR, changes, a)
    }

    fn word_lane(&mut self, vector: VReg, lane: usize) -> VReg {
        let word = self.temp_for(Type::I32);
        self.emit(Inst::new(PEXTRW).imm(lane as i64), &[Operand::result(word), Operand::input(vector)]);
        word
    }

    /// A register with the scalar in its first lane.
    fn in_first_lane(&mut self, scalar: Value) -> VReg {
        let (ty, reg) = (self.ir.ty(scalar), self.reg(scalar));
        if ty.is_float() { reg } else { self.derive(sized(MOV_TO_XMM, self.register_width(ty)), reg) }
    }

    /// Interleaves neighbours, in lanes that double in width at each step.
    pub(super) fn build_vector(&mut self, value: Value) -> VReg {
        let (width, scalars) = (lane_width(self.ir.ty(value)), self.ir.operands(value));
        if scalars.iter().all(|&scalar| scalar == scalars[0]) {
            let first = self.in_first_lane(scalars[0]);
            return self.broadcast(first, width, 0);
        }
        let defined = |&scalar: &Value| (self.node(scalar).op != Op::Undef).then(|| self.in_first_lane(scalar));
        let mut parts: SmallVec<[Option<VReg>; 16]> = scalars.iter().map(defined).collect();
        for [interleave, _] in &INTERLEAVE[width as usize..] {
            let join = |pair: &[Option<VReg>]| match (pair[0], pair[1]) {
                (low, Some(high)) => Some(self.lanewise(*interleave, low.unwrap_or(high), high)),
                (low, None) => low,
            };
            parts = parts.chunks(2).map(join).collect();
        }
        parts[0].expect("a vector without a defined lane is a constant")
    }

    /// The constant position of a lane. One out of range may stand for any.
    fn lane_number(&self, vector: Value, index: Value) -> usize {
        (self.ir.constant(index).unwrap_or(0) % u64::from(self.ir.ty(vector).lanes())) as usize
    }

    pub(super) fn insert_lane(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (width, lane) = (lane_width(node.ty), self.lane_number(value, node.c()));
        if lane == 0 && self.node(node.a()).op == Op::Undef {
            // A copy, because a float's own home on the stack may be too small and too little aligned for a vector.
            let (scalar, vector) = (self.in_first_lane(node.b()), self.vector_temp());
            self.copy(vector, scalar);
            return vector;
        }
        let vector = self.reg(node.a());
        if width == W16 || (self.has(Features::SSE4_1) && node.ty.element().is_int()) {
            let (forms, integer) = ([PINSRB, PINSRW, PINSR, PINSR][width as usize], self.reg(node.b()));
            return self.combine(sized(forms.rr, width).imm(lane as i64), vector, integer);
        }
        let scalar = self.in_first_lane(node.b());
        if width == W8 {
            let placed = self.shifted(PSLLDQ, scalar, lane as i64);
            return self.blend(vector, placed, lane_mask(W8, lane));
        }
        let split = width.bytes() as usize / 4;
        let lanes = [0, 1, 2, 3].map(|at| Some(if at / split == lane { 4 + at % split } else { at }));
        self.shuffle_dwords([vector, scalar], &lanes, node.ty)
    }

    /// One bit for each lane of a mask.
    pub(super) fn gather_mask(&mut self, value: Value) {
        let mask = self.node(value).a();
        let compare = self.node(mask);
        // Only the top bit of each lane counts, and for "zero is greater" the other side has that already.
        let tests_sign = compare.op == Op::ICmpMask
            && compare.int_cond() == IntCond::Sgt
            && self.constant_bits(compare.a()) == Some(0);
        let lanes = self.reg(if tests_sign { compare.b() } else { mask });
        let result = self.output(value);
        self.emit(Inst::new(PMOVMSKB), &[result, Operand::input(lanes)]);
    }

    pub(super) fn extract_lane(&mut self, value: Value) {
        let node = self.node(value);
        let (width, lane) = (self.width(node.ty), self.lane_number(node.a(), node.b()));
        let (mut vector, result) = (self.reg(node.a()), self.result(value));
        if self.has(Features::SSE4_1) && node.ty.is_int() && (width == W8 || (width >= W32 && lane != 0)) {
            let inst = sized(if width == W8 { PEXTRB } else { PEXTR }, width).imm(lane as i64);
            return self.emit(inst, &[Operand::result(result), Operand::input(vector)]);
        }
        if width < W32 {
            let byte = lane * width.bytes() as usize;
            let word = self.word_lane(vector, byte / 2);
            return match byte % 2 {
                0 => self.alias(value, word),
                _ => self.update(SHR, W32, result, word, super::Source::Imm(8)),
            };
        }
        if lane != 0 {
            vector = self.broadcast(vector, width, lane);
        }
        if node.ty.is_float() {
            self.alias(value, vector);
        } else {
            self.emit(sized(MOV_FROM_XMM, width), &[Operand::result(result), Operand::input(vector)]);
        }
    }
}
