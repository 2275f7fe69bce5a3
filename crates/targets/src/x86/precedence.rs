//! Expressions in the operands of Intel's syntax, which LLVM's assembler and GNU's read differently.
//!
//! Front ends write for LLVM's, where operators bind as in C and `>>` keeps the sign: `1 + 2 << 3` is 24 there, and 17
//! for GNU's. So an expression with a shift or a bitwise operator is folded, and what is left gets parentheses.

use super::intel::register_name;

/// Each binary operator in both spellings, the loosest first.
const LEVELS: [&[[&str; 2]]; 6] = [
    &[["|", "or"]],
    &[["^", "xor"]],
    &[["&", "and"]],
    &[["<<", "shl"], [">>", "shr"]],
    &[["+", "+"], ["-", "-"]],
    &[["*", "*"], ["/", "/"], ["%", "mod"]],
];
/// The assemblers agree on the levels from this one on.
const SUMS: usize = 4;
/// An expression of more tokens than this is left as it is, which bounds the recursion.
const MOST_TOKENS: usize = 500;

enum Operand {
    Number(i64),
    Symbolic(String),
}

/// The operands of an instruction, such that both assemblers read them as LLVM's reads the original.
pub(super) fn make_explicit(operands: &str) -> String {
    let is_boundary = |letter| ",:[]{}".contains(letter);
    let pieces = operands.split_inclusive(is_boundary).map(|piece| {
        let text = piece.trim_end_matches(is_boundary);
        rewrite(text).map_or_else(|| piece.to_owned(), |new| new + &piece[text.len()..])
    });
    pieces.collect()
}

/// `None` if the text is no expression, or is one on which the assemblers agree.
fn rewrite(text: &str) -> Option<String> {
    let tokens = tokens(text);
    let is_keyword = |token: &&str| ["ptr", "offset", "short"].iter().any(|word| word.eq_ignore_ascii_case(token));
    let (keywords, rest) = tokens.split_at(tokens.iter().rposition(is_keyword).map_or(0, |at| at + 1));
    let differs =
        |token: &&str| hexadecimal(token).is_some() || (0..SUMS).any(|level| operator(level, token).is_some());
    (rest.len() <= MOST_TOKENS && rest.iter().any(differs)).then_some(())?;
    let mut reader = Reader { rest, is_added: true, registers: Vec::new() };
    let value = reader.binary(0).filter(|_| reader.rest.is_empty())?;
    reader.registers.push(value.to_string());
    Some(format!(" {} {}", keywords.join(" "), reader.registers.join(" + ")))
}

fn tokens(text: &str) -> Vec<&str> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || "_.$@\\\0".contains(letter);
    let (mut tokens, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let length = match first {
            _ if is_in_word(first) => rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len()),
            '<' | '>' if rest[1..].starts_with(first) => 2,
            _ => first.len_utf8(),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

fn operator(level: usize, token: &str) -> Option<&'static str> {
    LEVELS[level].iter().find(|names| names.iter().any(|name| name.eq_ignore_ascii_case(token))).map(|names| names[0])
}

/// The value of a number such as `0ffh`.
fn hexadecimal(token: &str) -> Option<i64> {
    let digits = token.strip_suffix(['h', 'H']).filter(|digits| digits.starts_with(|it: char| it.is_ascii_digit()))?;
    u64::from_str_radix(digits, 16).ok().map(|bits| bits as i64)
}

struct Reader<'a> {
    rest: &'a [&'a str],
    /// Whether the latest operator was a plus, if there was any.
    is_added: bool,
    /// With their scales. They are added to the whole, and stand for zero within it.
    registers: Vec<String>,
}

impl Reader<'_> {
    fn binary(&mut self, level: usize) -> Option<Operand> {
        if level == LEVELS.len() {
            return self.unary();
        }
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.rest.first().and_then(|token| operator(level, token)) {
            (self.rest, self.is_added) = (&self.rest[1..], operator == "+");
            left = match (left, self.binary(level + 1)?) {
                (Operand::Number(a), Operand::Number(b)) => Operand::Number(fold(a, operator, b)?),
                (a, b) => Operand::Symbolic(format!("({a} {operator} {b})")),
            };
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Operand> {
        let is_register = |token: &str| register_name(token).is_some();
        let length = match self.rest {
            [a, "*", b, ..] if is_register(a) || is_register(b) => 3,
            [a, ..] if is_register(a) => 1,
            _ => 0,
        };
        if length > 0 {
            self.registers.push(self.rest[..length].concat());
            self.rest = &self.rest[length..];
            return self.is_added.then_some(Operand::Number(0));
        }
        let token = *self.rest.split_off_first()?;
        if token == "(" {
            return self.binary(0).filter(|_| self.rest.split_off_first() == Some(&")"));
        } else if token == "+" {
            return self.unary();
        } else if token == "-" || token == "~" || token.eq_ignore_ascii_case("not") {
            self.is_added = false;
            return Some(match self.unary()? {
                Operand::Number(number) => Operand::Number(if token == "-" { number.wrapping_neg() } else { !number }),
                Operand::Symbolic(text) => Operand::Symbolic(format!("({token} {text})")),
            });
        }
        let is_name = !token.starts_with(|it: char| it.is_ascii_punctuation() && !"_.$\\".contains(it));
        let number = hexadecimal(token).or_else(|| crate::asm::number(token));
        number.map(Operand::Number).or_else(|| is_name.then(|| Operand::Symbolic(token.to_owned())))
    }
}

fn fold(a: i64, operator: &str, b: i64) -> Option<i64> {
    Some(match operator {
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "<<" => a.checked_shl(b.try_into().ok()?)?,
        ">>" => a.checked_shr(b.try_into().ok()?)?,
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    })
}

impl std::fmt::Display for Operand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Operand::Number(number) => number.fmt(f),
            Operand::Symbolic(text) => text.fmt(f),
        }
    }
}

#[test]
fn operators_bind_as_in_c() {
    let cases = [
        ("eax, 1 + 2 << 3", "eax, 24"),
        ("eax, 6 & 3 + 1", "eax, 4"),
        ("eax, 1 | 2 ^ 3 & 4", "eax, 3"),
        ("rax, -8 >> 1", "rax, -4"),
        ("eax, 2 SHL 1 + 1", "eax, 8"),
        ("eax, 10h", "eax, 16"),
        ("dword ptr fs:[rdi + 4*rsi + 1 << 3], not 1 & 7", "dword ptr fs:[ rdi + 4*rsi + 8], 6"),
        ("eax, offset size + 1 << 2", "eax, offset ((size + 1) << 2)"),
        ("eax, [rip + 1f - 2*3]", "eax, [rip + 1f - 2*3]"),
        ("eax, [1 << 3 - rax]", "eax, [1 << 3 - rax]"),
    ];
    for (text, expected) in cases {
        assert_eq!(make_explicit(text).split_whitespace().collect::<Vec<_>>().join(" "), expected);
    }
}
