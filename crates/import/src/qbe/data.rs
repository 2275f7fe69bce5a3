//! Data definitions.

use super::lexer::{Lexer, Result, Token, fail};
use super::types::{LARGEST, extended_type};
use super::{Prefix, Reader};
use chordal_ir::Type;
use chordal_ir::symbol::{Data, DataAddress, SymbolKind};

/// The alignment of data that names none.
const USUAL_ALIGN: u32 = 8;

/// Reads what follows `data`.
pub(super) fn read(reader: &mut Reader, lexer: &mut Lexer<'_>, prefix: &Prefix) -> Result<()> {
    let name = lexer.span();
    let symbol = reader.define(lexer, SymbolKind::Variable, prefix)?;
    lexer.peek_past_lines()?;
    lexer.mark(b'=')?;
    reader.module.globals.symbols.info_mut(symbol).align = lexer.alignment()?.unwrap_or(USUAL_ALIGN);
    lexer.mark(b'{')?;
    let mut data = Data::default();
    while lexer.peek_past_lines()? != Token::Mark(b'}') {
        if let Some(ty) = extended_type(lexer.peek()) {
            lexer.next()?;
            items(reader, lexer, ty, &mut data)?;
        } else if lexer.accept(Token::Word(b"z"))? {
            let span = lexer.span();
            data.size = data.size.saturating_add(lexer.number()?);
            if data.size >= LARGEST {
                return fail(span, "this data is too large");
            }
        } else {
            return lexer.expected("one of `b`, `h`, `w`, `l`, `s`, `d` and `z`");
        }
        lexer.peek_past_lines()?;
        if !lexer.accept(Token::Mark(b','))? {
            break;
        }
    }
    lexer.mark(b'}')?;
    data.runs.retain(|(_, bytes)| bytes.iter().any(|&byte| byte != 0));
    if prefix.common && !(data.runs.is_empty() && data.addresses.is_empty()) {
        return fail(name, "common data must be all zeros");
    }
    reader.module.globals.variables.push((symbol, data));
    Ok(())
}

/// Reads the items that follow one type letter.
fn items(reader: &mut Reader, lexer: &mut Lexer<'_>, ty: Type, data: &mut Data) -> Result<()> {
    let bytes = ty.bytes(Type::I64);
    loop {
        match lexer.peek_past_lines()? {
            Token::Number(_) => append(data, &lexer.number()?.to_le_bytes()[..bytes as usize]),
            Token::String(_) => append(data, &lexer.string()?),
            Token::Global(_) | Token::QuotedGlobal(_) if bytes < 4 => {
                return fail(lexer.span(), "an address needs `l` or `w`");
            }
            Token::Global(_) | Token::QuotedGlobal(_) => {
                let target = reader.symbol(lexer)?;
                let addend = if lexer.accept(Token::Mark(b'+'))? { lexer.number()? as i64 } else { 0 };
                data.addresses.push(DataAddress { offset: data.size, bytes: bytes as u8, target, addend, minus: None });
                data.size += u64::from(bytes);
            }
            _ => return Ok(()),
        }
    }
}

fn append(data: &mut Data, bytes: &[u8]) {
    match data.runs.last_mut() {
        Some((start, run)) if *start + run.len() as u64 == data.size => run.extend_from_slice(bytes),
        _ => data.runs.push((data.size, bytes.to_vec())),
    }
    data.size += bytes.len() as u64;
}
