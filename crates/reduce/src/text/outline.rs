//! Cuts a module's text into lines, words and top-level items. Every piece is a slice of that text.

use crate::Language;

/// What a name starts with, in any of the languages.
const SIGILS: &[u8] = b"@%!$#:";

pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// Names, numbers, strings and single marks, without the comments.
pub(super) fn words(mut rest: &[u8], language: Language) -> impl Iterator<Item = &[u8]> {
    let comment = if language == Language::Qbe { b'#' } else { b';' };
    let is_inner = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.$-".contains(byte) || !byte.is_ascii();
    std::iter::from_fn(move || {
        rest = rest.strip_prefix("\u{feff}".as_bytes()).unwrap_or(rest).trim_ascii_start();
        while rest.first() == Some(&comment) {
            rest = rest[lines(rest).next()?.len()..].trim_ascii_start();
        }
        let sigil = usize::from(SIGILS.contains(rest.first()?));
        let length = match &rest[sigil..] {
            [b'"', inside @ ..] => 1 + string_length(inside, language),
            other => other.iter().take_while(is_inner).count(),
        };
        rest.split_off(..(sigil + length).max(1))
    })
}

/// Up to and with the closing quote. LLVM writes a quote in a string by its number.
fn string_length(inside: &[u8], language: Language) -> usize {
    let mut is_escaped = false;
    let closes = |&byte: &u8| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && byte == b'\\' && language != Language::Llvm;
        byte == b'"' && !was_escaped
    };
    inside.iter().position(closes).map_or(inside.len(), |at| at + 1)
}

/// A line up to its last word.
pub(super) fn without_comment(line: &[u8], language: Language) -> &[u8] {
    words(line, language).last().map_or(&line[..0], |last| span(line, line, last))
}

fn offset(text: &[u8], piece: &[u8]) -> usize {
    piece.as_ptr().addr() - text.as_ptr().addr()
}

/// The part of `text` from the start of its piece `first` to the end of its piece `last`.
pub(super) fn span<'a>(text: &'a [u8], first: &[u8], last: &[u8]) -> &'a [u8] {
    &text[offset(text, first)..offset(text, last) + last.len()]
}

/// `text` with pieces of it, which ascend and are disjoint, replaced.
pub(super) fn splice<'a>(text: &[u8], changes: impl Iterator<Item = (&'a [u8], impl AsRef<[u8]>)>) -> Vec<u8> {
    let (mut result, mut done) = (Vec::with_capacity(text.len()), 0);
    for (piece, replacement) in changes {
        result.extend(&text[done..offset(text, piece)]);
        result.extend(replacement.as_ref());
        done = offset(text, piece) + piece.len();
    }
    result.extend(&text[done..]);
    result
}

/// Groups lines so that no group ends inside brackets. Lines without a word between groups are left out.
pub(super) fn balanced(text: &[u8], language: Language) -> impl Iterator<Item = &[u8]> {
    let mut lines = lines(text);
    std::iter::from_fn(move || {
        let first = lines.find(|line| words(line, language).next().is_some())?;
        let (mut last, mut depth) = (first, 0);
        loop {
            for word in words(last, language) {
                depth += i32::from(matches!(word, b"{" | b"[" | b"(")) - i32::from(matches!(word, b"}" | b"]" | b")"));
            }
            match if depth > 0 { lines.next() } else { None } {
                Some(next) => last = next,
                None => return Some(span(text, first, last)),
            }
        }
    })
}

/// A definition, a declaration or a directive.
pub(super) struct Item<'a> {
    pub text: &'a [u8],
    /// What it defines or declares.
    pub name: Option<&'a [u8]>,
    /// All the names in it.
    pub names: Vec<&'a [u8]>,
    /// Whether it defines a function.
    pub is_function: bool,
}

pub(super) struct Outline<'a> {
    pub items: Vec<Item<'a>>,
}

impl Outline<'_> {
    pub fn of(text: &[u8], language: Language) -> Outline<'_> {
        let (mut items, mut prefix) = (Vec::new(), None);
        for group in balanced(text, language) {
            // In QBE's language, linkage may stand on lines before the definition.
            let first = prefix.take().unwrap_or(group);
            if language == Language::Qbe && !words(group, language).any(|word| matches!(word, b"{" | b"dbgfile")) {
                prefix = Some(first);
            } else {
                items.push(Item::of(span(text, first, group), language));
            }
        }
        Outline { items }
    }
}

impl Item<'_> {
    fn of(text: &[u8], language: Language) -> Item<'_> {
        let is_name = |word: &&[u8]| word.len() > 1 && SIGILS.contains(&word[0]);
        let mut names: Vec<_> = words(text, language).filter(is_name).collect();
        let keywords = || words(text, language).take_while(|word| !is_name(word));
        let is_function = keywords().any(|word| matches!(word, b"define" | b"function" | b"func"));
        // The name of a type may come before that of a function.
        let is_own = |name: &&[u8]| !(is_function || text.starts_with(b"declare")) || b"@$".contains(&name[0]);
        let name = names.iter().copied().find(is_own).filter(|_| !keywords().any(|word| word.ends_with(b"structor")));
        // `comdat` alone names the group that is called like the definition.
        if language == Language::Llvm && words(text, language).any(|word| word == b"comdat") {
            names.extend(name.map(|name| &name[1..]));
        }
        let name =
            name.map(|name| if language == Language::Llvm { name.strip_prefix(b"$").unwrap_or(name) } else { name });
        if language == Language::Llvm {
            names.iter_mut().for_each(|name| *name = name.strip_prefix(b"$").unwrap_or(name));
        }
        Item { text, name, names, is_function }
    }
}
