//! Improves neighbouring instructions once their registers are known.
//!
//! One backward walk keeps the set of flags that later code reads. A block starts with no flags but those of `asm goto`,
//! which stays as it is. The branches that expansion makes around live flags only skip forward. So the order of the
//! stream is all that it needs.

use super::emit::{based, indexed, op, update, update_by};
use super::modifiers::Width::{W32, W64};
use super::modifiers::{Aux, Cond, Reference};
use super::regs::RSP;
use super::row::Traits;
use super::table::*;
use chordal_mach::{Anchor, Facts, Item, RealInst, Reg, Stream};

bitflags::bitflags! {
    /// The processor's flags, in the groups that instructions treat differently.
    #[derive(Clone, Copy, PartialEq)]
    struct Flags: u8 {
        /// Zero, sign and parity, which depend only on the result.
        const RESULT = 1;
        const CARRY = 1 << 1;
        const OVERFLOW = 1 << 2;
    }
}

/// How many moves may lie between an instruction and a test of its result.
const REACH: usize = 3;
/// Takes the place of an instruction until the walk is over.
const REMOVED: Item = Item::Align { bytes: 0, most: 0 };

pub(super) fn improve(stream: &mut Stream) {
    let items = &mut stream.items[..];
    let (mut live, mut removed) = (Flags::empty(), false);
    for at in (0..items.len()).rev() {
        let Item::Inst(mut inst) = items[at] else { continue };
        if (inst.opcode == TEST.rr && repeats_flags(items, at, &inst, live))
            || (inst.opcode == CMP.rr && live == Flags::CARRY && repeats_carry(items, at, &inst))
        {
            (items[at], removed) = (REMOVED, true);
            continue;
        }
        if inst.opcode == MOVZX8.rr && clear_before_compare(items, at, &inst) {
            live = Flags::all();
            continue;
        }
        if live.is_empty()
            && let Some((copy, address)) = as_address(items, at, &inst)
        {
            (items[copy], items[at], removed) = (REMOVED, Item::Inst(address), true);
            continue;
        }
        if let Some(better) = shorter(&inst, live) {
            (inst, items[at]) = (better, Item::Inst(better));
        }
        live = live_before(&inst, live);
    }
    if removed {
        stream.close_holes(|item| matches!(item, Item::Align { bytes: 0, .. }));
    }
}
/// An equivalent instruction that differs only in flags that are not `live`.
#[inline]
fn shorter(inst: &RealInst, live: Flags) -> Option<RealInst> {
    let (aux, [d, a, ..]) = (Aux(inst.aux), inst.regs);
    if live.contains(Flags::CARRY) {
        return None;
    }
    let with = |opcode, imm| Some(RealInst { opcode, imm, ..*inst });
    let (adds, adds_to_memory) = (inst.opcode == ADD.ri, inst.opcode == ADD.mi);
    match inst.imm {
        1 | -1 if adds => with(if inst.imm == 1 { INC.rr } else { DEC.rr }, 0),
        1 | -1 if adds_to_memory => with(if inst.imm == 1 { INC.mr } else { DEC.mr }, 0),
        128 if adds && aux.width() >= W32 => with(SUB.ri, -128),
        1 if inst.opcode == SHL.ri => Some(update(ADD.rr, aux.width(), d, d)),
        _ if inst.opcode == LEA && live.is_empty() && d == a && is_displaced_base(inst) => {
            Some(update_by(ADD.ri, aux.width(), d, inst.disp.into()))
        }
        _ => None,
    }
}

fn is_displaced_base(inst: &RealInst) -> bool {
    let aux = Aux(inst.aux);
    aux.has_base() && !aux.has_index() && inst.anchor == Anchor::None && aux.width() >= W32
}

/// The instruction that always runs just before the one at `at`.
#[inline]
fn previous(items: &[Item], at: usize) -> Option<(usize, &RealInst)> {
    let before = at.checked_sub(1)?;
    if let Item::Inst(inst) = &items[before] { Some((before, inst)) } else { None }
}

/// Whether a register's test against itself gives the live flags what the instruction that wrote it gave them.
fn repeats_flags(items: &[Item], mut at: usize, test: &RealInst, live: Flags) -> bool {
    let [reg, other, ..] = test.regs;
    for _ in 0..=REACH {
        let Some((before, inst)) = previous(items, at).filter(|_| reg == other) else { break };
        let row = row_of(inst.opcode);
        let is_store = row.facts.contains(Facts::STORES);
        if row.traits.contains(Traits::TESTS_RESULT) {
            let same = !is_store && inst.regs[0] == reg && Aux(inst.aux).width() == Aux(test.aux).width();
            return same
                && !may_be_relaxed(inst)
                && (live == Flags::RESULT || row.traits.contains(Traits::CLEARS_CARRY));
        }
        if !is_move_beside(inst, &[reg]) {
            break;
        }
        at = before;
    }
    false
}

