//! The command line of rustc or rustdoc, and what Chordal does about each option that bears on the code.
//!
//! Most of them leave their mark in the bitcode, where the reader honours or refuses it. Those that only LLVM's passes or
//! its code generator would see must be caught here. An option of `-C` or `-Z` that no table has is refused.

use chordal::Arch;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The options of `-C` that need nothing of the wrapper, whatever their value.
const FOLLOWED: &[&str] = &[
    // rustc acts on these itself, or writes them into the bitcode.
    "code-model",
    "collapse-macro-debuginfo",
    "control-flow-guard",
    "debug-assertions",
    "debuginfo",
    "extra-filename",
    "force-frame-pointers",
    "force-unwind-tables",
    "incremental",
    "jump-tables",
    "metadata",
    "no-redzone",
    "opt-level",
    "overflow-checks",
    "panic",
    "save-temps",
    "symbol-mangling-version",
    "target-cpu",
    "target-feature",
    "unsafe-allow-abi-mismatch",
    // These are for the link.
    "default-linker-libraries",
    "dlltool",
    "link-arg",
    "link-args",
    "link-dead-code",
    "link-self-contained",
    "linker",
    "linker-features",
    "linker-flavor",
    "prefer-dynamic",
    "relro-level",
    "rpath",
    "strip",
    // These only tune LLVM, or do nothing.
    "ar",
    "codegen-units",
    "embed-bitcode",
    "inline-threshold",
    "lto",
    "no-prepopulate-passes",
    "no-stack-check",
    "no-vectorize-loops",
    "no-vectorize-slp",
];

const OFF: &[&str] = &["n", "no", "off", "false"];

/// The options of `-C` of which only these values can be met.
const LIMITED: &[(&str, &[&str])] = &[
    ("dwarf-version", &["5"]),
    ("instrument-coverage", OFF),
    // Not the path of a plugin.
    ("linker-plugin-lto", &["", "y", "yes", "on", "true", "n", "no", "off", "false"]),
    // Position-independent code can be linked at a fixed address too.
    ("relocation-model", &["pic", "pie", "static", "dynamic-no-pic"]),
    // What would be left beside the objects stays in them.
    ("split-debuginfo", &["off", "unpacked"]),
];

/// The options of `-Z` that concern only the front end.
const UNSTABLE: &[&str] = &[
    "allow-features",
    "binary-dep-depinfo",
    "checksum-hash-algorithm",
    "crate-attr",
    "embed-metadata",
    "force-unstable-if-unmarked",
    "hint-mostly-unused",
    "macro-backtrace",
    "next-solver",
    "polonius",
    "share-generics",
    "threads",
    "unstable-options",
];

/// The kinds of `--emit` that do not come from LLVM.
const EMITTED: [&str; 4] = ["dep-info", "link", "metadata", "mir"];

/// The options whose values matter here, or might be taken for options.
const WITH_VALUE: [&str; 14] = [
    "--codegen",
    "--crate-name",
    "--crate-type",
    "--emit",
    "--error-format",
    "--json",
    "--out-dir",
    "--print",
    "--target",
    "--test-args",
    "--test-runtool-arg",
    "-C",
    "-Z",
    "-o",
];

/// Names with their values, in order. `-C lto=off` has the name `-C lto`.
pub struct Flags(Vec<(String, String)>);

