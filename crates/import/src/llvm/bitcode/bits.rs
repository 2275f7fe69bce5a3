//! Numbers of any width, least significant bit first.
//!
//! Past the end there are zeros, so that no single number can fail. Whoever reads checks the position after a record.

use super::pool::Element;

/// So many bits can be had with one load.
const WINDOW: u32 = 57;

/// How a number is written. The three ways share one form, so that reading does not branch on the way.
#[derive(Clone, Copy)]
pub struct Encoding {
    literal: u64,
    mask: u64,
    /// The bit that says that another chunk follows, if there is one.
    more: u64,
    pub width: u32,
}

impl Encoding {
    pub const MOST_BITS: u64 = 32;

    /// A number that takes no bits.
    pub const fn literal(literal: u64) -> Encoding {
        Encoding { literal, mask: 0, more: 0, width: 0 }
    }

    pub const fn fixed(width: u32) -> Encoding {
        Encoding { literal: 0, mask: (1 << width) - 1, more: 0, width }
    }

    #[inline(always)]
    pub fn as_literal(&self) -> Option<u64> {
        (self.width == 0).then_some(self.literal)
    }

    /// In chunks of this width, which is not zero.
    pub const fn variable(width: u32) -> Encoding {
        let more = 1 << (width - 1);
        Encoding { literal: 0, mask: more - 1, more, width }
    }
}

/// Numbers that follow each other, and are mostly short enough to come out of one load.
#[derive(Clone, Copy)]
pub struct Group {
    encodings: [Encoding; Group::SIZE],
    /// That of the first chunks of all.
    width: u32,
}

impl Group {
    pub const SIZE: usize = 4;

    /// Zeros fill what is missing.
    pub fn new(given: &[Encoding]) -> Group {
        let encodings = std::array::from_fn(|index| given.get(index).copied().unwrap_or(Encoding::literal(0)));
        Group { encodings, width: given.iter().map(|encoding| encoding.width).sum() }
    }
}

#[derive(Clone, Copy)]
pub struct Bits<'t> {
    pub bytes: &'t [u8],
    /// In bits.
    pub at: usize,
}

impl Bits<'_> {
    /// At least the next [`WINDOW`] bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.at / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(bytes) => u64::from_le_bytes(bytes.try_into().expect("eight bytes")),
            None => last_bytes(self.bytes, start),
        };
        word >> (self.at % 8)
    }

    #[inline(always)]
    pub fn read(&mut self, encoding: &Encoding) -> u64 {
        let mut chunk = self.peek();
        self.at += encoding.width as usize;
        let (mut value, mut shift) = (chunk & encoding.mask | encoding.literal, 0u32);
        while chunk & encoding.more != 0 {
            chunk = self.peek();
            self.at += encoding.width as usize;
            // Bits that do not fit wrap around. Only a damaged file has them.
            shift = shift.wrapping_add(encoding.width - 1);
            value |= (chunk & encoding.mask).wrapping_shl(shift);
        }
        value
    }

    /// For an encoding that is known to be [`Encoding::fixed`].
    #[inline(always)]
    pub fn read_fixed(&mut self, encoding: &Encoding) -> u64 {
        self.read(&Encoding { literal: 0, more: 0, ..*encoding })
    }

    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        self.read(&Encoding::fixed(width))
    }

    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        self.read(&Encoding::variable(width))
    }

    #[inline(always)]
    pub fn read_group<T: Element>(&mut self, group: &Group, out: &mut [T; Group::SIZE]) {
        let (mut window, mut used) = (self.peek(), group.width);
        for (place, encoding) in out.iter_mut().zip(&group.encodings) {
            *place = T::cut(take(&mut window, &mut used, encoding));
        }
        if used > WINDOW {
            self.at = self.read_each(&group.encodings, out);
        } else {
            self.at += used as usize;
        }
    }

    /// Gives the position after the numbers.
    #[inline(never)]
    fn read_each<T: Element>(mut self, encodings: &[Encoding], out: &mut [T]) -> usize {
        out.iter_mut().zip(encodings).for_each(|(place, encoding)| *place = T::cut(self.read(encoding)));
        self.at
    }

    #[inline(always)]
    pub fn read_array<T: Element>(&mut self, encoding: &Encoding, out: &mut [T]) {
        let (mut window, mut used) = (self.peek(), 0);
        for place in out {
            let mut after = used + encoding.width;
            let mut value = take(&mut window, &mut after, encoding);
            if after > WINDOW {
                self.at += used as usize;
                value = self.read(encoding);
                (window, after) = (self.peek(), 0);
            }
            (*place, used) = (T::cut(value), after);
        }
        self.at += used as usize;
    }

    pub fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }
}

/// Takes a number from a window, and adds the width of its further chunks to `used`. The number is right only if that
/// shows that the window was long enough.
#[inline(always)]
fn take(window: &mut u64, used: &mut u32, encoding: &Encoding) -> u64 {
    let (mut value, mut shift) = (*window & encoding.mask | encoding.literal, 0);
    while *window & encoding.more != 0 {
        *window >>= encoding.width;
        *used += encoding.width;
        shift += encoding.width - 1;
        value |= (*window & encoding.mask).wrapping_shl(shift);
    }
    *window >>= encoding.width;
    value
}

#[cold]
fn last_bytes(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).unwrap_or_default().iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// A number whose sign is its lowest bit. Minus zero is the least one.
#[inline(always)]
pub fn signed(number: u64) -> i64 {
    match number {
        1 => i64::MIN,
        _ if number & 1 == 0 => (number >> 1) as i64,
        _ => -((number >> 1) as i64),
    }
}

#[test]
fn groups_and_arrays_read_as_single_numbers_do() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        // Many ones make long numbers.
        let bytes: Vec<u8> = (0..random.usize(..60)).map(|_| random.u8(..) | random.u8(..)).collect();
        let encodings: [Encoding; Group::SIZE] = std::array::from_fn(|_| match random.u8(..5) {
            0 => Encoding::literal(random.u64(..)),
            1 => Encoding::fixed(random.u32(1..=32)),
            2 => Encoding::variable(random.u32(1..=32)),
            _ => Encoding::variable(random.u32(2..=8)),
        });
        let mut fast = Bits { bytes: &bytes, at: random.usize(..8) };
        let (mut slow, mut group, mut array) = (fast, [0u64; Group::SIZE], [0u64; 20]);
        fast.read_group(&Group::new(&encodings), &mut group);
        fast.read_array(&encodings[0], &mut array);
        assert_eq!(group, encodings.map(|encoding| slow.read(&encoding)));
        assert_eq!((array, fast.at), (array.map(|_| slow.read(&encodings[0])), slow.at));
    }
}
