//! Stands between rustc and the user's linker: compiles the bitcode among the inputs, and then becomes that linker.

use super::codegen::{Codegen, UNIT};
use super::flags::Flags;
use super::unwinding::{self, PERSONALITY, RESUME};
use super::{become_tool, refusal};
use crate::archive::Bitcode;
use crate::cc::response;
use crate::{input, output};
use anyhow::{Context, Result};
use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Holds the user's linker, the [`Codegen`], and any archives of traps for a program and for a library, as JSON.
const INSTRUCTIONS: &str = "CHORDAL_LINK";

/// Sets up rustc or rustdoc to hand on what [`run`] needs to know.
pub fn instruct(tool: &mut Command, linker: &str, flags: &Flags, codegen: &Codegen) -> Result<()> {
    let mut traps = Vec::new();
    if flags.drops_unwinding() {
        for routines in [&[PERSONALITY, RESUME][..], &[PERSONALITY]] {
            let file = codegen.new_scratch_file(".a")?;
            output::write(&file, &unwinding::with_traps(Vec::new(), routines, flags.target())?)?;
            traps.push(file);
        }
    }
    tool.env(INSTRUCTIONS, serde_json::to_string(&(linker, codegen, traps))?);
    Ok(())
}

pub fn run(given: &[OsString]) -> Result<u8> {
    let instructions = env::var(INSTRUCTIONS).context("this linker is only for `cargo chordal` to run")?;
    let (linker, codegen, traps): (String, Codegen, Vec<PathBuf>) = serde_json::from_str(&instructions)?;
    // When the system finds its command too long, rustc moves all of it to a file.
    let is_long = matches!(given, [word] if word.as_bytes().starts_with(b"@"));
    let mut words = if is_long { response::expand(given.into())? } else { given.into() };
    words.retain(|word| !is_for_llvms_plugin(word.as_bytes()));
    replace_modules(&mut words, &codegen)?;
    replace_archives(&mut words, &codegen)?;
    match &traps[..] {
        [_, library] if words.iter().any(|word| word == "-shared") => words.extend([library.into(), "-lgcc_s".into()]),
        [program, _] => words.push(program.into()),
        _ => {}
    }
    if is_long {
        let file = codegen.new_scratch_file(".txt")?;
        output::write(&file, &response::join(&words))?;
        words = vec![["@".as_ref(), file.as_os_str()].join("".as_ref())];
    }
    become_tool(Command::new(linker).args(words))
}

/// What rustc adds for the plugin that it expects to make the code. A linker without one would fail.
fn is_for_llvms_plugin(word: &[u8]) -> bool {
    let option = word.strip_prefix(b"-Wl,").unwrap_or(word);
    option.starts_with(b"-plugin-opt=O") || option.starts_with(b"-plugin-opt=mcpu=")
}

/// The crate's units of code, and the one that rustc adds for the allocator.
fn replace_modules(words: &mut [OsString], codegen: &Codegen) -> Result<()> {
    let mut files = Vec::new();
    for word in words.iter_mut().filter(|word| is_file_ending(word, UNIT)) {
        let contents = load(word)?;
        if chordal::is_bitcode((*contents).as_ref()) {
            files.push((word, contents));
        } else {
            codegen.refuse(refusal::NO_BITCODE)?;
        }
    }
    let name = |word: &OsString| Path::new(word).file_name().unwrap_or_default().display().to_string();
    let modules: Vec<_> =
        files.iter().map(|(word, contents)| Bitcode { name: name(word), bytes: (**contents).as_ref() }).collect();
    let objects = codegen.objects(&modules)?;
    for ((word, _), object) in files.into_iter().zip(objects) {
        *word = object.into();
    }
    Ok(())
}

/// rustdoc gathers tests in a library, which no wrapper has seen.
fn replace_archives(words: &mut [OsString], codegen: &Codegen) -> Result<()> {
    for word in words.iter_mut().filter(|word| is_file_ending(word, ".rlib")) {
        if let Some(compiled) = codegen.archive((*load(word)?).as_ref()).with_context(|| word.display().to_string())? {
            let file = codegen.new_scratch_file(".rlib")?;
            output::write(&file, &compiled)?;
            *word = file.into();
        }
    }
    Ok(())
}

fn load(path: &OsString) -> Result<Box<dyn AsRef<[u8]>>> {
    input::load(path.as_ref()).with_context(|| format!("cannot read `{}`", path.display()))
}

fn is_file_ending(word: &OsString, end: &str) -> bool {
    word.as_bytes().ends_with(end.as_bytes()) && Path::new(word).is_file()
}
