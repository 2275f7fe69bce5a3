//! Inline assembly whose operands have types that live in no register.
//!
//! An operand keeps its number for its first register. Its further registers become new operands after all others.

use super::carrier::AVX_BITS;
use super::emit::Emitter;
use super::rules::Rules;
use crate::Unsupported;
use chordal_ir::{AsmOperand, AsmRole, Build, Function, InlineAsm, Op, Param, Type, Value, Values};
use std::sync::Arc;

fn is_output(operand: &AsmOperand) -> bool {
    matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput)
}

fn is_direct(operand: &AsmOperand) -> bool {
    is_output(operand) || operand.role == AsmRole::Input
}

impl Rules<'_> {
    /// An operand is held as a parameter would be passed, with the widest registers that the function has.
    pub fn as_operand(&self, ty: Type) -> Param {
        Param { avx_registers: self.vector_bits >= AVX_BITS && self.in_register(ty), ..ty.into() }
    }
}

/// A template names a vector by one register, so the vector cannot be split.
pub(super) fn check_vectors(rules: &Rules, function: &Function) -> Result<(), Unsupported> {
    for asm in &function.asms {
        for operand in asm.operands.iter().filter(|operand| is_direct(operand) && operand.ty.is_vector()) {
            let mut registers = Vec::new();
            rules.push_registers(&rules.as_operand(operand.ty), &mut registers);
            if registers.len() > 1 {
                let (template, ty) = (&asm.template, operand.ty);
                return Err(Unsupported(format!("inline assembly {template:?}: no register here holds {ty}")));
            }
        }
    }
    Ok(())
}

impl Emitter<'_> {
    /// Emits the statement, and gives its outputs as the input has them.
    pub fn inline_assembly(&mut self, original: &InlineAsm, inputs: &[Value]) -> Values {
        let mut asm = original.clone();
        let (mut inputs, mut args, mut further_args) = (inputs.iter(), Values::new(), Values::new());
        // For each operand of the input, the numbers of the operands that hold its registers.
        let mut numbers: Vec<Vec<usize>> = Vec::new();
        for (number, operand) in original.operands.iter().enumerate() {
            let mut types = Vec::new();
            if is_direct(operand) {
                self.rules.push_registers(&self.rules.as_operand(operand.ty), &mut types);
            }
            let mut own = vec![number];
            let tied = operand.constraint.parse().ok().and_then(|output: usize| numbers.get(output));
            for (index, &Param { ty, .. }) in types.iter().enumerate() {
                let constraint = match tied.and_then(|output| output.get(index)) {
                    Some(output) => output.to_string(),
                    // x86's name for the pair of its first and third registers.
                    None if operand.constraint == "A" && types.len() == 2 => ["{ax}", "{dx}"][index].into(),
                    None => operand.constraint.clone(),
                };
                let piece = AsmOperand { role: operand.role, constraint, ty };
                if index == 0 {
                    asm.operands[number] = piece;
                } else {
                    own.push(asm.operands.len());
                    asm.operands.push(piece);
                }
            }
            numbers.push(own);
            if !is_output(operand)
                && operand.role != AsmRole::Label
                && let Some(&input) = inputs.next()
            {
                let mut registers = Values::new();
                let ty = self.ty(input);
                self.pack_as(ty, input, &self.rules.as_operand(ty), &mut registers);
                args.push(registers[0]);
                further_args.extend_from_slice(&registers[1..]);
            }
        }
        args.extend(further_args);

        let outputs: Vec<usize> = (0..asm.operands.len()).filter(|&number| is_output(&asm.operands[number])).collect();
        let types: Vec<Type> = outputs.iter().map(|&number| asm.operands[number].ty).collect();
        let asms = &mut self.builder.function_mut().asms;
        asms.push(Arc::new(asm));
        let index = asms.len() as u32 - 1;
        let node = self.builder.multi(Op::InlineAsm, &types, &args, index);
        let results: Values = self.builder.function().results(node).collect();
        let result = |number: &usize| results[outputs.partition_point(|output| output < number)];
        let wanted = original.operands.iter().zip(&numbers).filter(|(operand, _)| is_output(operand));
        wanted
            .map(|(operand, own)| {
                self.unpack_from(operand.ty, &self.rules.as_operand(operand.ty), &mut own.iter().map(result))
            })
            .collect()
    }
}
