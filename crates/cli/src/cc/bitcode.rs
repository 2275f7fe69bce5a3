//! Compiles the LLVM bitcode in the objects and archives of a link, which the system's linker cannot read.

use super::invocation::Invocation;
use crate::archive::{self, Bitcode};
use crate::input::{self, Input};
use anyhow::{Context, Result};
use chordal::{Emit, Format};
use object::archive::{MAGIC, THIN_MAGIC};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// If the file holds bitcode, gives one of the same name in the new `folder`, which holds machine code instead.
pub fn replace(invocation: &Invocation, file: &Path, folder: &Path) -> Result<Option<PathBuf>> {
    // The linker reports a file that is missing, and must find a pipe still full.
    let (Some(name), true) = (file.file_name(), file.is_file()) else { return Ok(None) };
    let contents = input::load(file).with_context(|| format!("cannot read `{}`", file.display()))?;
    let replacement = match (*contents).as_ref() {
        bytes if chordal::is_bitcode(bytes) => Some(compile(invocation, input::name(file), bytes)?),
        bytes if bytes.starts_with(&MAGIC) || bytes.starts_with(&THIN_MAGIC) => {
            compile_archive(invocation, file, bytes).with_context(|| format!("cannot link `{}`", file.display()))?
        }
        _ => None,
    };
    let Some(replacement) = replacement else { return Ok(None) };
    let path = folder.join(name);
    fs::create_dir_all(folder).and_then(|()| fs::write(&path, replacement)).context("cannot write a temporary file")?;
    Ok(Some(path))
}

/// Does the same for the archives that `-l` may find in one directory of `-L`. Says whether there were any, in which
/// case the linker must search `folder` just before `directory`.
pub fn replace_libraries(invocation: &Invocation, directory: &Path, folder: &Path) -> Result<bool> {
    for library in invocation.libraries() {
        let archive = match library.as_bytes() {
            [b':', name @ ..] => PathBuf::from(OsStr::from_bytes(name)),
            _ => OsString::from_iter(["lib".as_ref(), library, ".a".as_ref()]).into(),
        };
        if folder.join(&archive).exists() || replace(invocation, &directory.join(&archive), folder)?.is_none() {
            continue;
        }
        // The linker chooses between the two kinds of library in the first directory that has one.
        let shared = archive.with_extension("so");
        if let Ok(target) = fs::canonicalize(directory.join(&shared)) {
            std::os::unix::fs::symlink(target, folder.join(shared)).context("cannot write a temporary file")?;
        }
    }
    Ok(folder.exists())
}

fn compile_archive(invocation: &Invocation, file: &Path, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut members = archive::members(bytes)?;
    // The linker reports a thin archive's member that is missing, if it needs that one.
    let apart = members.iter().filter(|_| bytes.starts_with(&THIN_MAGIC));
    let Ok(files) = apart.map(|(name, _)| input::load(&file.with_file_name(name))).collect::<Result<Vec<_>, _>>()
    else {
        return Ok(None);
    };
    members.iter_mut().zip(&files).for_each(|(member, contents)| member.1 = (**contents).as_ref());
    let member = |module: &Bitcode| compile(invocation, format!("{}({})", file.display(), module.name), module.bytes);
    archive::compile_members(members, |modules| modules.iter().map(member).collect())
}

fn compile(invocation: &Invocation, name: String, bitcode: &[u8]) -> Result<Vec<u8>> {
    let input = Input {
        name: name.clone(),
        text: Box::new(bitcode.to_vec()),
        format: Format::Llvm,
        target: Some(invocation.arch),
    };
    let (mut compiler, module) = input.read(invocation.options.clone())?;
    let object = compiler.compile(module, Emit::Object);
    invocation.warnings.print(compiler.report())?;
    object.context(name)
}
