//! Intel's syntax, which Rust's inline assembly has by default.
//!
//! A statement is respelt in AT&T's syntax and read as that, so `add dword ptr [rdi + 4*rsi], 1` becomes
//! `addl $1, (%rdi,%rsi,4)`. The trap is a mnemonic that means another instruction there: `fld dword ptr` is not `fldl`,
//! and `fsubp` is `fsubrp`.

use super::X86;
use super::parse::register;
use crate::asm::Scope;
use chordal_mach::RealInst;

/// The sizes of memory, each with the suffix of an integer or vector instruction.
#[rustfmt::skip]
const SIZES: [(&str, &str); 8] = [
    ("byte", "b"), ("word", "w"), ("dword", "l"), ("qword", "q"), ("tbyte", "t"), ("xword", "t"),
    ("xmmword", "x"), ("ymmword", "y"),
];

/// Whole mnemonics that AT&T's syntax spells in another way.
#[rustfmt::skip]
const RENAMED: [(&str, &str); 9] = [
    ("rep movsd", "rep movsl"), ("rep stosd", "rep stosl"), ("pushfd", "pushfl"), ("popfd", "popfl"), ("movsxd", "movsx"),
    ("fsubp", "fsubrp"), ("fsubrp", "fsubp"), ("fdivp", "fdivrp"), ("fdivrp", "fdivp"),
];

/// The words, besides sizes and registers, that the GNU assembler never takes for a symbol in this syntax.
const KEYWORDS: [&str; 24] = [
    "and", "or", "xor", "not", "mod", "shl", "shr", "eq", "ne", "lt", "le", "gt", "ge", "offset", "ptr", "short",
    "near", "far", "flat", "fword", "oword", "mmword", "zmmword", "rip",
];

/// An operand in AT&T's syntax.
struct Respelt {
    text: String,
    /// The suffix for its size, if it says one. That of a general register is only needed for an extension.
    suffix: Option<&'static str>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Register,
    Memory,
    /// A number, or a symbol without brackets.
    Bare,
}

impl X86 {
    pub(super) fn parse_intel(&self, mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
        let mnemonic = RENAMED.iter().find(|&&(other, _)| other == mnemonic).map_or(mnemonic, |&(_, own)| own);
        let mut operands: Vec<Respelt> =
            operands.iter().rev().map(|text| respell(text, scope)).collect::<Option<_>>()?;
        if let ("call" | "jmp", [target]) = (mnemonic, &mut operands[..])
            && target.kind != Kind::Bare
        {
            target.text.insert(0, '*');
        }
        let texts: Vec<&str> = operands.iter().map(|operand| &operand.text[..]).collect();
        let with = |suffix: &str| self.parse(&format!("{mnemonic}{suffix}"), &texts, scope);
        if let ("movzx" | "movsx", [source, target]) = (mnemonic, &operands[..]) {
            return self.parse(&format!("{}{}{}", &mnemonic[..4], source.suffix?, target.suffix?), &texts, scope);
        }
        let Some(size) = operands.iter().find(|operand| operand.kind == Kind::Memory).and_then(|it| it.suffix) else {
            return with("");
        };
        if mnemonic.starts_with('f')
            && let Some(suffix) = x87_suffix(mnemonic, size)
        {
            return with(suffix);
        }
        // Where a suffix would give the size of a register, or the instruction has none, memory has only one size.
        let sizes_register = mnemonic == "lea" || mnemonic.ends_with("2si");
        let takes_suffix = || !sizes_register && ["b", "w", "l", "q"].into_iter().any(|other| with(other).is_some());
        with(size).or_else(|| if takes_suffix() { None } else { with("") })
    }
}

/// The suffix of an x87 instruction that has forms for several sizes of memory. Any other size gets one that none has.
fn x87_suffix(mnemonic: &str, size: &str) -> Option<&'static str> {
    Some(match (mnemonic.starts_with("fi"), size) {
        _ if mnemonic.ends_with("cw") => return None,
        (true, "w") | (false, "l") => "s",
        (true, "l") | (false, "q") => "l",
        (true, "q") => "ll",
        (false, "t") => "t",
        _ => "?",
    })
}

