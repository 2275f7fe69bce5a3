//! Turns one crate's modules into objects. The wrapper and the linker, which are two processes, share a scratch folder.
//!
//! An object is named by the hash of its module. So a crate that is both an archive and a shared library is compiled once,
//! and an incremental build finds the units that rustc has not touched among the objects of the last one.

use super::flags::Flags;
use super::{refusal, threads};
use crate::archive::{self, Bitcode};
use crate::output;
use crate::unfinished::Unfinished;
use anyhow::{Context, Result};
use chordal::{Compiler, Emit, Format, Level, Options};
use serde::{Deserialize, Serialize};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{env, fs};
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// How the file name of one of rustc's units of code ends.
pub const UNIT: &str = ".rcgu.o";

/// The names in the scratch folder.
const OBJECTS: &str = "objects";
const REFUSAL: &str = "refusal";

#[derive(Serialize, Deserialize)]
pub struct Codegen {
    is_optimised: bool,
    scratch: PathBuf,
    /// The objects of the last incremental build.
    earlier: Option<PathBuf>,
    /// Stands for all but the module that decides an object's bytes.
    seed: u64,
}

impl Codegen {
    /// The scratch folder goes when the second result does.
    pub fn new(flags: &Flags) -> Result<(Codegen, Unfinished)> {
        // Objects are moved and linked between here and the incremental folder, which takes one file system.
        let parent = flags.get("-C incremental").or(flags.get("--out-dir")).map_or_else(env::temp_dir, PathBuf::from);
        let made = Unfinished::create(|| {
            fs::create_dir_all(&parent)?;
            let folder = tempfile::Builder::new().prefix(".chordal").tempdir_in(&parent)?;
            fs::create_dir(folder.path().join(OBJECTS))?;
            Ok(((), folder.keep()))
        });
        let ((), folder) = made.with_context(|| format!("cannot make a folder in `{}`", parent.display()))?;
        let scratch = folder.path().into();
        Ok((Codegen { is_optimised: flags.is_optimised(), scratch, earlier: None, seed: 0 }, folder))
    }

    /// Takes objects from this folder if the Chordal with this identity has made them.
    pub fn reuse(&mut self, folder: PathBuf, identity: u64) {
        self.earlier = Some(folder);
        self.seed = identity ^ u64::from(self.is_optimised);
    }

    /// Puts this build's objects in place of the last one's.
    pub fn keep_for_reuse(&self) -> Result<()> {
        let Some(earlier) = &self.earlier else { return Ok(()) };
        let removed = if earlier.exists() { fs::remove_dir_all(earlier) } else { Ok(()) };
        let moved = removed.and_then(|()| fs::rename(self.scratch.join(OBJECTS), earlier));
        moved.with_context(|| format!("cannot write `{}`", earlier.display()))
    }

    pub fn refuse(&self, cause: &str) -> Result<()> {
        output::write(&self.scratch.join(REFUSAL), cause.as_bytes())
    }

    /// Why a module was left to LLVM, if one was.
    pub fn refusal(&self) -> Option<String> {
        fs::read_to_string(self.scratch.join(REFUSAL)).ok()
    }

    pub fn new_scratch_file(&self, suffix: &str) -> Result<PathBuf> {
        Ok(tempfile::Builder::new().suffix(suffix).tempfile_in(&self.scratch)?.keep()?.1)
    }

    /// The contents of an archive with its modules compiled, unless it has none.
    pub fn archive(&self, contents: &[u8]) -> Result<Option<Vec<u8>>> {
        let compile = |modules: &[Bitcode<'_>]| self.objects(modules)?.iter().map(|path| Ok(fs::read(path)?)).collect();
        archive::compile_members(archive::members(contents)?, compile)
    }

    /// The file of each module's object.
    pub fn objects(&self, modules: &[Bitcode<'_>]) -> Result<Vec<PathBuf>> {
        let mut paths: Vec<_> = modules.iter().map(|module| self.place(module)).collect();
        let missing = modules.iter().zip(&mut paths).filter(|(_, path)| !path.exists() && !self.recover(path));
        threads::share(missing.collect(), |job| job.0.bytes.len(), |job, count| self.compile(job.0, job.1, count))?;
        Ok(paths)
    }

    /// The linker's messages name the object, which should tell the crate.
    fn place(&self, module: &Bitcode<'_>) -> PathBuf {
        let stem = module.name.split(['.', '/']).next().unwrap_or_default();
        self.scratch.join(OBJECTS).join(format!("{stem}.{:032x}.o", xxh3_128_with_seed(module.bytes, self.seed)))
    }

    fn recover(&self, path: &Path) -> bool {
        let earlier = self.earlier.as_ref().zip(path.file_name());
        earlier.is_some_and(|(folder, name)| fs::hard_link(folder.join(name), path).is_ok())
    }

    /// An object of LLVM's gets another `path`, so that no later build takes it without a warning.
    fn compile(&self, module: &Bitcode<'_>, path: &mut PathBuf, threads: NonZeroUsize) -> Result<()> {
        let mut options = Options::default();
        options.system_assembler = true;
        options.level = if self.is_optimised { Level::O2 } else { Level::O0 };
        options.threads = Some(threads);
        options.verify = env::var_os("CHORDAL_VERIFY").is_some_and(|value| !value.is_empty());
        options.function_sections = true;
        options.data_sections = true;
        let cause = match Compiler::new(options)?.translate(module.bytes, Format::Llvm, None, Emit::Object) {
            Ok(object) => return output::write_sparse(path, &object),
            Err(cause) => cause.to_string(),
        };
        self.refuse(&cause)?;
        let bitcode = self.new_scratch_file(".bc")?;
        output::write(&bitcode, module.bytes)?;
        *path = bitcode.with_extension("o");
        refusal::compile_with_llvm(&bitcode, path, self.is_optimised)
            .with_context(|| format!("Chordal refuses a module ({cause}), and rustc's LLVM has not compiled it either"))
    }
}
