//! Builds what the intrinsics of x86 stand for.

use super::Reader;
use super::intrinsic::Call;
use crate::llvm::x86::Template;
use chordal_ir::{AsmOperand, AsmRole, Build, Flags, FloatCond, InlineAsm, Op, Type, Value};
use std::sync::Arc;

impl Reader<'_, '_, '_> {
    pub(super) fn x86_instruction(&mut self, mnemonic: &str, template: Template, call: &Call) -> Value {
        let results = if call.ty == Type::VOID { &[][..] } else { &[call.ty] };
        let (outputs, inputs) = template.constraints.split_at(results.len());
        let mut operands: Vec<_> =
            outputs.iter().map(|constraint| operand(AsmRole::Output, constraint, call.ty)).collect();
        operands.extend(inputs.iter().zip(&call.arguments).map(|(&constraint, &argument)| match constraint {
            "m" => operand(AsmRole::IndirectOutput, constraint, Type::VOID),
            _ => operand(AsmRole::Input, constraint, self.builder.ty(argument)),
        }));
        // An instruction without a result is there for its effect.
        let text = format!("{mnemonic} {}", template.operands);
        self.statement(text, operands, results.is_empty(), &call.arguments[..inputs.len()])
    }

    pub(super) fn time_stamp(&mut self, ty: Type) -> Value {
        let halves = ["a", "d"].map(|register| operand(AsmRole::Output, register, Type::I32));
        let node = self.statement("rdtsc".into(), halves.into(), true, &[]);
        let halves: Vec<_> = self.builder.function().results(node).collect();
        let [low, high] = [halves[0], halves[1]].map(|half| self.builder.resize(Type::I64, half, false));
        let high = self.builder.binary_imm(Op::Shl, high, 32);
        let whole = self.builder.binary(Op::Or, high, low);
        self.builder.resize(ty, whole, false)
    }

    /// `None` unless the lanes are floats.
    pub(super) fn compare_first_lanes(&mut self, cond: FloatCond, call: &Call) -> Option<Value> {
        let lane = Some(self.builder.ty(call.arguments[0]).element()).filter(|lane| lane.is_float())?;
        let first = self.builder.constant(Type::I32, 0);
        let [a, b] =
            [0, 1].map(|at| self.builder.op(Op::ExtractLane, lane, Flags::empty(), &[call.arguments[at], first], 0));
        let holds = self.builder.fcmp(cond, a, b);
        Some(self.builder.resize(call.ty, holds, false))
    }

    fn statement(&mut self, template: String, operands: Vec<AsmOperand>, volatile: bool, inputs: &[Value]) -> Value {
        let results: Vec<_> = operands.iter().filter(|it| it.role == AsmRole::Output).map(|output| output.ty).collect();
        let clobbers = if volatile { vec!["memory".into()] } else { Vec::new() };
        let asms = &mut self.builder.function_mut().asms;
        asms.push(Arc::new(InlineAsm { template, operands, clobbers, volatile, ..InlineAsm::default() }));
        let index = asms.len() as u32 - 1;
        self.builder.multi(Op::InlineAsm, &results, inputs, index)
    }
}

fn operand(role: AsmRole, constraint: &str, ty: Type) -> AsmOperand {
    AsmOperand { role, constraint: constraint.into(), ty }
}
