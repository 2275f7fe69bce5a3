//! Assembly text from the input, on its way to the GNU assembler.
//!
//! Front ends write it for LLVM's assembler. That takes `//` for a comment and a bare `.intel_syntax` for
//! `.intel_syntax noprefix`, where GNU's would take `rax` for a symbol. It also ends a change of syntax with the text,
//! and has its own [precedence](super::precedence) in Intel's.

use super::precedence::make_explicit;
use crate::asm::{inert_length, without_slash_comments};

const INTEL: &str = ".intel_syntax";

pub(super) fn for_gnu_assembler(text: &str) -> String {
    let text = without_slash_comments(text);
    let (mut written, mut rest) = (String::new(), text.as_str());
    let (mut switches, mut is_intel) = (false, false);
    while let Some(first) = rest.chars().next() {
        let length = if let Some(length) = inert_length(rest) {
            length
        } else if let Some(after) = rest.strip_prefix(INTEL) {
            (switches, is_intel) = (true, true);
            written.push_str(INTEL);
            if !after.trim_start_matches([' ', '\t']).starts_with(|next: char| next.is_ascii_alphabetic()) {
                written.push_str(" noprefix");
            }
            rest = after;
            continue;
        } else if is_intel && (first.is_alphanumeric() || "_.$\\".contains(first)) {
            let (statement, after) = rest.split_at(plain_length(rest));
            let (word, operands) = statement.split_at(statement.find([' ', '\t', ':']).unwrap_or(statement.len()));
            is_intel = word != ".att_syntax";
            if operands.trim_start().starts_with(':') {
                word.len()
            } else if first == '.' {
                statement.len()
            } else {
                written.extend([word, &make_explicit(operands)]);
                rest = after;
                continue;
            }
        } else {
            first.len_utf8()
        };
        written.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    if switches {
        written.push_str("\n\t.att_syntax");
    }
    written
}

/// How far it is to the end of the statement, or to a comment or a quote.
fn plain_length(text: &str) -> usize {
    let plain = &text[..text.find(['\n', ';', '#', '"', '\'']).unwrap_or(text.len())];
    ["//", "/*"].into_iter().filter_map(|opening| plain.find(opening)).min().unwrap_or(plain.len())
}

#[test]
fn comments_and_switches_are_rewritten_outside_quotes() {
    let kept = ".ascii \"a\\\"//b\" # it's // .intel_syntax\nmov $'\"', %al /* // */\n";
    assert_eq!(for_gnu_assembler(kept), kept);
    assert_eq!(for_gnu_assembler(&format!("{kept}nop // x\nnop")), format!("{kept}nop \nnop"));
    assert_eq!(for_gnu_assembler(".intel_syntax\nret"), ".intel_syntax noprefix\nret\n\t.att_syntax");
    assert_eq!(for_gnu_assembler(".intel_syntax noprefix;ret"), ".intel_syntax noprefix;ret\n\t.att_syntax");
}

#[test]
fn only_instructions_in_intel_syntax_have_its_precedence() {
    let text = |operand| format!(".intel_syntax noprefix\n.L1: push{operand};.byte 1+2<<3\n.att_syntax\npush $1+2<<3");
    assert_eq!(for_gnu_assembler(&text(" 1+2<<3")), text("  24") + "\n\t.att_syntax");
}
