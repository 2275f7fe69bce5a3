//! Text in the very spelling that LLVM prints: one blank between tokens, and no comment.
//!
//! A [`Cursor`] looks for blanks after each token. A line compares whole phrases instead, lives in two registers, and
//! has no faults: what it does not recognise is left for a cursor to read again.

use super::cursor::{Cursor, is_word_byte, short_number};
use chordal_ir::Type;

/// The text from some position to the end of the input.
#[derive(Clone, Copy)]
pub struct Line<'t>(&'t [u8]);

impl<'t> Line<'t> {
    #[inline(always)]
    pub fn at(cursor: &Cursor<'t>) -> Self {
        Line(cursor.text.get(cursor.at..).unwrap_or_default())
    }

    /// Its position in the text of `cursor`.
    #[inline(always)]
    pub fn position(self, cursor: &Cursor) -> usize {
        cursor.text.len() - self.0.len()
    }

    #[inline(always)]
    pub fn peek(self) -> Option<u8> {
        self.0.first().copied()
    }

    #[inline(always)]
    pub fn starts_with(self, phrase: &str) -> bool {
        self.0.starts_with(phrase.as_bytes())
    }

    #[inline(always)]
    pub fn eat(&mut self, phrase: &str) -> bool {
        self.expect(phrase).is_some()
    }

    #[inline(always)]
    pub fn expect(&mut self, phrase: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(phrase.as_bytes())?;
        Some(())
    }

    /// Takes a line's end and the next one's indentation, if an instruction starts there which no type or operand
    /// could go on with, as one may with `addrspace`.
    #[inline(always)]
    pub fn eat_line_break(&mut self) -> bool {
        matches!(self.0.get(3), Some(b'%' | b'#' | b'b'..=b'z')) && self.eat("\n  ")
    }

    /// Takes a whole word of at most seven digits.
    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        let (number, length) = short_number(*self.0.first_chunk()?)?;
        self.0 = &self.0[length..];
        Some(number)
    }

    /// [`Line::number`] with an optional minus sign.
    #[inline(always)]
    pub fn integer(&mut self) -> Option<i64> {
        let mut line = *self;
        let integer = if line.eat("-") { -(line.number()? as i64) } else { line.number()? as i64 };
        *self = line;
        Some(integer)
    }

    /// Takes a keyword or a name, which is not empty.
    #[inline(always)]
    pub fn word(&mut self) -> Option<&'t [u8]> {
        let mut length = 0;
        // In chunks, so that the end of the input is not tested for at each byte.
        for chunk in self.0.as_chunks::<8>().0 {
            if let Some(more) = chunk.iter().position(|&byte| !is_word_byte(byte)) {
                let word;
                (word, self.0) = self.0.split_at(length + more);
                return (!word.is_empty()).then_some(word);
            }
            length += chunk.len();
        }
        None
    }

    /// Takes a common scalar type. Only what the caller expects after it shows that the type ends there.
    #[inline(always)]
    pub fn scalar(&mut self) -> Option<Type> {
        Some(match () {
            _ if self.eat("ptr") => Type::PTR,
            _ if self.eat("i32") => Type::I32,
            _ if self.eat("i64") => Type::I64,
            _ if self.eat("i8") => Type::I8,
            _ if self.eat("i16") => Type::I16,
            _ if self.eat("i1") => Type::I1,
            _ if self.eat("double") => Type::F64,
            _ if self.eat("float") => Type::F32,
            _ => return None,
        })
    }
}
