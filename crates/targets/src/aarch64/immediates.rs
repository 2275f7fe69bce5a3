//! Which numbers fit in an instruction, and the shortest way to build those that do not.

use super::shape::Size;
use smallvec::SmallVec;

/// The low `bits` bits set, for 1 to 64 of them.
#[inline]
pub(super) fn ones(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The bits of an `add` immediate, from bit 10 on: twelve bits, and whether they are shifted by twelve.
#[inline]
pub(super) fn add_immediate(value: i64) -> Option<u32> {
    match value {
        0..0x1000 => Some(value as u32),
        0x1000..0x100_0000 if value & 0xfff == 0 => Some(1 << 12 | (value >> 12) as u32),
        _ => None,
    }
}

/// The bits of a logical immediate, from bit 10 on. It is a rotated run of ones that repeats every 2, 4, .. 64 bits.
pub(super) fn mask_immediate(value: u64, size: Size) -> Option<u32> {
    let value = match size {
        Size::D => value,
        _ => u64::from(u32::try_from(value).ok()?) * (1 << 32 | 1),
    };
    if value == 0 || value == u64::MAX {
        return None;
    }
    // Turn the value until a run starts at bit 0 and the top bit is clear. The run and the zeros on top are one period.
    let rotation = (value & value.wrapping_add(1)).trailing_zeros() % 64;
    let turned = value.rotate_right(rotation);
    let run = turned.trailing_ones();
    let period = run + turned.leading_zeros();
    if value.rotate_right(period) != value {
        return None;
    }
    let length = ((2 * period).wrapping_neg() | (run - 1)) & 0x3f;
    Some(u32::from(period == 64) << 12 | (rotation.wrapping_neg() & (period - 1)) << 6 | length)
}

/// The number of bits in a float's fraction, and the bias of its exponent.
fn float_format(size: Size) -> (u32, i64) {
    match size {
        Size::D => (52, 1023),
        Size::H => (10, 15),
        _ => (23, 127),
    }
}

/// The number that the eight-bit form of a float stands for.
pub(super) fn float_immediate_value(form: u32) -> f64 {
    let magnitude = f64::from((16 + (form & 15)) << (form >> 4 & 7 ^ 4)) / 128.0;
    if form >> 7 == 0 { magnitude } else { -magnitude }
}

/// The bits at this size of a number that has an eight-bit form.
pub(super) fn float_immediate_bits(value: f64, size: Size) -> Option<u64> {
    let form = u64::from(float_immediate(value.to_bits(), Size::D)?);
    let (fraction_bits, bias) = float_format(size);
    let exponent = (form >> 4 & 7 ^ 4) + bias as u64 - 3;
    Some(form >> 7 << (size.bits().min(64) - 1) | (exponent << 4 | form & 15) << (fraction_bits - 4))
}

/// One bit for each byte of a value whose bytes are all ones or all zeros.
pub(super) fn byte_mask_immediate(value: u64) -> Option<u32> {
    value
        .to_be_bytes()
        .into_iter()
        .try_fold(0, |bits, byte| matches!(byte, 0 | 0xff).then(|| bits << 1 | u32::from(byte & 1)))
}

/// The lane of this size that fills a register, if one does.
pub(super) fn repeated(bits: u128, size: Size) -> Option<u64> {
    (bits.rotate_right(size.bits()) == bits).then(|| bits as u64 & ones(size.bits()))
}

/// The size of lane, the byte and its shift, for a register whose lanes are one byte among zeros.
pub(super) fn shifted_byte(bits: u128) -> Option<(Size, u8, u32)> {
    [Size::S, Size::H].into_iter().find_map(|size| {
        let lane = repeated(bits, size)?;
        let amount = (0..size.bits()).step_by(8).find(|&amount| lane & !(0xff << amount) == 0)?;
        Some((size, (lane >> amount) as u8, amount))
    })
}

/// The same for a byte with ones below it.
pub(super) fn filled_byte(bits: u128) -> Option<(Size, u8, u32)> {
    let lane = repeated(bits, Size::S)?;
    let amount = [8, 16].into_iter().find(|&amount| lane & !(0xff << amount) == ones(amount))?;
    Some((Size::S, (lane >> amount) as u8, amount))
}

/// The eight-bit form of a float: a sign, an exponent from -3 to 4, and four bits of fraction.
pub(super) fn float_immediate(bits: u64, size: Size) -> Option<u32> {
    let (fraction_bits, bias) = float_format(size);
    let sign = bits >> (size.bits() - 1);
    let exponent = ((bits & ones(size.bits() - 1)) >> fraction_bits) as i64 - bias;
    let fits = sign <= 1 && (-3..=4).contains(&exponent) && bits & ones(fraction_bits - 4) == 0;
    fits.then(|| (sign << 7 | ((exponent + 3) as u64 ^ 4) << 4 | bits >> (fraction_bits - 4) & 15) as u32)
}

/// Whether a load or store of `size` reaches `offset` by its scaled, unsigned field.
#[inline]
pub(super) fn is_scaled_offset(offset: i64, size: Size) -> bool {
    offset & !(0xfff << size as u32) == 0
}

/// Whether `offset` fits the field of an unscaled access, or of one that updates its base.
#[inline]
pub(super) fn is_unscaled_offset(offset: i64) -> bool {
    (-256..256).contains(&offset)
}

#[inline]
pub(super) fn is_access_offset(offset: i64, size: Size) -> bool {
    is_scaled_offset(offset, size) || is_unscaled_offset(offset)
}

#[inline]
pub(super) fn is_pair_offset(offset: i64, size: Size) -> bool {
    offset & i64::from(size.bytes() - 1) == 0 && (-64..64).contains(&(offset >> size as u32))
}

/// One instruction of a constant. The `u32` is a shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Sixteen bits among zeros.
    Zeros(u16, u32),
    /// The complement of `Zeros`.
    Ones(u16, u32),
    Mask(u64),
    /// Replaces sixteen bits.
    Insert(u16, u32),
}

