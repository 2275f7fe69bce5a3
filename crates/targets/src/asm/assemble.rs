//! Expands an allocated `asm` instruction: into rows of the table if all of it can be, and otherwise into text.

use super::scope::{ANCHOR_MARK, Local, is_numeric};
use super::{Dialect, Filled, Scope, Syntax, syntax, template};
use chordal_mach::{Anchor, AsmArgument, Expansion, Inst, Isa, Item, Operand, Sink, Stream, Symbol, Verbatim};
use std::cell::Cell;

/// A name that holds this many digits in a row has the number that `${:uid}` gave its statement.
const UNIQUE_DIGITS: usize = 7;

/// Code in memory starts on a page, and so can promise no more.
const LARGEST_ALIGNMENT: u32 = 4096;

/// What a target's [`Isa::expand`] does with [`Opcode::ASM`](chordal_mach::Opcode::ASM).
pub fn expand(
    isa: &dyn Isa,
    dialect: &dyn Dialect,
    inst: &Inst,
    operands: &[Operand],
    context: &Expansion<'_>,
    out: &mut Stream,
) {
    let asm = &context.function.asms[inst.aux as usize];
    let anchor = |argument: &AsmArgument| match *argument {
        AsmArgument::Address { symbol, offset } => (Anchor::Symbol(symbol), offset),
        AsmArgument::Label { edge } => (Anchor::Label(context.successors[edge as usize]), 0),
        _ => (Anchor::None, 0),
    };
    let (anchors, offsets): (Vec<_>, Vec<_>) = asm.arguments.iter().map(anchor).unzip();
    let spell = |(number, &offset): (usize, &i64)| match offset {
        0 => format!("{ANCHOR_MARK}{number}{ANCHOR_MARK}"),
        _ => format!("{ANCHOR_MARK}{number}{ANCHOR_MARK}{offset:+}"),
    };
    let spellings: Vec<_> = offsets.iter().enumerate().map(spell).collect();
    let operand = |number: usize| {
        Some(match asm.arguments[number] {
            AsmArgument::Register { operand, bytes } => Filled::Register(operands[usize::from(operand)].reg, bytes),
            AsmArgument::Memory { operand, disp } => Filled::Memory(operands[usize::from(operand)].reg, disp.into()),
            AsmArgument::Slot { slot, disp } => {
                let (base, offset) = context.frame.address(Anchor::Slot(slot), disp);
                Filled::Memory(base, offset)
            }
            AsmArgument::Number(number) => Filled::Number(number),
            AsmArgument::Address { .. } => Filled::Address(&spellings[number]),
            AsmArgument::Label { .. } => Filled::Label(&spellings[number]),
            AsmArgument::Special(place) => Filled::Special(place),
        })
    };
    let syntax = syntax(dialect, asm.intel).expect("selection found the syntax");
    let mut text = template::fill(&asm.template, dialect, syntax, operand).expect("selection tried the template");
    if asm.intel {
        text.insert_str(0, ".intel_syntax noprefix\n\t");
    }
    let text = isa.foreign_text(&text);
    if !assemble(isa, dialect, &text, &anchors, &asm.symbols, out) {
        out.verbatim(verbatim(&text, &anchors));
    }
}

/// Appends the instructions and labels of `text`, or nothing unless the table has them all. Returns which it was.
pub fn assemble(
    isa: &dyn Isa,
    dialect: &dyn Dialect,
    text: &str,
    anchors: &[Anchor],
    symbols: &[(String, Symbol)],
    out: &mut Stream,
) -> bool {
    let text = without_comments(text, dialect.comment());
    let mut scope = Scope { anchors, symbols, ..Scope::default() };
    let Some(statements) = read_statements(&text, dialect, &mut scope, out) else { return false };
    let (mut insts, mut starts) = (Vec::new(), Vec::new());
    let mut syntax: &dyn Syntax = dialect;
    for (position, (mnemonic, operands)) in statements.iter().enumerate() {
        scope.position = position;
        starts.push(insts.len());
        if let Some(other) = switch(dialect, mnemonic, operands) {
            syntax = other;
            continue;
        }
        if mnemonic == ".byte" && dialect.has_bytes() {
            let byte = |text| Some(Item::Byte(u8::try_from(scope.number(text)?).ok()?));
            let Some(bytes) = split_operands(operands).into_iter().map(byte).collect::<Option<Vec<_>>>() else {
                return false;
            };
            insts.extend(bytes);
            continue;
        }
        if let Some(bytes) = alignment(mnemonic, operands) {
            insts.push(Item::Align { bytes, most: bytes - 1 });
            continue;
        }
        match syntax.instruction(mnemonic, &split_operands(operands), &scope) {
            Some(inst) if !isa.branch_forms(&inst).is_empty() || isa.encode(&inst, &mut Sink::default()).is_ok() => {
                insts.push(Item::Assembled(inst));
            }
            _ => return false,
        }
    }
    // A label loses its name here, so it must be one that no other statement can mean.
    let is_private = |local: &Local<'_>| {
        let unique = local.name.split(|letter: char| !letter.is_ascii_digit()).any(|run| run.len() >= UNIQUE_DIGITS);
        local.used.get() && (is_numeric(local.name) || unique)
    };
    if !scope.locals.iter().all(is_private) {
        return false;
    }
    starts.push(insts.len());
    for local in scope.locals.iter().rev() {
        insts.insert(starts[local.position], Item::Label(local.label));
    }
    out.items.append(&mut insts);
    true
}

