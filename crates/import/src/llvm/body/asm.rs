//! Inline assembly: LLVM's string of constraints becomes a list of operands with roles.

use super::Translator;
use super::call::{Invocation, each_attributes};
use super::operand::Operand;
use crate::llvm::attributes::Role;
use crate::llvm::fault::{Result, fail, fault, unsupported};
use crate::llvm::types::Ty;
use chordal_ir::{AsmOperand, AsmRole, Block, Build, InlineAsm, Op, Type, Value};
use std::sync::Arc;

/// Inline assembly as LLVM has it.
pub struct Assembly {
    pub template: String,
    pub constraints: String,
    pub volatile: bool,
    pub uses_stack: bool,
    pub intel: bool,
    /// The place of the word `unwind`, if it has that.
    pub unwinds: Option<usize>,
    /// The place of the constraints.
    pub at: usize,
}

impl Translator<'_, '_> {
    /// Unless `exits` is empty, the block ends. It goes on at the first of them, and the others are those of `asm goto`.
    pub fn inline_asm(&mut self, assembly: &Assembly, call: &Invocation, exits: &mut [Block]) -> Result<Operand> {
        let &Assembly { ref constraints, volatile, uses_stack, intel, at, .. } = assembly;
        if let Some(at) = assembly.unwinds {
            return unsupported(at, "kind of inline assembly", "unwind");
        }
        let (template, result) = (in_one_syntax(&assembly.template, intel), call.result);
        let results: Vec<Type> = self.scratch.types.leaves(result).iter().map(|&(leaf, _)| leaf).collect();
        let mut asm = InlineAsm { template, volatile, uses_stack, intel, ..InlineAsm::default() };
        let (mut outputs, mut arguments, mut inputs) =
            (results.iter(), call.arguments.iter().zip(each_attributes(call.attributed)), Vec::new());
        let mismatch = || fault(at, "these constraints do not match the arguments and results");
        // Up to LLVM 14, the labels of `asm goto` are arguments.
        let labels_are_arguments = exits.len() > 1 && !constraints.contains('!');
        for written in constraints.split(',').filter(|written| !written.is_empty()) {
            let letters = written.trim_start_matches(['=', '&', '*', '%', '~', '!']);
            let has = |modifier| written[..written.len() - letters.len()].contains(modifier);
            let (role, ty) = if has('~') {
                asm.clobbers.extend(clobber(letters));
                continue;
            } else if has('!') {
                (AsmRole::Label, Type::VOID)
            } else if has('=') && !has('*') {
                (if has('&') { AsmRole::EarlyOutput } else { AsmRole::Output }, *outputs.next().ok_or_else(mismatch)?)
            } else {
                let Some((&Operand { ty: Ty::Plain(ty), value }, given)) = arguments.next() else {
                    return Err(mismatch());
                };
                let pointee = if let Some(Role::Element(Ty::Plain(pointee))) = given.map(|it| it.attributes.role) {
                    pointee
                } else {
                    Type::VOID
                };
                if has('*') && ty != Type::PTR {
                    return fail(at, format!("`{written}` needs a pointer, but is given {ty}"));
                }
                if labels_are_arguments && self.is_label(value) {
                    (AsmRole::Label, Type::VOID)
                } else {
                    inputs.push(value);
                    match (has('*'), has('=')) {
                        (true, true) => (AsmRole::IndirectOutput, pointee),
                        (true, false) => (AsmRole::IndirectInput, pointee),
                        (false, _) => (AsmRole::Input, ty),
                    }
                }
            };
            // Only a direct output has a role that says it is written early.
            let early = if role == AsmRole::IndirectOutput && has('&') { "&" } else { "" };
            asm.operands.push(AsmOperand { role, constraint: format!("{early}{letters}"), ty });
        }
        if outputs.next().is_some() || arguments.next().is_some() {
            return Err(mismatch());
        }

        let labels = asm.label_count();
        let asms = &mut self.builder.function_mut().asms;
        asms.push(Arc::new(asm));
        let index = asms.len() as u32 - 1;
        let node = self.builder.multi(Op::InlineAsm, &results, &inputs, index);
        let targets = exits.len().saturating_sub(1);
        if labels != targets {
            return fail(at, format!("the labels number {labels} here, but {targets} in the list"));
        }
        if !exits.is_empty() {
            self.leave_call(exits);
        }
        Ok(self.results_of(result, node))
    }

    /// One instruction that reads or changes the state of the processor, and so keeps its place. Gives its output.
    pub(super) fn instruction(
        &mut self,
        template: &str,
        operands: &[(AsmRole, &str, Type)],
        inputs: &[Value],
    ) -> Value {
        let operand =
            |&(role, constraint, ty): &(AsmRole, &str, Type)| AsmOperand { role, constraint: constraint.into(), ty };
        let (template, result) = (template.into(), operands.iter().find(|it| it.0 == AsmRole::Output).map(|it| it.2));
        let asm = InlineAsm {
            template,
            operands: operands.iter().map(operand).collect(),
            volatile: true,
            ..InlineAsm::default()
        };
        let asms = &mut self.builder.function_mut().asms;
        asms.push(Arc::new(asm));
        let index = asms.len() as u32 - 1;
        self.builder.multi(Op::InlineAsm, result.as_slice(), inputs, index)
    }

    fn is_label(&self, value: Value) -> bool {
        let node = &self.builder.function()[value];
        node.op == Op::GlobalAddr && self.scope.is_label(node.symbol())
    }
}

/// The name in `{name}`. Clang adds x86's direction flag and x87 status to every statement, and neither is allocated.
fn clobber(letters: &str) -> Option<String> {
    match letters.trim_matches(['{', '}']) {
        "dirflag" | "fpsr" => None,
        "flags" => Some("cc".into()),
        name => Some(name.into()),
    }
}

/// Keeps one alternative of each `$(att$|intel$)`. In Intel's syntax, LLVM writes nothing for `$$`.
fn in_one_syntax(template: &str, intel: bool) -> String {
    let (mut kept, mut alternative, mut characters) = (String::new(), None, template.chars());
    while let Some(character) = characters.next() {
        match (character, (character == '$').then(|| characters.next()).flatten(), alternative) {
            ('$', Some('('), _) => alternative = Some(0),
            ('$', Some('|'), Some(number)) => alternative = Some(number + 1),
            ('$', Some(')'), Some(_)) => alternative = None,
            ('$', Some('|'), None) => kept.push('|'),
            ('$', Some(')'), None) => kept.push('}'),
            ('$', Some('$'), _) if intel => {}
            (_, _, Some(number)) if number != usize::from(intel) => {}
            (character, next, _) => kept.extend([character].into_iter().chain(next)),
        }
    }
    kept
}
