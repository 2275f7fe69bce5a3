//! The orders that one instruction gives, where no byte leaves its half.

use super::order::{Binding, Pick, byte_of, input_of};
use super::{ANY, Inputs, Order, Planner, Tree, ZERO, constant, step};
use crate::x86::modifiers::Width::{self, W8, W16, W32, W64};
use crate::x86::row::Forms;
use crate::x86::select::vector::bits::{Bits, HALF, WHOLE};
use crate::x86::select::vector::operation::{Operation, lone_operation, operation};
use crate::x86::select::vector::permute::extension;
use crate::x86::table::*;
use chordal_ir::Features;

/// The instructions that halve lanes with saturation, each with the width that it gives and whether that is signed.
const PACKINGS: [(Forms, Width, bool); 4] =
    [(PACKUSWB, W8, false), (PACKSSWB, W8, true), (PACKSSDW, W16, true), (PACKUSDW, W16, false)];

pub fn packing_of(forms: Forms) -> Option<(Width, bool)> {
    PACKINGS.into_iter().find(|packing| packing.0 == forms).map(|(_, width, is_signed)| (width, is_signed))
}

/// The immediate that has the numbers of four lanes of this size, each counted within its group of four.
pub(super) fn four_numbers(lanes: &[Pick], bytes: usize) -> usize {
    let number = |(at, &pick): (usize, &Pick)| (if pick == ANY { at } else { byte_of(pick) / bytes % 4 }) << (2 * at);
    lanes.iter().enumerate().map(number).sum()
}

/// The immediate that has a bit for each lane, which is set if the lane passes the test.
fn lane_bits(lanes: &[Pick], test: impl Fn(Pick) -> bool) -> usize {
    lanes.iter().enumerate().map(|(at, &pick)| usize::from(pick < ZERO && test(pick)) << at).sum()
}

/// The two inputs of an instruction. One that does not matter is like the other, which costs no register.
pub(super) fn bound(bindings: [Binding; 2], inputs: Inputs) -> [Tree; 2] {
    [0, 1].map(|at| match if bindings[at] == Binding::Free { bindings[1 - at] } else { bindings[at] } {
        Binding::Input(input) => inputs[input].clone(),
        _ => constant(Bits::ZERO),
    })
}

fn with_bindings(operation: Operation, bindings: [Binding; 2], inputs: Inputs) -> Tree {
    let [a, b] = bound(bindings, inputs);
    step(operation, [&a, &b])
}

/// What the instruction does that takes one half of each lane of two inputs.
pub(super) fn packs(narrow: Width, upper: bool) -> impl Fn(usize) -> Pick {
    let bytes = narrow.bytes() as usize;
    move |at| Order::pick(at / 8, at % 8 / bytes * 2 * bytes + usize::from(upper) * bytes + at % bytes)
}