/// The syntax that a directive switches to.
fn switch<'a>(dialect: &'a dyn Dialect, mnemonic: &str, operand: &str) -> Option<&'a dyn Syntax> {
    let intel = dialect.intel()?;
    match (mnemonic, operand.trim()) {
        (".intel_syntax", "" | "noprefix") => Some(intel),
        (".att_syntax", "" | "prefix") => Some(dialect),
        _ => None,
    }
}

/// The boundary that a plain alignment directive asks for. Libraries put these before their hot loops.
fn alignment(mnemonic: &str, operand: &str) -> Option<u32> {
    let number: u32 = operand.trim().parse().ok()?;
    let bytes = match mnemonic {
        ".p2align" => 1u32.checked_shl(number)?,
        ".balign" => number,
        _ => return None,
    };
    (bytes.is_power_of_two() && (2..=LARGEST_ALIGNMENT).contains(&bytes)).then_some(bytes)
}

fn without_comments(text: &str, comment: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(start) = [comment, "//", "/*"].into_iter().filter_map(|opening| rest.find(opening)).min() {
        kept.push_str(&rest[..start]);
        rest = &rest[start..];
        rest = match rest.strip_prefix("/*") {
            Some(inside) => inside.split_once("*/").map_or("", |(_, after)| after),
            None => rest.find('\n').map_or("", |end| &rest[end..]),
        };
    }
    kept + rest
}

/// The mnemonic and operands of each instruction, or `None` if a prefix has none to modify. Labels go to `scope`.
fn read_statements<'a>(
    text: &'a str,
    dialect: &dyn Dialect,
    scope: &mut Scope<'a>,
    out: &mut Stream,
) -> Option<Vec<(String, &'a str)>> {
    let (mut statements, mut mnemonic) = (Vec::new(), String::new());
    for mut rest in text.split(['\n', ';']) {
        loop {
            rest = rest.trim();
            // A prefix may be in braces, as x86's `{vex}` is.
            let ends_word = |letter| !template::is_in_word(letter) && !matches!(letter, '{' | '}');
            let (word, after) = rest.split_at(rest.find(ends_word).unwrap_or(rest.len()));
            if rest.is_empty() {
                break;
            } else if let Some(after) = after.strip_prefix(':').filter(|_| !word.is_empty() && mnemonic.is_empty()) {
                let (position, label) = (statements.len(), out.new_label());
                scope.locals.push(Local { name: word, position, label, used: Cell::new(false) });
                rest = after;
                continue;
            }
            let word = word.to_ascii_lowercase();
            mnemonic.push_str(&word);
            if !dialect.is_prefix(&word) {
                statements.push((std::mem::take(&mut mnemonic), after));
                break;
            }
            mnemonic.push(' ');
            rest = after;
        }
    }
    mnemonic.is_empty().then_some(statements)
}

fn split_operands(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |letter| {
        depth += i32::from(matches!(letter, '(' | '[' | '{')) - i32::from(matches!(letter, ')' | ']' | '}'));
        letter == ',' && depth == 0
    };
    if text.trim().is_empty() { Vec::new() } else { text.split(separates).map(str::trim).collect() }
}

fn verbatim(marked: &str, anchors: &[Anchor]) -> Verbatim {
    let mut verbatim = Verbatim::default();
    for (at, piece) in marked.split(ANCHOR_MARK).enumerate() {
        match piece.parse::<usize>() {
            Ok(number) if at % 2 == 1 => verbatim.anchors.push((verbatim.text.len(), anchors[number])),
            _ => verbatim.text.push_str(piece),
        }
    }
    verbatim
}
