//! Where a branch should not lie.
//!
//! Intel's cores from Skylake to Cascade Lake do not cache the decoded form of a 32-byte window in which a jump crosses
//! or touches the end. A comparison that is fused with the jump counts as part of it.

use super::table::{ADD, AND, CMP, DEC, INC, JCC, SUB, TEST};
use chordal_mach::{Anchor, BranchWindow, RealInst};

const LONGEST_INSTRUCTION: usize = 15;
/// Not counting REX. More would slow some decoders.
const MOST_PREFIXES: usize = 4;

/// Only 64-bit mode ignores the prefix, which names the code segment.
pub(super) static WINDOW_64: BranchWindow = BranchWindow { bytes: 32, idle_prefix: 0x2e, fuses, spare_prefixes };

fn fuses(first: &RealInst, branch: &RealInst) -> bool {
    let opcode = first.opcode;
    let in_registers =
        [CMP, TEST, ADD, SUB, AND].iter().any(|it| opcode == it.rr || opcode == it.ri || opcode == it.rm);
    (in_registers || [CMP.mr, TEST.mr, INC.rr, DEC.rr].contains(&opcode))
        && first.anchor == Anchor::None
        && branch.opcode == JCC
}

fn spare_prefixes(encoded: &[u8]) -> u32 {
    let present = encoded.iter().take_while(|byte| matches!(byte, 0x66 | 0x67 | 0xf0 | 0xf2 | 0xf3)).count();
    // An instruction names at most one segment.
    if matches!(encoded.get(present), None | Some(0x26 | 0x2e | 0x36 | 0x3e | 0x64 | 0x65)) {
        return 0;
    }
    MOST_PREFIXES.saturating_sub(present).min(LONGEST_INSTRUCTION - encoded.len()) as u32
}
