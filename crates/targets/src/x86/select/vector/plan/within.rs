//! Splits an order in which no byte leaves its half into orders that single instructions give.

use super::order::{Pick, byte_of, input_of, unify};
use super::single::{bound, four_numbers, packs};
use super::{ANY, Inputs, Order, Planner, Tree, ZERO, cheapest, constant, step};
use crate::x86::modifiers::Width::{self, W8, W16};
use crate::x86::select::vector::bits::{Bits, HALF, WHOLE};
use crate::x86::select::vector::operation::{lone_operation, operation};
use crate::x86::table::*;
use chordal_ir::Features;
use smallvec::SmallVec;

impl Planner<'_> {
    /// It fails only for 256 bits without AVX2, if the order splits lanes of 32 bits.
    pub(super) fn within(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        if let Some(tree) = self.directly(order, inputs) {
            return Some(tree);
        }
        let packed = self.narrowed_and_packed(order, inputs);
        let Some(input) = order.only_input() else {
            return cheapest([
                packed,
                self.blended_and_permuted(order, inputs),
                self.dwords_in_two_rounds(order, inputs),
                self.permuted_and_interleaved(order, inputs),
                self.interleaved_and_permuted(order, inputs),
                self.permuted_and_blended(order, input_of, &|order| self.within(order, inputs)),
                self.cleared_and_joined(order, inputs),
            ]);
        };
        // SSSE3 has any order of one input, so the rest is for SSE2, and for AVX without AVX2.
        let (order, input) = (order.map(|_, pick| byte_of(pick) as Pick), inputs[input]);
        let inputs = [input; 2];
        if order.has_zeros() {
            let cleared =
                self.within(order.without_zeros(), inputs).and_then(|moved| self.directly(settled(order), [&moved; 2]));
            return cheapest([packed, self.permuted_and_interleaved(order, inputs), cleared]);
        }
        if !self.has_integers(order) {
            return None;
        }
        if order.lanes(2).is_some() {
            let by_source_half = |pick| byte_of(pick) / 8;
            let in_one_round =
                |order| self.directly(order, inputs).or_else(|| self.dwords_and_then_words(order, input));
            return cheapest([
                self.dwords_and_then_words(order, input),
                self.words_and_then_dwords(order, input),
                packed,
                self.permuted_and_blended(order, by_source_half, &in_one_round),
                self.shifted_and_joined(order, input),
            ]);
        }
        cheapest([
            packed,
            self.interleaved_and_permuted(order, inputs),
            self.swapped_and_permuted(order, input),
            self.shifted_and_joined(order, input),
        ])
    }

    pub(super) fn directly(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        self.without_instruction(order, inputs).or_else(|| self.single(order, inputs))
    }

    /// Makes the lanes small enough for a packing to take their lower or their upper halves.
    fn narrowed_and_packed(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let is_ymm = order.len == WHOLE;
        let shapes =
            [(W8, false), (W8, true), (W16, false), (W16, true)].into_iter().filter(|_| self.has_integers(order));
        let (narrow, upper, bindings) =
            shapes.into_iter().find_map(|(narrow, upper)| Some((narrow, upper, order.bind(packs(narrow, upper))?)))?;
        let is_signed = narrow == W16 && !self.has(Features::SSE4_1);
        let shifted = |opcode, input: &Tree| step(lone_operation(opcode, is_ymm).imm(narrow.bits()), [input]);
        let narrowed = |input: &Tree| match (narrow, upper) {
            (_, false) if self.is_small(input, narrow, is_signed) => input.clone(),
            (_, false) if is_signed => shifted(PSRAD.ri, &shifted(PSLLD.ri, input)),
            (_, false) => {
                let lower_halves = Bits::splat(Width::of_bytes(2 * narrow.bytes()), (1 << narrow.bits()) - 1);
                step(operation(PAND, is_ymm), [input, &constant(lower_halves)])
            }
            (W8, true) => shifted(PSRLW.ri, input),
            (_, true) => shifted(if is_signed { PSRAD.ri } else { PSRLD.ri }, input),
        };
        let [a, b] = bound(bindings, inputs);
        let first = narrowed(&a);
        let second = if order.inputs() == [true; 2] || order.has_zeros() { narrowed(&b) } else { first.clone() };
        let forms = [PACKUSWB, if is_signed { PACKSSDW } else { PACKUSDW }][narrow as usize];
        Some(step(operation(forms, is_ymm), [&first, &second]))
    }

    /// If no two bytes that are needed have the same place in the two inputs, one register can hold them all.
    fn blended_and_permuted(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let mut blend = Order::new(order.len, |_| ANY);
        order.taken().try_for_each(|(_, pick)| unify(&mut blend[byte_of(pick)], pick))?;
        let both = self.directly(blend, inputs)?;
        self.within(order.map(|_, pick| byte_of(pick) as Pick), [&both; 2])
    }

    /// `shufps` takes its first two lanes from one register. Two that are in both inputs are first gathered.
    fn dwords_in_two_rounds(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let mut lanes = order.repeated(4).filter(|_| !order.has_zeros())?;
        let shuffle = |lanes: &[Pick]| operation(SHUFP, order.len == WHOLE).imm(four_numbers(lanes, 4));
        let [low, high] = [0, 2].map(|at| match (lanes[at], lanes[at + 1]) {
            (first @ ..ZERO, second @ ..ZERO) if input_of(first) != input_of(second) => {
                lanes[at..at + 2].copy_from_slice(&[0, 8]);
                step(shuffle(&[first, ANY, second, ANY]), [inputs[input_of(first)], inputs[input_of(second)]])
            }
            (first, second) => inputs[input_of(first.min(second)) % 2].clone(),
        });
        Some(step(shuffle(&lanes), [&low, &high]))
    }

    /// The even lanes are from one input and the odd ones from the other, or are zero.
    fn permuted_and_interleaved(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let attempt = |(width, upper): (Width, bool)| {
            let (bytes, start) = (width.bytes() as usize, usize::from(upper) * 8);
            let sides = [0, 1].map(|side| {
                Order::new(order.len, |at| match (at % HALF).checked_sub(start) {
                    Some(nth @ ..8) => order[at / HALF * HALF + (nth / bytes * 2 + side) * bytes + nth % bytes],
                    _ => ANY,
                })
            });
            let count =
                |order: Order| order.inputs().into_iter().filter(|&used| used).count() + usize::from(order.has_zeros());
            // Each side is simpler than the whole, or is the same with fewer zeros.
            let is_only_zeros = |side: Order| side.inputs() == [false; 2] && side.has_zeros();
            if !sides.iter().all(|&side| count(side) < count(order)) && (upper || !is_only_zeros(sides[1])) {
                return None;
            }
            let [even, odd] = sides.map(|side| self.within(side, inputs));
            Some(step(self.interleaver(order, width, upper)?, [&even?, &odd?]))
        };
        cheapest(Width::ALL.into_iter().flat_map(|width| [(width, false), (width, true)]).map(attempt))
    }

    /// All bytes are from the lower or the upper eight. One input is interleaved with itself, for wider lanes.
    fn interleaved_and_permuted(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let is_upper = |pick| byte_of(pick) % HALF >= 8;
        let upper = is_upper(order.taken().next()?.1);
        let width = Width::ALL.into_iter().rev().find(|width| order.lanes(width.bytes() as usize).is_some())?;
        let (bytes, is_alone) = (width.bytes() as usize, order.only_input().is_some());
        let rest = order.map(|at, pick| {
            let (from, side) = (byte_of(pick), if is_alone { at / bytes % 2 } else { input_of(pick) });
            (from / HALF * HALF + (from % 8 / bytes * 2 + side) * bytes + from % bytes) as Pick
        });
        if order.taken().any(|(_, pick)| is_upper(pick) != upper) || (is_alone && rest.lanes(2 * bytes).is_none()) {
            return None;
        }
        self.within(rest, [&step(self.interleaver(order, width, upper)?, inputs); 2])
    }

    /// Moves each of two groups of bytes to their places, by `permute`, and blends them.
    pub(super) fn permuted_and_blended(
        &self,
        order: Order,
        group_of: impl Fn(Pick) -> usize,
        permute: &dyn Fn(Order) -> Option<Tree>,
    ) -> Option<Tree> {
        let [first, second] = [0, 1].map(|group| {
            // Zeros go with the first group.
            let own = order.map(|_, pick| if group_of(pick) == group { pick } else { ANY });
            permute(if group == 0 { own } else { own.without_zeros() })
        });
        let blend = Order::new(order.len, |at| match order[at] {
            ANY => ANY,
            ZERO => Order::pick(0, at),
            pick => Order::pick(group_of(pick), at),
        });
        Some(self.blended(blend, [&first?, &second?]))
    }

    /// An order without zeros in which each byte stays in its place.
    pub(super) fn blended(&self, order: Order, [a, b]: Inputs) -> Tree {
        self.directly(order, [a, b]).unwrap_or_else(|| {
            let is_second = |at: usize| order[at % order.len] != ANY && input_of(order[at % order.len]) == 1;
            let mask = constant(Bits::from_bytes(|at| if is_second(at) { u8::MAX } else { 0 }));
            if self.has(Features::AVX) && self.has_integers(order) {
                return step(operation(VPBLENDVB, order.len == WHOLE), [a, &mask, b]);
            }
            let differences = step(self.logic(order, XORP, PXOR), [b, a]);
            step(self.logic(order, XORP, PXOR), [&step(self.logic(order, ANDP, PAND), [&differences, &mask]), a])
        })
    }

    /// Each input gives zeros where the other gives bytes.
    fn cleared_and_joined(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let own = |input| self.within(order.map(|_, pick| if input_of(pick) == input { pick } else { ZERO }), inputs);
        Some(step(self.logic(order, ORP, POR), [&own(0)?, &own(1)?]))
    }

    /// Brings two lanes of 32 bits to each eight bytes, and then orders the words there.
    fn dwords_and_then_words(&self, order: Order, input: &Tree) -> Option<Tree> {
        let mut words = order.lanes(2)?;
        let mut dwords = [ANY; 4];
        // Those that are on the right side stay where they are.
        for (_, &pick) in words.iter().enumerate().filter(|&(at, &pick)| pick != ANY && byte_of(pick) / 8 == at / 4) {
            dwords[byte_of(pick) / 4] = pick & !3;
        }
        for (at, pick) in words.iter_mut().enumerate().filter(|(_, pick)| **pick != ANY) {
            let side = at / 4 * 2;
            *pick = (4 * (side + place(&mut dwords[side..side + 2], *pick & !3)?)) as Pick + *pick % 4;
        }
        let gathered = self.directly(Order::of_lanes(HALF, 4, |at| dwords[at]), [input; 2])?;
        self.words_in_their_sides(&words, &gathered)
    }

    /// Makes each pair of words in the eight bytes that have both, and then orders the pairs.
    fn words_and_then_dwords(&self, order: Order, input: &Tree) -> Option<Tree> {
        let mut words = [ANY; 8];
        let mut dwords = [ANY; 4];
        for (dword, pair) in dwords.iter_mut().zip(order.lanes(2)?.chunks(2)).filter(|(_, pair)| *pair != [ANY; 2]) {
            let side = byte_of(pair[0].min(pair[1])) / 8;
            pair.iter().all(|&pick| pick == ANY || byte_of(pick) / 8 == side).then_some(())?;
            let can_hold = |&at: &usize| (0..2).all(|nth| unify(&mut { words[2 * at + nth] }, pair[nth]).is_some());
            let at = (2 * side..2 * side + 2).find(can_hold)?;
            (0..2).try_for_each(|nth| unify(&mut words[2 * at + nth], pair[nth]))?;
            *dword = (4 * at) as Pick;
        }
        let paired = self.words_in_their_sides(&words, input)?;
        self.directly(Order::of_lanes(HALF, 4, |at| dwords[at]), [&paired; 2])
    }

    /// Orders the lower four words among themselves, and then the upper four.
    fn words_in_their_sides(&self, words: &[Pick], input: &Tree) -> Option<Tree> {
        (0..2).try_fold(input.clone(), |tree, side| {
            let word = |at: usize| {
                if at / 4 == side || words[at] == ANY && at / 4 < side { words[at] } else { 2 * at as Pick }
            };
            self.directly(Order::of_lanes(HALF, 2, word), [&tree; 2])
        })
    }

    /// The order keeps words whole but for swapping their bytes.
    fn swapped_and_permuted(&self, order: Order, input: &Tree) -> Option<Tree> {
        let rest = Some(order.map(|_, pick| pick ^ 1)).filter(|rest| rest.lanes(2).is_some())?;
        let [up, down] = [PSLLW, PSRLW].map(|forms| step(lone_operation(forms.ri, false).imm(8), [input]));
        self.within(rest, [&step(operation(POR, false), [&up, &down]); 2])
    }

    /// Any order of one input: the bytes that move equally far are shifted together.
    fn shifted_and_joined(&self, order: Order, input: &Tree) -> Option<Tree> {
        let distance = |at: usize, pick: Pick| byte_of(pick) as isize - at as isize;
        let mut distances: SmallVec<[isize; HALF]> = order.taken().map(|(at, pick)| distance(at, pick)).collect();
        distances.sort_unstable();
        distances.dedup();
        let group = |far: isize| {
            let own = order.map(|at, pick| if distance(at, pick) == far { pick } else { ZERO });
            self.directly(own, [input; 2]).or_else(|| {
                let moved = self.directly(own.without_zeros(), [input; 2])?;
                self.directly(settled(own), [&moved; 2])
            })
        };
        let groups: Option<Vec<Tree>> = distances.into_iter().map(group).collect();
        groups?.into_iter().reduce(|a, b| step(operation(POR, false), [&a, &b]))
    }
}

/// The order that is left once each byte is in its place in the first input: it only clears.
pub(super) fn settled(order: Order) -> Order {
    order.map(|at, _| Order::pick(0, at))
}

/// The position of `pick` among `places`, where it takes the first free one if it has none.
pub(super) fn place(places: &mut [Pick], pick: Pick) -> Option<usize> {
    let at =
        places.iter().position(|&known| known == pick).or_else(|| places.iter().position(|&known| known == ANY))?;
    places[at] = pick;
    Some(at)
}
