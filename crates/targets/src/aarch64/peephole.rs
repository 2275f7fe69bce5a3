//! Improves straight runs of the final stream: pairs of loads and stores, accesses that update their base, arithmetic
//! that can set the flags, repeated comparisons, and page addresses that the scratch register still holds.
//!
//! Each rule looks a bounded number of instructions ahead, and never past a label, a branch, a call, a change to
//! unwinding or an exact instruction. A dropped instruction leaves a hole until the end.

use super::field::Field;
use super::immediates::{is_access_offset, is_pair_offset, is_unscaled_offset};
use super::registers::{MACHINE, SCRATCH, SP, ZERO};
use super::shape::{Mode, Shaped, Size};
use super::table::{Row, op, row};
use chordal_mach::{Anchor, Facts, Item, Opcode, RealInst, Reg, Stream};

/// How many items a rule looks at. More finds almost nothing new in the workloads.
const WINDOW: usize = 12;

/// Padding to a multiple of one byte, which is nothing.
const HOLE: Item = Item::Align { bytes: 1, most: 0 };

pub(super) fn improve(stream: &mut Stream) {
    let items = &mut stream.items[..];
    for at in 0..items.len() {
        let Item::Inst(inst) = items[at] else { continue };
        if inst.opcode == op::ADRP && inst.regs[0] == SCRATCH {
            reuse_page(items, at, &inst);
        } else if let Some(access) = Access::of(&inst) {
            pair(items, at, &access);
        } else if let Some(rows) = COMPARISONS.iter().find(|rows| rows[0] == inst.opcode && !inst.shape().exact()) {
            drop_repeated_comparison(items, at, &inst);
            fold_comparison(items, at, &inst, rows);
        }
    }
    for at in 0..items.len() {
        if let Item::Inst(inst) = items[at]
            && let Some(step) = Step::of(&inst)
        {
            fold_step(items, at, step);
        }
    }
    stream.close_holes(|item| matches!(item, Item::Align { bytes: 1, .. }));
}

/// The instructions at `positions`, up to the first item that nothing may cross.
fn run(items: &[Item], positions: impl Iterator<Item = usize>) -> impl Iterator<Item = (usize, &RealInst)> {
    const FENCES: Facts = Facts::EFFECT.union(Facts::CALL).union(Facts::BRANCH).union(Facts::BARRIER);
    let crossable = |&at: &usize| match &items[at] {
        Item::Inst(inst) => !inst.shape().exact() && !facts(inst).intersects(FENCES),
        item => matches!(item, Item::Align { bytes: 1, .. }),
    };
    positions.take(WINDOW).take_while(crossable).filter_map(|at| match &items[at] {
        Item::Inst(inst) => Some((at, inst)),
        _ => None,
    })
}

fn facts(inst: &RealInst) -> Facts {
    MACHINE.facts(inst.opcode).facts
}

fn is_pair(opcode: Opcode) -> bool {
    matches!(opcode, op::LDP | op::LDPSW | op::LDP_FLOAT | op::STP | op::STP_FLOAT)
}

fn mentions(inst: &RealInst, reg: Reg) -> bool {
    inst.regs.contains(&reg)
}

/// How many registers `inst` transfers if it touches memory, and otherwise how many results it may have.
fn leading_registers(inst: &RealInst) -> usize {
    let access = row(inst.opcode).filter(|_| facts(inst).intersects(Facts::LOADS | Facts::STORES));
    access.map_or(1, Row::data_registers)
}

/// Whether `inst` may change `reg`.
fn writes(inst: &RealInst, reg: Reg) -> bool {
    let data = leading_registers(inst);
    let updates_base = matches!(inst.shape().mode(), Mode::PreIndex | Mode::PostIndex) && inst.regs[data] == reg;
    reg != ZERO && (updates_base || (!facts(inst).contains(Facts::STORES) && inst.regs[..data].contains(&reg)))
}

fn reuse_page(items: &mut [Item], at: usize, page: &RealInst) {
    let mut from = at;
    loop {
        let next = run(items, from + 1..items.len()).find(|(_, inst)| writes(inst, SCRATCH));
        let Some((again, _)) = next.filter(|(_, inst)| inst.opcode == op::ADRP && same_page(inst, page)) else {
            return;
        };
        items[again] = HOLE;
        from = again;
    }
}

fn same_page(a: &RealInst, b: &RealInst) -> bool {
    (a.anchor, a.disp, a.shape().reference()) == (b.anchor, b.disp, b.shape().reference())
}

