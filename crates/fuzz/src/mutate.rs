//! Changes a text by words and lines. That leaves it valid, and so reaches past the reader, far more often than a
//! change of bytes does. Bitcode is changed by bits, since most of those leave its records where they are.

use crate::{Format, samples};
use fastrand::Rng;
use std::sync::OnceLock;

/// Numbers at which a size, a width, an offset or an index is likely to be mishandled.
const EDGES: &str = "0 1 2 3 7 8 15 16 17 24 31 32 33 63 64 65 80 127 128 129 255 256 257 2047 2048 4095 4096 32768 \
    65535 65536 16777216 2147483647 2147483648 4294967295 4294967296 9223372036854775807 9223372036854775808 \
    18446744073709551615 340282366920938463463374607431768211455";

/// For libFuzzer: changes the first `length` bytes of `buffer`, and gives their new count, which is at most `room`.
/// `None` leaves this turn to a change of bytes.
pub fn in_place(buffer: &mut [u8], length: usize, room: usize, seed: u32, format: Format) -> Option<usize> {
    let mut rng = Rng::with_seed(seed.into());
    let original = &buffer[..length];
    let change = |rng| if chordal::is_bitcode(original) { bitcode(original, rng) } else { text(original, format, rng) };
    let changed = (rng.u8(..8) != 0).then(|| change(&mut rng))?;
    buffer.get_mut(..changed.len()).filter(|_| changed.len() <= room)?.copy_from_slice(&changed);
    Some(changed.len())
}

/// `original` with one change.
pub fn text(original: &[u8], format: Format, rng: &mut Rng) -> Vec<u8> {
    if rng.u8(..4) == 0 { change_line(original, format, rng) } else { change_word(original, format, rng) }
}

/// `original` with one to three neighbouring bits flipped, and its magic number left alone.
pub fn bitcode(original: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut changed = original.to_vec();
    if let Some(byte) = rng.choice(changed.iter_mut().skip(4)) {
        *byte ^= rng.u8(1..8).rotate_left(rng.u32(..8));
    }
    changed
}

fn change_line(original: &[u8], format: Format, rng: &mut Rng) -> Vec<u8> {
    let mut changed = lines(original);
    if changed.is_empty() {
        return pick(samples::texts(format), rng).clone();
    }
    let (at, other) = (rng.usize(..changed.len()), rng.usize(..changed.len()));
    match rng.u8(..5) {
        0 => _ = changed.remove(at),
        1 => changed.insert(at, changed[other]),
        2 => changed.swap(at, other),
        3 => changed.swap(at, at.saturating_sub(1)),
        _ => {
            let sample = pick(samples::texts(format), rng);
            changed.insert(at, *pick(&lines(sample), rng));
        }
    }
    changed.concat()
}

fn change_word(original: &[u8], format: Format, rng: &mut Rng) -> Vec<u8> {
    let mut changed = pieces(original);
    let words: Vec<usize> = (0..changed.len()).filter(|&at| is_word_byte(changed[at][0])).collect();
    let Some(&at) = rng.choice(&words) else { return change_line(original, format, rng) };
    let old = changed[at];
    let mut new = match rng.u8(..3) {
        0 => pick(&like(old, vocabulary(format).iter().copied()), rng).to_vec(),
        1 if old.last().is_some_and(u8::is_ascii_digit) && !b"%@$!".contains(&old[0]) => with_edge(old, rng),
        _ => pick(&like(old, changed.iter().copied()), rng).to_vec(),
    };
    match rng.u8(..12) {
        0 => changed[at] = b"",
        1 => {
            new.push(b' ');
            changed.insert(at, &new);
        }
        // A type stays consistent if it changes everywhere.
        2..5 => changed.iter_mut().filter(|piece| **piece == old).for_each(|piece| *piece = &new),
        _ => changed[at] = &new,
    }
    changed.concat()
}

/// The word with another number at its end, as in `i32` and `16`.
fn with_edge(word: &[u8], rng: &mut Rng) -> Vec<u8> {
    let stem = &word[..word.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)];
    let sign = if stem.is_empty() && rng.u8(..4) == 0 { "-" } else { "" };
    [stem, sign.as_bytes(), pick(&EDGES.split(' ').collect::<Vec<_>>(), rng).as_bytes()].concat()
}

/// `word`, and those of `others` that could stand in its place: numbers, types, keywords, or names with its sigil.
fn like<'a>(word: &'a [u8], others: impl Iterator<Item = &'a [u8]>) -> Vec<&'a [u8]> {
    let kind = |word: &[u8]| match word {
        [b'0'..=b'9' | b'-', ..] => b'0',
        [b'i' | b'f', b'0'..=b'9', ..] | [b'w' | b'l' | b's' | b'd'] | b"ptr" | b"float" | b"double" => b'i',
        [first, ..] if !first.is_ascii_alphabetic() => *first,
        _ => b'a',
    };
    others.filter(|other| kind(other) == kind(word)).chain([word]).collect()
}

/// The distinct words of a language's samples, and the names of its operations.
fn vocabulary(format: Format) -> &'static [&'static [u8]] {
    static WORDS: [OnceLock<Vec<&[u8]>>; 3] = [const { OnceLock::new() }; 3];
    WORDS[format as usize].get_or_init(|| {
        let mut words: Vec<_> = samples::texts(format).iter().flat_map(|sample| pieces(sample)).collect();
        words.extend(samples::keywords(format).into_iter().map(str::as_bytes));
        words.retain(|word| is_word_byte(word[0]));
        words.sort_unstable();
        words.dedup();
        words
    })
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"%@$!#_.-".contains(&byte)
}

/// Words, and what lies between them.
fn pieces(text: &[u8]) -> Vec<&[u8]> {
    text.chunk_by(|&a, &b| is_word_byte(a) == is_word_byte(b)).collect()
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

fn pick<'a, T>(choices: &'a [T], rng: &mut Rng) -> &'a T {
    &choices[rng.usize(..choices.len())]
}