/// A linker that knows a thread-local variable's offset turns the `add` of its GOT entry into a `lea`, which sets no
/// flags. Its other rewrites are of moves and calls.
fn may_be_relaxed(inst: &RealInst) -> bool {
    inst.opcode == ADD.rm && Aux(inst.aux).reference() == Reference::TlsGotOffset
}

/// Whether the comparison is that of a sum with the term that was added, which only finds the sum's carry again.
fn repeats_carry(items: &[Item], mut at: usize, compare: &RealInst) -> bool {
    let [sum, term, ..] = compare.regs;
    for _ in 0..=REACH {
        let Some((before, inst)) = previous(items, at).filter(|_| sum != term) else { break };
        if !is_move_beside(inst, &[sum, term]) {
            let is_same_width = Aux(inst.aux).width() == Aux(compare.aux).width();
            return (inst.opcode, inst.regs[0], inst.regs[2]) == (ADD.rr, sum, term) && is_same_width;
        }
        at = before;
    }
    false
}

/// Whether an instruction only moves something, and leaves the flags and these registers alone.
fn is_move_beside(inst: &RealInst, regs: &[Reg]) -> bool {
    [MOV.mr, MOV.mi].contains(&inst.opcode)
        || ([MOV.rr, MOV.ri, MOV.rm, LEA].contains(&inst.opcode) && !regs.contains(&inst.regs[0]))
}

/// Turns compare, `setcc`, `movzx` into `xor`, compare, `setcc`, which takes the extension off the critical path.
fn clear_before_compare(items: &mut [Item], at: usize, extension: &RealInst) -> bool {
    let [reg, from, ..] = extension.regs;
    let Some((set_at, &set)) = previous(items, at) else { return false };
    let Some((compare_at, &compare)) = previous(items, set_at) else { return false };
    let compares = [CMP.rr, CMP.ri, CMP.rm, CMP.mr, CMP.mi, TEST.rr, TEST.ri, TEST.mi, UCOMIS.rr, UCOMIS.rm];
    let applies = (set.opcode, set.regs[0], from) == (SETCC.rr, reg, reg)
        && (compares.contains(&compare.opcode) || [UCOMIS.rr, UCOMIS.rm].map(vex_form).contains(&compare.opcode))
        && !compare.regs.contains(&reg);
    if applies {
        items[compare_at] = Item::Inst(update(XOR.rr, W32, reg, reg));
        (items[set_at], items[at]) = (Item::Inst(compare), Item::Inst(set));
    }
    applies
}

/// For a copy followed by a sum or a small shift of the copy: where the copy is, and the `lea` that does both.
#[inline]
fn as_address(items: &[Item], at: usize, inst: &RealInst) -> Option<(usize, RealInst)> {
    if ![ADD.rr, ADD.ri, SUB.ri, SHL.ri].contains(&inst.opcode) {
        return None;
    }
    let (width, [d, _, b, ..]) = (Aux(inst.aux).width(), inst.regs);
    let (copy_at, copy) = previous(items, at)?;
    let a = copy.regs[1];
    if copy.opcode != MOV.rr || copy.regs[0] != d || Aux(copy.aux).width() < width || width < W32 || a == RSP {
        return None;
    }
    let amount = if width == W64 { inst.imm } else { W32.sign_extend(inst.imm) };
    let address = match inst.opcode {
        opcode if opcode == ADD.rr => indexed(LEA, width, &[d, if b == d { a } else { b }, a]),
        opcode if opcode == ADD.ri => based(LEA, width, &[d, a], amount.try_into().ok()?),
        opcode if opcode == SUB.ri => based(LEA, width, &[d, a], amount.checked_neg()?.try_into().ok()?),
        _ if amount == 1 => indexed(LEA, width, &[d, a, a]),
        _ if amount == 2 || amount == 3 => op(LEA, width, &[d, a]).aux(Aux::new(width).with_index(amount as u32).0),
        _ => return None,
    };
    Some((copy_at, address))
}

#[inline]
fn live_before(inst: &RealInst, mut live: Flags) -> Flags {
    let row = row_of(inst.opcode);
    if row.facts.contains(Facts::WRITES_FLAGS) {
        live = Flags::empty();
    }
    if !row.facts.contains(Facts::READS_FLAGS) {
        return live;
    }
    use Cond::*;
    live | match Aux(inst.aux).cond() {
        _ if [ADC.rr, ADC.ri, SBB.rr, SBB.ri].contains(&inst.opcode) => Flags::CARRY,
        _ if !row.traits.contains(Traits::CONDITIONAL) => Flags::all(),
        Below | AboveEqual => Flags::CARRY,
        Equal | NotEqual | Sign | NoSign | Parity | NoParity => Flags::RESULT,
        Overflow | NoOverflow | Less | GreaterEqual | LessEqual | Greater => Flags::RESULT | Flags::OVERFLOW,
        _ => Flags::RESULT | Flags::CARRY,
    }
}
