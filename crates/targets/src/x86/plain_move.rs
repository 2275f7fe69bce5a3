//! Encodes the moves between registers, and through a base with a displacement, without consulting the table.
//!
//! They are about half of all instructions. The bytes are those that [`encode`](super::encode) would give.

use super::modifiers::{Aux, Width};
use super::regs::{RBP, RSP};
use super::table::{LEA, MOV};
use chordal_mach::{Anchor, RealInst, Sink};

/// Says whether `inst` is such a move, and has been encoded.
#[inline]
pub(super) fn encode(inst: &RealInst, is_64: bool, sink: &mut Sink) -> bool {
    let (aux, [first, second, ..]) = (Aux(inst.aux), inst.regs);
    let is_copy = inst.opcode == MOV.rr;
    let is_access = (inst.opcode == MOV.rm) | (inst.opcode == MOV.mr) | (inst.opcode == LEA);
    let is_wide = aux.width() == Width::W64;
    let usual_aux = Aux::new(if is_wide { Width::W64 } else { Width::W32 });
    let is_plain = aux.with_spill_slot(false) == if is_copy { usual_aux } else { usual_aux.with_base() };
    let (reg, rm) = if is_copy { (second.0, first.0) } else { (first.0, second.0) };
    let exists = if is_64 { reg | rm < 16 } else { (reg | rm < 8) & !is_wide };
    if !((is_copy | is_access) & is_plain & exists & matches!(inst.anchor, Anchor::None)) {
        return false;
    }
    let opcode: u64 = if inst.opcode == MOV.rm { 0x8b } else { 0x89 } + 4 * u64::from(inst.opcode == LEA);
    let has_displacement = is_access & ((inst.disp != 0) | (rm & 7 == RBP.0));
    let is_far = has_displacement & (inst.disp != i32::from(inst.disp as i8));
    let mode = 3 * u8::from(is_copy) + u8::from(has_displacement) + u8::from(is_far);
    let rex = u8::from(is_wide) << 3 | reg >> 3 << 2 | rm >> 3;
    let (has_rex, has_sib) = (rex != 0, is_access & (rm & 7 == RSP.0));

    // The bytes are put in front of one another, last first.
    let mut bytes = u64::from(inst.disp as u32);
    bytes = if has_sib { bytes << 8 | 0x24 } else { bytes };
    bytes = bytes << 16 | u64::from(mode << 6 | (reg & 7) << 3 | rm & 7) << 8 | opcode;
    bytes = if has_rex { bytes << 8 | u64::from(0x40 | rex) } else { bytes };
    let optional = [has_rex, has_sib, has_displacement].map(usize::from).iter().sum::<usize>();
    let end = sink.bytes.len() + 2 + optional + 3 * usize::from(is_far);
    sink.put(bytes.to_le_bytes());
    sink.bytes.truncate(end);
    true
}
