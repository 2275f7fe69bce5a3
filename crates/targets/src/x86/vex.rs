//! The VEX encoding, which gives an instruction a third register.
//!
//! Nearly every SSE row has a VEX form with the same operands. Selection and allocation know only the SSE
//! rows. In a function that may use AVX their results are untied, and expansion changes each to that form, copies and
//! spills included.

use super::modifiers::{Aux, Width};
use super::row::Arg::{self, Imm, Mem, Reg, Rm, Third};
use super::row::Kind::Xmm;
use super::row::{Forms, Row, Sizing, Traits};
use super::table::{row_of, vex_form};
use chordal_mach::{Constraint, Facts, Function, Item, RealInst, Sink};

/// In [`Function::aux`]: SSE instructions are to have VEX prefixes.
pub const USES_VEX: u32 = 1;

/// Where the VEX form of a row that [merges](Traits::MERGES) names the register that gives the other lanes.
const MERGED: u8 = 5;

impl Row {
    /// The VEX form of an SSE row, or `None` for any other.
    pub(super) const fn with_vex(self) -> Option<Row> {
        const fn is_xmm(arg: Arg) -> bool {
            matches!(arg.register(), Some((_, kind)) if kind.is_vector())
        }
        let [first, second, last, _] = self.args;
        if self.traits.intersects(Traits::VEX.union(Traits::NO_VEX)) || !(is_xmm(first) || is_xmm(second)) {
            return None;
        }
        let args = match (first, second) {
            (Reg(0, kind), Rm(2, _) | Mem(2)) => [first, Third(1, kind), second, last],
            (Rm(0, kind), Imm(_)) => [Third(0, kind), Rm(1, kind), second, last],
            _ if self.traits.contains(Traits::MERGES) => [first, Third(MERGED, Xmm), second, last],
            _ => self.args,
        };
        Some(Row { args, ..self }.traits(Traits::VEX.union(Traits::LEADING_V)))
    }
}

/// Frees the results of the SSE instructions from their inputs, and marks the function for [`convert`].
pub(super) fn adopt(function: &mut Function) {
    function.aux |= USES_VEX;
    for inst in function.insts.iter().filter(|inst| vex_form(inst.opcode) != Forms::ABSENT) {
        if let Some(result) = function.operands[inst.operands.range()].first_mut()
            && let Constraint::Tied(_) = result.constraint
        {
            result.constraint = Constraint::Any;
        }
    }
}

/// Changes the SSE instructions among `items` to their VEX forms. Those of inline assembly stay as they were written.
pub(super) fn convert(items: &mut [Item]) {
    for item in items {
        let Item::Inst(inst) = item else { continue };
        let opcode = vex_form(inst.opcode);
        if opcode == Forms::ABSENT {
            continue;
        }
        let row = row_of(opcode);
        inst.opcode = opcode;
        if row.traits.contains(Traits::MERGES) {
            inst.regs[usize::from(MERGED)] = inst.regs[usize::from(merges_with_input(row))];
        }
        // The short prefix reaches the upper eight registers in every field but `r/m`.
        if row.facts.contains(Facts::COMMUTES) && inst.regs[1].0 & 8 < inst.regs[2].0 & 8 {
            inst.regs.swap(1, 2);
        }
    }
}

/// Whether a merging row can take the other lanes from its input, which it waits for anyway, when it has VEX.
pub(super) fn merges_with_input(row: &Row) -> bool {
    row.args.contains(&Rm(1, Xmm))
}

/// Writes what stands for a legacy instruction's `prefix`, its `rex` and all but the last byte of its opcode.
pub(super) fn write_prefix(row: &Row, inst: &RealInst, prefix: u8, rex: u8, sink: &mut Sink) {
    let width = Aux(inst.aux).width();
    let prefix = match (row.sizing, width) {
        (Sizing::Packed, Width::W64) => 0x66,
        (Sizing::Scalar, Width::W32) => 0xf3,
        (Sizing::Scalar, _) => 0xf2,
        _ => prefix,
    };
    let prefix = [0x66, 0xf3, 0xf2].iter().position(|&known| known == prefix).map_or(0, |at| at as u8 + 1);
    let map = match row.opcode >> 8 {
        0x0f38 => 2,
        0x0f3a => 3,
        _ => 1,
    };
    let third =
        row.args.iter().find_map(|arg| if let Third(at, _) = *arg { Some(inst.regs[usize::from(at)]) } else { None });
    let is_long = Aux(inst.aux).is_ymm() || row.traits.contains(Traits::VEX_L);
    let last = (!third.map_or(0, |reg| reg.0) & 15) << 3 | u8::from(is_long) << 2 | prefix;
    let wide = rex & 8 != 0 || row.traits.contains(Traits::VEX_W) || (row.sizing, width) == (Sizing::Fused, Width::W64);
    let extensions = rex & 7;
    if map == 1 && !wide && extensions & 3 == 0 {
        sink.put([0xc5, (!extensions & 4) << 5 | last]);
    } else {
        sink.put([0xc4, !extensions << 5 | map, u8::from(wide) << 7 | last]);
    }
}