/// The instructions that put `value` in a register, and the size at which they run.
pub(super) fn constant_steps(value: u64) -> (Size, SmallVec<[Step; 4]>) {
    let size = if value >> 32 == 0 { Size::S } else { Size::D };
    let piece = |bits: u64, shift: u32| (bits >> shift) as u16;
    let differing = |from: u64| (0..size.bits()).step_by(16).filter(move |&shift| piece(from ^ value, shift) != 0);
    let from = |start: Step, bits: u64| -> SmallVec<[Step; 4]> {
        std::iter::once(start).chain(differing(bits).map(|shift| Step::Insert(piece(value, shift), shift))).collect()
    };

    let background = if differing(u64::MAX).count() < differing(0).count() { u64::MAX } else { 0 };
    let shift = differing(background).next().unwrap_or(0);
    let first = piece(value ^ background, shift);
    let start = if background == 0 { Step::Zeros(first, shift) } else { Step::Ones(first, shift) };
    let mut best = from(start, background ^ u64::from(first) << shift);

    // A mask may give the whole value, or most of it: try each half and each quarter repeated.
    if best.len() > 1 && mask_immediate(value, size).is_some() {
        best = from(Step::Mask(value), value);
    } else if best.len() > 2 {
        let halves = [0, 32].map(|shift| (value >> shift & ones(32)) * (1 << 32 | 1));
        let quarters = [0, 16, 32, 48].map(|shift| u64::from(piece(value, shift)) * 0x0001_0001_0001_0001);
        for mask in halves.into_iter().chain(quarters) {
            if 1 + differing(mask).count() < best.len() && mask_immediate(mask, size).is_some() {
                best = from(Step::Mask(mask), mask);
            }
        }
    }
    (size, best)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn the_masks_are_the_repeated_runs() {
        let mut masks = BTreeSet::new();
        for period in [2, 4, 8, 16, 32, 64] {
            for run in 1..period {
                let pattern = (0..64).step_by(period as usize).fold(0, |all, at| all | ones(run) << at);
                masks.extend((0..period).map(|by| pattern.rotate_right(by)));
            }
        }
        let encodings: BTreeSet<_> = masks.iter().map(|&mask| mask_immediate(mask, Size::D).unwrap()).collect();
        assert_eq!(encodings.len(), 5334);
        for near in masks.iter().flat_map(|mask| (0..64).map(move |bit| mask ^ 1 << bit)) {
            assert_eq!(mask_immediate(near, Size::D).is_some(), masks.contains(&near), "{near:#x}");
        }
    }

    #[test]
    fn steps_build_their_constant() {
        const PIECES: [u64; 6] = [0, 0xffff, 0x00ff, 0x5555, 0x1234, 0x8000];
        for choice in 0..PIECES.len().pow(4) {
            let value = (0..4).fold(0, |all, at| all << 16 | PIECES[choice / PIECES.len().pow(at) % PIECES.len()]);
            let (size, steps) = constant_steps(value);
            let built = steps.iter().fold(0xdead_beef, |held, step| match *step {
                Step::Zeros(bits, shift) => u64::from(bits) << shift,
                Step::Ones(bits, shift) => !(u64::from(bits) << shift),
                Step::Mask(mask) => mask,
                Step::Insert(bits, shift) => held & !(0xffff << shift) | u64::from(bits) << shift,
            });
            assert_eq!(built & ones(size.bits()), value, "{steps:?}");
        }
        assert_eq!(constant_steps(0x5555_1234_5555_5555).1.len(), 2);
        assert_eq!(constant_steps(-2i64 as u64).1.len(), 1);
    }
}
