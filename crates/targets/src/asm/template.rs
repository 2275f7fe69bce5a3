//! Fills in a template: `$N` and `${N:modifier}` are operands, and `$$` is a dollar sign.

use super::{Dialect, Filled, Syntax};

/// The template with the text of each `operand`, or what is wrong with it.
pub(super) fn fill<'a>(
    template: &str,
    dialect: &dyn Dialect,
    syntax: &dyn Syntax,
    operand: impl Fn(usize) -> Option<Filled<'a>>,
) -> Result<String, String> {
    if template.contains('\0') {
        return Err("it holds a NUL character".into());
    }
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let reference;
        (reference, rest) = match after.split_at_checked(1) {
            _ if digits > 0 => after.split_at(digits),
            Some(("{", inside)) => inside.split_once('}').ok_or("`${` is not closed")?,
            Some(("$", after)) => (":$", after),
            _ => return Err("a `$` names no operand".into()),
        };
        match reference.split_once(':').unwrap_or((reference, "")) {
            ("", "$") => text.push('$'),
            ("", "comment") => text.push_str(dialect.comment()),
            ("", "private") => text.push_str(".L"),
            (number, modifier) => {
                let filled =
                    number.parse().ok().and_then(&operand).ok_or(format!("it has no operand `{reference}`"))?;
                let written = if modifier.len() > 1 { None } else { write(syntax, filled, modifier.chars().next()) };
                text.push_str(&written.ok_or(format!("operand {number} cannot have the modifier `{modifier}`"))?);
            }
        }
    }
    Ok(text + rest)
}

fn write(syntax: &dyn Syntax, operand: Filled<'_>, modifier: Option<char>) -> Option<String> {
    match (operand, modifier) {
        (Filled::Label(text), _) | (Filled::Address(text), Some('c' | 'l')) => Some(text.to_owned()),
        (Filled::Number(number), Some('c')) => Some(number.to_string()),
        (Filled::Number(number), Some('n')) => Some(number.wrapping_neg().to_string()),
        _ => syntax.write(operand, modifier),
    }
}

pub(super) fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
}

/// The words of a text, any of which may name a symbol.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_word(character)).filter(|word| !word.is_empty())
}
