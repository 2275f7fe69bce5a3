//! QBE's tokens, with one of look-ahead. Strings have the escapes of the GNU assembler, to which QBE hands them.

use chordal_ir::ObjectFormat;
use chordal_ir::eval::parse_float;
use chordal_ir::{Diagnostic, Type};
use std::borrow::Cow;
use std::ops::Range;

pub(super) type Result<T> = std::result::Result<T, Box<Diagnostic>>;

#[cold]
pub(super) fn fail<T>(span: Range<usize>, message: impl Into<String>) -> Result<T> {
    Err(Box::new(Diagnostic::new(span, message)))
}

/// Names lack their sigils, and strings their quotes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a [u8]),
    Temporary(&'a [u8]),
    Label(&'a [u8]),
    Aggregate(&'a [u8]),
    Global(&'a [u8]),
    QuotedGlobal(&'a [u8]),
    String(&'a [u8]),
    /// The bits of an integer or of a float.
    Number(u64),
    Mark(u8),
    Dots,
    Newline,
    End,
}

pub(super) struct Lexer<'a> {
    text: &'a [u8],
    token: Token<'a>,
    span: Range<usize>,
    format: ObjectFormat,
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], format: ObjectFormat) -> Result<Self> {
        let start = if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
        let mut lexer = Lexer { text, token: Token::Newline, span: start..start, format };
        lexer.next()?;
        Ok(lexer)
    }

    pub fn peek(&self) -> Token<'a> {
        self.token
    }

    /// Where the token that [`Lexer::peek`] gives is.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        let text = self.text;
        let mut start = self.skip(self.span.end, |byte| matches!(byte, b' ' | b'\t'));
        if text.get(start) == Some(&b'#') {
            start = self.skip(start, |byte| !matches!(byte, b'\n' | b'\r'));
        }
        let named = |make: fn(&'a [u8]) -> Token<'a>, from: usize| match self.skip(from, is_in_name) {
            end if end == from => fail(start..from, "expected a name after this"),
            end => Ok((make(&text[from..end]), end)),
        };
        let (token, end) = match text[start..] {
            [] => (Token::End, start),
            [b'\n' | b'\r', ..] => (Token::Newline, start + 1),
            [mark @ (b',' | b'(' | b')' | b'{' | b'}' | b'=' | b'+'), ..] => (Token::Mark(mark), start + 1),
            [b'.', b'.', b'.', ..] => (Token::Dots, start + 3),
            [b'"', ..] => self.quoted(Token::String, start)?,
            [b'$', b'"', ..] => self.quoted(Token::QuotedGlobal, start + 1)?,
            [b'$', ..] => named(Token::Global, start + 1)?,
            [b'%', ..] => named(Token::Temporary, start + 1)?,
            [b'@', ..] => named(Token::Label, start + 1)?,
            [b':', ..] => named(Token::Aggregate, start + 1)?,
            [b'-' | b'0'..=b'9', ..] => self.integer(start)?,
            [format @ (b's' | b'd'), b'_', ..] => self.float(format, start)?,
            [byte, ..] if byte.is_ascii_alphabetic() => named(Token::Word, start)?,
            _ => return fail(start..start + 1, "this character has no meaning here"),
        };
        self.span = start..end;
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn skip(&self, from: usize, over: impl Fn(u8) -> bool) -> usize {
        from + self.text[from..].iter().take_while(|&&byte| over(byte)).count()
    }

    fn quoted(&self, make: fn(&'a [u8]) -> Token<'a>, quote: usize) -> Result<(Token<'a>, usize)> {
        let mut at = quote + 1;
        loop {
            match self.text.get(at) {
                Some(b'"') => return Ok((make(&self.text[quote + 1..at]), at + 1)),
                Some(byte) => at += 1 + usize::from(*byte == b'\\'),
                None => return fail(quote..quote + 1, "this string has no end"),
            }
        }
    }

    fn integer(&self, start: usize) -> Result<(Token<'a>, usize)> {
        let end = self.skip(start + 1, |byte| byte.is_ascii_digit());
        let number = str::from_utf8(&self.text[start..end]).ok().and_then(|digits| digits.parse::<i128>().ok());
        match number.filter(|number| number.unsigned_abs() <= u64::MAX.into()) {
            Some(number) => Ok((Token::Number(number as u64), end)),
            None => fail(start..end, "expected an integer of at most 64 bits"),
        }
    }

    fn float(&self, format: u8, start: usize) -> Result<(Token<'a>, usize)> {
        let end = self.skip(start + 2, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+'));
        let digits = str::from_utf8(&self.text[start + 2..end]).unwrap_or_default();
        let bits =
            parse_float(if format == b's' { Type::F32 } else { Type::F64 }, digits).map(|bits| bits.low() as u64);
        bits.map_or_else(|| fail(start..end, "expected a floating-point number"), |bits| Ok((Token::Number(bits), end)))
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let ends = if self.token == Token::End { ", but the file ends" } else { "" };
        fail(self.span(), format!("expected {what}{ends}"))
    }

    /// Passes the next token if it is this one.
    pub fn accept(&mut self, token: Token<'_>) -> Result<bool> {
        let found = self.token == token;
        if found {
            self.next()?;
        }
        Ok(found)
    }

    pub fn mark(&mut self, mark: u8) -> Result<()> {
        if self.accept(Token::Mark(mark))? { Ok(()) } else { self.expected(&format!("`{}`", mark as char)) }
    }

    /// Passes line ends, which mean nothing in data and types, and gives the next token without passing it.
    pub fn peek_past_lines(&mut self) -> Result<Token<'a>> {
        while self.accept(Token::Newline)? {}
        Ok(self.token)
    }

    pub fn number(&mut self) -> Result<u64> {
        let Token::Number(number) = self.token else { return self.expected("a number") };
        self.next().map(|_| number)
    }

    /// Reads `align N` if that comes next.
    pub fn alignment(&mut self) -> Result<Option<u32>> {
        self.peek_past_lines()?;
        if !self.accept(Token::Word(b"align"))? {
            return Ok(None);
        }
        let span = self.span();
        match u32::try_from(self.number()?) {
            Ok(align) if align.is_power_of_two() => self.peek_past_lines().map(|_| Some(align)),
            _ => fail(span, "an alignment is a power of two below 2^32"),
        }
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        let Token::String(escaped) = self.token else { return self.expected("a string") };
        self.next().map(|_| unescape(escaped))
    }

    pub fn global(&mut self) -> Result<Cow<'a, [u8]>> {
        let name = match self.token {
            Token::Global(name) => Cow::Borrowed(name),
            // A name in quotes is the linker's, with no prefix added.
            Token::QuotedGlobal(escaped) => Cow::Owned(self.format.symbol_named(&unescape(escaped)).into()),
            _ => return self.expected("a symbol, such as `$name`"),
        };
        if name.is_empty() || name.contains(&0) {
            return fail(self.span(), "a symbol's name is not empty, and has no zero byte");
        }
        self.next().map(|_| name)
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let digits = |text: &mut &[u8], radix: u32, most: usize| {
        let values = text.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        let (count, value) =
            values.fold((0, 0u32), |(count, value), digit| (count + 1, value.wrapping_mul(radix) + digit));
        *text = &text[count..];
        value as u8
    };
    while let Some(&byte) = text.split_off_first() {
        bytes.push(match (byte, text.first()) {
            (b'\\', Some(b'0'..=b'7')) => digits(&mut text, 8, 3),
            (b'\\', Some(&letter)) => {
                text = &text[1..];
                match letter {
                    b'x' | b'X' => digits(&mut text, 16, usize::MAX),
                    b'b' => 8,
                    b't' => b'\t',
                    b'n' => b'\n',
                    b'v' => 11,
                    b'f' => 12,
                    b'r' => b'\r',
                    other => other,
                }
            }
            _ => byte,
        });
    }
    bytes
}
