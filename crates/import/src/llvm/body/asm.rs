//! Inline assembly: LLVM's string of constraints becomes a list of operands with roles.

use super::Reader;
use super::call::CallKind;
use super::control::Exits;
use super::operand::Operand;
use crate::llvm::attributes::Role;
use crate::llvm::cursor::Result;
use crate::llvm::types::Ty;
use chordal_ir::{AsmOperand, AsmRole, Build, InlineAsm, Op, Type, Value};
use std::sync::Arc;

impl Reader<'_, '_, '_> {
    /// Reads what follows `asm` in a call.
    pub(super) fn inline_asm(&mut self, result: Ty, call_kind: CallKind) -> Result<Operand> {
        let volatile = self.cursor.eat_word("sideeffect");
        let uses_stack = self.cursor.eat_word("alignstack");
        let intel = self.cursor.eat_word("inteldialect");
        if self.cursor.peek_word() == b"unwind" {
            return self.cursor.unsupported(self.cursor.at, "kind of inline assembly");
        }
        let template = in_one_syntax(&self.cursor.text_string()?, intel);
        self.cursor.expect(b',')?;
        let (at, constraints) = (self.cursor.at, self.cursor.text_string()?);
        let mut arguments = Vec::new();
        self.cursor.expect(b'(')?;
        while self.cursor.next_element(arguments.is_empty(), b')')? {
            arguments.push(self.argument()?);
        }
        self.call_attributes()?;

        let results: Vec<Type> = self.scratch.types.leaves(result).iter().map(|&(leaf, _)| leaf).collect();
        let mut asm = InlineAsm { template, volatile, uses_stack, intel, ..InlineAsm::default() };
        let (mut outputs, mut arguments, mut inputs) = (results.iter(), arguments.into_iter(), Vec::new());
        let mismatch = || self.cursor.fault_at(at, "these constraints do not match the arguments and results");
        // Up to LLVM 14, the labels of `asm goto` are arguments.
        let labels_are_arguments = call_kind == CallKind::AsmGoto && !constraints.contains('!');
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
                let Some((Operand { ty: Ty::Plain(ty), value }, attributes)) = arguments.next() else {
                    return Err(mismatch());
                };
                let pointee =
                    if let Role::Element(Ty::Plain(pointee)) = attributes.role { pointee } else { Type::VOID };
                if has('*') && ty != Type::PTR {
                    return self.cursor.fail_at(at, format!("`{written}` needs a pointer, but is given {ty}"));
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
        let targets = match call_kind {
            CallKind::Call(_) => 0,
            CallKind::Invoke => self.call_edges(Exits::UnusedPad)?,
            CallKind::AsmGoto => self.call_edges(Exits::Labels)?,
        };
        if labels != targets {
            return self.cursor.fail_at(at, format!("the labels number {labels} here, but {targets} in the list"));
        }
        Ok(self.results_of(result, node))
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