impl Flags {
    pub fn parse(words: &[OsString]) -> Flags {
        let mut words = words.iter().flat_map(|word| expand(&word.to_string_lossy()));
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            let attached = |option: &str| match word.strip_prefix(option)? {
                value if option.starts_with("--") => value.strip_prefix('='),
                value => Some(value),
            };
            let (option, value) = match WITH_VALUE.into_iter().find_map(|option| Some((option, attached(option)?))) {
                _ if WITH_VALUE.contains(&&*word) => (&*word, words.next().unwrap_or_default()),
                Some((option, value)) => (option, value.into()),
                None => (&*word, String::new()),
            };
            flags.push(match option {
                "-O" => ("-C opt-level".into(), "3".into()),
                "-g" => ("-C debuginfo".into(), "2".into()),
                "-C" | "--codegen" => keyed("-C", &value),
                "-Z" => keyed("-Z", &value),
                _ => (option.into(), value),
            });
        }
        Flags(flags)
    }

    /// The last value of an option, which is the one that counts.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|flag| flag.0 == name).map(|flag| &*flag.1)
    }

    /// The items of an option that takes lists, and may be repeated.
    fn items(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |flag| flag.0 == name).flat_map(|flag| flag.1.split(','))
    }

    pub fn has_item(&self, name: &str, item: &str) -> bool {
        self.items(name).any(|other| other == item)
    }

    /// Whether Cargo wants code here. Otherwise it checks a crate or asks a question, or a build script tries something.
    pub fn makes_code(&self) -> bool {
        self.get("--out-dir").is_some() && self.get("--json").is_some() && self.has_item("--emit", "link")
    }

    pub fn is_optimised(&self) -> bool {
        self.get("-C opt-level").is_some_and(|level| level != "0")
    }

    /// Whether the user counts on link-time optimisation to remove all unwinding.
    pub fn drops_unwinding(&self) -> bool {
        self.get("-C panic") == Some("abort") && self.get("-C lto").is_some_and(|kind| !OFF.contains(&kind))
    }

    /// `None` is the host.
    pub fn target(&self) -> Option<Arch> {
        self.get("--target")?.parse().ok()
    }

    pub fn has_foreign_target(&self) -> bool {
        self.get("--target").is_some_and(|target| !target.parse().is_ok_and(|arch| Arch::ALL.contains(&arch)))
    }

    /// The first option that only LLVM could honour.
    pub fn refused(&self) -> Option<String> {
        if self.has_foreign_target() {
            return Some(format!("--target {}", self.get("--target")?));
        }
        if let Some(kind) = self.items("--emit").find(|kind| !EMITTED.contains(kind)) {
            return Some(format!("--emit {kind}"));
        }
        let name = self.0.iter().map(|flag| &flag.0).find(|name| !self.can_meet(name))?;
        Some(match self.get(name)? {
            "" => name.clone(),
            value if name == "-o" => format!("-o {value}"),
            value => format!("{name}={value}"),
        })
    }

    fn can_meet(&self, name: &str) -> bool {
        let value = self.get(name).unwrap_or_default();
        match name.split_once(' ') {
            Some(("-C", "dwarf-version" | "split-debuginfo")) if !self.has_debug_information() => true,
            Some(("-C", "linker-flavor")) => value == "gcc" || self.get("-C linker").is_some(),
            Some(("-C", key)) => {
                FOLLOWED.contains(&key) || LIMITED.iter().any(|row| row.0 == key && row.1.contains(&value))
            }
            Some(("-Z", key)) => UNSTABLE.contains(&key),
            // The archives would have other names.
            _ => name != "-o",
        }
    }

    fn has_debug_information(&self) -> bool {
        self.get("-C debuginfo").is_some_and(|level| !matches!(level, "0" | "none"))
    }

    /// What the names of the crate's files have in common.
    pub fn stem(&self) -> String {
        ["--crate-name", "-C extra-filename"].map(|name| self.get(name).unwrap_or_default()).concat()
    }

    /// An output of rustc's; rustdoc has none. rustc's own notices of them cannot serve, since a cache repeats those of
    /// another folder.
    pub fn output(&self, prefix: &str, extension: &str) -> Option<PathBuf> {
        Some(Path::new(self.get("--out-dir")?).join(format!("{prefix}{}.{extension}", self.stem())))
    }

    /// The static archives that rustc is to write.
    pub fn archives(&self) -> Vec<PathBuf> {
        self.items("--crate-type").filter_map(|kind| self.output("lib", archive_extension(kind)?)).collect()
    }

    pub fn is_only_rlib(&self) -> bool {
        !self.links() && !self.has_item("--crate-type", "staticlib")
    }

    /// Without a type, as for a test, the crate is a program.
    pub fn links(&self) -> bool {
        let is_program = self.get("--test").is_some() || self.get("--crate-type").is_none();
        is_program || self.items("--crate-type").any(|kind| archive_extension(kind).is_none())
    }
}

/// `@FILE` stands for the lines of that file. If it cannot be read, rustc says so.
fn expand(word: &str) -> Vec<String> {
    match word.strip_prefix('@').map(std::fs::read_to_string) {
        Some(Ok(text)) => text.lines().map(String::from).collect(),
        _ => vec![word.into()],
    }
}

fn keyed(option: &str, assignment: &str) -> (String, String) {
    let (key, value) = assignment.split_once('=').unwrap_or((assignment, ""));
    (format!("{option} {}", key.replace('_', "-")), value.into())
}

fn archive_extension(crate_type: &str) -> Option<&'static str> {
    match crate_type {
        "lib" | "rlib" => Some("rlib"),
        "staticlib" => Some("a"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Flags {
        Flags::parse(&text.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn every_spelling_is_read_and_the_last_counts() {
        for text in ["-O", "-Copt-level=s", "-C opt-level=0 --codegen opt_level=1", "--codegen=opt-level=2"] {
            assert!(parse(text).is_optimised(), "{text}");
        }
        for text in ["-g", "-O -C opt-level=0", "-C link-arg=-O", "--test-args -O"] {
            assert!(!parse(text).is_optimised(), "{text}");
        }
    }

    #[test]
    fn what_only_llvm_would_see_is_refused_by_name() {
        for (text, refused) in [
            ("-Cinstrument-coverage", Some("-C instrument-coverage")),
            ("-Cinstrument-coverage -Cinstrument-coverage=no", None),
            ("-C llvm_args=-x", Some("-C llvm-args=-x")),
            ("-C an-option-to-come", Some("-C an-option-to-come")),
            ("-Zsanitizer=address -Zthreads=2", Some("-Z sanitizer=address")),
            ("-Csplit-debuginfo=packed", None),
            ("-g -Csplit-debuginfo=packed", Some("-C split-debuginfo=packed")),
            ("-Crelocation-model=rwpi", Some("-C relocation-model=rwpi")),
            ("-Clinker-flavor=ld", Some("-C linker-flavor=ld")),
            ("-Clinker-flavor=ld -Clinker=mold", None),
            ("--emit=dep-info,link --emit asm", Some("--emit asm")),
            ("--emit=link=elsewhere", Some("--emit link=elsewhere")),
            ("-o elsewhere", Some("-o elsewhere")),
            ("--target wasm32-unknown-unknown", Some("--target wasm32-unknown-unknown")),
            ("--target=riscv64gc-unknown-linux-gnu -Clto -Ctarget-cpu=native", None),
        ] {
            assert_eq!(parse(text).refused().as_deref(), refused, "{text}");
        }
    }
}
