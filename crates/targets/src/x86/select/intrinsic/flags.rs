//! Keeps a truth value in the flags, from the intrinsic that sets them to the instruction that wants it there.
//!
//! Selection puts each such result in a register, and its users test that. Where nothing writes the flags in between,
//! the test goes, and then the register too unless it has other users:
//!
//! ```text
//! add  a0, b0            add  a0, b0
//! setb c                 mov  [to], a0
//! mov  [to], a0    =>    adc  a1, b1
//! bt   c, 0
//! adc  a1, b1
//! ```

use crate::x86::modifiers::{Aux, Cond};
use crate::x86::table::{BT, CMOV, CONDITION, JCC, MOVE_IF, TEST};
use chordal_mach::{Facts, Function, Inst, Machine, Opcode, VReg};
use smallvec::SmallVec;

/// In [`Function::aux`]: some intrinsic has a result in the flags.
pub(super) const HAS_FLAG_RESULTS: u32 = 1 << 8;

pub(in crate::x86::select) fn forward_flags(machine: &Machine, function: &mut Function) {
    if function.aux & HAS_FLAG_RESULTS == 0 {
        return;
    }
    for block in function.blocks.keys() {
        let insts = &mut function.insts[function.blocks[block].insts.range()];
        // The registers that hold a test of the flags as they are now.
        let mut known = SmallVec::<[(VReg, Cond); 4]>::new();
        for at in 0..insts.len() {
            let inst = insts[at];
            let first = function.operands[inst.operands.range()].first().map_or(VReg::NONE, |operand| operand.value);
            let cond = known.iter().find(|&&(reg, _)| reg == first).map(|&(_, cond)| cond);
            if inst.opcode == CONDITION {
                known.push((first, Aux(inst.aux).cond()));
            } else if cond.is_some_and(|cond| spare_test(machine, &inst, cond, &mut insts[at + 1..])) {
                insts[at] = nothing();
            } else if machine.facts(inst.opcode).facts.contains(Facts::WRITES_FLAGS) {
                known.clear();
            }
        }
    }
    remove_unused_conditions(function);
}

fn nothing() -> Inst {
    Inst::new(Opcode::KEEP)
}

/// Whether `test` is a test of the truth value `cond` that the instructions `after` it now do without.
fn spare_test(machine: &Machine, test: &Inst, cond: Cond, after: &mut [Inst]) -> bool {
    if (test.opcode, test.imm) == (BT.ri, 0) {
        return cond == Cond::Below;
    }
    if (test.opcode, test.imm) != (TEST.ri, 1) {
        return false;
    }
    let has = |inst: &Inst, facts| machine.facts(inst.opcode).facts.contains(facts);
    let end = after.iter().position(|inst| has(inst, Facts::WRITES_FLAGS)).map_or(after.len(), |writer| writer + 1);
    let readers: SmallVec<[&mut Inst; 2]> =
        after[..end].iter_mut().filter(|inst| has(inst, Facts::READS_FLAGS)).collect();
    let asks_for_zero = |reader: &&mut Inst| {
        [JCC, CONDITION, MOVE_IF, CMOV.rr, CMOV.rm].contains(&reader.opcode)
            && matches!(Aux(reader.aux).cond(), Cond::Equal | Cond::NotEqual)
    };
    if !readers.iter().all(asks_for_zero) {
        return false;
    }
    for reader in readers {
        let aux = Aux(reader.aux);
        reader.aux = aux.with_cond(if aux.cond() == Cond::NotEqual { cond } else { cond.negated() }).0;
    }
    true
}

fn remove_unused_conditions(function: &mut Function) {
    let mut is_used = vec![false; function.values.len()];
    let operands = function.insts.iter().flat_map(|inst| &function.operands[inst.operands.range()]);
    let inputs = operands.filter(|operand| operand.is_use()).map(|operand| &operand.value);
    for reg in inputs.chain(&function.lists).filter_map(|reg| reg.get()) {
        is_used[reg.index()] = true;
    }
    for inst in function.insts.iter_mut().filter(|inst| inst.opcode == CONDITION) {
        if !is_used[function.operands[inst.operands.range()][0].value.index()] {
            *inst = nothing();
        }
    }
}
