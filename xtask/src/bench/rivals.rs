//! The further compilers whose programs are timed. Only their code is compared, so it is kept from run to run.

use crate::catalogue::Workload;
use crate::modules::{self, Modules, Stage};
use anyhow::Result;
use chordal_testkit::{Toolchain, check, llvm_tool};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug)]
pub enum Rival {
    Gcc,
    /// LLVM at `-O2` as it comes, with its vectorisers.
    Vectorised,
}

impl Rival {
    pub const ALL: [Rival; 2] = [Rival::Gcc, Rival::Vectorised];

    pub fn title(self) -> &'static str {
        match self {
            Rival::Gcc => "`gcc -O2`",
            Rival::Vectorised => "LLVM with vectorisers",
        }
    }

    /// The rival's build of a workload, which is made first if need be.
    pub fn program(self, workload: &Workload, tools: Toolchain, modules: &Modules) -> Result<PathBuf> {
        let program = modules::cache_folder(tools)?.join(format!("{}.{self:?}.out", workload.name));
        modules::remake(&program, &program.with_extension("recipe"), &modules::recipe(workload, tools)?, || {
            eprintln!("{}: building with {}", workload.name, self.title());
            let scratch = tempfile::tempdir()?;
            let objects = match self {
                Rival::Gcc => compile_with_gcc(workload, tools, scratch.path())?,
                Rival::Vectorised => {
                    vec![vectorise(&modules.get(workload, tools, Stage::Raw)?, tools, scratch.path())?]
                }
            };
            workload.link(tools, objects, &program)
        })?;
        Ok(program)
    }
}

fn compile_with_gcc(workload: &Workload, tools: Toolchain, scratch: &Path) -> Result<Vec<PathBuf>> {
    let (sources, options) = modules::sources(workload, scratch)?;
    let compile = |(index, source)| {
        let object = scratch.join(format!("{index}.o"));
        check(tools.gcc().args(&options).arg("-c").arg(source).arg("-o").arg(&object))?;
        Ok(object)
    };
    sources.iter().enumerate().map(compile).collect()
}

fn vectorise(module: &Path, tools: Toolchain, scratch: &Path) -> Result<PathBuf> {
    let [bitcode, object] = ["module.bc", "module.o"].map(|name| scratch.join(name));
    check(llvm_tool("opt").arg("-O2").arg(module).arg("-o").arg(&bitcode))?;
    check(tools.llc().args(["-O2", "-filetype=obj"]).arg(bitcode).arg("-o").arg(&object))?;
    Ok(object)
}
