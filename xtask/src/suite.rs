//! Runs a folder of self-checking C programs, such as GCC's `gcc.c-torture/execute`. A program passes by exiting
//! with 0, and is held against Chordal only if it passes when clang compiles it.

use crate::programs::{self, Family, Program, RUN_LIMIT};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// Old programs lean on what C no longer allows.
const LENIENCE: [&str; 7] = [
    "-w",
    "-Wno-implicit-int",
    "-Wno-implicit-function-declaration",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-incompatible-function-pointer-types",
    "-Wno-return-mismatch",
];
/// The options that change a program's meaning. A program asks for them in a DejaGnu comment.
const DIALECTS: [&str; 7] =
    ["-fwrapv", "-fno-strict-overflow", "-fno-strict-aliasing", "-fgnu89-inline", "-std=gnu89", "-std=c89", "-std=c99"];

#[derive(clap::Args)]
pub struct Options {
    /// The folder; each .c file directly in it is a program
    folder: PathBuf,
    /// The programs to check, without their extension [default: all]
    names: Vec<String>,
    #[command(flatten)]
    programs: programs::Options,
}

struct Suite {
    folder: PathBuf,
    names: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let folder = options.folder.canonicalize().with_context(|| options.folder.display().to_string())?;
    let mut names = options.names.clone();
    if names.is_empty() {
        for entry in fs::read_dir(&folder).with_context(|| folder.display().to_string())? {
            names.extend(entry?.file_name().to_str().and_then(|name| name.strip_suffix(".c")).map(String::from));
        }
        names.sort();
    }
    let name = folder.file_name().unwrap_or_default().display().to_string();
    programs::run(&options.programs, &name, &Suite { folder, names })
}

impl Family for Suite {
    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn source_and_flags(&self, name: &str, _: &Path) -> Result<(PathBuf, Vec<String>)> {
        let source = self.folder.join(format!("{name}.c"));
        let text = fs::read(&source).with_context(|| source.display().to_string())?;
        let text = String::from_utf8_lossy(&text);
        let directives =
            text.lines().filter(|line| line.contains("dg-options") || line.contains("dg-additional-options"));
        let asked = directives.flat_map(|line| line.split([' ', '\t', '"'])).filter(|word| DIALECTS.contains(word));
        Ok((source, LENIENCE.into_iter().chain(asked).map(String::from).collect()))
    }

    fn admits(&self, _: &Program) -> Result<bool> {
        Ok(true)
    }

    fn check_output(&self, _: &Program, _: &str) -> Result<()> {
        Ok(())
    }

    fn excuses(&self, program: &Program, level: u8) -> Result<bool> {
        for flag in if level == 0 { &["-O0"][..] } else { &["-O0", "-O2"] } {
            let mut clang = program.tools.clang();
            clang.arg(flag);
            if program.reference(&format!("clang{flag}"), clang, RUN_LIMIT)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
