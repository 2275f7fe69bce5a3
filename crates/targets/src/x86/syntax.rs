//! How the operands of inline assembly are written, with their modifiers, in AT&T's syntax and in Intel's.

use super::modifiers::Width;
use super::regs::{self, is_xmm};
use super::{X86, intel};
use crate::asm::{Filled, Scope, Syntax};
use chordal_mach::{RealInst, Reg};

/// The special places below this one are the conditions, which so are read before anything else happens. From it on
/// they are the x87 stack.
pub(super) const TOP_OF_STACK: u8 = 16;

pub(super) const SECOND_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];

fn is_width(modifier: Option<char>) -> bool {
    matches!(modifier, None | Some('b' | 'h' | 'w' | 'k' | 'q'))
}

impl Syntax for X86 {
    fn write(&self, operand: Filled<'_>, modifier: Option<char>) -> Option<String> {
        let word = |reg| regs::name(reg, self.word());
        Some(match (operand, modifier) {
            (Filled::Register(reg, _), Some('V')) => word(reg).to_owned(),
            (Filled::Register(reg, _), Some('A')) => format!("*%{}", word(reg)),
            (Filled::Register(reg, _), Some('a')) => format!("(%{})", word(reg)),
            (Filled::Register(..) | Filled::Special(_), _) => format!("%{}", self.register_name(operand, modifier)?),
            (Filled::Memory(base, disp), Some('H')) => format!("{}(%{})", disp + 8, word(base)),
            (Filled::Memory(base, disp), Some('A')) => format!("*{disp}(%{})", word(base)),
            // A template may write a displacement of its own before the operand.
            (Filled::Memory(base, 0), _) if is_width(modifier) || modifier == Some('P') => format!("(%{})", word(base)),
            (Filled::Memory(base, disp), _) if is_width(modifier) || modifier == Some('P') => {
                format!("{disp}(%{})", word(base))
            }
            (Filled::Number(number), Some('P' | 'p' | 'a')) => number.to_string(),
            (Filled::Number(number), _) if is_width(modifier) => format!("${number}"),
            (Filled::Address(text), Some('a')) if self.is_64() => format!("{text}(%rip)"),
            (Filled::Address(text), Some('P' | 'p' | 'a')) => text.to_owned(),
            (Filled::Address(text), _) if is_width(modifier) => format!("${text}"),
            _ => return None,
        })
    }

    fn instruction(&self, mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
        self.parse(mnemonic, operands, scope)
    }
}

pub(super) struct Intel(pub &'static X86);

impl Syntax for Intel {
    fn write(&self, operand: Filled<'_>, modifier: Option<char>) -> Option<String> {
        let word = |reg| regs::name(reg, self.0.word());
        let memory = |base, disp: i64| format!("[{}{disp:+}]", word(base));
        Some(match (operand, modifier) {
            (Filled::Register(reg, _), Some('V' | 'A')) => word(reg).to_owned(),
            (Filled::Register(reg, _), Some('a')) => memory(reg, 0),
            (Filled::Register(..) | Filled::Special(_), _) => self.0.register_name(operand, modifier)?,
            (Filled::Memory(base, disp), Some('H')) => memory(base, disp + 8),
            (Filled::Memory(base, disp), _) if is_width(modifier) || matches!(modifier, Some('P' | 'A')) => {
                memory(base, disp)
            }
            (Filled::Number(number), _) if is_width(modifier) || matches!(modifier, Some('P' | 'p' | 'a')) => {
                number.to_string()
            }
            (Filled::Address(text), Some('a')) if self.0.is_64() => format!("[rip+{text}]"),
            (Filled::Address(text), Some('P' | 'p' | 'a')) => text.to_owned(),
            (Filled::Address(text), _) if is_width(modifier) => format!("offset {text}"),
            _ => return None,
        })
    }

    fn is_reserved(&self, name: &str) -> bool {
        intel::is_reserved(name)
    }

    fn instruction(&self, mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
        self.0.parse_intel(mnemonic, operands, scope)
    }
}

impl X86 {
    /// The name of an operand's register, without a percent sign.
    fn register_name(&self, operand: Filled<'_>, modifier: Option<char>) -> Option<String> {
        match (operand, modifier) {
            (Filled::Register(reg, bytes), _) if is_xmm(reg) => vector_name(reg, bytes, modifier),
            (Filled::Register(reg, bytes), _) => self.general_name(reg, bytes, modifier),
            (Filled::Special(TOP_OF_STACK), None) => Some("st".to_owned()),
            (Filled::Special(place), None | Some('y')) => Some(format!("st({})", place.checked_sub(TOP_OF_STACK)?)),
            _ => None,
        }
    }

    fn general_name(&self, reg: Reg, bytes: u8, modifier: Option<char>) -> Option<String> {
        let width = match modifier {
            None => Width::of_bytes(bytes.into()),
            Some('b') => Width::W8,
            Some('w') => Width::W16,
            Some('k') => Width::W32,
            Some('q' | 'P') => self.word(),
            // A register without a second byte gets a name that the assembler refuses in either syntax.
            Some('h') => return Some(SECOND_BYTES.get(reg.index()).unwrap_or(&"%no_second_byte").to_string()),
            _ => return None,
        };
        Some(regs::name(reg, width).to_owned())
    }
}

fn vector_name(reg: Reg, bytes: u8, modifier: Option<char>) -> Option<String> {
    let letter = match modifier {
        Some('x') => 'x',
        Some('t') => 'y',
        Some('g') => 'z',
        _ if !is_width(modifier) => return None,
        _ if bytes > 16 => 'y',
        _ => 'x',
    };
    Some(format!("{letter}mm{}", reg.0 - regs::xmm(0).0))
}
