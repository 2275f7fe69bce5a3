//! A position in the text, and the tokens that can be taken from there. Tokens are slices, and are never stored.
//!
//! Invariant: a cursor stands on the first byte of a token, or at the end, because taking a token also takes the
//! blanks and comments after it.

use crate::llvm::fault::Result;
use crate::llvm::globals;
use chordal_ir::Diagnostic;
use std::borrow::Cow;

const WORD_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128u8 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

/// Whether `byte` can be part of a keyword, a number or a name without quotes.
#[inline]
pub fn is_word_byte(byte: u8) -> bool {
    WORD_BYTES[byte as usize]
}

const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

#[inline(always)]
fn leading_spaces(bytes: &[u8; 16]) -> usize {
    (u128::from_le_bytes(*bytes) ^ u128::from_le_bytes([b' '; 16])).trailing_zeros() as usize / 8
}

/// The value and the length of the number that `bytes` start with, if it is a whole word that ends among them.
///
/// All digits are converted at once, since a loop's end would be mispredicted.
#[inline(always)]
pub fn short_number(bytes: [u8; 8]) -> Option<(u64, usize)> {
    let digits = u64::from_le_bytes(bytes) ^ each_byte(b'0');
    let others = (digits.wrapping_add(each_byte(0x80 - 10)) | digits) & each_byte(0x80);
    let bits = others.trailing_zeros() & !7;
    if !(8..64).contains(&bits) || is_word_byte((u64::from_le_bytes(bytes) >> bits) as u8) {
        return None;
    }
    let pairs = ((digits << (64 - bits)).wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, bits as usize / 8))
}

#[derive(Clone, Copy)]
pub struct Cursor<'t> {
    pub text: &'t [u8],
    pub at: usize,
}

impl<'t> Cursor<'t> {
    /// A cursor on the first token at or after `at`.
    pub fn new(text: &'t [u8], at: usize) -> Self {
        let mut cursor = Cursor { text, at };
        cursor.advance_to(at);
        cursor
    }

    /// The byte at `at`, or zero past the end.
    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    pub fn at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// Moves to the first token at or after `at`.
    #[inline(always)]
    pub fn advance_to(&mut self, at: usize) {
        self.at = at + usize::from(self.byte(at) == b' ');
        if matches!(self.peek(), 0..=b' ' | b';') {
            self.skip_blanks();
        }
    }

    fn skip_blanks(&mut self) {
        let mut at = self.at;
        if let Some([b'\n', b' ', b' ', b'%' | b'a'..]) = self.text.get(at..at + 4) {
            self.at = at + 3;
            return;
        }
        loop {
            match self.byte(at) {
                // LLVM pads labels to a column with dozens of spaces.
                b' ' => at += self.text[at..].first_chunk().map_or(1, leading_spaces),
                b'\n' | b'\t' | b'\r' => at += 1,
                b';' => at = self.line_end(at),
                _ => break,
            }
        }
        self.at = at;
    }

