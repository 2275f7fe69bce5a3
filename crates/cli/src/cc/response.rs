//! Response files: `@FILE` stands for the words in that file, quoted as GCC has it.

use anyhow::{Context, Result, bail};
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// More than any build uses, and what stops a file that names itself.
const MAX_FILES: usize = 2000;

pub fn expand(mut words: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut at, mut files) = (0, 0);
    while let Some(word) = words.get(at) {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        match path.map(|path| (path, std::fs::read(path))) {
            Some((path, _)) if files == MAX_FILES => bail!("the response file `{}` includes itself", path.display()),
            Some((_, Ok(text))) => {
                words.splice(at..=at, split(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text)));
                files += 1;
            }
            Some((path, Err(cause))) if cause.kind() != ErrorKind::NotFound => {
                return Err(cause).with_context(|| format!("cannot read the response file `{}`", path.display()));
            }
            // As in GCC, a word that names no file stays a word.
            _ => at += 1,
        }
    }
    Ok(words)
}

/// Puts the words of each `--config=FILE` first, as clang does. Such a file is a response file with comments,
/// in which a backslash joins two lines.
pub fn expand_configurations(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut first, mut others, mut words) = (Vec::new(), Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        let path = match word.as_bytes().strip_prefix(b"--config=") {
            Some(path) => OsStr::from_bytes(path).to_owned(),
            None if word == "--config" => words.next().context("`--config` needs a value")?,
            None => {
                others.push(word);
                continue;
            }
        };
        let text =
            std::fs::read(&path).with_context(|| format!("cannot read the configuration file `{}`", path.display()))?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let mut joined = Vec::new();
        let lines = text.split(|byte| b"\r\n".contains(byte));
        for line in lines.filter(|line| !line.is_empty() && !line.trim_ascii_start().starts_with(b"#")) {
            joined.extend(line.strip_suffix(b"\\").map_or_else(|| [line, b"\n"].concat(), <[u8]>::to_vec));
        }
        first.extend(split(&joined));
    }
    Ok([first, others].concat())
}

/// The text of a response file that stands for `words`.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

/// Unlike in a shell, a backslash escapes within either kind of quotes, and there are no comments.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}
