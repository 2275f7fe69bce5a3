//! Tokens, and a cursor over them.
//!
//! A line end is a token, except after a comma and inside round or square brackets.

use super::Result;
use crate::{Diagnostic, Type};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Number,
    String,
    /// A name after `%`, `@` or `!`.
    Name(u8),
    /// Punctuation; `>` stands for `->`.
    Mark(u8),
    LineEnd,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    start: usize,
    end: usize,
}

impl Token {
    pub fn span(self) -> Range<usize> {
        self.start..self.end
    }

    /// The span from this token to `last`, as a token of this one's kind.
    pub fn through(self, last: Token) -> Token {
        Token { end: last.end, ..self }
    }

    pub fn error<T>(self, message: impl Into<String>) -> Result<T> {
        Err(Diagnostic::new(self.span(), message))
    }
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// A longer text may be one string, with hardly any tokens.
const MOST_RESERVED_TOKENS: usize = 1 << 20;

fn tokenize(text: &[u8]) -> Result<Vec<Token>> {
    let mut tokens: Vec<Token> = Vec::with_capacity((text.len() / 4).min(MOST_RESERVED_TOKENS));
    let mut at = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let mut depth = 0usize;
    let name_end =
        |from: usize| from + text[from..].iter().take_while(|&&byte| is_name_byte(byte) || !byte.is_ascii()).count();
    while let Some(&byte) = text.get(at) {
        let start = at;
        at += 1;
        let kind = match byte {
            b' ' | b'\t' | b'\r' => continue,
            b';' => {
                at = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
                continue;
            }
            b'\n' => match tokens.last().map(|last| last.kind) {
                Some(kind) if depth == 0 && !matches!(kind, Kind::LineEnd | Kind::Mark(b',')) => Kind::LineEnd,
                _ => continue,
            },
            b'"' => {
                at = string_end(text, start)?;
                Kind::String
            }
            b'%' | b'@' | b'!' => {
                at = if text.get(at) == Some(&b'"') { string_end(text, at)? } else { name_end(at) };
                if at == start + 1 {
                    return Err(Diagnostic::new(start..at, format!("expected a name after `{}`", byte as char)));
                }
                Kind::Name(byte)
            }
            b'0'..=b'9' => {
                at = name_end(at);
                let exponent = if text[start..].starts_with(b"0x") { b'p' } else { b'e' };
                if text[at - 1].to_ascii_lowercase() == exponent && matches!(text.get(at), Some(b'+' | b'-')) {
                    at = name_end(at + 1);
                }
                Kind::Number
            }
            b'-' if text.get(at) == Some(&b'>') => {
                at += 1;
                Kind::Mark(b'>')
            }
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b':' | b'=' | b'+' | b'-' | b'*' => {
                depth = (depth + usize::from(matches!(byte, b'(' | b'[')))
                    .saturating_sub(matches!(byte, b')' | b']').into());
                Kind::Mark(byte)
            }
            _ if is_name_byte(byte) || !byte.is_ascii() => {
                at = name_end(at);
                Kind::Word
            }
            _ => return Err(Diagnostic::new(start..at, format!("unexpected character `{}`", byte.escape_ascii()))),
        };
        // A line ends just after its last token, whatever blanks, comment or carriage return follow.
        let end_of_last = tokens.last().map_or(0, |last| last.end);
        let (start, end) = if kind == Kind::LineEnd { (end_of_last, end_of_last) } else { (start, at) };
        tokens.push(Token { kind, start, end });
    }
    let end = tokens.last().map_or(0, |last| last.end);
    tokens.push(Token { kind: Kind::End, start: end, end });
    Ok(tokens)
}

fn string_end(text: &[u8], quote: usize) -> Result<usize> {
    let mut at = quote + 1;
    loop {
        match text.get(at) {
            Some(b'"') => return Ok(at + 1),
            Some(b'\\') if text.get(at + 1) != Some(&b'\n') => at += 2,
            None | Some(b'\n') => {
                return Err(Diagnostic::new(quote..quote + 1, "this string is not closed on its line"));
            }
            _ => at += 1,
        }
    }
}

/// A position in the tokens of a text.
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    tokens: Vec<Token>,
    pub at: usize,
    /// What the type `word` stands for.
    pub word: Type,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Result<Self> {
        Ok(Cursor { text, tokens: tokenize(text)?, at: 0, word: Type::I64 })
    }

    pub fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    pub fn previous(&self) -> Token {
        self.tokens[self.at.saturating_sub(1)]
    }

    pub fn next(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    pub fn text(&self, token: Token) -> Cow<'a, str> {
        String::from_utf8_lossy(&self.text[token.span()])
    }

