//! Builds a 64-bit constant in one register, from `lui`, additions and shifts.

use super::encode::{fits_signed, is_immediate};
use super::table::{ADDI, ADDIW, LI, LUI, SLLI, SRLI};
use chordal_mach::Opcode;
use smallvec::{SmallVec, smallvec};

/// Instructions with their immediates. The first reads no register, and each of the others reads the result so far.
pub type Steps = SmallVec<[(Opcode, i64); 8]>;

/// `value` as a part with twelve low zero bits, and an immediate to add to that.
#[inline]
pub(super) fn split(value: i64) -> (i64, i64) {
    let low = value << 52 >> 52;
    (value.wrapping_sub(low), low)
}

/// The shortest of a few ways to build `value`.
pub fn steps(value: i64) -> Steps {
    let mut best = from_the_top(value);
    let mut consider = |start: i64, last: Opcode, amount: u32| {
        let mut candidate = from_the_top(start);
        candidate.push((last, amount.into()));
        // Of two sequences of two, one from a six-bit seed is all compressed.
        if candidate.len() < best.len() || (candidate.len() == 2 && best.len() == 2 && fits_signed(start, 6)) {
            best = candidate;
        }
    };
    if is_immediate(value) {
        return best;
    }
    if value & 1 == 0 {
        consider(value >> value.trailing_zeros(), SLLI, value.trailing_zeros());
    }
    if value > 0 {
        // A right shift supplies the leading zeros, and drops whichever low bits are easier to build.
        let zeros = value.leading_zeros();
        consider(value << zeros, SRLI, zeros);
        consider(value << zeros | ((1_u64 << zeros) - 1) as i64, SRLI, zeros);
    }
    best
}

/// Builds the top 32 bits or fewer, and then shifts in up to twelve more at a time.
fn from_the_top(value: i64) -> Steps {
    let (high, low) = split(value);
    if high == 0 {
        return smallvec![(LI, low)];
    }
    let (mut steps, add) = if fits_signed(value, 32) {
        // Just below 2^31 the high part wraps to a negative number, and only a 32-bit addition wraps back.
        (smallvec![(LUI, high >> 12 & 0xfffff)], if fits_signed(high, 32) { ADDI } else { ADDIW })
    } else {
        let mut shift = high.trailing_zeros();
        if !is_immediate(high >> shift) && fits_signed(high >> shift, 20) {
            // `lui` supplies twelve of the zeros.
            shift -= 12;
        }
        let mut steps = from_the_top(high >> shift);
        steps.push((SLLI, shift.into()));
        (steps, ADDI)
    };
    if low != 0 {
        steps.push((add, low));
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(steps: &Steps) -> i64 {
        steps.iter().fold(0, |so_far, &(opcode, imm)| match opcode {
            LI | ADDI if is_immediate(imm) => imm.wrapping_add(if opcode == LI { 0 } else { so_far }),
            ADDIW if is_immediate(imm) => i64::from((so_far as i32).wrapping_add(imm as i32)),
            LUI if imm >> 20 == 0 => i64::from((imm << 12) as i32),
            SLLI => so_far << imm,
            SRLI => (so_far as u64 >> imm) as i64,
            _ => panic!("{opcode:?} cannot take {imm}"),
        })
    }

    #[test]
    fn every_run_of_ones_and_its_neighbours_are_built_exactly() {
        for (high, low) in (0..64).flat_map(|high| (0..=high).map(move |low| (high, low))) {
            let ones = (u64::MAX >> (63 - high) & u64::MAX << low) as i64;
            for nudge in [0, 1, -1, 0x7ff, 0x800, -0x800, -0x801, 0x1234_5678_9abc_def1] {
                for value in [ones.wrapping_add(nudge), (!ones).wrapping_add(nudge)] {
                    assert_eq!(run(&steps(value)), value);
                    assert!(steps(value).len() <= if fits_signed(value, 32) { 2 } else { 8 });
                }
            }
        }
    }

    #[test]
    fn masks_take_two_instructions() {
        assert_eq!(steps(0xffff_ffff)[..], [(LI, -1), (SRLI, 32)]);
        assert_eq!(steps(i64::MIN)[..], [(LI, -1), (SLLI, 63)]);
    }
}