/// Each comparison, the arithmetic that it throws away, and the row that does both.
const COMPARISONS: [[Opcode; 3]; 4] = [
    [op::CMP, op::SUB, op::SUBS],
    [op::CMP_IMM, op::SUB_IMM, op::SUBS_IMM],
    [op::CMN, op::ADD, op::ADDS],
    [op::CMN_IMM, op::ADD_IMM, op::ADDS_IMM],
];

/// Drops the later comparisons that would set the flags as they are. Each choice on one condition brings its own.
fn drop_repeated_comparison(items: &mut [Item], at: usize, compare: &RealInst) {
    let ends = |inst: &RealInst| facts(inst).contains(Facts::WRITES_FLAGS) || changes_operand(inst, compare);
    loop {
        let next = run(items, at + 1..items.len()).find(|(_, inst)| ends(inst));
        let Some((again, _)) = next.filter(|&(_, inst)| inst == compare) else { return };
        items[again] = HOLE;
    }
}

fn changes_operand(inst: &RealInst, compare: &RealInst) -> bool {
    compare.regs[..2].iter().any(|&reg| reg != Reg::NONE && writes(inst, reg))
}

/// Lets a sum or difference of the same operands set the flags, in the place of whichever of the two comes first.
fn fold_comparison(items: &mut [Item], at: usize, compare: &RealInst, &[_, plain, both]: &[Opcode; 3]) {
    let operands = &compare.regs[..2];
    let changes_operand = |inst: &RealInst| changes_operand(inst, compare);
    let is_arithmetic = |inst: &RealInst| {
        (inst.opcode, inst.aux, inst.imm, inst.anchor) == (plain, compare.aux, compare.imm, Anchor::None)
            && inst.regs[1..3] == *operands
            && inst.regs[0] != SP
    };
    let needs_flags = |inst: &RealInst| facts(inst).intersects(Facts::READS_FLAGS | Facts::WRITES_FLAGS);
    let earlier = run(items, (0..at).rev())
        .take_while(|(_, inst)| !changes_operand(inst) && !needs_flags(inst))
        .find(|(_, inst)| is_arithmetic(inst));
    let later = || {
        let found = run(items, at + 1..items.len()).find(|(_, inst)| is_arithmetic(inst) || changes_operand(inst));
        found.filter(|&(place, inst)| {
            is_arithmetic(inst) && !run(items, at + 1..place).any(|(_, between)| mentions(between, inst.regs[0]))
        })
    };
    if let Some((place, &arithmetic)) = earlier.or_else(later) {
        (items[at.min(place)], items[at.max(place)]) = (Item::Inst(RealInst { opcode: both, ..arithmetic }), HOLE);
    }
}

/// A plain load or store at a base register and an offset.
struct Access {
    inst: RealInst,
    base: Reg,
    bytes: i32,
}

impl Access {
    #[inline]
    fn of(inst: &RealInst) -> Option<Access> {
        let count = match inst.opcode {
            op::LDR | op::LDRS | op::STR | op::LDR_FLOAT | op::STR_FLOAT => 1,
            opcode if is_pair(opcode) => 2,
            _ => return None,
        };
        let shape = inst.shape();
        let plain = shape.mode() == Mode::Offset && inst.anchor == Anchor::None && !shape.exact();
        plain.then(|| Access { inst: *inst, base: inst.regs[count], bytes: (count << shape.size() as u32) as i32 })
    }

    fn stores(&self) -> bool {
        facts(&self.inst).contains(Facts::STORES)
    }

    /// Whether it can change places with `other`, which runs with the same value in this base.
    fn commutes(&self, other: &RealInst) -> bool {
        let data = self.inst.regs[0];
        let (memory, registers) = match self.stores() {
            true => (Facts::LOADS | Facts::STORES, writes(other, data)),
            false => (Facts::STORES, mentions(other, data)),
        };
        let apart = |other: Access| {
            other.base == self.base && !(1 - other.bytes..self.bytes).contains(&(other.inst.disp - self.inst.disp))
        };
        !registers && (!facts(other).intersects(memory) || Access::of(other).is_some_and(apart))
    }
}

/// Joins the access at `at` with a later one to the bytes beside it, in the place of either.
fn pair(items: &mut [Item], at: usize, first: &Access) {
    if is_pair(first.inst.opcode) || writes(&first.inst, first.base) {
        return;
    }
    let mut found = None;
    for (later, inst) in run(items, at + 1..items.len()) {
        if inst.opcode == first.inst.opcode
            && let Some(second) = Access::of(inst)
            && let Some(joined) = joined(first, &second)
        {
            let passes = |moved: &Access| run(items, at + 1..later).all(|(_, between)| moved.commutes(between));
            if passes(&second) {
                found = Some((at, later, joined));
            } else if passes(first) {
                found = Some((later, at, joined));
            }
        }
        if found.is_some() || writes(inst, first.base) {
            break;
        }
    }
    if let Some((kept, dropped, joined)) = found {
        (items[kept], items[dropped]) = (Item::Inst(joined), HOLE);
        if let Some(wider) = Access::of(&joined).filter(|_| kept == at) {
            pair(items, at, &wider);
        }
    }
}

