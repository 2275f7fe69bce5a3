//! How assembly text spells symbols, sections and strings. Whatever bytes a name has, it stays one token.

use crate::Unit;
use crate::file_format::FileFormat;
use chordal_base::symbol::{Linkage, SymbolKind};
use chordal_base::{ObjectFormat, Symbol, Table};
use chordal_mach::{Anchor, Names};
use std::cell::Cell;
use std::io::Write;

pub(super) struct Speller<'a> {
    unit: Unit<'a>,
    /// What every name that the assembler keeps to itself starts with, and none of the module's does.
    prefix: String,
    /// The same for the names of data and of private functions.
    atom_prefix: String,
    format: &'static dyn FileFormat,
    /// The function whose labels, constants and tables are meant.
    pub function: Symbol,
    /// Which symbols the text has mentioned.
    pub mentioned: Table<Symbol, Cell<bool>>,
    /// The local symbols that must leave their names to helpers.
    displaced: &'a [Symbol],
}

/// A plain name that no program has, and that starts with room for `name` and a NUL. An assembler may keep one string
/// for several names that end alike, so what tells them apart comes last.
pub(super) fn stand_in(symbol: Symbol, name: &[u8]) -> Vec<u8> {
    format!("{}.chordal.stand_in.{}.", "_".repeat(name.len() + 1), symbol.0).into()
}

impl<'a> Speller<'a> {
    pub fn new(unit: &Unit<'a>, format: &'static dyn FileFormat, displaced: &'a [Symbol]) -> Speller<'a> {
        let symbols = &unit.globals.symbols;
        let local = format.directives().local_prefix();
        let underscores =
            |name: &[u8]| Some(name.strip_prefix(local.as_bytes())?.iter().take_while(|&&byte| byte == b'_').count());
        let taken = symbols.iter().filter_map(|(_, info)| underscores(info.name())).max();
        let prefix = format!("{local}{}", "_".repeat(taken.map_or(0, |count| count + 1)));
        let atom_prefix = prefix.replacen(local, format.directives().atom_prefix(), 1);
        let mentioned = vec![Cell::new(false); symbols.len()].into();
        Speller { unit: *unit, prefix, atom_prefix, format, function: Symbol::NONE, mentioned, displaced }
    }

    /// The local symbols to which the assembler would bind helpers that the text mentions.
    pub fn capturing(&self) -> Vec<Symbol> {
        let symbols = &self.unit.globals.symbols;
        let mentioned = self.mentioned.keys().filter(|&symbol| self.mentioned[symbol].get());
        let namesakes = mentioned.filter_map(|symbol| symbols.namesake(symbol));
        namesakes.filter(|&namesake| symbols[namesake].is_local()).collect()
    }

    /// The symbols that the text mentions, and whose names the linker needs but the assembler cannot read.
    pub fn unreadable(&self) -> Vec<Symbol> {
        let mentioned = self.unit.globals.symbols.iter().filter(|&(symbol, _)| self.mentioned[symbol].get());
        mentioned
            .filter(|(_, info)| !info.is_local() && !self.can_be_quoted(&self.format.symbol_name(info.name())))
            .map(|it| it.0)
            .collect()
    }

    /// The GNU assembler loses escapes in an operand, and on x86 it takes the operand apart without regard to quotes.
    fn can_be_quoted(&self, name: &[u8]) -> bool {
        // The text for MSVC is read by LLVM's assembler.
        let is_x86 = self.unit.target.isa.is_x86() && self.unit.target.abi != chordal_base::Abi::Win64Msvc;
        let breaks = |byte: &u8| b"\n\r\"\\".contains(byte) || (is_x86 && b",@;".contains(byte));
        !(matches!(name, b"" | b".") || name.iter().any(breaks) || (is_x86 && name[0] == b'%'))
    }

    /// Whether the symbol stays out of the object's symbol table.
    pub fn is_hidden_from_linker(&self, symbol: Symbol) -> bool {
        let info = &self.unit.globals.symbols[symbol];
        info.linkage == Linkage::Private || matches!(info.kind, SymbolKind::Label { .. })
    }

    pub fn symbol(&self, symbol: Symbol, out: &mut Vec<u8>) {
        self.mentioned[symbol].set(true);
        let info = &self.unit.globals.symbols[symbol];
        let name = &*self.format.symbol_name(info.link_name());
        let prefix = if matches!(info.kind, SymbolKind::Label { .. }) { &self.prefix } else { &self.atom_prefix };
        if (self.is_hidden_from_linker(symbol) || self.displaced.contains(&symbol)) && is_plain(name) {
            out.extend([prefix.as_bytes(), b".", name].concat());
        } else if self.is_hidden_from_linker(symbol) || info.is_local() && !self.can_be_quoted(name) {
            let _ = write!(out, "{prefix}symbol{}", symbol.0);
        } else if is_plain(name) {
            out.extend(name);
        } else if !self.can_be_quoted(name) {
            out.extend(stand_in(symbol, name));
        } else {
            out.extend([b"\"", name, b"\""].concat());
        }
    }

    pub fn first_value(&self, symbol: Symbol, out: &mut Vec<u8>) {
        let name = crate::macho::first_value_name(&self.unit.globals.symbols[symbol]);
        if is_plain(&name) { out.extend(name) } else { self.own("value", symbol.0, out) }
    }

    /// The label at the start or the end of the function.
    pub fn boundary(&self, what: &str, out: &mut Vec<u8>) {
        let _ = write!(out, "{}{what}{}", self.prefix, self.function.0);
    }

    /// A name of the writer's own, for data.
    pub fn own(&self, what: &str, number: u32, out: &mut Vec<u8>) {
        let _ = write!(out, "{}{what}{number}", self.atom_prefix);
    }

    fn in_function(&self, prefix: &str, what: &str, number: u32, out: &mut Vec<u8>) {
        let _ = write!(out, "{prefix}{what}{}_{number}", self.function.0);
    }
}

impl Names for Speller<'_> {
    fn format(&self) -> ObjectFormat {
        self.unit.target.format
    }

    fn write_slot(&self, symbol: Symbol, out: &mut Vec<u8>) {
        if self.unit.globals.symbols[symbol].dll != Some(chordal_base::symbol::DllStorage::Import) {
            return self.own("pointer", symbol.0, out);
        }
        let start = out.len();
        self.symbol(symbol, out);
        let name = start + usize::from(out[start] == b'"');
        out.splice(name..name, *b"__imp_");
    }

    fn write(&self, anchor: Anchor, out: &mut Vec<u8>) {
        match anchor {
            Anchor::Symbol(symbol) => self.symbol(symbol, out),
            Anchor::Label(label) => self.in_function(&self.prefix, "", label.0, out),
            Anchor::Constant(id) => self.in_function(&self.atom_prefix, "constant", id.0, out),
            Anchor::Table(id) => self.in_function(&self.atom_prefix, "table", id.0, out),
            Anchor::None => out.extend(b"_GLOBAL_OFFSET_TABLE_"),
            _ => unreachable!("{anchor:?} is resolved during expansion"),
        }
    }
}

pub(super) fn is_plain(name: &[u8]) -> bool {
    let starts = |byte: u8| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'.');
    name != b"."
        && name.first().is_some_and(|&byte| starts(byte))
        && name.iter().all(|&byte| starts(byte) || byte.is_ascii_digit() || byte == b'$')
}

/// Appends a string literal of any bytes.
pub(super) fn string(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            b' '..=b'~' => out.push(byte),
            _ => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
    out.push(b'"');
}