    /// The next token if it is a word, and otherwise nothing.
    pub fn peek_word(&self) -> &'a str {
        let token = self.peek();
        if token.kind == Kind::Word { str::from_utf8(&self.text[token.span()]).unwrap_or("") } else { "" }
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.peek().kind, Kind::LineEnd | Kind::End)
    }

    /// The last token of the current line.
    pub fn last_of_line(&self) -> Token {
        let line = self.tokens[self.at..].iter().take_while(|token| !matches!(token.kind, Kind::LineEnd | Kind::End));
        line.last().copied().unwrap_or(self.peek())
    }

    pub fn skip_line(&mut self) {
        while !matches!(self.next().kind, Kind::LineEnd | Kind::End) {}
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let token = self.peek();
        token.error(match token.kind {
            Kind::LineEnd => format!("expected {what} before the end of the line"),
            Kind::End => format!("expected {what}, but the file ends"),
            _ => format!("expected {what}, but found `{}`", self.text(token)),
        })
    }

    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek().kind == Kind::Mark(mark);
        self.at += usize::from(found);
        found
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.peek_word() == word;
        self.at += usize::from(found);
        found
    }

    /// Takes the next token if it is a word to which `meaning` gives one.
    pub fn eat_with<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let found = Some(self.peek_word()).filter(|word| !word.is_empty()).and_then(meaning);
        self.at += usize::from(found.is_some());
        found
    }

    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { self.expected(&format!("`{}`", mark as char)) }
    }

    pub fn end_line(&mut self) -> Result<()> {
        if !self.at_line_end() {
            return self.expected("the end of the line");
        }
        self.next();
        Ok(())
    }

    /// Reads items with commas between them, up to and including `close`.
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(b',') && self.peek().kind != Kind::Mark(close) {
                return self.expected(&format!("`,` or `{}`", close as char));
            }
        }
        Ok(())
    }

    /// The bytes that a word, a string or a name stands for.
    pub fn bytes(&self, token: Token) -> Result<Cow<'a, [u8]>> {
        let start = token.start + usize::from(matches!(token.kind, Kind::Name(_)));
        let [b'"', quoted @ .., b'"'] = &self.text[start..token.end] else {
            return Ok(self.text[start..token.end].into());
        };
        let mut bytes = Vec::with_capacity(quoted.len());
        let mut rest = quoted;
        let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|value| value as u8);
        while !rest.is_empty() {
            let (byte, length) = match rest {
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b'r', ..] => (b'\r', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', b'0', ..] => (0, 2),
                [b'\\', same @ (b'\\' | b'"' | b'\''), ..] => (*same, 2),
                [b'\\', b'x', high, low, ..] if let (Some(high), Some(low)) = (hex(high), hex(low)) => {
                    (high << 4 | low, 4)
                }
                [b'\\', ..] => {
                    let at = token.end - 1 - rest.len();
                    let message = r#"unknown escape; the escapes are \n, \r, \t, \0, \\, \" and \x with two digits"#;
                    return Err(Diagnostic::new(at..at + 2, message));
                }
                _ => (rest[0], 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        Ok(bytes.into())
    }

    pub fn name(&mut self, sigil: u8) -> Result<Token> {
        if self.peek().kind != Kind::Name(sigil) {
            return self.expected(&format!("a name that starts with `{}`", sigil as char));
        }
        Ok(self.next())
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        if self.peek().kind != Kind::String {
            return self.expected("a string");
        }
        let token = self.next();
        self.bytes(token)
    }

    pub fn utf8_string(&mut self) -> Result<String> {
        String::from_utf8(self.string()?.into_owned()).or_else(|_| self.previous().error("this string must be UTF-8"))
    }

    /// A count, a size or an offset.
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        if self.peek().kind != Kind::Number {
            return self.expected("a number");
        }
        let token = self.next();
        let number = super::literal::magnitude(&self.text(token)).and_then(|number| u64::try_from(number).ok());
        number
            .and_then(|number| T::try_from(number).ok())
            .map_or_else(|| token.error("expected a whole number in range"), Ok)
    }

    pub fn alignment(&mut self) -> Result<u32> {
        let align: u32 = self.number()?;
        if align.is_power_of_two() { Ok(align) } else { self.previous().error("an alignment must be a power of two") }
    }

    /// An optional `+ N` or `- N` after a symbol.
    pub fn offset(&mut self) -> Result<i64> {
        match (self.peek().kind, self.tokens.get(self.at + 1).map(|after| after.kind)) {
            (Kind::Mark(sign @ (b'+' | b'-')), Some(Kind::Number)) => {
                self.next();
                let bytes = self.number::<u64>()? as i64;
                Ok(if sign == b'-' { bytes.wrapping_neg() } else { bytes })
            }
            _ => Ok(0),
        }
    }

    pub fn eat_type(&mut self) -> Option<Type> {
        let word = self.word;
        self.eat_with(|name| super::words::parse_type(name, word))
    }

    pub fn ty(&mut self) -> Result<Type> {
        self.eat_type().map_or_else(|| self.expected("a type"), Ok)
    }
}
