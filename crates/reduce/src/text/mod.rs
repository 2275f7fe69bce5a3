//! The steps that edit a module as text. They know no more of a language than its outline, and leave it to the
//! language's reader to refuse the candidates that make no sense.

mod body;
mod outline;

use crate::{Language, Sites, Step};
use body::{Ending, Substitute};
use hashbrown::{HashMap, HashSet};
use outline::{Item, Outline};

/// For LLVM's and QBE's languages, whose functions are not edited as graphs.
pub(crate) const CODE_STEPS: &[Step] = &[
    Step { name: "drop comments", is_fine: false, sites: comments },
    Step { name: "drop metadata", is_fine: false, sites: metadata },
    Step { name: "export functions", is_fine: false, sites: exports },
    Step { name: "empty functions", is_fine: false, sites: body::functions },
    Step { name: "drop functions", is_fine: false, sites: functions },
    Step { name: "drop what is unused", is_fine: false, sites: unused },
    Step { name: "end blocks early", is_fine: false, sites: |text, of| body::blocks(text, of, Ending::Leave) },
    Step { name: "take first edges", is_fine: false, sites: |text, of| body::blocks(text, of, Ending::First) },
    Step { name: "take last edges", is_fine: false, sites: |text, of| body::blocks(text, of, Ending::Last) },
    Step { name: "drop instructions", is_fine: false, sites: |text, of| body::statements(text, of, Substitute::Zero) },
    Step {
        name: "use first operands",
        is_fine: true,
        sites: |text, of| body::statements(text, of, Substitute::Operand(0)),
    },
    Step {
        name: "use second operands",
        is_fine: true,
        sites: |text, of| body::statements(text, of, Substitute::Operand(1)),
    },
];

/// For every language.
pub(crate) const STEPS: &[Step] = &[
    Step { name: "drop what is unused", is_fine: false, sites: unused },
    Step { name: "drop lines", is_fine: true, sites: lines },
    Step { name: "drop words", is_fine: true, sites: words },
];

/// An attribute with its argument, or a parameter with its type and a comma, is at most this many words.
const MOST_WORDS: usize = 4;

/// Offers to cut spans out of `text`. Those that are chosen together ascend and are disjoint.
fn cuts<'a>(text: &'a [u8], spans: impl Iterator<Item = &'a [u8]>) -> Sites<'a> {
    Sites::of(spans.collect(), move |chosen| Some(outline::splice(text, chosen.iter().map(|&span| (span, &b""[..])))))
}

fn comments(text: &[u8], language: Language) -> Sites<'_> {
    let idle = outline::lines(text).filter_map(move |line| {
        let code = outline::without_comment(line, language);
        let rest = if code.is_empty() { line } else { line[code.len()..].trim_ascii_end() };
        Some(rest).filter(|rest| !rest.is_empty())
    });
    cuts(text, idle)
}

/// LLVM's records of debug information, and the metadata that is attached to instructions and definitions.
fn metadata(text: &[u8], language: Language) -> Sites<'_> {
    let attached = outline::lines(text).filter(|line| !line.starts_with(b"!")).filter_map(move |line| {
        let words: Vec<_> = outline::words(line, language).collect();
        let first = words.iter().position(|word| word.starts_with(b"!"));
        if words.first().is_some_and(|word| word.starts_with(b"#dbg_") || *word == b"dbgloc") {
            return Some(line);
        }
        let start = first.map(|first| first - usize::from(first > 0 && words[first - 1] == b","))?;
        Some(outline::span(text, words[start], words.iter().rfind(|word| word.starts_with(b"!"))?))
    });
    cuts(text, attached)
}

/// An exported function is compiled even when its callers are gone.
fn exports(text: &[u8], language: Language) -> Sites<'_> {
    let headers = outline::lines(text).filter(|line| line.starts_with(b"define"));
    let is_local = |word: &&[u8]| matches!(*word, b"internal" | b"private" | b"linkonce_odr" | b"linkonce");
    cuts(text, headers.filter_map(move |line| outline::words(line, language).find(is_local)))
}

/// Drops functions, with all that only they name.
fn functions(text: &[u8], language: Language) -> Sites<'_> {
    let Outline { items } = Outline::of(text, language);
    let places = (0..items.len()).filter(|&at| items[at].is_function).collect();
    Sites::of(places, move |chosen: &[usize]| {
        let needed = find_needed(&items, |at| chosen.binary_search(&at).is_err());
        let dropped = items.iter().zip(needed).filter(|(_, needed)| !needed);
        Some(outline::splice(text, dropped.map(|(item, _)| (item.text, &b""[..]))))
    })
}

/// The declarations, data, types and metadata that no function needs.
fn unused(text: &[u8], language: Language) -> Sites<'_> {
    let Outline { items } = Outline::of(text, language);
    let needed = find_needed(&items, |_| true);
    cuts(text, items.iter().zip(needed).filter(|(_, needed)| !needed).map(|(item, _)| item.text))
}

/// Which items are named, directly or not, by those without a name and by the functions that `stays` accepts.
fn find_needed(items: &[Item], stays: impl Fn(usize) -> bool) -> Vec<bool> {
    let by_name: HashMap<_, _> = items.iter().enumerate().filter_map(|(at, item)| Some((item.name?, at))).collect();
    let is_root = |&at: &usize| if items[at].is_function { stays(at) } else { items[at].name.is_none() };
    let mut work: Vec<_> = (0..items.len()).filter(is_root).collect();
    let mut needed: HashSet<_> = work.iter().copied().collect();
    while let Some(at) = work.pop() {
        let named = items[at].names.iter().filter_map(|name| by_name.get(name).copied());
        work.extend(named.filter(|&other| needed.insert(other)));
    }
    (0..items.len()).map(|at| needed.contains(&at)).collect()
}

/// A module for another target must keep saying so, and LLVM itself wants a landing pad to keep its clauses.
fn is_editable(line: &&[u8]) -> bool {
    let stays = ["target ", "chordal ", "cleanup", "catch ", "filter "];
    !stays.iter().any(|start| line.trim_ascii_start().starts_with(start.as_bytes()))
        || line.starts_with(b"target datalayout")
}

fn lines(text: &[u8], _: Language) -> Sites<'_> {
    cuts(text, outline::lines(text).filter(is_editable))
}

/// Each run of a few words in a line, with the space before it.
fn words(text: &[u8], language: Language) -> Sites<'_> {
    let mut runs = Vec::new();
    for line in outline::lines(text).filter(is_editable) {
        let words: Vec<_> = outline::words(line, language).collect();
        for (at, before) in words.iter().enumerate() {
            let after = &before[before.len()..];
            runs.extend(words[at + 1..].iter().take(MOST_WORDS).map(|last| outline::span(text, after, last)));
        }
    }
    cuts(text, runs.into_iter())
}
