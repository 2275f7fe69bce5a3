//! Replaces the LLVM bitcode in a static archive with objects.

use anyhow::{Context, Result};
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use object::read::archive::{ArchiveFile, ArchiveMember};
use std::io::Cursor;

/// A module, and the name of the file or the member that holds it.
pub struct Bitcode<'a> {
    pub name: String,
    pub bytes: &'a [u8],
}

/// The name and the contents of a member.
pub type Member<'a> = (String, &'a [u8]);

/// An archive of these members with an object for each module, which `compile` gives in their order, and a new index of symbols.
/// `None` if it holds no bitcode.
pub fn compile_members(
    members: Vec<Member<'_>>,
    compile: impl FnOnce(&[Bitcode<'_>]) -> Result<Vec<Vec<u8>>>,
) -> Result<Option<Vec<u8>>> {
    let bitcode = members.iter().filter(|(_, bytes)| chordal::is_bitcode(bytes));
    let modules: Vec<_> = bitcode.map(|(name, bytes)| Bitcode { name: name.clone(), bytes }).collect();
    if modules.is_empty() {
        return Ok(None);
    }
    let objects = compile(&modules)?;
    let mut members = members;
    let places = members.iter_mut().filter(|(_, bytes)| chordal::is_bitcode(bytes));
    places.zip(&objects).for_each(|(member, object)| member.1 = object);
    write(&members).map(Some)
}

/// An archive with an index of its symbols.
pub fn write(members: &[Member<'_>]) -> Result<Vec<u8>> {
    let members: Vec<_> = members
        .iter()
        .map(|(name, bytes)| NewArchiveMember::new(*bytes, &DEFAULT_OBJECT_READER, name.clone()))
        .collect();
    let mut written = Cursor::new(Vec::new());
    write_archive_to_stream(&mut written, &members, ArchiveKind::Gnu, false, None)?;
    Ok(written.into_inner())
}

/// Those of a thin archive have paths for names, and no contents.
pub fn members<'a>(archive: &'a [u8]) -> Result<Vec<Member<'a>>> {
    let read = |member: ArchiveMember<'a>| Ok((String::from_utf8_lossy(member.name()).into(), member.data(archive)?));
    let members = ArchiveFile::parse(archive).and_then(|file| file.members().map(|member| read(member?)).collect());
    members.context("the archive is damaged")
}
