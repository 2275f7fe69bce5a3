//! Instructions on consecutive registers: the loads and stores that interleave, and lookups in tables of several vectors.
//!
//! The allocator knows only single registers, so each list gets fixed ones here, and the allocator moves what is not
//! there already. Lists take turns in v16 to v31, which it gives to other values last. A list that shares a value with a
//! recent one keeps that value's register, so a table stays where it is, and what is loaded can be stored in place.

use super::vector::Form;
use super::{Selection, inst};
use crate::aarch64::registers::v;
use chordal_ir::Value;
use chordal_mach::{Operand, Reg};
use smallvec::SmallVec;

const FIRST: u8 = v(16).0;
const END: u8 = v(31).0 + 1;

/// After this many values, each register has been given to another.
const RECENT: usize = (END - FIRST) as usize;

type Operands = SmallVec<[Operand; 7]>;

impl Selection<'_, '_> {
    pub(super) fn load_list(&mut self, value: Value, form: Form) {
        let results: SmallVec<[Value; 4]> = self.ir.results(value).collect();
        let places = results.iter().zip(self.consecutive_registers(&results));
        let mut operands: Operands = places.map(|(&result, reg)| self.output(result).fixed(reg)).collect();
        operands.push(self.input(form.sources[0]));
        self.emit(inst(form.opcode, form.shape), &operands);
    }

    pub(super) fn store_list(&mut self, form: Form) {
        let operands = self.list_and_last(&form);
        self.emit(inst(form.opcode, form.shape), &operands);
    }

    pub(super) fn look_up_in_list(&mut self, value: Value, form: Form) {
        let mut operands = self.list_and_last(&form);
        operands.insert(0, self.output(value));
        if let Some(tied) = form.tied {
            operands[0] = operands[0].tied(operands.len() as u8);
            operands.push(Operand::input(self.reg_to_overwrite(tied)));
        }
        self.emit(inst(form.opcode, form.shape), &operands);
    }

    /// The sources, of which all but the last make a list.
    fn list_and_last(&mut self, form: &Form) -> Operands {
        let (&last, list) = form.sources.split_last().expect("a list comes with an address or with indices");
        let places = list.iter().zip(self.consecutive_registers(list));
        let mut operands: Operands = places.map(|(&member, reg)| self.input(member).fixed(reg)).collect();
        operands.push(self.input(last));
        operands
    }

    fn consecutive_registers(&mut self, list: &[Value]) -> impl Iterator<Item = Reg> + use<> {
        let count = list.len() as u8;
        let fits = |first: &u8| (FIRST..=END - count).contains(first);
        let recent = || self.fixed.iter().rev().take(RECENT);
        let shared = (0..).zip(list).find_map(|(at, member)| {
            recent().filter(|(known, _)| known == member).map(|(_, reg)| reg.0 - at).find(fits)
        });
        let next = recent().next().map(|(_, reg)| reg.0 + 1).filter(fits);
        let first = shared.or(next).unwrap_or(FIRST);
        let regs = (first..first + count).map(Reg);
        if shared.is_none() {
            self.fixed.extend(list.iter().copied().zip(regs.clone()));
        }
        regs
    }
}
