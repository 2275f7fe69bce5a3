//! The roles in which Cargo and rustc call Chordal, and the links by which they do.
//!
//! Each wants the path of a program, with no arguments, so the role is the name of the folder that holds the link. The
//! link itself has the name of the program that it stands for, since rustc tells a linker's dialect by its name, and
//! build scripts look for a wrapper called `sccache`.

use super::{linker, wrapper};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy)]
pub enum Role {
    Wrapper,
    Rustdoc,
    Linker,
}

impl Role {
    /// The role of a program that is called by this path.
    pub fn of(program: &Path) -> Option<Role> {
        let folder = program.parent()?.file_name()?;
        [Role::Wrapper, Role::Rustdoc, Role::Linker].into_iter().find(|role| folder == role.folder())
    }

    /// Returns the status to exit with.
    pub fn play(self, words: &[OsString]) -> Result<u8> {
        match self {
            Role::Wrapper => wrapper::rustc(words),
            Role::Rustdoc => wrapper::rustdoc(words),
            Role::Linker => linker::run(words),
        }
    }

    /// A link that calls this program in place of `original`. Its path is the same in every run, so that what Cargo has
    /// learnt through it stays valid.
    pub(super) fn link(self, original: &Path) -> Result<PathBuf> {
        let chordal = env::current_exe().context("cannot find the chordal command")?;
        let installation = format!("{:016x}", xxh3_64(chordal.as_os_str().as_bytes()));
        let folder = home::cargo_home()?.join(super::FOLDER).join(installation).join(self.folder());
        let link = folder.join(original.file_name().unwrap_or("chordal".as_ref()));
        match fs::create_dir_all(&folder).and_then(|()| std::os::unix::fs::symlink(chordal, &link)) {
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                Err(cause).with_context(|| format!("cannot make the link `{}` in Cargo's home", link.display()))
            }
            _ => Ok(link),
        }
    }

    fn folder(self) -> &'static str {
        match self {
            Role::Wrapper => "chordal-as-wrapper",
            Role::Rustdoc => "chordal-as-rustdoc",
            Role::Linker => "chordal-as-linker",
        }
    }
}
