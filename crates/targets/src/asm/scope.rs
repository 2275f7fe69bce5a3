//! The names that one statement of inline assembly can see, and the expressions that use them.

use chordal_mach::{Anchor, Label, Symbol};
use std::cell::Cell;

/// In filled-in text, an anchor is its number between two of these.
pub(super) const ANCHOR_MARK: char = '\0';

/// A label that the statement defines.
pub(super) struct Local<'a> {
    pub name: &'a str,
    /// How many instructions precede it.
    pub position: usize,
    pub label: Label,
    pub used: Cell<bool>,
}

/// What an instruction's operands may name.
#[derive(Default)]
pub struct Scope<'a> {
    pub(super) anchors: &'a [Anchor],
    pub(super) symbols: &'a [(String, Symbol)],
    pub(super) locals: Vec<Local<'a>>,
    /// The number of the instruction being read.
    pub(super) position: usize,
}

impl Scope<'_> {
    /// The value of a sum of numbers and their products, with at most one symbol or label added.
    pub fn expression(&self, text: &str) -> Option<(Anchor, i64)> {
        let (mut anchor, mut sum, mut negative) = (Anchor::None, 0i64, false);
        let mut rest = text;
        loop {
            let end = rest.find(['+', '-']).unwrap_or(rest.len());
            let term = rest[..end].trim();
            if let Some(number) = product(term) {
                sum = if negative { sum.wrapping_sub(number) } else { sum.wrapping_add(number) };
            } else if !term.is_empty() {
                anchor = self.name(term).filter(|_| !negative && anchor == Anchor::None)?;
            }
            if end == rest.len() {
                return (!term.is_empty()).then_some((anchor, sum));
            }
            negative = (negative && term.is_empty()) != rest[end..].starts_with('-');
            rest = &rest[end + 1..];
        }
    }

    /// The value of an expression that names nothing.
    pub fn number(&self, text: &str) -> Option<i64> {
        self.expression(text).filter(|&(anchor, _)| anchor == Anchor::None).map(|(_, number)| number)
    }

    fn name(&self, name: &str) -> Option<Anchor> {
        if let Some(marked) = name.strip_prefix(ANCHOR_MARK) {
            return self.anchors.get(marked.strip_suffix(ANCHOR_MARK)?.parse::<usize>().ok()?).copied();
        }
        let mut locals = self.locals.iter();
        let local = match name.split_at_checked(name.len() - 1) {
            Some((digits, "b")) if is_numeric(digits) => {
                locals.rfind(|local| local.name == digits && local.position <= self.position)
            }
            Some((digits, "f")) if is_numeric(digits) => {
                locals.find(|local| local.name == digits && local.position > self.position)
            }
            _ => locals.find(|local| local.name == name),
        };
        if let Some(local) = local {
            local.used.set(true);
            return Some(Anchor::Label(local.label));
        }
        self.symbols.iter().find(|(known, _)| known == name).map(|&(_, symbol)| Anchor::Symbol(symbol))
    }
}

pub(super) fn is_numeric(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn product(text: &str) -> Option<i64> {
    text.split('*').try_fold(1i64, |product, factor| Some(product.wrapping_mul(number(factor.trim())?)))
}

pub fn number(text: &str) -> Option<i64> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|bits| bits as i64)
}
