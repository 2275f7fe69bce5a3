//! Clears registers on the way out of a function.
//!
//! The registers that AVX-512 adds are never allocated, but assembly and callees leave data there, as the C library's
//! `memcpy` does. The table has no rows for them, so their instructions are bytes.

use super::modifiers::Width;
use super::{emit, regs, table, vex};
use chordal_mach::{Function, Item, RegSet, Stream};

/// In [`Function::aux`]: it clears the registers of AVX-512 too; and it may use their 128-bit forms.
pub(super) const CLEARS_AVX512: u32 = 1 << 9;
pub(super) const HAS_SHORT_AVX512: u32 = 1 << 10;

pub(super) fn clear(cleared: RegSet, function: &Function, is_64: bool, out: &mut Stream) {
    let start = out.items.len();
    for reg in cleared.iter() {
        out.push(emit::update(if regs::is_xmm(reg) { table::XORP.rr } else { table::XOR.rr }, Width::W32, reg, reg));
    }
    // That form also clears the upper halves.
    if function.aux & vex::USES_VEX != 0 {
        vex::convert(&mut out.items[start..]);
    }
    if function.aux & CLEARS_AVX512 != 0 {
        out.items.extend((0..8).flat_map(clear_mask).map(Item::Byte));
        if is_64 {
            let is_short = function.aux & HAS_SHORT_AVX512 != 0;
            out.items.extend((16..32).flat_map(|number| clear_high_vector(number, is_short)).map(Item::Byte));
        }
    }
}

/// `kxorw` of a mask register with itself, which also clears its upper bits.
fn clear_mask(number: u8) -> [u8; 4] {
    [0xc5, 0x84 | (!number & 15) << 3, 0x47, 0xc0 | number << 3 | number]
}

/// `vpxord` of a register from 16 up with itself. Either length clears all of it, but the long one slows some processors.
fn clear_high_vector(number: u8, is_short: bool) -> [u8; 6] {
    let (extensions, low) = (if number < 24 { 0xa1 } else { 0x01 }, number & 7);
    [0x62, extensions, (!number & 15) << 3 | 5, if is_short { 0 } else { 0x40 }, 0xef, 0xc0 | low << 3 | low]
}