impl Planner<'_> {
    pub(super) fn single(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let only = order.only_input().map(|input| inputs[input]);
        let has_integers = self.has_integers(order);
        // More ports shift than shuffle, but a shift overwrites its input unless it has VEX, and reads no memory.
        let prefers_shift = self.has(Features::AVX) && !self.uses_floats(order);
        let shift = || only.filter(|_| has_integers).and_then(|input| self.shift(order, input));
        self.in_place(order, inputs)
            .or_else(|| only.filter(|&input| prefers_shift && !self.facts_of(input).is_in_memory).and_then(|_| shift()))
            .or_else(|| self.dwords_of_one(order, only?))
            .or_else(|| self.spread(order, inputs).filter(|_| self.facts_of(inputs[0]).is_in_memory))
            .or_else(|| self.interleaving(order, inputs))
            .or_else(|| self.dwords_of_two(order, inputs))
            .or_else(shift)
            .or_else(|| has_integers.then(|| self.of_integers(order, inputs))?)
            .or_else(|| self.by_table(order, only?))
    }

    fn of_integers(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let only = order.only_input().map(|input| inputs[input]);
        (self.words_of_one_half(order, only))
            .or_else(|| self.spread(order, inputs))
            .or_else(|| self.window(order, inputs))
            .or_else(|| self.packing(order, inputs))
    }

    /// Each byte stays where it is, or is cleared.
    fn in_place(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        if !order.taken().all(|(at, pick)| byte_of(pick) == at) {
            return None;
        }
        let is_ymm = order.len == WHOLE;
        if let Some(input) = order.only_input() {
            if !is_ymm && order.all(|at, pick| (pick == ZERO) == (at >= 8)) {
                return Some(step(operation(MOVQ, false).reading(8), [inputs[input]]));
            }
            let kept = constant(Bits::from_bytes(|at| if order[at % order.len] == ZERO { 0 } else { u8::MAX }));
            return Some(step(self.logic(order, ANDP, PAND), [inputs[input], &kept]));
        }
        if order.has_zeros() {
            return None;
        }
        let is_second = |pick| input_of(pick) == 1;
        if !self.has(Features::SSE4_1) {
            let first_lane = order.bind(|at| Order::pick(usize::from(at < 4), at))?;
            return Some(with_bindings(lone_operation(MOVS.rr, false), first_lane, inputs));
        }
        // Only the last input can be in memory.
        let swaps = self.facts_of(inputs[0]).is_in_memory;
        let (inputs, is_second) =
            (if swaps { [inputs[1], inputs[0]] } else { inputs }, |pick| is_second(pick) != swaps);
        if let Some(lanes) = order.lanes(4) {
            let forms = if self.has(Features::AVX2) && !self.is_float { PBLENDD } else { BLENDPS };
            return Some(step(operation(forms, is_ymm).imm(lane_bits(&lanes, is_second)), inputs));
        }
        let words = order.repeated(2).filter(|_| self.has_integers(order))?;
        Some(step(operation(PBLENDW, is_ymm).imm(lane_bits(&words, is_second)), inputs))
    }

    /// One of two instructions that differ only in their unit.
    pub(super) fn logic(&self, order: Order, for_floats: Forms, for_integers: Forms) -> Operation {
        operation(if self.uses_floats(order) { for_floats } else { for_integers }, order.len == WHOLE)
    }

    fn dwords_of_one(&self, order: Order, input: &Tree) -> Option<Tree> {
        if order.has_zeros() {
            return None;
        }
        let is_ymm = order.len == WHOLE;
        let Some(lanes) = order.repeated(4) else {
            let upper_lanes = lane_bits(&order.lanes(8)?, |pick| byte_of(pick) % HALF >= 8);
            return Some(step(operation(PERMILPD, is_ymm).imm(upper_lanes), [input]));
        };
        let numbers = four_numbers(&lanes, 4);
        let is =
            |pattern: [usize; 4]| lanes.iter().zip(pattern).all(|(&pick, at)| pick == ANY || byte_of(pick) == 4 * at);
        let duplicates = [(MOVDDUP, [0, 1, 0, 1]), (MOVSLDUP, [0, 0, 2, 2]), (MOVSHDUP, [1, 1, 3, 3])];
        Some(match duplicates.into_iter().find(|&(_, pattern)| is(pattern)) {
            _ if !self.uses_floats(order) => step(operation(PSHUFD, is_ymm).imm(numbers), [input]),
            Some((MOVDDUP, _)) if is_ymm => step(operation(MOVDDUP, true).reading(WHOLE), [input]),
            Some((forms, _)) if self.has(Features::SSE3) => step(operation(forms, is_ymm), [input]),
            _ if self.has(Features::AVX) && self.facts_of(input).is_in_memory => {
                step(operation(PERMILPS, is_ymm).imm(numbers), [input])
            }
            _ => step(operation(SHUFP, is_ymm).imm(numbers), [input, input]),
        })
    }

    /// The instruction that interleaves lanes from the lower or the upper eight bytes of each half.
    pub(super) fn interleaver(&self, order: Order, width: Width, upper: bool) -> Option<Operation> {
        const FOR_INTEGERS: [[Forms; 2]; 4] =
            [[PUNPCKLBW, PUNPCKHBW], [PUNPCKLWD, PUNPCKHWD], [PUNPCKLDQ, PUNPCKHDQ], [PUNPCKLQDQ, PUNPCKHQDQ]];
        let by_half = match width {
            W32 | W64 if self.uses_floats(order) => [UNPCKLP, UNPCKHP],
            _ => Some(FOR_INTEGERS[width as usize]).filter(|_| self.has_integers(order))?,
        };
        Some(operation(by_half[usize::from(upper)], order.len == WHOLE).at(width))
    }

    fn interleaving(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        Width::ALL.into_iter().rev().flat_map(|width| [(width, false), (width, true)]).find_map(|(width, upper)| {
            let bytes = width.bytes() as usize;
            let start = usize::from(upper) * HALF / 2;
            let bindings =
                order.bind(|at| Order::pick(at / bytes % 2, start + at / (2 * bytes) * bytes + at % bytes))?;
            Some(with_bindings(self.interleaver(order, width, upper)?, bindings, inputs))
        })
    }

    /// `shufps` takes two lanes of one input and then two of another, and `shufpd` one of each.
    fn dwords_of_two(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        if order.inputs() != [true; 2] {
            return None;
        }
        let by_eighths = order.map(|at, pick| Order::pick(input_of(pick), at));
        let is_ymm = order.len == WHOLE;
        // An integer window has an instruction of its own.
        let prefers_window = !self.uses_floats(order) && self.window(order, inputs).is_some();
        if let Some(bindings) = by_eighths.bind(|at| Order::pick(at / 8, at)).filter(|_| !prefers_window) {
            if let Some(lanes) = order.repeated(4) {
                return Some(with_bindings(operation(SHUFP, is_ymm).imm(four_numbers(&lanes, 4)), bindings, inputs));
            }
            let upper_lanes = lane_bits(&order.lanes(8)?, |pick| byte_of(pick) % HALF >= 8);
            return Some(with_bindings(operation(SHUFP, is_ymm).at(W64).imm(upper_lanes), bindings, inputs));
        }
        self.insertion(order, inputs).filter(|_| !prefers_window)
    }

    /// `insertps` puts any lane of one input in another, and clears any lanes.
    fn insertion(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let lanes = order.lanes(4).filter(|_| order.len == HALF && self.has(Features::SSE4_1))?;
        (0..2).find_map(|kept| {
            let mut moved = (0..4).filter(|&at| lanes[at] < ZERO && lanes[at] != Order::pick(kept, 4 * at));
            let to = moved.next().filter(|_| moved.next().is_none())?;
            let cleared: usize = (0..4).map(|at| usize::from(lanes[at] == ZERO) << at).sum();
            let imm = (byte_of(lanes[to]) / 4) << 6 | to << 4 | cleared;
            Some(step(lone_operation(INSERTPS.rr, false).imm(imm), [inputs[kept], inputs[input_of(lanes[to])]]))
        })
    }

    /// All bytes move equally far within lanes of some size, and zeros follow them.
    fn shift(&self, order: Order, input: &Tree) -> Option<Tree> {
        let (at, pick) = order.taken().next()?;
        let down = byte_of(pick) as isize - at as isize;
        let by_size =
            [(2, PSLLW.ri, PSRLW.ri), (4, PSLLD.ri, PSRLD.ri), (8, PSLLQ.ri, PSRLQ.ri), (HALF, PSLLDQ, PSRLDQ)];
        by_size.into_iter().find_map(|(bytes, left, right)| {
            let stays_inside = |at: usize| (at % bytes).checked_add_signed(down).is_some_and(|from| from < bytes);
            let bindings =
                order.bind(|at| if stays_inside(at) { at.wrapping_add_signed(down) as Pick } else { ZERO })?;
            let count = down.unsigned_abs() * if bytes == HALF { 1 } else { 8 };
            let operation = lone_operation(if down > 0 { right } else { left }, order.len == WHOLE).imm(count);
            matches!(bindings[0], Binding::Input(_)).then(|| step(operation, [input]))
        })
    }

    /// The first lanes of an input go to all of the register: a broadcast or an extension. It may cross the halves.
    pub(super) fn spread(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let (input, is_ymm) = (inputs[order.only_input()?], order.len == WHOLE);
        let own = order.map(|_, pick| byte_of(pick) as Pick);
        if let Some(bytes) = own.as_broadcast().filter(|&bytes| bytes < HALF && self.has(Features::AVX2)) {
            let forms = match bytes {
                4 if self.is_float => BROADCASTSS,
                8 if self.is_float && is_ymm => BROADCASTSD,
                _ => [PBROADCASTB, PBROADCASTW, PBROADCASTD, PBROADCASTQ][bytes.ilog2() as usize],
            };
            return Some(step(operation(forms, is_ymm).reading(bytes), [input]));
        }
        let (from, to) = own.as_extension().filter(|_| self.has(Features::SSE4_1) && self.has_integers(order))?;
        let bytes = order.len * from.bytes() as usize / to.bytes() as usize;
        Some(step(operation(extension(from, to, false), is_ymm).reading(bytes), [input]))
    }

    fn words_of_one_half(&self, order: Order, input: Option<&Tree>) -> Option<Tree> {
        let (input, words) = (input?, order.repeated(2).filter(|_| !order.has_zeros())?);
        let does = |moved: usize| {
            let fits = |(at, &pick): (usize, &Pick)| match at / 4 == moved {
                true => pick == ANY || byte_of(pick) / 8 == moved,
                false => pick == ANY || byte_of(pick) == 2 * at,
            };
            words.iter().enumerate().all(fits)
        };
        let moved = (0..2).find(|&moved| does(moved))?;
        let numbers = four_numbers(&words[4 * moved..][..4], 2);
        Some(step(operation([PSHUFLW, PSHUFHW][moved], order.len == WHOLE).imm(numbers), [input]))
    }

    /// The upper bytes of one input and then the lower bytes of another.
    fn window(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let (at, pick) = order.taken().next().filter(|_| self.has(Features::SSSE3) && !order.has_zeros())?;
        let start = (byte_of(pick) + WHOLE - at) % HALF;
        let bindings = order.bind(|at| Order::pick(usize::from(start + at < HALF), (start + at) % HALF))?;
        Some(with_bindings(operation(PALIGNR, order.len == WHOLE).imm(start), bindings, inputs))
    }

    /// The lower halves of lanes that are small enough not to saturate.
    fn packing(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        PACKINGS.into_iter().find_map(|(forms, narrow, is_signed)| {
            let bindings =
                order.bind(packs(narrow, false)).filter(|_| forms != PACKUSDW || self.has(Features::SSE4_1))?;
            let [a, b] = bound(bindings, inputs);
            let fit = [&a, &b].iter().all(|input| self.is_small(input, narrow, is_signed));
            fit.then(|| step(operation(forms, order.len == WHOLE), [&a, &b]))
        })
    }

    pub(super) fn is_small(&self, input: &Tree, narrow: Width, is_signed: bool) -> bool {
        match input {
            Tree::Source { index, .. } => (self.fits)(*index, narrow, is_signed),
            Tree::Constant(bits) => **bits == Bits::ZERO,
            Tree::Step(_) => false,
        }
    }

    /// Any order of one input, from a constant.
    fn by_table(&self, order: Order, input: &Tree) -> Option<Tree> {
        /// In a table for `pshufb`.
        const CLEARS: u8 = 0x80;
        let is_ymm = order.len == WHOLE;
        if let Some(lanes) = order.lanes(4).filter(|_| is_ymm && self.uses_floats(order) && !order.has_zeros()) {
            let table = constant(Bits::from_lanes(W32, |at| (byte_of(lanes[at]) / 4 % 4) as u64));
            return Some(step(operation(PERMILVARPS, true), [input, &table]));
        }
        let entry = |at: usize| match order[at % order.len] {
            ANY | ZERO => CLEARS,
            pick => pick % HALF as u8,
        };
        (self.has(Features::SSSE3) && self.has_integers(order))
            .then(|| step(operation(PSHUFB, is_ymm), [input, &constant(Bits::from_bytes(entry))]))
    }
}
