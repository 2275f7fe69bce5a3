//! QBE's types: the scalar ones, aggregates with their C layout, and how either is passed.

use super::lexer::{Lexer, Result, Token, fail};
use chordal_ir::{Aggregate, Extension, Field, Param, Passing, Type};
use hashbrown::HashMap;
use std::sync::Arc;

/// No convention looks at the fields of a larger aggregate, so they are not kept.
const LARGEST_IN_REGISTERS: u64 = 64;
/// Sizes stay below this, so that sums of them cannot overflow.
pub(super) const LARGEST: u64 = 1 << 47;

/// The type that a letter stands for in data and in aggregates.
pub(super) fn extended_type(token: Token<'_>) -> Option<Type> {
    match token {
        Token::Word(b"b") => Some(Type::I8),
        Token::Word(b"h") => Some(Type::I16),
        Token::Word(&[letter]) => base_type(letter),
        _ => None,
    }
}

/// The type that a letter stands for in code.
pub(super) fn base_type(letter: u8) -> Option<Type> {
    match letter {
        b'w' => Some(Type::I32),
        b'l' => Some(Type::I64),
        b's' => Some(Type::F32),
        b'd' => Some(Type::F64),
        _ => None,
    }
}

/// The type of the temporary that holds a parameter or result.
pub(super) fn class_of(param: &Param) -> Type {
    match param.ty {
        Type::I8 | Type::I16 => Type::I32,
        Type::PTR => Type::I64,
        ty => ty,
    }
}

/// The aggregate types so far.
#[derive(Default)]
pub(super) struct Types {
    by_name: HashMap<Box<[u8]>, Arc<Aggregate>>,
}

impl Types {
    /// Reads what follows `type`.
    pub fn define(&mut self, lexer: &mut Lexer<'_>) -> Result<()> {
        let Token::Aggregate(name) = lexer.peek_past_lines()? else {
            return lexer.expected("a type's name, such as `:name`");
        };
        lexer.next()?;
        lexer.peek_past_lines()?;
        lexer.mark(b'=')?;
        let align = lexer.alignment()?;
        lexer.mark(b'{')?;
        let mut aggregate = Aggregate { size: 0, align: align.unwrap_or(1), fields: Vec::new(), has_union: false };
        match lexer.peek_past_lines()? {
            Token::Number(_) if align.is_none() => return fail(lexer.span(), "an opaque type needs an alignment"),
            Token::Number(LARGEST..) => return fail(lexer.span(), "this type is too large"),
            Token::Number(_) => aggregate.size = lexer.number()?,
            Token::Mark(b'{') => {
                aggregate.has_union = true;
                while lexer.accept(Token::Mark(b'{'))? {
                    self.fields(lexer, &mut aggregate)?;
                    lexer.mark(b'}')?;
                    lexer.peek_past_lines()?;
                }
            }
            _ => self.fields(lexer, &mut aggregate)?,
        }
        lexer.peek_past_lines()?;
        lexer.mark(b'}')?;
        aggregate.size = aggregate.size.next_multiple_of(aggregate.align.into());
        self.by_name.insert(name.into(), Arc::new(aggregate));
        Ok(())
    }

    /// Adds a list of members that starts at offset zero.
    fn fields(&self, lexer: &mut Lexer<'_>, whole: &mut Aggregate) -> Result<()> {
        let mut end = 0u64;
        while lexer.peek_past_lines()? != Token::Mark(b'}') {
            let span = lexer.span();
            let member = match extended_type(lexer.peek()) {
                Some(ty) => {
                    lexer.next()?;
                    let (size, fields) = (ty.bytes(Type::I64), vec![Field { offset: 0, ty, count: 1 }]);
                    Arc::new(Aggregate { size: size.into(), align: size, fields, has_union: false })
                }
                None => self.named(lexer)?,
            };
            let count = if let Token::Number(_) = lexer.peek_past_lines()? { lexer.number()? } else { 1 };
            let start = end.next_multiple_of(member.align.into());
            match member.size.checked_mul(count).filter(|&size| size < LARGEST - start.min(LARGEST)) {
                Some(size) => end = start + size,
                None => return fail(span, "this type is too large"),
            }
            (whole.size, whole.align) = (whole.size.max(end), whole.align.max(member.align));
            whole.has_union |= member.has_union;
            let listed = if member.size == 0 { 0 } else { count.min(LARGEST_IN_REGISTERS) };
            for offset in
                (0..listed).map(|at| start + at * member.size).take_while(|&offset| offset <= LARGEST_IN_REGISTERS)
            {
                for field in member.fields.iter().map(|field| Field { offset: offset + field.offset, ..*field }) {
                    if field.offset <= LARGEST_IN_REGISTERS && !whole.fields.contains(&field) {
                        whole.fields.push(field);
                    }
                }
            }
            lexer.peek_past_lines()?;
            if !lexer.accept(Token::Mark(b','))? {
                break;
            }
        }
        Ok(())
    }

    fn named(&self, lexer: &mut Lexer<'_>) -> Result<Arc<Aggregate>> {
        let Token::Aggregate(name) = lexer.peek() else { return lexer.expected("a type") };
        let Some(aggregate) = self.by_name.get(name) else {
            return fail(lexer.span(), format!("the type `:{}` is not defined", String::from_utf8_lossy(name)));
        };
        lexer.next().map(|_| aggregate.clone())
    }

    /// Reads the type of a parameter, an argument or a result.
    pub fn passed(&self, lexer: &mut Lexer<'_>) -> Result<Param> {
        let (ty, extension, passing) = match lexer.peek() {
            Token::Word(b"env") => (Type::PTR, Extension::None, Passing::Environment),
            Token::Word(&[sign @ (b's' | b'u'), size @ (b'b' | b'h')]) => {
                let extension = if sign == b's' { Extension::Sign } else { Extension::Zero };
                (if size == b'b' { Type::I8 } else { Type::I16 }, extension, Passing::Direct)
            }
            // RISC-V wants every word sign-extended, and the other targets do not mind.
            Token::Word(b"w") => (Type::I32, Extension::Sign, Passing::Direct),
            Token::Word(&[letter]) if let Some(ty) = base_type(letter) => (ty, Extension::None, Passing::Direct),
            _ => return Ok(Param { passing: Passing::Aggregate(self.named(lexer)?), ..Type::PTR.into() }),
        };
        lexer.next().map(|_| Param { extension, passing, ..ty.into() })
    }
}
