//! Cargo's command line: which words are Cargo's own, and the few that Chordal reads or adds to.

use super::config::Config;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

/// Cargo's own subcommands that compile, or use the target folder. No alias can replace one.
const BUILT_IN: [&str; 13] = [
    "bench", "build", "check", "clean", "doc", "fix", "install", "package", "publish", "run", "rustc", "rustdoc",
    "test",
];

/// The aliases that hold unless the user has defined them.
const SHORT_NAMES: [(&str, &str); 5] = [("b", "build"), ("c", "check"), ("d", "doc"), ("r", "run"), ("t", "test")];

/// The options with a value that may come before a subcommand, or before the arguments of the program of `cargo run`.
const WITH_VALUE: [&str; 18] = [
    "--bin",
    "--color",
    "--config",
    "--example",
    "--features",
    "--jobs",
    "--lockfile-path",
    "--manifest-path",
    "--message-format",
    "--package",
    "--profile",
    "--target",
    "--target-dir",
    "-C",
    "-F",
    "-Z",
    "-j",
    "-p",
];

pub struct Line {
    /// As in `+stable`.
    toolchain: Option<OsString>,
    words: Vec<OsString>,
}

impl Line {
    pub fn new(mut words: Vec<OsString>) -> Line {
        let has_toolchain = words.first().is_some_and(|word| word.as_bytes().starts_with(b"+"));
        Line { toolchain: has_toolchain.then(|| words.remove(0)), words }
    }

    /// The Cargo that called Chordal, unless another toolchain is named.
    pub fn cargo(&self) -> Command {
        let caller = std::env::var_os("CARGO").filter(|_| self.toolchain.is_none());
        let mut cargo = Command::new(caller.unwrap_or_else(|| "cargo".into()));
        cargo.args(&self.toolchain);
        cargo
    }

    pub fn arguments(&self) -> &[OsString] {
        &self.words
    }

    pub fn is_built_in(&self) -> bool {
        self.subcommand().is_some_and(|(_, name)| BUILT_IN.contains(&name))
    }

    pub fn installs(&self) -> bool {
        self.subcommand().is_some_and(|(_, name)| name == "install")
    }

    /// Spells out an alias that comes to a built-in subcommand, since it may hold options, or end Cargo's own words.
    pub fn expand_aliases(&mut self, config: &Config) {
        let (original, mut seen) = (self.words.clone(), Vec::new());
        while let Some((at, name)) = self.subcommand().filter(|_| !self.is_built_in()) {
            let short = SHORT_NAMES.iter().find(|short| short.0 == name).map(|short| vec![short.1.into()]);
            let Some(words) = config.alias(name).or(short).filter(|_| !seen.iter().any(|seen| seen == name)) else {
                self.words = original;
                return;
            };
            seen.push(name.to_owned());
            self.words.splice(at..=at, words);
        }
    }

    pub fn value(&self, option: &str) -> Option<&OsStr> {
        self.values(option).pop()
    }

    pub fn values(&self, option: &str) -> Vec<&OsStr> {
        let places = self.places(option).into_iter();
        places.map(|(at, start)| OsStr::from_bytes(&self.words[at].as_bytes()[start..])).collect()
    }

    /// Adds a folder to the path that an option gives, and tells whether there was one.
    pub fn extend_values(&mut self, option: &str, folder: &str) -> bool {
        let places = self.places(option);
        for &(at, start) in &places {
            if self.words[at].len() > start {
                self.words[at].push(format!("/{folder}"));
            }
        }
        !places.is_empty()
    }

    /// This goes right after the subcommand.
    pub fn add_option(&mut self, option: &str, value: OsString) {
        let at = self.subcommand().map_or(0, |(at, _)| at + 1);
        self.words.splice(at..at, [option.into(), value]);
    }

    /// This goes after the user's last `--config`. It then wins, and it is on the same side of the subcommand: those
    /// after it make Cargo forget those before.
    pub fn add_config(&mut self, assignment: OsString) {
        let at = self.places("--config").last().map_or(0, |place| place.0 + 1);
        self.words.splice(at..at, ["--config".into(), assignment]);
    }

    /// For each value of an option, its word and its first byte there.
    fn places(&self, option: &str) -> Vec<(usize, usize)> {
        let (own, mut places) = (&self.words[..self.own_words()], Vec::new());
        for (at, word) in own.iter().enumerate() {
            match word.as_bytes().strip_prefix(option.as_bytes()) {
                Some([]) if at + 1 < own.len() => places.push((at + 1, 0)),
                Some([b'=', ..]) => places.push((at, option.len() + 1)),
                _ => {}
            }
        }
        places
    }

    /// How many words come before those for the user's program.
    fn own_words(&self) -> usize {
        let end = self.words.iter().position(|word| word == "--").unwrap_or(self.words.len());
        match self.subcommand() {
            Some((at, "run")) => self.operand_from(at + 1).map_or(end, |operand| operand.min(end)),
            _ => end,
        }
    }

    fn subcommand(&self) -> Option<(usize, &str)> {
        let at = self.operand_from(0)?;
        Some((at, self.words[at].to_str()?))
    }

    /// The next word that is neither an option nor an option's value.
    fn operand_from(&self, mut at: usize) -> Option<usize> {
        loop {
            let word = self.words.get(at)?.to_string_lossy();
            let Some(letters) = word.strip_prefix('-') else { return Some(at) };
            // In `-qp NAME`, the value is the last letter's.
            let option = format!("-{}", letters.trim_start_matches(['q', 'r', 'v']));
            at += 1 + usize::from(WITH_VALUE.contains(&&*option));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redirected(text: &str) -> String {
        let mut line = Line::new(text.split(' ').map(OsString::from).collect());
        line.extend_values("--target-dir", "c");
        line.add_config("k=1".into());
        line.words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn only_cargos_own_words_change() {
        for (given, expected) in [
            ("build --target-dir t", "--config k=1 build --target-dir t/c"),
            ("+stable test f --target-dir=t", "--config k=1 test f --target-dir=t/c"),
            ("test -- --target-dir t --config a", "--config k=1 test -- --target-dir t --config a"),
            ("run -qp a --target-dir t b --target-dir u", "--config k=1 run -qp a --target-dir t/c b --target-dir u"),
            ("--config a run --config=b c --config d", "--config a run --config=b --config k=1 c --config d"),
            ("build --target-dir= --target-dir", "--config k=1 build --target-dir= --target-dir"),
        ] {
            assert_eq!(redirected(given), expected);
        }
    }
}
