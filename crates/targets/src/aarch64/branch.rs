//! Branches and their reach. A conditional branch that is too short becomes its negation over a plain one.

use super::shape::Shaped;
use super::table::op;
use chordal_mach::{Anchor, BranchForm, RealInst};

/// A branch with `bits` bits of distance, which stands `skipped` bytes into its form.
const fn form(bits: u32, skipped: u8) -> BranchForm {
    let (half, skipped_bytes) = (2i64 << bits, skipped as i64);
    BranchForm { bytes: skipped + 4, reach: skipped_bytes - half..=skipped_bytes + half - 4 }
}

static PLAIN: [BranchForm; 1] = [form(26, 0)];
static CONDITIONAL: [BranchForm; 2] = [form(19, 0), form(26, 4)];
static BIT_TEST: [BranchForm; 2] = [form(14, 0), form(26, 4)];

#[inline]
pub(super) fn forms(inst: &RealInst) -> &'static [BranchForm] {
    match (inst.anchor, inst.opcode) {
        (Anchor::Label(_), op::B) => &PLAIN,
        (Anchor::Label(_), op::B_COND | op::CBZ | op::CBNZ) => &CONDITIONAL,
        (Anchor::Label(_), op::TBZ | op::TBNZ) => &BIT_TEST,
        _ => &[],
    }
}

/// The conditional branch that is taken exactly when `inst` is not.
pub(super) fn negated(inst: RealInst) -> RealInst {
    let opcode = match inst.opcode {
        op::CBZ => op::CBNZ,
        op::CBNZ => op::CBZ,
        op::TBZ => op::TBNZ,
        op::TBNZ => op::TBZ,
        _ => return inst.shaped(inst.shape().with_cond(inst.shape().cond().negated())),
    };
    RealInst { opcode, ..inst }
}

/// How far the first instruction of a long form goes: over itself and the second.
pub(super) const SKIP: i64 = 8;

/// The two instructions of the long form.
pub(super) fn lengthened(inst: &RealInst) -> [RealInst; 2] {
    [negated(*inst), RealInst::new(op::B, &[]).at(inst.anchor, 0)]
}
