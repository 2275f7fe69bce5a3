//! Removes repeated work that expansion leaves, because it sees one instruction at a time.
//!
//! A far access builds the high part of its address in the scratch register, where the next access to the same page
//! or symbol finds it again. And selects on one condition need only one branch.

use super::regs::SCRATCH;
use super::row::{Arg, Field, Reference};
use super::table::{ADD, AUIPC, FMV_D, LI, LUI, MV, row_of};
use chordal_mach::{Anchor, Facts, Item, Label, RealInst, Reg, Stream};

/// What the scratch register holds.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    Nothing,
    /// A register plus the immediate of a `lui`.
    Page(Reg, i64),
    /// The high part of the distance to an anchor and its displacement.
    Near(Anchor, i32),
}

pub(super) fn improve(stream: &mut Stream) {
    let Stream { items, numbers, .. } = stream;
    let (mut held, mut high_part) = (Held::Nothing, Label::NONE);
    let (mut read, mut kept) = (0, 0);
    while read < items.len() {
        let (length, wanted) = scratch_setup(&items[read..]);
        if wanted != Held::Nothing && wanted == held {
            read += length;
            if let (Held::Near(..), Item::Inst(access)) = (held, &mut items[read]) {
                access.anchor = Anchor::Label(high_part);
            }
            continue;
        }
        if let (Held::Near(..), Item::Label(label)) = (wanted, items[read]) {
            high_part = label;
        }
        held = if wanted == Held::Nothing { after(held, &items[read]) } else { wanted };
        for _ in 0..length {
            items[kept] = items[read];
            if !numbers.is_empty() {
                numbers[kept] = numbers[read];
            }
            (read, kept) = (read + 1, kept + 1);
        }
        if join_selects(&mut items[..kept]) {
            kept -= 2;
        }
    }
    items.truncate(kept);
    numbers.truncate(kept);
}

/// What the first items put in the scratch register for the access after them, and how many they are; else one item.
fn scratch_setup(items: &[Item]) -> (usize, Held) {
    let is_access = |inst: &RealInst| row_of(inst.opcode).has_offset() && inst.regs[1] == SCRATCH;
    match items {
        [Item::Inst(high), Item::Inst(sum), Item::Inst(access), ..]
            if high.opcode == LUI
                && (high.regs[0], high.anchor) == (SCRATCH, Anchor::None)
                && (sum.opcode, sum.regs[0], sum.regs[1]) == (ADD, SCRATCH, SCRATCH)
                && is_access(access) =>
        {
            (2, Held::Page(sum.regs[2], high.imm))
        }
        [Item::Label(label), Item::Inst(high), Item::Inst(access), ..]
            if (high.opcode, high.aux) == (AUIPC, Reference::Relative as u32)
                && access.anchor == Anchor::Label(*label)
                && is_access(access) =>
        {
            (2, Held::Near(high.anchor, high.disp))
        }
        _ => (1, Held::Nothing),
    }
}

/// What is left of `held` after `item`.
fn after(held: Held, item: &Item) -> Held {
    let survives = match item {
        _ if held == Held::Nothing => false,
        // A branch may become a far one, which goes through the scratch register.
        Item::Inst(inst) if row_of(inst.opcode).facts.intersects(Facts::EFFECT | Facts::BRANCH | Facts::BARRIER) => {
            false
        }
        Item::Inst(inst) => match (row_of(inst.opcode).args.first(), held) {
            (Some(Arg::Reg(_, Field::Rd)), Held::Page(base, _)) => ![SCRATCH, base].contains(&inst.regs[0]),
            (Some(Arg::Reg(_, Field::Rd)), _) => inst.regs[0] != SCRATCH,
            _ => true,
        },
        _ => false,
    };
    if survives { held } else { Held::Nothing }
}

/// If the items end with a branch over a move and then the same branch again, makes the first branch go where the
/// second does. The caller drops the last two items, which are the label between them and the second branch.
fn join_selects(items: &mut [Item]) -> bool {
    let [.., Item::Inst(first), Item::Inst(choice), Item::Label(between), Item::Inst(second)] = items else {
        return false;
    };
    let joins = first.aux == SELECTS
        && second.aux == SELECTS
        && row_of(first.opcode).facts.contains(Facts::BRANCH)
        && (first.opcode, first.regs, first.anchor) == (second.opcode, second.regs, Anchor::Label(*between))
        && matches!(choice.opcode, MV | FMV_D | LI)
        && !first.regs[..2].contains(&choice.regs[0]);
    if joins {
        first.anchor = second.anchor;
    }
    joins
}

/// The `aux` of a select's branch, which is the only instruction that names its label.
pub(super) const SELECTS: u32 = 1;
