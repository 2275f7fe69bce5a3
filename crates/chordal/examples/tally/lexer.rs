//! Splits Tally's text into tokens.

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A name, a keyword or an operator.
    Word(String),
    Int(i64),
    Float(f64),
    Text(String),
    End,
}

/// A token with its line and column.
pub type Placed = (Token, u32, u32);

const OPERATORS: [&str; 20] =
    ["->", "==", "!=", "<=", ">=", "<", ">", "=", "+", "-", "*", "/", "%", "(", ")", "{", "}", ",", ":", ";"];

/// The tokens of a text that starts on `first_line`. The last is [`Token::End`].
pub fn tokens(file: &str, text: &str, first_line: u32) -> Result<Vec<Placed>, String> {
    let mut tokens = Vec::new();
    let mut end = (first_line, 1);
    for (number, line) in (first_line..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let column = |rest: &str| 1 + line[..line.len() - rest.len()].chars().count() as u32;
        let mut rest = line.trim_start();
        while !rest.is_empty() && !rest.starts_with("//") {
            let (token, length) =
                token(rest).map_err(|problem| format!("{file}:{number}:{}: {problem}", column(rest)))?;
            tokens.push((token, number, column(rest)));
            rest = rest[length..].trim_start();
        }
        end = (number, column(""));
    }
    tokens.push((Token::End, end.0, end.1));
    Ok(tokens)
}

/// The token at the start of `text`, and its length.
fn token(text: &str) -> Result<(Token, usize), String> {
    let run = |belongs: fn(char) -> bool| &text[..text.find(|c| !belongs(c)).unwrap_or(text.len())];
    if let Some(rest) = text.strip_prefix('"') {
        let (inside, _) = rest.split_once('"').ok_or("the string has no end")?;
        return Ok((Token::Text(inside.replace("\\n", "\n")), inside.len() + 2));
    }
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        let number = run(|c| c.is_ascii_digit() || c == '.');
        let token = if number.contains('.') {
            number.parse().ok().map(Token::Float)
        } else {
            number.parse().ok().map(Token::Int)
        };
        return Ok((token.ok_or(format!("`{number}` is no number that fits"))?, number.len()));
    }
    let word = match run(|c| c.is_alphanumeric() || c == '_') {
        "" => {
            OPERATORS.into_iter().chain(["."]).find(|operator| text.starts_with(operator)).ok_or("stray character")?
        }
        name => name,
    };
    Ok((Token::Word(word.into()), word.len()))
}
