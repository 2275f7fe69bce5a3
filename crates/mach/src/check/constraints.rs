//! What one allocated instruction's registers must satisfy.

use crate::{Constraint, Facts, Function, Inst, Machine, Operand, Reg, RegSet, Role};

/// `operands` are the original ones, each with the register that it got; an input that is read from memory has none.
pub(super) fn check(
    machine: &Machine,
    function: &Function,
    allocatable: RegSet,
    inst: &Inst,
    operands: &[Operand],
) -> Result<(), String> {
    let leaves = machine.facts(inst.opcode).facts.contains(Facts::LEAVES);
    let in_registers =
        || operands.iter().enumerate().filter(|(_, it)| it.constraint != Constraint::Reserved && it.reg != Reg::NONE);
    for (at, operand) in in_registers() {
        let (reg, class) = (operand.reg, function.values[operand.value].class);
        let fail = |why: &str| Err(format!("operand {at}, {}, {why}", operand.value));
        if reg.0 >= 64 || !machine.classes[class as usize].members.contains(reg) {
            return fail("is in no register of its class");
        }
        let satisfied = match operand.constraint {
            Constraint::Fixed(wanted) => reg == wanted,
            Constraint::Tied(input) => reg == operands[usize::from(input)].reg,
            Constraint::Limited(set) => (function.set(set) & allocatable).contains(reg),
            _ => allocatable.contains(reg) && !(operand.is_def() && function.set(inst.clobbers).contains(reg)),
        };
        if !satisfied {
            return fail("breaks its constraint");
        }
        if leaves && !matches!(operand.constraint, Constraint::Fixed(_)) && function.frame.saved.kept.contains(reg) {
            return fail("is in a register that the epilogue restores");
        }
        for (other_at, other) in in_registers().filter(|&(other_at, other)| other_at != at && other.reg == reg) {
            if operand.is_def() && other.is_def() {
                return fail("shares its register with another result");
            }
            if operand.role == Role::EarlyDef && operand.constraint != Constraint::Tied(other_at as u8) {
                return fail("is written before an input in its register is read");
            }
        }
    }
    Ok(())
}
