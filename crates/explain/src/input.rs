//! The text that a function comes from: the lines of the input, and those of the source files that the input names.

use crate::model::{File, FileLine, Origin};
use chordal_ir::{Function, Module, SourcePos};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

/// A longer line is cut. It holds data, or was never meant for reading.
const MOST_CHARACTERS: usize = 400;
/// How much is read of a source file.
const MOST_SOURCE_BYTES: u64 = 64 << 20;
/// Source lines between two that are named are shown too, unless there are more of them than this.
const MOST_UNNAMED_LINES: u32 = 8;

/// Turns a module's offsets into its text into origins.
pub struct Origins {
    line_starts: Vec<u32>,
}

impl Origins {
    pub fn new(text: &[u8]) -> Origins {
        let breaks = (1..).zip(text).filter(|&(_, &byte)| byte == b'\n').map(|(next, _)| next);
        Origins { line_starts: [0].into_iter().chain(breaks).collect() }
    }

    pub fn at(&self, function: &Function, position: SourcePos) -> Origin {
        function.text_offset(position).map_or(0, |offset| self.at_offset(offset))
    }

    pub fn at_offset(&self, offset: u32) -> Origin {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub fn of(&self, function: &Function, value: chordal_ir::Value) -> Origin {
        self.at(function, function.position(value))
    }
}

/// One input, read twice.
pub struct Input<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
    pub origins: &'a Origins,
    pub with_offsets: &'a Module,
    /// With the positions that the text gives.
    pub plain: &'a Module,
}

impl Input<'_> {
    /// The lines of each function that has one of the origins `shown`: the function itself, and those inlined into it.
    pub fn files(&self, shown: &BTreeSet<Origin>) -> Vec<File> {
        let (mut numbers, mut places) = (BTreeSet::new(), BTreeMap::new());
        let lines: Vec<_> = self.text.split(|&byte| byte == b'\n').collect();
        for (with_offsets, plain) in self.with_offsets.functions.iter().zip(&self.plain.functions) {
            let origins = || with_offsets.nodes.keys().map(|value| self.origins.of(with_offsets, value));
            let span = || origins().filter(|&origin| origin != 0);
            let (Some(first), Some(last)) = (span().min(), span().max()) else { continue };
            if shown.range(first..=last).next().is_none() {
                continue;
            }
            let is_end = |number: &u32| lines[*number as usize - 1].trim_ascii_start().starts_with(b"}");
            let opens = |number: &u32| lines[*number as usize - 1].contains(&b'{');
            let first = (1..=first).rev().find(opens).unwrap_or(first);
            numbers.extend(first..=(last..=lines.len() as u32).find(is_end).unwrap_or(last));
            for (origin, value) in origins().zip(plain.nodes.keys()) {
                let location = plain.locations.get(plain.position(value)).filter(|location| location.line != 0);
                places.extend(location.map(|location| (origin, (location.file, location.line))));
            }
        }
        let mut named: BTreeMap<u32, BTreeSet<u32>> = BTreeMap::new();
        places.values().for_each(|&(file, line)| _ = named.entry(file).or_default().insert(line));
        named.retain(|&file, _| (file as usize) < self.plain.files.len());
        let source = |number| {
            let (file, line) = places.get(&number)?;
            Some((1 + named.keys().position(|other| other == file)?, *line))
        };
        let line =
            |number: u32| FileLine { number, text: readable(lines[number as usize - 1]), source: source(number) };
        let input = File { name: readable(self.name.as_bytes()), lines: numbers.into_iter().map(line).collect() };
        let sources = named.iter().map(|(&file, numbers)| source_file(&self.plain.files[file as usize], numbers));
        [input].into_iter().chain(sources).collect()
    }
}

/// The `named` lines of a source file and the short gaps between them. Without the file, the lines have no text.
fn source_file(path: &str, named: &BTreeSet<u32>) -> File {
    let mut text = Vec::new();
    if std::fs::metadata(path).is_ok_and(|file| file.is_file()) {
        let _ = std::fs::File::open(path).and_then(|file| file.take(MOST_SOURCE_BYTES).read_to_end(&mut text));
    }
    let lines: Vec<_> = text.split(|&byte| byte == b'\n').collect();
    let mut numbers = named.clone();
    for (&before, &after) in named.iter().zip(named.iter().skip(1)) {
        numbers.extend((before..after).filter(|_| after - before <= MOST_UNNAMED_LINES && !text.is_empty()));
    }
    let line = |number: u32| {
        let text = lines.get(number as usize - 1).copied().unwrap_or_default();
        FileLine { number, text: readable(text), source: None }
    };
    let absence = if text.is_empty() { " (not found)" } else { "" };
    File { name: readable(path.as_bytes()) + absence, lines: numbers.into_iter().map(line).collect() }
}

/// One line in which every character can be seen, and none can reorder the others.
pub fn readable(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line.trim_ascii_end());
    let mut text = String::new();
    for (at, character) in line.trim_start_matches('\u{feff}').chars().enumerate() {
        match character {
            _ if at == MOST_CHARACTERS => return text + "…",
            '\t' => text += "    ",
            '\0'..' ' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                text.extend(character.escape_unicode())
            }
            _ => text.push(character),
        }
    }
    text
}
