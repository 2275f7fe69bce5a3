//! Finished code as assembly for reading: without directives, and with labels that are called after their blocks.

use super::spelling;
use chordal_ir::symbol::Symbols;
use chordal_mach::{Anchor, Code, Isa, Item, Names, SourcePos};
use std::io::Write;

pub struct Line {
    pub text: String,
    /// `NONE` for a label.
    pub position: SourcePos,
}

struct Speller<'a>(&'a Symbols);

impl Names for Speller<'_> {
    fn write(&self, anchor: Anchor, out: &mut Vec<u8>) {
        let _ = match anchor {
            Anchor::Symbol(symbol) => write!(out, "{}", spelling(self.0, symbol)),
            Anchor::Label(label) => write!(out, ".b{}", label.0),
            Anchor::Constant(constant) => write!(out, ".{constant}"),
            Anchor::Table(table) => write!(out, ".{table}"),
            _ => write!(out, "_GLOBAL_OFFSET_TABLE_"),
        };
    }
}

/// The lines of code that was finished with its listing.
pub fn lines(isa: &dyn Isa, symbols: &Symbols, code: &Code) -> Vec<Line> {
    let listing = code.listing.as_ref().expect("an observed function keeps its listing");
    let (mut lines, mut forms, mut position) = (Vec::new(), listing.forms.iter(), SourcePos::NONE);
    let (names, mut text) = (Speller(symbols), Vec::new());
    for item in &listing.stream.items {
        match *item {
            Item::Inst(ref inst) | Item::Assembled(ref inst) => {
                let is_branch = matches!(inst.anchor, Anchor::Label(_)) && !isa.branch_forms(inst).is_empty();
                let form = if is_branch { *forms.next().expect("each branch has a form") } else { 0 };
                isa.print(inst, form.into(), &names, &mut text);
            }
            Item::Verbatim(at) => {
                let (verbatim, mut written) = (&listing.stream.texts[at as usize], 0);
                for &(offset, anchor) in &verbatim.anchors {
                    text.extend(&verbatim.text.as_bytes()[std::mem::replace(&mut written, offset)..offset]);
                    names.write(anchor, &mut text);
                }
                text.extend(&verbatim.text.as_bytes()[written..]);
            }
            Item::Byte(byte) => text.extend(format!(".byte {byte:#04x}").bytes()),
            Item::Label(label) => lines.push(Line { text: format!(".b{}:", label.0), position: SourcePos::NONE }),
            Item::Position(next) => position = next,
            _ => {}
        }
        let indented = |line: &str| Line { text: format!("    {}", line.trim().replace('\t', " ")), position };
        lines.extend(String::from_utf8_lossy(&text).lines().map(indented));
        text.clear();
    }
    lines
}
