//! Gives `s0` and `s1`, the only callee-saved registers that compressed forms can name, to the values that gain most.
//!
//! Nothing outside a function cares which callee-saved register it uses for what, so they can be permuted throughout
//! the finished stream, together with their saves and their unwind rules. The exception is a register from which stack
//! maps count.

use super::regs::{CALLEE_SAVED, COMPRESSIBLE, FLOATS, FP, SP, ZERO, x};
use super::table::row_of;
use chordal_mach::{Anchor, Cfi, Facts, Item, RealInst, Reg, RegSet, Stream};
use std::cmp::Reverse;

const RENAMABLE: RegSet = CALLEE_SAVED.without(FLOATS);

pub(super) fn rename_saved_registers(reserved: RegSet, stream: &mut Stream) {
    let mut gains = [0u32; 32];
    let mut movable = RENAMABLE - reserved;
    for item in &stream.items {
        match item {
            Item::Inst(inst) => hindrances(inst).iter().for_each(|reg| gains[reg.index()] += 1),
            Item::Cfi(Cfi::Cfa(FP, _)) => movable.remove(FP),
            // Inline assembly may name any register.
            Item::Assembled(_) | Item::Verbatim(_) => return,
            _ => {}
        }
    }
    let mut names: [Reg; 32] = std::array::from_fn(|number| x(number as u8));
    let mut changed = false;
    let mut short = (movable & COMPRESSIBLE).iter().collect::<smallvec::SmallVec<[Reg; 2]>>();
    short.sort_by_key(|reg| gains[reg.index()]);
    let mut long = movable - COMPRESSIBLE;
    for loser in short {
        let best = long.iter().min_by_key(|reg| Reverse(gains[reg.index()]));
        if let Some(winner) = best.filter(|winner| gains[winner.index()] > gains[loser.index()]) {
            names.swap(loser.index(), winner.index());
            long.remove(winner);
            changed = true;
        }
    }
    let rename = |reg: &mut Reg| *reg = names.get(reg.index()).copied().unwrap_or(*reg);
    for item in stream.items.iter_mut().filter(|_| changed) {
        match item {
            Item::Inst(inst) => inst.regs.iter_mut().for_each(rename),
            Item::Cfi(Cfi::Saved(reg, _) | Cfi::Restored(reg)) => rename(reg),
            _ => {}
        }
    }
}

/// The callee-saved registers of an instruction that is compressed if they are among the compressible eight.
fn hindrances(inst: &RealInst) -> RegSet {
    let row = row_of(inst.opcode);
    let [first, second, third, ..] = inst.regs;
    let has_shape = row.short.needs_compressible(inst.imm)
        && if row.facts.contains(Facts::BRANCH) {
            first == ZERO || second == ZERO
        } else if row.has_offset() {
            second != SP && inst.anchor == Anchor::None
        } else {
            first == second || (first == third && row.facts.contains(Facts::COMMUTES))
        };
    if !has_shape {
        return RegSet::EMPTY;
    }
    let regs: RegSet = [first, second, third].into_iter().filter(|&reg| reg != Reg::NONE).collect();
    let hopeless = regs - COMPRESSIBLE - RENAMABLE - if row.has_offset() { RegSet::EMPTY } else { ZERO.into() };
    if hopeless.is_empty() { regs & RENAMABLE } else { RegSet::EMPTY }
}
