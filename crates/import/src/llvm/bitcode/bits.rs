//! Numbers of any width, least significant bit first.
//!
//! Past the end there are zeros, so that no single number can fail. Whoever reads checks the position after a record.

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

    /// In chunks of this width, which is not zero.
    pub const fn variable(width: u32) -> Encoding {
        let more = 1 << (width - 1);
        Encoding { literal: 0, mask: more - 1, more, width }
    }
}

#[derive(Clone, Copy)]
pub struct Bits<'t> {
    pub bytes: &'t [u8],
    /// In bits.
    pub at: usize,
}

impl Bits<'_> {
    /// At least the next 57 bits.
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
    pub fn read(&mut self, encoding: Encoding) -> u64 {
        let mut word = self.peek();
        self.at += encoding.width as usize;
        let (mut value, mut shift) = (word & encoding.mask | encoding.literal, 0u32);
        while word & encoding.more != 0 {
            word = self.peek();
            self.at += encoding.width as usize;
            // Bits that do not fit wrap around. Only a damaged file has them.
            shift = shift.wrapping_add(encoding.width - 1);
            value |= (word & encoding.mask).wrapping_shl(shift);
        }
        value
    }

    pub fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }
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
