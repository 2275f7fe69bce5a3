//! Shows functions as they go through the passes: as text, for Graphviz, and as the page of `chordal explain`.
//!
//! A [`Recorder`] watches a real compilation and keeps copies. Everything else here only reads those copies, so what
//! is shown is what the compiler did.

mod allocation;
mod dot;
mod graphs;
mod html;
mod input;
mod listing;
mod model;
mod page;
mod recorder;
mod stages;

pub use dot::dot;
pub use page::{Subject, give_input_lines, page};
pub use recorder::{Recorder, Recording};

use chordal_ir::{Module, Symbol};
use std::ffi::OsStr;

/// How many names are offered in the place of one that is not found.
const MOST_SUGGESTIONS: usize = 8;

/// Why a function cannot be shown.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Compile(chordal::Error),
    #[error("the module defines no function `{name}`{}", if others.is_empty() { String::new() } else { format!("; it has {others}") })]
    NoSuchFunction { name: String, others: String },
    #[error(
        "`{0}` is inlined wherever it is used, the same as another, or not used at all, so it has no code of its own; name a function that calls it"
    )]
    NoCode(String),
    #[error("`{name}` has {nodes} nodes, and a page holds at most {limit}; use `chordal build --print-after`")]
    TooLarge { name: String, nodes: usize, limit: usize },
    #[error("cannot lay out a graph: {0}")]
    Layout(String),
    #[error("the code that the page would show is not the code that was compiled; this is a bug in Chordal")]
    Diverged,
}

/// The function that `module` defines under `name`.
pub fn find_function(module: &Module, name: &OsStr) -> Result<Symbol, Error> {
    let (name, symbols) = (name.as_encoded_bytes(), &module.globals.symbols);
    let defined = || module.functions.iter().map(|function| function.symbol);
    let named = |name| symbols.find(name).filter(|&symbol| defined().any(|each| each == symbol));
    named(name).or_else(|| named(name.strip_prefix(b"@").or(name.strip_prefix(b"$"))?)).ok_or_else(|| {
        let wanted = String::from_utf8_lossy(name).to_lowercase();
        let mut others: Vec<_> = defined().map(|symbol| symbols[symbol].display_name()).collect();
        others.sort_by_cached_key(|other| {
            let other = other.to_lowercase();
            let shared = other.chars().zip(wanted.chars()).take_while(|(a, b)| a == b).count();
            (!other.contains(&wanted), std::cmp::Reverse(shared))
        });
        let mut shown: Vec<_> =
            others.iter().take(MOST_SUGGESTIONS).map(|it| format!("`{}`", it.escape_debug())).collect();
        shown
            .extend((others.len() > MOST_SUGGESTIONS).then(|| format!("and {} more", others.len() - MOST_SUGGESTIONS)));
        Error::NoSuchFunction {
            name: String::from_utf8_lossy(name).escape_debug().to_string(),
            others: shown.join(", "),
        }
    })
}