    /// The position of the first line feed at or after `at`, or of the end.
    #[inline]
    pub fn line_end(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.text[at..]).map_or(self.text.len(), |length| at + length)
    }

    #[inline(always)]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == punctuation;
        if found {
            self.advance_to(self.at + 1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.missing(&[punctuation])) }
    }

    /// Whether a list has a further element: takes the comma before it, or else the list's `close`.
    #[inline(always)]
    pub fn next_element(&mut self, first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            Ok(false)
        } else if first || self.eat(b',') {
            Ok(true)
        } else {
            self.expected(&format!("`,` or `{}`", close as char))
        }
    }

    #[inline(always)]
    fn word_end(&self, mut at: usize) -> usize {
        while is_word_byte(self.byte(at)) {
            at += 1;
        }
        at
    }

    /// The keyword or number here, which is empty before any other token.
    #[inline(always)]
    pub fn peek_word(&self) -> &'t [u8] {
        &self.text[self.at..self.word_end(self.at)]
    }

    /// Takes the word that [`Cursor::peek_word`] gave.
    #[inline(always)]
    pub fn take(&mut self, word: &[u8]) {
        self.advance_to(self.at + word.len());
    }

    #[inline(always)]
    pub fn word(&mut self) -> &'t [u8] {
        let word = self.peek_word();
        self.take(word);
        word
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let end = self.at + word.len();
        let found = self.text.get(self.at..end) == Some(word.as_bytes()) && !is_word_byte(self.byte(end));
        if found {
            self.advance_to(end);
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.missing(word.as_bytes())) }
    }

    /// The value of the decimal digits from `start`, and their end. `None` unless they make a whole, short word.
    #[inline(always)]
    pub fn digits(&self, start: usize) -> Option<(u64, usize)> {
        /// Any number of this many digits fits 64 bits.
        const MAX_DIGITS: usize = 19;
        let (mut value, mut at) = (0u64, start);
        while let digit @ b'0'..=b'9' = self.byte(at) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            at += 1;
        }
        ((1..=MAX_DIGITS).contains(&(at - start)) && !is_word_byte(self.byte(at))).then_some((value, at))
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let Some((value, end)) = self.digits(self.at) else { return self.expected("a number") };
        self.advance_to(end);
        Ok(value)
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<u32> {
        let at = self.at;
        globals::alignment(self.number()?, at)
    }

    /// The position after the string whose opening quote is at `at`.
    pub fn string_end(&self, at: usize) -> Result<usize> {
        match memchr::memchr(b'"', &self.text[at + 1..]) {
            Some(length) => Ok(at + length + 2),
            None => self.fail_at(at, "the file ends inside this string"),
        }
    }

    /// What stands between two quotes, with its escapes.
    pub fn raw_string(&mut self) -> Result<&'t [u8]> {
        if self.peek() != b'"' {
            return self.expected("a string");
        }
        let (start, end) = (self.at, self.string_end(self.at)?);
        self.advance_to(end);
        Ok(&self.text[start + 1..end - 1])
    }

    pub fn string(&mut self) -> Result<Cow<'t, [u8]>> {
        self.raw_string().map(unescape)
    }

    pub fn text_string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.string()?).into_owned())
    }

    /// A name after its sigil, without its quotes but with its escapes.
    #[inline]
    pub fn name(&mut self, sigil: u8) -> Result<&'t [u8]> {
        let (start, end) = (self.at + 1, self.word_end(self.at + 1));
        if self.peek() != sigil || (start == end && self.byte(start) != b'"') {
            return self.expected(&format!("a name that starts with `{}`", sigil as char));
        }
        if start == end {
            self.at = start;
            return self.raw_string();
        }
        self.advance_to(end);
        Ok(&self.text[start..end])
    }

    /// Takes one token, or all from an opening bracket to the one that closes it.
    pub fn skip_token(&mut self) -> Result<()> {
        let (start, mut depth) = (self.at, 0usize);
        loop {
            let mut end = self.at + 1;
            match self.peek() {
                _ if self.at_end() => return self.fail_at(start, "the file ends before this is complete"),
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
                b'"' => end = self.string_end(self.at)?,
                _ => end = self.word_end(self.at).max(end),
            }
            self.advance_to(end);
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Takes the arguments of a keyword, if it has any.
    pub fn skip_arguments(&mut self) -> Result<()> {
        if self.peek() == b'(' { self.skip_token() } else { Ok(()) }
    }

    // Faults.

    fn token_end(&self, at: usize) -> usize {
        let start = at + usize::from(matches!(self.byte(at), b'%' | b'@' | b'!' | b'#'));
        let end = match self.byte(start) {
            b'"' => memchr::memchr2(b'"', b'\n', &self.text[start + 1..]).map_or(start + 1, |n| start + n + 2),
            _ => self.word_end(start),
        };
        end.max(at + 1).min(self.text.len())
    }

    /// The token at `at`, for a message.
    pub fn token(&self, at: usize) -> Cow<'t, str> {
        String::from_utf8_lossy(&self.text[at..self.token_end(at)])
    }

    /// Makes the place that the translator gave for a fault cover the token there.
    pub fn widen(&self, mut fault: Diagnostic) -> Diagnostic {
        if fault.span.is_empty() && fault.span.start < self.text.trim_ascii_end().len() {
            fault.span.end = self.token_end(fault.span.start);
        }
        fault
    }

    #[cold]
    pub fn fault_at(&self, at: usize, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::new(at..self.token_end(at), message))
    }

    #[cold]
    pub fn fail_at<T>(&self, at: usize, message: impl Into<String>) -> Result<T> {
        Err(self.fault_at(at, message))
    }

    /// Refuses the token at `at`, which is a `kind` of thing that LLVM may well know.
    #[cold]
    pub fn unsupported<T>(&self, at: usize, kind: &str) -> Result<T> {
        self.fail_at(at, format!("the {kind} `{}` is not supported", self.token(at)))
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Result<T> {
        Err(self.unexpected(what))
    }

    #[cold]
    fn missing(&self, token: &[u8]) -> Box<Diagnostic> {
        self.unexpected(&format!("`{}`", token.escape_ascii()))
    }

    fn unexpected(&self, what: &str) -> Box<Diagnostic> {
        if self.at_end() {
            let end = self.text.trim_ascii_end().len();
            return Box::new(Diagnostic::new(end..end, format!("expected {what}, but the file ends here")));
        }
        self.fault_at(self.at, format!("expected {what}, found `{}`", self.token(self.at)))
    }
}

/// Tells whether the places that a search for bytes finds are in code, and not in a string or a comment.
pub struct Search<'t> {
    text: &'t [u8],
    /// The two facts hold here.
    at: usize,
    in_string: bool,
    in_comment: bool,
}

impl<'t> Search<'t> {
    /// Starts at a place in code.
    pub fn new(text: &'t [u8], at: usize) -> Self {
        Search { text, at, in_string: false, in_comment: false }
    }

    /// Places must come in ascending order. Only the line of each is looked at, and no byte twice.
    pub fn is_code(&mut self, at: usize) -> bool {
        if let Some(length) = memchr::memrchr(b'\n', &self.text[self.at..at]) {
            *self = Search::new(self.text, self.at + length);
        }
        for &byte in &self.text[std::mem::replace(&mut self.at, at)..at] {
            self.in_string ^= byte == b'"';
            self.in_comment |= byte == b';' && !self.in_string;
        }
        !self.in_string && !self.in_comment
    }
}

/// Replaces `\\` and each backslash with two hexadecimal digits by the byte that it stands for.
pub fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', raw).is_none() {
        return raw.into();
    }
    let hex = |at: usize| (*raw.get(at)? as char).to_digit(16);
    let (mut bytes, mut at) = (Vec::with_capacity(raw.len()), 0);
    while let Some(&byte) = raw.get(at) {
        let (byte, length) = match (byte == b'\\').then(|| (hex(at + 1), hex(at + 2))) {
            Some((Some(high), Some(low))) => ((high << 4 | low) as u8, 3),
            Some(_) if raw.get(at + 1) == Some(&b'\\') => (byte, 2),
            _ => (byte, 1),
        };
        bytes.push(byte);
        at += length;
    }
    bytes.into()
}
