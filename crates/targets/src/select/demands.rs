//! What a function's attributes demand of its registers and of its indirect branches, handed on or checked.

use crate::{Selected, Unsupported};
use chordal_base::{AbiFacts, ObjectFormat, Target};
use chordal_ir::{Attributes, Effects, Function, Op};
use chordal_mach::{self as mach, Class, Constraint, Hardening, Machine, Operand, RegSet, Signing};

/// Tells the later passes.
pub(super) fn describe(machine: &Machine, abi: &AbiFacts, ir: &Function, out: &mut mach::Function) {
    let has = |attributes| ir.attributes.contains(attributes);
    let [integers, floats] = machine.classes.map(|class| class.members);
    out.frame.reserved = RegSet((ir.reserved_registers | abi.system_registers).into()) & integers;
    out.frame.reserves_frame_pointer |= abi.needs_frame_records;
    out.frame.saves_all = has(Attributes::SAVE_ALL_REGISTERS);
    out.frame.signing = match () {
        _ if has(Attributes::SIGN_IN_LEAF) => Signing::Always,
        _ if has(Attributes::SIGN_RETURN_ADDRESS) => Signing::IfSaved,
        _ => Signing::None,
    };
    let marks_targets = has(Attributes::MARK_BRANCH_TARGETS);
    out.hardening = Hardening {
        marks_entry: marks_targets && !ir.effects.contains(Effects::UNTRACKED),
        marks_targets,
        cleared: match () {
            _ if !has(Attributes::CLEAR_USED_REGISTERS) => RegSet::EMPTY,
            _ if has(Attributes::CLEAR_FLOAT_REGISTERS) && !has(Attributes::GENERAL_REGISTERS_ONLY) => {
                integers | floats
            }
            _ => integers,
        },
        clears_only_used: !has(Attributes::CLEAR_ALL_REGISTERS),
    };
}

/// Refuses a selected function that needs a register which it must leave alone.
pub(super) fn check(machine: &Machine, target: Target, ir: &Function, out: &mut mach::Function) -> Selected {
    if target.format == ObjectFormat::MachO && ir.nodes.values().iter().any(|node| node.op == Op::ThreadPointer) {
        return Err(Unsupported("macOS has no thread pointer that programs may use".into()));
    }
    if ir.attributes.contains(Attributes::GENERAL_REGISTERS_ONLY) {
        let floats = machine.classes[Class::Float as usize].members;
        let is_float = |operand: &Operand| out.values.get(operand.value).is_some_and(|it| it.class == Class::Float);
        if out.operands.iter().any(is_float) {
            return Err(Unsupported("it may use only general registers, but it has floats or vectors".into()));
        }
        out.frame.reserved |= floats & out.frame.saved.kept;
    }
    if ir.reserved_registers | target.abi.facts().system_registers == 0 {
        return Ok(());
    }
    let fixed = |operand: &Operand| if let Constraint::Fixed(reg) = operand.constraint { Some(reg) } else { None };
    let mut needed: RegSet = out.operands.iter().filter_map(fixed).collect();
    if machine.needs_frame_pointer(out) {
        needed.insert(machine.frame.frame_pointer);
    }
    if machine.needs_base_pointer(out) {
        needed.insert(machine.frame.base_pointer);
    }
    needed |= machine.frame.scratch.into_iter().collect();
    match (needed & out.frame.reserved).first() {
        Some(reg) => Err(Unsupported(format!("it needs {}, which is reserved", machine.register_names[reg.index()]))),
        None => Ok(()),
    }
}
