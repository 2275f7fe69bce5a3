//! The checking functions of the C library, such as `__memcpy_chk`, and what their arguments mean.

use chordal_base::symbol::{HELPER_PREFIX, Linkage, SymbolKind, Symbols};
use chordal_ir::{Op, Symbol};

/// The most that a function writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Written {
    /// As many bytes as this argument says.
    Length(usize),
    /// The string that is the second argument.
    Source,
    Unknown,
}

/// What to do in its place, where the length is known.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Plain {
    Call,
    /// A block operation, with the target as the result.
    Block(Op),
    /// A copy, with the end of what was copied as the result.
    CopyToEnd,
}

pub(crate) struct Checker {
    name: &'static str,
    /// The argument that is the size of the target.
    pub size: usize,
    /// The argument before that asks for more checks, unless it is zero.
    pub has_flag: bool,
    pub written: Written,
    pub plain: Plain,
}

const fn row(name: &'static str, size: usize, written: Written, plain: Plain) -> Checker {
    Checker { name, size, has_flag: false, written, plain }
}

const fn printing(name: &'static str, size: usize, written: Written) -> Checker {
    Checker { name, size, has_flag: true, written, plain: Plain::Call }
}

const CHECKERS: [Checker; 17] = [
    row("__memcpy_chk", 3, Written::Length(2), Plain::Block(Op::MemCopy)),
    row("__memmove_chk", 3, Written::Length(2), Plain::Block(Op::MemMove)),
    row("__memset_chk", 3, Written::Length(2), Plain::Block(Op::MemSet)),
    row("__mempcpy_chk", 3, Written::Length(2), Plain::CopyToEnd),
    row("__memccpy_chk", 4, Written::Length(3), Plain::Call),
    row("__strcpy_chk", 2, Written::Source, Plain::Block(Op::MemCopy)),
    row("__stpcpy_chk", 2, Written::Source, Plain::CopyToEnd),
    row("__strncpy_chk", 3, Written::Length(2), Plain::Call),
    row("__stpncpy_chk", 3, Written::Length(2), Plain::Call),
    row("__strlcpy_chk", 3, Written::Length(2), Plain::Call),
    row("__strcat_chk", 2, Written::Unknown, Plain::Call),
    row("__strncat_chk", 3, Written::Unknown, Plain::Call),
    row("__strlcat_chk", 3, Written::Length(2), Plain::Call),
    printing("__sprintf_chk", 2, Written::Unknown),
    printing("__vsprintf_chk", 2, Written::Unknown),
    printing("__snprintf_chk", 3, Written::Length(1)),
    printing("__vsnprintf_chk", 3, Written::Length(1)),
];

/// The checking functions that a module declares, each with the helper that is its plain form.
#[derive(Default)]
pub(crate) struct Checkers(pub Vec<(Symbol, &'static Checker, Symbol)>);

impl Checkers {
    /// Declares the plain forms, since a pass cannot.
    pub fn declare(symbols: &mut Symbols) -> Checkers {
        let mut found = Vec::new();
        for checker in &CHECKERS {
            let Some(symbol) = symbols.find(checker.name.as_bytes()) else { continue };
            let plain = checker.name.trim_start_matches("__").trim_end_matches("_chk");
            // A module that defines either may well do so in terms of the other.
            let is_own =
                |symbol: Symbol| symbols[symbol].defined && symbols[symbol].linkage != Linkage::AvailableExternally;
            if !is_own(symbol) && !symbols.find(plain.as_bytes()).is_some_and(is_own) {
                let helper = symbols.declare(format!("{HELPER_PREFIX}{plain}").as_bytes(), SymbolKind::Function);
                found.push((symbol, checker, helper));
            }
        }
        Checkers(found)
    }
}
