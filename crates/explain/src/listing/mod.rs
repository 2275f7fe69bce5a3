//! Each form of a function as lines of text.

pub mod assembly;
pub mod graph;
pub mod machine;

use crate::model::Origin;
use chordal_ir::Symbol;
use chordal_ir::symbol::Symbols;

pub struct Line {
    pub text: String,
    pub origin: Origin,
    /// What tells whether a pass changed the line, if not its text.
    pub key: Option<String>,
}

impl Line {
    pub fn new(text: impl Into<String>, origin: Origin) -> Line {
        Line { text: text.into(), origin, key: None }
    }
}

/// A symbol's name as one word of ASCII, whatever bytes it has.
pub fn spelling(symbols: &Symbols, symbol: Symbol) -> String {
    let name = symbols[symbol].link_name();
    let is_plain = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
    if is_plain { name.escape_ascii().to_string() } else { format!("\"{}\"", name.escape_ascii()) }
}

/// How often something runs, to about two digits.
pub fn frequency(runs: f32) -> String {
    match runs {
        1e6.. => format!("{runs:.1e}"),
        9.95.. => format!("{runs:.0}"),
        0.095.. => format!("{runs:.2}").trim_end_matches('0').trim_end_matches('.').into(),
        0.001.. => format!("{runs:.3}").trim_end_matches('0').into(),
        0.0 => "0".into(),
        _ => format!("{runs:.0e}"),
    }
}
