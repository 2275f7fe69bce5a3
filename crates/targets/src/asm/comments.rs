//! Comments as LLVM's assembler takes them, for the targets whose own start with `#`. GNU's knows no `//` there.

pub(crate) fn without_slash_comments(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        if rest.starts_with("//") {
            rest = &rest[line_length(rest)..];
            continue;
        }
        let (taken, after) = rest.split_at(inert_length(rest).unwrap_or(first.len_utf8()));
        kept.push_str(taken);
        rest = after;
    }
    kept
}

/// On Apple's AArch64, `;` starts a comment and `%%` ends a statement. This gives text that means the same anywhere.
pub(super) fn from_apple(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let (taken, length) = match rest.as_bytes() {
            [b';', ..] | [b'/', b'/', ..] => ("", line_length(rest)),
            [b'%', b'%', ..] => ("\n", 2),
            _ => {
                let length = inert_length(rest).filter(|_| first != '#').unwrap_or(first.len_utf8());
                (&rest[..length], length)
            }
        };
        kept.push_str(taken);
        rest = &rest[length..];
    }
    kept
}

/// The length of the comment, string or character that starts the text, if one does that GNU's assembler knows too.
pub(crate) fn inert_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'#', ..] => Some(line_length(text)),
        [b'"' | b'\'', ..] => Some(quoted_length(text)),
        [b'/', b'*', ..] => Some(text[2..].find("*/").map_or(text.len(), |end| end + 4)),
        _ => None,
    }
}

fn line_length(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

/// The length of the string or character that starts the text. A character needs no closing quote.
fn quoted_length(text: &str) -> usize {
    let (is_string, mut escaped) = (text.starts_with('"'), false);
    for (at, character) in text.char_indices().skip(1) {
        let end = at + character.len_utf8();
        if character == '\\' && !escaped {
            escaped = true;
        } else if !is_string {
            return end + usize::from(text[end..].starts_with('\''));
        } else if character == '"' && !escaped {
            return end;
        } else {
            escaped = false;
        }
    }
    text.len()
}
