//! Data definitions.

use super::lexer::{Lexer, Result, Token, fail};
use super::types::{LARGEST, extended_type};
use super::{Prefix, Reader};
use chordal_builder::{Contents, Property};
use chordal_ir::Type;
use chordal_ir::symbol::SymbolKind;

/// The alignment of data that names none.
const USUAL_ALIGN: u32 = 8;

/// Reads what follows `data`.
pub(super) fn read(reader: &mut Reader, lexer: &mut Lexer<'_>, prefix: &Prefix) -> Result<()> {
    let name = lexer.span();
    let (global, _) = reader.define(lexer, SymbolKind::Variable, prefix)?;
    lexer.peek_past_lines()?;
    lexer.mark(b'=')?;
    reader.builder.set_property(global, Property::Align(lexer.alignment()?.unwrap_or(USUAL_ALIGN)));
    lexer.mark(b'{')?;
    let mut data = Contents::new();
    while lexer.peek_past_lines()? != Token::Mark(b'}') {
        if let Some(ty) = extended_type(lexer.peek()) {
            lexer.next()?;
            items(reader, lexer, ty, &mut data)?;
        } else if lexer.accept(Token::Word(b"z"))? {
            let span = lexer.span();
            if data.zeros(lexer.number()?).size() >= LARGEST {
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
    if prefix.common && !data.is_zero() {
        return fail(name, "common data must be all zeros");
    }
    reader.builder.define_data(global, data);
    Ok(())
}

/// Reads the items that follow one type letter.
fn items(reader: &mut Reader, lexer: &mut Lexer<'_>, ty: Type, data: &mut Contents) -> Result<()> {
    let bytes = ty.bytes(Type::I64);
    loop {
        match lexer.peek_past_lines()? {
            Token::Number(_) => data.bytes(&lexer.number()?.to_le_bytes()[..bytes as usize]),
            Token::String(_) => data.bytes(&lexer.string()?),
            Token::Global(_) | Token::QuotedGlobal(_) if bytes < 4 => {
                return fail(lexer.span(), "an address needs `l` or `w`");
            }
            Token::Global(_) | Token::QuotedGlobal(_) => {
                let (target, _) = reader.symbol(&lexer.global()?);
                let addend = if lexer.accept(Token::Mark(b'+'))? { lexer.number()? as i64 } else { 0 };
                data.address(bytes as u8, target, addend)
            }
            _ => return Ok(()),
        };
    }
}
