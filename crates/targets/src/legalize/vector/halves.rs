//! Shuffles of wide registers whose two halves follow one pattern, as those that part or join the members of structs do.
//!
//! Lanes move cheaply within a half, and whole halves move cheaply too. So the pattern is applied to both halves at
//! once, and the halves are sorted before or after. The shuffles for the other members then share much of the work.

use super::shuffle::Indices;
use crate::legalize::emit::Emitter;
use chordal_ir::{Build, Value, Values};

fn distinct(numbers: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut numbers: Vec<u32> = numbers.collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

impl Emitter<'_> {
    /// A register whose upper half takes what its lower one does, a fixed number of halves further on.
    pub(super) fn deinterleave_halves(&mut self, registers: &[Value], indices: &[u32]) -> Option<Value> {
        let ((low, high), half) = (indices.split_at(indices.len() / 2), indices.len() as u32 / 2);
        let distance = high[0].checked_sub(low[0]).filter(|&it| it > half && it.is_multiple_of(half))?;
        let sources = distinct(low.iter().map(|index| index / half));
        if sources.len() < 3 || low.iter().zip(high).any(|(low, high)| low + distance != *high) {
            return None;
        }
        let paired: Values = sources.iter().map(|&at| self.of_halves(registers, [at, at + distance / half])).collect();
        let place = |index: &u32| sources.partition_point(|&at| at < index / half) as u32 * 2 * half + index % half;
        Some(self.in_both_halves(&paired, &low.iter().map(place).collect::<Vec<_>>()))
    }

    /// A register of which each half takes from several lower halves, or from several upper ones.
    pub(super) fn interleave_halves(&mut self, registers: &[Value], indices: &[u32]) -> Option<Value> {
        let half = indices.len() as u32 / 2;
        let side = |part: &[u32]| {
            let (sides, sources) =
                (distinct(part.iter().map(|it| it / half % 2)), distinct(part.iter().map(|it| it / half)));
            (sides.len() == 1 && sources.len() > 1).then(|| sides[0])
        };
        let (low, high) = indices.split_at(half as usize);
        let sides = [side(low)?, side(high)?];
        if sides == [0, 1] && low.iter().zip(high).all(|(low, high)| low + half == *high) {
            return None;
        }
        let both = [(low, sides[0]), (high, sides[1])].map(|(part, side)| {
            self.in_both_halves(registers, &part.iter().map(|index| index - side * half).collect::<Vec<_>>())
        });
        Some(self.of_halves(&both, [sides[0], 2 + sides[1]]))
    }

    /// Applies a pattern that takes from lower halves to the upper ones as well.
    fn in_both_halves(&mut self, registers: &[Value], pattern: &[u32]) -> Value {
        let upper = pattern.iter().map(|index| index + pattern.len() as u32);
        self.gather(registers, &pattern.iter().copied().chain(upper).map(Some).collect::<Indices>())
    }

    /// The register with these two of the registers' halves.
    fn of_halves(&mut self, registers: &[Value], halves: [u32; 2]) -> Value {
        let half = self.ty(registers[0]).lanes() / 2;
        self.gather(
            registers,
            &halves.into_iter().flat_map(|at| at * half..(at + 1) * half).map(Some).collect::<Indices>(),
        )
    }
}