fn respell(text: &str, scope: &Scope<'_>) -> Option<Respelt> {
    if let Some(name) = register_name(text) {
        let general = register(&name).filter(|_| !name.contains("mm"));
        let suffix = general.map(|(_, width)| SIZES[width.bytes().ilog2() as usize].1);
        return Some(Respelt { text: format!("%{name}"), suffix, kind: Kind::Register });
    }
    let (suffix, text) = match without_size(text) {
        Some((suffix, rest)) => (Some(suffix), rest),
        None => (None, text),
    };
    let (segment, text) = match text.split_once(':') {
        Some((segment, rest)) => (format!("%{}:", register_name(segment)?), rest.trim()),
        None => (String::new(), text),
    };
    let Some((before, inside)) = text.split_once('[') else {
        if suffix.is_some() || !segment.is_empty() {
            // The two assemblers disagree on whether `dword ptr 4` is memory.
            let is_address = !segment.is_empty() || scope.number(text).is_none();
            return is_address.then(|| Respelt { text: segment + text, suffix, kind: Kind::Memory });
        }
        let text = scope.number(text).map_or_else(|| text.to_owned(), |number| format!("${number}"));
        return (!text.starts_with('%') && !text.contains('(')).then_some(Respelt { text, suffix, kind: Kind::Bare });
    };
    let address = address(&format!("{before}+{}", inside.strip_suffix(']')?))?;
    Some(Respelt { text: segment + &address, suffix, kind: Kind::Memory })
}

/// The suffix for a leading `dword ptr` or the like, and what follows that.
fn without_size(text: &str) -> Option<(&'static str, &str)> {
    let (size, rest) = text.split_once(char::is_whitespace)?;
    let &(_, suffix) = SIZES.iter().find(|(name, _)| name.eq_ignore_ascii_case(size))?;
    let (ptr, rest) = rest.trim_start().split_at_checked(3)?;
    let is_word = ptr.eq_ignore_ascii_case("ptr") && !rest.starts_with(|next: char| next.is_ascii_alphanumeric());
    is_word.then_some((suffix, rest.trim_start()))
}

/// `disp(base,index,scale)` for a sum of these in any order.
fn address(sum: &str) -> Option<String> {
    if sum.contains('(') {
        return None;
    }
    let (mut displacement, mut base, mut index) = (String::new(), None, None);
    let mut sign = "+";
    for piece in sum.split_inclusive(['+', '-']) {
        let term = piece.trim_end_matches(['+', '-']);
        let scaled = term.split_once('*').and_then(|(left, right)| match register_name(left) {
            Some(name) => Some((name, right.trim())),
            None => Some((register_name(right)?, left.trim())),
        });
        // A register that is subtracted becomes part of the displacement, where nothing reads it.
        let is_added = sign == "+" && !displacement.ends_with(['+', '-', '*']);
        match (register_name(term), scaled) {
            (Some(name), _) if is_added && base.is_none() => base = Some(format!("%{name}")),
            (Some(name), _) if is_added && index.is_none() => index = Some(format!(",%{name}")),
            (_, Some((name, scale))) if is_added && index.is_none() => index = Some(format!(",%{name},{scale}")),
            (Some(_), _) | (_, Some(_)) => return None,
            _ if term.trim().is_empty() && sign == "+" => {}
            _ => displacement.extend([sign, term.trim()]),
        }
        sign = &piece[term.len()..];
    }
    let displacement = displacement.trim_start_matches('+');
    Some(match (base, index) {
        (None, None) => displacement.to_owned(),
        (base, index) => format!("{displacement}({}{})", base.unwrap_or_default(), index.unwrap_or_default()),
    })
}

/// The name in lower case, if the text names any register of the architecture. It may have a percent sign.
pub(super) fn register_name(text: &str) -> Option<String> {
    let name = text.trim().trim_start_matches('%').to_ascii_lowercase();
    let family = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_numbered = family != name && ["xmm", "ymm", "zmm", "mm", "tmm", "k", "cr", "dr", "bnd"].contains(&family);
    let others = ["ah", "bh", "ch", "dh", "cs", "ds", "es", "fs", "gs", "ss", "rip", "st"];
    let is_register =
        is_numbered || others.contains(&&name[..]) || name.starts_with("st(") || register(&name).is_some();
    is_register.then_some(name)
}

/// Whether this syntax gives the word a meaning, so that it cannot name a symbol.
pub(super) fn is_reserved(word: &str) -> bool {
    let mut words = KEYWORDS.into_iter().chain(SIZES.map(|(size, _)| size));
    register_name(word).is_some() || words.any(|reserved| reserved.eq_ignore_ascii_case(word))
}