/// One instruction that does both accesses.
fn joined(first: &Access, second: &Access) -> Option<RealInst> {
    let (a, b) = (first.inst, second.inst);
    if second.base != first.base || a.aux != b.aux || a.disp.abs_diff(b.disp) != first.bytes as u32 {
        return None;
    }
    let (low, high) = if a.disp < b.disp { (a, b) } else { (b, a) };
    let size = a.shape().size();
    if a.opcode == op::STR && a.regs[0] == ZERO && b.regs[0] == ZERO && size < Size::D {
        let wider = size.doubled();
        if is_access_offset(low.disp.into(), wider) {
            return Some(low.shaped(wider.shape()));
        }
    }
    let opcode = match a.opcode {
        op::STR => op::STP,
        op::STR_FLOAT => op::STP_FLOAT,
        _ if a.regs[0] == b.regs[0] => return None,
        op::LDR => op::LDP,
        op::LDRS => op::LDPSW,
        _ => op::LDP_FLOAT,
    };
    let joined = RealInst::new(opcode, &[low.regs[0], high.regs[0], first.base]).at(Anchor::None, low.disp);
    (size >= Size::S && is_pair_offset(low.disp.into(), size)).then(|| joined.shaped(size.shape()))
}

/// An instruction that adds a constant to a pointer in place.
#[derive(Clone, Copy)]
struct Step {
    pointer: Reg,
    by: i32,
}

impl Step {
    #[inline]
    fn of(inst: &RealInst) -> Option<Step> {
        let by = match inst.opcode {
            op::ADD_IMM => inst.imm as i32,
            op::SUB_IMM => -inst.imm as i32,
            _ => return None,
        };
        let [pointer, from, ..] = inst.regs;
        let plain = inst.shape() == Size::D.shape() && inst.anchor == Anchor::None;
        (plain && pointer == from && pointer != SP).then_some(Step { pointer, by })
    }

    /// `inst` with this step folded in. Its offset counts from the pointer plus `done`, which is none or all of it.
    fn folded_into(self, inst: &RealInst, done: i32) -> Option<RealInst> {
        if let Some(row) = row(inst.opcode).filter(|row| row.fields.last() == Some(&Field::ListAddress)) {
            return self.folded_into_list(inst, row, done);
        }
        let access = Access::of(inst).filter(|access| access.base == self.pointer)?;
        let mode = match inst.disp + done {
            0 => Mode::PostIndex,
            offset if offset == self.by => Mode::PreIndex,
            _ => return None,
        };
        let fits = match is_pair(inst.opcode) {
            true => is_pair_offset(self.by.into(), inst.shape().size()),
            false => is_unscaled_offset(self.by.into()),
        };
        let base_only = inst.regs.iter().filter(|&&reg| reg == access.base).count() == 1;
        (fits && base_only).then(|| inst.shaped(inst.shape().with_mode(mode)).at(Anchor::None, self.by))
    }

    /// An access to a list of registers can step only past the bytes that it moves.
    fn folded_into_list(self, inst: &RealInst, row: &Row, done: i32) -> Option<RealInst> {
        let (shape, count) = (inst.shape(), row.data_registers());
        let is_plain = shape.mode() == Mode::Offset && inst.regs[count] == self.pointer && done == 0;
        let steps_past = self.by == (count as u32 * row.sizing.bytes_moved(shape)) as i32;
        (is_plain && steps_past).then(|| inst.shaped(shape.with_mode(Mode::PostIndex)).at(Anchor::None, self.by))
    }
}

/// Folds the step at `at` into the nearest instruction on either side that mentions its pointer.
fn fold_step(items: &mut [Item], at: usize, step: Step) {
    let uses = |(_, inst): &(usize, &RealInst)| mentions(inst, step.pointer);
    let fold = |found: Option<(usize, &RealInst)>, done| {
        found.and_then(|(place, inst)| Some((place, step.folded_into(inst, done)?)))
    };
    let folded = fold(run(items, (0..at).rev()).find(uses), 0)
        .or_else(|| fold(run(items, at + 1..items.len()).find(uses), step.by));
    if let Some((place, inst)) = folded {
        (items[place], items[at]) = (Item::Inst(inst), HOLE);
    }
}
