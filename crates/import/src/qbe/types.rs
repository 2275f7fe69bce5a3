//! QBE's types: the scalar ones, aggregates with their C layout, and how either is passed.

use super::lexer::{Lexer, Result, Token, fail};
use chordal_ir::{Aggregate, DataLayout, Extension, Param, Passing, Record, Type};
use hashbrown::HashMap;
use std::sync::Arc;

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
pub(super) struct Types {
    layout: DataLayout,
    by_name: HashMap<Box<[u8]>, Arc<Aggregate>>,
}

impl Types {
    pub fn new(layout: DataLayout) -> Self {
        Types { layout, by_name: HashMap::new() }
    }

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
        let mut record = Record::aligned(align.unwrap_or(1));
        match lexer.peek_past_lines()? {
            Token::Number(_) if align.is_none() => return fail(lexer.span(), "an opaque type needs an alignment"),
            Token::Number(_) => _ = record.place(lexer.number()?, 1, 1),
            Token::Mark(b'{') => {
                while lexer.accept(Token::Mark(b'{'))? {
                    record.overlay();
                    self.fields(lexer, &mut record)?;
                    lexer.mark(b'}')?;
                    lexer.peek_past_lines()?;
                }
            }
            _ => self.fields(lexer, &mut record)?,
        }
        lexer.peek_past_lines()?;
        lexer.mark(b'}')?;
        self.by_name.insert(name.into(), Arc::new(record.finish()));
        Ok(())
    }

    /// Adds a list of members.
    fn fields(&self, lexer: &mut Lexer<'_>, whole: &mut Record) -> Result<()> {
        while lexer.peek_past_lines()? != Token::Mark(b'}') {
            let member = match extended_type(lexer.peek()) {
                Some(ty) => {
                    lexer.next()?;
                    Arc::new(self.layout.scalar(ty))
                }
                None => self.named(lexer)?,
            };
            let count = if let Token::Number(_) = lexer.peek_past_lines()? { lexer.number()? } else { 1 };
            whole.add(&member, member.align, count);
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

    /// Reads the type of a parameter, an argument or a result. Only here does a size matter: Hare defines types that
    /// no memory could hold, and passes none of them.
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
            _ => {
                let (span, aggregate) = (lexer.span(), self.named(lexer)?);
                if aggregate.size >= LARGEST {
                    return fail(span, "this type is too large to pass");
                }
                return Ok(Param { passing: Passing::Aggregate(aggregate), ..Type::PTR.into() });
            }
        };
        lexer.next().map(|_| Param { extension, passing, ..ty.into() })
    }
}
