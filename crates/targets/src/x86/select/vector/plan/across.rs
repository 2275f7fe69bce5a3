//! Orders that involve the upper half of an AVX register.

use super::order::{Pick, byte_of, input_of};
use super::single::four_numbers;
use super::within::{place, settled};
use super::{ANY, Inputs, Order, Planner, Tree, ZERO, cheapest, constant, step};
use crate::x86::modifiers::Width::W32;
use crate::x86::row::Forms;
use crate::x86::select::vector::bits::{Bits, HALF, WHOLE};
use crate::x86::select::vector::operation::{Operation, operation};
use crate::x86::table::*;
use chordal_ir::Features;

/// The first byte of the half that a pick is in.
fn half_of(pick: Pick) -> Pick {
    pick - pick % HALF as Pick
}

impl Planner<'_> {
    pub(super) fn across(&self, order: Order, inputs: Inputs) -> Tree {
        let whole = order.lengthened();
        if let Some(tree) = self.whole_halves(whole, inputs) {
            return tree;
        }
        let by_halves = || Some(self.half_by_half(order, inputs));
        if !whole.crosses() {
            let direct = self.single(whole, inputs);
            return direct.or_else(|| cheapest([self.within(whole, inputs), by_halves()])).expect("halves always do");
        }
        if let Some(tree) = self.spread(whole, inputs) {
            return tree;
        }
        let each_by_itself = |order| Some(self.any(order, inputs));
        let candidates = [
            self.lanes_of_one(whole, inputs),
            self.within_and_then_across(whole, inputs, 8),
            self.halves_and_then_within(whole, inputs, false),
            self.halves_and_then_within(whole, inputs, true),
            by_halves(),
            self.within_and_then_across(whole, inputs, 4),
            (whole.inputs() == [true; 2])
                .then(|| self.permuted_and_blended(whole, input_of, &each_by_itself))
                .flatten(),
        ];
        cheapest(candidates).expect("halves always do")
    }

    /// One of two instructions on whole halves that differ only in their unit.
    fn on_halves(&self, for_floats: Forms, for_integers: Forms) -> Operation {
        operation(if self.is_float || !self.has(Features::AVX2) { for_floats } else { for_integers }, true)
    }

    /// The half of an input that starts with this pick, as the lower half of a register.
    fn half(&self, first: Pick, inputs: Inputs) -> Tree {
        match *inputs[input_of(first)] {
            ref input if byte_of(first) == 0 => input.clone(),
            Tree::Source { index, .. } => Tree::Source { index, is_upper: true },
            ref input => step(self.on_halves(EXTRACTF128, EXTRACTI128).imm(1), [input]),
        }
    }

    fn whole_halves(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        /// In the immediate of `vperm2f128`, for a half that is cleared.
        const CLEARS: usize = 8;
        let &[low, high] = &order.lanes(HALF)?[..] else { return None };
        let is_lower = |pick: Pick| pick == ANY || (pick < ZERO && byte_of(pick) == 0);
        let input = |pick: Pick, other: Pick| inputs[input_of(if pick < ZERO { pick } else { other })];
        Some(match (low, high) {
            _ if let Some(tree) = self.without_instruction(order, inputs) => tree,
            (_, ANY) => self.half(low, inputs),
            (_, ZERO) if is_lower(low) => {
                step(operation(MOVUPS, false).reading(HALF).clearing_upper(), [input(low, low)])
            }
            (_, ZERO) => step(self.on_halves(EXTRACTF128, EXTRACTI128).imm(1).clearing_upper(), [input(low, low)]),
            _ if !order.crosses() => return self.single(order, inputs),
            _ if is_lower(low) && is_lower(high) => {
                step(self.on_halves(INSERTF128, INSERTI128).imm(1), [input(low, high), input(high, low)])
            }
            _ => {
                let number =
                    |pick: Pick, side: usize| if pick >= ZERO { CLEARS } else { 2 * side + byte_of(pick) / HALF };
                let imm = number(low, 0) | number(high, 1) << 4;
                step(self.on_halves(PERM2F128, PERM2I128).imm(imm), [input(low, high), input(high, low)])
            }
        })
    }

    /// Any order of the lanes of 64 or 32 bits of one input, with AVX2.
    fn lanes_of_one(&self, order: Order, inputs: Inputs) -> Option<Tree> {
        let input = inputs[order.only_input().filter(|_| self.has(Features::AVX2))?];
        let moved = order.without_zeros();
        let tree = match moved.lanes(8) {
            Some(lanes) => step(self.on_halves(PERMPD, PERMQ).imm(four_numbers(&lanes, 8)), [input]),
            None => {
                let lanes = moved.lanes(4)?;
                let numbers = constant(Bits::from_lanes(W32, |at| (byte_of(lanes[at]) / 4) as u64));
                step(self.on_halves(PERMPS, PERMD), [&numbers, input])
            }
        };
        self.directly(settled(order), [&tree; 2])
    }

    /// Makes each lane of this size in the half that has its bytes, and then moves the lanes.
    fn within_and_then_across(&self, order: Order, inputs: Inputs, bytes: usize) -> Option<Tree> {
        let (mut inner, mut lanes) = (Order::new(WHOLE, |_| ANY), [ANY; WHOLE / 4]);
        let mut free = [0, HALF];
        for (lane, start) in lanes.iter_mut().zip((0..WHOLE).step_by(bytes)) {
            let own = order.taken().filter(|(at, _)| (start..start + bytes).contains(at));
            let mut halves = own.map(|(_, pick)| byte_of(pick) / HALF);
            let Some(half) = halves.next() else {
                *lane = if (start..start + bytes).any(|at| order[at] == ZERO) { ZERO } else { ANY };
                continue;
            };
            if halves.any(|other| other != half) || free[half] == (half + 1) * HALF {
                return None;
            }
            (0..bytes).for_each(|at| inner[free[half] + at] = order[start + at]);
            *lane = free[half] as Pick;
            free[half] += bytes;
        }
        let made = self.within(inner, inputs).filter(|_| self.has(Features::AVX2))?;
        self.lanes_of_one(Order::of_lanes(WHOLE, bytes, |at| lanes[at]), [&made; 2])
    }

    /// Brings each half of the result the two halves that it needs. `swapped` tries the other order for the upper.
    fn halves_and_then_within(&self, order: Order, inputs: Inputs, swapped: bool) -> Option<Tree> {
        let mut needed = [[ANY; 2]; 2];
        order.taken().try_for_each(|(at, pick)| place(&mut needed[at / HALF], half_of(pick)).map(drop))?;
        // Zeros can be such a half too. Each then stands where the other half of the result has its byte.
        let mut zeros = Order::new(WHOLE, |_| ANY);
        for at in (0..WHOLE).filter(|&at| order[at] == ZERO && order[at ^ HALF] < ZERO) {
            if place(&mut needed[at / HALF], ZERO).is_some() {
                zeros[at] = order[at ^ HALF];
            }
        }
        if swapped {
            needed[1].reverse();
        }
        let [first, second] =
            [0, 1].map(|nth| self.whole_halves(Order::of_lanes(WHOLE, HALF, |at| needed[at][nth]), inputs));
        let rest = Order::new(WHOLE, |at| {
            let (half, pick) = match (order[at], zeros[at]) {
                (pick @ (ANY | ZERO), ANY) => return pick,
                (ZERO, like) => (ZERO, like),
                (pick, _) => (half_of(pick), pick),
            };
            Order::pick(usize::from(needed[at / HALF][0] != half), at / HALF * HALF + byte_of(pick) % HALF)
        });
        self.within(rest, [&first?, &second?])
    }

    /// Any order: each half of the result is made by itself.
    fn half_by_half(&self, order: Order, inputs: Inputs) -> Tree {
        let [low, high] = [0, HALF].map(|start| Order::new(HALF, |at| order[start + at]));
        let lower = self.out_of_halves(low, inputs);
        if order.len == HALF {
            return lower;
        }
        let upper = if high == low { lower.clone() } else { self.out_of_halves(high, inputs) };
        step(self.on_halves(INSERTF128, INSERTI128).imm(1), [&lower, &upper])
    }

    /// 128 bits from any of the four halves.
    fn out_of_halves(&self, order: Order, inputs: Inputs) -> Tree {
        let mut needed = [ANY; 2];
        if !order.taken().all(|(_, pick)| place(&mut needed, half_of(pick)).is_some()) {
            let blended = self.permuted_and_blended(order, input_of, &|order| Some(self.out_of_halves(order, inputs)));
            return blended.expect("each input has two halves");
        }
        let halves = needed.map(|first| if first == ANY { inputs[0].clone() } else { self.half(first, inputs) });
        let rest = order.map(|_, pick| Order::pick(usize::from(needed[0] != half_of(pick)), byte_of(pick) % HALF));
        self.any(rest, [&halves[0], &halves[1]])
    }
}
